"""The cells around a creature, nearest first, in any regular world of cells."""

from typing import TYPE_CHECKING

import numpy as np

from alifekit.core.arrays import Array

if TYPE_CHECKING:
    from alifekit.worlds.cellspace import CellSpace


class Surroundings:
    """One walk to every cell within `reach` steps, other than the start.

    Attributes:
        bearings: The direction in which each of those cells mostly lies. The first wins a tie.
    """

    def __init__(self, space: "CellSpace", steps: Array, reach: int) -> None:
        self._space, self._rings = space, []
        ring, known = [np.zeros(2)], {(0.0, 0.0): np.zeros(2)}
        for _ in range(reach):
            walks, outer = [], []
            for parent, offset in enumerate(ring):
                for direction, step in enumerate(steps):
                    if (key := tuple((offset + step).round(2).tolist())) not in known:
                        known[key] = offset + step
                        walks.append((parent, direction))
                        outer.append(offset + step)
            self._rings.append(np.array(walks).T)
            ring = outer
        units = steps / np.hypot(*steps.T)[:, None]
        self.bearings: Array = (
            (np.array(list(known.values())[1:]) @ units.T).round(4).argmax(axis=1)
        )

    def cells(self, starts: Array) -> Array:
        """The cells around each start, `(cells, n)`. In a tiny wrapping world some come twice."""
        rings = [np.asarray(starts)[None]]
        for parents, directions in self._rings:
            rings.append(self._space.neighbour(rings[-1][parents], directions[:, None]))
        return np.concatenate(rings[1:])
