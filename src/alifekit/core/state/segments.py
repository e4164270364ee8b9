"""Primitives on a list of pairs. Each pair has an owner, and an owner's pairs lie side by side."""

from typing import Any

import numpy as np

from alifekit.core.primitives import loop, primitive
from alifekit.core.state.arrays import Array

SUM, MEAN, MIN, MAX, COUNT = range(5)


def _like_the_last(*arguments: Any) -> Any:
    return arguments[-1].dtype, (len(arguments[-1]),)


@loop(results={"found": _like_the_last}, checked=False)
def _spread(owners: Array, values: Array, found: Array) -> None:
    for line in range(len(values)):
        for pair in range(len(owners)):
            found[line, pair] = values[line, np.uint64(owners[pair])]


@primitive(_spread)
def spread(owners: Array, values: Array) -> Array:
    """For each pair its owner's entry of `(rows, n)` values."""
    return values.take(owners, axis=1)


def _end_of(owners: Array, first: int) -> int:
    """Where the pairs of one owner end, given its first."""
    stop = first + 1
    while stop < len(owners) and owners[np.uint64(stop)] == owners[np.uint64(first)]:
        stop += 1
    return stop


@loop(results={"found": _like_the_last}, checked=False)
def _reduce(
    like: Array, owners: Array, how: int, default: Any, values: Array, found: Array
) -> bool:
    for line in range(len(values)):
        for one in range(len(like)):
            found[line, one] = default
    first, is_odd = 0, False
    while first < len(owners):
        stop = len(owners) if len(like) == 1 else _end_of(owners, first)
        for line in range(len(values)):
            total = values[line, first]
            if how == COUNT:
                total = stop - first
            elif how <= MEAN:
                total += 0  # NumPy starts from 0, which turns -0.0 into 0.0.
                for pair in range(np.uint64(first + 1), np.uint64(stop)):
                    total += values[line, pair]
            else:
                for pair in range(np.uint64(first), np.uint64(stop)):
                    is_odd |= values[line, pair] != values[line, pair]
                    if values[line, pair] > total if how == MAX else values[line, pair] < total:
                        total = values[line, pair]
                total += 0
            found[line, owners[first]] = total
            if how == MEAN:
                found[line, owners[first]] /= stop - first
        first = stop
    return is_odd


@primitive(_reduce)
def reduced(like: Array, owners: Array, how: int, default: Any, values: Array) -> Array:
    """The sum, mean, least, greatest or number of `(rows, pairs)` values for each of `like`."""
    found = np.full((len(values), len(like)), default)
    if not len(owners):
        return found
    if how == COUNT:
        return np.bincount(owners, minlength=len(like))[None]
    firsts = _firsts(owners)
    if how > MEAN or values.dtype.kind != "f":
        ufunc = {SUM: np.add, MIN: np.minimum, MAX: np.maximum}[how]
        with np.errstate(invalid="ignore"):
            found[:, owners[firsts]] = ufunc.reduceat(values, firsts, axis=1) + 0
        return found
    counts, having = np.diff(firsts, append=len(owners)) if how == MEAN else 1, owners[firsts]
    for line, terms in zip(found, values, strict=True):  # Only `bincount` adds strictly in order.
        line[having] = np.bincount(owners, terms)[having] / counts
    return found


def _firsts(owners: Array) -> Array:
    """Each owner's first pair."""
    (is_first := np.ones(len(owners), bool))[1:] = owners[1:] != owners[:-1]
    return is_first.nonzero()[0]


@loop(results={"kept": bool}, checked=False)
def _choose_best(owners: Array, scores: Array, lots: Array, kept: Array) -> None:
    first = 0
    while first < len(owners):
        stop, ties = _end_of(owners, first), 0
        kept[first:stop] = True
        for line in range(len(scores)):
            best, ties = -np.inf, 0
            for pair in range(np.uint64(first), np.uint64(stop)):
                best = max(best, scores[line, pair] if kept[pair] else -np.inf)
            for pair in range(np.uint64(first), np.uint64(stop)):
                kept[pair] &= scores[line, pair] == best
                ties += kept[pair]
        pick = int(lots[owners[first]] * ties)
        for pair in range(np.uint64(first), np.uint64(stop)):
            kept[pair], pick = kept[pair] and pick == 0, pick - kept[pair]
        first = stop


@primitive(_choose_best)
def best_of(owners: Array, scores: Array, lots: Array) -> Array:
    """A mask of each owner's best pair by `(rows, pairs)` scores, and then by its lot."""
    left, kept = np.arange(len(owners)), np.zeros(len(owners), bool)
    for line in scores:
        np.maximum.at(best := np.full(len(lots), -np.inf), owners[left], line[left])
        left = left[line[left] == best[owners[left]]]
    ties = np.diff(firsts := _firsts(owners[left]), append=len(left))
    kept[left[firsts + (lots[owners[left[firsts]]] * ties).astype(np.intp)]] = True
    return kept


def _slot_of(key: int, keys: Array, size: int) -> int:
    """Where a key is in a hash table, to which it is added if need be."""
    slot = (int(key) * 0x9E3779B1 >> 16) & (size - 1)
    while keys[slot] >= 0 and keys[slot] != key:
        slot = (slot + 1) & (size - 1)
    keys[slot] = key
    return slot


@loop(
    results={"kept": bool},
    work={"keys": (int, 8), "lowest": (np.int32, 8), "ends": (np.int32, 2), "left": (np.int32, 1)},
    checked=False,
)
def _match(
    ones: Array,
    others: Array,
    lots: Array,
    kept: Array,
    keys: Array,
    lowest: Array,
    ends: Array,
    left: Array,
) -> None:
    """`lowest` has each one's earliest pair so far, -1 for none, or -2 once it is taken."""
    count, size = len(ones), 1
    while size < 4 * count:
        size *= 2
    keys[:size] = -1
    for pair in range(count):
        kept[pair] = False
        ends[2 * pair] = _slot_of(ones[pair], keys, size)
        ends[2 * pair + 1] = _slot_of(others[pair], keys, size)
    count = 0
    for pair in range(len(ones)):
        left[count] = pair
        count += ones[pair] != others[pair]
    while count:
        for pair in left[:count]:
            lowest[ends[2 * pair]] = lowest[ends[2 * pair + 1]] = -1
        for pair in left[:count]:
            for end in ends[2 * pair : 2 * pair + 2]:
                if lowest[end] < 0 or lots[pair] < lots[lowest[end]]:
                    lowest[end] = pair
        for pair in left[:count]:
            if lowest[ends[2 * pair]] == pair == lowest[ends[2 * pair + 1]]:
                kept[pair], lowest[ends[2 * pair]], lowest[ends[2 * pair + 1]] = True, -2, -2
        tried, count = count, 0
        for pair in left[:tried]:
            left[count] = pair
            count += lowest[ends[2 * pair]] != -2 and lowest[ends[2 * pair + 1]] != -2


@primitive(_match)
def matched(ones: Array, others: Array, lots: Array) -> Array:
    """A mask of the pairs of keys that are kept if they come up in the order of their lots."""
    kept = np.zeros(len(ones), bool)
    left = lots.argsort(kind="stable")
    if not len(left := left[(ones != others)[left]]):
        return kept
    ends = np.stack([ones[left], others[left]])
    lowest = np.empty(ends.max() + 1, np.intp)
    while len(left):  # A pair that is the earliest of both its members is sure to be kept.
        lowest[ends], places = len(left), np.arange(len(left))
        np.minimum.at(lowest, ends.ravel(), np.concatenate([places, places]))
        won = (lowest[ends] == places).all(axis=0)
        kept[left[won]], lowest[ends[:, won]] = True, -1
        free = (lowest[ends] >= 0).all(axis=0)
        left, ends = left[free], ends[:, free]
    return kept
