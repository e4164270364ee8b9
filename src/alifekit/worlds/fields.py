"""Named numbers on every cell, and fair shares of them."""

from collections.abc import Callable, ItemsView, Iterator
from typing import Any, NamedTuple

import numpy as np

from alifekit.core.engine import Engine, Phase
from alifekit.core.errors import BatchError
from alifekit.core.state import Array, Named, is_view, kind_of, some, traits_of

Taker = Callable[[Any, Array], None]
Edit = Callable[[Array], Any]


class _Request(NamedTuple):
    """A call of `take` or, without a `then`, of `give`."""

    field: str
    creatures: Any
    cells: Array
    amounts: Array
    then: Any


class _Field(np.ndarray[Any, Any]):
    """A value for each cell. The wall's number is an index too: it reads 0, and ignores writes."""

    whole: Array | None = None  # The same values, and one more for the wall.

    def __getitem__(self, key: Any) -> Any:
        try:
            return self.view(np.ndarray)[key]
        except IndexError:
            if self.whole is None:
                raise
            return self.whole[key]

    def __iter__(self) -> Iterator[Any]:  # NumPy would count up until the wall's number fails.
        return (
            (self[index] for index in range(len(self))) if self.ndim > 1 else iter(np.asarray(self))
        )

    def __setitem__(self, key: Any, value: Any) -> None:
        self._write(lambda values: values.__setitem__(key, value))

    def take(self, indices: Any, *more: Any, **options: Any) -> Any:
        try:
            return self.view(np.ndarray).take(indices, *more, **options)
        except IndexError:
            if self.whole is None:
                raise
            return self.whole.take(indices, *more, **options)

    def __array_ufunc__(self, ufunc: np.ufunc, method: Any, *inputs: Any, **options: Any) -> Any:
        plain = [np.asarray(x) if isinstance(x, _Field) else x for x in inputs]
        if method == "at" and isinstance(inputs[0], _Field):
            return inputs[0]._write(lambda values: ufunc.at(values, *plain[1:]))
        if isinstance(target := options.pop("out", (None,))[0], _Field):
            target._write(lambda values: getattr(ufunc, method)(*plain, **options, out=values))
            return target
        return getattr(ufunc, method)(
            *plain, **options, **{} if target is None else {"out": target}
        )

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))

    def _write(self, edit: Edit) -> None:
        _edit(self.view(np.ndarray), self.whole, edit)


class _Reading(_Field):
    """A field as a script read it. It keeps those values, and takes writes until the next tick."""

    change: Callable[[Edit], None] | None = None

    def __getitem__(self, key: Any) -> Any:
        values, change = super().__getitem__(key), self.change
        if change and isinstance(values, np.ndarray) and is_view(values, self):
            part = values.view(_Reading)
            part.change = lambda edit: change(lambda field: edit(field[key]))
            return part
        return values

    def fill(self, value: Any) -> None:
        self[...] = value

    def _write(self, edit: Edit) -> None:
        super()._write(edit) if self.change is None else self.change(edit)


def _edit(cells: Array, whole: Array | None, edit: Edit) -> None:
    """Changes the values of the cells, by indices among which the wall's may be."""
    try:
        edit(cells)
    except IndexError:
        if whole is None:
            raise
        edit(whole)
        whole[-1] = 0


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
        if engine.phase >= Phase.PROCESS:
            (live := field[:-1].view(_Field)).whole = field
            return live
        copy, clock = field.copy(), engine.clock

        def change(edit: Edit) -> None:
            if engine.clock != clock:
                raise BatchError(f"This is the field {name!r} of an earlier tick. Read it again.")
            _edit(field[:-1], field, edit)
            copy[...] = field

        reading = copy[:-1].view(_Reading)
        reading.whole, reading.change, reading.flags.writeable = copy, change, False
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
