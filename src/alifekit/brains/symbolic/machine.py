"""A stack machine that runs every creature's own program, all in step."""

from typing import Any, NamedTuple

import numpy as np

from alifekit.brains.symbolic.commands import Op
from alifekit.core.primitives import loop, primitive
from alifekit.core.state import Array

LARGEST = 1e9  # Repeated subtraction must not reach infinity.
_NOTHING, _ACT, _SET, _IF, _LOOK, _, _RANDOM, _MINUS = map(int, Op)


class Machines(NamedTuple):
    """The columns of a `ProgramBrain`."""

    code: Array
    value: Array
    stack: Array
    height: Array
    at: Array
    ran: Array
    held: Array


def _pop_one(stack: Array, height: Array, row: int) -> Any:
    if height[row] == 0:
        return np.float32(0)
    height[row] -= 1
    return stack[height[row], row]


@loop(updates=("stack", "height", "at", "ran", "held"), work={"going": (int, 1)})
def _run_programs(
    seen: Array,
    code: Array,
    value: Array,
    stack: Array,
    height: Array,
    at: Array,
    ran: Array,
    held: Array,
    commands: int,
    rng: Any,
    going: Array,
) -> bool:
    """Falls back if a stack overflows."""
    count = len(at)
    for row in range(count):
        going[row] = row
    for _ in range(commands):
        tried, count = count, 0
        for row in going[:tried]:
            ran[row] = node = at[row]
            op, argument, number = code[0, node, row], code[1, node, row], value[node, row]
            at[row] = code[2, node, row]
            if op == _IF:
                if _pop_one(stack, height, row) <= 0:
                    at[row] = code[3, node, row]
            elif op in (_ACT, _SET):
                if argument >= 0:
                    held[argument, row] = number
            elif op != _NOTHING:
                if op == _LOOK:
                    number = seen[argument, row]
                elif op == _RANDOM:
                    number = np.float32(-1 + 2 * rng.random())
                elif op == _MINUS:
                    number = -_pop_one(stack, height, row)
                    number += _pop_one(stack, height, row)
                    if abs(number) > LARGEST:
                        number = np.float32(LARGEST if number > 0 else -LARGEST)
                if height[row] == len(stack):
                    return True
                stack[height[row], row], height[row] = number, height[row] + 1
            going[count] = row
            count += op != _ACT
        if not count:
            break
    return False


@primitive(lambda seen, state, commands, rng: _run_programs(seen, *state, commands, rng))
def run(seen: Array, state: Machines, commands: int, rng: np.random.Generator) -> Array | None:
    """Runs each program up to an action. Returns the rows whose stacks overflowed, if any did."""
    rows, overflowed = np.arange(len(state.at)), []
    for _ in range(commands):
        state.ran[rows] = nodes = state.at[rows]
        op, argument, following, otherwise = state.code[:, nodes, rows]
        values, going = state.value[nodes, rows], op != Op.ACT
        for kind in np.bincount(op).nonzero()[0].tolist():
            who = rows[these := (op == kind).nonzero()[0]]
            if kind == Op.IF:
                untrue = these[_pop(state, who) <= 0]
                following[untrue] = otherwise[untrue]
            elif kind in (Op.ACT, Op.SET):
                these = these[argument[these] >= 0]  # The command ACT sets no head.
                state.held[argument[these], rows[these]] = values[these]
            elif kind != Op.NOTHING:
                if kind == Op.LOOK:
                    numbers = seen[argument[these], who]
                elif kind == Op.RANDOM:
                    numbers = rng.uniform(-1, 1, len(who))
                elif kind == Op.MINUS:
                    numbers = (-_pop(state, who) + _pop(state, who)).clip(-LARGEST, LARGEST)
                else:
                    numbers = values[these]
                going[these] = fits = state.height[who] < len(state.stack)
                if not fits.all():
                    overflowed.append(who[~fits])
                    who, numbers = who[fits], numbers[fits]
                state.stack[state.height[who], who] = numbers
                state.height[who] += 1
        state.at[rows] = following
        if not len(rows := rows[going]):
            break
    return np.concatenate(overflowed) if overflowed else None


def _pop(state: Machines, rows: Array) -> Array:
    top = state.height[rows] - 1
    state.height[rows] = np.maximum(top, 0)
    return np.where(top < 0, 0, state.stack[top, rows])
