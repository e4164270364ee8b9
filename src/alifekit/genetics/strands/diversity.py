"""Allele frequencies and heterozygosity of strand genomes.

Each function takes a population, or a list of genomes, which counts as one replica. Two alleles are
the same if all their parameters are, and lacking a gene counts as one more allele.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from alifekit.core.engine import Population, engine_of
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.state import Array, Ratio
from alifekit.genetics.strands.genes import Gene
from alifekit.genetics.strands.genome import StrandGenome

Group = Population | Sequence[StrandGenome]


class _Sample:
    """The distinct genomes in each replica, and how many creatures carry each."""

    def __init__(self, group: Group) -> None:
        founders: list[Any]
        if isinstance(group, Population):
            genomes, replicas = group.table["genome"].tolist(), group.table["replica"].tolist()
            self.replicas, founders = engine_of(group).replicas, list(group.founders)
            if not founders:  # Creatures without genomes have no alleles.
                genomes, replicas = [], []
        else:
            genomes, replicas, self.replicas, founders = list(group), [0] * len(group), 1, []
        by_id: dict[int, Any] = {id(genome): genome for genome in genomes}
        if not all(isinstance(genome, StrandGenome) for genome in [*by_id.values(), *founders]):
            raise SetupError("Allele measures need genomes of the class StrandGenome.")
        counts = Counter(zip(map(id, genomes), replicas, strict=True))
        self.genomes: list[StrandGenome] = [by_id[identity] for identity, _ in counts]
        self.replica = np.array([replica for _, replica in counts], np.intp)
        self.weight = np.array(list(counts.values()), float)
        maps = dict.fromkeys(genome.loci for genome in [*founders, *self.genomes])
        self.loci = list(dict.fromkeys(locus for loci in maps for locus in loci.names))

    def check(self, locus: str) -> None:
        if self.loci and locus not in self.loci:
            raise UnknownNameError(unknown("locus", locus, self.loci))

    def alleles(self, locus: str) -> list[tuple[Gene | None, ...]]:
        self.check(locus)
        return [
            genome.alleles(locus) if locus in genome.loci.names else (None,) * genome.ploidy
            for genome in self.genomes
        ]

    def codes(self) -> Array:
        """A number for each allele, `(genomes, ploidy, loci)`, equal where the alleles are."""
        ploidy = self.genomes[0].ploidy
        codes = np.zeros((len(self.genomes), ploidy, len(self.loci)), np.uint64)
        column = {locus: index for index, locus in enumerate(self.loci)}
        numbers: dict[Gene | None, int] = {None: 0}
        strands: dict[int, list[int]] = {}
        for loci in {genome.loci for genome in self.genomes}:
            rows = [n for n, one in enumerate(self.genomes) if one.loci is loci or one.loci == loci]
            for strand in (strand for row in rows for strand in self.genomes[row].objects):
                if id(strand) not in strands:
                    strands[id(strand)] = [numbers.setdefault(g, len(numbers)) for g in strand]
            objects = [[strands[id(strand)] for strand in self.genomes[r].objects] for r in rows]
            synapses = _hashed(np.array([self.genomes[row].synapses for row in rows]))
            order = [column[locus] for locus in (*loci.genes, *loci.synapses)]
            found = np.concatenate([np.array(objects, np.uint64), synapses], axis=2)
            codes[np.ix_(rows, range(ploidy), order)] = found
        return codes

    def mean(self, values: Any) -> Ratio:
        totals = np.bincount(self.replica, self.weight * values, self.replicas)
        return Ratio(totals, np.bincount(self.replica, self.weight, self.replicas))


def _hashed(synapses: Array) -> Array:
    """Folds the fields of `(n, ploidy, fields, loci)` genes into 64 bits, or 0 if absent."""
    codes = np.zeros(synapses[:, :, 0].shape, np.uint64)
    fields = np.add(np.moveaxis(synapses, 2, 0), 0.0, order="C")  # It makes -0.0 the same as 0.0.
    for field in fields.view(np.uint64):
        codes ^= field
        codes *= np.uint64(0x9E3779B97F4A7C15)
        codes ^= codes >> np.uint64(32)
    return np.where(np.isnan(synapses[:, :, 0]), np.uint64(0), codes)


def allele_frequencies(group: Group, locus: str) -> dict[Gene | None, float]:
    """Each allele's share of all strands, commonest first. It is empty if nobody is alive."""
    sample = _Sample(group)
    shares: dict[Gene | None, float] = {}
    for alleles, weight in zip(sample.alleles(locus), sample.weight.tolist(), strict=True):
        for allele in alleles:
            shares[allele] = shares.get(allele, 0) + weight
    total = sum(shares.values())
    return {allele: n / total for allele, n in sorted(shares.items(), key=lambda item: -item[1])}


def allele_frequency(group: Group, allele: Gene) -> Ratio:
    """One allele's share of the strands in each replica, as a measure."""
    sample = _Sample(group)
    return sample.mean([pair.count(allele) / len(pair) for pair in sample.alleles(allele.locus)])


def heterozygosity(group: Group, locus: str | None = None, *, expected: bool = False) -> Ratio:
    """Heterozygosity in each replica, as a measure. It is undefined where nobody is alive.

    Args:
        group: A population, or a list of genomes.
        locus: One locus. By default, the mean over all.
        expected: If false, the share of creatures whose two alleles differ, which is undefined for
            haploids. If true, the chance that two strands drawn with replacement differ, 1 - Σp².
    """
    sample = _Sample(group)
    if locus is not None:
        sample.check(locus)
    if not (sample.genomes and sample.loci) or not (expected or sample.genomes[0].ploidy == 2):
        return Ratio(np.zeros(sample.replicas), np.zeros(sample.replicas))
    codes = sample.codes()
    if locus is not None:
        codes = codes[:, :, [sample.loci.index(locus)]]
    if not expected:
        return sample.mean((codes[:, 0] != codes[:, 1]).mean(axis=1))
    ploidy = codes.shape[1]
    replica, sizes = sample.replica.repeat(ploidy), sample.mean(0).count
    shares = sample.weight.repeat(ploidy) / ploidy / sizes[replica]
    # Sorted by replica and then by allele, each locus has one run for each allele in a replica.
    loci = codes.reshape(len(replica), -1).T
    order = np.lexsort((loci, np.broadcast_to(replica, loci.shape)))
    loci, replica, starts = (
        np.take_along_axis(loci, order, 1),
        replica[order],
        np.ones(loci.shape, bool),
    )
    starts[:, 1:] = (loci[:, 1:] != loci[:, :-1]) | (replica[:, 1:] != replica[:, :-1])
    frequencies = np.add.reduceat(shares[order].ravel(), np.flatnonzero(starts))
    alike = np.bincount(replica[starts], frequencies**2, sample.replicas)
    return Ratio(np.maximum(1 - alike / codes.shape[2], 0) * sizes, sizes)
