"""One individual's network, by name."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from alifekit.core.interfaces import BrainView, Choice
from alifekit.core.parameters import check_names
from alifekit.core.state import Array, Named
from alifekit.learning.backpropagation import Backpropagation, Fit
from alifekit.learning.demonstrations import Samples
from alifekit.neurons.wiring import Connection, Layer

_MOST_DRAWN = 1500


class Synapse(NamedTuple):
    """One synapse, between two neurons named `"Lobe.neuron"`."""

    source: str
    target: str
    weight: float


class NetworkView(BrainView):
    """The lobes and synapses that one individual has. What it returns are copies."""

    _before: Mapping[str, Array] | None = None

    def since(self, before: Mapping[str, Array] | None) -> Self:
        """Tells `describe` what the brain's weights and activations were before the last tick."""
        vars(self).update(_before=before)
        return self

    @property
    def activations(self) -> Mapping[str, Mapping[str, float]]:
        """Each neuron's activation in the last tick, as `activations["Vision"]["grass"]`."""
        lobes = {}
        for name, layer in self.plugin.wiring.layers.items():
            if neurons := self._neurons(layer):
                values = self._column(layer.column).tolist()
                lobes[name] = Named(f"{name} neuron", dict(zip(neurons, values, strict=False)))
        return Named("lobe", lobes)

    @property
    def weights(self) -> Mapping[str, float]:
        """Each synapse's weight, as `weights["Vision.grass->Action.eat"]`."""
        return Named("synapse", {f"{s.source}->{s.target}": s.weight for s in self.synapses()})

    def synapses(self) -> list[Synapse]:
        """Lists all synapses with their names and weights."""
        found = []
        for link in self.plugin.wiring.connections:
            weights = self._column(link.key).ravel()
            mask = (
                self._column(f"mask:{link.key}").ravel() if link.masked else np.ones(weights.size)
            )
            chosen = self._column(f"sources:{link.key}") if link.sparse else None
            rows = zip(link.pairs(chosen), weights.tolist(), mask, strict=True)
            found += [Synapse(pre, post, weight) for (pre, post), weight, has in rows if has]
        return found

    def fit(self, samples: Samples, **settings: Any) -> Fit:
        """Trains it offline to do what `ak.collect`'s samples did. See `ak.Backpropagation`."""
        check_names(Backpropagation, settings)
        return Backpropagation(**settings).fit(self.individual, samples)

    def silence(self, lobe: str, silent: bool = True) -> None:
        """Holds a lobe's activations at 0 from the next tick on, or lets it work again."""
        layer, row = self.plugin.wiring.layers[lobe], self.individual.row
        self.plugin.stored("silenced")[layer.index, row] = silent
        irregular = self._column("silenced").any() or self._column("variant").any()
        self.plugin.stored("irregular")[row] = irregular
        if silent:
            self.plugin.stored(layer.column)[:, row] = 0

    def describe(self) -> dict[str, Any]:
        """The graph that the viewer draws.

        Returns:
            `"lobes"`, each with `name`, `neurons`, `activations`, `depth` (its column), `colour`,
            `position` and `taken` (the neuron chosen); and `"synapses"` as `(source, target,
            weight, delayed, gave)`, where neurons are numbered straight through the lobes.
            `gave` is what it added to its target in the last tick. Without `since`, that is by the
            present weight, and None for a delayed one.
        """
        wiring, depths = self.plugin.wiring, self._depths()
        lobes: list[dict[str, Any]] = []
        starts, count = {}, 0
        for name, layer in wiring.layers.items():
            if neurons := self._neurons(layer):
                plan = layer.variants[self._column("variant")[layer.index]][0]
                chooses = isinstance(layer.head, Choice)
                lobes.append({
                    "name": name,
                    "neurons": neurons,
                    "activations": self._column(layer.column)[: len(neurons)].tolist(),
                    "depth": depths[name],
                    "colour": plan.colour,
                    "position": plan.position,
                    "taken": int(self._column(layer.head.column)) if chooses else None,
                })  # fmt: skip
                starts[name], count = count, count + len(neurons)
        blocks = [np.zeros((0, 5))]
        for link in wiring.connections:
            weights = self._column(link.key)
            exists = self._column(f"mask:{link.key}") if link.masked else np.ones(weights.shape)
            if len((where := exists.nonzero())[0]):
                sources = self._column(f"sources:{link.key}")[where] if link.sparse else where[-1]
                ends = sources + starts[link.source.name], where[0] + starts[link.target.name]
                delays = np.full(len(where[0]), link.plan.delay)
                gave = (self._before or {}).get(link.key, weights)[where] * self._sent(link)[
                    sources
                ]
                blocks.append(np.stack([*ends, weights[where], delays, gave], axis=1))
        table, note = np.concatenate(blocks), None
        if len(table) > _MOST_DRAWN:
            note = f"The strongest {_MOST_DRAWN:,} of {len(table):,} synapses are drawn."
            table = table[np.abs(table[:, 2]).argpartition(-_MOST_DRAWN)[-_MOST_DRAWN:]]
        synapses = [
            (int(a), int(b), weight, bool(late), None if math.isnan(gave) else gave)
            for a, b, weight, late, gave in table.tolist()
        ]
        return {"lobes": lobes, "synapses": synapses, "note": note, "exact": bool(self._before)}

    def _sent(self, link: Connection) -> Array:
        """What a connection's source sent along it in the last tick."""
        now = self._column(link.source.column)
        if not link.plan.delay:
            return now
        return self._before[link.source.column] if self._before else np.full(len(now), np.nan)

    def _depths(self) -> dict[str, int]:
        """Each lobe's column: inputs first, outputs last, and the rest after what feeds them."""
        wiring, depths = self.plugin.wiring, dict[str, int]()
        for layer in (*wiring.before_choice, *wiring.after_choice):
            feeders = [depths[link.source.name] for link in layer.incoming if not link.plan.delay]
            is_input = layer.sense or layer.follows or not layer.incoming
            depths[layer.name] = 0 if is_input else 1 + max(feeders, default=0)
        last = 1 + max(depths.values())
        return {name: last if wiring.layers[name].head else depth for name, depth in depths.items()}

    def __str__(self) -> str:
        lines = [repr(self)]
        for lobe, neurons in self.activations.items():
            lines.append(f"  {lobe}: " + ", ".join(f"{k} {v:.3g}" for k, v in neurons.items()))
        tables: dict[str, dict[str, dict[str, str]]] = {}
        for source, target, weight in self.synapses():
            (pre_lobe, _, pre), (post_lobe, _, post) = source.partition("."), target.partition(".")
            rows = tables.setdefault(f"{pre_lobe}->{post_lobe}", {})
            rows.setdefault(pre, {})[post] = f"{weight:.3f}"
        for name, rows in tables.items():
            targets = list({post: None for row in rows.values() for post in row})
            first, width = max(map(len, [name, *rows])), max(8, *map(len, targets)) + 1
            lines += ["", f"  {name:{first}}" + "".join(f"{post:>{width}}" for post in targets)]
            for pre, row in rows.items():
                cells = "".join(f"{row.get(post, ''):>{width}}" for post in targets)
                lines.append(f"  {pre:{first}}{cells}".rstrip())
        return "\n".join(lines)

    def _column(self, name: str) -> Array:
        values: Array = self.plugin.stored(name)[..., self.individual.row]
        return values

    def _neurons(self, layer: Layer) -> tuple[str, ...]:
        variant = self._column("variant")[layer.index]
        return () if variant < 0 else layer.neurons[: layer.variants[variant][2]]
