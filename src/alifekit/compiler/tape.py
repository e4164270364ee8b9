"""The record of what one task does to one creature."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import attrs
import numpy as np

BOOL, INT = np.dtype(bool), np.dtype(np.int64)
TRUE, FALSE = 0, 1  # The first two nodes of every tape.
SPENT = 2  # The third stands for an entry that an effect changes. Nothing can be made of it.
MAX_NODES = 12_000  # More would take seconds to compile, and NumPy does well on large brains.
# Among the arguments of a `Call`: the lengths of the rows of a buffer, and of the task's table.
STRIDE, CAPACITY = object(), object()


class Untraceable(BaseException):
    """A task must stay in Python. It is no `Exception`, so that no hook's handler can hide it."""


class Node(NamedTuple):
    """One value for each creature: an operation on earlier nodes, or a leaf with its `detail`."""

    op: str
    dtype: np.dtype[Any]
    inputs: tuple[int, ...] = ()
    detail: Any = None


class Row(NamedTuple):
    """Among the arguments of a `Call`: the address of a node's values for all creatures.

    Attributes:
        more: Nodes whose rows follow it in memory, each `STRIDE` entries after the last.
    """

    node: int
    more: tuple[int, ...] = ()


class Work(NamedTuple):
    """Among the arguments of a `Call`: rows for a kernel's own use. Equal ones are shared."""

    name: Any
    dtype: np.dtype[Any] = INT
    rows: int = 1


class Call(NamedTuple):
    """A call of a kernel, for what is not done creature by creature.

    Attributes:
        kernel: It gets the address of the number of rows, the mask's row, and then the arguments.
        mask: Those whom it concerns, or `FALSE` if it only computes, and each row by itself.
        arguments: Numbers, arrays, functions that give those, and `Row`s to read or to fill.
        results: The nodes whose rows it fills.
        may_fail: Whether it can hand the task to Python.
    """

    kernel: Any
    mask: int
    arguments: tuple[Any, ...]
    results: tuple[int, ...] = ()
    may_fail: bool = False

    @property
    def inputs(self) -> list[int]:
        given = [x for x in self.arguments if type(x) is Row and x.node not in self.results]
        rows = [node for row in given for node in (row.node, *row.more)]
        return rows if self.mask in (TRUE, FALSE) else [self.mask, *rows]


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
        arithmetic: The float operations that could overflow, each with the mask that it is for.
        calls: They may draw random numbers, but change nothing else.
        notes: Writes to the scratch, which are harmless if Python takes over.
        stores: Writes to tables, which wait until no doubt is left.
        effects: Calls that change the world, after the stores.
        spent: The loads of the entries that those change.
        streams: The generators that are drawn from, which must be put back if Python takes over.
        reordered: Whether some array may lie in memory with the creatures not last.
        acting: Whether the task is an action's, and so may take from fields and give to them.
        puts: Whether a kernel may write to a slot of a column, which can then not be read again.
    """

    nodes: list[Node] = attrs.Factory(list)
    memories: list[Any] = attrs.Factory(list)
    blocks: set[int] = attrs.Factory(set)
    gate: int | None = None
    doubts: dict[int, None] = attrs.Factory(dict)
    arithmetic: dict[tuple[int, int], None] = attrs.Factory(dict)
    calls: list[Call] = attrs.Factory(list)
    notes: list[Store] = attrs.Factory(list)
    stores: list[Store] = attrs.Factory(list)
    effects: list[Call] = attrs.Factory(list)
    spent: set[int] = attrs.Factory(set)
    streams: list[np.random.Generator] = attrs.Factory(list)
    reordered: bool = False
    acting: bool = False
    puts: bool = True
    size: Any = None  # The word that holds the number of creatures.
    _numbers: dict[Any, int] = attrs.Factory(dict)

    def __attrs_post_init__(self) -> None:
        self.constant(True, BOOL)
        self.constant(False, BOOL)
        self.node("spent", BOOL)

    def node(self, op: str, dtype: np.dtype[Any], *inputs: int, detail: Any = None) -> int:
        """The number of a node."""
        if (number := self._numbers.get(key := (op, dtype, inputs, detail))) is None:
            if dtype.kind not in "biuf" or dtype.char in "eg":
                raise Untraceable(f"it uses values of the type {dtype}")
            if SPENT in inputs:
                raise Untraceable("it reads what a kernel has changed")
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

    def call(self, kernel: Any, mask: int, *arguments: Any, may_fail: bool = False) -> list[int]:
        """Adds a call. A dtype among the arguments is rows to fill, whose nodes it returns."""
        given, made = list(arguments), list[int]()
        for index, value in enumerate(arguments):
            if isinstance(value, np.dtype):
                nodes = [self.result(value.base) for _ in np.ndindex(value.shape)]
                given[index], made = Row(nodes[0]) if nodes else 0, made + nodes
        self.calls.append(Call(kernel, mask, tuple(given), tuple(made), may_fail))
        return made

    def rows(self, ids: Any) -> Row | int:
        """An argument for some nodes. Several are copied, so that they lie one after another."""
        nodes = np.ravel(ids).tolist()
        if len(nodes) != 1 or SPENT in nodes:
            nodes = [
                self.node("positive", self.nodes[n].dtype, n, detail=len(self.nodes)) for n in nodes
            ]
        return Row(nodes[0], tuple(nodes[1:])) if nodes else 0

    def stored(self, ids: Any) -> Any:
        """An argument for nodes that are rows of the task's table, in order and as they were."""
        nodes = [self.nodes[number] for number in np.ravel(ids).tolist()]
        if nodes and nodes[0].op == "load" and nodes[0].detail[0] in self.blocks:
            memory, first = nodes[0].detail
            if all(node.detail == (memory, row) for row, node in enumerate(nodes, first)):
                return lambda: self.memories[memory]()[first]
        return None

    def spend(self, ids: Any) -> None:
        """Marks entries of the table as changed by an effect."""
        self.spent.update(ids.ravel().tolist())
        ids[...] = SPENT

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

    def is_confined(self) -> bool:
        """Whether it has a gate, and does nothing to or for anyone outside it."""
        if self.gate is None:
            return False
        outside = {FALSE: FALSE, self.gate: FALSE}  # What some nodes are for those outside.
        for number, (op, dtype, inputs, _) in enumerate(self.nodes):
            there = [outside.get(one, one) for one in inputs]
            if op == "bitwise_and" and dtype == BOOL and FALSE in there:
                outside[number] = FALSE
            elif op == "where" and there[0] == FALSE:
                outside.setdefault(number, there[2])
        masks = [*self.doubts, *(call.mask for call in (*self.calls, *self.effects))]
        for store in self.stores:
            old = self.nodes[outside.get(store.node, store.node)]
            if store.places is not None:
                masks.append(store.mask)
            elif (old.op, old.detail) != ("load", (store.memory, store.row)):
                return False
        return all(outside.get(mask) == FALSE for mask in masks)

    def assume_none(self, mask: int) -> None:
        """Goes on as if a mask held for nobody, and has that checked each time that it runs."""
        self.doubts[mask] = None

    def assume(self, condition: int, among: int = TRUE) -> None:
        self.assume_none(self.both(among, self.negated(condition)))
