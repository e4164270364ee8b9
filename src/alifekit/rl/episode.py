"""One world, stepped from one moment of sensing to the next, and what all environments share."""

from collections.abc import Collection
from typing import Any, ClassVar, NamedTuple

import numpy as np

from alifekit.core.engine import (
    Orders,
    Population,
    compiled_loops,
    contents,
    engine_of,
    open_next,
    restore_world,
    step_with,
)
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Observer, expect
from alifekit.core.parameters import Rule, whole_number
from alifekit.core.state import Array, Creatures
from alifekit.core.world import World
from alifekit.io.codec import make, plugin_class
from alifekit.scenarios.base.scenario import Scenario

_MANY = 1000  # The creatures for whom it pays to sense in machine code.


class States(NamedTuple):
    """Some creatures' ids, their `(n, inputs)` observations, and their last rewards."""

    ids: Array
    seen: Array
    rewards: Array


def states(population: Population, rows: Array) -> States:
    """Returns the ids, present observations and last rewards of some rows of a population."""
    with compiled_loops(len(population), least=_MANY):
        inputs = [values[:, rows] for values in population.sense().values()]
    seen = np.concatenate([np.zeros((0, len(rows)), np.float32), *inputs]).T.copy()
    return States(population.table["id"][rows], seen, population.table["reward"][rows])


class Episode(Observer):
    """A world that waits for actions. It can be pickled and copied, which a world cannot.

    Attributes:
        watched: The ids whose deaths are noted, or None for everyone's.
        dead: Those who died in the last tick, each with its last observation, reward and cause.
    """

    def __init__(self, world: World, watched: Collection[int] | None = None) -> None:
        self.world, self.watched = world, watched
        self.dead: dict[int, tuple[Array, float, str]] = {}
        world.observe(self)
        self.look()

    def act(self, orders: Orders) -> None:
        """Runs the rest of the tick."""
        self.dead.clear()
        step_with(engine_of(self.world), orders)

    def look(self) -> None:
        """Runs the next tick up to where creatures sense."""
        open_next(engine_of(self.world))

    def died(self, creatures: Creatures) -> None:
        if self.watched is not None:
            creatures = creatures[np.array([one in self.watched for one in creatures.id.tolist()])]
        if len(creatures):
            ids, seen, rewards = states(self.world.populations[creatures.kind], creatures.rows)
            ends = zip(seen, rewards.tolist(), creatures.cause, strict=True)
            self.dead |= zip(ids.tolist(), ends, strict=True)

    def __getstate__(self) -> dict[str, Any]:
        engine_of(self.world).check_idle("be copied", between_ticks=True)
        blank = type(self.world), self.world.parameters()
        return {**vars(self), "world": {**contents(self.world), "world": blank}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        world = restore_world({**state["world"], "world": make(*state["world"]["world"])})
        vars(self).update(state, world=world)
        world.observe(self)


class Environment:
    """What the kinds of environment have in common."""

    metadata: ClassVar[dict[str, Any]] = {
        "name": "alifekit",
        "render_modes": ["rgb_array", "ansi"],
        "render_fps": 10,
        "is_parallelizable": True,
    }
    _episode: Episode

    def _set_up(
        self,
        scenario: Scenario | str,
        parameters: dict[str, Any],
        ticks: int | None,
        render_mode: str | None,
        flat: bool,
    ) -> None:
        Rule(str, choices=("rgb_array", "ansi"), optional=True).check("render_mode", render_mode)
        Rule(bool).check("flat", flat)
        if isinstance(scenario, str):
            given: Scenario = make(plugin_class(scenario, Scenario), parameters)
        else:
            given = expect(scenario, Scenario, "scenario").with_parameters(**parameters)
        self.scenario, self.render_mode = given, render_mode
        self.ticks = whole_number("ticks", given.ticks if ticks is None else ticks, 1)

    def _chosen(self, name: str | None) -> Population:
        """The population with this name, or the first."""
        if not self.world.populations:
            raise SetupError("This scenario has no creatures.")
        return self.world.populations[name or next(iter(self.world.populations))]

    @property
    def world(self) -> World:
        """The present episode's world."""
        return self._episode.world

    def render(self) -> Any:
        """The world as an RGB array or as text, as `render_mode` says."""
        if self.render_mode is None:
            return None
        return self.world.render() if self.render_mode == "rgb_array" else str(self.world)
