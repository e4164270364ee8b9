"""Finding the nearest point on a plane, in time that grows with the points and not faster."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from alifekit.core.primitives import primitive
from alifekit.core.state import Array, some
from alifekit.worlds.nearest import Nearest, Points, compiled_nearest

_ALL_PAIRS = 4096  # Up to this many, trying every pair is faster than sorting into bins.
_CHUNK = 20_000  # Pairs at a time, so that they stay in the cache.


class NearestSearch:
    """Searches in one rectangle, of `(2, 1)` size, and its replicas."""

    def __init__(self, size: Array, wrap: bool, replicas: int) -> None:
        self._size, self._wrap, self._replicas = size, wrap, replicas

    @primitive(compiled_nearest)
    def nearest(
        self,
        ours: Points,
        theirs: Points,
        radius: float | Array,
        own_rows: Array | None,
        cone: tuple[Array, Array | float] | None,
        lots: Callable[[], Array],
    ) -> Nearest:
        """The nearest of `theirs` to each of `ours`, other than `own_rows`.

        `cone` is the headings, and the least cosine of the angle from them that is seen. `lots`
        gives each searcher's number from 0 to 1, and is called only where there is a tie.
        """
        count = len(ours[1])
        found = Nearest(np.full(count, -1), np.zeros((2, count)), np.full(count, np.inf))
        facing = None if cone is None else (np.cos(cone[0]), np.sin(cone[0]))
        for who, what, dx, dy, gaps in self._within(ours, theirs, radius):
            if not len(who):
                continue
            seen = np.ones(len(who), bool) if own_rows is None else what != own_rows.take(who)
            if cone is not None and facing is not None:
                ahead = dx * facing[0].take(who) + dy * facing[1].take(who)
                least = cone[1].take(who) if isinstance(cone[1], np.ndarray) else cone[1]
                seen &= ahead >= gaps * least - 1e-12
            gaps[~seen] = np.inf
            np.minimum.at(found.distances, who, gaps)
            best = ((gaps == found.distances.take(who)) & seen).nonzero()[0]
            winners = who.take(best)
            if some(winners[1:] == winners[:-1]):
                winners, first, ties = np.unique(winners, return_index=True, return_counts=True)
                best = best[first + (lots()[winners] * ties).astype(np.intp)]
            found.rows[winners] = what.take(best)
            found.offsets[:, winners] = dx.take(best), dy.take(best)
        return found

    def _within(
        self,
        ours: Points,
        theirs: Points,
        radius: float | Array,
    ) -> Iterator[tuple[Array, ...]]:
        """Chunks of the pairs in range: both indices, dx, dy and the distance."""
        if not (len(ours[1]) and len(theirs[1])):
            return
        widest = float(radius.max() if isinstance(radius, np.ndarray) else radius)
        for who, what in self._candidates(ours, theirs, widest):
            steps = []
            for axis, side in enumerate(self._size[:, 0].tolist()):
                step = theirs[0][axis].take(what) - ours[0][axis].take(who)
                if self._wrap:
                    step -= side * np.rint(step * (1 / side))
                steps.append(step)
            gaps = np.sqrt(steps[0] * steps[0] + steps[1] * steps[1])
            near = (
                gaps <= (radius.take(who) if isinstance(radius, np.ndarray) else radius)
            ).nonzero()[0]
            yield tuple(array.take(near) for array in (who, what, *steps, gaps))

    def _candidates(
        self, ours: Points, theirs: Points, radius: float
    ) -> Iterator[tuple[Array, Array]]:
        count, targets = len(ours[1]), len(theirs[1])
        if self._replicas == 1 and count * targets <= _ALL_PAIRS:
            yield _all_pairs(count, targets)
            return
        # Bins are wider than `radius` even after rounding, and not so many that most are empty.
        sparse = float(np.sqrt(self._size.prod() * self._replicas / targets))
        width = max(radius * (1 + 1e-9), sparse)
        bins = np.maximum(self._size // width, 1).astype(np.intp)
        across, down = bins[:, 0].tolist()
        (x, y), (their_x, their_y) = (
            np.minimum((points * (bins / self._size)).astype(np.intp), bins - 1)
            for points, _ in (ours, theirs)
        )
        keys = (theirs[1] * down + their_y) * across + their_x
        order = keys.argsort(kind="stable")
        sizes = np.bincount(keys, minlength=self._replicas * down * across)
        starts = sizes.cumsum() - sizes
        # With fewer than three bins to a side, three steps would visit one twice. In a walled
        # world the bins across the seam are searched in vain, which is harmless.
        xs, ys = (
            (at[:, None] + np.arange(-1, min(n, 3) - 1)) % n for at, n in ((x, across), (y, down))
        )
        around = ((ours[1][:, None] * down + ys)[:, :, None] * across + xs[:, None]).reshape(
            count, -1
        )
        lengths = sizes.take(around)
        totals = lengths.sum(axis=1)
        stride = max(int(_CHUNK / max(totals.mean(), 1)), 1)
        for first in range(0, count, stride):
            rows = slice(first, first + stride)
            runs = lengths[rows].ravel()
            shifts = starts.take(around[rows].ravel()) - (runs.cumsum() - runs)
            who = np.arange(first, min(first + stride, count)).repeat(totals[rows])
            yield who, order.take(shifts.repeat(runs) + np.arange(len(who)))


@lru_cache(maxsize=16)
def _all_pairs(count: int, targets: int) -> tuple[Array, Array]:
    who, what = np.divmod(np.arange(count * targets), targets)
    return who, what
