"""What a contestant can do. `Contestant.acted` then charges for it."""

from typing import Any

import attrs
import numpy as np

import alifekit as ak

HEALTH_FROM_ENERGY, HEALTH_FOR_ENERGY = 2, 4


@ak.register("arena-climb")
@attrs.frozen
class Climb(ak.Move):
    """Steps in one direction, and notes how much higher the dirt is there."""

    def perform(self, event: ak.Event) -> None:
        dirt = ak.CellSpace.of(self.world).fields["dirt"]
        event.actors.rise = np.maximum(dirt[event.places] - dirt[event.actors.cell], 0)
        super().perform(event)


@attrs.frozen
class _OwnCell(ak.Action):
    name: str
    aim = ak.Underfoot()
    blind = True

    @property
    def body(self) -> Any:
        return self.population.plugin


@ak.register("arena-graze")
@attrs.frozen
class Graze(_OwnCell):
    """Eats a bite of the food on the ground."""

    def perform(self, event: ak.Event) -> None:
        ak.CellSpace.of(self.world).fields.take(
            "food", event.actors, self.body.bite, self.body.swallow
        )


@ak.register("arena-snack")
@attrs.frozen
class Snack(_OwnCell):
    """Eats a bite of the food that it carries."""

    def perform(self, event: ak.Event) -> None:
        bite = np.minimum(event.actors.food, self.body.bite)
        event.actors.food -= bite
        self.body.swallow(event.actors, bite)
        event[bite == 0].fail()


@ak.register("arena-pick-up")
@attrs.frozen
class PickUp(_OwnCell):
    """Fills its load of food or dirt from the ground."""

    stuff: str

    def perform(self, event: ak.Event) -> None:
        room = self.body.capacity(self.stuff) - getattr(event.actors, self.stuff)
        ak.CellSpace.of(self.world).fields.take(self.stuff, event.actors, room.clip(0), self._load)

    def _load(self, creatures: ak.Creatures, got: ak.Array) -> None:
        setattr(creatures, self.stuff, getattr(creatures, self.stuff) + got)


@ak.register("arena-drop")
@attrs.frozen
class Drop(_OwnCell):
    """Puts down its whole load of food or dirt."""

    stuff: str

    def perform(self, event: ak.Event) -> None:
        load = np.array(getattr(event.actors, self.stuff))
        ak.CellSpace.of(self.world).fields.give(self.stuff, event.actors, load)
        setattr(event.actors, self.stuff, 0)
        event[load == 0].fail()


@ak.register("arena-heal")
@attrs.frozen
class Heal(_OwnCell):
    """Turns up to a bite's worth of energy into twice as much health."""

    def perform(self, event: ak.Event) -> None:
        spent = np.minimum(event.actors.energy, self.body.bite)
        event.actors.energy -= spent
        event.actors.health += HEALTH_FROM_ENERGY * spent


@ak.register("arena-burn")
@attrs.frozen
class Burn(_OwnCell):
    """Turns up to two bites' worth of health into a quarter as much energy."""

    def perform(self, event: ak.Event) -> None:
        spent = np.minimum(event.actors.health, HEALTH_FROM_ENERGY * self.body.bite)
        event.actors.health -= spent
        event.actors.energy += spent / HEALTH_FOR_ENERGY


@ak.register("arena-divide")
@attrs.frozen
class Divide(_OwnCell):
    """Has a child alone."""

    def perform(self, event: ak.Event) -> None:
        self.body.reproduce(event, sexual=False)


ACTIONS = (
    *(Climb(name, ak.Toward(way)) for way, name in enumerate(ak.GridWorld.COMPASS)),
    *(Graze("eat"), Snack("eat load")),
    *(PickUp("take food", "food"), Drop("drop food", "food")),
    *(PickUp("take dirt", "dirt"), Drop("drop dirt", "dirt")),
    *(Heal("heal"), Burn("burn")),
    ak.Interact("attack", ak.Companion()),
    *(Divide("divide"), ak.Interact("mate", ak.Companion(kin=True))),
)
