"""Machine code: LLVM's text compiled, and NumPy's own compiled functions found by address."""

import ctypes
import itertools
from functools import cache
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from alifekit.compiler.tape import Untraceable

# Numba's own lock, so that no two threads are in LLVM at once, whoever has sent them there.
LOCK = global_compiler_lock
_KEPT: list[Any] = []  # What the addresses that are handed out point into.
_LOOPS: dict[str, int] = {}
_NUMBERS = itertools.count()


@cache
def _machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    cpu, features = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    target = llvm.Target.from_default_triple()
    machine = target.create_target_machine(cpu=cpu, features=features, opt=2, jit=True)
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)


@cache
def has_wide_vectors() -> bool:
    return bool(llvm.get_host_cpu_features().get("avx512f"))


def compiled(text: str) -> int:
    """The address of the function `@loop` that some text defines. Equal texts share it."""
    with LOCK:
        if text not in _LOOPS:
            name = f"loop{next(_NUMBERS)}"
            module = llvm.parse_assembly(text.replace("@loop(", f"@{name}("))
            module.verify()  # This raises, where a later stage would end the process.
            _machine().add_module(module)
            _machine().finalize_object()
            if not (address := _machine().get_function_address(name)):
                raise RuntimeError("LLVM has made no code")
            _LOOPS[text] = int(address)
        return _LOOPS[text]


@cache
def caller(count: int) -> int:
    """A function of an array of words that calls the first of them with the next `count`."""
    lines = ["define i64 @loop(ptr %a) {\n%f = load ptr, ptr %a"]
    for n in range(1, count + 1):
        lines.append(f"%p{n} = getelementptr i64, ptr %a, i64 {n}\n%x{n} = load i64, ptr %p{n}")
    arguments = ", ".join(f"i64 %x{n}" for n in range(1, count + 1))
    return compiled("\n".join([*lines, f"%r = tail call i64 %f({arguments})\nret i64 %r\n}}"]))


def inner_loop(ufunc: Any, dtype: np.dtype[Any]) -> Any:
    """Words for `kernels.numpy_loop`: NumPy's three, room for seven, and their own address."""
    words = np.zeros(11, np.int64)
    words[:3], words[10] = _loop(ufunc, dtype), words.ctypes.data
    return words


@cache
def _loop(ufunc: Any, dtype: np.dtype[Any]) -> Any:
    """The function, context and data of NumPy's loop for contiguous arrays of one type."""
    try:  # NumPy marks both calls as experimental.
        _, info = ufunc._resolve_dtypes_and_context((dtype,) * ufunc.nin + (None,))
        ufunc._get_strided_loop(info, fixed_strides=(dtype.itemsize,) * ufunc.nargs)
        kind = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        unwrap = kind(("PyCapsule_GetPointer", ctypes.pythonapi))
        address = unwrap(info, b"numpy_1.24_ufunc_call_info")
    except (AttributeError, TypeError, ValueError):
        raise Untraceable(f"this NumPy does not lend its loop for {ufunc.__name__}") from None
    _KEPT.append(info)
    return np.array((ctypes.c_int64 * 3).from_address(address))


@cache
def distribution(name: str) -> int:
    """One of the C functions behind `np.random.Generator`, which NumPy exports."""
    try:
        function = ctypes.CDLL(np.random._generator.__file__)[name]
    except (AttributeError, OSError):
        raise Untraceable("this NumPy does not lend its random functions") from None
    return int(ctypes.cast(function, ctypes.c_void_p).value or 0)


def bits_of(rng: np.random.Generator) -> int:
    """The address of a generator's `bitgen_t`, through which it is drawn from in place."""
    return int(rng.bit_generator.ctypes.bit_generator.value)
