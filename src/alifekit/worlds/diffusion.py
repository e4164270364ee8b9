"""The primitive by which a field spreads from cell to cell."""

import numpy as np

from alifekit.core.primitives import loop, primitive
from alifekit.core.state import Array
from alifekit.worlds.lattice import Steps, step

FAINTEST = 1e-9  # A level nearer to 0 counts as 0, since arithmetic on far smaller ones is slow.


@loop(
    changes="level",
    work={
        "flows": (float, lambda sources, level, *_: len(level)),
        "is_open": (bool, lambda sources, level, *_: len(level)),
    },
)
def _diffuse(
    sources: Array,
    level: Array,
    spread: float,
    fade: float,
    lattice: Steps,
    directions: int,
    under: Array,
    passable: Array,
    flows: Array,
    is_open: Array,
) -> None:
    for cell in range(len(level)):
        is_open[cell] = passable[under[cell]]
    for cell in sources:
        is_open[cell] = True
    for cell in range(len(level)):
        flow = 0.0
        for way in range(directions):
            other = step(lattice, cell, way)
            other = cell if other == lattice.wall else other
            flow += (level[other] - level[cell]) * is_open[other]
        flows[cell] = flow
    for cell in range(len(level)):
        new = level[cell] + flows[cell] * (is_open[cell] * (spread / directions))
        level[cell] = new * ((abs(new) > FAINTEST) * (1 - fade))


@primitive(_diffuse)
def diffuse(
    sources: Array,
    level: Array,
    spread: float,
    fade: float,
    lattice: Steps,
    directions: int,
    under: Array,
    passable: Array,
) -> None:
    """Takes one step of diffusion in place. The open cells are `sources` and the passable ones."""
    level, cells = np.asarray(level), np.arange(lattice.wall)
    is_open = passable.take(under[:-1])
    is_open[sources] = True
    beside = (step(lattice, cells, way) for way in range(directions))
    beside = (np.where(others == lattice.wall, cells, others) for others in beside)
    flows = sum((level.take(others) - level) * is_open.take(others) for others in beside)
    level += flows * (is_open * (spread / directions))
    level *= (abs(level) > FAINTEST) * (1 - fade)
