"""An index of who is in which bin, which is a cell or a patch of a plane.

Each bin lists its rows in order, so what is found does not depend on how the index came about. So
NumPy sorts anew for each search, while a loop keeps a hash table from one turn to the next.
"""

from typing import Any, NamedTuple

import numpy as np

from alifekit.core.engine import Kind, Phase
from alifekit.core.errors import StateError
from alifekit.core.primitives import MAX_LISTED, loop
from alifekit.core.state import Array, Search, staying

THRONG = 32  # How many of one bin a sample has.
_SIEVE = 2**12
_NOBODY = np.zeros(1, np.int64)
# The work arrays of a loop that keeps an index, in the order of `Index`.
INDEX: dict[str, Any] = {"notes": (int, 1), "table": (np.int32, 8), "bins": (int, 8)}
INDEX |= {"pool": (np.int32, 4), "homes": (int, 1)}
_SEEN, _USED, _END, _MASK, _FACTOR = range(5)  # The notes.
_KEY, _START, _COUNT, _SLOT, _ROOM = range(5)  # The fields of a bin.
_WIDTH = 5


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

    `homes` has each row's bin.
    """

    notes: Array
    table: Array
    bins: Array
    pool: Array
    homes: Array


def sought_by(search: Search, kind: Kind, moves: Array) -> Sought:
    """The argument for a loop that carries out a search among one kind."""
    is_some, is_turn = search.among is not None, kind._engine.phase is Phase.TURN
    flags = search.skips_gone, search.skips_self, search.lots is not None
    among = _NOBODY if search.among is None else search.among
    return Sought(among, is_some, *staying(kind), *flags, moves[kind.index], is_turn > is_some)


def note_moves(kind: Kind, rows: Array, moves: Array) -> None:
    """In a turn, notes in `Space.moves` that some of a kind have moved."""
    if kind._engine.phase is Phase.TURN:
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
        firsts = (search.lots.take(owners) * sizes * (sizes > THRONG)).astype(np.intp)
        which, places = spanned(firsts, np.minimum(sizes, THRONG))
        places = starts[which] + places % sizes[which]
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


def build(index: Index, sought: Sought, count: int, span: float) -> None:
    """Files the first `count` who are sought, whose keys are in `homes` and below `span`."""
    notes, bins, size = index.notes, index.bins, 16
    for place in range(0, notes[_USED], _WIDTH):
        index.table[bins[place + _SLOT]] = 0
    while 2 * size <= len(index.table):
        size *= 2
    notes[_SEEN], notes[_USED], notes[_END], notes[_MASK] = sought.moves[-1], 0, 0, size - 1
    notes[_FACTOR] = 2**16 if span <= size else 0x9E3779B1  # Few keys are their own slots.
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


def refile(index: Index, row: int, key: int) -> bool:
    """Moves a row to the bin with a key. Returns False if the index must be built anew."""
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


def rows_in(index: Index, place: int) -> tuple[int, int]:
    """Where the rows of a bin begin in the pool, and how many they are. There are none at -1."""
    if place < 0:
        return 0, 0
    return index.bins[np.uint64(place + _START)], index.bins[np.uint64(place + _COUNT)]


def are_own_slots(index: Index) -> Any:
    """Whether keys need no hashing, so that `table[key] - 1` is what `look_up` gives."""
    return index.notes[_FACTOR] == 2**16


def sampled(sought: Sought, count: int, lot: float) -> tuple[int, int]:
    """From which of a bin's rows on to take how many, going round."""
    return (int(lot * count), THRONG) if sought.samples and count > THRONG else (0, count)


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
