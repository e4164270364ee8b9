"""Genes that are duplicated or deleted at meiosis.

A copy lies beside its original at a locus of its own, such as `digestion#2`. A strand that lacks it
has no allele there, so the two strands still pair locus by locus.
"""

from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from alifekit.genetics.strands.genes import Gene
from alifekit.genetics.strands.loci import Loci

if TYPE_CHECKING:
    from alifekit.genetics.strands.genome import StrandGenome

G = TypeVar("G", bound="StrandGenome")


def original(locus: str) -> str:
    """Returns a locus's name without the `#n` suffix that marks a duplicate."""
    name, mark, number = locus.rpartition("#")
    return name if mark and number.isdigit() else locus


def on_map(genome: G, loci: Loci) -> G:
    """The same genome on a map that has at least its loci."""
    if genome.loci == loci:
        return genome
    places = {locus: index for index, locus in enumerate(loci.synapses)}
    synapses = np.full((*genome.synapses.shape[:2], len(places)), np.nan)
    synapses[..., [places[locus] for locus in genome.loci.synapses]] = genome.synapses
    found = [dict(zip(genome.loci.genes, strand, strict=True)) for strand in genome.objects]
    return genome.derive(loci, tuple(tuple(map(one.get, loci.genes)) for one in found), synapses)


def miscopied(child: G, rng: np.random.Generator) -> G:
    """Gives each new strand its chance to gain or lose a gene."""
    if child.duplication is None:
        return child
    rate, most = child.duplication
    for strand in (rng.random(child.ploidy) < rate).nonzero()[0].tolist():
        genes = [one for one in child.objects[strand] if one and one.moved(one.locus)]
        if genes:
            gene = genes[rng.integers(len(genes))]
            if rng.random() < 0.5:
                child = _with(child, gene.locus, None, [strand])
            elif len(_copies(child)) < most:
                child = _duplicated(child, gene, strand)
    # Two parents within the limit can have more copies between them.
    while len(copies := _copies(child)) > most:
        child = _with(child, copies[rng.integers(len(copies))], None, range(child.ploidy))
    return child


def _copies(genome: "StrandGenome") -> list[str]:
    rows = zip(genome.loci.genes, *genome.objects, strict=True)
    return [
        locus
        for locus, *alleles in rows
        if "#" in locus and locus != original(locus) and any(alleles)
    ]


def _duplicated(genome: G, gene: Gene, strand: int) -> G:
    loci, taken = genome.loci, _copies(genome)
    name = next(x for n in count(2) if (x := f"{original(gene.locus)}#{n}") not in taken)
    if name not in loci.genes:
        after = loci.names.index(gene.locus) + 1
        items = *loci.items[:after], (name, False), *loci.items[after:]
        place = [(name, at) for locus, at in loci.places if locus == gene.locus]
        genome = on_map(genome, Loci(items, loci.counts, [*loci.places, *place]))
    return _with(genome, name, gene.moved(name), [strand])


def _with(genome: G, locus: str, gene: Gene | None, strands: Sequence[int]) -> G:
    at = genome.loci.genes.index(locus)
    objects = tuple(
        (*genes[:at], gene, *genes[at + 1 :]) if number in strands else genes
        for number, genes in enumerate(genome.objects)
    )
    return genome.derive(genome.loci, objects, genome.synapses)
