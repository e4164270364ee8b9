"""Named sets of cells, the same in every replica."""

import os
from typing import Any, NamedTuple

import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.state import Array


class Zones(NamedTuple):
    """The cells of each zone. Zone 0 is everywhere, 1 is outside all regions, and then they follow.

    A home, as `Space.home` makes it, is a zone times the replicas, plus a replica.

    Attributes:
        starts: Where each zone starts in `cells`, and where the last ends.
        cells: The cells of all zones, one zone after another. Those of zone 0 may be left out.
        replicas: How many replicas there are.
        area: The cells in one.
    """

    starts: Array
    cells: Array
    replicas: int
    area: int

    def cells_of(self, home: int) -> Array:
        """All the cells of one home."""
        (zone, replica), area = divmod(home, self.replicas), self.area
        cells = self.cells[self.starts[zone] : self.starts[zone + 1]] if zone else np.arange(area)
        found: Array = cells + replica * area
        return found

    def pick(self, homes: Array, draws: Array) -> Array:
        """One cell of each home, by numbers from 0 up to 1."""
        area = self.area
        if len(self.starts) == 2:
            cells: Array = (draws * area).astype(np.intp)
            return cells if self.replicas == 1 else cells + homes * area
        zones, replicas = homes // self.replicas, homes % self.replicas
        first = self.starts.take(zones)
        offsets = (draws * (self.starts.take(zones + 1) - first)).astype(np.intp)
        found: Array = self.cells.take(first + offsets) + replicas * area
        return found


class Regions:
    """A world's regions.

    Attributes:
        numbers: Each cell's region, or -1, `(cells,)`.
    """

    def __init__(self, numbers: Array, replicas: int) -> None:
        self.numbers = numbers.astype(np.int64)
        cells = np.concatenate([np.arange(len(numbers)), numbers.argsort(kind="stable")])
        starts = np.cumsum([0, len(numbers), *np.bincount(numbers + 1)], dtype=np.int64)
        self.zones = Zones(starts, cells, replicas, len(numbers))


def region_mask(name: str, given: Any, picture: tuple[int, ...]) -> Array:
    """A region's mask by cell number. `picture` is the world's own shape."""
    shapes = dict.fromkeys([(int(np.prod(picture)),), picture])
    try:
        mask = np.asarray(given, float)
    except (TypeError, ValueError):
        advice = " Read a map file with ak.read_map." * isinstance(given, str | os.PathLike)
        raise SetupError(f"The region {name!r} needs a mask of true and false.{advice}") from None
    if mask.shape not in shapes:
        advice = " Rows come first, as in a picture: transpose it." * (mask.shape == picture[::-1])
        raise SetupError(
            f"The region {name!r} needs a mask of shape {' or '.join(map(str, shapes))}, not "
            f"{mask.shape}.{advice}"
        )
    if not np.isin(mask, (0, 1)).all() or not mask.any():
        raise SetupError(f"The mask of {name!r} must be true or false, and true somewhere.")
    return mask.ravel() > 0
