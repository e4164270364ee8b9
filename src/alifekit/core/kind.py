"""A kind: one named plugin in one world, with the table of its individuals."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from alifekit.core.arrays import Array
from alifekit.core.batch import ALL, Batch
from alifekit.core.columns import Column, Table
from alifekit.core.errors import SetupError
from alifekit.core.layout import Layout
from alifekit.core.plugin import Mount, Plugin, overrides

if TYPE_CHECKING:
    from alifekit.core.engine import Engine


class Kind:
    """What populations and kinds of object share.

    Attributes:
        name: The name that keys neurons and counts.
        index: The kind's number, which is its position in `world.kinds`.
        plugin: The world's working copy of the object type or creature.
    """

    batch_type: ClassVar[type[Batch]] = Batch
    mobile: ClassVar[bool] = False
    plugin: Any
    layout: Layout
    table: Table
    mounts: list[Mount]

    def __init__(self, engine: "Engine", name: str, original: Plugin) -> None:
        self.engine = engine
        self.name = name
        self.index = len(engine.kinds)
        self.original = original

    def __len__(self) -> int:
        return self.table.size

    def __repr__(self) -> str:
        return f"<{len(self)} {self.name}>"

    @property
    def members(self) -> Any:
        """Everyone as one batch, for reading and writing columns between ticks."""
        return self.batch()

    def batch(
        self, rows: slice | Array = ALL, mount: Mount | None = None, unique: bool | None = True
    ) -> Any:
        """A batch of rows, with the columns that `mount`'s plugin may see."""
        return self._batch(self, rows, (mount or self.mounts[0]).names, unique)

    def call(self, hook: str, rows: slice | Array = ALL) -> None:
        """Calls `born`, `update` or `died` on every part that has it."""
        for mount in self.hooks[hook]:
            getattr(mount.plugin, hook)(self.batch(rows, mount))

    def wire(self, kinds: tuple[str, ...]) -> None:
        """Mounts the plugins and lays out the columns, for a world with these kinds."""
        raise NotImplementedError

    def state(self) -> dict[str, Any]:
        """Everything that the future depends on, as arrays and plain values."""
        return {"columns": {name: self.table[name] for name in self.table.columns}}

    def _lay_out(
        self, own: Mapping[str, Column], shared: Iterable[Mount], private: Iterable[Mount] = ()
    ) -> Table:
        """Makes an empty table. A private mount's columns are stored under its path."""
        shared, private = list(shared), list(private)
        self.mounts = shared + private
        for mount in self.mounts:
            mount.kind = self
        columns = {
            "replica": Column(0, read_only=True),
            **self.engine.space.columns(self.mobile),
            **own,
        }
        owners = dict.fromkeys([*columns, *dir(self.batch_type)], "the engine or a drive")
        for mount in shared:
            for name, column in mount.columns(self.layout).items():
                self._claim(owners, name, mount)
                columns[name] = column
        common = {name: name for name in columns}
        for mount in shared:
            mount.names = common
        for mount in private:
            mount.names = dict(common)
            for name, column in mount.columns(self.layout).items():
                self._claim(dict.fromkeys(dir(self.batch_type), "the engine"), name, mount)
                key = f"{mount.path.partition('.')[2]}.{name}"
                mount.names[name] = key
                columns[key] = column
        self._batch = self.batch_type._with_columns(common)
        self.hooks = {
            hook: [mount for mount in self.mounts if overrides(mount.plugin, hook)]
            for hook in ("born", "update", "died")
        }
        return Table(columns)

    def _claim(self, owners: dict[str, str], name: str, mount: Mount) -> None:
        claimant = type(mount.plugin).__name__
        if name in owners:
            raise SetupError(
                f"{claimant} declares the column {name!r} of {self.name}, but {owners[name]} "
                "already uses that name. Rename one of them."
            )
        owners[name] = claimant
