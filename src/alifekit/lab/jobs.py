"""One job of an experiment: some replicates of one condition, run in one world."""

import gc
import socket
import textwrap
from collections import Counter
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from alifekit.core.engine import Population, chosen_engine, engine_of, using_engine
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Observer
from alifekit.core.registry import is_builtin
from alifekit.core.state import Array, Creatures, Ratio
from alifekit.core.world import World
from alifekit.genetics.measures.diversity import allele_frequency
from alifekit.genetics.strands.genes import Gene
from alifekit.genetics.strands.panels import Sites
from alifekit.io.versions import differences, software
from alifekit.lab.independence import reseeded
from alifekit.scenarios.base.inputs import InputFiles
from alifekit.scenarios.base.scenario import Scenario


@attrs.frozen
class Job:
    """Replicates `first` to `first + count - 1` of a condition, as the replicas of one world.

    Attributes:
        files: The contents of the files that the scenario reads.
        start: The fingerprint of the scenario's world of seed 0, and the software that gave it.
        engine: The engine that was chosen where the job was made.
    """

    condition: str
    scenario: Scenario
    seed: int
    first: int
    count: int
    ticks: int
    every: int
    loci: tuple[str, ...] | None
    files: Mapping[str, bytes] = attrs.Factory(dict)
    start: tuple[str, Mapping[str, str]] | None = None
    engine: str = attrs.Factory(chosen_engine)

    def check_start(self) -> None:
        """Refuses to run where a user's scenario builds another world than in the main process."""
        if self.start is None or is_builtin(type(self.scenario.original())):
            return
        if differences(self.start[1]):
            return  # The bits may differ for that reason alone.
        if InputFiles(self.files).build(self.scenario, 0).fingerprint() != self.start[0]:
            raise SetupError(
                f"The condition {self.condition!r} builds another world on {socket.gethostname()} "
                "than where it was started. If it reads a file, name that parameter in "
                "file_parameters. If it draws random numbers, draw them from its seed."
            )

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

    def run(self) -> dict[str, Any]:
        """Returns plain data: `curves[measure][time][replicate]`, `finals`, `lives` and `ran`."""
        gc.collect()  # The last job's world refers to itself, and may be large.
        with using_engine(self.engine):
            world = self.build()
            watch = _Watch(world, self.loci)
            world.observe(watch)
            times = [*range(0, self.ticks, self.every), self.ticks]
            rows = [watch.sample(_run_to(world, time)) for time in times]
        own = world.measures()
        finals = {k: v for k, v in rows[-1].items() if k in own or k not in watch.curves_only}
        for name, population in world.populations.items():
            prefix = f"{name} " * (len(world.populations) > 1)
            finals.setdefault(f"{prefix}extinct", population.total() == 0)
        return {
            "times": times,
            "curves": {name: [row[name].tolist() for row in rows] for name in rows[0]},
            "finals": {name: values.astype(float).tolist() for name, values in finals.items()},
            "own": [*own],
            "alleles": {k: x for k, x in watch.curves_only.items() if x and k not in own},
            "lives": watch.lives(),
            "ran": {"host": socket.gethostname(), **software()},
            "compiled ticks": engine_of(world).compiled_ticks,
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
