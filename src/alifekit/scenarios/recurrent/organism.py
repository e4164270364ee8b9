"""The organism's body, what it eats, and a script to compare it with."""

from collections.abc import Sequence

import attrs
import numpy as np

import alifekit as ak

COMPASS = ak.GridWorld.COMPASS
SEEN = ("food", "poison", "organism")


@ak.register("recurrent-food")
@attrs.frozen
class Food(ak.ObjectType):
    """Food for an organism that stands on it. It reappears at random."""

    default_name = "food"
    energy: float = ak.parameter(10.0, "energy for eating it")
    regrowth: int = ak.parameter(20, "ticks until it reappears", low=0)
    solid = False
    look = ak.Look("#8fd66a", "disc", "*")

    def on_eat(self, event: ak.Event) -> None:
        event.actors.energy += self.energy
        self.digest(event.actors)
        event.targets.respawn(after=self.regrowth)

    def digest(self, eaters: ak.Creatures) -> None:
        eaters.net += 1
        eaters.fed = True


@ak.register("recurrent-poison")
@attrs.frozen
class Poison(Food):
    """It takes as much energy as food gives."""

    default_name = "poison"
    energy = -10.0
    look = ak.Look("#c562e8", "diamond", "x")

    def digest(self, eaters: ak.Creatures) -> None:
        eaters.net -= 1


@ak.register("recurrent-here")
@attrs.frozen
class Here(ak.Sense):
    """Whether there is food or poison on the organism's own cell, and its share of full energy."""

    needs_cells = True
    name: str = "Here"

    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        return "food", "poison", "energy"

    def bounds(self) -> tuple[float, float]:
        return 0, 1

    def sense(self, creatures: ak.Creatures) -> ak.Array:
        under = ak.CellSpace.of(self.world).object_at(creatures.cell)
        number = self.layout.kinds.index
        energy = creatures.energy / self.population.drives["energy"].high
        return np.array([under == number("food"), under == number("poison"), energy], np.float32)


def vision(reach: int = 4) -> ak.Rays:
    """For each of the eight directions, 1 for the kind of the nearest thing."""
    rays = {name: way for way, name in enumerate(COMPASS)}
    return ak.Rays(rays, SEEN, reach, relative=False, fade=1, name="Vision")


@ak.register("recurrent-organism")
@attrs.frozen(kw_only=True)
class Organism(ak.Creature):
    """It sees all around, and in each tick moves, eats what it stands on, or mates."""

    default_name = "organism"
    drives: tuple[ak.Drive, ...] = (ak.Need("energy", 200, start=100, fall=0, fatal="starvation"),)
    senses: tuple[ak.Sense, ...] = (Here(), vision())
    actions: tuple[ak.Action, ...] = (
        ak.Eat(aim=ak.Underfoot()),
        *(ak.Move(name, ak.Toward(way)) for way, name in enumerate(COMPASS)),
        ak.Interact("mate", ak.Beside("organism")),
    )
    life: ak.LifeCycle | None = ak.OldAge()
    reward_scale: float = 10.0
    cost: float = ak.parameter(0.5, "energy for any action but eating food", low=0, kw_only=True)
    dowry: float = ak.parameter(50.0, "energy that a child gets", low=1e-6, kw_only=True)
    exclusive = True
    net = ak.Column(0, doc="food eaten, less poison")
    fed = ak.Column(False, doc="set within a tick in which it eats")

    def acted(self, creatures: ak.Creatures) -> None:
        creatures.energy -= self.cost * ~creatures.fed
        creatures.fed = False

    def on_mate(self, event: ak.Event[ak.Creatures]) -> None:
        """The one who starts it gives the child its energy, and must have twice that."""
        born = event.actors.energy >= 2 * self.dowry
        couples, population = event[born], self.world.populations[event.actors.kind]
        born[born] = population.give_birth(couples.actors, couples.targets, energy=self.dowry)
        event.actors[born].energy -= self.dowry
        event[~born].fail()


def script() -> ak.ScriptedBrain:
    """Eats food, heads for the first food clockwise from north, and else mates or wanders."""
    return ak.ScriptedBrain(
        [
            ak.Reflex("eat", "Here.food == 1"),
            *(
                ak.Reflex("mate", f"Vision.{way} organism == 1 and Here.energy > 0.8", chance=0.2)
                for way in COMPASS
            ),
            *(ak.Reflex(way, f"Vision.{way} food == 1") for way in COMPASS),
            *(ak.Reflex(way, chance=1 / (8 - n)) for n, way in enumerate(COMPASS)),
        ]
    )
