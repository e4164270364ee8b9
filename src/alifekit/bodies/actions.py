"""Actions for worlds of cells, and what they can aim at."""

from typing import Any

import attrs
import numpy as np

from alifekit.core.engine import Kind
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import Action, Aim, expect, parameter, register
from alifekit.core.parameters import Rule
from alifekit.core.state import Array, Creatures, Event, every
from alifekit.worlds.cellspace import CellSpace

Targets = tuple[Array, Array]


def _kind() -> Any:
    return parameter(None, "the only kind that it is aimed at", type=str, kw_only=True)


@register("ahead")
@attrs.frozen
class Ahead(Aim):
    """Whatever is seen on the cell that the creature faces."""

    needs_cells = True
    kind: str | None = _kind()

    def find(self, space: Any, creatures: Creatures) -> Targets:
        targets: Targets = space.aim_at(space.ahead(creatures), self.kind)
        return targets


@register("underfoot")
@attrs.frozen
class Underfoot(Aim):
    """The object on the creature's own cell, which must be one that is not solid."""

    needs_cells = True
    kind: str | None = _kind()

    def find(self, space: Any, creatures: Creatures) -> Targets:
        cells = creatures.cell.copy()
        if self.kind is None:
            return space.object_at(cells), cells
        if space.kind_named(self.kind).mobile:
            raise SetupError(f"Only objects lie underfoot. Use Companion(kind={self.kind!r}).")
        targets: Targets = space.aim_at(cells, self.kind)
        return targets


@register("beside")
@attrs.frozen
class Beside(Aim):
    """A thing of one kind on a neighbouring cell, drawn by lot. With none, the cell ahead."""

    needs_cells = True
    kind: str

    def find(self, space: Any, creatures: Creatures) -> Targets:
        kinds = space.engine.world.kinds
        if self.kind not in kinds:
            raise UnknownNameError(unknown("kind to aim at", self.kind, kinds))
        here = np.asarray(creatures.cell)
        beside = space.neighbour(here, np.arange(space.directions)[:, None])
        found = (space.kind_at(beside) == kinds.index(self.kind)) & (beside != here)
        if space.engine.in_turn and self.kind in space.engine.populations:
            found = found & np.stack([space.aim_at(one, self.kind)[0] > 0 for one in beside])
        ways = np.where(found.any(axis=0), space.pick(creatures, found), creatures.heading)
        cells = beside[ways, np.arange(len(here))]
        targets: Targets = space.aim_at(cells)
        return targets


@register("toward")
@attrs.frozen
class Toward(Aim):
    """Whatever is seen on the neighbouring cell in one direction, wherever the creature faces."""

    needs_cells = True
    direction: int = parameter(0, "its number in the world's neighbour table", low=0)
    kind: str | None = _kind()

    def find(self, space: Any, creatures: Creatures) -> Targets:
        if self.direction >= space.directions:
            raise SetupError(f"This world has directions 0 to {space.directions - 1} only.")
        cells = space.neighbour(np.asarray(creatures.cell), self.direction)
        targets: Targets = space.aim_at(cells, self.kind)
        return targets


@register("companion")
@attrs.frozen
class Companion(Aim):
    """A random other creature on the creature's own cell, in a world with `crowds=True`."""

    needs_cells = True
    kin: bool = parameter(False, "whether it must be of the same population")
    kind: str | None = _kind()

    def __attrs_post_init__(self) -> None:
        if self.kin and self.kind is not None:
            raise SetupError("Give Companion kin=True or a kind, and not both.")

    def find(self, space: Any, creatures: Creatures) -> Targets:
        if not space.crowds:
            raise SetupError("Companion needs a world with crowds=True.")
        targets: Targets = space.companion(creatures, creatures.kind if self.kin else self.kind)
        return targets


@register("forward")
@attrs.frozen
class Forward(Action):
    """Steps onto the cell ahead, unless something solid is there."""

    needs_cells = True
    name: str = "forward"
    aim: Aim = Ahead()
    claims_place = True
    blind = True

    def works_on(self, target: Kind) -> bool:
        return not target.blocks

    def perform(self, event: Event) -> None:
        moved = CellSpace.of(self.world).move(event.actors, event.places, claimed=True)
        if not every(moved):
            event[~moved].fail()


@register("move")
@attrs.frozen
class Move(Forward):
    """Faces one direction and steps that way, as in `Move("east", Toward(2))`."""

    name: str = "move"
    aim: Toward = Toward()

    def __attrs_post_init__(self) -> None:
        expect(self.aim, Toward, "A Move's aim")

    def attempt(self, creatures: Creatures) -> None:
        if self.aim.direction < (space := CellSpace.of(self.world)).headings:
            space.face(creatures, self.aim.direction)


@register("turn")
@attrs.frozen
class Turn(Action):
    """Turns on the spot, `steps` headings to the right or, if negative, to the left."""

    needs_cells = True
    name: str
    steps: int
    aim = Ahead()
    blind = True

    def __attrs_post_init__(self) -> None:
        Rule(int).check("steps", self.steps)

    def perform(self, event: Event) -> None:
        CellSpace.of(self.world).turn(event.actors, self.steps)


@register("interact")
@attrs.frozen
class Interact(Action):
    """An action with no effect of its own: the target's `on_<name>` hook decides what happens."""

    name: str
    aim: Aim = Ahead()


@register("eat")
@attrs.frozen
class Eat(Interact):
    """Eats the target, if that has an `on_eat` hook."""

    name: str = "eat"
    aim: Aim = Ahead()


@register("play")
@attrs.frozen
class Play(Interact):
    """Plays with the target, if that has an `on_play` hook."""

    name: str = "play"
    aim: Aim = Ahead()
