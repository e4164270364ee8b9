"""A genome that is a list of IF-THEN rules."""

from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np

from alifekit.brains.symbolic import rules as text
from alifekit.brains.symbolic.classifier import ClassifierBrain
from alifekit.brains.symbolic.rules import (
    CONDITIONS,
    MAX_RULES,
    SIGNALS,
    TICK,
    Classifier,
    Condition,
)
from alifekit.brains.symbolic.vocabulary import Vocabulary
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Brain, DigestGenome, Layout, parameter, register
from alifekit.core.parameters import as_names
from alifekit.core.state import Creatures, one_of


def _rules(given: Any) -> tuple[Classifier, ...]:
    return (
        given
        if isinstance(given, tuple) and given[:1] and isinstance(given[0], tuple)
        else text.parse(given)
    )


@register("classifier-genome")
@attrs.frozen(slots=False, eq=False, repr=False)
class ClassifierGenome(DigestGenome):
    """The rules of a `ClassifierBrain`, each with the wealth that it starts life with.

    At a birth a rule may be added, changed or lost. Crossover takes the first parent's rules up to
    a point, and the second's from there.

    Args:
        rules: One on each line, as `IF Self.food > 0.5 AND signal1 THEN eat WEALTH 10`.
        inputs: The inputs that a mutation may bring in, besides those in the rules.
        outputs: The outputs, likewise.
        room: The most rules. A full genome gains none.
        rate: The probability of a mutation at a birth, and after each, of another.
    """

    rules: tuple[Classifier, ...] = attrs.field(converter=_rules)
    inputs: tuple[str, ...] = attrs.field(default=(), converter=as_names)
    outputs: tuple[str, ...] = attrs.field(default=(), converter=as_names)
    room: int = parameter(32, low=1, high=MAX_RULES)
    rate: float = parameter(0.85, low=0, high=0.99)

    def __attrs_post_init__(self) -> None:
        if not 1 <= len(self.rules) <= self.room:
            raise SetupError(f"It needs 1 to room={self.room} rules, not {len(self.rules)}.")

    @classmethod
    def random(
        cls, layout: Layout, rng: np.random.Generator, count: int = 4, **options: Any
    ) -> Self:
        """`count` random rules for a body, whose layout `world.layout_for(creature)` gives."""
        words = Vocabulary(layout)
        rules = tuple(_rule(words.inputs, words.outputs, rng) for _ in range(count))
        return cls(rules, words.inputs, words.outputs, **options)

    @classmethod
    def for_brain(cls, brain: Any, layout: Layout, rng: np.random.Generator) -> Self:
        return cls.random(layout, rng, min(4, brain.room), room=brain.room)

    @classmethod
    def design(cls, founders: Sequence[Self], brain: Brain | None) -> Brain:
        room = max(genome.room for genome in founders)
        if isinstance(brain, ClassifierBrain):
            return attrs.evolve(brain, room=max(room, brain.room))
        return ClassifierBrain(room) if brain is None or brain.encoding else brain

    def vet(self, genomes: Sequence[Self]) -> None:
        if isinstance(self.brain, ClassifierBrain):
            for genome in genomes:
                self.brain.check_words(genome.rules)

    def express(self, genomes: Sequence[Self], newborn: Creatures) -> None:
        if isinstance(self.brain, ClassifierBrain):
            self.brain.install(newborn.rows, [genome.rules for genome in genomes])

    @classmethod
    def recombine(
        cls, firsts: Sequence[Self], seconds: Sequence[Self], rng: np.random.Generator
    ) -> list[Self]:
        children = []
        for first, second in zip(firsts, seconds, strict=True):
            cut = rng.integers(1, min(len(first.rules), len(second.rules)) + 1)
            rules, room = first.rules[:cut] + second.rules[cut:], max(first.room, second.room)
            children.append(attrs.evolve(first, rules=rules, room=room))
        return children

    @classmethod
    def mutated(cls, genomes: Sequence[Self], rng: np.random.Generator) -> list[Self]:
        children = []
        for genome in genomes:
            rules = genome.rules
            while rng.random() < genome.rate:
                rules = genome._changed(rules, rng)
            children.append(genome if rules is genome.rules else attrs.evolve(genome, rules=rules))
        return children

    def parameters(self) -> dict[str, Any]:
        return {**super().parameters(), "rules": str(self).splitlines()}

    def __str__(self) -> str:
        return text.write(self.rules)

    def __repr__(self) -> str:
        return f"<classifier genome of {len(self.rules)} rules>"

    def _changed(
        self, old: Sequence[Classifier], rng: np.random.Generator
    ) -> tuple[Classifier, ...]:
        rules, at, kind = list(old), rng.integers(len(old)), rng.integers(7)
        inputs = self.inputs or [name for rule in rules for name, _, _ in rule[0]]
        outputs = self.outputs or [rule[1] for rule in rules]
        conditions, output, wealth = rules[at]
        others = list(conditions)
        name, sign, level = others.pop(rng.integers(len(others)))
        if kind == 0 and len(rules) < self.room:
            rules.append(_rule(inputs, outputs, rng))
        elif kind == 1 and len(rules) > 1:
            del rules[at]
        elif kind == 2:
            rules[at] = conditions, _output(outputs, rng), wealth
        elif kind == 3:
            nudged = name, sign, round(level + rng.normal(0, 0.15), 2)
            rules[at] = (*others, nudged), output, wealth
        elif kind == 4:
            rules[at] = (*others, _condition(inputs, rng)), output, wealth
        elif kind == 5:
            grows = not others or (len(conditions) < CONDITIONS and rng.random() < 0.5)
            changed = (*conditions, _condition(inputs, rng)) if grows else tuple(others)
            rules[at] = changed, output, wealth
        else:
            wealth = float(np.clip(round(wealth * rng.lognormal(0, 0.7), 2), 0.01, 1000))
            rules[at] = conditions, output, wealth
        return tuple(rules)


def _condition(inputs: Sequence[str], rng: np.random.Generator) -> Condition:
    if not inputs or rng.random() < 0.2:
        return (TICK if rng.random() < 0.5 else one_of(SIGNALS, rng)), 1, 0.0
    return one_of(inputs, rng), int(rng.choice((1, -1))), round(rng.random(), 2)


def _output(outputs: Sequence[str], rng: np.random.Generator) -> str:
    options = outputs if outputs and rng.random() < 0.9 else SIGNALS
    return one_of(options, rng)


def _rule(inputs: Sequence[str], outputs: Sequence[str], rng: np.random.Generator) -> Classifier:
    conditions = tuple(_condition(inputs, rng) for _ in range(1 + (rng.random() < 0.25)))
    return conditions, _output(outputs, rng), round(rng.uniform(1, 10), 2)
