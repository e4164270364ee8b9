"""The cells around a creature, nearest first, in any regular world of cells."""

from typing import TYPE_CHECKING, Any

import numpy as np

from alifekit.core.primitives import loop, primitive
from alifekit.core.state import Array, weighted_sum
from alifekit.worlds.lattice import Steps, step

if TYPE_CHECKING:
    from alifekit.worlds.cellspace import CellSpace


class CellsInReach:
    """One shortest walk to every cell within `reach` steps, other than the start.

    Attributes:
        shares: The direction in which each of those cells mostly lies, `(directions, cells)`, with
            a tie split evenly. `space.pick` draws one from such odds.
        bearings: The same as one direction for each cell, the first of any that tie.
        distances: How many steps away each is.
    """

    def __init__(self, space: "CellSpace", steps: Array, reach: int) -> None:
        self._space, self._rings = space, []
        # A walk from one sample cell shows where a small world wraps round onto itself.
        sample, origin = space.area // 2, np.zeros(steps.shape[1])
        ring, reached, known = [(origin, sample, 0.0)], {sample}, {tuple(origin.tolist())}
        steps = np.asarray(steps, float)
        numbers: dict[int, int] = {}  # Each cell that is reached from the sample, and its index.
        offsets: list[Any]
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
                        numbers[there] = len(offsets) + len(found)
                        found[key] = walk
                        reached.add(there)
            if not found:
                break
            known.update(found)
            self._rings.append(np.array([walk[1:3] for walk in found.values()]).T)
            ring = [(ring[p][0] + steps[d], there, far) for far, p, d, there in found.values()]
            offsets += [offset for offset, _, _ in ring]
            distances += [distance] * len(ring)
        twins = [one for one in _images(space, steps, numbers, distances) if one[1] not in known]
        ways = np.array([*offsets, *(key for _, key in twins)]).reshape(-1, steps.shape[1])
        alignment = (ways @ (steps / lengths.clip(1e-9)[:, None]).T).round(4)
        best = alignment == alignment.max(axis=1, keepdims=True)
        shares = np.zeros((len(offsets), len(steps)))
        owners = np.array([*range(len(offsets)), *(number for number, _ in twins)], np.intp)
        np.add.at(shares, owners, best / best.sum(axis=1, keepdims=True))
        self.shares: Array = (shares.T / shares.sum(axis=1)).astype(np.float32)
        self.bearings: Array = self.shares.argmax(axis=0)
        self.distances: Array = np.array(distances, int)
        # For each cell, the place of the one before it (the start has 0), and the step from that.
        firsts = np.cumsum([0, 1, *(one.shape[1] for one in self._rings)])
        moved = (one + np.c_[first, 0].T for one, first in zip(self._rings, firsts, strict=False))
        self._tree = tuple(np.hstack([np.zeros((2, 0), int), *moved]))

    def cells(self, starts: Array) -> Array:
        """The cells around each start, `(cells, n)`, each once. Beyond a wall is `space.wall`."""
        rings = [np.asarray(starts)[None]]
        for parents, directions in self._rings:
            rings.append(self._space.neighbour(rings[-1][parents], directions[:, None]))
        return np.concatenate(rings)[1:]

    def odds(self, marked: Array) -> Array:
        """The summed `shares` of the cells in a `(cells, n)` mask, `(directions, n)`."""
        return weighted_sum(self.shares[..., None], marked.astype(np.float32))

    def shares_toward(self, starts: Array, targets: Array) -> Array:
        """The `shares` of each target cell as seen from its start, `(directions, n)`.

        One that no straight walk reaches, as in an uneven world, lies evenly in all directions.
        """
        places = _places(starts, targets, self)
        return np.stack(
            [np.take(np.append(one, 1 / len(self.shares)), places) for one in self.shares]
        )


@loop(results={"places": int}, work={"cells": (int, lambda *given: len(given[2]) + 1)})
def _find_places(
    starts: Array,
    targets: Array,
    parents: Array,
    ways: Array,
    lattice: Steps,
    places: Array,
    cells: Array,
) -> None:
    cells[0] = -1
    for one in range(len(starts)):
        if cells[0] != starts[one]:
            cells[0] = starts[one]
            for place in range(len(ways)):
                cells[place + 1] = step(lattice, cells[parents[place]], ways[place])
        place = 0
        while place < len(ways) and cells[place + 1] != targets[one]:
            place += 1
        places[one] = place


def _compiled_places(starts: Array, targets: Array, around: CellsInReach) -> Array:
    return _find_places(starts, targets, *around._tree, around._space._lattice.arrays)  # type: ignore[no-any-return]


@primitive(_compiled_places)
def _places(starts: Array, targets: Array, around: CellsInReach) -> Array:
    """Each target's place among the `cells` around its start, or else their number."""
    starts, who = np.unique(starts, return_inverse=True)
    cells, span = around.cells(starts), around._space.wall + 1
    keys = (cells + np.arange(len(starts)) * span).ravel()
    likely = np.isin(cells.ravel(), targets).nonzero()[0]
    likely = likely[keys[likely].argsort(kind="stable")]
    at = keys[likely].searchsorted(wanted := who * span + targets)
    is_known = np.append(keys[likely], -1)[at] == wanted
    return np.where(is_known, np.append(likely, 0)[at] // max(len(starts), 1), len(cells))


def _images(
    space: "CellSpace", steps: Array, numbers: dict[int, int], distances: list[int]
) -> list[tuple[int, tuple[float, ...]]]:
    """Every offset at which a shortest walk ends, with its cell's index. Wrapping gives several."""
    ring, found = {((0.0,) * steps.shape[1], space.area // 2)}, []
    for distance in range(1, max(distances, default=0) + 1):
        ring = {
            (tuple((offset + steps[way]).round(2).tolist()), there)
            for offset, cell in ring
            for way, there in enumerate(space.neighbour(np.array([cell]), np.arange(len(steps))))
            if there in numbers and there != space.wall and distances[numbers[there]] == distance
        }
        found += [(numbers[cell], offset) for offset, cell in sorted(ring)]
    return found
