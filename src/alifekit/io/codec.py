"""The canonical form of nested values, from which JSON, hashes and equality follow.

The form has only None, flags, numbers, text, lists and dicts. A plugin becomes its name and its
parameters. Decoding only ever calls registered plugin classes.
"""

import hashlib
import inspect
import json
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import attrs
import numpy as np

from alifekit.core.errors import SetupError, StateError, UnknownNameError, raised_by_plugin, unknown
from alifekit.core.parameters import fields, native, rule_of
from alifekit.core.plugin import Plugin, overrides
from alifekit.core.registry import lookup, name_of, plugins, registered_name
from alifekit.core.state import with_one_nan

# Hashes leave these parameters out while they are off.
_UNHASHED = {"connection-gene": "evolves", "short-term-memory": "ceiling"}


def _named(plugin: Plugin) -> dict[str, Any]:
    return {"plugin": name_of(type(plugin)), **plugin.parameters()}


def _refused(value: object) -> Any:
    raise not_plain(value)


def _type_name(value: object) -> str:
    return f"<{getattr(value, '__qualname__', type(value).__name__)}>"


def _by_text(pairs: Any) -> dict[str, Any]:
    return {str(key): item for key, item in pairs}


def canonical(
    value: Any,
    plugin: Callable[[Plugin], Any] = _named,
    non_finite: Callable[[float], Any] = float,
    other: Callable[[Any], Any] = _refused,
    mapping: Callable[[Any], Any] = _by_text,
) -> Any:
    """Returns a value in the canonical form.

    Args:
        value: The value.
        plugin: Gives the nested value that stands for a plugin.
        non_finite: Gives what stands for NaN or an infinity.
        other: Gives what stands for anything that is not plain data.
        mapping: Makes what stands for a mapping, from its pairs.
    """

    def walk(value: Any) -> Any:
        if (value := native(value)) is None or isinstance(value, int | str):
            return value
        if isinstance(value, float):
            return value if math.isfinite(value) else non_finite(value)
        if isinstance(value, list | tuple):
            return [*map(walk, value)]
        if isinstance(value, np.ndarray):
            is_plain = value.dtype.kind in "biuf" and np.isfinite(value).all()
            return value.tolist() if is_plain else walk(value.tolist())
        if isinstance(value, Mapping):
            return mapping((key, walk(item)) for key, item in value.items())
        if isinstance(value, frozenset):
            return sorted(map(walk, value), key=partial(json.dumps, default=repr))
        return walk(plugin(value)) if isinstance(value, Plugin) else other(value)

    return walk(value)


def to_plain(value: Any) -> Any:
    """The canonical form for a file, which refuses whatever `from_plain` could not make again."""
    return canonical(value, lambda one: {"plugin": saved_name(one), **one.parameters()})


def described(value: Any) -> Any:
    """The canonical form as a description, with the type's name for what is not plain data."""
    return canonical(value, other=_type_name)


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


# JSON. The standard has neither NaN nor infinity.


def for_json(value: Any, exact: bool = False) -> Any:
    """The canonical form with None for NaN and infinity or, if `exact`, `{"float": "inf"}`."""
    return canonical(value, _named, lambda x: {"float": str(x)} if exact else None, str)


def dumps(value: Any, exact: bool = False, indent: int | None = 2) -> str:
    """The text of `for_json(value, exact)`."""
    return json.dumps(for_json(value, exact), indent=indent)


def from_json(mapping: dict[str, Any]) -> Any:
    """The reverse of an exact `for_json`, for one JSON object."""
    special = mapping in ({"float": "nan"}, {"float": "inf"}, {"float": "-inf"})
    return float(mapping["float"]) if special else mapping


# Hashes


def hashed_text(value: Any, lenient: bool = False) -> bytes:
    """The text from which a value is hashed. Unless `lenient`, it must be plain data."""

    def named(plugin: Plugin) -> dict[str, Any]:
        found = _named(plugin)
        return {k: x for k, x in found.items() if k != _UNHASHED.get(found["plugin"]) or x}

    form = canonical(value, named, other=_type_name if lenient else _refused)
    return json.dumps(form, sort_keys=True).encode()


def fingerprint(state: Mapping[str, Any]) -> str:
    """Hashes a world's state. Its arrays go in as their bytes, and its genomes as their digests."""
    digest: Any = hashlib.sha256()

    def feed(value: Any) -> None:
        if isinstance(value, Mapping):
            for key in sorted(value):
                digest.update(key.encode() + b"\0")
                feed(value[key])
        elif not isinstance(value, np.ndarray):
            digest.update(text(value))
        elif value.dtype.hasobject:
            distinct = {id(item): item for item in value.flat}
            known = {k: getattr(x, "digest", None) or text(x) for k, x in distinct.items()}
            for item in value.flat:
                digest.update(known[id(item)])
        else:
            digest.update(f"{value.dtype}{value.shape}".encode())
            digest.update(np.ascontiguousarray(with_one_nan(value)))

    def text(value: Any) -> bytes:
        return hashed_text(value, lenient=True) + b"\0"

    feed(state)
    return str(digest.hexdigest())


# Equality


def alike(one: Any, other: Any) -> bool:
    """Whether two nested values have the same canonical form, order and classes of plugin."""
    form = partial(canonical, plugin=_compared, non_finite=lambda x: {str(x)}, mapping=tuple)
    return one is other or bool(form(one, other=lambda x: x) == form(other, other=lambda x: x))


def _compared(plugin: Any) -> tuple[type, Any]:
    cls: Any = type(plugin)
    if cls.interface == "genome" and cls.__eq__ is not object.__eq__:
        return cls, plugin.digest
    has_parameters = attrs.has(cls) or overrides(plugin, "parameters")
    return cls, plugin.parameters() if has_parameters else vars(plugin)


# Decoding


def plugin_class(name: Any, interface: type[Any] = Plugin) -> type[Any]:
    """The registered class with a name that a file gives."""
    try:
        return lookup(str(name), interface)
    except UnknownNameError as error:
        spelt = str(name).strip().lower()
        if len(near := [c for key, c in plugins(interface).items() if key.lower() == spelt]) == 1:
            return near[0]
        raise UnknownNameError(
            f"{error} If it is a plugin of yours, import its module first, or pass --plugin."
        ) from None


def make(cls: type[Any], parameters: Mapping[str, Any]) -> Any:
    """Calls a plugin class, with clear errors for parameters that are unknown, absent or wrong."""
    known = fields(cls) if attrs.has(cls) else inspect.signature(cls).parameters
    parameters = dict(parameters)
    for name, value in parameters.items():
        if name not in known:
            raise UnknownNameError(unknown(f"{cls.__name__} parameter", name, known))
        if isinstance(field := known[name], attrs.Attribute) and (rule := rule_of(field)):
            unchecked = not field.validator and not field.converter and value is not None
            if unchecked and not (rule.type is float and isinstance(value, float)):
                attrs.evolve(rule, type=float if rule.type is int else rule.type).check(name, value)
            if isinstance(value, str):
                matches = (c for c in rule.choices if str(c).lower() == value.lower())
                parameters[name] = next(matches, value)
    try:
        return cls(**parameters)
    except SetupError:
        raise
    except (TypeError, ValueError) as error:
        if type(error) is TypeError and raised_by_plugin(error):  # A ValueError is its refusal.
            raise
        raise SetupError(f"{cls.__name__} cannot be made: {error}.") from error


def from_plain(data: Any, interface: type[Any] = Plugin) -> Any:
    """The reverse of `to_plain`. Lists become tuples, and `{"plugin": ...}` a plugin."""
    if isinstance(data, list | tuple):
        return tuple(map(from_plain, data))
    if not isinstance(data, Mapping):
        return data
    values = {key: from_plain(value) for key, value in data.items() if key != "plugin"}
    return make(plugin_class(data["plugin"], interface), values) if "plugin" in data else values
