"""A plugin's place in one world, and the paths, such as `hare.q.rate`, that name its parameters."""

import copy
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from alifekit.core.errors import UnknownNameError, unknown
from alifekit.core.parameters import Rule, fields, native, rule_of
from alifekit.core.plugin import Plugin, class_columns
from alifekit.core.state.arrays import Array
from alifekit.core.state.columns import Column, for_minds

if TYPE_CHECKING:
    from alifekit.core.engine.kind import Kind


class Mount:
    """Holds the world's working copy of a plugin, with its path, random stream and column names.

    Attributes:
        original: The plugin as it was given.
        plugin: The working copy, with what `world.set` has changed. Hooks are called on this.
        of_mind: Whether it is a brain, a learner or a genome, or a part of one.
        names: For each column that the plugin may see, its key in the table.
    """

    def __init__(
        self, original: Plugin, path: str, kind: "Kind", parent: Plugin | None = None
    ) -> None:
        self.original, self.path, self.kind, self.engine = original, path, kind, kind._engine
        self.name = path.rpartition(".")[2]
        self.parent: Any = parent
        self.of_mind: bool = (
            parent._mount.of_mind
            if parent is not None
            else original.interface in ("brain", "learner", "genome")
        )
        self.names: dict[str, str] = {}
        changes = self.engine.overrides.get(path)
        self.plugin: Any = attrs.evolve(original, **changes) if changes else copy.copy(original)  # type: ignore[misc]
        for name in list(vars(self.plugin)):
            if isinstance(getattr(type(original), name, None), cached_property):
                del vars(self.plugin)[name]
        for field in fields(type(original)).values():  # Or a NumPy scalar would widen the sums.
            object.__setattr__(self.plugin, field.name, native(getattr(self.plugin, field.name)))
        object.__setattr__(self.plugin, "_mount", self)
        self.parts: dict[str, Any] = {
            name: Mount(part, f"{path}.{name}", kind, self.plugin).plugin
            for name, part in self.plugin.parts().items()
        }

    @cached_property
    def rng(self) -> np.random.Generator:
        return self.engine.stream(self.path)

    def batch(self, rows: slice | Array | None = None, unique: bool | None = True) -> Any:
        """Some rows with this plugin's columns: by default, those of the hook that is running."""
        binding = self.kind._binding
        rows = binding.traits.rows if rows is None else rows
        return binding.batch_type(self.kind, rows, self.names, unique)

    def walk(self) -> Iterator["Mount"]:
        """This mount and all those below it."""
        yield self
        for part in self.parts.values():
            yield from part._mount.walk()

    def columns(self) -> dict[str, Column]:
        """The plugin's class-level columns, and those from its `columns` method."""
        columns = {**class_columns(self.plugin), **self.plugin.columns(self.kind.layout)}
        return {k: for_minds(x) for k, x in columns.items()} if self.of_mind else columns


def mount_of(plugin: Plugin) -> Mount:
    """The mount of a working copy."""
    return plugin._mount


def mounts_of(*kinds: "Kind") -> list[Mount]:
    """The mounts of all the plugins of some kinds."""
    return [mount for kind in kinds for mount in kind._binding.mounts]


def parameter_paths(mounts: Iterable[Mount]) -> dict[str, tuple[Mount, str, Rule]]:
    """Every number, flag and text parameter of some plugins, by path."""
    return {
        f"{mount.path}.{name}": (mount, name, rule)
        for mount in mounts
        for name, field in fields(type(mount.plugin)).items()
        if name != "name" and (rule := rule_of(field)) is not None
    }


def resolve(path: str, mounts: Iterable[Mount], within: str = "") -> tuple[Mount, str, Rule]:
    """Finds a path's plugin, parameter name and rule. The kind `within` may be left off."""
    known = parameter_paths(mounts)
    found = known.get(path) or known.get(f"{within}.{path}")
    if found is None:
        names = [name.removeprefix(f"{within}.") for name in known]
        raise UnknownNameError(unknown("parameter", path, names))
    return found
