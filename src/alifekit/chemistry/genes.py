"""The genes of a chemistry: chemicals, reactions, emitters, receptors and instincts."""

import copy
import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.interfaces import parameter, register
from alifekit.core.parameters import Rule, as_names, fields, rule_of
from alifekit.core.registry import check_name
from alifekit.core.state import Column
from alifekit.genetics.strands.genes import BodyGene

ALWAYS, TRAIT, STAGE, DEATH, NEURON = "always", "trait:", "stage.", "death.", "brain."
_AMOUNT, _LARGEST = Rule(float, 0.01, 100), 1e6
Terms = tuple[tuple[str, float], ...]


def _terms(given: Mapping[str, float] | Iterable[Any]) -> Terms:
    return tuple((str(name), _AMOUNT.convert(value)) for name, value in dict(given).items())


def _number(value: float) -> str:
    return f"{value:.3g}" if abs(value) < 1000 else f"{value:.0f}"


@attrs.frozen(slots=False, kw_only=True)
class ChemistryGene(BodyGene):
    """What the genes of a chemistry share.

    A mutation changes one number, or one chemical. Where two alleles tie and differ only in their
    numbers, those are averaged.

    Args:
        name: Its locus. By default, what it says, without its numbers.
        stage: The stage of life at which it switches on. By default it works from birth.
        until: The stage at which it switches off.
        step: The size of a mutation: about the share by which a number changes.
        rewires: Chemicals that a mutation may exchange for each other in it.
        fixed: Whether it is the same in everyone, and so no part of a genome.
    """

    _numbers: ClassVar[tuple[str, ...]] = ()  # The names of the fields that mutate and blend.
    name: str = parameter("", kw_only=True)
    stage: str | None = parameter(None, type=str, kw_only=True)
    until: str | None = parameter(None, type=str, kw_only=True)
    mutation_rate: float = parameter(0.02, low=0, high=1, kw_only=True)
    step: float = parameter(0.2, low=0, high=10, kw_only=True)
    rewires: tuple[str, ...] = attrs.field(default=(), converter=as_names, kw_only=True)
    fixed: bool = parameter(False, kw_only=True)

    # As a gene's column, it also has the founders' bodies built again when they get other genomes.
    chemistry_genes = Column(0, doc="how many genes its chemistry has")

    def __attrs_post_init__(self) -> None:
        object.__setattr__(self, "name", self.name or self._statement(numbers=False))
        if self.rewires and (len({*self.rewires}) < 2 or not {*self.rewires} & {*self.chemicals}):
            raise SetupError("rewires needs two or more chemicals, and one of them must be in it.")

    @property
    def locus(self) -> str:
        return self.name

    @property
    def chemicals(self) -> tuple[str, ...]:
        """The names of the chemicals that this gene refers to."""
        return ()

    def fits(self, body: object) -> bool:
        return hasattr(body, "chemistry")

    def moved(self, locus: str) -> Self | None:
        return attrs.evolve(self, name=locus)

    def mutate(self, rng: np.random.Generator) -> Self:
        numbers = [name for name in self._numbers if getattr(self, name) is not None]
        if (choice := rng.integers(len(numbers) + 2 * bool(self.rewires) or 1)) >= len(numbers):
            return self._rewired(rng) if self.rewires else self
        name, draw = numbers[choice], rng.normal(0, self.step)
        value, rule = getattr(self, name), rule_of(fields(type(self))[name])
        assert rule is not None
        # Most of these are scales. But a product could never take a number from 0.
        value = value * math.exp(draw) if value else abs(draw) / 10
        return attrs.evolve(self, **{name: min(max(value, rule.limits[0]), rule.limits[1])})  # type: ignore[arg-type]

    def tie(self, other: Self, rng: np.random.Generator) -> Self:
        pairs = {name: (getattr(self, name), getattr(other, name)) for name in self._numbers}
        lacking = any((a is None) != (b is None) for a, b in pairs.values())
        if lacking or self._form != other._form:
            return super().tie(other, rng)
        means = {name: (a + b) / 2 for name, (a, b) in pairs.items() if a != b}
        # The mean of two good numbers needs no checks, which would take most of a birth's time.
        vars(blend := copy.copy(self)).update(means, **self._blended(other))
        return blend

    @cached_property
    def _form(self) -> tuple[Any, ...]:
        """Returns a key for what the gene does, leaving out the numbers that blend."""
        flags = (
            getattr(self, name, None)
            for name in ("stage", "until", "digital", "inclusive", "times")
        )
        return self._statement(numbers=False), *flags

    def __str__(self) -> str:
        """Writes the gene as a line of chemistry text, without its name or inheritance options."""
        options = [self._statement(numbers=True)]
        for key in (*self._numbers, "digital", "times"):
            field = fields(type(self)).get(key)
            if field and key != "threshold" and (value := getattr(self, key)) != field.default:
                word = key.replace("_", "-")
                options.append(word if value is True else f"{word} {_number(value)}")
        stages = {"from": self.stage, "until": self.until}
        return ", ".join(options + [f"{word} {stage}" for word, stage in stages.items() if stage])

    def _statement(self, numbers: bool) -> str:
        raise NotImplementedError

    def _rewired(self, rng: np.random.Generator) -> Self:
        others = [name for name in self.rewires if name not in self.chemicals]
        return attrs.evolve(self, chemical=str(rng.choice(others)))  # type: ignore[call-arg]

    def _blended(self, other: Self) -> dict[str, Any]:
        return {}


@register("chemical-gene")
@attrs.frozen(slots=False)
class ChemicalGene(ChemistryGene):
    """A chemical, whose level lies from 0 to 1 and is the creatures' column of that name.

    Args:
        chemical: Its name.
        half_life: The ticks in which half of it decays. By default it lasts.
        start: Its level at birth.
    """

    _numbers = ("start", "half_life")
    chemical: str
    half_life: float | None = parameter(None, low=0, high=_LARGEST, type=float)
    start: float = parameter(0.0, low=0, high=1)

    def __attrs_post_init__(self) -> None:
        if not self.chemical.isidentifier() or self.chemical.lower() in (ALWAYS, "nothing"):
            raise SetupError(f"{self.chemical!r} cannot name a chemical. Use one other word.")
        if self.stage or self.until or self.rewires or self.name not in ("", self._statement()):
            raise SetupError("A chemical has no name but its own, no stages, and no rewiring.")
        super().__attrs_post_init__()

    @property
    def chemicals(self) -> tuple[str, ...]:
        return (self.chemical,)

    def moved(self, locus: str) -> None:
        return None

    def mutate(self, rng: np.random.Generator) -> Self:
        new = super().mutate(rng)
        return new if self.start else attrs.evolve(new, start=0.0)  # A start of 0 never mutates.

    def _statement(self, numbers: bool = False) -> str:
        return f"chemical {self.chemical}"


@register("reaction-gene")
@attrs.frozen(slots=False)
class ReactionGene(ChemistryGene):
    """Turns one or two chemicals into others: `ReactionGene({"starch": 1}, {"glucose": 2})`.

    The scarcer reactant sets the pace. A chemical on both sides is a catalyst. Of the chemicals
    that it `rewires`, the amounts mutate too.

    Args:
        reactants: The amount of each that it uses.
        products: The amount of each that it makes.
        half_life: The ticks in which half of what could react does. With 0, all does at once.
    """

    _numbers = ("half_life",)
    reactants: Terms = attrs.field(converter=_terms)
    products: Terms = attrs.field(default=(), converter=_terms)
    half_life: float = parameter(1.0, low=0, high=_LARGEST)

    def __attrs_post_init__(self) -> None:
        if not 1 <= len(self.reactants) <= 2:
            raise SetupError(
                f"A reaction has one or two reactants, not {len(self.reactants)}. To make something"
                " from nothing, use an emitter."
            )
        for name, amount in self.reactants + self.products:
            _AMOUNT.check(f"The amount of {name}", amount)
        super().__attrs_post_init__()

    @property
    def chemicals(self) -> tuple[str, ...]:
        return tuple(name for name, _ in self.reactants + self.products)

    def _statement(self, numbers: bool) -> str:
        sides = (
            " + ".join(f"{_number(n)} " * (numbers and n != 1) + name for name, n in terms)
            for terms in (self.reactants, self.products)
        )
        return " -> ".join(side or "nothing" for side in sides)

    def _rewired(self, rng: np.random.Generator) -> Self:
        sides = [dict(self.reactants), dict(self.products)]
        places = [(side, name) for side in sides for name in side if name in self.rewires]
        side, name = places[rng.integers(len(places))]
        if (others := [one for one in self.rewires if one not in side]) and rng.random() < 0.5:
            side[str(rng.choice(others))] = side.pop(name)
        else:
            side[name] = float(np.clip(side[name] * rng.lognormal(0, self.step), *_AMOUNT.limits))
        return attrs.evolve(self, reactants=sides[0], products=sides[1])

    def _blended(self, other: Self) -> dict[str, Any]:
        return {
            side: tuple((name, (a + b) / 2) for (name, a), (_, b) in zip(ours, theirs, strict=True))
            for side in ("reactants", "products")
            if (ours := getattr(self, side)) != (theirs := getattr(other, side))
        }


@attrs.frozen(slots=False, kw_only=True)
class Sensor(ChemistryGene):
    """A gene whose signal is `gain` times how far a value is past its threshold, or else 0.

    Args:
        threshold: Where the signal begins.
        gain: Its slope or, if it is `digital`, its size.
        below: Whether it answers to values below the threshold, and not above.
        digital: Whether the signal is all or nothing.
        inclusive: Whether a digital signal, a stage or a death comes at the threshold itself, as
            with `>=`. By default only a digital signal does, unless it is for values above 0.
    """

    threshold: float = parameter(0.0, low=-_LARGEST, high=_LARGEST, kw_only=True)
    gain: float = parameter(1.0, low=-_LARGEST, high=_LARGEST, kw_only=True)
    below: bool = parameter(False, kw_only=True)
    digital: bool = parameter(False, kw_only=True)
    inclusive: bool | None = parameter(None, type=bool, kw_only=True)

    @property
    def fires_at_threshold(self) -> bool:
        """Whether there is a signal where the value equals the threshold."""
        if self.inclusive is None:
            return self.digital and (self.below or self.threshold != 0)
        return self.inclusive and (self.digital or self._switches)

    @property
    def _switches(self) -> bool:
        return False

    def _condition(self, value: str, numbers: bool) -> str:
        if numbers and (self.threshold or self.below or self.fires_at_threshold):
            sign = "><"[self.below] + "=" * self.fires_at_threshold
            return f"{value} {sign} {_number(self.threshold)}"
        return f"{'low ' * self.below}{value}"


@register("emitter-gene")
@attrs.frozen(slots=False)
class EmitterGene(Sensor):
    """Adds a signal to a chemical in each tick: `EmitterGene("action.forward", "tiredness")`.

    Args:
        source: A column, as `age`; one of its options or rows, as `action.forward`; a neuron, as
            `brain.Vision.grass`; a trait, as `trait:q.rate`; or `always`, which is 1.
        chemical: What it emits.
    """

    _numbers = ("threshold", "gain")
    source: str
    chemical: str

    def __attrs_post_init__(self) -> None:
        if self.gain < 0:
            raise SetupError("An emitter only adds. To take a chemical away, use a reaction.")
        super().__attrs_post_init__()

    @property
    def chemicals(self) -> tuple[str, ...]:
        return (self.chemical,)

    @property
    def traits(self) -> tuple[str, ...]:
        return (self.source.removeprefix(TRAIT),) * self.source.startswith(TRAIT)

    def _statement(self, numbers: bool) -> str:
        return f"{self._condition(self.source, numbers)} emits {self.chemical}"


@register("receptor-gene")
@attrs.frozen(slots=False)
class ReceptorGene(Sensor):
    """Sets a value to `nominal` plus a chemical's signal: `ReceptorGene("fever", "trait:q.rate")`.

    The value stays within any limits that it has. Several receptors on one target give their mean.

    Args:
        chemical: What it answers to.
        target: A column, neuron or trait, named as an emitter's source is. Or `stage.<name>` or
            `death.<cause>`, which come about when the value is above 0.
        nominal: The value without a signal.
    """

    _numbers = ("threshold", "gain", "nominal")
    chemical: str
    target: str
    nominal: float = parameter(0.0, low=-_LARGEST, high=_LARGEST)

    def __attrs_post_init__(self) -> None:
        if self._switches:
            check_name(self.target.partition(".")[2], "stage or a cause of death")
            if (self.gain, self.nominal, self.digital) != (1, 0, False):
                raise SetupError("A stage or a death has only a threshold.")
        super().__attrs_post_init__()

    @property
    def chemicals(self) -> tuple[str, ...]:
        return (self.chemical,)

    @property
    def traits(self) -> tuple[str, ...]:
        return (self.target.removeprefix(TRAIT),) * self.target.startswith(TRAIT)

    @property
    def _switches(self) -> bool:
        return self.target.startswith((STAGE, DEATH))

    def mutate(self, rng: np.random.Generator) -> Self:
        if not self._switches:
            return super().mutate(rng)
        if self.rewires and rng.random() < 0.5:
            return self._rewired(rng)
        return attrs.evolve(self, threshold=min(self.threshold * rng.lognormal(0, self.step), 1))

    def _statement(self, numbers: bool) -> str:
        effect = f"sets {self.target}"
        for prefix, verb in ((STAGE, "begins"), (DEATH, "kills by")):
            if self.target.startswith(prefix):
                effect = f"{verb} {self.target.removeprefix(prefix)}"
        return f"{self._condition(self.chemical, numbers)} {effect}"


@register("instinct-gene")
@attrs.frozen(slots=False)
class InstinctGene(ChemistryGene):
    """A lesson that a creature rehearses with its own learners, when the gene switches on.

    It changes the brain as living through it would, so experience can undo it.

    Args:
        situation: What it senses, as `{"Vision.grass": 1}`. All other inputs are 0.
        action: What it does.
        reward: What it gets, where 1 is a good reward.
        times: How often it goes through that.
    """

    _numbers = ("reward",)
    situation: Terms = attrs.field(converter=_terms)
    action: str
    reward: float = parameter(1.0, low=-100, high=100)
    times: int = parameter(3, low=2, high=1000)

    def __attrs_post_init__(self) -> None:
        for name, value in self.situation:
            Rule(float, -_LARGEST, _LARGEST).check(name, value)
        if self.until:
            raise SetupError("An instinct is rehearsed once, so until cannot matter.")
        super().__attrs_post_init__()

    def _statement(self, numbers: bool) -> str:
        terms = (f"{_number(value)} " * (value != 1) + name for name, value in self.situation)
        return f"{' + '.join(terms) or 'nothing'} teaches {self.action}"
