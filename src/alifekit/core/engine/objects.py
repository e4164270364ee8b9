"""A kind of object in one world: how its objects are made, lifted and brought back."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from alifekit.core.engine.kind import Kind
from alifekit.core.errors import StateError
from alifekit.core.interfaces.object_type import ObjectType
from alifekit.core.state.arrays import Array, every
from alifekit.core.state.objects import NEVER, Objects

if TYPE_CHECKING:
    from alifekit.core.engine.engine import Engine

Spawn = tuple[Array, Array, dict[str, Array]]  # Some new objects' replicas, places and columns.


class ObjectKind(Kind):
    """One kind of object in one world."""

    _batch_type = Objects

    def __init__(self, engine: "Engine", name: str, original: ObjectType) -> None:
        super().__init__(engine, name, original)
        self._leaving: list[tuple[Array, Any]] = []  # Rows, and the tick or ticks they are due.
        self._amended: list[tuple[Array, Any]] = []  # Later words on rows that are leaving.
        self._spawned: list[tuple[Spawn, bool]] = []  # Each with whether it may be lost.
        self._waiting: Array = np.zeros((2, 0), np.int64)  # The tick due, and the home.
        self._crowded: dict[bytes, list[Spawn]] = {}  # By place, spawns that wait for room there.

    def total(self, column: str | None = None) -> Array:
        """How many there are in each replica, or the sum of one of their columns: `(replicas,)`."""
        values = None if column is None else getattr(self.members, column)
        return np.bincount(self.table["replica"], values, self._engine.replicas)

    def _state(self) -> dict[str, Any]:
        crowded = {"crowded": [*map(list, self._crowded.values())]} if self._crowded else {}
        return {**super()._state(), "waiting": self._waiting, **crowded}

    def _restore(self, state: Mapping[str, Any], capacity: int) -> None:
        super()._restore(state, capacity)
        self._waiting = state["waiting"]
        self._crowded = {queue[0][1].tobytes(): [*queue] for queue in state.get("crowded", ())}

    def _spawn(
        self, replicas: Array, places: Array, columns: Mapping[str, Any], if_room: bool
    ) -> None:
        """Asks for objects at or beside some places, to be made by `_settle`."""
        values = self._starting_values(columns, len(replicas))
        self._spawned.append(((np.array(replicas), places, values), if_room))
        self._engine.changed()

    def _add(self, replicas: Array, places: Array, /, **columns: Array) -> slice:
        """Makes objects at places that the space has reserved for them."""
        rows = self._add_rows(len(replicas))
        self.table["replica"][rows] = replicas
        for name, values in columns.items():
            setattr(self.batch(rows), name, values)
        self._start(np.arange(rows.start, rows.stop), places)
        return rows

    def _lift(self, rows: Array, due: Any) -> None:
        """Frees the objects' places at once. Their rows stay until `_settle`."""
        if self._leaving:
            fresh = ~np.isin(rows, np.concatenate([earlier for earlier, _ in self._leaving]))
            if not every(fresh):
                self._amended.append((rows, due))
            rows, due = rows[fresh], due if type(due) is int else due[fresh]
        if len(rows):
            self._engine.space.lift(self, rows)
            self._leaving.append((rows, due))
            self._engine.changed()

    def _settle(self, regrow: bool) -> None:
        """Deals with what was lifted or sown and, if `regrow`, brings back those due."""
        if self._leaving:
            self._clear_away(regrow)
        for place, queue in [*self._crowded.items()] if regrow else ():
            while queue and self._sow(queue[0]).all():
                queue.pop(0)
            if not queue:
                del self._crowded[place]
        while self._spawned:
            spawn, if_room = self._spawned.pop(0)
            if not (every(placed := self._sow(spawn)) or if_room):
                self._put_off(spawn, (~placed).nonzero()[0])
        if regrow and self._waiting.size:
            ready = (self._waiting[0] <= self._engine.tick).nonzero()[0]
            if len(ready):
                placed, places = self._engine.space.reserve(self, self._waiting[1, ready])
                replicas = self._waiting[1, ready[placed]] % self._engine.replicas
                self._waiting = np.delete(self._waiting, ready[placed], axis=1)
                if len(replicas):
                    self._add(replicas, places)

    def _sow(self, spawn: Spawn) -> Array:
        """Makes those of some objects for which there is room, and returns a mask of them."""
        replicas, near, values = spawn
        placed, places = self._engine.space.reserve_near(self, near[None], on_it=True)
        if placed.any():
            self._add(replicas[placed], places, **{k: x[..., placed] for k, x in values.items()})
        return placed

    def _put_off(self, spawn: Spawn, rows: Array) -> None:
        """Has some of a spawn's objects wait for room."""
        replicas, near, values = spawn
        for row in rows[:, None]:
            one = replicas[row], near[..., row], {k: x[..., row] for k, x in values.items()}
            self._crowded.setdefault(one[1].tobytes(), []).append(one)
        waiting = sum(map(len, self._crowded.values()))
        if waiting > self._engine.space.area * self._engine.replicas:
            raise StateError(
                f"{waiting:,} of {self.name} wait for room, which is more than the world holds. If "
                "those without room should be lost, as seeds are, give spawn if_room=True."
            )

    def _clear_away(self, regrow: bool) -> None:
        engine, table = self._engine, self.table
        if self._binding.hooks["died"]:
            for rows, _ in self._leaving:  # The list grows if a hook removes more.
                self._call("died", rows)
        leaving, self._leaving = self._leaving, []
        rows, due = leaving[0]
        if (
            regrow
            and len(leaving) + len(self._amended) == 1
            and type(due) is int
            and due == engine.tick
        ):
            # The common case, eaten and back in the same tick, reuses the rows.
            replicas = table["replica"].take(rows)
            _, places = engine.space.reserve(self, engine.space.homes(self, rows))
            if places.shape[-1] == len(rows):
                if self._binding.has_columns:
                    table.reset(rows)
                    table["replica"][rows] = replicas
                self._rows_moved()
                self._start(rows, places)
                return
            engine.space.release(self, places)
        due = np.concatenate([np.broadcast_to(due, len(rows)) for rows, due in leaving])
        rows = np.concatenate([rows for rows, _ in leaving])
        while self._amended:
            again, later = self._amended.pop(0)
            order = rows.argsort()
            due[order[rows.searchsorted(again, sorter=order)]] = later
        queue = np.stack([due.astype(np.int64), engine.space.homes(self, rows)])
        self._waiting = np.concatenate([self._waiting, queue[:, due != NEVER]], axis=1)
        self._remove_rows(np.sort(rows))

    def _start(self, rows: Array, places: Array) -> None:
        self._engine.space.put(self, rows, places)
        self._call("born", rows)
