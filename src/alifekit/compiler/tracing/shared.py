"""Tracers for arrays that all individuals share: the grid, fields, counts, other kinds' columns."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from alifekit.compiler.codegen import kernels
from alifekit.compiler.references import Domain, Path, Ref, ref
from alifekit.compiler.tape import BOOL, FALSE, INT, TRUE, Call, Store, Tape, Untraceable
from alifekit.compiler.tracing.arrays import FUNCTIONS, Indirect, Length, Rows, Traced, direct
from alifekit.compiler.tracing.calls import Argument, CallBuilder, call, put_slots, stored_rows
from alifekit.compiler.tracing.operations import full, gather
from alifekit.compiler.tracing.overflow import moderate

_CACHED = 2**14  # A larger array is read by a loop of its own, so that its cache misses overlap.


class Scatter(NamedTuple):
    """Among a tape's effects until `settle_scatters`: a write to some places of one row."""

    row: Ref
    store: Store
    call: Call


class Shared(NDArrayOperatorsMixin, Indirect, Argument):
    """An array that a task indexes by traced numbers, gives to a loop, or works on as a whole.

    Args:
        tape: The tape.
        rows: A reference to each of its rows, in an array of the shape of its leading axes.
        dtype: That of its values.
        domain: What gives the length of its last axis.
        whole: Gives it as a `Traced`, by which that domain becomes what the task loops over.
        bound: The node of the first index that is out of range, if that is not its length.
        wall: An index at which a write does nothing.
    """

    def __init__(
        self,
        tape: Tape,
        rows: Any,
        dtype: np.dtype[Any],
        domain: Domain,
        whole: Callable[[], Traced] | None = None,
        bound: Callable[[], int] | None = None,
        wall: int | None = None,
    ) -> None:
        self.tape, self._rows, self.dtype, self._domain = tape, rows, dtype, domain
        self._whole, self._bound, self._wall = whole, bound, wall
        self._stride = ref("capacity", domain)

    @classmethod
    def of(cls, tape: Tape, rows: list[Ref], shape: Any, *others: Any, **named: Any) -> "Shared":
        """Like the constructor, with the rows as a list and the shape of the leading axes."""
        return cls(tape, np.fromiter(rows, object, len(rows)).reshape(shape), *others, **named)

    def traced(self) -> Traced:
        if self._whole is None:
            raise Untraceable("it reads the space other than cell by cell")
        return self._whole()

    @property
    def ndim(self) -> int:
        return int(self._rows.ndim) + 1

    @property
    def shape(self) -> tuple[Any, ...]:
        is_fixed = type(self._domain) is int
        return *self._rows.shape, self._domain if is_fixed else Length(
            self.tape, TRUE, self._domain
        )

    def __len__(self) -> Any:
        return Length(self.tape, TRUE, self._domain) if self._wall is not None else self.shape[0]

    def setflags(self, write: bool) -> None:
        """Does nothing. A write to what is read-only fails when NumPy does the task."""

    def reshape(self, size: int) -> "Shared":
        """Flattens an array that has a fixed size."""
        if size != -1 or (first := self._rows.flat[0]).method != "array" or first.arguments[1]:
            raise Untraceable("it reshapes a shared array")
        flat = ref("array", (*first.arguments[0], ("ravel", ())), 0)
        return Shared.of(self.tape, [flat], (), self.dtype, math.prod(self.shape))

    def take(self, indices: Any, axis: int | None = None, out: Any = None, mode: Any = None) -> Any:
        if (self.ndim > 1 and axis not in (-1, self.ndim - 1)) or type(indices) is int:
            raise Untraceable("it looks rows up in a table of several axes")
        if type(indices) is Rows and self._domain == self.tape.domain:
            return FUNCTIONS["take"](self.traced(), indices, axis, out)
        rows, indices = self._rows.ravel().tolist(), self._indices(indices)
        if not self.tape.written.isdisjoint(rows):
            raise Untraceable("it reads a field, the grid or a column after changing it")
        self.tape.read.update(rows)
        ids = [gather(row, indices, self._size(), self.dtype).ids for row in rows]
        if self.ndim == 1 and type(self._domain) is int and self._domain > _CACHED:
            wide = indices.astype(INT, copy=False)
            each = (wide.like([node]) for node in wide.ids.ravel().tolist())
            ids = [call(self.tape, kernels.take, one, self, mask=FALSE)[0].ids for one in each]
        found = indices.like(np.reshape(ids, (*self._rows.shape, *indices.ids.shape)), self.dtype)
        return FUNCTIONS["into"](out, found)

    def __getitem__(self, key: Any) -> Any:
        part, indices = self._split(key)
        if indices is None:
            return part
        return self.traced()[key] if self._is_of_all(indices) else part.take(indices, -1)

    def __setitem__(self, key: Any, value: Any) -> None:
        part, indices = self._split(key)
        if indices is None or self._is_of_all(indices):
            if value is not part:
                self.traced()[key] = value
        else:
            part._scatter(kernels.scatter, indices, value)

    def add_at(self, indices: Any, values: Any) -> None:
        """`np.add.at`."""
        values = direct(values) if isinstance(values, Shared) else values
        given = np.dtype(type(values)) if type(values) in (int, float) else values.dtype
        if self.ndim > 1 or not (
            np.can_cast(given, self.dtype) or given.kind == self.dtype.kind == "i"
        ):
            raise Untraceable("it adds values of another type at some places")
        self._scatter(kernels.scatter_add, indices, values)

    def add_to_rows(self, indices: Traced, values: Traced) -> None:
        """`np.add.at` along the last axis, with values of its own type."""
        self._scatter(kernels.scatter_add, indices, values)

    def as_argument(self, call: CallBuilder, changes: bool) -> tuple[Any, ...]:
        call.touch(rows := self._rows.ravel().tolist(), changes)
        first = rows[0] if rows else np.zeros(1, self.dtype)
        call.flat += first, ref("size", self._domain), self._stride, *self._rows.shape
        if type(self._domain) is tuple:
            self.tape.borrowed.update(rows)
        if type(self._domain) is str:
            call.domains[self._domain] = None
        return "array", self.dtype, self.ndim

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "at":
            return FUNCTIONS["at"](ufunc, *inputs)
        if out := options.get("out"):
            options["out"] = tuple(map(direct, out))
        result = getattr(ufunc, method)(*map(_as_array, inputs), **options)
        return out[0] if out else result

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function is np.take and args[0] is self:
            return self.take(*args[1:], **kwargs)
        return function(*map(_as_array, args), **{k: _as_array(x) for k, x in kwargs.items()})

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.traced(), name)

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise Untraceable("it puts a field or a column into a plain array or number")

    __bool__ = __iter__ = __float__ = __index__ = __array__

    def _size(self) -> int:
        if self._bound is not None:
            return self._bound()
        if type(self._domain) is int:
            return self.tape.constant(self._domain + (self._wall is not None), INT)
        return self.tape.scalar(ref("size", self._domain))

    def _split(self, key: Any) -> tuple["Shared", Any]:
        """The part that an index takes of the leading axes, and the index of the last, if any."""
        parts = [*key] if type(key) is tuple else [key]
        is_full = len(parts) == self.ndim or any(part is ... for part in parts[:-1])
        last = parts.pop() if is_full else None
        if not all(type(one) is int or _is_everything(one) for one in parts):
            raise Untraceable("it indexes a shared array with several arrays at once")
        part = self
        if any(type(one) is int for one in parts):
            rows = self._rows[(*parts, ...) if ... not in parts else tuple(parts)]
            whole = self._whole and (lambda: self.traced()[(*parts, slice(None))])
            part = Shared(self.tape, np.asarray(rows), self.dtype, self._domain, whole, self._bound)
        return part, None if _is_everything(last) or last is None else last

    def _is_of_all(self, key: Any) -> bool:
        """Whether an index selects among all its entries, as a mask does, and names no places."""
        is_own = type(key) is Rows and self._domain == self.tape.domain
        return is_own or type(key) is slice or getattr(key, "dtype", None) == BOOL

    def _indices(self, key: Any) -> Traced:
        if isinstance(key := direct(key), Traced):
            return key
        places = np.atleast_1d(key)
        if places.ndim != 1 or places.dtype.kind not in "iu" or not len(places):
            raise Untraceable("it reads the space other than cell by cell")
        self.tape.enter(len(places))
        return Traced(self.tape, [self.tape.load(places.astype(INT), INT)], INT, TRUE)

    def _scatter(self, loop: Any, key: Any, value: Any) -> None:
        tape, places = self.tape, self._indices(key)
        if places.ndim == 2 and loop is kernels.scatter_add and self.ndim == 1:
            for some, values in zip(places, full(places.shape, value, self.dtype), strict=True):
                self._scatter(loop, some, values)
            return
        if places.ndim > 1 or places.dtype.kind not in "iu":
            raise Untraceable("it writes to several places for each individual")
        places = places.astype(INT, copy=False)
        places.each("within", BOOL, places.ids, np.array(self._size())).assume()
        values, mask = full((*self._rows.shape, places.shape[-1]), value, self.dtype), places.mask
        if loop is kernels.scatter_add and self.dtype.kind == "f":  # Else NumPy might warn.
            (abs(values) < moderate(self.dtype)).assume()
        if self._wall is not None:
            mask = tape.both(mask, (places != self._wall).ids.item())
        for row, node in zip(self._rows.ravel().tolist(), values.ids.ravel().tolist(), strict=True):
            target = Shared.of(tape, [row], (), self.dtype, self._domain)
            call(tape, loop, places, values.like([node]), target, mask=mask)
            if loop is kernels.scatter and not tape.listing_of(mask):
                store = Store(tape.memory(row), 0, node, places.ids.item(), mask)
                tape.effects.append(Scatter(row, store, tape.effects.pop()))


class Growing(Argument):
    """An array of several axes that Python may replace by a larger one. Only loops can use it."""

    def __init__(self, path: Path, real: Any) -> None:
        self._path, self.dtype, self.ndim = path, real.dtype, real.ndim

    def as_argument(self, call: CallBuilder, changes: bool) -> tuple[Any, ...]:
        call.touch([whole := ref("growing", self._path)], changes)
        sizes = (ref("extent", self._path, axis) for axis in range(self.ndim - 1))
        call.flat += whole, ref("size", self._path), ref("capacity", self._path), *sizes
        return "array", self.dtype, self.ndim


def _is_everything(key: Any) -> bool:
    return key is ... or (type(key) is slice and key == slice(None))


def _as_array(value: Any) -> Any:
    return value.traced() if isinstance(value, Shared) else value


def shared(column: Traced) -> Shared:
    """One of the task's own columns, to be indexed by other individuals' rows."""
    if column.mask != TRUE or not (rows := stored_rows(column)) or column.tape.domain is None:
        raise Untraceable("it picks creatures by something other than a mask")
    return Shared.of(column.tape, rows, column.ids.shape[:-1], column.dtype, column.tape.domain)


def settle_scatters(tape: Tape) -> None:
    """Makes stores of the writes that nothing else could meet. The others stay calls, in order."""
    scatters = [one for one in tape.effects if type(one) is Scatter]
    others = (one.arguments for one in tape.effects if type(one) is not Scatter)
    met = tape.read | {x for arguments in others for x in arguments if type(x) is Ref}
    last = {one.row: one.store for one in scatters}
    met |= {one.row for one in scatters if one.store[3:] != last[one.row][3:]}
    tape.stores += [store for row, store in last.items() if row not in met]
    kept = (one for one in tape.effects if type(one) is not Scatter or one.row in met)
    tape.effects[:] = [one.call if type(one) is Scatter else one for one in kept]


def _at(ufunc: Any, target: Any, key: Any, values: Any = None) -> None:
    if ufunc is np.subtract:
        ufunc, values = np.add, -values
    if ufunc is not np.add or not isinstance(target, Traced | Shared):
        raise Untraceable(f"it calls np.{ufunc.__name__}.at")
    if not isinstance(target, Traced) or target.ndim != 2:
        (shared(target) if isinstance(target, Traced) else target).add_at(key, values)
        return target.tape.spend(target.ids) if isinstance(target, Traced) else None
    picks = target._picks(key, several=True)
    if picks is None or picks.ndim != 2 or values.dtype != target.dtype:
        raise Untraceable("it calls np.add.at with another index than picks and rows")
    if values.dtype.kind == "f":
        (abs(values) < moderate(values.dtype)).assume()
    given = key[-1], picks.astype(INT), full(picks.shape, values), target
    call(target.tape, kernels.add_to_slots, *given, mask=picks.mask)


FUNCTIONS.update(shared=shared, at=_at, put_slots=put_slots)
