"""A process that carries creatures from one region to another."""

from collections.abc import Iterable
from itertools import permutations
from typing import Any

import attrs
import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Process, parameter, register
from alifekit.core.state import Column
from alifekit.core.world import World
from alifekit.worlds.cellspace import CellSpace


def _routes(given: Iterable[Any]) -> tuple[tuple[str, str], ...]:
    routes = [tuple(route) if isinstance(route, tuple | list) else () for route in given]
    if any(len(route) != 2 or route[0] == route[1] for route in routes):
        raise SetupError('routes must be pairs of two regions, like [("west", "east")].')
    return tuple(dict.fromkeys((str(start), str(end)) for start, end in routes))


@register("migration")
@attrs.frozen
class Migration(Process):
    """Moves creatures to random free cells of other regions, whatever lies between.

    The column `moved` counts them. One for whom there is no room stays.

    Args:
        population: Its name.
        rate: Each creature's chance of leaving in a tick.
        routes: Pairs of a region and one that can be reached from it. A migrant takes one of its
            region's routes at random. By default, all regions reach all others.
        every: They travel together, once in this many ticks.
    """

    population: str
    rate: float = parameter(0.0001, "each creature's chance of leaving in a tick", low=0, high=1)
    routes: tuple[tuple[str, str], ...] = attrs.field(default=(), converter=_routes)
    every: int = parameter(10, "they travel together, once in this many ticks", low=1)
    moved = Column(0)

    def check(self) -> None:
        self.world.populations[self.population]
        if not self._numbered():
            raise SetupError("Migration needs two regions or more. Make them with add_region.")

    def run(self, world: World) -> None:
        space, members = CellSpace.of(world), world.populations[self.population].members
        leaving = self.rng.random(len(members)) < 1 - (1 - self.rate) ** self.every
        if leaving.any():
            starts, ends = np.array(sorted(self._numbered())).T
            here = space.region_at(members.cell[leaving])
            first, last = (starts.searchsorted(here, side) for side in ("left", "right"))
            migrants, can = members[leaving][last > first], last > first
            moved = space.send(migrants, ends[self.rng.integers(first[can], last[can])])
            self.replicas.moved += np.bincount(migrants.replica[moved], None, world.replicas)

    def _numbered(self) -> list[tuple[int, ...]]:
        space = self.world.space
        routes = self.routes or permutations(space.regions, 2)
        return [tuple(map(space.region_number, route)) for route in routes]
