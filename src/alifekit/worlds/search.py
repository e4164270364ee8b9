"""Finding near points on a plane, in time that grows with the points and not with their square."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from alifekit.core.primitives import loop, primitive
from alifekit.core.state import Array, Batch, offer, paired, some
from alifekit.worlds.nearest import Nearest, Points, compiled_nearest
from alifekit.worlds.spans import THRONG, spanned

_ALL_PAIRS = 4096  # Up to this many, trying every pair is faster than sorting into bins.
_CHUNK = 20_000  # Pairs at a time, so that they stay in the cache.


class Search:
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

    def pairs(self, points: Points, radius: float) -> Array:
        """Every two points within `radius`, once and in order, as indices `(2, pairs)`."""
        blocks = [np.array(found[:2]) for found in self._within(points, points, radius)]
        pairs = np.concatenate([np.zeros((2, 0), np.intp), *blocks], axis=1)
        pairs = pairs[:, pairs[0] < pairs[1]]
        return pairs[:, np.lexsort(pairs[::-1])]

    def some_pairs(self, points: Points, radius: float, rng: np.random.Generator) -> Array:
        """Like `pairs`, with a sample of each throng. Whoever has a neighbour is in some pair."""
        count = len(points[1])

        def keys(rows: Array, rng: np.random.Generator | None) -> Iterator[Array]:
            ours = points[0][:, rows], points[1][rows]
            for who, what, *_ in self._within(ours, points, radius, rng):
                low, high = np.minimum(rows[who], what), np.maximum(rows[who], what)
                yield (low * count + high)[low < high]

        before = rng.bit_generator.state
        found = np.concatenate([np.zeros(0, np.intp), *keys(np.arange(count), rng)])
        if rng.bit_generator.state != before:  # There was a throng.
            lonely = np.setdiff1d(np.arange(count), np.divmod(found, count))
            found = np.concatenate([found, *keys(lonely, None)])
        return np.stack(np.divmod(np.unique(found), max(count, 1)))

    def _within(
        self,
        ours: Points,
        theirs: Points,
        radius: float | Array,
        rng: np.random.Generator | None = None,
    ) -> Iterator[tuple[Array, ...]]:
        """Chunks of the pairs in range: both indices, dx, dy and the distance."""
        if not (len(ours[1]) and len(theirs[1])):
            return
        widest = float(radius.max() if isinstance(radius, np.ndarray) else radius)
        for who, what in self._candidates(ours, theirs, widest, rng):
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
        self, ours: Points, theirs: Points, radius: float, rng: np.random.Generator | None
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
        if rng is not None and sizes.max() > THRONG:
            firsts = starts.take(around).ravel()
            spans, places = spanned(firsts, firsts + lengths.ravel(), rng)
            yield spans // around.shape[1], order.take(places)
            return
        totals = lengths.sum(axis=1)
        stride = max(int(_CHUNK / max(totals.mean(), 1)), 1)
        for first in range(0, count, stride):
            rows = slice(first, first + stride)
            runs = lengths[rows].ravel()
            shifts = starts.take(around[rows].ravel()) - (runs.cumsum() - runs)
            who = np.arange(first, min(first + stride, count)).repeat(totals[rows])
            yield who, order.take(shifts.repeat(runs) + np.arange(len(who)))


@loop(results={"found": int}, work={"mates": (np.int32, 1), "lowest": (float, 1)})
def _match_on_plane(
    points: Array,
    replicas: Array,
    rows: Array,
    lots: Array,
    sides: Array,
    radius: float,
    size: Array,
    wrap: bool,
    found: Array,
    mates: Array,
    lowest: Array,
) -> bool:
    """It tries every pair, so it falls back where there may be a throng."""
    count = len(rows)
    if count > THRONG:
        return True
    mates[:count], lowest[:count] = -1, 1
    for one in range(count):
        for other in range(one):
            square = 0.0
            for axis in range(2):
                step = points[axis, other] - points[axis, one]
                step -= size[axis] * np.rint(step * (1 / size[axis])) * wrap
                square += step * step
            if np.sqrt(square) <= radius and replicas[one] == replicas[other]:
                offer(one, other, lots, sides, mates, lowest)
    paired(rows, lots, sides, mates, found)
    return False


def compiled_match(space: Any, batch: Batch, reach: int, sides: Array, rng: Any) -> Array:
    """The compiled form of `Space.match` for a plane."""
    given = space.places(batch), np.array(batch.replica), np.array(batch.rows)
    plane = float(reach), space.size.ravel(), space.wrap
    found: Array = _match_on_plane(*given, rng.random(len(batch)), sides, *plane)
    return found


@lru_cache(maxsize=16)
def _all_pairs(count: int, targets: int) -> tuple[Array, Array]:
    who, what = np.divmod(np.arange(count * targets), targets)
    return who, what
