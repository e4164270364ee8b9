"""The table of `world.explain()`."""

from alifekit.compiler.jobs import ON_DEMAND, Job
from alifekit.compiler.program import Program
from alifekit.core.engine import running
from alifekit.core.engine.engine import Engine

_WARM_UP = 6  # The ticks in which the tasks are traced and checked.


def explain(engine: Engine, twin: Engine, ticks: int) -> str:
    """See `World.explain`. It runs `twin`, and takes from `engine` what only the past has shown."""
    running.run(twin, _WARM_UP, "compiled")
    program: Program | None = getattr(twin.pace, "program", None)
    if program is None or not program.jobs:
        reason = "nobody is alive" if twin.extinct else "its plugins keep changing"
        return f"Nothing is compiled: {reason}."
    past = engine.pace.program if engine.pace and engine.pace.schedule is engine.schedule else None
    reasons = {_name(job): job.reason for job in (past.jobs if past else ()) if job.demoted}
    for job in program.jobs:
        job.runs, job.seconds = 0, 0.0
        if job.reason is None and (reason := reasons.get(_name(job), "")):
            program.demote(job, reason)
    first, program.timed = program.ticks, True
    running.run(twin, ticks, "compiled")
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
