"""From a tape to operations: loops over the creatures, with the calls between them.

A loop ends where a call needs its values. Nothing is written to a table until the last loop, after
every guard has been checked, so that Python can take a task over from its start. A task that is
confined to its gate, as an action's is, first lists those rows, and then works on them alone.
What a call lists, such as pairs of neighbours, has loops and buffers of its own.
"""

from typing import Any, NamedTuple

import numpy as np

from alifekit.compiler.codegen import kernels, loops, native
from alifekit.compiler.codegen.llvm import DONE, FALL_BACK, MOST_LANES, SKIP, VectorLoop
from alifekit.compiler.references import Ref, ref
from alifekit.compiler.tape import BOOL, FALSE, INT, TRUE, Call, Store, Tape, Untraceable, Values
from alifekit.core.primitives import Loop

# The most individuals for which each of the narrower vectors is the fastest.
WIDTHS = {4: 4, 63: MOST_LANES // 2}
CACHED = 20_000  # With more individuals than this, a table has to come from memory.
_PAIR_LANES = 4  # Pairs are looked up one by one, and are often few.
_SHORT = 200  # A loop of so many lines is over before another thread has woken.
ONE = ref("size", 1)
NUMBERS = "array", INT, 1
Extents = dict[tuple[Any, ...], int]  # How many rows each shared buffer needs.


class Operation(NamedTuple):
    """One function of a program, with its arguments.

    Attributes:
        code: LLVM's text of a vector loop, or a plain loop with the types of its parameters.
        arguments: Whole numbers, references and constant arrays.
        splits: Whether it is a long vector loop, of which each thread can take some rows.
    """

    address: int
    code: str | tuple[Loop, tuple[Any, ...]]
    arguments: tuple[Any, ...]
    splits: bool = False

    @property
    def name(self) -> str:
        return "a vector loop" if isinstance(self.code, str) else self.code[0].function.__name__

    @property
    def text(self) -> str:
        """LLVM's text of it."""
        return self.code if isinstance(self.code, str) else loops.text_of(*self.code)


def operation(loop: Loop, types: tuple[Any, ...], *arguments: Any) -> Operation:
    """The call of a plain loop."""
    return Operation(loops.address_of(loop, types), (loop, types), arguments)


def one_number(source: Ref) -> tuple[Any, ...]:
    """The arguments for an array that has one int64."""
    return source, ONE, 1


def keep_stream(name: str) -> Operation:
    """The operation that keeps the state of a stream, so that it can be put back."""
    kept = ref("private", ("kept", name), 3), ref("size", 3), 3
    types = ("stream",), NUMBERS, ("number", INT)
    return operation(kernels.keep_stream, types, ref("stream", name), 0, 0, *kept, 0)


class Planner:
    """Makes the operations of one tape.

    Args:
        tape: The finished trace.
        size: How many individuals there are now, which decides the width of the vectors.
        extents: It raises these to what its operations need.

    Attributes:
        streams: The streams whose states the body's first operations keep.
        guarded: How many of the body's operations come before the last chance to fall back.
    """

    def __init__(self, tape: Tape, size: int, extents: Extents) -> None:
        self._tape, self._extents = tape, extents
        self._domain = 1 if tape.domain is None else tape.domain
        self._lanes = next((x for most, x in WIDTHS.items() if size <= most), MOST_LANES)
        self._lanes = 1 if tape.turn and size == 1 else self._lanes
        self._is_large = size > CACHED
        tape.listing_of(len(tape.nodes) - 1)
        self._places: dict[int, tuple[int, int]] = {}  # The memory and row that hold a node.
        self._reserved: dict[int, tuple[int, int]] = {}
        self._lists: dict[int, tuple[Ref, Ref]] = {}  # By mask, its rows and their number.
        self._rows: dict[Any, int] = {}
        self.streams: list[str] = []
        self.guarded = 0
        self._size, self._stride = ref("size", self._domain), ref("stride", self._domain)
        self._chosen: int | None = None
        self._passed = ref("buffer", "gate", self._domain, BOOL, 0)
        self._listed = ref("buffer", "chosen", self._domain, INT, 0), ref("private", "chosen", 1)

    def gate(self) -> list[Operation]:
        """The operations, if any are needed, that fall back at once or skip the task."""
        tape, found = self._tape, []
        if tape.conditions:
            checks = self._loop({}, [], [*tape.conditions], (FALL_BACK, DONE), 2)
            found.append(checks._replace(arguments=(ONE, *checks.arguments[1:])))
        if tape.turn is not None:
            types, (rows, count) = (NUMBERS, ("number", INT)) * 2 + (NUMBERS,) * 2, self._listed
            given = *tape.turn, rows, self._size, 0, *one_number(count)
            return [*found, operation(kernels.choose_in_turn, types, *given)]
        flags = None if tape.gate is None else tape.source_of(tape.gate)
        if (
            type(flags) is Ref
            and flags.method == "block"
            and not tape.nodes[tape.gate or 0].detail[1]
        ):
            self._passed = flags  # The gate is a column, so no loop need work it out.
            return [*found, operation(kernels.has_any, (("array", BOOL, 1),), flags, self._size, 0)]
        if tape.gate is not None:
            passed = Store(tape.memory(self._passed), 0, tape.gate)
            found.append(self._loop({}, [passed], [tape.gate], (DONE, SKIP)))
        return found

    def body(self) -> list[Operation]:
        """The rest. Call it after `gate`."""
        tape, listing = self._tape, []
        if tape.gate is not None and tape.is_confined():
            rows, count = self._listed
            listing += [] if tape.turn else [self._choose(self._passed, rows, count)]
            self._chosen, self._size = tape.memory(rows), count
            tape.nodes[tape.gate] = tape.nodes[TRUE]
            for calls in (tape.calls, tape.effects):
                calls[:] = [self._within_gate(call) for call in calls]
        elif tape.turn:
            raise Untraceable("it works on everyone in the turn of one")
        return self._steps(listing)

    def _within_gate(self, call: Call) -> Call:
        gate = self._tape.gate
        arguments = [
            one._replace(mask=TRUE) if type(one) is Values and one.mask == gate else one
            for one in call.arguments
        ]
        if call.mask == gate and not call.packs:
            arguments[0] = Values((TRUE,))
        return call._replace(mask=TRUE if call.mask == gate else call.mask, arguments=(*arguments,))

    def _steps(self, listing: list[Operation]) -> list[Operation]:
        tape = self._tape
        levels, calls = self._levels()
        checks = [levels[node] for node in tape.guards]
        checks += [level for level, call in calls if call.may_fail]
        changed = [node for one in tape.stores for node in _nodes(one)]
        changed += [node for effect in tape.effects for node in effect.inputs]
        last = max([0, *(level + 1 for level in checks), *(levels[node] for node in changed)])
        last = max(
            [last, *(level + 1 for level, _ in calls), *(levels[n.node] for n in tape.notes)]
        )
        calls += [(last, effect) for effect in tape.effects]
        stores: list[list[Store]] = [[] for _ in range(last + 1)]
        for note in tape.notes:
            stores[levels[note.node]].append(note)
        stores[last] += tape.stores
        guards = [[n for n in tape.guards if levels[n] == level] for level in range(last + 1)]
        loops_of: dict[int, int] = {}  # The loop that works each node out.
        for level in range(last + 1):
            wanted = [node for at, call in calls if at == level for node in call.inputs]
            needed = [*wanted, *guards[level], *(n for one in stores[level] for n in _nodes(one))]
            for node, earlier in self._carried(needed, level, loops_of, wanted):
                if node not in self._places:
                    stores[earlier].append(Store(*self._place(node), node))
        ops: list[Operation] = []
        if checks:
            self.streams = tape.streams
            ops += map(keep_stream, self.streams)
        ops += listing
        for level in range(-1, last + 1):
            # The task's own loop comes last, so that the others read the tables as they were.
            for number in range(len(tape.roots), -1, -1) if level >= 0 else ():
                own = [one for one in stores[level] if self._listing(one.node) == number]
                tests = [node for node in guards[level] if self._listing(node) == number]
                if own or tests:
                    ready = {
                        n: place
                        for n, place in self._places.items()
                        if loops_of.get(n, -1) < level
                        and self._listing(n) == number
                        and not self._is_leaf(n)
                    }
                    ops.append(self._loop(ready, own, tests, (FALL_BACK, DONE), listing=number))
                    self.guarded = len(ops) if tests else self.guarded
            for number, call in ((n, call) for n, (at, call) in enumerate(calls) if at == level):
                later = [one for n, (at, one) in enumerate(calls) if (at, n) > (level, number)]
                rest = [
                    *(one.mask for one in later),
                    *(n for n in tape.guards if levels[n] > level),
                ]
                if tape.turn and call.packs and self._is_all_for(call.mask, rest):
                    count = self._rows_of(Values((), (), call.mask, self._listing(call.mask)), ops)[
                        1
                    ]
                    ops.append(operation(kernels.is_set, (NUMBERS,), *one_number(count)))
                ops += self._call(call)
                self.guarded = len(ops) if call.may_fail else self.guarded
                if call.root is not None and self._is_all_for(call.root, rest, True):
                    total = self._lengths(self._listing(call.root))[0]
                    ops.append(operation(kernels.is_set, (NUMBERS,), *one_number(total)))
        return ops

    def _is_all_for(self, mask: int, rest: list[int], is_root: bool = False) -> bool:
        """Whether the task can end here if a mask is empty, given the masks of all that is left."""
        tape = self._tape
        is_new = is_root or mask not in (TRUE, FALSE, *tape.roots, *self._lists)
        is_idle = not tape.notes and all(effect.mask != FALSE for effect in tape.effects)
        return is_new and is_idle and tape.is_within(mask, rest)

    def _levels(self) -> tuple[list[int], list[tuple[int, Call]]]:
        """The first loop that can have each node, and the loop after which each call comes."""
        tape, levels = self._tape, [0] * len(self._tape.nodes)
        calls, drawn, known = [], -1, 0
        for call in (*tape.calls, None):
            end = len(levels) if call is None else max(call.inputs, default=-1) + 1
            for number in range(known, end):
                if inputs := tape.nodes[number].inputs:
                    levels[number] = max([levels[one] for one in inputs])
            known = max(known, end)
            if call is not None:
                level = max([levels[node] for node in call.inputs], default=-1)
                if call.loop is not kernels.numpy_loop:  # Draws keep their order.
                    level = drawn = max(level, drawn)
                calls.append((level, call))
                if call.root is not None:
                    levels[call.root] = level + 1
                for given, made, *_ in call.values:
                    for node in made:
                        levels[node] = level + 1
                    self._reserved |= zip(given, [*map(self._place, made)], strict=False)
        return levels, calls

    def _carried(
        self, needed: list[int], level: int, loops_of: dict[int, int], wanted: list[int]
    ) -> list[tuple[int, int]]:
        """Assigns nodes to this loop. Returns those to keep in memory, each with its loop."""
        kept, seen = [], set(needed)
        while needed:
            if (node := self._tape.nodes[number := needed.pop()]).inputs:
                if loops_of.setdefault(number, level) < level:
                    kept.append((number, loops_of[number]))
                else:
                    # A listing's loop works out for itself what is the same for all.
                    inputs = {n for n in node.inputs if self._listing(n) == self._listing(number)}
                    needed += inputs - seen
                    seen.update(inputs)
        return kept + [(number, loops_of.get(number, level)) for number in wanted]

    def _is_leaf(self, number: int) -> bool:
        node = self._tape.nodes[number]
        return not node.inputs and node.op != "result"

    def _listing(self, number: int) -> int:
        return self._tape.listing_of(number) or 0

    def _lengths(self, listing: int) -> tuple[Ref, Ref]:
        """How many entries the loops over a listing have, and how far apart its rows lie."""
        if not listing:
            return self._size, self._stride
        return ref("size", domain := self._tape.domain_of(listing)), ref("stride", domain)

    def _take_rows(self, dtype: Any, count: int, listing: int) -> tuple[int, int]:
        """The memory and first row of some rows that nothing else in this task uses."""
        key = "carried", self._tape.domain_of(listing), dtype
        self._rows[key] = (row := self._rows.get(key, 0)) + count
        self._extents[key] = max(self._extents.get(key, 0), row + count)
        return self._tape.memory(ref("buffer", *key, 0)), row

    def _place(self, node: int) -> tuple[int, int]:
        dtype, listing = self._tape.nodes[node].dtype, self._listing(node)
        place = self._reserved.get(node) or self._take_rows(dtype, 1, listing)
        return self._places.setdefault(node, place)

    def _row(self, memory: int, row: int) -> Ref:
        return ref("buffer", *self._tape.memories[memory].arguments[:-1], row)

    def _choose(self, mask: Ref, rows: Ref, count: Ref, listing: int = 0) -> Operation:
        size = self._lengths(listing)[0]
        given = mask, size, 0, rows, size, 0, *one_number(count)
        return operation(kernels.choose, (("array", BOOL, 1), NUMBERS, NUMBERS), *given)

    def _call(self, call: Call) -> list[Operation]:
        """A call, with the operations around it that pack the rows of its masks."""
        before, after, arguments = list[Operation](), list[Operation](), list[Any]()
        for value in call.arguments:
            if type(value) is not Values:
                arguments.append(value)
                continue
            domain, (size, stride) = (
                self._tape.domain_of(value.listing),
                self._lengths(value.listing),
            )
            if call.root is not None and value.listing == self._listing(call.root):
                size = ref("number_of", ref("capacity", domain))
            if (nodes := value.made or value.given) in ((), (TRUE,)):
                arguments += ref("buffer", "all", domain, BOOL, 0), size, 0
                continue
            array = self._row(*self._places[nodes[0]]), size, stride
            if value.mask != TRUE:
                rows, count = self._rows_of(value, before)
                dtype = self._tape.nodes[nodes[0]].dtype
                packed = (
                    self._row(*self._take_rows(dtype, len(nodes), value.listing)),
                    count,
                    stride,
                )
                types = NUMBERS, *[("array", dtype, 2)] * 2
                given = rows, count, 0, *array, len(nodes), *packed, len(nodes)
                before += [operation(kernels.pack, types, *given)] if value.given else []
                after += [operation(kernels.unpack, types, *given)] if value.made else []
            arguments += array if value.mask == TRUE else packed
        return [*before, operation(call.loop, call.types, *arguments), *after]

    def _rows_of(self, value: Values, ops: list[Operation]) -> tuple[Ref, Ref]:
        """The rows of an array's mask, and their number. It adds any operation that lists them."""
        if value.mask not in self._lists:
            rows = self._row(*self._take_rows(INT, 1, value.listing))
            self._lists[value.mask] = listed = rows, ref("private", len(self._lists), 1)
            ops.append(self._choose(self._row(*self._places[value.mask]), *listed, value.listing))
        return self._lists[value.mask]

    def _loop(
        self,
        ready: Any,
        stores: Any,
        guards: Any,
        codes: tuple[int, int],
        lanes: int = 0,
        listing: int = 0,
    ) -> Operation:
        tape, floats = self._tape, list[int]()
        chosen, is_large = None if listing else self._chosen, self._is_large and not listing
        packed = {memory for memory, _ in self._places.values()}
        is_wide = self._chosen is None and native.has_wide_vectors()
        lanes = lanes or (_PAIR_LANES if listing else self._lanes)
        lanes = lanes if is_wide else min(lanes, MOST_LANES // 2)
        writer = VectorLoop(
            tape, ready, floats, chosen, packed, is_large, native.has_wide_vectors()
        )
        text = writer.text(stores, guards, codes, lanes)
        data = b"".join(tape.nodes[node].detail.ljust(8, b"\0") for node in floats)
        size, stride = self._lengths(listing)
        lengths = size, ref("capacity", self._domain), stride
        memories = (one if n in writer.used else 0 for n, one in enumerate(tape.memories))
        arguments = *lengths, np.frombuffer(data, np.int64), 0, *memories
        is_apart = codes == (FALL_BACK, DONE) and all(one.places is None for one in stores)
        is_long = is_large and chosen is None and text.count("\n") > _SHORT
        return Operation(native.compiled(text), text, arguments, is_apart and is_long)


def _nodes(store: Store) -> list[int]:
    return [store.node] if store.places is None else [store.node, store.places, store.mask]
