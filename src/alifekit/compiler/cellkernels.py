"""The twins, as plain loops, of the steps in which creatures meet on cells.

Each checks the numbers that it indexes with, unless a traced task has, since a plugin can write
anything to a column. A `lattice` is the words that `_neighbour` unpacks.
"""

from __future__ import annotations

from alifekit.compiler.claimkernels import draw_rivals
from alifekit.compiler.llvm import DONE, PYTHON
from alifekit.compiler.pointers import (
    Bytes,
    Ints,
    Kernel,
    Words,
    bytes_at,
    inline,
    ints_at,
    shorts_at,
    words_at,
)
from alifekit.worlds.occupancy import GROUND

_LONGEST = 1000  # Steps in a stride, so that no kernel runs on for ever.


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


@inline
def _neighbour(lattice: Words, cell: int, way: int) -> int:
    steps, starts, step, wall = words_at(lattice[0]), lattice[1], lattice[2], lattice[3]
    if step == 1:
        start = int(bytes_at(starts)[cell])
    else:
        start = int(shorts_at(starts)[cell]) if step == 2 else int(ints_at(starts)[cell])
    return int(min(cell + steps[start + way], wall))


@Kernel
def stride(
    size: Words,
    mask: Bytes,
    homes: Words,
    ways: Words,
    limits: Words,
    lattice: Words,
    top: Bytes,
    under: Bytes,
    underfoot: int,
    kind: int,
    passable: Bytes,
    marks: Ints,
    bits: Words,
    going: Words,
    wanted: Words,
    order: Words,
    lost: Bytes,
    cells: Words,
    steps: Words,
) -> int:
    """The twin of `CellSpace.stride`. It gives the `cells` reached, and puts the grid back."""
    count = 0
    for row in range(size[0]):
        going[count], cells[row], steps[row] = row, homes[row], 0
        count += mask[row]
        if mask[row] and not (0 <= homes[row] < lattice[3] and limits[row] <= _LONGEST):
            return PYTHON
    while count:
        for one in range(count):
            wanted[one] = _neighbour(lattice, cells[going[one]], ways[going[one]])
        draw_rivals(wanted, count, marks, bits, lost, order)
        for one in range(count):
            lost[one] |= not passable[top[wanted[one]]]
        tried, count = count, 0
        for one in range(tried):
            row = going[one]
            if not lost[one]:
                top[cells[row]] = under[cells[row]] if underfoot else GROUND
                top[wanted[one]], cells[row], steps[row] = kind, wanted[one], steps[row] + 1
                going[count] = row
                count += steps[row] < limits[row]
    for row in range(size[0]):
        if steps[row]:
            top[cells[row]] = under[cells[row]] if underfoot else GROUND
    for row in range(size[0]):
        if steps[row]:
            top[homes[row]] = kind
    return DONE


@Kernel
def no_pairs(
    size: Words,
    mask: Bytes,
    cells: Words,
    reach: int,
    lattice: Words,
    directions: int,
    under: Bytes,
    passable: Bytes,
    marks: Bytes,
    queue: Words,
    room: int,
) -> int:
    """Hands over to Python if `walking.pairs` would find any. `marks` are 0 before and after."""
    code, wall = DONE, lattice[3]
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
                        there = _neighbour(lattice, here, way)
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
            if not (0 <= rows[row] < their_size[0] and cells[rows[row]] == places[row]):
                return PYTHON
    return DONE
