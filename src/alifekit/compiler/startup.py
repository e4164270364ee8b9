"""Loading the compiler, and making sure that this machine and its packages suit it."""

import ctypes
import importlib
import re
import sys

import numpy as np

from alifekit.core.engine.choice import INSTALL

OLDEST = {"numpy": (2, 0), "llvmlite": (0, 50), "numba": (0, 68)}  # As the extra `fast` says.


def obstacle() -> str | None:
    """Why nothing can be compiled here, if that is so. Any error that it raises is a reason too."""
    if sys.byteorder != "little" or ctypes.sizeof(ctypes.c_void_p) != 8:
        return "it needs a 64-bit, little-endian processor."
    for name, oldest in OLDEST.items():
        version = importlib.import_module(name).__version__
        if tuple(map(int, re.findall(r"\d+", version))) < oldest:
            needed = f"{name} {oldest[0]}.{oldest[1]} or later"
            return f"it needs {needed}, and this is {version}. Upgrade with: {INSTALL}"
    if sys.modules["numba"].config.DISABLE_JIT:
        return "NUMBA_DISABLE_JIT is set."
    importlib.import_module("alifekit.compiler.program")
    return None if _draws_as_numpy_does() else "this NumPy draws random numbers in another way."


def _draws_as_numpy_does() -> bool:
    """Whether a contest for one cell has the winner of a shuffle, and a stream can be put back."""
    from alifekit.compiler import claimkernels, kernels, native

    ours, theirs, count = np.random.default_rng(1), np.random.default_rng(1), 1000
    bits, kept = native.bits_of(ours), np.zeros(3, np.int64)
    keys, order = np.zeros((2, count), np.int64)
    kernels.keep_stream(bits, kept, 0)
    ours.random(3, np.float32)
    kernels.keep_stream(bits, kept, 1)
    given = np.array([count]), np.ones(count, bool), keys.copy(), 1, np.zeros(1, np.int32)
    claimkernels.contest(*given, bits, keys, order, np.zeros(count, bool))
    theirs.shuffle(expected := np.arange(count))
    return (
        np.array_equal(order, expected) and ours.bit_generator.state == theirs.bit_generator.state
    )
