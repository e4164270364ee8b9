"""The `LifeCycle` interface."""

from typing import ClassVar

from alifekit.core.interfaces.body_part import BodyPart
from alifekit.core.state.creatures import Creatures


class LifeCycle(BodyPart):
    """How a population renews itself. This base class has no births.

    In each tick `cull` may kill some creatures and `breed` may give birth to others. Whatever they
    favour is what natural selection favours.

    Example:
        ```python
        @attrs.frozen
        class Annual(ak.LifeCycle):
            def cull(self, creatures):
                creatures[creatures.age >= 12].kill("winter")

        world = ak.GridWorld((8, 8), seed=1)
        world.populate(garden.Grazer(life=Annual()), count=3)
        assert world.run(100).tick == 12
        ```
    """

    interface: ClassVar[str] = "life cycle"
    name = "life"

    def cull(self, creatures: Creatures) -> None:
        """Hook: may kill some. It runs before learning, so learners see that step as the last."""

    def breed(self, creatures: Creatures) -> None:
        """Hook: called with all survivors after the deaths. See `Population.give_birth`."""
