"""The `Drive` interface."""

import math
from typing import ClassVar

import numpy as np

from alifekit.core.interfaces.body_part import BodyPart
from alifekit.core.state.arrays import Array


class Drive(BodyPart):
    """A level that actions change and that drifts by itself. It is a column with the drive's name.

    Attributes:
        start: The level at birth.
        low: The least level.
        high: The greatest level.
        valence: The reward for each unit that an action adds: 1 for food, -1 for pain.
        fatal: The cause of death when the level falls to `low`, or None if that is harmless.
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
