"""A space of cells as senses and actions use it: looking up cells, turning and moving."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from alifekit.core.engine import Engine, Fields, Kind
from alifekit.core.errors import BatchError, ColumnError, SetupError, unknown
from alifekit.core.primitives import constant
from alifekit.core.state import (
    ALL,
    MAX,
    Array,
    Batch,
    Neighbours,
    Pairs,
    Search,
    contest,
    kind_of,
    reduced,
    repeats,
    rows_where,
)
from alifekit.worlds import reaching
from alifekit.worlds.bins import note_moves
from alifekit.worlds.diffusion import diffuse
from alifekit.worlds.occupancy import Occupancy
from alifekit.worlds.page import CellPage
from alifekit.worlds.shapes import field_values, neighbour_table
from alifekit.worlds.strides import strides
from alifekit.worlds.surroundings import CellsInReach

if TYPE_CHECKING:
    from alifekit.worlds.cells import CellWorld


(_NOWHERE := np.zeros(0, np.int64)).setflags(write=False)


class CellSpace(Occupancy):
    """The cells of all replicas, numbered straight through, and one last cell for the wall.

    Attributes:
        area: The cells in one replica.
        directions: How many neighbours a cell has.
        headings: How many ways a creature can face, at the most.
        uneven: Whether that differs from cell to cell, as in a graph.
        box: In a grid, its sides and whether it wraps.
        fields: A float64 value for each cell, by name.
    """

    def __init__(self, engine: Engine, world: "CellWorld") -> None:
        super().__init__(engine, world, neighbour_table(world))
        self._turns = [np.roll(np.arange(self.headings), -n) for n in range(self.headings)]
        # The flanks lie one turn away on a square grid, and two on a hexagonal or eight-way one.
        turns = 1 if self.headings <= 4 else 2
        sideways = [self._turns[-turns], self._turns[turns % self.headings]]
        self._sideways = np.array(sideways, np.min_scalar_type(self.headings))
        self.box: reaching.Box | None = None
        self.shapes = reaching.SHAPES[: 1 if self.uneven else 2]
        if (sides := world.sides) is not None:
            width, height, layers = (*sides, 1)[:3]
            self.box = reaching.Box(width, height, layers, not self._lattice.walled)
            self.shapes = reaching.SHAPES
        self._surroundings: dict[int, CellsInReach] = {}
        self._fields: dict[str, Array] = {}
        self.fields = Fields(self._fields, engine)

    def neighbour(self, cells: Array, directions: Array | int) -> Array:
        """The cells one step away in the given directions. Beyond a wall is `self.wall`."""
        return self._lattice.neighbour(cells, directions)

    def ahead(self, creatures: Batch) -> Array:
        """The cell that each creature faces, `(n,)`, read-only."""
        kind, rows = kind_of(creatures), creatures.selector
        if self.engine.in_turn:
            return self.neighbour(np.asarray(creatures.cell), np.asarray(creatures.heading))
        if (cells := self._ahead.get(kind.index)) is None:
            cells = self._lattice.neighbour(kind.table["cell"], kind.table["heading"])
            cells.setflags(write=False)
            self._ahead[kind.index] = cells  # Senses and actions all ask before anyone moves.
        return cells if rows is ALL else cells[rows]

    def turned(self, headings: Array, steps: int) -> Array:
        """The headings after turning `steps` to the right, or to the left if negative."""
        return self._turns[steps % self.headings].take(headings)

    def flanks(self, cells: Array, headings: Array) -> Array:
        """The cells to the left and right of `cells`, as seen with these headings, `(2, n)`."""
        if self._edges is None:
            return self._lattice.neighbour(cells, self._sideways.take(headings, axis=1))
        degrees = self._edges.degrees(cells)
        left, right = (self.neighbour(cells, (headings + turn) % degrees) for turn in (-1, 1))
        # With fewer than three edges, one would be seen twice.
        return np.stack([np.where(degrees > n, x, self.wall) for n, x in ((2, left), (1, right))])

    def kind_at(self, cells: Array) -> Array:
        """The number of the kind seen on each cell. A creature hides the object under it."""
        return self._top.take(cells)

    def object_at(self, cells: Array) -> Array:
        """The number of the kind of object on each cell, whoever stands on it."""
        return self._under.take(cells)

    def solid_at(self, cells: Array) -> Array:
        """Whether each cell holds a solid object, or lies beyond the world's edge."""
        return ~self._passable.take(self._under.take(cells))

    def onward(self, cells: Array) -> Array:
        """The same cells, with `self.wall` for the solid ones, from which no step leads on."""
        return np.where(self.solid_at(cells), self.wall, cells)

    def walks(self, starts: Array, reach: int) -> tuple[Array, Array, Array]:
        """Every cell within `reach` steps of each of `(n,)` cells, going round solid objects.

        A walk may start or end on a solid object, and creatures do not stand in its way.

        Returns:
            For each walk, the index of its start, the cell where it ends, and its fewest steps.
        """
        return reaching.walks(self, starts, reach)

    def cells_near(
        self, batch: Batch, reach: float | Array, *, shape: str | None = None
    ) -> Neighbours:
        """Like `neighbours`, but pairs each with every cell within its reach, its own included."""
        return Neighbours(
            batch, None, self.find_neighbours(self._search_for(batch, reach, shape, None))
        )

    def offsets(self, starts: Array, ends: Array) -> Array:
        """The shortest way between cells of a grid, `(dimensions, n)`."""
        if self.box is None:
            raise SetupError("Offsets need a grid or a plane. Here there are only distances.")
        found = []
        for side in (side for side in self.box[:3] if side > 1):
            way, half = ends % side - starts % side, (side - 1) // 2
            found.append((way + half) % side - half if self.box.wrap else way)
            starts, ends = starts // side, ends // side
        return np.stack(found)

    def is_free(self, cells: Array) -> Array:
        """Whether a creature could move onto each cell."""
        return self._passable.take(self._top.take(cells))

    def aim_at(self, cells: Array, kind: str | None = None) -> tuple[Array, Array]:
        """What an `Aim` returns for what is seen on some cells.

        Given a `kind`, it is one of that kind even if something hides it, and else the ground.
        """
        if kind is None:
            return self.kind_at(cells), cells
        if (target := self.kind_named(kind)).mobile and self.engine.in_turn:
            return (self.rows_at(target, cells) >= 0) * target.index, cells
        return self._holds(target, cells) * target.index, cells

    @constant
    def kinds_with(self, column: str) -> tuple[str, ...]:
        """The names of the kinds that have a column. Some kind must have it."""
        if not (found := tuple(kind.name for kind in self.engine.kinds if column in kind.columns)):
            known = {name: None for kind in self.engine.kinds for name in kind.columns}
            raise ColumnError(unknown("column", column, known))
        return found

    def column_at(self, cells: Array, column: str, default: float = 0) -> Array:
        """A column of whatever is seen on each of some cells; `default` if that lacks it.

        The result has the column's own axes, if any, and then those of `cells`.
        """
        kinds = [self.kind_named(name) for name in self.kinds_with(column)]
        columns = [kind.table.columns[column] for kind in kinds]
        if len({one.sizes for one in columns}) > 1:
            raise SetupError(
                f"The column {column!r} must have one shape in all kinds that have it."
            )
        cells = np.asarray(cells)
        if cells.ndim != 1:
            rows = [self.column_at(one, column, default) for one in np.atleast_2d(cells)]
            return np.stack(rows, len(columns[0].sizes)) if cells.ndim else rows[0][..., 0]
        dtype = np.result_type(*(one.storage for one in columns))
        if isinstance(default, float) and dtype.kind != "f":
            dtype = np.result_type(dtype, float)
        dtype = np.result_type(dtype, np.min_scalar_type(default))
        seen, values = self.kind_at(cells), np.full((*columns[0].sizes, len(cells)), default, dtype)
        for kind in kinds:
            if (here := rows_where(seen == kind.index)) is not None:
                values[..., here] = self._column_of(kind, cells[here], column, default)
        return values

    @constant
    def surroundings(self, reach: int) -> CellsInReach:
        """The cells within `reach` steps, nearest first, for senses that look all around."""
        self.check_directions("A sense that looks all around")
        if reach not in self._surroundings:
            steps = CellPage(self._world).steps if (given := self._world.steps()) is None else given
            self._surroundings[reach] = CellsInReach(self, steps, reach)
        return self._surroundings[reach]

    def check_directions(self, user: str) -> None:
        """Refuses what needs a direction to mean the same on every cell, where it does not."""
        if self.uneven:
            raise SetupError(f"{user} needs straight lines, which a graph does not have.")

    def face(self, creatures: Batch, headings: Array | int) -> None:
        """Sets the creatures' headings. Numbers wrap, so -1 is the last heading."""
        self._ahead.clear()
        table, rows = kind_of(creatures).table, creatures.rows
        ways = self._edges.degrees(table["cell"].take(rows)) if self._edges else self.headings
        table["heading"][rows] = np.asarray(headings) % ways

    def turn(self, creatures: Batch, steps: int) -> None:
        """Turns the creatures `steps` headings to the right, or to the left if negative."""
        rows, heading = creatures.rows, kind_of(creatures).table["heading"]
        if self._edges:
            return self.face(creatures, heading.take(rows) + steps)
        self._ahead.clear()
        heading[rows] = self.turned(heading.take(rows), steps)

    def move(self, creatures: Batch, cells: Array, *, claimed: bool = False) -> Array:
        """Moves creatures to cells of their own replica, where those can be entered.

        Args:
            creatures: Who moves.
            cells: Where to, `(n,)`.
            claimed: The cells were won through `Action.claims_place`, so no two are the same.
                Otherwise a fair draw picks one creature for each cell.

        Returns:
            An `(n,)` mask of those who moved.
        """
        kind, rows = kind_of(creatures), creatures.rows
        cells = np.asarray(cells, np.intp)
        moved = self.is_free(cells)
        if not claimed:
            self._check_move(creatures, cells)
            moved &= ~contest(cells, creatures.rng)
        self._relocate(kind, rows[moved], cells[moved])
        return moved

    def wander(self, creatures: Batch) -> Array:
        """Moves each creature to a random one of the neighbouring cells that it can enter.

        Returns:
            An `(n,)` mask of those who moved. Where several draw one cell, it is as in `move`.
        """
        here = self.places(creatures)
        beside = self.neighbour(here, np.arange(self.directions)[:, None])
        totals = np.cumsum(self.is_free(beside) & (beside != here), axis=0)
        ways = (totals > creatures.rng.random(len(here)) * totals[-1]).argmax(axis=0)
        cells = np.where(totals[-1] > 0, beside[ways, np.arange(len(here))], self.wall)
        return self.move(creatures, cells)

    def send(self, creatures: Batch, regions: Array | int | None = None) -> Array:
        """Moves creatures to random free cells, with random headings.

        Args:
            creatures: Who moves.
            regions: The number of each one's new region. By default, it may land anywhere.

        Returns:
            An `(n,)` mask of those for whom there was room.
        """
        kind, homes = kind_of(creatures), np.asarray(creatures.replica)
        if not kind.mobile or repeats(creatures):
            raise BatchError("send takes each creature once.")
        if regions is not None:
            numbers, count = np.asarray(regions), len(self.regions)
            if numbers.dtype.kind not in "iu" or ((numbers < 0) | (numbers >= count)).any():
                raise BatchError(
                    "send needs the numbers of regions, as space.region_number gives them."
                )
            homes = self.home(homes, numbers)
        moved, cells = self.reserve(kind, homes)
        self.lift(kind, rows := creatures.rows[moved])
        self.put(kind, rows, cells)
        note_moves(kind, rows, self.moves)
        return moved

    def stride(self, creatures: Batch, directions: Array | int, limits: Array | int) -> Array:
        """Moves each creature in one direction, a cell at a time, until it is stopped.

        All take each step together, as in `move`. A limit below 1 counts as 1.

        Returns:
            How many steps each took, `(n,)`.
        """
        self.check_directions("stride")
        self._check_move(creatures, self.places(creatures))
        kind, none = kind_of(creatures), np.zeros(len(creatures), int)
        runs = self.places(creatures), none + directions, none + limits
        grid = self._top, self._under, self._passable
        cells, steps = strides(*runs, self._lattice.arrays, *grid, creatures.rng)
        self._relocate(kind, creatures.rows[steps > 0], cells[steps > 0])
        return steps  # type: ignore[no-any-return]

    def layer(self, replica: int = 0) -> Array:
        """The number of the kind seen on every cell of one replica, `(cells,)`, as a copy."""
        return np.array(self._top[:-1].reshape(-1, self.area)[replica])

    def diffuse(self, field: str, spread: float, fade: float, sources: Array = _NOWHERE) -> None:
        """Spreads a share of a field to the neighbouring cells, and takes the share `fade` away.

        It does not pass into solid objects, other than those on the cells `sources`.
        """
        grid = self._lattice.arrays, self.directions, self._under, self._passable
        diffuse(np.asarray(sources), self.fields[field], spread, fade, *grid)

    def add_field(self, name: str, values: Any) -> None:
        """Gives every cell a named number, as `CellWorld.add_field` describes."""
        if name in self._fields:
            raise SetupError(f"There is already a field named {name!r}.")
        start = field_values(name, values, self._world.field_shape or (self.area,))
        self._fields[name] = np.append(np.resize(start, self.wall), 0)

    def find_neighbours(self, search: Search) -> Pairs:
        return reaching.find_on_cells(self, search)

    def rows_at(self, kind: Kind, places: Array) -> Array:
        if not kind.mobile or not self.engine.in_turn:
            return super().rows_at(kind, places)
        found = self._left_on(kind, places)
        rows: Array = reduced(places, found.owners, MAX, np.int64(-1), found.others[None])[0]
        return rows

    def state(self) -> dict[str, Any]:
        return ({"fields": self._fields} if self._fields else {}) | super().state()

    def restore(self, state: Mapping[str, Any]) -> None:
        for name, values in state.get("fields", {}).items():
            self._fields[name] = np.append(values[:-1].astype(float), 0)
        super().restore(state)

    def _left_on(self, kind: Kind, cells: Array) -> Pairs:
        """The living on some cells, by a search that keeps its index from turn to turn."""
        none = np.zeros(len(cells))
        return self.find_neighbours(Search(cells, cells, cells, none, True, "walk", kind))

    def _holds(self, kind: Kind, cells: Array) -> Array:
        holds: Array = (self._top if kind.mobile else self._under).take(cells) == kind.index
        return holds

    def _relocate(self, kind: Kind, rows: Array, cells: Array) -> None:
        """Moves creatures to cells that are theirs alone."""
        self._vacate(kind.table["cell"].take(rows))
        self._top[cells] = kind.index
        self._arrive(kind, rows, cells)

    def _arrive(self, kind: Kind, rows: Array, cells: Array) -> None:
        """Notes a move in the creatures' own columns."""
        table = kind.table
        if self._edges:
            left = table["cell"].take(rows), table["heading"].take(rows)
            table["heading"][rows] = self._edges.onward(*left, cells)
        table["cell"][rows] = cells
        note_moves(kind, rows, self.moves)
        self._ahead.clear()

    def _check_move(self, creatures: Batch, cells: Array) -> None:
        if cells.shape != (len(creatures),):
            raise BatchError(f"move needs cells of shape ({len(creatures)},), not {cells.shape}.")
        is_own = (cells // self.area == creatures.replica) | (cells == self.wall)
        if not kind_of(creatures).mobile or repeats(creatures) or not is_own.all():
            raise BatchError("move takes each creature once, to a cell of its own replica.")

    def _column_of(self, kind: Kind, cells: Array, column: str, default: float) -> Any:
        """A cell that is kept for a child that is not yet born gives the default."""
        if not len(kind):
            return default
        rows = self.rows_at(kind, cells)
        there = kind.table["cell"].take(rows, mode="clip") == cells
        return np.where(there, kind.table[column].take(rows, -1, mode="clip"), default)
