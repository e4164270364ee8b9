"""The plain loops that every program shares: its driver, and calls into NumPy.

A kernel returns `DONE`, `SKIP` to leave out the rest of its task, or `PYTHON` to hand the task
over, in which case it has changed nothing. A size is passed by its address, since it can change.
"""

from __future__ import annotations

from alifekit.compiler.llvm import DONE, PYTHON, SKIP
from alifekit.compiler.pointers import (
    Bytes,
    Floats,
    Kernel,
    Words,
    call,
    call_for_int,
    count_of,
    ints_at,
    words_at,
)

# A program is a table with one row of these for each operation.
FUNCTION, ARGUMENTS, NEEDS, AFTER, WIDTH = range(5)


@Kernel
def drive(table: Words, op: int, stop: int, ticks: int, tick: Words) -> int:
    """Runs operations up to `stop`, for some `ticks` or, with 0, without ending the tick.

    An operation skips to the one `AFTER` its task if the word that it `NEEDS` is 0. One without a
    `FUNCTION` counts its argument down, and asks for Python once that is 0.

    Returns:
        The operation that has asked for Python, or -1.
    """
    while True:
        while op < stop:
            row = op * WIDTH
            if words_at(table[row + NEEDS])[0] == 0:
                code = SKIP
            elif table[row + FUNCTION]:
                code = call(table[row + FUNCTION], (table[row + ARGUMENTS],))
            else:
                left = words_at(table[row + ARGUMENTS])
                code, left[0] = DONE if left[0] else PYTHON, max(left[0] - 1, 0)
            if code == PYTHON:
                return op
            op = table[row + AFTER] if code == SKIP else op + 1
        if ticks > 0:
            tick[0] += 1
        op, ticks = 0, ticks - 1
        if ticks <= 0:
            return -1


@Kernel
def add_one(word: Words) -> int:
    word[0] += 1
    return DONE


@Kernel
def any_due(tick: Words, periods: Words, count: int) -> int:
    for index in range(count):
        if tick[0] % periods[index] == 0:
            return DONE
    return SKIP


@Kernel
def choose(size: Words, mask: Bytes, rows: Words, count: Words) -> int:
    """Lists the rows of a mask."""
    found = 0
    for row in range(size[0]):
        rows[found] = row
        found += mask[row]
    count[0] = found
    return DONE


@Kernel
def flag(size: Words, mask: Bytes, dying: Words, busy: Words, pending: Words) -> int:
    """Notes that there will be deaths, if a mask holds for anyone."""
    if count_of(mask, size[0]):
        dying[0], busy[0], pending[0] = 1, 1, pending[0] + 1
    return DONE


@Kernel
def apart(
    size: Words, mask: Bytes, targets: Words, actors: Words, count: Words, marks: Bytes
) -> int:
    """Hands over if one of `count` targets is met twice, or is among `actors`, which may be -1."""
    code = DONE
    for row in range(size[0]):
        if mask[row] and not 0 <= targets[row] < count[0]:
            return PYTHON
    for mark in (1, 0):
        for row in range(size[0]):
            if actors[row] >= 0:
                marks[actors[row]] = mark
        for row in range(size[0]):
            if mask[row]:
                code, marks[targets[row]] = PYTHON if mark & marks[targets[row]] else code, mark
    return code


@Kernel
def put(
    size: Words,
    mask: Bytes,
    rows: Words,
    picks: Words,
    values: Floats,
    stride: int,
    block: Floats,
    capacity: int,
    lines: Words,
    entries: int,
    slots: int,
) -> int:
    """`column[..., picks, rows] = values`. `lines` has the block's row for each entry and slot."""
    if count_of(mask, size[0]):
        for entry in range(entries):
            for one in range(size[0]):
                if mask[one]:
                    line = lines[entry * slots + picks[one]]
                    block[line * capacity + rows[one]] = values[entry * stride + one]
    return DONE


@Kernel
def numpy_loop(
    size: Words, mask: int, loop: Words, step: int, first: int, second: int, third: int
) -> int:
    """Calls a ufunc's own loop. `loop` is from `native.inner_loop`."""
    loop[3], loop[4], loop[5], loop[6] = first, second, third, size[0]
    loop[7] = loop[8] = loop[9] = step
    here = loop[10]
    call_for_int(loop[0], (loop[1], here + 24, here + 48, here + 56, loop[2]))
    return DONE


@Kernel
def draw(
    size: Words, mask: Bytes, function: int, bits: int, step: int, low: int, span: int, out: int
) -> int:
    """Draws one number for each creature of a mask, with NumPy's function.

    With a `span` of -1 it is one that fills floats, and else the one for bounded whole numbers.
    """
    count = count_of(mask, size[0])
    if span < 0:
        call(function, (bits, count, out))
    else:
        call(function, (bits, low, span, count, 0, out))
    for row in range(size[0] - 1, -1, -1) if count < size[0] else range(0):
        if mask[row]:
            count -= 1
            if step == 4:
                ints_at(out)[row] = ints_at(out)[count]
            else:
                words_at(out)[row] = words_at(out)[count]
    return DONE


@Kernel
def keep_stream(bits: Words, kept: Words, back: int) -> int:
    """Copies the state of a PCG64 generator to three words, or `back` from them."""
    state = words_at(bits[0])
    counter = words_at(state[0])
    if back:
        counter[0], counter[1], state[1] = kept[0], kept[1], kept[2]
    else:
        kept[0], kept[1], kept[2] = counter[0], counter[1], state[1]
    return DONE


@Kernel
def count(
    size: Words,
    replicas: Words,
    codes: Words,
    success: Bytes,
    actions: Words,
    last_actions: Words,
    replica_count: int,
    code_count: int,
    counts: Words,
    repeats: Words,
) -> int:
    """The twin of `acting.count`."""
    strange = False
    for row in range(size[0]):
        strange |= (replicas[row] < 0) | (replicas[row] >= replica_count)
        strange |= (codes[row] < 0) | (codes[row] >= code_count)
    if strange:
        return PYTHON
    for row in range(size[0]):
        counts[2 * (replicas[row] * code_count + codes[row]) + (success[row] != 0)] += 1
        repeats[replicas[row]] += actions[row] == last_actions[row]
    return DONE
