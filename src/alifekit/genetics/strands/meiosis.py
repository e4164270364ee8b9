"""Crossover and mutation of packed strands.

The loop is written once. The compiled engine compiles it, and NumPy's runs it as it is, with whole
stretches left to small primitives. It draws where the crossovers and the mutations of sites fall,
and not a number for each.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from alifekit.core.primitives import loop, primitive
from alifekit.core.state import Array
from alifekit.genetics.strands.loci import DOMINANCE, HIGH, LOW, RATE, STEP, WIDTH
from alifekit.genetics.strands.packing import (
    EFFECTS,
    FIELDS,
    MEIOSIS,
    OBJECT,
    SORT,
    SPLICE,
    SYNAPSE,
    WORD,
    Tables,
)


class Strands(NamedTuple):
    """Genomes by slot. The rows of their strands are `(slots, ploidy, length)`.

    Attributes:
        changed: Whether a slot has been filled since its genome was last made as an object.
        pending: Its one number is not 0 while Python has something to finish.
    """

    records: Array
    bits: Array
    effects: Array
    styles: Array
    changed: Array
    pending: Array


def _copy_each(target: Array, source: Array, start: int, stop: int) -> None:
    for entry in range(np.uint64(start), np.uint64(stop)):
        target[entry] = source[entry]


@primitive(_copy_each)
def _copy(target: Array, source: Array, start: int, stop: int) -> None:
    target[start:stop] = source[start:stop]


def _toss_each(coins: Array, count: int, rng: Any) -> None:
    for word in range(count):
        coins[word] = int(rng.random() * 2**WORD)


@primitive(_toss_each)
def _toss(coins: Array, count: int, rng: Any) -> None:
    """Fills some words with random bits."""
    coins[:count] = rng.random(count) * 2**WORD


def _mix_each_word(
    target: Array, one: Array, other: Array, coins: Array, first: int, count: int
) -> None:
    for word in range(count):
        ours, theirs = one[first + word], other[first + word]
        target[first + word] = ours ^ ((ours ^ theirs) & coins[word])


@primitive(_mix_each_word)
def _mix_words(
    target: Array, one: Array, other: Array, coins: Array, first: int, count: int
) -> None:
    span = slice(first, first + count)
    target[span] = one[span] ^ ((one[span] ^ other[span]) & coins[:count])


def _mix_each_site(
    target: Array, one: Array, other: Array, coins: Array, first: int, count: int
) -> None:
    for site in range(np.uint64(count)):
        at, coin = np.uint64(first) + site, coins[site >> np.uint64(5)] >> (site & np.uint64(31))
        ours, theirs = one[at], other[at]
        target[at] = theirs if coin & np.uint64(1) else ours


@primitive(_mix_each_site)
def _mix_sites(
    target: Array, one: Array, other: Array, coins: Array, first: int, count: int
) -> None:
    span = slice(first, first + count)
    heads = np.unpackbits(coins.view(np.uint8), None, count, "little")
    target[span] = np.where(heads, other[span], one[span])


def _take_stretch(
    genes: Strands, to: Any, source: Any, before: Array, start: int, stop: int
) -> None:
    """Copies the linked units from one rank up to another. A strand is a slot and a side."""
    records, bits, effects = genes.records, genes.bits, genes.effects
    if before[0, stop] > before[0, start]:
        _copy(records[to], records[source], before[0, start] * FIELDS, before[0, stop] * FIELDS)
    if before[1, stop] > before[1, start]:  # What it copies too much, the next stretch replaces.
        word, shift = before[1, start] // WORD, int(before[1, start] % WORD)
        kept = int(bits[to][word]) & (1 << shift) - 1
        _copy(bits[to], bits[source], word, (before[1, stop] + WORD - 1) // WORD)
        bits[to][word] = int(bits[to][word]) >> shift << shift | kept
    if before[2, stop] > before[2, start]:
        _copy(effects[to], effects[source], before[2, start], before[2, stop])


def _rank_above(hazards: Array, level: float) -> int:
    """The first linked unit whose summed hazard is above a level, or their number."""
    low, high = 0, len(hazards) - 1
    while low < high and hazards[high] > level:
        middle = (low + high) >> 1
        low, high = (low, middle) if hazards[middle] > level else (middle + 1, high)
    return high


def _cross(
    genes: Strands,
    tables: Tables,
    to: Any,
    one: Any,
    other: Any,
    cut: float,
    coins: Array,
    rng: Any,
) -> None:
    """Makes a strand of two. It starts on `one`. It changes at a `cut` or, below 0, by chance."""
    style = genes.styles[to[0]]
    hazards, tossed = tables.hazards[style], 0
    for number in range(len(tables.panels)):
        panel = tables.panels[number]
        start, words = panel[0] * FIELDS, (panel[5] + WORD - 1) // WORD
        source = one if genes.records[one][start + SORT] > 0 else other
        _copy(genes.records[to], genes.records[source], start, start + FIELDS)
        own = coins[tossed:]
        tossed += words
        if (
            words
            and tables.has_panel[style, number]
            and not (to[1] and tables.crossovers[style] == SPLICE)
        ):
            _toss(own, words, rng)
        if words and panel[1]:
            _mix_sites(
                genes.effects[to], genes.effects[one], genes.effects[other], own, panel[4], panel[5]
            )
        elif words:
            _mix_words(
                genes.bits[to], genes.bits[one], genes.bits[other], own, panel[4] // WORD, words
            )
    start, end = 0, len(hazards) - 1
    level = cut * hazards[end] if cut >= 0 else rng.standard_exponential()
    while start < end:
        stop = _rank_above(hazards, level)
        _take_stretch(genes, to, one, tables.before, start, stop)
        start, one, other = stop, other, one
        level = hazards[stop] + rng.standard_exponential() if cut < 0 and stop < end else math.inf


def mutate_synapse(record: Array, rng: Any) -> None:
    """Moves one end of a range or, 1 time in 21, scales the rate of mutation."""
    which, draw = rng.random() * 21, rng.standard_normal()
    width = abs(record[HIGH] - record[LOW] + record[STEP] * draw - record[WIDTH]) + record[WIDTH]
    if which < 10:
        record[LOW] = record[HIGH] - width
    elif which < 20:
        record[HIGH] = record[LOW] + width
    else:
        record[RATE] = min(record[RATE] * math.exp(0.3 * draw), 1.0)


def moved(value: float, step: float, low: float, high: float) -> float:
    """A number after a step, which bounces back from its limits."""
    value, span = min(max(value, low), high) + step, high - low
    if not low <= value <= high:
        if 0 < span < math.inf:  # A long step may bounce many times.
            laps = (value - low) / (2 * span)
            value = high - abs(2 * (laps - np.floor(laps)) - 1) * span
        else:
            value = 2 * (low if value < low else high) - value
    return min(max(value, low), high)


def _mutate_record(record: Array, share: float, pending: Array, rng: Any) -> None:
    """A gene that only Python can mutate is left with the negative of its sort."""
    if record[SORT] == OBJECT:
        record[SORT], pending[0] = -OBJECT, 1
    elif share and rng.random() < share:
        record[DOMINANCE] += 1 if rng.random() < 0.5 else -1
    elif record[SORT] == SYNAPSE:
        mutate_synapse(record, rng)
    else:
        step = record[STEP] * rng.standard_normal()
        record[LOW] = moved(record[LOW], step, record[WIDTH], record[HIGH])


def _mutate_each(children: Array, parents: Array, genes: Strands, tables: Tables, rng: Any) -> None:
    end = genes.records.shape[2] - len(tables.panels) * FIELDS
    for marking in (True, False):
        for number in range(len(children) if end else 0):
            child = children[number]
            for side in range(genes.records.shape[1] if parents[0, number] >= 0 else 0):
                strand = genes.records[child, side]
                for start in range(np.uint64(0), np.uint64(end), np.uint64(FIELDS)):
                    record = strand[start:]
                    if marking and record[RATE] > 0 and rng.random() < record[RATE]:
                        record[SORT] = -record[SORT]
                    elif not marking and record[SORT] < 0:
                        record[SORT] = -record[SORT]
                        _mutate_record(
                            record, tables.shares[genes.styles[child]], genes.pending, rng
                        )


@primitive(_mutate_each)
def _mutate(children: Array, parents: Array, genes: Strands, tables: Tables, rng: Any) -> None:
    """Mutates the records of those who have parents. Each allele has a rate of its own."""
    bred, end = children[parents[0] >= 0], genes.records.shape[2] - len(tables.panels) * FIELDS
    rates = genes.records[:, :, RATE:end:FIELDS][bred]
    hits = rates > 0
    hits[hits] = rng.random(np.count_nonzero(hits)) < rates[hits]
    rows, sides, numbers = hits.nonzero()
    shares = tables.shares[genes.styles[slots := bred[rows]]].tolist()
    places = slots[:, None], sides[:, None], numbers[:, None] * FIELDS + np.arange(FIELDS)
    for record, share in zip(records := genes.records[places].tolist(), shares, strict=True):
        _mutate_record(record, share, genes.pending, rng)
    if records:
        genes.records[places] = records


def _mutate_sites(genes: Strands, to: Any, panel: Array, sites: Array, rng: Any) -> None:
    """The gaps between mutations are geometric. A `STEP` below 0 leaves them to Python."""
    record = genes.records[to][panel[0] * FIELDS :]
    if not record[RATE] > 0:
        return
    gap = -1 / math.log1p(-record[RATE]) if record[RATE] < 1 else 0.0
    site = np.floor(gap * rng.standard_exponential())
    while site < panel[3]:
        at = int(sites[panel[2] + int(site)])
        if record[STEP] < 0:
            record[SORT], genes.pending[0] = -record[SORT], 1
            return
        if record[SORT] == EFFECTS:
            genes.effects[to][at] = (
                np.float64(genes.effects[to][at]) + record[STEP] * rng.standard_normal()
            )
        else:
            genes.bits[to][at // WORD] = int(genes.bits[to][at // WORD]) ^ 1 << at % WORD
        site += 1 + np.floor(gap * rng.standard_exponential())


def _words(
    children: Any, sources: Any, parents: Any, draws: bool, genes: Any, tables: Tables, rng: Any
) -> int:
    return int((tables.panels[:, 5] // WORD + 1).sum()) + 1


@loop(changes="genes", work={"coins": (np.uint32, _words)}, checked=False)
def _breed_each(
    children: Array,
    sources: Array,
    parents: Array,
    draws: bool,
    genes: Strands,
    tables: Tables,
    rng: Any,
    coins: Array,
) -> None:
    """If founders have something to draw, it is left pending."""
    ploidy = genes.records.shape[1]
    for number in range(len(children)):
        child, first, second = children[number], sources[0, number], sources[1, number]
        if first < 0:
            continue
        style = genes.styles[first]
        style = style if second < 0 else tables.crosses[style, genes.styles[second]]
        genes.styles[child], genes.changed[child], crossover = style, True, tables.crossovers[style]
        cut = rng.random() if crossover == SPLICE and second >= 0 else -1.0
        for side in range(ploidy):
            to, one, other = (child, side), (first, side), (second, side)
            if second < 0:
                _copy(genes.records[to], genes.records[one], 0, genes.records.shape[2])
                if len(tables.panels):
                    _copy(genes.bits[to], genes.bits[one], 0, genes.bits.shape[2])
                    _copy(genes.effects[to], genes.effects[one], 0, genes.effects.shape[2])
            else:
                if crossover != SPLICE:
                    if ploidy == 2:
                        one, other = (sources[side, number], 0), (sources[side, number], 1)
                    one, other = (one, other) if rng.random() < 0.5 else (other, one)
                    cut = -1.0 if crossover == MEIOSIS else rng.random()
                _cross(genes, tables, to, one, other, cut, coins, rng)
            for panel in range(len(tables.panels) if parents[0, number] >= 0 else 0):
                _mutate_sites(genes, to, tables.panels[panel], tables.sites, rng)
        if draws and parents[0, number] < 0:
            genes.pending[0] = 1
    _mutate(children, parents, genes, tables, rng)


@primitive(_breed_each)
def breed(
    children: Array,
    sources: Array,
    parents: Array,
    draws: bool,
    genes: Strands,
    tables: Tables,
    rng: Any,
) -> None:
    """See `GenomeStore.breed`. A batch of clones without panels is copied at once."""
    if len(tables.panels) or (sources[1] >= 0).any() or (parents[0] < 0).any():
        _breed_each(children, sources, parents, draws, genes, tables, rng)
        return
    genes.records[children], genes.changed[children] = genes.records[sources[0]], True
    genes.styles[children] = genes.styles[sources[0]]
    _mutate(children, parents, genes, tables, rng)
