"""A multilayer perceptron for any body."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from alifekit.brains.networks.network import NetworkBrain
from alifekit.core.interfaces import Choice, Layout
from alifekit.neurons.lobes import Constant, Linear, Sigmoid, Tanh
from alifekit.neurons.plans import ConnectionPlan, LobePlan


def perceptron(layout: Layout, hidden: Sequence[int] = (12,), **options: Any) -> NetworkBrain:
    """A network with tanh hidden layers and biases. A `Choice` gets sigmoid outputs.

    Args:
        layout: The body's inputs and heads, from `world.layout_for(creature)`.
        hidden: The size of each hidden layer.
        **options: For `NetworkBrain`. By default each head is drawn in proportion to its outputs.
    """
    names = ["Hidden" if n == 1 else f"Hidden {n}" for n in range(1, len(hidden) + 1)]
    lobes = [*map(LobePlan, layout.inputs), LobePlan("Bias", Constant(), size=1)]
    lobes += [LobePlan(name, Tanh(), size=size) for name, size in zip(names, hidden, strict=True)]
    lobes += [
        LobePlan(name, Sigmoid() if isinstance(head, Choice) else Linear())
        for name, head in layout.heads.items()
    ]
    levels = [list(layout.inputs), *([name] for name in names), list(layout.heads)]
    connections = [
        ConnectionPlan(source, target, -0.5, 0.5)
        for sources, targets in pairwise(levels)
        for target in targets
        for source in (*sources, "Bias")
    ]
    return NetworkBrain(lobes, connections, **{"choice": "proportional", **options})
