"""Strand genomes as arrays, from which a genome is made as a value on request."""

import copy
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.interfaces import overrides
from alifekit.core.primitives import loop, primitive
from alifekit.core.state import Array, GenomeStore, grown, object_array
from alifekit.genetics.strands import meiosis, packed
from alifekit.genetics.strands.alleles import Alleles
from alifekit.genetics.strands.expression import blended, is_blend
from alifekit.genetics.strands.genes import mutant
from alifekit.genetics.strands.loci import LOW
from alifekit.genetics.strands.packing import (
    EFFECTS,
    FIELDS,
    OBJECT,
    SITES,
    SORT,
    SYNAPSE,
    TRAIT,
    WORD,
    Packing,
)
from alifekit.genetics.strands.panels import Panel, Sites
from alifekit.genetics.strands.polygenes import Polygenes
from alifekit.genetics.strands.traits import TraitGene

_ABSENT, _CACHE = (np.nan,) * FIELDS, 256


@loop(checked=False)
def _expect_none(pending: Array) -> bool:
    return bool(pending[0])


class _Contents(NamedTuple):
    """As much of a genome as expression reads, which is much quicker to make."""

    loci: Any
    objects: Any
    synapses: Array


class StrandStore(GenomeStore):
    """Packed genomes, which cross, mutate and are expressed without Python where their genes allow.

    Args:
        packing: Where their loci lie.
        shares: As for any store.
        draws: Whether the founders leave anything to chance.
        lasts: Whether it is a population's, and not for one call of `offspring`.

    Attributes:
        expressed: By slot and record, the number of the allele that is expressed, or -1.
        traits: The loci at which there have been trait genes.
    """

    growing = (*meiosis.Strands._fields, "expressed", "numbers")
    styles: Array
    changed: Array

    def __init__(
        self, packing: Packing, shares: bool = False, draws: bool = False, lasts: bool = True
    ) -> None:
        super().__init__(shares, keeps_notes=True)
        self.packing, self._draws, self.alleles = packing, draws, Alleles(lasts)
        rows = zip(packing.sizes, (np.float64, np.uint32, np.float32), strict=True)
        self.records, self.bits, self.effects = (
            np.zeros((0, packing.ploidy, n), t) for n, t in rows
        )
        self.styles, self.changed = np.zeros(0, np.int64), np.zeros(0, bool)
        self.pending, self.numbers = np.zeros(1, np.int64), self.alleles.numbers
        self.expressed = np.zeros((0, len(packing.loci.genes)), np.int32)
        self.traits: dict[str, None] = {}
        self._columns = {name: number for number, name in enumerate(packing.loci.genes)}
        self._values: Any = weakref.WeakValueDictionary()  # By slot, those that someone holds.
        self._alleles_records: dict[int, tuple[float, ...]] = {}
        self._objects: dict[tuple[int, bytes], Any] = {}
        self._strands: dict[
            int, tuple[Any, Array]
        ] = {}  # By `id`, some strands with their records.

    def __deepcopy__(self, memo: dict[int, Any]) -> "StrandStore":
        twin = copy.copy(self)
        vars(twin).update({name: copy.copy(value) for name, value in vars(self).items()})
        twin.numbers = twin.alleles.numbers
        return twin

    @property
    def signature(self) -> Any:
        forms, styles = self.alleles.forms, [tuple(one[2:]) for one in self.packing.styles]
        loci = self.packing.loci
        return (
            self._draws,
            loci.items,
            loci.counts,
            styles,
            self.packing.tables,
            forms,
            [*self.traits],
        )

    @property
    def strands(self) -> meiosis.Strands:
        return meiosis.Strands(*(getattr(self, name) for name in meiosis.Strands._fields))

    def resize(self, capacity: int) -> None:
        for name in ("records", "bits", "effects", "styles", "changed", "expressed"):
            setattr(self, name, grown(getattr(self, name), capacity))

    def fits(self, genomes: Sequence[Any]) -> bool:
        return all(genome.style in self.packing.styles for genome in genomes)

    def put(self, slots: Array, genomes: Sequence[Any]) -> None:
        packing, known = self.packing, self._strands
        if len(known) > _CACHE:
            known.clear()
        if len(self.alleles) > self.alleles.room:
            self._forget_alleles()
        styles = [packing.styles[genome.style] for genome in genomes]
        self.styles[slots], self.changed[slots] = styles, False
        self._values.update(zip(slots.tolist(), genomes, strict=True))
        for style, rows in groups(styles).items():
            ours, here = [genomes[row] for row in rows], slots[rows]
            records = np.full((len(ours), packing.ploidy, len(packing.records), FIELDS), np.nan)
            synapses = np.array([genome.synapses for genome in ours]).transpose(0, 1, 3, 2)
            records[:, :, packing.synapse_records[style], :SORT] = synapses
            records[:, :, packing.synapse_records[style], SORT] = synapses[..., LOW] * 0 + SYNAPSE
            strands = [strand for genome in ours for strand in genome.objects]
            for strand in strands:
                if id(strand) not in known:
                    known[id(strand)] = (
                        strand,
                        np.array([*map(self._record, strand)]).reshape(-1, FIELDS),
                    )
            genes = np.array([known[id(strand)][1] for strand in strands])
            records[:, :, packing.gene_records[style]] = (
                genes.reshape(len(ours), packing.ploidy, -1, FIELDS) if genes.size else 0
            )
            self.records[here] = records.reshape(len(ours), packing.ploidy, -1)
            if packing.panels:
                self._put_sites(here, ours[0].loci, strands)
        if packing.panels:  # Those strands are large, and all differ.
            known.clear()
        self.numbers = self.alleles.numbers

    def get(self, slots: Array) -> Array:
        found = self._held(slots)
        for style, lacking, contents in self._lacking(found):
            made = [style.cls.of_style(style, genes, weights.copy()) for genes, weights in contents]
            found.update(zip(lacking, made, strict=True))
            self._values.update(zip(lacking, made, strict=True))
        return object_array([found[slot] for slot in slots.tolist()])

    def put_notes(self, slots: Array, notes: Sequence[Any]) -> None:
        if len(self.alleles) > self.alleles.room:
            self._forget_alleles()
        known: dict[int, list[int]] = {}
        for genes in notes:
            if id(genes) not in known:
                numbers = known[id(genes)] = [-1] * len(self._columns)
                for gene in (gene for gene in genes if not is_blend(type(gene))):
                    numbers[self._columns[gene.locus]] = self.alleles.entry(gene)[0]
        if notes:
            self.expressed[slots] = [known[id(genes)] for genes in notes]
        self.numbers = self.alleles.numbers

    def get_notes(self, slots: Array) -> Array:
        genomes, known, notes = self.get(slots), dict[Any, Any](), []
        for genome, numbers in zip(genomes, self.expressed[slots].tolist(), strict=True):
            if (key := (id(genome.objects), *numbers)) not in known:
                pairs = zip(genome.loci.genes, genome.objects[0], genome.objects[-1], strict=True)
                found = ((numbers[self._columns[locus]], a, b) for locus, a, b in pairs if a or b)
                known[key] = tuple(
                    self.alleles.genes[n] if n >= 0 else blended(a, b) for n, a, b in found
                )
            notes.append(known[key])
        return object_array(notes)

    def breed(self, encoding: Any, children: Array, sources: Array, parents: Array) -> None:
        given = self._draws, self.strands, self.packing.tables, encoding.rng
        meiosis.breed(children, sources, parents, *given)

    def chores(self) -> list[str]:
        return ["mutate"]

    @primitive(lambda self, *_: _expect_none(self.pending))
    def mutate(self, encoding: Any, children: Array, sources: Array, parents: Array) -> None:
        """Calls `Gene.mutate` on the alleles that `breed` has marked, and lets founders draw."""
        if not self.pending[0]:
            return
        self.pending[0], sorts = 0, self.records[:, :, SORT::FIELDS]
        rows, sides, records = (sorts[children] < 0).nonzero()
        sorts[children[rows], sides, records] *= -1
        mutants, loci = dict[int, Any](), [*self.packing.records]
        marked = zip(
            children[rows].tolist(),
            self.get(children[rows]),
            sides.tolist(),
            records.tolist(),
            strict=True,
        )
        for slot, genome, side, record in marked:
            genome = mutants.get(slot, genome)
            at, objects = genome.loci.genes.index(loci[record]), [*map(list, genome.objects)]
            objects[side][at] = mutant(objects[side][at], genome.dominance_mutation, encoding.rng)
            mutants[slot] = genome.derive(genome.loci, (*map(tuple, objects),), genome.synapses)
        self.put(np.array([*mutants], np.intp), [*mutants.values()])
        if self._draws:
            self._found(encoding, children, sources, parents)

    @primitive(packed.express)
    def express(self, encoding: Any, slots: Array, newborn: Any) -> None:
        found = self._held(slots)
        for style, lacking, contents in self._lacking(found):
            found.update(zip(lacking, (_Contents(style.loci, *x) for x in contents), strict=True))
        encoding.express([found[slot] for slot in slots.tolist()], newborn)

    def _held(self, slots: Array) -> dict[int, Any]:
        """By slot, the genome if it exists as an object, and else None."""
        found, is_new = dict.fromkeys(slots.tolist()), self.changed.take(slots)
        for slot in slots[is_new].tolist():
            self._values.pop(slot, None)
        self.changed[slots] = False
        return found | {slot: self._values.get(slot) for slot in set(slots[~is_new].tolist())}

    def _lacking(self, found: dict[int, Any]) -> Iterator[tuple[Any, list[int], Iterable[Any]]]:
        """Each style among the slots that have None, with those slots and their contents."""
        slots = np.array([slot for slot, genome in found.items() if genome is None], np.intp)
        for number, rows in groups(self.styles.take(slots).tolist()).items():
            style = [*self.packing.styles][number]
            yield style, slots[rows].tolist(), self._made(number, slots[rows])

    def _record(self, gene: Any) -> tuple[float, ...]:
        if gene is None:
            return _ABSENT
        if (known := self._alleles_records.get(id(gene))) is not None:
            return known
        if type(gene) is TraitGene and not gene.is_open:
            (low, high), self.traits[gene.path] = gene.limits, None
            return gene.value, high, gene.dominance, gene.mutation_rate, gene.step, low, TRAIT
        sort, step, key = OBJECT, 0.0, None
        if isinstance(gene, Sites) and not gene.is_open:
            sort, key = EFFECTS if isinstance(gene, Polygenes) else SITES, gene.outline
            is_own = overrides(gene, "mutate", Polygenes if sort == EFFECTS else Panel)
            step = -1 if is_own else getattr(gene, "step", 0) if sort == EFFECTS else 0
        if (gene.locus in self.packing.panels) != isinstance(gene, Sites):
            raise SetupError(f"The locus {gene.locus} cannot have sites on only some strands.")
        number, equal, form = self.alleles.entry(
            gene.blank() if key and key not in self.alleles else gene, key
        )
        record = number, equal, gene.dominance, gene.mutation_rate, step, form, sort
        if key is None:  # The table of alleles holds it, so its `id` stays its own.
            self._alleles_records[id(gene)] = record
        return record

    def _put_sites(self, slots: Array, loci: Any, strands: list[Any]) -> None:
        _, words, sites = self.packing.sizes
        bits = np.zeros((len(strands), words * WORD), np.uint8)
        effects = np.zeros((len(strands), sites), np.float32)
        for name, _ in loci.counts:
            at = loci.genes.index(name)
            for row, strand in enumerate(strands):
                if (gene := strand[at]) is not None and not gene.is_open:
                    rows = effects if isinstance(gene, Polygenes) else bits
                    rows[row, self.packing.sites[name]] = gene.values
        shape = len(slots), self.packing.ploidy
        self.bits[slots] = np.packbits(bits, 1, "little").view(np.uint32).reshape(*shape, words)
        self.effects[slots] = effects.reshape(*shape, sites)

    def _made(self, number: int, slots: Array) -> Iterable[Any]:
        """The genes and the synapses in some slots of one style."""
        packing, style = self.packing, [*self.packing.styles][number]
        records = self.records[slots].reshape(
            len(slots), packing.ploidy, len(packing.records), FIELDS
        )
        synapses = records[:, :, packing.synapse_records[number], :SORT].transpose(0, 1, 3, 2)
        genes = records.take(packing.gene_records[number], axis=2)
        panels = [
            (style.loci.genes.index(name), packing.sites[name]) for name, _ in style.loci.counts
        ]
        for slot, own, weights in zip(slots.tolist(), genes, synapses, strict=True):
            if (objects := self._objects.get(key := (number, own.tobytes()))) is None:
                if len(self._objects) >= _CACHE:
                    self._objects.clear()
                objects = self._objects[key] = self._genes(style.loci.genes, own)
                if len(self._strands) < _CACHE and not panels:
                    self._strands |= {
                        id(x): (x, rows.copy()) for x, rows in zip(objects, own, strict=True)
                    }
            if panels:
                objects = tuple(
                    self._with_sites(slot, side, one, own[side], panels)
                    for side, one in enumerate(objects)
                )
            yield objects, weights

    def _genes(self, loci: Sequence[str], records: Array) -> tuple[tuple[Any, ...], ...]:
        is_homozygous, strands = records[0].tobytes() == records[-1].tobytes(), []
        for strand in records[: 1 if is_homozygous else 2]:
            numbers = np.where(strand[:, SORT] >= OBJECT, strand[:, LOW], -1).astype(int).tolist()
            genes = [self.alleles.genes[number] if number >= 0 else None for number in numbers]
            for at in (strand[:, SORT] == TRAIT).nonzero()[0].tolist() if self.traits else ():
                value, high, dominance, rate, step, low, _ = strand[at].tolist()
                genes[at] = TraitGene.unchecked(
                    loci[at], value, step, int(dominance), rate, (low, high)
                )
            strands.append(tuple(genes))
        return tuple(strands * len(records) if is_homozygous else strands)

    def _with_sites(self, slot: int, side: int, strand: Any, records: Array, panels: Any) -> Any:
        genes = [*strand]
        bits = np.unpackbits(self.bits[slot, side].view(np.uint8), bitorder="little")
        for at, sites in panels:
            if (sort := records[at, SORT]) in (SITES, EFFECTS):
                genes[at] = genes[at].carrying(
                    (bits if sort == SITES else self.effects[slot, side]).take(sites)
                )
        return tuple(genes)

    def _forget_alleles(self) -> None:
        """Those of slots that are no longer in use go once the slots are filled again."""
        is_object = abs(self.records[:, :, SORT::FIELDS]) >= OBJECT
        numbers = self.records[:, :, LOW::FIELDS][is_object].astype(np.int64)
        self.alleles.keep_only(np.union1d(numbers, self.expressed))
        self.alleles.room = 2 * len(self.alleles) + len(self.records) + 256
        self._objects.clear()
        self._strands.clear()
        self._alleles_records.clear()


def groups(keys: Iterable[Any]) -> dict[Any, list[int]]:
    """The places at which each key is found."""
    found: dict[Any, list[int]] = {}
    for row, key in enumerate(keys):
        found.setdefault(key, []).append(row)
    return found
