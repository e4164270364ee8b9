"""What the networks share whose links a genome gives as a matrix."""

from functools import cached_property
from itertools import accumulate
from typing import Any, ClassVar

import attrs
import numpy as np

from alifekit.brains.networks.network import NetworkBrain
from alifekit.brains.networks.view import NetworkView
from alifekit.core.interfaces import Layout, SavedBrain
from alifekit.core.state import Array, Creatures, Individual

BIAS = "Bias"
MAX_NEURONS = 1024


@attrs.frozen(slots=False, kw_only=True)
class GraphBrain(NetworkBrain):
    """Its lobes are the body's inputs, a bias, the outputs, and then room for hidden neurons."""

    positional: ClassVar[bool] = True
    hidden: ClassVar[str] = "Hidden"

    def sizes(self, layout: Layout) -> tuple[int, int]:
        """How many input and output neurons it has in a body."""
        outputs = sum(len(head.labels) for head in layout.heads.values())
        return 1 + sum(map(len, layout.inputs.values())), outputs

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
        rows, weights = newborn.selector, matrices.T
        for link in self.wiring.connections:
            block = self.spans[link.target.name], self.spans[link.source.name]
            (stored := self.weights(link))[..., rows] = weights[block]
            self.stored(f"mask:{link.key}")[..., rows] = stored[..., rows] != 0
        self.stored("developed")[rows] = True

    def export(self, individual: Individual) -> SavedBrain:
        # With room for every link, so that it can replace a brain of any other shape.
        return SavedBrain(individual.own_copy(self), super().export(individual).contents)

    def view(self, individual: Individual) -> "GraphView":
        return GraphView(self, individual)


class GraphView(NetworkView):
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
