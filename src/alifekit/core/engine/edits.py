"""Noticing that a program has changed a plugin or its class, as notebooks and mocks do."""

import operator
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any

from alifekit.core.parameters import fields
from alifekit.core.registry import is_builtin

_ABSENT = object()


class Edits:
    """Notices changes to the attributes of some plugins, of their classes and of the space's.

    Attributes:
        custom: Those whose classes are not built in. Only these can have been assigned to.
        found: The `id` of each plugin for which `look` has found a change, with the name changed.
        outdated: Whether a class or a hook has changed, so that the schedule needs making again.
    """

    def __init__(self, plugins: Sequence[Any], space: Any) -> None:
        self._plugins = [*plugins, space]
        self.custom = [one for one in self._plugins if not is_builtin(type(one))]
        self.found: set[tuple[int, str]] = set()
        self.outdated = False
        classes = dict.fromkeys(cls for one in self._plugins for cls in type(one).__mro__[:-1])
        self._owners = [*classes, *self.custom]
        self._views = [getattr(owner, "__dict__", {}).values() for owner in self._owners]
        self._fields = [(one, "__class__") for one in self.custom] + [
            (one, field.name)
            for one in self.custom
            for field in fields(type(one)).values()
            if field.name not in getattr(one, "heritable", ())
        ]
        self._values, self._attributes = self._all_values(), self._by_name()

    def look(self) -> None:
        """Notes what has changed since the last look. If nothing has, it takes microseconds."""
        values = self._all_values()
        with suppress(Exception):  # An array that is not the same one refuses to be compared.
            if values == self._values:
                return
        before, self._values, self._attributes = self._attributes, values, self._by_name()
        for owner, old, new in zip(self._owners, before, self._attributes, strict=True):
            if [*old] == [*new] and all(map(operator.is_, old.values(), new.values())):
                continue
            for name in old.keys() | new.keys():
                if old.get(name, _ABSENT) is not new.get(name, _ABSENT):
                    self._note(owner, name, callable(old.get(name)) or callable(new.get(name)))

    def _note(self, owner: Any, name: str, is_hook: bool) -> None:
        if isinstance(owner, type) and name.startswith(
            "__"
        ):  # Python's own, such as what `copy` keeps on a class.
            return
        if isinstance(owner, type):
            self.found |= {(id(one), name) for one in self._plugins if isinstance(one, owner)}
            self.outdated = True
        elif not isinstance(getattr(type(owner), name, None), cached_property):
            self.found.add((id(owner), name))
            self.outdated |= is_hook

    def _all_values(self) -> list[Any]:
        return [*chain.from_iterable(self._views), *[getattr(*field) for field in self._fields]]

    def _by_name(self) -> list[Mapping[str, Any]]:
        tables = {id(owner): dict(getattr(owner, "__dict__", {})) for owner in self._owners}
        for plugin, name in self._fields:
            tables[id(plugin)][name] = getattr(plugin, name)
        for plugin in self.custom:
            for name in getattr(plugin, "heritable", ()):
                tables[id(plugin)].pop(name, None)
        return [*tables.values()]
