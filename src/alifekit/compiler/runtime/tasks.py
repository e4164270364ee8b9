"""Each task of the schedule as compiled: its operations, or the reason why it stays in Python."""

from functools import partial
from typing import Any

import attrs

from alifekit.compiler.codegen import kernels
from alifekit.compiler.codegen.planner import (
    NUMBERS,
    WIDTHS,
    Extents,
    Operation,
    Planner,
    one_number,
    operation,
)
from alifekit.compiler.references import Note, Ref, ref
from alifekit.compiler.runtime.checking import Scope
from alifekit.compiler.runtime.expanding import Part
from alifekit.compiler.runtime.state import extent_of, has_own_times, name_of_count
from alifekit.compiler.tape import Tape, Untraceable
from alifekit.compiler.tracing.fields import QueuePlan
from alifekit.compiler.tracing.inventory import tables_in
from alifekit.compiler.tracing.purity import Watch
from alifekit.compiler.tracing.tracer import Known, trace
from alifekit.core.engine import hooks, turns
from alifekit.core.engine.engine import Engine
from alifekit.core.engine.fields import Fields
from alifekit.core.engine.stages import Stage, Task

ON_DEMAND = "in Python, when there is something to do"
_MOST_STORES = 400  # For a birth or a death, or to scattered rows. More take seconds to compile.
ALWAYS = ref("number", "always")


@attrs.define(eq=False)
class CompiledTask:
    """One task of a plan. It holds nothing of any one world.

    Attributes:
        needs_number: The task is skipped while the `needs_count` numbers from this on are all 0.
        span: How many tasks, from this one on, are then skipped. At the end of a turn it is below
            0, and leads back to the turn's first task.
        gate: Operations that may skip it too.
        body: Operations that do it, unless there is a `reason` to leave it to Python.
        guarded: How many of those come before the last chance to fall back.
        needs: The entries of the scratch that it reads. It `misses` some and `gives` some too.
        makes: Those that it leaves there when Python does it.
        forgets: Whether the scratch is empty after it.
        streams: The streams whose states the first operations of its body keep.
        scope: What a check against NumPy compares.
    """

    stage: Stage
    subject: str
    needs_number: Ref = ALWAYS
    needs_count: int = 1
    span: int = 1
    gate: list[Operation] = attrs.Factory(list)
    body: list[Operation] = attrs.Factory(list)
    guarded: int = 0
    reason: str | None = None
    needs: list[Note] = attrs.Factory(list)
    misses: list[tuple[str, Any]] = attrs.Factory(list)
    gives: list[Note] = attrs.Factory(list)
    makes: list[Note] = attrs.Factory(list)
    forgets: bool = False
    streams: list[str] = attrs.Factory(list)
    queues: list[QueuePlan] = attrs.Factory(list)
    watch: Watch = attrs.Factory(Watch)
    scope: Scope = Scope()
    tape: Tape | None = None
    modules: set[str] = attrs.Factory(set)

    @property
    def name(self) -> str:
        return f"{self.stage.name} {self.subject}".strip()


def compile_task(
    stage: Stage, task: Part, engine: Engine, known: Known, extents: Extents
) -> CompiledTask:
    """Traces a task and plans it. `known` is what the scratch holds before it."""
    made, function = CompiledTask(stage, task.subject), task.run.func
    made.forgets = function in (hooks.begin, hooks.observe)
    flag = "requests" if function is Fields.settle else getattr(stage, "on_demand", "")
    if task.needs is not None:
        flag, made.span = name_of_count(engine, *task.needs), task.span
    if flag:
        made.needs_number, made.needs_count = ref("number", flag), extent_of(engine, flag)
    if flag and (task.needs is None or task.is_rare):
        made.reason = ON_DEMAND
    elif function is turns.again:
        made.needs_number = ref("growing", ("helpers", (":turns",), "done"))
    elif function is hooks.begin:
        made.body = [operation(kernels.add_one, (NUMBERS,), *one_number(ref("number", "clock")))]
    else:
        if function is hooks.process and not has_own_times(task.run.args[0].plugin):
            times = *one_number(ref("number", "tick")), *one_number(ref("period", task.subject))
            made.gate.append(operation(kernels.is_due, (NUMBERS, NUMBERS), *times))
            task = task._replace(run=partial(hooks.run_process, *task.run.args))
        try:
            _trace_and_plan(made, task, engine, known, extents)
        except Untraceable as error:
            made.reason, made.body = error.args[0], []
    return made


def _trace_and_plan(
    made: CompiledTask, task: Part, engine: Engine, known: Known, extents: Extents
) -> None:
    found = trace(made.stage, Task(*task[:3]), engine, known if task.needs is None else {})
    made.tape, made.modules, domain = (tape := found.tape), found.modules, tape.domain
    size = tables_in(engine)[domain].size if type(domain) is str else domain or 1
    is_table = type(domain) is str and not tape.in_process
    if task.needs is None:
        made.needs_number = tape.needs or (ref("size", domain) if is_table else ALWAYS)
    elif tape.needs:
        made.gate.append(operation(kernels.is_set, (NUMBERS,), *one_number(tape.needs)))
    if found.reason is not None:  # What it has assumed since its gate does not count.
        tape.conditions.clear()
    stores = [one for one in tape.stores if task.needs or one.places is not None]
    if len(stores) > _MOST_STORES and found.reason is None:
        found.reason = f"it sets more than {_MOST_STORES} numbers for each creature"
    if ":" in str(domain):  # The length of a list varies from tick to tick.
        size = max(WIDTHS)
    if tape.turn:
        size = min(engine.replicas, max(WIDTHS))
    planner = Planner(tape, int(size), extents)  # type: ignore[arg-type]
    made.gate, made.reason, made.needs = made.gate + planner.gate(), found.reason, found.needs
    if made.reason is None:
        made.body, made.streams, made.guarded = planner.body(), planner.streams, planner.guarded
        made.misses, made.gives, made.watch = found.misses, found.gives, found.watch
        made.queues = found.queues
        made.scope = Scope(found.used, tape.streams, bool(found.watch), bool(found.queues))
