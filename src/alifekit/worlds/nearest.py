"""The compiled form of the search for each one's nearest target on a plane."""

from typing import Any, NamedTuple

import numpy as np

from alifekit.core.primitives import loop
from alifekit.core.state import Array

Points = tuple[Array, Array]  # Coordinates `(2, n)`, and each one's replica.


class Nearest(NamedTuple):
    """What each searcher found.

    Attributes:
        rows: The target's row, or -1, `(n,)`.
        offsets: The shortest way to it, across the seam if need be, `(2, n)`; 0 if there is none.
        distances: Its length, `(n,)`; infinity if there is none.
    """

    rows: Array
    offsets: Array
    distances: Array


class _Plane(NamedTuple):
    width: float
    height: float
    wrap: bool
    replicas: int


class _Searchers(NamedTuple):
    """For each: its place, its reach, its row or -1, its heading and the least cosine it sees."""

    point: Array
    replica: Array
    radius: Array
    row: Array
    cosine: Array
    sine: Array
    least: Array


def compiled_nearest(
    search: Any, ours: Points, theirs: Points, radius: Any, own_rows: Any, cone: Any, lots: Any
) -> Nearest:
    """Takes the arguments of `NearestSearch.nearest`. It leaves ties to NumPy."""
    count, (width, height) = len(ours[1]), search._size[:, 0].tolist()
    view: Any = (0, 0, 0) if cone is None else (np.cos(cone[0]), np.sin(cone[0]), cone[1])
    radii, *view = (np.full(count, one, float) for one in (radius, *view))
    searchers = _Searchers(
        *ours, radii, np.full(count, -1) if own_rows is None else own_rows, *view
    )
    plane = _Plane(width, height, search._wrap, search._replicas)
    return Nearest(*_search(searchers, *theirs, plane))


def _bin(at: float, side: float, bins: int) -> int:
    return min(int(at * (bins / side)), bins - 1)


def _around(number: int, bins: int) -> int:
    return number + bins * (number < 0) - bins * (number >= bins)


def _across(offset: float, side: tuple[float, float]) -> float:
    """The shortest offset, given a side's length and its inverse, or 0 if it does not wrap."""
    return offset - side[0] * np.rint(offset * side[1])  # type: ignore[no-any-return]


@loop(
    results={"rows": int, "offsets": (float, 2), "gaps": float},
    work={"order": (int, 1), "xs": (float, 1), "ys": (float, 1), "aways": (float, 1)}
    | {"many": (int, 1), "few": (int, lambda ours, points, replicas, plane: plane.replicas + 2)},
    checked=False,
)
def _search(
    ours: _Searchers,
    points: Array,
    replicas: Array,
    plane: _Plane,
    rows: Array,
    offsets: Array,
    gaps: Array,
    order: Array,
    xs: Array,
    ys: Array,
    aways: Array,
    many: Array,
    few: Array,
) -> bool:
    (width, height, wrap, copies), targets, reach = plane, len(replicas), 0.0
    for row in range(len(rows)):
        rows[row], offsets[0, row], offsets[1, row], gaps[row] = -1, 0, 0, np.inf
        inside = 0 <= ours.point[0, row] <= width and 0 <= ours.point[1, row] <= height
        if not (inside and 0 <= ours.replica[row] < copies and ours.radius[row] >= 0):
            return True
        reach = max(reach, ours.radius[row])
    # Bins are wider than the reach, and no more than the targets. Fewer than four gain nothing.
    span = max(reach * (1 + 1e-9), np.sqrt(width * height * copies / max(targets, 1)))
    across, down = int(width / span), int(height / span)
    across, down = across if across > 3 else 1, down if down > 3 else 1
    if across * down * copies > targets:
        across, down = min(across, max(targets // copies, 1)), 1
        across = across if across > 3 else 1
    bins = across * down * copies
    ends = few if bins == copies else many
    ends[: bins + 1] = 0
    for placing in range(2):  # A counting sort, after which bin `key` ends at `ends[key]`.
        for target in range(targets):
            x, y, replica = points[0, target], points[1, target], replicas[target]
            if not (0 <= x <= width and 0 <= y <= height and 0 <= replica < copies):
                return True
            key = (replica * down + _bin(y, height, down)) * across + _bin(x, width, across)
            if placing:
                order[ends[key]], xs[ends[key]], ys[ends[key]] = target, x, y
            ends[key + 1 - placing] += 1
        for key in range(0 if placing else bins):
            ends[key + 1] += ends[key]
    wide, high = (width, wrap / width), (height, wrap / height)
    for row in range(len(rows)):
        x, y, own = ours.point[0, row], ours.point[1, row], ours.row[row]
        cosine, sine, least = ours.cosine[row], ours.sine[row], ours.least[row]
        found, best, second = -1, np.inf, np.inf
        column, line = _bin(x, width, across), _bin(y, height, down)
        for lower in range(min(down, 3)):
            for right in range(min(across, 3)):
                key = ours.replica[row] * down + _around(line + lower - 1, down)
                key = key * across + _around(column + right - 1, across)
                start, stop = max(ends[key - 1], 0) if key else 0, ends[key]
                there, down_there, away = xs[start:stop], ys[start:stop], aways[start:stop]
                for one in range(len(away)):  # Without a branch, this runs in vectors.
                    dx, dy = _across(there[one] - x, wide), _across(down_there[one] - y, high)
                    gap = np.sqrt(dx * dx + dy * dy)
                    is_seen = dx * cosine + dy * sine >= gap * least - 1e-12
                    away[one] = gap if is_seen else np.inf
                for one in range(len(away)):
                    gap = np.inf if order[start + one] == own else away[one]
                    second, found = (
                        min(second, max(gap, best)),
                        start + one if gap < best else found,
                    )
                    best = min(best, gap)
        if found >= 0 and best <= ours.radius[row]:
            if second == best:
                return True
            rows[row], gaps[row] = order[found], best
            offsets[0, row] = _across(xs[found] - x, wide)
            offsets[1, row] = _across(ys[found] - y, high)
    return False
