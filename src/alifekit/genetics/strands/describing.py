"""A strand genome allele by allele: as a table, and against another genome."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from alifekit.core.interfaces import Plugin
from alifekit.core.parameters import fields
from alifekit.core.registry import name_of
from alifekit.genetics.strands.genes import BodyGene, ConnectionGene, Gene, LobeGene, SynapseGene
from alifekit.genetics.strands.loci import HIGH, LOW
from alifekit.genetics.strands.panels import Panel, Sites
from alifekit.genetics.strands.polygenes import Polygenes

if TYPE_CHECKING:
    from alifekit.genetics.strands.genome import StrandGenome

_IN_THE_LOCUS = {"name", "source", "target", "path", "mutation_rate", "step", "least_width"}
_IN_THE_LOCUS |= {"evolves"}


def describe(genome: "StrandGenome", expressed: Sequence[Gene]) -> dict[str, Any]:
    """Returns a table of each strand's allele at each locus, with the expressed ones marked."""
    shown = {gene.locus: gene for gene in expressed}
    rows: list[list[str]] = []
    marks = []
    pairs = {locus: genome.alleles(locus) for locus in genome.loci.names}
    differing = {locus: alleles for locus, alleles in pairs.items() if alleles[0] != alleles[-1]}
    for locus, alleles in (differing | pairs).items():
        if present := [allele for allele in alleles if allele is not None]:
            top = max(allele.dominance for allele in present)
            # Where neither allele is what was expressed, the two were blended.
            on = [allele is not None and allele == shown.get(locus) for allele in alleles]
            if not any(on) or isinstance(present[0], Sites):
                on = [allele is not None and allele.dominance == top for allele in alleles]
            marks += [[len(rows), strand + 1] for strand, is_on in enumerate(on) if is_on]
            rows.append([locus, *map(allele_text, alleles)])
    columns = ["locus", *(f"strand {strand + 1}" for strand in range(genome.ploidy))]
    found = {"columns": columns, "rows": rows, "marks": marks}
    if genome.ploidy == 1:
        return found | {"note": f"One strand of {len(rows):,} loci."}
    note = f"The strands differ at {len(differing):,} of {len(rows):,} loci. Marked alleles are "
    note += "expressed. Where both are and they differ, they blend."
    return found | {"note": note, "fold": [len(differing), "loci that are alike on both strands"]}


def distance(one: "StrandGenome", other: "StrandGenome") -> float:
    """Returns the mean difference between two strand genomes, over the loci of either."""
    weights, genes = [], []
    for genome in (one, other):
        middles = np.nan_to_num(genome.synapses[:, LOW : HIGH + 1]).mean(axis=(0, 1))
        weights.append(dict(zip(genome.loci.synapses, middles.tolist(), strict=True)))
        genes.append(dict(zip(genome.loci.genes, zip(*genome.objects, strict=True), strict=True)))
    gaps = [abs(weights[0].get(k, 0) - weights[1].get(k, 0)) for k in weights[0] | weights[1]]
    for locus in genes[0] | genes[1]:
        ours, theirs = (side.get(locus, (None,) * one.ploidy) for side in genes)
        if all(isinstance(gene, Sites) and not gene.is_open for gene in ours + theirs):
            doses = [np.mean([gene.values for gene in side], axis=0) for side in (ours, theirs)]
            gaps.append(abs(doses[0] - doses[1]).mean())
        else:
            gaps.append(
                0 if ours == theirs else (Counter(ours) - Counter(theirs)).total() / len(ours)
            )
    return float(np.mean(gaps or [0]))


def allele_text(gene: Gene | None) -> str:
    """An allele in a few words."""
    if gene is None:
        return "absent"
    if isinstance(gene, Panel):
        return f"allele 1 at {gene.bits.sum()} of {gene.count} sites"
    if isinstance(gene, Polygenes):
        return f"{gene.count} effects that add up to {gene.values.sum():.3g}"
    if isinstance(gene, BodyGene):
        return f"{gene}{f', dominance {gene.dominance}' * bool(gene.dominance)}"
    values = gene.parameters()
    words = []
    if isinstance(gene, SynapseGene | ConnectionGene):
        words.append(f"{values.pop('low'):.3g} to {values.pop('high'):.3g}")
    elif isinstance(gene, LobeGene):
        words.append(name_of(type(values.pop("lobe"))))
    for name, value in values.items():
        default = fields(type(gene))[name].default if attrs.has(type(gene)) else None
        if name not in _IN_THE_LOCUS and repr(value) != repr(default):
            text = f"{value:.3g}" if isinstance(value, float) else value
            text = name_of(type(value)) if isinstance(value, Plugin) else text
            words.append(name.replace("_", " ") if value is True else f"{name} {text}")
    return ", ".join(words) or "present"
