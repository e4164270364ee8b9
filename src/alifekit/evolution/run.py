"""The generational algorithm: try all genomes, select, breed, and start again."""

import contextlib
import hashlib
import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

import numpy as np

from alifekit.core.engine import Population, dealt_out, deferred_interrupt, replace_founders
from alifekit.core.errors import NoRoomError, SetupError
from alifekit.core.interfaces import Genome, expect
from alifekit.core.parameters import whole_number
from alifekit.core.simulation import Simulation
from alifekit.core.state import Named
from alifekit.core.world import World, fixed_seed
from alifekit.evolution import settings as options
from alifekit.evolution.lives import Marks, told
from alifekit.evolution.pool import Brood, GenePool
from alifekit.evolution.shards import population_of
from alifekit.evolution.trials import Entry, Trial, Trials
from alifekit.io.codec import fingerprint
from alifekit.scenarios.base.inputs import InputFiles
from alifekit.scenarios.base.relevance import refuse, unused_parameters
from alifekit.scenarios.base.scenario import Scenario

_WORLD, _BREEDING, _FOUNDERS, _SPECIES = range(4)  # What a generation needs a seed for.
Genomes = Genome | Sequence[Genome]


class _OfPools:
    """An attribute of the only gene pool or, if there are several, a dict of it by population."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, evolution: "Evolution | None", owner: type | None = None) -> Any:
        if evolution is None:
            return self
        values = {name: getattr(pool, self._name) for name, pool in evolution.pools.items()}
        return values if len(values) > 1 else values.popitem()[1]

    def __set__(self, evolution: "Evolution", value: Any) -> None:
        raise AttributeError(f"{self._name} cannot be set. Start another Evolution instead.")


class Evolution(Simulation):
    """A generational run. Each generation lives in a new world, in which nobody is born.

    Where several populations evolve against each other, each attribute from `genomes` to
    `settings` is a dict by population.

    Args:
        scenario: Builds the worlds.
        seed: Fixes every random draw. If None, one is drawn.
        genomes: The first generation, repeated to fill it, or a dict of them by population. By
            default, the scenario's founders.
        check: Whether to refuse a parameter of the scenario that is set and cannot matter.
        named: Parameters to count as set, though they have their defaults.
        files: Contents to use for files that the scenario reads, by path. Others are read once.
        workers: How many threads run a trial's shards. By default, one for each core.
        client: A Dask client that runs them instead. Neither changes the results.
        **settings: See `Settings`. The scenario and the genomes may have defaults of their own.

    Attributes:
        genomes: The generation that was tried last or, before any trial, the first.
        fitness: Their fitness, `(size,)`.
        measures: Their measures, `(size, measures)`.
        scores: What selection goes by, `(size,)`: the fitness, unless there is a `Score`.
        best: The fittest of them.
        species: Their `Species`, if there is speciation.
        parents: Where their parents were in the generation before, or -1, `(2, size)`.
        mean_fitness: The mean fitness of each generation so far.
        best_fitness: The highest fitness of each.
        settings: The `Settings` in force.
        pools: By population, a `GenePool` that has all of these.
    """

    time_unit = "generation"
    genomes, fitness, best, species = _OfPools(), _OfPools(), _OfPools(), _OfPools()
    parents, mean_fitness, best_fitness, settings = _OfPools(), _OfPools(), _OfPools(), _OfPools()
    measures, scores = _OfPools(), _OfPools()

    def __init__(
        self,
        scenario: Scenario,
        *,
        seed: int | None = None,
        genomes: Genomes | Mapping[str, Genomes] | None = None,
        check: bool = True,
        named: Collection[str] = (),
        files: Mapping[str, bytes] | None = None,
        workers: int | None = None,
        client: Any = None,
        **settings: Any,
    ) -> None:
        self.scenario, self.seed = expect(scenario, Scenario, "scenario"), fixed_seed(seed)
        self._inputs, self.generation = InputFiles(files), 0
        names = options.populations({**scenario.evolution, **settings})
        self._given: dict[str | None, list[Genome]] = {
            name: [given] if isinstance(given, Genome) else list(given)
            for name in names
            for given in options.own(genomes, name, names, "genomes")
            if given is not None
        }
        firsts = self._firsts(names)
        if not all(firsts):
            raise SetupError("There is nothing to evolve: these creatures have no genomes.")
        chosen = [
            options.settings_for(name, names, scenario.evolution, first[0].evolution, settings)
            for name, first in zip(names, firsts, strict=True)
        ]
        self._trials = Trials(scenario, self._inputs, chosen)
        self.run_on(workers=workers, client=client)
        self.pools: Mapping[str, GenePool] = self._founded(chosen, firsts, check, named)
        self._trial: Trial | None = None
        self._broods: list[Brood] = []  # The next generation, once it has been bred.
        self._totals: Counter[str] = Counter()
        self._actions: Counter[str] = Counter()
        self._seconds = 0.0
        self._last: dict[str, Any] | None = None

    def run(self, generations: int) -> Self:
        """Tries that many more generations. If it is interrupted, it can go on from there."""
        for later in reversed(range(whole_number("generations", generations))):
            start, pairs = time.perf_counter(), zip(self.pools.values(), self._next(), strict=True)
            entries = [Entry(pool.settings, brood.genomes, pool.probes) for pool, brood in pairs]
            trial = self._trials.run(entries, self._seed(_WORLD), later)
            self._enter(trial.marks, trial, start)
        return self

    def run_on(self, *, workers: int | None = None, client: Any = None) -> Self:
        """Chooses the threads or the Dask client that run its trials, as after `ak.load`."""
        self._trials.run_on(workers, client)
        return self

    def ask(self) -> Any:
        """Returns the genomes of the next generation, for you to try. It is the same until `tell`.

        For several populations, it is a dict of lists.
        """
        found = {k: [*brood.genomes] for k, brood in zip(self.pools, self._next(), strict=True)}
        return found if len(found) > 1 else found.popitem()[1]

    def tell(self, fitness: Any, measures: Any = None) -> Self:
        """Ends a generation without a trial, with what you have found of the genomes from `ask`.

        Args:
            fitness: A number for each, or a dict of those by population.
            measures: A number or a row of numbers for each, likewise. A `Score` may need them.
        """
        start, names, found = time.perf_counter(), [*self.pools], []
        for name, pool in self.pools.items():
            if len(names) > 1 and not (isinstance(fitness, Mapping) and name in fitness):
                raise SetupError(f"tell needs a dict with the fitness of {' and '.join(names)}.")
            own = (options.own(x, name, names, "tell") or [None] for x in (fitness, measures))
            found.append(told(pool.settings, pool.widths, *(one[0] for one in own)))
        self._enter(found, None, start)
        return self

    @property
    def worlds(self) -> list[World]:
        """The worlds of the last trial, one for each shard. After `ak.load` there are none."""
        return [*self._trial.worlds] if self._trial else []

    @property
    def world(self) -> World | None:
        """The last of the `worlds`. A trial of up to a million creature-steps has only one."""
        return next(reversed(self.worlds), None)

    @property
    def elapsed(self) -> int:
        return self.generation

    def sample_populations(self) -> list[Population]:
        """Returns the populations of an unrun trial, each with its best genome alone."""
        world = self._trials.build(0, 1)
        entries = (Entry(pool.settings, pool.ranked()[:1]) for pool in self.pools.values())
        return [self._trials.seat(world, entry) for entry in entries]

    def arguments(self) -> dict[str, Any]:
        """Returns the evolution's settings as keyword arguments."""
        return options.described([pool.settings for pool in self.pools.values()])

    def summary(self) -> dict[str, Any]:
        """Summarises the run. Counts are sums; `alive` and the measures are the last trial's."""
        return {
            **dict.fromkeys(("seed", "ticks", "creature_steps", "alive", "births", "deaths"), 0),
            **self._last_summary(),
            **self._totals,
            "seed": self.seed,
            "seconds": self._seconds,
            "births": sum(pool.births for pool in self.pools.values()),
            "action_counts": dict(self._actions),
            "fingerprint": self.fingerprint(),
            "stopped": None,
            "mean_fitness": self.mean_fitness.copy(),
            "best_fitness": self.best_fitness.copy(),
        }

    def showcase(self) -> World:
        """A new world of the scenario, founded by the fittest genomes of the last trial."""
        world = self._inputs.build(self.scenario, self.seed)
        for name, pool in self.pools.items():
            population, ranked = world.populations[name], pool.ranked()
            replace_founders(population, [ranked[n % len(ranked)] for n in range(len(population))])
        return world

    def fingerprint(self) -> str:
        """A hash of the last trial's world, and of the genomes and their scores."""
        digest = hashlib.sha256(self._last_summary()["fingerprint"].encode())
        for pool in self.pools.values():
            digest.update(pool.fitness.tobytes() + b"".join(one.digest for one in pool.genomes))
            if pool.settings.score is not None:
                digest.update(fingerprint({"scores": (pool.scores, pool.score_state)}).encode())
        return digest.hexdigest()

    def snapshot(self) -> dict[str, Any]:
        """Returns all that a checkpoint holds, which leaves out any setting with a function."""
        settings, pools = self.arguments(), self.pools.values()
        if any(callable(pool.settings.fitness) for pool in pools):
            del settings["fitness"]
        if any(callable(one) for pool in pools for one in pool.settings.measures):
            del settings["measures"]
        given = {"scenario": self.scenario, "seed": self.seed, "genomes": self.genomes}
        given["files"] = {k: np.frombuffer(x, np.uint8) for k, x in self._inputs.files.items()}
        progress = {"totals": self._totals, "actions": self._actions, "seconds": self._seconds}
        given["pools"] = [pool.state() for pool in pools]
        return {**given, **progress, "settings": settings, "last": self._last_summary()}

    @classmethod
    def restore(cls, data: Mapping[str, Any], functions: Mapping[str, Any]) -> "Evolution":
        """Rebuilds an evolution from the data that `snapshot` returned, and what that left out."""
        for name, what in (
            ("fitness", "a fitness function"),
            ("measures", "a function among them"),
        ):
            if (name in data["settings"]) == (functions[name] is not None):
                raise SetupError(
                    f"Pass {name}= to ak.load if, and only if, the evolution had {what}."
                )
        settings = {**functions, **data["settings"]}
        settings |= {"seed": data["seed"], "genomes": data["genomes"]}
        files = {path: contents.tobytes() for path, contents in data["files"].items()}
        self = cls(data["scenario"], check=False, files=files, **settings)
        for pool, state in zip(self.pools.values(), data["pools"], strict=True):
            pool.restore(state)
        self._totals, self._actions = Counter(data["totals"]), Counter(data["actions"])
        self._seconds, self._last = data["seconds"], data["last"]
        self.generation = len(data["pools"][0]["mean_fitness"])
        return self

    def _checkpoint(self) -> dict[str, Any]:
        return {"evolution": self.snapshot()}

    def _founded(
        self,
        chosen: list[options.Settings],
        firsts: list[Sequence[Genome]],
        check: bool,
        named: Collection[str],
    ) -> Mapping[str, GenePool]:
        """The gene pools, once the first genomes have been shown to work in a trial."""
        replicas = 1 if chosen[0].shared else max(one.size for one in chosen)
        world = self._trials.build(self._seed(_WORLD), replicas)
        rng, pools = np.random.default_rng(self._seed(_FOUNDERS)), {}
        for settings, first in zip(chosen, firsts, strict=True):
            size, given = settings.size, settings.population in self._given
            if given and len(first) > size:
                raise SetupError(f"{len(first):,} genomes do not fit in size={size:,}.")
            population = population_of(world, settings.population)
            # A checkpoint's genomes go on as they are, whatever a user's would be refused for.
            population.restoring, first = given and not check, dealt_out(first, size, rng).tolist()
            dealt = dealt_out(first, max(size, replicas), rng).tolist()
            self._trials.seat(world, Entry(settings, dealt))
            genomes = list(type(first[0]).drawn(population.founders[:size], rng))
            if settings.team > 1:
                self._trials.seat(
                    self._trials.build(0, 1), Entry(settings, genomes[:1] * settings.team)
                )
            if settings.speciation:
                genomes[0].distance(genomes[-1])  # Raises if they define no distance.
            pools[population.name] = GenePool(population.name, settings, genomes)
            pools[population.name].widths = self._trials.widths.get(population.name, {})
            if check and given:
                with contextlib.suppress(NoRoomError):
                    self._inputs.build(self.scenario, 0)  # For the files that `showcase` needs.
        self._unused = unused_parameters(self.scenario, world) if check or not self._given else {}
        if check:
            refuse([(self.scenario, self._unused)], named)
        return Named("evolving population", pools)

    def _next(self) -> list[Brood]:
        if not self._broods:
            rng = np.random.default_rng(self._seed(_BREEDING))
            self._broods = [pool.bred(rng) for pool in self.pools.values()]
        return self._broods

    def _enter(self, marks: list[Marks], trial: Trial | None, start: float) -> None:
        """Makes the next generation the current one, and tells the observers."""
        rng, pools, broods = (
            np.random.default_rng(self._seed(_SPECIES)),
            self.pools.values(),
            self._next(),
        )
        verdicts = [x.judged(y, z, rng) for x, y, z in zip(pools, broods, marks, strict=True)]
        with deferred_interrupt():  # Ctrl-C must not leave a generation half counted.
            for pool, brood, verdict in zip(pools, broods, verdicts, strict=True):
                pool.enter(brood, verdict)
            self._trial, self._last, self._broods = trial, None, []
            if trial is not None:
                self._totals.update(trial.counts)
                self._actions.update(trial.actions)
            self.generation += 1
            self._seconds += time.perf_counter() - start
            for observer in self.observers:
                observer.ticked(self)

    def _last_summary(self) -> dict[str, Any]:
        if self._last is None:
            self._last = self._trial.summary() if self._trial else {"fingerprint": ""}
        return self._last

    def _seed(self, purpose: int) -> int:
        # A generation's draws depend on nothing but the seed and its number.
        sequence = np.random.SeedSequence(self.seed, spawn_key=(purpose, self.generation))
        return int(sequence.generate_state(1, np.uint64)[0])

    def _firsts(self, names: Sequence[str | None]) -> list[Sequence[Genome]]:
        """Each population's first genomes: those given, or else the scenario's founders."""
        if all(name in self._given for name in names):
            return [self._given[name] for name in names]
        world = self._inputs.build(self.scenario, self._seed(_WORLD))
        return [self._given.get(name, population_of(world, name).founders) for name in names]


def evolve(scenario: Scenario, generations: int, **options: Any) -> Evolution:
    """Makes an `Evolution` with these options, and runs it."""
    return Evolution(scenario, **options).run(generations)
