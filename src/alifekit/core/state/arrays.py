"""Array types and the small array helpers that several parts share."""

import math
import operator
from collections.abc import ItemsView, Iterator, Mapping, Sequence
from functools import cache, reduce
from typing import Any, TypeAlias, TypeVar

import numpy as np
import numpy.typing as npt

from alifekit.core.errors import BatchError, UnknownNameError, unknown
from alifekit.core.primitives import FallBack, loop, primitive

Array: TypeAlias = npt.NDArray[Any]
T = TypeVar("T")
UNROLLED = 128  # Up to this many weights, code for each one is quick to compile, and the faster.
MODERATE = 2.0**50  # Adding the product of two float32 below this to any other cannot overflow.
_CACHED = 60_000  # A larger change is made neuron by neuron, to stay in the cache.


@cache
def numbers(count: int) -> Array:
    """0 to `count - 1` as a read-only column `(count, 1)` of the narrowest unsigned type."""
    column = np.arange(count, dtype=np.min_scalar_type(count))[:, None]
    column.setflags(write=False)
    return column


def one_hot(indices: Array, size: int) -> Array:
    """Turns `(n,)` indices into a float32 array `(size, n)` with a 1 in each column."""
    options = numbers(size)
    hot: Array = indices.astype(options.dtype) == options  # Bytes compare several times as fast.
    return hot.astype(np.float32)


def every(mask: Array) -> bool:
    """`mask.all()`, at a fraction of its fixed cost. `mask` must be boolean."""
    return b"\0" not in mask.tobytes()


def some(mask: Array) -> bool:
    """`mask.any()`, likewise."""
    return b"\1" in mask.tobytes()


def rows_where(mask: Array) -> Array | None:
    """The rows where a mask holds, or None if there are none.

    Compiled code never gets None, so what is skipped on None must concern those rows alone.
    """
    return rows if len(rows := mask.nonzero()[0]) else None


def is_any(rows: Array) -> bool:
    """Whether there are some rows. Compiled code takes it that there are, as with `rows_where`."""
    return len(rows) > 0


def is_any_to_ask(rows: Array) -> bool:
    """`is_any`, ahead of a user's hook. If that cannot be traced, there are taken to be none."""
    return len(rows) > 0


def rows_to_act(mask: Array) -> Array | None:
    """`rows_where`, for a task that does nothing at all on None. Compiled code then skips it."""
    return rows if len(rows := mask.nonzero()[0]) else None


def rows_to_read(mask: Array) -> Array | None:
    """`rows_where`, for a part of a task that changes nothing."""
    return rows_where(mask)


def require(mask: Array) -> None:
    """In a primitive's compiled form, falls back to its NumPy body unless a mask holds for all."""
    if not every(mask):
        raise FallBack


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Array:
    """Zeros that begin at a cache line or, if there are megabytes of them, at a huge page."""
    if (dtype := np.dtype(dtype)).hasobject:
        return np.empty(shape, dtype)
    size = math.prod(shape) * dtype.itemsize
    unit = 64 if size < 2**20 else 2**21  # From two such pages on, NumPy asks the system for them.
    is_fresh = size > 2**25  # The system gives so much as zeros. Less may have been used before.
    memory = (np.zeros if is_fresh else np.empty)(size + 2 * unit, np.uint8)
    found: Array = memory[-memory.ctypes.data % unit :][:size].view(dtype).reshape(shape)
    if not is_fresh:
        found.fill(0)
    return found


@loop(results={"totals": lambda values, weights: (np.float32, (len(weights),))}, checked=False)
def _sum_products(values: Array, weights: Array, totals: Array) -> None:
    for target in range(weights.shape[0]):
        total = totals[target]
        for row in range(len(total)):
            total[row] = 0
        for source in range(0, weights.shape[1] - 3, 4):  # Four at a time, in the same order.
            own = weights[target]
            a, b, c, d = own[source], own[source + 1], own[source + 2], own[source + 3]
            p, q, r, s = values[source], values[source + 1], values[source + 2], values[source + 3]
            for row in range(len(total)):
                part = total[row] + a[row] * p[row] + b[row] * q[row]
                total[row] = part + c[row] * r[row] + d[row] * s[row]
        for source in range(weights.shape[1] // 4 * 4, weights.shape[1]):
            weight, value = weights[target, source], values[source]
            for row in range(len(total)):
                total[row] += weight[row] * value[row]


def _compiled_sum(weights: Array, values: Array) -> Any:
    targets, sources = weights.shape[:2]
    is_plain = values.ndim == 2 and weights.dtype == values.dtype == np.float32
    is_each_ones = type(weights.shape[-1]) is type(values.shape[-1])  # And not one for all.
    if (
        is_plain
        and is_each_ones
        and targets * sources > UNROLLED
        and values.shape == weights.shape[1:]
    ):
        require(np.isfinite(totals := _sum_products(values, weights)))
        return totals
    products = weights * values
    return reduce(operator.add, (products[:, n] for n in range(1, sources)), products[:, 0] + 0)


@primitive(_compiled_sum)
def weighted_sum(weights: Array, values: Array) -> Array:
    """`(to, from, n)` weights times `(from, n)` or `(to, from, n)` values, summed in order."""
    if values.shape[-1] == 1 and weights.shape[1]:  # For one creature, einsum has another order.
        total: Array = np.add.accumulate(weights * values, axis=1)[:, -1] + 0
    else:
        total = np.einsum("tfn,fn->tn" if values.ndim == 2 else "tfn,tfn->tn", weights, values)
    return total


def is_large(array: Array) -> bool:
    """Whether it outgrows the processor's cache, so that NumPy does better on it row by row."""
    return array.size > _CACHED


def with_one_nan(array: Array) -> Array:
    """The array with each NaN as `np.nan`. Its other bits vary with the instructions used."""
    if array.dtype.kind != "f" or not some(missing := np.isnan(array)):
        return array
    return np.where(missing, array.dtype.type(np.nan), array)


def expect_shape(value: object, shape: tuple[int, ...], source: str) -> Array:
    """Returns what a hook returned as an array, or raises if its shape is not `shape`."""
    array = value if type(value) is np.ndarray else np.asarray(value)
    if array.shape != shape:
        actual = "None" if value is None else f"shape {array.shape}"
        raise BatchError(f"{source} must return an array of shape {shape}, but returned {actual}.")
    return array


def object_array(values: Any) -> Array:
    """Makes a 1-D array of the objects in a sequence, even if they are sequences themselves."""
    return np.fromiter(values, dtype=object, count=len(values))


class Named(Mapping[str, T]):
    """A read-only mapping that answers an unknown key with the nearest known one."""

    def __init__(self, what: str, items: Mapping[str, T]) -> None:
        self._what = what
        self._items = items

    def __getitem__(self, name: str) -> T:
        if name not in self._items:
            raise UnknownNameError(unknown(self._what, name, self._items))
        return self._items[name]

    def items(self) -> ItemsView[str, T]:
        return self._items.items()

    def __contains__(self, name: object) -> bool:
        return name in self._items

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(dict(self._items))


def one_of(options: Sequence[T], rng: np.random.Generator) -> T:
    """One of some Python objects, drawn evenly."""
    return options[int(rng.integers(len(options)))]


def index_of(what: str, name: Any, options: Sequence[str]) -> int:
    """Where a name is among some options. An unknown one is answered with the nearest."""
    if name not in options:
        raise UnknownNameError(unknown(what, name, options))
    return options.index(name)
