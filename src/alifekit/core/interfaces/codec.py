"""Plugins from the plain data that files hold. It only ever calls registered plugin classes."""

import inspect
from collections.abc import Mapping
from typing import Any

import attrs

from alifekit.core.errors import SetupError, UnknownNameError, raised_by_plugin, unknown
from alifekit.core.interfaces.plugin import Plugin
from alifekit.core.parameters import fields, rule_of
from alifekit.core.registry import lookup, plugins


def plugin_class(name: Any, interface: type[Any] = Plugin) -> type[Any]:
    """The registered class with a name that a file gives."""
    try:
        return lookup(str(name), interface)
    except UnknownNameError as error:
        spelt = str(name).strip().lower()
        if len(alike := [c for key, c in plugins(interface).items() if key.lower() == spelt]) == 1:
            return alike[0]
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
