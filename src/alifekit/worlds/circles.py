"""Who is within a distance of a point: the search of a plane."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from alifekit.core.primitives import MAX_LISTED, loop, primitive
from alifekit.core.state import Array, Pairs, Search
from alifekit.worlds.bins import (
    INDEX,
    Index,
    Sought,
    are_own_slots,
    build,
    counts,
    gather,
    look_up,
    next_mover,
    occupants,
    refile,
    sought_by,
    spanned,
    unseen,
)

if TYPE_CHECKING:
    from alifekit.worlds.plane import PlaneSpace

_MOST_BINS = 2**20  # Along one side.
_SLACK = 1e-6  # In bins. It makes up for rounding.


class _Plane(NamedTuple):
    """With `by_reach`, bins are as wide as the longest reach, and else hold about four each."""

    width: float
    height: float
    wrap: bool
    replicas: int
    by_reach: bool


def _plane_of(space: "PlaneSpace", search: Search) -> _Plane:
    # Reaches that differ from turn to turn would need new bins in each.
    by_reach = search.is_uniform or not space.engine.in_turn
    width, height = space.size[:, 0].tolist()
    return _Plane(width, height, space.wrap, space.engine.replicas, by_reach)


def _bins(plane: _Plane, longest: float, count: int) -> tuple[int, int]:
    """How many bins there are across and down."""
    sparse = math.sqrt(4 * plane.width * plane.height * plane.replicas / count)
    side = max(longest if plane.by_reach else sparse, max(plane.width, plane.height) / _MOST_BINS)
    return max(int(plane.width / side), 1), max(int(plane.height / side), 1)


def _bin(at: Any, scale: float, bins: int) -> Any:
    return np.minimum(np.int64(at * scale), bins - 1)


def _key(x: Any, y: Any, replica: Any, plane: _Plane, across: int, down: int) -> Any:
    line = replica * down + _bin(y, down / plane.height, down)
    return line * across + _bin(x, across / plane.width, across)


def _window(at: Any, reach: Any, side: float, bins: int, wrap: bool) -> tuple[Any, Any]:
    """The first bin along one side that a reach touches, perhaps below 0, and how many it does."""
    reach, scale = np.minimum(reach, side), bins / side
    low = np.int64(np.floor((at - reach) * scale - _SLACK))
    high = np.int64(np.floor((at + reach) * scale + _SLACK))
    if not wrap:
        low, high = np.minimum(np.maximum(low, 0), bins - 1), np.minimum(high, bins - 1)
    return low, np.minimum(high + 1 - low, bins)


def _shortest(offset: Any, side: float, inverse: float) -> Any:
    """The shortest offset, given a side's length and its inverse, or 0 if it does not wrap."""
    return offset - side * np.rint(offset * inverse)


@loop(
    results={"owners": int, "seekers": int, "others": int, "gaps": (float, 2)},
    work=INDEX,
    checked=False,
    lists=True,
)
def _list_on_plane(
    rows: Array,
    origins: Array,
    own_replicas: Array,
    reaches: Array,
    lots: Array,
    points: Array,
    replicas: Array,
    sought: Sought,
    plane: _Plane,
    owners: Array,
    seekers: Array,
    others: Array,
    gaps: Array,
    total: Array,
    notes: Array,
    table: Array,
    bins: Array,
    pool: Array,
    homes: Array,
    met: Array,
) -> bool:
    index, found, end, total[0] = Index(notes, table, bins, pool, homes), 0, len(owners) - 1, 0
    size, longest = len(sought.among) if sought.is_some else len(replicas), 0.0
    if not (len(rows) and size):
        return False
    for reach in reaches:
        longest = max(longest, reach)
    (across, down), (width, height, wrap, _, _) = _bins(plane, longest, size), plane
    xs, ys, news = points[0], points[1], unseen(index, sought)
    while news > 0:
        row = next_mover(index, sought)
        key = _key(xs[row], ys[row], replicas[row], plane, across, down)
        news = news - 1 if refile(index, row, key) else -1
    if news:
        for one in range(size):
            row = sought.among[one] if sought.is_some else one
            homes[one] = _key(xs[row], ys[row], replicas[row], plane, across, down)
        build(index, sought, size, 1.0 * plane.replicas * across * down, False)
    is_plain = are_own_slots(index)
    dxs, dys, wide, high = gaps[0], gaps[1], wrap / width, wrap / height
    for one in range(len(rows)):
        x, y, reach, own, first = origins[0, one], origins[1, one], reaches[one], rows[one], found
        left, columns = _window(x, reach, width, across, wrap)
        top, lines = _window(y, reach, height, down, wrap)
        count = 0
        for line in range(top, top + lines):
            keys = (own_replicas[one] * down + _around(line, down)) * across
            for column in range(left, left + columns):
                key = keys + _around(column, across)
                place = table[np.uint64(key)] - 1 if is_plain else look_up(index, key)
                count = gather(index, sought, place, lots[one], met, count)
        for row in met[:count]:
            other, pair = np.uint64(row), np.uint64(min(found, end))
            dx = _shortest(xs[other] - x, width, wide)
            dy = _shortest(ys[other] - y, height, high)
            others[pair], dxs[pair], dys[pair] = other, dx, dy
            found += (dx * dx + dy * dy <= reach * reach) & counts(sought, other, own)
        for entry in range(np.uint64(min(first, end)), np.uint64(min(found, end))):
            owners[entry], seekers[entry] = one, own
        if found > MAX_LISTED:
            return True
    total[0] = found + (found > end)
    return found > end


def _around(number: int, bins: int) -> int:
    return number if 0 <= number < bins else number % bins


def _compiled(space: "PlaneSpace", search: Search) -> Pairs:
    table, lots = search.target.table, search.reach if search.lots is None else search.lots
    seekers = search.rows, search.places, search.replicas, _reaches(space, search), lots
    targets = table["point"], table["replica"], sought_by(search, search.target, space.moves)
    return Pairs(*_list_on_plane(*seekers, *targets, _plane_of(space, search)))


def _reaches(space: "PlaneSpace", search: Search) -> Array:
    return np.minimum(search.reach, float(space.size.sum()))


@primitive(_compiled)
def find_on_plane(space: "PlaneSpace", search: Search) -> Pairs:
    """`Space.find_neighbours` for a plane."""
    table, plane, reach = search.target.table, _plane_of(space, search), _reaches(space, search)
    rows = slice(None) if search.among is None else search.among
    if not (len(reach) and (size := len(replicas := table["replica"][rows]))):
        return Pairs(*np.zeros((3, 0), np.int64), np.zeros((2, 0)))  # type: ignore[call-arg]
    (x, y), (xs, ys) = search.places, table["point"]
    across, down = _bins(plane, float(reach.max()), size)
    left, columns = _window(x, reach, plane.width, across, plane.wrap)
    owners, lines = spanned(*_window(y, reach, plane.height, down, plane.wrap))
    which, wanted = spanned(left[owners], columns[owners])
    wanted = ((search.replicas[owners] * down + lines % down) * across)[which] + wanted % across
    keys = _key(xs[rows], ys[rows], replicas, plane, across, down)
    found, others = occupants(search, keys, wanted, owners := owners[which])
    owners = owners.take(found)
    dx = _shortest(xs.take(others) - x.take(owners), plane.width, plane.wrap / plane.width)
    dy = _shortest(ys.take(others) - y.take(owners), plane.height, plane.wrap / plane.height)
    near = (dx * dx + dy * dy <= (reach * reach).take(owners)).nonzero()[0]
    owners, gaps = owners.take(near), np.array([dx.take(near), dy.take(near)])
    return Pairs(owners, search.rows.take(owners), others.take(near), gaps)
