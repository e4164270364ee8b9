"""The twins, as plain loops, of the work of brains that is too large or too branching to trace.

A table's rows are `capacity` entries apart, and those of a buffer `stride`.
"""

from __future__ import annotations

import numpy as np

from alifekit.brains.symbolic.commands import Op
from alifekit.brains.symbolic.machine import LARGEST
from alifekit.compiler.llvm import DONE, PYTHON
from alifekit.compiler.pointers import (
    Bytes,
    Floats,
    Ints,
    Kernel,
    Words,
    bytes_at,
    call_for_float,
    floats_at,
    helper,
    inline,
)

_NOTHING, _ACT, _SET, _IF, _LOOK, _LOAD, _RANDOM, _MINUS = map(int, Op)
_ZERO = np.float32(0)


@Kernel
def weighted_sum(
    size: Words,
    mask: int,
    targets: int,
    sources: int,
    capacity: int,
    stride: int,
    weights: int,
    values: int,
    totals: int,
) -> int:
    """The twin of `core.state.weighted_sum`, for float32 weights in a table."""
    count = size[0]
    for target in range(targets):
        total = floats_at(totals + 4 * target * stride)
        for row in range(count):
            total[row] = _ZERO
        for source in range(sources):
            weight = floats_at(weights + 4 * (target * sources + source) * capacity)
            value = floats_at(values + 4 * source * stride)
            for row in range(count):
                total[row] += weight[row] * value[row]
    return DONE


@Kernel
def strengthen(
    size: Words,
    mask: int,
    targets: int,
    sources: int,
    capacity: int,
    stride: int,
    weights: int,
    masks: int,
    steps: int,
    pres: int,
    keeps: int,
    limit: Floats,
) -> int:
    """The twin of `hebbian.strengthen`, for one pass of a full connection. `masks` may be 0."""
    count, high, low = size[0], limit[0], -limit[0]
    for target in range(targets):
        step, kept = floats_at(steps + 4 * target * stride), floats_at(keeps + 4 * target * stride)
        for source in range(sources):
            start = (target * sources + source) * capacity
            weight, pre = floats_at(weights + 4 * start), floats_at(pres + 4 * source * stride)
            exists = bytes_at(masks + start if masks else mask)
            for row in range(count):
                new = weight[row] * kept[row] + np.float32(exists[row]) * pre[row] * step[row]
                weight[row] = low if new < low else high if new > high else new
    return DONE


@inline
def _pop(stack: Floats, capacity: int, height: Words, row: int) -> float:
    if height[row] == 0:
        return _ZERO  # type: ignore[return-value]
    height[row] -= 1
    return stack[height[row] * capacity + row]  # type: ignore[no-any-return]


@helper
def _swap(stack: Floats, places: Words, numbers: Floats, count: int) -> None:
    """Undoes the pushes that are logged, last first. The log then has what they wrote."""
    for one in range(count - 1, -1, -1):
        stack[places[one]], numbers[one] = numbers[one], stack[places[one]]


@Kernel
def run_programs(
    size: Words,
    mask: Bytes,
    sizes: Words,
    capacity: int,
    stride: int,
    code: Ints,
    value: Floats,
    stack: Floats,
    seen: Floats,
    heights: Words,
    starts: Words,
    helds: Floats,
    bits: Words,
    going: Words,
    logged: Words,
    places: Words,
    numbers: Floats,
    height: Words,
    at: Words,
    ran: Words,
    held: Floats,
) -> int:
    """The twin of `machine.run`. It leaves the stacks as they were, and a log for `push`.

    `sizes` are the nodes, the stack's room, the inputs, the heads, the commands and the log's rows.
    """
    nodes, room, inputs, heads = sizes[0], sizes[1], sizes[2], sizes[3]
    count, pushes, failed = size[0], 0, False
    for row in range(count):
        going[row], height[row], at[row] = row, heights[row], starts[row]
        failed |= not 0 <= height[row] <= room
        for head in range(heads):
            held[head * stride + row] = helds[head * stride + row]
    for _ in range(sizes[4]):
        tried, count = count, 0
        for one in range(tried):
            row = going[one]
            if failed or not 0 <= at[row] < nodes:
                failed = True
                break
            place, ran[row] = at[row] * capacity + row, at[row]
            op, argument = code[place], code[nodes * capacity + place]
            at[row], number = code[2 * nodes * capacity + place], value[place]
            if op == _IF:
                if _pop(stack, capacity, height, row) <= 0:
                    at[row] = code[3 * nodes * capacity + place]
            elif op in (_ACT, _SET) and argument < heads:
                if argument >= 0:
                    held[argument * stride + row] = number
            elif op != _NOTHING:
                if op == _LOOK and 0 <= argument < inputs:
                    number = seen[argument * stride + row]
                elif op == _RANDOM:
                    number = np.float32(-1 + 2 * call_for_float(bits[3], (bits[0],)))
                elif op == _MINUS:
                    number = -_pop(stack, capacity, height, row)
                    number += _pop(stack, capacity, height, row)
                    if abs(number) > LARGEST:
                        number = np.float32(LARGEST if number > 0 else -LARGEST)
                else:
                    failed = op != _LOAD
                if failed or height[row] == room or pushes == sizes[5] * stride:
                    failed = True
                    break
                place = height[row] * capacity + row
                places[pushes], numbers[pushes] = place, stack[place]
                stack[place], height[row], pushes = number, height[row] + 1, pushes + 1
            going[count] = row
            count += op != _ACT
        if failed or not count:
            break
    _swap(stack, places, numbers, pushes)
    logged[0] = pushes
    return PYTHON if failed else DONE


@Kernel
def push(
    size: Words, mask: int, stack: Floats, logged: Words, places: Words, numbers: Floats
) -> int:
    for one in range(logged[0]):
        stack[places[one]] = numbers[one]
    return DONE


@Kernel
def auction(
    size: Words,
    mask: int,
    messages: int,
    outputs: int,
    conditions: int,
    room: int,
    capacity: int,
    stride: int,
    board: Floats,
    message: Ints,
    level: Floats,
    sign: Floats,
    slot: Ints,
    wealth: Floats,
    order: Words,
    sold: Bytes,
    winners: Words,
) -> int:
    """The twin of `classifier.auction`."""
    for row in range(size[0]):
        bidders = 0
        for rule in range(room):
            matches, riches = slot[rule * capacity + row] >= 0, wealth[rule * capacity + row]
            for test in range(rule * capacity + row, conditions * room * capacity, room * capacity):
                if not 0 <= message[test] < messages:
                    return PYTHON
                matches &= (board[message[test] * stride + row] - level[test]) * sign[test] > 0
            if matches:
                if slot[rule * capacity + row] >= outputs or not abs(riches) < np.inf:
                    return PYTHON
                rank, bidders = bidders, bidders + 1
                while rank and wealth[order[rank - 1]] < riches:
                    order[rank], rank = order[rank - 1], rank - 1
                order[rank] = rule * capacity + row
        for one in range(messages):
            sold[one] = 0
        for output in range(outputs):
            winners[output * stride + row] = -1
        for rank in range(bidders):
            tests = range(order[rank], conditions * room * capacity, room * capacity)
            wins = winners[slot[order[rank]] * stride + row] < 0
            for test in tests:
                wins &= not sold[message[test]]
            if wins:
                winners[slot[order[rank]] * stride + row] = order[rank] // capacity
                for test in tests:
                    sold[message[test]] = message[test] != messages - 1
    return DONE
