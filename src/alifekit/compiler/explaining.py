"""The table of `world.explain()`."""

from collections.abc import Mapping

from alifekit.compiler.jobs import ON_DEMAND, Job
from alifekit.compiler.program import Program
from alifekit.core.engine import running
from alifekit.core.engine.engine import Engine
from alifekit.core.engine.rehearsal import rehearsal

_WARM_UP = 6  # The ticks in which the tasks are traced and checked.


def explain(engine: Engine, ticks: int) -> str:
    """See `World.explain`."""
    past = engine.pace.program if engine.pace and engine.pace.schedule is engine.schedule else None
    reasons = {_name(job): job.reason for job in (past.jobs if past else ()) if job.demoted}
    with rehearsal(engine):
        return _timed(engine, ticks, reasons)


def _timed(engine: Engine, ticks: int, reasons: Mapping[tuple[str, str], str]) -> str:
    """Runs the world, with the jobs that its own past has left to Python, and makes the table."""
    running.run(engine, _WARM_UP, "compiled")
    program: Program | None = getattr(engine.pace, "program", None)
    if program is None or not program.jobs:
        reason = "nobody is alive" if engine.extinct else "its plugins keep changing"
        return f"Nothing is compiled: {reason}."
    for job in program.jobs:
        job.runs, job.seconds = 0, 0.0
        if job.reason is None and (reason := reasons.get(_name(job), "")):
            program.demote(job, reason)
    first, program.timed = program.ticks, True
    running.run(engine, ticks, "compiled")
    done, total = max(program.ticks - first, 1), sum(job.seconds for job in program.jobs) or 1
    rows = [("Stage", "For", "Time", "Runs")] + [
        (*_name(job), f"{job.seconds / total:.0%}", _how(job, done))
        for job in program.jobs
        if job.runs or job.reason != ON_DEMAND
    ]
    stage, subject = (max(len(row[column]) for row in rows) for column in (0, 1))
    lines = [f"{a:<{stage}}  {b:<{subject}}  {c:>4}  {d}" for a, b, c, d in rows]
    return "\n".join([*lines, "", f"Over {done:,} ticks."])


def _name(job: Job) -> tuple[str, str]:
    return job.stage.name, job.task.subject


def _how(job: Job, ticks: int) -> str:
    share = f"in {job.runs / ticks:.0%} of ticks" if job.runs * 100 >= ticks else "seldom"
    if job.reason == ON_DEMAND:
        return f"in Python, {share}"
    if job.reason is not None:
        return f"in Python: {job.reason}"
    return f"compiled, but in Python {share}" if job.runs else "compiled"
