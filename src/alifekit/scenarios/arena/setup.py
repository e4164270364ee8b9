"""The scenario `arena`."""

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, Self

import attrs
import numpy as np

import alifekit as ak
from alifekit.scenarios.arena.body import Contestant, script

MINDS = ("scripted", "classifier", "program", "network", "cognitive-map")
_MEANINGS = {
    "population": "the number alive",
    "food_per_step": "food eaten for each action",
    "ticks_unaided": "the ticks since any had to be added",
}


@ak.register("arena-growth")
@attrs.frozen(slots=False)
class Growth(ak.Process):
    """Food grows on some cells of every replica, up to a level."""

    cells: tuple[int, ...] = attrs.field(converter=tuple[int, ...], repr=False)
    rate: float = ak.parameter(0.3, "food on each of them in a tick", low=0)
    ripe: float = ak.parameter(20.0, "the level at which it stops", low=0)

    @cached_property
    def _patches(self) -> ak.Array:
        starts = np.arange(self.world.replicas)[:, None] * self.world.space.area
        return np.ravel(starts + np.array(self.cells, int))

    def run(self, world: ak.World) -> None:
        food = ak.CellSpace.of(world).fields["food"]
        level = food[self._patches]
        food[self._patches] = np.maximum(level, np.minimum(level + self.rate, self.ripe))


@ak.register("arena")
@attrs.frozen(kw_only=True)
class Arena(ak.Scenario):
    """Scripts, classifiers, programs, networks and cognitive maps compete in one body and world."""

    ticks: ClassVar[int] = 5000
    meanings: ClassVar[Mapping[str, str]] = _MEANINGS
    file_parameters = ("map",)
    evolution: ClassVar[Mapping[str, object]] = {"size": 100, "ticks": 300, "fitness": "offspring"}

    brain: str = ak.parameter(
        "all", f"registered brains joined by +, or all: {', '.join(MINDS)}", part="brain"
    )
    map: str | None = ak.parameter(None, "a square map of the patches where food grows", type=str)
    tiles: int = ak.parameter(1, "how many times the map repeats along each side", low=1, high=200)
    wrap: bool = ak.parameter(True, "whether the edges join")
    replicas: int = ak.parameter(1, "independent arenas that step together", low=1)
    creatures: int = ak.parameter(100, "founders of each mind in each replica", low=1)
    growth: float = ak.parameter(0.3, "food that grows on each cell of a patch in a tick", low=0)
    dirt: float = ak.parameter(2.0, "the height of the dirt at the start", low=0)
    least: int | None = ak.parameter(
        None, "restock a mind below this many, if not 60 alone or 20 together", low=0, type=int
    )
    restock_until: int | None = ak.parameter(None, "the tick at which that ends", low=0, type=int)

    def __attrs_post_init__(self) -> None:
        known = ak.plugins(ak.Brain, installed=not {*self.minds} <= {*MINDS})
        for name in self.minds:
            if name not in known or self.minds.count(name) > 1:
                raise ak.SetupError(
                    f"brain must be all, or some of {', '.join(known)}, joined by + and "
                    f"each once, not {self.brain!r}."
                )

    @property
    def minds(self) -> tuple[str, ...]:
        """The names of the populations."""
        names = tuple(name.strip() for name in re.split("[+,]", self.brain.lower()))
        return MINDS if names == ("all",) else names

    def make(self, seed: int | None) -> ak.GridWorld:
        patches = ak.read_map(self.map or Path(__file__).with_name("patches.txt"))
        height, width = patches.shape
        if height != width:
            raise ak.FileError(f"{self.map} must be square, not {width} wide and {height} high.")
        world = ak.GridWorld(
            (width * self.tiles,) * 2,
            wrap=self.wrap,
            directions=8,
            crowds=True,
            seed=seed,
            replicas=self.replicas,
        )
        patches = np.tile(patches, (self.tiles,) * 2)
        growth = Growth(np.flatnonzero(patches).tolist(), self.growth)
        world.add_field("food", patches * growth.ripe)
        world.add_field("dirt", self.dirt)
        world.add_process(growth, name="growth")
        least = (60 if len(self.minds) == 1 else 20) if self.least is None else self.least
        for name in self.minds:
            world.populate(Contestant(), count=self.creatures, name=name, **_mind(name))
            restock = ak.Restock(name, min(least, self.creatures), self.restock_until, rivals=4)
            world.add_process(restock, name=f"restock {name}")
        return world

    def fitness(self, creatures: ak.Creatures) -> ak.Array:
        eaten: ak.Array = creatures.eaten
        return eaten

    def miniature(self) -> Self:
        return attrs.evolve(self, replicas=1, tiles=1, creatures=min(self.creatures, 2))

    def unused(self) -> Mapping[str, str]:
        return {"restock_until": "least is 0"} if self.least == 0 else {}

    def unused_in(self, world: ak.World) -> Mapping[str, str]:
        tried = all(population.sterile for population in world.populations.values())
        return dict.fromkeys(
            ("least", "restock_until") * tried, "evolve restocks none of its trials"
        )

    def for_trials(self, replicas: int) -> Self:
        return attrs.evolve(self, replicas=replicas, creatures=1)

    def measures(self, world: ak.World) -> Mapping[str, ak.Ratio | ak.Array]:
        measures: dict[str, ak.Ratio | ak.Array] = {}
        for name in self.minds:
            group, prefix = world.populations[name], f"{name} " * (len(self.minds) > 1)
            unaided = world.tick - 1 - world.process(f"restock {name}").last
            own: dict[str, ak.Ratio | ak.Array] = {
                "population": group.total(),
                "food_per_step": ak.Ratio(group.total("eaten"), group.tally.count()),
                "ticks_unaided": np.where(group.total(), unaided, np.nan),
            }
            measures |= {re.sub("[ -]", "_", prefix) + key: value for key, value in own.items()}
        return measures


def _mind(name: str) -> dict[str, Any]:
    if name == "network":
        return {"brain": ak.NetworkBrain(temperature=0.1), "learners": [ak.QLearning(discount=0.8)]}
    return {"brain": script() if name == "scripted" else ak.lookup(name, ak.Brain)()}
