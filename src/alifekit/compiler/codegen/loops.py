"""Compiling a plain loop with Numba, as a function of one array of int64 arguments.

The type of a parameter is `("array", dtype, ndim)`, `("number", dtype)`, `("stream",)` or
`("tuple", class, *types)`. An array takes these arguments: its address, the address of the length
of its last axis, the entries from one row to the next, and the lengths of its other axes. The rest
take one each, but a stream three. The function returns what the loop does, 0 for None, or
`FAILED` if the loop raises.
"""

import hashlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload_method

from alifekit.compiler.codegen import native, sources
from alifekit.compiler.tape import Untraceable
from alifekit.core.engine.choice import one_line, say_once
from alifekit.core.primitives import Loop

FAILED = -2
_INT64 = ir.IntType(64)
_OPTIONS = {"error_model": "numpy", "forceinline": True, "_nrt": False}
_OPTIONS |= {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def address_of(loop: Loop, kinds: tuple[Any, ...]) -> int:
    """The address of a loop's machine code, for parameters of some types."""
    source = f"{_version()}\n{_source_of(loop)}\n{kinds!r}"
    return native.compiled(source, lambda: text_of(loop, kinds))


def text_of(loop: Loop, kinds: tuple[Any, ...]) -> str:
    """LLVM's text for a loop."""
    say_once("compiling the engine, which takes some seconds once.")
    names = zip(loop.function.__code__.co_varnames, kinds, strict=False)
    given = tuple(_numba_type(kind, name in loop.writes) for name, kind in names)
    with native.LOCK:
        made = _lowered(loop, given)
        context = made.target_context
        library = context.codegen().create_library("loop")
        library.add_linking_library(made.library)
        module, name = library.create_ir_module("loop"), f"entry_{made.fndesc.mangled_name}"
        entry = ir.Function(module, ir.FunctionType(_INT64, [_INT64.as_pointer()]), name)
        builder = ir.IRBuilder(entry.append_basic_block())
        addresses = (builder.gep(entry.args[0], [_INT64(n)]) for n in range(10_000))
        arguments = [
            _argument(context, builder, one, map(builder.load, addresses)) for one in given
        ]
        for number in range(len(loop.parameters), len(given) - len(loop.work)):  # And `total`.
            if loop.checked:
                _clear(context, builder, given[number], arguments[number])
        returned, callee = made.signature.return_type, context.declare_function(module, made.fndesc)
        status, result = context.call_conv.call_function(
            builder, callee, returned, given, arguments
        )
        with builder.if_then(status.is_error, likely=False):
            builder.ret(_INT64(FAILED))
        if returned != types.none:
            with builder.if_then(builder.not_(status.is_none)):
                returned = getattr(returned, "type", returned)
                if isinstance(made.signature.return_type, types.Optional):
                    result = context.make_helper(builder, made.signature.return_type, result).data
                builder.ret(context.cast(builder, result, returned, types.int64))
        builder.ret(_INT64(0))
        library.add_ir_module(module)
        library.finalize()
        return str(library.get_llvm_str()).replace(f"@{name}(", "@loop(")


def _lowered(loop: Loop, given: tuple[Any, ...]) -> Any:
    """Numba's result for a loop, if it keeps to the rules."""
    name = loop.function.__name__
    try:
        with _unoptimised():
            (function := _jitted(loop.function, loop.checked, {})).compile(given)
    except Exception as error:
        raise Untraceable(
            f"its loop {name} does not compile. A loop makes and sorts no array, and writes only "
            f"to those that it declares. Numba says: {one_line(error)}"
        ) from None
    returned = (made := function.overloads[given]).signature.return_type
    returned = getattr(returned, "type", returned)
    if not isinstance(returned, types.NoneType | types.Boolean | types.Integer):
        raise Untraceable(f"its loop {name} returns a value, where it should only fill its results")
    return made


@contextmanager
def _unoptimised() -> Iterator[None]:
    """Puts LLVM's work off until a loop is inside its entry, where rows are known to be packed."""
    usual, numba.config.OPT = numba.config.OPT, type(numba.config.OPT)(0)
    try:
        yield
    finally:
        numba.config.OPT = usual


def _jitted(function: Any, checked: bool, made: dict[Any, Any]) -> Any:
    """A function for Numba to compile, with the plain functions that it calls made so too."""
    if function not in made:
        code, names = function.__code__, dict(function.__globals__)
        for name in names.keys() & code.co_names:  # Another thread may be tracing its module.
            names[name] = getattr(names[name], "stands_for", names[name])
        copy = FunctionType(code, names, None, function.__defaults__, function.__closure__)
        made[function] = numba.njit(boundscheck=checked, **_OPTIONS)(copy)
        for name in code.co_names:
            if type(called := sources.in_a_loop(names.get(name))) is FunctionType:
                names[name] = _jitted(called, checked, made)
    return made[function]


def _source_of(loop: Loop) -> str:
    """All that a loop's code depends on, but for its types. Only a user's can change."""
    is_ours = loop.function.__module__.partition(".")[0] == "alifekit"
    written = [name in loop.writes for name in loop.function.__code__.co_varnames]
    made_from = (_lasting_digest if is_ours else sources.digest)(loop.function)
    return f"{loop.checked} {written} {[*loop.results]} {made_from}"


_lasting_digest = cache(sources.digest)


@cache
def _version() -> str:
    own = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()
    return f"{own} {numba.__version__} {np.__version__} {sys.implementation.cache_tag}"


class _Stream(NamedTuple):
    """A generator in a loop: the addresses of its `bitgen_t` and of two of NumPy's functions."""

    bits: int
    normal: int
    exponential: int


_STREAM = types.NamedUniTuple(types.int64, 3, _Stream)


def _numba_type(kind: tuple[Any, ...], is_written: bool) -> Any:
    match kind:
        case "array", dtype, ndim:
            layout = "C" if ndim == 1 else "A"
            return types.Array(numba.from_dtype(dtype), ndim, layout, readonly=not is_written)
        case "number", dtype:
            return numba.from_dtype(dtype)
        case "tuple", cls, *items:
            return types.BaseTuple.from_types([_numba_type(x, is_written) for x in items], cls)
    return _STREAM


def _argument(context: Any, builder: Any, kind: Any, given: Iterator[Any]) -> Any:
    """Makes one argument of a loop from the next few int64."""
    if isinstance(kind, types.BaseTuple):
        items = [_argument(context, builder, item, given) for item in kind]
        return context.make_tuple(builder, kind, items)
    if isinstance(kind, types.Float):
        double = builder.bitcast(next(given), ir.DoubleType())
        return context.cast(builder, double, types.float64, kind)
    if kind == types.boolean:
        return builder.trunc(next(given), ir.IntType(1))
    if not isinstance(kind, types.Array):
        return context.cast(builder, next(given), types.int64, kind)
    entry, array = context.get_data_type(kind.dtype), context.make_array(kind)(context, builder)
    data = builder.inttoptr(next(given), entry.as_pointer())
    length = builder.load(builder.inttoptr(next(given), _INT64.as_pointer()))
    stride, *sizes = (next(given) for _ in range(kind.ndim))
    strides = [step := _INT64(context.get_abi_sizeof(entry))]
    for size in (stride, *sizes[:0:-1])[: kind.ndim - 1]:
        strides.insert(0, builder.mul(strides[0], size))
    shape, strides = (cgutils.pack_array(builder, one) for one in ([*sizes, length], strides))
    context.populate_array(
        array, data=data, shape=shape, strides=strides, itemsize=step, meminfo=None
    )
    return array._getvalue()


def _clear(context: Any, builder: Any, kind: Any, value: Any) -> None:
    """Fills an argument that is an array with zeros."""
    array = context.make_array(kind)(context, builder, value)
    size = builder.mul(*(builder.extract_value(one, 0) for one in (array.shape, array.strides)))
    cgutils.memset(builder, array.data, size, 0)


@intrinsic  # type: ignore[untyped-decorator]
def int64s_at(context: Any, address: Any) -> Any:
    """In a loop, a pointer to the int64 at an address."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], _INT64.as_pointer())

    return types.CPointer(types.int64)(types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(context: Any, address: Any) -> Any:
    """In a loop, starts to bring what is at an address into the cache. Any address is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer, small = cgutils.voidptr_t, ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, small, small, small])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.inttoptr(arguments[0], pointer), *map(small, (0, 3, 1))])
        return context.get_dummy_value()

    return types.void(types.int64), emit


def _caller(result: Any) -> Any:
    def typed(context: Any, function: Any, numbers: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            given = [builder.extract_value(arguments[1], n) for n in range(numbers.count)]
            kind = ir.FunctionType(context.get_value_type(result), [_INT64] * numbers.count)
            return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), given)

        return result(types.int64, types.UniTuple(types.int64, numbers.count)), emit

    return intrinsic(typed)


# In a loop, `call(address, (a, b))` calls a C function that takes and returns int64.
call, _call_for_float = map(_caller, (types.int64, types.float64))


@overload_method(types.NamedUniTuple, "random", inline="always")  # type: ignore[untyped-decorator]
def _random(stream: Any) -> Any:
    def random(stream: Any) -> Any:
        bits = int64s_at(stream.bits)
        return _call_for_float(bits[3], (bits[0],))

    return random if stream == _STREAM else None


@overload_method(types.NamedUniTuple, "standard_normal", inline="always")  # type: ignore[untyped-decorator]
def _normal(stream: Any) -> Any:
    def draw(stream: Any) -> Any:
        return _call_for_float(stream.normal, (stream.bits,))

    return draw if stream == _STREAM else None


@overload_method(types.NamedUniTuple, "standard_exponential", inline="always")  # type: ignore[untyped-decorator]
def _exponential(stream: Any) -> Any:
    def draw(stream: Any) -> Any:
        return _call_for_float(stream.exponential, (stream.bits,))

    return draw if stream == _STREAM else None
