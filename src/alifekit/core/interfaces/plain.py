"""Plugins and their parameters as plain data, and the fingerprint of a world's state."""

import hashlib
import json
from collections.abc import Mapping
from functools import partial
from typing import Any

import attrs
import numpy as np

from alifekit.core.errors import StateError
from alifekit.core.interfaces.plugin import Plugin, overrides
from alifekit.core.parameters import native
from alifekit.core.registry import name_of, registered_name
from alifekit.core.state.arrays import with_one_nan


def to_plain(value: Any, *, registered: bool = False, lenient: bool = False) -> Any:
    """Converts a value to what JSON can hold. A plugin becomes its name and its parameters.

    Args:
        value: The value.
        registered: Refuse a plugin that could not be found again by its name.
        lenient: Give the type's name for what is not plain data, where a description is enough.
    """
    if (value := native(value)) is None or isinstance(value, bool | int | float | str):
        return value
    convert = partial(to_plain, registered=registered, lenient=lenient)
    if isinstance(value, np.ndarray):
        return convert(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): convert(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [convert(item) for item in value]
    if isinstance(value, frozenset):
        return sorted(map(convert, value), key=json.dumps)
    if isinstance(value, Plugin):
        name = saved_name(value) if registered else name_of(type(value))
        return {"plugin": name, **convert(value.parameters())}
    if lenient:
        return f"<{getattr(value, '__qualname__', type(value).__name__)}>"
    raise not_plain(value)


def saved_name(plugin: Plugin) -> str:
    """The name under which a file can hold a plugin."""
    cls = type(plugin)
    if (name := registered_name(cls)) is None:
        raise StateError(
            f"{cls.__name__} cannot be saved, because files name plugins and it has no name. Put "
            f'@ak.register("{name_of(cls)}") above it.'
        )
    if not attrs.has(cls) and not overrides(plugin, "parameters") and vars(plugin):
        raise StateError(f"{cls.__name__} cannot be saved. Make it an @attrs.frozen class.")
    return name


def not_plain(value: object) -> StateError:
    """The error for a value that no file can hold."""
    return StateError(
        f"A {type(value).__name__} is not plain data. Columns and parameters may hold numbers, "
        "text, tuples, lists, dicts, arrays and plugins."
    )


def fingerprint(state: Mapping[str, Any]) -> str:
    """Hashes a nested mapping of arrays and plain values."""
    digest = hashlib.sha256()
    _feed(digest, state)
    return digest.hexdigest()


def _feed(digest: Any, value: Any) -> None:
    if isinstance(value, Mapping):
        for key in sorted(value):
            digest.update(key.encode() + b"\0")
            _feed(digest, value[key])
    elif isinstance(value, np.ndarray) and value.dtype == object:
        known: dict[int, bytes] = {}
        for item in value.flat:
            if id(item) not in known:
                known[id(item)] = getattr(item, "digest", None) or _encode(item)
            digest.update(known[id(item)])
    elif isinstance(value, np.ndarray):
        digest.update(f"{value.dtype}{value.shape}".encode())
        digest.update(np.ascontiguousarray(with_one_nan(value)))
    else:
        digest.update(_encode(value))


def _encode(value: Any) -> bytes:
    return json.dumps(to_plain(value, lenient=True), sort_keys=True).encode() + b"\0"


def alike(one: Any, other: Any) -> bool:
    """Whether two plugins, or containers of plugins, arrays and plain values, say the same."""
    if one is other:
        return True
    if isinstance(one, Plugin) and isinstance(other, Plugin):
        if type(one) is not type(other):
            return False
        if hasattr(type(one), "digest") and type(one).__eq__ is not object.__eq__:
            return one == other
        if not attrs.has(type(one)) and not overrides(one, "parameters"):
            return alike(vars(one), vars(other))
        return alike(one.parameters(), other.parameters())
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return alike(list(one.items()), list(other.items()))
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(alike, one, other))
    if not isinstance(one, np.ndarray) and not isinstance(other, np.ndarray):
        return bool(one == other or (one != one and other != other))
    one, other = np.asarray(one), np.asarray(other)
    if one.dtype.kind in "biuf" and other.dtype.kind in "biuf":
        return np.array_equal(one, other, equal_nan=True)
    return alike(one.tolist(), other.tolist())


def describes(old: Any, new: Any) -> bool:
    """Whether a stored description fits a new one, whose plugins may have gained parameters."""
    if isinstance(old, dict) and isinstance(new, dict):
        keys = old.keys() <= new.keys() if "plugin" in old else [*old] == [*new]
        return keys and all(describes(old[key], new[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(describes, old, new))
    return alike(old, new)
