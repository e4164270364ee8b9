"""The network of NEAT, and the rules by which its topology grows."""

import math
from collections.abc import Mapping
from typing import ClassVar, Self

import attrs

from alifekit.brains.recurrent.graph import BIAS, GraphBrain, GraphView
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import (
    Head,
    Layout,
    Learner,
    Number,
    Plugin,
    expect,
    parameter,
    register,
)
from alifekit.core.state import Array, Creatures, Individual, some
from alifekit.neurons.lobes import Constant, Linear, Lobe, Logistic
from alifekit.neurons.plans import ConnectionPlan, LobePlan
from alifekit.neurons.wiring import Connection


@register("neat-rules")
@attrs.frozen(kw_only=True)
class NeatRules(Plugin):
    """How NEAT's nets may grow, mutate and differ. The chances are Stanley and Miikkulainen's.

    Args:
        room: The most hidden neurons. A full genome gains none.
        recurrent: Whether links between hidden neurons may form cycles, which give it a memory.
        depth: How many hidden neurons a signal passes in one tick: by default 1, or without
            recurrence 3, and then no chain grows longer. A tick costs in proportion.
        connected: The share of the links from inputs to outputs that founders have.
        add_neuron: The chance, at a birth, that a link is split by a new neuron.
        add_link: Or else, the chance of a new link.
        reweight: Or else, the chance that the weights mutate.
        changes: How many of them do, on average. In a net with fewer links, all do.
        replace: The chance that each is then drawn anew. Otherwise it is nudged.
        step: The median size of a nudge, which has Cauchy's distribution.
        spread: The standard deviation of a new weight.
        limit: No weight mutates beyond plus or minus this.
        stay_disabled: The chance that a link is disabled in a child if it is in either parent.
        unmatched: What each link that only one of two genomes has adds to their distance.
        difference: The factor, in that distance, of the mean difference of their other weights.
    """

    room: int = parameter(12, low=1, high=512)
    recurrent: bool = parameter(True)
    depth: int | None = parameter(None, low=1, high=32, type=int)
    connected: float = parameter(1.0, low=0, high=1)
    add_neuron: float = parameter(0.03, low=0, high=1)
    add_link: float = parameter(0.05, low=0, high=1)
    reweight: float = parameter(0.8, low=0, high=1)
    changes: int = parameter(16, low=1)
    replace: float = parameter(0.1, low=0, high=1)
    step: float = parameter(1.0, low=0)
    spread: float = parameter(2.0, low=0)
    limit: float = parameter(8.0, low=1, high=1e6)
    stay_disabled: float = parameter(0.75, low=0, high=1)
    unmatched: float = parameter(1.0, low=0)
    difference: float = parameter(0.4, low=0)

    @property
    def passes(self) -> int:
        """How often the hidden neurons fire in a tick."""
        return self.depth or (1 if self.recurrent else 3)


@register("neat")
@attrs.frozen(slots=False, kw_only=True)
class NeatBrain(GraphBrain):
    """A net that starts with no hidden neurons, and gains neurons and links as it evolves.

    In each tick the hidden neurons read the inputs and each other, and then the outputs read both.
    A number's output is a sigmoid over its range, and a choice's is linear. It does not learn,
    unless it is given a learner such as `Hebbian` or `QLearning`.

    Args:
        rules: Those for all its genomes. By default, the ones that the founders carry.
        lobe: The activation rule of the hidden neurons.
    """

    encoding: ClassVar[str] = "neat-genome"
    temperature = 1.0
    rules: NeatRules | None = None
    lobe: Lobe = Logistic()

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        expect(self.rules or NeatRules(), NeatRules, "rules")

    def fitted(self, layout: Layout) -> Self:
        if self.lobes:
            return self
        if not layout.heads:
            raise SetupError("This body has one action and no numbers to give: nothing to decide.")
        senses = [*map(LobePlan, layout.inputs), LobePlan(BIAS, Constant(), size=1)]
        outputs = [LobePlan(name, _output_lobe(head)) for name, head in layout.heads.items()]
        hidden = LobePlan(self.hidden, self.lobe, size=(self.rules or NeatRules()).room)
        links = [
            ConnectionPlan(source.name, target.name, delay=int(source is target))
            for target in (*outputs, hidden)
            for source in (*senses, hidden)
        ]
        lobes, varied = [*senses, *outputs, hidden], [link.name for link in links]
        return attrs.evolve(self, lobes=lobes, connections=links, varied=varied)

    def default_learners(self, layout: Layout) -> tuple[Learner, ...]:
        return ()

    def think(self, creatures: Creatures, inputs: Mapping[str, Array]) -> Mapping[str, Array]:
        if (passes := (self.rules or NeatRules()).passes) > 1:
            uniform, hidden = not some(self.stored("irregular")), self.wiring.layers[self.hidden]
            for name in (*self.layout.inputs, BIAS):
                self._fire(self.wiring.layers[name], inputs.get(name), creatures, uniform)
            for _ in range(passes - 1):
                self.scratch["delayed", self.hidden] = self.stored(hidden.column).copy()
                self._fire(hidden, None, creatures, uniform)
        return super().think(creatures, inputs)

    def view(self, individual: Individual) -> "NeatView":
        return NeatView(self, individual)


class NeatView(GraphView):
    """One individual's net."""

    def _sent(self, link: Connection) -> Array:
        rules, now = self.plugin.rules or NeatRules(), self._column(link.source.column)
        if not rules.recurrent:  # Every chain has settled within the tick.
            return now
        return now * math.nan if link.plan.delay and rules.passes > 1 else super()._sent(link)


def _output_lobe(head: Head) -> Lobe:
    if isinstance(head, Number) and math.isfinite(head.high - head.low):
        return Logistic(low=head.low, high=head.high)
    return Linear()
