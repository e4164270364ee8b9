"""A kind of object in one world: how its objects are made, lifted and brought back."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from alifekit.core.engine.kind import Kind
from alifekit.core.errors import StateError
from alifekit.core.interfaces.object_type import ObjectType
from alifekit.core.primitives import numpy_only
from alifekit.core.state.arrays import Array, every, is_any, rows_to_act
from alifekit.core.state.columns import Column, Table
from alifekit.core.state.objects import AT_ONCE, DUE, NEVER, STAYING, Objects

if TYPE_CHECKING:
    from alifekit.core.engine.engine import Engine

Spawn = tuple[Array, Array, dict[str, Array]]  # Some new objects' replicas, places and columns.


class ObjectKind(Kind):
    """One kind of object in one world."""

    _batch_type = Objects
    _hidden: ClassVar[Mapping[str, Column]] = {
        DUE: Column(STAYING, read_only=True, saved=False),
        AT_ONCE: Column(False, read_only=True, saved=False),
    }

    def __init__(self, engine: "Engine", name: str, original: ObjectType) -> None:
        super().__init__(engine, name, original)
        self._leaving = 0  # How many have been taken away, and still have their rows.
        self._spawned: list[tuple[Spawn, bool]] = []  # Each with whether it may be lost.
        self._waiting = Table({"due": Column(0), "home": Column(0)})  # Those that will come back.
        self._crowded: dict[bytes, list[Spawn]] = {}  # By place, spawns that wait for room there.

    def total(self, column: str | None = None) -> Array:
        """How many there are in each replica, or the sum of one of their columns: `(replicas,)`."""
        values = None if column is None else getattr(self.members, column)
        return np.bincount(self.table["replica"], values, self._engine.replicas)

    def _state(self) -> dict[str, Any]:
        crowded = {"crowded": [*map(list, self._crowded.values())]} if self._crowded else {}
        waiting = np.stack([self._waiting["due"], self._waiting["home"]])
        return {**super()._state(), "waiting": waiting, **crowded}

    def _restore(self, state: Mapping[str, Any], capacity: int) -> None:
        super()._restore(state, capacity)
        due, homes = state["waiting"]
        self._waiting.add(len(due), due=due, home=homes)
        self._crowded = {queue[0][1].tobytes(): [*queue] for queue in state.get("crowded", ())}

    def _spawn(
        self, replicas: Array, places: Array, columns: Mapping[str, Any], if_room: bool
    ) -> None:
        """Asks for objects at or beside some places, to be made by `_sow_all`."""
        values = self._starting_values(columns, len(replicas))
        self._spawned.append(((np.array(replicas), places, values), if_room))
        self._engine.changed()

    def _add(self, replicas: Array, places: Array, /, **columns: Array) -> None:
        """Makes objects at places that the space has reserved for them."""
        rows = self.table.add(len(replicas), replica=replicas)
        self._rows_moved()
        for name, values in columns.items():
            setattr(self.batch(rows), name, values)
        self._start(rows, places)

    def _lift(self, rows: Array, due: Any) -> None:
        """Frees the objects' places at once. Their rows stay, with the last `due` that is given."""
        dues = self.table[DUE]
        fresh = rows if every(staying := dues.take(rows) == STAYING) else rows[staying]
        self._engine.space.lift(self, fresh)
        dues[rows], self.table[AT_ONCE][rows] = due, due == self._engine.tick
        self._leaving += len(fresh)

    def _respawn(self) -> None:
        """Brings back those that are due in this very tick in their own rows, which is quicker."""
        if self._binding.hooks["died"] or not self._leaving:
            return
        space, table = self._engine.space, self.table
        if (rows := rows_to_act(table[AT_ONCE])) is not None:
            placed, places = space.reserve(self, space.homes(self, rows))
            replicas = table["replica"].take(rows := rows[placed])
            table.reset(rows)
            table["replica"][rows] = replicas
            self._leaving -= len(rows)
            self._rows_moved()
            self._start(rows, places)

    def _clear_away(self) -> None:
        """Removes the rows of those that have been taken away, and notes which will come back."""
        if not self._leaving:
            return
        table, told = self.table, np.zeros(0, np.intp)
        while self._binding.hooks["died"]:  # A hook may remove more.
            numpy_only(f"{self.name} has a died hook")
            earlier, told = told, (table[DUE] != STAYING).nonzero()[0]
            if len(told) == len(earlier):
                break
            self._call("died", np.setdiff1d(told, earlier))
        if (rows := rows_to_act(table[DUE] != STAYING)) is not None:
            back = rows[table[DUE].take(rows) != NEVER]
            homes = self._engine.space.homes(self, back)
            self._waiting.add(len(back), due=table[DUE].take(back), home=homes)
            self._leaving -= len(rows)
            self._remove_rows(rows)
        else:  # A faulty aim can name one object for two actors, and so have it counted twice.
            self._leaving = 0

    def _regrow(self) -> None:
        """Brings back those that have waited long enough, where there is room."""
        engine, waiting = self._engine, self._waiting
        if waiting.size and (ready := rows_to_act(waiting["due"] <= engine.tick)) is not None:
            placed, places = engine.space.reserve(self, homes := waiting["home"].take(ready))
            waiting.remove(ready[placed])
            self._add(homes[placed] % engine.replicas, places)

    def _sow_all(self, retry: bool) -> None:
        """Makes the objects that were spawned and, with `retry`, first those that wait for room."""
        for place, queue in [*self._crowded.items()] if retry else ():
            while queue and self._sow(queue[0]).all():
                queue.pop(0)
            if not queue:
                del self._crowded[place]
        while self._spawned:
            spawn, if_room = self._spawned.pop(0)
            if not (every(placed := self._sow(spawn)) or if_room):
                self._put_off(spawn, (~placed).nonzero()[0])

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

    def _start(self, rows: Array, places: Array) -> None:
        self._engine.space.put(self, rows, places)
        if self._binding.hooks["born"] and is_any(rows):
            self._call("born", rows)
