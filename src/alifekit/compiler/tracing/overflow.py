"""Guards that fall back to NumPy wherever it would warn of an overflow or an invalid value.

Testing every sum and product would cost more than the arithmetic, so this proves what it can from
the constants, and tests as few values as it takes to cover the rest.
"""

import math
from collections import Counter, defaultdict
from functools import partial, reduce
from typing import Any

import numpy as np

from alifekit.compiler.tape import BOOL, Tape, Untraceable

_FEW = 32  # The most operations that are tested one by one.
_ROUNDING = "divide", "reciprocal", "result"


def moderate(dtype: np.dtype[np.floating]) -> float:
    """A size so small that adding the product of two such numbers to any other cannot overflow."""
    facts = np.finfo(dtype)
    return float(2.0 ** ((facts.maxexp - facts.nmant) // 2 - 2))


def guard_arithmetic(tape: Tape, lenient: bool) -> None:
    """Adds guards for all of a tape's `arithmetic`.

    Args:
        tape: The finished trace of a task.
        lenient: Whether a column may hold NaN or infinity on purpose, as a user's may. A short
            task then takes the slower guards, under which those do not make it fall back.
    """
    rounds = tape.arithmetic or any(
        node.op in _ROUNDING and node.dtype.kind == "f" for node in tape.nodes
    )
    if rounds and np.geterr()["under"] != "ignore":
        raise Untraceable("NumPy is set to report underflow, which compiled code cannot")
    bounds = _bounds(tape)
    risky = [(node, mask) for node, mask in tape.arithmetic if not _is_safe(tape, node, bounds)]
    if lenient and len(risky) <= _FEW:
        for node, mask in risky:
            tape.assume(_is_quiet(tape, node), mask)
        return
    for (mask, dtype, are_factors), nodes in _to_test(tape, set(risky)).items():
        terms = [_size(tape, node) if are_factors else node for node in nodes]
        total = reduce(partial(tape.node, "add", dtype), terms)  # One test serves for them all.
        limit = tape.constant(moderate(dtype) if are_factors else np.inf, dtype)
        tape.assume(tape.node("less", BOOL, _size(tape, total), limit), mask)


def _to_test(tape: Tape, risky: set[tuple[int, int]]) -> dict[tuple[int, Any, bool], list[int]]:
    """The nodes to test, by mask, type and whether they must be `moderate` or only finite."""
    uses = Counter(one for node, _ in risky for one in tape.nodes[node].inputs)
    tests: dict[tuple[int, Any, bool], dict[int, None]] = defaultdict(dict)
    covered = set[tuple[int, int]]()  # What is finite wherever the tests so far pass.
    for node, mask in sorted(tape.arithmetic, reverse=True):
        op, dtype, inputs, _ = tape.nodes[node]
        if (node, mask) not in covered:
            if (node, mask) not in risky:
                continue
            first, last = tape.nodes[inputs[0]], tape.nodes[inputs[-1]]
            adds = op in ("add", "subtract") and (first.op, last.op) == ("load", "multiply")
            # A change of weights is an outer product, which has far fewer factors than entries.
            if adds and min(uses[one] for one in last.inputs) > 1:
                tests[mask, dtype, True] |= dict.fromkeys(last.inputs)
                inputs = inputs[-1:] + last.inputs
            else:
                tests[mask, dtype, False][node] = None
        covered.update((one, mask) for one in inputs)
    return {key: sorted(nodes) for key, nodes in tests.items()}


def _bounds(tape: Tape) -> list[float]:
    """For each node, a size that it cannot exceed. It is infinite where none is known."""
    bounds: list[float] = []
    for op, dtype, inputs, detail in tape.nodes:
        given, bound = [bounds[one] for one in inputs], math.inf
        if dtype.kind != "f":
            bound = 1.0 if dtype == BOOL else 2.0 ** (8 * dtype.itemsize)
        elif op == "constant":
            bound = abs(np.frombuffer(detail, dtype).item())
        elif op in ("add", "subtract"):
            bound = sum(given)
        elif op in ("multiply", "square"):
            bound = given[0] * given[-1]
        elif op in ("cast", "negative", "absolute", "maximum", "minimum", "where"):
            bound = max(given)
        is_known = dtype.kind != "f" or bound < moderate(dtype) ** 2
        bounds.append(bound if is_known else math.inf)
    return bounds


def _is_safe(tape: Tape, number: int, bounds: list[float]) -> bool:
    """Whether an operation brings no warning, whatever the columns hold."""
    op, _, inputs, _ = tape.nodes[number]
    if op in ("add", "subtract"):
        return min(bounds[one] for one in inputs) < math.inf
    shrinks = any(tape.nodes[one].op == "constant" and 0 < bounds[one] <= 1 for one in inputs)
    return bounds[number] < math.inf or (op == "multiply" and shrinks)


def _is_quiet(tape: Tape, number: int) -> int:
    """The mask of those whose result is finite, or only passes on a NaN or an infinity."""
    quiet, infinite = tape.node("isfinite", BOOL, number), tape.node("isinf", BOOL, number)
    for one in tape.nodes[number].inputs:
        if tape.nodes[one].op != "constant":
            passed = tape.both(infinite, tape.node("isinf", BOOL, one))
            excused = tape.node("bitwise_or", BOOL, tape.node("isnan", BOOL, one), passed)
            quiet = tape.node("bitwise_or", BOOL, quiet, excused)
    return quiet


def _size(tape: Tape, number: int) -> int:
    return tape.node("absolute", tape.nodes[number].dtype, number)
