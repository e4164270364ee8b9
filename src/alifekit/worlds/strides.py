"""Strides: runners who all go several cells in one direction, a step at a time."""

from typing import Any

import numpy as np

from alifekit.core.primitives import loop, primitive
from alifekit.core.state import CONTEST, Array, losers_among, mark_losers
from alifekit.worlds.lattice import Steps, step

_LONGEST = 1000  # A loop leaves a longer stride to NumPy.


@loop(
    results={"cells": int, "steps": int},
    work={"going": (int, 1), "wanted": (int, 1), "lost": (bool, 1), **CONTEST},
    borrows="top",
)
def _stride(
    starts: Array,
    ways: Array,
    limits: Array,
    lattice: Steps,
    top: Array,
    under: Array,
    passable: Array,
    rng: Any,
    cells: Array,
    steps: Array,
    going: Array,
    wanted: Array,
    lost: Array,
    slots: Array,
    firsts: Array,
    lots: Array,
) -> bool:
    count = len(starts)
    for row in range(count):
        going[row], cells[row], steps[row] = row, starts[row], 0
        if limits[row] > _LONGEST:
            return True
    kind = top[starts[0]] if count else 0
    while count:
        for one in range(count):
            wanted[one] = step(lattice, cells[going[one]], ways[going[one]])
        mark_losers(wanted[:count], rng, lost, slots, firsts, lots)
        for one in range(count):
            lost[one] |= not passable[top[wanted[one]]]
        tried, count = count, 0
        for one, row in enumerate(going[:tried]):
            if not lost[one]:
                top[cells[row]], top[wanted[one]] = under[cells[row]], kind
                cells[row], steps[row], going[count] = wanted[one], steps[row] + 1, row
                count += steps[row] < limits[row]
    for cell in cells:
        top[cell] = under[cell]
    for cell in starts:
        top[cell] = kind
    return False


@primitive(_stride)
def strides(
    starts: Array,
    ways: Array,
    limits: Array,
    lattice: Steps,
    top: Array,
    under: Array,
    passable: Array,
    rng: np.random.Generator,
) -> Any:
    """The cells that runners of one kind reach, and their steps. It leaves `top` as it was."""
    cells, steps, going = starts.copy(), np.zeros(len(starts), int), np.arange(len(starts))
    kind = top.take(starts[:1])
    while len(going):
        wanted = step(lattice, cells[going], ways[going])
        moved = passable.take(top.take(wanted))
        moved[losers_among(wanted, rng)] = False
        going, left = going[moved], cells[going[moved]]
        top[left], top[wanted[moved]], cells[going] = under.take(left), kind, wanted[moved]
        steps[going] += 1
        going = going[steps[going] < limits[going]]
    top[cells] = under.take(cells)
    top[starts] = kind
    return cells, steps
