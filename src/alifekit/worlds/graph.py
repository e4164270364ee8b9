"""A world that is a graph."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, ClassVar

import attrs
import numpy as np

from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import register
from alifekit.core.parameters import native
from alifekit.core.state import Array
from alifekit.worlds import sketch
from alifekit.worlds.cells import CellWorld
from alifekit.worlds.occupancy import MAX_CELLS, check_size

MAX_DEGREE = 2000


def _node(given: Any) -> Any:
    if isinstance(given, tuple | list):
        return tuple(map(_node, given))
    if type(node := native(given)) is float and node.is_integer():  # As `np.loadtxt` gives them.
        return int(node)
    if type(node) not in (int, str):
        raise SetupError(f"A node is a whole number, a text or a tuple of those, not {given!r}.")
    return node


def _edges(given: Any) -> tuple[tuple[Any, ...], ...]:
    if hasattr(given, "is_directed"):
        if given.is_directed():
            raise SetupError("Edges lead both ways here. Give graph.to_undirected().")
        given = [*given.edges(), *((node,) for node, degree in given.degree() if not degree)]
    advice = "edges must be a NetworkX graph, or pairs of nodes like [(0, 1), (1, 2)]"
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise SetupError(f"{advice}.")
    edges = []
    for edge in given:
        if not isinstance(edge, tuple | list | np.ndarray) or len(edge) not in (1, 2):
            raise SetupError(f"{advice}, but one is {edge!r}.")
        edges.append(tuple(dict.fromkeys(map(_node, edge))))  # A loop only names its node.
    if not edges:
        raise SetupError(f"{advice}, but there is none.")
    return tuple(edges)


def _positions(given: Any) -> tuple[tuple[Any, tuple[float, float]], ...]:
    try:
        found = tuple((_node(k), (float(x), float(y))) for k, (x, y) in dict(given).items())
    except (TypeError, ValueError):
        raise SetupError("positions must give each node an x and a y, like {0: (0, 1)}.") from None
    if not np.isfinite([point for _, point in found]).all():
        raise SetupError("positions must be finite.")
    return found


@register("graph")
@attrs.frozen(eq=False)
class GraphWorld(CellWorld):
    """Each node is a cell, and a creature faces one of that node's edges.

    Turning takes it to the next edge, and `Forward` along it. The cells are numbered in the order
    of `nodes`. A cell's one coordinate is its node, if all are numbers, and else the cell's number.

    Args:
        edges: Pairs of nodes, or a NetworkX graph. Edges lead both ways, and have no weights. A
            node in a tuple of its own needs no edge, and an edge from a node to itself is left out.
        positions: An x and a y for each node, for pictures only. By default, they are worked out.
    """

    uneven: ClassVar[bool] = True
    edges: tuple[tuple[Any, ...], ...] = attrs.field(converter=_edges, repr=False)
    positions: Any = attrs.field(default=(), converter=_positions, kw_only=True, repr=False)

    def __attrs_post_init__(self) -> None:
        check_size(len(self.nodes), self.replicas)
        most = int(np.bincount(self._arcs[0], minlength=1).max())
        if most > MAX_DEGREE or most * len(self.nodes) > MAX_CELLS:
            raise SetupError(
                f"One of the {len(self.nodes):,} nodes has {most:,} edges. The limit is "
                f"{MAX_DEGREE:,} edges, and {MAX_CELLS:,} for the two numbers multiplied."
            )
        if self.positions and (odd := dict(self.positions).keys() ^ self._numbers.keys()):
            raise SetupError(f"positions and edges differ in the node {min(odd, key=repr)!r}.")

    @cached_property
    def nodes(self) -> tuple[Any, ...]:
        """All nodes: sorted, or if they cannot be, as the edges first name them."""
        nodes = dict.fromkeys(node for edge in self.edges for node in edge)
        try:
            return tuple(sorted(nodes))
        except TypeError:
            return tuple(nodes)

    def at(self, nodes: Any) -> list[tuple[int]]:
        """The coordinates of a list of nodes, for `scatter` and `populate`."""
        return [(axis,) for axis in self._axis[self._cells(nodes)].tolist()]

    def mask(self, nodes: Any) -> Array:
        """Which cells are among a list of nodes, `(cells,)`, for `add_region`."""
        return np.isin(np.arange(len(self.nodes)), self._cells(nodes))

    def neighbours(self) -> Array:
        starts, ends = self._arcs
        ways = np.arange(len(starts)) - starts.searchsorted(starts)
        table = np.full((len(self.nodes), ways.max(initial=0) + 1), -1, np.int32)
        table[starts, ways] = ends
        return table

    def coordinates(self, cells: Array) -> Array:
        return self._axis[cells][None]

    def drawing(self, cells: Array) -> Array:
        return self._points[:, cells]

    def _cells(self, nodes: Any) -> list[int]:
        several = isinstance(nodes, Iterable) and not isinstance(nodes, str)
        wanted = [*map(_node, nodes if several else [nodes])]
        for node in wanted:
            if node not in self._numbers:
                raise UnknownNameError(unknown("node", node, [*map(str, self.nodes)]))
        return [self._numbers[node] for node in wanted]

    @cached_property
    def _axis(self) -> Array:
        numbered = all(type(node) is int and abs(node) < 2**53 for node in self.nodes)
        return np.array(self.nodes) if numbered else np.arange(len(self.nodes))

    @cached_property
    def _numbers(self) -> dict[Any, int]:
        return {node: number for number, node in enumerate(self.nodes)}

    @cached_property
    def _arcs(self) -> Array:
        """Each edge once in each direction, in order, `(2, arcs)`."""
        pairs = [[self._numbers[node] for node in edge] for edge in self.edges if len(edge) == 2]
        ones, others = np.array(pairs, np.int64).reshape(-1, 2).T
        count = len(self.nodes)
        return np.array(np.divmod(np.union1d(ones * count + others, others * count + ones), count))

    @cached_property
    def _points(self) -> Array:
        if given := dict(self.positions):  # On a page, y runs downwards.
            return sketch.spaced(np.array([given[node] for node in self.nodes]).T * [[1], [-1]])
        return sketch.spaced(sketch.unfolded(self._arcs, len(self.nodes)))
