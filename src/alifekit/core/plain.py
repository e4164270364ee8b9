"""Plugins and their parameters as plain data, and the fingerprint of a world's state."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from alifekit.core.errors import StateError
from alifekit.core.plugin import Plugin
from alifekit.core.registry import name_of


def to_plain(value: Any) -> Any:
    """Converts a value to what JSON can hold. A plugin becomes its name and its parameters."""
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, np.ndarray | np.generic):
        return to_plain(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, frozenset):
        return sorted(map(to_plain, value), key=json.dumps)
    if isinstance(value, Plugin):
        return {"plugin": name_of(type(value)), "parameters": to_plain(value.parameters())}
    raise StateError(
        f"A {type(value).__name__} is not plain data. Columns and parameters may hold numbers, "
        "text, tuples, arrays and plugins."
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
        digest.update(np.ascontiguousarray(value))
    else:
        digest.update(_encode(value))


def _encode(value: Any) -> bytes:
    return json.dumps(to_plain(value), sort_keys=True).encode() + b"\0"
