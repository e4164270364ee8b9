"""Many two-allele sites as one gene: neutral markers, and recessive disorders."""

import math
import re
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.interfaces import NON_VIABLE, parameter, register
from alifekit.core.parameters import Rule
from alifekit.core.state import Array, Column, Creatures
from alifekit.genetics.strands.genes import Gene

_ZERO = ord("0")


def _frequencies(given: Any) -> float | tuple[float, ...]:
    rule, several = Rule(float, 0, 1), isinstance(given, list | tuple) or np.ndim(given) > 0
    values = tuple(map(rule.convert, given if several else [given]))
    for value in values:
        rule.check("An allele's frequency", value)
    return values if several else float(values[0])


class Sites(Gene):
    """A gene that is many sites, which recombine one by one."""

    count: int
    _carried: ClassVar[tuple[str, ...]]  # The parameters that say what a strand carries.

    @property
    @abstractmethod
    def values(self) -> Array:
        """What it carries at each site, `(count,)`."""

    @abstractmethod
    def carrying(self, values: Array) -> Self:
        """The same gene with these alleles."""

    @property
    def outline(self) -> tuple[Any, ...]:
        """All that it is, but for what it carries."""
        names = (x.name for x in attrs.fields(type(self)) if x.name not in self._carried)
        return type(self), *(getattr(self, name) for name in names)

    def blank(self) -> Self:
        """The same gene with 0 at every site."""
        return self.carrying(np.zeros(self.count, np.uint8))

    def express(self, newborn: Creatures) -> None:
        self.express_all([self] * len(newborn), newborn)

    def _changed(self, **values: Any) -> Self:
        new = object.__new__(type(self))
        for field in attrs.fields(type(self)):
            object.__setattr__(new, field.name, values.get(field.name, getattr(self, field.name)))
        return new

    def _mutants(self, rng: np.random.Generator) -> Array:
        """A mask of the sites that mutate, given that some site does."""
        rate, first = self.mutation_rate, 0
        if 0 < rate < 1:  # The first is drawn on that condition, and those after it freely.
            chance = 1 - (1 - rate) ** self.count
            first = int(math.log1p(-rng.random() * chance) / math.log1p(-rate))
        mutants, first = rng.random(self.count) < rate, min(first, self.count - 1)
        mutants[:first], mutants[first] = False, True
        return mutants


@attrs.frozen(slots=False)
class Panel(Sites):
    """Sites named `name.0`, `name.1` and so on, each with the alleles 0 and 1.

    Each founder draws its own alleles. The sites are unlinked, unless `with_genes` places them. A
    strand that lacks the panel has the allele 0 at every site.

    Args:
        count: How many sites.
        frequency: That of the allele 1 among the founders: one number, or one for each site.
        name: The panel's locus.
        alleles: In place of a frequency, what this strand carries, such as `"0110"`.
        mutation_rate: For each site, the probability that it changes its allele at a birth.
    """

    count: int = parameter(1, low=1, high=1_000_000)
    frequency: float | tuple[float, ...] = attrs.field(default=0.5, converter=_frequencies)
    name: str = parameter("site", kw_only=True)
    alleles: str | None = parameter(None, type=str, kw_only=True)

    _carried = "alleles", "frequency"

    def __attrs_post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w-]*", self.name):
            raise SetupError(f"A panel's name is one word, not {self.name!r}.")
        if self.dominance:
            raise SetupError(f"dominance cannot matter to {type(self).__name__}. Leave it out.")
        if isinstance(self.frequency, tuple) and len(self.frequency) != self.count:
            raise SetupError(f"Give one frequency or {self.count}, not {len(self.frequency)}.")
        if self.alleles is not None:
            if len(self.alleles) != self.count or self.alleles.strip("01"):
                raise SetupError(f"The alleles of {self.name} must be {self.count} of 0 or 1.")
            if self.frequency != self._usual:
                raise SetupError("Give a frequency or alleles, not both.")

    @property
    def locus(self) -> str:
        return self.name

    @property
    def bits(self) -> Array:
        """Its alleles as numbers, `(count,)`."""
        return bits_of([self]).ravel()

    @property
    def values(self) -> Array:
        return self.bits

    @property
    def is_open(self) -> bool:
        return self.alleles is None

    def carrying(self, values: Array) -> Self:
        text = (values.astype(np.uint8) + _ZERO).tobytes().decode()
        return self._changed(alleles=text, frequency=self._usual)

    def drawn(self, rng: np.random.Generator) -> Self:
        return self if self.alleles else self.carrying(rng.random(self.count) < self.frequency)

    def mutate(self, rng: np.random.Generator) -> Self:
        return self.carrying(self._mutants(rng) ^ self.drawn(rng).bits)

    def parameters(self) -> dict[str, Any]:
        unused = "frequency" if self.alleles else "alleles"
        return {name: value for name, value in super().parameters().items() if name != unused}

    @property
    def _usual(self) -> Any:
        return attrs.fields(type(self)).frequency.default


def bits_of(panels: Sequence[Any]) -> Array:
    """The alleles of some strands' panels of one size, as uint8 `(strands, count)`."""
    try:
        text = "".join([panel.alleles for panel in panels])
    except TypeError:
        raise SetupError(
            "These genomes have frequencies, and no alleles yet. A creature draws its own, and so "
            "does StrandGenome.drawn(genomes, rng)."
        ) from None
    return (np.frombuffer(text.encode(), np.uint8) - np.uint8(_ZERO)).reshape(len(panels), -1)


@register("markers")
@attrs.frozen(slots=False)
class Markers(Panel):
    """Neutral sites, which do nothing but show descent: `Markers(100, frequency=0.5)`.

    It takes the arguments of `Panel`.
    """

    name = "marker"

    def tie(self, other: Self, rng: np.random.Generator) -> Self:
        return self

    @classmethod
    def express_all(cls, alleles: Sequence[Self], newborn: Creatures) -> None:
        pass


@register("disorders")
@attrs.frozen(slots=False)
class Disorders(Panel):
    """Sites at which the allele 1 is a recessive disorder: `Disorders(20, frequency=0.05)`.

    The column `disorders` counts those that a creature has on all its strands, so that a hook can
    give them other effects. It takes the arguments of `Panel` too.

    Args:
        lethality: The probability that each of those makes a newborn non-viable.
    """

    frequency = 0.05
    name = "disorder"
    lethality: float = parameter(1.0, low=0, high=1, kw_only=True)
    disorders = Column(0, doc="recessive disorders that it has on all strands")

    @property
    def hazard(self) -> float:
        """What each disorder adds to the negative logarithm of a newborn's chance to live."""
        return -math.log1p(-self.lethality) if self.lethality < 1 else 1e30

    def tie(self, other: Self, rng: np.random.Generator) -> Self:
        return self.carrying(self.drawn(rng).bits & other.drawn(rng).bits)

    @classmethod
    def express_all(cls, alleles: Sequence[Self], newborn: Creatures) -> None:
        counts = bits_of(alleles).sum(axis=1, dtype=np.int64)
        cls.afflict(newborn, counts, np.array([allele.hazard for allele in alleles]))

    @staticmethod
    def afflict(newborn: Creatures, counts: Array, hazard: Any) -> None:
        """Gives the newborn so many disorders, each with a `hazard`."""
        newborn.disorders += counts
        endured = newborn.rng.exponential(size=len(counts))
        newborn[counts * hazard > endured].kill(NON_VIABLE)
