"""A copy of stored values that passes writes on to where they are stored."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from alifekit.core.errors import BatchError
from alifekit.core.state.arrays import Array, index_of

if TYPE_CHECKING:
    from alifekit.core.state.batch import Batch


def check_cast(value: Array, column: Array, name: str) -> None:
    """Refuses values that a column's type cannot hold."""
    if value.dtype == column.dtype or np.can_cast(value.dtype, column.dtype):
        return
    if value.dtype.kind in "iu" and column.dtype.kind in "iu":
        limits = np.iinfo(column.dtype)
        if value.size and not limits.min <= int(value.min()) <= int(value.max()) <= limits.max:
            raise BatchError(f"The column {name!r} holds only {limits.min} to {limits.max}.")
    elif not np.can_cast(value.dtype, column.dtype, "same_kind"):
        raise BatchError(
            f"The column {name!r} holds {column.dtype}, so writing {value.dtype} would lose data. "
            "For fractions, declare it with a float default such as 0.0."
        )


class WriteThrough(np.ndarray[Any, Any]):
    """Values that were read from somewhere. Writes to them or to a slice of them go there too.

    A subclass says in `_write` how. Where the values are a copy, they are flagged read-only, so
    that every way of writing that is not handled here raises.

    Attributes:
        source: Where the values are from, or None for an array that was only computed from them.
        is_part: Whether they are a slice of what was read.
    """

    source: Any = None
    is_part = False

    def __getitem__(self, key: Any) -> Any:
        values = self.view(np.ndarray)[key]
        if self.source and isinstance(values, np.ndarray) and _is_view(values, self):
            part = values.view(type(self))
            part.source, part.is_part = self.source, True
            return part
        return values

    def __setitem__(self, key: Any, value: Any) -> None:
        value = np.array(value) if isinstance(value, WriteThrough) else value  # It may be a view.
        self._edit(lambda values: values.__setitem__(key, value))

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *inputs: Any, **options: Any) -> Any:
        target: Any = inputs[0] if method == "at" else options.get("out", (None,))[0]
        plain = [np.asarray(x) if isinstance(x, WriteThrough) else x for x in inputs]
        if isinstance(options.get("where"), WriteThrough):
            options["where"] = options["where"].view(np.ndarray)
        if not isinstance(target, WriteThrough):
            return getattr(ufunc, method)(*plain, **options)
        if method == "at":
            operands = [x.copy() if isinstance(x, np.ndarray) else x for x in plain[1:]]
            target._edit(lambda values: ufunc.at(values, *operands))
        elif target.flags.writeable:
            getattr(ufunc, method)(*plain, **{**options, "out": target.view(np.ndarray)})
        else:
            result = getattr(ufunc, method)(*plain, **{**options, "out": np.array(target)})
            key = np.broadcast_to(options["where"], result.shape) if "where" in options else ...
            target[key] = result[key]
        return target

    def fill(self, value: Any) -> None:
        self[...] = value

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.array(self).__reduce_ex__(protocol)

    def _edit(self, change: Callable[[Array], Any]) -> None:
        values = self.view(np.ndarray)
        if self.source is None:
            change(values)
        else:
            values.setflags(write=True)
            self._write(values, change)

    def _write(self, values: Array, change: Callable[[Array], Any]) -> None:
        """Brings all that was read up to date, calls `change(values)`, and stores the result."""
        raise NotImplementedError


def _is_view(part: Array, whole: Array) -> bool:
    """Whether indexing a read-only array gave a view of it. An empty view shares no memory."""
    return np.may_share_memory(part, whole) if part.size else not part.flags.writeable


def _in_place(ufunc: np.ufunc) -> Any:
    def operate(self: "ColumnCopy", operand: Any) -> Any:
        if self.source is None or self.is_part:
            return ufunc(self, operand, out=self)
        batch, name, buffer = self.source
        batch._apply(name, ufunc, operand, buffer)
        batch._kind._engine.last_write = self
        return self

    return operate


class ColumnCopy(WriteThrough):
    """A column of a batch as it was when read. Its `source` is the batch, the name and the copy."""

    __iadd__ = _in_place(np.add)
    __isub__ = _in_place(np.subtract)
    __imul__ = _in_place(np.multiply)
    __itruediv__ = _in_place(np.true_divide)
    __ior__ = _in_place(np.bitwise_or)
    __iand__ = _in_place(np.bitwise_and)

    def __eq__(self, other: Any) -> Any:
        return self.view(np.ndarray) == self._index(other)

    def __ne__(self, other: Any) -> Any:
        return self.view(np.ndarray) != self._index(other)

    def __array_function__(self, function: Any, types: Any, given: Any, options: Any) -> Any:
        if function is np.isin and len(given) > 1 and given[0] is self:
            tests = [*map(self._index, np.ravel(given[1]).tolist())]
            given = self.view(np.ndarray), tests, *given[2:]
        return super().__array_function__(function, types, given, options)

    def _index(self, other: Any) -> Any:
        """Lets `batch.action == "eat"` work, though the column holds indices."""
        if not isinstance(other, str) or self.source is None or self.dtype.hasobject:
            return other
        batch, name, _ = self.source
        options = batch._kind.table.columns[batch._names[name]].options
        return index_of(name, other, options)

    def is_of(self, batch: "Batch", name: str) -> bool:
        """Whether these are the values of that column of that batch."""
        return self.source is not None and self.source[0] is batch and self.source[1] == name

    def __setitem__(self, key: Any, value: Any) -> None:
        if self.source is None:
            return super().__setitem__(key, value)
        batch, name, buffer = self.source
        if not buffer.dtype.hasobject:
            value = np.array(value)
            check_cast(value, buffer, name)
        single = isinstance(key, int | np.integer)  # Perhaps half of `meat[0] -= 1`.
        if buffer.ndim == 1 and not (self.is_part or single):
            setattr(batch[np.arange(len(self))[key]], name, value)
            buffer[...] = batch._current(name)
        else:
            super().__setitem__(key, value)

    def _write(self, values: Array, change: Callable[[Array], Any]) -> None:
        batch, name, buffer = self.source
        batch._refuse_repeats(name)
        buffer[...] = batch._current(name)
        change(values)
        setattr(batch, name, buffer)
