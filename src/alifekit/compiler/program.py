"""One world's compiled tick: a table of operations, and the passing of tasks to Python and back."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from alifekit.compiler import kernels
from alifekit.compiler.checking import Audit, State
from alifekit.compiler.jobs import Job, job_for
from alifekit.compiler.mirror import Buffer, Mirror, Note
from alifekit.compiler.tracing import space_obstacle
from alifekit.core.engine import hooks, tick
from alifekit.core.engine.choice import say_once
from alifekit.core.engine.engine import Engine, Phase
from alifekit.core.engine.mount import mounts_of
from alifekit.core.engine.stages import Stage
from alifekit.core.interfaces.observer import Observer
from alifekit.core.registry import is_builtin

_BURST = 0.03  # The seconds after which compiled code returns, so that Ctrl-C is heard.
_Notes = list[tuple[Note, Buffer]]


class Program:
    """It traces the tasks during its first tick, which NumPy runs, and serves until plugins change.

    Attributes:
        ticks: How many it has run.
        timed: Whether to run the jobs one by one, and add up their `seconds`.
        failure: The error that has kept it from being compiled or linked, if one has. Python
            then finishes the tick.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine, self.schedule = engine, tick.schedule(engine)
        self.mirror = Mirror(engine, space_obstacle(engine.space))
        self.failure: Exception | None = None
        self.jobs: list[Job] = []
        self.ticks, self.timed, self._outgrown = 0, False, False
        self._underflow = np.geterr()["under"]
        self._burst, self._seconds, self._measured = 16, 0.0, 0
        self._stage: Stage | None = None
        self._empty = {kind for kind in engine.populations.values() if not kind.table.size}
        self._kept: list[Any] = []

    @property
    def retired(self) -> bool:
        """Whether an empty population has filled since the trace, or NumPy's settings changed."""
        return self._outgrown or np.geterr()["under"] != self._underflow

    def slower_than(self, seconds: float) -> bool:
        """Whether it has proved to take longer than that for a tick."""
        return self._measured > 100 and self._seconds > seconds * self._measured > 0

    def run(self, until: Callable[[], int]) -> int:
        """Runs at least one tick, and returns how many.

        Args:
            until: Gives the tick at which to stop. It is asked again whenever Python has run.
        """
        engine, first, start = self.engine, self.engine.tick, time.perf_counter()

        def left() -> int:
            late = time.perf_counter() > start + _BURST
            return 1 if late else max(min(until(), first + self._burst) - engine.tick, 1)

        opened, self._steady = engine.phase is Phase.PERCEIVED, bool(self.jobs)
        with engine.running_hooks():
            self._stage = None
            if not self.jobs:
                self._trace(opened)
            else:
                self._go(self._opening if opened else 0, left)
        engine.phase = Phase.IDLE
        done, seconds = engine.tick - first, time.perf_counter() - start
        self.ticks += done
        if self._steady:
            self._seconds, self._measured = self._seconds + seconds, self._measured + done
        if done == self._burst or seconds > _BURST:
            self._burst = max(1, min(4 * done, int(done * _BURST / seconds)))
        return done

    # Making it

    def _trace(self, opened: bool) -> None:
        engine, jobs = self.engine, []
        known: dict[str, dict[Any, Note | str]] = defaultdict(dict)
        self._makers: dict[Job, list[Note]] = defaultdict(list)
        hooks.forget(engine)
        edits = self.schedule.edits
        edits.look()
        edits.found.clear()
        plugins = [(one.path, type(one.plugin)) for one in mounts_of(*engine.everything)]
        sort = type(engine.space), engine.space.area, engine.replicas, *plugins
        for stage, tasks in self.schedule.tasks.items():
            for task in tasks:
                job = Job(stage, task, self.mirror.always, reason="the compiler has failed")
                with self._noting_failure():
                    job = job if self.failure else job_for(stage, task, self.mirror, known)
                jobs.append(job)
                if not (opened and stage in tick.OPENING) and not self._in_python(job):
                    return
                self._learn(job, known)
        self.jobs, self._opening = jobs, sum(job.stage in tick.OPENING for job in jobs)
        self._plan()
        for job in (job for job in jobs if job.reason is None):
            code = [op.code for op in job.body]
            job.audit = Audit.of((sort, job.stage, job.task.subject, *code))
            if job.audit.fault:
                self.demote(job, job.audit.fault)
        engine.tick += 1

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        """Goes round the compiler's own work, which changes nothing of the world."""
        try:
            yield
        except Exception as error:
            self.failure = error

    def _learn(self, job: Job, known: dict[str, dict[Any, Note | str]]) -> None:
        """Notes what a job has left in the scratch, and whether later jobs can count on that."""
        if job.forgets:
            return known.clear()
        for note in job.gives if job.reason is None else ():
            known[note.group][note.key] = note
        for group, entries in self.engine.scratch.items():
            for key in entries.keys() - known[group].keys():
                kind, value = job.task.kind, entries[key]
                known[group][key] = f"it reads {key} from the scratch, which is not always there"
                sure = job.reason is not None and not job.gate and isinstance(value, np.ndarray)
                if sure and kind is not None and value.shape[-1:] == (len(kind),):
                    known[group][key] = note = Note(group, key, kind, value.shape[:-1], value.dtype)
                    self._makers[job].append(note)

    def _plan(self) -> None:
        """Works out, for each job, what the scratch must and must not hold to go on from it."""
        self._needed: list[_Notes] = [[]]
        self._unwanted: list[list[tuple[str, Any]]] = [[]]
        needed, unwanted = dict[Note, None](), list[tuple[str, Any]]()
        for job in reversed(self.jobs):
            for note in (*job.gives, *self._makers[job]):
                needed.pop(note, None)
            if job.forgets:
                needed, unwanted = {}, []
            needed |= dict.fromkeys(job.needs if job.reason is None or job.gate else ())
            unwanted = [*unwanted, *job.misses]
            self._needed.insert(0, [(note, self.mirror.of(note)) for note in needed])
            self._unwanted.insert(0, unwanted)
        self._given = [[(note, self.mirror.of(note)) for note in job.gives] for job in self.jobs]
        self._watching = [job for job in self.jobs if job.watch and job.reason is None]
        self._table = np.zeros((0, kernels.WIDTH), np.int64)

    def _link(self) -> None:
        """Writes the table, with the addresses that all arrays have now."""
        self._kept, rows = [], list[list[int]]()
        self._firsts, self._bodies, self._owners = list[int](), list[int](), list[int]()
        found: dict[int, int] = {}

        def word(value: Any) -> int:
            if isinstance(value, int):
                return value
            if id(value) not in found:
                given = value() if callable(value) else value
                if isinstance(given, list | tuple):
                    given = np.array([*map(word, given)], np.int64)
                if isinstance(given, np.ndarray) and not given.size:
                    given = np.zeros(1, np.int64)  # A gather may read entry 0 of anything.
                self._kept += [value, given]
                found[id(value)] = given if isinstance(given, int) else given.ctypes.data
            return found[id(value)]

        for index, job in enumerate(self.jobs):
            body, guarded = (job.body, job.guarded) if job.reason is None else ([], 0)
            ops: list[tuple[int, Any]] = [op.function() for op in (*job.gate, *body)]
            ops.insert(len(job.gate) + guarded, (0, job.audit.left if job.reason is None else (0,)))
            self._firsts.append(len(rows))
            self._bodies.append(len(rows) + len(job.gate))
            self._owners += [index] * len(ops)
            after, needs = len(rows) + len(ops), word(job.needs_word)
            rows += [[function, word(words), needs, after] for function, words in ops]
        self._firsts.append(len(rows))
        self._table = np.array(rows, np.int64)
        self._addresses = self._table.ctypes.data, self.mirror.tick.ctypes.data
        self._driver = kernels.drive.function

    # Running it

    def _go(self, index: int, left: Callable[[], int]) -> None:
        """Runs from a job on, for as many ticks as are `left` whenever Python asks."""
        jobs, engine, start = self.jobs, self.engine, index
        while index < len(jobs):
            job = jobs[index]
            # Once in Python, a step with nothing to do costs less than going back.
            idle = index == start and job.needs_word is not self.mirror.always
            if (job.reason is None or job.gate or idle) and self._load(index):
                if self.timed:
                    op = self._time(index)
                else:
                    alive = any(map(len, self.mirror.dying))
                    op = self._drive(self._firsts[index], self._firsts[-1], left() if alive else 1)
                stop = self._owners[op] if op >= 0 else index + 1 if self.timed else len(jobs)
                if later_tick := engine.tick != self.mirror.tick.item():
                    self._stage = None
                self._store(index, stop, later_tick)
                if op < 0 and not self.timed:
                    return
                job, index = jobs[min(stop, len(jobs) - 1)], stop
                start = index if op < 0 else -1
                if op < 0:
                    continue
                if op > self._bodies[index]:
                    self._put_streams_back(job, op - self._bodies[index])
                if job.reason is None and op == self._bodies[index] + job.guarded:
                    self._check(index)
                    index += 1
                    continue
                job.withdrawn += job.reason is None and op > self._bodies[index] + job.guarded
            if not self._in_python(job):
                return
            index += 1
        engine.tick += 1

    def _drive(self, op: int, stop: int, ticks: int) -> int:
        return int(self._driver(self._addresses[0], op, stop, ticks, self._addresses[1]))

    def _time(self, index: int) -> int:
        """Runs one job, and adds its time less that of a call that does nothing."""
        self._drive(0, 0, 0)
        start = time.perf_counter()
        self._drive(0, 0, 0)
        middle = time.perf_counter()
        op = self._drive(self._firsts[index], self._firsts[index + 1], 0)
        self.jobs[index].seconds += max(time.perf_counter() - 2 * middle + start, 0)
        return op

    def _load(self, index: int) -> bool:
        """Gets ready to go on from a job, unless Python has left a surprise in the scratch."""
        if self.failure or self.retired or self._has_stale_job():
            return False
        scratch = self.engine.scratch
        for group, key in self._unwanted[index]:
            if key in scratch[group]:
                return False
        if self.mirror.load() or not len(self._table):
            with self._noting_failure():
                self._link()
        if not (ready := not self.failure and self.mirror.load_notes(self._needed[index])):
            self.mirror.store()
        return ready

    def _has_stale_job(self) -> bool:
        """Leaves to Python each job that took for constant what has changed, if there is one."""
        edits, stale = self.schedule.edits, {}
        observers = map(type, self.engine.observers)
        if edits.custom or any(cls is Observer or not is_builtin(cls) for cls in observers):
            edits.look()  # A user's code may have run, as a hook or as an observer.
        if edits.found:
            self._outgrown |= any(owner == id(self.engine.space) for owner, _ in edits.found)
            jobs = (job for job in self.jobs if job.reason is None)
            stale = {job: name for job in jobs if (name := job.watch.among(edits.found))}
            edits.found.clear()
        for job in self._watching:
            if name := job.watch.changed():
                stale[job] = name
        for job, name in stale.items():
            self.demote(job, f"it reads {name}, which has changed")
        return bool(stale) or self._outgrown

    def _store(self, start: int, stop: int, later_tick: bool) -> None:
        """Gives Python all that the jobs from `start` up to `stop` have done."""
        if self.mirror.asked.item():  # The requests hold batches, which a new stage would end.
            self._enter(self.jobs[stop].stage)
        self.mirror.store()
        start = 0 if later_tick else start
        cleared = [index for index in range(start, stop) if self.jobs[index].forgets]
        if cleared or later_tick:
            hooks.forget(self.engine)
        for index in range(cleared[-1] if cleared else start, stop):
            if self._given[index]:
                self.mirror.store_notes(self._given[index])

    def _put_streams_back(self, job: Job, done: int) -> None:
        for bits, state in job.streams[:done]:
            kernels.keep_stream(bits, state, 1)

    def _enter(self, stage: Stage) -> None:
        if stage is not self._stage:
            self.engine.enter(stage.phase)
            self._stage = stage

    def _in_python(self, job: Job) -> bool:
        """Does a task as the NumPy engine would. If that changes the plugins, it ends the tick."""
        engine, (kind, task, _) = self.engine, job.task
        if kind is None or kind.table.size:
            self._enter(job.stage)
            start = time.perf_counter()
            task()
            job.seconds += time.perf_counter() - start
            job.runs += 1
            self._outgrown |= kind in self._empty
        if engine.schedule is self.schedule:
            return True
        tick.run(engine, tick.TICK[tick.TICK.index(job.stage) + 1 :])
        engine.tick += 1
        return False

    def _check(self, index: int) -> None:
        """Does a job on both engines. NumPy's result stands."""
        job = self.jobs[index]
        before = State(self.engine, job.scope)
        audit, compiled, self._steady = job.audit, None, False
        trusted, counted, seconds = audit.trusted, audit.runs, job.seconds
        if self._load(index):
            audit.grant(1)
            op = self._drive(self._firsts[index], self._firsts[index + 1], 0)
            self._store(index, index + (op < 0), False)
            compiled = State(self.engine, job.scope) if op < 0 else None
            before.restore()
            self.mirror.moved()
        self._in_python(job)
        if compiled is None:
            job.withdrawn += audit.runs - counted
            return
        job.runs, job.seconds = job.runs - 1, seconds
        if not (name := compiled.difference(State(self.engine, job.scope))):
            return audit.agreed()
        audit.fault = f"compiled, it gave other bits than NumPy in {name}"
        self.demote(job, audit.fault)
        if trusted:
            say_once(
                f"the compiled {job.stage.name} of {job.task.subject or 'the world'} differed from "
                f"NumPy in tick {self.engine.tick:,}, and may have before. It now runs in Python. "
                'Run this again with the engine "numpy", and please report it.'
            )

    def demote(self, job: Job, reason: str) -> None:
        """Leaves a compiled job to Python from now on."""
        self._makers[job] += job.gives
        job.reason, job.gives, job.misses, job.demoted = reason, [], [], True
        self._plan()
