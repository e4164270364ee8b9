"""Crossover and mutation of strand genomes, many at a time."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from alifekit.core.errors import SetupError
from alifekit.genetics.genes import Gene, mutate_synapses
from alifekit.genetics.loci import RATE, Loci

if TYPE_CHECKING:
    from alifekit.genetics.strands import StrandGenome

G = TypeVar("G", bound="StrandGenome")
Strand = tuple[Gene | None, ...]


def recombine(firsts: Sequence[G], seconds: Sequence[G], rng: np.random.Generator) -> list[G]:
    """One child for each pair. Parents whose loci differ are first laid on one common map."""
    keys = (
        (first.loci, second.loci, first.crossover, len(first.objects), len(second.objects))
        for first, second in zip(firsts, seconds, strict=True)
    )
    children: list[Any] = [None] * len(firsts)
    for (ours, theirs, _, ploidy, other_ploidy), rows in _groups(keys).items():
        if ploidy != other_ploidy:
            raise SetupError("A haploid genome cannot be crossed with a diploid one.")
        loci = _union(ours, theirs)
        sides = ([_on_map(side[row], loci) for row in rows] for side in (firsts, seconds))
        for row, child in zip(rows, _cross(*sides, rng=rng), strict=True):
            children[row] = child
    return children


def mutated(genomes: Sequence[G], rng: np.random.Generator) -> list[G]:
    """Gives every gene on every strand its chance to mutate."""
    results = list(genomes)
    for (loci, ploidy), rows in _groups((g.loci, len(g.objects)) for g in genomes).items():
        synapses = np.array([genomes[row].synapses for row in rows])
        rates = synapses[:, :, RATE]  # NaN, for an absent gene, is never above a draw.
        child, strand, locus = (rng.random(rates.shape) < rates).nonzero()
        synapses[child, strand, :, locus] = mutate_synapses(synapses[child, strand, :, locus], rng)
        changed = set(child.tolist())
        mutable: dict[int, list[tuple[int, float]]] = {}
        for number, row in enumerate(rows):
            genome = genomes[row]
            objects = [_mutate_strand(genes, mutable, rng) for genes in genome.objects]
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


def _on_map(genome: G, loci: Loci) -> G:
    """The same genome on a map that has at least its loci."""
    if genome.loci == loci:
        return genome
    places = {locus: index for index, locus in enumerate(loci.synapses)}
    synapses = np.full((*genome.synapses.shape[:2], len(places)), np.nan)
    synapses[..., [places[locus] for locus in genome.loci.synapses]] = genome.synapses
    found = [dict(zip(genome.loci.genes, strand, strict=True)) for strand in genome.objects]
    return genome.derive(loci, tuple(tuple(map(one.get, loci.genes)) for one in found), synapses)


def _cross(firsts: list[G], seconds: list[G], *, rng: np.random.Generator) -> list[G]:
    """Each new strand is one of the parents' strands up to a point, and another after it.

    The parents' strands are numbered straight through, the first parent's first.
    """
    count, loci, ploidy = len(firsts), firsts[0].loci, len(firsts[0].objects)
    gaps = max(len(loci.names) - 1, 1)
    if firsts[0].crossover == "splice":
        points = rng.integers(1, gaps + 1, (count, 1)).repeat(ploidy, axis=1)
        heads = np.tile(np.arange(ploidy), (count, 1))
        tails = heads + ploidy
    else:
        points = rng.integers(1, gaps + 1, (count, ploidy))
        heads = rng.integers(2, size=(count, ploidy)) + 2 * np.arange(ploidy)
        tails = heads ^ 1
    pool = np.concatenate([g.synapses for pair in zip(firsts, seconds, strict=True) for g in pair])
    before = loci.is_synapse.nonzero()[0] < points[:, :, None, None]
    firsts_row = 2 * ploidy * np.arange(count)[:, None]
    synapses = pool.take(firsts_row + tails, axis=0)
    np.copyto(synapses, pool.take(firsts_row + heads, axis=0), where=before)
    cuts = loci.genes_before.take(points, mode="clip")
    plans = np.stack([heads, tails, cuts], axis=-1).tolist()
    children = []
    for first, second, plan, arrays in zip(firsts, seconds, plans, synapses, strict=True):
        strands = first.objects + second.objects
        objects = tuple(_join(strands[head], strands[tail], cut) for head, tail, cut in plan)
        if objects[0] is strands[0] and objects[-1] is strands[ploidy - 1]:
            objects = first.objects
        children.append(first.derive(loci, objects, arrays.copy()))
    return children


def _join(head: Strand, tail: Strand, cut: int) -> Strand:
    return head if head is tail else head[:cut] + tail[cut:]


def _mutate_strand(
    strand: Strand, mutable: dict[int, list[tuple[int, float]]], rng: np.random.Generator
) -> Strand:
    if (chances := mutable.get(id(strand))) is None:
        chances = mutable[id(strand)] = [
            (index, gene.mutation_rate)
            for index, gene in enumerate(strand)
            if gene is not None and gene.mutation_rate
        ]
    for index, rate in chances:
        if rng.random() < rate:
            old: Any = strand[index]
            new = old.mutate(rng)
            if not isinstance(new, Gene) or new.locus != old.locus:
                raise SetupError(
                    f"{type(old).__name__}.mutate must return a gene at the locus {old.locus!r}, "
                    f"not {new!r}."
                )
            strand = (*strand[:index], new, *strand[index + 1 :])
    return strand
