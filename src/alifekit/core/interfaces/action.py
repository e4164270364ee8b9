"""The `Action` interface, and the `Aim` that finds its target."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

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


class Action(BodyPart):
    """Something that a creature can do. The target's `on_<name>` hook answers it.

    The brain picks one action a tick. The action's `aim` finds a target, and `perform` gives the
    effects on the actor. What is particular to one kind of target belongs in that kind's hook.

    Attributes:
        aim: What it is aimed at.
        claims_place: Whether it needs the target's place to itself, as moving does.
        blind: Whether `perform` ignores the targets, so that one call can serve all kinds.

    Example:
        ```python
        @attrs.frozen
        class Dance(ak.Action):
            name, aim = "dance", ak.Underfoot()

            def perform(self, event):
                event.actors.stimulation += 5

        world = ak.GridWorld((8, 8), seed=1)
        world.populate(garden.Grazer().with_parts(Dance()), count=5)
        assert world.run(20).action_counts["dance:dirt"] > 0
        ```
    """

    interface: ClassVar[str] = "action"
    aim: Aim
    claims_place: bool = False
    blind: bool = False

    def heads(self) -> Sequence[Head]:
        """Further outputs that the action needs, such as a speed. Each becomes a column."""
        return ()

    def works_on(self, target: "Kind") -> bool:
        """Whether it can succeed on a kind: by default, given `perform` or the kind's hook."""
        return overrides(self, "perform", Action) or hasattr(target.plugin, f"on_{part_name(self)}")

    def perform(self, event: Event) -> None:
        """Hook: the action's own effect, before the target's hook, where it succeeds."""

    def attempt(self, creatures: Creatures) -> None:
        """Hook: what happens to all who chose it, success or not, after all other hooks."""
