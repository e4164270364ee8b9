"""Tracers for a batch of neighbours, in which one individual may be many times.

It reads the stored columns, and all its writes are effects, which follow the task's own.
"""

from typing import Any

import numpy as np

from alifekit.compiler.references import ref
from alifekit.compiler.tape import SPENT, Untraceable
from alifekit.compiler.tracing.arrays import Traced, direct
from alifekit.compiler.tracing.batches import Reading, TracedBatch
from alifekit.compiler.tracing.operations import full, gather
from alifekit.compiler.tracing.tables import TracedTable


class ListedTable(TracedTable):
    """A table's columns at the `rows` of a listing. One that has been changed cannot be read."""

    rows: Traced

    def whole(self, name: str) -> Traced:
        tape, (dtype, span) = self.tape, self.real._spans[name]
        changed = tape.written.union(*(x.changed() for x in tape.tables if x.name == self.name))
        sources = (ref("block", self.name, dtype, row) for row in range(span.start, span.stop))
        ids = [
            SPENT if one in changed else gather(one, self.rows, self._bound(), dtype).ids.item()
            for one in sources
        ]
        return self.rows.like(np.reshape(ids, (*self.columns[name].sizes, 1)), dtype)


class _ListedReading(Reading):
    __slots__ = ("written_at",)  # How many effects there were once it had been written back.

    def _in_place(self, ufunc: Any, operand: Any) -> Reading:
        batch, operand = self._batch, direct(operand)
        is_number = type(operand) in (int, float) and self.dtype.itemsize == 8
        is_exact = is_number or isinstance(operand, Traced)
        given = operand if is_number else getattr(operand, "dtype", float)
        fits = (
            is_exact and self.dtype.kind in "if" and np.result_type(self.dtype, given) == self.dtype
        )
        if ufunc in (np.add, np.subtract) and fits:
            values = batch._checked(self._name, full(self.shape, operand, self.dtype))
            column = batch._table.lend(batch._names[self._name])
            column.add_to_rows(batch.rows, values if ufunc is np.add else -values)
            self._reread()
        else:
            super()._in_place(ufunc, operand)
        self.written_at = len(self.tape.effects)
        return self


class ListedBatch(TracedBatch):
    """The tracer for `Neighbours.me` and `Neighbours.other`."""

    def __getitem__(self, key: Any) -> "ListedBatch":
        old, rows = self._table, self.rows[key]
        if not isinstance(key, Traced) or key.dtype != bool:
            raise Untraceable("it picks creatures by something other than a mask")
        table = ListedTable(old.tape, old.name, old.real, old.domain, rows)
        return ListedBatch(self._kind, table, self._names, rows.mask)

    def __getattr__(self, name: str) -> Any:
        (reading := _ListedReading(self, name)).written_at = -1
        return reading

    def __setattr__(self, name: str, value: Any) -> None:
        is_own = type(value) is _ListedReading and value._batch is self and value._name == name
        if is_own and value.written_at == len(value.tape.effects):
            return  # The second half of `near.other.pain += 1`.
        if isinstance(value := self._checked(name, value), Traced):
            self._table.assume_apart()
        self._table.lend(self._names[name])[..., self.rows] = value
