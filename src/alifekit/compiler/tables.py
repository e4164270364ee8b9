"""Stand-ins for a kind's table, its batches, the scratch and a random stream."""

from collections.abc import Iterator, Mapping, MutableMapping
from functools import partial
from typing import Any, NoReturn

import numpy as np

from alifekit.compiler import kernels, native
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
        self.unique = rows is None

    def __getitem__(self, name: str) -> Traced:
        dtype, span = self._real._spans[name]
        ids = self._span(dtype, span.start, span.stop).reshape(*self.columns[name].sizes, 1)
        return Traced(self.tape, ids, dtype, self.mask)

    def stacked(self, names: tuple[str, ...]) -> Traced:
        dtype, span = self._real._spans[names[0] if names else "reward"]
        return Traced(
            self.tape, self._span(dtype, span.start, span.start + len(names)), dtype, TRUE
        )

    def holds(self, array: Traced) -> bool:
        """Whether an array is a view of a column."""
        return any(np.may_share_memory(array.ids, ids) for ids in self._ids.values())

    def assume_apart(self, from_actors: bool = False) -> None:
        """Has it checked that no target is there twice nor, if asked, one of the task's rows."""
        tape, mirror = self.tape, self.mirror
        if self.rows is not None and (from_actors or not self.unique):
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
        if self.ndim > 1 or not isinstance(key, Traced | Rows):
            raise Untraceable("it writes to a part of a column that it has read")
        setattr(self._batch[key], self._name, value)
        self.ids = Reading(self._batch, self._name).ids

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
        self.ids = Reading(self._batch, self._name).ids
        return self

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

    def __init__(self, tape: Tape, mirror: Mirror, known: Mapping[Any, Note | str]) -> None:
        self._tape, self._mirror, self._known = tape, mirror, known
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
        return iter([*self._known, *self.given])

    def __len__(self) -> int:
        return len(self._known) + len(self.given)


class TracedStream:
    """The draws of a `np.random.Generator` that have one number for each creature."""

    def __init__(self, tape: Tape, real: Any) -> None:
        self._tape, self._real = tape, real

    def bits(self) -> int:
        """Marks the stream as drawn from, and returns its address."""
        if (rng := self._real()) not in self._tape.streams:
            self._tape.streams.append(rng)
        return native.bits_of(rng)

    def random(self, size: Any = None, dtype: Any = float) -> Traced:
        return self._draw("random_standard_uniform_fill", size, np.dtype(dtype))

    def standard_normal(self, size: Any = None, dtype: Any = float) -> Traced:
        return self._draw("random_standard_normal_fill", size, np.dtype(dtype))

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        if not np.all((scale := _double(scale)) >= 0):
            raise Untraceable("its scale is below 0")
        return _double(loc) + scale * self.standard_normal(size)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        span = _double(high) - _double(low)
        if not np.all((span >= 0) & np.isfinite(span)):
            raise Untraceable("its range is empty or infinite")
        return _double(low) + span * self.random(size)

    def integers(self, low: Any, high: Any = None, size: Any = None) -> Traced:
        low, high = (0, low.__index__()) if high is None else (low.__index__(), high.__index__())
        if not -(2**61) < low < high < 2**61:
            raise Untraceable("its range is empty or too wide")
        return self._draw("random_bounded_uint64_fill", size, INT, low, high - 1 - low)

    def __getattr__(self, name: str) -> NoReturn:
        raise Untraceable(f"it calls rng.{name}")

    def _draw(self, name: str, size: Any, dtype: Any, low: int = 0, span: int = -1) -> Traced:
        *sizes, count = size if type(size) in (tuple, list) else (size,)
        if type(count) is not Count or dtype.char not in ("fd" if span < 0 else INT.char):
            raise Untraceable("it draws other than one float32 or float64 for each creature")
        tape, function = self._tape, native.distribution(name + "_f" * (dtype.char == "f"))
        arguments = count.mask, function, self.bits(), dtype.itemsize, low, span, dtype
        ids = [tape.call(kernels.draw, *arguments) for _ in np.ndindex(*sizes)]
        return Traced(tape, np.reshape(ids, (*sizes, 1)), dtype, count.mask)


def _double(value: Any) -> Any:
    return value.astype(float) if isinstance(value, Traced) else np.asarray(value, float)
