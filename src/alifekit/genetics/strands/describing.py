"""A strand genome as a table of alleles, with the one that is expressed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import attrs

from alifekit.core.interfaces import Plugin
from alifekit.core.parameters import fields
from alifekit.core.registry import name_of
from alifekit.genetics.strands.genes import ConnectionGene, Gene, LobeGene, SynapseGene
from alifekit.genetics.strands.panels import Panel

if TYPE_CHECKING:
    from alifekit.genetics.strands.genome import StrandGenome

_IN_THE_LOCUS = {"name", "source", "target", "path", "mutation_rate", "step", "least_width"}
_IN_THE_LOCUS |= {"evolves"}


def describe(genome: "StrandGenome", expressed: Sequence[Gene]) -> dict[str, Any]:
    """See `Genome.describe`."""
    shown = {gene.locus: gene for gene in expressed}
    rows: list[list[str]] = []
    marks = []
    for locus in genome.loci.names:
        alleles = genome.alleles(locus)
        if present := [allele for allele in alleles if allele is not None]:
            top = max(allele.dominance for allele in present)
            # Where neither allele is what was expressed, the two were blended.
            on = [allele is not None and allele == shown.get(locus) for allele in alleles]
            if not any(on) or isinstance(present[0], Panel):
                on = [allele is not None and allele.dominance == top for allele in alleles]
            marks += [[len(rows), strand + 1] for strand, is_on in enumerate(on) if is_on]
            rows.append([locus, *map(_allele, alleles)])
    columns = ["locus", *(f"strand {strand + 1}" for strand in range(genome.ploidy))]
    note = "Marked alleles are expressed. Where both are and they differ, they blend."
    return {"columns": columns, "rows": rows, "marks": marks, "note": note}


def _allele(gene: Gene | None) -> str:
    if gene is None:
        return "absent"
    if isinstance(gene, Panel):
        return f"allele 1 at {gene.bits.sum()} of {gene.count} sites"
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
