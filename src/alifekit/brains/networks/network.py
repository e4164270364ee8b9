"""The network brain: named lobes, joined by weights that every individual has for itself."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import attrs
import numpy as np

from alifekit.brains.networks import choosing, imprinting
from alifekit.brains.networks.development import Blueprint
from alifekit.brains.networks.view import NetworkView
from alifekit.core.engine import mount_of
from alifekit.core.errors import NonFiniteError, SetupError
from alifekit.core.interfaces import (
    Brain,
    Choice,
    Head,
    Layout,
    Learner,
    Plugin,
    Readout,
    SavedBrain,
    parameter,
    register,
    trait,
)
from alifekit.core.state import (
    Array,
    Column,
    Creatures,
    Individual,
    every,
    expect_shape,
    one_hot,
    some,
)
from alifekit.learning.qlearning import QLearning
from alifekit.neurons import sparse
from alifekit.neurons.plans import ConnectionPlan, LobePlan
from alifekit.neurons.wiring import Connection, Layer, Wiring


def _tuple(items: Iterable[Any]) -> tuple[Any, ...]:
    return tuple(items)


@register("network")
@attrs.frozen(slots=False)
class NetworkBrain(Brain):
    """Lobes and connections. A genome fills them in, or they can be given here.

    Args:
        lobes: The lobes. Several plans with one name are versions that individuals may have.
        connections: The connections, likewise.
        varied: The lobes and connections in which individuals may differ, or that some may lack.
        choice: How a `Choice` head picks: by `"softmax"`, in `"proportional"` odds, or by
            `"argmax"`, where the first of equal neurons wins.
        temperature: The softmax temperature, in the units of the output neurons.
        noise: The standard deviation of Gaussian noise added to outputs before they are used.
        non_finite: Whether a NaN or infinity in a lobe should `"raise"`, or `"kill"` the creature.
    """

    offers: ClassVar[frozenset[str]] = frozenset({"synapses", "values", "gradients", "clamping"})
    encoding: ClassVar[str] = "strands"

    lobes: tuple[LobePlan, ...] = attrs.field(default=(), converter=_tuple)
    connections: tuple[ConnectionPlan, ...] = attrs.field(default=(), converter=_tuple)
    varied: tuple[str, ...] = attrs.field(default=(), converter=_tuple, kw_only=True)
    choice: str = parameter("softmax", choices=("softmax", "argmax", "proportional"), kw_only=True)
    temperature: float = trait(0.22, "the softmax temperature", low=1e-6)
    noise: float = trait(0.0, "the standard deviation of noise on the outputs", low=0)
    non_finite: str = parameter("raise", choices=("raise", "kill"), kw_only=True)

    def __attrs_post_init__(self) -> None:
        names = [plan.name for plan in (*self.lobes, *self.connections)]  # type: ignore[attr-defined]
        for name in names:
            if names.count(name) > 1 and name not in self.varied:
                raise SetupError(f"The network has two plans named {name!r}.")

    @property
    def needs_genome(self) -> bool:
        return not self.lobes

    @property
    def noisy(self) -> bool:
        """Whether noise is added to the outputs, of some creatures at least."""
        return "noise" in self.heritable or bool(self.noise)

    def unused(self) -> Mapping[str, str]:
        if not any(isinstance(head, Choice) for head in self.layout.heads.values()):
            return dict.fromkeys(("choice", "temperature"), "this body has no choice to make")
        return {} if self.choice == "softmax" else {"temperature": f"the choice is {self.choice}"}

    @cached_property
    def wiring(self) -> Wiring:
        """The plans resolved against the body."""
        lobes = list(zip(self.lobes, map(self.part, self.parts()), strict=True))
        return Wiring(lobes, self.connections, self.varied, self.layout)

    @cached_property
    def _held(self) -> frozenset[str]:
        """The lobes whose neurons a body sets, by columns `held:<lobe>` and `holding:<lobe>`."""
        return frozenset(x for x in self.wiring.layers if f"held:{x}" in mount_of(self).names)

    def parts(self) -> Mapping[str, Plugin]:
        parts: dict[str, Plugin] = {}
        for index, plan in enumerate(self.lobes):
            parts[f"{plan.name}#{index}" if plan.name in parts else plan.name] = plan.lobe
        return parts

    def columns(self, layout: Layout) -> Mapping[str, Column]:
        lobes = [tuple(self.wiring.layers)]
        columns = {
            "developed": Column(False),
            "variant": Column(0, shape=lobes),  # -1 where the individual lacks the lobe.
            "silenced": Column(False, shape=lobes),
            "irregular": Column(False),  # Whether either of those two needs looking at.
        }
        for layer in self.wiring.layers.values():
            columns[layer.column] = Column(0.0, shape=[layer.neurons])
        for connection in self.wiring.connections:
            columns[connection.key] = Column(0.0, shape=connection.axes)
            if connection.sparse:
                columns[f"sources:{connection.key}"] = Column(0, shape=connection.axes)
            if connection.masked:
                columns[f"mask:{connection.key}"] = Column(True, shape=connection.axes)
        return columns

    def default_learners(self, layout: Layout) -> tuple[Learner, ...]:
        outputs = {name for name, head in layout.heads.items() if _is_open(head)}
        trainable = any(
            plan.target in outputs and plan.plastic and not plan.bias_only
            for plan in self.connections
        )
        return (QLearning(),) if trainable else ()

    def view(self, individual: Individual) -> NetworkView:
        return NetworkView(self, individual)

    def export(self, individual: Individual) -> SavedBrain:
        return imprinting.export(self, individual)

    def imprint(self, creatures: Creatures, saved: SavedBrain) -> None:
        imprinting.imprint(self, creatures, saved)

    def readouts(self) -> Mapping[str, list[Readout]]:
        keys = mount_of(self).names
        found: dict[str, list[Readout]] = {"activations": [], "weights": []}
        for name, layer in self.wiring.layers.items():
            found[name] = [Readout(keys[layer.column], [f"{name}.{n}" for n in layer.neurons])]
            found["activations"] += found[name]
        for link in self.wiring.connections:
            names = [f"{source}->{target}" for source, target in link.pairs()]
            readout = Readout(keys[link.key], names, keys.get(f"mask:{link.key}"))
            found.setdefault(link.name, []).append(readout)
            found["weights"].append(readout)
        return found

    def blueprint(self, plans: Sequence[LobePlan | ConnectionPlan] = ()) -> Blueprint:
        """Prepares to build the individuals that have these plans, for use by genomes."""
        return Blueprint(self, plans)

    def draws(self, count: int) -> Array:
        """Even draws from 0 to 1 for `Blueprint.build`, `(synapses, count)`."""
        draws, step = np.empty((self.wiring.synapses, count), np.float32), 2**20 // (count + 1) + 1
        for part in (draws[first : first + step] for first in range(0, len(draws), step)):
            part[...] = self.rng.random(part.shape)  # As doubles, which loops can draw too.
        return draws

    def born(self, creatures: Creatures) -> None:
        if not mount_of(self).kind.founders:  # type: ignore[attr-defined]
            self.blueprint().build_by_default(creatures)
        elif not (developed := creatures.developed).all():
            self.blueprint().build_by_default(creatures[~developed])
        for link in self.wiring.connections:
            if link.sparse:
                self.sources(link)[..., creatures.selector] = sparse.draw(
                    link, len(creatures), self.rng
                )

    # For learners

    def weights(self, connection: Connection) -> Array:
        """The weights themselves, `(to, from, n)` or `(to, n)`. Change them in place."""
        return self.stored(connection.key)

    def mask(self, connection: Connection) -> Array | None:
        """Whether each synapse exists, shaped like the weights; None if everyone has them all."""
        return self.stored(f"mask:{connection.key}") if connection.masked else None

    def sources(self, connection: Connection) -> Array:
        """The neuron that each synapse of a sparse connection reads. A target's must all differ."""
        return self.stored(f"sources:{connection.key}")

    def pre(self, connection: Connection) -> Array:
        """What a connection carried in this tick: `(from, n)`, or if sparse `(to, fan_in, n)`."""
        if connection.plan.delay:
            sent = self.scratch["delayed", connection.source.name]
        else:
            sent = self.stored(connection.source.column)
        if connection.plan.fan_in is None:
            return sent
        if (key := ("gathered", connection.key)) not in (known := self.scratch):
            known[key] = sparse.gather(sent, self.sources(connection))
        return known[key]

    def post(self, connection: Connection) -> Array:
        """The `(to, n)` activations of its target in this tick."""
        return self.stored(connection.target.column)

    def passes(self, connection: Connection) -> tuple[Array, Array]:
        """`post` and `pre` for each time that the net ran in this tick, on a new first axis."""
        return self.post(connection)[None], self.pre(connection)[None]

    def clamp(self, head: str, rows: Array, outputs: Array, rest: float | Array = 0) -> None:
        """Sets an output lobe to `outputs`: for a choice, 1 there and `rest` elsewhere."""
        layer = self.wiring.layers[head]
        if isinstance(layer.head, Choice):
            outputs = np.where(one_hot(outputs, len(layer.neurons)), 1, rest)
        self.stored(layer.column)[:, rows] = outputs

    def values(self, head: str) -> Array:
        """An output lobe's activations in this tick, without bias-only connections and noise."""
        return self.scratch["values", head]

    def taken(self, head: str) -> Array:
        """1 for the option of a `Choice` head that was really taken, `(options, n)`. Read only."""
        if (key := ("taken", head)) not in (known := self.scratch):
            choice = self.layout.heads[head]
            known[key] = one_hot(self.stored(choice.column), len(choice.labels))
        return known[key]

    def score(self, head: str) -> Array:
        """The gradient of this tick's output's log-probability by its lobe, `(to, n)`."""
        layer = self.wiring.layers[head]
        if isinstance(layer.head, Choice) and self.choice == "softmax":
            activations = self.stored(layer.column) + self.scratch.get(("noise", head), 0)
            odds = choosing.softmax_odds(activations, self.temperature)
            score: Array = (self.taken(head) - odds / odds.sum(axis=0)) / self.temperature
            return score
        noise = self.scratch.get(("noise", head), np.zeros_like(self.stored(layer.column)))
        score = noise / np.maximum(np.float32(self.noise) ** 2, np.float32(1e-12))
        return np.asarray(score)

    # The tick

    def think(self, creatures: Creatures, inputs: Mapping[str, Array]) -> Mapping[str, Array]:
        outputs, uniform = {}, not some(self.stored("irregular"))
        for link in self.wiring.delayed:
            self.scratch["delayed", link.source.name] = self.stored(link.source.column).copy()
        for layer in self.wiring.before_choice:
            given = inputs[layer.sense] if layer.sense else None
            activations = self._fire(layer, given, creatures, uniform)
            if layer.head is not None:
                outputs[layer.name] = self._output(layer.head, activations)
        return outputs

    def reflect(self, creatures: Creatures) -> None:
        for layer in self.wiring.after_choice:
            assert layer.follows is not None
            uniform = not some(self.stored("irregular"))
            self._fire(layer, self.taken(layer.follows.name), creatures, uniform)

    def _fire(
        self, layer: Layer, total: Array | None, creatures: Creatures, uniform: bool
    ) -> Array:
        stored = self.stored(layer.column)
        for link in layer.incoming:
            given = link.forward(self.weights(link), self.pre(link))
            total = given if total is None else np.add(given, total, out=given)
        if total is None:
            total = np.zeros(stored.shape, np.float32)
        elif not layer.incoming and not layer.tame:
            total = total.copy()  # A lobe may work in place, and learners read the original.
        if uniform:  # Everyone has the first variant of each lobe, and none is silenced.
            result = layer.variants[0][1].activate(total, stored)
            result = expect_shape(result, stored.shape, f"The lobe {layer.name}")
        else:
            result = self._activate_variants(layer, total, stored)
        if layer.name in self._held:
            held, holding = (self.stored(f"{key}:{layer.name}") for key in ("held", "holding"))
            result = np.where(held, holding, result)
        stored[...] = result
        if not layer.tame and np.may_share_memory(result, stored):
            result = stored.copy()  # The lobe worked in place, and biases are about to be added.
        for link in layer.biases:
            stored += link.forward(self.weights(link), self.pre(link))
        if (layer.incoming or layer.biases or not layer.tame) and not every(np.isfinite(stored)):
            result = self._handle_non_finite(layer, stored, result, creatures)
        if layer.head is not None:
            self.scratch["values", layer.name] = result.astype(np.float32, copy=False)
        return stored

    def _activate_variants(self, layer: Layer, total: Array, previous: Array) -> Array:
        variant = self.stored("variant")[layer.index]
        active = ~self.stored("silenced")[layer.index]
        result = np.zeros_like(total)
        for number, (_, lobe, size) in enumerate(layer.variants):
            values = lobe.activate(total[:size].copy(), previous[:size].copy())
            values = expect_shape(values, result[:size].shape, f"The lobe {layer.name}")
            np.copyto(result[:size], values, where=active & (variant == number))
        return result

    def _handle_non_finite(
        self, layer: Layer, stored: Array, values: Array, creatures: Creatures
    ) -> Array:
        broken = ~np.isfinite(stored).all(axis=0)
        if self.non_finite == "raise":
            row, order = broken.argmax(), [*self.wiring.before_choice, layer]
            first = next(x for x in order if not np.isfinite(self.stored(x.column)[:, row]).all())
            raise NonFiniteError(
                f"The lobe {first.name} of creature {creatures.id[row]} is not finite. "
                "Bound the lobe or lower the learning rate, or use NetworkBrain(non_finite='kill')."
            )
        creatures[broken].kill("non-finite brain")
        stored[:, broken] = 0
        return np.where(broken, np.float32(0), values)

    def _output(self, head: Head, activations: Array) -> Array:
        if self.noisy:
            noise = self.rng.standard_normal(activations.shape, np.float32) * self.noise
            self.scratch["noise", head.name] = noise
            activations = activations + noise
        if not isinstance(head, Choice):
            number: Array = activations[0]
            return number
        if self.choice == "argmax":
            best: Array = activations.argmax(axis=0)
            return best
        if self.choice == "softmax":
            return choosing.draw(choosing.softmax_odds(activations, self.temperature), self.rng)
        return choosing.draw(choosing.proportional_odds(activations), self.rng)


def _is_open(head: Head) -> bool:
    return isinstance(head, Choice) and len(head.options) > 1
