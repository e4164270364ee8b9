"""The table of `world.explain()`, and the listings that a maintainer can print."""

from collections.abc import Iterator, Mapping
from typing import Any

from alifekit.compiler.references import Ref
from alifekit.compiler.runtime.program import LinkedTask, Program
from alifekit.compiler.runtime.tasks import ON_DEMAND, CompiledTask
from alifekit.core.engine import running
from alifekit.core.engine.engine import Engine, engine_of
from alifekit.core.engine.rehearsal import rehearsal
from alifekit.core.errors import UnknownNameError, unknown

_WARM_UP = 6  # The ticks in which the tasks are traced and checked.
LISTINGS = "trace", "plan", "ir"


def explain(engine: Engine, ticks: int) -> str:
    """Times a copy of a world, and returns a table of which tasks are compiled."""
    past = engine.pace.program if engine.pace and engine.pace.schedule is engine.schedule else None
    reasons = {x.compiled.name: x.reason for x in (past.tasks if past else ()) if x.demoted}
    with rehearsal(engine):
        return _timed(engine, ticks, reasons)


def listing(world: Any, show: str, task: str = "") -> str:
    """The `"trace"`, the `"plan"` or LLVM's `"ir"` of the tasks whose names begin so."""
    if show not in LISTINGS:
        raise UnknownNameError(unknown("listing", show, LISTINGS))
    with rehearsal(engine := engine_of(world)):
        if isinstance(program := _warmed_up(engine), str):
            return program
    tasks = {one.compiled: one.compiled.name for one in program.tasks}
    if not (chosen := [one for one, name in tasks.items() if name.startswith(task)]):
        raise UnknownNameError(unknown("task", task, tasks.values()))
    return "\n\n".join("\n".join([f"# {one.name}", *_listed(one, show)]) for one in chosen)


def _listed(task: CompiledTask, show: str) -> Iterator[str]:
    if task.reason is not None:
        yield task.reason if task.reason == ON_DEMAND else f"in Python: {task.reason}"
    if show == "trace":
        yield from [str(task.tape)] if task.tape else ()
        return
    for number, op in enumerate([*task.gate, *task.body], -len(task.gate)):
        part = "gate" if number < 0 else "guarded" if number < task.guarded else "final"
        named = dict.fromkeys(str(one) for one in op.arguments if type(one) is Ref)
        yield op.text if show == "ir" else f"{part}: {op.name}, with {', '.join(named)}"


def _warmed_up(engine: Engine) -> Program | str:
    """Runs a few ticks, and returns the program or the reason why there is none."""
    running.run(engine, _WARM_UP, "compiled")
    program: Program | None = getattr(engine.pace, "program", None)
    if program is None or not program.tasks:
        reason = "nobody is alive" if engine.extinct else "its plugins keep changing"
        return f"Nothing is compiled: {reason}."
    return program


def _timed(engine: Engine, ticks: int, reasons: Mapping[str, str]) -> str:
    """Runs the world, with the tasks that its own past has left to Python, and makes the table."""
    if isinstance(program := _warmed_up(engine), str):
        return program
    for task in program.tasks:
        task.runs, task.seconds = 0, 0.0
        if task.reason is None and (reason := reasons.get(task.compiled.name, "")):
            program.demote(task, reason)
    before = {task: task.audit.runs for task in program.tasks}
    first, program.timed = program.ticks, True
    running.run(engine, ticks, "compiled")
    done, total = max(program.ticks - first, 1), sum(x.seconds for x in program.tasks) or 1
    rows = [("Stage", "For", "Time", "Runs")] + [
        (x.compiled.stage.name, x.compiled.subject, f"{x.seconds / total:.0%}", _how(x, done))
        for x in program.tasks
        if x.compiled.span > 0
        if x.runs or x.audit.runs > before[x] or not (x.reason == ON_DEMAND or x.task.needs)
    ]
    stage, subject = (max(len(row[column]) for row in rows) for column in (0, 1))
    lines = [f"{a:<{stage}}  {b:<{subject}}  {c:>4}  {d}" for a, b, c, d in rows]
    return "\n".join([*lines, "", f"Over {done:,} ticks."])


def _how(task: LinkedTask, ticks: int) -> str:
    share = f"in {task.runs / ticks:.0%} of ticks" if task.runs * 100 >= ticks else "seldom"
    if task.runs > ticks:  # It is part of a turn.
        share = f"{task.runs / ticks:,.1f} times a tick"
    if task.reason == ON_DEMAND:
        return f"in Python, {share}"
    if task.reason is not None:
        return f"in Python{f', {share}' * bool(task.task.needs)}: {task.reason}"
    return f"compiled, but in Python {share}" if task.runs else "compiled"
