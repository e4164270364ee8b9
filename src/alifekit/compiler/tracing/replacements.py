"""What takes the place of NumPy, `len` and a few helpers in a module while its code is traced."""

import builtins
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from alifekit.compiler.tape import Untraceable
from alifekit.compiler.tracing import operations
from alifekit.compiler.tracing.arrays import FUNCTIONS, Indirect, Length, Rows, Traced, direct
from alifekit.compiler.tracing.batches import TracedBatch
from alifekit.core.primitives import BACKENDS
from alifekit.core.state import arrays


def replacing(real: Any, traced: Callable[..., Any]) -> Any:
    """A function that is the real one unless it gets a tracer, as other threads need."""

    def function(*args: Any, **kwargs: Any) -> Any:
        parts = [part for x in args for part in (x if type(x) in (tuple, list) else [x])]
        is_traced = any(isinstance(part, Traced | Length | Indirect) for part in parts)
        return (traced if is_traced else real)(*args, **kwargs)

    function.stands_for = real  # type: ignore[attr-defined]
    return function


def _length(value: Any) -> Any:
    """`len`, which lets a `Length` through."""
    return type(value).__len__(value) if hasattr(type(value), "__len__") else len(value)


def _array(value: Any, dtype: Any = None, copy: bool = True) -> Any:
    if not copy and isinstance(value, Indirect) and dtype is None:
        return value
    array: Any = value if isinstance(value := direct(value), Traced) else np.stack(value)
    if not copy and type(array) is not Traced:
        array = array.like(array.ids)  # A column that was read stays read-only.
    return array.astype(array.dtype if dtype is None else dtype, copy=copy)


class _NumPy:
    """NumPy, with the few functions that it does not pass on to a tracer by itself."""

    stands_for = np
    array = staticmethod(replacing(np.array, _array))
    asarray = staticmethod(replacing(np.asarray, partial(_array, copy=False)))
    take = staticmethod(replacing(np.take, FUNCTIONS["take"]))
    arange = staticmethod(replacing(np.arange, lambda n: Rows(n.tape, n.mask, n.mask)))
    full = staticmethod(replacing(np.full, operations.full))
    zeros = staticmethod(replacing(np.zeros, lambda x, dtype=float: operations.full(x, 0, dtype)))
    ones = staticmethod(replacing(np.ones, lambda x, dtype=float: operations.full(x, 1, dtype)))
    empty = staticmethod(replacing(np.empty, lambda x, dtype=float: operations.full(x, 0, dtype)))

    def __getattr__(self, name: str) -> Any:
        return getattr(np, name)


def _attribute(owner: Any, name: str, *default: Any) -> Any:
    """`getattr`, which a user's hook may use on a batch alone."""
    if threading.get_ident() in BACKENDS and (not isinstance(owner, TracedBatch) or name[0] == "_"):
        raise Untraceable("it calls getattr on something other than a batch")
    return getattr(owner, name, *default)


def _set_attribute(owner: Any, name: str, value: Any) -> None:
    """`setattr`, likewise."""
    if threading.get_ident() in BACKENDS and not isinstance(owner, TracedBatch):
        raise Untraceable("it calls setattr on something other than a batch")
    setattr(owner, name, value)


BUILTINS: dict[str, Any] = {"len": _length, "getattr": _attribute, "setattr": _set_attribute}
for _name, _function in BUILTINS.items():
    _function.stands_for = getattr(builtins, _name)
_HELPERS: dict[Any, Any] = {
    arrays.every: operations.every,
    arrays.some: operations.some,
    arrays.rows_where: lambda mask: mask.nonzero()[0],
    arrays.is_any: lambda rows: True,
    arrays.is_large: lambda array: False,
}
# By the `id` of what each replaces.
REPLACEMENTS: dict[int, Any] = {id(real): replacing(real, x) for real, x in _HELPERS.items()}
REPLACEMENTS[id(np)] = _NumPy()
