"""Crossover and mutation of packed strands. It draws where they fall, and not a number a locus.

The loop is written once. The compiled engine compiles it, and NumPy's runs it as it is, with whole
stretches left to the small primitives at the top.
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
    span, heads = (
        slice(first, first + count),
        np.unpackbits(coins.view(np.uint8), None, count, "little"),
    )
    target[span] = np.where(heads, other[span], one[span])


def _scan(strand: Array, start: int, stop: int, draw: float) -> int:
    spared = 1.0
    for record in range(start, stop):
        rate = strand[np.uint64(record * FIELDS + RATE)]
        spared *= 1 - rate if rate > 0 else 1.0
        if spared < draw:
            return record
    return stop


@primitive(_scan)
def _next_mutant(strand: Array, start: int, stop: int, draw: float) -> int:
    """The first record that mutates, or `stop`, by one number from 0 up to 1."""
    spared = np.fmin(1 - strand[start * FIELDS + RATE : stop * FIELDS : FIELDS], 1).cumprod()
    return start + int(np.count_nonzero(spared >= draw))


def _take_stretch(
    genes: Strands, to: Any, source: Any, before: Array, start: int, stop: int
) -> None:
    """Copies the linked units from one rank up to another. A strand is a slot and a side."""
    records, bits, effects = genes.records, genes.bits, genes.effects
    if before[0, stop] > before[0, start]:
        _copy(records[to], records[source], before[0, start] * FIELDS, before[0, stop] * FIELDS)
    if before[1, stop] > before[1, start]:  # What it copies too much, the next stretch replaces.
        word, low = before[1, start] // WORD, (1 << int(before[1, start] % WORD)) - 1
        kept = int(bits[to][word]) & low
        _copy(bits[to], bits[source], word, (before[1, stop] + WORD - 1) // WORD)
        bits[to][word] = (
            int(bits[to][word]) >> int(before[1, start] % WORD) << int(before[1, start] % WORD)
            | kept
        )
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
    """Makes a strand of two. It begins with `one`, and changes at a `cut` or, below 0, by chance."""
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
    which, draw = int(rng.random() * 21), rng.standard_normal()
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


def _mutate(genes: Strands, tables: Tables, to: Any, rng: Any) -> None:
    """A gene that only Python can mutate gets the negative of its sort."""
    strand, share = genes.records[to], tables.shares[genes.styles[to[0]]]
    count = len(strand) // FIELDS - len(tables.panels)
    number = _next_mutant(strand, 0, count, rng.random())
    while number < count:
        record = strand[number * FIELDS :]
        if record[SORT] == OBJECT:
            record[SORT], genes.pending[0] = -OBJECT, 1
        elif share and rng.random() < share:
            record[DOMINANCE] += 1 if rng.random() < 0.5 else -1
        elif record[SORT] == SYNAPSE:
            mutate_synapse(record, rng)
        else:
            step = record[STEP] * rng.standard_normal()
            record[LOW] = moved(record[LOW], step, record[WIDTH], record[HIGH])
        number = _next_mutant(strand, number + 1, count, rng.random())
    for number in range(len(tables.panels)):
        panel = tables.panels[number]
        record = strand[panel[0] * FIELDS :]
        if record[RATE] > 0:
            _mutate_sites(genes, to, record, tables.sites[panel[2] : panel[2] + panel[3]], rng)


def _mutate_sites(genes: Strands, to: Any, record: Array, sites: Array, rng: Any) -> None:
    """The gaps between mutations are geometric. A `STEP` below 0 leaves them to Python."""
    gap = -1 / math.log1p(-record[RATE]) if record[RATE] < 1 else 0.0
    site = np.floor(gap * rng.standard_exponential())
    while site < len(sites):
        at = int(sites[int(site)])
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
def breed(
    children: Array,
    sources: Array,
    parents: Array,
    draws: bool,
    genes: Strands,
    tables: Tables,
    rng: Any,
    coins: Array,
) -> None:
    """See `GenomeStore.breed`. If founders have something to draw, it is left pending."""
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
                _copy(genes.bits[to], genes.bits[one], 0, genes.bits.shape[2])
                _copy(genes.effects[to], genes.effects[one], 0, genes.effects.shape[2])
            else:
                if crossover != SPLICE:
                    if ploidy == 2:
                        one, other = (sources[side, number], 0), (sources[side, number], 1)
                    one, other = (one, other) if rng.random() < 0.5 else (other, one)
                    cut = -1.0 if crossover == MEIOSIS else rng.random()
                _cross(genes, tables, to, one, other, cut, coins, rng)
            if parents[0, number] >= 0:
                _mutate(genes, tables, to, rng)
            elif draws:
                genes.pending[0] = 1
