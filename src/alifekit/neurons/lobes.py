"""Lobes: groups of neurons that share one activation rule."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

import attrs
import numpy as np

from alifekit.core.engine import mount_of
from alifekit.core.interfaces import Layout, Plugin, parameter, register, trait
from alifekit.core.state import Array, Column, Creatures


class Lobe(Plugin, ABC):
    """An activation rule for a group of neurons. A `LobeGene` gives it a name and a size.

    In each tick a network sums the weighted inputs of the lobe's neurons, and `activate` says how
    they respond. It also gets their last activations, so it can remember.

    Example:
        ```python
        @attrs.frozen
        class Relu(ak.Lobe):
            def activate(self, inputs, previous):
                return np.maximum(inputs, 0)

        genes = ak.LobeGene("Hidden", Relu(), size=4), ak.ConnectionGene("Vision", "Hidden")
        world = garden.Garden().build(seed=1, genomes=[garden.genome().with_genes(*genes)])
        assert len(world.run(1).creatures[0].brain.activations["Hidden"]) == 4
        ```
    """

    interface: ClassVar[str] = "lobe"

    @abstractmethod
    def activate(self, inputs: Array, previous: Array) -> Array:
        """Returns the new activations. It is called once a tick, and all arrays are `(neurons, n)`.

        Args:
            inputs: The weighted sum over incoming connections, plus the lobe's sense if it has one.
            previous: The last tick's activations: 0 at birth.
        """

    def slope(self, inputs: Array, outputs: Array) -> Array:
        """Returns the derivative of each activation by its input. `brain.fit` needs it."""
        raise NotImplementedError

    @property
    def neurons(self) -> tuple[str, ...]:
        """The names of its neurons, for use in `columns`."""
        names: tuple[str, ...] = mount_of(self).parent.wiring.neurons_of(self)
        return names

    @property
    def creatures(self) -> Creatures:
        """The creatures, with this lobe's own columns, for use in `activate`."""
        creatures: Creatures = mount_of(self).batch()
        return creatures


@register("linear")
@attrs.frozen
class Linear(Lobe):
    """Passes its inputs on unchanged."""

    def activate(self, inputs: Array, previous: Array) -> Array:
        return inputs

    def slope(self, inputs: Array, outputs: Array) -> Array:
        return np.ones_like(inputs)


@register("tanh")
@attrs.frozen
class Tanh(Lobe):
    """Squashes its inputs to between -1 and 1."""

    gain: float = trait(1.0, "the slope at 0", per="neurons")

    def activate(self, inputs: Array, previous: Array) -> Array:
        return np.tanh(self.gain * inputs)

    def slope(self, inputs: Array, outputs: Array) -> Array:
        slope: Array = self.gain * (1 - outputs * outputs)
        return slope


@register("short-term-memory")
@attrs.frozen
class ShortTermMemory(Lobe):
    """A neuron with input adds it to its activation, and the others fade. Inputs are 0 or more.

    Args:
        decay: The share that is left after a tick without input.
        cutoff: A faded activation below this is 0.
        ceiling: The greatest activation. Without one, a synapse that excites the action that feeds
            its neuron grows stronger with each repeat, until nothing else can be chosen.
    """

    decay: float = trait(
        0.5, "the share that is left after a tick without input", low=0, high=1, per="neurons"
    )
    cutoff: float = trait(1.0, "a faded activation below this is 0", low=0, per="neurons")
    ceiling: float | None = parameter(None, "the greatest activation", low=1e-6, type=float)

    def activate(self, inputs: Array, previous: Array) -> Array:
        faded: Array = previous * self.decay
        faded *= faded >= self.cutoff
        np.maximum(faded, previous * (inputs > 0), out=faded)  # np.where is several times slower.
        faded += inputs
        return faded if self.ceiling is None else np.minimum(faded, self.ceiling)


@register("sigmoid")
@attrs.frozen
class Sigmoid(Lobe):
    """Squashes its inputs to between 0 and 1."""

    def activate(self, inputs: Array, previous: Array) -> Array:
        logistic: Array = 0.5 * inputs
        np.tanh(logistic, out=logistic)  # This form cannot overflow.
        logistic *= 0.5
        logistic += 0.5
        return logistic

    def slope(self, inputs: Array, outputs: Array) -> Array:
        slope: Array = outputs * (1 - outputs)
        return slope


@register("logistic")
@attrs.frozen
class Logistic(Lobe):
    """A sigmoid of any steepness and range. By default it is NEAT's, `1 / (1 + exp(-4.9 x))`."""

    gain: float = trait(4.9, "the factor of its inputs", per="neurons")
    low: float = parameter(0.0, "its value for very negative inputs")
    high: float = parameter(1.0, "its value for very positive inputs")

    def activate(self, inputs: Array, previous: Array) -> Array:
        half = (self.high - self.low) / 2
        return np.tanh(0.5 * self.gain * inputs) * half + (self.low + half)

    def slope(self, inputs: Array, outputs: Array) -> Array:
        bent = np.tanh(0.5 * self.gain * inputs)
        slope: Array = (1 - bent * bent) * (self.gain * (self.high - self.low) / 4)
        return slope


@register("threshold")
@attrs.frozen
class Threshold(Lobe):
    """Fires with 1 where its input is above 0, and is else 0."""

    def activate(self, inputs: Array, previous: Array) -> Array:
        return (inputs > 0).astype(np.float32)


@register("constant")
@attrs.frozen
class Constant(Lobe):
    """Is always 1, so that its connections are biases."""

    def activate(self, inputs: Array, previous: Array) -> Array:
        return np.ones_like(inputs)

    def slope(self, inputs: Array, outputs: Array) -> Array:
        return np.zeros_like(inputs)


@register("mixed")
@attrs.frozen
class Mixed(Lobe):
    """Each neuron of each creature has its own function, and its own parameters a, b and c.

    Function 0 is linear, `a x + b`. Function 1 is a sigmoid, `a / (1 + b + exp(-c x))`, in which a
    b below 0 counts as 0. Function 2 is a step: 1 where x is above b, and else 0.
    """

    FUNCTIONS: ClassVar[tuple[str, ...]] = ("linear", "sigmoid", "step")

    def columns(self, layout: Layout) -> Mapping[str, Column]:
        defaults = {"function": 0.0, "a": 1.0, "b": 0.0, "c": 1.0}
        return {name: Column(value, shape=[self.neurons]) for name, value in defaults.items()}

    def activate(self, inputs: Array, previous: Array) -> Array:
        function, a, b, c = self._own()
        sigmoid = a / (1 + np.maximum(b, 0) + np.exp((-c * inputs).clip(-60, 60)))
        other: Array = np.where(function == 1, sigmoid, inputs > b)
        return np.where(function == 0, a * inputs + b, other)

    def slope(self, inputs: Array, outputs: Array) -> Array:
        function, a, b, c = self._own()
        fall = np.exp((-c * inputs).clip(-60, 60))
        sigmoid = outputs * c * fall / (1 + np.maximum(b, 0) + fall)
        return np.where(function == 0, a, np.where(function == 1, sigmoid, 0))

    def _own(self) -> list[Array]:
        rows = self.creatures.selector
        return [self.stored(name)[:, rows] for name in ("function", *"abc")]
