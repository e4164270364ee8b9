"""Primitives on a grid's cells: finding free ones, finding who is on one, and clearing them."""

from typing import Any

import numpy as np

from alifekit.core.primitives import loop, primitive
from alifekit.core.state import Array, every
from alifekit.worlds.regions import Zones

GROUND, WALL = 0, 1  # The numbers of the first two kinds.
_ROUNDS, _DRAWS = 3, 6  # Placing tries this many random cells before it scans a home.


@loop(results={"cells": int}, work={"left": (int, 1)}, borrows=("top", "marks"))
def _try_cells(
    homes: Array, zones: Zones, top: Array, marks: Array, rng: Any, cells: Array, left: Array
) -> bool:
    waiting, area = len(homes), zones.area
    for one in range(waiting):
        left[one], cells[one] = one, -1
    for _ in range(_ROUNDS):
        for one in left[:waiting]:
            zone, replica = divmod(homes[one], zones.replicas)
            first, size = zones.starts[zone], zones.starts[zone + 1] - zones.starts[zone]
            for _ in range(_DRAWS):
                cell = int(rng.random() * size)
                cell = replica * area + (zones.cells[first + cell] if zone else cell)
                if cells[one] < 0 and top[cell] == GROUND:
                    cells[one], marks[cell] = cell, one
        tried, waiting = waiting, 0
        for one in left[:tried]:
            if cells[one] >= 0 and marks[cells[one]] == one:
                top[cells[one]] = WALL
            else:
                cells[one], left[waiting], waiting = -1, one, waiting + 1
    for cell in cells:
        if cell >= 0:
            top[cell] = GROUND
    return waiting > 0


@primitive(_try_cells)
def free_cells(
    homes: Array, zones: Zones, top: Array, marks: Array, rng: np.random.Generator
) -> Array:
    """A different random free cell in each of some homes, or -1. The caller marks them in `top`."""
    cells, left = np.full(len(homes), -1), np.arange(len(homes))
    for _ in range(_ROUNDS):
        count = len(left)
        draws = zones.pick(homes.take(left).repeat(_DRAWS), rng.random(count * _DRAWS))
        seen = top.take(draws)
        picks = seen.reshape(count, _DRAWS).argmin(1) + np.arange(0, count * _DRAWS, _DRAWS)
        found: Array = draws.take(picks)
        won = seen.take(picks) == GROUND
        if count > 1:
            marks[found] = picks
            won &= marks.take(found) == picks
        if count == len(homes) and every(won):
            top[found] = WALL
            return found
        cells[left[won]], top[found[won]] = found[won], WALL
        if not len(left := left[~won]):
            return cells
    left = left[homes[left].argsort(kind="stable")]
    crowded, starts = np.unique(homes[left], return_index=True)
    for home, requests in zip(crowded, np.split(left, starts[1:]), strict=False):
        free = zones.cells_of(home)
        free = free[top.take(free) == GROUND]
        requests = requests[: len(free)]
        cells[requests] = rng.choice(free, len(requests), replace=False)
        top[cells[requests]] = WALL
    return cells


@loop(results={"rows": int}, borrows="marks")
def _find_rows(places: Array, cells: Array, marks: Array, rows: Array) -> bool:
    for row in range(len(cells) if len(places) else 0):
        marks[cells[row]] = row
    for one, place in enumerate(places):
        rows[one] = row = marks[place]
        if not (0 <= row < len(cells) and cells[row] == place):
            return True
    return False


@primitive(_find_rows)
def rows_on(places: Array, cells: Array, marks: Array) -> Array:
    """For each of some places, the last row of `cells` that has it."""
    marks[cells] = np.arange(len(cells))
    return marks.take(places).astype(np.intp)


@loop(changes=("top", "under"))
def _clear_cells(cells: Array, top: Array, under: Array) -> None:
    for cell in cells:
        top[cell], under[cell] = GROUND if top[cell] == under[cell] else top[cell], GROUND


@primitive(_clear_cells)
def clear_cells(cells: Array, top: Array, under: Array) -> None:
    """Takes the objects off some cells. A creature that stands on one is still seen there."""
    top[cells[top.take(cells) == under.take(cells)]] = GROUND
    under[cells] = GROUND
