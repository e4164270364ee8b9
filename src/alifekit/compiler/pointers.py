"""How a plain loop over raw memory becomes a kernel that a program can call."""

import ctypes
import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

import numba
from llvmlite import ir
from numba import types
from numba.core import event
from numba.core.ccallback import CFunc
from numba.extending import intrinsic

from alifekit.compiler.caching import KernelCache
from alifekit.compiler.native import LOCK
from alifekit.core.engine.choice import say_once

# The annotations of a kernel's parameters. Each is passed as one 64-bit word.
Words: TypeAlias = Any
Ints: TypeAlias = Any
Bytes: TypeAlias = Any
Floats: TypeAlias = Any
Doubles: TypeAlias = Any
_TYPES = {
    "int": types.int64,
    "Words": types.CPointer(types.int64),
    "Ints": types.CPointer(types.int32),
    "Bytes": types.CPointer(types.uint8),
    "Floats": types.CPointer(types.float32),
    "Doubles": types.CPointer(types.float64),
}
_WORD = ir.IntType(64)
_F = TypeVar("_F")
inline: Callable[[_F], _F] = numba.njit(error_model="numpy", inline="always")
helper: Callable[[_F], _F] = numba.njit(error_model="numpy")


@inline
def count_of(mask: Bytes, size: int) -> int:
    """For how many a mask holds."""
    count = 0
    for row in range(size):
        count += mask[row]
    return count


class _Notice(event.Listener):  # type: ignore[misc]
    """Says once that Numba has found nothing on disk, and is at work."""

    def on_start(self, _: Any) -> None:
        say_once("compiling the engine, which takes some seconds once.")

    def on_end(self, _: Any) -> None:
        pass


class Kernel:
    """A function that is compiled on first use, and kept on disk where that is possible."""

    def __init__(self, function: Callable[..., int]) -> None:
        self._function = function
        self._compiled: Any = None
        self.name, self.parameters = function.__name__, inspect.signature(function).parameters

    @property
    def address(self) -> int:
        with LOCK:
            if self._compiled is None:
                words = tuple(_TYPES[one.annotation] for one in self.parameters.values())
                options = {"error_model": "numpy"}
                compiled: Any = CFunc(self._function, (words, types.int64), {}, options)
                with suppress(RuntimeError, OSError):  # No folder can be written.
                    compiled._cache = KernelCache(self._function)
                with event.install_listener("numba:run_pass", _Notice()):
                    compiled.compile()
                self._compiled = compiled
        return int(self._compiled.address)

    @cached_property
    def function(self) -> Any:
        """For Python to call with words."""
        return ctypes.CFUNCTYPE(*[ctypes.c_int64] * (len(self.parameters) + 1))(self.address)

    def __call__(self, *arguments: Any) -> int:
        return int(self.function(*(x if isinstance(x, int) else x.ctypes.data for x in arguments)))


def _pointer_to(kind: Any) -> Any:
    def typed(context: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

        return types.CPointer(kind)(types.int64), emit

    return intrinsic(typed)


def _caller(result: Any) -> Any:
    def typed(context: Any, function: Any, words: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            given = [builder.extract_value(arguments[1], n) for n in range(words.count)]
            kind = ir.FunctionType(context.get_value_type(result), [_WORD] * words.count)
            return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), given)

        return result(types.int64, types.UniTuple(types.int64, words.count)), emit

    return intrinsic(typed)


@intrinsic  # type: ignore[untyped-decorator]
def word_of(context: Any, number: Any) -> Any:
    """The bits of a double."""
    return types.int64(types.float64), lambda _, builder, __, given: builder.bitcast(*given, _WORD)


words_at, ints_at, shorts_at, bytes_at = map(
    _pointer_to, (types.int64, types.uint32, types.uint16, types.uint8)
)
floats_at, doubles_at = map(_pointer_to, (types.float32, types.float64))
# `call(address, (a, b))` calls a C function that takes words. The others differ in what it returns.
call, call_for_int, call_for_float = map(_caller, (types.int64, types.uint32, types.float64))
