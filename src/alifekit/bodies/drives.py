"""Drives that run down, and drives that fade."""

import attrs

from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Drive, parameter, register, trait
from alifekit.core.state import Array


@register("need")
@attrs.frozen
class Need(Drive):
    """A store that runs down steadily, such as satiation. Filling it is rewarding.

    Its urge is 0 when full and 1 when empty.
    """

    name: str
    high: float = parameter(150.0, "the level when full", low=1e-6)
    start: float = attrs.field(default=attrs.Factory(lambda self: self.high, takes_self=True))
    fall: float = trait(0.5, "lost each tick", low=0)
    valence: float = trait(1.0, "reward for each unit gained")
    fatal: str | None = parameter(None, "the cause of death when it is empty", type=str)

    def __attrs_post_init__(self) -> None:
        if not 0 <= self.start <= self.high:
            raise SetupError(f"{self.name} must start from 0 to {self.high}, not at {self.start}.")

    def drift(self, level: Array) -> Array:
        return level - self.fall

    def urge(self, level: Array) -> Array:
        return 1 - level * (1 / self.high)


@register("feeling")
@attrs.frozen
class Feeling(Drive):
    """A level that starts at 0 and fades, such as pain.

    Its urge is `level / (level + half)`, so that even a little is clearly felt.
    """

    name: str
    decay: float = trait(0.6, "the share that is left after a tick", low=0, high=1)
    cutoff: float = parameter(1.0, "below this it is 0", low=0)
    half: float = trait(5.0, "the level at which the urge is one half", low=1e-6)
    valence: float = trait(-1.0, "reward for each unit gained")

    def drift(self, level: Array) -> Array:
        faded = level * self.decay
        faded *= faded >= self.cutoff
        return faded

    def urge(self, level: Array) -> Array:
        urge: Array = level / (level + self.half)
        return urge


@register("count")
@attrs.frozen
class Count(Drive):
    """A count that never falls, and that is rewarding to raise."""

    name: str
