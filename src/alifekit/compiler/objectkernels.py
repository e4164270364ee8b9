"""The twins, as plain loops, of the steps in which objects leave and come back."""

from __future__ import annotations

from alifekit.compiler.claimkernels import sort
from alifekit.compiler.llvm import DONE, PYTHON, SKIP
from alifekit.compiler.pointers import (
    Bytes,
    Kernel,
    Words,
    bytes_at,
    call_for_float,
    doubles_at,
    helper,
    ints_at,
    word_of,
    words_at,
)
from alifekit.core.state.objects import NEVER
from alifekit.worlds.occupancy import DRAWS, GROUND, ROUNDS

# The words of a kind of object. `LIFTS` counts the entries of its `_leaving`.
SIZE, LEAVING, LIFTS, WAITING, SOONEST, CHANGED, ROOM, CAPACITY = range(8)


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
    negative if each object of that lift had its own tick. On a plane, `kind` is 0.
    """
    count, lifts = state[LEAVING], state[LIFTS] + 1
    for row in range(size[0]):
        if mask[row] and count < state[CAPACITY]:
            if kind:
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
    homes: Words, count: int, cells: Words, left: Words, grid: Words, bits: Words, kind: int
) -> bool:
    """The twin of `reserve`. Where a `CellSpace` would scan the grid, this changes nothing.

    On a plane, which has no `kind`, x goes to `cells` and y to `left`.
    """
    if not kind:
        for one in range(count):
            cells[one] = word_of(call_for_float(bits[3], (bits[0],)) * doubles_at(grid[0])[0])
        for one in range(count):
            left[one] = word_of(call_for_float(bits[3], (bits[0],)) * doubles_at(grid[0])[1])
        return True
    top, marks, area = bytes_at(grid[0]), ints_at(grid[3]), grid[4]
    state = words_at(bits[0])
    kept = words_at(state[0])[0], words_at(state[0])[1], state[1]
    for one in range(count):
        left[one], cells[one] = one, -1
    waiting = count
    for _ in range(ROUNDS):
        for one in range(waiting):
            home, first, size, found = homes[left[one]], 0, area, -1
            if home >= grid[5]:
                zone, home = home // grid[5], home % grid[5]
                first = words_at(grid[9])[zone]
                size = words_at(grid[9])[zone + 1] - first
            for _ in range(DRAWS):
                cell = int(call_for_float(bits[3], (bits[0],)) * size)
                cell = home * area + (words_at(grid[8])[first + cell] if first else cell)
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


@helper
def _put(grid: Words, places: Words, capacity: int, kind: int, row: int, x: int, y: int) -> None:
    places[row] = x
    if kind:
        bytes_at(grid[1])[x], ints_at(grid[2])[x] = kind, row
    else:
        places[capacity + row] = y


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
    homes: Words,
    cells: Words,
    left: Words,
) -> int:
    """The twin of `ObjectKind._settle`. If it hands over halfway, that can go on from there.

    `grid` has the addresses of `_top`, `_under`, `_object_row` and `_scratch`, the area, the
    numbers of replicas and of homes and, for a regional kind, the addresses of the three arrays of
    `Regions`. On a plane, `kind` is 0, `grid` starts with the address of its size, and `cell` is
    the points. `waiting` has two words for each object: the tick due, and its home.
    """
    count, capacity = state[LEAVING], state[CAPACITY]
    if count:
        for one in range(count):
            if not 0 <= leaving[3 * one] < state[SIZE]:
                return PYTHON
            homes[one], left[one] = replica[leaving[3 * one]], leaving[3 * one]
            if not 0 <= homes[one] < grid[5]:
                return PYTHON
            if grid[7]:
                if cell[left[one]] < 0:
                    return PYTHON
                homes[one] += (words_at(grid[7])[cell[left[one]] % grid[4]] + 2) * grid[5]
        sort(left, count)
        for one in range(1, count):
            if left[one] == left[one - 1]:
                return PYTHON
        if state[LIFTS] == 1 and leaving[2] > 0 and leaving[1] == tick[0]:
            if not _reserve(homes, count, cells, left, grid, bits, kind):
                return PYTHON
            for one in range(count):
                row = leaving[3 * one]
                _set_row(blocks, capacity, row, -1)
                replica[row] = homes[one] % grid[5] if grid[7] else homes[one]
                _put(grid, cell, capacity, kind, row, cells[one], left[one])
        else:
            size = state[SIZE] - count
            for row in range(size, state[SIZE] if kind else 0):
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
                    waiting[2 * state[WAITING]], waiting[2 * state[WAITING] + 1] = due, homes[one]
                    state[WAITING], state[SOONEST] = state[WAITING] + 1, min(state[SOONEST], due)
                if row >= size:
                    cells[row - size] = 0
                else:
                    holes += 1  # They are the first of the sorted rows.
            mover = 0
            for hole in range(holes):
                while not cells[mover]:
                    mover += 1
                _set_row(blocks, capacity, left[hole], size + mover)
                mover += 1
                if kind:
                    ints_at(grid[2])[cell[left[hole]]] = left[hole]
            state[SIZE], state[CHANGED] = size, 1
        state[LEAVING] = state[LIFTS] = 0
        pending[0] -= 1
    if state[SOONEST] <= tick[0]:
        count = 0
        for one in range(state[WAITING]):
            if waiting[2 * one] <= tick[0]:
                if state[SIZE] + count == capacity or not 0 <= waiting[2 * one + 1] < grid[6]:
                    return PYTHON
                homes[count], count = waiting[2 * one + 1], count + 1
        if not _reserve(homes, count, cells, left, grid, bits, kind):
            return PYTHON
        for one in range(count):
            row = state[SIZE] + one
            _set_row(blocks, capacity, row, -1)
            replica[row] = homes[one] % grid[5] if grid[7] else homes[one]
            _put(grid, cell, capacity, kind, row, cells[one], left[one])
        kept, state[SOONEST] = 0, 1 << 62
        for one in range(state[WAITING]):
            due = waiting[2 * one]
            if due > tick[0]:
                waiting[2 * kept], waiting[2 * kept + 1] = due, waiting[2 * one + 1]
                kept, state[SOONEST] = kept + 1, min(state[SOONEST], due)
        state[SIZE], state[WAITING], state[CHANGED] = state[SIZE] + count, kept, 1
    return DONE


@Kernel
def unsettled(state: Words, tick: Words, unusual: Words) -> int:
    """Skips a kind of object that has nothing to settle, and hands over one that has spawned."""
    if unusual[0]:
        return PYTHON
    return DONE if state[LEAVING] or state[SOONEST] <= tick[0] else SKIP
