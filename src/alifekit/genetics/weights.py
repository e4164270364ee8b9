"""A genome that is one flat vector: the weights of a given network."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np

from alifekit.brains.networks.network import NetworkBrain
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Brain, DigestGenome, expect, parameter, register
from alifekit.core.state import Array, Creatures
from alifekit.io.codec import alike


def _vector(values: Any) -> Array:
    vector = np.array(values, float)
    if vector.ndim != 1 or not (abs(vector) < 1e38).all():
        raise SetupError("Weights are one row of finite numbers.")
    (vector := vector.astype(np.float32)).setflags(write=False)
    return vector


def _network(brain: Any) -> NetworkBrain:
    network = expect(brain, NetworkBrain, "network")
    if network.needs_genome or network.varied or any(one.fan_in for one in network.connections):
        raise SetupError(
            "A vector of weights needs a network that is the same in everyone, with all its lobes "
            "and no sparse connection, such as ak.perceptron gives."
        )
    return network


@register("weight-genome")
@attrs.frozen(slots=False, eq=False, repr=False)
class WeightGenome(DigestGenome):
    """Every weight of a fixed network. Crossover is uniform, and mutation nudges them all.

    Args:
        network: The network, such as `ak.perceptron` gives.
        weights: Connection by connection, and in each, target by target.
        step: The standard deviation of a nudge.
    """

    network: NetworkBrain = attrs.field(converter=_network)
    weights: Array = attrs.field(converter=_vector)
    step: float = parameter(0.1, low=0)

    def __repr__(self) -> str:
        return f"<genome of {len(self.weights):,} weights>"

    @classmethod
    def design(cls, founders: Sequence[Self], brain: Brain | None) -> Brain:
        first = founders[0]
        if not all(alike(genome.network, first.network) for genome in founders):
            raise SetupError("The weight genomes of one population must be for one network.")
        return first.network

    @cached_property
    def _size(self) -> int:
        size: int = self.brain.wiring.synapses
        return size

    def vet(self, genomes: Sequence[Self]) -> None:
        if wrong := {len(genome.weights) for genome in genomes} - {self._size}:
            raise SetupError(
                f"In this body the network has {self._size} weights, not {min(wrong)}."
            )

    def express(self, genomes: Sequence[Self], newborn: Creatures) -> None:
        # A kind that is yet to be added changes the size. If it is wrong then, `vet` says so.
        if genomes and all(len(genome.weights) == self._size for genome in genomes):
            weights = np.stack([genome.weights for genome in genomes], axis=-1)
            self.brain.blueprint().build(newborn, np.array([weights] * 2), np.zeros_like(weights))

    @classmethod
    def recombine(
        cls, firsts: Sequence[Self], seconds: Sequence[Self], rng: np.random.Generator
    ) -> list[Self]:
        return [
            attrs.evolve(
                a, weights=np.where(rng.random(len(a.weights)) < 0.5, a.weights, b.weights)
            )
            for a, b in zip(firsts, seconds, strict=True)
        ]

    @classmethod
    def mutated(cls, genomes: Sequence[Self], rng: np.random.Generator) -> list[Self]:
        return [attrs.evolve(one, weights=rng.normal(one.weights, one.step)) for one in genomes]

    def distance(self, other: Self) -> float:
        """The mean absolute difference between the two genomes' weights."""
        return float(abs(self.weights - other.weights).mean())
