"""One world's compiled tick: a table of operations, and the passing of tasks to Python and back."""

import operator
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np

from alifekit.compiler import kernels
from alifekit.compiler.checking import State
from alifekit.compiler.jobs import Job, job_for
from alifekit.compiler.mirror import Buffer, Mirror, Note
from alifekit.compiler.startup import objection
from alifekit.core.engine import hooks, tick
from alifekit.core.engine.engine import Engine, Phase
from alifekit.core.engine.stages import Stage

_CHECKS = 3  # How often new code must agree with NumPy before it runs alone.
_BURST = 0.03  # The seconds after which compiled code returns, so that Ctrl-C is heard.
_TRUSTED: set[tuple[Any, ...]] = set()  # The code that has agreed, in any world of this process.
_Notes = list[tuple[Note, Buffer]]


class Program:
    """It traces the tasks during its first tick, which NumPy runs, and serves until plugins change.

    Attributes:
        ticks: How many it has run.
        timed: Whether to run the jobs one by one, and add up their `seconds`.
        retired: Whether it was made when a population was empty, and now needs making again.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine, self.schedule, self.mirror = engine, tick.schedule(engine), Mirror(engine)
        self.objection = objection()
        self.jobs: list[Job] = []
        self.ticks, self.timed, self.retired = 0, False, False
        self._burst, self._seconds, self._measured = 16, 0.0, 0
        self._stage: Stage | None = None
        self._empty = {kind for kind in engine.populations.values() if not kind.table.size}
        self._kept: list[Any] = []

    def usable(self) -> bool:
        """Compiled code cannot raise on an overflow, so it stands back if NumPy is told to."""
        return self.objection is None and "raise" not in np.geterr().values()

    def slower_than(self, seconds: float) -> bool:
        """Whether it has proved to take longer than that for a tick."""
        return self._measured > 100 and self._seconds > seconds * self._measured > 0

    def run(self, limit: int, stopping: Callable[[], bool]) -> int:
        """Runs at least one tick and at most `limit`. After Python has run, it asks `stopping`."""
        engine, first, start = self.engine, self.engine.tick, time.perf_counter()

        def more() -> bool:
            return time.perf_counter() < start + _BURST and not stopping()

        opened, self._steady = engine.phase is Phase.PERCEIVED, bool(self.jobs)
        with engine.running_hooks():
            self._stage = None
            if not self.jobs:
                self._trace(opened)
            else:
                self._go(self._opening if opened else 0, min(limit, self._burst), more)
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
        for stage, tasks in self.schedule.tasks.items():
            for task in tasks:
                jobs.append(job := job_for(stage, task, self.mirror, known))
                if not (opened and stage in tick.OPENING) and not self._in_python(job):
                    return
                self._learn(job, known)
        for job in jobs:
            is_new = job.reason is None and self._code(job) not in _TRUSTED
            job.checks = _CHECKS * is_new
        self.jobs, self._opening = jobs, sum(job.stage in tick.OPENING for job in jobs)
        self._plan()
        engine.tick += 1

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

    def _code(self, job: Job) -> tuple[Any, ...]:
        return tuple(op.code for op in job.body)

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
            body = job.body if job.reason is None else []
            ops = [op.function() for op in (*job.gate, *body)] + [(0, ())] * (
                job.reason is not None
            )
            self._firsts.append(len(rows))
            self._bodies.append(len(rows) + len(job.gate))
            self._owners += [index] * len(ops)
            after, needs = len(rows) + len(ops), word(job.needs_word)
            rows += [[function, word(words), needs, 0, after] for function, words in ops]
            if job.reason is not None or (job.checks and body):
                rows[self._bodies[-1]][kernels.HELD] = 1
        self._firsts.append(len(rows))
        self._table = np.array(rows, np.int64)
        self._addresses = self._table.ctypes.data, self.mirror.tick.ctypes.data

    # Running it

    def _go(self, index: int, ticks: int, more: Callable[[], bool]) -> None:
        """Runs from a job on for some ticks, or fewer if Python does what the caller must see."""
        jobs, engine, start = self.jobs, self.engine, index
        end, observers = engine.tick + ticks, [*engine.observers]
        while index < len(jobs):
            job = jobs[index]
            # Once in Python, a step with nothing to do costs less than going back.
            idle = index == start and job.needs_word is not self.mirror.always
            if (job.reason is None or job.gate or idle) and self._load(index):
                if self.timed:
                    op = self._time(index)
                else:
                    op = self._drive(self._firsts[index], self._firsts[-1], ticks)
                stop = self._owners[op] if op >= 0 else index + 1 if self.timed else len(jobs)
                if later_tick := engine.tick != self.mirror.tick.item():
                    self._stage = None
                self._store(index, stop, later_tick)
                if op < 0 and not self.timed:
                    return
                job, index, ticks = jobs[min(stop, len(jobs) - 1)], stop, 1
                start = index if op < 0 else -1
                if op < 0:
                    continue
                if op > self._bodies[index]:
                    self._put_streams_back(job, op - self._bodies[index])
                if job.checks and job.reason is None and op == self._bodies[index]:
                    self._check(index)
                    index += 1
                    continue
            if not self._in_python(job):
                return
            alive = any(population.table.size for population in self.mirror.dying)
            quiet = alive and not self.retired and len(engine.observers) == len(observers)
            quiet = quiet and all(map(operator.is_, engine.observers, observers))
            index, ticks = index + 1, end - engine.tick if quiet and more() else 1
        engine.tick += 1

    def _drive(self, op: int, stop: int, ticks: int) -> int:
        return int(kernels.drive.function(self._addresses[0], op, stop, ticks, self._addresses[1]))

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
        for job in self._watching:
            if name := job.watch.changed():
                self._demote(job, f"it reads {name}, which has changed")
                return False
        scratch = self.engine.scratch
        if any(key in scratch[group] for group, key in self._unwanted[index]):
            return False
        if self.mirror.load() or not len(self._table):
            self._link()
        if not (ready := self.mirror.load_notes(self._needed[index])):
            self.mirror.store()
        return ready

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
            self.retired |= kind in self._empty
        if engine.schedule is self.schedule:
            return True
        tick.run(engine, tick.TICK[tick.TICK.index(job.stage) + 1 :])
        engine.tick += 1
        return False

    def _check(self, index: int) -> None:
        """Does a job on both engines. NumPy's result stands."""
        job, body, before = self.jobs[index], self._bodies[index], State(self.engine)
        compiled, self._steady = None, False
        if self._load(index):
            self._table[body, kernels.HELD] = 0
            op = self._drive(body, self._firsts[index + 1], 0)
            self._store(index, index + (op < 0), False)
            compiled = State(self.engine) if op < 0 else None
            before.restore()
            self.mirror.moved()
        self._in_python(job)
        job.runs -= 1
        if compiled is not None and (name := compiled.difference(State(self.engine))):
            return self._demote(job, f"compiled, it gave other bits than NumPy in {name}")
        job.checks -= compiled is not None
        if job.reason is None and len(self._table):
            self._table[body, kernels.HELD] = job.checks > 0
        if not job.checks:
            _TRUSTED.add(self._code(job))

    def _demote(self, job: Job, reason: str) -> None:
        self._makers[job] += job.gives
        job.reason, job.gives, job.misses, job.checks = reason, [], [], 0
        self._plan()
