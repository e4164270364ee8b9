"""Stand-ins for a kind's table, its batches and the scratch."""

from collections.abc import Iterator, Mapping, MutableMapping
from functools import partial
from typing import Any, NoReturn

import numpy as np

from alifekit.compiler import kernels
from alifekit.compiler.mirror import Mirror, Note, word
from alifekit.compiler.operations import gather
from alifekit.compiler.tape import BOOL, INT, SPENT, TRUE, Call, Row, Store, Tape, Untraceable
from alifekit.compiler.traced import Count, Rows, Traced, selected
from alifekit.core.engine.kind import Kind
from alifekit.core.registry import check_name
from alifekit.core.state.arrays import Array, index_of
from alifekit.core.state.columns import Table


class Forbidden:
    """Stands for something that a traced task must not touch."""

    def __init__(self, reason: str, **allowed: Any) -> None:
        vars(self).update(allowed, reason=reason)

    def __getattr__(self, *_: Any) -> NoReturn:
        raise Untraceable(self.reason)

    __getitem__ = __call__ = __bool__ = __len__ = __iter__ = __getattr__


def block_of(kind: Kind, dtype: np.dtype[Any], row: int = 0) -> Array:
    """A table's block from one of its rows on, as it is now: it moves when the table grows."""
    return kind.table._blocks[dtype][row:]


def column_of(kind: Kind, name: str) -> Any:
    """A function that finds a column. It does not look at the table until it is called."""
    return lambda: block_of(kind, (place := kind.table._spans[name])[0], place[1].start)


class TracedTable:
    """The columns of the task's own kind or, given their `rows`, those of its targets."""

    def __init__(
        self, tape: Tape, mirror: Mirror, kind: Kind, real: Table, rows: Traced | None = None
    ) -> None:
        self.tape, self.mirror, self.kind, self.rows, self._real = tape, mirror, kind, rows, real
        self.columns, self.mask = real.columns, TRUE if rows is None else rows.mask
        self.size = Count(tape, self.mask)
        self._ids = {key: np.zeros((len(block), 1), np.intp) for key, block in real._blocks.items()}
        self.loaded: dict[tuple[np.dtype[Any], int], int] = {}
        self.used: set[str] = set()  # The names of the columns that the task has asked for.
        self.unique = rows is None

    def __getitem__(self, name: str) -> Traced:
        self.used.add(name)
        dtype, span = self._real._spans[name]
        ids = self._span(dtype, span.start, span.stop).reshape(*self.columns[name].sizes, 1)
        return Traced(self.tape, ids, dtype, self.mask)

    def stacked(self, names: tuple[str, ...]) -> Traced:
        self.used.update(names)
        dtype, span = self._real._spans[names[0] if names else "total_reward"]
        return Traced(
            self.tape, self._span(dtype, span.start, span.start + len(names)), dtype, TRUE
        )

    def holds(self, array: Traced) -> bool:
        """Whether an array is a view of a column."""
        return any(np.may_share_memory(array.ids, ids) for ids in self._ids.values())

    def assume_apart(self, from_actors: bool = False, trusting: bool = True) -> None:
        """Has it checked that no target is there twice nor, if asked, one of the task's rows."""
        tape, mirror = self.tape, self.mirror
        if self.rows is not None and (from_actors or not (trusting and self.unique)):
            actors = tape.node("row", INT) if from_actors else tape.constant(-1, INT)
            given = tape.rows(self.rows.astype(INT).ids), Row(actors), mirror.sizes[self.kind]
            marks, self.unique = mirror.buffer("marks", [self.kind], BOOL), True
            tape.call(kernels.apart, self.mask, *given, marks, may_fail=True)

    def changed(self) -> set[tuple[np.dtype[Any], int]]:
        """The blocks and rows of the entries that have been written."""
        return {key for key, old in self.loaded.items() if self._ids[key[0]].item(key[1]) != old}

    def stores(self) -> Iterator[Store]:
        """A store for each entry that has changed."""
        for (dtype, row), old in self.loaded.items():
            if ((new := self._ids[dtype].item(row)) == SPENT) != (old in self.tape.spent):
                raise Untraceable("it uses what a kernel has changed")
            if new in (old, SPENT):
                continue
            node = self.tape.nodes[old]
            if self.rows is None:
                yield Store(node.detail[0], row, new)
            else:
                yield Store(node.detail, 0, new, node.inputs[0], self.mask)

    def _span(self, dtype: np.dtype[Any], start: int, stop: int) -> Array:
        tape, kind, ids = self.tape, self.kind, self._ids.get(dtype, np.zeros((0, 1), np.intp))
        for row in range(start, stop):
            if (dtype, row) in self.loaded:
                continue
            if self.rows is None:
                tape.blocks.add(block := tape.memory((kind, dtype), partial(block_of, kind, dtype)))
                node = tape.node("load", dtype, detail=(block, row))
            else:
                source, size = (
                    partial(block_of, kind, dtype, row),
                    tape.word(self.mirror.sizes[kind]),
                )
                node = gather(source, self.rows, size, dtype).ids.item()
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
    """The twin of `ColumnCopy`. Any write that is not passed on here finds it read-only."""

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


class TracedBatch:
    """The twin of `Batch`, `Creatures` and `Objects`: the individuals of a mask."""

    _table: TracedTable
    _names: Mapping[str, str]
    _mask: int
    _space: Any

    def __init__(self, table: TracedTable, names: Mapping[str, str], mask: int, space: Any) -> None:
        vars(self).update(_table=table, _names=names, _mask=mask, _space=space)
        vars(self).update(_kind=table.kind, kind=table.kind.name)

    @property
    def rows(self) -> Rows:
        if self._table.rows is not None:
            raise Untraceable("it needs its targets' rows, or their traits")
        return Rows(self._table.tape, self._mask)

    selector = _rows = rows

    @property
    def rng(self) -> Any:
        return self._kind._binding.mounts[0].rng

    @property
    def dying(self) -> Any:
        (dying := self.fate != 0).setflags(write=False)
        return dying

    def kill(self, cause: str = "killed") -> None:
        check_name(cause, "cause of death")
        fate, table = self._column("fate"), self._table
        tape, mirror = table.tape, table.mirror
        if table.rows is not None:
            return tape.assume_none(self._mask)
        number = fate.like([tape.word(mirror.causes.setdefault((table.kind, cause), word()))])
        tape.assume((number > 0).ids.item(), self._mask)  # Python notes a new cause.
        fate[...] = np.where(fate.like([self._mask], bool) & (fate == 0), number, fate)
        flags = mirror.dying[table.kind], mirror.busy, mirror.pending
        tape.effects.append(Call(kernels.flag, self._mask, flags))

    def respawn(self, after: Any = 0) -> None:
        self._space.take_away(self, after)

    def remove(self) -> None:
        self._space.take_away(self, None)

    def __len__(self) -> Any:
        return Count(self._table.tape, self._mask)

    def __bool__(self) -> NoReturn:
        raise Untraceable("it uses `if` or a loop on a batch")

    __iter__ = __bool__

    def __getitem__(self, key: Any) -> "TracedBatch":
        mask = selected(key, self._mask)
        return TracedBatch(self._table, self._names, mask, self._space)

    def __getattr__(self, name: str) -> Any:
        return Reading(self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        column, table = self._column(name), self._table
        if table.columns[self._names[name]].read_only:
            raise Untraceable(f"it writes {name}, which is read-only")
        table.assume_apart()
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
        return self._table[self._names[name]]


class TracedScratch(MutableMapping[Any, Any]):
    """One group of the scratch. It notes which entries a task needs, misses and gives."""

    def __init__(
        self, tape: Tape, mirror: Mirror, known: Mapping[Any, Note | str], fixed: bool
    ) -> None:
        self._tape, self._mirror, self._known, self._fixed = tape, mirror, known, fixed
        self.read: dict[Note, Traced] = {}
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
            memory, rows = self._tape.memory(note, self._mirror.of(note)), int(np.prod(note.sizes))
            ids = [self._tape.node("load", note.dtype, detail=(memory, n)) for n in range(rows)]
            self.read[note] = Traced(
                self._tape, np.reshape(ids, (*note.sizes, 1)), note.dtype, TRUE
            )
            self.read[note].setflags(write=False)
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
