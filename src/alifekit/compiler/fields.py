"""The stand-in for a space's fields, and the requests that compiled actions make of them."""

from __future__ import annotations

from types import FunctionType, MethodType
from typing import Any

import numpy as np

from alifekit.compiler.llvm import DONE
from alifekit.compiler.mirror import Mirror, Request
from alifekit.compiler.operations import full
from alifekit.compiler.pointers import Bytes, Doubles, Kernel, Words
from alifekit.compiler.spaces import row_of
from alifekit.compiler.tables import Forbidden
from alifekit.compiler.tape import INT, Call, Row, Tape, Untraceable
from alifekit.compiler.traced import Lookup
from alifekit.core.plugin import Plugin


class _Field(Lookup):
    def __setitem__(self, cells: Any, values: Any) -> None:
        self[cells]  # So that the kernel can trust those cells.
        given = row_of(cells), row_of(full(cells.shape, values, float), float), self.array
        cells.tape.effects.append(Call(write, cells.mask, (*given, len(self.array) - 1)))
        self.array = Forbidden("it uses a field after changing it")  # type: ignore[assignment]


class TracedFields:
    """It cannot be asked which fields there are, since more may be added."""

    def __init__(self, tape: Tape, mirror: Mirror, real: dict[str, Any]) -> None:
        self._tape, self._mirror = tape, mirror
        self._found = {name: _Field(values) for name, values in real.items()}

    def __getitem__(self, name: str) -> Lookup:
        if name not in self._found:
            raise Untraceable("it asks for a field that is not there, or for which there are")
        return self._found[name]

    def __getattr__(self, name: str) -> Any:
        raise Untraceable(f"it calls fields.{name}")

    def take(self, name: str, creatures: Any, wanted: Any, then: Any) -> None:
        plain = type(then) is FunctionType and not (then.__closure__ or then.__defaults__)
        if not (plain or (type(then) is MethodType and isinstance(then.__self__, Plugin))):
            raise Untraceable("its `then` is not a plugin's method, or keeps values of the hook")
        self._ask(name, creatures, wanted, then)

    def give(self, name: str, creatures: Any, amounts: Any) -> None:
        self._ask(name, creatures, amounts, None)

    def _ask(self, name: str, creatures: Any, amounts: Any, then: Any) -> None:
        tape, mirror, mask = self._tape, self._mirror, creatures.rows.mask
        if not (self[name] and tape.acting):
            raise Untraceable("it takes or gives outside an action")
        amounts = full(creatures.__len__(), amounts, float)
        ((amounts >= 0) & (amounts < np.inf)).assume()
        mirror.requests.append(request := Request(name, creatures._kind, creatures._names, then))
        given = Row(tape.node("row", INT)), row_of(creatures.cell), row_of(amounts, float)
        flags = request.count, mirror.asked, mirror.busy
        tape.effects.append(Call(ask, mask, (*given, *request.lists, *flags)))


@Kernel
def write(
    size: Words, mask: Bytes, cells: Words, values: Doubles, field: Doubles, wall: int
) -> int:
    for row in range(size[0]):
        if mask[row]:
            field[cells[row]] = values[row]
    field[wall] = 0
    return DONE


@Kernel
def ask(
    size: Words,
    mask: Bytes,
    rows: Words,
    cells: Words,
    amounts: Doubles,
    kept_rows: Words,
    kept_cells: Words,
    kept_amounts: Doubles,
    count: Words,
    asked: Words,
    busy: Words,
) -> int:
    """Fills in a `Request`."""
    one = 0
    for row in range(size[0]):
        kept_rows[one], kept_cells[one], kept_amounts[one] = rows[row], cells[row], amounts[row]
        one += mask[row]
    count[0], asked[0], busy[0] = one, 1, 1
    return DONE
