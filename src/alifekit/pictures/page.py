"""How a geometry is laid out for drawing."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from alifekit.core.state import Array, Batch


class Page(ABC):
    """One replica of a world on a flat page, where a thing is about 1 across and y runs down.

    Attributes:
        size: The page's width and height.
    """

    size: tuple[float, float]

    @abstractmethod
    def points(self, batch: Batch) -> Array:
        """Where the individuals are on the page, `(2, n)`."""

    @abstractmethod
    def angles(self, creatures: Batch) -> Array:
        """Where the creatures face, `(n,)`, in radians clockwise from the page's x axis."""

    @abstractmethod
    def coordinates_at(self, x: float, y: float) -> tuple[float, ...] | None:
        """The world's own coordinates of the place at a point on the page, if there is one."""

    def panels(self) -> Mapping[str, tuple[int, int, int, int]]:
        """Where the world is drawn in pieces, each one's title and its x, y, width and height."""
        return {}

    def lines(self) -> Mapping[str, Array]:
        """Any `"links"` and `"borders"`, as `(4, n)`: the x and y of one end, and of the other."""
        return {}

    def labels(self) -> Mapping[str, tuple[float, float]]:
        """Names to write on the page, and where."""
        return {}

    def field_images(self, replica: int) -> Mapping[str, Array]:
        """Each field of one replica, as `(height, width)` values that cover the page."""
        return {}
