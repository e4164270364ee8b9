"""The twins, as plain loops, of the draws among those who want the same thing.

They draw the same random numbers as the spaces do, in the same order.
"""

from __future__ import annotations

from alifekit.compiler.llvm import DONE, PYTHON
from alifekit.compiler.pointers import (
    Bytes,
    Ints,
    Kernel,
    Words,
    bytes_at,
    call_for_int,
    helper,
    ints_at,
    words_at,
)
from alifekit.core.engine.context import PLACE


@helper
def sort(values: Words, count: int) -> None:
    gap = count
    while gap > 1:  # Shell's sort, which needs no memory.
        gap = max(gap * 5 // 11, 1)
        for one in range(gap, count):
            value, place = values[one], one
            while place >= gap and values[place - gap] > value:
                values[place], place = values[place - gap], place - gap
            values[place] = value


@helper
def _shuffle(values: Words, count: int, bits: Words) -> None:
    """As `Generator.shuffle` does."""
    for last in range(count - 1, 0, -1):
        mask, other = last, last + 1
        for shift in (1, 2, 4, 8, 16):
            mask |= mask >> shift
        while other > last:
            other = call_for_int(bits[2], (bits[0],)) & mask
        values[last], values[other] = values[other], values[last]


@helper
def _draw_all(keys: Words, count: int, bits: Words, lost: Bytes, order: Words) -> None:
    """The twin of `draw_losers`. It uses up the keys, which must stay in range times `count`."""
    for claim in range(count):
        order[claim] = claim
    _shuffle(order, count, bits)
    for rank in range(count):
        keys[order[rank]] = keys[order[rank]] * count + rank
    sort(keys, count)
    for one in range(count):
        lost[order[keys[one] % count]] = one > 0 and keys[one] // count == keys[one - 1] // count


@helper
def draw_rivals(
    keys: Words, count: int, marks: Ints, bits: Words, lost: Bytes, order: Words
) -> int:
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
    _shuffle(order, rivals, bits)
    for rival in range(rivals):
        marks[keys[order[rival]]] = order[rival]
    for rival in range(rivals):
        lost[order[rival]] = marks[keys[order[rival]]] != order[rival]
    return 1


@Kernel
def claim(
    contexts: Words,
    turn_count: int,
    cells: int,
    underfoot: int,
    marks: int,
    bits: Words,
    keys: Words,
    rows: Words,
    order: Words,
    lost: Bytes,
) -> int:
    """The twin of `acting.claim`. `contexts` has the eight words of each that are unpacked here.

    Places are below `cells`. A space that has no `marks` for them uses `draw_losers`.
    """
    count = 0
    for context in range(0, 8 * turn_count, 8):
        codes, places = words_at(contexts[context + 1]), words_at(contexts[context + 2])
        claims, code_count = bytes_at(contexts[context + 3]), contexts[context + 4]
        for row in range(words_at(contexts[context])[0]):
            code, place = codes[row], places[row]
            if (code < 0) | (code >= code_count) | (place < 0) | (place >= cells):
                return PYTHON
            keys[count] = 2 * place + (claims[code] == PLACE) if underfoot else place
            rows[count] = row
            count += claims[code] != 0
        contexts[context + 7] = count
    if not marks:
        _draw_all(keys, count, bits, lost, order)
    if not marks or draw_rivals(keys, count, ints_at(marks), bits, lost, order):
        start = 0
        for context in range(0, 8 * turn_count, 8):
            for one in range(start, contexts[context + 7]):
                if lost[one]:
                    bytes_at(contexts[context + 5])[rows[one]] = 0  # Its route.
                    bytes_at(contexts[context + 6])[rows[one]] = 0  # Its success.
            start = contexts[context + 7]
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
    draw_rivals(keys, count, marks, bits, lost, order)
    for row in range(size[0] - 1, -1, -1):
        count -= mask[row]
        lost[row] = lost[count] if mask[row] else 0
    return DONE
