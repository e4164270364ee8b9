"""Numba's disk cache for the kernels, made safe against upgrades and damaged files."""

import hashlib
import pickle
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np
from numba.core import caching, serialize


class _Checksummed(caching.CompileResultCacheImpl):  # type: ignore[misc]
    """Machine code that has a hole in it would crash the process, so it is stored with a hash."""

    def reduce(self, result: Any) -> Any:
        data = serialize.dumps(super().reduce(result))
        return hashlib.sha256(data).digest(), data

    def rebuild(self, context: Any, payload: Any) -> Any:
        digest, data = payload
        if hashlib.sha256(data).digest() != digest:
            raise ValueError("a cached kernel is damaged")
        return super().rebuild(context, pickle.loads(data))


class KernelCache(caching.FunctionCache):  # type: ignore[misc]
    """An entry that cannot be read is made again, and one that cannot be written is done without.

    Numba looks at a function's own file only. This also looks at all that the function uses.
    """

    _impl_class = _Checksummed

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        parts = llvmlite.__version__, *_sources(function)
        self._digest = hashlib.sha256(repr(parts).encode()).hexdigest()

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, result)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), self._digest


def _sources(function: Callable[..., Any]) -> Iterator[str]:
    """The hashes of the files of a function and of its helpers, and the constants that they use."""
    yield _hash_of(function.__code__.co_filename)
    yield _hash_of(str(Path(__file__).with_name("pointers.py")))
    for name in function.__code__.co_names:
        value = function.__globals__.get(name)
        if isinstance(value, int | float | tuple | np.generic):
            yield f"{name} = {value!r}"
        elif (helper := getattr(value, "py_func", function)) is not function:
            yield from _sources(helper)


@cache
def _hash_of(file: str) -> str:
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()
