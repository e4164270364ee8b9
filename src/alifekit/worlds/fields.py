"""Named numbers on every cell, and fair shares of them."""

from collections.abc import Callable, ItemsView
from typing import Any, NamedTuple

import numpy as np

from alifekit.core.engine import Engine, Phase
from alifekit.core.errors import BatchError
from alifekit.core.state import Array, Named, is_view, kind_of, some, through_ufunc, traits_of

Taker = Callable[[Any, Array], None]


class _Request(NamedTuple):
    """A call of `take` or, without a `then`, of `give`."""

    field: str
    creatures: Any
    cells: Array
    amounts: Array
    then: Any


class _Reading(np.ndarray[Any, Any]):
    """A field as a script read it. It keeps those values, and takes writes until the next tick."""

    change: Callable[[Callable[[Array], Any]], None] | None = None

    def __getitem__(self, key: Any) -> Any:
        values, change = self.view(np.ndarray)[key], self.change
        if change and isinstance(values, np.ndarray) and is_view(values, self):
            part = values.view(_Reading)
            part.change = lambda edit: change(lambda field: edit(field[key]))
            return part
        return values

    def __setitem__(self, key: Any, value: Any) -> None:
        if self.change is None:
            return super().__setitem__(key, value)
        value = np.array(value)
        self.change(lambda field: field.__setitem__(key, value))

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *inputs: Any, **options: Any) -> Any:
        return through_ufunc(_Reading, ufunc, method, inputs, options)

    def fill(self, value: Any) -> None:
        self[...] = value

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))


class Fields(Named[Array]):
    """A float32 value for each cell number, by name. Read them, or change them in place.

    Inside a hook, a field is the stored array itself. Outside, it keeps the values that it had when
    it was read, and takes writes until the next tick. An action should use `take` and `give`, so
    that everyone acts on the fields as they were at the start of the tick, whichever runs first.
    """

    def __init__(self, values: dict[str, Array], engine: Engine) -> None:
        super().__init__("field", values)
        self._engine = engine
        self.pending: list[_Request] = []

    def __getitem__(self, name: str) -> Array:
        field, engine = super().__getitem__(name), self._engine
        if engine.phase >= Phase.PROCESS:
            return field
        copy, clock = field.copy(), engine.clock

        def change(edit: Callable[[Array], Any]) -> None:
            if engine.clock != clock:
                raise BatchError(f"This is the field {name!r} of an earlier tick. Read it again.")
            edit(field)
            edit(copy)

        reading = copy.view(_Reading)
        reading.change, reading.flags.writeable = change, False
        return reading

    def items(self) -> ItemsView[str, Array]:
        return ItemsView(self)

    def take(self, name: str, creatures: Any, wanted: Array | float, then: Taker) -> None:
        """Asks for some of a field on each creature's cell, from `perform` or `on_<action>`.

        When all have acted, `then(creatures, got)` is called. Where a cell has too little, everyone
        there gets the same share of what they wanted. The action of one who gets nothing fails.
        """
        self.note(name, creatures, *self._checked(name, creatures, wanted), then)

    def give(self, name: str, creatures: Any, amounts: Array | float) -> None:
        """Adds to a field on each creature's cell, once all have acted and taken their share."""
        self.note(name, creatures, *self._checked(name, creatures, amounts), None)

    def note(self, name: str, creatures: Any, cells: Array, amounts: Array, then: Any) -> None:
        self.pending.append(_Request(name, creatures, cells, amounts, then))

    def settle(self) -> None:
        """Carries out what `take` and `give` have asked for."""
        pending = self.pending
        while takes := [one for one in pending if one.then is not None]:  # A `then` may ask more.
            name = takes[0].field
            pending[:] = [one for one in pending if one.then is None or one.field != name]
            self._share(self[name], [one for one in takes if one.field == name])
        for gift in pending:
            np.add.at(self[gift.field], gift.cells, gift.amounts)
        pending.clear()

    def _checked(self, name: str, creatures: Any, amounts: Array | float) -> tuple[Array, Array]:
        if self._engine.phase is not Phase.ACTING:
            raise BatchError(
                "take and give are for actions, in `perform` and `on_<action>`. Elsewhere, change "
                "a field in place."
            )
        amounts = np.full(len(creatures), amounts, self[name].dtype)
        if not ((amounts >= 0) & (amounts < np.inf)).all():
            raise BatchError(f"An amount of {name} must be a finite number, 0 or more.")
        return np.array(creatures.cell), amounts

    def _share(self, field: Array, requests: list[_Request]) -> None:
        cells = np.concatenate([request.cells for request in requests])
        wanted = np.concatenate([request.amounts for request in requests])
        owner = np.sort(cells).searchsorted(cells)
        demand, level = np.bincount(owner, wanted).take(owner), field.take(cells)
        given = np.minimum(demand, np.maximum(level, 0))
        field[cells] = level - given
        got = (wanted * (given / np.where(demand > 0, demand, 1))).astype(np.float32)
        for _, creatures, _, amounts, then in requests:
            theirs, got = got[: len(amounts)], got[len(amounts) :]
            if some(nothing := theirs == 0):
                kind_of(creatures).table["success"][creatures.rows[nothing]] = False
            with traits_of(creatures):
                then(creatures, theirs)
