"""Tracers for a kind's table, and for the scratch."""

from collections.abc import Iterator, Mapping, MutableMapping
from typing import Any, NoReturn

import numpy as np

from alifekit.compiler.codegen import kernels
from alifekit.compiler.references import Domain, Note, Ref, ref
from alifekit.compiler.tape import FALSE, INT, SPENT, TRUE, Store, Tape, Untraceable
from alifekit.compiler.tracing.arrays import Length, Rows, Traced, selected
from alifekit.compiler.tracing.calls import call
from alifekit.compiler.tracing.operations import full, gather
from alifekit.compiler.tracing.scalars import Counter, number
from alifekit.compiler.tracing.shared import Shared
from alifekit.core.state.arrays import Array
from alifekit.core.state.columns import FLAG_BITS, Table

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
        tape.tables.append(self)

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

    def lend(self, name: str) -> Shared:
        """A column for an effect to change. What the task has written to it is stored first."""
        tape, (dtype, span) = self.tape, self.real._spans[name]
        rows = {row: ref("block", self.name, dtype, row) for row in range(span.start, span.stop)}
        for table in (one for one in tape.tables if one.name == self.name):
            for row in (row for row in rows if (dtype, row) in table.loaded):
                old, new = table.loaded[dtype, row], table._ids[dtype].item(row)
                if new not in (old, SPENT):
                    if table.rows is not None or rows[row] in tape.read:
                        raise Untraceable(f"it changes {name} through two batches")
                    tape.stores.append(Store(*tape.nodes[old].detail, new))  # type: ignore[call-arg]
                tape.spent.add(old)
                table._ids[dtype][row] = SPENT
        return Shared.of(tape, [*rows.values()], self.columns[name].sizes, dtype, self.name)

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
            nobody = Length(tape, self.mask if tape.listing_of(self.mask) else TRUE)
            actors = Rows(tape, TRUE).traced() if from_actors else full(nobody, -1)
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
