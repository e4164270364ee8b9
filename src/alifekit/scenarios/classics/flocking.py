"""Reynolds's (1987) flocking birds."""

from collections.abc import Mapping
from typing import ClassVar

import attrs
import numpy as np

import alifekit as ak

# The side of the sky, its birds, and how far they see.
SETUPS = {"small": (100, 200, 5), "large": (150, 400, 15)}


@ak.register("flocking-fly")
@attrs.frozen
class Fly(ak.Action):
    """Steers towards its neighbours, away from those too close, and the way that they fly."""

    name = "fly"
    in_turn = True
    sight: float = ak.trait(5.0, "how far it sees", low=0)
    spacing: float = ak.parameter(1.0, "within this distance a neighbour is too close", low=0)
    cohesion: float = ak.parameter(0.03, "the pull towards a neighbour")
    separation: float = ak.parameter(0.015, "the push from one that is too close")
    matching: float = ak.parameter(0.05, "the weight of a neighbour's velocity")
    velocity = ak.Column(0.0, shape=[("x", "y")])

    def born(self, birds: ak.Creatures) -> None:
        birds.velocity = self.rng.uniform(-1, 1, (2, len(birds)))

    def perform(self, event: ak.Event) -> None:
        birds, sky = event.actors, ak.PlaneSpace.of(self.world)
        near = sky.neighbours(birds, self.sight)
        pull = self.cohesion - self.separation * (near.distance < self.spacing)
        way = birds.velocity + near.mean(pull * near.offset + self.matching * near.other.velocity)
        birds.velocity = way = way / np.sqrt(way[0] ** 2 + way[1] ** 2)
        sky.move(birds, birds.point + way)
        sky.face(birds, np.arctan2(way[1], way[0]))


@ak.register("flocking")
@attrs.frozen(kw_only=True)
class Flocking(ak.Scenario):
    """Birds that each heed only their neighbours form flocks."""

    ticks: ClassVar[int] = 100
    meanings: ClassVar[Mapping[str, str]] = {
        "alignment": "the length of the mean velocity, which is 1 if all fly one way",
        "neighbours": "how many others a bird sees",
    }
    setup: str = ak.parameter("small", "200 birds, or 400 that see further", choices=(*SETUPS,))
    replicas: int = ak.parameter(1, "independent skies that step together", low=1)

    def make(self, seed: int | None) -> ak.PlaneWorld:
        side, count, sight = SETUPS[self.setup]
        world = ak.PlaneWorld((side, side), seed=seed, replicas=self.replicas)
        world.populate(ak.Creature(actions=[Fly(sight)]), count=count, name="bird")
        return world

    def measures(self, world: ak.World) -> Mapping[str, ak.Ratio]:
        birds, count = world.populations["bird"].members, world.populations["bird"].total()
        seen = world.space.neighbours(birds, SETUPS[self.setup][2]).count()
        x, y, seen = (np.bincount(birds.replica, x, len(count)) for x in (*birds.velocity, seen))
        return {"alignment": ak.Ratio(np.hypot(x, y), count), "neighbours": ak.Ratio(seen, count)}
