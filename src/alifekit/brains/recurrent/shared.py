"""One small recurrent net that judges each direction in turn."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from alifekit.brains.recurrent.graph import GraphView
from alifekit.brains.recurrent.matrix import RecurrentBrain
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Choice, Layout, register
from alifekit.core.parameters import as_names
from alifekit.core.state import Array, Column, Creatures, Individual, some
from alifekit.neurons.wiring import Connection, Wiring


@register("shared-brain")
@attrs.frozen(slots=False, kw_only=True)
class SharedBrain(RecurrentBrain):
    """A `RecurrentBrain` that runs once for each direction, with one set of weights.

    In the pass for north, the input `"north food"` feeds the neuron `"food"`, and the neuron `"go"`
    gives the confidence in the option `"north"`. Inputs that name no direction feed every pass. Any
    other option gets its highest confidence over the passes, and a number gets its mean. Each
    direction keeps its own activations from tick to tick, and learners learn from all passes.

    Args:
        directions: Their names, as the body's inputs and options have them.
    """

    offers: ClassVar[frozenset[str]] = frozenset({"synapses", "clamping"})
    directions: tuple[str, ...] = attrs.field(converter=as_names)

    def folded(self, layout: Layout) -> Layout:
        """The inputs and heads of the small net."""
        inputs = {name: tuple(self._fold(labels)) for name, labels in layout.inputs.items()}
        heads = {
            name: Choice(name, tuple(self._fold(head.labels))) if isinstance(head, Choice) else head
            for name, head in layout.heads.items()
        }
        if (inputs, heads) == (dict(layout.inputs), dict(layout.heads)):
            raise SetupError(f"No input or option of this body names any of {self.directions}.")
        return attrs.evolve(layout, inputs=inputs, heads=heads)

    def fitted(self, layout: Layout) -> Self:
        return super().fitted(self.folded(layout))

    @cached_property
    def wiring(self) -> Wiring:
        lobes = list(zip(self.lobes, map(self.part, self.parts()), strict=True))
        return Wiring(lobes, self.connections, self.varied, self.folded(self.layout))

    def columns(self, layout: Layout) -> Mapping[str, Column]:
        passes = {
            f"passes:{name}": Column(0.0, shape=[self.directions, layer.neurons])
            for name, layer in self.wiring.layers.items()
        }
        return {**super().columns(layout), **passes}

    def think(self, creatures: Creatures, inputs: Mapping[str, Array]) -> Mapping[str, Array]:
        scratch, layers = self.scratch, self.wiring.before_choice
        uniform = not some(self.stored("irregular"))
        passes = {layer.name: self.stored(f"passes:{layer.name}") for layer in layers}
        for name, values in passes.items():
            scratch["before", name] = values.copy()
        for way in range(len(self.directions)):
            for name in passes:
                scratch["delayed", name] = scratch["before", name][way]
            for layer in layers:
                self.stored(layer.column)[...] = passes[layer.name][way]
                given = inputs[layer.sense][self._tables[layer.sense][way]] if layer.sense else None
                passes[layer.name][way] = self._fire(layer, given, creatures, uniform)
        outputs = {}
        for name, head in self.layout.heads.items():
            confidence = passes[name].mean(axis=0)
            if isinstance(head, Choice):
                table = self._tables[name]
                options = range(len(head.options))
                confidence = np.array([passes[name][table == n].max(axis=0) for n in options])
            outputs[name] = self._output(head, confidence)
        return outputs

    def reflect(self, creatures: Creatures) -> None:
        # The lobes' own columns, which viewers and recorders read, show the pass that decided.
        way, everyone = self.deciding(), np.arange(len(creatures))
        for name, layer in self.wiring.layers.items():
            self.stored(layer.column)[...] = self.stored(f"passes:{name}")[way, :, everyone].T

    def deciding(self) -> Array:
        """The pass that was most confident of each creature's first choice, `(n,)`."""
        for name, head in self.layout.heads.items():
            if isinstance(head, Choice):
                meant = self._tables[name][:, :, None] == self.stored(head.column)
                confidence = np.where(meant, self.stored(f"passes:{name}"), -np.inf)
                way: Array = confidence.max(axis=1).argmax(axis=0)
                return way
        return np.zeros(len(self.stored("developed")), np.intp)

    def passes(self, connection: Connection) -> tuple[Array, Array]:
        source = connection.source.name
        delayed = connection.plan.delay
        pre = self.scratch["before", source] if delayed else self.stored(f"passes:{source}")
        return self.stored(f"passes:{connection.target.name}"), pre

    def clamp(self, head: str, rows: Array, outputs: Array, rest: float | Array = 0) -> None:
        if isinstance(self.layout.heads[head], Choice):
            meant = self._tables[head][:, :, None] == outputs
            # "go" was right, if for another direction. Seven lessons against it would drown one.
            outputs = np.where(meant.any(axis=0), meant, rest)
        self.stored(f"passes:{head}")[..., rows] = outputs

    def view(self, individual: Individual) -> "SharedView":
        return SharedView(self, individual)

    @cached_property
    def _tables(self) -> dict[str, Array]:
        """For each sense and head, the body's index of each neuron, `(directions, neurons)`."""
        heads = {name: head.labels for name, head in self.layout.heads.items()}
        groups = {**self.layout.inputs, **heads}
        shape = -1, len(self.directions)
        return {
            name: np.array([*self._fold(labels).values()], np.intp).reshape(shape).T
            for name, labels in groups.items()
        }

    def _fold(self, labels: tuple[str, ...]) -> dict[str, list[int]]:
        """Each folded name, and the index that it stands for in each direction."""
        folded: dict[str, list[int]] = {}
        for index, label in enumerate(labels):
            way, space, rest = label.partition(" ")
            if way not in self.directions:
                name, indices = label, [index] * len(self.directions)
            else:
                siblings = [f"{other}{space}{rest}" for other in self.directions]
                if absent := [sibling for sibling in siblings if sibling not in labels]:
                    raise SetupError(f"This body has {label!r}, but not {absent[0]!r}.")
                name, indices = rest or "go", [*map(labels.index, siblings)]
            if folded.setdefault(name, indices) != indices:
                raise SetupError(f"{name!r} is there both with a direction and without one.")
        return folded


class SharedView(GraphView):
    """One individual's small net, in the pass that decided its last action."""

    def describe(self) -> dict[str, Any]:
        graph, brain = super().describe(), self.plugin
        way = brain.deciding()[self.individual.row]
        for lobe in graph["lobes"]:
            if lobe["taken"] is not None and lobe["taken"] >= 0:
                meant = brain._tables[lobe["name"]][way] == lobe["taken"]
                lobe["taken"] = int(meant.argmax()) if meant.any() else None
        note = f"One net judges every direction. This is its view of {brain.directions[way]}."
        return graph | {"note": note}

    def _sent(self, link: Connection) -> Array:
        if not (link.plan.delay and self._before):
            return super()._sent(link)
        way = self.plugin.deciding()[self.individual.row]
        sent: Array = self._before[f"passes:{link.source.name}"][way]
        return sent
