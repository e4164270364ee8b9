"""The forager's body, and the things in its world."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

import alifekit as ak

DIRECTION = ak.Choice("Direction", ("north", "south", "east", "west"))
SPEED = ak.Choice("Speed", ("1", "2", "3", "4"))
_ON_GRID = np.array([0, 2, 1, 3])  # From DIRECTION's order to the grid's, and also back.
_SEEN = ("forager", "food", "obstacle")
FERTILE = 150.0


@ak.register("foragers-food")
@attrs.frozen
class Food(ak.ObjectType):
    """Food that a forager eats by standing on it. It reappears at random."""

    default_name = "food"
    energy: float = ak.parameter(30.0, "energy for eating it")
    solid = False
    look = ak.Look("#8fd66a", "disc", "*")

    def on_eat(self, event: ak.Event) -> None:
        event.actors.energy += self.energy
        event.targets.respawn()


@ak.register("foragers-obstacle")
@attrs.frozen
class Obstacle(ak.ObjectType):
    """Something in the way."""

    default_name = "obstacle"
    look = ak.Look("#7d8691", "square", "#")


@ak.register("foragers-surroundings")
@attrs.frozen
class Surroundings(ak.Sense):
    """A forager's energy, where the nearest things lie, and what it can do, from -0.5 to 0.5."""

    needs_cells = True
    sight: int = ak.parameter(4, "how many steps away it sees", low=1, high=20)
    one_hot: bool = ak.parameter(False, "an input for each direction, and not one number")
    name: str = "Senses"

    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        ways = [f" {way}" for way in DIRECTION.options] if self.one_hot else [""]
        nearest = [kind + way for kind in _SEEN for way in ways]
        return ["energy", *nearest, "can eat", "can mate", "can attack"]

    def bounds(self) -> tuple[float, float]:
        return -0.5, 0.5

    def sense(self, creatures: ak.Creatures) -> ak.Array:
        space, number = ak.CellSpace.of(self.world), self.layout.kinds.index
        around = space.surroundings(self.sight)
        cells = around.cells(creatures.cell)
        kinds = np.where(cells == creatures.cell, 0, space.kind_at(cells))
        values = [creatures.energy / self.population.drives["energy"].high]
        for kind in (creatures.kind, *_SEEN[1:]):
            there = kinds == number(kind)
            steps = np.where(there, around.distances[:, None], self.sight + 1)
            way = space.pick(creatures, around.odds(there & (steps == steps.min(axis=0))))
            way = (1 + np.take(_ON_GRID, way)) * there.any(axis=0)
            values += [*(way == np.arange(1, 5)[:, None])] if self.one_hot else [way / 4]
        faced, beside = ak.Beside(creatures.kind).find(space, creatures)
        near = faced == number(creatures.kind)
        fertile = (
            near & (creatures.energy >= FERTILE) & (space.column_at(beside, "energy") >= FERTILE)
        )
        values += [space.object_at(creatures.cell) == number("food"), fertile, near]
        return np.array(values, np.float32) - 0.5


@ak.register("foragers-stride")
@attrs.frozen
class Stride(ak.Action):
    """Goes up to `Speed` cells towards `Direction`, and stops at anything solid."""

    name: str = "move"
    cost: float = ak.parameter(0.2, "energy for each cell moved", low=0)
    aim: ak.Aim = ak.Underfoot()
    blind = True

    def heads(self) -> Sequence[ak.Choice]:
        return DIRECTION, SPEED

    def perform(self, event: ak.Event) -> None:
        space, actors, ways = ak.CellSpace.of(self.world), event.actors, self.ways(event)
        space.face(actors, ways)
        steps = space.stride(actors, ways, actors.speed + 1)
        actors.energy -= self.cost * steps
        event[steps == 0].fail()

    def ways(self, event: ak.Event) -> ak.Array:
        """The grid direction in which each actor goes."""
        return np.take(_ON_GRID, np.asarray(event.actors.direction))


@ak.register("foragers-flee")
@attrs.frozen
class Flee(Stride):
    """Goes up to `Speed` cells straight away from the forager beside it."""

    name: str = "flee"
    aim: ak.Aim = ak.Beside("forager")

    def works_on(self, target: Any) -> bool:
        return bool(target.mobile)

    def ways(self, event: ak.Event) -> ak.Array:
        beside = ak.CellSpace.of(self.world).neighbour(
            np.asarray(event.actors.cell), np.arange(4)[:, None]
        )
        ways: ak.Array = ((beside == event.places).argmax(axis=0) + 2) % 4
        return ways


@ak.register("foragers-forager")
@attrs.frozen(kw_only=True)
class Forager(ak.Creature):
    """An agent with energy that can move, eat, attack, flee and mate."""

    default_name = "forager"
    drives: tuple[ak.Drive, ...] = (ak.Need("energy", 200, start=100, fall=1, fatal="exhaustion"),)
    senses: tuple[ak.Sense, ...] = (Surroundings(),)
    actions: tuple[ak.Action, ...] = (
        Stride(),
        ak.Eat(aim=ak.Underfoot()),
        ak.Interact("attack", ak.Beside("forager")),
        Flee(),
        ak.Interact("mate", ak.Beside("forager")),
    )
    reward_scale: float = 30.0
    wound: float = ak.parameter(10.0, "energy that an attack takes", low=0, kw_only=True)
    loot: float = ak.parameter(5.0, "energy that the attacker gains", low=0, kw_only=True)
    exclusive = True

    def on_attack(self, event: ak.Event) -> None:
        event.targets.energy -= self.wound
        event.actors.energy += self.loot

    def on_mate(self, event: ak.Event[ak.Creatures]) -> None:
        """Both must be fertile. The one who starts it gives the child all of its energy."""
        born = (event.actors.energy >= FERTILE) & (event.targets.energy >= FERTILE)
        if born.any():
            couples, population = event[born], self.world.populations[event.actors.kind]
            born[born] = population.give_birth(couples.actors, couples.targets)
            event.actors[born].energy -= population.drives["energy"].start
        event[~born].fail()
