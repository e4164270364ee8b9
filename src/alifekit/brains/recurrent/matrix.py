"""A network in which any neuron may link to any other, as a matrix says."""

from typing import ClassVar, Self

import attrs

from alifekit.brains.recurrent.graph import BIAS, MAX_NEURONS, GraphBrain
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Layout, Learner, parameter, register
from alifekit.learning.hebbian import Hebbian
from alifekit.neurons.lobes import Constant, Lobe, Sigmoid
from alifekit.neurons.plans import ConnectionPlan, LobePlan


@register("recurrent-brain")
@attrs.frozen(slots=False, kw_only=True)
class RecurrentBrain(GraphBrain):
    """A directed graph of neurons, with cycles and self-loops, that a `GraphGenome` describes.

    The neurons are the body's inputs, a bias that is always 1, the outputs, and then the hidden
    ones. All fire at once: each reads this tick's inputs, and the others as they were a tick ago.

    Args:
        lobe: The activation rule of the output and hidden neurons.
        size: How many neurons there is room for, inputs included. The founders' genomes set it.
    """

    encoding: ClassVar[str] = "direct-genome"
    unsettable: ClassVar[tuple[str, ...]] = ("size",)
    choice = "argmax"
    lobe: Lobe = Sigmoid()
    size: int = parameter(0, "room for this many neurons", low=0, high=MAX_NEURONS, kw_only=True)

    def fitted(self, layout: Layout) -> Self:
        if self.lobes:
            return self
        inputs, outputs = self.sizes(layout)
        if (hidden := self.size - inputs - outputs) < 0:
            raise SetupError(
                f"This body needs {inputs} inputs, the bias included, and {outputs} outputs, but "
                f"its genomes have room for only {self.size} neurons."
            )
        senses = [*map(LobePlan, layout.inputs), LobePlan(BIAS, Constant(), size=1)]
        neurons = [LobePlan(name, self.lobe) for name in layout.heads]
        neurons += [self.hidden_lobe(hidden)] if hidden else []
        links = [
            ConnectionPlan(source.name, target.name, delay=int(source in neurons))
            for target in neurons
            for source in senses + neurons
        ]
        varied = [link.name for link in links]
        return attrs.evolve(self, lobes=senses + neurons, connections=links, varied=varied)

    def hidden_lobe(self, size: int) -> LobePlan:
        """The plan of the hidden neurons."""
        return LobePlan(self.hidden, self.lobe, size=size)

    def default_learners(self, layout: Layout) -> tuple[Learner, ...]:
        return (Hebbian(),)
