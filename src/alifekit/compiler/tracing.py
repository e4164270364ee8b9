"""Running one task on stand-ins, to find out what it does to one creature."""

import builtins
import gc
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import permutations
from types import FrameType, FunctionType, SimpleNamespace
from typing import Any

import attrs
import numpy as np

from alifekit.brains.symbolic import classifier, machine
from alifekit.compiler import brains, kernels, operations
from alifekit.compiler.cells import TracedCells
from alifekit.compiler.checking import Scope, arrays_of
from alifekit.compiler.crowds import TracedCrowds
from alifekit.compiler.mirror import Mirror, Note
from alifekit.compiler.overflow import guard_arithmetic
from alifekit.compiler.plane import TracedPlane
from alifekit.compiler.purity import Inspector, Watch, is_library, is_ours
from alifekit.compiler.streams import TracedStream
from alifekit.compiler.tables import Forbidden, TracedBatch, TracedScratch, TracedTable
from alifekit.compiler.tape import BOOL, INT, SPENT, TRUE, Store, Tape, Untraceable
from alifekit.compiler.traced import FUNCTIONS, Count, Lookup, Rows, Traced, selected
from alifekit.core.engine import acting
from alifekit.core.engine.kind import Kind
from alifekit.core.engine.mount import mounts_of
from alifekit.core.engine.population import Population
from alifekit.core.engine.stages import Task
from alifekit.core.state import arrays
from alifekit.core.state.arrays import Named
from alifekit.learning import hebbian
from alifekit.worlds.cellspace import CellSpace
from alifekit.worlds.crowds import CrowdSpace
from alifekit.worlds.plane import PlaneSpace

_LOCK = threading.RLock()  # A trace puts stand-ins into modules for a moment.
_ABSENT = object()
SPACES: dict[type[Any], Any] = {
    CellSpace: TracedCells,
    CrowdSpace: TracedCrowds,
    PlaneSpace: TracedPlane,
}


def space_obstacle(space: Any) -> str | None:
    """Why a space cannot be compiled, if it is of another class or a method has been replaced."""
    if type(space) not in SPACES:
        return f"it uses a {type(space).__name__}, which is not compiled"
    for cls in type(space).__mro__:
        for name, value in vars(cls).items() if is_ours(cls.__module__) else ():
            ours = is_ours(getattr(value, "__globals__", {}).get("__name__"))
            if name in vars(space) and type(value) is FunctionType:
                ours = False
            if callable(value) and not ours and not isinstance(value, staticmethod):
                return f"it uses a space whose {name} has been replaced"
    return None


@attrs.define
class Trace:
    """What a task does.

    Attributes:
        reason: Why it must stay in Python, and where, if it must. The tape's gate still holds.
        needs: The entries of the scratch that it reads.
        misses: The groups and keys of those that it looked for and did not find.
        gives: Those that it adds.
        scope: What a check must compare. With a user's code in it, that is None, for everything.
    """

    tape: Tape
    watch: Watch
    reason: str | None = None
    needs: list[Note] = attrs.Factory(list)
    misses: list[tuple[str, Any]] = attrs.Factory(list)
    gives: list[Note] = attrs.Factory(list)
    scope: Scope | None = None


def trace(
    task: Task, mirror: Mirror, known: Mapping[str, Mapping[Any, Note | str]], puts: bool = True
) -> Trace:
    """Traces a task of one kind, given what is in the scratch. The world is left as it was."""
    assert task.kind is not None
    with _LOCK:
        tracer = _Tracer(task.kind, mirror, known)
        result = Trace(tracer.tape, tracer.inspector.watch)
        tracer.tape.acting, tracer.tape.puts = task.run.func is acting.act, puts
        try:
            # A warning about constants would come only now, so such a task stays in Python.
            with tracer.standing_in(), np.errstate(over="raise", invalid="raise", divide="raise"):
                task.run()
            tracer.finish(result)
        except (Untraceable, Exception) as error:
            if any(effect.kernel is kernels.put for effect in tracer.tape.effects):
                return trace(task, mirror, known, puts=False)
            result.reason, result.needs = _explained(error), tracer.gate_needs
        return result


class _Tracer:
    def __init__(
        self, kind: Kind, mirror: Mirror, known: Mapping[str, Mapping[Any, Note | str]]
    ) -> None:
        self.kind, self.mirror, self.known, engine = kind, mirror, known, mirror.engine
        self.tape = tape = Tape(size=mirror.sizes[kind])
        assert engine.schedule is not None
        aims = [
            aim._mount for context in engine.schedule.contexts.values() for aim, _ in context.aims
        ]
        self.mounts = [*mounts_of(*engine.kinds), *aims]
        self.real = {one: one.table for one in engine.everything}
        self.tables = [TracedTable(tape, mirror, kind, kind.table)]
        self.groups: dict[str, TracedScratch] = {}
        reason = mirror.space_obstacle
        self.space: Any = (
            Forbidden(reason) if reason else SPACES[type(engine.space)](tape, mirror, engine.space)
        )
        plugins = [mount.plugin for mount in self.mounts]
        plugins += [one.aim for one in plugins if hasattr(type(one), "perform")]
        live = (
            [*arrays_of(engine).values()]
            if engine.schedule and engine.schedule.edits.custom
            else []
        )
        self.inspector = Inspector(plugins, {name for m in self.mounts for name in m.names}, live)
        self._custom = bool(engine.schedule and engine.schedule.edits.custom)
        self.reading_only, self.gate_needs = False, list[Note]()
        self._undo = ExitStack()
        self._modules: set[int] = set()
        self._stand_ins = {id(real): one for real, one in _STAND_INS.items()} | {
            id(np): _NUMPY,
            id(acting.rows_to_act): _standing(acting.rows_to_act, self._gate),
            id(acting.rows_to_read): _standing(acting.rows_to_read, self._some),
        }

    @contextmanager
    def standing_in(self) -> Iterator[None]:
        """Within this, all that the task can reach of the world is a stand-in, or forbidden."""
        kind, engine, world = self.kind, self.mirror.engine, self.mirror.engine.world
        assert engine.schedule is not None
        with self._undo:
            if gc.isenabled():  # Or some stranger's `__del__` could run amid the stand-ins.
                gc.disable()
                self._undo.callback(gc.enable)
            self._undo.callback(kind._binding.traits.line_up, kind.table)
            self._undo.callback(self.inspector.finish)
            for one in engine.everything:
                other = Forbidden(f"it reads the columns of {one.name}", columns=one.table.columns)
                self._set(one, table=self.tables[0] if one is kind else other)
                self._set(one._binding, batch_type=self._batch)
            for mount in self.mounts:
                self._set(mount, rng=TracedStream(self.tape, partial(engine.stream, mount.path)))
            facts = {"kinds": world.kinds, "replicas": world.replicas, "seed": world.seed}
            self._set(engine, world=_World(space=self.space, **facts), space=self.space)
            orders = SimpleNamespace(get=lambda name: _Flag(self.tape, self.mirror.ordered))
            self._set(engine, scratch=_Groups(self._group), orders=orders)
            if isinstance(kind, Population):
                self._set(kind, anyone_dying=_Flag(self.tape, self.mirror.dying[kind]))
                self._undo.callback(
                    (context := engine.schedule.contexts[kind]).__dict__.update,
                    vars(context).copy(),
                )
                context.forget()
                context.inputs = Named("sense", context.sensed)
                self._set(context, next_inputs=Forbidden("it asks for next_inputs"))
                self._set(context, route_of=Lookup(context.route_of), works=Lookup(context.works))
            kind._binding.traits.line_up(kind.table)
            self._undo.callback(sys.settrace, sys.gettrace())
            sys.settrace(self._entering)
            yield

    def finish(self, result: Trace) -> None:
        """Puts what has changed on the tape."""
        tape = self.tape
        own = self.tables[0]
        for one, other in permutations(self.tables, 2):
            if one.kind is other.kind and one.changed() & other.loaded.keys():
                if own not in (one, other):
                    raise Untraceable(f"it writes a column of {one.kind.name} and looks it up")
                (other if one is own else one).assume_apart(from_actors=True)
        guard_arithmetic(tape, lenient=bool(self.inspector.watch))
        tape.stores += [store for table in self.tables for store in table.stores()]
        if not self.inspector.watch:
            used = [(table.kind, name) for table in self.tables for name in table.used]
            result.scope = Scope(used, tape.streams, bool(tape.effects))
        for_all = any(call.mask == TRUE for call in tape.calls)
        if self.reading_only and (for_all or tape.effects or self._writes_more()):
            raise Untraceable("one of its aims changes something, or draws for everyone")
        for group, scratch in self.groups.items():
            result.needs += scratch.read
            result.misses += [(group, key) for key in scratch.missed]
            for key, values in scratch.given.items():
                if tape.gate is not None or own.holds(values) or SPENT in values.ids:
                    raise Untraceable("it keeps a column's view in the scratch, or is not for all")
                if tape.reordered and values.ids.size >= 8 and ":" not in group:
                    raise Untraceable("it keeps an array whose layout in memory is unknown")
                note = Note(group, key, self.kind, values.ids.shape[:-1], values.dtype)
                memory, rows = tape.memory(note, self.mirror.of(note)), values.ids.ravel().tolist()
                tape.notes += [Store(memory, row, node) for row, node in enumerate(rows)]
                result.gives.append(note)

    def _writes_more(self) -> bool:
        success = self.real[self.kind]._spans["success"]
        rows = {(self.tape.nodes[store.node].dtype, store.row) for store in self.tape.stores}
        return bool(rows - {(success[0], success[1].start)})

    def _set(self, owner: Any, **values: Any) -> None:
        self._put(vars(owner), values)

    def _put(self, space: dict[str, Any], values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            if (old := space.get(name, _ABSENT)) is _ABSENT:
                self._undo.callback(space.pop, name)
            else:
                self._undo.callback(space.__setitem__, name, old)
            space[name] = value

    def _entering(self, frame: FrameType, event: str, argument: Any) -> None:
        """Sees each function before it runs."""
        space = frame.f_globals
        module = space.get("__name__") or ""
        if module.startswith(("alifekit.compiler", "namedtuple_")) or is_library(space):
            return
        self.inspector.watch.note(frame, self._custom)
        if not is_ours(module):
            if frame.f_code.co_filename.startswith("<attrs generated"):
                return
            self.inspector.read(frame)
        if id(space) not in self._modules:
            self._modules.add(id(space))
            found = {
                k: self._stand_ins[id(x)] for k, x in space.items() if id(x) in self._stand_ins
            }
            self._put(space, found if "len" in space else {**found, "len": _length})

    def _batch(self, kind: Kind, rows: Any, names: Any, unique: bool | None) -> TracedBatch:
        if isinstance(rows, Traced):
            table = TracedTable(self.tape, self.mirror, kind, self.real[kind], rows)
            table.unique = bool(unique)
            self.tables.append(table)
            return TracedBatch(table, names, rows.mask, self.space)
        if kind is not self.kind:
            raise Untraceable(f"it reads the columns of {kind.name}")
        return TracedBatch(self.tables[0], names, selected(rows, TRUE), self.space)

    def _group(self, group: str) -> TracedScratch:
        if group.partition(".")[0] != self.kind.name:
            raise Untraceable("it uses the scratch of another kind")
        if group not in self.groups:
            known, fixed = self.known.get(group, {}), group.endswith(":inputs")
            self.groups[group] = TracedScratch(self.tape, self.mirror, known, fixed)
        return self.groups[group]

    def _gate(self, mask: Traced) -> Rows:
        self.tape.gate = selected(mask, TRUE)
        self.gate_needs = [note for group in self.groups.values() for note in group.read]
        return Rows(self.tape, self.tape.gate)

    def _some(self, mask: Traced) -> Rows:
        self.reading_only = True
        return Rows(self.tape, selected(mask, TRUE))


class _World(SimpleNamespace):
    def __getattr__(self, name: str) -> Any:
        raise Untraceable(f"it reads world.{name}")

    @property
    def space(self) -> Any:
        if isinstance(space := vars(self)["space"], Forbidden):
            raise Untraceable(space.reason)
        return space


class _Groups:
    def __init__(self, find: Callable[[str], TracedScratch]) -> None:
        self._find = find

    def __getitem__(self, group: str) -> TracedScratch:
        return self._find(group)


class _Flag:
    """Something of the engine's that is taken to be false, and checked by its word."""

    def __init__(self, tape: Tape, word: Any) -> None:
        self._tape, self._word = tape, word

    def __bool__(self) -> bool:
        tape = self._tape
        if any(one is self._word for effect in tape.effects for one in effect.arguments):
            raise Untraceable("it asks whether anyone is dying after it has killed")
        tape.assume(tape.node("equal", BOOL, tape.word(self._word), tape.constant(0, INT)))
        return False


def _standing(real: Any, traced: Callable[..., Any]) -> Any:
    """A function that is the real one unless it gets a stand-in, as other threads need."""

    def function(*args: Any, **kwargs: Any) -> Any:
        parts = [part for x in args for part in (x if type(x) in (tuple, list) else [x])]
        is_traced = any(isinstance(part, Traced | Count) for part in parts)
        return (traced if is_traced else real)(*args, **kwargs)

    function.stands_for = real  # type: ignore[attr-defined]
    return function


def _length(value: Any) -> Any:
    """`len`, which lets a `Count` through."""
    return type(value).__len__(value) if hasattr(type(value), "__len__") else len(value)


def _array(value: Any, dtype: Any = None, copy: bool = True) -> Any:
    array: Any = value if isinstance(value, Traced) else np.stack(value)
    if not copy and type(array) is not Traced:
        array = array.like(array.ids)  # A column that was read stays read-only.
    return array.astype(array.dtype if dtype is None else dtype, copy=copy)


class _NumPy:
    """NumPy, with the few functions that it does not pass on to a stand-in by itself."""

    stands_for = np
    array = staticmethod(_standing(np.array, _array))
    asarray = staticmethod(_standing(np.asarray, partial(_array, copy=False)))
    take = staticmethod(_standing(np.take, FUNCTIONS["take"]))
    arange = staticmethod(_standing(np.arange, lambda n: Rows(n.tape, n.mask, n.mask)))
    full = staticmethod(_standing(np.full, operations.full))
    zeros = staticmethod(_standing(np.zeros, lambda x, dtype=float: operations.full(x, 0, dtype)))
    ones = staticmethod(_standing(np.ones, lambda x, dtype=float: operations.full(x, 1, dtype)))
    empty = staticmethod(_standing(np.empty, lambda x, dtype=float: operations.full(x, 0, dtype)))

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)


_length.stands_for = builtins.len  # type: ignore[attr-defined]
_NUMPY = _NumPy()
_TWINS: dict[Any, Any] = {
    arrays.every: operations.every,
    arrays.some: operations.some,
    arrays.rows_where: lambda mask: mask.nonzero()[0],
    arrays.weighted_sum: brains.weighted_sum,
    hebbian.strengthen: brains.strengthen,
    machine.run: brains.run_programs,
    classifier.auction: brains.auction,
    arrays.is_large: lambda array: False,
}
_STAND_INS = {real: _standing(real, traced) for real, traced in _TWINS.items()}


def _explained(error: BaseException) -> str:
    """The reason, with the last line of a plugin that was reached."""
    frames = [
        (frame.f_globals.get("__name__") or "", frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not is_library(frame.f_globals)
    ]
    if any(module == "alifekit.core.state.each" for module, _, _ in frames):
        return "it is written for one individual at a time, with @ak.each"
    frames = [
        one for one in frames if not one[0].startswith(("alifekit.compiler", "alifekit.core"))
    ]
    frames.sort(key=lambda one: not is_ours(one[0]))
    reason, place = f"it cannot be traced: {error}", frames[-1][1:] if frames else ()
    if type(error) is TypeError and "argument" in str(error):
        reason = "it passes an argument that is not compiled"
    if isinstance(error, Untraceable):
        reason, place = error.args[0], error.args[1:] or place
    return reason + (" ({}, line {})".format(*place) if place else "")
