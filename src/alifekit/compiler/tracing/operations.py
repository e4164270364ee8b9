"""NumPy's functions on traced arrays, with NumPy's own types and order of arithmetic."""

import operator
from collections.abc import Sequence
from functools import cache, reduce
from typing import Any

import numpy as np

from alifekit.compiler.codegen import kernels, native
from alifekit.compiler.codegen.llvm import INLINE
from alifekit.compiler.tape import BOOL, FALSE, INT, TRUE, Untraceable
from alifekit.compiler.tracing.arrays import FUNCTIONS, UFUNC_METHODS, Length, Traced, direct
from alifekit.compiler.tracing.calls import call

_LOGICAL = {np.logical_and: np.bitwise_and, np.logical_or: np.bitwise_or}
_LOGICAL |= {np.logical_xor: np.bitwise_xor, np.logical_not: np.invert}  # type: ignore[dict-item]
_ON_BOOLEANS = {"add": "bitwise_or", "multiply": "bitwise_and"}
_ON_BOOLEANS |= {"maximum": "bitwise_or", "minimum": "bitwise_and"}
# NumPy warns where these give a number that is not finite, so Python then does the task.
_CHECKED = {"divide", "reciprocal", "sqrt"}
# No instruction gives NumPy's bits for these, so its own loops are called.
_BORROWED = frozenset(
    {"exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "tanh", "sinh", "cosh", "sign"}
    | {"sin", "cos", "tan", "arctan", "arctan2", "hypot", "maximum", "minimum", "remainder"}
    | {"floor_divide"}
)


def _first(*values: Any) -> Traced:
    return next(value for value in map(direct, values) if isinstance(value, Traced))


def _type(value: Any) -> Any:
    """A dtype or, for a Python number, which yields to the other operand, its class."""
    if type(value) in (int, float):
        return type(value)
    if hasattr(type(value), "nodes_among"):  # It is a `Uniform`.
        return value.kind
    return value.dtype if isinstance(value := direct(value), Traced) else np.asarray(value).dtype


def _common(*values: Any) -> np.dtype[Any]:
    kinds = [*map(_type, values)]
    return np.result_type(*(kind(0) if kind is int or kind is float else kind for kind in kinds))


def _into(out: Any, result: Traced) -> Any:
    if (out := out[0] if type(out) is tuple else out) is None:
        return result
    if not isinstance(out, Traced) or not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise Untraceable("it puts a column into a plain array, or into one of another kind")
    if np.broadcast_shapes(result.ids.shape, out.ids.shape) != out.ids.shape:
        raise Untraceable("its arrays do not line up")
    out[...] = result
    return out


def _call(ufunc: Any, *inputs: Any, out: Any = None, among: Traced | None = None) -> Any:
    inputs, out = tuple(map(direct, inputs)), out and tuple(map(direct, out))
    one = _first(*inputs, *(out or ()), among)
    squares = ufunc is np.power and type(inputs[1]) in (int, float) and inputs[1] == 2
    if squares and (_common(*inputs).kind != "f" or _power_squares()):
        return _into(out, np.square(inputs[0].astype(_common(*inputs))))
    if ufunc in _LOGICAL:
        ufunc = _LOGICAL[ufunc]
        inputs = tuple(x.astype(bool) if isinstance(x, Traced) else np.bool_(x) for x in inputs)
    *types, made = ufunc.resolve_dtypes((*map(_type, inputs), None))
    if types[0].hasobject:  # A comparison of whole numbers with a Python int.
        types = [one.dtype] * 2
    name, kind = ufunc.__name__, types[0].kind
    name = _ON_BOOLEANS.get(name, name) if kind == "b" else name
    operands = [one.nodes_of(x, dtype) for x, dtype in zip(inputs, types, strict=True)]
    if not any(operand.ndim for operand in operands):
        operands[0] = operands[0][None]
    unsure = kind == "f" and name in ("maximum", "minimum") and not _second_wins_ties()
    if len(set(types)) == 1 and kind in INLINE.get(name, ()) and not unsure:
        if name in ("floor_divide", "remainder"):
            (one.like(np.atleast_1d(operands[1]), made) > 0).assume()
        if name == "signbit":  # A NaN's sign varies with the instructions that made it.
            (inputs[0] == inputs[0]).assume()
        if name.endswith("_shift") and not (
            isinstance(inputs[1], int | np.integer) and 0 <= inputs[1] < 8 * made.itemsize
        ):
            raise Untraceable("it shifts by other than a constant below the number of bits")
        result = one.each(name, made, *operands)
    elif kind == "f" and name in _BORROWED and {*types} == {made}:
        result = _borrowed(ufunc, one, made, operands)
    else:
        raise Untraceable(f"it calls np.{ufunc.__name__} on {types[0]}")
    if kind == "f" and (name in _CHECKED or name in _BORROWED - {"maximum", "minimum"}):
        quiet: Any = np.isfinite(result)
        if name == "divide":  # Infinity over a number brings no warning.
            above, below = (one.like(np.atleast_1d(ids), made) for ids in operands)
            quiet = quiet | (np.isinf(above) & np.isfinite(below))
        quiet.assume()
    return _into(out, result)


def _borrowed(ufunc: Any, one: Traced, dtype: np.dtype[Any], operands: Sequence[Any]) -> Traced:
    tape, own, ids = one.tape, native.inner_loop(ufunc, dtype), []
    for inputs in (entries := np.broadcast(*operands)):
        first, last = (one.like([inputs[n]], dtype) for n in (0, -1))
        ids.append(call(tape, kernels.numpy_loop, first, last, len(inputs), own, mask=FALSE)[0].ids)
    return one.like(np.reshape(ids, entries.shape), dtype)


@cache
def _second_wins_ties() -> bool:
    """Whether NumPy's maximum and minimum of 0.0 and -0.0 is the second, as on x86."""
    zeros = [np.array([0.0, -0.0] * 20, dtype)[:n] for dtype in "fd" for n in (1, 2, 7, 39)]
    ufuncs = np.maximum, np.minimum
    return all(f(x, -x).tobytes() == (-x).tobytes() for x in zeros for f in ufuncs)


@cache
def _power_squares() -> bool:
    """Whether `np.power(x, 2)` rounds as `x * x` does, which it did not in NumPy 2.0."""
    samples = [np.random.default_rng(0).normal(0, 3, 5000).astype(dtype) for dtype in "fd"]
    return all(np.array_equal(np.power(x, 2), x * x) for x in samples)


def _slices(array: Traced, axis: Any) -> list[Traced]:
    if type(axis) is not int or axis % array.ndim == array.ndim - 1:
        raise Untraceable("it sums or compares across creatures")
    if not (parts := [array.like(ids) for ids in np.moveaxis(array.ids, axis, 0)]):
        raise Untraceable("it reduces over an empty axis")
    return parts


def _reduce(
    ufunc: Any, array: Traced, axis: Any = 0, dtype: Any = None, keepdims: bool = False
) -> Traced:
    if ufunc not in (np.add, np.multiply, np.maximum, np.minimum, np.logical_and, np.logical_or):
        raise Untraceable(f"it calls np.{ufunc.__name__}.reduce")
    made = ufunc.reduce(np.ones(1, array.dtype), dtype=dtype).dtype
    parts, tape = _slices(array.astype(made), axis), array.tape
    if ufunc is np.add and made.kind == "f":
        parts[0] = parts[0] + 0  # NumPy starts from 0, which turns -0.0 into 0.0.
        if len(parts) >= 8:  # It adds that many pairwise if they lie side by side in memory.
            if tape.reordered or array.mask != TRUE:
                raise Untraceable("it sums eight or more rows for only some of the creatures")
            tape.assume(tape.node("greater", BOOL, tape.size, tape.constant(1, INT)))
    result: Traced = reduce(ufunc, parts).copy()
    return result.like(np.expand_dims(result.ids, axis)) if keepdims else result


def _reduction(ufunc: Any) -> Any:
    def function(array: Traced, axis: Any = None, **options: Any) -> Any:
        if axis is None and ufunc in (np.logical_and, np.logical_or) and not options:
            return np.bool_((every if ufunc is np.logical_and else some)(array.astype(bool)))
        return _reduce(ufunc, array, axis, **options)

    return function


def every(mask: Any) -> bool:
    """Takes it that a mask holds for everyone."""
    mask.assume()
    return True


def some(mask: Any) -> bool:
    """Takes it that a mask holds for nobody."""
    for node in mask.ids.ravel().tolist():
        mask.tape.assume_none(mask.tape.both(mask.mask, node))
    return False


def _mean(array: Traced, axis: Any = None, keepdims: bool = False) -> Any:
    total = _reduce(np.add, array, axis, None if array.dtype.kind == "f" else float, keepdims)
    return (total / np.intp(array.ids.shape[axis])).astype(total.dtype)


def _cumsum(array: Traced, axis: Any = None) -> Any:
    parts = _slices(array.astype(np.ones(1, array.dtype).cumsum().dtype), axis)
    for index in range(1, len(parts)):
        parts[index] = parts[index - 1] + parts[index]
    return _stack(parts, axis)


def _position_of(better: Any) -> Any:
    def function(array: Traced, axis: Any = None) -> Traced:
        best, *rest = _slices(array, axis)
        if array.dtype.kind == "f":
            (array == array).assume()
        position = _filled(best, 0, np.intp)
        for index, part in enumerate(rest, 1):
            wins = better(part, best)
            best, position = _where(wins, part, best), _where(wins, index, position)
        return position

    return function


def _where(condition: Any, one: Any, other: Any) -> Traced:
    first, dtype = _first(condition, one, other), _common(one, other)
    choices = (first.nodes_of(value, dtype) for value in (one, other))
    return first.each("where", dtype, first.nodes_of(condition, BOOL), *choices)


def _clip(array: Any, min: Any = None, max: Any = None, out: Any = None) -> Any:
    array = array if isinstance(array, Traced) else np.asarray(array)  # Its type does not yield.
    if min is None or max is None or (dtype := _common(array, min, max)).kind != "f":
        result = array if min is None else np.maximum(array, min)
        return _into(out, result.copy() if max is None else np.minimum(result, max))
    one = _first(array, min, max)
    result = one.like(np.atleast_1d(one.nodes_of(array, dtype)), dtype)
    scalars = not any(isinstance(x, Traced) or np.ndim(x) for x in (min, max))
    for bound, beyond in ((min, np.less), (max, np.greater)):
        end = one.like(np.atleast_1d(one.nodes_of(bound, dtype)), dtype)
        if isinstance(bound, Traced) or np.isnan(bound).any():
            (end == end).assume()
        has_zero = isinstance(bound, Traced) or not np.all(bound)
        if has_zero and not (scalars and _clip_keeps_ties()):  # Which zero comes out then varies.
            ((result != end) | (np.signbit(result) == np.signbit(end))).assume()
        result = _where(beyond(result, end), end, result)
    return _into(out, result)


@cache
def _clip_keeps_ties() -> bool:
    zeros = [np.full(n, -0.0, dtype) for dtype in "fd" for n in (1, 2, 39)]
    return all(np.signbit(x.clip(*ends)).all() for x in zeros for ends in ((0, 1), (-1, 0)))


def _stack(arrays: Sequence[Any], axis: int = 0, join: Any = np.stack) -> Traced:
    one, dtype = _first(*arrays), _common(*arrays)
    if not all(isinstance(array, Traced) for array in arrays):
        raise Untraceable("it stacks columns with plain arrays")
    ids = join([one.nodes_of(array, dtype) for array in arrays], axis)
    if axis % ids.ndim == ids.ndim - 1:
        raise Untraceable("it stacks along the creatures' axis")
    return one.like(ids, dtype)


def _filled(like: Traced, value: Any, dtype: Any = None) -> Traced:
    return full(like.shape, value, like.dtype if dtype is None else dtype)


def full(shape: Any, value: Any, dtype: Any = None) -> Traced:
    """`np.full` for a shape that ends in a `Length`."""
    *sizes, count = shape if type(shape) in (tuple, list) else (shape,)
    dtype = _common(value) if dtype is None else dtype
    array = Traced(count.tape, np.zeros((*sizes, 1), np.intp), dtype, count.mask)
    array[...] = value
    return array


def _broadcast_to(array: Traced, shape: Any) -> Traced:
    if type(shape[-1]) is not Length or shape[-1].mask != array.mask:
        raise Untraceable("its arrays do not line up")
    array.tape.reordered |= array.ids.shape != (*shape[:-1], 1)
    return array.like(np.broadcast_to(array.ids, (*shape[:-1], 1)))


def _take(
    array: Any, indices: Any, axis: int | None = None, out: Any = None, mode: Any = None
) -> Any:
    """`np.take`. A table that is no part of the world is copied as it is at this line."""
    if hasattr(type(array), "add_at"):  # It is a `Shared`.
        return array.take(indices, axis, out)
    if isinstance(array, Traced):
        if not (axis is None and array.ndim == 1):
            axis = operator.index(axis) % array.ndim  # type: ignore[arg-type]
        if isinstance(indices, Traced) and (axis or 0) == array.ndim - 1:
            return FUNCTIONS["shared"](array).take(indices, -1, out)
        return _into(out, array[(*[slice(None)] * (axis or 0), indices)].copy())
    table, indices = np.array(array, order="C"), direct(indices)
    if table.ndim != 1 and axis not in (-1, table.ndim - 1):
        raise Untraceable("it looks rows up in a table of several axes")
    size = indices.tape.constant(table.shape[-1], INT)
    rows = [gather(row, indices, size, table.dtype) for row in table.reshape(-1, table.shape[-1])]
    ids = np.reshape([row.ids for row in rows], (*table.shape[:-1], *indices.ids.shape))
    return _into(out, indices.like(ids, table.dtype))


def gather(source: Any, indices: Traced, size: int, dtype: Any) -> Traced:
    """The entries of a reference or of a constant array, whose length is the node `size`."""
    if indices.dtype.kind not in "iu":
        raise Untraceable("it indexes with what is not a whole number")
    wide = indices.astype(INT, copy=False).ids
    indices.each("within", BOOL, wide, np.array(size)).assume()
    return indices.each("gather", dtype, wide, np.array(size), detail=indices.tape.memory(source))


def _moveaxis(array: Traced, source: int, destination: int) -> Traced:
    if array.ndim - 1 in (source % array.ndim, destination % array.ndim):
        raise Untraceable("it moves the creatures' axis")
    array.tape.reordered = True
    return array.like(np.moveaxis(array.ids, source, destination))


def _copyto(target: Traced, source: Any, where: Any = True) -> None:
    _into(target, _where(where, source, target))


def _share_memory(one: Any, other: Any) -> bool:
    return np.may_share_memory(getattr(one, "ids", one), getattr(other, "ids", other))


UFUNC_METHODS.update(__call__=_call, reduce=_reduce, at=lambda *given: FUNCTIONS["at"](*given))
FUNCTIONS.update(
    sum=_reduction(np.add),
    prod=_reduction(np.multiply),
    max=_reduction(np.maximum),
    min=_reduction(np.minimum),
    all=_reduction(np.logical_and),
    any=_reduction(np.logical_or),
    mean=_mean,
    cumsum=_cumsum,
    argmax=_position_of(np.greater),
    argmin=_position_of(np.less),
    where=_where,
    clip=lambda array, a_min=None, a_max=None, out=None, **ends: _clip(
        array, ends.pop("min", a_min), ends.pop("max", a_max), out, **ends
    ),
    round=lambda array: np.rint(array) if array.dtype.kind == "f" else array.__array__(),
    vstack=lambda arrays: np.concatenate([x[None] if x.ndim == 1 else x for x in arrays]),
    take=_take,
    into=_into,
    stack=_stack,
    concatenate=lambda arrays, axis=0: _stack(arrays, axis, np.concatenate),
    zeros_like=lambda like, dtype=None: _filled(like, 0, dtype),
    ones_like=lambda like, dtype=None: _filled(like, 1, dtype),
    full_like=_filled,
    broadcast_to=_broadcast_to,
    moveaxis=_moveaxis,
    copy=Traced.copy,
    copyto=_copyto,
    nonzero=Traced.nonzero,
    flatnonzero=lambda array: array.nonzero()[0],
    atleast_1d=lambda array: array,
    shape=lambda array: array.shape,
    ndim=lambda array: array.ndim,
    may_share_memory=_share_memory,
)
