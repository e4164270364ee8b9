"""Species of similar genomes, each of which breeds within itself and shares its fitness."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import attrs
import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Genome, Plugin, parameter, register
from alifekit.core.state import Array
from alifekit.evolution.selection import Selection, chosen_by, ranking

_USUAL_COUNT, _SPARED = 8, 2


class Species(NamedTuple):
    """One species in one generation.

    Attributes:
        number: It keeps this for as long as it lasts, and no other ever has it.
        members: Their places among the generation's genomes.
        representative: The member with which the next generation is compared.
        record: The best fitness that it has ever had.
        stagnant: The generations since then.
    """

    number: int
    members: Array
    representative: Any
    record: float
    stagnant: int


class Taxonomy(NamedTuple):
    """A generation's species, and how many there have ever been."""

    species: tuple[Species, ...] = ()
    founded: int = 0


@register("speciation")
@attrs.frozen(kw_only=True)
class Speciation(Plugin):
    """Shelters new forms until they have had time to improve, as NEAT does.

    Each genome joins the oldest species whose representative is near enough, or else founds
    one. A species gets children in proportion to its members' mean fitness, so none can take
    over by numbers alone. The evolution's `selection` then chooses parents within it. It works for
    any genome that has a `distance`.

    Args:
        threshold: The distance below which two genomes are of one species.
        count: Or else, about how many species there are to be, on any scale: 8 by default.
        stagnation: After this many generations without a record, a species has no children, unless
            it is one of the best two.
        champion: The best of a species with more members than this goes on unchanged.
        clones: The share of children that have one parent, in a sexual evolution.
        hybrids: The share of the rest whose second parent may be of any species.
    """

    interface: ClassVar[str] = "speciation"
    threshold: float | None = parameter(None, low=1e-12, type=float)
    count: int | None = parameter(None, low=1, high=10_000, type=int)
    stagnation: int = parameter(15, low=1)
    champion: int = parameter(5, low=0)
    clones: float = parameter(0.25, low=0, high=1)
    hybrids: float = parameter(0.001, low=0, high=1)

    def __attrs_post_init__(self) -> None:
        if self.threshold is not None and self.count is not None:
            raise SetupError("Give a threshold or a count of species, not both.")

    def group(self, genomes: Sequence[Genome]) -> Array:
        """Sorts any genomes, such as a world's, into species: a number for each, from 0."""
        genomes = list(genomes)
        if not genomes:
            return np.zeros(0, np.intp)
        return _grouped(genomes, [], self._threshold(genomes))

    def classify(
        self,
        old: Taxonomy,
        genomes: Sequence[Genome],
        fitness: Array,
        rng: np.random.Generator,
        records: bool = True,
    ) -> Taxonomy:
        """The species of a generation that has been tried, given those of the one before.

        Without `records`, `fitness` cannot be compared between generations, and none is stagnant.
        """
        threshold = self._threshold(genomes)
        labels = _grouped(genomes, [one.representative for one in old.species], threshold)
        species, founded = [], old.founded
        for label in np.unique(labels).tolist():
            members = (labels == label).nonzero()[0]
            best = float(fitness[members].max())
            new = Species(founded, members, genomes[rng.choice(members)], best, 0)
            if label >= len(old.species):
                founded += 1
            elif best > (was := old.species[label]).record or not records:
                new = new._replace(number=was.number)
            else:
                new = new._replace(number=was.number, record=was.record, stagnant=was.stagnant + 1)
            species.append(new)
        return Taxonomy(tuple(species), founded)

    def parents(
        self,
        taxonomy: Taxonomy,
        fitness: Array,
        elite: Array,
        selection: Selection,
        sexual: bool,
        rng: np.random.Generator,
    ) -> tuple[Array, Array]:
        """Plans the next generation.

        Returns:
            Those who go on unchanged, the `elite` among them. And each child's parents, `(2, n)`:
            the fitter first, and -1 for the second of a clone.
        """
        kept, pairs = elite.tolist(), [np.zeros((2, 0), np.intp)]
        quotas = self._quotas(taxonomy.species, fitness, len(fitness) - len(kept), rng)
        for (_, members, *_), quota in zip(taxonomy.species, quotas.tolist(), strict=True):
            champion = members.item(ranking(fitness[members], rng)[0])
            if quota and len(members) > self.champion and champion not in kept:
                kept.append(champion)
                quota -= 1
            if quota:
                pairs.append(
                    members[chosen_by(selection, fitness[members], 2 * quota, rng)].reshape(2, -1)
                )
        both = np.concatenate(pairs, axis=1)
        lone, hybrid = rng.random(both.shape) < [[self.clones if sexual else 1], [self.hybrids]]
        both[1] = np.where(hybrid, rng.permutation(both[0]), both[1])
        both = np.where(~lone & (fitness[both[1]] > fitness[both[0]]), both[::-1], both)
        both[1, lone] = -1
        return np.array(kept, np.intp), both

    def _quotas(
        self, species: Sequence[Species], fitness: Array, places: int, rng: np.random.Generator
    ) -> Array:
        """Each species' places in the next generation, within 1 of its exact share."""
        bests = np.array([fitness[one.members].max() for one in species])
        fertile = np.array([one.stagnant < self.stagnation for one in species])
        fertile[ranking(bests, rng)[:_SPARED]] = True
        raised = fitness - min(fitness.min(), 0)
        shares = np.array([raised[one.members].mean() for one in species]) * fertile
        edges = np.cumsum(shares if shares.any() else fertile)
        points = (np.arange(places) + rng.random()) * (edges[-1] / places)
        return np.bincount(edges[:-1].searchsorted(points, "right"), minlength=len(species))

    def _threshold(self, genomes: Sequence[Genome]) -> float:
        """Returns `threshold`, or else a distance that splits the genomes into `count` species."""
        if self.threshold is not None:
            return self.threshold
        distances, nearest, row = type(genomes[0]).distances, np.full(len(genomes), np.inf), 0
        for _ in range(self.count or _USUAL_COUNT):
            nearest = np.minimum(nearest, distances(genomes, [genomes[row]])[:, 0])
            row = int(nearest.argmax())
        return max(float(nearest[row]) * (1 + 1e-6), 1e-12)


def _grouped(genomes: Sequence[Genome], known: Sequence[Genome], threshold: float) -> Array:
    """Each genome's species: the place of its representative, or a higher number for a new one."""
    distances, labels = type(genomes[0]).distances, np.full(len(genomes), -1)
    if known:
        near = distances(genomes, known) < threshold
        labels = np.where(near.any(axis=1), near.argmax(axis=1), -1)
    label = len(known)
    while len(rest := (labels < 0).nonzero()[0]):
        strays = [genomes[row] for row in rest.tolist()]
        labels[rest[distances(strays, strays[:1])[:, 0] < threshold]] = labels[rest[0]] = label
        label += 1
    return labels
