"""Trying genomes: dealing them out to the replicas of a new world, and scoring their lives."""

import gc
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from alifekit.bodies.mating import Mating
from alifekit.core.engine import Population, replace_founders
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import Genome, Learner, Observer
from alifekit.core.state import Array, Creatures, Table, expect_shape
from alifekit.core.world import World
from alifekit.evolution.settings import Fitness, Settings
from alifekit.scenarios.base.births import may_breed
from alifekit.scenarios.base.inputs import InputFiles
from alifekit.scenarios.base.scenario import Scenario

Probe = Callable[[Creatures], list[Any]]
_LARGE = 4_000_000


class Entry(NamedTuple):
    """One population's part in a trial. With `learners`, they replace the scenario's."""

    settings: Settings
    genomes: Sequence[Genome]
    probes: Mapping[str, Probe] = {}
    learners: Sequence[Learner] | None = None


class Lives(NamedTuple):
    """How one population's genomes fared.

    Attributes:
        owners: For each life, the place of its genome.
        scores: The fitness of each life, or NaN if its genome could not develop.
        probed: What each probe gave for each life, or None.
    """

    owners: Array
    scores: Array
    probed: dict[str, list[Any]]

    def mean(self, values: Any) -> Array:
        """For each genome, the mean of some values of its lives."""
        means: Array = np.bincount(self.owners, np.array(values, float)) / np.bincount(self.owners)
        return means

    def fitness(self) -> Array:
        """Each genome's mean score. A life that could not develop gets the worst score seen."""
        untried = np.isnan(self.scores)
        return self.mean(np.where(untried, min(self.scores[~untried], default=0), self.scores))

    def firsts(self) -> dict[str, list[Any]]:
        """What the probes gave for the first life of each genome."""
        rows = np.unique(self.owners, return_index=True)[1].tolist()
        return {name: [values[row] for row in rows] for name, values in self.probed.items()}


def population_of(world: World, name: str | None) -> Population:
    """The population with a name or, for None, the only one."""
    if name is None and len(world.populations) != 1:
        names = ", ".join(world.populations) or "none"
        raise SetupError(
            f"Name the population that evolves, or several joined by +. The scenario has: {names}."
        )
    return world.populations[name or next(iter(world.populations))]


def numbers(measure: Fitness | str, creatures: Creatures, what: str) -> Array:
    """Evaluates a column or a function on a batch, and requires one finite number per creature."""
    values = getattr(creatures, measure) if isinstance(measure, str) else measure(creatures)
    values = expect_shape(values, (len(creatures),), what)
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise SetupError(f"{what} must be a finite number for every creature.")
    return values


class Trials:
    """Tries the genomes of one or more populations of a scenario.

    Unless they share a world, each replica has one creature of each population. They are matched at
    random, and the genomes of a smaller population live more often.
    """

    def __init__(
        self, scenario: Scenario, inputs: InputFiles, settings: Sequence[Settings]
    ) -> None:
        self._scenario, self._inputs, self._settings = scenario, inputs, settings
        self._terms, self._litter = settings[0], 0.0
        self._plain = False  # Whether the scenario's own version for trials is of no use.
        if any(one.breeding for one in settings):
            self._plain = bool(self._barren(self.build(scenario, 0, 1)))
            if reason := self._barren(self.build(scenario, 0, 1)):
                raise SetupError(f"No offspring can be counted, because {reason}.")

    def build(self, scenario: Scenario, seed: int, replicas: int) -> World:
        """A world for trials, of some version of the scenario, as yet with its own founders."""
        version = (Scenario if self._plain else type(scenario)).for_trials(scenario, replicas)
        world = self._inputs.build(version, seed)
        if world.replicas != replicas:
            raise SetupError(f"{type(scenario).__name__} does not build the replicas asked.")
        return world

    def shape(self, sizes: Iterable[int]) -> tuple[int, int]:
        """How many worlds these numbers of genomes need, and how many replicas each has."""
        if not self._terms.shared:
            return 1, max(sizes) * self._terms.trials
        together = "replicas" in self._scenario.settable()
        return (1, self._terms.trials) if together else (self._terms.trials, 1)

    def seat(self, world: World, entry: Entry) -> tuple[Population, Array]:
        """Makes the genomes a population's founders. Returns it, and the id that each went to."""
        population = population_of(world, entry.settings.population)
        if isinstance(column := entry.settings.fitness, str) and column not in population.columns:
            raise UnknownNameError(unknown("column", column, population.columns))
        population.sterile, population.counts_births = True, entry.settings.breeding
        ids = replace_founders(population, entry.genomes, entry.learners)
        if isinstance(column, str):
            population.table.check_number(column)
        return population, ids

    def run(self, entries: Sequence[Entry], seed: int) -> tuple[list[World], list[Lives]]:
        """Returns the worlds that were run, and the lives of each entry."""
        count, replicas = self.shape(len(entry.genomes) for entry in entries)
        rng = np.random.default_rng([seed, 1])
        seeds = [seed, *rng.integers(2**63, size=count - 1).tolist()]
        worlds, judges = [], [_Judge(entry, self._scenario) for entry in entries]
        for one in seeds:
            worlds.append(world := self.build(self._scenario, one, replicas))
            for entry, judge in zip(entries, judges, strict=True):
                owners = self._dealt(len(entry.genomes), replicas, rng if entries[1:] else None)
                dealt = entry._replace(genomes=[entry.genomes[row] for row in owners.tolist()])
                judge.watch(*self.seat(world, dealt), owners)
                world.observe(judge)
            world.run(self._terms.ticks)
            for judge in judges:
                judge.died(judge.population.members)
                world.unobserve(judge)
            self._litter += world.space.area * world.replicas
        if self._litter > _LARGE:
            self._litter = 0
            gc.collect()  # A world refers to itself, and Python cannot see how large it is.
        return worlds, [judge.lives() for judge in judges]

    def _dealt(self, size: int, replicas: int, rng: np.random.Generator | None) -> Array:
        """Which genome gets each life, replica by replica."""
        lives = size * replicas if self._terms.shared else replicas
        rounds = np.tile(np.arange(size), (-(-lives // size), 1))
        if rng is not None and not self._terms.shared:
            rounds = rng.permuted(rounds, axis=1)
        return rounds.ravel()[:lives]

    def _barren(self, world: World) -> str | None:
        for settings in self._settings:
            population = population_of(world, settings.population)
            if settings.breeding and not may_breed(population):
                return f"no {population.name} ever gives birth"
            mates = isinstance(population.plugin.part("life"), Mating)
            if settings.breeding and mates and not settings.shared:
                return f"a lone {population.name} finds no mate. Try them in a shared world"
        return None


class _Judge(Observer):
    """Keeps each founder as it was at its death or its trial's end, and then scores all at once."""

    def __init__(self, entry: Entry, scenario: Scenario) -> None:
        self._fitness, self._probes = entry.settings.fitness or scenario.fitness, entry.probes
        self._owners: list[int] = []
        self._causes = {"": 0}
        self._ended: list[tuple[Array, dict[str, Array]]] = []  # Some lives, and their columns.

    def watch(self, population: Population, ids: Array, owners: Array) -> None:
        self.population, start = population, len(self._owners)
        self._lives = {identity: life for life, identity in enumerate(ids.tolist(), start)}
        self._owners += owners.tolist()

    def died(self, creatures: Creatures) -> None:
        if creatures.kind == self.population.name and len(creatures):
            lives = np.array([self._lives.get(identity, -1) for identity in creatures.id.tolist()])
            table, rows = self.population.table, creatures.rows[lives >= 0]
            columns = {name: table[name].take(rows, axis=-1) for name in table.columns}
            columns |= self.population.inheritance(rows)
            causes = creatures.cause[lives >= 0].tolist()  # Cause codes differ between worlds.
            fates = (self._causes.setdefault(cause, len(self._causes)) for cause in causes)
            columns["fate"] = np.fromiter(fates, np.int64)
            self._ended.append((lives[lives >= 0], columns))

    def lives(self) -> Lives:
        scores = np.full(len(self._owners), np.nan)
        probed: dict[str, list[Any]] = {name: [None] * len(scores) for name in self._probes}
        lived = np.sort(np.concatenate([np.zeros(0, int), *(lives for lives, _ in self._ended)]))
        (table := Table(self.population.table.columns)).append(len(lived))
        inheritance: dict[str, Array] = defaultdict(partial(np.empty, len(lived), object))
        for lives, columns in self._ended:
            for name, values in columns.items():
                whole = table[name] if name in table.columns else inheritance[name]
                whole[..., lived.searchsorted(lives)] = values
        if len(lived):
            with self.population.holding(table, [*self._causes], inheritance) as generation:
                scores[lived] = numbers(self._fitness, generation, "The fitness")
                for name, probe in self._probes.items():
                    for life, value in zip(lived.tolist(), probe(generation), strict=True):
                        probed[name][life] = value
        return Lives(np.array(self._owners), scores, probed)
