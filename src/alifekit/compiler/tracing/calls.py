"""Putting the call of a plain loop on the tape."""

import struct
from typing import Any

import numpy as np

from alifekit.compiler.codegen import kernels
from alifekit.compiler.references import Domain, Ref, ref
from alifekit.compiler.tape import BOOL, FALSE, INT, SPENT, TRUE, Call, Tape, Untraceable, Values
from alifekit.compiler.tracing.arrays import Rows, Traced, direct
from alifekit.core.primitives import Loop, leaves, result_type

_FEW_SLOTS = 128  # Up to this many entries, choosing the new value of each is the faster.


class Argument:
    """A tracer that a loop can get as it is."""

    __slots__ = ()

    def as_argument(self, call: "CallBuilder", changes: bool) -> tuple[Any, ...]:
        """Adds its arguments to a call, and returns its type."""
        raise NotImplementedError


def call(tape: Tape, loop: Loop, *arguments: Any, mask: int | None = None) -> list[Traced]:
    """Adds a call to the tape, and returns its results.

    Args:
        tape: The tape.
        loop: What to call.
        *arguments: The loop gets those rows of the traced ones that the first has.
        mask: If given, the loop gets all rows, and first this mask unless that is `FALSE`.
    """
    if packs := mask is None:
        first = next(leaves(arguments))
        first = direct(first) if loop.results or type(first) is Rows else first
        mask = first.mask if isinstance(first, Traced) else TRUE
    elif mask != FALSE:
        arguments = Traced(tape, [mask], BOOL, mask), *arguments
    return CallBuilder(tape, loop, mask, packs).finish(arguments)


class _Unique:
    """A key that equals no other."""

    def __repr__(self) -> str:
        return "its own"


class CallBuilder:
    """Works out the types and the flat arguments of one call."""

    def __init__(self, tape: Tape, loop: Loop, mask: int, packs: bool) -> None:
        self.tape, self.loop, self._mask, self._packs = tape, loop, mask, packs
        self.flat: list[Any] = []
        self.domains: dict[Domain, None] = {}
        self._updates: list[tuple[Traced, tuple[int, ...]]] = []
        self._written: list[Ref] = []

    def finish(self, arguments: tuple[Any, ...]) -> list[Traced]:
        tape, loop, results = self.tape, self.loop, []
        if len(arguments) != len(loop.parameters):
            raise Untraceable(
                f"its loop {loop.function.__name__} takes ({', '.join(loop.parameters)}), and is "
                f"given {len(arguments)}"
            )
        types = [*map(self._add, loop.parameters, arguments)]
        mask = arguments[0].mask if self._mask == FALSE and loop.results else self._mask
        mask, domains = tape.new_listing(mask) if loop.lists else mask, (*self.domains,)
        listing = tape.listing_of(mask) or 0
        for declared in loop.results.values():
            dtype = result_type(declared, arguments)
            nodes = tuple(tape.result(dtype.base, listing) for _ in np.ndindex(dtype.shape))
            results.append(Traced(tape, np.reshape(nodes, (*dtype.shape, 1)), dtype.base, mask))
            types.append(self._values((), nodes, results[-1]))
        if loop.lists:
            self.flat += ref("size", tape.domain_of(listing)), ref("size", 1), 1
            types.append(("array", INT, 1))
        own = _Unique() if loop.lists else None
        for name, (dtype, size) in loop.work.items():
            if callable(size):
                work = ref("work", (loop, name), np.dtype(dtype), int(size(*arguments)), ())
            else:
                over = domains if loop.lists else (*self.domains,)
                work = ref("work", (loop, name, own), np.dtype(dtype), size, over)
            self.flat += work, ref("length", work), 0
            types.append(("array", np.dtype(dtype), 1))
        made = Call(
            loop,
            tuple(types),
            self._mask,
            tuple(self.flat),
            self._packs,
            mask if loop.lists else None,
        )
        (tape.effects if loop.changes else tape.calls).append(made)
        tape.written.update(self._written)
        for result in (one for one in results if loop.checked and one.dtype.kind == "f"):
            np.isfinite(result).assume()  # type: ignore[attr-defined]  # Else NumPy might warn.
        for array, nodes in self._updates:
            array[...] = array.like(np.reshape(nodes, array.ids.shape))
        return results

    def touch(self, rows: list[Ref], changes: bool) -> None:
        """Notes that the loop gets some rows of memory themselves."""
        if not self.loop.changes and not self.tape.written.isdisjoint(rows):
            raise Untraceable("it reads a field, the grid or a column after changing it")
        if changes:
            self._written += rows
        elif self.loop.changes:
            self.tape.read.update(rows)

    def _add(self, name: str, value: Any) -> tuple[Any, ...]:
        if type(value) is Ref:  # A number that is found when the program is linked.
            self.flat.append(value)
            return "number", INT
        if isinstance(value, tuple):
            return "tuple", type(value), *[self._add(name, item) for item in value]
        if isinstance(value, Argument) and name not in self.loop.updates:
            return value.as_argument(self, name in self.loop.changes)
        if isinstance(value := direct(value), Traced):
            return self._traced(name, value)
        if (
            array := np.array(value, order="C")
        ).dtype.kind not in "biuf" or array.dtype.char in "eg":
            raise Untraceable(f"it gives a loop a {type(value).__name__}")
        if name in (*self.loop.changes, *self.loop.updates):
            raise Untraceable("its loop changes what is not part of the world")
        if array.ndim:
            self.flat += array, ref("size", array.shape[-1]), array.shape[-1], *array.shape[:-1]
            self.domains[array.shape[-1]] = None
            return "array", array.dtype, array.ndim
        bits = struct.pack("d", array) if array.dtype.kind == "f" else array.astype(INT).tobytes()
        self.flat += struct.unpack("q", bits)
        return "number", array.dtype

    def _traced(self, name: str, array: Traced) -> tuple[Any, ...]:
        tape, nodes, changes = self.tape, array.ids.ravel().tolist(), name in self.loop.changes
        listing = tape.listing_of(array.mask) or 0
        is_foreign = self.loop.lists or listing != (tape.listing_of(self._mask) or 0)
        is_aligned = array.mask == self._mask or ((is_foreign or not self._packs) and not changes)
        is_whole = array.mask == TRUE and (self._packs or changes) and name not in self.loop.updates
        if is_whole and (rows := stored_rows(array)):
            self.touch(rows, changes)
            shape, domain = array.ids.shape[:-1], tape.domain
            self.flat += rows[0], ref("size", domain), ref("capacity", domain), *shape
            self.domains[domain] = None  # type: ignore[index]
            if changes:
                tape.spend(array.ids)
            return "array", array.dtype, array.ndim
        if changes or not is_aligned:
            raise Untraceable(
                "its loop needs a whole column as it was stored, and that has changed"
            )
        is_mask = not (self._packs or self.flat or self._mask == FALSE)
        if is_mask and nodes[0] in tape.roots:
            return self._values((TRUE,), (), array)
        if listing:  # A constant must be stored for each of these entries.
            root = [*tape.roots][listing - 1]
            nodes = [
                n if tape.listing_of(n) else tape.node("where", array.dtype, root, n, n)
                for n in nodes
            ]
        if name in self.loop.updates:
            made = tuple(tape.result(array.dtype, listing) for _ in nodes)
            self._updates.append((array, made))
            return self._values(tape.copies(nodes), made, array)
        is_row = len(nodes) == 1 and (is_mask or nodes[0] not in (TRUE, SPENT))
        return self._values(tuple(nodes) if is_row else tape.copies(nodes), (), array)

    def _values(
        self, given: tuple[int, ...], made: tuple[int, ...], array: Traced
    ) -> tuple[Any, ...]:
        tape, listing = self.tape, self.tape.listing_of(array.mask) or 0
        mask = array.mask if self._packs and array.mask not in (FALSE, *tape.roots) else TRUE
        self.flat += Values(given, made, mask, listing), *array.ids.shape[:-1]
        self.domains[tape.domain_of(listing)] = None
        return "array", array.dtype, array.ndim


def stored_rows(array: Traced) -> list[Ref]:
    """The rows of a table that an array is, in order and as they were, if it is such."""
    nodes = [array.tape.nodes[number] for number in array.ids.ravel().tolist()]
    if not nodes or (source := array.tape.source_of(array.ids.item(0))) is None:
        return []
    memory, first = nodes[0].detail
    if any(node.detail != (memory, row) for row, node in enumerate(nodes, first)):
        return []
    later = (ref("block", *source.arguments[:2], first + n) for n in range(1, len(nodes)))
    return [source, *later]


def put_slots(column: Traced, picks: Traced, rows: Rows, value: Any) -> bool:
    """Leaves a write to one slot of a large column to a loop, if it can, which skips the others."""
    if not column.tape.puts or column.ids.size <= _FEW_SLOTS or column.mask != TRUE:
        return False
    nodes, lines = np.unique(column.ids.ravel(), return_inverse=True)  # Its axes may be moved.
    if not stored_rows(stored := column.like(nodes[:, None])):
        return False
    (given := column[..., 0, :][..., rows].copy())[...] = value
    arguments = rows, picks.astype(INT), given.reshape(given.ids.size, given.shape[-1])
    lines = lines.reshape(-1, column.ids.shape[-2])
    call(column.tape, kernels.put_slots, *arguments, lines, stored, mask=given.mask)
    column.tape.spend(column.ids)
    return True
