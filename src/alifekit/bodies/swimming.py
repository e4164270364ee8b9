"""A sense, an aim and an action for the plane."""

import math
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import Action, Aim, Head, Number, Sense, parameter, register, trait
from alifekit.core.parameters import as_names
from alifekit.core.state import Array, Creatures
from alifekit.worlds.plane import PlaneSpace


@register("sight")
@attrs.frozen
class Sight(Sense):
    """How far and in which direction the nearest of each kind lies, on a plane.

    The distance is a share of `reach`. With nothing in view it is 1, and the direction is 0.

    Args:
        kinds: The kinds to look for.
        reach: How far it sees.
        field: The whole angle that it sees, in radians.
        signed: Give the angle from the heading, from -1 at the left edge of the field to 1 at the
            right. By default it gives the cosine, which cannot tell left from right.
    """

    needs_cells = False
    kinds: tuple[str, ...] = attrs.field(converter=as_names)
    reach: float = trait(25, "how far it sees", low=1e-6)
    field: float = trait(math.pi, "the whole angle that it sees", low=1e-6, high=math.tau)
    signed: bool = parameter(False, "whether it gives the angle, and not its cosine")
    name: str = "Sight"

    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        parts = "distance", "angle" if self.signed else "cosine"
        return [f"{kind} {part}" for kind in self.kinds for part in parts]

    def check(self) -> None:
        for kind in self.kinds:
            if kind not in self.layout.kinds[1:]:
                raise UnknownNameError(unknown("kind to see", kind, self.layout.kinds[1:]))

    def bounds(self) -> tuple[tuple[int, ...], float]:
        return (0, -1) * len(self.kinds), 1

    def sense(self, creatures: Creatures) -> Array:
        seen = np.empty((len(self.kinds), 2, len(creatures)), np.float32)
        for values, kind in zip(seen, self.kinds, strict=True):
            rows, (dx, dy), distances = PlaneSpace.of(self.world).nearest(
                creatures, kind, self.reach, self.field
            )
            angles = (np.arctan2(dy, dx) - creatures.heading + math.pi) % math.tau - math.pi
            angles *= distances > 0  # What lies on the very same point counts as straight ahead.
            values[0] = np.minimum(distances / self.reach, 1)
            sides = (angles * 2 / self.field).clip(-1, 1) if self.signed else np.cos(angles)
            values[1] = sides * (rows >= 0)
        return seen.reshape(2 * len(self.kinds), len(creatures))


@register("within")
@attrs.frozen
class Within(Aim):
    """The nearest of one kind within reach, on a plane."""

    needs_cells = False
    kind: str
    reach: float = parameter(1.5, "how far it reaches", low=0)

    def find(self, space: Any, creatures: Creatures) -> tuple[Array, Array]:
        if space.engine.in_turn:  # Some may have been eaten by now.
            near = space.neighbours(creatures, self.reach, self.kind)
            nearest = near.best(-near.distance)
            rows = nearest.max(nearest.other.rows, -1)
        else:
            rows = space.nearest(creatures, self.kind, self.reach).rows
        targets: tuple[Array, Array] = space.aim_at(self.kind, rows)
        return targets


@register("swim")
@attrs.frozen
class Swim(Action):
    """Turns and moves on a plane by the heads `Turn` and `Speed`, and acts on what is in reach.

    Where genes set `speed` or `turn`, the head keeps the range that was given, and each creature's
    output is scaled to its own.
    """

    needs_cells = False
    aim: Aim
    name: str = "eat"
    speed: float = trait(1.0, "the greatest distance in a tick", low=0)
    turn: float = trait(0.5, "the greatest turn in a tick, in radians", low=0)

    def heads(self) -> Sequence[Head]:
        return Number("Speed", 0, self.speed), Number("Turn", -self.turn, self.turn)

    def check(self) -> None:
        for name in {*self.heritable} & {"speed", "turn"}:
            if not self.layout.heads[name.title()].high:  # type: ignore[union-attr]
                raise SetupError(f"For genes to scale a swimmer's {name}, it must be above 0.")

    def attempt(self, creatures: Creatures) -> None:
        PlaneSpace.of(self.world).turn(creatures, self._scaled("turn", creatures.turn))
        PlaneSpace.of(self.world).advance(creatures, self._scaled("speed", creatures.speed))

    def _scaled(self, name: str, outputs: Array) -> Any:
        if name not in self.heritable:
            return outputs
        return outputs * (getattr(self, name) / self.layout.heads[name.title()].high)  # type: ignore[union-attr]
