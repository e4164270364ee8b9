"""Running one task on tracers, to find out what it does to one individual."""

import copy
import gc
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import permutations
from types import FrameType, SimpleNamespace
from typing import Any, NoReturn

import attrs
import numpy as np

from alifekit.compiler.codegen import kernels
from alifekit.compiler.references import Note, Path, Ref, follow, ref
from alifekit.compiler.tape import BOOL, FALSE, SPENT, TRUE, Store, Tape, Untraceable
from alifekit.compiler.tracing.arrays import Rows, Traced, direct, selected
from alifekit.compiler.tracing.batches import TracedBatch
from alifekit.compiler.tracing.calls import call, stored_rows
from alifekit.compiler.tracing.describing import describe_shared
from alifekit.compiler.tracing.fields import QueuePlan, TracedFields
from alifekit.compiler.tracing.inventory import counts_of, plugin_mounts, roots_of, tables_of
from alifekit.compiler.tracing.listed import ListedBatch, ListedTable
from alifekit.compiler.tracing.overflow import guard_arithmetic
from alifekit.compiler.tracing.purity import Inspector, Watch, is_library, is_ours
from alifekit.compiler.tracing.replacements import BUILTINS, REPLACEMENTS, replacing
from alifekit.compiler.tracing.scalars import Counter, Flag, Own, Uniform, number
from alifekit.compiler.tracing.shared import Growing, Shared, settle_scatters
from alifekit.compiler.tracing.streams import TracedStream
from alifekit.compiler.tracing.tables import TracedScratch, TracedTable
from alifekit.compiler.tracing.worlds import TracedWorld, constant_of, traced_copy
from alifekit.core import primitives
from alifekit.core.engine import turns
from alifekit.core.engine.engine import Engine, Phase
from alifekit.core.engine.fields import fields_of
from alifekit.core.engine.kind import Kind
from alifekit.core.engine.stages import Stage, Task
from alifekit.core.state import arrays
from alifekit.core.state.arrays import Named
from alifekit.core.state.columns import Table

LOCK = threading.RLock()  # A trace puts replacements into modules for a moment.
Known = Mapping[str, Mapping[Any, Note | str]]  # What is in the scratch, or why it cannot be read.
_ABSENT = object()


@attrs.define
class Trace:
    """What a task does.

    Attributes:
        reason: Why it must stay in Python, and where, if it must. The tape's gate still holds.
        needs: The entries of the scratch that it reads.
        misses: The groups and keys of those that it looked for and did not find.
        gives: Those that it adds or changes.
        queues: Those that its requests to fields go into.
        used: The rows of the tables that it reads or writes.
        modules: The names of the library's modules whose code it has run.
    """

    tape: Tape
    watch: Watch
    reason: str | None = None
    needs: list[Note] = attrs.Factory(list)
    misses: list[tuple[str, Any]] = attrs.Factory(list)
    gives: list[Note] = attrs.Factory(list)
    queues: list[QueuePlan] = attrs.Factory(list)
    used: set[Ref] = attrs.Factory(set)
    modules: set[str] = attrs.Factory(set)


def trace(
    stage: Stage, task: Task, engine: Engine, known: Known, puts: bool = True, asks: bool = True
) -> Trace:
    """Traces a task, given what is in the scratch. The world is left as it was."""
    with LOCK:
        tracer = _Tracer(stage, task, engine, known)
        tracer.tape.puts, tracer.asks, result = puts, asks, tracer.result
        try:
            # A warning about constants would come only now, so such a task stays in Python.
            with tracer.tracing(), np.errstate(over="raise", invalid="raise", divide="raise"):
                task.run.func(*map(tracer.argument, task.run.args))
                tracer.note_assignments()
            tracer.finish()
        except (Untraceable, Exception) as error:
            if any(getattr(one, "loop", 0) is kernels.put_slots for one in tracer.tape.effects):
                return trace(stage, task, engine, known, False, asks)
            if tracer.has_asked:
                return trace(stage, task, engine, known, puts, False)
            result.reason, result.needs, result.queues = _explained(error), tracer.gate_needs, []
        return result


class _Tracer:
    """Swaps all that a task can reach for tracers, and takes the calls of its primitives."""

    def __init__(self, stage: Stage, task: Task, engine: Engine, known: Known) -> None:
        assert engine.schedule is not None
        self.engine, self._phase, self._known = engine, stage.phase, known
        domain = None if task.kind is None else task.kind.name
        self.tape = tape = Tape(domain, in_process=stage.phase is Phase.PROCESS)
        self._mounts, self._owners = plugin_mounts(engine), tables_of(engine)
        self._counts = {k: x for k, x in counts_of(engine).items() if x[1] not in ("size", "tick")}
        self._tables: list[TracedTable] = tape.tables
        self._groups: dict[str, TracedScratch] = {}
        self._wholes: dict[Ref, tuple[Traced, int]] = {}
        self.roots = roots_of(engine)
        self.tick, self.real_fields = Uniform.tick(tape, engine.tick), fields_of(engine)
        self.space = traced_copy(self, engine.space, ("space",))
        self.fields = TracedFields(self, self.real_fields) if self.real_fields is not None else None
        self._is_custom = bool(engine.schedule.edits.custom)
        plugins = [mount.plugin for mount in self._mounts]
        plugins += [one.aim for one in plugins if hasattr(type(one), "perform")]
        columns = {name for mount in self._mounts for name in mount.names}
        live = _live_arrays(engine) if self._is_custom else []
        self._inspector = Inspector(plugins, type(engine.space), columns, live)
        self.result = Trace(tape, self._inspector.watch)
        self._is_reading_only, self.gate_needs = False, list[Note]()
        self.asks, self.has_asked = True, False
        self._undo, self._modules = ExitStack(), set[int]()
        self._swapped: list[tuple[dict[str, Any], str, Any]] = []  # Each with what it replaced.
        self._replacements = REPLACEMENTS | {
            id(arrays.rows_to_act): replacing(arrays.rows_to_act, self._gate),
            id(arrays.rows_to_read): replacing(arrays.rows_to_read, self._some),
            id(arrays.is_any_to_ask): replacing(arrays.is_any_to_ask, self._ask),
            id(turns.rows_in_turn): replacing(turns.rows_in_turn, self._in_turn),
        }

    # What `core.primitives` asks of a backend

    def run(self, form: Callable[..., Any], body: Any, arguments: tuple[Any, ...]) -> Any:
        return form(*arguments)

    def call(self, loop: primitives.Loop, arguments: tuple[Any, ...]) -> list[Traced]:
        return call(self.tape, loop, *arguments)

    def constant(self, owner: Any, method: Any, arguments: tuple[Any, ...]) -> Any:
        with primitives.using(None):
            return constant_of(self, ("space", (method.__name__, arguments)))

    def refuse(self, reason: str) -> NoReturn:
        raise Untraceable(reason)

    # What other tracers ask of it

    def array(self, path: Path, real: Any = None, has_wall: bool = False) -> Shared:
        """The tracer for an array of the space, the fields or the counts."""
        if real is None:
            real = follow(self.roots, path)
            self.tape.facts[path] = describe_shared(real)
        if not isinstance(real, np.ndarray) or not (real.ndim and real.flags.c_contiguous):
            raise Untraceable("it uses what is no plain array of the space")
        rows = [ref("array", path, row) for row in range(real.size // max(real.shape[-1], 1))]
        length, shape = real.shape[-1] - has_wall, real.shape[:-1]
        whole = (
            partial(self._whole, rows[0], real.dtype, length) if real.ndim == 1 and rows else None
        )
        given = rows or [ref("size", 0)] * int(np.prod(shape)), shape, real.dtype, length, whole
        return Shared.of(self.tape, *given, wall=length if has_wall else None)

    def growing(self, path: Path, real: Any) -> Any:
        """The tracer for an array that Python may replace by a larger one."""
        if real.ndim > 1:
            return Growing(path, real)
        return Shared.of(self.tape, [ref("growing", path)], (), real.dtype, path)

    def argument(self, value: Any) -> Any:
        """What a task gets for one of its arguments."""
        if value is self.real_fields:
            return self.fields
        names = (name for name, helper in self.roots.helpers.items() if helper is value)
        if not hasattr(type(value), "growing") or (name := next(names, None)) is None:
            return value
        twin = object.__new__(type(value))
        vars(twin).update(vars(value))
        vars(twin).update(
            {k: self.growing(("helpers", (name,), k), vars(value)[k]) for k in value.growing}
        )
        return twin

    def note_assignments(self) -> None:
        """Puts it on the tape where the task has set one of the engine's counts to 0."""
        for name, (owner, key) in self._counts.items():
            if not isinstance(value := vars(owner)[key], Counter | Flag):
                assert value == 0
                call(
                    self.tape, kernels.set_zero, number(self.tape, ref("number", name)), mask=FALSE
                )

    def call_with_own(
        self, plugin: Any, values: Mapping[str, Traced], hook: str, batch: Any
    ) -> None:
        """Calls a hook on a copy of a plugin, some of whose numbers differ from row to row."""
        twin, streams = copy.copy(plugin), len(self.tape.calls)
        for name, own in values.items():
            object.__setattr__(twin, name, Own(own, getattr(plugin, name)))
        getattr(twin, hook)(batch)
        if any(("stream",) in one.types for one in self.tape.calls[streams:]):
            raise Untraceable(f"the {hook} of a {type(plugin).__name__} draws random numbers")

    def add_queue(self, plan: QueuePlan) -> TracedTable:
        """The table of a new queue of requests."""
        assert self.real_fields is not None
        name = f"{len(self.real_fields.queues) + len(self.result.queues)}:queue"
        self.result.queues.append(plan)
        return self._table(name, plan.made_in(self.engine).table)

    @contextmanager
    def tracing(self) -> Iterator[None]:
        """Within this, all that the task can reach of the world is a tracer, or forbidden."""
        engine, tape = self.engine, self.tape
        assert engine.schedule is not None
        with self._undo:
            if gc.isenabled():  # Or some stranger's `__del__` could run amid the tracers.
                gc.disable()
                self._undo.callback(gc.enable)
            for population in engine.populations.values():
                self._undo.callback(population._binding.traits.line_up, population.table)
            self._undo.callback(self._inspector.finish)
            self._undo.callback(_restore, self._swapped)
            for name, (space, key) in self._owners.items():
                self._put(space, {key: self._table(name, space[key])})
            for kind in engine.everything:
                self._set(kind._binding, batch_type=self._batch)
            for name, (owner, key) in self._counts.items():
                tracer = Flag if key == "anyone_dying" else Counter
                self._set(owner, **{key: tracer(tape, ref("number", name))})
            for population in engine.populations.values():
                self._set(population, pedigree=self.argument(population.pedigree))
            for mount in self._mounts:
                self._set(mount, rng=TracedStream(tape, mount.path))
            orders = SimpleNamespace(get=lambda name: Flag(tape, ref("number", "ordered")))
            self._set(engine, phase=self._phase, tick=self.tick)
            self._set(engine, world=TracedWorld(self, engine), space=self.space, orders=orders)
            self._set(engine, scratch=_Groups(self._group), stream=partial(TracedStream, tape))
            self._set(engine, enter=lambda phase: None, listeners=self._listeners)
            for kind, context in engine.schedule.contexts.items():
                if tape.domain in (None, kind.name):
                    self._trace_population(kind, context)
            self._undo.enter_context(primitives.using(self))
            self._undo.callback(sys.settrace, sys.gettrace())
            sys.settrace(self._entering)
            yield

    def finish(self) -> None:
        """Puts what has changed on the tape."""
        tape, result = self.tape, self.result
        tables = [table for table in self._tables if table.loaded]
        changed = {table: table.changed() for table in tables}
        for one, other in permutations(tables, 2):
            if one.name == other.name and changed[one] & other.used():
                if one.rows is not None and other.rows is not None:
                    raise Untraceable(f"it writes a column of {one.name} and looks it up")
                (other if one.rows is None else one).assume_apart(from_actors=True)
        wholes = {k: x.ids.item() for k, (x, old) in self._wholes.items() if x.ids.item() != old}
        if not tape.read.isdisjoint({*wholes}.union(*changed.values())):
            raise Untraceable("it changes a field or a column that it also looks up")
        if not tape.written.isdisjoint(self._wholes):
            raise Untraceable("it changes a field both as a whole and at some cells")
        guard_arithmetic(tape, lenient=bool(result.watch))
        tape.stores += [store for table in tables for store in table.stores()]
        tape.stores += [Store(tape.memory(source), 0, node) for source, node in wholes.items()]
        settle_scatters(tape)
        resizes = (kernels.add_count, ref("size", tape.domain))  # The others need the old size.
        tape.effects.sort(
            key=lambda x: x.loop is kernels.set_zero or (x.loop, *x.arguments[1:2]) == resizes
        )
        result.used = {*wholes}.union(
            tape.written, tape.borrowed, *(table.used() for table in tables)
        )
        for_all = any(call.mask == TRUE for call in tape.calls)
        if self._is_reading_only and (for_all or tape.effects or self._writes_more()):
            raise Untraceable("one of its aims changes something, or draws for everyone")
        for group, scratch in self._groups.items():
            result.needs += scratch.read
            result.misses += [(group, key) for key in scratch.missed]
            result.gives += [one for one in scratch.read if ref("note", one, 0) in tape.written]
            for key, values in scratch.given.items():
                self._give(group, key, values)

    def _give(self, group: str, key: Any, values: Traced) -> None:
        tape, is_view = self.tape, any(table.holds(values) for table in self._tables)
        if tape.gate is not None or is_view or SPENT in values.ids:
            raise Untraceable("it keeps a column's view in the scratch, or is not for all")
        if tape.reordered and values.ids.size >= 8 and ":" not in group:
            raise Untraceable("it keeps an array whose layout in memory is unknown")
        note = Note(group, key, str(tape.domain), values.ids.shape[:-1], values.dtype)
        memory, rows = tape.memory(ref("note", note, 0)), values.ids.ravel().tolist()
        tape.notes += [Store(memory, row, node) for row, node in enumerate(rows)]
        self.result.gives.append(note)

    def _trace_population(self, kind: Any, context: Any) -> None:
        path = "tallies", (kind.name,)
        self._set(kind, tally=traced_copy(self, kind.tally, path))
        for one in (context, *context.rules):
            self._undo.callback(vars(one).update, vars(one).copy())
            one.route_of, one.works, one.claims = map(_Table, (one.route_of, one.works, one.claims))
        context.forget()
        context.inputs = Named("sense", context.sensed)
        kind._binding.traits.line_up(kind.table)

    def _listeners(self, hook: str, buffered: bool) -> Any:
        """A task does nothing without buffered observers, and is left to Python for the others."""
        source = ref("number", f"{hook}:{buffered}")
        return Counter(self.tape, source) if buffered else bool(Flag(self.tape, source)) * [None]

    def _writes_more(self) -> bool:
        tape, real = self.tape, self._owners[str(self.tape.domain)][0]["table"]
        rows = {(tape.nodes[store.node].dtype, store.row) for store in tape.stores}
        return bool(rows - {(real._spans["success"][0], real._spans["success"][1].start)})

    def _set(self, owner: Any, **values: Any) -> None:
        self._put(vars(owner), values)

    def _put(self, space: dict[str, Any], values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            self._swapped.append((space, name, space.get(name, _ABSENT)))
            space[name] = value

    def _entering(self, frame: FrameType, event: str, argument: Any) -> Any:
        """Sees each function before it runs. For a user's, it returns what sees each line."""
        space = frame.f_globals
        module = space.get("__name__") or ""
        if module.startswith(("alifekit.compiler", "namedtuple_")) or is_library(space):
            return None
        self._inspector.watch.note(frame, self._is_custom)
        if not (ours := is_ours(module)):
            if frame.f_code.co_filename.startswith("<attrs generated"):
                return None
            self._inspector.enter(frame)
        if id(space) not in self._modules:
            self._modules.add(id(space))
            self.result.modules.update([module] * ours)
            known = self._replacements
            found = {name: known[id(x)] for name, x in space.items() if id(x) in known}
            own = {k: x for k, x in BUILTINS.items() if k not in space and (k == "len" or not ours)}
            self._put(space, found | own)
        return None if ours else self._inspector.line

    def _table(self, name: str, real: Table, rows: Traced | None = None) -> TracedTable:
        domain = self.engine.replicas if name.endswith(":process") else name
        return TracedTable(self.tape, name, real, domain, rows)

    def _batch(self, kind: Kind, rows: Any, names: Any, unique: bool | None) -> TracedBatch:
        own: Any = kind.table
        if isinstance(rows, Traced) and self.tape.listing_of(rows.mask):
            listed = ListedTable(self.tape, own.name, own.real, own.domain, rows)
            listed.unique = bool(unique)
            return ListedBatch(kind, listed, names, rows.mask)
        if isinstance(rows, Traced):
            (table := self._table(own.name, own.real, rows)).unique = bool(unique)
            return TracedBatch(kind, table, names, rows.mask)
        if self.tape.domain not in (None, own.domain) and kind.placed:
            raise Untraceable(f"it reads the columns of {kind.name}")
        return TracedBatch(kind, own, names, selected(rows, TRUE))

    def _whole(self, source: Ref, dtype: np.dtype[Any], length: int) -> Traced:
        self.tape.enter(length)
        if source not in self._wholes:
            node = self.tape.load(source, dtype)
            self._wholes[source] = Traced(self.tape, [node], dtype, TRUE), node
        return self._wholes[source][0]

    def _group(self, group: str) -> TracedScratch:
        if self.tape.domain not in (None, group.partition(".")[0]):
            raise Untraceable("it uses the scratch of another kind")
        if group not in self._groups:
            known, fixed = self._known.get(group, {}), group.endswith(":inputs")
            self._groups[group] = TracedScratch(self.tape, known, fixed)
        return self._groups[group]

    def _gate(self, mask: Traced) -> Rows | None:
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if frame.f_code is trace.__code__:
                break
            if not (is_ours(frame.f_globals.get("__name__")) or is_library(frame.f_globals)):
                self.tape.assume_none(selected(mask, TRUE))  # A user's lines must not be skipped.
                return None
        self.tape.gate = selected(direct(mask), TRUE)
        self.gate_needs = [note for group in self._groups.values() for note in group.read]
        return Rows(self.tape, self.tape.gate)

    def _in_turn(self, current: Shared, group: int, column: Traced, value: int) -> Rows:
        tape, path = self.tape, ("helpers", (":turns",), "current")
        whose = ref("growing", path), ref("size", path), 0, group
        tape.turn = *whose, stored_rows(column)[0], ref("size", tape.domain), 0, value
        tape.gate = tape.node("all", BOOL, detail=(0,))
        return Rows(tape, tape.gate)

    def _ask(self, rows: Traced) -> bool:
        self.has_asked = self.asks
        if not self.asks:
            self.tape.assume_none(rows.mask)
        return self.asks

    def _some(self, mask: Traced) -> Rows:
        self._is_reading_only = True
        return Rows(self.tape, selected(mask, TRUE))


class _Groups:
    def __init__(self, find: Callable[[str], TracedScratch]) -> None:
        self._find = find

    def __getitem__(self, group: str) -> TracedScratch:
        return self._find(group)


class _Table:
    """A constant array, whose `take` can have traced indices."""

    def __init__(self, array: Any) -> None:
        self.take = partial(REPLACEMENTS[id(np)].take, array)


def _restore(swapped: list[tuple[dict[str, Any], str, Any]]) -> None:
    for space, name, value in reversed(swapped):
        space.pop(name) if value is _ABSENT else space.__setitem__(name, value)


def _live_arrays(engine: Engine) -> list[Any]:
    """The world's own arrays, which compiled code may change at any time."""
    blocks = (block for kind in engine.everything for block in kind.table._blocks.values())
    fields = () if (found := fields_of(engine)) is None else found._items.values()
    return [*blocks, *fields, *(x for x in vars(engine.space).values() if type(x) is np.ndarray)]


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
