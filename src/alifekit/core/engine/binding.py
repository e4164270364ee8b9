"""A kind's plugins as they are mounted in one world, and the columns that they declare."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from alifekit.core.engine.mount import Mount
from alifekit.core.errors import SetupError
from alifekit.core.plugin import overrides
from alifekit.core.state.columns import Column, Table
from alifekit.core.state.traits import Traits

if TYPE_CHECKING:
    from alifekit.core.engine.kind import Kind


class Binding:
    """All that a kind derives from its plugins.

    When the world gains a kind or a parameter changes, a kind gets a new binding and a new table.
    To undo that, `Engine.rebinding` puts the old two back.

    Attributes:
        mounts: First that of the object type, creature or process itself, and then all others.
        hooks: For `born`, `bequeath`, `update` and `died`, the mounts whose plugins define it.
    """

    def __init__(self) -> None:
        self.mounts: list[Mount] = []
        self.traits = Traits()

    def lay_out(
        self,
        kind: "Kind",
        own: Iterable[tuple[str, Column]] = (),
        private: Sequence[Mount] = (),
        hidden: Iterable[tuple[str, Column]] = (),
    ) -> Table:
        """Makes an empty table with the engine's `own` columns and those of the mounts.

        The `private` mounts are added. Only they see their columns, which are keyed by their paths.
        No hook sees the `hidden` ones.
        """
        columns = {"replica": Column(0, read_only=True)}
        columns.update(kind._engine.space.columns(kind.mobile) if kind.placed else {})
        for name, column in own:
            if name in columns or hasattr(kind._batch_type, name):
                raise SetupError(
                    f"A drive, head or gene of {kind.name} needs the column {name!r}, but that "
                    "name is in use. Rename it."
                )
            columns[name] = column
        reserved = dict.fromkeys([*columns, *dir(kind._batch_type)], "the engine or a drive")
        owners, common = dict(reserved), {name: name for name in columns}
        for mount in self.mounts:
            mount.names = common
            for name, column in mount.columns().items():
                _claim(owners, name, mount)
                common[name], columns[name] = name, column
        for mount in private:
            mount.names = dict(common)
            for name, column in mount.columns().items():
                _claim({name: reserved[name]} if name in reserved else {}, name, mount)
                key = mount.names[name] = f"{mount.path.partition('.')[2]}.{name}"
                columns[key] = column
        self.mounts += private
        self.batch_type = kind._batch_type._with_columns(common)
        self.find_hooks()
        return Table(columns | dict(kind._hidden) | dict(hidden))

    def find_hooks(self) -> None:
        """Works out `hooks` from the plugins as they are now."""
        self.hooks = {
            hook: [mount for mount in self.mounts if overrides(mount.plugin, hook)]
            for hook in ("born", "bequeath", "update", "died")
        }

    @cached_property
    def depends_on_kinds(self) -> bool:
        """Whether columns, parts or something that a plugin caches could change with the kinds."""
        for plugin in (mount.plugin for mount in self.mounts):
            values = (value for cls in type(plugin).__mro__ for value in vars(cls).values())
            # attrs turns the cached properties of a slotted class into a `__getattr__`.
            if hasattr(plugin, "__getattr__") or any(type(x) is cached_property for x in values):
                return True
            if overrides(plugin, "columns") or overrides(plugin, "parts"):
                return True
        return False


def _claim(owners: dict[str, str], name: str, mount: Mount) -> None:
    claimant = type(mount.plugin).__name__
    if name in owners:
        raise SetupError(
            f"{claimant} declares the column {name!r} of {mount.kind.name}, but {owners[name]} "
            "already uses that name. Rename one of them."
        )
    owners[name] = claimant
