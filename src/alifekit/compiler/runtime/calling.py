"""Calling a plain loop's machine code from Python, for a large job between ticks."""

import ctypes
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from alifekit.compiler.codegen import loops, native
from alifekit.compiler.runtime.plans import address_of
from alifekit.core.primitives import FallBack, Loop, Uncompiled, outputs_for

FUNCTION = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


class Compiled(Uncompiled):
    """Runs the library's own loops as machine code. Nothing checks them here, so no user's."""

    @staticmethod
    def run(form: Callable[..., Any], body: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        if body.__module__.partition(".")[0] != "alifekit":
            return body(*arguments)
        return Uncompiled.run(form, body, arguments)

    @staticmethod
    def call(loop: Loop, arguments: tuple[Any, ...]) -> list[Any]:
        if loop.lists:
            raise FallBack
        if loop.updates or loop.function.__module__.partition(".")[0] != "alifekit":
            return Uncompiled.call(loop, arguments)
        results, work = outputs_for(loop, arguments)
        flat: list[Any] = []  # Its arrays must outlive the call.
        named = zip(loop.function.__code__.co_varnames, (*arguments, *results, *work), strict=False)
        types = tuple(_flattened(one, name in loop.writes, flat) for name, one in named)
        numbers = np.array([*map(address_of, flat)], np.int64)
        if FUNCTION(loops.address_of(loop, types))(address_of(numbers)):
            raise FallBack
        return results


def _flattened(value: Any, is_written: bool, flat: list[Any]) -> tuple[Any, ...]:
    """Adds a value's arguments to a list, and returns its type. See `loops`."""
    if isinstance(value, tuple):
        return "tuple", type(value), *[_flattened(item, is_written, flat) for item in value]
    if isinstance(value, np.random.Generator):
        flat += native.bits_of(value), *native.distributions()
        return ("stream",)
    if not (array := np.asarray(value)).ndim:
        bits = struct.pack("d" if array.dtype.kind == "f" else "q", array.item())
        flat += struct.unpack("q", bits)
        return "number", array.dtype
    if is_written and not array.flags.c_contiguous:
        raise FallBack
    array = np.ascontiguousarray(array)
    flat += array, np.array(array.shape[-1:], np.int64), array.shape[-1], *array.shape[:-1]
    return "array", array.dtype, array.ndim
