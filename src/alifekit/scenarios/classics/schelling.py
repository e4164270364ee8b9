"""Schelling's (1971) model of segregation."""

from collections.abc import Mapping
from typing import ClassVar

import attrs
import numpy as np

import alifekit as ak

# The side of the town, its residents, how far each looks, and how many of its own kind it wants.
SETUPS = {"small": (40, 1000, 1, 3), "large": (100, 8000, 2, 8)}


@ak.register("schelling-move")
@attrs.frozen
class MoveIfUnhappy(ak.Action):
    """Moves to a random free cell if too few of its neighbours are of its own population."""

    name = "move"
    in_turn = True
    reach: int = ak.parameter(1, "how far it looks", low=1)
    wanted: int = ak.parameter(3, "how many of its own kind it wants there", low=0)

    def perform(self, event: ak.Event) -> None:
        space = ak.CellSpace.of(self.world)
        alike = space.neighbours(event.actors, self.reach, shape="square").count()
        space.send(event.actors[alike < self.wanted])


@ak.register("schelling")
@attrs.frozen(kw_only=True)
class Schelling(ak.Scenario):
    """Residents who want only a few neighbours like themselves end up in separate quarters."""

    ticks: ClassVar[int] = 20
    meanings: ClassVar[Mapping[str, str]] = {"alike": "the share of neighbours of one's own kind"}
    setup: str = ak.parameter("small", "1,000 residents, or 8,000", choices=(*SETUPS,))
    replicas: int = ak.parameter(1, "independent towns that step together", low=1)

    def make(self, seed: int | None) -> ak.GridWorld:
        side, count, reach, wanted = SETUPS[self.setup]
        world = ak.GridWorld((side, side), wrap=False, seed=seed, replicas=self.replicas)
        resident = ak.Creature(actions=[MoveIfUnhappy(reach, wanted)])
        for name in ("first", "second"):
            world.populate(resident, count=count // 2, name=name)
        return world

    def measures(self, world: ak.World) -> Mapping[str, ak.Ratio]:
        reach, (alike, seen) = SETUPS[self.setup][2], np.zeros((2, world.replicas))
        for ours in world.populations.values():
            for theirs in world.populations:
                near = world.space.neighbours(ours.members, reach, theirs, shape="square")
                pairs = np.bincount(near.me.replica, minlength=world.replicas)
                alike, seen = alike + pairs * (theirs == ours.name), seen + pairs
        return {"alike": ak.Ratio(alike, seen)}
