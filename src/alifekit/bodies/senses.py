"""Senses of the cells ahead and of the creature's own drives."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np

from alifekit.core.arrays import Array, numbers
from alifekit.core.body import Sense
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.parameters import parameter, trait, whole_number
from alifekit.core.population import Creatures
from alifekit.core.registry import register


@register("vision")
@attrs.frozen
class Vision(Sense):
    """One value for each kind: 1 for the cell ahead, plus `flank` for each cell beside that one."""

    needs_cells = True
    name: str = "Vision"
    flank: float = trait(0.5, "what ahead-left and ahead-right each count for", low=0)

    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        return kinds

    def sense(self, creatures: Creatures) -> Array:
        space: Any
        space, heading = self.mount.engine.space, self.stored("heading")
        ahead = space.ahead(creatures)
        kinds = numbers(len(self.layout.kinds))
        sides = (space.kind_at(space.flanks(ahead, heading))[:, None] == kinds).view(np.uint8)
        seen: Array = (sides[0] + sides[1]).astype(np.float32)
        seen *= self.flank
        seen += (space.kind_at(ahead) == kinds).astype(np.float32)
        return seen


def _rays(rays: Mapping[str, int]) -> dict[str, int]:
    if not isinstance(rays, Mapping) or not rays:
        raise SetupError('rays must name at least one direction, as {"ahead": 0}.')
    return {name: whole_number(name, way, -255, 255) for name, way in rays.items()}


@register("rays")
@attrs.frozen
class Rays(Sense):
    """The nearest thing along each of several straight lines. It hides whatever lies behind it.

    There is one value for each ray and kind, named like `"north food"`.

    Args:
        rays: A name for each direction to look in, as `{"left": -1, "ahead": 0, "right": 1}`.
        kinds: The kinds to report. By default, all but the ground. Any other only blocks the view.
        reach: How many cells a ray covers.
        relative: Whether the directions count from the heading, or are the world's own.
        fade: A thing is 1 on the next cell, and this many times as much for each cell further.
    """

    needs_cells = True
    rays: Mapping[str, int] = attrs.field(
        factory=lambda: {"left": -1, "ahead": 0, "right": 1}, converter=_rays, hash=False
    )
    kinds: tuple[str, ...] = attrs.field(default=(), converter=tuple[str, ...])
    reach: int = parameter(5, "how many cells a ray covers", low=1, high=1000)
    relative: bool = parameter(True, "whether the directions count from the heading")
    fade: float = trait(0.8, "what is left of a thing for each cell further", low=0, high=1)
    name: str = "Rays"

    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        return [f"{ray} {kind}" for ray in self.rays for kind in self.kinds or kinds[1:]]

    def check(self) -> None:
        for kind in set(self.kinds) - set(self.layout.kinds):
            raise UnknownNameError(unknown("kind to see", kind, self.layout.kinds))
        directions = range(self.world.space.directions)
        if not self.relative and not all(way in directions for way in self.rays.values()):
            raise SetupError(f"This world has directions 0 to {directions[-1]} only.")

    def sense(self, creatures: Creatures) -> Array:
        space, home, known = self.world.space, self.stored("cell"), self.layout.kinds
        ways = np.array([*self.rays.values()])[:, None]
        if self.relative:
            ways = (ways + self.stored("heading")) % space.headings
        cells, shape = home, (len(ways), len(home))
        nearest, strength = np.zeros(shape, np.uint8), np.ones(shape, np.float32)
        for step in range(self.reach):
            clear = nearest == 0
            if step:
                strength *= 1 - clear * np.float32(1 - self.fade)
            cells = space.neighbour(cells, ways)
            nearest += space.kind_at(cells) * (clear & (cells != home))  # A ray may wrap round.
        wanted = np.array([known.index(kind) for kind in self.kinds or known[1:]], np.uint8)
        seen: Array = (nearest[:, None] == wanted[:, None]) * strength[:, None]
        return seen.reshape(len(ways) * len(wanted), len(home))


@register("urges")
@attrs.frozen
class Urges(Sense):
    """One value for each of the creature's drives: its urge, from 0 (content) to 1."""

    name: str = "Drive"

    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        return tuple(self.population.anatomy.drives)

    def sense(self, creatures: Creatures) -> Array:
        drives = self.population.anatomy.drives
        urges = np.empty((len(drives), len(creatures)), np.float32)
        for row, (name, drive) in enumerate(drives.items()):
            urges[row] = drive.urge(self.stored(name))
        return urges


@register("appearance")
@attrs.frozen
class Appearance(Sense):
    """Shows one column of the creature or object ahead, and 0 if that has no such column.

    Args:
        column: The column, with one number for each individual.
        options: Names for its values 0, 1, 2 and so on, to get one input for each.
        name: The sense's name.
    """

    needs_cells = True
    column: str
    options: tuple[str, ...] = attrs.field(default=(), converter=tuple[str, ...])
    name: str = "Appearance"

    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        return self.options or (self.column,)

    def sense(self, creatures: Creatures) -> Array:
        space = self.world.space
        values = space.column_at(space.ahead(creatures), self.column, -1 if self.options else 0)
        seen: Array = values == numbers(len(self.options)) if self.options else values[None]
        return seen
