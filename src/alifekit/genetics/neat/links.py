"""NEAT's genes as arrays: how they are numbered, crossed, mutated and compared.

A number follows from a gene's history and from nothing else. An input or output has the hash of its
name, a hidden neuron that of the link that it split, and a link the numbers of its two ends. So one
innovation has one number wherever and whenever it arises, and there is no counter to keep.
"""

import graphlib
import zlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from alifekit.brains.recurrent.graph import BIAS
from alifekit.brains.recurrent.neat import NeatRules
from alifekit.core.state import Array

NAMED = 2**30  # Inputs and outputs have numbers from here, and hidden neurons below.
BIAS_NEURON = f"{BIAS}.0"
Names = tuple[str, ...]
_TRIES = 20  # Attempts to find a place for a new link or neuron.


class Links(NamedTuple):
    """One genome's links, by rising innovation number. Children share the arrays that they can."""

    innovations: Array
    weights: Array
    enabled: Array

    @classmethod
    def of(cls, innovations: Any, weights: Any, enabled: Any) -> "Links":
        """Builds `Links` from parallel arrays, sorted by innovation number."""
        order = (numbers := np.asarray(innovations, np.int64)).argsort()
        others = np.asarray(weights, np.float32), np.asarray(enabled, bool)
        return cls(numbers[order], *(values[order] for values in others))

    @property
    def hidden(self) -> Array:
        """The numbers of the hidden neurons, in rising order."""
        neurons = np.concatenate(ends(self.innovations))
        return np.unique(neurons[neurons < NAMED])

    def plus(self, innovations: Sequence[int], weights: Sequence[float]) -> "Links":
        """Returns a copy with these links added and enabled."""
        new = innovations, weights, [True] * len(weights)
        return self.of(*map(np.append, self, new))


@lru_cache(256)
def numbers(names: Names) -> Array:
    """Returns the neuron number of each named input or output, from a hash of its name."""
    found = np.array([NAMED + zlib.crc32(name.encode()) % NAMED for name in names], np.int64)
    found.setflags(write=False)
    return found


def innovation(source: Any, target: Any) -> Any:
    """The number of the link between two neurons."""
    return source << 31 | target


def ends(innovations: Any) -> tuple[Any, Any]:
    """Splits innovation numbers into the numbers of their source and target neurons."""
    return innovations >> 31, innovations & (2**31 - 1)


def joined(all_links: Sequence[Links]) -> tuple[Array, Links]:
    """The links of many genomes end to end, and the index of the genome that has each."""
    owners = np.arange(len(all_links)).repeat([len(one.weights) for one in all_links])
    return owners, Links(*map(np.concatenate, zip(*all_links, strict=True)))


def allowed(innovations: Array, rules: NeatRules) -> bool:
    """Whether each cycle and chain keeps to the rules. A disabled link counts: it may come back."""
    if rules.recurrent:
        return True
    sources, targets = ends(innovations)
    inner, feeders = (sources < NAMED) & (targets < NAMED), dict[int, list[int]]()
    for source, target in zip(sources[inner].tolist(), targets[inner].tolist(), strict=True):
        feeders.setdefault(target, []).append(source)
    depths: dict[int, int] = {}
    try:
        for neuron in graphlib.TopologicalSorter(feeders).static_order():
            depths[neuron] = 1 + max((depths[one] for one in feeders.get(neuron, ())), default=0)
    except graphlib.CycleError:
        return False
    return max(depths.values(), default=1) <= rules.passes


def crossed(first: Links, second: Links, rules: NeatRules, rng: np.random.Generator) -> Links:
    """Returns the first parent's links. A link that both have takes either parent's weight."""
    if not len(second.weights):
        return first
    there, both = _matches(first.innovations, second.innovations)
    draws = rng.random((2, len(both)))
    weights = np.where(both & (draws[0] < 0.5), second.weights[there], first.weights)
    enabled = first.enabled & (second.enabled[there] | ~both)
    return Links(first.innovations, weights, enabled | (draws[1] >= rules.stay_disabled))


def mutated(
    links: Links, inputs: Names, outputs: Names, rules: NeatRules, rng: np.random.Generator
) -> Links:
    """The links after a birth's mutation: a new neuron, or else a new link, or else weights."""
    add_neuron, add_link, reweight = rng.random(3).tolist()
    if add_neuron < rules.add_neuron:
        return _with_neuron(links, rules, rng)
    if add_link < rules.add_link:
        return _with_link(links, inputs, outputs, rules, rng)
    if reweight >= rules.reweight:
        return links
    chosen, anew = rng.random((2, count := len(links.weights)))
    # Most of Cauchy's nudges are small enough to tune a weight, and some large enough to escape.
    nudged = links.weights + rules.step * rng.standard_cauchy(count)
    weights = np.where(anew < rules.replace, rng.normal(0, rules.spread, count), nudged)
    weights = weights.clip(-rules.limit, rules.limit).astype(np.float32)
    return links._replace(weights=np.where(chosen * count < rules.changes, weights, links.weights))


def new_weights(count: int, rules: NeatRules, rng: np.random.Generator) -> Array:
    """Weights for new links."""
    return rng.normal(0, rules.spread, count).clip(-rules.limit, rules.limit)


def distances(many: Sequence[Links], others: Sequence[Links], rules: NeatRules) -> Array:
    """How far each of `many` is from each of `others`, `(many, others)`."""
    (owners, links), count = joined(many), len(many)
    sizes = np.bincount(owners, minlength=count)
    found = np.empty((count, len(others)))
    for column, other in enumerate(others):
        shared: Array = np.zeros(count)
        gaps = shared
        if len(other.weights):
            there, both = _matches(links.innovations, other.innovations)
            shared = np.bincount(owners, both, count)
            gaps = np.bincount(owners, abs(links.weights - other.weights[there]) * both, count)
        found[:, column] = rules.unmatched * (sizes + len(other.weights) - 2 * shared)
        found[:, column] += rules.difference * gaps / np.maximum(shared, 1)
    return found


def _matches(ours: Array, theirs: Array) -> tuple[Array, Array]:
    """Where each of our innovations is among theirs, and whether it is there at all."""
    there = np.minimum(theirs.searchsorted(ours), len(theirs) - 1)
    return there, theirs[there] == ours


def _with_link(
    links: Links, inputs: Names, outputs: Names, rules: NeatRules, rng: np.random.Generator
) -> Links:
    hidden = links.hidden
    sides = (rng.choice(np.append(numbers(side), hidden), _TRIES) for side in (inputs, outputs))
    for new in innovation(*sides).tolist():
        if new not in links.innovations and allowed(np.append(links.innovations, new), rules):
            return links.plus([new], new_weights(1, rules, rng).tolist())
    return links


def _with_neuron(links: Links, rules: NeatRules, rng: np.random.Generator) -> Links:
    """Splits a link with a new neuron. The link in has weight 1, the link out the old weight.

    A link from the bias is not split, as that would give a neuron that never varies.
    """
    if len(hidden := links.hidden) >= rules.room:
        return links
    bias = numbers((BIAS_NEURON,)).item()
    candidates = links.enabled & (ends(links.innovations)[0] != bias)
    for row in rng.permutation(candidates.nonzero()[0])[:_TRIES].tolist():
        split = links.innovations.item(row)
        # A link that has been enabled again can be split again, by another neuron.
        choices = (zlib.crc32(f"{split} {n}".encode()) % NAMED for n in range(rules.room + 1))
        neuron, (source, target) = next(x for x in choices if x not in hidden), ends(split)
        new = [innovation(source, neuron), innovation(neuron, target)]
        if allowed(np.append(links.innovations, new), rules):
            enabled = links.enabled & (links.innovations != split)
            return links._replace(enabled=enabled).plus(new, [1.0, links.weights.item(row)])
    return links
