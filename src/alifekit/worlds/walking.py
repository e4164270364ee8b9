"""Walking distance in any world of cells: the fewest steps, going round solid objects."""

from typing import TYPE_CHECKING, Any

import numpy as np

from alifekit.core.primitives import loop, numpy_only, primitive
from alifekit.core.state import CONTEST, Array, Batch, losers_among, mark_losers, offer, paired
from alifekit.worlds.lattice import Steps, step
from alifekit.worlds.spans import THRONG, spanned

if TYPE_CHECKING:
    from alifekit.worlds.cellspace import CellSpace


_FEW = 20_000
_IN_REACH, _LONGEST = 4096, 1000  # A loop leaves more cells, or a longer stride, to NumPy.


def walks(space: "CellSpace", starts: Array, reach: int) -> tuple[Array, Array, Array]:
    """Every cell within `reach` steps of each start: the start's index, the cell and the steps."""
    # A walk is one number: its start's index times `span`, plus the cell where it ends.
    span, ways = space.wall + 1, np.arange(space.directions)[:, None]
    rings = [np.arange(len(starts), dtype=np.int64) * span + np.asarray(starts)]
    known = rings[0]
    for taken in range(reach):
        cells = rings[-1] % span
        ends = space.neighbour(space.onward(cells) if taken else cells, ways)
        keys = np.sort((ends + (rings[-1] - cells))[ends != space.wall])
        fresh = known.take(known.searchsorted(keys), mode="clip") != keys
        fresh[1:] &= keys[1:] != keys[:-1]
        rings.append(keys[fresh])
        known = np.sort(np.concatenate([known, rings[-1]]), kind="stable")
    owners, cells = np.divmod(np.concatenate(rings), span)
    return owners, cells, np.arange(len(rings)).repeat([*map(len, rings)])


def _walk(
    cell: int,
    reach: int,
    directions: int,
    lattice: Steps,
    under: Array,
    passable: Array,
    marks: Array,
    queue: Array,
) -> int:
    """Lists the cells within reach in `queue`, and inverts their `marks`. Returns their number."""
    queue[0], marks[cell], first, last = cell, ~marks[cell], 0, 1
    for distance in range(reach):
        ring, first = queue[first:last], last
        for here in ring:
            for way in range(directions if not distance or passable[under[here]] else 0):
                there = step(lattice, here, way)
                if marks[there] >= 0 and there != lattice.wall and last < len(queue):
                    marks[there], queue[last], last = ~marks[there], there, last + 1
    return last


def _cells_of(*arguments: Any) -> int:
    return next(one for one in arguments if isinstance(one, Steps)).wall + 1


@loop(
    results={"found": int},
    work={"links": (np.int32, 1), "mates": (np.int32, 1), "lowest": (float, 1)}
    | {"firsts": (np.int32, _cells_of), "queue": (int, lambda *_: _IN_REACH)},
    checked=False,
)
def _match_on_cells(
    origins: Array,
    rows: Array,
    lots: Array,
    sides: Array,
    reach: int,
    directions: int,
    lattice: Steps,
    under: Array,
    passable: Array,
    found: Array,
    links: Array,
    mates: Array,
    lowest: Array,
    firsts: Array,
    queue: Array,
) -> bool:
    """Those on a cell are a chain, which begins at one less than its entry in `firsts`.

    It falls back in a throng.
    """
    fails = False
    for one, cell in enumerate(origins):
        links[one], firsts[cell], mates[one], lowest[one] = firsts[cell], one + 1, -1, 1
    for one, cell in enumerate(origins[: len(origins) if len(origins) > 1 else 0]):
        last = _walk(cell, reach, directions, lattice, under, passable, firsts, queue)
        fails |= last == len(queue)
        for reached in queue[:last]:
            other = firsts[reached] = ~firsts[reached]
            crowd = 0
            while other and not fails:
                if other - 1 != one:
                    offer(one, other - 1, lots, sides, mates, lowest)
                other, crowd = links[other - 1], crowd + 1
                fails = crowd > THRONG
    for cell in origins:
        firsts[cell] = 0
    paired(rows, lots, sides, mates, found)
    return fails


@loop(
    results={"counts": int},
    work={
        "marks": (np.int32, _cells_of),
        "totals": (np.int32, _cells_of),
        "queue": (int, lambda *_: _IN_REACH),
    },
    checked=False,
)
def _count_reaching(
    cells: Array,
    chosen: Array,
    reach: int,
    directions: int,
    lattice: Steps,
    under: Array,
    passable: Array,
    counts: Array,
    marks: Array,
    totals: Array,
    queue: Array,
) -> bool:
    fails = False
    for cell in cells:
        totals[cell] = 0
    for one, cell in enumerate(cells):
        last = (
            _walk(cell, reach, directions, lattice, under, passable, marks, queue)
            if chosen[one]
            else 0
        )
        fails |= last == len(queue)
        for reached in queue[:last]:
            marks[reached], totals[reached] = 0, totals[reached] + 1
    for one, cell in enumerate(cells):
        counts[one] = totals[cell] - chosen[one]
    return fails


def _compiled_reaching(space: "CellSpace", cells: Array, chosen: Array, reach: int) -> Any:
    grid = space.directions, space._lattice.arrays, space._under, space._passable
    return _count_reaching(cells, chosen, reach, *grid)


@primitive(_compiled_reaching)
def reaching(space: "CellSpace", cells: Array, chosen: Array, reach: int) -> Array:
    """For each creature's cell, how many others of the `chosen` can walk to it."""
    reached = np.sort(walks(space, cells[chosen], reach)[1])
    counts: Array = reached.searchsorted(cells, "right") - reached.searchsorted(cells) - chosen
    return counts


def compiled_match(space: "CellSpace", batch: Batch, reach: int, sides: Array, rng: Any) -> Array:
    """The compiled form of `Space.match` for cells."""
    given = space.places(batch), np.array(batch.rows), rng.random(len(batch)), sides, reach
    grid = space.directions, space._lattice.arrays, space._under, space._passable
    found: Array = _match_on_cells(*given, *grid)
    return found


def pairs(space: "CellSpace", origins: Array, reach: int, rng: np.random.Generator | None) -> Array:
    """Every two of `origins` of which either can walk to the other, in order, `(2, pairs)`.

    Given `rng`, each gets only a sample of those on a cell where there is a throng.
    """
    numpy_only("it lists pairs of neighbours")
    count, ways = len(origins), np.arange(space.directions)[:, None]
    if count < 2:
        return np.zeros((2, 0), np.intp)
    if count * count * space.directions**reach <= _FEW:  # Then it is quicker to try every walk.
        ends = [origins]
        for taken in range(reach):
            ends.append(space.neighbour(space.onward(ends[-1]) if taken else origins, ways).ravel())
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


@loop(
    results={"cells": int, "steps": int},
    work={"going": (int, 1), "wanted": (int, 1), "lost": (bool, 1), **CONTEST},
    borrows="top",
)
def _stride(
    starts: Array,
    ways: Array,
    limits: Array,
    lattice: Steps,
    top: Array,
    under: Array,
    passable: Array,
    rng: Any,
    cells: Array,
    steps: Array,
    going: Array,
    wanted: Array,
    lost: Array,
    slots: Array,
    firsts: Array,
    lots: Array,
) -> bool:
    count = len(starts)
    for row in range(count):
        going[row], cells[row], steps[row] = row, starts[row], 0
        if limits[row] > _LONGEST:
            return True
    kind = top[starts[0]] if count else 0
    while count:
        for one in range(count):
            wanted[one] = step(lattice, cells[going[one]], ways[going[one]])
        mark_losers(wanted[:count], rng, lost, slots, firsts, lots)
        for one in range(count):
            lost[one] |= not passable[top[wanted[one]]]
        tried, count = count, 0
        for one, row in enumerate(going[:tried]):
            if not lost[one]:
                top[cells[row]], top[wanted[one]] = under[cells[row]], kind
                cells[row], steps[row], going[count] = wanted[one], steps[row] + 1, row
                count += steps[row] < limits[row]
    for cell in cells:
        top[cell] = under[cell]
    for cell in starts:
        top[cell] = kind
    return False


@primitive(_stride)
def strides(
    starts: Array,
    ways: Array,
    limits: Array,
    lattice: Steps,
    top: Array,
    under: Array,
    passable: Array,
    rng: np.random.Generator,
) -> Any:
    """The cells that runners of one kind reach, and their steps. It leaves `top` as it was."""
    cells, steps, going = starts.copy(), np.zeros(len(starts), int), np.arange(len(starts))
    kind = top.take(starts[:1])
    while len(going):
        wanted = step(lattice, cells[going], ways[going])
        moved = passable.take(top.take(wanted))
        moved[losers_among(wanted, rng)] = False
        going, left = going[moved], cells[going[moved]]
        top[left], top[wanted[moved]], cells[going] = under.take(left), kind, wanted[moved]
        steps[going] += 1
        going = going[steps[going] < limits[going]]
    top[cells] = under.take(cells)
    top[starts] = kind
    return cells, steps
