"""Batches: some rows of one kind, with its columns as attributes."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from alifekit.core.arrays import Array
from alifekit.core.errors import BatchError, ColumnError, unknown

if TYPE_CHECKING:
    from alifekit.core.kind import Kind

USE_EACH = (
    "Select with a mask, as in batch[batch.age > 10], or put @ak.each above the hook to get one "
    "individual at a time."
)
ALL = slice(None)


class Batch:
    """Some individuals of one kind. Each column is an array with the individuals last.

    `batch.pain += 30`, `batch.pain[mask] = 0` and `batch[mask].pain = 0` all change the
    individuals. Where one individual is in the batch several times, `+=`, `-=`, `*=` and `/=` count
    each time. Any write that cannot take effect raises. A batch is valid only during its hook.
    """

    __slots__ = ("_kind", "_lease", "_names", "_rows", "_unique")
    _kind: "Kind"
    _lease: int
    _names: Mapping[str, str]
    _rows: slice | Array
    _unique: bool | None

    def __init__(
        self, kind: "Kind", rows: slice | Array, names: Mapping[str, str], unique: bool | None
    ) -> None:
        _set_kind(self, kind)
        _set_rows(self, rows)
        _set_names(self, names)
        _set_unique(self, unique)
        _set_lease(self, kind.engine.lease)

    @property
    def kind(self) -> str:
        """The name of the kind that these individuals belong to."""
        return self._kind.name

    @property
    def rng(self) -> np.random.Generator:
        """The kind's stream of random numbers."""
        return self._kind.mounts[0].rng

    @property
    def rows(self) -> Array:
        """Where the individuals are in their kind's columns. Rows move between ticks."""
        self._check()
        rows = self._rows
        return np.arange(*rows.indices(self._kind.table.size)) if isinstance(rows, slice) else rows

    @property
    def selector(self) -> slice | Array:
        """Like `rows`, but a slice where the rows are consecutive, which indexes faster."""
        self._check()
        return self._rows

    @property
    def position(self) -> Array:
        """The coordinates, of shape `(dimensions, n)`, read-only."""
        position = self._kind.engine.space.position(self)
        position.setflags(write=False)
        return position

    def __len__(self) -> int:
        rows = self._rows
        if isinstance(rows, slice):
            return len(range(*rows.indices(self._kind.table.size)))
        return len(rows)

    def __bool__(self) -> NoReturn:
        raise BatchError(f"A batch is neither true nor false; len(batch) counts it. {USE_EACH}")

    def __iter__(self) -> NoReturn:
        raise BatchError(f"A batch is not for looping over. {USE_EACH}")

    def __getitem__(self, key: Any) -> Self:
        """Selects individuals by a boolean mask, indices or a slice."""
        if isinstance(key, slice):
            return type(self)(self._kind, self.rows[key], self._names, self._unique or None)
        key = np.atleast_1d(key)
        if key.ndim != 1 or (key.dtype == bool and len(key) != len(self)):
            raise BatchError(
                f"A mask for this batch must have shape ({len(self)},), not {key.shape}."
            )
        unique = self._unique if key.dtype == bool else None
        rows = self.rows[key if len(key) else slice(0)]
        return type(self)(self._kind, rows, self._names, unique or None)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._read(name)

    @classmethod
    def _with_columns(cls, names: Iterable[str]) -> type[Self]:
        """A subclass with a property for each column, which is faster than `__getattr__`."""
        readers = {name: property(partial(cls._read, name=name)) for name in names}
        return type(cls.__name__, (cls,), {"__slots__": (), **readers})

    def _read(self, name: str) -> Any:
        key, column = self._find(name)
        rows = self._rows
        if isinstance(rows, slice):
            if self._kind.table.columns[key].read_only:
                column = column[..., rows]
                column.setflags(write=False)
                return column
            return column if rows is ALL else column[..., rows]
        values = _gather(column, rows).view(Gathered)
        values.source = self, name
        values.setflags(write=False)
        return values

    def __setattr__(self, name: str, value: Any) -> None:
        if type(value) is Gathered and value.written and value.is_of(self, name):
            value.written = False  # The second half of `batch.pain += 30`, which is already done.
            return
        column = self._writable(name)
        if value is column and self._rows is ALL:
            return
        if column.dtype != object:
            value = np.asarray(value)
            _check_cast(value.dtype, column, name)
        rows = self._rows
        if np.ndim(value) and self._repeats():
            self._check_agreement(name, value)
        try:
            column[..., rows] = value
        except ValueError:
            raise BatchError(
                f"{name} has shape {(*column.shape[:-1], len(self))} in this batch, so it cannot "
                f"take values of shape {np.shape(value)}."
            ) from None

    def __dir__(self) -> list[str]:
        return list({*super().__dir__(), *self._names})

    def __repr__(self) -> str:
        return f"<batch of {len(self)} {self.kind}>"

    def _check(self) -> None:
        if self._lease != self._kind.engine.lease:
            raise BatchError(
                f"This batch of {self.kind} has expired: a batch is valid only during its hook, "
                "because rows move. Keep a copy of the values or the ids instead."
            )

    def _find(self, name: str) -> tuple[str, Array]:
        kind = self._kind
        if self._lease != kind.engine.lease:
            self._check()
        try:
            key = self._names[name]
        except KeyError:
            raise ColumnError(unknown(f"{self.kind} column", name, self._names)) from None
        return key, kind.table[key]

    def _writable(self, name: str) -> Array:
        key, column = self._find(name)
        if self._kind.table.columns[key].read_only:
            raise ColumnError(f"The column {name!r} is read-only.")
        return column

    def _repeats(self) -> bool:
        if self._unique is None:
            _set_unique(self, len(np.unique(self.rows)) == len(self))
        return not self._unique

    def _check_agreement(self, name: str, value: Array) -> None:
        # Refused whether or not the values differ: `prey.meat = prey.meat - 1` gives equal values
        # for three biters, and would still lose two bites.
        if np.shape(value)[-1] != 1:
            raise BatchError(
                f"Some {self.kind} is in this batch more than once, so assigning an array to "
                f"{name} would lose writes. Use += or -=, which count every row, or one number."
            )

    def _apply(self, name: str, ufunc: np.ufunc, operand: Any) -> Array:
        """Does `column op= operand` on the stored column, and returns the new values."""
        column, rows = self._writable(name), self._rows
        assert not isinstance(rows, slice)
        if type(operand) is Gathered:
            operand = operand.view(np.ndarray)
        values = _gather(column, rows)
        try:
            ufunc(values, operand, out=values)
        except TypeError:
            _check_cast(np.asarray(ufunc(values, operand)).dtype, column, name)
            raise
        if not self._unique and self._repeats():
            where: Any = (..., rows)
            ufunc.at(column, where, np.broadcast_to(operand, values.shape))
            return _gather(column, rows)
        if column.ndim == 1:
            column[rows] = values
        else:
            column[..., rows] = values
        return values


# `Batch.__setattr__` writes columns, so a batch's own slots are set through their descriptors.
_set_kind, _set_rows, _set_names, _set_unique, _set_lease = (
    vars(Batch)[slot].__set__ for slot in ("_kind", "_rows", "_names", "_unique", "_lease")
)


def _gather(column: Array, rows: Array) -> Array:
    # `take` is the faster, but would first copy the whole of a column that is not contiguous.
    return column.take(rows) if column.ndim == 1 else column[..., rows]


def _check_cast(dtype: np.dtype[Any], column: Array, name: str) -> None:
    if not np.can_cast(dtype, column.dtype, "same_kind"):
        raise BatchError(
            f"The column {name!r} holds {column.dtype}, so writing {dtype} would lose data. For "
            "fractions, declare it with a float default such as 0.0."
        )


def _in_place(ufunc: np.ufunc) -> Any:
    def operate(self: "Gathered", operand: Any) -> Any:
        if self.source is None:
            return ufunc(self, operand, out=self)
        batch, name = self.source
        self.show(batch._apply(name, ufunc, operand))
        self.written = True
        return self

    return operate


class Gathered(np.ndarray[Any, Any]):
    """A copy of scattered rows of a column that passes writes on to the column.

    It is flagged read-only, so that every way of writing that is not handled here raises.
    """

    source: tuple[Batch, str] | None = None
    written = False

    __iadd__ = _in_place(np.add)
    __isub__ = _in_place(np.subtract)
    __imul__ = _in_place(np.multiply)
    __itruediv__ = _in_place(np.true_divide)
    __ior__ = _in_place(np.bitwise_or)
    __iand__ = _in_place(np.bitwise_and)

    def is_of(self, batch: Batch, name: str) -> bool:
        """Whether these are the values of that column of that batch."""
        return self.source is not None and self.source[0] is batch and self.source[1] == name

    def show(self, values: Array) -> None:
        """Replaces the copy's values without writing to the column."""
        stored: Any = self.base
        stored[...] = values

    def __getitem__(self, key: Any) -> Any:
        values = self.view(np.ndarray)[key]
        if self.source is None or self.ndim != 1 or getattr(values, "ndim", 0) != 1:
            return values
        batch, name = self.source
        if batch._lease != batch._kind.engine.lease:
            return values
        values = values.copy().view(Gathered)
        values.source = batch[np.arange(len(self))[key]], name
        values.setflags(write=False)
        return values

    def __setitem__(self, key: Any, value: Any) -> None:
        if self.source is None:
            return super().__setitem__(key, value)
        batch, name = self.source
        column = batch._writable(name)
        if self.ndim == 1:
            chosen = batch[np.arange(len(self))[key]]
            if not (type(value) is Gathered and value.was_written_to(chosen, name)):
                if np.ndim(value) == 0 and isinstance(key, int | np.integer) and batch._repeats():
                    batch._check_agreement(name, self)
                setattr(chosen, name, value)
        else:
            _check_cast(np.asarray(value).dtype, column, name)
            values = _gather(column, batch.rows)
            values[key] = value
            setattr(batch, name, values)
        self.show(_gather(column, batch.rows))

    def was_written_to(self, batch: Batch, name: str) -> bool:
        """Whether this is the result of `values[key] += x`, on the same rows of the same column."""
        if not self.written or self.source is None:
            return False
        ours, our_name = self.source
        same = ours._kind is batch._kind and our_name == name
        return same and np.array_equal(ours.rows, batch.rows)

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *inputs: Any, **options: Any) -> Any:
        target = inputs[0] if method == "at" else options.get("out", (None,))[0]
        plain = [x.view(np.ndarray) if type(x) is Gathered else x for x in inputs]
        if type(options.get("where")) is Gathered:
            options["where"] = options["where"].view(np.ndarray)
        if type(target) is not Gathered:
            return getattr(ufunc, method)(*plain, **options)
        result = np.array(target)
        if method == "at":
            ufunc.at(result, *plain[1:])
        else:
            getattr(ufunc, method)(*plain, **{**options, "out": result})
        target[...] = result
        return target

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))
