"""The square grid."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import attrs
import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.interfaces import parameter, register
from alifekit.core.parameters import whole_number
from alifekit.core.state import Array
from alifekit.worlds.cells import CellWorld
from alifekit.worlds.occupancy import check_size

_COMPASS = ((0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1))


def _shape(shape: Any) -> tuple[int, ...]:
    if np.shape(shape) not in ((2,), (3,)):
        raise SetupError(
            f"shape must be (width, height) or (width, height, layers), not {shape!r}."
        )
    # Below 3, the cells to the left and to the right would be one and the same.
    return tuple(whole_number("Each side of a grid", side, low=3) for side in shape)


@register("grid")
@attrs.frozen(eq=False)
class GridWorld(CellWorld):
    """A rectangle or box of cells. x runs east, y south and z up, and heading 0 is north.

    Args:
        shape: The width, the height and, for three dimensions, the layers. Each is 3 or more.
        wrap: Whether the edges join. If not, creatures see and bump into the kind `"wall"`.
        directions: 4, or 8 to include the diagonals. Headings count clockwise. With layers, the
            next two directions are up and down, which a creature can go in but cannot face.

    Attributes:
        COMPASS: The names of eight directions, in order.
    """

    COMPASS: ClassVar[tuple[str, ...]] = (
        *("north", "northeast", "east", "southeast"),
        *("south", "southwest", "west", "northwest"),
    )
    shape: tuple[int, ...] = attrs.field(converter=_shape)
    wrap: bool = parameter(True, "whether the edges join", kw_only=True)
    directions: int = parameter(4, "neighbours of a cell", choices=(4, 8), kw_only=True)

    def __attrs_post_init__(self) -> None:
        check_size(math.prod(self.shape), self.replicas)

    @property
    def headings(self) -> int:
        return self.directions

    @property
    def field_shape(self) -> tuple[int, ...]:
        return self.shape[::-1]

    @property
    def sides(self) -> tuple[int, ...] | None:
        return self.shape if type(self).neighbours is GridWorld.neighbours else None

    def steps(self) -> Array:
        level = [(*step, 0) for step in _COMPASS[:: 8 // self.directions]]
        steps = np.array([*level, (0, 0, 1), (0, 0, -1)])
        return steps if len(self.shape) == 3 else steps[:-2, :2]

    def neighbours(self) -> Array:
        numbers = np.arange(math.prod(self.shape), dtype=np.int32).reshape(self.shape[::-1])
        framed = np.pad(numbers, 1, "wrap") if self.wrap else np.pad(numbers, 1, constant_values=-1)
        shifted = [
            framed[tuple(slice(1 + d, 1 + d + n) for d, n in zip(step, numbers.shape, strict=True))]
            for step in self.steps()[:, ::-1]
        ]
        return np.stack(shifted, axis=-1).reshape(-1, len(shifted))

    def coordinates(self, cells: Array) -> Array:
        return np.stack(np.unravel_index(cells, self.shape[::-1])[::-1])

    def drawing(self, cells: Array) -> Array:
        points = self.coordinates(cells)
        if len(self.shape) == 3:
            points = points[:2] + np.array([*self.panels().values()]).T[:2, points[2]]
        return points

    def panels(self) -> Mapping[str, tuple[int, int, int, int]]:
        if len(self.shape) == 2:
            return {}
        width, height, layers = self.shape
        across, gap = math.ceil(layers**0.5), 2 + max(width, height) // 16
        return {
            f"layer {z}": (z % across * (width + gap), z // across * (height + gap), width, height)
            for z in range(layers)
        }
