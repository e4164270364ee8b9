"""The creatures that a measure is of, and their alleles as numbers."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cached_property, reduce
from operator import itemgetter
from typing import Any

import numpy as np

from alifekit.core.engine import Population, engine_of
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import Genome
from alifekit.core.parameters import as_names
from alifekit.core.state import Array, Creatures, Ratio, kind_of
from alifekit.genetics.strands.genes import Gene
from alifekit.genetics.strands.genome import StrandGenome
from alifekit.genetics.strands.loci import Loci, site_names
from alifekit.genetics.strands.panels import Markers, bits_of
from alifekit.io.codec import hashed_text

Group = Population | Creatures | Sequence[StrandGenome]
Names = str | Iterable[str] | None


def members_of(group: Any, region: str | None) -> Any:
    """Returns a population's or a batch's creatures as a batch, limited to `region` if given."""
    if not isinstance(group, Population) and not (
        hasattr(type(group), "kill") and hasattr(type(group), "rows")
    ):
        raise SetupError(f"This needs a population or a batch of creatures, not {group!r:.60}.")
    members = group.members if isinstance(group, Population) else group
    if region is None:
        return members
    return members[np.isin(members.rows, kind_of(members).within(region).rows)]


def strands_of(genomes: Iterable[Any]) -> list[Any]:
    """The `StrandGenome` of each genome that has one, and the others as they are."""
    return [getattr(genome, "strand_genome", None) or genome for genome in genomes]


class Sample:
    """Some creatures, or some genomes, which count as one replica.

    Attributes:
        members: The creatures as a batch, or None.
        replica: Each one's, `(n,)`.
        genomes: The distinct genomes.
        carried: Which of them each one has, `(n,)`.
        loci: The map of all their loci, and of the founders'.
    """

    def __init__(self, group: Group, region: str | None = None) -> None:
        self.members: Any = None
        self.founders: Sequence[Any] = ()
        if isinstance(group, Population | Creatures) or region is not None:
            members = members_of(group, region)
            population: Any = kind_of(members)
            self.founders, self.replicas = population.founders, engine_of(population).replicas
            # Creatures without genomes have no alleles.
            self.members = members if self.founders else members[:0]
            genomes, self.replica = self.members.genome.tolist(), np.array(self.members.replica)
        else:
            genomes = list(group) if isinstance(group, Iterable) else [group]
            self.replica, self.replicas = np.zeros(len(genomes), np.intp), 1
            if genomes and not isinstance(genomes[0], Genome):
                raise SetupError(
                    "Give a population, a batch of creatures or a list of genomes, and no "
                    f"{type(genomes[0]).__name__}."
                )
        genomes, self.founders = strands_of(genomes), strands_of(self.founders)
        distinct: dict[int, Any] = dict(zip(map(id, genomes), genomes, strict=True))
        self.genomes: list[StrandGenome] = [*distinct.values()]
        if not all(isinstance(one, StrandGenome) for one in (*self.genomes, *self.founders[:1])):
            raise SetupError(
                "Allele measures need genomes of the class StrandGenome, which not every brain "
                "has. A scenario that is to take any brain must leave them out for those."
            )
        if len(ploidies := {len(one.objects) for one in (*self.genomes, *self.founders[:1])}) > 1:
            raise SetupError("Haploid and diploid genomes cannot be measured together.")
        self.ploidy = max(ploidies, default=2)
        numbers = {identity: number for number, identity in enumerate(distinct)}
        self.carried = np.fromiter(map(numbers.__getitem__, map(id, genomes)), np.intp)
        maps = {id(one.loci): one.loci for one in (*self.founders, *self.genomes)}
        self.loci = reduce(Loci.union, dict.fromkeys(maps.values()) or [Loci(())])

    @cached_property
    def sites(self) -> dict[str, tuple[str, int]]:
        """Maps each site's name to its panel's name and its index in that panel."""
        counts = self.loci.counts
        return {name: (k, n) for k, count in counts for n, name in enumerate(site_names(k, count))}

    @cached_property
    def kin(self) -> list[StrandGenome]:
        """The distinct genomes of the population's founders, then of its living, oldest first."""
        if self.members is None:
            return self.genomes
        population: Any = kind_of(self.members)
        living = strands_of(population.genomes_at(population.rows_by_id()))
        return [*{id(genome): genome for genome in (*self.founders, *living)}.values()]

    def select(self, loci: Names) -> list[str]:
        """The loci and sites that some names stand for. By default, all."""
        polygenic = {x for one in (*self.founders[:1], *self.genomes) for x in one.style.polygenes}
        if loci is None or not self.loci.names:
            return (
                [x for x in self.loci.units if x.rpartition(".")[0] not in polygenic]
                if polygenic
                else [*self.loci.units]
            )
        counts, names = dict(self.loci.counts), as_names(loci)
        for name in names:
            if name in polygenic or name.rpartition(".")[0] in polygenic:
                raise SetupError(
                    f"{name} has a continuum of alleles, which are not counted. Measure its trait, "
                    "or read its genes' effects."
                )
            if name not in counts and name not in self.loci.units:
                raise UnknownNameError(unknown("locus", name, self.loci.names))
        if not names:
            raise SetupError("Name at least one locus, or leave loci out.")
        return self.loci.units_of(names)

    def select_or_neutral(self, loci: Names) -> list[str]:
        """Expands names into loci and sites. The default is all `Markers` sites, else all loci."""
        if loci is not None:
            return self.select(loci)
        panels = []
        for name, _ in self.loci.counts:
            carriers = (x for x in (*self.founders, *self.genomes) if name in x.loci.genes)
            gene = next((gene for one in carriers for gene in one.alleles(name) if gene), None)
            panels += [name] * isinstance(gene, Markers)
        return self.select(panels or None)

    def alleles(self, locus: str) -> list[tuple[Any, ...]]:
        """Each genome's alleles: 0 or 1 at a site, or genes at a locus, with None if absent."""
        if len(self.select(locus)) > 1 or locus in dict(self.loci.counts):
            raise SetupError(f"{locus} is a panel. Name one of its sites, such as '{locus}.0'.")
        if locus in self.sites:
            return [*map(tuple, self.bits([locus])[:, :, 0].tolist())]
        return [
            genome.alleles(locus) if locus in genome.loci.names else (None,) * genome.ploidy
            for genome in self.genomes
        ]

    def bits(self, sites: Sequence[str]) -> Array:
        """The alleles at some sites, as uint8 `(genomes, ploidy, sites)`."""
        blocks, starts = list[Array](), {}
        for panel, count in self.loci.counts:
            if any(self.sites[site][0] == panel for site in sites):
                starts[panel] = sum(block.shape[1] for block in blocks)
                blocks.append(self._panel(panel, count))
        columns = [starts[panel] + number for panel, number in map(self.sites.__getitem__, sites)]
        found = blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=1)
        found = found if columns == [*range(found.shape[1])] else found.take(columns, axis=1)
        return found.reshape(len(self.genomes), self.ploidy, len(sites))

    def mean(self, values: Any) -> Ratio:
        """The mean over the creatures of each replica, given a value for each genome."""
        totals = np.bincount(self.replica, np.asarray(values, float)[self.carried], self.replicas)
        return Ratio(totals, np.bincount(self.replica, None, self.replicas))

    def _panel(self, name: str, count: int) -> Array:
        maps = {id(genome.loci): genome.loci for genome in self.genomes}
        at = {key: x.genes.index(name) for key, x in maps.items() if name in x.genes}
        genes = [
            strand[at[id(genome.loci)]] if id(genome.loci) in at else None
            for genome in self.genomes
            for strand in genome.objects
        ]
        present = [gene for gene in genes if gene is not None]
        if present and len(present) == len(genes):
            return bits_of(present)
        found = np.zeros((len(genes), count), np.uint8)
        found[[gene is not None for gene in genes]] = bits_of(present) if present else 0
        return found


def codes(
    genomes: Sequence[StrandGenome], ploidy: int, loci: Sequence[str], hashed: bool = False
) -> Array:
    """A number for each allele, `(genomes, ploidy, loci)`, equal where the alleles are.

    If they are to be `hashed`, an allele has the same one in every call, which takes longer.
    """
    found = np.zeros((len(genomes), ploidy, len(loci)), np.uint64)
    numbers: dict[Gene | None, int] = {None: 0}
    by_map: dict[Loci, list[int]] = {}
    for row, genome in enumerate(genomes):
        by_map.setdefault(genome.loci, []).append(row)
    for there, rows in by_map.items():
        strands = [strand for row in rows for strand in genomes[row].objects]
        for column, locus in enumerate(loci):
            if locus in there.genes:
                genes = [*map(itemgetter(there.genes.index(locus)), strands)]
                distinct = dict(zip(map(id, genes), genes, strict=True))
                for gene in (gene for gene in distinct.values() if gene not in numbers):
                    numbers[gene] = _hash_of(gene) if hashed else len(numbers)
                known = {key: numbers[gene] for key, gene in distinct.items()}
                values = np.fromiter(map(known.__getitem__, map(id, genes)), np.uint64)
                found[rows, :, column] = values.reshape(-1, ploidy)
        places = {locus: index for index, locus in enumerate(there.synapses)}
        if columns := [column for column, locus in enumerate(loci) if locus in places]:
            hashes = _hashed(np.array([genomes[row].synapses for row in rows]))
            wanted = [places[loci[column]] for column in columns]
            found[np.ix_(rows, range(ploidy), columns)] = hashes[:, :, wanted]
    return found


def _hash_of(gene: Gene) -> int:
    return int.from_bytes(hashlib.sha256(hashed_text(gene, lenient=True)).digest()[:8])


def _hashed(synapses: Array) -> Array:
    """Folds the fields of `(n, ploidy, fields, loci)` genes into 64 bits, or 0 if absent."""
    hashes = np.zeros(synapses[:, :, 0].shape, np.uint64)
    fields = np.add(np.moveaxis(synapses, 2, 0), 0.0, order="C")  # It makes -0.0 the same as 0.0.
    for field in fields.view(np.uint64):
        hashes ^= field
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(32)
    return np.where(np.isnan(synapses[:, :, 0]), np.uint64(0), hashes)
