"""The stand-in for a space of cells. Its lookups are `CellSpace`'s own code, traced."""

import copy
from typing import Any

import numpy as np

from alifekit.compiler import cellkernels, claimkernels
from alifekit.compiler.fields import TracedFields
from alifekit.compiler.mirror import Mirror
from alifekit.compiler.operations import full
from alifekit.compiler.spaces import TracedSpace, row_of
from alifekit.compiler.tables import Forbidden, TracedBatch, column_of
from alifekit.compiler.tape import BOOL, INT, Call, Tape, Untraceable, Work
from alifekit.compiler.traced import Lookup
from alifekit.core.engine.kind import Kind
from alifekit.worlds.cellspace import CellSpace
from alifekit.worlds.surroundings import CellsInReach

_MOST_CELLS_IN_REACH = 4096


class TracedCells(TracedSpace, CellSpace):
    def __init__(self, tape: Tape, mirror: Mirror, real: CellSpace) -> None:
        super().__init__(tape, mirror, real)
        self.directions, self.headings, self._ahead = real.directions, real.headings, {}
        self.wall, self._lattice = real.wall, copy.copy(lattice := real._lattice)
        self._words = [lattice._steps, lattice._starts, lattice._starts.itemsize, self.wall]
        lookups: dict[str, Any] = {"_turns": [*map(Lookup, real._turns)]}
        for name in ("_top", "_under", "_passable", "_sideways", "_object_row"):
            lookups[name] = Lookup(getattr(real, name))
        lookups["fields"] = TracedFields(tape, mirror, real._fields)
        for name, lookup in lookups.items():
            setattr(self, name, lookup)
        vars(self._lattice).update(_steps=Lookup(lattice._steps), _starts=Lookup(lattice._starts))
        self.uneven, self._edges = real.uneven, _with_lookups(real._edges)
        self.regions, self._regions = real.regions, _with_lookups(real._regions)

    def surroundings(self, reach: int) -> CellsInReach:
        around: CellsInReach = copy.copy(self._real.surroundings(reach))
        around._space = self
        return around

    def move(self, creatures: Any, cells: Any, *, claimed: bool = False) -> Any:
        cells = self._each(creatures, cells)
        moved = self._passable.take(self._top.take(cells))
        if not claimed:
            self._assume_own_replica(creatures, cells)
            given = row_of(cells), self.wall + 1, self._real._scratch, creatures.rng.bits()
            arguments = cells.mask, *given, Work(0), Work(1), BOOL
            moved &= ~moved.like(self._tape.call(claimkernels.contest, *arguments, may_fail=True))
        self._relocate(creatures, cells, moved)
        return moved

    def stride(self, creatures: Any, directions: Any, limits: Any) -> Any:
        self.check_directions("stride")
        real, homes = self._real, creatures.cell
        directions, limits = (
            self._each(creatures, full(homes.shape, x)) for x in (directions, limits)
        )
        ((directions >= 0) & (directions < self.directions)).assume()
        self._top.take(homes)
        given = *map(row_of, (homes, directions, limits)), self._words, *self._grid(creatures._kind)
        rest = real._passable, real._scratch, creatures.rng.bits(), *map(Work, range(4)), INT, INT
        made = self._tape.call(cellkernels.stride, homes.mask, *given, *rest, may_fail=True)
        cells, steps = (homes.like([node]) for node in made)
        self._relocate(creatures, cells, steps > 0)
        return steps

    def rows_at(self, kind: Kind, places: Any) -> Any:
        if not kind.mobile:
            return super().rows_at(kind, places)
        self._top.take(places)
        theirs = self._mirror.sizes[kind], column_of(kind, "cell")
        given = places.mask, row_of(places), *theirs, self.wall, self._real._scratch, INT
        return places.like(self._tape.call(cellkernels.rows_at, *given, may_fail=True), INT)

    def pairs(self, batch: TracedBatch, reach: int) -> Any:  # type: ignore[override]
        """Takes it that there are none."""
        self._top.take(cells := batch.cell)
        grid = self._words, self.directions, self._real._under, self._real._passable
        work = np.zeros(self.wall + 1, np.uint8), np.zeros(_MOST_CELLS_IN_REACH, np.int64)
        given = row_of(cells), reach.__index__(), *grid, *work, _MOST_CELLS_IN_REACH
        self._tape.call(cellkernels.no_pairs, batch._mask, *given, may_fail=True)
        return np.zeros((2, 0), np.intp)

    def some_pairs(self, batch: Any, reach: int, rng: Any) -> Any:
        return self.pairs(batch, reach)

    def _column_of(self, kind: Kind, cells: Any, column: str, default: float) -> Any:
        theirs = kind.batch(self.rows_at(kind, cells), None)
        (theirs.cell == cells).assume()
        return getattr(theirs, column)

    def _assume_own_replica(self, creatures: Any, cells: Any) -> None:
        ((cells // self.area == creatures.replica) | (cells == self.wall)).assume()

    def _each(self, creatures: Any, values: Any) -> Any:
        row_of(values)
        if (
            not creatures._kind.mobile
            or values.mask != creatures.rows.mask
            or values.dtype.kind == "f"
        ):
            raise Untraceable("it moves what is not one creature to one cell")
        return values.astype(INT)

    def _relocate(
        self, creatures: Any, cells: Any, moved: Any, kernel: Any = cellkernels.move, grid: Any = ()
    ) -> None:
        tape, column, rows = self._tape, creatures._table["cell"], creatures.rows
        self._under.take(old := column[rows])  # So that the kernel can trust those cells.
        arguments = row_of(old), row_of(cells), *(grid or (*self._grid(creatures._kind), Work(0)))
        tape.effects.append(Call(kernel, tape.both(moved.mask, moved.ids.item()), arguments))
        if self._edges:
            before = (heading := creatures._table["heading"])[rows]
            heading[rows] = np.where(moved, self._edges.onward(old, before, cells), before)
        column[rows] = np.where(moved, cells, old)
        self._ahead.clear()
        self._outdate("_top")

    def _lifting(self, objects: Any) -> tuple[Any, ...]:
        (self._under.take(cells := objects.cell) == objects._kind.index).assume()
        self._outdate("_top", "_under")
        return row_of(cells), *self._grid(objects._kind)

    def _outdate(self, *names: str) -> None:
        """An effect comes last, so what it changes must not be read after it."""
        for name in names:
            setattr(self, name, Forbidden("it looks at the grid after changing it"))

    def _grid(self, kind: Kind) -> tuple[Any, ...]:
        return self._real._top, self._real._under, self._real._underfoot, kind.index


def _with_lookups(real: Any) -> Any:
    """A copy of some tables, if there are any, that traced numbers can index."""
    if (tables := copy.copy(real)) is not None:
        arrays = {k: x for k, x in vars(real).items() if isinstance(x, np.ndarray)}
        vars(tables).update({name: Lookup(array) for name, array in arrays.items()})
    return tables
