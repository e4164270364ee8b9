"""Ways to choose parents by fitness."""

import math
from abc import ABC, abstractmethod
from typing import ClassVar

import attrs
import numpy as np

from alifekit.core.interfaces import Plugin, parameter, register
from alifekit.core.state import Array, expect_shape


class Selection(Plugin, ABC):
    """Chooses the parents of the next generation.

    It sees only the scores, and names who breeds, with repeats. The more it favours the best, the
    faster `evolve` climbs and the sooner it runs out of variation.

    Example:
        ```python
        @attrs.frozen
        class Drift(ak.Selection):  # The control: scores count for nothing.
            def choose(self, fitness, count, rng):
                return rng.integers(len(fitness), size=count)

        run = ak.evolve(garden.Garden(), 2, seed=1, size=6, ticks=10, selection=Drift())
        assert len(run.mean_fitness) == 2
        ```
    """

    interface: ClassVar[str] = "selection"

    @abstractmethod
    def choose(self, fitness: Array, count: int, rng: np.random.Generator) -> Array:
        """Returns `count` indices into the `(n,)` fitnesses, with repeats."""


def chosen_by(selection: Selection, fitness: Array, count: int, rng: np.random.Generator) -> Array:
    """Returns the indices of the parents that a selection chooses, after checking their shape."""
    source = f"{type(selection).__name__}.choose"
    return expect_shape(selection.choose(fitness, count, rng), (count,), source) % len(fitness)


def ranking(fitness: Array, rng: np.random.Generator) -> Array:
    """The indices from the fittest to the least fit, with ties in random order."""
    return np.lexsort((rng.random(len(fitness)), -fitness))


@register("truncation")
@attrs.frozen
class Truncation(Selection):
    """Draws evenly from the best share of the population."""

    share: float = parameter(0.25, "the share that may breed", low=1e-9, high=1)

    def choose(self, fitness: Array, count: int, rng: np.random.Generator) -> Array:
        best = max(math.ceil(round(self.share * len(fitness), 9)), 1)
        return rng.choice(ranking(fitness, rng)[:best], count)


@register("tournament")
@attrs.frozen
class Tournament(Selection):
    """Takes the fittest of a few drawn at random, with replacement. The first drawn wins a tie."""

    size: int = parameter(3, "how many are drawn", low=1, high=1000)

    def choose(self, fitness: Array, count: int, rng: np.random.Generator) -> Array:
        drawn = rng.integers(len(fitness), size=(count, self.size))
        winners: Array = drawn[np.arange(count), fitness[drawn].argmax(axis=1)]
        return winners


@register("proportional")
@attrs.frozen
class Proportional(Selection):
    """Draws in proportion to fitness. If any is negative, all are first raised to make it 0."""

    def choose(self, fitness: Array, count: int, rng: np.random.Generator) -> Array:
        odds = fitness - min(fitness.min(), 0)
        return rng.choice(len(odds), count, p=odds / odds.sum() if odds.any() else None)
