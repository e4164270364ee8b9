"""Hebbian learning: synapses change with the activity at their two ends."""

import math
from typing import Any

import attrs
import numpy as np

from alifekit.core.interfaces import parameter, register, trait
from alifekit.core.primitives import loop, primitive
from alifekit.core.state import MODERATE, UNROLLED, Array, Experience, require
from alifekit.learning.synaptic import SynapticLearner
from alifekit.neurons.wiring import Connection

_CACHED = 500_000  # Synapses at a time, so that all steps on them run in the cache.
_LONG = 512
_FEW = 20  # Of more synapses than this, it pays to skip those that nobody has.


@register("hebbian")
@attrs.frozen
class Hebbian(SynapticLearner):
    """Strengthens a synapse when the neurons at its two ends are active together.

    `post` is the target's new activation, and `pre` is what the source sent to cause it.

    Args:
        rule: `"plain"` is `rate * post * pre`. `"oja"` is `rate * post * (pre - post * weight)`.
            `"polyworld"` is `rate * (post - 0.5) * (pre - 0.5)`, for activations from 0 to 1.
        rate: The size of a step.
        limit: No weight goes beyond plus or minus this.
    """

    rule: str = parameter("oja", "how a weight changes", choices=("plain", "oja", "polyworld"))
    rate: float = trait(0.001, "the size of a step", low=0, per="synapses")
    limit: float = parameter(4.0, "the greatest size of a weight", low=0)

    def learn(self, experience: Experience) -> None:
        for link in self.trained:
            post, pre = self.brain.passes(link)
            if self.rule == "polyworld":
                post, pre = post - np.float32(0.5), pre - np.float32(0.5)
            if np.ndim(self.rate) > 1:
                self._learn_each(link, post, pre)
                continue
            step = post * (self.rate * (link.plan.plasticity / len(post)))
            kept = 1 - (step * post).sum(axis=0) if self.rule == "oja" else None
            weights, mask = self.brain.weights(link), self.brain.mask(link)
            if all(link.shape) and len(experience):
                strengthen(link, weights, mask, step, pre, kept, self.limit)

    def _learn_each(self, link: Connection, post: Array, pre: Array) -> None:
        """The same rules, where each synapse has a rate of its own."""
        weights = self.brain.weights(link)
        product(link, post, pre, self.brain.mask(link), change := np.zeros_like(weights))
        if self.rule == "oja":
            change -= link.spread((post * post).sum(axis=0), pre[0])[0] * weights
        change *= self.for_synapses(link, self.rate) * (link.plan.plasticity / len(post))
        add_change(weights, change, None, self.limit)


def _anyone(flags: Array) -> bool:
    found = np.uint8(0)  # A byte, so that many are tested at once.
    for place in range(np.uint64(len(flags))):
        found = np.uint8(found | np.uint8(flags[place]))
    return bool(found)


@loop(changes="weights", checked=False)
def _strengthen(
    step: Array, pre: Array, kept: Array, weights: Array, exists: Array, limit: np.float32
) -> None:
    for target in range(weights.shape[0]):
        steps, keeps = step[target], kept[target]
        for source in range(weights.shape[1]):
            weight, sent = weights[target, source], pre[source]
            there = exists[min(target, len(exists) - 1), min(source, exists.shape[1] - 1)]
            for row in range(len(weight) if _anyone(there) else 0):
                new = weight[row] * keeps[row] + np.float32(there[row]) * sent[row] * steps[row]
                weight[row] = -limit if new < -limit else limit if new > limit else new


def _is_large_matrix(link: Connection, mask: Any, step: Array, pre: Array, limit: float) -> bool:
    is_plain = link.full and len(step) == 1 and step.dtype == pre.dtype == np.float32
    is_large = math.prod(link.shape) > (UNROLLED if mask is None else _FEW)
    return is_plain and is_large and 0 < limit < MODERATE


def _compiled_strengthen(
    link: Connection, weights: Array, mask: Any, step: Array, pre: Array, kept: Any, limit: float
) -> None:
    if _is_large_matrix(link, mask, step, pre, limit):
        kept = np.ones_like(step[0]) if kept is None else kept
        for factor in (step, pre, kept):  # Else NumPy might warn of an overflow.
            require(abs(factor) < MODERATE)
        exists = np.ones((1, 1, weights.shape[-1]), bool) if mask is None else mask
        _strengthen(step[0], pre[0], kept, weights, exists, np.float32(limit))
    else:
        product(link, step, pre, mask, change := np.zeros_like(weights))
        add_change(weights, change, kept, limit)


@primitive(_compiled_strengthen)
def strengthen(
    link: Connection,
    weights: Array,
    mask: Array | None,
    step: Array,
    pre: Array,
    kept: Array | None,
    limit: float,
) -> None:
    """Makes each weight `weight * kept + step * pre`, within the limit.

    In a large matrix it skips the synapses that nobody has, which among kin are most of them.
    """
    if mask is not None and _is_large_matrix(link, mask, step, pre, limit):
        used = np.logical_or.reduce(mask, axis=-1)
        if not used.all():
            return _strengthen_some(used, weights, mask, step[0], pre[0], kept, limit)
    # NumPy copies rows that are shorter than its buffer, which for long ones only costs time.
    usual = np.setbufsize(_LONG) if weights.shape[-1] >= _LONG else None
    try:
        stride = max(_CACHED // weights[0].size, 1)
        buffer = np.empty((min(stride, len(weights)), *weights.shape[1:]), np.float32)
        for start in range(0, len(weights), stride):
            block = weights[rows := slice(start, start + stride)]
            change = buffer[: len(block)]
            sent = pre if link.full else pre[:, rows]
            product(link, step[:, rows], sent, None if mask is None else mask[rows], change)
            add_change(block, change, None if kept is None else kept[rows], limit)
    finally:
        if usual:
            np.setbufsize(usual)


def _strengthen_some(
    used: Array, weights: Array, mask: Array, step: Array, pre: Array, kept: Any, limit: float
) -> None:
    pairs, stride = np.array(used.nonzero()), max(_CACHED // weights.shape[-1], 1)
    for start in range(0, pairs.shape[1], stride):
        targets, sources = pairs[:, start : start + stride]
        block, change = weights[targets, sources], pre[sources]
        change *= mask[targets, sources]
        change *= step[targets]
        add_change(block, change, None if kept is None else kept[targets], limit)
        weights[targets, sources] = block


def add_change(weights: Array, change: Array, kept: Array | None, limit: float) -> None:
    if kept is not None:
        weights *= kept[:, None] if weights.ndim == 3 else kept
    weights += change
    weights.clip(np.float32(-limit), np.float32(limit), weights)


def product(link: Connection, step: Array, pre: Array, mask: Array | None, out: Array) -> None:
    """Writes `step * pre` for each synapse that exists, summed over the passes."""
    if link.full and len(step) == 1 and mask is not None:
        out[...] = mask.view(np.uint8)  # Faster than multiplying by booleans afterwards.
        out *= pre[0]
        out *= step[0, :, None]
        return
    if len(step) > 1:
        np.einsum("ptn,pfn->tfn", step, pre, out=out)
    else:
        np.multiply(*link.spread(step[0], pre[0]), out=out)
    if mask is not None:
        out *= mask
