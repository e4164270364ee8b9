"""Running ticks on whichever engine is chosen or pays, and telling the observers."""

import sys
import time
from collections.abc import Callable
from typing import Any

import attrs

from alifekit.core.engine import tick
from alifekit.core.engine.choice import (
    INSTALL,
    chosen_engine,
    compiler,
    has_numba,
    obstacle,
    one_line,
    say_once,
)
from alifekit.core.engine.cores import Steps, finish
from alifekit.core.engine.engine import Engine
from alifekit.core.engine.mount import mounts_of
from alifekit.core.engine.orders import Orders
from alifekit.core.engine.stages import Schedule
from alifekit.core.errors import StateError
from alifekit.core.interfaces.observer import next_tick_for

# `auto` compiles when it expects to spend this many seconds on NumPy: for the first world in a
# process, which loads the compiler, and for each later one.
_FIRST, _LATER = 1.2, 0.12
_LINKING = 15  # The ticks on NumPy that cost as much as linking a program that has been kept.
_TURN = 1e-4  # The seconds that a turn takes on NumPy, at the least.
_SETTLED = 30  # The ticks for which the plugins must have stayed the same, once they have changed.
_MENTION = 20.0  # The seconds after which a run without the extra mentions it.


@attrs.define
class Model:
    """What the worlds of a process that have the same classes of plugins have cost on NumPy.

    Attributes:
        paid: How many of the `seconds` had been spent when one of them was last traced, if any was.
    """

    seconds: float = 0.0
    paid: float | None = None


@attrs.define
class Usage:
    """What this process has done so far."""

    numpy_seconds: float = 0.0
    compiled_ticks: int = 0
    models: dict[int, Model] = attrs.Factory(dict)

    def model_of(self, engine: Engine) -> Model:
        classes = (type(mount.plugin) for mount in mounts_of(*engine.everything))
        key = hash((type(engine.space), engine.space.area, engine.replicas.bit_length(), *classes))
        return self.models.setdefault(key, Model())


USAGE = Usage()


@attrs.define
class Pace:
    """What is known of one world's speed since its plugins last changed.

    Attributes:
        program: Its compiled tick.
        wait: How many ticks must run on NumPy before it is compiled.
        failure: The compiler's error, if it has failed.
        is_new: Whether no kept program has been found to fit it.
    """

    schedule: Schedule | None
    model: Model
    wait: int = 0
    program: Any = None
    failure: Exception | None = None
    is_new: bool = False
    ticks: int = 0
    seconds: float = 0.0


def next_multiple(tick: int, period: int | None) -> int:
    """The first tick after this one that is a multiple of a period. Without one, that is never."""
    return sys.maxsize if period is None else tick - tick % period + period


def run(
    engine: Engine,
    ticks: int,
    choice: str | None,
    orders: Orders | None = None,
    stopping: Callable[[], bool] = lambda: False,
) -> None:
    """Runs ticks, or fewer if `stopping` says so. With `orders`, even an extinct world steps."""
    finish(steps_of(engine, ticks, choice, orders, stopping))


def steps_of(
    engine: Engine,
    ticks: int,
    choice: str | None,
    orders: Orders | None = None,
    stopping: Callable[[], bool] = lambda: False,
    later: int = 0,
) -> Steps[None]:
    """The work of `run`. `later` is how many ticks of worlds like this one are known to follow."""
    engine.check_idle("step", between_ticks=True)
    choice, end = chosen_engine(choice), engine.tick + ticks

    def until() -> int:
        due = engine.tick if stopping() else end
        for observer in engine.observers:
            due = min(due, next_tick_for(observer, engine.world))
        return due

    if ticks and (orders is not None or not engine.extinct):
        tick.refresh(engine)
    while engine.tick < end and (orders is not None or not engine.extinct):
        schedule, pace = tick.schedule(engine), engine.pace
        engine.orders = orders or {}
        if pace is None or pace.schedule is not schedule or (pace.program and pace.program.retired):
            old = pace and pace.program
            brief = bool(old and old.ticks < _SETTLED and not old.retired)
            pace = engine.pace = Pace(schedule, USAGE.model_of(engine), _SETTLED * brief)
        if choice != "numpy" and _compiles(engine, pace, choice, end - engine.tick, later):
            done = yield from pace.program.run(until)
            pace.failure = pace.program.failure
            engine.compiled_ticks += 0 if pace.failure else done
            USAGE.compiled_ticks += 0 if pace.failure else done
        else:
            start = time.perf_counter()
            tick.step(engine)
            pace.ticks, seconds = pace.ticks + 1, time.perf_counter() - start
            pace.seconds += seconds
            pace.model.seconds += seconds
            USAGE.numpy_seconds += seconds
        for observer in tuple(engine.observers):
            observer.ticked(engine.world)
        if pace.failure:
            _report(pace.failure, choice)
        if stopping():
            return


def step_with(engine: Engine, orders: Orders) -> None:
    """Runs one tick, in which some outputs are as ordered."""
    run(engine, 1, None, orders)


def explain(engine: Engine, ticks: int) -> str:
    """See `World.explain`."""
    chosen_engine("compiled")
    text: str = compiler("explaining").explain(engine, ticks)
    return text


def _compiles(engine: Engine, pace: Pace, choice: str, left: int, later: int) -> bool:
    """Whether to run the next ticks compiled. If so, `pace.program` is there."""
    if pace.program is None and pace.failure is None:
        if pace.ticks < pace.wait:
            return False
        model = pace.model
        may_link = model.paid is not None and not pace.is_new and pace.ticks + left >= _LINKING
        may_trace = choice == "compiled" or _pays(engine, pace, left + later * (model.paid is None))
        if not (may_link or may_trace):
            return False
        try:
            program = compiler("runtime.program").Program(engine)
        except Exception as error:
            pace.failure = error
        else:
            pace.is_new = not program.tasks
            if pace.is_new and not may_trace:
                return False
            pace.program, model.paid = program, model.seconds if pace.is_new else model.paid or 0.0
    if pace.failure:
        _report(pace.failure, choice)
        return False
    return choice == "compiled" or not pace.program.slower_than(pace.seconds / max(pace.ticks, 1))


def _report(failure: Exception, choice: str) -> None:
    """Says between two ticks that the compiler has failed, or raises if it was asked for."""
    reason = f"the compiler has failed ({one_line(failure)})"
    if choice == "compiled":
        raise StateError(f'The world is whole, but {reason}. Use the engine "auto".') from failure
    if choice == "auto":
        say_once(f"running on NumPy, with the same results, because {reason}.")


def _pays(engine: Engine, pace: Pace, left: int) -> bool:
    """Whether it is worth tracing a world that has so many ticks ahead."""
    # Turns are so slow on NumPy that it would not do to time five ticks of them first.
    taking = (x for x in engine.populations.values() if any(a.in_turn for a in x.actions.values()))
    least = _TURN * sum(map(len, taking)) / engine.replicas
    if pace.ticks < 5 and not least:
        return False
    ahead = max(pace.seconds / pace.ticks if pace.ticks >= 5 else 0, least) * left
    if ahead + pace.model.seconds - (pace.model.paid or 0) < _LATER:
        return False
    if not has_numba():
        if USAGE.numpy_seconds > _MENTION:
            say_once(f"long runs are faster with: {INSTALL}")
        return False
    if (
        "alifekit.compiler.runtime.program" not in sys.modules
        and ahead + USAGE.numpy_seconds <= _FIRST
    ):
        return False
    if reason := obstacle():
        say_once(f"running on NumPy, with the same results. The compiler cannot run: {reason}")
    return not reason
