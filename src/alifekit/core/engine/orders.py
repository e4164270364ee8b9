"""Outputs that a script dictates to some creatures, in place of their brains'."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

from alifekit.core.errors import SetupError
from alifekit.core.interfaces.layout import ACTION, Choice, Head
from alifekit.core.parameters import Rule
from alifekit.core.state.arrays import Named, index_of

if TYPE_CHECKING:
    from alifekit.core.engine.engine import Engine

Order: TypeAlias = str | Mapping[str, str | float]  # An action's name, or outputs by head.
Orders: TypeAlias = dict[int, dict[str, float]]  # By id, the values of the heads' columns.


def check_orders(engine: "Engine", given: Mapping[int, Order]) -> dict[str, Orders]:
    """Sorts orders by population, and refuses any that cannot be followed."""
    homes = {n: group for group in engine.populations.values() for n in group.table["id"].tolist()}
    orders: dict[str, Orders] = {}
    for identity, order in given.items():
        group = homes[identity] if identity in homes else engine.world.creature(identity).population
        action = Choice(ACTION, tuple(group.actions))
        heads = Named("head", {ACTION: action, **group.layout.heads})
        outputs = order if isinstance(order, Mapping) else {ACTION: order}
        values = {heads[name].column: _value(heads[name], one) for name, one in outputs.items()}
        orders.setdefault(group.name, {})[identity] = values
    return orders


def _value(head: Head, output: Any) -> float:
    if not isinstance(head, Choice):
        Rule(float).check(head.name, output)
        return min(max(float(output), head.low), head.high)
    if not isinstance(output, str):
        raise SetupError(f"{head.name} takes a name, such as {head.options[0]!r}, not {output!r}.")
    return index_of(head.column, output, head.options)
