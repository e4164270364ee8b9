"""What compiled code keeps of a world beside its arrays, and how that passes to and from Python.

Tables, the grid, the counts and the random streams are shared, so they are never copied. The
methods under "References" find what each `Ref` names.
"""

import math
from collections.abc import Iterable
from itertools import compress
from operator import attrgetter, is_not, ne
from typing import Any

import numpy as np

from alifekit.compiler.codegen import native
from alifekit.compiler.codegen.llvm import MOST_LANES
from alifekit.compiler.codegen.planner import Extents
from alifekit.compiler.references import Domain, Listing, Note, Path, Ref, follow
from alifekit.compiler.tape import MAX_LISTINGS
from alifekit.compiler.tracing.inventory import counts_of, roots_of, tables_in
from alifekit.core.engine.engine import Engine
from alifekit.core.engine.fields import fields_of
from alifekit.core.interfaces.observer import Observer
from alifekit.core.plugin import overrides
from alifekit.core.registry import is_builtin
from alifekit.core.state.arrays import Array, aligned_zeros

_CAPACITY = attrgetter("capacity")
_ROOM = (":room",)  # Among the extents, how many entries a listing has room for.
_NOTES = ".:notes"  # How the groups of the scratch end that are the engine's own.
_TOLD = [(hook, buffered) for hook in ("born", "died") for buffered in (False, True)]
_FLAGS = "always", "never", "seed", "ordered", "watched", "requests"
_FLAGS += *(f"{hook}:{buffered}" for hook, buffered in _TOLD), "spawning"  # type: ignore[assignment]


class RuntimeState:
    """The numbers and buffers of one program.

    Its flags are not 0 if: `ordered`, `world.step` was given actions; `watched`, an observer wants
    the creatures' experience; `requests`, Python has asked for part of a field; `born:False` and
    the like, an observer wants that call at once or buffered; `spawning`, an object waits to be
    made.

    Attributes:
        tables: The tables by name.
        counts: By name, each count that Python keeps as an attribute: its owner and that name.
        numbers: The flags, and then those counts.
    """

    def __init__(self, engine: Engine, extents: Extents) -> None:
        self.engine, self._extents, self._fields = engine, extents, fields_of(engine)
        self._roots = roots_of(engine)
        self.tables, self.counts, self._loaded = tables_in(engine), counts_of(engine), list[int]()
        for name, table in self.tables.items():  # Each first growth would cost another link.
            if not table.capacity and name.endswith((":conceived", ":legacies", ":waiting")):
                own = self.tables[name.rpartition(":")[0]].capacity
                table._allocate(max(min(own, 112), min(extents.get((name,), 0), 16 * own), 16))
            elif name.endswith(":died") and not table.capacity and engine.listeners("died", True):
                table._allocate(min(self.tables[name.rpartition(":")[0]].capacity, 1008))
        counts = self.counts
        self._owners, self._names = zip(*counts.values(), strict=True)
        self._growing: dict[Path, tuple[Any, str, Array]] = {}
        self._watched: tuple[Any, ...] = (), (), ()  # The same, as owners, names and arrays.
        self._places = {name: n for n, name in enumerate([*_FLAGS, *counts])}
        self.numbers = np.zeros(len(self._places), np.int64)
        self.numbers[0], self.numbers.view(np.uint64)[2] = 1, engine.world.seed % 2**64
        self._flags, self._mirrored = self.numbers[3 : len(_FLAGS)], self.numbers[len(_FLAGS) :]
        self._periods = np.ones(len(engine.processes), np.int64)
        processes = [*enumerate(engine.processes.values())]
        self._periods[:] = [_period(process.plugin) for _, process in processes]
        self._users_processes = [x for x in processes if not is_builtin(type(x[1].plugin))]
        self._causes: dict[tuple[str, str], Array] = {}
        self._buffers: dict[Any, Array] = {}
        self._lent: dict[Note, Array] = {}
        self._capacities: list[int] = []
        self._totals, self._lists = np.zeros(MAX_LISTINGS + 1, np.int64), False
        self._room = min(extents.get(_ROOM, 1024), 2**20)
        self._with_traits = [one for one in engine.populations.values() if one.trait_rules]

    # References

    def find(self, source: Ref) -> Any:
        """The array or the number that a reference names."""
        return getattr(self, source.method)(*source.arguments)

    def number(self, name: str) -> Array:
        if name in ("dying", "alive"):  # These stand for the counts of all populations.
            first = next(iter(self.engine.populations), None)
            name = "never" if first is None else f"{first}:{'dying' if name == 'dying' else 'size'}"
        return self.numbers[self._places["spawning" if name == "unsettled" else name] :]

    def size(self, domain: Domain) -> Array:
        if isinstance(domain, Listing):
            self._lists = True
            return self._totals[domain.number :]
        return (
            self.number(f"{domain}:size")
            if type(domain) is str
            else np.array([self.capacity(domain)])
        )

    def capacity(self, domain: Domain) -> int:
        if isinstance(domain, Listing):
            return self._room
        if isinstance(domain, tuple):
            return int(self.growing(domain).shape[-1])
        return int(self.tables[domain].capacity if type(domain) is str else domain)

    def stride(self, domain: Domain) -> int:
        """The length of a buffer's rows: whole vectors, and not a power of two, for the cache."""
        return (self.capacity(domain) // (2 * MOST_LANES) + 1) * 2 * MOST_LANES + MOST_LANES

    def number_of(self, source: Ref) -> Array:
        return np.array([self.find(source)])

    def length(self, source: Ref) -> Array:
        return np.array([len(self.find(source))])

    def block(self, table: str, dtype: np.dtype[Any], row: int) -> Array:
        found: Array = self.tables[table]._blocks[dtype][row]
        return found

    def array(self, path: Path, row: int) -> Array:
        whole: Array = follow(self._roots, path)
        return whole.reshape(-1, whole.shape[-1])[row] if whole.size else whole.ravel()

    def growing(self, path: Path) -> Array:
        """An array that Python may replace by a larger one."""
        found: Array = getattr(owner := follow(self._roots, path[:-1]), path[-1])
        self._growing[path] = owner, path[-1], found
        self._watched = (*zip(*self._growing.values(), strict=True),)
        return found

    def extent(self, path: Path, axis: int) -> int:
        return int(self.growing(path).shape[axis])

    def buffer(self, purpose: str, domain: Domain, dtype: np.dtype[Any], row: int) -> Array:
        shape = self._extents.get(key := (purpose, domain, dtype), 1), self.stride(domain)
        found: Array = self._sized(key, shape, dtype, purpose == "all")[row]
        return found

    def note(self, note: Note, row: int) -> Array:
        found: Array = self._rows_of(note)[row]
        return found

    def work(self, key: Any, dtype: np.dtype[Any], size: int, domains: tuple[Domain, ...]) -> Array:
        length = size * (sum(map(self.capacity, domains)) + 16) if domains else size
        return self._sized((key, dtype, size, domains), (length,), dtype)

    def private(self, key: Any, length: int) -> Array:
        return self._sized(("private", key), (length,), np.int64)

    def stream(self, name: str) -> int:
        return native.bits_of(self.engine.stream(name))

    def cause(self, population: str, cause: str) -> Array:
        """The number of a cause of death, or 0 until it has happened."""
        return self._causes.setdefault((population, cause), np.zeros(1, np.int64))

    def period(self, process: str) -> Array:
        """A process's `every`, or 1 where only Python can tell when it is due."""
        return self._periods[[*self.engine.processes].index(process) :]

    # To and from Python

    def load(self) -> bool:
        """Reads what Python may have changed. Returns whether any array has moved."""
        engine, told = self.engine, [False] * len(_TOLD)
        self._mirrored[:] = self._loaded = [*map(getattr, self._owners, self._names)]
        spawning = any(kind._spawned or kind._crowded for kind in engine.objects.values())
        if engine.observers:
            told = [bool(engine.listeners(*one)) for one in _TOLD]
        watched = any(overrides(one, "experienced", Observer) for one in engine.observers)
        requests = self._fields is not None and bool(self._fields.pending)
        self._flags[:] = bool(engine.orders), watched, requests, *told, spawning
        for number, process in self._users_processes:
            self._periods[number] = _period(process.plugin)
        if self._lists and (total := int(self._totals.max())) > self._room:
            self._room = self._extents[_ROOM] = 2 * total  # Later worlds will need it too.
            self._capacities = []
        if [*map(_CAPACITY, self.tables.values())] == self._capacities:
            owners, names, arrays = self._watched
            return any(map(is_not, map(getattr, owners, names), arrays))
        for queue in self._fields.queues if self._fields is not None else ():
            if queue.table.capacity < queue.kind.table.capacity:
                queue.table._allocate(queue.kind.table.capacity)
                queue.table.clear()
        self._capacities = [table.capacity for table in self.tables.values()]
        self._extents.update({(name,): table.capacity for name, table in self.tables.items()})
        return True

    def load_causes(self) -> None:
        """Reads the numbers of the causes of death that have happened by now."""
        for (name, cause), code in self._causes.items():
            if not code[0] and cause in (causes := self.engine.populations[name]._causes):
                code[0] = causes.index(cause)

    def store(self) -> None:
        """Gives Python what compiled code has changed."""
        if (now := self._mirrored.tolist()) != self._loaded:
            self.set_counts(now)
        for name in (space := self.engine.space).caches:
            getattr(space, name).clear()

    def set_counts(self, values: Iterable[int]) -> None:
        """Sets the attributes in which Python keeps the `counts`."""
        before, self._loaded = self._loaded, [*values]
        for number in compress(range(len(before)), map(ne, before, self._loaded)):
            owner, name, new = self._owners[number], self._names[number], self._loaded[number]
            if name == "size":
                owner._resize(new)
            else:
                vars(owner)[name] = bool(new) if name == "anyone_dying" else new
        for population in self._with_traits:
            population._binding.traits.line_up(population.table)

    def load_notes(self, notes: Iterable[Note]) -> bool:
        """Copies entries of the scratch in, and says whether they are all there as expected."""
        scratch = self.engine.scratch
        for note in notes:
            if (values := scratch[note.group].get(note.key)) is self._lent.get(note, note):
                continue
            if size := self.tables[note.kind].size:
                if not isinstance(values, np.ndarray) or values.dtype != note.dtype:
                    return False
                # In another layout, NumPy would sum its rows in another order.
                is_packed = not note.sizes or values.flags.c_contiguous
                if values.shape != (*note.sizes, size) or not is_packed:
                    return False
                (lent := self._lend(note, size))[...] = values
                if note.group.endswith(_NOTES):
                    scratch[note.group][note.key] = lent
        return True

    def store_notes(self, notes: Iterable[Note]) -> None:
        """Copies them out. No hook sees the engine's own notes, so those are only lent."""
        scratch = self.engine.scratch
        for note in notes:
            if size := self.tables[note.kind].size:
                lent = self._lend(note, size)
                scratch[note.group][note.key] = lent if note.group.endswith(_NOTES) else lent.copy()

    def _lend(self, note: Note, size: int) -> Array:
        if (lent := self._lent.get(note)) is None or lent.shape[-1] != size:
            rows = self._rows_of(note)[: math.prod(note.sizes), :size]
            lent = self._lent[note] = rows.reshape(*note.sizes, size)
        return lent

    def _rows_of(self, note: Note) -> Array:
        shape = max(math.prod(note.sizes), 1), self.stride(note.kind)
        if (old := self._buffers.get(note)) is not None and old.shape != shape:
            self._lent.pop(note, None)
        return self._sized(note, shape, note.dtype)

    def _sized(self, key: Any, shape: tuple[int, ...], dtype: Any, fill: bool = False) -> Array:
        if (found := self._buffers.get(key)) is None or found.shape != shape:
            found = self._buffers[key] = aligned_zeros(shape, dtype)
            found[...] = fill
        return found


def name_of_count(engine: Engine, owner: Any, attribute: str) -> str:
    """The name of the number that mirrors an attribute."""
    places = counts_of(engine).items()
    return next((name for name, (x, key) in places if x is owner and key == attribute), attribute)


def extent_of(engine: Engine, name: str) -> int:
    """How many numbers a name stands for, which lie side by side."""
    populations = len(engine.populations)
    unsettled = 1 + len(engine.objects) + 2 * populations
    return {"unsettled": unsettled, "dying": max(populations, 1)}.get(name, 1)


def has_own_times(process: Any) -> bool:
    """Whether a process works its `every` out anew in each tick."""
    return isinstance(getattr(type(process), "every", None), property)


def _period(process: Any) -> int:
    every = 1 if has_own_times(process) else process.every
    return int(every) if isinstance(every, int | np.integer) and 0 < int(every) < 2**62 else 1
