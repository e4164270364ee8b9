"""The `Sense` interface."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from alifekit.core.interfaces.body_part import BodyPart
from alifekit.core.state.arrays import Array
from alifekit.core.state.creatures import Creatures


class Sense(BodyPart, ABC):
    """Something that a creature perceives. It feeds the input lobe that has its `name`.

    A sense turns the world, or the creature's own state, into named numbers. Those of all its
    senses are everything that the brain knows: in RL's terms, the observation.

    Example:
        ```python
        @attrs.frozen
        class Age(ak.Sense):
            name = "Age"

            def labels(self, kinds):
                return ["young"]

            def sense(self, creatures):
                return (creatures.age < 100)[None]

        world = ak.GridWorld((8, 8), seed=1)
        world.populate(garden.Grazer().with_parts(Age()), count=1)
        assert "Age.young->Action.eat" in world.run(1).creatures[0].brain.weights
        ```
    """

    interface: ClassVar[str] = "sense"

    @abstractmethod
    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        """Names the values that it gives, in a world with these kinds."""

    @abstractmethod
    def sense(self, creatures: Creatures) -> Array:
        """Returns a new array `(labels, n)`. It may be asked twice: change and draw nothing."""

    def bounds(self) -> tuple[Any, Any]:
        """The least and the greatest that it can give: each one number, or one for each label.

        Reinforcement learning uses them to scale observations. By default there are none.
        """
        return -np.inf, np.inf


def bounds_of(sense: Sense) -> Array:
    """Its bounds, `(2, labels)`. Those of a base class do not hold for a subclass's own `sense`."""
    nearest = next(cls for cls in type(sense).__mro__ if {"sense", "bounds"} & vars(cls).keys())
    bounds = sense.bounds() if "bounds" in vars(nearest) else Sense.bounds(sense)
    count = len(sense.labels(sense.layout.kinds))
    return np.array([np.broadcast_to(side, count) for side in bounds], float)
