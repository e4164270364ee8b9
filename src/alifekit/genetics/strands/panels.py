"""Many two-allele sites as one gene: neutral markers, and recessive disorders."""

import math
import re
from collections.abc import Sequence
from typing import Any, Self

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


@attrs.frozen(slots=False)
class Panel(Gene):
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
    def chance(self) -> float:
        """The probability that any of its sites mutates."""
        return 1 - (1 - self.mutation_rate) ** self.count

    def carrying(self, bits: Array) -> Self:
        """The same panel with these alleles."""
        new, text = object.__new__(type(self)), (bits.astype(np.uint8) + _ZERO).tobytes().decode()
        for field in attrs.fields(type(self)):
            object.__setattr__(new, field.name, getattr(self, field.name))
        object.__setattr__(new, "alleles", text)
        object.__setattr__(new, "frequency", self._usual)
        return new

    def blank(self) -> Self:
        """The same panel with the allele 0 at every site."""
        return self.carrying(np.zeros(self.count, np.uint8))

    def drawn(self, rng: np.random.Generator) -> Self:
        """Returns this panel if it has alleles, else a copy with alleles drawn at `frequency`."""
        return self if self.alleles else self.carrying(rng.random(self.count) < self.frequency)

    def mutate(self, rng: np.random.Generator) -> Self:
        # Some site does mutate, so the first is drawn on that condition, and those after it freely.
        rate, first = self.mutation_rate, 0
        if 0 < rate < 1:
            first = int(math.log1p(-rng.random() * self.chance) / math.log1p(-rate))
        flips, first = rng.random(self.count) < rate, min(first, self.count - 1)
        flips[:first], flips[first] = False, True
        return self.carrying(self.drawn(rng).bits ^ flips)

    def parameters(self) -> dict[str, Any]:
        unused = "frequency" if self.alleles else "alleles"
        return {name: value for name, value in super().parameters().items() if name != unused}

    def express(self, newborn: Creatures) -> None:
        self.express_all([self] * len(newborn), newborn)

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

    def tie(self, other: Self, rng: np.random.Generator) -> Self:
        return self.carrying(self.drawn(rng).bits & other.drawn(rng).bits)

    @classmethod
    def express_all(cls, alleles: Sequence[Self], newborn: Creatures) -> None:
        counts = bits_of(alleles).sum(axis=1, dtype=np.int64)
        newborn.disorders += counts
        spared = np.array([1 - allele.lethality for allele in alleles]) ** counts
        if (lost := newborn.rng.random(len(counts)) >= spared).any():
            newborn[lost].kill(NON_VIABLE)
