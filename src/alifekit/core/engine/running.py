"""Running ticks on whichever engine is chosen or pays, and telling the observers."""

import importlib.util
import os
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import attrs

from alifekit.core.engine import tick
from alifekit.core.engine.engine import Engine
from alifekit.core.engine.orders import Orders
from alifekit.core.engine.stages import Schedule
from alifekit.core.errors import MissingExtraError, UnknownNameError, unknown
from alifekit.core.interfaces.observer import Observer
from alifekit.core.interfaces.plugin import overrides

ENGINES = "auto", "numpy", "compiled"
VARIABLE = "ALIFEKIT_ENGINE"
# `auto` compiles when it expects to spend this many seconds on NumPy: for the first world in a
# process, which loads the compiler, and for each later one.
_FIRST, _LATER = 2.5, 0.12
_SETTLED = 30  # The ticks for which the plugins must have stayed the same, once they have changed.
_MENTION = 20.0  # The seconds after which a run without the extra mentions it.


@attrs.define
class Usage:
    """What this process has done so far."""

    numpy_seconds: float = 0.0
    compiled_ticks: int = 0
    mentioned: bool = False


USAGE = Usage()


@attrs.define
class Pace:
    """What is known of one world's speed since its plugins last changed.

    Attributes:
        program: Its compiled tick.
        wait: How many ticks must run on NumPy before it is compiled.
    """

    schedule: Schedule | None
    wait: int = 0
    program: Any = None
    ticks: int = 0
    seconds: float = 0.0


def next_multiple(tick: int, period: int | None) -> int:
    """The first tick after this one that is a multiple of a period. Without one, that is never."""
    return sys.maxsize if period is None else tick - tick % period + period


def use_engine(name: str) -> None:
    """Chooses `"auto"`, `"numpy"` or `"compiled"` for this process and its workers."""
    os.environ[VARIABLE] = _checked(name)


def run(
    engine: Engine,
    ticks: int,
    choice: str | None,
    orders: Orders | None = None,
    stopping: Callable[[], bool] = lambda: False,
) -> None:
    """Runs ticks, or fewer if `stopping` says so. With `orders`, even an extinct world steps."""
    engine.check_idle("step", between_ticks=True)
    choice = _checked(os.environ.get(VARIABLE) or "auto" if choice is None else choice)
    end = engine.tick + ticks
    while engine.tick < end and (orders is not None or not engine.extinct):
        schedule, pace = tick.schedule(engine), engine.pace
        engine.orders = orders or {}
        if pace is None or pace.schedule is not schedule or (pace.program and pace.program.retired):
            brief = pace is not None and pace.program is not None and pace.program.ticks < _SETTLED
            pace = engine.pace = Pace(schedule, _SETTLED * brief)
        if choice != "numpy" and _compiles(engine, pace, choice, end - engine.tick):
            watching = [one for one in engine.observers if overrides(one, "ticked", Observer)]
            until = min([end, *(one.next_tick_needed(engine.world) for one in watching)])
            USAGE.compiled_ticks += pace.program.run(max(until - engine.tick, 1), stopping)
        else:
            start = time.perf_counter()
            tick.step(engine)
            pace.ticks, seconds = pace.ticks + 1, time.perf_counter() - start
            pace.seconds += seconds
            USAGE.numpy_seconds += seconds
        for observer in tuple(engine.observers):
            observer.ticked(engine.world)
        if stopping():
            return


def step_with(engine: Engine, orders: Orders) -> None:
    """Runs one tick, in which some outputs are as ordered."""
    run(engine, 1, None, orders)


def explain(engine: Engine, ticks: int) -> str:
    """See `World.explain`."""
    _checked("compiled")
    from alifekit.compiler import explaining

    return explaining.explain(engine, partial(run, engine, choice="compiled"), ticks)


def _compiles(engine: Engine, pace: Pace, choice: str, left: int) -> bool:
    if pace.program is None:
        if pace.ticks < pace.wait or (choice == "auto" and not _pays(pace, left)):
            return False
        from alifekit.compiler.program import Program

        pace.program = Program(engine)
    if choice == "auto" and pace.program.slower_than(pace.seconds / max(pace.ticks, 1)):
        return False
    return bool(pace.program.usable())


def _pays(pace: Pace, left: int) -> bool:
    if pace.ticks < 5:
        return False
    ahead = pace.seconds / pace.ticks * left
    if ahead + pace.seconds < _LATER:
        return False
    if not can_compile():
        if USAGE.numpy_seconds > _MENTION and not USAGE.mentioned:
            USAGE.mentioned = True
            print(
                'alifekit: long runs are faster with: pip install "alifekit[fast]"', file=sys.stderr
            )
        return False
    return "alifekit.compiler.program" in sys.modules or ahead + USAGE.numpy_seconds > _FIRST


@cache
def can_compile() -> bool:
    """Whether the extra `fast` is installed."""
    return importlib.util.find_spec("numba") is not None


def _checked(name: str) -> str:
    if name not in ENGINES and (name := str(name).strip().lower()) not in ENGINES:
        raise UnknownNameError(unknown("engine", name, ENGINES))
    if name == "compiled" and not can_compile():
        raise MissingExtraError(
            'The compiled engine needs Numba. Install it with: pip install "alifekit[fast]"'
        )
    return name
