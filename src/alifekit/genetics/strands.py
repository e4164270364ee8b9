"""The genome made of one or two strands of genes."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, reduce
from typing import Any, NoReturn, Self

import attrs
import numpy as np

from alifekit.core.arrays import Array
from alifekit.core.columns import Column
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.genome import Genome
from alifekit.core.layout import Layout
from alifekit.core.mind import Brain
from alifekit.core.parameters import whole_number
from alifekit.core.plain import to_plain
from alifekit.core.plugin import expect
from alifekit.core.population import Creatures
from alifekit.core.registry import register
from alifekit.genetics import expression
from alifekit.genetics.genes import Gene, SynapseGene
from alifekit.genetics.loci import DOMINANCE, SYNAPSE_FIELDS, Loci

Alleles = tuple[tuple[Gene | None, ...], ...]


@register("strands")
class StrandGenome(Genome):
    """Genes on one strand (haploid) or two (diploid). Loci pair by name.

    At each locus the allele with the higher dominance is expressed, and a gene that only one strand
    has always is. `Gene.tie` settles equal dominance.

    Args:
        genes: The genes, in their order along the strand. Every strand gets all of them.
        ploidy: 1 or 2.
        strands: In place of the other two, the genes of each strand.

    Attributes:
        loci: The names and order of the loci.
        objects: For each strand, the gene or None at each of `loci.genes`.
        synapses: The synapse genes, read-only, `(ploidy, fields, loci.synapses)`.
    """

    loci: Loci
    objects: Alleles
    synapses: Array

    def __init__(
        self,
        genes: Iterable[Gene] = (),
        ploidy: int = 2,
        *,
        strands: Iterable[Iterable[Gene]] | None = None,
    ) -> None:
        genes = tuple(genes)
        if strands is None:
            strands = [genes] * whole_number("ploidy", ploidy, 1, 2)
        elif genes:
            raise SetupError("Give genes or strands, not both.")
        maps = [_by_locus(strand) for strand in strands]
        whole_number("The number of strands", len(maps), 1, 2)
        orders = (Loci((k, isinstance(g, SynapseGene)) for k, g in one.items()) for one in maps)
        loci = reduce(Loci.union, orders)
        synapses = np.full((len(maps), len(SYNAPSE_FIELDS), len(loci.synapses)), np.nan)
        for strand, found in zip(synapses, maps, strict=True):
            for column, locus in enumerate(loci.synapses):
                if locus in found:
                    strand[:, column] = [getattr(found[locus], name) for name in SYNAPSE_FIELDS]
        synapses.setflags(write=False)
        objects = tuple(tuple(found.get(locus) for locus in loci.genes) for found in maps)
        vars(self).update(loci=loci, objects=objects, synapses=synapses)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise attrs.exceptions.FrozenInstanceError

    def __eq__(self, other: object) -> bool:
        return isinstance(other, StrandGenome) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<{('haploid', 'diploid')[self.ploidy - 1]} genome of {len(self.loci.names)} loci>"

    @property
    def ploidy(self) -> int:
        """The number of strands."""
        return len(self.objects)

    @property
    def strands(self) -> tuple[tuple[Gene, ...], ...]:
        """The genes of each strand, in order."""
        pairs = [self.alleles(locus) for locus in self.loci.names]
        return tuple(
            tuple(gene for pair in pairs if (gene := pair[strand]) is not None)
            for strand in range(self.ploidy)
        )

    def alleles(self, locus: str) -> tuple[Any, ...]:
        """Each strand's gene at a locus, or None where it has none."""
        if locus in self.loci.genes:
            return tuple(strand[self.loci.genes.index(locus)] for strand in self.objects)
        if locus not in self.loci.synapses:
            raise UnknownNameError(unknown("locus", locus, self.loci.names))
        rows = self.synapses[:, :, self.loci.synapses.index(locus)].tolist()
        return tuple(None if np.isnan(row[0]) else _synapse_gene(locus, row) for row in rows)

    def with_genes(self, *genes: Gene, strand: int | None = None) -> Self:
        """Returns a copy in which each gene replaces the one at its locus, or is added at the end.

        Args:
            *genes: The genes.
            strand: Change only strand 0 or 1. By default, all.
        """
        new = _by_locus(genes)
        if strand is not None:
            whole_number("strand", strand, 0, self.ploidy - 1)
        return type(self)(
            strands=[
                {**_by_locus(old), **new}.values() if strand in (None, number) else old
                for number, old in enumerate(self.strands)
            ]
        )

    def without(self, *loci: str) -> Self:
        """Returns a copy without these loci. A lobe takes its connections and synapses with it."""
        for locus in loci:
            self.alleles(locus)

        def kept(gene: Gene) -> bool:
            lobes = [end.partition(".")[0] for end in gene.locus.split("->")]
            within = [*lobes, "->".join(lobes)] if len(lobes) == 2 else []
            return {gene.locus, *within}.isdisjoint(loci)

        return type(self)(strands=[filter(kept, strand) for strand in self.strands])

    def parameters(self) -> dict[str, Any]:
        return {"strands": self.strands}

    @cached_property
    def digest(self) -> bytes:
        text = json.dumps([self.loci.names, to_plain(self.objects)], sort_keys=True)
        return hashlib.sha256(text.encode() + self.synapses.tobytes()).digest()

    @classmethod
    def design(cls, founders: Sequence[Self], brain: Brain | None) -> Brain:
        return expression.design(founders, brain)

    def columns(self, layout: Layout) -> Mapping[str, Column]:
        return {"expressed": Column(None)}

    def express(self, genomes: Sequence[Self], newborn: Creatures) -> None:
        self._expresser.express(genomes, newborn)

    @cached_property
    def _expresser(self) -> expression.Expresser:
        return expression.Expresser(self.brain, self.rng)


def _by_locus(genes: Iterable[Gene]) -> dict[str, Gene]:
    found: dict[str, Gene] = {}
    for gene in genes:
        if expect(gene, Gene, "Each gene").locus in found:
            raise SetupError(f"One strand cannot have two genes at the locus {gene.locus!r}.")
        found[gene.locus] = gene
    return found


def _synapse_gene(locus: str, row: list[float]) -> SynapseGene:
    values: dict[str, Any] = dict(zip(SYNAPSE_FIELDS, row, strict=True))
    return SynapseGene(*locus.split("->"), **{**values, "dominance": int(row[DOMINANCE])})  # type: ignore[arg-type]
