"""Trying genomes: dealing them out to replicas, and running those in shards."""

import contextlib
import hashlib
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import attrs
import numpy as np

from alifekit.bodies.mating import Mating
from alifekit.core.engine import (
    Population,
    checked_workers,
    deferred_interrupt,
    finish_all,
    recipe,
    using_workers,
)
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import Genome, Learner, overrides
from alifekit.core.registry import is_builtin
from alifekit.core.state import Array, Ratio
from alifekit.core.world import World
from alifekit.evolution.lives import POSITION, Marks, Probe, marks
from alifekit.evolution.settings import Settings
from alifekit.evolution.shards import Outcome, Seats, Shard, population_of
from alifekit.io.versions import software
from alifekit.scenarios.base.births import may_breed
from alifekit.scenarios.base.inputs import InputFiles
from alifekit.scenarios.base.scenario import Scenario

_SHARD_STEPS, _FEWEST_LIVES = 1_000_000, 128


class Entry(NamedTuple):
    """One population's part in a trial. With `learners`, they replace the scenario's."""

    settings: Settings
    genomes: Sequence[Genome]
    probes: Mapping[str, Probe] = {}
    learners: Sequence[Learner] | None = None


class Trial:
    """One generation's lives, once they have been lived.

    Attributes:
        marks: How the genomes of each entry have fared.
        counts: The sums of the shards' counts, and the `ticks`.
        actions: Likewise, the action counts.
    """

    def __init__(self, shards: list[Shard], outcomes: list[Outcome], in_a_row: bool) -> None:
        self._shards, self._outcomes, self.marks = shards, outcomes, list[Marks]()
        ticks = [outcome.ticks for outcome in outcomes]
        self.counts, self.actions = Counter(ticks=(sum if in_a_row else max)(ticks)), Counter[str]()
        for outcome in outcomes:
            self.counts.update(outcome.counts)
            self.actions.update(outcome.actions)

    @cached_property
    def worlds(self) -> list[World]:
        """Its worlds as they ended. Those that were on a cluster are run again here."""
        outcomes = self._outcomes
        if outcomes[0].world is None:
            outcomes = finish_all(shard.steps() for shard in self._shards)
        return [outcome.world for outcome in outcomes if outcome.world]

    @cached_property
    def measures(self) -> dict[str, Ratio]:
        """The scenario's measures in all its replicas."""
        parts = [outcome.measures for outcome in self._outcomes]
        return {
            name: Ratio(*np.concatenate([[x[name].total, x[name].count] for x in parts], axis=1))
            for name in parts[0]
            if all(name in part for part in parts)
        }

    def summary(self) -> dict[str, Any]:
        """Who is `alive`, the pooled measures, and a fingerprint of its worlds."""
        prints = "".join(outcome.fingerprint for outcome in self._outcomes)
        return {
            "alive": sum(outcome.alive for outcome in self._outcomes),
            "fingerprint": hashlib.sha256(prints.encode()).hexdigest(),
            **{name: ratio.pooled for name, ratio in self.measures.items()},
        }


class Trials:
    """Tries the genomes of one or more populations of a scenario.

    Unless they share a world, each replica has one team of each population. They are matched at
    random, and the genomes of a smaller population live more often.

    Attributes:
        workers: How many threads run the shards. None is one for each core.
        client: A Dask client that runs them instead, or None.
        widths: By population, how many numbers each measure has that may have several.
    """

    def __init__(
        self, scenario: Scenario, inputs: InputFiles, settings: Sequence[Settings]
    ) -> None:
        self._scenario, self._inputs, self._settings = scenario, inputs, settings
        self._terms = settings[0]
        self._plain = False  # Whether the scenario's own version for trials is of no use.
        self._together = "replicas" in scenario.settable() or not self._terms.shared
        self._starts: dict[int, tuple[str, Mapping[str, str]]] = {}
        self._pooled: set[str] = set()  # The measures that are the scenario's, and not columns.
        self._whole: set[str | None] = set()  # The populations with a measure of many numbers.
        self.widths: dict[str, dict[str, int]] = {}
        self.run_on(None, None)
        each = sum(one.size if one.shared else one.team for one in settings)
        if (shard := self._terms.shard) is not None and shard < each:
            why = " With shared=False they live apart." * self._terms.shared
            raise SetupError(f"{each:,} creatures live together, which is over shard={shard}.{why}")
        if any(one.breeding for one in settings):
            self._plain = bool(self._barren(self.build(0, 1)))
            if reason := self._barren(self.build(0, 1)):
                raise SetupError(f"No offspring can be counted, because {reason}.")

    def run_on(self, workers: int | None, client: Any) -> None:
        """Chooses what runs the shards."""
        if workers is not None and client is not None:
            raise SetupError(
                "workers cannot matter with a client, whose own workers run the trials."
            )
        self.workers, self.client = checked_workers(workers), client

    def build(self, seed: int, replicas: int) -> World:
        """A world for trials, as yet with the scenario's own founders."""
        return self._shard(seed, replicas).build()

    def seat(self, world: World, entry: Entry) -> Population:
        """Makes the genomes a population's founders, and checks the names in its settings."""
        settings = entry.settings
        population = self._seats(entry, entry.genomes).take(world)[0]
        if isinstance(column := settings.fitness, str):
            if column not in population.columns:
                raise UnknownNameError(unknown("column", column, population.columns))
            population.table.check_number(column)
        for name in (x.removeprefix("-") for x in settings.measured if isinstance(x, str)):
            columns, pooled = [*population.columns, POSITION], world.measures()
            if name not in (known := [*pooled, *columns]):
                raise UnknownNameError(unknown("measure or column", name, known))
            if name in pooled and settings.shared and name not in columns:
                raise SetupError(f"{name} is a measure of a whole world, so it needs shared=False.")
            widths = self.widths.setdefault(population.name, {})
            if name in pooled and not settings.shared:
                self._pooled.add(name)
            elif name == POSITION:
                widths[name] = len(population.members.position)
            elif sizes := population.table.columns[name].sizes:
                widths[name] = math.prod(sizes)
                self._whole.add(settings.population)
        return population

    def run(self, entries: Sequence[Entry], seed: int, later: int = 0) -> Trial:
        """Runs one trial. `later` is how many more like it are known to follow."""
        for settings in (entry.settings for entry in entries):
            if settings.score is not None:
                settings.score.check_measures(len(settings.measured))
        rng = np.random.default_rng([seed, 1])
        replicas = max(map(self._replicas_for, entries))
        owners = [
            self._dealt(entry, replicas, rng, shuffled=bool(entries[1:])) for entry in entries
        ]
        parts = np.array_split(np.arange(replicas), self._shard_count(owners))
        seeds, shards = [seed, *rng.integers(2**63, size=len(parts) - 1).tolist()], []
        for one, part in zip(seeds, parts, strict=True):
            seats = [
                self._seats(entry, [entry.genomes[row] for row in dealt[part].ravel().tolist()])
                for entry, dealt in zip(entries, owners, strict=True)
            ]
            shards.append(self._shard(one, len(part), seats))
        outcomes = self._here(shards, later) if self.client is None else self._on_cluster(shards)
        trial = Trial(shards, outcomes, in_a_row=not self._together)
        if (world := outcomes[0].world) is None:  # The lives are scored as its rows.
            world = shards[0].build()
            for seated in shards[0].seats:
                seated.take(world)
        pooled = {name: trial.measures[name] for name in self._pooled}
        for number, ((settings, _, probes, _), dealt) in enumerate(
            zip(entries, owners, strict=True)
        ):
            ends = [
                one._replace(lives=one.lives + part[0] * dealt.shape[1])
                for part, outcome in zip(parts, outcomes, strict=True)
                for one in outcome.ends[number]
            ]
            population = population_of(world, settings.population)
            fitness = settings.fitness or self._scenario.fitness
            trial.marks.append(marks(population, ends, dealt, settings, fitness, pooled, probes))
        return trial

    def _replicas_for(self, entry: Entry) -> int:
        size, settings = len(entry.genomes), entry.settings
        teams = 1 if settings.shared else -(-size // settings.team) if settings.is_mixed else size
        return teams * settings.trials

    def _dealt(
        self, entry: Entry, replicas: int, rng: np.random.Generator, shuffled: bool
    ) -> Array:
        """Which genome gets each life, `(replicas, lives in each)`."""
        size, settings = len(entry.genomes), entry.settings
        if settings.shared:
            return np.tile(np.arange(size), (replicas, 1))
        distinct = settings.team // settings.copies
        teams = -(-size // distinct)
        rounds = np.tile(np.arange(size), (-(-replicas // teams), 1))
        if shuffled or settings.is_mixed:
            rounds = rng.permuted(rounds, axis=1)
        rounds = rounds[:, np.arange(teams * distinct) % size]  # The first fill up the last team.
        return rounds.reshape(-1, distinct)[:replicas].repeat(settings.copies, axis=1)

    def _shard_count(self, owners: Sequence[Array]) -> int:
        """It follows from the settings alone, so that results do not depend on who runs them."""
        replicas, each, count = len(owners[0]), sum(one.shape[1] for one in owners), 1
        if not self._together:
            return replicas
        if self._terms.shard is not None:
            return -(-replicas // max(self._terms.shard // each, 1))  # An objective has any size.
        while (lives := replicas * each / count) >= 2 * _FEWEST_LIVES and 2 * count <= replicas:
            if lives * self._terms.ticks <= _SHARD_STEPS:
                break
            count *= 2
        return count

    def _shard(self, seed: int, replicas: int, seats: Sequence[Seats] = ()) -> Shard:
        scenario = self._scenario
        version = (Scenario if self._plain else type(scenario)).for_trials(scenario, replicas)
        given = {"scenario": version, "seed": seed, "files": self._inputs.files, "seats": seats}
        return Shard(**given, replicas=replicas, ticks=self._terms.ticks)  # type: ignore[arg-type]

    def _seats(self, entry: Entry, genomes: Sequence[Genome]) -> Seats:
        """A user's function may look at anything of a life, and ours only at the body."""
        settings, scenario = entry.settings, self._scenario.original()
        is_own = not is_builtin(type(scenario)) and overrides(scenario, "fitness", Scenario)
        whole = any(map(callable, (settings.fitness, *settings.measured)))
        whole |= (is_own and settings.fitness is None) or settings.population in self._whole
        return Seats(settings.population, genomes, settings.breeding, entry.learners, whole)

    def _here(self, shards: list[Shard], later: int) -> list[Outcome]:
        ticks = self._terms.ticks * ((later + 1) * len(shards) - 1)
        with deferred_interrupt() as stopping, using_workers(self.workers):
            return finish_all(shard.steps(stopping, ticks) for shard in shards)

    def _on_cluster(self, shards: list[Shard]) -> list[Outcome]:
        from alifekit.remote import usercode, workers  # Most runs need neither.

        for shard in (one for one in shards if one.replicas not in self._starts):
            world = self.build(0, shard.replicas)
            self._starts[shard.replicas] = world.fingerprint(), software()
            self._code = usercode.UserCode()
            self._code.follow(
                (recipe(world), [one._replace(genomes=one.genomes[:1]) for one in shard.seats])
            )
        jobs = [attrs.evolve(one, start=self._starts[one.replicas]) for one in shards]
        results = {}
        with (
            deferred_interrupt() as stopping,
            contextlib.closing(workers.run_jobs(jobs, self._code, 1, self.client)) as running,
        ):
            for number, result in running:
                results[number] = result
                if stopping():
                    break
        return [results[number]["outcome"] for number in range(len(jobs))]

    def _barren(self, world: World) -> str | None:
        for settings in self._settings:
            population = population_of(world, settings.population)
            if settings.breeding and not may_breed(population):
                return f"no {population.name} ever gives birth"
            mates = isinstance(population.plugin.part("life"), Mating)
            if settings.breeding and mates and not settings.shared and settings.team == 1:
                return f"a lone {population.name} finds no mate. Try teams, or a shared world"
        return None
