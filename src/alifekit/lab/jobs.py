"""The jobs of an experiment: some replicates of one condition in one world, or one evolution."""

import socket
import textwrap
from abc import abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from alifekit.core.engine import USAGE, Population, using_engine
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Observer
from alifekit.core.state import Array, Creatures, Ratio
from alifekit.core.world import SUMMARY_KEYS, World
from alifekit.evolution.run import Evolution
from alifekit.genetics.measures.diversity import allele_frequency
from alifekit.genetics.strands.genes import Gene
from alifekit.genetics.strands.panels import Sites
from alifekit.io.versions import software
from alifekit.lab.independence import reseeded
from alifekit.remote.job import Job
from alifekit.scenarios.base.inputs import InputFiles


@attrs.frozen(kw_only=True, eq=False)
class Replicates(Job):
    """Replicates `first` to `first + count - 1` of a condition.

    Attributes:
        times: The ticks or the generations at which to measure.
    """

    condition: str
    first: int
    count: int
    times: Sequence[int]

    @property
    def title(self) -> str:
        return f"The condition {self.condition!r}"

    def factors(self) -> dict[str, Any]:
        """All that may differ between conditions, by name."""
        return self.scenario.settings()

    def run(self) -> dict[str, Any]:
        """Returns plain data: `curves[measure][time][replicate]`, `finals`, `lives` and `ran`."""
        with using_engine(self.engine):
            before = USAGE.compiled_ticks
            found = self.results() | {"compiled ticks": USAGE.compiled_ticks - before}
        return found | {"times": [*self.times], "ran": {"host": socket.gethostname(), **software()}}

    @abstractmethod
    def results(self) -> dict[str, Any]:
        """Does the work, and returns what is particular to this kind of job."""


@attrs.frozen(kw_only=True, eq=False)
class EvolutionJob(Replicates):
    """One run of an evolution, which is one replicate.

    Attributes:
        unit: Which fitness it is, where that differs between conditions and cannot be compared.
    """

    settings: Mapping[str, Any]
    unit: str = ""

    def factors(self) -> dict[str, Any]:
        own = self.scenario.settings()
        return own | {f"evolve.{k}" if k in own else k: x for k, x in self.settings.items()}

    def results(self) -> dict[str, Any]:
        scenario, rows = reseeded(self.scenario, self.seed), list[dict[str, Any]]()
        run = Evolution(scenario, seed=self.seed, check=False, files=self.files, **self.settings)
        for time in self.times:
            summary = run.run(time + 1 - run.generation).summary()
            rows.append(row := dict[str, Any]())
            for name, pool in run.pools.items():
                marks = {"best": pool.best_fitness[-1], "mean": pool.mean_fitness[-1]}
                marks |= {"record": max(pool.best_fitness)}
                own: dict[str, Any] = {f"{k}_fitness{self.unit}": x for k, x in marks.items()}
                measures = pool.named_measures.items()
                own |= {f"mean {k}": Ratio.of(x).pooled for k, x in measures if k not in summary}
                own |= {"species": len(pool.species)} if pool.species else {}
                row |= {f"{name} " * (len(run.pools) > 1) + key: x for key, x in own.items()}
            row |= {key: x for key, x in summary.items() if key not in SUMMARY_KEYS}
        curves = {
            name: np.array([[row.get(name)] for row in rows], float).tolist() for name in rows[0]
        }
        finals = {name: values[-1] for name, values in curves.items()}
        return {"curves": curves, "finals": finals, "own": [*curves], "lives": []}


@attrs.frozen(kw_only=True, eq=False)
class WorldJob(Replicates):
    """Replicates that are the replicas of one world."""

    loci: tuple[str, ...] | None

    def build(self) -> World:
        scenario = self.scenario
        if "replicas" in scenario.settable():
            scenario = scenario.with_parameters(replicas=self.count)
        world = InputFiles(self.files).build(reseeded(scenario, self.seed), self.seed)
        if world.replicas != self.count:
            raise SetupError(
                f"{type(scenario).__name__} must build as many replicas as it is asked."
            )
        return world

    def results(self) -> dict[str, Any]:
        world = self.build()
        watch = _Watch(world, self.loci)
        world.observe(watch)
        rows = [watch.sample(_run_to(world, time)) for time in self.times]
        own = world.measures()
        finals = {k: v for k, v in rows[-1].items() if k in own or k not in watch.curves_only}
        for name, population in world.populations.items():
            prefix = f"{name} " * (len(world.populations) > 1)
            finals.setdefault(f"{prefix}extinct", population.total() == 0)
        return {
            "curves": {name: [row[name].tolist() for row in rows] for name in rows[0]},
            "finals": {name: values.astype(float).tolist() for name, values in finals.items()},
            "own": [*own],
            "alleles": {k: x for k, x in watch.curves_only.items() if x and k not in own},
            "lives": watch.lives(),
        }


def _run_to(world: World, tick: int) -> World:
    """Runs a world to a tick even after extinction, as an empty replica among others would be."""
    while world.run(tick - world.tick).tick < tick:
        world.step()
    return world


def tracked_alleles(population: Population, loci: tuple[str, ...] | None) -> list[Gene | str]:
    """The first founder's allele at each locus, or a site's name. By default, three that vary."""
    founders = [one.strand_genome for one in population.founders if one.strand_genome]
    if not founders:
        return []
    strands = [strand for genome in dict.fromkeys(founders) for strand in genome.strands]
    strands = [
        tuple(gene for gene in one if not (isinstance(gene, Sites) or gene.is_open))
        for one in strands
    ]
    first = {gene.locus: gene for strand in reversed(strands) for gene in strand}
    if loci is not None:
        return [
            first.get(locus, locus)
            for locus in loci
            if locus in first or locus in founders[0].loci.units
        ]
    counts = Counter(gene for strand in strands for gene in strand)
    varied = [gene for gene in first.values() if counts[gene] < len(strands)]
    return [*(varied or (gene for gene in first.values() if gene.mutation_rate))][:3]


def _which(allele: Gene | str) -> str:
    """Returns a short label that tells an allele from the others at its locus."""
    if isinstance(allele, str):
        return "allele 1"
    common = {*attrs.fields_dict(Gene), "step", "least_width"}
    values = {k: x for k, x in allele.parameters().items() if k not in common}
    texts = (
        f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value}"
        for name, value in values.items()
        if value is not None and not (isinstance(value, str) and value in allele.locus)
    )
    return textwrap.shorten(" ".join(texts), 40, placeholder="...")


class _Watch(Observer):
    buffered = True

    def __init__(self, world: World, loci: tuple[str, ...] | None) -> None:
        self._world, groups = world, world.populations
        self.curves_only: dict[str, str] = {}  # Curves with no final test: allele label or "".
        self._alleles = {name: tracked_alleles(group, loci) for name, group in groups.items()}
        self._dead_reward = {name: np.zeros(world.replicas) for name in groups}
        self._before: dict[str, Any] = dict.fromkeys(groups, (0, 0))
        self._lives: Counter[tuple[str, int, int, bool]] = Counter()

    def died(self, creatures: Creatures) -> None:
        np.add.at(self._dead_reward[creatures.kind], creatures.replica, creatures.total_reward)
        self._count(creatures, True)

    def sample(self, world: World) -> dict[str, Array]:
        row = {}
        for name, population in world.populations.items():
            prefix = f"{name} " if len(world.populations) > 1 else ""
            tally, living = population.tally, population.total("total_reward")
            reward, steps = self._dead_reward[name] + living, tally.count()
            (old_reward, old_steps), self._before[name] = self._before[name], (reward, steps)
            row[f"{prefix}alive"] = population.total()
            row[f"{prefix}births"], row[f"{prefix}deaths"] = tally.births, tally.deaths
            row[f"{prefix}reward_per_step"] = Ratio(reward, steps).by_replica
            row[f"{prefix}reward_now"] = Ratio(reward - old_reward, steps - old_steps).by_replica
            self.curves_only[f"{prefix}reward_now"] = ""
            for allele in self._alleles[name]:
                curve = f"{prefix}{getattr(allele, 'locus', allele)} allele"
                row[curve] = allele_frequency(population, allele).by_replica
                self.curves_only[curve] = _which(allele)
        return row | world.measures()

    def lives(self) -> list[list[Any]]:
        """Rows of population, replica, age, whether it died, and how many lives were like that."""
        for population in self._world.populations.values():
            self._count(population.batch(), False)
        return [[*life, times] for life, times in sorted(self._lives.items())]

    def _count(self, creatures: Creatures, died: bool) -> None:
        pairs = zip(creatures.replica.tolist(), creatures.age.tolist(), strict=True)
        self._lives.update((creatures.kind, replica, age, died) for replica, age in pairs)
