"""The tape: the record of what one task does to one individual."""

from typing import Any, NamedTuple

import attrs
import numpy as np

from alifekit.compiler.references import Domain, Listing, Path, Ref, ref
from alifekit.core.primitives import Loop

BOOL, INT = np.dtype(bool), np.dtype(np.int64)
TRUE, FALSE = 0, 1  # The first two nodes of every tape.
SPENT = 2  # The third stands for an entry that an effect changes. Nothing can be made of it.
MAX_LISTINGS = 32
MAX_NODES = 12_000  # More would take seconds to compile, and NumPy does well on large brains.


class Untraceable(BaseException):
    """A task must stay in Python. It is no `Exception`, so that no hook's handler can hide it."""


class Node(NamedTuple):
    """One value for each creature: an operation on earlier nodes, or a leaf with its `detail`."""

    op: str
    dtype: np.dtype[Any]
    inputs: tuple[int, ...] = ()
    detail: Any = None


class Values(NamedTuple):
    """Among the arguments of a `Call`: an array that has some nodes for its rows.

    Attributes:
        given: The nodes that it holds before the call.
        made: The nodes that it holds afterwards, if the loop writes it.
        mask: It has only the entries of this mask.
        listing: The number of the listing whose entries it has, or 0 for the task's individuals.
    """

    given: tuple[int, ...]
    made: tuple[int, ...] = ()
    mask: int = TRUE
    listing: int = 0


class Call(NamedTuple):
    """A call of a loop, for what is not done individual by individual.

    Attributes:
        types: The types of the loop's parameters, as `codegen.loops` takes them.
        mask: Those whom it concerns, or `FALSE` if it only computes, and each row by itself.
        arguments: Whole numbers, references, constant arrays and `Values`.
        packs: Whether its `Values` have only the rows of their masks. If not, it gets them all.
        root: If it lists entries, the mask of them all.
    """

    loop: Loop
    types: tuple[Any, ...]
    mask: int
    arguments: tuple[Any, ...]
    packs: bool = False
    root: int | None = None

    @property
    def values(self) -> list[Values]:
        return [one for one in self.arguments if type(one) is Values]

    @property
    def inputs(self) -> list[int]:
        given = (node for one in self.values if one.given != (TRUE,) for node in one.given)
        return [*{one.mask: None for one in self.values if one.mask != TRUE}, *given]

    @property
    def may_fail(self) -> bool:
        """Whether it can fall back, by what it returns or by an index that is out of range."""
        returns = self.loop.function.__annotations__.get("return", bool) is not None
        return not self.loop.changes and (returns or self.loop.checked)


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
        domain: What the task loops over, once that is known.
        memories: Where nodes are loaded from and stored to: references, and constant arrays.
        blocks: Those of them that are a table's, whose rows have no padding at the end.
        gate: The mask of those whom the task is for. With nobody in it, the task is skipped.
        turn: If the gate is those whose turn it is, the arguments of `kernels.choose_in_turn`.
        roots: For each listing, the mask of all its entries, and of those for whom it is made.
        tables: The tracers of tables.
        guards: Masks that the trace took to be empty. If one is not, Python does the task instead.
        conditions: Such guards that are the same for all, and are checked even if there is nobody.
        needs: A number of the runtime state, if the task does nothing while that is 0.
        arithmetic: The float operations that could overflow, each with the mask that it is for.
        calls: They may draw random numbers, but change nothing else.
        notes: Writes to the scratch, which are harmless if Python takes over.
        stores: Writes to tables, which wait until no guard is left.
        effects: Calls that change the world, after the stores.
        spent: The loads of the entries that those change.
        streams: The generators that are drawn from, which must be put back if Python takes over.
        read: The rows of memory that are read at other individuals' places, or by an effect.
        written: Those that are written at such places, or by an effect.
        borrowed: The growing arrays that a loop may write to without that being an effect.
        facts: What it took to be constant about the space and the world, by path.
        reordered: Whether some array may lie in memory with the creatures not last.
        in_process: Whether the task is a process, whose kills and removals take effect at once.
        tests_time: Whether a guard is a test of the tick, whose usual answer may change.
        puts: Whether a loop may write to a slot of a column, which can then not be read again.
    """

    domain: Domain | None = None
    nodes: list[Node] = attrs.Factory(list)
    memories: list[Any] = attrs.Factory(list)
    blocks: set[int] = attrs.Factory(set)
    gate: int | None = None
    turn: tuple[Any, ...] | None = None
    roots: dict[int, int] = attrs.Factory(dict)
    tables: list[Any] = attrs.Factory(list)
    guards: dict[int, None] = attrs.Factory(dict)
    conditions: dict[int, None] = attrs.Factory(dict)
    needs: Ref | None = None
    arithmetic: dict[tuple[int, int], None] = attrs.Factory(dict)
    calls: list[Call] = attrs.Factory(list)
    notes: list[Store] = attrs.Factory(list)
    stores: list[Store] = attrs.Factory(list)
    effects: list[Any] = attrs.Factory(list)
    spent: set[int] = attrs.Factory(set)
    streams: list[str] = attrs.Factory(list)
    read: set[Ref] = attrs.Factory(set)
    written: set[Ref] = attrs.Factory(set)
    borrowed: set[Ref] = attrs.Factory(set)
    facts: dict[Path, Any] = attrs.Factory(dict)
    reordered: bool = False
    in_process: bool = False
    puts: bool = True
    tests_time: bool = False
    _numbers: dict[Any, int] = attrs.Factory(dict)
    _listings: list[int | None] = attrs.Factory(list)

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
                raise Untraceable(
                    "it reads a column after changing it through neighbours, a target or a loop"
                )
            if (number := len(self.nodes)) == MAX_NODES:
                raise Untraceable(f"it takes more than {MAX_NODES:,} operations for each creature")
            self._numbers[key] = number
            self.nodes.append(Node(*key))
        return number

    def constant(self, value: Any, dtype: np.dtype[Any]) -> int:
        return self.node("constant", dtype, detail=np.array(value, dtype).tobytes())

    def result(self, dtype: np.dtype[Any], listing: int = 0) -> int:
        """A new node for a call to fill."""
        return self.node("result", dtype, detail=(listing, len(self.nodes)))

    def new_listing(self, among: int) -> int:
        """The mask of all the entries that a loop is about to list for those of a mask."""
        if len(self.roots) == MAX_LISTINGS:
            raise Untraceable(f"it searches for neighbours more than {MAX_LISTINGS} times")
        self.roots[root := self.node("all", BOOL, detail=(len(self.roots) + 1,))] = among
        return root

    def listing_of(self, number: int) -> int | None:
        """The listing that a node has a value for, 0 for individuals, or None if it suits all."""
        if not self.roots:
            return 0
        for op, _, inputs, detail in self.nodes[len(self._listings) : number + 1]:
            found = {self._listings[one] for one in inputs} - {None}
            if len(found) > 1:
                raise Untraceable("it mixes values of pairs with a function of the tick")
            own = detail[0] if op in ("result", "all") else 0 if op in ("load", "row") else None
            self._listings.append(found.pop() if found else own)
        return self._listings[number]

    def domain_of(self, listing: int) -> Domain:
        """What the loops over a listing's entries, or with 0 the task's own, loop over."""
        return Listing(listing) if listing else 1 if self.domain is None else self.domain

    def memory(self, source: Any) -> int:
        """The number of a reference, or of a constant array."""
        key = "memory", source if type(source) is Ref else (source.dtype, source.tobytes())
        if (number := self._numbers.get(key)) is None:
            number = self._numbers[key] = len(self.memories)
            self.memories.append(source)
        return number

    def scalar(self, source: Ref) -> int:
        """A node for the one whole number that an array holds when the task runs."""
        return self.node("scalar", INT, detail=self.memory(source))

    def load(self, source: Any, dtype: np.dtype[Any], row: int = 0) -> int:
        """A node for one row of an array that has no padding, such as a table's block."""
        self.blocks.add(memory := self.memory(source))
        return self.node("load", dtype, detail=(memory, row))

    def enter(self, domain: Domain) -> None:
        """Makes this what the task loops over, unless it loops over something else."""
        if self.domain is None:
            self.domain = domain
            if self.in_process and type(domain) is str:  # With nobody, it may take another branch.
                self.require(self.node("greater", BOOL, self.size, self.constant(0, INT)))
        if self.domain != domain:
            raise Untraceable("it works on all of two things at once, such as two kinds")

    @property
    def size(self) -> int:
        """A node for the number of individuals."""
        return self.scalar(ref("size", self.domain))

    def source_of(self, number: int) -> Ref | None:
        """The row of a table or of an array that a node is loaded from, if it is."""
        op, _, _, detail = self.nodes[number]
        if op != "load" or detail[0] not in self.blocks:
            return None
        source, row = self.memories[detail[0]], detail[1]
        if type(source) is not Ref:
            return None
        return ref("block", *source.arguments[:2], row) if row else source

    def copies(self, nodes: list[int]) -> tuple[int, ...]:
        """New nodes with the same values, which the planner puts in rows one after another."""
        return tuple(
            self.node("positive", self.nodes[n].dtype, n, detail=len(self.nodes)) for n in nodes
        )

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
        calls = *self.calls, *self.effects
        masks = [*self.guards] * (self.turn is None) + [call.mask for call in calls]
        own = (one for call in calls if call.packs for one in call.values if not one.listing)
        return self.is_within(self.gate, masks + [one.mask for one in own])

    def is_within(self, among: int, masks: list[int]) -> bool:
        """Whether its stores, and some masks, concern nobody outside the mask `among`."""
        outside = {FALSE: FALSE, among: FALSE}  # What some nodes are for those outside.
        for number, (op, dtype, inputs, _) in enumerate(self.nodes):
            there = [outside.get(one, one) for one in inputs]
            if (number in self.roots and outside.get(self.roots[number]) == FALSE) or (
                op == "bitwise_and" and dtype == BOOL and FALSE in there
            ):
                outside[number] = FALSE
            elif op == "where" and there[0] == FALSE:
                outside.setdefault(number, there[2])
        for store in self.stores:
            old = self.nodes[kept := outside.get(store.node, store.node)]
            if kept == FALSE:  # That is no change if the column is the mask itself.
                old = self.nodes[among]
            if store.places is not None:
                masks = [*masks, store.mask]
            elif (old.op, old.detail) != ("load", (store.memory, store.row)):
                return False
        return all(outside.get(mask) == FALSE for mask in masks)

    def assume_none(self, mask: int) -> None:
        """Goes on as if a mask held for nobody, and has that checked each time that it runs."""
        self.guards[mask] = None

    def assume(self, condition: int, among: int = TRUE) -> None:
        self.assume_none(self.both(among, self.negated(condition)))

    def require(self, condition: int) -> None:
        """Like `assume`, for a node that is the same for every individual."""
        if self.in_process or self.domain is None:
            self.conditions[self.negated(condition)] = None
        else:
            self.assume(condition, TRUE if self.gate is None else self.gate)

    def __str__(self) -> str:
        def named(number: int) -> str:
            op, dtype, inputs, detail = self.nodes[number]
            if op == "constant":
                return str(np.frombuffer(detail, dtype)[0])
            if op in ("load", "scalar", "gather"):
                source = self.memories[detail[0] if op == "load" else detail]
                where = self.source_of(number) or (source if type(source) is Ref else "a constant")
                op = f"{op} {where}"
            return f"{op} {' '.join(f'%{one}' for one in inputs)}".rstrip()

        def called(call: Call) -> str:
            given = " ".join(f"%{node}" for node in call.inputs)
            made = "".join(f" %{node}" for one in call.values for node in one.made)
            return f"{call.loop.function.__name__} {given}{' ->' * bool(made)}{made}"

        lines = [f"over {self.domain}" + ("" if self.gate is None else f", where %{self.gate}")]
        lines += [f"%{n}: {x.dtype} = {named(n)}" for n, x in enumerate(self.nodes) if n != SPENT]
        lines += [f"call {called(call)}" for call in self.calls]
        lines += [f"fall back if %{guard}" for guard in (*self.conditions, *self.guards)]
        for memory, row, node, places, mask in (*self.notes, *self.stores):
            at = f"row {row}" if places is None else f"%{places} where %{mask}"
            lines.append(f"store %{node} to {self.memories[memory]}, {at}")
        return "\n".join([*lines, *(f"effect {called(call)}" for call in self.effects)])
