"""Checking compiled code against NumPy: when to, and the copies of the state to compare."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from alifekit.core.engine import hooks
from alifekit.core.engine.engine import Engine
from alifekit.core.engine.kind import Kind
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


class Scope(NamedTuple):
    """What a task of the library's own can change, beside the scratch and the engine's lists.

    Attributes:
        columns: Each with its kind.
        streams: Those that it draws from.
        space: Whether it can change the grid or the fields.
    """

    columns: Sequence[tuple[Kind, str]] = ()
    streams: Sequence[np.random.Generator] = ()
    space: bool = False


class Copy(NamedTuple):
    """An array's contents. Two are equal if they have the same bits."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    data: bytes

    @classmethod
    def of(cls, array: Any) -> Any:
        is_numbers = isinstance(array, np.ndarray) and not array.dtype.hasobject
        return cls(array.shape, array.dtype, array.tobytes()) if is_numbers else None

    def values(self) -> Array:
        return np.frombuffer(self.data, self.dtype).reshape(self.shape)


class State:
    """A world's arrays, lists, streams and scratch as they are now: all, or those of a scope."""

    def __init__(self, engine: Engine, scope: Scope | None) -> None:
        self._engine, self._clock = engine, engine.clock
        self._sizes = {kind: kind.table.size for kind in engine.kinds}
        self._lists = {kind: ([*kind._leaving], kind._waiting) for kind in engine.objects.values()}
        self._fields = getattr(engine.space, "fields", None)
        self._requests = [*getattr(self._fields, "pending", ())]
        self._dying = {kind: kind.anyone_dying for kind in engine.populations.values()}
        self._streams = {
            name: rng.bit_generator.state
            for name, rng in engine.streams.items()
            if scope is None or rng in scope.streams
        }
        self._scratch = {
            (group, key): value
            for group, entries in engine.scratch.items()
            for key, value in entries.items()
        }
        self._arrays = arrays_of(engine, scope)
        self._copies = {key: Copy.of(x) for key, x in (self._arrays | self._scratch).items()}

    def restore(self) -> None:
        """Undoes what compiled code has done since."""
        engine = self._engine
        engine.clock = self._clock
        for name, array in self._arrays.items():
            array[...] = self._copies[name].values()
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
        for (group, key), value in self._scratch.items():
            engine.scratch[group][key] = value
            if Copy.of(value) != (was := self._copies[group, key]):  # It is a buffer's view.
                value[...] = was.values()

    def difference(self, other: "State") -> str | None:
        """Names something in which two states differ, if they do."""
        ours, theirs = self._facts(), other._facts()
        differing = (key for key in ours | theirs if not _same(ours.get(key), theirs.get(key)))
        return next(map(str, differing), None)

    def _facts(self) -> dict[Any, Any]:
        facts = self._copies | self._streams
        for kind, (leaving, waiting) in self._lists.items():
            lifts = [(Copy.of(x), type(due) is int, np.asarray(due).tolist()) for x, due in leaving]
            facts[kind.name] = lifts, Copy.of(waiting)
        facts["what it takes or gives"] = [
            (one.field, *map(Copy.of, (one.creatures._rows, one.cells, one.amounts)))
            for one in self._requests
        ]
        return facts | {"the clock": self._clock, "who is dying": self._dying}


def _same(one: Any, other: Any) -> bool:
    """Whether two facts are equal, but for the bits that tell one NaN from another."""
    if one != other and type(one) is type(other) is Copy:
        one, other = (Copy.of(with_one_nan(copy.values())) for copy in (one, other))
    return bool(one == other)


def arrays_of(engine: Engine, scope: Scope | None = None) -> dict[Any, Array]:
    """The world's own arrays of numbers, by name: all, or those of a scope."""
    if scope is None:
        columns = [(kind, name) for kind in engine.kinds for name in kind.table.columns]
        scope = Scope(columns, space=True)
    arrays = {
        f"{kind.name}'s {name}": kind.table._whole[name][..., : kind.table.size]
        for kind, name in scope.columns
        if not kind.table.columns[name].storage.hasobject
    }
    for name, population in engine.populations.items():
        counts = population.tally.state()
        arrays |= {f"the {key} counted of {name}": counts[key] for key in ("actions", "repeats")}
    if scope.space:
        grids = {name: getattr(engine.space, name, None) for name in _GRIDS}
        arrays |= {name: grid for name, grid in grids.items() if grid is not None}
        arrays |= {f"the field {k}": x for k, x in getattr(engine.space, "_fields", {}).items()}
    return arrays
