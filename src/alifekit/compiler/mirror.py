"""What compiled code keeps of a world beside its tables, and how that passes to and from Python.

Tables, the grid, the counts and the random streams are shared, so they are never copied.
"""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from alifekit.compiler.llvm import MOST_LANES
from alifekit.compiler.objectkernels import (
    CAPACITY,
    CHANGED,
    LEAVING,
    LIFTS,
    ROOM,
    SIZE,
    SOONEST,
    WAITING,
)
from alifekit.core.engine.engine import Engine
from alifekit.core.engine.kind import Kind
from alifekit.core.engine.objects import ObjectKind
from alifekit.core.interfaces.observer import Observer
from alifekit.core.plugin import overrides
from alifekit.core.state.arrays import Array
from alifekit.worlds.crowds import CrowdSpace

_NOTES = ".:notes"  # How the groups of the scratch end that are the engine's own.


def word(value: int = 0) -> Array:
    """One whole number that compiled code can find by its address."""
    return np.full(1, value, np.int64)


def padded(capacity: int) -> int:
    """The length of a buffer's rows: whole vectors, and not a power of two, for the cache."""
    return (capacity // (2 * MOST_LANES) + 1) * 2 * MOST_LANES + MOST_LANES


class Buffer:
    """Rows with an entry for each individual of some kinds. `Mirror.load` keeps them that long."""

    def __init__(self, kinds: Iterable[Kind], dtype: Any, rows: int = 1) -> None:
        self.kinds, self.dtype, self.rows = tuple(kinds), np.dtype(dtype), rows
        self.array: Array = np.zeros((0, 0), dtype)
        self.fill = False
        self.lent: Array | None = None

    def __call__(self) -> Array:
        shape = self.rows, padded(sum(kind.table.capacity for kind in self.kinds))
        if self.array.shape != shape:
            self.array, self.lent = np.full(shape, self.fill, self.dtype), None
        return self.array

    def lend(self, sizes: tuple[int, ...], size: int) -> Array:
        """A view of its start, with the shape `(*sizes, size)`."""
        if self.lent is None or self.lent.shape[-1] != size:
            self.lent = self.array[: math.prod(sizes), :size].reshape(*sizes, size)
        return self.lent


class Note(NamedTuple):
    """An entry of the engine's scratch: an array `(*sizes, n)`, with one kind's individuals."""

    group: str
    key: Any
    kind: Kind
    sizes: tuple[int, ...]
    dtype: np.dtype[Any]


class Request:
    """A call of `fields.take` or, without a `then`, of `give`. Its count is -1 until made."""

    def __init__(self, field: str, kind: Kind, names: Mapping[str, str], then: Any) -> None:
        self.field, self.kind, self.names, self.then, self.count = (
            field,
            kind,
            names,
            then,
            word(-1),
        )
        self.lists = [Buffer([kind], dtype) for dtype in (np.int64, np.int64, np.float64)]

    def store(self, fields: Any) -> None:
        if (count := self.count.item()) >= 0:
            rows, cells, amounts = [one.array[0, :count].copy() for one in self.lists]
            creatures = self.kind._binding.batch_type(self.kind, rows, self.names, True)
            fields.note(self.field, creatures, cells, amounts, self.then)
            self.count[0] = -1


class Objects:
    """One kind's words, and its lists of objects that are leaving and waiting."""

    def __init__(self, kind: ObjectKind) -> None:
        self.kind, self.state = kind, np.zeros(8, np.int64)
        self.leaving, self.unusual = Buffer([kind], np.int64, 3), word()
        self.waiting: Array = np.zeros((0, 2), np.int64)
        self._known: Array | None = None

    def load(self) -> bool:
        """Takes the lists over from Python. Returns whether an array has moved."""
        kind, state, moved = self.kind, self.state, False
        if kind._waiting is not self._known:
            self._known, count = kind._waiting, kind._waiting.shape[1]
            if moved := len(self.waiting) < count + kind.table.size + 1:
                self.waiting = np.zeros((count + kind.table.capacity * 2 + 1, 2), np.int64)
            self.waiting[:count] = kind._waiting.T
            state[WAITING], state[ROOM] = count, len(self.waiting)
            state[SOONEST] = np.minimum.reduce(kind._waiting[0], initial=1 << 62)
        state[SIZE], state[CAPACITY] = kind.table.size, kind.table.capacity
        self.unusual[0] = 1 if kind._amended or kind._spawned or kind._crowded else 0
        if kind._leaving and sum(len(rows) for rows, _ in kind._leaving) > kind.table.size:
            self.unusual[0] = 1
        elif kind._leaving:
            entries, count = self.leaving().reshape(-1, 3), 0
            for number, (rows, due) in enumerate(kind._leaving, 1):
                part = entries[count : (count := count + len(rows))]
                part[:, 0], part[:, 1] = rows, due
                part[:, 2] = number if type(due) is int else -number
            state[LEAVING], state[LIFTS], kind._leaving = count, len(kind._leaving), []
        return moved

    def store(self) -> None:
        """Hands them back."""
        kind, state = self.kind, self.state.tolist()
        if state[CHANGED]:
            kind.table._resize(state[SIZE])
            kind._waiting = self._known = self.waiting[: state[WAITING]].T.copy()
            self.state[CHANGED] = 0
        if state[LEAVING]:
            entries = self.leaving.array.reshape(-1, 3)[: state[LEAVING]]
            for number in range(1, state[LIFTS] + 1):
                part = entries if state[LIFTS] == 1 else entries[abs(entries[:, 2]) == number]
                due = part.item(1) if part.item(2) > 0 else part[:, 1].copy()
                kind._leaving.append((part[:, 0].copy(), due))
            self.state[LEAVING] = self.state[LIFTS] = 0


class Mirror:
    """The words and buffers of one program.

    Attributes:
        pending: Not 0 while there is a death, a birth or a removal to carry out.
        busy: Not 0 if Python has asked for one of those, for founders, or for part of a field.
        ordered: Not 0 if `world.step` was given actions.
        watched: Not 0 if an observer wants the creatures' experience.
        causes: The number of each cause of death in a population, or 0 until it has happened.
        periods: Each process's `every`, or 1 where only Python can tell when it is due.
        space_obstacle: Why the space is not compiled, if it is not.
        asked: Not 0 if one of the `requests` has been made. They are in the order of the tick.
    """

    def __init__(self, engine: Engine, space_obstacle: str | None) -> None:
        self.engine, self.space_obstacle = engine, space_obstacle
        self.periods = np.ones(len(engine.processes), np.int64)
        self.objects = {kind: Objects(kind) for kind in engine.objects.values()}
        self.sizes: dict[Kind, Array] = {kind: word() for kind in engine.kinds}  # Terrain has 0.
        self.sizes |= {kind: one.state[SIZE : SIZE + 1] for kind, one in self.objects.items()}
        self.dying: dict[Any, Array] = {kind: word() for kind in engine.populations.values()}
        self.tick, self.clock, self.pending, self.busy = word(), word(), word(), word()
        self.ordered, self.watched, self.always = word(), word(), word(1)
        self.seed = np.array([engine.world.seed % 2**64], np.uint64)
        self.causes: dict[tuple[Any, str], Array] = {}
        self.requests: list[Request] = []
        self.asked = word()
        self._buffers: dict[Any, Buffer] = {}
        self._layout: list[int] = []
        self._fields = getattr(engine.space, "fields", None)
        self._crowds = engine.space if type(engine.space) is CrowdSpace else None

    def buffer(self, key: Any, kinds: Iterable[Kind], dtype: Any, rows: int = 1) -> Buffer:
        """The buffer for one purpose, with at least that many rows."""
        kinds = tuple(kinds)
        found = self._buffers.setdefault((key, kinds, np.dtype(dtype)), Buffer(kinds, dtype, rows))
        found.rows = max(found.rows, rows)
        return found

    def of(self, note: Note) -> Buffer:
        return self.buffer(note, [note.kind], note.dtype, max(math.prod(note.sizes), 1))

    def load(self) -> bool:
        """Reads what Python may have changed. Returns whether any array has moved."""
        engine, moved, pending = self.engine, False, 0
        self.tick[0], self.clock[0] = engine.tick, engine.clock
        self.ordered[0] = bool(engine.orders)
        for number, process in enumerate(engine.processes.values()):
            varies = isinstance(getattr(type(process.plugin), "every", None), property)
            every = process.plugin.every
            self.periods[number] = (
                every
                if isinstance(every, Integral) and 0 < int(every) < 2**62 and not varies
                else 1
            )
        self.watched[0] = 0
        for observer in engine.observers:
            self.watched[0] |= overrides(observer, "experienced", Observer)
        if self._crowds is not None:
            self._crowds._stamp()
        busy = self._fields is not None and bool(self._fields.pending)
        for population, dying in self.dying.items():
            dying[0], self.sizes[population][0] = population.anyone_dying, population.table.size
            if population.anyone_dying or population._births or len(population.waiting_founders):
                busy = True
        for (population, cause), code in self.causes.items():
            if cause in population._causes:
                code[0] = population._causes.index(cause)
        for kind, objects in self.objects.items():
            pending += bool(kind._leaving)
            busy |= bool(kind._spawned)
            moved |= objects.load()
        self.busy[0], self.pending[0] = busy, pending + busy
        layout = [kind.table.capacity for kind in self.sizes]
        moved, self._layout = moved or layout != self._layout, layout
        return moved

    def store(self) -> None:
        """Gives Python what compiled code has changed."""
        engine = self.engine
        engine.tick, engine.clock = self.tick.item(), self.clock.item()
        for population, dying in self.dying.items():
            population.anyone_dying = bool(dying.item())
        for objects in self.objects.values():
            objects.store()
        if self.asked.item():
            self.asked[0] = 0
            for request in self.requests:
                request.store(self._fields)
        self.moved()

    def moved(self) -> None:
        """Tells the space that creatures may have moved, and that its grid shows it already."""
        getattr(self.engine.space, "_ahead", {}).clear()
        if self._crowds is not None:
            self._crowds._stamped = self._crowds._occupied()

    def load_notes(self, notes: Iterable[tuple[Note, Buffer]]) -> bool:
        """Copies entries of the scratch in, and says whether they are all there as expected."""
        scratch = self.engine.scratch
        for (group, key, kind, sizes, dtype), buffer in notes:
            if (values := scratch[group].get(key)) is buffer.lent is not None:
                continue
            if size := kind.table.size:
                if not isinstance(values, np.ndarray) or values.dtype != dtype:
                    return False
                # In another layout, NumPy would sum its rows in another order.
                if values.shape != (*sizes, size) or (sizes and not values.flags.c_contiguous):
                    return False
                buffer.array[: values.size // size, :size] = values.reshape(-1, size)
                if group.endswith(_NOTES):
                    scratch[group][key] = buffer.lend(sizes, size)
        return True

    def store_notes(self, notes: Iterable[tuple[Note, Buffer]]) -> None:
        """Copies them out. No hook sees the engine's own notes, so those are only lent."""
        scratch = self.engine.scratch
        for (group, key, kind, sizes, _), buffer in notes:
            if size := kind.table.size:
                values = buffer.lend(sizes, size)
                scratch[group][key] = values if group.endswith(_NOTES) else values.copy()
