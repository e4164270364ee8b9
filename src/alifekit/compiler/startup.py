"""Loading the kernels, and making sure that this machine and this NumPy suit them."""

import ctypes
import sys
from functools import cache

import numpy as np

from alifekit.compiler import claimkernels, kernels, native


@cache
def objection() -> str | None:
    """Why nothing can be compiled here, if that is so."""
    if int(np.__version__.partition(".")[0]) < 2:
        return "the compiler needs NumPy 2"
    if sys.byteorder != "little" or ctypes.sizeof(ctypes.c_void_p) != 8:
        return "the compiler needs a 64-bit, little-endian processor"
    return None if _draws_as_numpy_does() else "this NumPy draws random numbers in another way"


def _draws_as_numpy_does() -> bool:
    """Whether a contest for one cell has the winner of a shuffle, and a stream can be put back."""
    ours, theirs, count = np.random.default_rng(1), np.random.default_rng(1), 1000
    bits, kept, (keys, order) = (
        native.bits_of(ours),
        np.zeros(3, np.int64),
        np.zeros((2, count), int),
    )
    kernels.keep_stream(bits, kept, 0)
    ours.random(3, np.float32)
    kernels.keep_stream(bits, kept, 1)
    given = np.array([count]), np.ones(count, bool), keys.copy(), 1, np.zeros(1, np.int32)
    claimkernels.contest(*given, bits, keys, order, np.zeros(count, bool))
    theirs.shuffle(expected := np.arange(count))
    return (
        np.array_equal(order, expected) and ours.bit_generator.state == theirs.bit_generator.state
    )
