"""The stand-in for a space of cells. Its lookups are `CellSpace`'s own code, traced."""

import copy
from typing import Any, NoReturn

import numpy as np

from alifekit.compiler import cellkernels
from alifekit.compiler.mirror import Mirror
from alifekit.compiler.operations import full
from alifekit.compiler.tables import Forbidden, TracedBatch, column_of
from alifekit.compiler.tape import BOOL, INT, Call, Row, Tape, Untraceable
from alifekit.compiler.traced import Lookup, Traced
from alifekit.core.engine.kind import Kind
from alifekit.core.state.objects import NEVER
from alifekit.worlds.cellspace import CellSpace

_MOST_CELLS_IN_REACH = 4096


class TracedCells(CellSpace):
    """It has only what is safe to trace, so any other primitive finds something missing."""

    def __init__(self, tape: Tape, mirror: Mirror, real: CellSpace) -> None:
        self._tape, self._mirror, self._real, self._ahead = tape, mirror, real, {}
        self.area, self.directions, self.headings = real.area, real.directions, real.headings
        self.wall, self._lattice = real.wall, copy.copy(real._lattice)
        lookups: dict[str, Any] = {"_turns": [*map(Lookup, real._turns)]}
        for name in ("_top", "_under", "_passable", "_sideways", "_object_row"):
            lookups[name] = Lookup(getattr(real, name))
        lookups["fields"] = {name: Lookup(values) for name, values in real._fields.items()}
        vars(self).update(lookups)
        lattice = vars(self._lattice)
        lattice.update(_steps=Lookup(lattice["_steps"]), _starts=Lookup(lattice["_starts"]))

    def __getattr__(self, name: str) -> NoReturn:
        raise Untraceable("it uses a primitive of the space that is not compiled")

    def move(self, creatures: Any, cells: Any, *, claimed: bool = False) -> Any:
        real, tape, kind = self._real, self._tape, creatures._kind
        column, rows = creatures._table["cell"], creatures.rows
        cells = cells.astype(INT)
        moved, old = self._passable.take(self._top.take(cells)), column[rows]
        if not kind.mobile or cells.ndim != 1 or cells.mask != rows.mask:
            raise Untraceable("it moves what is not one creature to one cell")
        if not claimed:
            ((cells // self.area == creatures.replica) | (cells == self.wall)).assume()
            lost = tape.result(BOOL)
            given = Row(rows.mask), _row(cells), self.wall + 1, real._scratch, creatures.rng.bits()
            contest = tape.size, *given, self._work(kind, 0), self._work(kind, 1), Row(lost)
            tape.calls.append(Call(cellkernels.contest, contest, (lost,), may_fail=True))
            moved &= ~moved.like([lost])
        self._under.take(old)  # So that the kernel can trust those cells.
        mask = Row(tape.both(moved.mask, moved.ids.item()))
        arguments = tape.size, mask, _row(old), _row(cells), *self._grid(kind), self._work(kind, 0)
        self._change(Call(cellkernels.move, arguments), "_top")
        column[rows] = np.where(moved, cells, old)
        self._ahead.clear()
        return moved

    def lift(self, objects: Any, after: Any) -> None:
        """The twin of `Objects.respawn` or, where `after` is None, of `remove`."""
        tape, mirror, kind, table = self._tape, self._mirror, objects._kind, objects._table
        if kind not in mirror.objects or not objects._unique:
            raise Untraceable("it removes a target that several creatures may share")
        waits = full(objects.__len__(), after or 0 if not isinstance(after, Traced) else after)
        if waits.dtype.kind not in "iu":
            raise Untraceable("its wait is not a whole number")
        (waits >= 0).assume()
        now = waits.like([tape.word(mirror.tick)], INT)
        due = full(waits.shape, NEVER) if after is None else (waits + now)
        if due.dtype != INT or (
            after is not None and type(after) is not int and waits.dtype != INT
        ):
            raise Untraceable("its wait is not an int64")
        (self._under.take(cells := objects.cell) == kind.index).assume()  # None has left already.
        rows = Row(tape.node("row", INT)) if table.rows is None else _row(table.rows)
        state, one_due = mirror.objects[kind], after is None or type(after) is int
        arguments = tape.size, Row(objects._mask), rows, _row(cells), _row(due), one_due
        lists = state.state, state.leaving, mirror.pending
        self._change(
            Call(cellkernels.lift, (*arguments, *lists, *self._grid(kind))), "_top", "_under"
        )

    def rows_at(self, kind: Kind, places: Any) -> Any:
        if not kind.mobile:
            return super().rows_at(kind, places)
        if self._tape.effects:
            raise Untraceable("it looks at the grid after changing it")
        tape, real, rows = self._tape, self._real, self._tape.result(INT)
        theirs = self._mirror.sizes[kind], column_of(kind, "cell")
        given = tape.size, Row(places.mask), _row(places.astype(INT)), *theirs
        arguments = *given, real.wall, real._scratch, Row(rows)
        tape.calls.append(Call(cellkernels.rows_at, arguments, (rows,), may_fail=True))
        return places.like([rows], INT)

    def pairs(self, batch: TracedBatch, reach: int) -> Any:  # type: ignore[override]
        """Takes it that there are none."""
        real, tape, lattice = self._real, self._tape, self._real._lattice
        self._under.take(cells := batch.cell)
        grid = lattice._steps, lattice._starts, lattice._starts.itemsize, self.directions, self.wall
        work = np.zeros(self.wall + 1, np.uint8), np.zeros(_MOST_CELLS_IN_REACH, np.int64)
        given = tape.size, Row(batch._mask), _row(cells), reach.__index__()
        arguments = *given, *grid, real._under, real._passable, *work, _MOST_CELLS_IN_REACH
        tape.calls.append(Call(cellkernels.no_pairs, arguments, may_fail=True))
        return np.zeros((2, 0), np.intp)

    def _change(self, effect: Call, *changed: str) -> None:
        """An effect comes last, so what it changes must not be read after it."""
        self._tape.effects.append(effect)
        stale = Forbidden("it looks at the grid after changing it")
        vars(self).update(dict.fromkeys(changed, stale))

    def _grid(self, kind: Kind) -> tuple[Any, ...]:
        return self._real._top, self._real._under, self._real._underfoot, kind.index

    def _work(self, kind: Kind, number: int) -> Any:
        return self._mirror.buffer(("work", number), [kind], INT)


def _row(values: Traced) -> Row:
    return Row(values.ids.item())
