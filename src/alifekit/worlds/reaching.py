"""Which cells are within reach of a cell, and who is on them: the search of a space of cells."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from alifekit.core.primitives import MAX_LISTED, loop, primitive
from alifekit.core.state import Array, Pairs, Search, some
from alifekit.worlds.bins import (
    INDEX,
    Index,
    Sought,
    alone,
    are_own_slots,
    build,
    check_pairs,
    counts,
    gather,
    look_up,
    next_mover,
    occupants,
    refile,
    sought_by,
    unseen,
)
from alifekit.worlds.lattice import Steps, step

if TYPE_CHECKING:
    from alifekit.worlds.cellspace import CellSpace

SHAPES = "walk", "lines", "square"
_WALK, _LINES, _SQUARE = range(3)
_IN_REACH = 2**16  # A loop leaves more cells for one seeker to NumPy.
_FEW = 4096  # So many pairs are sooner compared than sought.
Reached = tuple[Array, Array, Array]  # For each cell, the seeker's index, its number and its steps.


class Box(NamedTuple):
    """The sides of a grid, and whether its edges join."""

    width: int
    height: int
    layers: int
    wrap: bool


class _Ground(NamedTuple):
    lattice: Steps
    directions: int
    under: Array
    passable: Array
    box: Box


def walks(space: "CellSpace", starts: Array, reach: int | Array) -> Reached:
    """The cells within a walk round solid objects, ring by ring, in the order of their finding."""
    # A walk is one number: its start's index times `span`, plus the cell where it ends.
    span, ways = space.wall + 1, np.arange(space.directions)
    rings = [np.arange(len(starts), dtype=np.int64) * span + np.asarray(starts)]
    known = rings[0]
    while len(going := rings[-1]):
        owners, cells = np.divmod(going, span)
        goes = (reach.take(owners) if isinstance(reach, np.ndarray) else reach) >= len(rings)
        if not np.any(goes):
            break
        check_pairs(len(known) + len(going) * len(ways))
        ends = space.neighbour((space.onward(cells) if len(rings) > 1 else cells)[:, None], ways)
        keys = (ends + (going - cells)[:, None])[(ends != space.wall) & np.reshape(goes, (-1, 1))]
        count = len(known)
        known, firsts = np.unique(np.concatenate([known, keys]), return_index=True)
        rings.append(keys[np.sort(firsts[firsts >= count]) - count])
    owners, cells = np.divmod(np.concatenate(rings), span)
    return owners, cells, np.arange(len(rings)).repeat([*map(len, rings)])


def _lines(space: "CellSpace", starts: Array, reach: Array) -> Reached:
    most, ways = int(reach.max(initial=0)), np.arange(space.directions)
    check_pairs(len(starts) * len(ways) * most)
    rings = [starts[:, None]]
    for taken in range(most):
        tips = space.neighbour(space.onward(rings[-1]) if taken else rings[0], ways)
        rings.append(np.where(reach[:, None] > taken, tips, space.wall))
    cells, steps = np.hstack(rings), np.r_[0, np.arange(most).repeat(len(ways)) + 1]
    owners, places = (cells != space.wall).nonzero()
    keys = owners * space.wall + cells[owners, places]  # Lines meet where a world wraps.
    kept = np.sort(np.unique(keys, return_index=True)[1])
    return owners[kept], cells[owners[kept], places[kept]], steps[places[kept]]


def _squares(box: Box, starts: Array, reach: Array) -> Reached:
    most, sides = int(reach.max(initial=0)), box[2::-1]
    spans = [_span(most, side, box.wrap) for side in sides]
    check_pairs(len(starts) * int(np.prod([high + 1 - low for low, high in spans])))
    offsets = np.mgrid[tuple(slice(low, high + 1) for low, high in spans)].reshape(3, -1)
    steps, unit = abs(offsets).max(axis=0), box.width * box.height * box.layers
    cells, kept = starts[:, None] // unit * unit, steps <= reach[:, None]
    for side, offset in zip(sides, offsets, strict=True):
        unit //= side
        if side > 1:
            there = (starts // unit % side)[:, None] + offset
            kept &= box.wrap | ((there >= 0) & (there < side))
            cells = cells + there % side * unit
    owners, places = kept.nonzero()
    return owners, cells[kept], steps[places]


def _span(reach: int, side: int, wrap: bool) -> tuple[int, int]:
    """The least and the greatest offset along one side, such that no cell comes twice."""
    if wrap:
        return -min(reach, (side - 1) // 2), min(reach, side // 2)
    return -min(reach, side - 1), min(reach, side - 1)


def _walk(cell: int, reach: int, ground: _Ground, marks: Array, queue: Array, steps: Array) -> int:
    """Lists and marks the cells within reach, and returns their number."""
    queue[0], steps[0], marks[cell], first, last = cell, 0, True, 0, 1
    while first < last and steps[first] < reach:
        here, taken = queue[first], steps[first] + 1
        for way in range(ground.directions if not first or _is_open(ground, here) else 0):
            there = np.uint64(step(ground.lattice, here, way))
            queue[last], steps[last] = there, taken
            last += not marks[there] and last < len(queue) - 1
            marks[there] = True
        first += 1
    return last


def _look(cell: int, reach: int, ground: _Ground, marks: Array, queue: Array, steps: Array) -> int:
    """Like `_walk`, along straight lines. The end of `queue` has their tips."""
    queue[0], steps[0], marks[cell], last = cell, 0, True, 1
    tips = queue[len(queue) - ground.directions :]
    tips[:] = cell
    for taken in range(reach):
        for way in range(ground.directions):
            here = tips[way] if not taken or _is_open(ground, tips[way]) else ground.lattice.wall
            tips[way] = there = step(ground.lattice, here, way)
            queue[last], steps[last] = there, taken + 1
            last += not marks[there] and last < len(queue) - ground.directions - 1
            marks[there] = True
    return last


def _is_open(ground: _Ground, cell: int) -> Any:
    return ground.passable[ground.under[np.uint64(cell)]]


def _square(cell: int, reach: int, box: Box, queue: Array, steps: Array) -> int:
    """Like `_walk`, for a square, which needs no marks."""
    (width, height, layers, wrap), last = box, 0
    line = np.int64(np.uint32(cell) // np.uint32(width))  # Narrow numbers divide the faster.
    sheet = np.int64(np.uint32(line) // np.uint32(height))
    x, y, z = cell - line * width, line - sheet * height, sheet % layers if layers > 1 else 0
    left, right = _clipped(x, reach, width, wrap)
    up, down = _clipped(y, reach, height, wrap)
    low, high = _clipped(z, reach, layers, wrap)
    if (right + 1 - left) * (down + 1 - up) * (high + 1 - low) > len(queue):
        return len(queue)
    for dz in range(low, high + 1):
        for dy in range(up, down + 1):
            first = sheet - z + _around(z + dz, layers)
            first = (first * height + _around(y + dy, height)) * width
            for dx in range(left, right + 1):
                queue[np.uint64(last)] = first + _around(x + dx, width)
                steps[np.uint64(last)], last = max(abs(dx), abs(dy), abs(dz)), last + 1
    return last


def _clipped(at: Any, reach: int, side: int, wrap: bool) -> tuple[int, int]:
    low, high = _span(reach, side, wrap)
    return (low, high) if wrap else (max(low, -at), min(high, side - 1 - at))


def _around(at: Any, side: int) -> Any:
    return at + side * (at < 0) - side * (at >= side)


def _room(*arguments: Any) -> int:
    ground = next(one for one in arguments if isinstance(one, _Ground))
    return min(ground.lattice.wall, _IN_REACH) + ground.directions + 2


@loop(
    results=dict.fromkeys(("owners", "seekers", "others", "gaps"), int),
    work=INDEX
    | {"marks": (bool, lambda *given: given[-1].lattice.wall + 1)}
    | {"queue": (int, _room), "steps": (int, _room)},
    checked=False,
    lists=True,
)
def _list_on_cells(
    origins: Array,
    rows: Array,
    reaches: Array,
    lots: Array,
    shape: int,
    of_cells: bool,
    cells: Array,
    sought: Sought,
    ground: _Ground,
    owners: Array,
    seekers: Array,
    others: Array,
    gaps: Array,
    total: Array,
    notes: Array,
    table: Array,
    bins: Array,
    pool: Array,
    homes: Array,
    met: Array,
    marks: Array,
    queue: Array,
    steps: Array,
) -> bool:
    index, found, end, total[0] = Index(notes, table, bins, pool, homes), 0, len(owners) - 1, 0
    size = len(sought.among) if sought.is_some else len(cells)
    if not len(origins) or not (size or of_cells):
        return False
    news = 0 if of_cells else unseen(index, sought)
    while news > 0:
        row = next_mover(index, sought)
        news = news - 1 if refile(index, row, cells[row]) else -1
    if news:
        for one in range(size):
            homes[one] = cells[sought.among[one] if sought.is_some else one]
        build(index, sought, size, ground.lattice.wall + 1, True)
    marks[ground.lattice.wall], is_plain, is_alone = True, are_own_slots(index), alone(index)
    for one in range(len(origins)):
        cell, reach, own = origins[one], reaches[one], rows[one]
        if shape == _SQUARE:
            last = _square(cell, reach, ground.box, queue, steps)
        elif shape == _LINES:
            last = _look(cell, reach, ground, marks, queue, steps)
        else:
            last = _walk(cell, reach, ground, marks, queue, steps)
        if last > _IN_REACH or found > MAX_LISTED:
            marks[:] = False
            return True
        for cell in queue[: 0 if shape == _SQUARE else last]:
            marks[np.uint64(cell)] = False
        first, held = found, 0
        if of_cells:
            for near in range(last):
                pair, found = np.uint64(min(found, end)), found + 1
                others[pair], gaps[pair] = queue[near], steps[near]
        else:  # The bins are listed first, since no branch can foresee which cells are taken.
            for near in range(np.uint64(last)):
                key = queue[near]
                place = table[np.uint64(key)] - 1 if is_plain else look_up(index, key)
                queue[np.uint64(held)], steps[np.uint64(held)] = place, steps[near]
                held += place >= 0
        for near in range(np.uint64(held if is_alone else 0)):
            row, pair = queue[near], np.uint64(min(found, end))
            others[pair], gaps[pair] = row, steps[near]
            found += counts(sought, np.uint64(row), own)
        for near in range(np.uint64(0 if is_alone else held)):
            for row in met[: gather(index, sought, queue[near], lots[one], met, 0)]:
                pair = np.uint64(min(found, end))
                others[pair], gaps[pair] = row, steps[near]
                found += counts(sought, np.uint64(row), own)
        for entry in range(np.uint64(min(first, end)), np.uint64(min(found, end))):
            owners[entry], seekers[entry] = one, own
    total[0] = found + (found > end)
    return found > end


def _compiled(space: "CellSpace", search: Search) -> Pairs:
    kind, reach = search.target, _steps(space, search)
    if kind is None:
        cells = np.zeros(1, np.int64)
        sought = Sought(cells, False, cells, 0, False, False, False, cells, False)
    else:
        cells, sought = kind.table["cell"], sought_by(search, kind, space.moves)
    box = space.box or Box(1, 1, 1, False)
    ground = _Ground(space._lattice.arrays, space.directions, space._under, space._passable, box)
    lots = search.reach if search.lots is None else search.lots
    given = search.places, search.rows, reach, lots, SHAPES.index(search.shape), kind is None
    return Pairs(*_list_on_cells(*given, cells, sought, ground))


def _steps(space: "CellSpace", search: Search) -> Array:
    """Each one's reach in whole steps, and no more than could matter."""
    most = max(space.box[:3]) if space.box and search.shape == "square" else space.area
    return np.minimum(search.reach, most).astype(np.int64)


@primitive(_compiled)
def find_on_cells(space: "CellSpace", search: Search) -> Pairs:
    """`Space.find_neighbours` for cells."""
    starts, reach = search.places, _steps(space, search)
    if not len(starts) or _are_far_apart(space, search, reach):
        return Pairs(*np.zeros((4, 0), np.int64))
    if search.shape == "square" and space.box:
        owners, cells, steps = _squares(space.box, starts, reach)
    elif search.shape == "lines":
        owners, cells, steps = _lines(space, starts, reach)
    else:
        found = walks(space, starts, reach)
        owners, cells, steps = np.array(found)[:, found[0].argsort(kind="stable")]
    if search.target is not None:
        keys = search.target.table["cell"]
        keys = keys if search.among is None else keys.take(search.among)
        which, cells = occupants(search, keys, cells, owners)
        owners, steps = owners.take(which), steps.take(which)
    return Pairs(owners, search.rows.take(owners), cells, steps)


def _are_far_apart(space: "CellSpace", search: Search, reach: Array) -> bool:
    """Whether a few on a grid plainly cannot reach the few whom they seek, as mates mostly."""
    if space.box is None or (among := search.among) is None or len(among) * len(reach) > _FEW:
        return False
    width, height = space.box[:2]
    starts, ends = search.places[:, None], search.target.table["cell"].take(among)
    across, down = (starts - ends) % width, (starts // width - ends // width) % height
    steps = np.maximum(np.minimum(across, width - across), np.minimum(down, height - down))
    is_near = steps <= reach[:, None]  # Walls and layers only make a way longer.
    return not some(is_near & (search.rows[:, None] != among) if search.skips_self else is_near)
