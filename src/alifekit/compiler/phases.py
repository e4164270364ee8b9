"""From a tape to operations: loops over the creatures, with the calls between them.

A loop ends where a call needs its values. Nothing is written to a table until the last loop, after
every doubt has been checked, so that Python can take a task over from its start. A task that is
confined to its gate, as an action's is, first lists those rows, and then works on them alone.
"""

from typing import Any, NamedTuple

import numpy as np

from alifekit.compiler import kernels, native
from alifekit.compiler.llvm import DONE, MOST_LANES, PYTHON, SKIP, Loop
from alifekit.compiler.mirror import Buffer, Mirror, padded, word
from alifekit.compiler.pointers import Kernel
from alifekit.compiler.tape import (
    BOOL,
    CAPACITY,
    FALSE,
    INT,
    STRIDE,
    TRUE,
    Call,
    Row,
    Store,
    Tape,
    Work,
)
from alifekit.core.engine.kind import Kind

_FEW = 4  # Up to this many creatures, a vector of that length is the fastest.
_MANY = 64  # From this many on, the widest vectors pay.


class Op(NamedTuple):
    """A compiled loop's text or a kernel, with its arguments as in a `Call`."""

    code: str | Kernel
    arguments: tuple[Any, ...]

    def function(self) -> tuple[int, tuple[Any, ...]]:
        """The address to call, and the words to call it with."""
        if isinstance(self.code, str):
            return native.compiled(self.code), self.arguments
        assert len(self.arguments) == len(self.code.parameters), self.code.name
        return native.caller(len(self.arguments)), (self.code.address, *self.arguments)


class Planner:
    """Makes the operations of one tape.

    Attributes:
        streams: For each stream that `body` keeps the state of, its address and that state.
        guarded: How many of the body's operations come before the last chance to fall back.
    """

    def __init__(self, tape: Tape, mirror: Mirror, kind: Kind) -> None:
        self._tape, self._mirror, self._kind = tape, mirror, kind
        self._places: dict[int, tuple[int, int]] = {}
        self._rows: dict[Any, int] = {}
        self.streams: list[tuple[int, Any]] = []
        self.guarded = 0
        self._size = tape.size
        self._chosen: int | None = None
        self._passed = mirror.buffer("gate", [kind], BOOL)
        self._lengths = lambda: kind.table.capacity, lambda: padded(kind.table.capacity)

    def gate(self) -> list[Op]:
        """The operation, if any is needed, that skips the task where it is for nobody."""
        if (gate := self._tape.gate) is None:
            return []
        passed = Store(self._tape.memory("gate", self._passed), 0, gate)
        return [self._loop({}, [passed], [gate], (DONE, SKIP))]

    def body(self) -> list[Op]:
        """The rest. Call it after `gate`."""
        tape, listing = self._tape, []
        if tape.gate is not None and tape.is_confined():
            rows, self._size = self._mirror.buffer("chosen", [self._kind], INT), word()
            self._chosen = tape.memory("chosen", rows)
            listing.append(Op(kernels.choose, (tape.size, self._passed, rows, self._size)))
            tape.nodes[tape.gate] = tape.nodes[TRUE]
            for calls in (tape.calls, tape.effects):
                calls[:] = [
                    one._replace(mask=TRUE) if one.mask == tape.gate else one for one in calls
                ]
        return self._steps(listing)

    def _steps(self, listing: list[Op]) -> list[Op]:
        tape = self._tape
        levels, calls = self._levels()
        checks = [levels[node] for node in tape.doubts]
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
        doubts = [[n for n in tape.doubts if levels[n] == level] for level in range(last + 1)]
        homes: dict[int, int] = {}  # The loop that works each node out.
        for level in range(last + 1):
            wanted = [node for at, call in calls if at == level for node in call.inputs]
            needed = [*wanted, *doubts[level], *(n for one in stores[level] for n in _nodes(one))]
            for node, home in self._carried(needed, level, homes, wanted):
                if node not in self._places:
                    stores[home].append(Store(*self._place(node), node))
        ops = []
        if checks:
            self.streams = [(native.bits_of(rng), np.zeros(3, np.int64)) for rng in tape.streams]
            ops += [Op(kernels.keep_stream, (*stream, 0)) for stream in self.streams]
        ops += listing
        for level in range(-1, last + 1):
            if level >= 0 and (stores[level] or doubts[level]):
                ready = {n: place for n, place in self._places.items() if homes.get(n, -1) < level}
                ready = {n: place for n, place in ready.items() if not self._is_leaf(n)}
                ops.append(self._loop(ready, stores[level], doubts[level], (PYTHON, DONE)))
                self.guarded = len(ops) if doubts[level] else self.guarded
            for call in (call for at, call in calls if at == level):
                ops.append(self._call(call))
                self.guarded = len(ops) if call.may_fail else self.guarded
        return ops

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
                if call.kernel is not kernels.numpy_loop:  # Draws keep their order.
                    level = drawn = max(level, drawn)
                calls.append((level, call))
                for node in call.results:
                    levels[node] = level + 1
                    self._place(node)
        return levels, calls

    def _carried(
        self, needed: list[int], level: int, homes: dict[int, int], wanted: list[int]
    ) -> list[tuple[int, int]]:
        """Gives nodes a home in this loop. Returns those to keep in memory, with their homes."""
        kept, seen = [], set(needed)
        while needed:
            if (node := self._tape.nodes[number := needed.pop()]).inputs:
                if homes.setdefault(number, level) < level:
                    kept.append((number, homes[number]))
                else:
                    needed += set(node.inputs) - seen
                    seen.update(node.inputs)
        return kept + [(number, homes.get(number, level)) for number in wanted]

    def _is_leaf(self, number: int) -> bool:
        node = self._tape.nodes[number]
        return not node.inputs and node.op != "result"

    def _buffer(self, dtype: Any) -> Buffer:
        return self._mirror.buffer("carried", [self._kind], dtype, self._rows[dtype])

    def _place(self, node: int) -> tuple[int, int]:
        dtype = self._tape.nodes[node].dtype
        self._rows[dtype] = (row := self._rows.get(dtype, 0)) + 1
        self._places[node] = self._tape.memory(("carried", dtype), self._buffer(dtype)), row
        return self._places[node]

    def _call(self, call: Call) -> Op:
        mask: Any = Row(call.mask)
        if call.mask in (TRUE, FALSE):
            mask = self._mirror.buffer(("all", call.mask), [self._kind], BOOL)
            mask.fill = call.mask == TRUE
        return Op(call.kernel, (self._size, *map(self._argument, (mask, *call.arguments))))

    def _argument(self, value: Any) -> Any:
        if type(value) is Row:
            memory, number = self._places[value.node]
            return lambda: self._tape.memories[memory]()[number]
        if type(value) is Work:
            return self._mirror.buffer(("work", value.name), [self._kind], value.dtype, value.rows)
        return self._lengths[value is STRIDE] if value is STRIDE or value is CAPACITY else value

    def _loop(self, ready: Any, stores: Any, doubts: Any, codes: tuple[int, int]) -> Op:
        tape, floats = self._tape, list[int]()
        packed = {memory for memory, _ in self._places.values()}
        size = self._kind.table.size
        wide = self._chosen is None and size >= _MANY and native.has_wide_vectors()
        lanes = MOST_LANES if wide else _FEW if size <= _FEW else MOST_LANES // 2
        text = Loop(tape, ready, floats, self._chosen, packed).text(stores, doubts, codes, lanes)
        data = b"".join(tape.nodes[node].detail.ljust(8, b"\0") for node in floats)
        return Op(text, (self._size, *self._lengths, np.frombuffer(data, np.int64), *tape.memories))


def _nodes(store: Store) -> list[int]:
    return [store.node] if store.places is None else [store.node, store.places, store.mask]
