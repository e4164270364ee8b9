"""A kind: one named plugin in one world, with the table of its individuals."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from alifekit.core.arrays import Array
from alifekit.core.batch import ALL, Batch
from alifekit.core.columns import Column, Table
from alifekit.core.errors import BatchError, SetupError
from alifekit.core.gathered import check_cast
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
    placed: ClassVar[bool] = True
    minds_kinds = True  # Whether it must be wired again when the world gains a kind.
    focused: slice | Array = ALL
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
    def blocks(self) -> bool:
        """Whether it keeps creatures out of its cell."""
        return self.plugin.solid and not (self.mobile and self.engine.space.crowds)

    @property
    def members(self) -> Any:
        """Everyone as one batch. Reads are snapshots, and writes work until the next tick."""
        return self.batch(np.arange(self.table.size))

    def batch(
        self, rows: slice | Array = ALL, mount: Mount | None = None, unique: bool | None = True
    ) -> Any:
        """A batch of rows, with the columns that `mount`'s plugin may see."""
        return self._batch(self, rows, (mount or self.mounts[0]).names, unique)

    def starting_values(
        self, columns: Mapping[str, Any], count: int, private: bool = False
    ) -> dict[str, Array]:
        """Checks and copies values for the columns of `count` individuals that are yet to come."""
        names = {key: key for key in self.table.columns} if private else self.mounts[0].names
        nobody, checked = self._batch(self, slice(0), names, True), {}
        for name, value in columns.items():
            column = nobody._writable(name)
            shape = (*column.shape[:-1], count)
            try:
                checked[name] = np.array(np.broadcast_to(value, shape))
            except ValueError:
                raise BatchError(f"{name} needs shape {shape}, not {np.shape(value)}.") from None
            check_cast(checked[name], column, name)
        return checked

    def call(self, hook: str, rows: slice | Array = ALL) -> None:
        """Calls `born`, `update` or `died` on every part that has it."""
        for mount in self.hooks[hook]:
            self.focus(rows)
            getattr(mount.plugin, hook)(self.batch(rows, mount))

    def focus(self, rows: slice | Array = ALL) -> None:
        """Lines up the parameters that genes set with the rows that the next hook gets."""

    def wire(self, kinds: tuple[str, ...]) -> None:
        """Mounts the plugins and lays out the columns, for a world with these kinds."""
        raise NotImplementedError

    def state(self) -> dict[str, Any]:
        """Everything that the future depends on, as arrays and plain values."""
        return {"columns": {name: self.table[name] for name in self.table.columns}}

    def restore(self, state: Mapping[str, Any], capacity: int) -> None:
        """The reverse of `state`. The capacity is kept, since it can change NumPy's rounding."""
        saved, columns = state["columns"], self.table.columns
        size = len(saved["replica"])
        for name in sorted(saved.keys() | columns.keys()):
            fits = name in saved and name in columns
            if not fits or (saved[name].shape, saved[name].dtype) != (
                (*columns[name].sizes, size),
                columns[name].storage,
            ):
                raise SetupError(
                    f"The column {name!r} of {self.name} is not as it was saved, so one of its "
                    "plugins has changed since."
                )
        self.table = Table(columns, capacity)
        self.table.append(size)
        for name, values in saved.items():
            self.table[name][...] = values

    def _lay_out(
        self,
        own: Iterable[tuple[str, Column]],
        shared: Iterable[Mount],
        private: Iterable[Mount] = (),
    ) -> Table:
        """Makes an empty table. A private mount's columns are stored under its path."""
        shared, private = list(shared), list(private)
        self.mounts = shared + private
        columns = {"replica": Column(0, read_only=True)}
        columns.update(self.engine.space.columns(self.mobile) if self.placed else {})
        for name, column in own:
            if name in columns or hasattr(self.batch_type, name):
                raise SetupError(
                    f"A drive, head or gene of {self.name} needs the column {name!r}, but that "
                    "name is in use. Rename it."
                )
            columns[name] = column
        reserved = dict.fromkeys([*columns, *dir(self.batch_type)], "the engine or a drive")
        owners = dict(reserved)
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
                self._claim(dict(reserved), name, mount)
                key = mount.names[name] = f"{mount.path.partition('.')[2]}.{name}"
                columns[key] = column
        self._batch = self.batch_type._with_columns(common)
        self.hooks = {
            hook: [mount for mount in self.mounts if overrides(mount.plugin, hook)]
            for hook in ("born", "bequeath", "update", "died")
        }
        return Table(columns)

    def _adopt(self, old: Table | None) -> None:
        """Takes over an earlier table's rows. What is new in them starts as it would at a birth."""
        if not old:
            return
        rows = self.table.append(old.size)
        self.table.copy_from(old)
        shapes = {name: column.shape for name, column in old.columns.items()}
        new = {key for key, column in self.table.columns.items() if shapes.get(key) != column.shape}
        if new:
            owners = [
                mount
                for mount in self.hooks["born"]
                if any(mount.names[name] in new for name in mount.columns(self.layout))
            ]
            self._begin(rows, owners)
            self.table.copy_from(old)

    def _begin(self, rows: slice, mounts: Iterable[Mount]) -> None:
        for mount in mounts:
            self.focus(rows)
            mount.plugin.born(self.batch(rows, mount))

    def _claim(self, owners: dict[str, str], name: str, mount: Mount) -> None:
        claimant = type(mount.plugin).__name__
        if name in owners:
            raise SetupError(
                f"{claimant} declares the column {name!r} of {self.name}, but {owners[name]} "
                "already uses that name. Rename one of them."
            )
        owners[name] = claimant
