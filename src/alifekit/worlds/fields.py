"""Named numbers on every cell, and fair shares of them."""

from collections.abc import Callable, ItemsView
from typing import Any

import numpy as np

from alifekit.core.engine import Engine, Phase
from alifekit.core.errors import BatchError
from alifekit.core.state import Array, Named, is_view, through_ufunc, traits_of

Taker = Callable[[Any, Array], None]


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
        self._takes: dict[str, list[tuple[Any, Array, Array, Taker]]] = {}
        self._gifts: list[tuple[str, Array, Array]] = []
        self.pending = False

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
        request = creatures, *self._request(name, creatures, wanted), then
        self._takes.setdefault(name, []).append(request)

    def give(self, name: str, creatures: Any, amounts: Array | float) -> None:
        """Adds to a field on each creature's cell, once all have acted and taken their share."""
        self._gifts.append((name, *self._request(name, creatures, amounts)))

    def settle(self) -> None:
        """Carries out what `take` and `give` have asked for."""
        while self._takes:
            name = next(iter(self._takes))
            self._share(self[name], self._takes.pop(name))
        for name, cells, amounts in self._gifts:
            np.add.at(self[name], cells, amounts)
        self._gifts.clear()
        self.pending = False

    def _request(self, name: str, creatures: Any, amounts: Array | float) -> tuple[Array, Array]:
        if self._engine.phase is not Phase.ACTING:
            raise BatchError(
                "take and give are for actions, in `perform` and `on_<action>`. Elsewhere, change "
                "a field in place."
            )
        amounts = np.full(len(creatures), amounts, self[name].dtype)
        if not ((amounts >= 0) & (amounts < np.inf)).all():
            raise BatchError(f"An amount of {name} must be a finite number, 0 or more.")
        self.pending = True
        return np.array(creatures.cell), amounts

    def _share(self, field: Array, requests: list[tuple[Any, Array, Array, Taker]]) -> None:
        cells, wanted = (np.concatenate([request[n] for request in requests]) for n in (1, 2))
        cells, owner = np.unique(cells, return_inverse=True)
        demand = np.bincount(owner, wanted)
        given = np.minimum(demand, np.maximum(field[cells], 0))
        field[cells] -= given
        got = (wanted * (given / np.where(demand > 0, demand, 1))[owner]).astype(np.float32)
        for creatures, _, amounts, then in requests:
            theirs, got = got[: len(amounts)], got[len(amounts) :]
            creatures[theirs == 0].success = False
            with traits_of(creatures):
                then(creatures, theirs)
