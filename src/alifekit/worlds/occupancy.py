"""Who is on which cell: placing things there, lifting them off, and contests for a cell."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from alifekit.core.engine import Engine, Kind
from alifekit.core.errors import NoRoomError, SetupError
from alifekit.core.interfaces import ObjectType, Space
from alifekit.core.state import Array, Batch, Column, aligned_zeros
from alifekit.worlds.edges import Edges
from alifekit.worlds.lattice import Lattice
from alifekit.worlds.placing import GROUND, WALL, clear_cells, free_beside, free_cells, rows_on
from alifekit.worlds.regions import Regions, Zones, region_mask

if TYPE_CHECKING:
    from alifekit.worlds.cells import CellWorld

MAX_CELLS = 50_000_000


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


class Occupancy(Space):
    """What the engine asks of a space of cells. `CellSpace` adds what senses and actions use."""

    area: int
    has_cells = True
    caches = ("_ahead",)

    def __init__(self, engine: Engine, world: "CellWorld", table: Array) -> None:
        super().__init__(engine)
        self._world = world
        self.area, self.directions = table.shape
        self.headings = world.headings or self.directions
        self.uneven, self._edges = world.uneven, Edges(table) if world.uneven else None
        check_size(self.area, engine.replicas)
        self._regions: Regions | None = None
        self._zones = Zones(np.array([0, self.area]), np.zeros(1, int), engine.replicas, self.area)
        self._lattice = Lattice(table, engine.replicas)
        self.wall = self._lattice.wall
        self._top = aligned_zeros((self.wall + 1,), np.uint8)  # A creature, or else an object.
        self._under = aligned_zeros(self._top.shape, np.uint8)  # The object's kind alone.
        self._top[-1] = self._under[-1] = WALL
        self._object_row = aligned_zeros(self._top.shape, np.int32)
        self._scratch = aligned_zeros(self._top.shape, np.int32)
        self._passable: Array = np.ones(1, bool)
        self._underfoot = False
        self._ahead: dict[int, Array] = {}  # By population, the cells that its creatures face.

    def add_region(self, name: str, mask: Any) -> None:
        """Names some cells, as `CellWorld.add_region` describes."""
        if name in self.regions:
            raise SetupError(f"There is already a region named {name!r}.")
        inside = region_mask(name, mask, self._world.field_shape or (self.area,))
        numbers = self._regions.numbers if self._regions else np.full(self.area, -1)
        if (other := numbers[inside].max()) >= 0:
            raise SetupError(f"The region {name!r} overlaps {self.regions[other]!r}.")
        self._regions = Regions(np.where(inside, len(self.regions), numbers), self.engine.replicas)
        self._zones = self._regions.zones
        self.regions, self.engine.schedule = (*self.regions, name), None

    def terrain(self) -> Mapping[str, ObjectType]:
        return {"dirt": Ground(), "wall": Wall()} if self._lattice.walled else {"dirt": Ground()}

    def columns(self, mobile: bool) -> Mapping[str, Column]:
        return dict.fromkeys(
            ("cell", "heading") if mobile else ("cell",), Column(0, read_only=True)
        )

    def refresh(self) -> None:
        super().refresh()
        self._passable = np.array([not kind.blocks for kind in self.engine.kinds])
        self._underfoot |= bool(self._passable[1:].any())

    def room(self, mobile: bool = False) -> Array:
        taken: Array = np.count_nonzero(self._top[:-1].reshape(-1, self.area), axis=1)
        return self.area - taken

    def region_at(self, places: Array) -> Array:
        if self._regions is None:
            raise SetupError("This world has no regions. Make them with world.add_region.")
        return np.where(places == self.wall, -1, self._regions.numbers.take(places % self.area))

    def region_area(self, region: int) -> int:
        return len(self._zones.cells_of(int(self.home(np.array(0), region))))

    def room_in(self, region: int, mobile: bool) -> Array:
        homes = self.home(np.arange(self.engine.replicas), region).tolist()
        return np.array(
            [np.sum(~self._blocked(self._zones.cells_of(home), mobile)) for home in homes]
        )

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
        cells = free_cells(replicas, self._zones, self._top, self._scratch, self.placing(kind))
        self._top[taken := cells[won := cells >= 0]] = kind.index
        return won, taken

    def reserve_near(self, kind: Kind, places: Array, on_it: bool = False) -> tuple[Array, Array]:
        grid = self._lattice.arrays, self.directions, self._top
        cells = free_beside(places, on_it, *grid, self.placing(kind))
        self._top[taken := cells[won := cells >= 0]] = kind.index
        return won, taken

    def keep(self, kind: Kind, places: Array) -> None:
        if not self.crowds:
            self._top[places] = kind.index

    def give_up(self, kind: Kind, places: Array) -> None:
        if not self.crowds:
            self._vacate(places)

    def places(self, batch: Batch) -> Array:
        return np.array(batch.cell)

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
        if kind.mobile:
            return self._vacate(cells)
        clear_cells(cells, self._top, self._under)

    def renumber(self, kind: Kind, rows: Array) -> None:
        if kind.mobile:
            self._ahead.clear()
        else:
            self._object_row[kind.table["cell"].take(rows)] = rows

    def rows_at(self, kind: Kind, places: Array) -> Array:
        if not kind.mobile:
            return self._object_row.take(places).astype(np.intp)
        # Creatures move every tick and are seldom targets, so their rows are found on demand.
        return rows_on(places, kind.table["cell"], self._scratch)

    def position(self, batch: Batch) -> Array:
        return np.array(self._world.coordinates(self.places(batch) % self.area))

    def state(self) -> dict[str, Any]:
        if not self._regions:
            return {}
        return {"regions": {"names": self.regions, "numbers": self._regions.numbers}}

    def restore(self, state: Mapping[str, Any]) -> None:
        if regions := state.get("regions"):
            for number, name in enumerate(regions["names"]):
                self.add_region(name, regions["numbers"] == number)
        for kind in self.engine.objects.values():
            self.put(kind, np.arange(len(kind)), kind.table["cell"])
        for population in self.engine.populations.values():
            self._underfoot |= bool(self._under[population.table["cell"]].any())
            self._top[population.table["cell"]] = population.index

    def _blocked(self, cells: Array, mobile: bool) -> Array:
        blocked: Array = self._top[cells] != GROUND
        return blocked

    def _vacate(self, cells: Array) -> None:
        self._top[cells] = self._under.take(cells) if self._underfoot else GROUND


def _point(coordinates: Array) -> str:
    return "(" + ", ".join(f"{value:g}" for value in coordinates) + ")"
