"""A neighbour table for all replicas, stored so that it fits in the processor's cache."""

from typing import Any, NamedTuple

import numpy as np

from alifekit.core.state import Array, aligned_zeros


class Steps(NamedTuple):
    """A lattice's steps, where each cell's pattern starts among them, and the wall's number."""

    steps: Array
    starts: Array
    wall: int


def step(lattice: Steps, cells: Any, directions: Any) -> Any:
    """The neighbours of cells in some directions, or in a loop of one cell in one."""
    return np.minimum(cells + lattice.steps[lattice.starts[cells] + directions], lattice.wall)


class Lattice:
    """Most cells reach their neighbours by the same steps, so each keeps only a pattern number.

    Cells are numbered straight through the replicas, and one last cell stands for the wall.
    """

    def __init__(self, table: Array, replicas: int) -> None:
        area, directions = table.shape
        self.wall, self.walled = area * replicas, bool(table.min() < 0)
        cells = np.arange(area, dtype=np.int32)
        steps = np.where(table < 0, np.int32(self.wall), table - cells[:, None])
        odd = (steps != steps[area // 2 + int(area**0.5) // 2 - 1]).any(axis=1)
        rare, numbers = np.unique(steps[odd], axis=0, return_inverse=True)
        usual = steps[[odd.argmin()]]
        self._steps = np.concatenate([usual, rare, np.zeros_like(usual)]).astype(np.intp).ravel()
        starts = np.zeros(area, np.min_scalar_type(len(self._steps)))
        starts[odd] = (numbers.ravel() + 1) * directions
        self._starts: Any = aligned_zeros((self.wall + 1,), starts.dtype)
        self._starts[:-1].reshape(replicas, area)[:] = starts
        self._starts[-1] = len(self._steps) - directions

    @property
    def arrays(self) -> "Steps":
        """The table as a loop takes it."""
        return Steps(self._steps, self._starts, self.wall)

    def neighbour(self, cells: Array, directions: Array | int) -> Array:
        """The cells one step away. The two arguments broadcast."""
        found: Array = self._steps.take(self._starts.take(cells) + directions)
        found += cells
        return np.minimum(found, self.wall) if self.walled else found
