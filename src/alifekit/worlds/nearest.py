"""The compiled form of `Search.nearest`, which finds each searcher's nearest target on a plane."""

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
    """Takes the arguments of `Search.nearest`. Ties are left to NumPy, so bins change nothing."""
    count, (width, height) = len(ours[1]), search._size[:, 0].tolist()
    view: Any = (0, 0, 0) if cone is None else (np.cos(cone[0]), np.sin(cone[0]), cone[1])
    radii, *view = (np.full(count, one, float) for one in (radius, *view))
    searchers = _Searchers(
        *ours, radii, np.full(count, -1) if own_rows is None else own_rows, *view
    )
    plane = _Plane(width, height, search._wrap, search._replicas)
    return Nearest(*_search(searchers, *theirs, plane, cone is not None))


def _bin(at: float, side: float, bins: int) -> int:
    return min(int(at * (bins / side)), bins - 1)


@loop(
    results={"rows": int, "offsets": (float, 2), "gaps": float},
    work={"order": (int, 1), "xs": (float, 1), "ys": (float, 1), "many": (int, 1)}
    | {"few": (int, lambda ours, points, replicas, plane, cone: plane.replicas + 2)},
    checked=False,
)
def _search(
    ours: _Searchers,
    points: Array,
    replicas: Array,
    plane: _Plane,
    cone: bool,
    rows: Array,
    offsets: Array,
    gaps: Array,
    order: Array,
    xs: Array,
    ys: Array,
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
    for row in range(len(rows)):
        x, y, best, tied = ours.point[0, row], ours.point[1, row], ours.radius[row], False
        column, line = _bin(x, width, across), _bin(y, height, down)
        for lower in range(min(down, 3)):
            for right in range(min(across, 3)):
                key = ours.replica[row] * down + (line + lower + down - 1) % down
                key = key * across + (column + right + across - 1) % across
                for one in range(max(ends[key - 1], 0) if key else 0, ends[key]):
                    dx, dy = xs[one] - x, ys[one] - y
                    if wrap:
                        dx -= width * np.rint(dx * (1 / width))
                        dy -= height * np.rint(dy * (1 / height))
                    square = dx * dx + dy * dy
                    if square > best * best * (1 + 1e-9) + 1e-300 or order[one] == ours.row[row]:
                        continue
                    gap, ahead = np.sqrt(square), dx * ours.cosine[row] + dy * ours.sine[row]
                    if gap <= best and (not cone or ahead >= gap * ours.least[row] - 1e-12):
                        tied, best = gap == gaps[row], gap
                        rows[row], gaps[row] = order[one], gap
                        offsets[0, row], offsets[1, row] = dx, dy
        if tied:
            return True
    return False
