"""One value for each creature, to colour it by, and how those values spread over time."""

from collections import Counter
from typing import Any

import numpy as np

from alifekit.core.engine import Population, engine_of
from alifekit.core.errors import UnknownNameError, unknown
from alifekit.core.state import Array
from alifekit.core.world import World
from alifekit.genetics.strands.describing import allele_text
from alifekit.genetics.strands.genes import SynapseGene
from alifekit.genetics.strands.traits import TraitGene
from alifekit.pictures.scene import scene
from alifekit.viewer.family import Family
from alifekit.viewer.frames import Timeline, plain_columns

ANCESTOR, ALLELE, TRAIT = "ancestor", "allele:", "trait:"
_MOST_LOCI, _BANDS, _QUANTILES = 2000, 12, (0, 0.1, 0.25, 0.5, 0.75, 0.9, 1)


def choices(world: World) -> dict[str, list[str]]:
    """What creatures can be coloured by, in groups."""
    groups = world.populations.values()
    columns = [*{name: None for group in groups for name in plain_columns(group)}]
    genomes = (x.strand_genome for group in groups for x in group.founders if x.strand_genome)
    loci = {name: None for loci in {x.loci: None for x in genomes} for name in loci.units}
    return {
        "Descent": [ANCESTOR],
        "Traits": [name for name in columns if name.startswith(TRAIT)],
        "Columns": [name for name in columns if not name.startswith(TRAIT)],
        "Alleles": [ALLELE + name for name in loci][:_MOST_LOCI],
    }


def declared(world: World, family: Family) -> "Colouring | None":
    """The colouring that a population's `Look` asks for, if any does."""
    keys = [group.by for group in scene(engine_of(world)).groups if group.by]
    return Colouring(world, family, keys[0]) if keys else None


class Colouring:
    """The values of one of the `choices`: numbers, or else the numbers of named classes.

    A gene gives the mean of its alleles' values if it has any, and else its genotype.
    """

    def __init__(self, world: World, family: Family, key: str) -> None:
        if key not in (known := [name for names in choices(world).values() for name in names]):
            raise UnknownNameError(unknown("column, trait or allele", key, known))
        self.key, self._world, self._family = key, world, family
        self._classes: dict[Any, int] = {}
        self._genotypes: dict[str, dict[int, Any]] = {}  # Cached: constant, and slow to find.
        self._timelines: dict[int, Timeline] = {}

    def values(self, name: str, rows: Array) -> Array:
        """Returns the colouring value of some rows of a population, with NaN where missing."""
        population = self._world.populations[name]
        ids = population.table["id"][rows].tolist()
        found: list[Any] = [np.nan] * len(ids)
        if self.key == ANCESTOR:
            found = [str(self._family.ancestor(one)) for one in ids]
        elif self.key.startswith(ALLELE):
            found = self._alleles(population, rows, ids)
        elif self.key in population.columns:
            values = population.table[self.key][rows]
            options = population.table.columns[self.key].options
            if not (options := ("false", "true") if values.dtype == bool else options):
                return np.where(np.isfinite(values), values, np.nan).astype(np.float32)
            for name in options:  # So that each has its colour from `render` too.
                self._classes.setdefault(name, len(self._classes))
            found = [options[x] if 0 <= x < len(options) else np.nan for x in values.tolist()]
        classes = self._classes
        numbers = (classes.setdefault(x, len(classes)) if isinstance(x, str) else x for x in found)
        return np.fromiter(numbers, np.float32, len(found))

    def spread(self, replica: int) -> dict[str, Any]:
        """Adds the present distribution of values to one replica's history, and returns it.

        It has quantiles of numbers, or the shares of the commonest classes.
        """
        timeline, world = self._timelines.setdefault(replica, Timeline(150)), self._world
        parts = [
            self.values(name, (group.table["replica"] == replica).nonzero()[0])
            for name, group in world.populations.items()
        ]
        values = np.concatenate([np.zeros(0), *parts])
        if len(values := values[~np.isnan(values)]):
            counts = Counter(values.astype(int).tolist()) if self._classes else {}
            shares = {number: count / len(values) for number, count in counts.items()}
            timeline.add(world.tick, shares or np.quantile(values, _QUANTILES).tolist())
        found = {"key": self.key, "ticks": timeline.ticks}
        if not self._classes:
            return found | {"quantiles": timeline.rows}
        totals: Counter[int] = sum(map(Counter, timeline.rows[::-10]), Counter())
        names, shown = [*self._classes], sorted(dict(totals.most_common(_BANDS)))
        bands = [[names[n], n, [row.get(n, 0) for row in timeline.rows]] for n in shown]
        return found | {"bands": bands}

    @property
    def has_classes(self) -> bool:
        """Whether the values stand for names."""
        return bool(self._classes)

    def _alleles(self, population: Population, rows: Array, ids: list[int]) -> list[Any]:
        old, locus = self._genotypes.get(population.name, {}), self.key.removeprefix(ALLELE)
        fresh = np.array([one not in old for one in ids], bool)
        genomes = iter(population.genomes_at(rows[fresh]))
        new = {one: old[one] if one in old else _genotype(next(genomes), locus) for one in ids}
        self._genotypes[population.name] = new
        return [*new.values()]


def _genotype(genome: Any, locus: str) -> Any:
    if not (genome := genome and genome.strand_genome) or locus not in genome.loci.units:
        return np.nan
    if locus not in genome.loci.names:
        panel, _, site = locus.rpartition(".")
        strands = genome.alleles(panel)
        if panel in genome.style.polygenes:
            return sum(x.effects[int(site)] for x in strands if x) / len(strands)
        return "/".join(sorted(str(x.bits[int(site)]) if x else "0" for x in strands))
    alleles = genome.alleles(locus)
    if all(isinstance(gene, SynapseGene | TraitGene | None) for gene in alleles):
        values = [
            x.value if isinstance(x, TraitGene) else (x.low + x.high) / 2 for x in alleles if x
        ]
        return sum(values) / len(values) if values else np.nan
    return " / ".join(sorted(map(allele_text, alleles)))
