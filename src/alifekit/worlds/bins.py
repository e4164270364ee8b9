"""An index of who is in which bin, which is a cell or a patch of a plane.

Each bin lists its rows in order, so what is found does not depend on how the index came about. So
NumPy sorts anew for each search, while a loop keeps a hash table from one turn to the next.
"""

from typing import Any, NamedTuple

import numpy as np

from alifekit.core.engine import Kind
from alifekit.core.errors import StateError
from alifekit.core.primitives import MAX_LISTED, loop
from alifekit.core.state import Array, Search, staying

THRONG = 32  # How many of one bin a sample has.
_SIEVE, _PRIME = 2**12, 2**31 - 1
_NOBODY = np.zeros(1, np.int64)
# The work arrays of a loop that keeps an index, in the order of `Index`, and one for `gather`.
INDEX: dict[str, Any] = {"notes": (int, 1), "table": (np.int32, 8), "bins": (int, 8)}
INDEX |= {"pool": (np.int32, 4), "homes": (int, 1), "met": (np.int32, 5)}
_SEEN, _USED, _END, _MASK, _FACTOR, _SEATED = range(6)  # The notes.
_KEY, _START, _COUNT, _SLOT, _ROOM = range(5)  # The fields of a bin.
_WIDTH, _FEW = 5, 4


class Sought(NamedTuple):
    """Whom a loop looks for. See `Search`.

    Attributes:
        among: Their rows, if `is_some`.
        states: A column that has the value `staying` for those who are not gone.
        moves: Their kind's row of `Space.moves`.
        keeps: Whether the index of the last call can be brought up to date from that.
    """

    among: Array
    is_some: bool
    states: Array
    staying: int
    skips_gone: bool
    skips_self: bool
    samples: bool
    moves: Array
    keeps: bool


class Index(NamedTuple):
    """A hash `table` of 1 more than each bin's place in `bins`, whose rows lie in the `pool`.

    `homes` has each row's bin. If each is `alone` in its bin, there are no `bins`: the `table` has
    1 more than the row itself, and the `pool` has each one's key.
    """

    notes: Array
    table: Array
    bins: Array
    pool: Array
    homes: Array


def sought_by(search: Search, kind: Kind, moves: Array) -> Sought:
    """The argument for a loop that carries out a search among one kind."""
    is_some, is_turn = search.among is not None, kind._engine.in_turn
    flags = search.skips_gone, search.skips_self, search.lots is not None
    among = _NOBODY if search.among is None else search.among
    return Sought(among, is_some, *staying(kind), *flags, moves[kind.index], is_turn > is_some)


def note_moves(kind: Kind, rows: Array, moves: Array) -> None:
    """In a turn, notes in `Space.moves` that some of a kind have moved."""
    if kind._engine.in_turn:
        _note(np.array(rows), moves[kind.index])


@loop(changes="moves", checked=False)
def _note(rows: Array, moves: Array) -> None:
    for row in rows:
        moves[np.uint32(moves[-1]) % np.uint32(len(moves) - 1)] = row
        moves[-1] += 1


# On NumPy


def spanned(starts: Array, sizes: Array) -> tuple[Array, Array]:
    """Every whole number within some spans, after the number of its span."""
    check_pairs(total := int(sizes.sum()))
    which = np.arange(len(sizes)).repeat(sizes)
    return which, (starts - sizes.cumsum() + sizes)[which] + np.arange(total)


def check_pairs(count: int) -> None:
    """Refuses a search that is too large, before any memory is spent on it."""
    if count > MAX_LISTED:
        raise StateError(
            f"A search for neighbours would have to try {count:,} pairs. The limit is "
            f"{MAX_LISTED:,}: use a shorter reach, or sample=True."
        )


def occupants(search: Search, keys: Array, wanted: Array, owners: Array) -> tuple[Array, Array]:
    """Who is in some bins.

    Args:
        search: The search.
        keys: The bin of each who is sought.
        wanted: The bins to look into.
        owners: The seeker who looks into each.

    Returns:
        For each who is found, the place of its bin in `wanted`, and its row.
    """
    if len(wanted) < min(len(keys), _SIEVE) // 8:  # As in a turn. Most need not be sorted then.
        (sieve := np.zeros(_SIEVE, bool))[wanted & (_SIEVE - 1)] = True
        likely = sieve.take(keys & (_SIEVE - 1)).nonzero()[0]
        order = likely.take(keys.take(likely).argsort(kind="stable"))
    else:
        order = keys.argsort(kind="stable")
    ordered = keys.take(order)
    starts = ordered.searchsorted(wanted)
    sizes = ordered.searchsorted(wanted, "right") - starts
    if search.lots is None or sizes.max(initial=0) <= THRONG:
        which, places = spanned(starts, sizes)
    else:
        which, places = spanned(0 * starts, np.minimum(sizes, THRONG))
        picks = np.empty((THRONG, (is_throng := sizes > THRONG).sum()), np.int64)
        _pick_some(
            picks, sizes[is_throng], (search.lots[owners[is_throng]] * _PRIME).astype(np.int64)
        )
        places[is_throng[which]] = picks.T.ravel()
        places += starts[which]
    rows = order.take(places) if search.among is None else search.among.take(order.take(places))
    states, value = staying(search.target)
    kept = (states.take(rows) == value) | (not search.skips_gone)
    if search.skips_self:
        kept &= rows != search.rows.take(owners.take(which))
    return which[kept], rows[kept]


# In a loop


def unseen(index: Index, sought: Sought) -> int:
    """How many moves the index has yet to hear of, or -1 if it must be built anew."""
    count = sought.moves[-1] - index.notes[_SEEN]
    return count if sought.keeps and count < len(sought.moves) else -1


def next_mover(index: Index, sought: Sought) -> int:
    """The row of the first of those moves, which from now on counts as heard of."""
    index.notes[_SEEN] += 1
    place = np.uint32(index.notes[_SEEN] - 1) % np.uint32(len(sought.moves) - 1)
    return sought.moves[place]  # type: ignore[no-any-return]


def build(index: Index, sought: Sought, count: int, span: float, may_seat: bool) -> None:
    """Files the first `count` who are sought, whose keys are in `homes` and below `span`."""
    notes, bins, size = index.notes, index.bins, 16
    _unseat(index)
    for place in range(0, notes[_USED], _WIDTH):
        index.table[bins[place + _SLOT]] = 0
    while 2 * size <= len(index.table):
        size *= 2
    notes[_SEEN], notes[_USED], notes[_END], notes[_MASK] = sought.moves[-1], 0, 0, size - 1
    notes[_FACTOR] = 2**16 if span <= size else 0x9E3779B1  # Few keys are their own slots.
    for one in range(count if may_seat and span <= size else 0):
        key = index.homes[one]
        if index.table[key]:
            _unseat(index)
            break
        index.table[key] = 1 + (sought.among[one] if sought.is_some else one)
        index.pool[one], notes[_SEATED] = key, one + 1
    if alone(index):
        return
    for one in range(count):
        index.homes[one] = place = _bin_for(index, index.homes[one])
        bins[place + _ROOM] += 1
    for place in range(0, notes[_USED], _WIDTH):
        bins[place + _START] = notes[_END]
        notes[_END] += bins[place + _ROOM]
    for one in range(count):
        place = index.homes[one]
        row = sought.among[one] if sought.is_some else one
        index.pool[bins[place + _START] + bins[place + _COUNT]] = row
        bins[place + _COUNT] += 1


def alone(index: Index) -> Any:
    """Whether no two share a bin, so that `table[key] - 1` is the row with that key, or -1."""
    return index.notes[_SEATED] > 0


def _unseat(index: Index) -> None:
    for key in index.pool[: index.notes[_SEATED]]:
        index.table[key] = 0
    index.notes[_SEATED] = 0


def refile(index: Index, row: int, key: int) -> bool:
    """Moves a row to the bin with a key. Returns False if the index must be built anew."""
    if alone(index):
        index.table[index.pool[row]] = 0
        if index.table[key]:
            return False
        index.table[key], index.pool[row] = row + 1, key
        return True
    notes, bins, pool, old = index.notes, index.bins, index.pool, index.homes[row]
    if bins[old + _KEY] == key:
        return True
    if notes[_USED] + _WIDTH > len(bins):
        return False
    bins[old + _COUNT] -= 1
    for at in range(bins[old + _START], bins[old + _START] + bins[old + _COUNT]):
        pool[at] = pool[at + (pool[at] >= row)]
    index.homes[row] = new = _bin_for(index, key)
    count = bins[new + _COUNT]
    if count == bins[new + _ROOM]:  # It moves to the end of the pool, with room to spare.
        if notes[_END] + 2 * count + 1 > len(pool):
            return False
        for one in range(count):
            pool[notes[_END] + one] = pool[bins[new + _START] + one]
        bins[new + _START], bins[new + _ROOM] = notes[_END], 2 * count + 1
        notes[_END] += 2 * count + 1
    at, bins[new + _COUNT] = bins[new + _START] + count, count + 1
    while at > bins[new + _START] and pool[at - 1] > row:
        pool[at], at = pool[at - 1], at - 1
    pool[at] = row
    return True


def look_up(index: Index, key: int) -> int:
    """The place of the bin with a key, or -1."""
    return index.table[_slot_of(index, key)] - 1  # type: ignore[no-any-return]


def gather(index: Index, sought: Sought, place: int, lot: float, rows: Array, count: int) -> int:
    """Adds a bin's rows, or a sample, to the first `count` `rows`, and returns their number.

    A `place` of -1 has none. The first few are copied even if they are not there, since no branch
    can foresee how many are.
    """
    pool, known = index.pool, max(place, 0)
    start = int(index.bins[np.uint64(known + _START)])
    size = np.int64(index.bins[np.uint64(known + _COUNT)] * (place >= 0))
    for one in range(_FEW):
        rows[np.uint64(count + one)] = pool[np.uint64(min(start + one, len(pool) - 1))]
    if sought.samples and size > THRONG:
        _pick_some(rows[count : count + THRONG], size, int(lot * _PRIME))
        for one in range(count, count + THRONG):
            rows[one] = pool[start + rows[one]]
        return count + THRONG
    for one in range(_FEW, size):
        rows[np.uint64(count + one)] = pool[np.uint64(start + one)]
    return count + int(size)


def _pick_some(picks: Array, sizes: Any, seeds: Any) -> None:
    """Fills `(THRONG, ...)` with different numbers below `sizes`, by Floyd's algorithm."""
    for one in range(THRONG):
        last = sizes - THRONG + one
        pick = scrambled(one, seeds) % (last + 1)
        is_taken = pick < 0
        for earlier in range(one):
            is_taken = is_taken | (picks[earlier] == pick)
        picks[one] = pick + (last - pick) * is_taken


def scrambled(numbers: Any, seeds: Any) -> Any:
    """A hash of whole numbers, which like the `seeds` is below 2 to the power of 31."""
    mixed = (numbers % _PRIME * 48271 + seeds) % _PRIME
    mixed = (mixed * mixed + seeds) % _PRIME
    return (mixed * mixed + seeds) % _PRIME * mixed % _PRIME


def are_own_slots(index: Index) -> Any:
    """Whether keys need no hashing, so that `table[key] - 1` is what `look_up` gives."""
    return index.notes[_FACTOR] == 2**16


def counts(sought: Sought, other: Any, own: int) -> Any:
    """Whether one who has been found is a neighbour of the seeker in the row `own`."""
    is_there = (sought.states[other] == sought.staying) | (not sought.skips_gone)
    return is_there & ((np.int64(other) != own) | (not sought.skips_self))


def _slot_of(index: Index, key: int) -> Any:
    mask = int(index.notes[_MASK])
    slot = (int(key) * int(index.notes[_FACTOR]) >> 16) & mask
    while not are_own_slots(index) and index.table[np.uint64(slot)]:
        if index.bins[np.uint64(index.table[np.uint64(slot)] - 1)] == key:
            break
        slot = (slot + 1) & mask
    return np.uint64(slot)


def _bin_for(index: Index, key: int) -> int:
    """The place of the bin with a key, which is added if there is none."""
    slot, bins = _slot_of(index, key), index.bins
    if not index.table[slot]:
        place = index.notes[_USED]
        index.table[slot], index.notes[_USED] = place + 1, place + _WIDTH
        bins[place + _KEY], bins[place + _SLOT] = key, slot
        bins[place + _START] = bins[place + _COUNT] = bins[place + _ROOM] = 0
    return index.table[slot] - 1  # type: ignore[no-any-return]
