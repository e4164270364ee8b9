"""Where the cells of a world lie on a flat page."""

import math
from typing import TYPE_CHECKING

import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.state import Array

if TYPE_CHECKING:
    from alifekit.worlds.cells import CellWorld


class Page:
    """The centre of each cell of one replica, and the angle of each direction.

    Attributes:
        points: `(2, cells)`, moved so that the first row and column of cells touch the edges.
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
        self.points: Array = points - points.min(axis=1, keepdims=True) + np.float32(0.5)
        width, height = (self.points.max(axis=1) + 0.5).tolist()
        self.size: tuple[float, float] = width, height
        # The median step ignores the few that cross a seam.
        sample = np.arange(0, len(neighbours), len(neighbours) // 5000 + 1)
        ways = []
        for ends in neighbours[sample].T:
            steps = points[:, ends[ends >= 0]] - points[:, sample[ends >= 0]]
            ways.append(np.median(steps, axis=1) if steps.size else (1, 0))
        self.steps: Array = np.array(ways, float)
        self.angles: Array = np.arctan2(self.steps[:, 1], self.steps[:, 0]).astype(np.float32)

    def lines(self, regions: Array | None) -> dict[str, Array]:
        """See `Space.lines`. `regions` has each cell's number, if there are any."""
        found: dict[str, Array] = {}
        if self._world.uneven or regions is not None:
            table = np.asarray(self._world.neighbours())
            cells, ways = (table > np.arange(len(table))[:, None]).nonzero()
            ones, others = self.points[:, cells], self.points[:, table[cells, ways]]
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

    def image(self, values: Array) -> Array:
        """One value for each cell, as `(height, width)` pixels."""
        image = np.zeros([math.ceil(side) for side in self.size[::-1]], np.float32)
        x, y = self.points.astype(np.intp)
        image[y, x] = values
        return image

    def cell_at(self, x: float, y: float) -> int | None:
        """The cell that is drawn at a point, if any is."""
        cell = int(np.hypot(self.points[0] - x, self.points[1] - y).argmin())
        return cell if np.abs(self.points[:, cell] - (x, y)).max() < 0.6 else None
