"""Checking compiled code against NumPy: when to, and the copies of the state to compare."""

import ctypes
from collections.abc import Collection, Hashable
from functools import cached_property
from typing import Any, NamedTuple

import attrs
import numpy as np

from alifekit.compiler.references import Ref, ref
from alifekit.compiler.runtime.state import RuntimeState
from alifekit.core.engine import hooks
from alifekit.core.engine.fields import fields_of
from alifekit.core.state.arrays import Array, with_one_nan

FIRST_CHECKS = 3  # How often new code must agree with NumPy before it runs alone.
GROWTH = 4  # From then on, it is checked whenever it has run this many times as often.
_LARGE = 2**22
_AUDITS: dict[Hashable, "Audit"] = {}


class Audit:
    """Counts a task's compiled runs, and says when the next must be checked against NumPy.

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


@attrs.frozen(slots=False, eq=False)
class Scope:
    """What a task can change, beside the scratch and the engine's counts.

    Attributes:
        rows: Rows of tables and of the space's arrays.
        streams: The names of those that it draws from.
        is_users: Whether a user's code is in it, so that all columns, fields and streams count too.
        asks: Whether it takes from fields or gives to them.
    """

    rows: Collection[Ref] = ()
    streams: Collection[str] = ()
    is_users: bool = False
    asks: bool = False

    @cached_property
    def lines(self) -> dict[str, dict[Any, set[int]]]:
        """Which of those are rows of each table's block of each dtype."""
        found: dict[str, dict[Any, set[int]]] = {}
        for name, dtype, row in (one.arguments for one in self.rows if one.method == "block"):
            found.setdefault(name, {}).setdefault(dtype, set()).add(row)
        return found

    @cached_property
    def arrays(self) -> dict[str, Ref]:
        """The others that can change, by name."""
        return {str(one): one for one in self.rows if one.method in ("array", "growing")}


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


class Snapshot:
    """What a task can change of a world, as it is now."""

    def __init__(self, state: RuntimeState, scope: Scope) -> None:
        self._state, engine = state, state.engine
        self._fields = fields_of(engine)
        if scope.asks and self._fields is not None:
            self._fields.collect()
        self._requests = [*getattr(self._fields, "pending", ())]
        self._counts = {name: getattr(*place) for name, place in state.counts.items()}
        names = [*engine.streams] if scope.is_users else scope.streams
        self._streams = {name: engine.stream(name).bit_generator.state for name in names}
        self._scratch = {
            (group, key): value
            for group, entries in engine.scratch.items()
            for key, value in entries.items()
        }
        self._arrays = _arrays_of(state, scope)
        self._copies = {key: Copy.of(x) for key, x in (self._arrays | self._scratch).items()}

    def restore(self) -> None:
        """Undoes what compiled code has done since."""
        engine = self._state.engine
        for name, array in self._arrays.items():
            array[...] = self._copies[name].values()
        self._state.set_counts(self._counts.values())
        if self._fields is not None:
            self._fields.pending[:] = self._requests
        for name, state in self._streams.items():
            engine.streams[name].bit_generator.state = state
        hooks.forget(engine)
        for (group, key), value in self._scratch.items():
            engine.scratch[group][key] = value
            if Copy.of(value) != (was := self._copies[group, key]):  # It is a buffer's view.
                value[...] = was.values()

    def difference(self, other: "Snapshot") -> str | None:
        """Names something in which two snapshots differ, if they do."""
        ours, theirs = self._facts(), other._facts()
        differing = (key for key in ours | theirs if not _same(ours.get(key), theirs.get(key)))
        return next(map(str, differing), None)

    def _facts(self) -> dict[Any, Any]:
        asked = [(x.field, *map(Copy.of, (x.creatures._rows, *x.demand))) for x in self._requests]
        return self._copies | self._streams | self._counts | {"what it takes or gives": asked}


def _same(one: Any, other: Any) -> bool:
    """Whether two facts are equal, but for the bits that tell one NaN from another."""
    if one != other and type(one) is type(other) is Copy:
        one, other = (Copy.of(with_one_nan(copy.values())) for copy in (one, other))
    return bool(one == other)


def _addresses(objects: Array) -> Array:
    """An array of Python's objects as the numbers that it holds."""
    memory = (ctypes.c_int64 * objects.size).from_address(objects.ctypes.data)
    return np.ctypeslib.as_array(memory).reshape(objects.shape)


def _arrays_of(state: RuntimeState, scope: Scope) -> dict[Any, Array]:
    """The arrays of numbers in a scope, by name."""
    used, arrays, found = scope.lines, scope.arrays, {}
    if scope.is_users:
        fields = fields_of(state.engine) or ()
        more = (ref("array", ("space", "fields", "_items", (name,)), 0) for name in fields)
        arrays = arrays | {str(one): one for one in more}
    for name in state.tables if scope.is_users else used:
        table, is_users = state.tables[name], scope.is_users and not name.endswith(":queue")
        for column, (dtype, span) in table._spans.items():
            lines = used.get(name, {}).get(dtype)
            is_used = lines and not lines.isdisjoint(range(span.start, span.stop))
            if (is_used or is_users) and not dtype.hasobject:
                found[f"{name}'s {column}"] = table._whole[column][..., : table.size]
            elif is_used:
                found[f"{name}'s {column}"] = _addresses(table._blocks[dtype])[span, : table.size]
    others = {name: state.find(one) for name, one in arrays.items()}
    # A loop fills only the unused entries of a large table of genomes, so it need not be put back.
    return found | {name: x for name, x in others.items() if x.ndim == 1 or x.nbytes < _LARGE}
