"""Stand-ins for the library's own functions that work on whole brains."""

import operator
from functools import reduce
from typing import Any

import numpy as np

from alifekit.brains.symbolic.machine import Machines
from alifekit.compiler import brainkernels
from alifekit.compiler.mirror import word
from alifekit.compiler.overflow import moderate
from alifekit.compiler.tape import BOOL, CAPACITY, INT, STRIDE, TRUE, Call, Untraceable, Work
from alifekit.compiler.traced import Traced
from alifekit.learning import hebbian
from alifekit.neurons.wiring import Connection

_FLOAT = np.dtype(np.float32)
_UNROLLED = 128  # Up to this many weights, code for each one is quick to compile, and faster.
_LOGGED = 16  # The pushes of a program in a tick, on average, for which there is room.


def _in_table(weights: Any, *others: Traced) -> Any:
    """Where a large matrix of weights is stored, if a kernel can work on it and on the others."""
    if not isinstance(weights, Traced) or weights.ndim != 3 or weights.ids.size <= _UNROLLED:
        return None
    plain = all((one.dtype, one.mask) == (_FLOAT, TRUE) for one in (weights, *others))
    return weights.tape.stored(weights.ids) if plain else None


def weighted_sum(weights: Any, values: Traced) -> Any:
    """See `core.state.weighted_sum`."""
    tape, (targets, sources) = values.tape, weights.shape[:2]
    if values.ids.shape == (sources, 1) and (stored := _in_table(weights, values)):
        given = targets, sources, CAPACITY, STRIDE, stored, tape.rows(values.ids)
        totals = tape.call(brainkernels.weighted_sum, TRUE, *given, np.dtype((_FLOAT, (targets,))))
        result = values.like(np.reshape(totals, (-1, 1)))
        np.isfinite(result).assume()  # type: ignore[attr-defined]
        return result
    products = weights * values
    return reduce(operator.add, (products[:, n] for n in range(1, sources)), products[:, 0] + 0)


def strengthen(
    link: Connection, weights: Any, mask: Any, step: Any, pre: Any, kept: Any, limit: float
) -> None:
    """See `hebbian.strengthen`."""
    tape, one_pass = weights.tape, link.full and len(step.ids) == 1
    masks = 0 if mask is None else tape.stored(mask.ids) if mask.dtype == BOOL else None
    bounded = 0 < limit < moderate(_FLOAT)
    if one_pass and masks is not None and bounded and (stored := _in_table(weights, step, pre)):
        keeps = np.ones_like(step) if kept is None else kept
        for factor in (step, pre, keeps):  # Else NumPy might warn of an overflow.
            (abs(factor) < moderate(_FLOAT)).assume()
        given = [tape.rows(one.ids) for one in (step, pre, keeps)]
        arguments = *link.shape, CAPACITY, STRIDE, stored, masks, *given, np.array([limit], _FLOAT)
        tape.effects.append(Call(brainkernels.strengthen, TRUE, arguments))
        tape.spend(weights.ids)
    else:
        hebbian.product(link, step, pre, mask, change := np.zeros_like(weights))
        hebbian.add_change(weights, change, kept, limit)


def run_programs(seen: Traced, state: Machines, commands: int, rng: Any) -> None:
    """See `machine.run`. Python takes over if a stack overflows."""
    _, value, stack, height, at, ran, held = columns = list[Any](state)
    tape = seen.tape
    stored = [tape.stored(one.ids) for one in columns[:3]]
    if None in stored or seen.dtype != _FLOAT:
        raise Untraceable("it changes its programs before it runs them")
    sizes = [len(one.ids) for one in (value, stack, seen, held)]
    log = word(), Work("pushes", INT, _LOGGED), Work("pushes", _FLOAT, _LOGGED)
    given = [tape.rows(one.ids) for one in (seen, height, at, held)]
    made = tape.call(
        brainkernels.run_programs,
        TRUE,
        *([*sizes, commands, _LOGGED], CAPACITY, STRIDE, *stored, *given, rng.bits()),
        *(Work(0), *log, INT, INT, INT, np.dtype((_FLOAT, held.ids.shape[:1]))),
        may_fail=True,
    )
    height.ids[0], at.ids[0], ran.ids[0], held.ids[:, 0] = *made[:3], made[3:]
    tape.effects.append(Call(brainkernels.push, TRUE, (stored[2], *log)))
    tape.spend(stack.ids)


def auction(board: Traced, outputs: int, *rules: Traced) -> Traced:
    """See `classifier.auction`."""
    tape, (conditions, room, _) = board.tape, rules[0].ids.shape
    if None in (stored := [tape.stored(one.ids) for one in rules]) or board.dtype != _FLOAT:
        raise Untraceable("it changes its rules before it runs them")
    sizes = len(board.ids), outputs, conditions, room, CAPACITY, STRIDE
    work = np.zeros(room, INT), np.zeros(len(board.ids), BOOL), np.dtype((INT, (outputs,)))
    given = *sizes, tape.rows(board.ids), *stored, *work
    return board.like(np.c_[tape.call(brainkernels.auction, TRUE, *given, may_fail=True)], INT)
