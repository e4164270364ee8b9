"""One loop over the creatures as LLVM's text, in vector instructions that round as NumPy does.

There is no fast-math and no fused multiply-add. The function takes an array of addresses and
numbers: the size's address, the tables' and the buffers' row lengths, the address of the float
constants, the first row, and then one address for each memory.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from alifekit.compiler.tape import BOOL, INT, Store, Tape

MOST_LANES = 16
_LANES = "LANES"  # Stands for their number until the text is done.
# It costs no instruction. Without it, ordering a long loop's loads takes LLVM quadratic time.
_FENCE = 'fence syncscope("singlethread") seq_cst'
DONE, FALL_BACK, SKIP, SPLIT = range(4)  # What any operation of a program returns.
FIRST_ROW = 4  # The place of that argument.

_ORDERS = {"greater": "gt", "greater_equal": "ge", "less": "lt", "less_equal": "le"}
# For each ufunc, its instruction for floats, signed and unsigned numbers, and booleans.
_INSTRUCTIONS = {
    "add": {"f": "fadd", "i": "add", "u": "add"},
    "subtract": {"f": "fsub", "i": "sub", "u": "sub"},
    "multiply": {"f": "fmul", "i": "mul", "u": "mul"},
    "divide": {"f": "fdiv"},
    "bitwise_and": dict.fromkeys("iub", "and"),
    "bitwise_or": dict.fromkeys("iub", "or"),
    "bitwise_xor": dict.fromkeys("iub", "xor"),
    "equal": {"f": "fcmp oeq"} | dict.fromkeys("iub", "icmp eq"),
    "not_equal": {"f": "fcmp une"} | dict.fromkeys("iub", "icmp ne"),
    "within": {"i": "icmp ult"},
    "left_shift": dict.fromkeys("iu", "shl"),
    "right_shift": {"i": "ashr", "u": "lshr"},
} | {
    name: {"f": f"fcmp o{test}", "i": f"icmp s{test}"} | dict.fromkeys("ub", f"icmp u{test}")
    for name, test in _ORDERS.items()
}
_INTRINSICS = {"sqrt": "sqrt", "floor": "floor", "ceil": "ceil", "trunc": "trunc", "rint": "rint"}
INLINE: dict[str, Iterable[str]] = {
    **_INSTRUCTIONS,
    **dict.fromkeys([*_INTRINSICS, "reciprocal", "isnan", "isinf", "signbit"], "f"),
    **dict.fromkeys(["maximum", "minimum", "negative", "positive", "absolute", "square"], "fiu"),
    **dict.fromkeys(["floor_divide", "remainder"], "iu"),
    "isfinite": "fiub",
    "invert": "iub",
}


def _scalar(dtype: np.dtype[Any], stored: bool = False) -> str:
    if dtype.kind == "f":
        return "float" if dtype.itemsize == 4 else "double"
    return "i1" if dtype.kind == "b" and not stored else f"i{8 * dtype.itemsize}"


def _vector(dtype: np.dtype[Any], stored: bool = False) -> str:
    return f"<{_LANES} x {_scalar(dtype, stored)}>"


def _suffix(dtype: np.dtype[Any]) -> str:
    return f"v{_LANES}{'f' if dtype.kind == 'f' else 'i'}{8 * dtype.itemsize}"


def _aligned(pointer: str) -> str:
    """A pointer for a masked intrinsic, with the attribute that says it may lie anywhere."""
    return f"align 1 {pointer}"


_AHEAD = 128  # Bytes.
_FOR_READING = ("i32", "0"), ("i32", "3"), ("i32", "1")
_MASK, _WIDE, _POINTERS = _vector(BOOL), _vector(INT), f"<{_LANES} x ptr>"


class VectorLoop:
    """Writes the text of one loop.

    Args:
        tape: The nodes.
        ready: The nodes that are in memory already, each with its memory and row.
        constants: The float constants so far, as nodes. They are data, so that a world whose
            parameters differ can use the same code.
        chosen: The memory that lists the rows to work on, if that is not all.
        packed: The memories that then have entries for those rows alone.
        prefetches: Whether it asks for each row's next entries early. A processor does so by
            itself only for a few rows at a time.
        has_masks: Whether the processor is quick to leave out some lanes of a load or a store. If
            not, the loop also works on the spare rows that fill up a table's last vector.
    """

    def __init__(
        self,
        tape: Tape,
        ready: Mapping[int, tuple[int, int]],
        constants: list[int],
        chosen: int | None,
        packed: Collection[int],
        prefetches: bool,
        has_masks: bool,
    ) -> None:
        self._prefetches, self._has_masks = prefetches, has_masks
        self._tape, self._ready, self._constants = tape, ready, constants
        self._chosen, self._packed = chosen, {*packed, chosen}
        self._before: list[str] = []
        self._body: list[str] = []
        self._declared: dict[str, None] = {}
        self._values: dict[Any, str] = {}
        self.used: set[int] = set()  # The memories that the text names.

    def text(
        self, stores: Sequence[Store], guards: Sequence[int], codes: tuple[int, int], lanes: int
    ) -> str:
        """It returns the first of `codes` if one of `guards` holds for anyone, else the second."""
        found, self._rows = "%found", "%rows"
        if self._chosen is not None:
            listed = self._load(self._chosen, 0, INT)  # Past the end of the list, row 0 is read.
            self._rows = self._add(
                f"select {_MASK} %live, {_WIDE} {listed}, {_WIDE} zeroinitializer"
            )
        for node in guards:
            found = self._add(f"or {_MASK} {found}, {self._value(node)}")
        loads = self._loads([store.node for store in stores])
        for store in stores:
            if store.places is not None:
                self._value(store.node)
        for store in stores:
            if (old := loads.get((store.memory, store.row))) is not None:
                self._value(old)  # Another store may need what this one replaces.
            self._store(store)
        numbers = ", ".join(f"i64 {lane}" for lane in range(lanes))
        size, first = self._splat(INT, "%n"), self._argument(FIRST_ROW, "i64")
        lines = [
            *self._declared,
            "define i64 @loop(ptr %a) {\nentry:",
            "%size = load ptr, ptr %a\n%n = load i64, ptr %size",
            *self._before,
            f"br label %test\ntest:\n%i = phi i64 [{first}, %entry], [%next, %body]",
            f"%found = phi {_MASK} [zeroinitializer, %entry], [%kept, %body]",
            "%more = icmp slt i64 %i, %n\nbr i1 %more, label %body, label %end\nbody:",
            f"%i0 = insertelement {_WIDE} poison, i64 %i, i32 0",
            f"%is = shufflevector {_WIDE} %i0, {_WIDE} poison, <{_LANES} x i32> zeroinitializer",
            f"%rows = add {_WIDE} %is, <{numbers}>\n%live = icmp slt {_WIDE} %rows, {size}",
            *(f"{line}\n{_FENCE}" if n % 128 == 127 else line for n, line in enumerate(self._body)),
            f"%kept = select {_MASK} %live, {_MASK} {found}, {_MASK} %found",
            f"%next = add i64 %i, {_LANES}\nbr label %test\nend:",
            f"%bits = bitcast {_MASK} %found to i{_LANES}\n%any = icmp ne i{_LANES} %bits, 0",
            f"%code = select i1 %any, i64 {codes[0]}, i64 {codes[1]}\nret i64 %code\n}}",
        ]
        return "\n".join(lines).replace(_LANES, str(lanes))

    def _loads(self, nodes: list[int]) -> dict[tuple[int, int], int]:
        """The loads that some nodes depend on, by memory and row."""
        seen, loads = set(nodes), {}
        while nodes:
            node = self._tape.nodes[number := nodes.pop()]
            if node.op == "load":
                loads[node.detail] = number
            if number not in self._ready:
                nodes += set(node.inputs) - seen
                seen.update(node.inputs)
        return loads

    def _add(self, instruction: str, once: bool = False) -> str:
        """Adds an instruction to the loop or, if `once`, ahead of it, and returns its value."""
        if once and instruction in self._values:
            return self._values[instruction]
        lines = self._before if once else self._body
        name = f"%{'o' if once else 'v'}{len(lines)}"
        lines.append(f"{name} = {instruction}")
        if once:
            self._values[instruction] = name
        return name

    def _intrinsic(self, made: str, name: str, *arguments: tuple[str, str]) -> str:
        self._declared[f"declare {made} @llvm.{name}({', '.join(t for t, _ in arguments)})"] = None
        call = f"call {made} @llvm.{name}({', '.join(map(' '.join, arguments))})"
        if made == "void":
            self._body.append(call)
        return "" if made == "void" else self._add(call)

    def _argument(self, index: int, kind: str = "ptr", array: str = "%a") -> str:
        address = self._add(f"getelementptr i64, ptr {array}, i64 {index}", True)
        return self._add(f"load {kind}, ptr {address}", True)

    def _memory(self, memory: int) -> str:
        self.used.add(memory)
        return self._argument(FIRST_ROW + 1 + memory)

    def _splat(self, dtype: np.dtype[Any], value: Any) -> str:
        vector = _vector(dtype)
        first = self._add(f"insertelement {vector} poison, {_scalar(dtype)} {value}, i32 0", True)
        order = f"<{_LANES} x i32> zeroinitializer"
        return self._add(f"shufflevector {vector} {first}, {vector} poison, {order}", True)

    def _address(self, memory: int, row: int, dtype: np.dtype[Any]) -> str:
        scalar, stride = _scalar(dtype, True), 1 if memory in self._tape.blocks else 2
        offset = self._add(f"mul i64 {self._argument(stride, 'i64')}, {row}", True)
        if self._is_scattered(memory):
            start = self._add(
                f"getelementptr {scalar}, ptr {self._memory(memory)}, i64 {offset}", True
            )
            return self._add(f"getelementptr {scalar}, ptr {start}, {_WIDE} {self._rows}")
        if (key := ("start", memory)) not in self._values:
            base = self._memory(memory)
            self._values[key] = self._add(f"getelementptr {scalar}, ptr {base}, i64 %i")
        address = self._add(f"getelementptr {scalar}, ptr {self._values[key]}, i64 {offset}")
        if self._prefetches and (memory, row) not in self._values:
            for line in range(0, MOST_LANES * dtype.itemsize, 64):
                ahead = self._add(f"getelementptr i8, ptr {address}, i64 {_AHEAD + line}")
                self._intrinsic("void", "prefetch.p0", ("ptr", ahead), *_FOR_READING)
            self._values[memory, row] = ahead
        return address

    def _needs_mask(self, memory: int) -> bool:
        is_table = getattr(self._tape.memories[memory], "method", "") == "block"
        return memory in self._tape.blocks and (self._has_masks or not is_table)

    def _is_scattered(self, memory: int) -> bool:
        return self._chosen is not None and memory not in self._packed

    def _gather(self, places: str, mask: str, dtype: np.dtype[Any]) -> str:
        stored, name = _vector(dtype, True), f"masked.gather.{_suffix(dtype)}.v{_LANES}p0"
        arguments = (_POINTERS, _aligned(places)), (_MASK, mask), (stored, "zeroinitializer")
        return self._unpacked(self._intrinsic(stored, name, *arguments), dtype)

    def _load(self, memory: int, row: int, dtype: np.dtype[Any]) -> str:
        vector, address = _vector(dtype, True), self._address(memory, row, dtype)
        if self._is_scattered(memory):
            return self._gather(address, self._splat(BOOL, 1), dtype)
        if self._needs_mask(memory):
            arguments = ("ptr", _aligned(address)), (_MASK, "%live"), (vector, "zeroinitializer")
            value = self._intrinsic(vector, f"masked.load.{_suffix(dtype)}.p0", *arguments)
        else:
            value = self._add(f"load {vector}, ptr {address}, align 1")
        return self._unpacked(value, dtype)

    def _unpacked(self, value: str, dtype: np.dtype[Any]) -> str:
        if dtype.kind != "b":
            return value
        return self._add(f"icmp ne {_vector(dtype, True)} {value}, zeroinitializer")

    def _store(self, store: Store) -> None:
        dtype, value = self._tape.nodes[store.node].dtype, self._value(store.node)
        vector, suffix = _vector(dtype, True), _suffix(dtype)
        if dtype.kind == "b":
            value = self._add(f"zext {_MASK} {value} to {vector}")
        if store.places is None:
            address, mask = self._address(store.memory, store.row, dtype), "%live"
        else:
            address = self._places(store.memory, self._value(store.places), dtype)
            mask = self._add(f"and {_MASK} %live, {self._value(store.mask)}")
        if store.places is not None or self._is_scattered(store.memory):
            given = (vector, value), (_POINTERS, _aligned(address)), (_MASK, mask)
            self._intrinsic("void", f"masked.scatter.{suffix}.v{_LANES}p0", *given)
        elif self._needs_mask(store.memory):
            arguments = (vector, value), ("ptr", _aligned(address)), (_MASK, "%live")
            self._intrinsic("void", f"masked.store.{suffix}.p0", *arguments)
        else:
            self._body.append(f"store {vector} {value}, ptr {address}, align 1")

    def _places(self, memory: int, indices: str, dtype: np.dtype[Any]) -> str:
        base = self._memory(memory)
        return self._add(f"getelementptr {_scalar(dtype, True)}, ptr {base}, {_WIDE} {indices}")

    def _value(self, number: int) -> str:
        """A node's vector. Its inputs come first, without recursion, since a chain can be long."""
        waiting, values = [number], self._values
        while waiting:
            if (last := waiting[-1]) in values:
                waiting.pop()
                continue
            node = self._tape.nodes[last]
            if last in self._ready:
                values[last] = self._load(*self._ready[last], node.dtype)
            elif missing := [one for one in node.inputs if one not in values]:
                waiting += missing[::-1]
            elif node.inputs:
                given = self._tape.nodes[node.inputs[0]].dtype
                inputs = [values[one] for one in node.inputs]
                values[last] = self._operation(node.op, node.dtype, given, inputs, node.detail)
            else:
                values[last] = self._leaf(last)
        return values[number]

    def _leaf(self, number: int) -> str:
        op, dtype, _, detail = self._tape.nodes[number]
        if op == "load":
            return self._load(detail[0], detail[1], dtype)
        if op == "row":
            return self._rows
        if op == "all":
            return self._splat(BOOL, 1)
        if op == "scalar":
            return self._splat(INT, self._argument(0, "i64", self._memory(detail)))
        if dtype.kind != "f":
            return self._splat(dtype, np.frombuffer(detail, f"i{dtype.itemsize}").item())
        if number not in self._constants:
            self._constants.append(number)
        index = self._constants.index(number)
        return self._splat(dtype, self._argument(index, _scalar(dtype), self._argument(3)))

    def _operation(
        self, op: str, made: np.dtype[Any], given: np.dtype[Any], inputs: list[str], detail: Any
    ) -> str:
        kind, vector, x, y = given.kind, _vector(given), inputs[0], inputs[-1]
        zero = "zeroinitializer"

        def do(op: str, *inputs: str) -> str:
            return self._operation(op, given, given, [*inputs], None)

        def choose(mask: str, one: str, other: str) -> str:
            return self._add(
                f"select {_MASK} {mask}, {_vector(made)} {one}, {_vector(made)} {other}"
            )

        def number(value: float) -> str:
            text = f"0x{np.array(value, '>f8').tobytes().hex()}" if kind == "f" else value
            return self._splat(given, text)

        match op:
            case _ if op in _INSTRUCTIONS:
                return self._add(f"{_INSTRUCTIONS[op][kind]} {vector} {x}, {y}")
            case _ if op in _INTRINSICS:
                return self._intrinsic(vector, f"{_INTRINSICS[op]}.{_suffix(given)}", (vector, x))
            case "where":
                return choose(*inputs)
            case "cast":
                return do("not_equal", x, zero) if made == BOOL else self._cast(x, given, made)
            case "gather":  # An index out of range reads entry 0, which every memory has.
                safe = self._add(
                    f"select {_MASK} {do('within', x, y)}, {_WIDE} {x}, {_WIDE} {zero}"
                )
                return self._gather(self._places(detail, safe, made), self._splat(BOOL, 1), made)
            case "maximum" | "minimum":
                wins = do("greater" if op == "maximum" else "less", x, y)
                result = choose(wins, x, y)
                return choose(do("isnan", x), x, result) if kind == "f" else result
            case "floor_divide" | "remainder":  # The divisor is above 0 for all who count.
                y, sign = choose(do("greater", y, zero), y, number(1)), "u" if kind == "u" else "s"
                rest = self._add(f"{sign}rem {vector} {x}, {y}")
                below = do("less", rest, zero)
                if op == "remainder":
                    return choose(below, do("add", rest, y), rest)
                whole = self._add(f"{sign}div {vector} {x}, {y}")
                return choose(below, do("subtract", whole, number(1)), whole)
            case "negative":
                return self._add(f"fneg {vector} {x}") if kind == "f" else do("subtract", zero, x)
            case "absolute" if kind == "f":
                return self._intrinsic(vector, f"fabs.{_suffix(given)}", (vector, x))
            case "absolute":
                return choose(do("less", x, zero), do("negative", x), x)
            case "square":
                return do("multiply", x, x)
            case "reciprocal":
                return do("divide", number(1), x)
            case "invert":
                return do("bitwise_xor", x, number(1 if kind == "b" else -1))
            case "isnan":
                return do("not_equal", x, x)
            case "isinf":
                return do("equal", do("absolute", x), number(np.inf))
            case "isfinite":
                return (
                    do("less", do("absolute", x), number(np.inf))
                    if kind == "f"
                    else do("equal", x, x)
                )
            case "signbit":
                whole = f"<{_LANES} x i{8 * given.itemsize}>"
                bits = self._add(f"bitcast {vector} {x} to {whole}")
                return self._add(f"icmp slt {whole} {bits}, {zero}")
        assert op == "positive", op
        return x

    def _cast(self, value: str, given: np.dtype[Any], made: np.dtype[Any]) -> str:
        wider = made.itemsize > given.itemsize or given == BOOL
        if given.kind == "f":
            how = f"fpto{made.kind.replace('i', 's')}i"
            how = ("fpext" if wider else "fptrunc") if made.kind == "f" else how
        elif made.kind == "f":
            how = "sitofp" if given.kind == "i" else "uitofp"
        elif wider:
            how = "sext" if given.kind == "i" else "zext"
        else:
            how = "bitcast" if made.itemsize == given.itemsize else "trunc"
        cast = self._add(f"{how} {_vector(given)} {value} to {_vector(made)}")
        return self._add(f"freeze {_vector(made)} {cast}") if how.startswith("fpto") else cast
