"""The `LifeCycle` interface."""

from typing import ClassVar

from alifekit.core.interfaces.body_part import BodyPart
from alifekit.core.state.creatures import Creatures


class LifeCycle(BodyPart):
    """How a population renews itself. This base class has no births."""

    interface: ClassVar[str] = "life cycle"
    name = "life"

    def cull(self, creatures: Creatures) -> None:
        """Hook: may kill some. It runs before learning, so learners see that step as the last."""

    def breed(self, creatures: Creatures) -> None:
        """Hook: called with all survivors after the deaths. See `Population.give_birth`."""
