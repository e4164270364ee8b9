"""One world's compiled tick: a plan that is linked to it, and the passing of tasks to Python."""

import copy
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from functools import partial
from typing import Any

import attrs
import numpy as np

from alifekit.compiler.codegen import kernels, loops
from alifekit.compiler.codegen.planner import NUMBERS, Extents, keep_stream
from alifekit.compiler.references import Note, Ref
from alifekit.compiler.runtime.calling import FUNCTION
from alifekit.compiler.runtime.checking import Audit, Snapshot
from alifekit.compiler.runtime.expanding import Part, expanded
from alifekit.compiler.runtime.plans import KEPT, Plan, Scratch, address_of, kept_plan, size_limit
from alifekit.compiler.runtime.splitting import Splitter
from alifekit.compiler.runtime.state import RuntimeState
from alifekit.compiler.runtime.tasks import ALWAYS, CompiledTask, compile_task
from alifekit.compiler.tape import INT
from alifekit.compiler.tracing.purity import Watch
from alifekit.compiler.tracing.tracer import LOCK
from alifekit.core.engine import hooks, tick, turns
from alifekit.core.engine.choice import say_once
from alifekit.core.engine.cores import Steps, finish, worker_count
from alifekit.core.engine.engine import Engine, Phase
from alifekit.core.engine.fields import fields_of
from alifekit.core.engine.stages import Stage, Task
from alifekit.core.errors import PluginError
from alifekit.core.interfaces.observer import Observer
from alifekit.core.registry import is_builtin

_BURST = 0.03  # The seconds after which compiled code returns, so that Ctrl-C is heard.
_BRIEF = 2e-4  # A call that needs Python within this many seconds is not worth another thread.
_STALE = 1000  # The ticks in a row in which a test of the time must fail, to be traced again.


class Exit(Enum):
    """Why compiled code has returned."""

    ENDED = auto()  # It has run all the ticks that it was asked for.
    PAUSED = auto()  # It has run one task, in order to time it.
    CHECK = auto()  # A task is due to be checked against NumPy.
    PYTHON = auto()  # Python must do a task.


@attrs.define(eq=False)
class LinkedTask:
    """One task in one world.

    Attributes:
        task: How Python does it.
        compiled: How compiled code does it, unless there is a `reason` why not.
        audit: When it is next checked against NumPy.
        demoted: Whether it was compiled at first, and has had to be left to Python since.
        runs: How often Python has done it.
        streak: The tick in which Python last did it, and for how many in a row it has.
    """

    task: Part
    compiled: CompiledTask
    watch: Watch = attrs.Factory(Watch)
    audit: Audit = attrs.Factory(Audit)
    demoted: bool = False
    runs: int = 0
    seconds: float = 0.0
    streak: tuple[int, int] = (0, 0)

    @property
    def reason(self) -> str | None:
        return self.compiled.reason


class Program:
    """Runs one world's ticks as machine code, until its plugins change.

    It links a plan that a world like this one has left. If there is none, it traces the tasks
    during its first tick, which NumPy runs.

    Attributes:
        ticks: How many it has run.
        timed: Whether to run the tasks one by one, and add up their `seconds`.
        failure: The error that has kept it from being compiled or linked, if one has. Python
            then finishes the tick.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine, self.schedule = engine, tick.schedule(engine)
        self.failure: Exception | None = None
        self.tasks: list[LinkedTask] = []
        self._watching: list[LinkedTask] = []
        self.ticks, self.timed, self._outgrown = 0, False, False
        self._underflow = np.geterr()["under"]
        self._burst, self._seconds, self._measured, self._is_brief = 16, 0.0, 0, False
        self._stage: Stage | None = None
        self._status = np.zeros(1, np.int64)
        self._limits = [(x.table, size_limit(len(x))) for x in engine.populations.values()]
        self._drop_queues()
        self.schedule.edits.look()
        self.schedule.edits.found.clear()
        if (plan := kept_plan(engine)) is not None:
            self._adopt(plan)
            self._burst = plan.burst

    @property
    def retired(self) -> bool:
        """Whether the world has outgrown the code, or NumPy's settings have changed."""
        return (self._outgrown and not self.timed) or np.geterr()["under"] != self._underflow

    def slower_than(self, seconds: float) -> bool:
        """Whether it has proved to take longer than that for a tick."""
        return self._measured > 100 and self._seconds > seconds * self._measured > 0

    def run(self, until: Callable[[], int]) -> Steps[int]:
        """Runs at least one tick, and returns how many.

        Args:
            until: Gives the tick at which to stop. It is asked again whenever Python has run.
        """
        engine, first, start = self.engine, self.engine.tick, time.perf_counter()

        def left() -> int:
            late = self.retired or time.perf_counter() > start + _BURST
            return 1 if late else max(min(until(), first + self._burst) - engine.tick, 1)

        opened, self._steady = engine.phase is Phase.PERCEIVED, bool(self.ticks)
        with engine.running_hooks():
            self._stage = None
            if not self.tasks:
                self._trace(opened)
            else:
                yield from self._run_from(self._opening if opened else 0, left)
        engine.phase = Phase.IDLE
        done, seconds = engine.tick - first, time.perf_counter() - start
        self.ticks += done
        if self._steady:
            self._seconds, self._measured = self._seconds + seconds, self._measured + done
        if done == self._burst or seconds > _BURST:
            self._burst = max(1, min(4 * done, int(done * _BURST / seconds)))
            if self.tasks:
                self._plan.burst = self._burst
        return done

    def demote(self, linked: LinkedTask, reason: str) -> None:
        """Leaves a compiled task to Python from now on."""
        old = linked.compiled
        changes: Any = {"gives": [], "misses": [], "makes": old.makes + old.gives}
        linked.compiled, linked.demoted = attrs.evolve(old, reason=reason, **changes), True
        self._scratch, self._is_linked = Scratch([one.compiled for one in self.tasks]), False
        self._watching = [one for one in self._watching if one is not linked]

    # Making it

    def _trace(self, opened: bool) -> None:
        """Runs one tick on NumPy, and compiles each task just before it runs."""
        engine, tasks, extents = self.engine, list[CompiledTask](), Extents()
        known: dict[str, dict[Any, Note | str]] = defaultdict(dict)
        chores: dict[str, CompiledTask] = {}  # Several stages have the same births and deaths.
        parts: list[Part] = []
        hooks.forget(engine)
        for stage, task in self._scheduled():
            made = CompiledTask(stage, task.subject, reason="the compiler has failed")
            with self._noting_failure():
                if task.needs and not task.is_rare and task.subject in chores:
                    made = attrs.evolve(chores[task.subject], stage=stage)
                elif not self.failure:
                    made = chores[task.subject] = compile_task(stage, task, engine, known, extents)
            self._add_queues(made)
            tasks.append(made)
            parts.append(task)
            if task.run.func is turns.again and not self.failure:
                self._take_turns(parts, tasks, extents)
            if not (opened and stage in tick.OPENING):
                self._in_python(LinkedTask(task, made))
            if engine.schedule is not self.schedule and not task.needs:
                return self._finish_tick(stage, task)
            _learn(made, task, engine, known)
        with self._noting_failure(), LOCK:
            if not self.failure:
                KEPT.appendleft(plan := Plan(engine, tasks, extents))
                self._adopt(plan)
        engine.tick += 1

    def _take_turns(self, parts: list[Part], tasks: list[CompiledTask], extents: Extents) -> None:
        """Closes the loop of a turn's tasks, and runs the other turns by a program of their own."""
        count = sum(one.stage is tasks[-1].stage for one in tasks)
        last, tasks = tasks[-1], tasks[-count:]
        last.span, last.needs = 1 - count, [note for one in tasks for note in one.needs]
        last.misses = [key for one in tasks for key in one.misses]
        inner, now = copy.copy(self), self.engine.tick
        with self._noting_failure(), LOCK:
            inner._start(Plan(self.engine, [*map(attrs.evolve, tasks)], extents), parts[-count:])
        if not self.failure:
            finish(inner._run_from(count - 1, lambda: 0))
            self.engine.tick, self.failure = now, inner.failure

    def _scheduled(self) -> Iterator[tuple[Stage, Part]]:
        for stage, tasks in self.schedule.tasks.items():
            yield from ((stage, one) for task in tasks for one in expanded(task))

    def _drop_queues(self) -> None:
        if (fields := fields_of(self.engine)) is not None:
            fields.queues = []

    def _add_queues(self, task: CompiledTask) -> None:
        if task.queues and (fields := fields_of(self.engine)) is not None:
            fields.queues += [plan.made_in(self.engine) for plan in task.queues]

    def _adopt(self, plan: Plan) -> None:
        """Gets ready to run a plan. It is linked when it first runs."""
        self._drop_queues()
        parts = []
        for (_, task), compiled in zip(self._scheduled(), plan.tasks, strict=True):
            self._add_queues(compiled)  # The parts that follow depend on the queues so far.
            parts.append(task)
        self._start(plan, parts)

    def _start(self, plan: Plan, parts: list[Part]) -> None:
        self._plan, self._scratch, self._is_linked = plan, plan.scratch, False
        self.state = RuntimeState(self.engine, plan.extents)
        tasks = [*map(LinkedTask, parts, plan.tasks, plan.watches_in(self.engine))]
        self._opening = sum(one.stage in tick.OPENING for one in plan.tasks)
        self._watching = [one for one in tasks if one.watch]
        types = NUMBERS, *[("number", INT)] * 3, NUMBERS, NUMBERS, NUMBERS
        self._driver, self.tasks = FUNCTION(loops.address_of(kernels.drive, types)), tasks
        for linked, key in zip(tasks, plan.keys, strict=True):
            if linked.compiled.span < 0:
                linked.audit.grant(2**62)  # It does nothing that could be checked.
            elif linked.reason is None:
                linked.audit = Audit.of(key)
                if linked.audit.fault:
                    self.demote(linked, linked.audit.fault)

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        """Goes round the compiler's own work, which changes nothing of the world."""
        try:
            yield
        except Exception as error:
            self.failure = error

    def _link(self) -> None:
        """Writes the table, with the addresses that all arrays have now."""
        state, layout = self.state, self._plan.layout
        never, now = address_of(state.number("never")), address_of(state.number("tick"))
        found = [*map(state.find, layout.sources)]
        countdowns = (never if one.reason else address_of(one.audit.left) for one in self.tasks)
        table, arguments = layout.link(found, countdowns)
        for index in (index for index, one in enumerate(self.tasks) if one.demoted):
            table[layout.bodies[index], [kernels.FUNCTION, kernels.ARGUMENTS]] = 0, never
        given = address_of(table), never, 0, 0, 0, 0, now, never, 0, address_of(self._status), never
        alive = state.number("alive"), state.size(len(self.engine.populations))
        self._call = np.array([*given, 0, *map(address_of, alive), 0], np.int64)
        self._address, self._kept = address_of(self._call), (found, table, arguments, alive)
        self._splitter = (
            Splitter(layout, table, arguments, self._call) if layout.splitting else None
        )
        self._is_linked = True

    # Running it

    def _run_from(self, start: int, left: Callable[[], int]) -> Steps[None]:
        """Runs from a task on, for as many ticks as are `left` whenever Python asks."""
        index, exit = start, Exit.PAUSED
        while index < len(self.tasks):
            if (compiled := self.tasks[index].compiled).span < 0:
                index += 1 if self.schedule.turns.done[0] else compiled.span
                continue
            # Once in Python, a step with nothing to do costs less than going back.
            asks = (exit is Exit.PAUSED or self.timed) and compiled.needs_number != ALWAYS
            may_skip = compiled.gate or asks
            if (needs := (part := self.tasks[index].task).needs) and not getattr(*needs):
                index += part.span
                continue
            if (compiled.reason is None or may_skip) and self._load(index):
                index, exit = yield from self._run_compiled(index, left)
            else:
                exit = Exit.PYTHON
            if exit is Exit.ENDED:
                return
            if exit is Exit.CHECK:
                self._check(index)
            elif exit is Exit.PYTHON:
                self._in_python(self.tasks[index])
            if self.engine.schedule is not self.schedule and not self.tasks[index].task.needs:
                return self._finish_tick(self.tasks[index].compiled.stage, self.tasks[index].task)
            index += 1
        self.engine.tick += 1

    def _run_compiled(self, index: int, left: Callable[[], int]) -> Steps[tuple[int, Exit]]:
        """Runs machine code from a task on. Returns the task at which it has stopped, and why."""
        layout, before = self._plan.layout, self.engine.tick
        last = self._plan.loops.get(index, index)  # Turns are too short to be timed one by one.
        if self.timed:
            row = self._time(index, last)
        else:
            span = layout.firsts[index], layout.firsts[-1], left()
            call = partial(self._drive, *span)
            if self._splitter is not None and (workers := worker_count()) > 1:
                call = partial(self._splitter.drive, self._driver, span, self._status, workers)
            row = call() if self._is_brief else (yield call)
        stop = layout.owners[row] if row >= 0 else last + 1 if self.timed else len(self.tasks)
        self._store(index, stop, before)
        if row < 0:
            return last, Exit.PAUSED if self.timed else Exit.ENDED
        compiled, done = self.tasks[stop].compiled, row - layout.bodies[stop]
        if compiled.reason is not None:
            return stop, Exit.PYTHON
        self._undo(self.tasks[stop], done)
        return stop, Exit.CHECK if done == compiled.guarded else Exit.PYTHON

    def _undo(self, linked: LinkedTask, done: int) -> None:
        """Puts the streams back that a task has drawn from in its first few operations."""
        if done > (compiled := linked.compiled).guarded:
            name = compiled.body[done - 1].name
            raise PluginError(f"The loop {name} of {compiled.name} has used an index out of range.")
        if self._status[0] == loops.FAILED:
            self.demote(linked, f"its loop {compiled.body[done].name} used an index out of range")
        for name in compiled.streams[: max(done, 0)]:
            op = keep_stream(name)
            found = [self.state.find(x) if type(x) is Ref else x for x in op.arguments[:-1]]
            arguments = np.array([*map(address_of, found), 1], np.int64)
            FUNCTION(op.address)(address_of(arguments))

    def _drive(self, row: int, stop: int, ticks: int) -> int:
        self._call[3:6], start = (row, stop, ticks), time.perf_counter()
        row = int(self._driver(self._address))
        if ticks:
            self._is_brief = row >= 0 and time.perf_counter() - start < _BRIEF
        return row

    def _time(self, index: int, last: int) -> int:
        """Runs some tasks, and gives the first their time less that of a call that does nothing."""
        self._drive(0, 0, 0)
        start = time.perf_counter()
        self._drive(0, 0, 0)
        middle = time.perf_counter()
        row = self._drive(self._plan.layout.firsts[index], self._plan.layout.firsts[last + 1], 0)
        self.tasks[index].seconds += max(time.perf_counter() - 2 * middle + start, 0)
        return row

    def _load(self, index: int) -> bool:
        """Gets ready to go on from a task, unless Python has left a surprise in the scratch."""
        self._outgrown |= any(table.size > most for table, most in self._limits)
        is_current = self.engine.schedule is self.schedule
        is_current &= np.geterr()["under"] == self._underflow
        if self.failure or not is_current or self._has_stale_task():
            return False
        scratch = self.engine.scratch
        for group, key in self._scratch.unwanted[index]:
            if key in scratch[group]:
                return False
        if self.state.load() or not self._is_linked:
            with self._noting_failure():
                self._link()
        self.state.load_causes()
        return not self.failure and self.state.load_notes(self._scratch.needed[index])

    def _has_stale_task(self) -> bool:
        """Leaves to Python each task that took for constant what has changed, if there is one."""
        edits, stale = self.schedule.edits, {}
        observers = map(type, self.engine.observers)
        if edits.custom or any(cls is Observer or not is_builtin(cls) for cls in observers):
            edits.look()  # A user's code may have run, as a hook or as an observer.
        if edits.found:
            tasks, space = (one for one in self.tasks if one.reason is None), id(self.engine.space)
            stale = {one: name for one in tasks if (name := one.watch.among(edits.found, space))}
            edits.found.clear()
        stale |= {one: name for one in self._watching if (name := one.watch.changed())}
        for linked, name in stale.items():
            self.demote(linked, f"it reads {name}, which has changed")
        return bool(stale)

    def _store(self, start: int, stop: int, tick_before: int) -> None:
        """Gives Python all that the tasks from `start` up to `stop` have done."""
        self.state.store()
        if is_later := self.engine.tick != tick_before:
            start, self._stage = 0, None
        cleared, notes = self._scratch.left_by(start, stop)
        if cleared or is_later:
            hooks.forget(self.engine)
        self.state.store_notes(notes)

    def _in_python(self, linked: LinkedTask) -> None:
        """Does a task as the NumPy engine would."""
        engine, (kind, task, _, needs, *_), compiled = self.engine, linked.task, linked.compiled
        if (kind is not None and not kind.table.size) or (needs and not getattr(*needs)):
            return
        self._enter(compiled.stage)
        start = time.perf_counter()
        task()
        linked.seconds += time.perf_counter() - start
        linked.runs += 1
        if compiled.tape and compiled.tape.tests_time and compiled.reason is None:
            last, count = linked.streak
            linked.streak = engine.tick, count * (last == engine.tick - 1) + 1
            if linked.streak[1] == _STALE:
                self._outgrown = True
                with LOCK, suppress(ValueError):
                    KEPT.remove(self._plan)

    def _enter(self, stage: Stage) -> None:
        if stage is not self._stage:
            tick.schedule(self.engine)
            self.engine.enter(stage.phase)
            self._stage = stage

    def _finish_tick(self, stage: Stage, task: Part) -> None:
        """Runs the rest of a tick on NumPy, after a task that has changed the plugins."""
        tasks = self.schedule.tasks[stage]
        for later in tasks[tasks.index(Task(*task[:3])) + 1 :]:
            later.run()
        tick.run(self.engine, tick.schedule(self.engine).after(stage))
        self.engine.tick += 1

    def _check(self, index: int) -> None:
        """Does a task on both engines. NumPy's result stands."""
        linked, firsts = self.tasks[index], self._plan.layout.firsts
        audit, scope, seen, self._steady = linked.audit, linked.compiled.scope, None, False
        self._enter(linked.compiled.stage)  # A new stage would end the batches of requests.
        before, trusted, seconds = Snapshot(self.state, scope), audit.trusted, linked.seconds
        if self._load(index):
            audit.grant(1)
            row = self._drive(firsts[index], firsts[index + 1], 0)
            self._store(index, index + (row < 0), self.engine.tick)
            if row >= 0:
                self._undo(linked, row - self._plan.layout.bodies[index])
            seen = Snapshot(self.state, scope) if row < 0 else None
            before.restore()
        self._in_python(linked)
        if seen is None:
            return
        linked.runs, linked.seconds = linked.runs - 1, seconds
        if not (name := seen.difference(Snapshot(self.state, scope))):
            return audit.agreed()
        audit.fault = f"compiled, it gave other bits than NumPy in {name}"
        self.demote(linked, audit.fault)
        if trusted:
            stage, subject = linked.compiled.stage.name, linked.task.subject or "the world"
            say_once(
                f"the compiled {stage} of {subject} differed from NumPy in tick "
                f"{self.engine.tick:,}, and may have before. It now runs in Python. Run this again "
                'with the engine "numpy". If it has no loop of your own, please report it.'
            )


def _learn(
    made: CompiledTask, task: Part, engine: Engine, known: dict[str, dict[Any, Note | str]]
) -> None:
    """Notes what a task has left in the scratch, and whether later tasks can count on that."""
    if made.forgets:
        return known.clear()
    for note in made.gives if made.reason is None else ():
        known[note.group][note.key] = note
    for group, entries in engine.scratch.items():
        for key in [key for key in entries if key not in known[group]]:
            kind, value = task.kind, entries[key]
            known[group][key] = f"it reads {key} from the scratch, which is not always there"
            is_sure = made.reason is not None and not made.gate and isinstance(value, np.ndarray)
            if is_sure and kind is not None and value.shape[-1:] == (len(kind),):
                known[group][key] = Note(group, key, kind.name, value.shape[:-1], value.dtype)
                made.makes.append(known[group][key])  # type: ignore[arg-type]
