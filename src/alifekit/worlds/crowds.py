"""Cells that any number of creatures can share."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from alifekit.core.engine import MAX_CREATURES, Kind
from alifekit.core.errors import SetupError
from alifekit.core.primitives import loop, numpy_only, primitive
from alifekit.core.state import MAX, Array, Batch, kind_of, reduced
from alifekit.worlds.bins import scrambled
from alifekit.worlds.cellspace import CellSpace

_THRONG = 1000  # With more on one cell, NumPy's sort finds companions sooner.


class CrowdSpace(CellSpace):
    """A `CellSpace` in which only solid objects block. A child is born on its parent's cell.

    Of several creatures on a cell, one of the last population is seen, by a lot that is new in
    each tick. The place of a `companion` is its cell plus a multiple of the number of cells,
    which says who it is.
    """

    crowds = True
    _counts: Array  # How many of each population are on each cell, and in a last row of all.
    _kinds: Array  # The number of each population's kind.

    def crowd(self, cells: Array) -> Array:
        """How many creatures of all populations are on each of these cells."""
        counts: Array = self._counts[-1].take(cells)
        return counts

    def companion(self, creatures: Batch, kind: str | None = None) -> tuple[Array, Array]:
        """What an `Aim` returns for a random other on each one's cell, or else for that cell."""
        own, here = kind_of(creatures), self.places(creatures)
        rng = self.engine.stream("world.companions")
        groups: list[Kind] = [*self.engine.populations.values()]
        groups = groups if kind is None else [self.kind_named(kind)]
        if not groups[0].mobile:
            raise SetupError(f"A companion is a creature. Use Underfoot(kind={kind!r}).")
        is_turn = self.engine.in_turn
        if own in groups and not is_turn:  # One draw serves all groups.
            everyone = tuple(group.table["cell"] for group in groups)
            given = creatures.rows, rng.random(len(here)), groups.index(own), everyone
            group, rows = _companions(here, *given, self._scratch)
            kinds = np.take(np.array([0, *(one.index for one in groups)]), group + 1)
            return kinds, here + (rows + 1) * (self.wall + 1)
        kinds, rows, total = np.zeros(len(here), np.int64), np.full(len(here), -1), 0 * here
        for one in groups:
            near = self.neighbours(creatures, 0, one.name, sample=not is_turn)
            wins = (found := (drawn := near.draw()).max(drawn.other.rows, -1)) >= 0
            if len(groups) > 1:
                count = near.count()  # Several are sought only in a turn.
                wins = rng.random(len(here)) * (total := total + count) < count
            kinds, rows = np.where(wins, one.index, kinds), np.where(wins, found, rows)
        return kinds, here + (rows + 1) * (self.wall + 1)

    def move(self, creatures: Batch, cells: Array, *, claimed: bool = False) -> Array:
        cells = np.asarray(cells, np.intp)
        if not claimed:
            self._check_move(creatures, cells)
        moved = self.is_free(cells)
        self._relocate(kind_of(creatures), creatures.rows[moved], cells[moved])
        return moved

    def stride(self, creatures: Batch, directions: Array | int, limits: Array | int) -> Array:
        self.check_directions("stride")
        numpy_only("it strides through a crowd")
        going, steps = np.arange(len(creatures)), np.zeros(len(creatures), int)
        directions, limits = steps + directions, steps + limits
        while len(going):
            runners = creatures[going]
            going = going[self.move(runners, self.neighbour(runners.cell, directions[going]))]
            steps[going] += 1
            going = going[steps[going] < limits[going]]
        return steps

    def refresh(self) -> None:
        super().refresh()
        populations = self.engine.populations.values()
        self._kinds = np.array([one.index for one in populations], np.uint8)
        self._counts = np.zeros((len(populations) + 1, self.wall + 1), np.int32)
        for population in populations:
            self._count(population, population.table["cell"], 1)

    def room(self, mobile: bool = False) -> Array:
        if not mobile:
            return super().room()
        enterable = self._passable.take(self._under[:-1]).reshape(-1, self.area)
        return np.where(enterable.any(axis=1), MAX_CREATURES, 0)

    def room_in(self, region: int, mobile: bool) -> Array:
        room = super().room_in(region, mobile)
        return np.where(room > 0, MAX_CREATURES, 0) if mobile else room

    def reserve(self, kind: Kind, replicas: Array) -> tuple[Array, Array]:
        if not kind.mobile:
            return super().reserve(kind, replicas)
        rng = self.placing(kind)
        cells = self._zones.pick(replicas, rng.random(len(replicas)))
        if (blocked := ~self.is_free(cells)).any():
            for row in blocked.nonzero()[0]:
                free = self._zones.cells_of(replicas[row])
                free = free[self.is_free(free)]
                cells[row] = rng.choice(free) if len(free) else -1
        return (placed := cells >= 0), cells[placed]

    def reserve_near(self, kind: Kind, places: Array, on_it: bool = False) -> tuple[Array, Array]:
        if not kind.mobile:
            return super().reserve_near(kind, places, on_it)
        return np.ones(places.shape[1], bool), places[0]

    def put(self, kind: Kind, rows: Array, places: Array) -> None:
        super().put(kind, rows, places)
        if kind.mobile:
            self._count(kind, places, 1)

    def lift(self, kind: Kind, rows: Array) -> None:
        if not kind.mobile:
            return super().lift(kind, rows)
        self._count(kind, kind.table["cell"].take(rows), -1)

    def rows_at(self, kind: Kind, places: Array) -> Array:
        named, cells = places // (self.wall + 1), places % (self.wall + 1)
        if not kind.mobile:
            return super().rows_at(kind, cells)
        if self.engine.in_turn:
            found = self._left_on(kind, cells)
            ranks = scrambled(kind.table["id"].take(found.others), self._seeds(found.others))
            best = reduced(cells, found.owners, MAX, np.int64(-1), ranks[None] << 32 | found.others)
            return np.where(named, named - 1, np.where(best[0] < 0, -1, best[0] & 2**32 - 1))
        given = self._seeds(cells), kind.table["cell"], kind.table["id"], self._scratch
        return np.where(named, named - 1, _seen_on(cells, *given))

    def aim_at(self, cells: Array, kind: str | None = None) -> tuple[Array, Array]:
        if kind is not None or not self.engine.in_turn:
            return super().aim_at(cells, kind)
        kinds = self.object_at(cells).astype(np.int64)  # The dying hide nobody.
        for name, group in self.engine.populations.items():
            kinds = np.where(self.aim_at(cells, name)[0] > 0, group.index, kinds)
        return kinds, cells

    def _seeds(self, like: Array) -> Array:
        """One number below 2 to the power of 31, new in each tick, for each entry of an array."""
        none = (0 * like).astype(np.uint64)
        salts = (none + self._salt(0xD1B54A32D192ED03, none)) * np.uint64(0x9E3779B97F4A7C15)
        seeds: Array = (salts >> np.uint64(33)).astype(np.int64)
        return seeds

    def restore(self, state: Mapping[str, Any]) -> None:
        super().restore(state)
        self.refresh()

    def _relocate(self, kind: Kind, rows: Array, cells: Array) -> None:
        self.lift(kind, rows)
        self._count(kind, cells, 1)
        self._arrive(kind, rows, cells)

    def _count(self, kind: Kind, cells: Array, change: int) -> None:
        number = [*self.engine.populations].index(kind.name)
        _recount(cells, change, number, self._kinds, self._counts, self._top, self._under)

    def _blocked(self, cells: Array, mobile: bool) -> Array:
        if not mobile:
            return super()._blocked(cells, mobile)
        return ~self.is_free(cells)

    def _holds(self, kind: Kind, cells: Array) -> Array:
        return self._count_of(kind, cells) > 0 if kind.mobile else super()._holds(kind, cells)

    def _count_of(self, kind: Kind, cells: Array) -> Array:
        counts: Array = self._counts[[*self.engine.populations].index(kind.name)].take(cells)
        return counts

    def is_free(self, cells: Array) -> Array:
        return self._passable.take(self._under.take(cells))


@loop(results={"rows": int}, borrows="marks")
def _find_seen(
    places: Array, seeds: Array, cells: Array, ids: Array, marks: Array, rows: Array
) -> bool:
    for row in range(len(cells) if len(places) else 0):
        best = marks[cells[row]]
        is_shared = 0 <= best < row and cells[best] == cells[row]
        if not is_shared or scrambled(ids[row], seeds[0]) >= scrambled(ids[best], seeds[0]):
            marks[cells[row]] = row
    for one, place in enumerate(places):
        rows[one] = row = marks[place]
        if not (0 <= row < len(cells) and cells[row] == place):
            return True
    return False


@primitive(_find_seen)
def _seen_on(places: Array, seeds: Array, cells: Array, ids: Array, marks: Array) -> Array:
    """For each of some places, the row with the highest lot of those that have it in `cells`."""
    if len(places):
        order = scrambled(ids, seeds[0]).argsort(kind="stable")
        marks[cells.take(order)] = order
    return marks.take(places).astype(np.intp)


@loop(changes=("counts", "top"))
def _recount_loop(
    cells: Array, change: int, number: int, kinds: Array, counts: Array, top: Array, under: Array
) -> None:
    for cell in cells:
        counts[number, cell] += change
        counts[len(kinds), cell] += change
        top[cell] = under[cell]
        for group in range(len(kinds) if counts[len(kinds), cell] else 0):
            top[cell] = kinds[group] if counts[group, cell] else top[cell]


@primitive(_recount_loop)
def _recount(
    cells: Array, change: int, number: int, kinds: Array, counts: Array, top: Array, under: Array
) -> None:
    """Counts creatures of one population in or out, and works out who is then seen there."""
    for row in (number, -1):
        np.add.at(counts[row], cells, np.int32(change))
    seen = ((counts[:-1].take(cells, axis=1) > 0) * kinds[:, None]).max(axis=0)
    top[cells] = np.where(seen, seen, under.take(cells))


@loop(
    results={"groups": int, "rows": int},
    work={"who": (int, 1), "links": (int, 1)},
    borrows="firsts",
)
def _draw_companions(
    here: Array,
    selves: Array,
    draws: Array,
    own: int,
    everyone: tuple[Array, ...],
    firsts: Array,
    groups: Array,
    rows: Array,
    who: Array,
    links: Array,
) -> bool:
    """Those on a cell are a chain, which begins at its entry in `firsts`."""
    count = 0
    for cells in everyone:
        for cell in cells[: len(cells) if len(here) else 0]:
            firsts[cell] = -1
    for group in range(len(everyone) - 1, -1 if len(here) else len(everyone), -1):
        cells = everyone[group]
        for row in range(len(cells) - 1, -1, -1):
            who[count], links[count], firsts[cells[row]] = (
                256 * row + group,
                firsts[cells[row]],
                count,
            )
            count += 1
    for one, cell in enumerate(here):
        there, last, drawn = 1, int(firsts[cell]), int(firsts[cell])
        while links[last] >= 0:
            there, last = there + 1, links[last]
            if there > _THRONG:
                return True
        for _ in range(int(draws[one] * (there - 1))):
            drawn = links[drawn]
        other = who[last if who[drawn] == 256 * selves[one] + own else drawn]
        rows[one], groups[one] = divmod(other, 256) if there > 1 else (-1, -1)
    return False


@primitive(_draw_companions)
def _companions(
    here: Array, selves: Array, draws: Array, own: int, everyone: tuple[Array, ...], marks: Array
) -> tuple[Array, Array]:
    """For some of the group `own`, the group and the row of a random other on its cell, or -1."""
    cells, firsts = np.concatenate(everyone), np.cumsum([0, *map(len, everyone)])
    order = cells.argsort(kind="stable")
    start, stop = (cells.searchsorted(here, side, order) for side in ("left", "right"))
    others = order[start + (draws * (stop - start - 1)).astype(np.intp)]
    # The last on the cell is never drawn, so it stands in for whoever drew itself.
    others = np.where(others == firsts[own] + selves, order[stop - 1], others)
    group, met = firsts.searchsorted(others, "right") - 1, stop - start > 1
    return np.where(met, group, -1), np.where(met, others - firsts[group], -1)
