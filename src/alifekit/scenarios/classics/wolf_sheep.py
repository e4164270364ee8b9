"""Wolves, sheep and grass, after Wilensky's (1997) model of predation."""

from collections.abc import Mapping
from typing import Any, ClassVar

import attrs

import alifekit as ak

# The side of the pasture, the ticks in which grass regrows, the sheep, and the wolves.
SETUPS = {"small": (25, 20, 60, 40), "large": (100, 10, 1000, 500)}
FERTILITY = {"small": (0.2, 0.1), "large": (0.4, 0.2)}


@ak.register("wolf-sheep-walk")
@attrs.frozen
class Walk(ak.Action):
    """Steps to a random neighbouring cell, for one unit of energy."""

    name = "walk"
    always = True

    def perform(self, event: ak.Event) -> None:
        ak.CellSpace.of(self.world).wander(event.actors)
        event.actors.energy -= 1


@ak.register("wolf-sheep-graze")
@attrs.frozen
class Graze(ak.Action):
    """Eats the grass on its cell, if that is fully grown."""

    name = "graze"
    always = in_turn = True
    grown: float = ak.parameter(20.0, "the height of grown grass", low=0)
    meal: float = ak.parameter(5.0, "the energy in it", low=0)

    def perform(self, event: ak.Event) -> None:
        grass = ak.CellSpace.of(self.world).fields["grass"]
        fed = event.actors[grass[event.actors.cell] >= self.grown]
        fed.energy += self.meal
        grass[fed.cell] = 0


@ak.register("wolf-sheep-hunt")
@attrs.frozen
class Hunt(ak.Action):
    """Eats one of the sheep on its cell, if there are any."""

    name = "hunt"
    in_turn = True
    meal: float = ak.parameter(13.0, "the energy in a sheep", low=0)

    def perform(self, event: ak.Event) -> None:
        prey = self.world.space.neighbours(event.actors, 0, "sheep").draw()
        prey.other.kill("eaten")
        prey.me.energy += self.meal


@attrs.frozen(kw_only=True)
class Animal(ak.Creature):
    """It dies when its energy is spent, and else may share that with a child."""

    fertility: float = ak.trait(0.1, "the chance of a child in a tick", low=0, high=1)
    richest: float = ak.parameter(10.0, "the most energy that a founder has", low=0)
    energy = ak.Column(0.0)

    def born(self, animals: ak.Creatures) -> None:
        animals.energy = self.rng.uniform(0, self.richest, len(animals))

    def starve_or_breed(self, animals: ak.Creatures) -> None:
        animals[animals.energy < 0].kill("hunger")
        parents = animals[~animals.dying & (self.rng.random(len(animals)) < self.fertility)]
        parents.energy /= 2
        self.world.populations[animals.kind].give_birth(parents, energy=parents.energy)


@ak.register("wolf-sheep-sheep")
@attrs.frozen(kw_only=True)
class Sheep(Animal):
    """It breeds first, so that the wolves can catch a lamb, and then walks and grazes."""

    look = ak.Look("#f2efe6", symbol="s")

    def update(self, sheep: ak.Creatures) -> None:
        self.starve_or_breed(sheep)


@ak.register("wolf-sheep-wolf")
@attrs.frozen(kw_only=True)
class Wolf(Animal):
    """It walks, hunts and then breeds."""

    look = ak.Look("#d9534f", symbol="W")

    def update(self, wolves: ak.Creatures) -> None:
        ak.CellSpace.of(self.world).wander(wolves)
        wolves.energy -= 1

    def acted(self, wolves: ak.Creatures) -> None:
        self.starve_or_breed(wolves)


@ak.register("wolf-sheep")
@attrs.frozen(kw_only=True)
class WolfSheep(ak.Scenario):
    """Wolves eat sheep, which eat grass that grows back. Their numbers rise and fall in turn."""

    ticks: ClassVar[int] = 100
    meanings: ClassVar[Mapping[str, str]] = {"sheep": "sheep alive", "wolves": "wolves alive"}
    setup: str = ak.parameter("small", "a side of 25 cells, or of 100", choices=(*SETUPS,))
    replicas: int = ak.parameter(1, "independent pastures that step together", low=1)

    def make(self, seed: int | None) -> ak.GridWorld:
        (side, grown, sheep, wolves), chances = SETUPS[self.setup], FERTILITY[self.setup]
        shape: Any = {"directions": 8, "wrap": False, "crowds": True}
        world = ak.GridWorld((side, side), **shape, seed=seed, replicas=self.replicas)
        world.add_field("grass")
        heights = world.stream("grass").integers(2 * grown, size=side * side * self.replicas)
        world.space.fields["grass"][:] = heights.clip(max=grown)
        world.add_process(ak.Regrowth("grass", capacity=grown))
        self.add_sheep(world, Sheep(actions=[Walk(), Graze(grown)], fertility=chances[0]), sheep)
        wolf = Wolf(actions=[Hunt()], fertility=chances[1], richest=26)
        world.populate(wolf, count=wolves, name="wolf")
        return world

    def add_sheep(self, world: ak.World, sheep: Sheep, count: int) -> None:
        """Places the sheep. A subclass can give them a mind here."""
        world.populate(sheep, count=count, name="sheep")

    def measures(self, world: ak.World) -> Mapping[str, ak.Array]:
        groups = world.populations
        return {"sheep": groups["sheep"].total(), "wolves": groups["wolf"].total()}
