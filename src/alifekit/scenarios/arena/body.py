"""The one body that all the arena's minds have, and the script that is one of them."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

import alifekit as ak
from alifekit.scenarios.arena.actions import ACTIONS, HEALTH_FOR_ENERGY, HEALTH_FROM_ENERGY

COMPASS = {name: way for way, name in enumerate(ak.GridWorld.COMPASS)}


@ak.register("arena-health")
@attrs.frozen
class Health(ak.Drive):
    """A store without a ceiling."""

    name: str = "health"
    start: float = ak.parameter(100.0, "a founder's health", low=0)

    def urge(self, level: ak.Array) -> ak.Array:
        share: ak.Array = level / (level + 100)
        return share


@ak.register("arena-self")
@attrs.frozen
class Inward(ak.Sense):
    """What a contestant knows of itself and its own cell, each from 0 to 1."""

    name: str = "Self"

    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        return "energy", "health", "fertile", "food", "company", "food load", "dirt load"

    def bounds(self) -> tuple[float, float]:
        return 0, 1

    def sense(self, creatures: ak.Creatures) -> ak.Array:
        space = ak.CrowdSpace.of(self.world)
        body = self.population.plugin
        cells = self.stored("cell")
        values = [
            creatures.energy / self.population.drives["energy"].high,
            creatures.health / body.fertile,
            creatures.health >= body.fertile,
            space.fields["food"].take(cells) / body.bite,
            space.crowd(cells) > 1,
            creatures.food / body.food_load,
            creatures.dirt / body.dirt_load,
        ]
        return np.array(values, np.float32).clip(0, 1)


@ak.register("arena-others")
@attrs.frozen
class Others(ak.Sense):
    """Whether any creature is on each neighbouring cell."""

    name: str = "Others"

    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        return tuple(COMPASS)

    def bounds(self) -> tuple[float, float]:
        return 0, 1

    def sense(self, creatures: ak.Creatures) -> ak.Array:
        space = ak.CrowdSpace.of(self.world)
        seen: ak.Array = (
            space.crowd(space.neighbour(self.stored("cell"), np.arange(8)[:, None])) > 0
        )
        return seen


@ak.register("arena-contestant")
@attrs.frozen(kw_only=True)
class Contestant(ak.Creature):
    """A creature with energy, health, and the food and dirt that it carries."""

    default_name = "contestant"
    drives: tuple[ak.Drive, ...] = (ak.Need("energy", 100, start=50, fall=0), Health())
    senses: tuple[ak.Sense, ...] = (
        Inward(),
        ak.Probe("Food", "food", COMPASS, reach=3, full=10, relative=False),
        ak.Probe("Slope", "dirt", COMPASS, full=2, relative=False, contrast=True),
        Others(),
    )
    actions: tuple[ak.Action, ...] = ACTIONS
    life: ak.LifeCycle | None = ak.OldAge()
    reward_scale: float = 10.0
    cost: float = ak.parameter(0.5, "energy for any action but a birth", low=0, kw_only=True)
    climb: float = ak.parameter(1.0, "more for each unit of dirt climbed", low=0, kw_only=True)
    bite: float = ak.parameter(10.0, "the most food eaten at once", low=1e-6, kw_only=True)
    food_load: float = ak.parameter(30.0, "the most food carried", low=1e-6, kw_only=True)
    dirt_load: float = ak.parameter(1.0, "the most dirt carried", low=1e-6, kw_only=True)
    damage: float = ak.parameter(10.0, "health that an attack takes", low=0, kw_only=True)
    fertile: float = ak.parameter(100.0, "the least health for a birth", low=1e-6, kw_only=True)
    gift: float = ak.parameter(15.0, "energy that a parent gives its child", low=0, kw_only=True)
    prize: float = ak.parameter(60.0, "the reward for a birth, in food", kw_only=True)

    food, dirt = ak.Column(0.0, doc="what it carries"), ak.Column(0.0, doc="what it carries")
    eaten = ak.Column(0.0, dtype=float, tallied=True, doc="food, over its life")
    meal = ak.Column(0.0, doc="food eaten in this tick")
    rise = ak.Column(0.0, doc="dirt climbed in this tick")
    wounds = ak.Column(0.0, doc="health lost to attacks in this tick")
    bore = ak.Column(False, doc="whether it gave birth in this tick")

    def capacity(self, stuff: str) -> float:
        """The most food or dirt that it can carry."""
        return self.food_load if stuff == "food" else self.dirt_load

    def swallow(self, creatures: ak.Creatures, food: ak.Array) -> None:
        """Turns food into as much energy."""
        creatures.energy += food
        creatures.eaten += food
        creatures.meal = food

    def reproduce(self, event: ak.Event, sexual: bool) -> None:
        """The actor pays half its health, of which the child gets a fifth."""
        born = event.actors.health >= self.fertile
        able, population = event[born], self.world.populations[event.actors.kind]
        half, gift = able.actors.health / 2, np.minimum(able.actors.energy, self.gift)
        sides = (able.actors, able.targets) if sexual else (able.actors,)
        done = population.give_birth(*sides, health=half / 5, energy=gift)
        able.actors.health -= half * done
        able.actors.energy -= gift * done
        able.actors.bore = born[born] = done
        event[~born].fail()

    def on_mate(self, event: ak.Event) -> None:
        if event.targets.kind == event.actors.kind:
            self.reproduce(event, sexual=True)

    def on_attack(self, event: ak.Event) -> None:
        event.targets.wounds += self.damage

    def update(self, creatures: ak.Creatures) -> None:
        creatures.meal = creatures.rise = creatures.wounds = 0
        creatures.bore = False

    def acted(self, creatures: ak.Creatures) -> None:
        energy = creatures.energy - self.cost * ~creatures.bore - self.climb * creatures.rise
        creatures.energy = energy.clip(0, self.part("energy").high)
        surplus = energy - creatures.energy
        creatures.health += surplus * np.where(surplus > 0, HEALTH_FROM_ENERGY, HEALTH_FOR_ENERGY)
        creatures.health -= creatures.wounds
        spent = creatures[creatures.health < 0]
        spent[spent.wounds > 0].kill("wounds")
        spent.kill("starvation")

    def reward(self, creatures: ak.Creatures, changes: Mapping[str, ak.Array]) -> ak.Array:
        reward: ak.Array = creatures.meal + self.prize * creatures.bore
        return reward

    def died(self, creatures: ak.Creatures) -> None:
        for stuff in ("food", "dirt"):
            np.add.at(
                ak.CrowdSpace.of(self.world).fields[stuff],
                creatures.cell,
                getattr(creatures, stuff),
            )


def script() -> ak.ScriptedBrain:
    """Divides when it can, eats what it stands on, goes to the most food, and else wanders."""
    to_food = [
        ak.Reflex(way, f"Food.{way} > {level}", chance=chance)
        for level in (0.8, 0.5, 0.25, 0.1)
        for chance in (0.3, 1)  # The first round keeps it from always preferring north.
        for way in COMPASS
    ]
    return ak.ScriptedBrain(
        [
            ak.Reflex("divide", "Self.fertile == 1"),
            ak.Reflex("eat", "Self.food > 0.3"),
            *to_food,
            ak.Reflex("east", chance=0.5),
            ak.Reflex("southeast"),
        ]
    )
