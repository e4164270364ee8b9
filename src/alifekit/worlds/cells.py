"""Worlds made of cells. A subclass gives a neighbour table and coordinates, and nothing else."""

from abc import abstractmethod
from typing import ClassVar

import attrs

from alifekit.core.arrays import Array
from alifekit.core.engine import Engine
from alifekit.core.world import World
from alifekit.worlds.cellspace import CellSpace


@attrs.frozen(kw_only=True, eq=False)
class CellWorld(World):
    """A world of cells, each with at most one object and one creature.

    Attributes:
        headings: How many of the directions, from the first, a creature can face. By default all.
    """

    headings: ClassVar[int | None] = None

    @abstractmethod
    def neighbours(self) -> Array:
        """Returns `(cells, directions)`: each cell's neighbours, clockwise, with -1 for a wall."""

    @abstractmethod
    def coordinates(self, cells: Array) -> Array:
        """Returns `(dimensions, n)`: where the cells with these numbers are."""

    def make_space(self, engine: Engine) -> CellSpace:
        return CellSpace(engine, self)
