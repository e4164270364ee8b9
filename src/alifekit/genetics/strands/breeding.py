"""Crossover and mutation of strand genomes, many at a time."""

import operator
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.state import Array
from alifekit.genetics.strands.genes import Gene, mutate_synapses, with_dominance
from alifekit.genetics.strands.loci import DOMINANCE, RATE, Loci
from alifekit.genetics.strands.panels import Panel

if TYPE_CHECKING:
    from alifekit.genetics.strands.genome import StrandGenome

G = TypeVar("G", bound="StrandGenome")
Strand = tuple[Gene | None, ...]


def drawn(genomes: Sequence[G], rng: np.random.Generator) -> list[G]:
    """Gives alleles to the panels that have only frequencies, on each strand by itself."""
    results = list(genomes)
    for row, genome in enumerate(genomes):
        if genome.loci.counts:
            panels: list[Any] = [one[n] for one in genome.objects for n in genome.loci.panels]
            if any(panel is not None and panel.alleles is None for panel in panels):
                objects = tuple(
                    tuple(gene.drawn(rng) if isinstance(gene, Panel) else gene for gene in strand)
                    for strand in genome.objects
                )
                results[row] = genome.derive(genome.loci, objects, genome.synapses)
    return results


def recombine(firsts: Sequence[G], seconds: Sequence[G], rng: np.random.Generator) -> list[G]:
    """One child for each pair. Parents whose loci differ are first laid on one common map."""
    firsts, seconds = drawn(firsts, rng), drawn(seconds, rng)
    keys = (
        (first.loci, second.loci, first.ploidy, second.ploidy, first.crossover, first.morgans)
        for first, second in zip(firsts, seconds, strict=True)
    )
    children: list[Any] = [None] * len(firsts)
    for (ours, theirs, ploidy, other_ploidy, *_), rows in _groups(keys).items():
        if ploidy != other_ploidy:
            raise SetupError("A haploid genome cannot be crossed with a diploid one.")
        loci = _union(ours, theirs)
        sides = ([on_map(side[row], loci) for row in rows] for side in (firsts, seconds))
        for row, child in zip(rows, _cross(*sides, rng=rng), strict=True):
            children[row] = child
    return children


def mutated(genomes: Sequence[G], rng: np.random.Generator) -> list[G]:
    """Gives every gene on every strand its chance to mutate."""
    results = genomes = drawn(genomes, rng)
    keys = ((g.loci, len(g.objects), g.dominance_mutation) for g in genomes)
    for (loci, ploidy, share), rows in _groups(keys).items():
        synapses = np.array([genomes[row].synapses for row in rows])
        rates = synapses[:, :, RATE]  # NaN, for an absent gene, is never above a draw.
        child, strand, locus = (rng.random(rates.shape) < rates).nonzero()
        if len(child):
            mutants = child, strand, slice(None), locus
            synapses[mutants] = _mutate_synapses(synapses[mutants], share, rng)
        changed = set(child.tolist())
        mutable: dict[int, list[tuple[int, float]]] = {}
        for number, row in enumerate(rows):
            genome = genomes[row]
            objects = [_mutate_strand(genes, mutable, share, rng) for genes in genome.objects]
            same = objects[0] is genome.objects[0] and objects[-1] is genome.objects[ploidy - 1]
            if number in changed or not same:
                kept = genome.objects if same else tuple(objects)
                # A copy, so that one long-lived child does not keep its whole brood in memory.
                results[row] = genome.derive(loci, kept, synapses[number].copy())
    return results


def _groups(keys: Iterable[Any]) -> dict[Any, list[int]]:
    groups: dict[Any, list[int]] = {}
    for row, key in enumerate(keys):
        groups.setdefault(key, []).append(row)
    return groups


def _union(ours: Loci, theirs: Loci) -> Loci:
    if ours == theirs:
        return ours
    return _merged(ours, theirs)


@lru_cache(maxsize=256)
def _merged(ours: Loci, theirs: Loci) -> Loci:
    # The longer map leads, so that both directions of a cross give the same one.
    longer, shorter = sorted((ours, theirs), key=lambda loci: (-len(loci.names), loci.names))
    return longer.union(shorter)


def on_map(genome: G, loci: Loci) -> G:
    """The same genome on a map that has at least its loci."""
    if genome.loci == loci:
        return genome
    places = {locus: index for index, locus in enumerate(loci.synapses)}
    synapses = np.full((*genome.synapses.shape[:2], len(places)), np.nan)
    synapses[..., [places[locus] for locus in genome.loci.synapses]] = genome.synapses
    found = [dict(zip(genome.loci.genes, strand, strict=True)) for strand in genome.objects]
    return genome.derive(loci, tuple(tuple(map(one.get, loci.genes)) for one in found), synapses)


def _cross(firsts: list[G], seconds: list[G], *, rng: np.random.Generator) -> list[G]:
    """Each new strand takes every locus from one of two strands: two of a parent's, or one each.

    The parents' strands are numbered straight through, the first parent's first.
    """
    count, loci, ploidy = len(firsts), firsts[0].loci, firsts[0].ploidy
    ones = np.arange(ploidy) * (1 if firsts[0].crossover == "splice" else 2)
    others = ones + (ploidy if firsts[0].crossover == "splice" else 1)
    switched = _switched(firsts[0], count, rng)
    pool = np.array([g.synapses for pair in zip(firsts, seconds, strict=True) for g in pair])
    pool = pool.reshape(count, 2 * ploidy, *pool.shape[2:])
    synapses = pool.take(ones, axis=1)
    np.copyto(synapses, pool.take(others, axis=1), where=switched[:, :, None, loci.synapse_units])
    sources, children = [*zip(ones.tolist(), others.tolist(), strict=True)], list[G]()
    plans = switched[:, :, loci.gene_units].tolist()
    for first, second, plan, arrays in zip(firsts, seconds, plans, synapses, strict=True):
        strands = first.objects + second.objects
        objects = tuple(
            _mix(strands[a], strands[b], mask) for (a, b), mask in zip(sources, plan, strict=True)
        )
        if loci.counts:
            crossed = zip(objects, sources, switched[len(children)], strict=True)
            objects = tuple(
                _mix_sites(x, strands[a], strands[b], loci, k) for x, (a, b), k in crossed
            )
        if objects[0] is strands[0] and objects[-1] is strands[ploidy - 1]:
            objects = first.objects
        known = first.known if second.known <= first.known else first.known | second.known
        children.append(first.derive(loci, objects, arrays.copy(), known))
    return children


def _switched(parent: "StrandGenome", count: int, rng: np.random.Generator) -> Array:
    """Whether each unit comes from the second of its two strands, `(count, ploidy, units)`."""
    shape = count, parent.ploidy, len(parent.loci.units)
    if parent.crossover == "meiosis":
        chances, ranks = parent.loci.meiosis(parent.morgans)
        along: Array = np.logical_xor.accumulate(rng.random(shape) < chances, axis=2)
        return along if ranks is None else along.take(ranks, axis=2)
    cuts = count, 1 if parent.crossover == "splice" else parent.ploidy, 1
    loci = shape[2] - sum(sites for _, sites in parent.loci.counts)
    switched = np.arange(shape[2]) >= rng.integers(1, max(loci, 2), cuts)
    if loci < shape[2]:  # Sites lie on no chromosome here.
        switched[..., loci:] = rng.random(switched[..., loci:].shape) < 0.5
    if parent.crossover == "one-point":
        switched ^= rng.random(cuts) < 0.5
    return np.broadcast_to(switched, shape)


def _mix(one: Strand, other: Strand, switched: list[bool]) -> Strand:
    """Recombines two strands. A result equal to either is that same tuple, so caches still hit."""
    if one is other:
        return one
    mixed = tuple(b if theirs else a for a, b, theirs in zip(one, other, switched, strict=True))
    return next((old for old in (one, other) if all(map(operator.is_, old, mixed))), mixed)


def _mix_sites(mixed: Strand, one: Any, other: Any, loci: Loci, switched: Array) -> Strand:
    """Crosses the panels site by site."""
    genes: list[Any] = list(mixed)
    for index, units in loci.panels.items():
        if panel := genes[index] or one[index] or other[index]:
            theirs, ours = ((strand[index] or panel.blank()).bits for strand in (other, one))
            genes[index] = panel.carrying(np.where(switched[units], theirs, ours))
    return tuple(genes)


def _mutate_synapses(genes: Array, share: float, rng: np.random.Generator) -> Array:
    if not share:
        return mutate_synapses(genes, rng)
    ranked = rng.random(len(genes)) < share
    genes[~ranked] = mutate_synapses(genes[~ranked], rng)
    genes[ranked, DOMINANCE] += 2 * rng.integers(2, size=ranked.sum()) - 1
    return genes


def _mutate_strand(
    strand: Strand,
    mutable: dict[int, list[tuple[int, float]]],
    share: float,
    rng: np.random.Generator,
) -> Strand:
    if (chances := mutable.get(id(strand))) is None:
        chances = mutable[id(strand)] = [
            (index, gene.chance if isinstance(gene, Panel) else gene.mutation_rate)
            for index, gene in enumerate(strand)
            if gene is not None and gene.mutation_rate
        ]
    for index, rate in chances:
        if rng.random() < rate:
            old: Any = strand[index]
            if share and not isinstance(old, Panel) and rng.random() < share:
                new = with_dominance(old, old.dominance + (1 if rng.random() < 0.5 else -1))
            else:
                try:
                    new = old.mutate(rng)
                except SetupError as error:
                    raise SetupError(
                        f"{type(old).__name__}.mutate made a gene that is not valid: {error} "
                        "Keep the new value within its limits, as with np.clip."
                    ) from error
            if not isinstance(new, Gene) or new.locus != old.locus:
                raise SetupError(
                    f"{type(old).__name__}.mutate must return a gene at the locus {old.locus!r}, "
                    f"not {new!r}."
                )
            strand = (*strand[:index], new, *strand[index + 1 :])
    return strand
