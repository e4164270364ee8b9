"""Fair draws among those who want the same thing. Each rival draws a lot, and the lowest wins."""

from typing import Any, NamedTuple

import numpy as np

from alifekit.core.primitives import loop, primitive
from alifekit.core.state.arrays import Array

# The work arrays of `mark_losers`.
CONTEST = {"slots": (np.int32, 8), "firsts": (np.int32, 2), "lots": (float, 1)}
_SIEVE = 2**14


class Claims(NamedTuple):
    """What one population claims: for each creature a key or -1, and two arrays to zero."""

    keys: Array
    route: Array
    success: Array


def losers_among(keys: Array, rng: np.random.Generator) -> Array:
    """The indices of all claims but one on each key."""
    ordered = np.sort(keys)
    if not len(shared := ordered[1:][ordered[1:] == ordered[:-1]]):
        return np.zeros(0, np.intp)
    (sieve := np.zeros(_SIEVE, bool))[shared & (_SIEVE - 1)] = True  # It spares most the search.
    likely = keys.take(rivals := sieve.take(keys & (_SIEVE - 1)).nonzero()[0])
    rivals = rivals[shared.take(shared.searchsorted(likely), mode="clip") == likely]
    order = rivals.take(np.lexsort((rng.random(len(rivals)), keys.take(rivals))))
    losers: Array = order[1:][keys.take(order[1:]) == keys.take(order[:-1])]
    return losers


def mark_losers(
    keys: Array, rng: Any, lost: Array, slots: Array, firsts: Array, lots: Array
) -> int:
    """The loop of `losers_among`. It marks them in `lost`, and says whether there are any."""
    count, size, found = len(keys), 16, 0
    while size < 4 * count:
        size *= 2
    slots[:size] = -1  # A hash table of the first claim on each key.
    for claim in range(count):
        slot = (int(keys[claim]) * 0x9E3779B1 >> 16) & (size - 1)
        while slots[slot] >= 0 and keys[slots[slot]] != keys[claim]:
            slot = (slot + 1) & (size - 1)
        if slots[slot] < 0:
            slots[slot], firsts[claim], lost[claim] = claim, claim, False
        else:
            firsts[claim], lost[claim], lost[slots[slot]], found = slots[slot], True, True, 1
    best = firsts[count:]  # By first claim, the one with the lowest lot so far.
    for claim in range(count * found):
        if lost[claim]:
            first, lots[claim] = firsts[claim], rng.random()
            if claim == first or lots[claim] < lots[best[first]]:
                best[first] = claim
    for claim in range(count * found):
        if lost[claim]:
            lost[claim] = best[firsts[claim]] != claim
    return found


@loop(results={"lost": bool}, work=CONTEST, checked=False)
def _contest(keys: Array, rng: Any, lost: Array, slots: Array, firsts: Array, lots: Array) -> None:
    mark_losers(keys, rng, lost, slots, firsts, lots)


@primitive(_contest)
def contest(keys: Array, rng: np.random.Generator) -> Array:
    """A mask of those who lose the draw for a key that others want too, `(n,)`."""
    lost = np.zeros(len(keys), bool)
    lost[losers_among(keys, rng)] = True
    return lost


@loop(
    changes="groups",
    work={"keys": (int, 1), "rows": (np.int32, 1), "ends": (int, lambda groups, _: len(groups))}
    | {"lost": (bool, 1), **CONTEST},
    checked=False,
)
def _fail_losers(
    groups: tuple[Claims, ...],
    rng: Any,
    keys: Array,
    rows: Array,
    ends: Array,
    lost: Array,
    slots: Array,
    firsts: Array,
    lots: Array,
) -> None:
    count = start = 0
    for number, group in enumerate(groups):
        for row in range(len(group.keys)):
            keys[count], rows[count] = group.keys[row], row
            count += group.keys[row] >= 0
        ends[number] = count
    if mark_losers(keys[:count], rng, lost, slots, firsts, lots):
        for number, group in enumerate(groups):
            for claim in range(start, ends[number]):
                if lost[claim]:
                    group.route[rows[claim]], group.success[rows[claim]] = 0, False
            start = ends[number]


@primitive(_fail_losers)
def fail_losers(groups: tuple[Claims, ...], rng: np.random.Generator) -> None:
    """Holds one contest among several populations, and zeroes the losers' entries."""
    claimants = [(group.keys >= 0).nonzero()[0] for group in groups]
    keys = [group.keys.take(rows) for group, rows in zip(groups, claimants, strict=True)]
    losers = losers_among(keys[0] if len(keys) == 1 else np.concatenate(keys), rng)
    for group, rows in zip(groups, claimants, strict=True) if len(losers) else ():
        ours = losers < len(rows)
        lost, losers = rows.take(losers[ours]), losers[~ours] - len(rows)
        group.route[lost] = group.success[lost] = False
