"""Cells that any number of creatures can share."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from alifekit.core.engine import MAX_CREATURES, Engine, Kind
from alifekit.core.interfaces import draw_losers
from alifekit.core.state import Array, Batch, kind_of
from alifekit.worlds.cellspace import CellSpace

if TYPE_CHECKING:
    from alifekit.worlds.cells import CellWorld


class CrowdSpace(CellSpace):
    """A `CellSpace` in which only solid objects block. A child is born on its parent's cell.

    Of several creatures on a cell, one is seen. The place of a `companion` is its cell plus a
    multiple of the number of cells, which says who it is.
    """

    crowds = True

    def __init__(self, engine: Engine, world: "CellWorld") -> None:
        self._stamped, self._stale = np.zeros(0, np.intp), False
        self._counts: Array | None = None
        super().__init__(engine, world)

    def crowd(self, cells: Array) -> Array:
        """How many creatures of all populations are on each of these cells."""
        self._stamp()
        if self._counts is None:
            self._counts = np.zeros(self.wall + 1, np.int32)
            np.add.at(self._counts, self._stamped, np.int32(1))
        return self._counts.take(cells)

    def companion(self, creatures: Batch, kin: bool) -> tuple[Array, Array]:
        """What an `Aim` returns for a random other on each one's cell, or else for that cell."""
        own, here = kind_of(creatures), self.places(creatures)
        groups: list[Kind] = [own] if kin else list(self.engine.populations.values())
        cells = np.concatenate([group.table["cell"] for group in groups])
        firsts = np.cumsum([0, *map(len, groups)])
        order = cells.argsort(kind="stable")
        start, stop = (cells.searchsorted(here, side, order) for side in ("left", "right"))
        draws = self.engine.stream("world.companions").random(len(here))
        others = order[start + (draws * (stop - start - 1)).astype(np.intp)]
        # The last on the cell is never drawn, so it stands in for whoever drew itself.
        others = np.where(
            others == firsts[groups.index(own)] + creatures.rows, order[stop - 1], others
        )
        group, met = firsts.searchsorted(others, "right") - 1, stop - start > 1
        kinds = np.array([one.index for one in groups])[group] * met
        return kinds, here + (others - firsts[group] + 1) * met * (self.wall + 1)

    def move(self, creatures: Batch, cells: Array, *, claimed: bool = False) -> Array:
        cells = np.asarray(cells)
        if not claimed:
            self._check_move(creatures, cells)
        moved = self._enterable(cells)
        self._arrive(kind_of(creatures), creatures.rows[moved], cells[moved])
        self._changed()
        return moved

    def room(self, mobile: bool = False) -> Array:
        if not mobile:
            return super().room()
        enterable = self._enterable(slice(self.wall)).reshape(-1, self.area)
        return np.where(enterable.any(axis=1), MAX_CREATURES, 0)

    def room_in(self, region: int, mobile: bool) -> Array:
        room = super().room_in(region, mobile)
        return np.where(room > 0, MAX_CREATURES, 0) if mobile else room

    def reserve(self, kind: Kind, replicas: Array) -> tuple[Array, Array]:
        if not kind.mobile:
            return super().reserve(kind, replicas)
        rng = self.placing(kind)
        if self._regions:
            cells = self._regions.pick(replicas, rng.random(len(replicas)))
        else:
            cells = replicas * self.area + rng.integers(self.area, size=len(replicas))
        for row in (~self._enterable(cells)).nonzero()[0]:
            free = self._cells_of(replicas[row])
            free = free[self._enterable(free)]
            cells[row] = rng.choice(free) if len(free) else -1
        return cells >= 0, cells[cells >= 0]

    def reserve_near(self, kind: Kind, places: Array, on_it: bool = False) -> tuple[Array, Array]:
        if not kind.mobile:
            return super().reserve_near(kind, places, on_it)
        return np.ones(places.shape[1], bool), places[0]

    def put(self, kind: Kind, rows: Array, places: Array) -> None:
        super().put(kind, rows, places)
        self._stamped = np.concatenate([self._stamped, places]) if kind.mobile else self._stamped
        self._changed()

    def lift(self, kind: Kind, rows: Array) -> None:
        if not kind.mobile:  # Creatures are still in their table. `renumber` follows.
            super().lift(kind, rows)

    def renumber(self, kind: Kind, rows: Array) -> None:
        super().renumber(kind, rows)
        self._changed()

    def rows_at(self, kind: Kind, places: Array) -> Array:
        named, cells = places // (self.wall + 1), places % (self.wall + 1)
        return np.where(named, named - 1, super().rows_at(kind, cells))

    def losers(self, places: Array, wants_place: Array, rng: np.random.Generator) -> Array:
        return draw_losers(places * 2 + wants_place, rng)

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self._stamped = self._occupied()
        self._changed()

    def _blocked(self, cells: Array, mobile: bool) -> Array:
        if not mobile:
            return super()._blocked(cells, mobile)
        return ~self._enterable(cells)

    def _enterable(self, cells: Array | slice) -> Array:
        return self._passable.take(self._under[cells])

    # Who is seen where is worked out again when it is next asked for, and not after every move.

    @property
    def _top(self) -> Array:
        self._stamp()
        return self._seen

    @_top.setter
    def _top(self, values: Array) -> None:
        self._seen = values

    def _changed(self) -> None:
        self._stale = True
        self._ahead.clear()

    def _occupied(self) -> Array:
        cells = [group.table["cell"] for group in self.engine.populations.values()]
        return np.concatenate([self._stamped[:0], *cells])

    def _stamp(self) -> None:
        if self._stale:
            before, self._stamped, self._stale = self._stamped, self._occupied(), False
            self._seen[before] = self._under.take(before)
            for group in self.engine.populations.values():
                self._seen[group.table["cell"]] = group.index
            if self._counts is not None:
                self._counts[before] = 0
                np.add.at(self._counts, self._stamped, np.int32(1))
