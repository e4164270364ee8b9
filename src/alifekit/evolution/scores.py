"""Scores of a whole generation, which selection then uses in place of fitness."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import attrs
import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Plugin, parameter, register
from alifekit.core.state import Array

_DISTANCES = 2**20  # How many are worked out at a time.


class Score(Plugin, ABC):
    """Scores the genomes of a generation against each other, and perhaps against the past.

    Selection, the elite and species then go by these scores, while `best` and `best_fitness` still
    go by fitness. What it has to remember is its state, which checkpoints hold.

    Attributes:
        measures: What it gets where the evolution has no `measures`.

    Example:
        ```python
        @attrs.frozen
        class Progress(ak.Score):  # Only what beats the last generation's mean counts.
            def scores(self, fitness, measures, state, rng):
                return np.maximum(fitness - (state or 0), 0), fitness.mean()

        run = ak.evolve(garden.Garden(), 2, seed=1, size=6, ticks=10, score=Progress())
        assert run.scores.min() >= 0
        ```
    """

    interface: ClassVar[str] = "score"
    measures: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def scores(
        self, fitness: Array, measures: Array, state: Any, rng: np.random.Generator
    ) -> tuple[Array, Any]:
        """Returns the `(n,)` scores, of which the higher are better, and its next state.

        Args:
            fitness: Each genome's fitness, `(n,)`.
            measures: Each genome's measures, `(n, measures)`, with NaN where one is not defined.
            state: The plain data that it returned last, or None at first. It must not be changed.
            rng: The stream to draw from.
        """

    def check_measures(self, measures: int) -> None:
        """Hook: may refuse to work with this many measures."""


def ranks(values: Array) -> Array:
    """Each value's rank, from 1 for the lowest. Equal values get the mean of their ranks."""
    _, kinds, counts = np.unique(values, return_inverse=True, return_counts=True)
    means: Array = counts.cumsum() - (counts - 1) / 2
    return means.take(kinds)


@register("rank")
@attrs.frozen
class Rank(Score):
    """The rank of a genome's fitness, so that its scale and its outliers do not matter."""

    def scores(
        self, fitness: Array, measures: Array, state: Any, rng: np.random.Generator
    ) -> tuple[Array, None]:
        return ranks(fitness), None


@register("pareto")
@attrs.frozen
class Pareto(Score):
    """Several objectives at once, in the order of NSGA-II (Deb and others, 2002).

    The objectives are the fitness and each measure, and higher is better in all. One genome
    dominates another if it is no worse in any and better in one. Those whom none dominates come
    first, then those whom only they dominate, and so on. Within such a front, those with the most
    room around them come first. The scores are the ranks in that order. A measure that is not
    defined for a genome, as a share of nothing is not, counts as the worst in that objective.
    """

    def check_measures(self, measures: int) -> None:
        if not measures:
            raise SetupError("Pareto needs a second objective. Give one or more measures.")

    def scores(
        self, fitness: Array, measures: Array, state: Any, rng: np.random.Generator
    ) -> tuple[Array, None]:
        objectives = np.column_stack([fitness, *map(_finite, measures.T)])
        fronts, room = _fronts(objectives), np.zeros(len(fitness))
        for front in range(fronts.max() + 1):
            members = (fronts == front).nonzero()[0]
            room[members] = _crowding_distances(objectives[members])
        return ranks(ranks(room) - fronts * len(fitness)), None


def _finite(values: Array) -> Array:
    """Puts NaN below all the finite values, and the infinities at their ends."""
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if len(finite) else (0, 0)
    gap = (high - low) / len(values) or abs(high) + 1
    return np.nan_to_num(values, nan=low - gap, neginf=low - gap, posinf=high + gap)


def _fronts(objectives: Array) -> Array:
    """The number of each row's front, from 0 for those that no other dominates."""
    points, places = np.unique(objectives, axis=0, return_inverse=True)
    fronts, columns = np.zeros(len(points), np.int64), points.T.copy()
    for row in reversed(range(len(points))):  # They are sorted, so only later ones can dominate it.
        better = (columns[:, row + 1 :] >= columns[:, row, None]).all(axis=0)
        fronts[row] = fronts[row + 1 :].max(initial=-1, where=better) + 1
    return fronts.take(places.ravel())


def _crowding_distances(objectives: Array) -> Array:
    """The gap between each row's two neighbours, as a share of the range, summed over columns."""
    distances = np.zeros(len(objectives))
    for values in objectives.T:
        if span := np.ptp(values):
            order = values.argsort(kind="stable")
            distances[order[1:-1]] += (values[order[2:]] - values[order[:-2]]) / span
            distances[order[[0, -1]]] = np.inf
    return distances


@register("novelty")
@attrs.frozen(kw_only=True)
class Novelty(Score):
    """How unlike any other a genome's behaviour is: Lehman and Stanley's novelty search (2011).

    A behaviour is a genome's measures, by default its final position. Its novelty is the mean
    Euclidean distance to the nearest others, in this generation or in an archive of earlier ones.
    Fitness counts for nothing. The state is that archive, `(behaviours, measures)`.

    Args:
        neighbours: How many of the nearest count.
        archived: The probability that a behaviour joins the archive.
        room: The most that the archive holds. Beyond that, random ones leave it.
    """

    measures: ClassVar[tuple[str, ...]] = ("position",)
    neighbours: int = parameter(15, low=1)
    archived: float = parameter(0.02, low=0, high=1)
    room: int = parameter(5000, low=0)

    def scores(
        self, fitness: Array, measures: Array, state: Any, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        if not (defined := np.isfinite(measures).all(axis=0)).all():
            raise SetupError(
                f"Measure number {defined.argmin() + 1} is not a finite number for every genome, "
                "as a share of nothing is not. Novelty needs measures that always are."
            )
        archive = measures[:0] if state is None else state
        known, novelty = np.concatenate([measures, archive]), np.zeros(len(measures))
        count, step = min(self.neighbours, len(known) - 1), max(_DISTANCES // len(known), 1)
        for start in range(0, len(measures) * bool(count), step):
            pairs = zip(measures[start : start + step].T, known.T, strict=True)
            squares: Any = sum(np.subtract.outer(ours, all_) ** 2 for ours, all_ in pairs)
            # The nearest of all is itself. They are sorted so that all processors add them alike.
            nearest = np.sort(np.partition(squares, count)[:, : count + 1])
            novelty[start : start + step] = np.sqrt(nearest).sum(axis=1) / count
        archive = np.concatenate([archive, measures[rng.random(len(measures)) < self.archived]])
        if len(archive) > self.room:
            archive = archive[np.sort(rng.choice(len(archive), self.room, replace=False))]
        return novelty, archive
