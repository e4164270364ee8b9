"""Q(λ) on the connections into an output lobe."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import attrs
import numpy as np

from alifekit.core.interfaces import ACTION, Choice, Layout, parameter, register, trait
from alifekit.core.primitives import loop, primitive
from alifekit.core.state import MODERATE, Array, Column, Creatures, Experience, is_large, require
from alifekit.learning.synaptic import SynapticLearner
from alifekit.neurons.wiring import Connection

_EXPLORE = 0.1
_FLUSH_EVERY, _FLUSH_BELOW = 8, 1e-12  # Arithmetic on denormal floats is many times slower.

_FEW = 32  # A last update of more synapses than this is a loop.


@register("q")
@attrs.frozen
class QLearning(SynapticLearner):
    """Learns each action's value by temporal differences: Q(λ).

    With values `Q`, their maximum `V` and reward `r` over `layout.reward_scale`, the error is
    `r + discount * V' - Q(a) - gap * (V - Q(a))`, where `V'` is the next tick's, or 0 after death.
    The step is divided by the squared norm of the inputs, so that a rate is the share of the error
    that one step removes. `gap=0, caution=1, mature=1, habituation=0` is the textbook rule.

    Args:
        rate: The rate at birth.
        discount: How much the next tick's value counts.
        trace: λ: how much of an error also reaches the tick before. 0 is the fastest to run.
        gap: How much further a poor action's value is pushed below the best one's. Wider gaps are
            harder for noise to bridge (advantage learning; Bellemare and others, 2016).
        caution: The rate for a negative error, as a share of that for a positive one. Below 1, bad
            luck is partly forgiven (hysteretic learning; Matignon and others, 2007).
        mature: The share of `rate` that is left in old age.
        youth: The age at which the rate is half way there.
        head: The `Choice` head whose lobe holds the values.
        explore: The chance of a random action in each tick. By default it is 0.1 in a brain that
            would never explore, because it takes the highest output without noise, and else 0.
        habituation: An input that is always 1 gets `1 / (1 + habituation)` of the share of a step
            that a new one gets. So what is seldom seen takes the credit, and not the background.
        recovery: How fast that wears off, as a share in each tick.
        shock: A negative error `e` raises the rate of that step by `shock * e**2` times `rate`, up
            to `rate` itself. So the old still learn when a food turns bad.
    """

    needs: ClassVar[frozenset[str]] = frozenset({"synapses", "values"})

    rate: float = trait(0.9, "the share of an error that one step removes", low=0, high=1)
    discount: float = trait(0.89, "how much the next tick's value counts", low=0, high=1)
    trace: float = trait(0.0, "how much of an error reaches the tick before", low=0, high=1)
    gap: float = trait(0.995, "how far poor actions are pushed below the best", low=0, high=1)
    caution: float = trait(0.6, "the share of the rate that bad news gets", low=0, high=1)
    mature: float = trait(0.01, "the share of the rate left in old age", low=0, high=1)
    youth: float = trait(440.0, "the age at which the rate is half way there", low=1)
    head: str = parameter(ACTION, "the head whose values it learns")
    explore: float | None = parameter(
        None, "the chance of a random action", low=0, high=1, type=float, kw_only=True
    )
    habituation: float = trait(2.0, "how much less a constant input learns", low=0)
    recovery: float = trait(0.003, "how fast that wears off", low=1e-6, high=1)
    shock: float = trait(0.2, "how far a large loss brings back the rate of youth", low=0)

    def unused(self) -> Mapping[str, str]:
        return {} if self._has("habituation") else {"recovery": "habituation is 0"}

    def guide(self, creatures: Creatures, inputs: Mapping[str, Array]) -> Mapping[str, Array]:
        if (chance := self.explore) is None:
            chance = _EXPLORE * (self.brain.choice == "argmax" and not self.brain.noisy)
        if not chance:
            return {}
        head, draws = self.layout.heads[self.head], self.rng.random(len(creatures))
        anything = (draws * (len(head.labels) / chance)).astype(np.intp)
        chosen = getattr(creatures, head.column)
        return {self.head: np.where(anything < len(head.labels), anything, chosen)}

    def can_train(self, connection: Connection) -> bool:
        return connection.target.name == self.head

    def objection(self) -> str | None:
        if not isinstance(self.layout.heads.get(self.head), Choice):
            return f"the body has no Choice head named {self.head!r}"
        return super().objection()

    def columns(self, layout: Layout) -> Mapping[str, Column]:
        # The last tick's eligibility is the outer product of `share` and `pre`.
        # Only what is older needs a whole trace.
        columns = {
            "error": Column(0.0),
            "share": Column(0.0, shape=[layout.heads[self.head].labels]),
        }
        for link in self.trained:
            columns[f"pre:{link.key}"] = Column(0.0, shape=link.pre_axes)
            if self._has("habituation"):
                columns[f"novelty:{link.key}"] = Column(1.0, shape=link.pre_axes)
            if self._has("trace"):
                columns[f"trace:{link.key}"] = Column(0.0, shape=link.axes)
        return columns

    def learn(self, experience: Experience) -> None:
        # The last tick's error lacked only V', which is this tick's V. Finishing it here saves
        # sensing and thinking twice in every tick.
        brain, own = self.brain, self.stored
        values, taken = brain.values(self.head), brain.taken(self.head)
        best = np.maximum.reduce(values)
        error = own("error")
        error += self.discount * best
        self._update(self._step(error, own("age")))

        np.multiply(own("reward"), 1 / self.layout.reward_scale, out=error)
        value = np.add.reduce(values * taken)
        value -= best
        value *= 1 - self.gap
        value += best
        error -= value
        self._remember(taken)

    def _has(self, name: str) -> bool:
        """Whether a parameter is above 0, or could be in some creature."""
        return name in self.heritable or bool(getattr(self, name))

    def _step(self, error: Array, age: Array) -> Array:
        rate = age.astype(np.float32)
        rate += self.youth
        np.divide(self.rate * (1 - self.mature) * self.youth, rate, out=rate)
        rate += self.rate * self.mature
        if self._has("shock"):
            loss = np.minimum(error, 0)
            loss *= loss
            loss *= self.rate * self.shock
            rate += loss
            np.minimum(rate, self.rate, out=rate)
        step: Array = self.caution * error
        np.maximum(step, error, out=step)  # caution <= 1, so only negative errors are scaled.
        step *= rate
        return step

    def _update(self, step: Array) -> None:
        brain, own = self.brain, self.stored
        traced = self._has("trace")
        shares = own("share") if traced else own("share") * step
        for link in self.trained:
            weights, pre = brain.weights(link), own(f"pre:{link.key}")
            if is_large(weights) and link.full and not (traced or link.masked):
                for row, share in zip(weights, shares, strict=True):
                    row += pre * share
                continue
            change = np.multiply(*link.spread(shares, pre))
            if link.masked:
                change *= brain.mask(link)
            if traced:
                trace = own(f"trace:{link.key}")
                trace += change
                np.multiply(trace, step, out=change)
                trace *= self.discount * self.trace
                if self.world.tick % _FLUSH_EVERY == 0:
                    trace[np.abs(trace) < _FLUSH_BELOW] = 0
            weights += change

    def _remember(self, taken: Array) -> None:
        brain, own = self.brain, self.stored
        norm: Any = 1e-6
        for link in self.trained:
            pre = brain.pre(link)
            scaled = np.multiply(pre, link.plan.plasticity, out=own(f"pre:{link.key}"))
            if self._has("habituation"):
                novelty, wear = own(f"novelty:{link.key}"), pre * pre
                wear *= self.habituation * self.recovery
                wear += 1 + self.recovery
                novelty += self.recovery
                novelty /= wear
                scaled *= novelty
            squares = scaled * pre
            if (mask := brain.mask(link)) is not None:
                norm += np.add.reduce(link.forward(mask, squares) * taken)
            elif link.sparse:
                norm += np.add.reduce(squares.sum(axis=1) * taken)
            else:
                norm += np.add.reduce(squares if link.full else squares * taken)
        np.multiply(taken, np.reciprocal(norm), out=own("share"))

    def died(self, creatures: Creatures) -> None:
        """Makes the last update, for which there is no next tick."""
        brain, own, rows = self.brain, self.stored, creatures.rows
        shares, step = own("share")[:, rows], self._step(own("error")[rows], own("age")[rows])
        for link in self.trained:
            trace = own(f"trace:{link.key}") if self._has("trace") else None
            given = own(f"pre:{link.key}"), brain.mask(link), trace, brain.weights(link)
            _last_update(link, rows, shares, step, *given)


@loop(changes="weights", checked=False)
def _add_last(
    rows: Array,
    shares: Array,
    step: Array,
    pre: Array,
    exists: Array,
    trace: Array,
    has: tuple[bool, bool],
    weights: Array,
) -> None:
    for one, row in enumerate(rows):
        for target in range(weights.shape[0]):
            for source in range(weights.shape[1]):
                change = shares[target, one] * pre[source, row]
                change *= np.float32(exists[target, source, row] != 0) if has[0] else np.float32(1)
                change = change + trace[target, source, row] if has[1] else change
                weights[target, source, row] += step[one] * change


def _compiled_last(
    link: Connection,
    rows: Array,
    shares: Array,
    step: Array,
    pre: Array,
    mask: Any,
    trace: Any,
    weights: Array,
) -> None:
    if not (link.full and math.prod(link.shape) > _FEW and step.dtype == np.float32):
        return _last_update.__wrapped__(link, rows, shares, step, pre, mask, trace, weights)  # type: ignore[attr-defined, no-any-return]
    require(abs(step) < MODERATE**0.5)
    none, has = np.zeros((1, 1, 1), np.float32), (mask is not None, trace is not None)
    _add_last(
        np.array(rows),
        shares,
        step,
        pre,
        none if mask is None else mask,
        none if trace is None else trace,
        has,
        weights,
    )


@primitive(_compiled_last)
def _last_update(
    link: Connection,
    rows: Array,
    shares: Array,
    step: Array,
    pre: Array,
    mask: Any,
    trace: Any,
    weights: Array,
) -> None:
    change = np.multiply(*link.spread(shares, pre[..., rows]))
    if mask is not None:
        change *= mask[..., rows]
    if trace is not None:
        change += trace[..., rows]
    weights[..., rows] += step * change
