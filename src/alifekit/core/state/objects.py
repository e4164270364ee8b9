"""A batch of objects."""

from typing import Any

import numpy as np

from alifekit.core.errors import BatchError
from alifekit.core.state.arrays import Array
from alifekit.core.state.batch import Batch, repeats

# An object's column `DUE` has the tick at which it is due back, once it has been taken away.
# `AT_ONCE` says whether that is this very tick, since flags are much the quicker to search.
DUE, AT_ONCE, STAYING, NEVER = ":due", ":at once", -2, -1


class Objects(Batch):
    """A batch of objects."""

    __slots__ = ()
    _kind: Any

    def respawn(self, after: int | Array = 0) -> None:
        """Takes the objects away now. Each reappears, reset, at random in its replica.

        If their kind was scattered in regions, each reappears in the region that it left.

        Args:
            after: Ticks to wait, one number or `(n,)`. With 0 they are back at the end of this
                tick. They wait longer if there is no free place.
        """
        if type(after) is not int:
            after = np.broadcast_to(after, len(self))
        if after < 0 if type(after) is int else _bad_waits(after):
            raise BatchError(f"after must be a whole number of ticks, 0 or more, not {after!r}.")
        self._leave(after + self._kind._engine.tick)

    def remove(self) -> None:
        """Takes the objects out of the world for good."""
        self._leave(NEVER)

    def _leave(self, due: Any) -> None:
        rows = self.rows
        if not self._unique and repeats(self):
            rows, first = np.unique(rows, return_index=True)
            due = due if type(due) is int else due[first]
        self._kind._lift(rows, due)
        self._kind._engine.changed()


def staying(kind: Any) -> tuple[Array, int]:
    """A kind's column that says who is dying or has been taken away, and its value for the rest."""
    return (kind.table["fate"], 0) if kind.mobile else (kind.table[DUE], STAYING)


def _bad_waits(waits: Any) -> bool:
    return bool(waits.dtype.kind not in "iu" or (waits < 0).any())
