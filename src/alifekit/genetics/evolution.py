"""The generational algorithm: try all genomes, select, breed, and start again."""

import contextlib
import gc
import hashlib
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Protocol

import attrs
import numpy as np

from alifekit.checkpoints.archive import save
from alifekit.core.engine import Population, deferred_interrupt, replace_founders
from alifekit.core.errors import NoRoomError, SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import NON_VIABLE, Genome, Observer, expect, parameter
from alifekit.core.parameters import check_names, fields, whole_number
from alifekit.core.registry import lookup
from alifekit.core.state import Array, Creatures, expect_shape
from alifekit.core.world import World, fixed_seed
from alifekit.files.disk import Where
from alifekit.genetics.selection import Selection, Tournament, ranking
from alifekit.setups.relevance import Use, refuse_unused
from alifekit.setups.scenario import Scenario
from alifekit.setups.supplies import Supplies

Fitness = Callable[[Creatures], Array]
_LARGE, _SAMPLE = 4_000_000, 4
_PROGRESS = ("fitness", "mean_fitness", "best_fitness", "_totals", "_actions", "_seconds")
Probes = dict[str, Callable[[Creatures], list[Any]]]


class Watcher(Protocol):
    """What `Evolution.observe` takes, such as a `Lineage`."""

    def replacing(self, evolution: "Evolution", /) -> None:
        """The next generation has been tried, and is about to take the place of the last."""

    def saving(self, evolution: "Evolution", /) -> None:
        """A checkpoint is about to be written."""


def _selection(value: Selection | str) -> Selection:
    found = lookup(value, Selection)() if isinstance(value, str) else value
    return expect(found, Selection, "selection")


@attrs.frozen(kw_only=True)
class Settings:
    """The parameters of an `Evolution`.

    Args:
        size: The genomes in a generation.
        ticks: The length of a trial.
        shared: Whether all live in one world, or each alone in its own replica.
        selection: A `Selection`, or its name: `"tournament"`, `"truncation"` or `"proportional"`.
        elite: How many of the best go on unchanged. They are tried again like the rest.
        sexual: Whether a child has two parents, or is a mutated copy of one.
        fitness: A column's name, or a function of a batch. By default, the scenario's.
        population: Which population evolves, where the scenario has several.
    """

    size: int = parameter(60, low=2, high=1_000_000)
    ticks: int = parameter(1000, low=1)
    shared: bool = parameter(False)
    selection: Selection = attrs.field(default=Tournament(), converter=_selection)
    elite: int = parameter(1, low=0)
    sexual: bool = parameter(True)
    fitness: Fitness | str | None = None
    population: str | None = parameter(None, type=str)

    def __attrs_post_init__(self) -> None:
        if self.elite >= self.size:
            raise SetupError(f"elite={self.elite} leaves no room for children in size={self.size}.")


class Evolution:
    """A generational run. Each generation lives in a new world, in which nobody breeds.

    Args:
        scenario: Builds the worlds.
        seed: Fixes every random draw. If None, one is drawn.
        genomes: The first generation, repeated to fill it. By default, the scenario's founders.
        check: Whether to refuse a parameter of the scenario that is set and cannot matter.
        named: Parameters to count as set, though they have their defaults.
        files: Contents to use for files that the scenario reads, by path. Others are read once.
        **settings: See `Settings`. The scenario may have defaults of its own.

    Attributes:
        genomes: The generation that was tried last or, before any trial, the first.
        fitness: Their scores, `(size,)`.
        parents: Where their parents were in the generation before, or -1, `(2, size)`.
        probes: By name, functions that give a list of plain values for a batch at its trial's end.
        probed: What each gave for the `genomes`.
        mean_fitness: The mean score of each generation so far.
        best_fitness: The highest score of each.
        world: The world of the last trial.
    """

    def __init__(
        self,
        scenario: Scenario,
        *,
        seed: int | None = None,
        genomes: Genome | Sequence[Genome] | None = None,
        check: bool = True,
        named: Collection[str] = (),
        files: Mapping[str, bytes] | None = None,
        **settings: Any,
    ) -> None:
        self.scenario, self.seed = expect(scenario, Scenario, "scenario"), fixed_seed(seed)
        self._supplies = Supplies(files)
        check_names(Settings, settings)
        self.settings = Settings(**{**scenario.evolution, **settings})
        self.mean_fitness: list[float] = []
        self.best_fitness: list[float] = []
        self._trials = scenario.for_trials(1 if self.settings.shared else self.settings.size)
        trial = self._population(self._trial())
        if isinstance(column := self.settings.fitness, str) and column not in trial.columns:
            raise UnknownNameError(unknown("column", column, trial.columns))
        usual = [*map(type, trial.founders[:1])]
        given = [genomes] if isinstance(genomes, Genome) else genomes
        self._given, self._options = None if given is None else list(given), settings
        first = self._first(scenario, self._seed(0))[
            : self.settings.size if given is None else None
        ]
        if len(first) > self.settings.size:
            raise SetupError(f"{len(first):,} genomes do not fit in size={self.settings.size:,}.")
        if not first:
            raise SetupError("There is nothing to evolve: these creatures have no genomes.")
        # A checkpoint's genomes go on as they are, whatever a user's would be refused for.
        trial.restoring = not check
        replace_founders(trial, [first[row % len(first)] for row in range(self.settings.size)])
        rng = np.random.default_rng(self._seed(2))
        self.genomes: list[Any] = list(type(first[0]).drawn(trial.founders, rng))
        self.parents: Array = np.full((2, self.settings.size), -1)
        self.probes: Probes = {}
        self.probed: dict[str, list[Any]] = {}
        self._watchers: list[Watcher] = []
        if check and self._given:
            with contextlib.suppress(NoRoomError):
                self._supplies.build(scenario, 0)  # For the files that `showcase` needs.
                # Genomes like the scenario's own may descend from them, so those still count.
                self._given = None if type(first[0]) in usual else self._given
        if check:
            reason = "to evolve, whose trials have genomes of their own and no births"
            use = Use(self._sample_trial, reason, ("measures", "fitness"), self._defaults)
            refuse_unused([scenario], named, use)
        self.fitness: Array = np.zeros(0)
        self.world: World | None = None
        self._totals: Counter[str] = Counter()
        self._actions: Counter[str] = Counter()
        self._seconds = self._litter = 0.0
        self._last: dict[str, Any] | None = None
        self.files: set[object] = set()

    @property
    def generation(self) -> int:
        """How many generations have been tried."""
        return len(self.mean_fitness)

    @property
    def best(self) -> Any:
        """The fittest genome of the last trial."""
        if not self.generation:
            raise SetupError("No generation has been tried yet. Call run() first.")
        return self.genomes[int(self.fitness.argmax())]

    def run(self, generations: int) -> "Evolution":
        """Tries that many more generations. If it is interrupted, it can go on from there."""
        for _ in range(whole_number("generations", generations)):
            start = time.perf_counter()
            genomes, parents = self._children() if self.generation else (self.genomes, self.parents)
            world, fitness, probed = self._try(genomes)
            with deferred_interrupt():  # Ctrl-C must not leave a generation half counted.
                for watcher in self._watchers:
                    watcher.replacing(self)
                self.parents, self.probed = parents, probed
                self._count(genomes, fitness, world)
                self._seconds += time.perf_counter() - start
            self._litter += world.space.area * world.replicas
            if self._litter > _LARGE:
                self._litter = 0
                gc.collect()  # A world refers to itself, and Python cannot see how large it is.
        return self

    def observe(self, watcher: Watcher) -> None:
        """Tells a watcher of every generation from now on."""
        self._watchers.append(watcher)

    def unobserve(self, watcher: Watcher) -> None:
        """Stops telling it."""
        self._watchers = [one for one in self._watchers if one is not watcher]

    def sample_population(self) -> Population:
        """The population of a new trial that has not run, which shows its columns and traits."""
        population = self._population(self._trial())
        replace_founders(population, self.genomes)
        return population

    def summary(self) -> dict[str, Any]:
        """As `World.summary`. Counts are sums; `alive` and the measures are the last trial's."""
        last = self._last_summary()
        digest = hashlib.sha256(last["fingerprint"].encode() + self.fitness.tobytes())
        for genome in self.genomes:
            digest.update(genome.digest)
        return {
            **last,
            **self._totals,
            "seed": self.seed,
            "seconds": self._seconds,
            "births": max(self.generation - 1, 0) * (self.settings.size - self.settings.elite),
            "action_counts": dict(self._actions),
            "fingerprint": digest.hexdigest(),
            "stopped": None,
            "mean_fitness": list(self.mean_fitness),
            "best_fitness": list(self.best_fitness),
        }

    def showcase(self) -> World:
        """A new world of the scenario, founded by the fittest genomes of the last trial."""
        world = self._supplies.build(self.scenario, self.seed)
        population = self._population(world)
        order = (
            np.argsort(-self.fitness, kind="stable")
            if self.generation
            else range(len(self.genomes))
        )
        replace_founders(
            population, [self.genomes[row] for row in np.resize(order, len(population))]
        )
        return world

    def save(self, path: Where, *, overwrite: bool = False) -> None:
        """Writes a checkpoint, as `World.save` does. `ak.load` goes on from it."""
        about = {"holds": "evolution", "seed": self.seed, "generation": self.generation}
        for watcher in self._watchers:
            watcher.saving(self)
        save(path, overwrite, self.files, {"evolution": self.snapshot()}, **about)

    def snapshot(self) -> dict[str, Any]:
        """Everything but the last world, and a fitness that is a function."""
        settings = {name: getattr(self.settings, name) for name in fields(Settings)}
        if callable(settings["fitness"]):
            del settings["fitness"]
        progress = {name.lstrip("_"): getattr(self, name) for name in _PROGRESS}
        given = {"scenario": self.scenario, "seed": self.seed, "genomes": self.genomes}
        given["files"] = {k: np.frombuffer(x, np.uint8) for k, x in self._supplies.files.items()}
        progress |= {"parents": self.parents, "probed": self.probed}
        return {**given, **progress, "settings": settings, "last": self._last_summary()}

    @classmethod
    def restore(cls, data: Mapping[str, Any], fitness: Fitness | None) -> "Evolution":
        """The reverse of `snapshot`."""
        if ("fitness" in data["settings"]) == (fitness is not None):
            raise SetupError(
                "Pass fitness= to ak.load if, and only if, the evolution had a fitness function."
            )
        settings = {"fitness": fitness, **data["settings"]}
        settings |= {"seed": data["seed"], "genomes": data["genomes"]}
        files = {path: contents.tobytes() for path, contents in data.get("files", {}).items()}
        self = cls(data["scenario"], check=False, files=files, **settings)
        vars(self).update({name: data[name.lstrip("_")] for name in _PROGRESS}, _last=data["last"])
        self._totals, self._actions = Counter(self._totals), Counter(self._actions)
        self.parents, self.probed = data.get("parents", self.parents), data.get("probed", {})
        return self

    def _last_summary(self) -> dict[str, Any]:
        if self._last is None:
            self._last = (self.world or self._trial()).summary()
        return self._last

    def _count(self, genomes: list[Any], fitness: Array, world: World) -> None:
        self.genomes, self.fitness, self.world, self._last = genomes, fitness, world, None
        # New lists, so that one that was read earlier stays as it was.
        self.mean_fitness = [*self.mean_fitness, float(fitness.mean())]
        self.best_fitness = [*self.best_fitness, float(fitness.max())]
        tallies = [population.tally for population in world.populations.values()]
        self._totals.update(
            ticks=world.tick,
            creature_steps=sum(int(tally.actions.sum()) for tally in tallies),
            deaths=sum(int(tally.deaths.sum()) for tally in tallies),
            non_viable=sum(int(np.sum(t.deaths_by_cause.get(NON_VIABLE, 0))) for t in tallies),
        )
        self._actions.update(dict(world.action_counts))

    def _seed(self, purpose: int) -> int:
        # A generation's draws depend on nothing but the seed and its number.
        sequence = np.random.SeedSequence(self.seed, spawn_key=(purpose, self.generation))
        return int(sequence.generate_state(1, np.uint64)[0])

    def _population(self, world: World) -> Population:
        if self.settings.population is None and len(world.populations) != 1:
            names = ", ".join(world.populations) or "none"
            raise SetupError(f"Name the population that evolves. The scenario has: {names}.")
        return world.populations[self.settings.population or next(iter(world.populations))]

    def _first(self, scenario: Scenario, seed: int) -> Sequence[Genome]:
        if self._given is not None:
            return self._given
        return self._population(self._supplies.build(scenario, seed)).founders

    def _trial(self) -> World:
        return self._supplies.build(self._trials, self._seed(0))

    def _defaults(self, scenario: Scenario) -> Any:
        """What else a version of the scenario decides: some settings, and how many strains."""
        settings = {k: value for k, value in scenario.evolution.items() if k not in self._options}
        return settings, min(len(self._first(scenario, 0)), self.settings.size)

    def _sample_trial(self, scenario: Scenario, seed: int) -> World:
        """A small first trial of another version of the scenario."""
        count = min(self.settings.size, _SAMPLE)
        world = self._supplies.build(
            scenario.for_trials(1 if self.settings.shared else count), seed
        )
        population, first = self._population(world), self._first(scenario, seed)
        population.sterile = True
        replace_founders(population, [first[row % len(first)] for row in range(count)])
        return world

    def _try(self, genomes: list[Any]) -> tuple[World, Array, dict[str, list[Any]]]:
        world = self._trial()
        population = self._population(world)
        if world.replicas != (1 if self.settings.shared else len(genomes)):
            raise SetupError(f"{type(self.scenario).__name__} does not build the replicas asked.")
        population.sterile = True
        ids = replace_founders(population, genomes)
        fitness = self.settings.fitness or self.scenario.fitness
        judge = _Judge(population.name, ids, fitness, self.probes)
        world.observe(judge)
        world.run(self.settings.ticks)
        judge.died(population.members)
        world.unobserve(judge)
        # A genome that could not develop has never lived, and ranks with the worst that has.
        untried = np.isnan(judge.scores)
        scores = np.where(untried, min(judge.scores[~untried], default=0), judge.scores)
        return world, scores, judge.probed

    def _children(self) -> tuple[list[Any], Array]:
        settings, rng = self.settings, np.random.default_rng(self._seed(1))
        count = settings.size - settings.elite
        best = ranking(self.fitness, rng)[: settings.elite]
        wanted, source = (
            count * (1 + settings.sexual),
            f"{type(settings.selection).__name__}.choose",
        )
        chosen = expect_shape(
            settings.selection.choose(self.fitness, wanted, rng), (wanted,), source
        )
        parents = [self.genomes[row] for row in chosen]
        seconds = parents[count:] if settings.sexual else None
        children = type(parents[0]).offspring(parents[:count], seconds, rng)
        rows = np.full((2, settings.size), -1)
        rows[0, : len(best)] = best
        rows[: 1 + settings.sexual, len(best) :] = chosen.reshape(-1, count) % settings.size
        return [*(self.genomes[row] for row in best), *children], rows


class _Judge(Observer):
    """Scores each founder of a trial when it dies, or when the trial ends."""

    def __init__(self, name: str, ids: Array, fitness: Fitness | str, probes: Probes) -> None:
        self._name, self._fitness, self._probes = name, fitness, probes
        self.probed: dict[str, list[Any]] = {key: [None] * len(ids) for key in probes}
        self._slots = {identity: slot for slot, identity in enumerate(ids.tolist())}
        self.scores = np.full(len(ids), np.nan)

    def died(self, creatures: Creatures) -> None:
        if creatures.kind != self._name or not len(creatures):
            return
        fitness = self._fitness
        scores = getattr(creatures, fitness) if isinstance(fitness, str) else fitness(creatures)
        scores = expect_shape(scores, (len(creatures),), "The fitness")
        if scores.dtype.kind not in "biuf" or not np.isfinite(scores).all():
            raise SetupError("The fitness must be a finite number for every creature.")
        slots = [self._slots.get(identity) for identity in creatures.id.tolist()]
        found: list[Any] = [(self.probed[k], probe(creatures)) for k, probe in self._probes.items()]
        for kept, values in [(self.scores, scores.tolist()), *found]:
            for slot, value in zip(slots, values, strict=True):
                if slot is not None:
                    kept[slot] = value


def evolve(scenario: Scenario, generations: int, **options: Any) -> Evolution:
    """Makes an `Evolution` with these options, and runs it."""
    return Evolution(scenario, **options).run(generations)
