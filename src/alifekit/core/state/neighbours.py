"""Neighbours as a batch: each individual paired with each other that is within its reach."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from alifekit.core.errors import BatchError
from alifekit.core.state.arrays import Array, is_any, some
from alifekit.core.state.batch import Batch
from alifekit.core.state.segments import (
    COUNT,
    MAX,
    MEAN,
    MIN,
    SUM,
    best_of,
    matched,
    reduced,
    spread,
)


class Search(NamedTuple):
    """What `Space.find_neighbours` is asked. Each array is `(n,)`, but for `places` on a plane.

    Attributes:
        places: Where the seekers are.
        rows: Their rows.
        replicas: Their replicas.
        reach: How far each looks, as floats.
        is_uniform: Whether that was given as one number.
        shape: On cells, `"walk"`, `"square"` or `"lines"`.
        target: The kind that is sought, or None for the cells themselves.
        among: The rows of it that count, if not all.
        skips_self: Whether each leaves out the target that has its own row.
        skips_gone: Whether to leave out the dying, and objects that have been taken away.
        lots: To sample throngs, a number from 0 up to 1 for each.
    """

    places: Array
    rows: Array
    replicas: Array
    reach: Array
    is_uniform: bool
    shape: str
    target: Any
    among: Array | None = None
    skips_self: bool = False
    skips_gone: bool = True
    lots: Array | None = None


class Pairs(NamedTuple):
    """What a search has found, seeker by seeker. The last axis of each array is the pairs.

    Attributes:
        owners: The seeker's place in its batch.
        rows: The seeker's row.
        others: The row of the one that it has found, or the number of the cell.
        gaps: On cells the steps between them, and on a plane the offset, `(2, pairs)`.
    """

    owners: Array
    rows: Array
    others: Array
    gaps: Array


class Neighbours:
    """A list of pairs, each of one individual of a batch and one of its neighbours.

    `space.neighbours` and `space.cells_near` make it. Its arrays have the pairs as their last axis,
    and `near[mask]` keeps some of them. `count`, `sum`, `mean`, `min` and `max` lead back to one
    value for each of the batch. Like a batch, it is valid only during its hook.

    Example:
        ```python
        world = ak.GridWorld((8, 8), seed=1)
        grazers = world.populate(garden.Grazer(), count=20).members
        near = world.space.neighbours(grazers, reach=2)
        rivals = near[near.other.satiation >= near.me.satiation].count()
        near.other.pain += 1 / near.distance
        assert rivals.shape == (20,) and grazers.pain.any()
        ```
    """

    def __init__(self, batch: Batch, target: Any, pairs: Pairs) -> None:
        self._batch, self._target, self._pairs = batch, target, pairs

    @property
    def me(self) -> Any:
        """The individual whose neighbour it is, as a batch in which one may be many times."""
        kind, names = self._batch._kind, self._batch._names
        self._check()
        return kind._binding.batch_type(kind, self._pairs.rows, names, None)

    @property
    def other(self) -> Any:
        """The neighbour, likewise. `near.other.pain += 1` counts once for each pair."""
        if (kind := self._target) is None:
            raise BatchError("These neighbours are cells. Their numbers are near.cell.")
        self._check()
        is_own = kind is self._batch._kind  # Then a mind sees its own columns there too.
        names = self._batch._names if is_own else kind._binding.mounts[0].names
        return kind._binding.batch_type(kind, self._pairs.others, names, None)

    @property
    def cell(self) -> Array:
        """The number of the neighbouring cell, or of the neighbour's, `(pairs,)`."""
        return np.array(self._pairs.others if self._target is None else self.other.cell)

    @property
    def distance(self) -> Array:
        """How far away the neighbour is, `(pairs,)`. On cells it is a whole number of steps."""
        if (gaps := self._pairs.gaps).ndim == 1:
            return np.array(gaps)
        lengths: Array = np.sqrt(gaps[0] * gaps[0] + gaps[1] * gaps[1])
        return lengths

    @property
    def offset(self) -> Array:
        """The shortest way to the neighbour on a grid or a plane, `(dimensions, pairs)`."""
        if (gaps := self._pairs.gaps).ndim > 1:
            return np.array(gaps)
        offsets: Array = self._space.offsets(np.asarray(self.me.cell), self.cell)
        return offsets

    def __len__(self) -> int:
        return len(self._pairs.owners)

    def __bool__(self) -> bool:
        raise BatchError("Neighbours are neither true nor false; len(near) counts the pairs.")

    def __repr__(self) -> str:
        return f"<{len(self)} neighbours of {len(self._batch)} {self._batch.kind}>"

    def __getitem__(self, mask: Array) -> "Neighbours":
        """Keeps the pairs for which a `(pairs,)` mask holds."""
        if np.ndim(mask) != 1 or np.asarray(mask).dtype.kind != "b":
            raise BatchError("Select neighbours by a mask, as in near[near.distance < 2].")
        mask = self._for_pairs(mask)
        kept = Pairs(*(one[..., mask] for one in self._pairs))
        return Neighbours(self._batch, self._target, kept)

    def spread(self, values: Array) -> Array:
        """Repeats a value for each of the batch, `(..., n)`, for each of its pairs."""
        values = np.asarray(values)
        if not values.ndim or values.shape[-1] != len(self._batch):
            raise BatchError(f"spread needs a last axis of {len(self._batch)}, not {values.shape}.")
        return _by_rows(lambda rows: spread(self._pairs.owners, rows), values)

    def count(self) -> Array:
        """How many neighbours each of the batch has, `(n,)`."""
        return self._reduce(self._pairs.owners, COUNT, 0)

    def sum(self, values: Any) -> Array:
        """Adds `(..., pairs)` values up for each of the batch, `(..., n)`. A mask is counted."""
        return self._reduce(values, SUM, 0)

    def mean(self, values: Any, default: float = 0.0) -> Array:
        """Like `sum`, for the mean. One without neighbours gets the `default`."""
        return self._reduce(values, MEAN, float(default))

    def min(self, values: Any, default: float = np.inf) -> Array:
        """Like `mean`, for the least. Whole numbers stay so if the `default` is one."""
        return self._reduce(values, MIN, default)

    def max(self, values: Any, default: float = -np.inf) -> Array:
        """Like `min`, for the greatest."""
        return self._reduce(values, MAX, default)

    def best(self, *scores: Array) -> "Neighbours":
        """Keeps the pair with the highest score for each of the batch that has any.

        Each further `(pairs,)` score decides among those that tie so far, and a lot among those
        that are left. Outside an action it is that of `space.lots`, so that a sense may use it.
        """
        if not scores or any(np.ndim(one) != 1 for one in scores):
            raise BatchError("best needs one or more scores, each of shape (pairs,).")
        ranks = np.stack([self._for_pairs(one).astype(float) for one in scores])
        if some(np.isnan(ranks)):
            raise BatchError("A neighbour's score is NaN.")
        is_acting, batch = self._batch._kind._engine.is_acting, self._batch
        lots = self._rng.random(len(batch)) if is_acting else self._space.lots(batch)
        return self[best_of(self._pairs.owners, ranks, lots)]

    def draw(self) -> "Neighbours":
        """Keeps one pair at random for each of the batch that has any."""
        draws, no_lots = self._rng.random((1, len(self))), np.zeros(len(self._batch))
        return self[best_of(self._pairs.owners, draws, no_lots)]

    def match(self) -> "Neighbours":
        """Keeps pairs in which nobody is twice, on either side.

        It is as if all pairs came up in a random order, and each were kept if both were still free.
        """
        if not is_any(self._pairs.rows):
            return self
        lots, (_, rows, others, _) = self._rng.random(len(self)), self._pairs
        apart = self._target is not self._batch._kind
        return self[matched(2 * rows, 2 * others + int(apart), lots)]

    @property
    def _space(self) -> Any:
        return self._batch._kind._engine.space

    @property
    def _rng(self) -> np.random.Generator:
        rng: np.random.Generator = self._batch._kind._engine.chance("world.neighbours")
        return rng

    def _check(self) -> None:
        _ = self._batch.selector  # It raises once rows may have moved.

    def _for_pairs(self, values: Any) -> Array:
        if not np.ndim(values):
            return np.full(len(self), values)
        if (array := np.asarray(values)).shape[-1] != len(self):
            raise BatchError(
                f"There are {len(self)} pairs, so the last axis cannot be {array.shape[-1]}. For a "
                "value of each of the batch, use near.me or near.spread(values)."
            )
        return array

    def _reduce(self, values: Any, how: int, default: float) -> Array:
        values, like = self._for_pairs(values), np.array(self._batch.rows)
        is_whole = values.dtype.kind in "biu" and isinstance(default, int | np.integer)
        dtype = np.dtype(np.int64 if is_whole else float)
        given = like, self._pairs.owners, how, dtype.type(default)
        return _by_rows(lambda rows: reduced(*given, rows), values.astype(dtype))


def _by_rows(function: Callable[[Array], Array], values: Array) -> Array:
    """Applies a function of `(rows, n)` arrays to one with any number of leading axes."""
    leading = values.shape[:-1]
    found = function(values.reshape(int(np.prod(leading)), values.shape[-1]))
    return found.reshape(*leading, found.shape[-1])
