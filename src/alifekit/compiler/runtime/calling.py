"""Calling a plain loop's machine code from Python, for a large job between ticks."""

import ctypes
import struct
from typing import Any

import numpy as np

from alifekit.compiler.codegen import loops, native
from alifekit.compiler.runtime.plans import address_of
from alifekit.core.primitives import FallBack, Loop, Uncompiled, outputs_for

FUNCTION = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)


class Compiled(Uncompiled):
    """Runs each loop as machine code, on the very arrays that it is given."""

    @staticmethod
    def call(loop: Loop, arguments: tuple[Any, ...]) -> list[Any]:
        results, work = outputs_for(loop, arguments)
        flat: list[Any] = []  # Its arrays must outlive the call.
        try:
            types = tuple(_flattened(one, flat) for one in (*arguments, *results, *work))
        except FallBack:
            return Uncompiled.call(loop, arguments)
        numbers = np.array([*map(address_of, flat)], np.int64)
        if FUNCTION(loops.address_of(loop, types))(address_of(numbers)):
            raise FallBack
        return results


def _flattened(value: Any, flat: list[Any]) -> tuple[Any, ...]:
    """Adds a value's arguments to a list, and returns its type. See `loops`."""
    if isinstance(value, tuple):
        return "tuple", type(value), *[_flattened(item, flat) for item in value]
    if isinstance(value, np.random.Generator):
        flat += native.bits_of(value), *native.distributions()
        return ("stream",)
    if not (array := np.asarray(value)).ndim:
        bits = struct.pack("d" if array.dtype.kind == "f" else "q", array.item())
        flat += struct.unpack("q", bits)
        return "number", array.dtype
    if not array.flags.c_contiguous:
        raise FallBack
    flat += array, np.array(array.shape[-1:], np.int64), array.shape[-1], *array.shape[:-1]
    return "array", array.dtype, array.ndim
