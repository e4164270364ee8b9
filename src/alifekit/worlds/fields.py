"""Named numbers on every cell, and fair shares of them."""

from collections.abc import Callable, ItemsView, Iterator
from typing import Any, NamedTuple

import numpy as np

from alifekit.core.engine import Engine, Phase
from alifekit.core.errors import BatchError
from alifekit.core.state import Array, Named, WriteThrough, kind_of, some, traits_of

Taker = Callable[[Any, Array], None]


class _Request(NamedTuple):
    """A call of `take` or, without a `then`, of `give`."""

    field: str
    creatures: Any
    cells: Array
    amounts: Array
    then: Any


class _FieldValues(WriteThrough):
    """A value for each cell. The wall's number is an index too: it reads 0, and ignores writes.

    Its `source` is the same values with one more for the wall, and for a copy, a function that
    returns the stored field.
    """

    def __getitem__(self, key: Any) -> Any:
        return self._or_with_wall(super().__getitem__, "__getitem__", key)

    def take(self, *arguments: Any, **options: Any) -> Any:
        return self._or_with_wall(self.view(np.ndarray).take, "take", *arguments, **options)

    def __iter__(self) -> Iterator[Any]:  # NumPy would count up until the wall's number fails.
        is_flat = self.ndim == 1
        return iter(np.asarray(self)) if is_flat else (self[row] for row in range(len(self)))

    def _or_with_wall(self, read: Any, method: str, *arguments: Any, **options: Any) -> Any:
        try:
            return read(*arguments, **options)
        except IndexError:
            if self.source is None or self.is_part:
                raise
            return getattr(self.source[0], method)(*arguments, **options)

    def _write(self, values: Array, change: Callable[[Array], Any]) -> None:
        whole, stored = self.source
        if stored:
            whole[...] = stored()
        try:
            change(values)
        except IndexError:
            if (values.shape, values.strides) != ((len(whole) - 1,), whole.strides):
                raise
            change(whole)
            whole[-1] = 0
        if stored:
            stored()[...] = whole


class Fields(Named[Array]):
    """A float64 value for each cell, by name. Read them, or change them in place.

    Inside a hook, a field is a view of the stored values. Outside, it keeps the values that it had
    when it was read, and takes writes until the next tick. An action should use `take` and `give`,
    so that everyone acts on the fields as they were at the start of the tick, whichever runs first.
    """

    def __init__(self, values: dict[str, Array], engine: Engine) -> None:
        super().__init__("field", values)
        self._engine = engine
        self.pending: list[_Request] = []

    def __getitem__(self, name: str) -> Array:
        field, engine = super().__getitem__(name), self._engine
        clock, is_live = engine.clock, engine.phase >= Phase.PROCESS

        def stored() -> Array:
            if engine.clock != clock:
                raise BatchError(f"This is the field {name!r} of an earlier tick. Read it again.")
            return field

        whole = field if is_live else field.copy()
        values = whole[:-1].view(_FieldValues)
        values.source, values.flags.writeable = (whole, None if is_live else stored), is_live
        return values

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
            self._share(self._items[name], [one for one in takes if one.field == name])
        for gift in pending:
            np.add.at(self._items[gift.field], gift.cells, gift.amounts)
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
        got = wanted * (given / np.where(demand > 0, demand, 1))
        for _, creatures, _, amounts, then in requests:
            theirs, got = got[: len(amounts)], got[len(amounts) :]
            if some(nothing := theirs == 0):
                kind_of(creatures).table["success"][creatures.rows[nothing]] = False
            with traits_of(creatures):
                then(creatures, theirs)
