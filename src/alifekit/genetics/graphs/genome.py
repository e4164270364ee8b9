"""What the genomes that describe a graph of neurons share."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

import attrs
import numpy as np

from alifekit.brains.networks.network import NetworkBrain
from alifekit.brains.recurrent.cognitive import CognitiveMap
from alifekit.brains.recurrent.matrix import RecurrentBrain
from alifekit.core.interfaces import NON_VIABLE, Brain, DigestGenome
from alifekit.core.state import Array, Creatures, expect_shape
from alifekit.neurons.lobes import Lobe, Sigmoid


class GraphGenome(DigestGenome):
    """A genome that develops into the matrix of a `RecurrentBrain`, for any body.

    Attributes:
        limit: The most neurons that it may develop, the body's inputs and outputs included.
        lobe: The neurons' activation rule, unless `populate` gets a `RecurrentBrain`.
    """

    limit: int
    lobe: ClassVar[Lobe] = Sigmoid()

    @abstractmethod
    def develop(self, inputs: int, outputs: int) -> Array | None:
        """Returns the square `(from, to)` weights, or None if they would pass `limit`.

        Inputs come first, and the last of them is the bias. Then come the outputs, and then the
        hidden neurons. 0 is no link, and links into an input do nothing. Neurons that a small
        matrix leaves out have no links.
        """

    @classmethod
    def design(cls, founders: Sequence[Self], brain: Brain | None) -> Brain:
        if brain is not None and not brain.encoding:
            return brain
        if not isinstance(brain, RecurrentBrain) or isinstance(brain, CognitiveMap):
            options = brain.parameters() if type(brain) is NetworkBrain else {}
            brain = RecurrentBrain(lobe=cls.lobe, **options)
        size = max(brain.size, *(genome.limit for genome in founders))
        return attrs.evolve(brain, size=size, lobes=(), connections=(), varied=())

    def describes(self, brain: Brain) -> bool:
        return isinstance(brain, RecurrentBrain)

    def express(self, genomes: Sequence[Self], newborn: Creatures) -> None:
        if not isinstance(brain := self.brain, RecurrentBrain):
            return
        # With a spare row, one link of all the genomes does not fall on one set of the cache.
        matrices = np.zeros((len(genomes), brain.size + 1, brain.size), np.float32)[:, :-1]
        viable, grown = np.ones(len(genomes), bool), {}
        for row, genome in enumerate(genomes):
            if id(genome) not in grown:
                grown[id(genome)] = genome.develop(brain.inputs, brain.outputs)
            if (matrix := grown[id(genome)]) is None or len(matrix) > brain.size:
                viable[row] = False
            else:
                side, source = len(matrix), f"{type(genome).__name__}.develop"
                matrices[row, :side, :side] = expect_shape(matrix, (side, side), source)
        brain.install(newborn, matrices)
        if not viable.all():
            newborn[~viable].kill(NON_VIABLE)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.digest.hex()[:8]}>"
