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
        shares: The same as `(directions, cells)`, with a tie split evenly.
        distances: How many steps away each is.
    """

    def __init__(self, space: "CellSpace", steps: Array, reach: int) -> None:
        self._space, self._rings = space, []
        # A walk from one sample cell shows where a small world wraps round onto itself.
        sample, origin = space.area // 2, np.zeros(steps.shape[1])
        ring, reached, known = [(origin, sample, 0.0)], {sample}, {tuple(origin.tolist())}
        offsets, distances, lengths = [], [], np.linalg.norm(steps, axis=1)
        for distance in range(1, reach + 1):
            # Of the walks to a cell, the straightest, since it is the last to touch a wall.
            found: dict[tuple[float, ...], tuple[float, int, int, int]] = {}
            for parent, (offset, cell, length) in enumerate(ring):
                beside = space.neighbour(np.array([cell]), np.arange(len(steps))).tolist()
                for direction, there in enumerate(beside):
                    key = tuple((offset + steps[direction]).round(2).tolist())
                    walk = round(length + lengths[direction], 3), parent, direction, there
                    if key in found:
                        found[key] = min(found[key], walk)
                    elif key not in known and (there == space.wall or there not in reached):
                        found[key] = walk
                        reached.add(there)
            if not found:
                break
            known.update(found)
            self._rings.append(np.array([walk[1:3] for walk in found.values()]).T)
            ring = [(ring[p][0] + steps[d], there, far) for far, p, d, there in found.values()]
            offsets += [offset for offset, _, _ in ring]
            distances += [distance] * len(ring)
        alignment = (np.array(offsets) @ (steps / lengths[:, None]).T).round(4).T
        best = alignment == alignment.max(axis=0)
        self.bearings: Array = best.argmax(axis=0)
        self.shares: Array = (best / best.sum(axis=0)).astype(np.float32)
        self.distances: Array = np.array(distances)

    def cells(self, starts: Array) -> Array:
        """The cells around each start, `(cells, n)`, each once. Beyond a wall is `space.wall`."""
        rings = [np.asarray(starts)[None]]
        for parents, directions in self._rings:
            rings.append(self._space.neighbour(rings[-1][parents], directions[:, None]))
        return np.concatenate(rings[1:])
