"""One population's genomes, from one generation to the next."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from alifekit.core.errors import PluginError, SetupError
from alifekit.core.state import Array, expect_shape
from alifekit.evolution.lives import Marks, Probe
from alifekit.evolution.selection import chosen_by, ranking
from alifekit.evolution.settings import Settings
from alifekit.evolution.speciation import Species, Taxonomy

_SAVED = ("fitness", "measures", "scores", "score_state", "parents", "probed", "births")
_SAVED += ("viable", "mean_fitness", "best_fitness", "spread", "census")  # type: ignore[assignment]
SPREAD = ("worst", "lower_quartile", "median", "upper_quartile")


class Brood(NamedTuple):
    """A generation that is yet to be tried: its genomes, their parents, and how many are new."""

    genomes: list[Any]
    parents: Array
    births: int


class Verdict(NamedTuple):
    """What a pool makes of a generation's marks."""

    marks: Marks
    scores: Array
    score_state: Any
    taxonomy: Taxonomy


class GenePool:
    """What an `Evolution` knows of one population.

    Attributes:
        genomes: The generation that was tried last or, before any trial, the first.
        fitness: Their fitness, `(size,)`.
        measures: Their measures, `(size, measures)`.
        viable: Whether each could develop, `(size,)`.
        scores: What selection goes by, `(size,)`. Without a `Score`, that is their fitness.
        score_state: What the `Score` remembers, such as an archive of behaviours.
        parents: Where their parents were in the generation before, or -1, `(2, size)`.
        probes: By name, functions that give a list of plain values for a batch at its trial's end.
        probed: What each gave for the `genomes`, in the first life of each.
        mean_fitness: The mean fitness of each generation so far.
        best_fitness: The highest fitness of each.
        spread: The worst, the lower quartile, the median and the upper quartile of each.
        census: For each, the number and the size of each of its species, end to end.
        births: How many children there have been.
        widths: How many numbers each measure has that may have several.
    """

    def __init__(self, name: str, settings: Settings, genomes: list[Any]) -> None:
        self.name, self.settings, self.genomes = name, settings, genomes
        self.fitness: Array = np.zeros(0)
        self.measures: Array = np.zeros((0, 0))
        self.viable: Array = np.zeros(0, bool)
        self.scores, self.score_state = self.fitness, None
        self.parents: Array = np.full((2, settings.size), -1)
        self.probes: dict[str, Probe] = {}
        self.probed: Mapping[str, list[Any]] = {}
        self.mean_fitness: list[float] = []
        self.best_fitness: list[float] = []
        self.spread: list[list[float]] = []
        self.census: list[list[int]] = []
        self.widths: Mapping[str, int] = {}
        self.births, self._taxonomy = 0, Taxonomy()

    @property
    def best(self) -> Any:
        """The fittest genome of the last trial."""
        if not self.mean_fitness:
            raise SetupError("No generation has been tried yet. Call run() first.")
        return self.genomes[self.order[0]]

    @property
    def order(self) -> Array:
        """The rows of the last trial's genomes, from the fittest down to those not viable."""
        return np.lexsort((-self.fitness, ~self.viable))

    @property
    def named_measures(self) -> dict[str, Array]:
        """Each column of `measures` by its name, or by its number if not all have names."""
        names = [
            name if width == 1 else f"{name} {number + 1}"
            for name in self.settings.measured
            if isinstance(name, str)
            for width in [self.widths.get(name.removeprefix("-"), 1)]
            for number in range(width)
        ]
        if len(names) != self.measures.shape[1]:
            names = [f"measure {number + 1}" for number in range(self.measures.shape[1])]
        return dict(zip(names, self.measures.T, strict=True))

    @property
    def species(self) -> tuple[Species, ...]:
        """The species of the last evaluated generation. Without speciation there are none."""
        return self._taxonomy.species

    def ranked(self) -> list[Any]:
        """The genomes, from the fittest down if they have been tried."""
        return [self.genomes[row] for row in self.order] or self.genomes

    def bred(self, rng: np.random.Generator) -> Brood:
        """The next generation to try."""
        settings, fitness = self.settings, self.scores
        if not self.mean_fitness:
            return Brood(self.genomes, self.parents, 0)
        order = ranking(fitness, rng)
        kept = order[np.argsort(~self.viable[order], kind="stable")[: settings.elite]]
        if settings.speciation:
            terms = kept, settings.selection, settings.sexual, rng
            kept, pairs = settings.speciation.parents(self._taxonomy, fitness, *terms)
        else:
            pairs, sides = np.full((2, settings.size - len(kept)), -1), 1 + settings.sexual
            chosen = chosen_by(settings.selection, fitness, pairs[:sides].size, rng)
            pairs[:sides] = chosen.reshape(sides, -1)
        pairs = pairs[:, np.argsort(pairs[1] < 0, kind="stable")]
        firsts, seconds = (
            [self.genomes[row] for row in side if row >= 0] for side in pairs.tolist()
        )
        genomes, offspring = [self.genomes[row] for row in kept], type(self.genomes[0]).offspring
        if seconds:
            genomes += offspring(firsts[: len(seconds)], seconds, rng)
        if alone := firsts[len(seconds) :]:
            genomes += offspring(alone, None, rng)
        return Brood(
            genomes, np.concatenate([[kept, np.full(len(kept), -1)], pairs], 1), len(firsts)
        )

    def judged(self, brood: Brood, marks: Marks, rng: np.random.Generator) -> Verdict:
        """Scores a generation that has been tried, and sorts it into species. Nothing changes."""
        settings, scores, state, taxonomy = self.settings, marks.fitness, None, Taxonomy()
        if settings.score is not None:
            scores, state = self._scored(marks, rng)
        if settings.speciation is not None:
            terms = brood.genomes, scores, rng, settings.score is None
            taxonomy = settings.speciation.classify(self._taxonomy, *terms)
        return Verdict(marks, scores, state, taxonomy)

    def enter(self, brood: Brood, verdict: Verdict) -> None:
        """Makes a generation the current one, and records its fitness."""
        self.genomes, self.parents, births = brood
        marks, self.scores, self.score_state, self._taxonomy = verdict
        self.fitness, self.measures, self.viable, self.probed = marks
        self.births += births
        # New lists, so that one that was read earlier stays as it was.
        self.mean_fitness = [*self.mean_fitness, float(self.fitness.mean())]
        self.best_fitness = [*self.best_fitness, float(self.fitness.max())]
        self.spread.append(np.quantile(self.fitness, (0, 0.25, 0.5, 0.75)).tolist())
        self.census.append([x for one in self.species for x in (one.number, len(one.members))])

    def state(self) -> dict[str, Any]:
        """Returns the pool's evolving state, including its species, for a checkpoint."""
        species, *rest = self._taxonomy
        state = {name: getattr(self, name) for name in _SAVED}
        return state | {
            "taxonomy": ([*map(tuple, species)], *rest),
            "spread": np.array(self.spread),
        }

    def restore(self, state: Mapping[str, Any]) -> None:
        """Restores the pool from a checkpoint's state, as `state` returned it."""
        vars(self).update({name: state[name] for name in _SAVED}, spread=state["spread"].tolist())
        species, *rest = state["taxonomy"]
        self._taxonomy = Taxonomy(tuple(Species(*one) for one in species), *rest)

    def _scored(self, marks: Marks, rng: np.random.Generator) -> tuple[Array, Any]:
        """A genome that could not develop gets the worst score of its generation."""
        score, known, width = self.settings.score, marks.viable, marks.measures.shape[1]
        assert score is not None
        if not known.any():
            return np.zeros(len(known)), self.score_state
        score.check_measures(width)
        if self.score_state is not None and (before := self.measures.shape[1]) not in (0, width):
            raise SetupError(
                f"{type(score).__name__} has had {before} measures for each genome, and now there "
                f"are {width}."
            )
        source = f"{type(score).__name__}.scores"
        given = marks.fitness[known], marks.measures[known], self.score_state, rng
        if type(found := score.scores(*given)) is not tuple or len(found) != 2:
            raise PluginError(f"{source} must return the scores and its state, which may be None.")
        values = expect_shape(found[0], (len(given[0]),), source)
        if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
            raise PluginError(f"{source} must give each genome a finite number.")
        (scores := np.full(len(known), float(values.min())))[known] = values
        state = found[1]  # A dict is all that a checkpoint keeps of any mapping.
        return scores, dict(state) if isinstance(state, Mapping) else state
