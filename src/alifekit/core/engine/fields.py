"""Named numbers on every cell, and fair shares of them."""

from collections.abc import Callable, ItemsView, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from alifekit.core.engine.engine import Engine, Phase
from alifekit.core.engine.kind import Kind
from alifekit.core.errors import BatchError
from alifekit.core.primitives import loop, primitive
from alifekit.core.state.arrays import Array, Named, every, rows_where
from alifekit.core.state.columns import Column, Table
from alifekit.core.state.copies import WriteThrough
from alifekit.core.state.traits import traits_of

Taker = Callable[[Any, Array], None]


class _Demand(NamedTuple):
    """What some creatures want. Once it `is_shared`, the amounts are what they get."""

    cell: Array
    amount: Array
    is_shared: Array


class _Request(NamedTuple):
    """A call of `take` or, without a `then`, of `give`."""

    field: str
    creatures: Any
    demand: _Demand
    then: Any


class Queue:
    """The requests that one call of `take` or `give` makes in compiled code, as a table."""

    def __init__(self, field: str, kind: Kind, names: Mapping[str, str], then: Any) -> None:
        self.field, self.kind, self.names, self.then = field, kind, names, then
        columns = {"row": 0, "cell": 0, "amount": 0.0, "is_shared": False}
        self.table = Table({name: Column(default) for name, default in columns.items()})

    def pop(self) -> _Request:
        """Empties it, and returns its request."""
        rows, *demand = [self.table[name].copy() for name in self.table.columns]
        self.table.remove_all()
        creatures = self.kind._binding.batch_type(self.kind, rows, self.names, True)
        return _Request(self.field, creatures, _Demand(*demand), self.then)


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
        self.queues: list[Queue] = []  # They are in the order of the tick.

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
        self._ask(name, creatures, wanted, then)

    def give(self, name: str, creatures: Any, amounts: Array | float) -> None:
        """Adds to a field on each creature's cell, once all have acted and taken their share."""
        self._ask(name, creatures, amounts, None)

    def settle(self) -> None:
        """Carries out what `take` and `give` have asked for."""
        self.collect()
        pending = self.pending
        while takes := [one for one in pending if one.then is not None]:  # A `then` may ask more.
            pending[:] = [one for one in pending if one.then is None]
            self._share([(one.field, one.demand) for one in takes])
            for request in takes:
                self._carry_out(request)
        while pending:
            self._carry_out(pending.pop(0))

    def collect(self) -> None:
        """Makes pending requests of what is in the queues and has not been shared out."""
        for queue in self.queues:
            if queue.table.size and not queue.table["is_shared"][0]:
                self.pending.append(queue.pop())

    # Compiled code settles its queues in these two tasks.

    def share_queued(self) -> None:
        """Shares the fields out among the queues, or settles all if Python has asked for some."""
        if self.pending:
            return self.settle()
        takes = [queue for queue in self.queues if queue.then is not None]
        self._share([(x.field, _Demand(*(x.table[k] for k in _Demand._fields))) for x in takes])

    def serve(self, number: int) -> None:
        """Carries out the request in one queue."""
        if self.queues[number].table.size:
            self._carry_out(self.queues[number].pop())

    def _ask(self, name: str, creatures: Any, amounts: Array | float, then: Any) -> None:
        if self._engine.phase < Phase.ACTING:
            raise BatchError(
                "take and give are for actions, in `perform` and `on_<action>`. Elsewhere, change "
                "a field in place."
            )
        amounts = np.full(len(creatures), amounts, self[name].dtype)
        if not every((amounts >= 0) & (amounts < np.inf)):
            raise BatchError(f"An amount of {name} must be a finite number, 0 or more.")
        self._note(name, creatures, amounts, then)

    def _note(self, name: str, creatures: Any, amounts: Array, then: Any) -> None:
        self.collect()
        demand = _Demand(np.array(creatures.cell), amounts, np.zeros(len(amounts), bool))
        self.pending.append(_Request(name, creatures, demand, then))

    def _share(self, demands: list[tuple[str, _Demand]]) -> None:
        for name in dict(demands):
            _share_out(tuple(one for field, one in demands if field == name), self._items[name])

    def _carry_out(self, request: _Request) -> None:
        field, creatures, (cells, amounts, _), then = request
        if then is None:
            return np.add.at(self._items[field], cells, amounts)
        if (empty_handed := rows_where(amounts == 0)) is not None:
            creatures[empty_handed].success = False
        with traits_of(creatures):
            then(creatures, amounts)


def fields_of(engine: Engine) -> Fields | None:
    """A world's fields, if its space has any."""
    found = getattr(engine.space, "fields", None)
    return found if isinstance(found, Fields) else None


@loop(changes=("demands", "field"), work={"totals": (float, lambda _, field: len(field))})
def _share_loop(demands: tuple[_Demand, ...], field: Array, totals: Array) -> None:
    for demand in demands:
        for one, cell in enumerate(demand.cell):
            totals[cell] += demand.amount[one]
    for demand in demands:
        for one, cell in enumerate(demand.cell):
            given = np.minimum(totals[cell], np.maximum(field[cell], 0.0))
            demand.amount[one] *= given / (totals[cell] if totals[cell] > 0 else 1.0)
            demand.is_shared[one] = True
    for demand in demands:
        for cell in demand.cell:
            field[cell] -= np.minimum(totals[cell], np.maximum(field[cell], 0.0))
            totals[cell] = 0


@primitive(_share_loop)
def _share_out(demands: tuple[_Demand, ...], field: Array) -> None:
    """Takes what is wanted from a field. Where a cell has too little, all get the same share."""
    cells = np.concatenate([demand.cell for demand in demands])
    wanted = np.concatenate([demand.amount for demand in demands])
    owner = np.sort(cells).searchsorted(cells)
    total, level = np.bincount(owner, wanted).take(owner), field.take(cells)
    given = np.minimum(total, np.maximum(level, 0))
    field[cells] = level - given
    got = wanted * (given / np.where(total > 0, total, 1))
    for _, amounts, is_shared in demands:
        amounts[...], is_shared[...], got = got[: len(amounts)], True, got[len(amounts) :]
