"""Fuzzy cognitive maps: named concepts, and how much each causes the others."""

from typing import ClassVar, Self

import attrs

from alifekit.brains.recurrent.matrix import RecurrentBrain
from alifekit.core.interfaces import Layout, Learner, register, trait
from alifekit.core.parameters import as_names
from alifekit.core.state import Array
from alifekit.neurons.lobes import Lobe, Sigmoid
from alifekit.neurons.plans import LobePlan


@register("concept")
@attrs.frozen
class Concept(Lobe):
    """The logistic of its causes: Kosko's rule (1986), or with `memory=1` the rule with memory."""

    memory: float = trait(0.0, "how much of its last level it adds to its causes")

    def activate(self, inputs: Array, previous: Array) -> Array:
        return Sigmoid().activate(inputs + self.memory * previous, previous)


@register("cognitive-map")
@attrs.frozen(slots=False, kw_only=True)
class CognitiveMap(RecurrentBrain):
    """A fuzzy cognitive map, whose causal weights a `MapGenome` gives.

    The body's inputs and outputs are concepts too. All are updated at once, and one of the
    strongest outputs acts. It does not learn, unless it is given a learner.

    Args:
        concepts: The names of the inner concepts, such as `"fear"` for `Concept.fear`.
    """

    encoding: ClassVar[str] = "map-genome"
    hidden: ClassVar[str] = "Concept"
    choice = "softmax"
    temperature = 0.03
    lobe: Lobe = Concept()
    concepts: tuple[str, ...] = attrs.field(default=("A", "B", "C", "D"), converter=as_names)

    def fitted(self, layout: Layout) -> Self:
        size = sum(self.sizes(layout)) + len(self.concepts)
        return self if self.lobes else RecurrentBrain.fitted(attrs.evolve(self, size=size), layout)

    def hidden_lobe(self, size: int) -> LobePlan:
        return LobePlan(self.hidden, self.lobe, names=self.concepts)

    def default_learners(self, layout: Layout) -> tuple[Learner, ...]:
        return ()
