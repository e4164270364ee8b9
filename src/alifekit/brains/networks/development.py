"""Building a newborn's network: which lobes and synapses it has, and their starting weights."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.state import Array, Creatures
from alifekit.neurons.plans import ConnectionPlan, LobePlan

if TYPE_CHECKING:
    from alifekit.brains.networks.network import NetworkBrain


class Blueprint:
    """One of the networks that a population's brain can hold.

    It has the given plans, and all of the brain's own that are not `varied`.

    Attributes:
        ranges: The default starting range of every synapse, `(2, synapses, 1)`.
    """

    def __init__(self, brain: "NetworkBrain", plans: Sequence[LobePlan | ConnectionPlan]) -> None:
        self.brain = brain
        wiring = brain.wiring
        own: list[LobePlan | ConnectionPlan] = [*brain.lobes, *brain.connections]
        chosen = {plan.name: plan for plan in own if plan.name not in brain.varied}
        chosen.update((plan.name, plan) for plan in plans)
        known = [plan.structure for plan in own]
        for plan in plans:
            if plan.structure not in known:
                raise SetupError(
                    f"No founder of this population has {plan.structure!r}, so its brain has no "
                    "room for it. Give that allele to a founder."
                )
        self.variant = np.full((len(wiring.layers), 1), -1)
        sizes = dict.fromkeys(wiring.layers, 0)
        for name, layer in wiring.layers.items():
            for number, (version, _, size) in enumerate(layer.variants):
                if name in chosen and chosen[name].structure == version.structure:
                    self.variant[layer.index], sizes[name] = number, size
        self.irregular = bool(self.variant.any())
        self.ranges = np.zeros((2, wiring.synapses, 1), np.float32)
        self.masks: dict[str, Array] = {}
        for link in wiring.connections:
            mask = np.zeros((*link.shape, 1), np.float32)
            ours = chosen.get(link.name)
            if isinstance(ours, ConnectionPlan) and ours.structure == link.plan.structure:
                self.ranges[0, link.span], self.ranges[1, link.span] = ours.low, ours.high
                to, source = sizes[link.target.name], sizes[link.source.name]
                mask[np.s_[:to, :source] if link.full else np.s_[: min(to, source)]] = 1
            if link.masked:
                self.masks[link.key] = mask

    def build(self, newborn: Creatures, ranges: Array, draws: Array) -> None:
        """Gives the newborn this network, with each weight somewhere in its range.

        Args:
            newborn: Who gets it.
            ranges: The lows and highs, `(2, synapses, n)` or `(2, synapses, 1)`, in the order of
                `wiring.find`. `self.ranges` holds the defaults.
            draws: Where in its range each weight lies, from `brain.draws`. It is overwritten.
        """
        brain, rows, count = self.brain, newborn.selector, len(newborn)
        low, high, weights = *ranges, draws
        weights *= high - low
        weights += low
        for link in brain.wiring.connections:
            block = weights[link.span].reshape(*link.shape, count)
            if link.masked:
                brain.stored(f"mask:{link.key}")[..., rows] = self.masks[link.key]
                block = block * self.masks[link.key]
            brain.weights(link)[..., rows] = block
        brain.stored("developed")[rows] = True
        if self.irregular:
            brain.stored("variant")[:, rows] = self.variant
            brain.stored("irregular")[rows] = True
