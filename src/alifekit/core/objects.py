"""Objects: the `ObjectType` interface, and how a kind of object lives in a world."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from alifekit.core.arrays import Array, every
from alifekit.core.batch import Batch
from alifekit.core.errors import BatchError
from alifekit.core.kind import Kind
from alifekit.core.layout import Layout
from alifekit.core.plugin import Mount, Plugin, overrides

if TYPE_CHECKING:
    from alifekit.core.engine import Engine

_NEVER = -1


class ObjectType(Plugin):
    """A kind of thing: what it does when acted on, and by itself.

    Define `on_<action>(self, event)` for each action that it answers; any other action on it
    fails. `update`, `born` and `died` get a batch of the objects.

    Attributes:
        default_name: The kind's name where `scatter` gets none, as in `Creature`.
        solid: Whether it blocks creatures from entering its cell.
        look: How it is drawn, as an `ak.Look`. By default, a disc in a colour of its own.
        exclusive: Whether only one creature a tick can act on it. The world then draws the winner
            fairly, and the others' actions fail.
    """

    interface: ClassVar[str] = "object"
    default_name: ClassVar[str | None] = None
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
        if type(after) is not int:
            after = np.broadcast_to(after, len(self))
        if after < 0 if type(after) is int else _bad_waits(after):
            raise BatchError(f"after must be a whole number of ticks, 0 or more, not {after!r}.")
        self._leave(after + self._kind.engine.tick)

    def remove(self) -> None:
        """Takes the objects out of the world for good."""
        self._leave(_NEVER)

    def _leave(self, due: Any) -> None:
        rows = self.rows
        if not self._unique and self._repeats():
            rows, first = np.unique(rows, return_index=True)
            due = due if type(due) is int else due[first]
        self._kind.lift(rows, due)


def _bad_waits(waits: Any) -> bool:
    return bool(waits.dtype.kind not in "iu" or (waits < 0).any())


def _may_keep_layout(plugin: Plugin) -> bool:
    """Whether its columns, its parts or something that it caches could depend on the kinds."""
    attributes = (value for cls in type(plugin).__mro__ for value in vars(cls).values())
    # attrs turns the cached properties of a slotted class into a `__getattr__`.
    caches = hasattr(plugin, "__getattr__") or any(type(x) is cached_property for x in attributes)
    return caches or overrides(plugin, "columns") or overrides(plugin, "parts")


class ObjectKind(Kind):
    """One kind of object in one world."""

    batch_type = Objects

    def __init__(self, engine: "Engine", name: str, original: ObjectType) -> None:
        super().__init__(engine, name, original)
        self.leaving: list[tuple[Array, Any]] = []  # Rows, and the tick or ticks they are due.
        self.amended: list[tuple[Array, Any]] = []  # Later words on rows that are leaving.
        self.seeds: list[tuple[Array, Array, dict[str, Array]]] = []
        self.waiting: Array = np.zeros((2, 0), np.int64)  # The tick due, and the replica.

    @property
    def layout(self) -> Layout:  # type: ignore[override]
        return self.engine.layout

    def wire(self, kinds: tuple[str, ...]) -> None:
        old = getattr(self, "table", None)
        mount = Mount(self.original, self.name, self)
        self.plugin = mount.plugin
        self.minds_kinds = any(_may_keep_layout(part.plugin) for part in mount.walk())
        self.table = self._lay_out((), mount.walk())
        self._stateful = any(part.columns(self.layout) for part in mount.walk())
        self._adopt(old)

    def state(self) -> dict[str, Any]:
        return {**super().state(), "waiting": self.waiting}

    def restore(self, state: Mapping[str, Any], capacity: int) -> None:
        super().restore(state, capacity)
        self.waiting = state["waiting"]

    def sow(self, replicas: Array, places: Array, columns: Mapping[str, Any]) -> None:
        """Asks for objects at or beside some places, to be made by `settle`."""
        values = self.starting_values(columns, len(replicas))
        self.seeds.append((np.array(replicas), places, values))
        self.engine.changed()

    def add(self, replicas: Array, places: Array, /, **columns: Array) -> slice:
        """Makes objects at places that the space has reserved for them."""
        rows = self.table.append(len(replicas))
        self.table["replica"][rows] = replicas
        for name, values in columns.items():
            setattr(self.batch(rows), name, values)
        self._start(np.arange(rows.start, rows.stop), places)
        return rows

    def lift(self, rows: Array, due: Any) -> None:
        """Frees the objects' places at once. Their rows stay until `settle`."""
        if self.leaving:
            fresh = ~np.isin(rows, np.concatenate([earlier for earlier, _ in self.leaving]))
            if not every(fresh):
                self.amended.append((rows, due))
            rows, due = rows[fresh], due if type(due) is int else due[fresh]
        if len(rows):
            self.engine.space.lift(self, rows)
            self.leaving.append((rows, due))
            self.engine.changed()

    def settle(self, regrow: bool) -> None:
        """Deals with what was lifted or sown and, if `regrow`, brings back those due."""
        if self.leaving:
            self._clear_away(regrow)
        while self.seeds:
            replicas, near, values = self.seeds.pop(0)
            placed, places = self.engine.space.reserve_near(self, near[None], on_it=True)
            if placed.any():
                self.add(replicas[placed], places, **{k: v[..., placed] for k, v in values.items()})
        if regrow and self.waiting.size:
            ready = (self.waiting[0] <= self.engine.tick).nonzero()[0]
            if len(ready):
                placed, places = self.engine.space.reserve(self, self.waiting[1, ready])
                replicas = self.waiting[1, ready[placed]]
                self.waiting = np.delete(self.waiting, ready[placed], axis=1)
                if len(replicas):
                    self.add(replicas, places)

    def _clear_away(self, regrow: bool) -> None:
        engine, table = self.engine, self.table
        if self.hooks["died"]:
            for rows, _ in self.leaving:  # The list grows if a hook removes more.
                self.call("died", rows)
        leaving, self.leaving = self.leaving, []
        rows, due = leaving[0]
        if (
            regrow
            and len(leaving) + len(self.amended) == 1
            and type(due) is int
            and due == engine.tick
        ):
            # The common case, eaten and back in the same tick, reuses the rows.
            replicas = table["replica"].take(rows)
            _, places = engine.space.reserve(self, replicas)
            if places.shape[-1] == len(rows):
                if self._stateful:
                    table.reset(rows)
                    table["replica"][rows] = replicas
                self._start(rows, places)
                return
            engine.space.release(self, places)
        due = np.concatenate([np.broadcast_to(due, len(rows)) for rows, due in leaving])
        rows = np.concatenate([rows for rows, _ in leaving])
        while self.amended:
            again, later = self.amended.pop(0)
            order = rows.argsort()
            due[order[rows.searchsorted(again, sorter=order)]] = later
        queue = np.stack([due.astype(np.int64), table["replica"].take(rows)])
        self.waiting = np.concatenate([self.waiting, queue[:, due != _NEVER]], axis=1)
        engine.space.renumber(self, table.remove(np.sort(rows)))
        engine.lease += 1

    def _start(self, rows: Array, places: Array) -> None:
        self.engine.lease += 1
        self.engine.space.put(self, rows, places)
        if self.hooks["born"]:
            self.call("born", rows)
