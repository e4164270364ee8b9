"""Running one model on both engines, and finding out what really ran as machine code.

Only this file knows where the compiler keeps its counts.
"""

import warnings
from typing import NamedTuple

from alifekit.compiler.runtime import checking
from alifekit.compiler.runtime.tasks import ON_DEMAND
from alifekit.core import primitives
from alifekit.core.engine import engine_of


class Task(NamedTuple):
    """One task of the tick, with how often each engine has done it since it was traced."""

    name: str
    compiled: int
    python: int
    reason: str | None


def tasks(world, start=""):
    """The tasks whose names begin so, but for the steps that only Python ever does."""
    found = (
        Task(one.compiled.name, one.audit.runs, one.runs, one.reason)
        for one in engine_of(world).pace.program.tasks
        if one.reason != ON_DEMAND
    )
    return [task for task in found if task.name.startswith(start)]


def in_python(world):
    """The tasks that are not compiled, and why, but for births that need Python's objects."""
    found = (task for task in tasks(world) if task.reason and "Python objects" not in task.reason)
    return [f"{task.name}: {task.reason}" for task in found]


def assert_ran(world, falling_back=()):
    """Asserts that no compiled task leaves most of its work to Python, but for those named."""
    assert sum(task.compiled for task in tasks(world)) > 0
    for task in tasks(world):
        if not task.reason and not task.name.startswith(tuple(falling_back)):
            assert task.python <= task.compiled + 1, task  # Python does the tick of the trace.


def agree(make, ticks, between=lambda world: None, falling_back=()):
    """Runs two worlds in three legs, and returns the compiled one."""
    worlds = {name: make() for name in ("numpy", "compiled")}
    for leg in (1, ticks // 3, ticks):
        for name, world in worlds.items():
            between(world)
            world.run(leg, engine=name)
        assert worlds["numpy"].fingerprint() == worlds["compiled"].fingerprint(), leg
    assert_ran(worlds["compiled"], falling_back)
    return worlds["compiled"]


def agree_in_three_ways(make, ticks, **options):
    """Like `agree`, and also runs the loops in Python, where every index is checked."""
    with primitives.uncompiled_loops():
        looped = make().run(min(ticks, 12), engine="numpy")
    assert looped.fingerprint() == make().run(looped.tick, engine="numpy").fingerprint()
    return agree(make, ticks, **options)


def outcome(world, ticks, engine):
    """All that a user can see of a run: how it ended, and each warning with its line."""
    with warnings.catch_warnings(record=True) as seen:
        warnings.simplefilter("always")
        try:
            end = world.run(ticks, engine=engine).fingerprint()
        except Exception as error:
            end = repr(error)
    said = [(str(one.message), one.lineno) for one in seen if one.category is RuntimeWarning]
    return end, world.tick, said


def stop_checking(monkeypatch):
    """Lets compiled code run alone from the start. Else NumPy's result stands where they differ."""

    def unlimited(key):
        (audit := checking.Audit()).grant(2**62)
        return audit

    monkeypatch.setattr(checking.Audit, "of", unlimited)
