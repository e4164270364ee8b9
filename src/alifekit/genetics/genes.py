"""Genes: the `Gene` interface, and the genes that make a network."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, Self

import attrs
import numpy as np

from alifekit.brains.plans import ConnectionPlan, LobePlan
from alifekit.core.errors import SetupError
from alifekit.core.parameters import parameter
from alifekit.core.plugin import Plugin
from alifekit.core.population import Creatures
from alifekit.core.registry import check_name, name_of, register


@attrs.frozen(slots=False, kw_only=True)
class Gene(Plugin, ABC):
    """One allele: an immutable value at a named locus.

    Args:
        dominance: Of two alleles, the one with the higher dominance is expressed.
    """

    interface: ClassVar[str] = "gene"
    dominance: int = parameter(0, low=-1_000_000, high=1_000_000, kw_only=True)

    @property
    def locus(self) -> str:
        """The name by which it pairs with its allele. By default, the class's name."""
        return name_of(type(self))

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


class NetworkGene(Gene):
    """A gene that the genome expresses together with the others of its network."""

    def express(self, newborn: Creatures) -> None:
        raise TypeError(
            f"{type(self).__name__} is expressed by its genome, with the whole network."
        )


@register("lobe-gene")
@attrs.frozen(slots=False)
class LobeGene(NetworkGene, LobePlan):
    """Makes a lobe: `LobeGene("Echo", Echo(), size=4)`. It takes the arguments of `LobePlan`."""

    @property
    def locus(self) -> str:
        return self.name


@register("connection-gene")
@attrs.frozen(slots=False)
class ConnectionGene(NetworkGene, ConnectionPlan):
    """Joins two lobes: `ConnectionGene("Vision", "Echo")`. See `ConnectionPlan` for the rest."""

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
    """

    source: str
    target: str
    low: float = parameter(-0.02)
    high: float = parameter(0.02)

    def __attrs_post_init__(self) -> None:
        for end in (self.source, self.target):
            lobe, _, neuron = str(end).partition(".")
            if not neuron:
                raise SetupError(f"Name a neuron with its lobe, as 'Vision.grass', not {end!r}.")
            check_name(lobe, "lobe")
        if self.low > self.high:
            raise SetupError(f"{self.locus} has low={self.low} above high={self.high}.")

    @property
    def locus(self) -> str:
        return f"{self.source}->{self.target}"
