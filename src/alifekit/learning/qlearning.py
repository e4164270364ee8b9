"""Q(λ) on the connections into an output lobe."""

from collections.abc import Mapping
from typing import ClassVar

import attrs
import numpy as np

from alifekit.brains.wiring import Connection
from alifekit.core.arrays import Array, one_hot
from alifekit.core.columns import Column
from alifekit.core.events import Experience
from alifekit.core.layout import ACTION, Choice, Layout
from alifekit.core.parameters import parameter, trait
from alifekit.core.registry import register
from alifekit.learning.synaptic import SynapticLearner

_FLUSH_EVERY, _FLUSH_BELOW = 8, 1e-12  # Arithmetic on denormal floats is many times slower.


@register("q")
@attrs.frozen
class QLearning(SynapticLearner):
    """Learns each action's value by temporal differences, with eligibility traces.

    With values `Q`, their maximum `V` and reward `r` over `layout.reward_scale`, the error is
    `r + discount * V' - Q(a) - gap * (V - Q(a))`, where `V'` is the next tick's, or 0 after death.
    The step is divided by the squared norm of the inputs, so `rate` is the share of the error that
    one step removes. `gap=0, caution=1` is the textbook rule.

    Args:
        rate: The share of a positive error that one step removes.
        discount: How much the next tick's value counts.
        trace: λ: how much of an error also reaches the tick before.
        gap: How much further a poor action's value is pushed below the best one's. Wider gaps are
            harder for noise to bridge (advantage learning; Bellemare and others, 2016).
        caution: The rate for a negative error, as a share of `rate`. Below 1, bad luck is forgiven
            (hysteretic learning; Matignon and others, 2007).
        head: The `Choice` head whose lobe holds the values.
    """

    needs: ClassVar[frozenset[str]] = frozenset({"synapses", "values"})

    rate: float = trait(0.45, "the share of an error that one step removes", low=0, high=1)
    discount: float = trait(0.92, "how much the next tick's value counts", low=0, high=1)
    trace: float = trait(0.15, "how much of an error reaches the tick before", low=0, high=1)
    gap: float = trait(0.96, "how far poor actions are pushed below the best", low=0, high=1)
    caution: float = trait(0.7, "the rate for bad news, as a share of rate", low=0, high=1)
    head: str = parameter(ACTION, "the head whose values it learns")

    def can_train(self, connection: Connection) -> bool:
        return connection.target.name == self.head

    def objection(self) -> str | None:
        if not isinstance(self.layout.heads.get(self.head), Choice):
            return f"the body has no Choice head named {self.head!r}"
        return super().objection()

    def columns(self, layout: Layout) -> Mapping[str, Column]:
        traces = {f"trace:{link.key}": Column(0.0, shape=link.axes) for link in self.trained}
        return {"error": Column(0.0), **traces}

    def learn(self, experience: Experience) -> None:
        # The last tick's error lacked only V', which is this tick's V. Finishing it here saves
        # sensing and thinking twice in every tick.
        brain, creatures = self.brain, experience.creatures
        values = brain.values(self.head)
        best = values.max(axis=0)
        step = self._step(creatures.error + self.discount * best)
        taken = one_hot(getattr(creatures, self.head.lower()), len(values))
        value = np.einsum("an,an->n", values, taken)
        error = experience.reward * (1 / self.layout.reward_scale) - value
        error -= self.gap * (best - value)
        creatures.error = error

        shares = taken / self._norm(taken)
        decay = self.discount * self.trace
        flush = self.world.tick % _FLUSH_EVERY == 0
        traces = [getattr(creatures, f"trace:{link.key}") for link in self.trained]
        for link, trace in zip(self.trained, traces, strict=True):
            weights, scratch = brain.weights(link), trace * step
            weights += scratch
            trace *= decay
            post, pre = link.spread(shares, self._pre(link))
            np.multiply(post, pre, out=scratch)
            if (mask := brain.mask(link)) is not None:
                scratch *= mask
            trace += scratch
            if flush:  # Adding and taking away a number rounds off all that is far smaller.
                trace += _FLUSH_BELOW
                trace -= _FLUSH_BELOW

        if self.mount.kind.doomed:  # type: ignore[attr-defined]
            rows = experience.terminal.nonzero()[0]
            last = self._step(error)[rows]
            for link, trace in zip(self.trained, traces, strict=True):
                brain.weights(link)[..., rows] += last * trace[..., rows]

    def _step(self, error: Array) -> Array:
        # caution <= 1, so the maximum scales only the negative errors.
        step: Array = self.rate * np.maximum(error, self.caution * error)
        return step

    def _pre(self, link: Connection) -> Array:
        pre: Array = self.brain.pre(link)
        return pre if link.plan.plasticity == 1 else pre * link.plan.plasticity

    def _norm(self, taken: Array) -> Array:
        """The squared norm of the inputs to the neuron of the action taken, `(n,)`."""
        norm = np.full(taken.shape[1], 1e-6, np.float32)
        for link in self.trained:
            pre, mask = self.brain.pre(link), self.brain.mask(link)
            if link.full and mask is None:
                squares = np.einsum("fn,fn->n", pre, pre)
            else:
                reach = link.forward(np.float32(1) if mask is None else mask, pre * pre)  # type: ignore[arg-type]
                squares = np.einsum("an,an->n", reach, taken)
            norm += squares if link.plan.plasticity == 1 else squares * link.plan.plasticity
        return norm
