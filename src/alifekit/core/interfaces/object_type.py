"""The `ObjectType` interface."""

from typing import ClassVar

from alifekit.core.plugin import Plugin


class ObjectType(Plugin):
    """A kind of thing: what it does when acted on, and by itself.

    One plugin describes all the objects of its kind, and what differs between them is in columns.
    Define `on_<action>(self, event)` for each action that it answers; any other action on it
    fails. `update`, `born` and `died` get a batch of the objects.

    Attributes:
        default_name: The kind's name where `scatter` gets none, as in `Creature`.
        solid: Whether it blocks creatures from entering its cell.
        look: How it is drawn, as an `ak.Look`. By default, a disc in a colour of its own.
        exclusive: Whether only one creature a tick can act on it. The world then draws the winner
            fairly, and the others' actions fail.

    Example:
        ```python
        @attrs.frozen
        class Berry(ak.ObjectType):
            def on_eat(self, event):
                event.actors.satiation += 10
                event.targets.remove()

        world = garden.Garden().build(seed=1)
        berries = world.scatter(Berry(), count=50, name="berry")
        assert world.run(50).action_counts["eat:berry"] > 0 and len(berries) < 50
        ```
    """

    interface: ClassVar[str] = "object"
    default_name: ClassVar[str | None] = None
    solid: bool = True
    exclusive: bool = True
