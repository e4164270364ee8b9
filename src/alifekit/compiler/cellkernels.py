"""The twins, as plain loops, of the steps in which creatures meet on cells.

They draw the same random numbers as `CellSpace`, in the same order. Each checks the numbers that
it indexes with, unless a traced task has, since a plugin can write anything to a column.
"""

from __future__ import annotations

from alifekit.compiler.llvm import DONE, PYTHON, SKIP
from alifekit.compiler.pointers import (
    Bytes,
    Ints,
    Kernel,
    Words,
    bytes_at,
    call_for_float,
    call_for_int,
    helper,
    inline,
    ints_at,
    shorts_at,
    words_at,
)
from alifekit.core.engine.turn import PLACE
from alifekit.core.state.objects import NEVER
from alifekit.worlds.cellspace import DRAWS, GROUND, ROUNDS

# The words of a kind of object. `LIFTS` counts the entries of its `_leaving`.
SIZE, LEAVING, LIFTS, WAITING, SOONEST, CHANGED, ROOM, CAPACITY = range(8)


@helper
def _contest(keys: Words, count: int, marks: Ints, bits: Words, lost: Bytes, order: Words) -> int:
    """The twin of `CellSpace._contest`. It marks the losers, and says whether there are any."""
    for claim in range(count):
        marks[keys[claim]], lost[claim] = claim, 0
    rivals = 0
    for claim in range(count):
        holder = marks[keys[claim]]
        if holder != claim:
            lost[claim], lost[holder], rivals = 1, 1, 1
    if not rivals:
        return 0
    rivals = 0
    for claim in range(count):
        order[rivals] = claim
        rivals += lost[claim]
    for last in range(rivals - 1, 0, -1):  # As `Generator.shuffle` does.
        mask, other = last, last + 1
        for shift in (1, 2, 4, 8, 16):
            mask |= mask >> shift
        while other > last:
            other = call_for_int(bits[2], (bits[0],)) & mask
        order[last], order[other] = order[other], order[last]
    for rival in range(rivals):
        marks[keys[order[rival]]] = order[rival]
    for rival in range(rivals):
        lost[order[rival]] = marks[keys[order[rival]]] != order[rival]
    return 1


@Kernel
def claim(
    turns: Words,
    turn_count: int,
    cells: int,
    underfoot: int,
    marks: Ints,
    bits: Words,
    keys: Words,
    rows: Words,
    order: Words,
    lost: Bytes,
) -> int:
    """The twin of `acting.claim`. `turns` has the eight words of each that are unpacked here."""
    count = 0
    for turn in range(0, 8 * turn_count, 8):
        codes, places = words_at(turns[turn + 1]), words_at(turns[turn + 2])
        claims, code_count = bytes_at(turns[turn + 3]), turns[turn + 4]
        for row in range(words_at(turns[turn])[0]):
            code, place = codes[row], places[row]
            if (code < 0) | (code >= code_count) | (place < 0) | (place >= cells):
                return PYTHON
            keys[count] = 2 * place + (claims[code] == PLACE) if underfoot else place
            rows[count] = row
            count += claims[code] != 0
        turns[turn + 7] = count
    if _contest(keys, count, marks, bits, lost, order):
        start = 0
        for turn in range(0, 8 * turn_count, 8):
            for one in range(start, turns[turn + 7]):
                if lost[one]:
                    bytes_at(turns[turn + 5])[rows[one]] = 0  # Its route.
                    bytes_at(turns[turn + 6])[rows[one]] = 0  # Its success.
            start = turns[turn + 7]
    return DONE


@Kernel
def contest(
    size: Words,
    mask: Bytes,
    cells: Words,
    cell_count: int,
    marks: Ints,
    bits: Words,
    keys: Words,
    order: Words,
    lost: Bytes,
) -> int:
    """Marks those of a mask who lose the draw for a cell that others want too."""
    count = 0
    for row in range(size[0]):
        if mask[row]:
            if not 0 <= cells[row] < cell_count:
                return PYTHON
            keys[count] = cells[row]
            count += 1
    _contest(keys, count, marks, bits, lost, order)
    for row in range(size[0] - 1, -1, -1):
        count -= mask[row]
        lost[row] = lost[count] if mask[row] else 0
    return DONE


@Kernel
def move(
    size: Words,
    moved: Bytes,
    old: Words,
    new: Words,
    top: Bytes,
    under: Bytes,
    underfoot: int,
    kind: int,
    rows: Words,
) -> int:
    """What `CellSpace.move` does to the grid."""
    count = 0
    for row in range(size[0]):
        rows[count] = row
        count += moved[row]
    for one in range(count):
        top[old[rows[one]]] = under[old[rows[one]]] if underfoot else GROUND
    for one in range(count):
        top[new[rows[one]]] = kind
    return DONE


@Kernel
def lift(
    size: Words,
    mask: Bytes,
    rows: Words,
    cells: Words,
    dues: Words,
    one_due: int,
    state: Words,
    leaving: Words,
    pending: Words,
    top: Bytes,
    under: Bytes,
    underfoot: int,
    kind: int,
) -> int:
    """The twin of `ObjectKind._lift`, for objects that are all still on the grid.

    `leaving` has three words for each: its row, the tick due, and the number of its lift, which is
    negative if each object of that lift had its own tick.
    """
    count, lifts = state[LEAVING], state[LIFTS] + 1
    for row in range(size[0]):
        if mask[row] and count < state[CAPACITY]:
            under[cells[row]] = GROUND
            if not underfoot or top[cells[row]] == kind:
                top[cells[row]] = GROUND
            leaving[3 * count], leaving[3 * count + 1] = rows[row], dues[row]
            leaving[3 * count + 2] = lifts if one_due else -lifts
            count += 1
    if count > state[LEAVING]:
        pending[0] += state[LEAVING] == 0
        state[LEAVING], state[LIFTS] = count, lifts
    return DONE


@helper
def _reserve(
    replicas: Words, count: int, cells: Words, left: Words, grid: Words, bits: Words, kind: int
) -> bool:
    """The twin of `CellSpace.reserve`. Where that would scan the grid, this changes nothing."""
    top, marks, area = bytes_at(grid[0]), ints_at(grid[3]), grid[4]
    state = words_at(bits[0])
    kept = words_at(state[0])[0], words_at(state[0])[1], state[1]
    for one in range(count):
        left[one], cells[one] = one, -1
    waiting = count
    for _ in range(ROUNDS):
        for one in range(waiting):
            start, found = replicas[left[one]] * area, -1
            for _ in range(DRAWS):
                cell = start + int(call_for_float(bits[3], (bits[0],)) * area)
                if found < 0 and top[cell] == GROUND:
                    found, marks[cell] = cell, one
            cells[left[one]] = found
        tried, waiting = waiting, 0
        for one in range(tried):
            cell = cells[left[one]]
            if cell >= 0 and marks[cell] == one:
                top[cell] = kind
            else:
                cells[left[one]], left[waiting] = -1, left[one]
                waiting += 1
    if waiting:
        words_at(state[0])[0], words_at(state[0])[1], state[1] = kept
        for one in range(count):
            if cells[one] >= 0:
                top[cells[one]] = GROUND
    return waiting == 0


@helper
def _set_row(blocks: Words, capacity: int, row: int, source: int) -> None:
    """Copies a row of a table, or gives it the defaults if `source` is -1.

    `blocks` has their number, and then for each its address, rows, item size and defaults.
    """
    for block in range(1, 4 * blocks[0], 4):
        step = blocks[block + 2]
        for line in range(blocks[block + 1]):
            start = blocks[block] + line * capacity * step
            given = blocks[block + 3] + line * step if source < 0 else start + source * step
            if step == 8:
                words_at(start)[row] = words_at(given)[0]
            else:
                for byte in range(step):
                    bytes_at(start)[row * step + byte] = bytes_at(given)[byte]


@Kernel
def regrow(
    state: Words,
    tick: Words,
    pending: Words,
    leaving: Words,
    waiting: Words,
    blocks: Words,
    replica: Words,
    cell: Words,
    grid: Words,
    bits: Words,
    kind: int,
    replicas: Words,
    cells: Words,
    left: Words,
) -> int:
    """The twin of `ObjectKind._settle`. If it hands over halfway, that can go on from there.

    `grid` has the addresses of `_top`, `_under`, `_object_row` and `_scratch`, the area and the
    number of replicas. `waiting` has two words for each object: the tick due, and its replica.
    """
    under, object_row, capacity = bytes_at(grid[1]), ints_at(grid[2]), state[CAPACITY]
    count = state[LEAVING]
    if count:
        for one in range(count):
            replicas[one] = replica[leaving[3 * one]]
            if not 0 <= replicas[one] < grid[5]:
                return PYTHON
        if state[LIFTS] == 1 and leaving[2] > 0 and leaving[1] == tick[0]:
            if not _reserve(replicas, count, cells, left, grid, bits, kind):
                return PYTHON
            for one in range(count):
                row = leaving[3 * one]
                _set_row(blocks, capacity, row, -1)
                replica[row], cell[row] = replicas[one], cells[one]
                under[cells[one]], object_row[cells[one]] = kind, row
        else:
            size = state[SIZE] - count
            for row in range(size, state[SIZE]):
                if not 0 <= cell[row] < grid[4] * grid[5]:
                    return PYTHON
            if state[WAITING] + count > state[ROOM]:
                return PYTHON
            holes = 0
            for one in range(count):
                cells[one] = 1  # Whether the row `size + one` stays.
            for one in range(count):
                row, due = leaving[3 * one], leaving[3 * one + 1]
                if due != NEVER:
                    waiting[2 * state[WAITING]], waiting[2 * state[WAITING] + 1] = (
                        due,
                        replicas[one],
                    )
                    state[WAITING], state[SOONEST] = state[WAITING] + 1, min(state[SOONEST], due)
                if row >= size:
                    cells[row - size] = 0
                else:
                    left[holes], holes = row, holes + 1
            _sort(left, holes)
            mover = 0
            for hole in range(holes):
                while not cells[mover]:
                    mover += 1
                _set_row(blocks, capacity, left[hole], size + mover)
                object_row[cell[left[hole]]], mover = left[hole], mover + 1
            state[SIZE], state[CHANGED] = size, 1
        state[LEAVING] = state[LIFTS] = 0
        pending[0] -= 1
    if state[SOONEST] <= tick[0]:
        count = 0
        for one in range(state[WAITING]):
            if waiting[2 * one] <= tick[0]:
                if state[SIZE] + count == capacity or not 0 <= waiting[2 * one + 1] < grid[5]:
                    return PYTHON
                replicas[count], count = waiting[2 * one + 1], count + 1
        if not _reserve(replicas, count, cells, left, grid, bits, kind):
            return PYTHON
        for one in range(count):
            row = state[SIZE] + one
            _set_row(blocks, capacity, row, -1)
            replica[row], cell[row] = replicas[one], cells[one]
            under[cells[one]], object_row[cells[one]] = kind, row
        kept, state[SOONEST] = 0, 1 << 62
        for one in range(state[WAITING]):
            due = waiting[2 * one]
            if due > tick[0]:
                waiting[2 * kept], waiting[2 * kept + 1] = due, waiting[2 * one + 1]
                kept, state[SOONEST] = kept + 1, min(state[SOONEST], due)
        state[SIZE], state[WAITING], state[CHANGED] = state[SIZE] + count, kept, 1
    return DONE


@helper
def _sort(values: Words, count: int) -> None:
    gap = count
    while gap > 1:  # Shell's sort, which needs no memory.
        gap = max(gap * 5 // 11, 1)
        for one in range(gap, count):
            value, place = values[one], one
            while place >= gap and values[place - gap] > value:
                values[place], place = values[place - gap], place - gap
            values[place] = value


@inline
def _start(starts: int, step: int, cell: int) -> int:
    if step == 1:
        return int(bytes_at(starts)[cell])
    return int(shorts_at(starts)[cell]) if step == 2 else int(ints_at(starts)[cell])


@Kernel
def no_pairs(
    size: Words,
    mask: Bytes,
    cells: Words,
    reach: int,
    steps: Words,
    starts: int,
    step: int,
    directions: int,
    wall: int,
    under: Bytes,
    passable: Bytes,
    marks: Bytes,
    queue: Words,
    room: int,
) -> int:
    """Hands over to Python if `walking.pairs` would find any. `marks` are 0 before and after."""
    code = DONE
    for row in range(size[0]):
        if mask[row] and not 0 <= cells[row] < wall:
            return PYTHON
    for row in range(size[0]):
        if mask[row]:
            code, marks[cells[row]] = PYTHON if marks[cells[row]] else code, 1  # Someone's home.
    for row in range(size[0]):
        if code == DONE and mask[row]:
            queue[0], first, last = cells[row], 0, 1
            marks[cells[row]] |= 2  # Reached by this walk.
            for distance in range(reach):
                ring, first = range(first, last), last
                for one in ring:
                    here = queue[one]
                    for way in range(directions if not distance or passable[under[here]] else 0):
                        there = min(here + steps[_start(starts, step, here) + way], wall)
                        if marks[there] == 1 or last == room:
                            code = PYTHON
                        elif marks[there] == 0 and there != wall:
                            marks[there], queue[last], last = 2, there, last + 1
            for one in range(last):
                marks[queue[one]] &= 1
    for row in range(size[0]):
        if mask[row]:
            marks[cells[row]] = 0
    return code


@Kernel
def rows_at(
    size: Words,
    mask: Bytes,
    places: Words,
    their_size: Words,
    cells: Words,
    wall: int,
    marks: Ints,
    rows: Words,
) -> int:
    """The twin of `CellSpace.rows_at`, for a population."""
    marked = False
    for row in range(size[0]):
        if mask[row]:
            for other in range(0 if marked else their_size[0]):
                if not 0 <= cells[other] <= wall:
                    return PYTHON
                marks[cells[other]] = other
            if not 0 <= places[row] <= wall:
                return PYTHON
            rows[row], marked = marks[places[row]], True
    return DONE


@Kernel
def unsettled(state: Words, tick: Words, unusual: Words) -> int:
    """Skips a kind of object that has nothing to settle, and hands over one that has spawned."""
    if unusual[0]:
        return PYTHON
    return DONE if state[LEAVING] or state[SOONEST] <= tick[0] else SKIP
