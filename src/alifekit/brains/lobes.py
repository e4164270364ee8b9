"""Lobes: groups of neurons that share one activation rule."""

from abc import ABC, abstractmethod
from typing import ClassVar

import attrs
import numpy as np

from alifekit.core.arrays import Array
from alifekit.core.parameters import trait
from alifekit.core.plugin import Plugin
from alifekit.core.population import Creatures
from alifekit.core.registry import register


class Lobe(Plugin, ABC):
    """An activation rule for a group of neurons. A `LobeGene` gives it a name and a size."""

    interface: ClassVar[str] = "lobe"

    @abstractmethod
    def activate(self, inputs: Array, previous: Array) -> Array:
        """Returns the new activations. It is called once a tick, and all arrays are `(neurons, n)`.

        Args:
            inputs: The weighted sum over incoming connections, plus the lobe's sense if it has one.
            previous: The last tick's activations: 0 at birth.
        """

    @property
    def neurons(self) -> tuple[str, ...]:
        """The names of its neurons, for use in `columns`."""
        names: tuple[str, ...] = self.mount.parent.wiring.neurons_of(self)
        return names

    @property
    def creatures(self) -> Creatures:
        """All creatures, with this lobe's own columns, for use in `activate`."""
        creatures: Creatures = self.mount.kind.batch(mount=self.mount)
        return creatures


@register("linear")
@attrs.frozen
class Linear(Lobe):
    """Passes its inputs on unchanged."""

    def activate(self, inputs: Array, previous: Array) -> Array:
        return inputs


@register("tanh")
@attrs.frozen
class Tanh(Lobe):
    """Squashes its inputs to between -1 and 1."""

    gain: float = trait(1.0, "the slope at 0")

    def activate(self, inputs: Array, previous: Array) -> Array:
        return np.tanh(self.gain * inputs)


@register("short-term-memory")
@attrs.frozen
class ShortTermMemory(Lobe):
    """A neuron with input adds it to its activation, and the others fade. Inputs are 0 or more."""

    decay: float = trait(0.5, "the share that is left after a tick without input", low=0, high=1)
    cutoff: float = trait(1.0, "a faded activation below this is 0", low=0)

    def activate(self, inputs: Array, previous: Array) -> Array:
        faded: Array = previous * self.decay
        faded *= faded >= self.cutoff
        np.maximum(faded, previous * (inputs > 0), out=faded)  # np.where is several times slower.
        faded += inputs
        return faded
