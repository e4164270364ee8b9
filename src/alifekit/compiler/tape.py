"""The record of what one task does to one creature."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import attrs
import numpy as np

BOOL, INT = np.dtype(bool), np.dtype(np.int64)
TRUE, FALSE = 0, 1  # The first two nodes of every tape.
MAX_NODES = 12_000  # More would take seconds to compile, and NumPy does well on large brains.


class Untraceable(BaseException):
    """A task must stay in Python. It is no `Exception`, so that no hook's handler can hide it."""


class Node(NamedTuple):
    """One value for each creature: an operation on earlier nodes, or a leaf with its `detail`."""

    op: str
    dtype: np.dtype[Any]
    inputs: tuple[int, ...] = ()
    detail: Any = None


class Row(NamedTuple):
    """Among the arguments of a `Call`: the address of a node's values for all creatures."""

    node: int


class Call(NamedTuple):
    """A call of a kernel, for what is not done creature by creature.

    Attributes:
        arguments: Numbers, arrays, functions that give those, and `Row`s to read or to fill.
        results: The nodes whose rows it fills.
        may_fail: Whether it can hand the task to Python.
    """

    kernel: Any
    arguments: tuple[Any, ...]
    results: tuple[int, ...] = ()
    may_fail: bool = False

    @property
    def inputs(self) -> list[int]:
        return [x.node for x in self.arguments if type(x) is Row and x.node not in self.results]


class Store(NamedTuple):
    """A write of a node to one row of a memory or, given `places` and `mask`, to those."""

    memory: int
    row: int
    node: int
    places: int | None = None
    mask: int = TRUE


@attrs.define
class Tape:
    """Nodes are numbered in the order made, and equal ones are made once.

    Attributes:
        memories: Where nodes are loaded from and stored to.
        blocks: Those of them that are a table's, whose rows have no padding at the end.
        gate: The mask of those whom the task is for. With nobody in it, the task is skipped.
        doubts: Masks that the trace took to be empty. If one is not, Python does the task instead.
        calls: They may draw random numbers, but change nothing else.
        notes: Writes to the scratch, which are harmless if Python takes over.
        stores: Writes to tables, which wait until no doubt is left.
        effects: Calls that change the world, after the stores.
        streams: The generators that are drawn from, which must be put back if Python takes over.
        reordered: Whether some array may lie in memory with the creatures not last.
    """

    nodes: list[Node] = attrs.Factory(list)
    memories: list[Any] = attrs.Factory(list)
    blocks: set[int] = attrs.Factory(set)
    gate: int | None = None
    doubts: dict[int, None] = attrs.Factory(dict)
    calls: list[Call] = attrs.Factory(list)
    notes: list[Store] = attrs.Factory(list)
    stores: list[Store] = attrs.Factory(list)
    effects: list[Call] = attrs.Factory(list)
    streams: list[np.random.Generator] = attrs.Factory(list)
    reordered: bool = False
    size: Any = None  # The word that holds the number of creatures.
    _numbers: dict[Any, int] = attrs.Factory(dict)

    def __attrs_post_init__(self) -> None:
        self.constant(True, BOOL)
        self.constant(False, BOOL)

    def node(self, op: str, dtype: np.dtype[Any], *inputs: int, detail: Any = None) -> int:
        """The number of a node."""
        if (number := self._numbers.get(key := (op, dtype, inputs, detail))) is None:
            if dtype.kind not in "biuf" or dtype.char in "eg":
                raise Untraceable(f"it uses values of the type {dtype}")
            if (number := len(self.nodes)) == MAX_NODES:
                raise Untraceable(f"it takes more than {MAX_NODES:,} operations for each creature")
            self._numbers[key] = number
            self.nodes.append(Node(*key))
        return number

    def constant(self, value: Any, dtype: np.dtype[Any]) -> int:
        return self.node("constant", dtype, detail=np.array(value, dtype).tobytes())

    def result(self, dtype: np.dtype[Any]) -> int:
        """A new node for a call to fill."""
        return self.node("result", dtype, detail=len(self.nodes))

    def memory(self, key: Hashable, source: Any) -> int:
        """The number of an array, or of a function that finds one."""
        if (number := self._numbers.get(("memory", key))) is None:
            number = self._numbers["memory", key] = len(self.memories)
            self.memories.append(source)
        return number

    def word(self, source: Any) -> int:
        """A node for the one whole number that an array holds when the task runs."""
        return self.node("word", INT, detail=self.memory(id(source), source))

    def both(self, one: int, other: int) -> int:
        if TRUE in (one, other) or one == other:
            return max(one, other)
        return self.node("bitwise_and", BOOL, one, other)

    def negated(self, mask: int) -> int:
        return self.node("invert", BOOL, mask)

    def where(self, mask: int, one: int, other: int) -> int:
        if mask == TRUE or one == other:
            return one
        return self.node("where", self.nodes[one].dtype, mask, one, other)

    def assume_none(self, mask: int) -> None:
        """Goes on as if a mask held for nobody, and has that checked each time that it runs."""
        self.doubts[mask] = None

    def assume(self, condition: int, among: int = TRUE) -> None:
        self.assume_none(self.both(among, self.negated(condition)))
