"""A process that puts creatures where something can happen."""

import attrs
import numpy as np

from alifekit.core.interfaces import Process, parameter, register
from alifekit.core.primitives import loop, primitive
from alifekit.core.state import Array
from alifekit.core.world import World
from alifekit.worlds.cellspace import CellSpace


@register("push")
@attrs.frozen
class Push(Process):
    """Now and then, moves a creature onto or beside a thing of a random kind, good or bad.

    An explorer then meets rare situations often enough to learn from. It is for worlds of cells.
    """

    chance: float = parameter(0.2, "the probability for each creature in each tick", low=0, high=1)

    def run(self, world: World) -> None:
        space = CellSpace.of(world)
        kinds = [*world.objects.values(), *world.populations.values()]
        for population in world.populations.values():
            creatures = population.members
            pushed = creatures[self.rng.random(len(creatures)) < self.chance]
            choices = self.rng.integers(len(kinds), size=len(pushed))
            draws, cells = self.rng.random(len(pushed)), np.full(len(pushed), -1)
            ways = self.rng.integers(space.directions, size=len(pushed))
            for number, kind in enumerate(kinds):
                theirs = kind.table["cell"]
                found = one_each(pushed.replica, draws, theirs, space.area, world.replicas)
                there = space.neighbour(np.maximum(found, 0), ways) if kind.blocks else found
                cells = np.where((choices == number) & (found >= 0), there, cells)
            space.move(pushed[cells >= 0], cells[cells >= 0])


@loop(
    results={"found": int},
    work={"ends": (int, lambda *given: given[-1] + 1), "ordered": (int, 1)},
)
def _one_each(
    replicas: Array,
    draws: Array,
    cells: Array,
    area: int,
    count: int,
    found: Array,
    ends: Array,
    ordered: Array,
) -> None:
    ends[:] = 0
    for cell in cells:
        ends[cell // area + 1] += 1
    for replica in range(count):
        ends[replica + 1] += ends[replica]
    for cell in cells:
        ordered[ends[cell // area]] = cell
        ends[cell // area] += 1
    for one, replica in enumerate(replicas):
        start = ends[replica - 1] if replica else 0
        size = ends[replica] - start
        found[one] = ordered[start + int(draws[one] * size)] if size else -1


@primitive(_one_each)
def one_each(replicas: Array, draws: Array, cells: Array, area: int, count: int) -> Array:
    """For each draw from 0 to 1, one of the `cells` in its replica, or -1 if there is none."""
    ordered = np.append(cells[(cells // area).argsort(kind="stable")], -1)
    sizes = np.bincount(cells // area, minlength=count)
    starts, sizes = (sizes.cumsum() - sizes).take(replicas), sizes.take(replicas)
    return ordered.take(np.where(sizes > 0, starts + (draws * sizes).astype(int), -1))
