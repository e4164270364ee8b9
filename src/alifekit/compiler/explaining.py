"""The table of `world.explain()`."""

from collections.abc import Callable
from typing import Any

from alifekit.compiler.jobs import ON_DEMAND, Job
from alifekit.compiler.program import Program
from alifekit.core.engine.engine import Engine

_WARM_UP = 6  # The ticks in which the tasks are traced and checked.


def explain(engine: Engine, run: Callable[[int], Any], ticks: int) -> str:
    """See `World.explain`."""
    run(_WARM_UP)
    program: Program | None = getattr(engine.pace, "program", None)
    if program is None or not program.jobs:
        extinct = "nobody is alive" if engine.extinct else None
        reason = getattr(program, "objection", None) or extinct or "its plugins keep changing"
        return f"Nothing is compiled: {reason}."
    for job in program.jobs:
        job.runs, job.seconds = 0, 0.0
    first, program.timed = program.ticks, True
    try:
        run(ticks)
    finally:
        program.timed = False
    done, total = max(program.ticks - first, 1), sum(job.seconds for job in program.jobs) or 1
    rows = [("Stage", "For", "Time", "Runs")] + [
        (job.stage.name, job.task.subject, f"{job.seconds / total:.0%}", _how(job, done))
        for job in program.jobs
        if job.runs or job.reason != ON_DEMAND
    ]
    stage, subject = (max(len(row[column]) for row in rows) for column in (0, 1))
    lines = [f"{a:<{stage}}  {b:<{subject}}  {c:>4}  {d}" for a, b, c, d in rows]
    return "\n".join([*lines, "", f"Over {done:,} ticks."])


def _how(job: Job, ticks: int) -> str:
    share = f"in {job.runs / ticks:.0%} of ticks" if job.runs * 100 >= ticks else "seldom"
    if job.reason == ON_DEMAND:
        return f"in Python, {share}"
    if job.reason is not None:
        return f"in Python: {job.reason}"
    return f"compiled, but in Python {share}" if job.runs else "compiled"
