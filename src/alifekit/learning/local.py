"""Rules that change each synapse by what that synapse alone can see."""

from abc import abstractmethod
from typing import Any

import attrs
import numpy as np

from alifekit.core.errors import BatchError
from alifekit.core.state import Array, Experience
from alifekit.learning.synaptic import SynapticLearner
from alifekit.neurons.wiring import Connection


@attrs.frozen(eq=False)
class Synapses:
    """One connection in all creatures. The arrays broadcast against each other.

    Attributes:
        name: The connection's name, `"Source->Target"`.
        pre: What the source neurons sent in this tick, `(1, from, n)`.
        post: The target neurons' activations, `(to, 1, n)`.
        weight: The weights, `(to, from, n)`. In a one-to-one connection all three are `(to, n)`.
            In a sparse one, `pre` and `weight` are `(to, fan_in, n)`.
        reward: This tick's reward over `layout.reward_scale`, `(n,)`.
        creatures: The creatures, with the rule's own columns.
    """

    name: str
    pre: Array
    post: Array
    weight: Array
    reward: Array
    creatures: Any


@attrs.frozen
class LocalRule(SynapticLearner):
    """The base of synapse-by-synapse rules. Define `delta`, and the rest is done for you.

    A local rule changes each weight from what that synapse itself can know: the two neurons that it
    joins, its weight, and the creature's reward.

    Example:
        ```python
        @attrs.frozen
        class Hebb(ak.LocalRule):
            def delta(self, syn):
                return 0.001 * syn.pre * syn.post

        world = ak.GridWorld((8, 8), seed=1)
        (pupil,) = world.populate(garden.Grazer(), count=1, learners=[Hebb()])
        before = pupil.brain.weights["Vision.dirt->Action.eat"]
        world.run(10)
        assert pupil.brain.weights["Vision.dirt->Action.eat"] > before
        ```
    """

    @abstractmethod
    def delta(self, syn: Synapses) -> Array:
        """Returns the change in each weight, in any shape that broadcasts to `syn.weight`."""

    def learn(self, experience: Experience) -> None:
        brain, reward = self.brain, experience.reward / self.layout.reward_scale
        for link in self.trained:
            posts, pres = brain.passes(link)
            for post, pre in zip(posts, pres, strict=True):
                self._apply(link, post, pre, reward, experience, link.plan.plasticity / len(posts))

    def _apply(
        self,
        link: Connection,
        post: Array,
        pre: Array,
        reward: Array,
        experience: Experience,
        scale: float,
    ) -> None:
        weights, mask = self.brain.weights(link), self.brain.mask(link)
        post, pre = link.spread(post, pre)
        arrays = [_read_only(array) for array in (pre, post, weights, reward)]
        change = self.delta(Synapses(link.name, *arrays, experience.creatures))  # type: ignore[call-arg]
        try:
            change = np.broadcast_to(change * scale, weights.shape)
        except (ValueError, TypeError):
            raise BatchError(
                f"{type(self).__name__}.delta must return an array that broadcasts to "
                f"{weights.shape} for {link.name}, not {getattr(change, 'shape', change)}."
            ) from None
        weights += change if mask is None else change * mask


def _read_only(array: Array) -> Array:
    view = array.view()
    view.setflags(write=False)
    return view
