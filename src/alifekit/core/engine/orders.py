"""Outputs that a script dictates to some creatures, in place of their brains'."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.layout import ACTION, Choice, Head
from alifekit.core.parameters import Rule
from alifekit.core.state.arrays import Array, Named, index_of

if TYPE_CHECKING:
    from alifekit.core.engine.engine import Engine

Order: TypeAlias = str | Mapping[str, str | float]  # An action's name, or outputs by head.
# By population and then by a head's column: some ids, and the value for each.
Orders: TypeAlias = dict[str, dict[str, tuple[Array, Array]]]


def check_orders(engine: "Engine", given: Mapping[int, Order]) -> Orders:
    """Sorts orders by population, and refuses any that cannot be followed."""
    groups = {n: group for group in engine.populations.values() for n in group.table["id"].tolist()}
    orders: dict[str, dict[int, dict[str, float]]] = {}
    for identity, order in given.items():
        group = (
            groups[identity] if identity in groups else engine.world.creature(identity).population
        )
        action = {ACTION: Choice(ACTION, group.choices)} if group.choices else {}
        heads = Named("head", {**action, **group.layout.heads})
        if not heads:
            raise SetupError(f"Creature {identity} has nothing to decide, so it takes no orders.")
        outputs = order if isinstance(order, Mapping) else {ACTION: order}
        values = {heads[name].column: _value(heads[name], one) for name, one in outputs.items()}
        orders.setdefault(group.name, {})[identity] = values
    return gathered(orders)


def gathered(orders: Mapping[str, Mapping[int, Mapping[str, float]]]) -> Orders:
    """From values by population, id and column."""
    found: Orders = {name: {} for name in orders}
    for name, given in orders.items():
        for column in {column for values in given.values() for column in values}:
            ids = [identity for identity, values in given.items() if column in values]
            found[name][column] = np.array(ids), np.array([given[one][column] for one in ids])
    return found


def _value(head: Head, output: Any) -> float:
    if not isinstance(head, Choice):
        Rule(float).check(head.name, output)
        return min(max(float(output), head.low), head.high)
    if not isinstance(output, str):
        raise SetupError(f"{head.name} takes a name, such as {head.options[0]!r}, not {output!r}.")
    return index_of(head.column, output, head.options)
