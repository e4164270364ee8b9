"""Primitives on a grid's cells: finding free ones, finding who is on one, and clearing them."""

from typing import Any

import numpy as np

from alifekit.core.primitives import loop, primitive
from alifekit.core.state import CONTEST, Array, every, losers_among, mark_losers
from alifekit.worlds.lattice import Steps, step
from alifekit.worlds.regions import Zones

GROUND, WALL = 0, 1  # The numbers of the first two kinds.
_ROUNDS, _DRAWS = 10, 6  # Placing tries this many random cells before it scans a home.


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


def _free_neighbour(cell: int, lattice: Steps, directions: int, top: Array, draw: float) -> int:
    free = 0
    for way in range(directions):
        free += top[step(lattice, cell, way)] == GROUND
    pick = int(draw * free)
    for way in range(directions if free else 0):
        pick -= top[step(lattice, cell, way)] == GROUND
        if pick < 0:
            return int(step(lattice, cell, way))
    return -1


@loop(
    results={"cells": int},
    work={"left": (int, 1), "wanted": (int, 1), "lost": (bool, 1), **CONTEST},
    borrows="top",
)
def _try_beside(
    places: Array,
    on_it: bool,
    lattice: Steps,
    directions: int,
    top: Array,
    rng: Any,
    cells: Array,
    left: Array,
    wanted: Array,
    lost: Array,
    slots: Array,
    firsts: Array,
    lots: Array,
) -> None:
    waiting = len(cells)
    for one in range(waiting):
        left[one], cells[one] = one, -1
    while waiting:
        count = 0
        for one in left[:waiting]:
            draw, cell = rng.random(), places[0, one] if on_it and not top[places[0, one]] else -1
            for side in range(len(places)):
                if cell < 0:
                    cell = _free_neighbour(places[side, one], lattice, directions, top, draw)
            left[count], wanted[count] = one, cell
            count += cell >= 0
        mark_losers(wanted[:count], rng, lost, slots, firsts, lots)
        waiting = 0
        for claim in range(count):
            if lost[claim]:
                left[waiting], waiting = left[claim], waiting + 1
            else:
                cells[left[claim]], top[wanted[claim]] = wanted[claim], WALL
    for cell in cells:
        if cell >= 0:
            top[cell] = GROUND


@primitive(_try_beside)
def free_beside(
    places: Array,
    on_it: bool,
    lattice: Steps,
    directions: int,
    top: Array,
    rng: np.random.Generator,
) -> Array:
    """A different free cell for each, or -1: beside `places[0]`, or else `places[1]`, and so on.

    If `on_it`, `places[0]` itself is tried first. The caller marks the cells in `top`.
    """
    cells, left = np.full(places.shape[1], -1), np.arange(places.shape[1])
    while len(left):  # Those who lose a cell to another try again.
        draws, wanted = rng.random(len(left)), np.full(len(left), -1)
        for side in places[::-1]:
            options = step(lattice, side[left], np.arange(directions)[:, None])
            free = (top.take(options) == GROUND).cumsum(axis=0)
            picks = (free > (draws * free[-1]).astype(np.intp)).argmax(axis=0)
            wanted = np.where(free[-1], options[picks, np.arange(len(left))], wanted)
        if on_it:
            wanted = np.where(top.take(places[0, left]), wanted, places[0, left])
        left, wanted = left[wanted >= 0], wanted[wanted >= 0]
        cells[left], top[wanted] = wanted, WALL
        left = left[np.sort(losers_among(wanted, rng))] if len(left) > 1 else left[:0]
        cells[left] = -1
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
