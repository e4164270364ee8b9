"""Senses of the cells ahead and of the creature's own drives."""

from collections.abc import Sequence

import attrs
import numpy as np

from alifekit.core.interfaces import Sense, register, trait
from alifekit.core.parameters import as_names
from alifekit.core.state import Array, Creatures, numbers
from alifekit.worlds.cellspace import CellSpace


@register("vision")
@attrs.frozen
class Vision(Sense):
    """One value for each kind: 1 for the cell ahead, plus `flank` for each cell beside that one.

    In a graph, those two are the cells that a turn to the left and to the right would face.
    """

    needs_cells = True
    name: str = "Vision"
    flank: float = trait(0.5, "what ahead-left and ahead-right each count for", low=0)

    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        return kinds

    def bounds(self) -> tuple[float, float]:
        return 0, np.inf if self.heritable else 1 + 2 * self.flank

    def sense(self, creatures: Creatures) -> Array:
        space, heading = CellSpace.of(self.world), self.stored("heading")
        ahead = space.ahead(creatures)
        kinds = numbers(len(self.layout.kinds))
        flanks = space.flanks(self.stored("cell") if space.uneven else ahead, heading)
        sides = (space.kind_at(flanks)[:, None] == kinds).view(np.uint8)
        seen: Array = (sides[0] + sides[1]).astype(np.float32)
        seen *= self.flank
        seen += (space.kind_at(ahead) == kinds).astype(np.float32)
        return seen


@register("urges")
@attrs.frozen
class Urges(Sense):
    """One value for each of the creature's drives: its urge, from 0 (content) to 1."""

    name: str = "Drive"

    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        return tuple(self.population.drives)

    def bounds(self) -> tuple[float, float]:
        return 0, 1

    def sense(self, creatures: Creatures) -> Array:
        drives = self.population.drives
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
    options: tuple[str, ...] = attrs.field(default=(), converter=as_names)
    name: str = "Appearance"

    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        return self.options or (self.column,)

    def bounds(self) -> tuple[float, float]:
        return (0, 1) if self.options else (-np.inf, np.inf)

    def sense(self, creatures: Creatures) -> Array:
        space = CellSpace.of(self.world)
        values = space.column_at(space.ahead(creatures), self.column, -1 if self.options else 0)
        seen: Array = values == numbers(len(self.options)) if self.options else values[None]
        return seen
