"""Where each gene of a population's chemistry goes in its columns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from alifekit.chemistry.genes import (
    STAGE,
    ChemicalGene,
    ChemistryGene,
    EmitterGene,
    InstinctGene,
    ReactionGene,
    ReceptorGene,
    Sensor,
)
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.state import Column
from alifekit.genetics.strands.copying import original
from alifekit.genetics.strands.genome import StrandGenome

FIRST_STAGE, MAX_CHEMICALS, _NEVER = "newborn", 120, 1000
_KINDS = {"reaction": ReactionGene, "emitter": EmitterGene, "receptor": ReceptorGene}
# The rows of the columns `reaction:numbers`, and of `emitter:numbers` and `receptor:numbers`.
ON, OFF, RATE, PER_FIRST, PER_SECOND = range(5)
THRESHOLD, SIGN, GAIN, DIGITAL, NOMINAL = range(2, 7)
GRADED, FROM_THRESHOLD, PAST_THRESHOLD = range(3)  # The values of the row `DIGITAL`.


class Plan:
    """The column layout of a population's chemistry, sized for its body's and founders' genes.

    A creature's reactions, emitters and receptors each fill some of a fixed number of slots, so
    creatures with different ones step as one batch. An empty slot is never on.

    Attributes:
        chemicals, stages, sources, targets: Their names, in the order of their numbers.
        heritable: Whether the founders have any genes of a chemistry.
    """

    def __init__(self, own: Sequence[ChemistryGene], founders: Iterable[Any]) -> None:
        strands = [one.strand_genome for one in founders if one.strand_genome]
        inherited = [*_alleles(strands)]
        self.heritable, self._own = bool(inherited), own
        genes: list[Any] = [*own, *inherited]
        self.chemicals = _named(genes, ChemicalGene, "chemical")
        self.sources = _named(genes, EmitterGene, "source")
        self.targets = _named(genes, ReceptorGene, "target")
        self.instincts = [gene for gene in genes if isinstance(gene, InstinctGene)]
        stages = [name.removeprefix(STAGE) for name in self.targets if name.startswith(STAGE)]
        # Every founder may have lost the gene that begins a stage.
        stages += [name for gene in genes for name in (gene.stage, gene.until) if name]
        self.stages = tuple(dict.fromkeys([FIRST_STAGE, *stages]))
        if not 0 < len(self.chemicals) <= MAX_CHEMICALS:
            raise SetupError(f"A chemistry needs from 1 to {MAX_CHEMICALS} chemicals.")
        for gene in genes:
            for name in {*gene.chemicals, *gene.rewires} - {*self.chemicals}:
                hint = unknown("chemical", name, self.chemicals)
                raise UnknownNameError(f"In the gene {gene.locus!r}: {hint}")
        copies = max((one.duplication[1] for one in strands if one.duplication), default=0)
        self.room = {}
        for kind, cls in _KINDS.items():
            loci = {gene.locus for gene in genes if isinstance(gene, cls)}
            originals = {*map(original, loci)}
            spare = copies * any(isinstance(gene, cls) for gene in inherited)
            self.room[kind] = max(len(loci), len(originals) + spare)
        self._rows: dict[int, tuple[ChemistryGene, Any]] = {}  # Holds genes, so ids stay valid.
        self._blanks: dict[type, list[Any]] = {}  # By class of gene, the row of an empty slot.
        # By stage, the next one with an instinct.
        taught = {self.stages.index(gene.stage or FIRST_STAGE) for gene in self.instincts}
        later = ({one for one in taught if one > stage} for stage in range(len(self.stages)))
        self.next_lessons = np.array([min(stages, default=_NEVER) for stages in later])

    def columns(self) -> dict[str, Column]:
        """The chemistry's columns, except the levels. A colon keeps them apart from chemicals."""
        chemicals, room = len(self.chemicals), self.room
        shapes = {
            "chemical:kept": (chemicals,),
            "reaction:numbers": (5, room["reaction"]),
            "reaction:changes": (chemicals, room["reaction"]),
            "reaction:losses": (chemicals, room["reaction"]),
            "emitter:numbers": (7, room["emitter"]),
            "emitter:outputs": (chemicals, room["emitter"]),
            "receptor:numbers": (7, room["receptor"]),
            "receptor:outputs": (len(self.targets), room["receptor"]),
        }
        columns = {name: Column(0.0, shape=shape) for name, shape in shapes.items()}
        for kind, count in room.items():
            shape = 1 + (kind == "reaction"), count
            columns[f"{kind}:inputs"] = Column(0, shape=shape, dtype=np.int32)
        return {name: column for name, column in columns.items() if all(column.sizes)}

    def genes(self, genome: Any, expressed: Iterable[Any]) -> list[ChemistryGene]:
        """Returns a creature's expressed chemistry genes, plus the body's at loci that it lacks."""
        loci = genome.strand_genome.loci.units if self.heritable else ()
        own = [gene for gene in self._own if gene.locus not in loci]
        return own + [gene for gene in expressed if isinstance(gene, ChemistryGene)]

    def values(self, genes: Sequence[ChemistryGene]) -> Mapping[str, Any]:
        """What one creature's genes put into the `columns`, and its `"chemical:start"`."""
        rows: dict[type, list[Any]] = {
            cls: [] for cls in (ChemicalGene, InstinctGene, *_KINDS.values())
        }
        if len(self._rows) > 5000:
            self._rows.clear()
        for gene in genes:
            if id(gene) not in self._rows:
                self._rows[id(gene)] = gene, self._row(gene)
            row = self._rows[id(gene)][1]
            rows[row[0]].append(row[1:])
        start, kept = np.zeros(len(self.chemicals)), np.ones(len(self.chemicals))
        for index, *numbers in rows[ChemicalGene]:
            start[index], kept[index] = numbers
        found = {"chemical:start": start, "chemical:kept": kept}
        for kind, cls in _KINDS.items():
            if len(rows[cls]) > self.room[kind]:
                raise SetupError(
                    f"A genome has more {kind}s than the founders' have room for. Give populate "
                    "all strains at once."
                )
            if rows[cls]:
                if cls not in self._blanks:
                    self._blanks[cls] = [*map(np.zeros_like, rows[cls][0])]
                padding = [self._blanks[cls]] * (self.room[kind] - len(rows[cls]))
                arrays = (np.array(part).T for part in zip(*rows[cls], *padding, strict=True))
                last = "changes" if kind == "reaction" else "outputs"
                names = (f"{kind}:{name}" for name in ("numbers", "inputs", last))
                found |= zip(names, arrays, strict=True)
        if "reaction:changes" in found:
            found["reaction:losses"] = np.maximum(-found["reaction:changes"], 0)
        return found

    def _row(self, gene: Any) -> tuple[Any, ...]:
        """A gene's class, and then its numbers, its inputs and its outputs."""
        try:
            index = self.chemicals.index
            span = self.stages.index(gene.stage or FIRST_STAGE), _NEVER
            span = (span[0], self.stages.index(gene.until)) if gene.until else span
            if isinstance(gene, ChemicalGene):
                return ChemicalGene, index(gene.chemical), gene.start, _kept(gene.half_life)
            if isinstance(gene, ReactionGene):
                changes = np.zeros(len(self.chemicals))
                for sign, terms in ((-1, gene.reactants), (1, gene.products)):
                    for name, amount in terms:
                        changes[index(name)] += sign * amount
                (first, one), (second, other) = gene.reactants[0], gene.reactants[-1]
                numbers = *span, 1 - _kept(gene.half_life), 1 / one, 1 / other
                return ReactionGene, numbers, (index(first), index(second)), changes
            if isinstance(gene, EmitterGene):
                outputs = np.arange(len(self.chemicals)) == index(gene.chemical)
                return EmitterGene, _signal(gene, span), (self.sources.index(gene.source),), outputs
            if isinstance(gene, ReceptorGene):
                outputs = np.arange(len(self.targets)) == self.targets.index(gene.target)
                return ReceptorGene, _signal(gene, span), (index(gene.chemical),), outputs
        except ValueError:
            raise SetupError(
                f"The gene {gene.locus!r} names something that no founder's does. Give populate "
                "all strains at once."
            ) from None
        return (InstinctGene,)


def _alleles(genomes: Sequence[StrandGenome]) -> Iterable[ChemistryGene]:
    strands = {id(strand): strand for genome in genomes for strand in genome.objects}
    genes = {id(gene): gene for strand in strands.values() for gene in strand}
    return (gene for gene in genes.values() if isinstance(gene, ChemistryGene))


def _named(genes: Sequence[Any], cls: type, attribute: str) -> tuple[str, ...]:
    return tuple({getattr(gene, attribute): None for gene in genes if isinstance(gene, cls)})


def _kept(half_life: float | None) -> float:
    """Returns the share of a chemical that is left after one tick of decay."""
    return 1.0 if half_life is None else 0.5 ** (1 / max(half_life, 1e-3))


def _signal(gene: Sensor, span: tuple[int, int]) -> tuple[float, ...]:
    sign, nominal = 1 - 2 * gene.below, getattr(gene, "nominal", 0)
    form = FROM_THRESHOLD if gene.fires_at_threshold else PAST_THRESHOLD if gene.digital else GRADED
    return *span, gene.threshold, sign, gene.gain, form, nominal
