"""Objects: the `ObjectType` interface, and how a kind of object lives in a world."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from alifekit.core.arrays import Array
from alifekit.core.batch import Batch
from alifekit.core.columns import Column
from alifekit.core.errors import BatchError
from alifekit.core.kind import Kind
from alifekit.core.layout import Layout
from alifekit.core.plugin import Mount, Plugin

if TYPE_CHECKING:
    from alifekit.core.engine import Engine

_NEVER = -1


class ObjectType(Plugin):
    """A kind of thing: what it does when acted on, and by itself.

    Define `on_<action>(self, event)` for each action that it answers; any other action on it
    fails. `update`, `born` and `died` get a batch of the objects.

    Attributes:
        solid: Whether it blocks creatures from entering its cell.
        exclusive: Whether only one creature a tick can act on it. The world then draws the winner
            fairly, and the others' actions fail.
    """

    interface: ClassVar[str] = "object"
    solid: bool = True
    exclusive: bool = True


class Objects(Batch):
    """A batch of objects."""

    __slots__ = ()
    _kind: "ObjectKind"

    def respawn(self, after: int | Array = 0) -> None:
        """Takes the objects away now. Each reappears, reset, at random in its replica.

        Args:
            after: Ticks to wait, one number or `(n,)`. With 0 they are back at the end of this
                tick. They wait longer if there is no free place.
        """
        waits = np.asarray(after)
        if waits.dtype.kind not in "iu" or (waits < 0).any():
            raise BatchError(f"after must be a whole number of ticks, 0 or more, not {after!r}.")
        self._leave(waits + self._kind.engine.tick)

    def remove(self) -> None:
        """Takes the objects out of the world for good."""
        self._leave(np.asarray(_NEVER))

    def _leave(self, due: Array) -> None:
        rows = self.rows
        if self._repeats():
            rows, first = np.unique(rows, return_index=True)
            due = due[first] if due.ndim else due
        self._kind.lift(rows, due)


class ObjectKind(Kind):
    """One kind of object in one world."""

    batch_type = Objects

    def __init__(self, engine: "Engine", name: str, original: ObjectType) -> None:
        super().__init__(engine, name, original)
        self.leaving: list[Array] = []
        self.waiting: Array = np.zeros((2, 0), np.int64)  # The tick due, and the replica.

    def wire(self, kinds: tuple[str, ...]) -> None:
        old = getattr(self, "table", None)
        mount = Mount(self.original, self.name, self.engine)
        self.plugin = mount.plugin
        self.layout = Layout(kinds)
        own = {"gone": Column(False, read_only=True), "due": Column(0, read_only=True)}
        self.table = self._lay_out(own, mount.walk())
        if old:
            self.table.append(old.size)
            self.table.copy_from(old)

    def state(self) -> dict[str, Any]:
        return {**super().state(), "waiting": self.waiting}

    def add(self, replicas: Array, places: Array) -> slice:
        """Makes objects at places that the space has reserved for them."""
        rows = self.table.append(len(replicas))
        self._start(np.arange(rows.start, rows.stop), replicas, places)
        return rows

    def lift(self, rows: Array, due: Array) -> None:
        """Frees the objects' places at once. Their rows stay until `settle`."""
        gone = self.table["gone"]
        if self.leaving:
            fresh = ~gone[rows]
            rows, due = rows[fresh], due[fresh] if due.ndim else due
        gone[rows] = True
        self.table["due"][rows] = due
        self.engine.space.lift(self, rows)
        self.leaving.append(rows)
        self.engine.changed()

    def settle(self, regrow: bool) -> None:
        """Deals with the objects that were lifted and, if `regrow`, brings back those due."""
        if self.leaving:
            self._clear_away(regrow)
        if regrow and self.waiting.size:
            ready = (self.waiting[0] <= self.engine.tick).nonzero()[0]
            if len(ready):
                placed, places = self.engine.space.reserve(self, self.waiting[1, ready])
                replicas = self.waiting[1, ready[placed]]
                self.waiting = np.delete(self.waiting, ready[placed], axis=1)
                if len(replicas):
                    self.add(replicas, places)

    def _clear_away(self, regrow: bool) -> None:
        table, told = self.table, 0
        while told < len(self.leaving):  # A `died` hook may remove more.
            rows, told = np.concatenate(self.leaving[told:]), len(self.leaving)
            if len(rows):
                self.call("died", rows)
        rows = rows if told == 1 else np.concatenate(self.leaving)
        self.leaving = []
        due, replicas = table["due"].take(rows), table["replica"].take(rows)
        waits = due != _NEVER
        if regrow and (due == self.engine.tick).all():
            # The common case, eaten and back in the same tick, reuses the rows.
            placed, places = self.engine.space.reserve(self, replicas)
            if placed.all():
                table.reset(rows)
                self._start(rows, replicas, places)
                return
            self.engine.space.release(self, places)
        self.waiting = np.concatenate([self.waiting, [due[waits], replicas[waits]]], axis=1)
        self.engine.space.renumber(self, table.remove(np.sort(rows)))
        self.engine.lease += 1

    def _start(self, rows: Array, replicas: Array, places: Array) -> None:
        self.engine.lease += 1
        self.table["replica"][rows] = replicas
        self.engine.space.put(self, rows, places)
        self.call("born", rows)
