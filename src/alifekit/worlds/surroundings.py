"""The cells around a creature, nearest first, in any regular world of cells."""

from typing import TYPE_CHECKING

import numpy as np

from alifekit.core.arrays import Array

if TYPE_CHECKING:
    from alifekit.worlds.cellspace import CellSpace


class Surroundings:
    """One shortest walk to every cell within `reach` steps, other than the start.

    Attributes:
        bearings: The direction in which each of those cells mostly lies. The first wins a tie.
        distances: How many steps away each is.
    """

    def __init__(self, space: "CellSpace", steps: Array, reach: int) -> None:
        self._space, self._rings = space, []
        # A walk from one sample cell shows where a small world wraps round onto itself.
        sample, origin = space.area // 2, np.zeros(steps.shape[1])
        ring, reached, known = [(origin, sample)], {sample}, {tuple(origin.tolist())}
        offsets, distances = [], []
        for distance in range(1, reach + 1):
            walks, outer = [], []
            for parent, (offset, cell) in enumerate(ring):
                beside = space.neighbour(np.array([cell]), np.arange(len(steps))).tolist()
                for direction, (step, there) in enumerate(zip(steps, beside, strict=True)):
                    key = tuple((offset + step).round(2).tolist())
                    if key not in known and (there == space.wall or there not in reached):
                        known.add(key)
                        reached.add(there)
                        walks.append((parent, direction))
                        outer.append((offset + step, there))
            if not (ring := outer):
                break
            self._rings.append(np.array(walks).T)
            offsets += [offset for offset, _ in ring]
            distances += [distance] * len(ring)
        units = steps / np.linalg.norm(steps, axis=1)[:, None]
        self.bearings: Array = (np.array(offsets) @ units.T).round(4).argmax(axis=1)
        self.distances: Array = np.array(distances)

    def cells(self, starts: Array) -> Array:
        """The cells around each start, `(cells, n)`, each once. Beyond a wall is `space.wall`."""
        rings = [np.asarray(starts)[None]]
        for parents, directions in self._rings:
            rings.append(self._space.neighbour(rings[-1][parents], directions[:, None]))
        return np.concatenate(rings[1:])
