"""One world of a trial: seating genomes in it, running it, and keeping how each life ended."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import attrs
import numpy as np

from alifekit.core.engine import Population, Steps, engine_of, finish, replace_founders, steps_of
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import NON_VIABLE, Genome, Learner, Observer
from alifekit.core.state import Array, Creatures, Ratio
from alifekit.core.world import World
from alifekit.remote.job import Job
from alifekit.scenarios.base.inputs import InputFiles


def population_of(world: World, name: str | None) -> Population:
    """The population with a name or, for None, the only one."""
    if name is None and len(world.populations) != 1:
        names = ", ".join(world.populations) or "none"
        raise SetupError(
            f"Name the population that evolves, or several joined by +. The scenario has: {names}."
        )
    return world.populations[name or next(iter(world.populations))]


class Seats(NamedTuple):
    """One population's genomes for a world, replica by replica.

    Attributes:
        breeding: Whether births are counted.
        learners: These replace the scenario's, unless they are None.
        whole: Whether to keep their brains and genomes too, which needs Python at each death.
    """

    population: str | None
    genomes: Sequence[Genome]
    breeding: bool = False
    learners: Sequence[Learner] | None = None
    whole: bool = False

    def take(self, world: World) -> tuple[Population, Array]:
        """Makes the genomes the population's founders. Returns it, and the id that each went to."""
        population = population_of(world, self.population)
        population.sterile, population.counts_births = True, self.breeding
        return population, replace_founders(population, self.genomes, self.learners)


class Ends(NamedTuple):
    """Some lives as they were at their deaths or at the end of their trial.

    Attributes:
        lives: The number of each one's seat.
        columns: Their columns, and perhaps their `Population.inheritance`.
        causes: What each died of, or "".
    """

    lives: Array
    columns: dict[str, Array]
    causes: Array


class Outcome:
    """What a shard's world has come to. It can be sent to another process, without the world.

    Attributes:
        ends: For each population that was seated, its lives in batches.
        counts: The `creature_steps`, `deaths` and `non_viable`.
    """

    def __init__(self, world: World, ends: list[list[Ends]]) -> None:
        self.world: World | None = world
        self.ends, self.ticks, self.actions = ends, world.tick, dict(world.action_counts)
        self.alive, self.counts = sum(map(len, world.populations.values())), Counter[str]()
        for tally in (population.tally for population in world.populations.values()):
            self.counts.update(
                creature_steps=int(tally.count().sum()),
                deaths=int(tally.deaths.sum()),
                non_viable=int(np.sum(tally.deaths_by_cause.get(NON_VIABLE, 0))),
            )

    @cached_property
    def measures(self) -> dict[str, Ratio]:
        assert self.world is not None
        return self.world._ratios()

    @cached_property
    def fingerprint(self) -> str:
        assert self.world is not None
        return self.world.fingerprint()

    def detached(self) -> "Outcome":
        """Works out all that needs the world, and lets go of that."""
        _ = self.measures, self.fingerprint
        self.world = None
        return self


@attrs.frozen(kw_only=True, eq=False)
class Shard(Job):
    """Some replicas of a trial, in a world with a seed of its own."""

    replicas: int
    ticks: int
    seats: Sequence[Seats] = ()

    def build(self) -> World:
        """Its world, as yet with the scenario's own founders."""
        world = (inputs := InputFiles(self.files)).build(self.scenario, self.seed)
        self.files.update(inputs.files)  # type: ignore[attr-defined]
        if world.replicas != self.replicas:
            raise SetupError(f"{type(self.scenario).__name__} does not build the replicas asked.")
        return world

    def steps(self, stopping: Callable[[], bool] = lambda: False, later: int = 0) -> Steps[Outcome]:
        """The work of building and running its world. See `steps_of`."""
        if stopping():
            raise KeyboardInterrupt
        world = self.build()
        keepers = [(_WholeKeeper if x.whole else _Keeper)(*x.take(world)) for x in self.seats]
        for keeper in keepers:
            world.observe(keeper)
        yield from steps_of(engine_of(world), self.ticks, self.engine, None, stopping, later)
        for keeper in keepers:
            world.unobserve(keeper)
            keeper.died(keeper.population.members)
        return Outcome(world, [keeper.ends for keeper in keepers])

    def run(self) -> dict[str, Any]:
        outcome = finish(self.steps())
        assert outcome.world is not None
        ticks = engine_of(outcome.world).compiled_ticks
        return {"compiled ticks": ticks, "outcome": outcome.detached()}


class _Keeper(Observer):
    """Keeps the body's columns of each founder, as they are when it dies."""

    buffered = True

    def __init__(self, population: Population, ids: Array) -> None:
        self.population, self.ends = population, list[Ends]()
        self._lives = np.full(ids.max() + 2, -1)  # By id. The last entry is for all later ids.
        self._lives[ids] = np.arange(len(ids))

    def died(self, creatures: Creatures) -> None:
        population = self.population
        if creatures.kind == population.name and len(creatures):
            lives = self._lives.take(creatures.id, mode="clip")
            table, rows = population.table, creatures.rows[seated := lives >= 0]
            names = (x for x in table.columns if not self.buffered or x in population.columns)
            columns = {name: table[name].take(rows, axis=-1) for name in names}
            columns |= {} if self.buffered else population.inheritance(rows)
            self.ends.append(Ends(lives[seated], columns, creatures.cause[seated]))


class _WholeKeeper(_Keeper):
    buffered = False
