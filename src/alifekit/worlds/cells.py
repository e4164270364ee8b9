"""Worlds made of cells. A subclass gives a neighbour table and coordinates, and nothing else."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np
from typing_extensions import override

from alifekit.core.engine import Engine, engine_of
from alifekit.core.errors import StateError
from alifekit.core.interfaces import parameter
from alifekit.core.registry import check_name
from alifekit.core.state import Array
from alifekit.core.world import World
from alifekit.worlds.cellspace import CellSpace
from alifekit.worlds.crowds import CrowdSpace
from alifekit.worlds.page import CellPage


@attrs.frozen(kw_only=True, eq=False)
class CellWorld(World):
    """A world of cells, each with at most one object.

    Give a table of which cells are next to which. Movement, senses, mating and the viewer all work
    from that table, so a new geometry needs no new creatures.

    Args:
        crowds: Whether any number of creatures can share a cell. If not, it holds one.

    Attributes:
        uneven: Whether the -1s that end a row of `neighbours` are padding, and not walls. A
            creature then faces only the neighbours that its cell has.

    Example:
        ```python
        @attrs.frozen(eq=False)
        class Ring(ak.CellWorld):
            def neighbours(self):
                return (np.arange(20)[:, None] + [1, -1]) % 20

            def coordinates(self, cells):
                return np.stack([cells, 0 * cells])

        world = Ring(seed=1)
        world.populate(garden.Grazer(), count=3)
        assert world.run(20).action_counts["forward:dirt"] > 0
        ```
    """

    uneven: ClassVar[bool] = False
    crowds: bool = parameter(False, "whether creatures can share a cell", kw_only=True)

    if TYPE_CHECKING:

        @cached_property
        @override
        def space(self) -> CellSpace: ...

    @property
    def headings(self) -> int | None:
        """How many of the directions, from the first, a creature can face. By default all."""
        return None

    @property
    def field_shape(self) -> tuple[int, ...] | None:
        """The shape of an array that holds the cells in order, if not `(cells,)`."""
        return None

    @property
    def sides(self) -> tuple[int, ...] | None:
        """If its cells are those of a square grid, the width, the height and any layers."""
        return None

    @abstractmethod
    def neighbours(self) -> Array:
        """Returns `(cells, directions)`: each cell's neighbours, clockwise, with -1 for a wall."""

    @abstractmethod
    def coordinates(self, cells: Array) -> Array:
        """Returns `(dimensions, n)`: where the cells with these numbers are."""

    def drawing(self, cells: Array) -> Array:
        """Returns `(2, n)`: the cells' centres on a page, about 1 apart. By default, x and y."""
        coordinates = np.asarray(self.coordinates(cells))
        return np.concatenate([coordinates, np.zeros_like(coordinates[:1])])[:2]

    def steps(self) -> Array | None:
        """Returns `(directions, dimensions)`: the way to each neighbour, if `drawing` hides it."""
        return None

    def panels(self) -> Mapping[str, tuple[int, int, int, int]]:
        """Where `drawing` is in pieces, each one's title and its x, y, width and height."""
        return {}

    def add_field(self, name: str, values: Any = 0.0) -> None:
        """Gives every cell a named number, such as a scent. It is `world.space.fields[name]`.

        That is a float64 array by cell number, to read and change in place.

        Args:
            name: The field's name.
            values: Its start in every replica: one number, or `(cells,)`. For a grid it may also
                be a picture, `(height, width)` or `(layers, height, width)`.
        """
        engine_of(self).check_idle("be added to")
        self.space.add_field(check_name(name, "field"), values)

    def add_region(self, name: str, mask: Any) -> None:
        """Names some cells, in all replicas, before the first tick. Regions cannot overlap.

        `scatter`, `populate`, `population.total` and the genetic measures take it as `region=`.

        Args:
            name: The region's name.
            mask: True for its cells, `(cells,)`. For a grid it may also be a picture,
                `(height, width)`, as `ak.read_map` reads one from a file.
        """
        engine_of(self).check_idle("be added to", between_ticks=True)
        if self.tick:
            raise StateError(f"{name!r} is a new region, but they are fixed at the first tick.")
        self.space.add_region(check_name(name, "region"), mask)

    def make_space(self, engine: Engine) -> CellSpace:
        return (CrowdSpace if self.crowds else CellSpace)(engine, self)

    def make_page(self) -> CellPage:
        return CellPage(self)
