"""What the stand-ins for all spaces share."""

from types import SimpleNamespace
from typing import Any, NoReturn

import numpy as np

from alifekit.compiler import objectkernels
from alifekit.compiler.mirror import Mirror
from alifekit.compiler.operations import full
from alifekit.compiler.tape import INT, Call, Row, Tape, Untraceable
from alifekit.compiler.traced import Traced
from alifekit.core.state.objects import NEVER


class TracedSpace:
    """It has only what is safe to trace, so any other primitive finds something missing."""

    def __init__(self, tape: Tape, mirror: Mirror, real: Any) -> None:
        self._tape, self._mirror, self._real, engine = tape, mirror, real, mirror.engine
        world = SimpleNamespace(kinds=engine.world.kinds)
        self.engine: Any = SimpleNamespace(world=world, kinds=engine.kinds)
        self.area = real.area

    def __getattr__(self, name: str) -> NoReturn:
        raise Untraceable("it uses a primitive of the space that is not compiled")

    def take_away(self, objects: Any, after: Any) -> None:
        """The twin of `Objects.respawn` or, where `after` is None, of `remove`."""
        tape, mirror, kind, table = self._tape, self._mirror, objects._kind, objects._table
        if kind not in mirror.objects:
            raise Untraceable("it removes what is not an object")
        table.assume_apart(trusting=False)  # An aim may have named a kind that is not there.
        waits = full(objects.__len__(), after or 0 if not isinstance(after, Traced) else after)
        if waits.dtype.kind not in "iu":
            raise Untraceable("its wait is not a whole number")
        (waits >= 0).assume()
        now = waits.like([tape.word(mirror.tick)], INT)
        due = full(waits.shape, NEVER) if after is None else (waits + now)
        one_due = after is None or type(after) is int
        if due.dtype != INT or not (one_due or waits.dtype == INT):
            raise Untraceable("its wait is not an int64")
        rows = Row(tape.node("row", INT)) if table.rows is None else row_of(table.rows)
        state, (cells, *grid) = mirror.objects[kind], self._lifting(objects)
        arguments = rows, cells, row_of(due), one_due, state.state, state.leaving, mirror.pending
        tape.effects.append(Call(objectkernels.lift, objects._mask, (*arguments, *grid)))

    def _lifting(self, objects: Any) -> tuple[Any, ...]:
        """Has it checked that none has left already. Returns their cells, and the grid."""
        raise NotImplementedError

    def _salt(self, factor: int, like: Traced) -> Any:
        seed, tick = (
            like.like([self._tape.word(word)], INT).astype(np.uint64)
            for word in (self._mirror.seed, self._mirror.tick)
        )
        return seed + tick * np.uint64(factor)


def row_of(values: Any, dtype: Any = INT) -> Row:
    """The argument for a traced array of one axis."""
    if not isinstance(values, Traced) or values.ndim != 1:
        raise Untraceable("it gives the space what is not one number for each creature")
    return Row(values.astype(dtype, copy=False).ids.item())
