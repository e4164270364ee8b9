"""Processes that change a field in every tick: regrowth and diffusion."""

import attrs
import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Process, parameter, register
from alifekit.core.world import World
from alifekit.worlds.cellspace import CellSpace


@register("regrowth")
@attrs.frozen
class Regrowth(Process):
    """Adds to a field on every cell in every tick, up to a capacity. What is above that stays.

    Args:
        field: The field's name.
        rate: What a cell gains in a tick.
        capacity: The level at which it stops.
        times: The name of another field, by which the capacity is multiplied in each cell.
    """

    field: str
    rate: float = parameter(1.0, "what a cell gains in a tick", low=0)
    capacity: float = parameter(1.0, "the level at which it stops", low=0)
    times: str | None = parameter(None, "a field that multiplies the capacity", type=str)

    def check(self) -> None:
        for name in filter(None, (self.field, self.times)):
            CellSpace.of(self.world).fields[name]  # It refuses an unknown name.
        if self.field == self.times:
            raise SetupError(f"{self.field} cannot be its own capacity. Add a copy of it for that.")

    def run(self, world: World) -> None:
        fields = CellSpace.of(world).fields
        level = fields[self.field][:]
        most = self.capacity * (fields[self.times][:] if self.times else 1)
        fields[self.field][:] = np.maximum(np.minimum(level + self.rate, most), level)


@register("diffusion")
@attrs.frozen
class Diffusion(Process):
    """Spreads a field to the neighbouring cells in every tick.

    It does not pass into solid objects or over the world's edge.

    Args:
        field: The field's name.
        spread: The share of a cell's level that goes to its neighbours in a tick. In a graph that
            holds for the node with the most edges, and every other edge carries as much as its do.
        fade: The share that is lost in a tick.
    """

    field: str
    spread: float = parameter(0.5, "the share that goes to the neighbours in a tick", low=0, high=1)
    fade: float = parameter(0.0, "the share that is lost in a tick", low=0, high=1)

    def check(self) -> None:
        CellSpace.of(self.world).fields[self.field]  # It refuses an unknown name.

    def run(self, world: World) -> None:
        CellSpace.of(world).diffuse(self.field, self.spread, self.fade)
