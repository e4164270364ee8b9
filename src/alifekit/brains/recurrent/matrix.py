"""A network in which any neuron may link to any other, as a matrix says."""

from functools import cached_property
from itertools import accumulate
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from alifekit.brains.networks.network import NetworkBrain
from alifekit.brains.networks.view import NetworkView
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Layout, Learner, SavedBrain, parameter, register
from alifekit.core.state import Array, Creatures, Individual
from alifekit.learning.hebbian import Hebbian
from alifekit.neurons.lobes import Constant, Lobe, Sigmoid
from alifekit.neurons.plans import ConnectionPlan, LobePlan

BIAS = "Bias"
MAX_NEURONS = 1024


@register("recurrent-brain")
@attrs.frozen(slots=False, kw_only=True)
class RecurrentBrain(NetworkBrain):
    """A directed graph of neurons, with cycles and self-loops, that a `GraphGenome` describes.

    The neurons are the body's inputs, a bias that is always 1, the outputs, and then the hidden
    ones. All fire at once: each reads this tick's inputs, and the others as they were a tick ago.

    Args:
        lobe: The activation rule of the output and hidden neurons.
        size: How many neurons there is room for, inputs included. The founders' genomes set it.
    """

    encoding: ClassVar[str] = "direct-genome"
    positional: ClassVar[bool] = True
    hidden: ClassVar[str] = "Hidden"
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

    def sizes(self, layout: Layout) -> tuple[int, int]:
        """How many input and output neurons it has in a body."""
        outputs = sum(len(head.labels) for head in layout.heads.values())
        return 1 + sum(map(len, layout.inputs.values())), outputs

    def hidden_lobe(self, size: int) -> LobePlan:
        """The plan of the hidden neurons."""
        return LobePlan(self.hidden, self.lobe, size=size)

    def default_learners(self, layout: Layout) -> tuple[Learner, ...]:
        return (Hebbian(),)

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Each lobe's rows and columns in a matrix."""
        sizes = {name: len(layer.neurons) for name, layer in self.wiring.layers.items()}
        ends = zip(sizes.items(), accumulate(sizes.values()), strict=True)
        return {name: slice(end - size, end) for (name, size), end in ends}

    @property
    def inputs(self) -> int:
        """How many input neurons it has. The last is the bias."""
        return int(self.spans[BIAS].stop)

    @property
    def outputs(self) -> int:
        """How many output neurons it has."""
        return sum(len(self.wiring.layers[name].neurons) for name in self.layout.heads)

    def install(self, newborn: Creatures, matrices: Array) -> None:
        """Gives each newborn a graph: `(n, from, to)` weights, where 0 is no link."""
        rows = newborn.selector
        for link in self.wiring.connections:
            block = matrices[:, self.spans[link.source.name], self.spans[link.target.name]].T
            self.weights(link)[..., rows] = block
            self.stored(f"mask:{link.key}")[..., rows] = block != 0
        self.stored("developed")[rows] = True

    def export(self, individual: Individual) -> SavedBrain:
        # With room for every link, so that it can replace a brain of any other shape.
        return SavedBrain(individual.own_copy(self), super().export(individual).contents)

    def view(self, individual: Individual) -> "RecurrentView":
        return RecurrentView(self, individual)


class RecurrentView(NetworkView):
    """One individual's graph."""

    @property
    def matrix(self) -> Array:
        """The present weights, `(from, to)`, in the order of a genome's matrix."""
        brain = self.plugin
        matrix = np.zeros((max(span.stop for span in brain.spans.values()),) * 2, np.float32)
        for link in brain.wiring.connections:
            ends = brain.spans[link.source.name], brain.spans[link.target.name]
            matrix[ends] = self._column(link.key).T
        return matrix

    def describe(self) -> dict[str, Any]:
        """The graph, without the hidden neurons that are only padding."""
        graph, span = super().describe(), self.plugin.spans.get(self.plugin.hidden)
        if span is None:
            return graph
        linked = {end for synapse in graph["synapses"] for end in synapse[:2] if end >= span.start}
        kept, hidden = sorted(linked), graph["lobes"].pop()
        for key in ("neurons", "activations"):
            hidden[key] = [hidden[key][neuron - span.start] for neuron in kept]
        graph["lobes"] += [hidden] if kept else []
        new = {old: span.start + rank for rank, old in enumerate(kept)}
        graph["synapses"] = [(new.get(a, a), new.get(b, b), *c) for a, b, *c in graph["synapses"]]
        return graph
