"""The `Action` interface, and the `Aim` that finds its target."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import attrs
import numpy as np

from alifekit.core.interfaces.body_part import BodyPart, part_name
from alifekit.core.interfaces.space import Space
from alifekit.core.layout import Head
from alifekit.core.plugin import Plugin, overrides
from alifekit.core.state.arrays import Array
from alifekit.core.state.creatures import Creatures
from alifekit.core.state.events import Event

if TYPE_CHECKING:
    from alifekit.core.engine.kind import Kind


class Aim(Plugin, ABC):
    """What an action is aimed at. Actions with equal aims share one search."""

    interface: ClassVar[str] = "aim"
    needs_cells: ClassVar[bool | None] = None

    @abstractmethod
    def find(self, space: Space, creatures: Creatures) -> tuple[Array, Array]:
        """Returns each creature's target as two `(n,)` arrays: its kind's number and its place."""


@attrs.frozen
class NoAim(Aim):
    """The aim of an action that has no target. It counts as aimed at the ground."""

    def find(self, space: Space, creatures: Creatures) -> tuple[Array, Array]:
        ground = np.zeros(len(creatures), np.int64)
        return ground, space.places(creatures) if space.has_cells else ground


class Action(BodyPart):
    """Something that a creature can do. The target's `on_<name>` hook answers it.

    The brain picks one action a tick. The action's `aim` finds a target, and `perform` gives the
    effects on the actor. What is particular to one kind of target belongs in that kind's hook.

    Attributes:
        aim: What it is aimed at. Without one it has no target, and succeeds unless it is failed.
        always: Whether it is a rule, which everyone follows in every tick and no brain chooses.
            The rules come after the chosen action, one after another in the body's order.
        in_turn: Whether those who take it go one by one, in a new random order in each tick. Each
            then aims at the world as the earlier ones have left it. Otherwise all act at once.
        claims_place: Whether it needs the target's place to itself, as moving does.
        blind: Whether `perform` ignores the targets, so that one call can serve all kinds.

    Example:
        ```python
        @attrs.frozen
        class Dance(ak.Action):
            name = "dance"

            def perform(self, event):
                event.actors.stimulation += 5

        world = ak.GridWorld((8, 8), seed=1)
        world.populate(garden.Grazer().with_parts(Dance()), count=5)
        assert world.run(20).action_counts["dance:dirt"] > 0
        ```
    """

    interface: ClassVar[str] = "action"
    unsettable = "always", "in_turn"
    aim: Aim = NoAim()
    always: bool = False
    in_turn: bool = False
    claims_place: bool = False
    blind: bool = False

    def heads(self) -> Sequence[Head]:
        """Further outputs that the action needs, such as a speed. Each becomes a column."""
        return ()

    def works_on(self, target: "Kind") -> bool:
        """Whether it can succeed on a kind: by default, given `perform` or the kind's hook."""
        is_enough = isinstance(self.aim, NoAim) or overrides(self, "perform", Action)
        return is_enough or hasattr(target.plugin, f"on_{part_name(self)}")

    def perform(self, event: Event) -> None:
        """Hook: the action's own effect, before the target's hook, where it succeeds."""

    def attempt(self, creatures: Creatures) -> None:
        """Hook: what happens to all who chose it, success or not, after all other hooks."""
