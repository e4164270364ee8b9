"""A process that puts creatures where something can happen."""

import attrs
import numpy as np

from alifekit.core.interfaces import Process, parameter, register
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
            rows = (self.rng.random(len(population)) < self.chance).nonzero()[0]
            choices = self.rng.integers(len(kinds), size=len(rows))
            for number, kind in enumerate(kinds):
                pushed = population.batch(rows[choices == number])
                found, cells = self._one_each(kind.table["cell"], pushed.replica, space.area)
                if kind.blocks:
                    cells = space.neighbour(
                        cells, self.rng.integers(space.directions, size=len(cells))
                    )
                space.move(pushed[found], cells)

    def _one_each(self, cells: Array, replicas: Array, area: int) -> tuple[Array, Array]:
        """One of `cells` at random in each of `replicas`, and a mask of those that have any."""
        cells = np.sort(cells)
        starts, ends = (
            cells.searchsorted(replicas * area),
            cells.searchsorted((replicas + 1) * area),
        )
        found = ends > starts
        return found, cells[self.rng.integers(starts[found], ends[found])]
