"""Tracers for a kind's table, its batches and the scratch."""

from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any, NoReturn

import numpy as np

from alifekit.compiler.codegen import kernels
from alifekit.compiler.references import Domain, Note, Ref, ref
from alifekit.compiler.tape import FALSE, INT, SPENT, TRUE, Store, Tape, Untraceable
from alifekit.compiler.tracing.arrays import Length, Rows, Traced, direct, selected
from alifekit.compiler.tracing.calls import call
from alifekit.compiler.tracing.operations import full, gather
from alifekit.compiler.tracing.scalars import Counter, Uniform, number
from alifekit.compiler.tracing.shared import Shared
from alifekit.core.registry import check_name
from alifekit.core.state.arrays import Array, index_of
from alifekit.core.state.columns import FLAG_BITS, Table
from alifekit.core.state.creatures import Creatures
from alifekit.core.state.objects import NEVER

_NARROW = 16  # Up to this many numbers in a row, a vector loop moves them.


class Forbidden:
    """Stands for something that a traced task must not touch."""

    def __init__(self, reason: str, **allowed: Any) -> None:
        vars(self).update(allowed, reason=reason)

    def __getattr__(self, *_: Any) -> NoReturn:
        raise Untraceable(self.reason)

    __getitem__ = __call__ = __bool__ = __len__ = __iter__ = __getattr__


class TracedTable:
    """A table's columns: for all its rows or, given their numbers, for some `rows`.

    They are `Traced` if the task loops over those rows, and else `Shared`.

    Args:
        name: The table's name in the runtime state.
        domain: What a task loops over that works on all its rows.
    """

    def __init__(
        self, tape: Tape, name: str, real: Table, domain: Domain, rows: Traced | None = None
    ) -> None:
        self.tape, self.name, self.real, self.domain, self.rows = tape, name, real, domain, rows
        self.columns, self.mask = real.columns, TRUE if rows is None else rows.mask
        self.tallied = real.tallied
        self._ids: dict[np.dtype[Any], Array] = {}
        self.loaded: dict[tuple[np.dtype[Any], int], int] = {}
        self.unique, self._has_grown = rows is None, False

    @property
    def size(self) -> Length:
        return Length(self.tape, self.mask, self.domain if self.rows is None else None)

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, name: str) -> Any:
        if self.rows is not None or self.tape.domain == self.domain:
            return self.whole(name)
        dtype, span = self.real._spans[name]
        rows = [ref("block", self.name, dtype, row) for row in range(span.start, span.stop)]
        given = rows, self.columns[name].sizes, dtype, self.name
        return Shared.of(self.tape, *given, lambda: self.whole(name), self._bound)

    def whole(self, name: str) -> Traced:
        """A column, by which its rows become what the task loops over."""
        dtype, span = self.real._spans[name]
        ids = self._span(dtype, span.start, span.stop).reshape(*self.columns[name].sizes, 1)
        return Traced(self.tape, ids, dtype, self.mask)

    def stacked(self, names: tuple[str, ...]) -> Traced:
        dtype, span = self.real._spans[names[0] if names else "total_reward"]
        ids = self._span(dtype, span.start, span.start + len(names))
        return Traced(self.tape, ids, dtype, TRUE)

    def add(self, count: Length, **columns: Any) -> Traced:
        """`Table.add`. It falls back if the table has to grow."""
        defaults = {name: column.default for name, column in self._of_numbers().items()}
        return self.extend(count, defaults | columns)

    def extend(self, count: Length, columns: Mapping[str, Any]) -> Traced:
        """`Table.extend`, likewise."""
        rows = self._new_rows(count)
        for name, values in columns.items():
            self[name][..., rows] = values
        self._count.__iadd__(count)
        return rows

    def append(self, count: Length) -> None:
        """`Table.append`, likewise."""
        rows = self._new_rows(count)
        self._of_numbers()
        for dtype, defaults in self.real._defaults.items():
            call(self.tape, kernels.fill_rows, rows, defaults.ravel(), self._block(dtype))
        self._count.__iadd__(count)

    def outgrows(self, count: Length, most: int) -> bool:
        """`Table.outgrows`. It falls back if it does."""
        size, more = (number(self.tape, ref("size", name)) for name in (self.name, count.domain))
        call(self.tape, kernels.check_sum, size, more, most, mask=FALSE)
        return False

    def last(self, count: Counter) -> tuple[Rows, Traced]:
        """`Table.last`."""
        tape = self.tape
        tape.enter(self.domain)
        numbers = (rows := Rows(tape, TRUE).traced()) - rows.like([tape.size]) + count
        tape.gate = selected(numbers >= 0, TRUE)
        return Rows(tape, tape.gate), Traced(tape, numbers.ids, INT, tape.gate)

    def copy_some(self, rows: Traced, source: "TracedTable", names: Any, flags: Traced) -> None:
        """`Table.copy_some`."""
        spans: dict[np.dtype[Any], list[tuple[int, ...]]] = {}
        for place, name in enumerate(names):
            (dtype, ours), (_, theirs) = self.real._spans[name], source.real._spans[name]
            word, bit = divmod(place, FLAG_BITS)
            if dtype.hasobject:
                (flags[word] & 1 << bit == 0).assume()
            else:
                spans.setdefault(dtype, []).append((word, bit, theirs.start, ours.start, ours.stop))
        for dtype, found in spans.items():
            given = rows, flags, np.array(found), source._block(dtype), self._block(dtype)
            call(self.tape, kernels.copy_flagged, *given)

    def reset(self, rows: Rows) -> None:
        """`Table.reset`."""
        for name, column in self._of_numbers().items():
            self.whole(name)[..., rows] = column.default

    def remove(self, rows: Rows) -> Rows:
        """`Table.remove`."""
        size = number(self.tape, ref("size", self.name))
        (movers,) = call(self.tape, kernels.fill_holes, rows, size)
        holes, movers = rows[movers >= 0], movers[movers >= 0]
        is_wide = sum(map(len, self.real._blocks.values())) > _NARROW
        for dtype in self.real._blocks if is_wide else ():
            mover = kernels.swap_rows if dtype.hasobject else kernels.move_rows
            call(self.tape, mover, holes, movers, self._block(dtype))
        for name in () if is_wide else self._of_numbers():  # No mover's own row is written.
            dtype, span = self.real._spans[name]
            for line, row in enumerate(range(span.start, span.stop)):
                moved = gather(ref("block", self.name, dtype, row), movers, self._bound(), dtype)
                (column := self.whole(name)).like(column.ids.reshape(-1, 1)[line])[holes] = moved
        self._count.__isub__(rows.size)
        return holes  # type: ignore[no-any-return]

    def remove_all(self) -> None:
        """`Table.remove_all`."""
        call(self.tape, kernels.set_zero, number(self.tape, ref("size", self.name)), mask=FALSE)

    def holds(self, array: Traced) -> bool:
        """Whether an array is a view of a column."""
        return any(np.may_share_memory(array.ids, ids) for ids in self._ids.values())

    def assume_apart(self, from_actors: bool = False, trusting: bool = True) -> None:
        """Has it checked that no target is there twice nor, if asked, one of the task's rows."""
        if self.rows is not None and (from_actors or not (trusting and self.unique)):
            tape, self.unique = self.tape, True
            actors = Rows(tape, TRUE).traced() if from_actors else full(Length(tape, TRUE), -1)
            column = Shared.of(tape, [ref("size", self.name)], (), INT, self.name)  # A length.
            call(tape, kernels.apart, self.rows.astype(INT), actors, column, mask=self.mask)

    def used(self) -> set[Ref]:
        """The rows of memory that the task has loaded."""
        return {ref("block", self.name, *key) for key in self.loaded}

    def changed(self) -> set[Ref]:
        """Those that it has stored other values in."""
        now = ((key, self._ids[key[0]].item(key[1]), old) for key, old in self.loaded.items())
        return {ref("block", self.name, *key) for key, new, old in now if new not in (old, SPENT)}

    def stores(self) -> Iterator[Store]:
        """A store for each entry that has changed."""
        for (dtype, row), old in self.loaded.items():
            if ((new := self._ids[dtype].item(row)) == SPENT) != (old in self.tape.spent):
                raise Untraceable("it uses what a loop has changed")
            if new != SPENT and ref("block", self.name, dtype, row) in self.tape.written:
                raise Untraceable("it changes a column both through a batch and by row numbers")
            if new not in (old, SPENT):
                node = self.tape.nodes[old]
                if self.rows is None:
                    yield Store(node.detail[0], node.detail[1], new)
                else:
                    yield Store(node.detail, 0, new, node.inputs[0], self.mask)

    @property
    def _count(self) -> Counter:
        return Counter(self.tape, ref("size", self.name))

    def _new_rows(self, count: Length) -> Traced:
        if self._has_grown:
            raise Untraceable("it asks for births or replacements twice")
        size, capacity = number(self.tape, ref("size", self.name)), ref("capacity", self.name)
        self._has_grown = True
        return call(self.tape, kernels.new_rows, size, capacity, mask=count.mask)[0]

    def _block(self, dtype: np.dtype[Any]) -> Shared:
        """All the columns of one type, for a loop. They cannot be read afterwards.

        Python's objects are their addresses, which a loop may only swap.
        """
        for (kind, row), node in self.loaded.items():
            if kind == dtype and self._ids[dtype].item(row) == node:
                self.tape.spend(self._ids[dtype][row])
        rows = [ref("block", self.name, dtype, row) for row in range(len(self.real._blocks[dtype]))]
        return Shared.of(self.tape, rows, len(rows), INT if dtype.hasobject else dtype, self.name)

    def _bound(self) -> int:
        limit = ref("number_of", ref("capacity", self.name))
        return self.tape.scalar(limit if self._has_grown else ref("size", self.name))

    def _of_numbers(self) -> Mapping[str, Any]:
        if any(column.storage.hasobject for column in self.columns.values()):
            raise Untraceable(f"{self.name} has a column of Python objects")
        return self.columns

    def _span(self, dtype: np.dtype[Any], start: int, stop: int) -> Array:
        tape = self.tape
        if self.rows is None:
            tape.enter(self.domain)
        if (ids := self._ids.get(dtype)) is None:
            ids = self._ids[dtype] = np.zeros((len(self.real._blocks.get(dtype, ())), 1), np.intp)
        for row in (row for row in range(start, stop) if (dtype, row) not in self.loaded):
            if self.rows is not None:
                source, size = ref("block", self.name, dtype, row), ref("size", self.name)
                node = gather(source, self.rows, tape.scalar(size), dtype).ids.item()
            elif self.domain == self.name:
                node = tape.load(ref("block", self.name, dtype, 0), dtype, row)
            else:
                node = tape.load(ref("block", self.name, dtype, row), dtype)
            ids[row] = self.loaded[dtype, row] = node
        return ids[start:stop]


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
        fate, tape, name = self._column("fate"), self._table.tape, self._kind.name
        if self._table.rows is not None or tape.in_process:
            return tape.assume_none(self._mask)
        code = fate.like([tape.scalar(ref("cause", name, cause))])
        tape.assume((code > 0).ids.item(), self._mask)  # Python notes a new cause.
        fate[...] = np.where(fate.like([self._mask], bool) & (fate == 0), code, fate)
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
        if table.columns[self._names[name]].read_only:
            raise Untraceable(f"it writes {name}, which is read-only")
        table.assume_apart()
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
        column[..., Rows(table.tape, self._mask, table.mask)] = value

    def _column(self, name: str) -> Traced:
        if name not in self._names:
            raise Untraceable(f"it uses a batch's {name}")
        return self._table.whole(self._names[name])


class TracedScratch(MutableMapping[Any, Any]):
    """One group of the scratch. It notes which entries a task needs, misses and gives."""

    def __init__(self, tape: Tape, known: Mapping[Any, Note | str], fixed: bool) -> None:
        self._tape, self._known, self._fixed = tape, known, fixed
        self.read: dict[Note, Any] = {}
        self.missed: set[Any] = set()
        self.given: dict[Any, Any] = {}

    def __getitem__(self, key: Any) -> Any:
        if key in self.given:
            return self.given[key]
        if key not in self._known:
            self.missed.add(key)
            raise KeyError(key)
        if isinstance(note := self._known[key], str):
            raise Untraceable(note)
        if note not in self.read:
            tape, rows = self._tape, range(int(np.prod(note.sizes)))
            if tape.domain == note.kind:
                memory = tape.memory(ref("note", note, 0))
                ids = [tape.node("load", note.dtype, detail=(memory, row)) for row in rows]
                self.read[note] = Traced(tape, np.reshape(ids, (*note.sizes, 1)), note.dtype, TRUE)
                self.read[note].setflags(write=False)
            elif note.sizes:
                raise Untraceable("it uses the scratch of another kind")
            else:
                self.read[note] = Shared.of(tape, [ref("note", note, 0)], (), note.dtype, note.kind)
        return self.read[note]

    def __setitem__(self, key: Any, value: Any) -> None:
        if key in self._known or not isinstance(value, Traced) or value.mask != TRUE:
            raise Untraceable(
                "it replaces an entry of the scratch, or keeps what is no column there"
            )
        self.given[key] = value

    def __delitem__(self, key: Any) -> None:
        raise Untraceable("it deletes from the scratch")

    def __iter__(self) -> Iterator[Any]:
        if not self._fixed:  # It may have other keys in another tick.
            raise Untraceable("it asks what is in the scratch")
        return iter([*self._known, *self.given])

    def __len__(self) -> int:
        return sum(1 for _ in self)
