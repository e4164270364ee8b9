"""Building a newborn's network: which lobes and synapses it has, and their starting weights."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.primitives import loop, primitive
from alifekit.core.state import Array, Creatures
from alifekit.neurons.plans import ConnectionPlan, LobePlan
from alifekit.neurons.wiring import Connection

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
        self._defaults = np.zeros((3, wiring.synapses), np.float32)
        self.ranges, self._defaults[2] = self._defaults[:2, :, None], 1
        self.masks: dict[str, Array] = {}
        for link in wiring.connections:
            mask = np.zeros((*link.shape, 1), np.float32)
            ours = chosen.get(link.name)
            if isinstance(ours, ConnectionPlan) and ours.structure == link.plan.structure:
                self.ranges[0, link.span], self.ranges[1, link.span] = ours.low, ours.high
                to, source = sizes[link.target.name], sizes[link.source.name]
                mask[np.s_[:to, :source] if link.full else np.s_[: min(to, source)]] = 1
            if link.masked:
                self.masks[link.key], self._defaults[2, link.span] = mask, mask.ravel()

    def build(self, newborn: Creatures, ranges: Array, draws: Array) -> None:
        """Gives the newborn this network, with each weight somewhere in its range.

        Args:
            newborn: Who gets it.
            ranges: The lows and highs, `(2, synapses, n)` or `(2, synapses, 1)`, in the order of
                `wiring.find`. `self.ranges` holds the defaults.
            draws: Where in its range each weight lies, from `brain.draws`. It is overwritten.
        """
        weights, rows = starting_weight(draws, *ranges), newborn.selector
        for link, defaults, column in self.begin(newborn):
            column[:, rows] = (
                weights[link.span] * defaults[2, :, None] if link.masked else weights[link.span]
            )

    def begin(self, newborn: Creatures) -> Iterator[tuple[Connection, Array, Array]]:
        """Gives the newborn this network, but for its weights.

        Yields:
            Each connection; its synapses' default lows and highs and 1 for those that exist,
            `(3, synapses)`; and everyone's weights, `(synapses, n)`.
        """
        brain, rows = self.brain, newborn.rows
        brain.stored("developed")[rows] = True
        if self.irregular:
            brain.stored("variant")[:, rows] = self.variant
            brain.stored("irregular")[rows] = True
        for link in brain.wiring.connections:
            defaults, weights = self._defaults[:, link.span], brain.weights(link)
            if (mask := brain.mask(link)) is not None:
                _set_all(rows, defaults[2] > 0, mask.reshape(defaults.shape[1], mask.shape[-1]))
            yield link, defaults, weights.reshape(defaults.shape[1], weights.shape[-1])

    def _draw_each(self, newborn: Creatures) -> None:
        for _, defaults, weights in self.begin(newborn):
            _draw_defaults(newborn.rows, defaults, self.brain.rng, weights)

    @primitive(_draw_each)
    def build_by_default(self, newborn: Creatures) -> None:
        """Like `build`, with the default ranges."""
        self.build(newborn, self.ranges, self.brain.draws(len(newborn)))


@loop(changes="column", checked=False)
def _set_each(rows: Array, values: Array, column: Array) -> None:
    for entry in range(len(values)):
        for row in rows:
            column[entry, row] = values[entry]


@primitive(lambda rows, *others: _set_each(np.array(rows), *others))
def _set_all(rows: Array, values: Array, column: Array) -> None:
    column[:, rows] = values[:, None]


def starting_weight(draw: Any, low: Any, high: Any) -> Any:
    """The float32 that lies so far between two others. An array of draws is overwritten."""
    draw *= high - low
    draw += low
    return draw


@loop(changes="weights", checked=False)
def _draw_defaults(rows: Array, defaults: Array, rng: Any, weights: Array) -> None:
    for synapse in range(len(weights)):
        low, high, exists = defaults[0, synapse], defaults[1, synapse], defaults[2, synapse]
        for row in rows:
            weights[synapse, row] = starting_weight(np.float32(rng.random()), low, high) * exists
