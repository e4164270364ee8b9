"""All that a plain loop's machine code is made from: its code, its helpers and their constants."""

import hashlib
from collections.abc import Iterator
from enum import EnumMeta
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = "numpy", "math", "numba"  # Their versions are part of every key.


def surroundings(function: Any) -> Iterator[tuple[Any, str, Any]]:
    """Each value that a function or its helpers may reach by a name, after its dict or its cell."""
    waiting: list[tuple[Any, tuple[str, ...]]] = [(function, ())]
    seen = set()
    for owner, names in waiting:
        if (key := (id(owner), names)) in seen:
            continue
        seen.add(key)
        found: list[tuple[Any, str, Any]] = []
        if type(owner) is FunctionType:
            names, space = _names_in(owner.__code__), owner.__globals__
            cells = zip(owner.__code__.co_freevars, owner.__closure__ or (), strict=True)
            found += [(cell, name, cell.cell_contents) for name, cell in cells]
        else:
            space = vars(owner)
        found += [(space, name, space[name]) for name in names if name in space]
        found = [one for one in found if not hasattr(one[2], "stands_for")]  # A tracer's, for now.
        found = [(place, name, in_a_loop(value)) for place, name, value in found]
        yield from found
        for *_, value in found:
            if isinstance(value, ModuleType):
                waiting += [(value, names)] * (value.__name__.split(".")[0] not in _LIBRARIES)
            elif type(value := getattr(value, "py_func", value)) is FunctionType:
                waiting.append((value, ()))


def in_a_loop(value: Any) -> Any:
    """What a name means within a loop. For a primitive, that is its compiled form."""
    return getattr(value, "compiled_form", value) if type(value) is FunctionType else value


def digest(function: Any) -> str:
    """A hash of a function and its `surroundings`."""
    parts = [_plain(function), *((name, _plain(x)) for _, name, x in surroundings(function))]
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _names_in(code: CodeType) -> Any:
    inner = (_names_in(one) for one in code.co_consts if isinstance(one, CodeType))
    return sum(inner, code.co_names)


def _plain(value: Any) -> Any:
    """A value in a form whose `repr` is exact, and the same in every process."""
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple):
        return getattr(value, "_fields", ()), [*map(_plain, value)]
    if isinstance(value, CodeType):
        return value.co_code, _plain(value.co_consts), value.co_names, value.co_argcount
    if type(value := getattr(value, "py_func", value)) is FunctionType:
        return _plain(value.__code__), _plain(value.__defaults__)
    if isinstance(value, EnumMeta):
        return dict(value.__members__)
    if callable(value) or isinstance(value, ModuleType):
        return getattr(value, "__name__", None), getattr(value, "_fields", ())
    return sorted(map(repr, value)) if isinstance(value, frozenset) else value
