"""Short-term and long-term weights, and synapses that migrate, after the game Creatures."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import attrs
import numpy as np

import alifekit as ak
from alifekit.core.state import is_large

_CACHED = 60_000  # Synapses at a time, so that all steps on them run in the cache.
_SURVEY = 16  # Ticks between two looks for weak synapses.


@ak.register("forgetting")
@attrs.frozen
class Forgetting(ak.SynapticLearner):
    """Each weight relaxes toward a long-term weight, which creeps toward it.

    What another learner does once mostly fades, and what it repeats is kept. Of one change, the
    share `creep / (relax + creep)` stays.

    Args:
        relax: The share of the gap that the weight closes in a tick.
        creep: The share that the long-term weight closes.
        weak: In a sparse connection, a synapse whose weight is nearer to 0 than this is weak.
        patience: One that stays weak for this many ticks dies. A new one, with a weight from the
            connection's starting range, joins its target to another source.
    """

    shares = True
    relax: float = ak.trait(0.01, "how fast a weight returns to the long-term one", low=0, high=0.5)
    creep: float = ak.trait(0.001, "how fast the long-term weight follows it", low=0, high=0.5)
    weak: float = ak.trait(0.05, "a sparse synapse nearer to 0 than this is weak", low=0)
    patience: float = ak.trait(200, "the ticks after which a weak one moves", low=1)
    fresh = ak.Column(True)
    migrations = ak.Column(0)

    def columns(self, layout: ak.Layout) -> Mapping[str, ak.Column]:
        columns = {f"long:{link.key}": ak.Column(0.0, shape=link.axes) for link in self.trained}
        for link in self.trained:
            if link.sparse:
                columns[f"weak:{link.key}"] = ak.Column(0.0, shape=link.axes)
        return columns

    def update(self, creatures: ak.Creatures) -> None:
        # Not in `born`, because a saved brain is put into a newborn after that.
        if len(rows := creatures.fresh.nonzero()[0]):
            for link in self.trained:
                self.stored(f"long:{link.key}")[..., rows] = self.brain.weights(link)[..., rows]
            creatures.fresh = False

    def export(self, individual: ak.Individual) -> Mapping[str, float]:
        """The long-term weights, by synapse."""
        row, found = individual.row, dict[str, float]()
        for link in () if self.stored("fresh")[row] else self.trained:
            long = self.stored(f"long:{link.key}")[..., row].ravel().astype(str)
            found |= zip(self._names(link, row), map(float, long), strict=True)
        return {name: found[name] for name in individual.brain.weights if name in found}

    def imprint(self, creatures: ak.Creatures, contents: Mapping[str, float]) -> None:
        for name, weight in contents.items():
            if isinstance(weight, bool) or not isinstance(weight, Real) or not abs(weight) < 1e38:
                raise ak.SetupError(f"The long-term weight of {name} must be a finite number.")
        for link in self.trained if len(rows := creatures.rows) else ():
            given = [contents.get(name, np.nan) for name in self._names(link, rows[0])]
            long, short = np.reshape(given, (*link.shape, 1)), self.brain.weights(link)[..., rows]
            self.stored(f"long:{link.key}")[..., rows] = np.where(np.isnan(long), short, long)
        creatures.fresh = False

    def _names(self, link: Any, row: int) -> list[str]:
        sources = self.brain.sources(link)[..., row] if link.sparse else None
        return [f"{source}->{target}" for source, target in link.pairs(sources)]

    def learn(self, experience: ak.Experience) -> None:
        surveying = self.world.tick % _SURVEY == _SURVEY - 1
        for link in self.trained:
            short, long = self.brain.weights(link), self.stored(f"long:{link.key}")
            stride = max(_CACHED * len(short) // short.size if is_large(short) else len(short), 1)
            for start in range(0, len(short), stride):
                now, kept = short[start : start + stride], long[start : start + stride]
                gap = kept - now
                now += self.relax * gap
                gap *= self.creep
                kept -= gap
            if surveying and link.sparse:
                self._migrate(link, short, long)

    def _migrate(self, link: Any, short: ak.Array, long: ak.Array) -> None:
        waited, sources = self.stored(f"weak:{link.key}"), self.brain.sources(link)
        waited += _SURVEY
        waited *= np.abs(short) < self.weak
        due = waited >= self.patience
        # Slot by slot, so that two synapses of one neuron cannot pick the same source.
        for slot in range(link.plan.fan_in):
            targets, rows = due[:, slot].nonzero()
            picks = self.rng.integers(len(link.source.neurons), size=len(rows))
            free = (sources[targets, :, rows] != picks[:, None]).all(axis=1)
            moved = targets[free], slot, rows[free]
            sources[moved], waited[moved] = picks[free], 0
            short[moved] = long[moved] = self.rng.uniform(link.plan.low, link.plan.high, free.sum())
            self.stored("migrations")[...] += np.bincount(rows[free], minlength=short.shape[-1])
