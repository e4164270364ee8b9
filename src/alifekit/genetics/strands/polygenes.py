"""A quantitative trait: many sites whose effects add up."""

from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.interfaces import parameter, register
from alifekit.core.parameters import Rule
from alifekit.core.state import Array, Creatures
from alifekit.genetics.strands.panels import Sites
from alifekit.genetics.strands.traits import ForPath, set_trait

FEW = 24  # Sites are summed by folding their row in half, until no more than this many are left.
_MOST = 10**9


def _effects(given: Any) -> tuple[float, ...] | None:
    if given is None:
        return None
    if np.ndim(given) != 1 or not (abs(np.asarray(given, float)) < 1e30).all():
        raise SetupError("effects are one finite number for each site.")
    return tuple(np.asarray(given, np.float32).tolist())


@register("polygenes")
@attrs.frozen(slots=False)
class Polygenes(ForPath, Sites):
    """Sets a trait by many sites, each with a continuum of alleles: `Polygenes("size", 50)`.

    The trait is `mean`, plus each site's value, plus noise, and is kept within its limits. A site's
    value is the mean of its alleles' effects, plus `dominance_ratio` times half their difference.
    The sites are named `size.0` and so on, and are unlinked unless `with_genes` places them.

    Args:
        path: A parameter declared with `ak.trait`, as for a `TraitGene`.
        count: How many sites.
        mean: The trait's value where all effects are 0.
        spread: The standard deviation of the effects that founders draw. Diploid founders then have
            an additive variance of `count * spread**2 / 2`, and haploid ones twice that.
        step: The standard deviation of what a mutation adds to an effect.
        dominance_ratio: d/a. At 1 the greater effect is fully dominant, and at -1 the lesser.
        noise: The standard deviation of the environmental deviation, which is drawn at birth.
        effects: In place of a spread, what this strand carries.
        mutation_rate: For each site, the probability of a mutation at a birth.
    """

    path: str
    count: int = parameter(50, low=1, high=1_000_000)
    mean: float = parameter(0.0, kw_only=True)
    spread: float = parameter(0.1, low=0, high=_MOST, kw_only=True)
    step: float = parameter(0.1, low=0, high=_MOST, kw_only=True)
    dominance_ratio: float = parameter(0.0, low=-10, high=10, kw_only=True)
    noise: float = parameter(0.0, low=0, high=_MOST, kw_only=True)
    effects: tuple[float, ...] | None = attrs.field(default=None, converter=_effects, kw_only=True)
    mutation_rate: float = parameter(0.001, low=0, high=1, kw_only=True)

    _carried = "effects", "spread"

    def __attrs_post_init__(self) -> None:
        if self.dominance:
            raise SetupError("dominance cannot matter to Polygenes. Give a dominance_ratio.")
        if "[*]" in self.path:
            raise SetupError("Polygenes set one number. Name one neuron or synapse, or none.")
        if self.effects is not None and len(self.effects) != self.count:
            raise SetupError(f"Give {self.count} effects, not {len(self.effects)}.")
        if self.effects is not None and self.spread != self._usual:
            raise SetupError("Give a spread or effects, not both.")

    @property
    def is_open(self) -> bool:
        return self.effects is None

    @property
    def values(self) -> Array:
        if self.effects is None:
            raise SetupError(f"The polygenes of {self.path} have no effects until they are drawn.")
        return np.array(self.effects, np.float32)

    def carrying(self, values: Array) -> Self:
        return self._changed(effects=tuple(values.astype(np.float32).tolist()), spread=self._usual)

    def drawn(self, rng: np.random.Generator) -> Self:
        return self.carrying(rng.normal(0, self.spread, self.count)) if self.is_open else self

    def mutate(self, rng: np.random.Generator) -> Self:
        steps = self._mutants(rng) * rng.normal(0, self.step, self.count)
        return self.carrying(self.drawn(rng).values + steps)

    def fitted(self, rule: Rule, checks: bool) -> Self:
        """Refuses a parameter that is no number, or a mean outside its limits."""
        if rule.choices or rule.type not in (int, float):
            raise SetupError(f"{self.path} is {rule}, so it needs a ChoiceGene.")
        if checks:
            attrs.evolve(rule, type=float).check(
                f"The mean of the polygenes of {self.path}", self.mean
            )
        return self

    def tie(self, other: Self, rng: np.random.Generator) -> Self:
        ours, theirs = self.drawn(rng).values, other.drawn(rng).values
        return self.carrying(
            (ours + theirs + np.float32(self.dominance_ratio) * abs(ours - theirs)) / 2
        )

    def parameters(self) -> dict[str, Any]:
        unused = "effects" if self.is_open else "spread"
        return {name: value for name, value in super().parameters().items() if name != unused}

    @classmethod
    def express_all(cls, alleles: Sequence[Self], newborn: Creatures) -> None:
        values = np.array([allele.effects for allele in alleles], np.float32)
        while (count := values.shape[1]) > FEW:
            values[:, : count // 2] += values[:, count - count // 2 :]
            values = values[:, : count - count // 2]
        sums = values.cumsum(axis=1, dtype=float)[:, -1]
        means, noises = np.array([(allele.mean, allele.noise) for allele in alleles]).T
        alleles[0].develop(newborn, sums + 0, means, noises)

    def develop(self, newborn: Creatures, sums: Array, mean: Any, noise: Any) -> None:
        """Sets the trait, given the sum of each newborn's sites."""
        values = sums + mean
        if np.any(noise):
            values = values + noise * newborn.rng.standard_normal(len(sums))
        set_trait(newborn, self.path, values)

    @property
    def _usual(self) -> Any:
        return attrs.fields(type(self)).spread.default


def check_polygenes(genomes: Sequence[Any]) -> None:
    """Refuses strands that differ in what belongs to a polygenic trait, and not to its sites."""
    for locus in sorted({locus for genome in genomes for locus in genome.style.polygenes}):
        found = set()
        for genome in genomes:
            for gene in genome.alleles(locus) if locus in genome.loci.genes else [None]:
                found.add(
                    isinstance(gene, Polygenes) and (gene.mean, gene.noise, gene.dominance_ratio)
                )
        if len(found) > 1:
            raise SetupError(
                f"All strands in a population need Polygenes for {locus}, with the same mean, "
                "noise and dominance_ratio. Let strains differ by their effects."
            )
