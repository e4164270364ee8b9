"""Each task of the schedule as a job: its operations, or the reason why it stays in Python."""

from collections.abc import Callable, Mapping
from typing import Any

import attrs
import numpy as np

from alifekit.compiler import claimkernels, kernels, native, objectkernels
from alifekit.compiler.checking import Audit, Scope
from alifekit.compiler.mirror import Mirror, Note
from alifekit.compiler.phases import Op, Planner
from alifekit.compiler.purity import Watch
from alifekit.compiler.tables import column_of
from alifekit.compiler.tape import INT, Untraceable
from alifekit.compiler.tracing import trace
from alifekit.core.engine import acting, hooks, turnover
from alifekit.core.engine.kind import Kind
from alifekit.core.engine.stages import Stage, Step, Task
from alifekit.core.interfaces.space import Space
from alifekit.core.plugin import overrides
from alifekit.core.state.arrays import Array
from alifekit.worlds.cellspace import CellSpace

Known = Mapping[str, Mapping[Any, Note | str]]
ON_DEMAND = "in Python, when there is something to do"


@attrs.define(eq=False)
class Job:
    """One task in a program.

    Attributes:
        needs_word: The job is skipped while this word is 0.
        gate: Operations that may skip it too.
        body: Operations that do it, unless there is a `reason` to leave it to Python.
        guarded: How many of those come before the last chance to fall back.
        audit: When it is next checked against NumPy.
        scope: What such a check compares, or None for everything.
        demoted: Whether it was compiled at first, and has had to be left to Python since.
        forgets: Whether the scratch is empty after it.
        runs: How often Python has done it.
        withdrawn: How often a kernel has fallen back after the `audit` had counted the run.
    """

    stage: Stage
    task: Task
    needs_word: Array
    gate: list[Op] = attrs.Factory(list)
    body: list[Op] = attrs.Factory(list)
    reason: str | None = None
    needs: list[Note] = attrs.Factory(list)
    misses: list[tuple[str, Any]] = attrs.Factory(list)
    gives: list[Note] = attrs.Factory(list)
    streams: list[tuple[int, Any]] = attrs.Factory(list)
    watch: Watch = attrs.Factory(Watch)
    forgets: bool = False
    guarded: int = 0
    audit: Audit = attrs.Factory(Audit)
    scope: Scope | None = Scope()
    demoted: bool = False
    runs: int = 0
    withdrawn: int = 0
    seconds: float = 0.0

    @property
    def compiled_runs(self) -> int:
        """How often compiled code has done it from start to end."""
        return self.audit.runs - self.withdrawn


def job_for(stage: Stage, task: Task, mirror: Mirror, known: Known) -> Job:
    """Traces a map, or finds a step's kernel. `known` is what the scratch holds before it."""
    job = Job(stage, task, mirror.always if task.kind is None else mirror.sizes[task.kind])
    try:
        if task.kind is None or isinstance(stage, Step):
            _STEPS.get(task.run.func, _fields)(job, mirror, known)
        else:
            _map(job, mirror, known)
    except Untraceable as error:
        job.reason = error.args[0]
    return job


def _map(job: Job, mirror: Mirror, known: Known) -> None:
    assert job.task.kind is not None
    found = trace(job.task, mirror, known)
    planner = Planner(found.tape, mirror, job.task.kind)
    job.gate, job.reason, job.needs = planner.gate(), found.reason, found.needs
    if job.reason is None:
        job.body, job.streams, job.guarded = planner.body(), planner.streams, planner.guarded
        job.misses, job.gives, job.watch = found.misses, found.gives, found.watch
        job.scope = found.scope
        if job.task.run.func is hooks.breed:
            facts = vars(job.task.kind)
            job.watch.names += [(facts, key, facts[key]) for key in ("sterile", "counts_births")]


def _on_demand(word: str, forgets: bool = False) -> Callable[[Job, Mirror, Known], None]:
    def make(job: Job, mirror: Mirror, known: Known) -> None:
        job.needs_word, job.reason, job.forgets = getattr(mirror, word), ON_DEMAND, forgets

    return make


def _fields(job: Job, mirror: Mirror, known: Known) -> None:
    """`Space.acted`, and any step that has no kernel."""
    space = mirror.engine.space
    job.reason = "it has no kernel"
    idle = type(space).acted is CellSpace.acted or not overrides(space, "acted", Space)
    if idle and job.task.run.func == space.acted:
        job.needs_word, job.reason = mirror.busy, ON_DEMAND


def _processes(job: Job, mirror: Mirror, known: Known) -> None:
    job.reason = ON_DEMAND
    job.gate = [Op(kernels.any_due, (mirror.tick, mirror.periods, len(mirror.periods)))]


def _begin(job: Job, mirror: Mirror, known: Known) -> None:
    job.body, job.forgets = [Op(kernels.add_one, (mirror.clock,))], True


def _note(job: Job, mirror: Mirror, known: Known, kind: Kind, key: str, dtype: Any = INT) -> Any:
    note = Note(group := f"{kind.name}.:notes", key, kind, (), np.dtype(dtype))
    if len(kind) and known.get(group, {}).get(key) != note:
        raise Untraceable(f"the {key} that it gets are not {note.dtype}")
    job.needs.append(note)
    return mirror.of(note)


def _space(mirror: Mirror) -> Any:
    if mirror.space_obstacle:
        raise Untraceable(mirror.space_obstacle)
    return mirror.engine.space


def _claim(job: Job, mirror: Mirror, known: Known) -> None:
    engine, space, contexts = mirror.engine, _space(mirror), list[Any]()
    assert engine.schedule is not None
    for kind, context in engine.schedule.contexts.items():
        codes, places = (_note(job, mirror, known, kind, key) for key in ("codes", "places"))
        route = _note(job, mirror, known, kind, "route", np.uint8)
        job.gives.append(job.needs[-1])
        contexts += [mirror.sizes[kind], codes, places, context.claims, len(context.claims), route]
        contexts += [column_of(kind, "success"), 0]
    kinds = [*engine.schedule.contexts]
    work = [mirror.buffer(("claims", n), kinds, INT) for n in range(4)]
    bits = native.bits_of(rng := engine.stream("world.claims"))
    places = 2**36, space.crowds, 0
    if type(space) is CellSpace:
        places = space.wall + 1, space._underfoot, space._scratch
    job.scope = Scope([(kind, "success") for kind in kinds], [rng])
    job.body = [Op(claimkernels.claim, (contexts, len(kinds), *places, bits, *work))]


def _count(job: Job, mirror: Mirror, known: Known) -> None:
    (context,) = job.task.run.args
    kind, counts = context.population, context.population.tally.state()
    codes, last = (_note(job, mirror, known, kind, key) for key in ("codes", "last action"))
    replica, success, action = (column_of(kind, name) for name in ("replica", "success", "action"))
    arguments = mirror.sizes[kind], replica, codes, success, action, last, mirror.engine.replicas
    job.body = [
        Op(kernels.count, (*arguments, len(context.claims), counts["actions"], counts["repeats"]))
    ]


def _regrowth(job: Job, mirror: Mirror, known: Known) -> None:
    (kind,) = job.task.run.args
    objects, table = mirror.objects[kind], kind.table
    job.gate = [Op(objectkernels.unsettled, (objects.state, mirror.tick, objects.unusual))]
    space = _space(mirror)
    for hook in ("born", "died"):
        if kind._binding.hooks[hook]:
            raise Untraceable(f"{kind.name} has a {hook} hook")
    if any(dtype.hasobject for dtype in table._blocks):
        raise Untraceable(f"{kind.name} has a column of Python objects")
    blocks: list[Any] = [len(table._blocks)]
    for dtype, defaults in table._defaults.items():
        blocks += [lambda dtype=dtype: kind.table._blocks[dtype], len(defaults), dtype.itemsize]
        blocks.append(defaults)
    if cells := space.has_cells:
        grid = [space._top, space._under, space._object_row, space._scratch, space.area]
    else:
        grid = [space.size, 0, 0, 0, 0]
    lists = objects.state, mirror.tick, mirror.pending, objects.leaving, lambda: objects.waiting
    columns = blocks, column_of(kind, "replica"), column_of(kind, "cell" if cells else "point")
    zones: list[Any] = [replicas := mirror.engine.replicas, replicas, 0, 0, 0]
    if kind.regional:
        regions = space._regions
        homes = replicas * (len(regions.starts) - 1)
        zones[1:] = homes, regions.numbers, regions.cells, regions.starts
    place = [*grid, *zones], native.bits_of(space.placing(kind)), kind.index * cells
    work = [mirror.buffer(("work", n), [kind], INT) for n in range(3)]
    job.scope = Scope([(kind, name) for name in table.columns], [space.placing(kind)], True)
    job.body = [Op(objectkernels.regrow, (*lists, *columns, *place, *work))]


_STEPS: dict[Any, Callable[[Job, Mirror, Known], None]] = {
    hooks.processes: _processes,
    hooks.begin: _begin,
    hooks.observe: _on_demand("watched", forgets=True),
    acting.claim: _claim,
    acting.count: _count,
    turnover.deaths: _on_demand("busy"),
    turnover.refill: _on_demand("busy"),
    turnover.births: _on_demand("busy"),
    turnover.regrowth: _regrowth,
    turnover.settle: _on_demand("pending"),
}
