"""The loops behind the tracers' own operations, and the one that runs a program.

Those whose first parameter is a mask get every row, and skip the rows outside it.
"""

from typing import Any

import numpy as np

from alifekit.compiler.codegen.llvm import DONE, FALL_BACK, SKIP, SPLIT
from alifekit.compiler.codegen.loops import call, int64s_at, prefetch
from alifekit.core.engine.turns import GROUPS
from alifekit.core.primitives import loop
from alifekit.core.state.arrays import Array

_AHEAD = 64  # How many lookups ahead of its turn an entry of a large array is fetched.

# A program is a table with one row of these for each operation.
FUNCTION, ARGUMENTS, NEEDS, COUNT, AFTER, BEYOND, WIDTH = range(7)


@loop(changes=("tick", "status"), checked=False)
def drive(
    table: Array, op: int, stop: int, ticks: int, tick: Array, status: Array, alive: Array
) -> int:
    """Runs operations up to `stop`, for some `ticks` or, with 0, without ending the tick.

    If the `COUNT` numbers that an operation `NEEDS` are all 0, it goes on at `BEYOND`. If it
    returns `SKIP`, it goes on `AFTER` its task. One without a `FUNCTION` counts its argument down,
    and falls back once that is 0. `BEYOND` may lie earlier, which makes the loop of turns.
    It ends early after a tick in which all of `alive` are 0.
    """
    while True:
        while op < stop:
            row = int64s_at(table.ctypes.data + 8 * WIDTH * op)
            needs, code = int64s_at(row[NEEDS]), DONE if row[COUNT] == 0 else SKIP
            for one in range(row[COUNT]):
                if needs[one]:
                    code = DONE
                    break
            if code == SKIP:
                op = row[BEYOND]
                continue
            if row[FUNCTION]:
                code = call(row[FUNCTION], (row[ARGUMENTS],))
            else:
                left = int64s_at(row[ARGUMENTS])
                code, left[0] = DONE if left[0] else FALL_BACK, max(left[0] - 1, 0)
            if code != DONE and code != SKIP:
                status[0] = code
                return op
            op = row[AFTER] if code == SKIP else op + 1
        if ticks > 0:
            tick[0] += 1
        op, ticks, living = 0, ticks - 1, 0
        for count in alive:
            living += count
        if ticks <= 0 or not living:
            return -1


@loop(checked=False)
def hand_over() -> int:
    """Stands in for a loop that Python shares out among threads."""
    return SPLIT


@loop(checked=False)
def is_due(tick: Array, period: Array) -> int:
    """Skips a process in the ticks that are not its own."""
    return DONE if period[0] == 1 or tick[0] % period[0] == 0 else SKIP


@loop(checked=False)
def is_set(number: Array) -> int:
    """Skips a task while a number is 0."""
    return DONE if number[0] else SKIP


@loop(checked=False)
def check_sum(one: Array, other: Array, most: int) -> bool:
    """Falls back if two numbers add up to more than `most`."""
    return bool(one[0] + other[0] > most)


@loop(changes="number", checked=False)
def set_zero(number: Array) -> None:
    number[0] = 0


@loop(changes="number", checked=False)
def add_one(number: Array) -> None:
    number[0] += 1


@loop(changes="number", checked=False)
def add_count(mask: Array, number: Array, factor: int) -> None:
    """Adds the number of rows in a mask, times a factor."""
    count = 0
    for row in range(len(mask)):
        count += mask[row]
    number[0] += count * factor


@loop(changes="number", checked=False)
def flag(mask: Array, number: Array) -> None:
    """Sets a number to 1 if a mask holds for anyone."""
    found = False
    for row in range(len(mask)):
        found |= mask[row]
    if found:
        number[0] = 1


@loop(checked=False)
def has_any(mask: Array) -> int:
    """Skips a task if a mask holds for nobody."""
    eights, found = int64s_at(mask.ctypes.data), 0
    for first in range(len(mask) >> 3):
        if eights[first]:
            return DONE
    for row in range(len(mask) & ~7, len(mask)):
        found |= mask[row]
    return DONE if found else SKIP


@loop(changes=("rows", "count"), checked=False)
def choose(mask: Array, rows: Array, count: Array) -> None:
    """Lists the rows of a mask. It skips eight at a time where it can."""
    found, eights = 0, int64s_at(mask.ctypes.data)
    for first in range((len(mask) + 7) >> 3):
        flags = eights[first]
        if flags:
            for offset in range(8):
                rows[np.uint64(found)] = 8 * first + offset
                found += (flags >> 8 * offset) & (8 * first + offset < len(mask))
    count[0] = found


@loop(changes=("rows", "count"), checked=False)
def choose_in_turn(
    current: Array, group: int, column: Array, value: int, rows: Array, count: Array
) -> int:
    """Lists the rows that `turns.rows_in_turn` gives. It skips the task if there are none."""
    found = 0
    for one in current:
        if one % GROUPS == group and column[np.uint64(one // GROUPS)] == value:
            rows[np.uint64(found)], found = one // GROUPS, found + 1
    count[0] = found
    return DONE if found else SKIP


@loop(changes="fates", checked=False)
def kill(mask: Array, rows: Array, cause: Array, fates: Array) -> None:
    """Gives a cause of death to those who have none yet."""
    for one in range(len(mask)):
        if mask[one] and not fates[rows[one]]:
            fates[rows[one]] = cause[0]


@loop(changes="packed", checked=False)
def pack(rows: Array, values: Array, packed: Array) -> None:
    for line in range(len(values)):
        for one, row in enumerate(rows):
            packed[line, one] = values[line, row]


@loop(changes="values", checked=False)
def unpack(rows: Array, values: Array, packed: Array) -> None:
    for line in range(len(values)):
        for one, row in enumerate(rows):
            values[line, row] = packed[line, one]


@loop(results={"found": lambda places, source: source.dtype}, checked=False)
def take(places: Array, source: Array, found: Array) -> None:
    """Looks entries up. A place that is out of range gives the last, and fails a guard."""
    last = np.uint64(len(source) - 1)
    early = max(len(places) - _AHEAD, 0) if len(source) * source.itemsize > 2**20 else 0
    for row in range(early):
        prefetch(np.int64(source.ctypes.data) + places[row + _AHEAD] * source.itemsize)
        found[row] = source[min(np.uint64(places[row]), last)]
    for row in range(np.uint64(early), np.uint64(len(places))):
        found[row] = source[min(np.uint64(places[row]), last)]


@loop(changes="target", checked=False)
def scatter(mask: Array, places: Array, values: Array, target: Array) -> None:
    for row in range(len(mask)):
        if mask[row]:
            target[np.uint64(places[row])] = values[row]


@loop(changes="target", checked=False)
def scatter_add(mask: Array, places: Array, values: Array, target: Array) -> None:
    for row in range(len(mask)):
        if mask[row]:
            target[np.uint64(places[row])] += values[row]


@loop(changes="column", checked=False)
def put_slots(
    mask: Array, rows: Array, picks: Array, values: Array, lines: Array, column: Array
) -> None:
    """`column[lines[:, picks], rows] = values`, where `lines` is `(entries, slots)`."""
    for one in range(len(mask)):
        for entry in range(len(lines) if mask[one] else 0):
            column[lines[entry, picks[one]], rows[one]] = values[entry, one]


@loop(changes="column", checked=False)
def add_to_slots(mask: Array, rows: Array, picks: Array, values: Array, column: Array) -> None:
    """`np.add.at(column, (picks, rows), values)`, for several rows of picks."""
    for line in range(len(picks)):
        for one in range(len(mask)):
            if mask[one]:
                column[picks[line, one], rows[one]] += values[line, one]


@loop(results={"counts": int})
def count_keys(like: Array, keys: Array, counts: Array) -> None:
    """`np.bincount(keys, minlength=len(like))`."""
    counts[:] = 0
    if len(counts) == 1:
        counts[0] = len(keys)
    else:
        for key in keys:
            counts[key] += 1


@loop(results={"rows": int}, checked=False)
def new_rows(mask: Array, size: Array, capacity: int, rows: Array) -> bool:
    """Numbers the rows of a mask from the end of a table on. It falls back if they do not fit."""
    count = size[0]
    for row in range(len(mask)):
        rows[row] = count
        count += mask[row]
    return bool(count > capacity)


@loop(results={"movers": int}, checked=False)
def fill_holes(rows: Array, size: Array, movers: Array) -> None:
    """For each sorted row that `Table.remove` takes out, the row that moves into it, or -1."""
    mover = left = size[0] - len(rows)
    beyond = 0
    while beyond < len(rows) and rows[beyond] < left:
        beyond += 1
    for one, row in enumerate(rows):
        while row < left and beyond < len(rows) and rows[beyond] == mover:
            beyond, mover = beyond + 1, mover + 1
        movers[one] = mover if row < left else -1
        mover += row < left


@loop(changes="block", checked=False)
def fill_rows(rows: Array, defaults: Array, block: Array) -> None:
    """Gives some consecutive rows of a table's block their defaults."""
    first = np.uint64(rows[0] if len(rows) else 0)
    for line in range(len(block)):
        values, default = block[line], defaults[line]
        for one in range(np.uint64(len(rows))):
            values[first + one] = default


@loop(changes="block", checked=False)
def move_rows(holes: Array, movers: Array, block: Array) -> None:
    for line in range(len(block) if len(holes) else 0):
        for one in range(len(holes)):
            block[line, np.uint64(holes[one])] = block[line, np.uint64(movers[one])]


@loop(changes="block", checked=False)
def swap_rows(holes: Array, movers: Array, block: Array) -> None:
    """`move_rows` for addresses. Each stays in the block once, as Python's counts have it."""
    for line in block:
        for hole, mover in zip(holes, movers):  # noqa: B905
            line[hole], line[mover] = line[mover], line[hole]


@loop(changes="target", checked=False)
def copy_flagged(rows: Array, flags: Array, spans: Array, source: Array, target: Array) -> None:
    """`Table.copy_some` for one block. A span is a word, a bit, and a line of each array."""
    for span in spans:
        for one in range(len(rows)):
            if flags[span[0], one] >> span[1] & 1:
                for line in range(span[3], span[4]):
                    target[line, rows[one]] = source[span[2] + line - span[3], one]


@loop(work={"marks": (bool, 1)}, checked=False)
def apart(mask: Array, targets: Array, actors: Array, column: Array, marks: Array) -> bool:
    """Falls back if a row of a column is a target twice, or is among `actors`, which may be -1."""
    found = False
    for row in range(len(mask)):
        if mask[row] and not 0 <= targets[row] < len(column):
            return True
    for mark in (True, False):
        for actor in actors:
            if actor >= 0:
                marks[actor] = mark
        for row in range(len(mask)):
            if mask[row]:
                found, marks[targets[row]] = found or (mark and marks[targets[row]]), mark
    return found


@loop(
    results={"out": lambda first, *_: first.dtype},
    work={"given": (int, lambda *_: 7)},
    checked=False,
)
def numpy_loop(
    first: Array, second: Array, inputs: int, own: tuple[int, int, int], out: Array, given: Array
) -> None:
    """Calls a ufunc's own loop, whose function, context and data are from `native.inner_loop`."""
    given[0], given[1], given[3] = first.ctypes.data, second.ctypes.data, len(out)
    given[inputs], given[4:] = out.ctypes.data, out.itemsize
    here = np.int64(given.ctypes.data)
    call(own[0], (own[1], here, here + 24, here + 32, own[2]))


@loop(results={"out": lambda mask, like, *_: like.dtype}, checked=False)
def draw(mask: Array, like: Any, rng: Any, function: int, low: int, span: int, out: Array) -> None:
    """Draws one number for each row of a mask, with NumPy's function.

    With a `span` of -1 it is one that fills floats, and else the one for bounded whole numbers.
    """
    count, address = 0, np.int64(out.ctypes.data)
    for row in range(len(mask)):
        count += mask[row]
    if span < 0:
        call(function, (rng.bits, count, address))
    else:
        call(function, (rng.bits, low, span, count, 0, address))
    for row in range(len(mask) - 1, -1, -1) if count < len(mask) else range(0):
        if mask[row]:
            count -= 1
            out[row] = out[count]


@loop(changes="kept", checked=False)
def keep_stream(rng: Any, kept: Array, back: int) -> None:
    """Copies the state of a PCG64 generator to three numbers, or `back` from them."""
    state = int64s_at(int64s_at(rng.bits)[0])
    counter = int64s_at(state[0])
    if back:
        counter[0], counter[1], state[1] = kept[0], kept[1], kept[2]
    else:
        kept[0], kept[1], kept[2] = counter[0], counter[1], state[1]
