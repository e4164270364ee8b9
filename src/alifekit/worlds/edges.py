"""Headings where cells differ in how many neighbours they have."""

import numpy as np

from alifekit.core.state import Array


class Edges:
    """A heading is the number of one of a cell's own edges, so nobody ever faces the padding.

    A creature that arrives by an edge faces the one halfway round from it. That maps the edges
    into a cell one to one onto those out of it, so walkers favour none.
    """

    def __init__(self, table: Array) -> None:
        self._area, self._directions = table.shape
        self._degrees = np.maximum(np.count_nonzero(table >= 0, axis=1), 1)
        cells, ways = (table >= 0).nonzero()
        ends = table[cells, ways].astype(np.int64)
        order = (keys := cells * self._area + ends).argsort()
        back = order.take(keys.searchsorted(ends * self._area + cells, sorter=order), mode="clip")
        onward = np.zeros(table.shape, np.int16)
        onward[cells, ways] = (ways[back] + self._degrees[ends] // 2) % self._degrees[ends]
        self._onward = onward.ravel()

    def degrees(self, cells: Array) -> Array:
        """How many ways a creature can face on each cell."""
        degrees: Array = self._degrees.take(cells % self._area)
        return degrees

    def onward(self, cells: Array, headings: Array, reached: Array) -> Array:
        """The headings of creatures that have left these cells for others."""
        straight = self._onward.take(cells % self._area * self._directions + headings)
        onward: Array = straight % self.degrees(reached)
        return onward
