"""Machine code: LLVM's text compiled, and NumPy's own compiled functions found by address."""

import ctypes
import hashlib
from collections.abc import Callable
from functools import cache
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numpy as np
from numba.core.compiler_lock import global_compiler_lock

from alifekit.compiler.codegen import cache as disk
from alifekit.compiler.tape import Untraceable

# Numba's own lock, so that no two threads are in LLVM at once, whoever has sent them there.
LOCK = global_compiler_lock
_KEPT: list[Any] = []  # What the addresses that are handed out point into.
_ADDRESSES: dict[str, int] = {}
# Beside LLVM's own, the functions that code may call. Every process has them.
_LIBC = frozenset(
    """memset memcpy memmove acos asin atan atan2 cos cosh exp expm1 fmod hypot log log1p log2
    log10 pow sin sinh sqrt tan tanh""".split()
)


@cache
def _target() -> tuple[Any, Any, str]:
    """What emits code, what loads it, and all else that the code depends on."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    host = {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()}
    target = llvm.Target.from_default_triple()
    emitter, loader = (target.create_target_machine(**host, opt=2, jit=True) for _ in range(2))
    about = f"{llvmlite.__version__} {llvm.llvm_version_info} {target.triple} {host}"
    return emitter, llvm.create_mcjit_compiler(llvm.parse_assembly(""), loader), about


@cache
def has_wide_vectors() -> bool:
    return bool(llvm.get_host_cpu_features().get("avx512f"))


def compiled(source: str, make_text: Callable[[], str] | None = None) -> int:
    """The address of the function `@loop` that some of LLVM's text defines.

    Args:
        source: The text or, with `make_text`, all that it depends on. Equal ones share their code,
            in this process and on disk.
        make_text: Makes the text, and is called only if the code has to be made.
    """
    with LOCK:
        if source not in _ADDRESSES:
            emitter, loader, about = _target()
            key = hashlib.sha256(f"{about}\n{source}".encode()).hexdigest()
            if (code := disk.read(key)) is None:
                code = _emit(emitter, make_text() if make_text else source, f"loop_{key}")
                disk.write(key, code)
            loader.add_object_file(llvm.ObjectFileRef.from_data(code))
            loader.finalize_object()
            if not (address := loader.get_function_address(f"loop_{key}")):
                raise RuntimeError("LLVM has made no code")
            _KEPT.append(code)
            _ADDRESSES[source] = int(address)
        return _ADDRESSES[source]


def _emit(emitter: Any, text: str, name: str) -> bytes:
    module = llvm.parse_assembly(text.replace("@loop(", f"@{name}("))
    module.triple, module.data_layout = emitter.triple, str(emitter.target_data)
    module.verify()  # This raises, where a later stage would end the process.
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration:
            value.linkage = "external" if value.name == name else "internal"
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(module, llvm.create_pass_builder(emitter, llvm.create_pipeline_tuning_options(0)))
    for value in (*module.functions, *module.global_variables):
        is_known = value.name.startswith("llvm.") or _LIBC & {value.name, value.name[:-1]}
        if value.is_declaration and not is_known:
            raise Untraceable(f"one of its loops needs {value.name}, which is not compiled")
    return bytes(emitter.emit_object(module))


@cache
def inner_loop(ufunc: Any, dtype: np.dtype[Any]) -> Any:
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
    return tuple((ctypes.c_int64 * 3).from_address(address))


@cache
def distribution(name: str) -> int:
    """One of the C functions behind `np.random.Generator`, which NumPy exports."""
    try:
        function = ctypes.CDLL(np.random._generator.__file__)[name]
    except (AttributeError, OSError):
        raise Untraceable("this NumPy does not lend its random functions") from None
    return int(ctypes.cast(function, ctypes.c_void_p).value or 0)


def distributions() -> tuple[int, int]:
    """The functions that go with a stream into a loop."""
    return distribution("random_standard_normal"), distribution("random_standard_exponential")


def bits_of(rng: np.random.Generator) -> int:
    """The address of a generator's `bitgen_t`, through which it is drawn from in place."""
    return int(rng.bit_generator.ctypes.bit_generator.value)
