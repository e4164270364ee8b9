"""Seeing what things look like, and not what they are."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

import alifekit as ak


@ak.register("features")
@attrs.frozen
class Features(ak.Sense):
    """Some columns of the thing ahead, such as its colour and size, with noise.

    A first value, `something`, is 1 if anything is there. A feature that it lacks is 0 and noise.

    Args:
        features: The columns' names.
        noise: The standard deviation of the noise, which is new in every tick.
        name: The sense's name.
    """

    needs_cells = True
    features: tuple[str, ...] = attrs.field(converter=ak.as_names)
    noise: float = ak.trait(0.1, "the standard deviation of the noise", low=0)
    name: str = "Features"

    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        return "something", *self.features

    def columns(self, layout: ak.Layout) -> Mapping[str, ak.Column]:
        return {f"{self.name}_noise": ak.Column(0.0, shape=[self.features])}

    def update(self, creatures: ak.Creatures) -> None:
        # Drawn here, so that an observer who asks the senses again draws nothing.
        noise = self.rng.standard_normal((len(self.features), len(creatures)), np.float32)
        setattr(creatures, f"{self.name}_noise", noise * self.noise)

    def sense(self, creatures: ak.Creatures) -> ak.Array:
        space = ak.CellSpace.of(self.world)
        ahead = space.ahead(creatures)
        seen = np.ones((1 + len(self.features), len(creatures)), np.float32)
        for row, feature in enumerate(self.features, 1):
            seen[row] = space.column_at(ahead, feature)
        seen[1:] += getattr(creatures, f"{self.name}_noise")
        seen *= space.kind_at(ahead) != 0
        return seen
