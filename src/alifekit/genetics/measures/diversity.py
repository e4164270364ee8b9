"""Allele frequencies and heterozygosity of strand genomes.

Each function takes a population, a batch, or a list of genomes, which counts as one replica. Two
alleles are the same if all their parameters are, and lacking a gene counts as one more allele.
"""

from typing import Any

import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.interfaces import expect
from alifekit.core.state import Array, Ratio
from alifekit.genetics.measures.sample import Group, Names, Sample, codes
from alifekit.genetics.strands.genes import Gene


def allele_frequencies(group: Group, locus: str, *, region: str | None = None) -> dict[Any, float]:
    """Each allele's share of all strands, commonest first. It is empty if nobody is alive."""
    sample = Sample(group, region)
    shares: dict[Any, float] = {}
    for alleles, weight in zip(
        sample.alleles(locus), np.bincount(sample.carried).tolist(), strict=True
    ):
        for allele in alleles:
            shares[allele] = shares.get(allele, 0) + weight
    total = sum(shares.values())
    return {allele: n / total for allele, n in sorted(shares.items(), key=lambda item: -item[1])}


def allele_frequency(group: Group, allele: Gene | str, *, region: str | None = None) -> Ratio:
    """One allele's share of the strands in each replica, as a measure.

    The name of a site, such as `"marker.3"`, stands for its allele 1.
    """
    sample = Sample(group, region)
    if not isinstance(allele, str):
        expect(allele, Gene, "allele")
    locus, wanted = (allele, 1) if isinstance(allele, str) else (allele.locus, allele)
    pairs = sample.alleles(locus)
    if isinstance(allele, str) and pairs and locus not in sample.sites:
        raise SetupError(f"{locus} is not a site, so give one of its alleles, and not its name.")
    return sample.mean([pair.count(wanted) / len(pair) for pair in pairs])


def heterozygosity(
    group: Group, locus: Names = None, *, expected: bool = False, region: str | None = None
) -> Ratio:
    """Heterozygosity in each replica, as a measure. It is undefined where nobody is alive.

    Args:
        group: A population, a batch, or a list of genomes.
        locus: One locus or panel, or several to average over. By default, all.
        expected: If false, the share of creatures whose two alleles differ, which is undefined for
            haploids. If true, the chance that two strands drawn with replacement differ, 1 - Σp².
        region: Only those who are in this region.
    """
    sample = Sample(group, region)
    names = sample.select(locus)
    if not (sample.genomes and names) or not (expected or sample.ploidy == 2):
        return Ratio(np.zeros(sample.replicas), np.zeros(sample.replicas))
    sites, loci = ([x for x in names if (x in sample.sites) == kind] for kind in (True, False))
    genes = codes(sample.genomes, sample.ploidy, loci)
    bits = sample.bits(sites) if sites else genes[:, :, :0]
    if not expected:
        differing = sum(np.count_nonzero(x[:, 0] != x[:, 1], axis=1) for x in (genes, bits))
        return sample.mean(differing / len(names))
    sizes = np.bincount(sample.replica, None, sample.replicas)
    alike = _alike_genes(sample, genes, sizes) if loci else np.zeros(sample.replicas)
    for replica in sizes.nonzero()[0] if sites else ():
        strands = bits[sample.carried[sample.replica == replica]].reshape(-1, len(sites))
        shares = strands.sum(axis=0, dtype=np.int32) / len(strands)
        alike[replica] += (np.square(shares) + np.square(1 - shares)).sum()
    return Ratio(np.maximum(1 - alike / len(names), 0) * sizes, sizes)


def _alike_genes(sample: Sample, genes: Array, sizes: Array) -> Array:
    """Σp² in each replica, summed over the loci."""
    keys, weights = np.unique(sample.carried * sample.replicas + sample.replica, return_counts=True)
    replica = (keys % sample.replicas).repeat(sample.ploidy)
    shares = weights.repeat(sample.ploidy) / sample.ploidy / sizes[replica]
    # Sorted by replica and then by allele, each locus has one run for each allele in a replica.
    loci = genes[keys // sample.replicas].reshape(len(replica), -1).T
    order = np.lexsort((loci, np.broadcast_to(replica, loci.shape)))
    loci, replica = np.take_along_axis(loci, order, 1), replica[order]
    starts = np.ones(loci.shape, bool)
    starts[:, 1:] = (loci[:, 1:] != loci[:, :-1]) | (replica[:, 1:] != replica[:, :-1])
    frequencies = np.add.reduceat(shares[order].ravel(), np.flatnonzero(starts))
    return np.bincount(replica[starts], frequencies**2, sample.replicas)
