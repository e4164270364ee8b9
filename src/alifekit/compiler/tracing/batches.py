"""Tracers for a batch, and for the columns that are read from it."""

from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np

from alifekit.compiler.codegen import kernels
from alifekit.compiler.references import ref
from alifekit.compiler.tape import BOOL, INT, TRUE, Untraceable
from alifekit.compiler.tracing.arrays import Length, Rows, Traced, direct, selected
from alifekit.compiler.tracing.calls import call
from alifekit.compiler.tracing.operations import full
from alifekit.compiler.tracing.scalars import Uniform, number
from alifekit.compiler.tracing.tables import TracedTable
from alifekit.core.registry import check_name
from alifekit.core.state.arrays import index_of
from alifekit.core.state.creatures import Creatures
from alifekit.core.state.objects import NEVER


class _Part(Traced):
    """A slice of a `Reading`, which passes `+=` and the like on to that."""

    __slots__ = ("_key", "_whole")

    def __init__(self, part: Traced, whole: "Reading", key: Any) -> None:
        super().__init__(part.tape, part.ids, part.dtype, part.mask)
        self._whole, self._key = whole, key

    def __setitem__(self, key: Any, value: Any) -> None:
        if self._whole.ndim == 1:
            raise Untraceable("it writes to a slice of the creatures")
        (values := self.copy())[key] = _fitting(value, self.dtype)
        self._whole[self._key] = values


def _fitting(value: Any, dtype: np.dtype[Any]) -> Any:
    """Values for a part of a column, which must need no check of their range."""
    value = value if isinstance(value, Traced) else np.asarray(value)
    if not np.can_cast(value.dtype, dtype, "same_kind" if dtype.kind == "f" else "safe"):
        raise Untraceable(f"it writes {value.dtype} to a part of a column of {dtype}")
    return value


class Reading(Traced):
    """The tracer for `ColumnCopy`. Any write that is not passed on here finds it read-only."""

    __slots__ = ("_batch", "_name")

    def __init__(self, batch: "TracedBatch", name: str) -> None:
        column = batch._column(name)
        super().__init__(column.tape, column.ids.copy(), column.dtype, batch._mask)
        self._batch, self._name = batch, name
        self.tape.reordered |= self.ndim > 1 and batch._mask != TRUE
        self.setflags(write=False)

    def __setitem__(self, key: Any, value: Any) -> None:
        if self.ndim == 1:
            setattr(self._batch[key], self._name, value)
        else:
            values = self.copy()
            if not np.array_equal(values.ids, Reading(self._batch, self._name).ids):
                raise Untraceable("it writes to a reading of a column that has since changed")
            values[key] = _fitting(value, self.dtype)
            setattr(self._batch, self._name, values)
        self._reread()

    def __getitem__(self, key: Any) -> Traced:
        part = super().__getitem__(key)
        return _Part(part, self, key) if np.may_share_memory(part.ids, self.ids) else part

    def __eq__(self, other: Any) -> Any:
        return np.equal(self, self._index(other))

    def __ne__(self, other: Any) -> Any:
        return np.not_equal(self, self._index(other))

    def _index(self, other: Any) -> Any:
        options = self._batch._table.columns[self._batch._names[self._name]].options
        return index_of(self._name, other, options) if isinstance(other, str) else other

    def _in_place(self, ufunc: Any, operand: Any) -> "Reading":
        values = Reading(self._batch, self._name).copy()
        setattr(self._batch, self._name, ufunc(values, operand, out=values))
        self._reread()
        return self

    def _reread(self) -> None:
        self.setflags(write=True)
        self.ids[...] = Reading(self._batch, self._name).ids  # Its views follow.
        self.setflags(write=False)

    def __iadd__(self, operand: Any) -> "Reading":
        return self._in_place(np.add, operand)

    def __isub__(self, operand: Any) -> "Reading":
        return self._in_place(np.subtract, operand)

    def __imul__(self, operand: Any) -> "Reading":
        return self._in_place(np.multiply, operand)

    def __itruediv__(self, operand: Any) -> "Reading":
        return self._in_place(np.true_divide, operand)

    def __ior__(self, operand: Any) -> "Reading":
        return self._in_place(np.bitwise_or, operand)

    def __iand__(self, operand: Any) -> "Reading":
        return self._in_place(np.bitwise_and, operand)


class _Causes:
    """The causes of death of a batch, which can only be compared with one."""

    def __init__(self, fates: Traced, population: str) -> None:
        self._fates, self._population = fates, population

    def __eq__(self, cause: Any) -> Any:
        if type(cause) is not str:
            raise Untraceable("it compares causes of death with what is no text")
        code = self._fates.like([self._fates.tape.scalar(ref("cause", self._population, cause))])
        return (self._fates == code) & ((code > 0) | (not cause))

    def __ne__(self, cause: Any) -> Any:
        return ~(self == cause)

    def __getattr__(self, *_: Any) -> NoReturn:
        raise Untraceable("it uses the causes of death as text")

    __array__ = __getitem__ = __iter__ = __len__ = __bool__ = __getattr__


class TracedBatch:
    """The tracer for `Batch`, `Creatures` and `Objects`: the individuals of a mask."""

    _table: TracedTable
    _names: Mapping[str, str]
    _mask: int
    _kind: Any

    def __init__(self, kind: Any, table: TracedTable, names: Mapping[str, str], mask: int) -> None:
        vars(self).update(_table=table, _names=names, _mask=mask, _kind=kind, kind=kind.name)

    @property
    def rows(self) -> Any:
        if (rows := self._table.rows) is None:
            self._table.tape.enter(self._table.domain)
            return Rows(self._table.tape, self._mask)
        return Traced(rows.tape, rows.ids, rows.dtype, self._mask)

    selector = _rows = rows
    traits = Creatures.traits

    @property
    def _unique(self) -> bool:
        self._table.assume_apart()
        return True

    @property
    def rng(self) -> Any:
        return self._kind._binding.mounts[0].rng

    @property
    def dying(self) -> Any:
        (dying := self.fate != 0).setflags(write=False)
        return dying

    @property
    def cause(self) -> "_Causes":
        return _Causes(self.fate, self._kind.name)

    def kill(self, cause: str = "killed") -> None:
        check_name(cause, "cause of death")
        table, tape, name = self._table, self._table.tape, self._kind.name
        if tape.in_process:
            return tape.assume_none(self._mask)
        code = Traced(tape, [tape.scalar(source := ref("cause", name, cause))], INT, self._mask)
        (code > 0).assume()  # Python notes a new cause.
        if table.rows is None:
            fate = self._column("fate")
            dies = fate.like([self._mask], bool) & (fate == 0)
            fate[...] = np.where(dies, fate.like(code.ids), fate)
        else:
            rows = self.rows.astype(INT)
            rows.each("within", BOOL, rows.ids, np.array(table._bound())).assume()
            call(
                tape, kernels.kill, rows, number(tape, source), table.lend("fate"), mask=self._mask
            )
        call(tape, kernels.flag, number(tape, ref("number", f"{name}:dying")), mask=self._mask)

    def respawn(self, after: Any = 0) -> None:
        waits = full(self.__len__(), after)
        if waits.dtype.kind not in "iu":
            raise Untraceable("its wait is not a whole number")
        if type(after) is not int or after < 0:
            (waits >= 0).assume()
        self._leave(waits + self._kind._engine.tick)

    def remove(self) -> None:
        self._leave(NEVER)

    def _leave(self, due: Any) -> None:
        if self._kind.mobile or not self._kind.placed:
            raise Untraceable("it removes what is not an object")
        if self._table.tape.in_process:
            return self._table.tape.assume_none(self._mask)
        self._table.assume_apart(trusting=False)  # An aim may have named a kind that is not there.
        self._kind._lift(self.rows, due)

    def __len__(self) -> Any:
        return Length(self._table.tape, self.rows.mask)

    def __bool__(self) -> NoReturn:
        raise Untraceable("it uses `if` or a loop on a batch")

    __iter__ = __bool__

    def __getitem__(self, key: Any) -> "TracedBatch":
        mask = selected(key, self._mask)
        return TracedBatch(self._kind, self._table, self._names, mask)

    def __getattr__(self, name: str) -> Any:
        return Reading(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        column, table = self._column(name), self._table
        table.assume_apart()
        column[..., Rows(table.tape, self._mask, table.mask)] = self._checked(name, value)

    def _checked(self, name: str, value: Any) -> Any:
        """A value for a column, once it is sure that NumPy would take it."""
        column = self._column(name)
        if self._table.columns[self._names[name]].read_only:
            raise Untraceable(f"it writes {name}, which is read-only")
        if isinstance(value, str) and (options := self._table.columns[self._names[name]].options):
            value = index_of(name, value, options)
        value = full(self.__len__(), value) if isinstance(value, Uniform) else direct(value)
        value = value if isinstance(value, Traced) else np.asarray(value)
        if value.dtype.kind in "iu" and column.dtype.kind in "iu":
            if not np.can_cast(value.dtype, column.dtype):
                wide, limits = value.astype(float), np.iinfo(column.dtype)
                if not (
                    (wide >= max(limits.min, -(2**53))) & (wide <= min(limits.max, 2**53))
                ).all():
                    raise Untraceable(f"it writes a number that {name} cannot hold")
        elif not np.can_cast(value.dtype, column.dtype, "same_kind"):
            raise Untraceable(f"it writes {value.dtype} to {name}")
        return value

    def _column(self, name: str) -> Traced:
        if name not in self._names:
            raise Untraceable(f"it uses a batch's {name}")
        return self._table.whole(self._names[name])
