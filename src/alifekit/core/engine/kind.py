"""A kind: one named plugin in one world, with the table of its individuals."""

from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from alifekit.core.engine.binding import Binding
from alifekit.core.engine.mount import Mount
from alifekit.core.errors import BatchError, ColumnError, SetupError
from alifekit.core.layout import Layout
from alifekit.core.parameters import whole_number
from alifekit.core.plugin import Plugin
from alifekit.core.state.arrays import Array
from alifekit.core.state.batch import ALL, Batch
from alifekit.core.state.columns import Column, Table
from alifekit.core.state.copies import check_cast
from alifekit.core.state.traits import traits_of

if TYPE_CHECKING:
    from alifekit.core.engine.engine import Engine


class Kind:
    """What populations and kinds of object share. `len` counts the individuals.

    Attributes:
        name: The name that keys neurons and counts.
        index: The kind's number, which is its position in `world.kinds`.
        mobile: Whether it is a population.
        regional: Whether some were placed with `region=`, so that each is replaced in its region.
    """

    mobile: ClassVar[bool] = False
    placed: ClassVar[bool] = True
    _batch_type: ClassVar[type[Batch]] = Batch
    _hidden: ClassVar[Mapping[str, Column]] = {}  # Columns that only the engine sees.
    _own: ClassVar[frozenset[str]] = frozenset({"name", "original", "index", "regional", "table"})

    def __init__(self, engine: "Engine", name: str, original: Plugin) -> None:
        self._engine, self.name, self.original = engine, str(name), original
        self.index, self.regional = len(engine.kinds), False
        self._binding, self.table = Binding(), Table({})

    def __setattr__(self, name: str, value: Any) -> None:
        if name[0] != "_" and name not in self._own:
            raise ColumnError(
                f"{name} cannot be set on {self.name} as a whole. For a column, write "
                f".members.{name} = ..., and for a parameter, "
                f'world.set({{"{self.name}.{name}": ...}}).'
            )
        object.__setattr__(self, name, value)

    def __len__(self) -> int:
        return self.table.size

    def __repr__(self) -> str:
        return f"<{len(self)} {self.name}>"

    @property
    def plugin(self) -> Any:
        """The world's working copy of the object type or creature."""
        return self._binding.mounts[0].plugin

    @property
    def layout(self) -> Layout:
        """The world's kinds and, for a population, its inputs and output heads."""
        return self._engine.layout

    @property
    def columns(self) -> Collection[str]:
        """The names of the columns that every hook can see."""
        return self._binding.mounts[0].names.keys()

    @property
    def blocks(self) -> bool:
        """Whether it keeps creatures out of its cell."""
        return self.plugin.solid and not (self.mobile and self._engine.space.crowds)

    @property
    def members(self) -> Any:
        """Everyone as one batch. Reads are snapshots, and writes work until the next tick."""
        return self.batch(np.arange(self.table.size))

    def within(self, region: str) -> Any:
        """Those who are in a region now, as a batch like `members`."""
        space = self._engine.space
        number = space.region_number(region)
        return self.batch((space.region_at(space.places(self.batch())) == number).nonzero()[0])

    def batch(self, rows: slice | Array = ALL, unique: bool | None = True) -> Any:
        """A batch of some rows. Pass `unique=None` if one of them may be there twice."""
        binding = self._binding
        return binding.batch_type(self, rows, binding.mounts[0].names, unique)

    def _call(self, hook: str, rows: slice | Array, mounts: Iterable[Mount] | None = None) -> None:
        """Calls `born`, `update` or `died`, by default on every plugin that has it."""
        for mount in self._binding.hooks[hook] if mounts is None else mounts:
            with traits_of(batch := mount.batch(rows)):
                getattr(mount.plugin, hook)(batch)

    def _add_rows(self, count: int) -> slice:
        rows = self.table.append(count)
        self._rows_moved(count > 0)
        return rows

    def _remove_rows(self, rows: Array) -> None:
        """Takes sorted rows out of the table, once the space has lifted them."""
        self._engine.space.renumber(self, self.table.remove(rows))
        self._rows_moved()

    def _rows_moved(self, any_did: bool = True) -> None:
        if any_did:
            self._engine.enter(self._engine.phase)
        self._binding.traits.line_up(self.table)

    def _starting_values(
        self, columns: Mapping[str, Any], count: int, private: bool = False
    ) -> dict[str, Array]:
        """Checks and copies values for the columns of `count` individuals that are yet to come."""
        names = {key: key for key in (self.table.columns if private else self.columns)}
        nobody, checked = self._batch_type(self, slice(0), names, True), {}
        for name, value in columns.items():
            column = nobody._writable(name)
            shape = (*column.shape[:-1], count)
            try:
                checked[name] = np.full(shape, value)
            except ValueError:
                raise BatchError(f"{name} needs shape {shape}, not {np.shape(value)}.") from None
            check_cast(checked[name], column, name)
        return checked

    def _bind(self) -> None:
        """Mounts the plugins, lays out a table for them, and takes over the old one's rows."""
        old, self._binding = self.table, Binding()
        self._binding.mounts += Mount(self.original, self.name, self).walk()
        self.table = self._binding.lay_out(self)
        self._adopt(old)

    def _adopt(self, old: Table) -> None:
        """Copies an earlier table's rows. What is new in them starts as it would at a birth."""
        rows = self._add_rows(old.size)
        self.table.copy_from(old)
        if (mounts := self._new_columns_of(old)) is not None:
            self._begin(rows, mounts)
            self.table.copy_from(old)

    def _new_columns_of(self, old: Table) -> list[Mount] | None:
        """The mounts with a `born` hook and a column that is new, or None if no column is."""
        shapes = {name: column.shape for name, column in old.columns.items()}
        new = {key for key, column in self.table.columns.items() if shapes.get(key) != column.shape}
        if not (old and new):
            return None
        return [
            m for m in self._binding.hooks["born"] if any(m.names[x] in new for x in m.columns())
        ]

    def _begin(self, rows: slice, mounts: Iterable[Mount] | None = None) -> None:
        self._call("born", rows, mounts)

    def _state(self) -> dict[str, Any]:
        """Everything that the future depends on, as arrays and plain values."""
        columns = {k: self.table[k] for k, column in self.table.columns.items() if column.saved}
        return {"columns": columns, **({"regional": True} if self.regional else {})}

    def _restore(self, state: Mapping[str, Any], capacity: int) -> None:
        """The reverse of `_state`. The capacity is kept, since it can change NumPy's rounding."""
        saved, columns = state["columns"], self.table.columns
        needed = {name for name, column in columns.items() if column.saved}
        size = len(saved["replica"])
        for name in sorted(saved.keys() | needed):
            fits = name in saved and name in columns
            fits = fits and saved[name].shape == (*columns[name].sizes, size)
            if not (fits and _holds_exactly(columns[name].storage, saved[name].dtype)):
                raise SetupError(
                    f"The column {name!r} of {self.name} is not as it was saved, so one of its "
                    "plugins has changed since."
                )
        self.table, self.regional = Table(columns, capacity), state.get("regional", False)
        self._add_rows(size)
        for name, values in saved.items():
            self.table[name][...] = values


def _holds_exactly(storage: np.dtype[Any], saved: np.dtype[Any]) -> bool:
    """Whether a column's type is the saved one, or a wider one of its kind."""
    return storage.kind == saved.kind and storage.itemsize >= saved.itemsize


class ProcessKind(Kind):
    """One process in one world. Its table has a row for each replica."""

    placed = False

    def _bind(self) -> None:
        super()._bind()
        whole_number(f"{self.name}.every", self.plugin.every, 1)
        if not self.table:
            self._add_rows(self._engine.replicas)
            self.table["replica"][...] = np.arange(self._engine.replicas)
