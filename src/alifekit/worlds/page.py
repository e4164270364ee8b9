"""Where the cells of a world lie on a flat page."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.state import Array, Batch
from alifekit.pictures.page import Page

if TYPE_CHECKING:
    from alifekit.worlds.cells import CellWorld


class CellPage(Page):
    """The centre of each cell of one replica, and the angle of each direction.

    Attributes:
        centres: `(2, cells)`, moved so that the first row and column of cells touch the edges.
        steps: The way to the neighbour in each direction, `(directions, 2)`.
    """

    def __init__(self, world: "CellWorld") -> None:
        self._world, neighbours = world, np.asarray(world.neighbours())
        points = np.asarray(world.drawing(np.arange(len(neighbours))), np.float32)
        if points.shape != (2, len(neighbours)):
            raise SetupError(
                f"{type(world).__name__}.drawing must return shape (2, {len(neighbours)}) for "
                f"{len(neighbours)} cells, not {points.shape}."
            )
        self.centres: Array = points - points.min(axis=1, keepdims=True) + np.float32(0.5)
        width, height = (self.centres.max(axis=1) + 0.5).tolist()
        self.size, self._lines = (width, height), dict[int, Mapping[str, Array]]()
        # The median step ignores the few that cross a seam.
        sample = np.arange(0, len(neighbours), len(neighbours) // 5000 + 1)
        ways = []
        for ends in neighbours[sample].T:
            steps = points[:, ends[ends >= 0]] - points[:, sample[ends >= 0]]
            ways.append(np.median(steps, axis=1) if steps.size else (1, 0))
        self.steps: Array = np.array(ways, float)
        self._angles: Array = np.arctan2(self.steps[:, 1], self.steps[:, 0]).astype(np.float32)

    def points(self, batch: Batch) -> Array:
        cells: Array = np.asarray(batch.cell) % self._world.space.area
        return self.centres.take(cells, axis=1)

    def angles(self, creatures: Batch) -> Array:
        if not (space := self._world.space).uneven:
            return self._angles.take(np.asarray(creatures.heading))
        x, y = self.centres[:, space.ahead(creatures) % space.area] - self.points(creatures)
        angles: Array = np.arctan2(y, x)
        return angles

    def coordinates_at(self, x: float, y: float) -> tuple[float, ...] | None:
        cell = int(np.hypot(self.centres[0] - x, self.centres[1] - y).argmin())
        if np.abs(self.centres[:, cell] - (x, y)).max() >= 0.6:
            return None
        return tuple(self._world.coordinates(np.array([cell]))[:, 0].tolist())

    def panels(self) -> Mapping[str, tuple[int, int, int, int]]:
        return self._world.panels()

    def lines(self) -> Mapping[str, Array]:
        if (count := len(self._world.space.regions)) not in self._lines:
            self._lines = {count: self._find_lines(self._regions() if count else None)}
        return self._lines[count]

    def labels(self) -> Mapping[str, tuple[float, float]]:
        if not (names := self._world.space.regions):
            return {}
        numbers = self._regions()
        firsts = [(numbers == number).argmax() for number in range(len(names))]
        return dict(zip(names, self.centres[:, firsts].T.tolist(), strict=True))

    def field_images(self, replica: int) -> Mapping[str, Array]:
        space, (x, y) = self._world.space, self.centres.astype(np.intp)
        images = {}
        for name, values in space._fields.items():
            images[name] = np.zeros([math.ceil(side) for side in self.size[::-1]], np.float32)
            images[name][y, x] = values[replica * space.area : (replica + 1) * space.area]
        return images

    def _regions(self) -> Array:
        return self._world.space.region_at(np.arange(self._world.space.area))

    def _find_lines(self, regions: Array | None) -> dict[str, Array]:
        found: dict[str, Array] = {}
        if self._world.uneven or regions is not None:
            table = np.asarray(self._world.neighbours())
            cells, ways = (table > np.arange(len(table))[:, None]).nonzero()
            ones, others = self.centres[:, cells], self.centres[:, table[cells, ways]]
            if self._world.uneven:
                found["links"] = np.concatenate([ones, others])
            if regions is not None:
                lengths = np.hypot(*(others - ones))
                # On a regular page, a longer step is a diagonal or crosses a seam.
                drawn = (lengths < 1.2) | self._world.uneven
                drawn &= (regions[cells] != regions[table[cells, ways]]) & (lengths > 0)
                middles, steps = (ones + others)[:, drawn] / 2, (others - ones)[:, drawn]
                across = steps[::-1] * [[-0.5], [0.5]] / lengths[drawn]
                found["borders"] = np.concatenate([middles - across, middles + across])
        return found
