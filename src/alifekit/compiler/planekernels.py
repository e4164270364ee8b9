"""The twin, as a plain loop, of the search on a plane."""

from __future__ import annotations

import numpy as np

from alifekit.compiler.llvm import DONE, PYTHON
from alifekit.compiler.pointers import Bytes, Doubles, Kernel, Words, doubles_at, inline, words_at


@inline
def _bin(at: float, side: float, bins: int) -> int:
    return min(int(at * (bins / side)), bins - 1)


@Kernel
def nearest(
    size: Words,
    mask: Bytes,
    xs: Doubles,
    ys: Doubles,
    radii: Doubles,
    cosines: Doubles,
    sines: Doubles,
    leasts: Doubles,
    replicas: Words,
    selves: Words,
    their_size: Words,
    capacity: int,
    points: Doubles,
    homes: Words,
    sides: Doubles,
    wrap: int,
    replica_count: int,
    cone: int,
    work: int,
    spare: Words,
    rows: Words,
    dxs: Doubles,
    dys: Doubles,
    gaps: Doubles,
) -> int:
    """The twin of `Search.nearest`. A tie is left to Python, so the bins change no result.

    `work` has four words for each target and a few more, and `spare` one for each replica.
    """
    targets, width, height, reach = their_size[0], sides[0], sides[1], 0.0
    for row in range(size[0]):
        rows[row], dxs[row], dys[row], gaps[row] = -1, 0, 0, np.inf
        if mask[row]:
            inside = 0 <= xs[row] <= width and 0 <= ys[row] <= height
            if not (inside and 0 <= replicas[row] < replica_count and radii[row] >= 0):
                return PYTHON
            reach = max(reach, radii[row])
    # Bins are wider than the reach, and no more than the targets. Fewer than four gain nothing.
    span = max(reach * (1 + 1e-9), np.sqrt(width * height * replica_count / max(targets, 1)))
    across, down = int(width // span), int(height // span)
    across, down = across if across > 3 else 1, down if down > 3 else 1
    if across * down * replica_count > targets:
        across, down = min(across, max(targets // replica_count, 1)), 1
        across = across if across > 3 else 1
    bins, order = across * down * replica_count, words_at(work)
    their_xs, their_ys = doubles_at(work + 8 * targets), doubles_at(work + 16 * targets)
    ends = spare if bins == replica_count else words_at(work + 24 * targets)
    for key in range(bins + 1):
        ends[key] = 0
    for placing in range(2):  # A counting sort, after which bin `key` ends at `ends[key]`.
        for target in range(targets):
            x, y, home = points[target], points[capacity + target], homes[target]
            if not (0 <= x <= width and 0 <= y <= height and 0 <= home < replica_count):
                return PYTHON
            key = (home * down + _bin(y, height, down)) * across + _bin(x, width, across)
            if placing:
                order[ends[key]], their_xs[ends[key]], their_ys[ends[key]] = target, x, y
            ends[key + 1 - placing] += 1
        for key in range(0 if placing else bins):
            ends[key + 1] += ends[key]
    for row in range(size[0]):
        if not mask[row]:
            continue
        x, y, best, tied = xs[row], ys[row], radii[row], False
        column, line = _bin(x, width, across), _bin(y, height, down)
        for lower in range(min(down, 3)):
            for right in range(min(across, 3)):
                key = replicas[row] * down + (line + lower + down - 1) % down
                key = key * across + (column + right + across - 1) % across
                for one in range(ends[key - 1] if key else 0, ends[key]):
                    dx, dy = their_xs[one] - x, their_ys[one] - y
                    if wrap:
                        dx -= width * np.rint(dx * (1 / width))
                        dy -= height * np.rint(dy * (1 / height))
                    square = dx * dx + dy * dy
                    if square > best * best * (1 + 1e-9) + 1e-300 or order[one] == selves[row]:
                        continue
                    gap, ahead = np.sqrt(square), dx * cosines[row] + dy * sines[row]
                    if gap <= best and (not cone or ahead >= gap * leasts[row] - 1e-12):
                        tied, best = gap == gaps[row], gap
                        rows[row], dxs[row], dys[row], gaps[row] = order[one], dx, dy, gap
        if tied:
            return PYTHON
    return DONE
