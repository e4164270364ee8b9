"""Checking compiled code against NumPy: when to, and the copies of the state to compare."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from alifekit.core.engine import hooks
from alifekit.core.engine.engine import Engine
from alifekit.core.state.arrays import Array, with_one_nan

_GRIDS = "_top", "_under", "_object_row", "_counts"
FIRST_CHECKS = 3  # How often new code must agree with NumPy before it runs alone.
GROWTH = 4  # From then on, it is checked whenever it has run this many times as often.
_AUDITS: dict[Hashable, "Audit"] = {}


class Audit:
    """Counts a job's compiled runs, and says when the next must be checked against NumPy.

    Attributes:
        left: How many more runs may go unchecked. Compiled code counts it down.
        fault: In what the code has differed from NumPy, if it has.
    """

    def __init__(self, before: "Audit | None" = None) -> None:
        self._earlier: int = before._earlier + before.runs if before else 0
        self.fault: str | None = before.fault if before else None
        self.left = np.zeros(1, np.int64)
        self._granted = 0
        self.grant(before.left.item() if before else 0)

    @classmethod
    def of(cls, key: Hashable) -> "Audit":
        """Goes on from the last audit of the same code, for the same task in a world like it."""
        audit = _AUDITS[key] = cls(_AUDITS.get(key))
        return audit

    @property
    def runs(self) -> int:
        """How often the code has got past its guards in this world."""
        return self._granted - int(self.left.item())

    @property
    def trusted(self) -> bool:
        """Whether the code has agreed often enough to run alone."""
        return self._earlier + self.runs >= FIRST_CHECKS

    def grant(self, runs: int) -> None:
        """Lets the code run unchecked some more times."""
        self._granted += runs
        self.left += runs

    def agreed(self) -> None:
        """Sets the time of the next check, after one that has found nothing."""
        if self.trusted:
            self.grant((self._earlier + self.runs) * (GROWTH - 1) - 1)


class State:
    """A world's arrays, lists, streams and scratch, as they are now."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._clock = engine, engine.clock
        self._sizes = {kind: kind.table.size for kind in engine.kinds}
        self._arrays = {name: (array, array.copy()) for name, array in _arrays(engine).items()}
        self._lists = {kind: ([*kind._leaving], kind._waiting) for kind in engine.objects.values()}
        self._fields = getattr(engine.space, "fields", None)
        self._requests = [*getattr(self._fields, "pending", ())]
        self._dying = {kind: kind.anyone_dying for kind in engine.populations.values()}
        self._streams = {name: rng.bit_generator.state for name, rng in engine.streams.items()}
        self._scratch = {
            (group, key): (value, value.copy() if isinstance(value, np.ndarray) else None)
            for group, entries in engine.scratch.items()
            for key, value in entries.items()
        }

    def restore(self) -> None:
        """Undoes what compiled code has done since."""
        engine = self._engine
        engine.clock = self._clock
        for array, was in self._arrays.values():
            array[...] = was
        for kind, (leaving, waiting) in self._lists.items():
            kind.table._resize(self._sizes[kind])
            kind._leaving, kind._waiting = [*leaving], waiting
        if self._fields is not None:
            self._fields.pending[:] = self._requests
        for population, dying in self._dying.items():
            population.anyone_dying = dying
        for name, state in self._streams.items():
            engine.streams[name].bit_generator.state = state
        hooks.forget(engine)
        for (group, key), (value, was) in self._scratch.items():
            engine.scratch[group][key] = value
            if was is not None and value.tobytes() != was.tobytes():  # It is a buffer's view.
                value[...] = was

    def difference(self, other: "State") -> str | None:
        """Names something in which two states differ, if they do."""
        ours, theirs = self._facts(), other._facts()
        differing = (key for key in ours | theirs if not _same(ours.get(key), theirs.get(key)))
        return next(map(str, differing), None)

    def _facts(self) -> dict[Any, Any]:
        facts: dict[Any, Any] = {name: copy for name, (_, copy) in self._arrays.items()}
        facts |= {key: copy for key, (_, copy) in self._scratch.items()}
        for kind, (leaving, waiting) in self._lists.items():
            lifts = [
                (_bits(rows), type(due) is int, np.asarray(due).tolist()) for rows, due in leaving
            ]
            facts[kind.name] = lifts, _bits(waiting)
        facts["what it takes or gives"] = [
            (one.field, *map(_bits, (one.creatures._rows, one.cells, one.amounts)))
            for one in self._requests
        ]
        return facts | self._streams | {"the clock": self._clock, "who is dying": self._dying}


def _same(one: Any, other: Any) -> bool:
    """Whether two facts have the same bits, but for those that tell one NaN from another."""
    if not (isinstance(one, np.ndarray) and isinstance(other, np.ndarray)):
        return type(one) is type(other) and one == other
    equal: bool = _bits(one) == _bits(other)
    return equal or _bits(with_one_nan(one)) == _bits(with_one_nan(other))


def _bits(array: Any) -> Any:
    return (array.shape, array.dtype, array.tobytes()) if isinstance(array, np.ndarray) else array


def _arrays(engine: Engine) -> dict[str, Array]:
    arrays = {
        f"the {dtype} columns of {kind.name}": block[:, : kind.table.size]
        for kind in engine.kinds
        for dtype, block in kind.table._blocks.items()
        if not dtype.hasobject
    }
    for name, population in engine.populations.items():
        arrays |= {
            f"{name}'s {key}": population.tally.state()[key] for key in ("actions", "repeats")
        }
    grids = {name: getattr(engine.space, name, None) for name in _GRIDS}
    arrays |= {f"the field {k}": x for k, x in getattr(engine.space, "_fields", {}).items()}
    return arrays | {name: grid for name, grid in grids.items() if grid is not None}
