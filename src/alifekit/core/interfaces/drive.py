"""The `Drive` interface."""

import math
from typing import ClassVar

import numpy as np

from alifekit.core.interfaces.body_part import BodyPart
from alifekit.core.state.arrays import Array


class Drive(BodyPart):
    """A level that actions change and that drifts by itself. It is a column with the drive's name.

    Drives are what a creature cares about. Raising a good one, or lowering a bad one, is its
    reward, so a new drive gives it a new motive with no reward function to write.

    Attributes:
        start: The level at birth.
        low: The least level.
        high: The greatest level.
        valence: The reward for each unit that an action adds: 1 for food, -1 for pain.
        fatal: The cause of death when the level falls to `low`, or None if that is harmless.

    Example:
        ```python
        @attrs.frozen
        class Water(ak.Drive):
            name, start, fatal = "water", 100.0, "thirst"

            def drift(self, level):
                return level - 2

        world = ak.GridWorld((8, 8), seed=1)
        world.populate(garden.Grazer().with_parts(Water()), count=1)
        assert world.run(10).creatures[0].water == 80
        ```
    """

    interface: ClassVar[str] = "drive"
    start: float = 0.0
    low: float = 0.0
    high: float = math.inf
    valence: float = 1.0
    fatal: str | None = None

    def drift(self, level: Array) -> Array:
        """Returns the `(n,)` levels one tick later. The engine clips before and after."""
        return level

    def urge(self, level: Array) -> Array:
        """Returns how pressing the `(n,)` levels feel, from 0 to 1."""
        return np.tanh(level)
