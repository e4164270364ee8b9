"""Descriptions of plugins and spaces, which are equal if a trace would see no difference."""

from functools import cached_property
from typing import Any

import attrs
import numpy as np

from alifekit.core.engine.engine import Engine
from alifekit.core.engine.fields import Fields
from alifekit.core.engine.kind import Kind
from alifekit.core.engine.mount import Mount
from alifekit.core.interfaces.genome import Genome
from alifekit.core.interfaces.space import Space
from alifekit.core.plugin import Plugin
from alifekit.core.registry import is_builtin
from alifekit.core.state.columns import Table

SCALARS = frozenset({type(None), bool, int, str, bytes})
_OF_THE_WORLD = Engine, Fields, Kind, Mount, Space, Table
_MOST_ITEMS = 64  # A user's list or dict with more than this counts only as itself.


class _Same:
    """An object that is equal only to itself."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return type(other) is _Same and other.value is self.value


def describe(value: Any, is_users: bool = False, depth: int = 0) -> Any:
    """A value as nested tuples. What a user could change in place must be the very same object."""
    if (cls := type(value)) in SCALARS:
        return cls, value
    if isinstance(value, float | np.generic | str | np.dtype | range | slice):
        return cls, repr(value)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.dtype, value.shape, _Same(value) if is_users else value.tobytes()
    if isinstance(value, _OF_THE_WORLD) or getattr(cls, "interface", "") == "world":
        return cls
    if isinstance(value, Genome):
        return cls, value.digest
    is_small = isinstance(value, list | dict) and not (is_users and len(value) > _MOST_ITEMS)
    if depth < 12 and (is_small or isinstance(value, tuple)):
        items = [*value.items()] if isinstance(value, dict) else value
        return cls, [describe(item, is_users, depth + 1) for item in items]
    if isinstance(value, frozenset):
        return value
    if depth < 12 and not callable(value) and (is_builtin(cls) or isinstance(value, Plugin)):
        return describe_object(value, depth + 1)
    is_frozen = attrs.has(cls) and cls.__setattr__.__name__ == "_frozen_setattrs"
    return describe_object(value, depth + 1) if depth < 12 and is_frozen else _Same(value)


def describe_object(value: Any, depth: int = 0) -> Any:
    """An object by its attributes, but for traits and what its cached properties have computed."""
    cls = type(value)
    found = {
        field.name: getattr(value, field.name) for field in getattr(cls, "__attrs_attrs__", ())
    }
    found |= getattr(value, "__dict__", {})
    traits = value.heritable if isinstance(value, Plugin) else ()
    for name in (*traits, *cached_names(value), "_mount"):
        found.pop(name, None)
    is_users = not is_builtin(cls)
    return cls, [(name, describe(item, is_users, depth)) for name, item in found.items()]


def cached_names(value: Any) -> list[str]:
    """The cached properties of an object that have been computed."""
    cls = type(value)
    names = [
        k for k in getattr(value, "__dict__", ()) if type(getattr(cls, k, 0)) is cached_property
    ]
    if hasattr(cls, "__getattr__") and attrs.has(cls):  # attrs keeps those of a slotted class so.
        slots = {name for base in cls.__mro__ for name in vars(base).get("__slots__", ())}
        for name in sorted(slots - attrs.fields_dict(cls).keys() - {"__weakref__"}):
            try:
                names += [name] * (object.__getattribute__(value, name) is not value)
            except AttributeError:
                continue
    return names


def describe_shared(value: Any) -> Any:
    """A space or a part of one, whose arrays compiled code finds anew unless they are read-only."""
    if isinstance(value, np.ndarray) and value.flags.writeable:
        return value.dtype, value.shape, value.flags.c_contiguous
    if type(value) in (tuple, list) or (hasattr(value, "_fields") and isinstance(value, tuple)):
        return [*map(describe_shared, value)]
    if is_helper(value) or isinstance(value, Space):
        parts = vars(value).items()
        kept = ((k, x) for k, x in parts if type(x) is not dict and not isinstance(x, Space))
        return type(value), [(name, describe_shared(item)) for name, item in kept]
    return describe(value, is_users=not isinstance(value, np.ndarray))


def is_helper(value: Any) -> bool:
    """Whether a value is one of the library's own objects that only a space holds."""
    is_plain = hasattr(value, "__dict__") and not callable(value)
    return is_plain and is_builtin(type(value)) and not isinstance(value, (*_OF_THE_WORLD, Plugin))
