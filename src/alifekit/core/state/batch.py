"""Batches: some rows of one kind, with its columns as attributes."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from alifekit.core.errors import BatchError, ColumnError, UnknownNameError, unknown
from alifekit.core.state.arrays import Array, index_of
from alifekit.core.state.copies import ColumnCopy, check_cast

if TYPE_CHECKING:
    from alifekit.core.engine.kind import Kind

USE_EACH = (
    "Select with a mask, as in batch[batch.age > 10], or put @ak.each above the hook to get one "
    "individual at a time."
)
ALL = slice(None)


class _Slots:
    __slots__ = ("_epoch", "_kind", "_names", "_rows", "_unique")
    _kind: "Kind"
    _epoch: int
    _names: Mapping[str, str]
    _rows: slice | Array
    _unique: bool | None


class Batch(_Slots):
    """Some individuals of one kind. Each column is an array with the individuals last.

    `batch.pain += 30`, `batch.pain[mask] = 0` and `batch[mask].pain = 0` all change the
    individuals. Where one individual is in the batch several times, `+=`, `-=`, `*=` and `/=` count
    each time. Any write that cannot take effect raises. What is read holds the values of that
    moment, and changes only by a write to that very array. A batch is valid only during its hook.
    """

    __slots__ = ()

    def __new__(
        cls, kind: "Kind", rows: slice | Array, names: Mapping[str, str], unique: bool | None
    ) -> Self:
        self: Any = _Slots()  # `Batch.__setattr__` writes columns, so it gets its class last.
        self._kind, self._rows, self._names, self._unique = kind, rows, names, unique
        self._epoch, self.__class__ = kind._engine.epoch, cls
        return self  # type: ignore[no-any-return]

    @property
    def kind(self) -> str:
        """The name of the kind that these individuals belong to."""
        return self._kind.name

    @property
    def rng(self) -> np.random.Generator:
        """The kind's stream of random numbers."""
        return self._kind._binding.mounts[0].rng

    @property
    def rows(self) -> Array:
        """Where the individuals are in their kind's columns. Rows move between ticks."""
        if self._epoch != self._kind._engine.epoch:
            self._check()
        rows = self._rows
        return np.arange(*rows.indices(self._kind.table.size)) if isinstance(rows, slice) else rows

    @property
    def selector(self) -> slice | Array:
        """Like `rows`, but a slice where the rows are consecutive, which indexes faster."""
        if self._epoch != self._kind._engine.epoch:
            self._check()
        return self._rows

    @property
    def position(self) -> Array:
        """The coordinates, of shape `(dimensions, n)`, read-only."""
        position = self._kind._engine.space.position(self)
        position.setflags(write=False)
        return position

    def spawn(self, kind: str, *, if_room: bool = False, **columns: Any) -> None:
        """Leaves one new object where each individual is, such as a corpse.

        It appears after this phase's deaths: on that very place if it is free then, or else on one
        beside it. Where there is no room, it waits until there is.

        Args:
            kind: The name of a kind of object that the world has, or has declared.
            if_room: Whether one without room is lost instead, as a seed on taken ground is.
            **columns: Starting values for its columns, each one value or one for each individual.
        """
        engine = self._kind._engine
        if kind not in engine.objects:
            raise UnknownNameError(
                f"{unknown('kind of object', kind, engine.objects)} A kind that only appears later "
                "needs world.declare(), or count = 0 in a scenario file."
            )
        engine.objects[kind]._spawn(self.replica, engine.space.places(self), columns, if_room)

    def __len__(self) -> int:
        if (rows := self._rows) is ALL:
            return self._kind.table.size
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
        if isinstance(key, str):
            raise BatchError("Read a column as an attribute, and a trait as batch.traits[path].")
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
        column, rows = self._find(name)[1], self._rows
        if isinstance(rows, slice):
            buffer = column[..., rows].copy()
        else:
            buffer = column[rows] if column.ndim == 1 else column[..., rows]
        values = buffer.view(ColumnCopy)
        values.source = self, name, buffer
        values.setflags(write=False)
        return values

    def __setattr__(self, name: str, value: Any) -> None:
        engine = self._kind._engine
        if value is engine.last_write is not None and value.is_of(self, name):
            engine.last_write = None  # The second half of `batch.pain += 30`, already done.
            return
        column = self._writable(name)
        if isinstance(value, str) and (
            options := self._kind.table.columns[self._names[name]].options
        ):
            value = index_of(name, value, options)
        if not column.dtype.hasobject:
            value = np.asarray(value)
            check_cast(value, column, name)
        if not self._unique and np.shape(value)[-1:] not in ((), (1,)):
            self._refuse_repeats(name)
        try:
            column[self._rows if column.ndim == 1 else (..., self._rows)] = value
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
        if self._epoch != self._kind._engine.epoch:
            raise BatchError(
                f"This batch of {self.kind} has expired: a batch is valid only during its hook, "
                "because rows move. Keep a copy of the values or the ids instead."
            )

    def _find(self, name: str) -> tuple[str, Array]:
        kind = self._kind
        if self._epoch != kind._engine.epoch:
            self._check()
        try:
            key = self._names[name]
        except KeyError:
            raise ColumnError(unknown(f"{self.kind} column", name, self._names)) from None
        return key, kind.table[key]

    def _writable(self, name: str) -> Array:
        if name not in self._names and hasattr(type(self), name):
            raise ColumnError(f"{name} is not a column, and cannot be set.")
        key, column = self._find(name)
        if self._kind.table.columns[key].read_only:
            raise ColumnError(f"The column {name!r} is read-only.")
        self._kind._engine.last_write = None
        return column

    def _refuse_repeats(self, name: str) -> None:
        # Refused whether or not the values differ: `prey.meat = prey.meat - 1` gives equal values
        # for three biters, and would still lose two bites.
        if repeats(self):
            raise BatchError(
                f"Some {self.kind} is in this batch more than once, so this write to {name} would "
                f"lose others. Use batch.{name} += x or batch[mask].{name} += x, which count every "
                "row, or assign one number. Among neighbours, match() leaves each at most once."
            )

    def _current(self, name: str) -> Array:
        return self._writable(name)[..., self._rows]

    def _apply(self, name: str, ufunc: np.ufunc, operand: Any, result: Array) -> None:
        """Does `column op= operand` on the stored column, and puts the new values in `result`."""
        column, rows = self._writable(name), self._rows
        if type(operand) is ColumnCopy:
            operand = operand.view(np.ndarray)
        values = column[rows] if column.ndim == 1 else column[..., rows]
        try:
            ufunc(values, operand, result)
        except TypeError:
            check_cast(np.asarray(ufunc(values, operand)), column, name)
            raise
        if not self._unique and repeats(self):
            where: Any = (..., self.rows)
            ufunc.at(column, where, np.broadcast_to(operand, values.shape))
            result[...] = column[..., rows]
        elif column.ndim == 1:
            column[rows] = result
        else:
            column[..., rows] = result


def repeats(batch: Batch) -> bool:
    """Whether anyone is in a batch more than once."""
    if batch._unique is None:
        object.__setattr__(batch, "_unique", len(np.unique(batch.rows)) == len(batch))
    return not batch._unique


def kind_of(batch: Batch) -> "Kind":
    """The kind that a batch is of. As an attribute, it would take a name from users' columns."""
    return batch._kind
