"""The square grid."""

import math
from typing import Any, ClassVar

import attrs
import numpy as np

from alifekit.core.arrays import Array
from alifekit.core.errors import SetupError
from alifekit.core.parameters import parameter, whole_number
from alifekit.core.registry import register
from alifekit.worlds.cells import CellWorld
from alifekit.worlds.cellspace import check_size

_COMPASS = ((0, -1), (1, -1), (1, 0), (1, 1), (0, 1), (-1, 1), (-1, 0), (-1, -1))


def _shape(shape: Any) -> tuple[int, ...]:
    if np.shape(shape) != (2,):
        raise SetupError(f"shape must be (width, height), not {shape!r}.")
    # Below 3, the cells to the left and to the right would be one and the same.
    return tuple(whole_number("Each side of a grid", side, low=3) for side in shape)


@register("grid")
@attrs.frozen(eq=False)
class GridWorld(CellWorld):
    """A rectangle of square cells. x runs east, y runs south, and heading 0 is north.

    Args:
        shape: The width and the height, each 3 or more.
        wrap: Whether the edges join. If not, creatures see and bump into the kind `"wall"`.
        directions: 4, or 8 to include the diagonals. Headings count clockwise.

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

    def neighbours(self) -> Array:
        width, height = self.shape
        numbers = np.arange(width * height, dtype=np.int32).reshape(height, width)
        framed = np.pad(numbers, 1, "wrap") if self.wrap else np.pad(numbers, 1, constant_values=-1)
        shifted = [
            framed[1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width]
            for dx, dy in _COMPASS[:: 8 // self.directions]
        ]
        return np.stack(shifted, axis=-1).reshape(-1, self.directions)

    def coordinates(self, cells: Array) -> Array:
        y, x = np.divmod(cells, self.shape[0])
        return np.stack([x, y])
