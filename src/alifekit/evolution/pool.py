"""One population's genomes, from one generation to the next."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.state import Array
from alifekit.evolution.selection import chosen_by, ranking
from alifekit.evolution.settings import Settings
from alifekit.evolution.speciation import Species, Taxonomy
from alifekit.evolution.trials import Probe

_SAVED = ("fitness", "mean_fitness", "best_fitness", "parents", "probed", "births")


class GenePool:
    """What an `Evolution` knows of one population.

    Attributes:
        genomes: The generation that was tried last or, before any trial, the first.
        fitness: Their scores, `(size,)`.
        parents: Where their parents were in the generation before, or -1, `(2, size)`.
        probes: By name, functions that give a list of plain values for a batch at its trial's end.
        probed: What each gave for the `genomes`, in the first life of each.
        mean_fitness: The mean score of each generation so far.
        best_fitness: The highest score of each.
        births: How many children there have been.
    """

    def __init__(self, name: str, settings: Settings, genomes: list[Any]) -> None:
        self.name, self.settings, self.genomes = name, settings, genomes
        self.fitness: Array = np.zeros(0)
        self.parents: Array = np.full((2, settings.size), -1)
        self.probes: dict[str, Probe] = {}
        self.probed: dict[str, list[Any]] = {}
        self.mean_fitness: list[float] = []
        self.best_fitness: list[float] = []
        self.births, self._taxonomy = 0, Taxonomy()

    @property
    def best(self) -> Any:
        """The fittest genome of the last trial."""
        if not self.mean_fitness:
            raise SetupError("No generation has been tried yet. Call run() first.")
        return self.genomes[int(self.fitness.argmax())]

    @property
    def species(self) -> tuple[Species, ...]:
        """The species of the last evaluated generation. Without speciation there are none."""
        return self._taxonomy.species

    def ranked(self) -> list[Any]:
        """The genomes, from the fittest down if they have been tried."""
        order = np.argsort(-self.fitness, kind="stable")
        return [self.genomes[row] for row in order] or self.genomes

    def bred(self, rng: np.random.Generator) -> tuple[list[Any], Array, int]:
        """The next generation to try, their parents, and how many of them are new."""
        settings, fitness = self.settings, self.fitness
        if not self.mean_fitness:
            return self.genomes, self.parents, 0
        kept = ranking(fitness, rng)[: settings.elite]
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
        return genomes, np.c_[[kept, np.full(len(kept), -1)], pairs], len(firsts)

    def classified(self, genomes: list[Any], fitness: Array, rng: np.random.Generator) -> Taxonomy:
        """Sorts a newly evaluated generation into species, without changing the pool."""
        speciation = self.settings.speciation
        return (
            speciation.classify(self._taxonomy, genomes, fitness, rng) if speciation else Taxonomy()
        )

    def enter(
        self,
        bred: tuple[list[Any], Array, int],
        fitness: Array,
        probed: dict[str, list[Any]],
        taxonomy: Taxonomy,
    ) -> None:
        """Makes an evaluated generation the current one, and records its fitness."""
        self.genomes, self.parents, births = bred
        self.fitness, self.probed, self._taxonomy = fitness, probed, taxonomy
        self.births += births
        # New lists, so that one that was read earlier stays as it was.
        self.mean_fitness = [*self.mean_fitness, float(fitness.mean())]
        self.best_fitness = [*self.best_fitness, float(fitness.max())]

    def state(self) -> dict[str, Any]:
        """Returns the pool's evolving state, including its species, for a checkpoint."""
        species, *rest = self._taxonomy
        taxonomy = [*map(tuple, species)], *rest
        return {name: getattr(self, name) for name in _SAVED} | {"taxonomy": taxonomy}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Restores the pool from a checkpoint's state, as `state` returned it."""
        vars(self).update({name: state[name] for name in _SAVED})
        species, *rest = state["taxonomy"]
        self._taxonomy = Taxonomy(tuple(Species(*one) for one in species), *rest)
