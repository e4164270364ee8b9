"""Who is on which cell, and the primitives that senses and actions use."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from alifekit.core.engine import Engine, Kind
from alifekit.core.errors import BatchError, ColumnError, NoRoomError, SetupError, unknown
from alifekit.core.interfaces import ObjectType, Space
from alifekit.core.parameters import Rule
from alifekit.core.state import ALL, Array, Batch, Column, every, kind_of, repeats, rows_where
from alifekit.worlds import walking
from alifekit.worlds.edges import Edges
from alifekit.worlds.fields import Fields
from alifekit.worlds.lattice import Lattice
from alifekit.worlds.page import Page
from alifekit.worlds.regions import Regions, region_mask
from alifekit.worlds.shapes import field_values, neighbour_table
from alifekit.worlds.surroundings import Surroundings

if TYPE_CHECKING:
    from alifekit.worlds.cells import CellWorld

MAX_CELLS = 50_000_000
GROUND, WALL = 0, 1
ROUNDS, DRAWS = 3, 6  # Placement tries this many random cells before it scans a replica.


@attrs.frozen
class Ground(ObjectType):
    """An empty cell."""

    solid = False
    exclusive = False


@attrs.frozen
class Wall(ObjectType):
    """What lies beyond the edge of a world that does not wrap."""

    exclusive = False


def check_size(cells: int, replicas: int) -> None:
    """Refuses a world that is too large, before any memory is spent on it."""
    if cells * replicas > MAX_CELLS:
        raise SetupError(
            f"{cells:,} cells in each of {replicas:,} replicas is too many: the limit is "
            f"{MAX_CELLS:,} cells in all."
        )


class CellSpace(Space):
    """The cells of all replicas, numbered straight through, and one last cell for the wall.

    Attributes:
        area: The cells in one replica.
        directions: How many neighbours a cell has.
        headings: How many ways a creature can face, at the most.
        uneven: Whether that differs from cell to cell, as in a graph.
        fields: A float64 value for each cell, by name.
    """

    area: int
    has_cells = True

    def __init__(self, engine: Engine, world: "CellWorld") -> None:
        super().__init__(engine)
        table = neighbour_table(world)
        self._world = world
        self.area, self.directions = table.shape
        self.headings = world.headings or self.directions
        self.uneven, self._edges = world.uneven, Edges(table) if world.uneven else None
        self._turns = [np.roll(np.arange(self.headings), -n) for n in range(self.headings)]
        # The flanks lie one turn away on a square grid, and two on a hexagonal or eight-way one.
        turns = 1 if self.headings <= 4 else 2
        sideways = [self._turns[-turns], self._turns[turns % self.headings]]
        self._sideways = np.array(sideways, np.min_scalar_type(self.headings))
        check_size(self.area, engine.replicas)
        self._regions: Regions | None = None
        self._span = np.array(self.area, float)
        self._lattice = Lattice(table, engine.replicas)
        self.wall = self._lattice.wall
        self._top = np.zeros(self.wall + 1, np.uint8)  # The creature's kind, or else the object's.
        self._top[-1] = WALL
        self._under = self._top.copy()  # The object's kind alone.
        self._object_row = np.zeros(self.wall + 1, np.int32)
        self._scratch = np.zeros(2 * self.wall + 2, np.int32)
        self._passable: Array = np.ones(1, bool)
        self._underfoot = False
        self._surroundings: dict[int, Surroundings] = {}
        self._fields: dict[str, Array] = {}
        self.fields = Fields(self._fields, engine)
        self._ahead: dict[int, Array] = {}

    # Primitives for senses and actions

    def neighbour(self, cells: Array, directions: Array | int) -> Array:
        """The cells one step away in the given directions. Beyond a wall is `self.wall`."""
        return self._lattice.neighbour(cells, directions)

    def ahead(self, creatures: Batch) -> Array:
        """The cell that each creature faces, `(n,)`, read-only."""
        kind, rows = kind_of(creatures), creatures.selector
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

    def region_at(self, places: Array) -> Array:
        if self._regions is None:
            raise SetupError("This world has no regions. Make them with world.add_region.")
        return np.where(places == self.wall, -1, self._regions.numbers.take(places % self.area))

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
        return walking.walks(self, starts, reach)

    def column_at(self, cells: Array, column: str, default: float = 0) -> Array:
        """A column of whatever is seen on each of some cells; `default` if that lacks it.

        The result has the column's own axes, if any, and then those of `cells`.
        """
        kinds = [kind for kind in self.engine.kinds if column in kind.columns]
        if not kinds:
            known = {name: None for kind in self.engine.kinds for name in kind.columns}
            raise ColumnError(unknown("column", column, known))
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

    def surroundings(self, reach: int) -> Surroundings:
        """The cells within `reach` steps, nearest first, for senses that look all around."""
        self.check_directions("A sense that looks all around")
        if reach not in self._surroundings:
            steps = self._page.steps if (given := self._world.steps()) is None else given
            self._surroundings[reach] = Surroundings(self, steps, reach)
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
        moved: Array = self._passable.take(self._top.take(cells))
        if not claimed:
            self._check_move(creatures, cells)
            moved[self._contest(cells, creatures.rng)] = False
        if not every(moved):
            rows, cells = rows[moved], cells[moved]
        self._vacate(kind.table["cell"].take(rows))
        self._top[cells] = kind.index
        self._arrive(kind, rows, cells)
        return moved

    def send(self, creatures: Batch, regions: Array | int) -> Array:
        """Moves creatures to random free cells of some regions, by number, with random headings.

        Returns:
            An `(n,)` mask of those for whom there was room.
        """
        kind, numbers = kind_of(creatures), np.asarray(regions)
        if not kind.mobile or repeats(creatures):
            raise BatchError("send takes each creature once.")
        if numbers.dtype.kind not in "iu" or ((numbers < 0) | (numbers >= len(self.regions))).any():
            raise BatchError(
                "send needs the numbers of regions, as space.region_number gives them."
            )
        moved, cells = self.reserve(kind, self.home(np.asarray(creatures.replica), numbers))
        self.lift(kind, rows := creatures.rows[moved])
        self.put(kind, rows, cells)
        return moved

    def stride(self, creatures: Batch, directions: Array | int, limits: Array | int) -> Array:
        """Moves each creature in one direction, a cell at a time, until it is stopped.

        All take each step together, as in `move`. A limit below 1 counts as 1.

        Returns:
            How many steps each took, `(n,)`.
        """
        self.check_directions("stride")
        going, steps = np.arange(len(creatures)), np.zeros(len(creatures), int)
        directions, limits = steps + directions, steps + limits
        while len(going):
            runners = creatures[going]
            going = going[self.move(runners, self.neighbour(runners.cell, directions[going]))]
            steps[going] += 1
            going = going[steps[going] < limits[going]]
        return steps

    def layer(self, replica: int = 0) -> Array:
        """The number of the kind seen on every cell of one replica, `(cells,)`, as a copy."""
        return np.array(self._top[:-1].reshape(-1, self.area)[replica])

    def add_field(self, name: str, values: Any) -> None:
        """See `CellWorld.add_field`."""
        if name in self._fields:
            raise SetupError(f"There is already a field named {name!r}.")
        start = field_values(name, values, self._world.field_shape or (self.area,))
        self._fields[name] = np.append(np.resize(start, self.wall), 0)

    def add_region(self, name: str, mask: Any) -> None:
        """See `CellWorld.add_region`."""
        if name in self.regions:
            raise SetupError(f"There is already a region named {name!r}.")
        inside = region_mask(name, mask, self._world.field_shape or (self.area,))
        numbers = self._regions.numbers if self._regions else np.full(self.area, -1)
        if (other := numbers[inside].max()) >= 0:
            raise SetupError(f"The region {name!r} overlaps {self.regions[other]!r}.")
        self._regions = Regions(np.where(inside, len(self.regions), numbers), self.engine.replicas)
        self.regions, self.engine.schedule = (*self.regions, name), None
        vars(self).pop("_lines", None)

    # For pictures

    @cached_property
    def _page(self) -> Page:
        return Page(self._world)

    @property
    def page_size(self) -> tuple[float, float]:
        return self._page.size

    def panels(self) -> Mapping[str, tuple[int, int, int, int]]:
        return self._world.panels()

    def points(self, batch: Batch) -> Array:
        cells = batch.cell if self.wall == self.area else batch.cell % self.area
        return self._page.points.take(np.asarray(cells), axis=1)

    def lines(self) -> Mapping[str, Array]:
        return self._lines

    @cached_property
    def _lines(self) -> Mapping[str, Array]:
        return self._page.lines(self._regions.numbers if self._regions else None)

    def labels(self) -> Mapping[str, tuple[float, float]]:
        homes = self.home(np.zeros(1, int), np.arange(len(self.regions))).tolist()
        firsts = (self._page.points[:, self._cells_of(home)[0]].tolist() for home in homes)
        return dict(zip(self.regions, firsts, strict=True))

    def angles(self, creatures: Batch) -> Array:
        if self._edges:
            x, y = self._page.points[:, self.ahead(creatures) % self.area] - self.points(creatures)
            angles: Array = np.arctan2(y, x)
            return angles
        return self._page.angles.take(np.asarray(creatures.heading))

    def coordinates_at(self, x: float, y: float) -> tuple[float, ...] | None:
        if (cell := self._page.cell_at(x, y)) is None:
            return None
        return tuple(self._world.coordinates(np.array([cell]))[:, 0].tolist())

    def field_images(self, replica: int) -> Mapping[str, Array]:
        cells = slice(replica * self.area, (replica + 1) * self.area)
        return {name: self._page.image(values[cells]) for name, values in self._fields.items()}

    # What the engine needs

    def state(self) -> dict[str, Any]:
        state: dict[str, Any] = {"fields": self._fields} if self._fields else {}
        if self._regions:
            state["regions"] = {"names": self.regions, "numbers": self._regions.numbers}
        return state

    def acted(self) -> None:
        if self.fields.pending:
            self.fields.settle()

    def terrain(self) -> Mapping[str, ObjectType]:
        return {"dirt": Ground(), "wall": Wall()} if self._lattice.walled else {"dirt": Ground()}

    def columns(self, mobile: bool) -> Mapping[str, Column]:
        return dict.fromkeys(
            ("cell", "heading") if mobile else ("cell",), Column(0, read_only=True)
        )

    def refresh(self) -> None:
        self._passable = np.array([not kind.blocks for kind in self.engine.kinds])
        self._underfoot |= bool(self._passable[1:].any())

    def room(self, mobile: bool = False) -> Array:
        taken: Array = np.count_nonzero(self._top[:-1].reshape(-1, self.area), axis=1)
        return self.area - taken

    def region_area(self, region: int) -> int:
        return len(self._cells_of(int(self.home(np.array(0), region))))

    def room_in(self, region: int, mobile: bool) -> Array:
        homes = self.home(np.arange(self.engine.replicas), region).tolist()
        return np.array([np.sum(~self._blocked(self._cells_of(home), mobile)) for home in homes])

    def locate(self, coordinates: Any, replicas: Array, mobile: bool = False) -> Array:
        known = self._world.coordinates(np.arange(self.area))
        try:
            wanted = np.asarray(list(coordinates), float)
        except (TypeError, ValueError):
            wanted = np.zeros(1)
        if wanted.size and wanted.shape[1:] != (len(known),):
            raise SetupError(
                f"at must be a list of {len(known)}-number coordinates, like [(0, 1)]."
            )
        wanted = wanted.reshape(-1, len(known))
        both = np.concatenate([known.T, wanted]) + 0.0  # Adding 0 makes -0.0 equal to 0.0 as bytes.
        keys = np.ascontiguousarray(both).view(f"V{8 * len(known)}").ravel()
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        local = first[inverse[self.area :]]
        if (outside := local >= self.area).any():
            raise SetupError(f"There is no cell at {_point(wanted[outside.argmax()])}.")
        if len(np.unique(local)) < len(local) and not (mobile and self.crowds):
            raise SetupError("at names the same cell twice.")
        cells: Array = (replicas[:, None] * self.area + local).ravel()
        if (taken := self._blocked(cells, mobile)).any():
            raise NoRoomError(
                f"The cell at {_point(wanted[taken.argmax() % len(local)])} is taken."
            )
        return cells

    def reserve(self, kind: Kind, replicas: Array) -> tuple[Array, Array]:
        rng = self.placing(kind)
        cells, won = self._try_places(kind, replicas, rng)
        if every(won):
            return won, cells
        for _ in range(ROUNDS - 1):
            if len(left := (~won).nonzero()[0]):
                cells[left], won[left] = self._try_places(kind, replicas[left], rng)
        left = (~won).nonzero()[0]
        left = left[replicas[left].argsort(kind="stable")]
        crowded, starts = np.unique(replicas[left], return_index=True)
        for home, requests in zip(crowded, np.split(left, starts[1:]), strict=False):
            free = self._cells_of(home)
            free = free[self._top.take(free) == GROUND]
            requests = requests[: len(free)]
            cells[requests] = rng.choice(free, len(requests), replace=False)
            self._top[cells[requests]] = kind.index
            won[requests] = True
        return won, cells[won]

    def reserve_near(self, kind: Kind, places: Array, on_it: bool = False) -> tuple[Array, Array]:
        rng = self.placing(kind)
        options = self.neighbour(places.T[:, :, None], np.arange(self.directions))
        ranks = rng.random(options.shape) + np.arange(len(places))[:, None]
        shape = places.shape[1], len(places) * self.directions
        options, ranks = options.reshape(shape), ranks.reshape(shape)
        if on_it:
            options, ranks = np.c_[places[0], options], np.c_[np.full(shape[0], -1), ranks]
            shape = options.shape
        cells, left = np.full(shape[0], -1), np.arange(shape[0])
        while len(left):  # Those who lose a cell to another try their next choice.
            open_ranks = np.where(self._top.take(options), np.inf, ranks)
            picks = open_ranks.argmin(axis=1) + np.arange(0, options.size, shape[1])
            wanted, won = options.take(picks), open_ranks.take(picks) < np.inf
            if not every(won):
                left, options, ranks, wanted = left[won], options[won], ranks[won], wanted[won]
            lost = self._contest(wanted, rng) if len(left) > 1 else left[:0]
            cells[left], self._top[wanted] = wanted, kind.index
            if not len(lost := np.sort(lost)):
                break
            left, options, ranks = left[lost], options[lost], ranks[lost]
            cells[left] = -1
        return (placed := cells >= 0), cells[placed]

    def places(self, batch: Batch) -> Array:
        return np.array(batch.cell)

    def pairs(self, batch: Batch, reach: int) -> Array:
        Rule(int, 0).check("The reach of pairs, which is the same for all,", reach)
        return walking.pairs(self, self.places(batch), reach)

    def some_pairs(self, batch: Batch, reach: int, rng: np.random.Generator) -> Array:
        return walking.pairs(self, self.places(batch), reach, rng)

    def release(self, kind: Kind, places: Array) -> None:
        self._vacate(places)

    def put(self, kind: Kind, rows: Array, places: Array) -> None:
        kind.table["cell"][rows] = places
        self._top[places] = kind.index
        if kind.mobile:
            self._ahead.clear()
            draws = self.placing(kind).random(len(rows))
            ways = self._edges.degrees(places) if self._edges else self.headings
            kind.table["heading"][rows] = draws * ways
        else:
            self._under[places] = kind.index
            self._object_row[places] = rows

    def lift(self, kind: Kind, rows: Array) -> None:
        cells = kind.table["cell"].take(rows)
        if not kind.mobile:
            self._under[cells] = GROUND
            if self._underfoot:
                cells = cells[self._top.take(cells) == kind.index]
        self._vacate(cells)

    def renumber(self, kind: Kind, rows: Array) -> None:
        if kind.mobile:
            self._ahead.clear()
        else:
            self._object_row[kind.table["cell"].take(rows)] = rows

    def rows_at(self, kind: Kind, places: Array) -> Array:
        if not kind.mobile:
            return self._object_row.take(places).astype(np.intp)
        # Creatures move every tick and are seldom targets, so their rows are found on demand.
        self._scratch[kind.table["cell"]] = np.arange(len(kind))
        return self._scratch.take(places).astype(np.intp)

    def position(self, batch: Batch) -> Array:
        return np.array(self._world.coordinates(self.places(batch) % self.area))

    def losers(self, places: Array, wants_place: Array, rng: np.random.Generator) -> Array:
        # A thing and the cell under it can be claimed apart only if the thing is not solid.
        keys = places.astype(np.intp, copy=False)
        return self._contest(keys * 2 + wants_place if self._underfoot else keys, rng)

    def restore(self, state: Mapping[str, Any]) -> None:
        for name, values in state.get("fields", {}).items():
            self._fields[name] = np.append(values[:-1].astype(float), 0)
        if regions := state.get("regions"):
            for number, name in enumerate(regions["names"]):
                self.add_region(name, regions["numbers"] == number)
        for kind in self.engine.objects.values():
            self.put(kind, np.arange(len(kind)), kind.table["cell"])
        for population in self.engine.populations.values():
            self._underfoot |= bool(self._under[population.table["cell"]].any())
            self._top[population.table["cell"]] = population.index

    def _arrive(self, kind: Kind, rows: Array, cells: Array) -> None:
        """Notes a move in the creatures' own columns."""
        table = kind.table
        if self._edges:
            left = table["cell"].take(rows), table["heading"].take(rows)
            table["heading"][rows] = self._edges.onward(*left, cells)
        table["cell"][rows] = cells
        self._ahead.clear()

    def _cells_of(self, home: int) -> Array:
        if self._regions:
            return self._regions.cells_of(home)
        return np.arange(home * self.area, (home + 1) * self.area)

    def _check_move(self, creatures: Batch, cells: Array) -> None:
        if cells.shape != (len(creatures),):
            raise BatchError(f"move needs cells of shape ({len(creatures)},), not {cells.shape}.")
        home = (cells // self.area == creatures.replica) | (cells == self.wall)
        if not kind_of(creatures).mobile or repeats(creatures) or not home.all():
            raise BatchError("move takes each creature once, to a cell of its own replica.")

    def _column_of(self, kind: Kind, cells: Array, column: str, default: float) -> Any:
        """A cell that is kept for a child that is not yet born gives the default."""
        if not len(kind):
            return default
        rows = self.rows_at(kind, cells)
        there = kind.table["cell"].take(rows, mode="clip") == cells
        return np.where(there, kind.table[column].take(rows, -1, mode="clip"), default)

    def _blocked(self, cells: Array, mobile: bool) -> Array:
        blocked: Array = self._top[cells] != GROUND
        return blocked

    def _vacate(self, cells: Array) -> None:
        self._top[cells] = self._under.take(cells) if self._underfoot else GROUND

    def _try_places(
        self, kind: Kind, replicas: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        count = len(replicas)
        if self._regions:
            draws = self._regions.pick(replicas.repeat(DRAWS), rng.random(count * DRAWS))
        else:
            draws = (rng.random(count * DRAWS) * self._span).astype(np.intp)
            if self.wall > self.area:
                draws += (replicas * self.area).repeat(DRAWS)
        seen, firsts = self._top.take(draws), np.arange(0, count * DRAWS, DRAWS)
        picks = seen.reshape(count, DRAWS).argmin(1)
        picks += firsts
        cells, won = draws.take(picks), np.logical_not(seen.take(picks))
        if count > 1:
            self._scratch[cells] = picks
            won &= self._scratch.take(cells) == picks
        self._top[cells[won]] = kind.index
        return cells, won

    def _contest(self, keys: Array, rng: np.random.Generator) -> Array:
        """Returns the indices of all claims but one, drawn fairly, on each key."""
        scratch, order = self._scratch, np.arange(len(keys), dtype=np.int32)
        scratch[keys] = order
        holders = scratch.take(keys)
        beaten: Array = (holders != order).nonzero()[0]
        if not len(beaten):
            return beaten
        rivals = np.zeros(len(keys), bool)
        rivals[beaten] = rivals[holders.take(beaten)] = True
        drawn = rivals.nonzero()[0]
        rng.shuffle(drawn)
        keys = keys.take(drawn)
        scratch[keys] = drawn
        losers: Array = drawn[scratch.take(keys) != drawn]
        return losers


def _point(coordinates: Array) -> str:
    return "(" + ", ".join(f"{value:g}" for value in coordinates) + ")"
