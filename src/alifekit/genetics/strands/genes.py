"""Genes: the `Gene` interface, and the genes for networks."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

import attrs
import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Plugin, parameter, register
from alifekit.core.registry import check_name, name_of
from alifekit.core.state import Creatures
from alifekit.genetics.strands.loci import HIGH, LOW, RATE, SYNAPSE_FIELDS
from alifekit.genetics.strands.meiosis import mutate_synapse
from alifekit.neurons.plans import ConnectionPlan, LobePlan


@attrs.frozen(slots=False, kw_only=True)
class Gene(Plugin, ABC):
    """One allele: an immutable value at a named locus.

    You say what the allele does to a newborn and how it mutates. Pairing, dominance, meiosis and
    the population statistics come from `StrandGenome`.

    Args:
        dominance: Of two alleles, the one with the higher dominance is expressed.
        mutation_rate: The probability that `mutate` is applied to it at a birth.

    A gene may declare columns as attributes, as other plugins do. They become the body's.

    Example:
        ```python
        @attrs.frozen
        class Coat(ak.Gene):
            shade: float
            darkness = ak.Column(0.0)

            def express(self, newborn):
                newborn.darkness = self.shade

        pale = garden.genome().with_genes(Coat(0))
        hybrid = pale.with_genes(Coat(1, dominance=1), strand=0)
        assert garden.Garden().build(seed=1, genomes=[hybrid]).creatures[0].darkness == 1
        ```
    """

    interface: ClassVar[str] = "gene"
    dominance: int = parameter(0, low=-1_000_000, high=1_000_000, kw_only=True)
    mutation_rate: float = parameter(0.0, low=0, high=1, kw_only=True)

    @property
    def locus(self) -> str:
        """The name by which it pairs with its allele. By default, the class's name."""
        return name_of(type(self))

    @property
    def traits(self) -> tuple[str, ...]:
        """The paths of the traits that it needs to differ between creatures."""
        return ()

    @property
    def is_open(self) -> bool:
        """Whether it leaves something to chance, which each founder's `drawn` settles."""
        return False

    def drawn(self, rng: np.random.Generator) -> Self:
        """Returns an allele that leaves nothing to chance."""
        return self

    def moved(self, locus: str) -> Self | None:
        """Returns this allele at another locus, or None if it is never duplicated or deleted."""
        return None

    def mutate(self, rng: np.random.Generator) -> Self:
        """Returns a changed copy at the same locus, usually made with `attrs.evolve`."""
        raise NotImplementedError

    def tie(self, other: Self, rng: np.random.Generator) -> Self:
        """Returns what is expressed when two different alleles have the same dominance.

        By default it is one of the two, drawn at random.
        """
        return self if rng.random() < 0.5 else other

    @abstractmethod
    def express(self, newborn: Creatures) -> None:
        """Hook: acts on the newborn in whom this allele is expressed, usually to set a column."""

    @classmethod
    def express_all(cls, alleles: Sequence[Self], newborn: Creatures) -> None:
        """Expresses one allele in each newborn. Override it where most alleles are unique."""
        carriers: dict[Self, list[int]] = {}
        for row, allele in enumerate(alleles):
            carriers.setdefault(allele, []).append(row)
        for allele, rows in carriers.items():
            allele.express(newborn[rows])


def mutant(gene: Gene, share: float, rng: np.random.Generator) -> Gene:
    """A gene after one mutation. A `share` of them change its dominance, unless it has sites."""
    if share and not hasattr(gene, "carrying") and rng.random() < share:
        new = copy.copy(gene)
        object.__setattr__(new, "dominance", gene.dominance + (1 if rng.random() < 0.5 else -1))
        return new
    try:
        new = gene.mutate(rng)
    except SetupError as error:
        raise SetupError(
            f"{type(gene).__name__}.mutate made a gene that is not valid: {error} "
            "Keep the new value within its limits, as with np.clip."
        ) from error
    if not isinstance(new, Gene) or new.locus != gene.locus:
        raise SetupError(
            f"{type(gene).__name__}.mutate must return a gene at the locus {gene.locus!r}, "
            f"not {new!r}."
        )
    return new


class BodyGene(Gene):
    """A gene that a body expresses with others of its kind, from `StrandGenome.expressed`."""

    def fits(self, body: object) -> bool:
        """Whether the given body expresses this gene."""
        return False

    def express(self, newborn: Creatures) -> None:
        raise TypeError(f"{type(self).__name__} is expressed by a body, with others of its kind.")


class NetworkGene(Gene):
    """A gene that the genome expresses together with the others of its network."""

    def express(self, newborn: Creatures) -> None:
        raise TypeError(
            f"{type(self).__name__} is expressed by its genome, with the whole network."
        )


@register("lobe-gene")
@attrs.frozen(slots=False)
class LobeGene(NetworkGene, LobePlan):
    """Makes a lobe: `LobeGene("Echo", Echo(), size=4)`. It takes the arguments of `LobePlan`.

    Args:
        max_size: With a `mutation_rate`, a hidden lobe gains or loses a neuron, up to this size.
    """

    max_size: int | None = parameter(None, low=2, high=32, type=int, kw_only=True)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.mutation_rate and not 0 < (self.size or 0) <= (self.max_size or 0):
            raise SetupError(f"To mutate, the lobe {self.name!r} needs a size and a max_size.")

    @property
    def structures(self) -> list[LobePlan]:
        sizes = range(1, (self.max_size or 0) + 1) if self.mutation_rate else ()
        return [self.structure, *(attrs.evolve(self.structure, size=size) for size in sizes)]

    def mutate(self, rng: np.random.Generator) -> Self:
        assert self.size is not None and self.max_size is not None
        sizes = [size for size in (self.size - 1, self.size + 1) if 1 <= size <= self.max_size]
        return attrs.evolve(self, size=int(rng.choice(sizes)))

    @property
    def locus(self) -> str:
        return self.name


@register("connection-gene")
@attrs.frozen(slots=False)
class ConnectionGene(NetworkGene, ConnectionPlan):
    """Joins two lobes: `ConnectionGene("Vision", "Echo")`. See `ConnectionPlan` for the rest.

    Args:
        evolves: Whether each of its synapses is to have a gene. A founder gets those that it lacks
            when it is put into a world, for whatever kinds, senses and actions there are.
        step: The size of a Gaussian step: of those genes, or with a `mutation_rate`, of the range.
    """

    evolves: bool = parameter(False, kw_only=True)
    step: float = parameter(0.1, low=0, kw_only=True)

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if self.evolves and (self.mutation_rate or self.fan_in):
            raise SetupError(
                f"{self.name} evolves by a gene for each synapse, so it can be neither sparse nor "
                "have a mutation_rate of its own."
            )

    def synapse(self, source: str, target: str) -> "SynapseGene":
        """The gene that one of its synapses starts with, given the names of the two neurons."""
        ends, width = (f"{self.source}.{source}", f"{self.target}.{target}"), self.high - self.low
        return SynapseGene(*ends, self.low, self.high, step=self.step, least_width=min(width, 0.01))

    def mutate(self, rng: np.random.Generator) -> Self:
        shift = rng.normal(0, self.step)
        return attrs.evolve(self, low=self.low + shift, high=self.high + shift)

    @property
    def locus(self) -> str:
        return self.name


@register("synapse-gene")
@attrs.frozen
class SynapseGene(NetworkGene):
    """The range from which one synapse's starting weight is drawn.

    Where two alleles tie, their lows and their highs are averaged. The gene is silent in a creature
    that lacks the synapse.

    Args:
        source: The neuron that it reads, as `"Vision.grass"`.
        target: The neuron that it feeds, as `"Action.eat"`.
        low: The least starting weight.
        high: The greatest.
        mutation_rate: The probability of a mutation at a birth. One moves `low` or `high` by a
            Gaussian step or, 1 time in 21, scales this rate by a factor near 1.
        step: The standard deviation of that step.
        least_width: The range is never narrower. A step that would make it so bounces back.
    """

    source: str
    target: str
    low: float = parameter(-0.02)
    high: float = parameter(0.02)
    mutation_rate: float = parameter(0.05, low=0, high=1, kw_only=True)
    step: float = parameter(0.1, low=0, kw_only=True)
    least_width: float = parameter(0.0, low=0, kw_only=True)

    def __attrs_post_init__(self) -> None:
        for end in (self.source, self.target):
            lobe, _, neuron = str(end).partition(".")
            if not neuron:
                raise SetupError(f"Name a neuron with its lobe, as 'Vision.grass', not {end!r}.")
            check_name(lobe, "lobe")
        if self.low > self.high:
            raise SetupError(f"{self.locus} has low={self.low} above high={self.high}.")
        if self.high - self.low < self.least_width - 1e-9:
            raise SetupError(f"{self.locus} is narrower than its least_width={self.least_width}.")

    def mutate(self, rng: np.random.Generator) -> Self:
        record = np.array([getattr(self, name) for name in SYNAPSE_FIELDS], float)
        mutate_synapse(record, rng)
        low, high, rate = record[[LOW, HIGH, RATE]].tolist()
        return attrs.evolve(self, low=low, high=high, mutation_rate=rate)

    @property
    def locus(self) -> str:
        return f"{self.source}->{self.target}"
