"""The `Sense` interface."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from alifekit.core.interfaces.body_part import BodyPart
from alifekit.core.state.arrays import Array
from alifekit.core.state.creatures import Creatures


class Sense(BodyPart, ABC):
    """Something that a creature perceives. It feeds the input lobe that has its `name`."""

    interface: ClassVar[str] = "sense"

    @abstractmethod
    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        """Names the values that it gives, in a world with these kinds."""

    @abstractmethod
    def sense(self, creatures: Creatures) -> Array:
        """Returns a new array `(labels, n)`. It may be asked twice: change and draw nothing."""
