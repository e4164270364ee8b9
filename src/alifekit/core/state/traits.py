"""Parameters that genes set for each creature, and how a hook comes to see the right values."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from alifekit.core.parameters import Rule
from alifekit.core.state.arrays import Array, index_of
from alifekit.core.state.batch import ALL, Batch
from alifekit.core.state.columns import Column, Table, for_minds


class Options:
    """A trait that is one of several names, for each of a batch. `== "name"` gives a mask."""

    def __init__(self, name: str, numbers: Array, options: Sequence[str]) -> None:
        self._name, self._numbers, self._options = name, numbers, options

    def __eq__(self, other: Any) -> Any:
        is_name = not isinstance(other, Options)
        return self._numbers == (
            index_of(self._name, other, self._options) if is_name else other._numbers
        )

    def __ne__(self, other: Any) -> Any:
        return ~(self == other)

    def __getitem__(self, key: Any) -> "Options":
        return Options(self._name, self._numbers[key], self._options)

    def __array__(self, *_: Any, **__: Any) -> Array:
        return np.take(self._options, np.asarray(self._numbers))

    def __repr__(self) -> str:
        return repr(np.asarray(self))


class Traits:
    """A kind's heritable parameters. Each is stored as the column `"trait:<path>"`.

    A hook reads one as `self.<name>`, as it would any parameter, and gets an array that lines up
    with its batch. They line up with everyone, except inside `traits_of`.

    Attributes:
        rules: The limits of each, by the path that its genes give.
        rows: The rows that they line up with now.
        row: The one row whose values they are, as plain numbers, while an `@each` hook runs.
    """

    def __init__(self) -> None:
        self.rules: dict[str, Rule] = {}
        self.columns: dict[str, Column] = {}
        self.rows: slice | Array = ALL
        self.row: int | None = None
        self._parameters: list[tuple[object, str, str]] = []

    def add(
        self, path: str, plugin: Any, name: str, rule: Rule, labels: Sequence[str] = ()
    ) -> None:
        """Makes a parameter of a plugin's working copy heritable, perhaps for each of `labels`."""
        object.__setattr__(plugin, "heritable", (*plugin.heritable, name))
        self.rules[path], value = rule, getattr(plugin, name)
        column = Column(rule.type(value), shape=[labels] * bool(labels))
        if rule.type is str:
            column = Column(rule.choices.index(value), options=rule.choices)
        self.columns[f"trait:{path}"] = for_minds(column) if plugin._mount.of_mind else column
        self._parameters.append((plugin, name, f"trait:{path}"))

    def column(self, plugin: object, name: str) -> str:
        """The column that holds one of a plugin's heritable parameters."""
        return next(key for one, ours, key in self._parameters if one is plugin and ours == name)

    def line_up(self, table: Table, rows: slice | Array = ALL, row: int | None = None) -> None:
        """The only place where a working copy's parameters change."""
        self.rows, self.row = rows, row
        for plugin, name, column in self._parameters:
            options = self.columns[column].options
            values: Any = table[column]
            if row is None:
                values = values[... if rows is ALL else rows if values.ndim == 1 else (..., rows)]
                values.setflags(write=False)
                values = Options(name, values, options) if options else values
            elif options:
                values = options[values[..., row]]
            else:
                values = values[..., row].copy() if values.ndim > 1 else values[row].item()
            object.__setattr__(plugin, name, values)


class traits_of:
    """`with traits_of(batch):` goes round a call of a hook that is not about everyone."""

    __slots__ = ("_before", "_kind", "_wanted")

    def __init__(self, batch: Batch, row: int | None = None) -> None:
        self._kind, self._wanted = batch._kind, (batch._rows, row)

    def __enter__(self) -> None:
        traits = self._kind._binding.traits
        self._before = traits.rows, traits.row
        traits.line_up(self._kind.table, *self._wanted)

    def __exit__(self, *error: object) -> None:
        self._kind._binding.traits.line_up(self._kind.table, *self._before)
