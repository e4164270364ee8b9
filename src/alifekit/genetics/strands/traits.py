"""The genes that set a plugin's parameters."""

import copy
import math
from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.interfaces import parameter, register
from alifekit.core.parameters import Rule, native
from alifekit.core.state import Array, Creatures, kind_of, one_of
from alifekit.genetics.strands.genes import Gene
from alifekit.genetics.strands.meiosis import moved

UNBOUNDED = -math.inf, math.inf


def whole_path(path: str) -> str:
    """A trait's path without the neuron or synapse in brackets that may end it."""
    return path.partition("[")[0]


def set_trait(newborn: Creatures, path: str, values: Array) -> None:
    """Gives each of the newborn its number, within the trait's limits and of its type."""
    population: Any = kind_of(newborn)
    rule, key = population.trait_rules[name := whole_path(path)], f"trait:{whole_path(path)}"
    values = np.clip(np.rint(values) if rule.type is int else values, *rule.limits)
    column = population.table[key]
    if name != path:
        if (label := path[len(name) + 1 : -1]) not in (
            labels := population.table.columns[key].shape[0]
        ):
            return  # The gene is silent.
        column = column[labels.index(label)]
    column[..., newborn.selector] = values.astype(column.dtype)


class ForPath:
    """A gene whose locus is the path of the one trait that it sets."""

    path: str

    @property
    def locus(self) -> str:
        return self.path

    @property
    def traits(self) -> tuple[str, ...]:
        return (self.path,)


def _value(given: Any) -> float | tuple[float, float]:
    if isinstance(given, str | bool | np.bool_):
        raise SetupError(f"A TraitGene has a number or a range. For {given!r}, use a ChoiceGene.")
    if isinstance(given, float | int) or not np.ndim(given):
        return float(given)
    if len(given) != 2 or not given[0] <= given[1]:
        raise SetupError(f"A range is a low and a high, not {given!r}.")
    return float(given[0]), float(given[1])


def _usual_step(gene: "TraitGene") -> float:
    size = gene.value[1] - gene.value[0] if isinstance(gene.value, tuple) else abs(gene.value)
    return size / 10 or 0.1


@register("trait-gene")
@attrs.frozen
class TraitGene(ForPath, Gene):
    """Sets a number of the body, a lobe or a learner: `TraitGene("q.rate", 0.5)`.

    Where two alleles tie, their values are averaged. A whole number is the nearest to that.

    Args:
        path: A parameter declared with `ak.trait`. The population's name may be left off. If that
            has a value for each neuron or synapse, `[label]` names one, and `[*]` gives each its
            own gene.
        value: Its value, within the parameter's own limits, or a range `(low, high)` from which
            each founder's strands draw theirs evenly. A mutation bounces back from the limits.
        step: The standard deviation of a mutation. By default, a tenth of the first value or range.

    Attributes:
        limits: Those limits, once it has been in a population, and so knows its parameter.
    """

    path: str
    value: Any = attrs.field(converter=_value)
    step: float = attrs.field(
        default=attrs.Factory(_usual_step, takes_self=True), converter=float, kw_only=True
    )
    mutation_rate: float = parameter(0.05, low=0, high=1, kw_only=True)
    limits: tuple[float, float] = attrs.field(default=UNBOUNDED, init=False, eq=False, repr=False)
    _is_whole: bool = attrs.field(default=False, init=False, eq=False, repr=False)

    def __attrs_post_init__(self) -> None:
        if not (all(map(math.isfinite, self.ends)) and 0 <= self.step < math.inf):
            raise SetupError(f"{self.path} needs a finite value, and a finite step of 0 or more.")

    @classmethod
    def unchecked(cls, *values: Any) -> Self:
        """The allele with a path, a value, a step, a dominance, a rate and limits."""
        gene = object.__new__(cls)
        names = ("path", "value", "step", "dominance", "mutation_rate", "limits", "_is_whole")
        for name, value in zip(names, (*values, False), strict=True):
            object.__setattr__(gene, name, value)
        return gene

    @property
    def is_open(self) -> bool:
        return type(self.value) is tuple

    @property
    def ends(self) -> tuple[float, ...]:
        """Its value, or both ends of its range."""
        return self.value if self.is_open else (self.value,)

    def drawn(self, rng: np.random.Generator) -> Self:
        if not self.is_open:
            return self
        low, high = self.value
        if self._is_whole:
            return self._with(float(rng.integers(round(low), round(high) + 1)))
        return self._with(rng.uniform(low, high))

    def mutate(self, rng: np.random.Generator) -> Self:
        value = self.drawn(rng).value
        return self._with(moved(value, self.step * rng.standard_normal(), *self.limits))

    def fitted(self, rule: Rule, checks: bool) -> Self:
        """This allele for a parameter, so that it mutates within the limits."""
        if rule.choices or rule.type not in (int, float):
            raise SetupError(f"{self.path} is {rule}, so it needs a ChoiceGene.")
        is_whole = rule.type is int and self.is_open
        if (self.limits, self._is_whole) == (rule.limits, is_whole):
            return self
        for end in self.ends if checks else ():
            attrs.evolve(rule, type=float).check(f"The gene for {self.path}", end)
        gene = copy.copy(self)
        object.__setattr__(gene, "limits", tuple(map(float, rule.limits)))
        object.__setattr__(gene, "_is_whole", is_whole)
        return gene

    def tie(self, other: Self, rng: np.random.Generator) -> Self:
        return self if self.value == other.value else self._with((self.value + other.value) / 2)

    def express(self, newborn: Creatures) -> None:
        self.express_all([self] * len(newborn), newborn)

    @classmethod
    def express_all(cls, alleles: Sequence[Self], newborn: Creatures) -> None:
        set_trait(newborn, alleles[0].path, np.array([allele.value for allele in alleles]))

    def _with(self, value: float) -> Self:
        if type(self) is TraitGene:
            given = self.step, self.dominance, self.mutation_rate, self.limits
            return self.unchecked(self.path, float(value), *given)
        object.__setattr__(gene := attrs.evolve(self, value=value), "limits", self.limits)
        return gene


def _natives(given: Sequence[Any]) -> tuple[Any, ...]:
    if isinstance(given, str):
        raise SetupError(f"options are a list, such as [{given!r}].")
    return tuple(map(native, given))


@register("choice-gene")
@attrs.frozen
class ChoiceGene(ForPath, Gene):
    """Sets a parameter that is one of several options, or a flag: `ChoiceGene("diet", "grass")`.

    A mutation picks any other option. Where two alleles tie, one is drawn at random.

    Args:
        path: A parameter declared with `ak.trait`, as for a `TraitGene`.
        value: One of its options. By default, each founder's strands draw theirs evenly.
        options: Those that it can draw or mutate to. By default, all of the parameter's.
    """

    path: str
    value: Any = attrs.field(default=None, converter=native)
    mutation_rate: float = parameter(0.01, low=0, high=1, kw_only=True)
    options: tuple[Any, ...] = attrs.field(default=(), converter=_natives, kw_only=True)
    _all: tuple[Any, ...] = attrs.field(default=(), init=False, eq=False, repr=False)

    def __attrs_post_init__(self) -> None:
        if self.options and self.value not in (None, *self.options):
            raise SetupError(
                f"{self.value!r} is not among the options of the gene for {self.path}."
            )

    @property
    def is_open(self) -> bool:
        return self.value is None

    def drawn(self, rng: np.random.Generator) -> Self:
        return self._among([*self._known()], rng) if self.is_open else self

    def mutate(self, rng: np.random.Generator) -> Self:
        return self._among([one for one in self._known() if one != self.value] or [self.value], rng)

    def fitted(self, rule: Rule, checks: bool) -> Self:
        """This allele for a parameter, so that it knows the options."""
        if not (options := rule.choices or (False, True) * (rule.type is bool)):
            raise SetupError(f"{self.path} is {rule}, so it needs a TraitGene.")
        if self._all == options:
            return self
        for value in (*self.options, *[self.value] * (not self.is_open)):
            rule.check(f"The gene for {self.path}", rule.convert(value))
        object.__setattr__(gene := copy.copy(self), "_all", options)
        return gene

    def express(self, newborn: Creatures) -> None:
        stored = self._all.index(self.value) if isinstance(self.value, str) else self.value
        setattr(newborn, f"trait:{self.path}", stored)

    def _known(self) -> tuple[Any, ...]:
        if not (options := self.options or self._all):
            raise SetupError(f"Outside a population, the gene for {self.path} needs options=.")
        return options

    def _among(self, values: list[Any], rng: np.random.Generator) -> Self:
        gene = attrs.evolve(self, value=one_of(values, rng))
        object.__setattr__(gene, "_all", self._all)
        return gene
