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
    importlib.import_module("alifekit.compiler.runtime.program")
    return None if _draws_as_numpy_does() else "this NumPy draws random numbers in another way."


def _draws_as_numpy_does() -> bool:
    """Whether a stream's state lies where compiled code looks for it."""
    from alifekit.compiler.codegen import native

    (rng := np.random.default_rng(1)).random(3, np.float32)
    expected, at = rng.bit_generator.state, (ctypes.c_uint64 * 2).from_address
    counter, spare = at(at(native.bits_of(rng))[0])
    halves = sorted(divmod(expected["state"]["state"], 2**64))
    return sorted(at(counter)) == halves and spare == 1 + (expected["uinteger"] << 32)
