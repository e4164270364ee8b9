"""Walking distance in any world of cells: the fewest steps, going round solid objects."""

from typing import TYPE_CHECKING

import numpy as np

from alifekit.core.state import Array
from alifekit.worlds.spans import spanned

if TYPE_CHECKING:
    from alifekit.worlds.cellspace import CellSpace


_FEW = 20_000


def walks(space: "CellSpace", starts: Array, reach: int) -> tuple[Array, Array, Array]:
    """See `CellSpace.walks`."""
    # A walk is one number: its start's index times `span`, plus the cell where it ends.
    span, ways = space.wall + 1, np.arange(space.directions)[:, None]
    rings = [np.arange(len(starts), dtype=np.int64) * span + np.asarray(starts)]
    known = rings[0]
    for step in range(reach):
        cells = rings[-1] % span
        ends = space.neighbour(space.onward(cells) if step else cells, ways)
        keys = np.sort((ends + (rings[-1] - cells))[ends != space.wall])
        fresh = known.take(known.searchsorted(keys), mode="clip") != keys
        fresh[1:] &= keys[1:] != keys[:-1]
        rings.append(keys[fresh])
        known = np.sort(np.concatenate([known, rings[-1]]), kind="stable")
    owners, cells = np.divmod(np.concatenate(rings), span)
    return owners, cells, np.arange(len(rings)).repeat([*map(len, rings)])


def pairs(
    space: "CellSpace", origins: Array, reach: int, rng: np.random.Generator | None = None
) -> Array:
    """Every two of `origins` of which either can walk to the other, in order, `(2, pairs)`.

    Given `rng`, each gets only a sample of those on a cell where there is a throng.
    """
    count, ways = len(origins), np.arange(space.directions)[:, None]
    if count < 2:
        return np.zeros((2, 0), np.intp)
    if count * count * space.directions**reach <= _FEW:  # Then it is quicker to try every walk.
        ends = [origins]
        for step in range(reach):
            ends.append(space.neighbour(space.onward(ends[-1]) if step else origins, ways).ravel())
        near = (np.concatenate(ends).reshape(-1, count, 1) == origins).any(axis=0)
        found = np.array((near | near.T).nonzero())
        return found[:, found[0] < found[1]]
    owners, cells, _ = walks(space, origins, reach)
    order = origins.argsort(kind="stable")
    starts, stops = (origins[order].searchsorted(cells, side) for side in ("left", "right"))
    which, places = spanned(starts, stops, rng)
    owners, others = owners[which], order[places]
    keys = np.minimum(owners, others) * len(origins) + np.maximum(owners, others)
    return np.array(np.divmod(np.unique(keys[owners != others]), max(len(origins), 1)))
