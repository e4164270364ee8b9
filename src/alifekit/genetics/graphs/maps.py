"""A genome of causal weights between named concepts."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np

from alifekit.brains.recurrent.cognitive import CognitiveMap
from alifekit.brains.recurrent.graph import BIAS
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import Brain, DigestGenome, Layout, parameter, register
from alifekit.core.parameters import Rule, as_names
from alifekit.core.state import Creatures, one_of

_WEIGHT = Rule(float, -1, 1)


def _in_order(weights: Mapping[str, float] | str) -> dict[str, float]:
    if isinstance(weights, str):
        lines = [line.strip() for line in weights.splitlines() if line.strip()]
        try:
            pairs = [line.rsplit(None, 1) for line in lines]
            weights = {link: float(weight) for link, weight in pairs}
        except ValueError:
            raise SetupError("Write each line like 'Self.food->Action.eat +0.8'.") from None
        if len(weights) < len(lines):
            raise SetupError("A link is there twice.")
    return dict(sorted(weights.items()))


@register("map-genome")
@attrs.frozen(slots=False, eq=False, repr=False)
class MapGenome(DigestGenome):
    """The causal weights of a `CognitiveMap`, each from -1 to 1.

    A mutation nudges a weight, adds a link or drops one. Crossover takes all the causes of each
    concept from one parent or the other.

    Args:
        weights: By link, as `{"Self.food->Action.eat": 0.8, "Concept.A->Concept.B": -0.3}`, or
            as text with a link and its weight on each line.
        causes: The concepts that a new link may come from. By default, those in `weights`.
        effects: Those that it may lead to, likewise.
        rate: The probability of a mutation at a birth, and after each, of another.
    """

    weights: Mapping[str, float] = attrs.field(converter=_in_order)
    causes: tuple[str, ...] = attrs.field(default=(), converter=as_names)
    effects: tuple[str, ...] = attrs.field(default=(), converter=as_names)
    rate: float = parameter(0.8, low=0, high=0.99)

    def __attrs_post_init__(self) -> None:
        for link, weight in self.weights.items():
            if type(weight) is not float or not -1 <= weight <= 1:
                _WEIGHT.check(link, weight)
            if link.count("->") != 1:
                raise SetupError(f"Write a link like 'Self.food->Action.eat', not {link!r}.")

    @classmethod
    def for_brain(cls, brain: Any, layout: Layout, rng: np.random.Generator) -> Self:
        inner = [f"{brain.hidden}.{name}" for name in brain.concepts]
        senses = [f"{name}.{label}" for name, labels in layout.inputs.items() for label in labels]
        outputs = [
            f"{name}.{label}" for name, head in layout.heads.items() for label in head.labels
        ]
        causes, effects = (*senses, f"{BIAS}.0", *inner), (*outputs, *inner)
        return cls(
            dict(_link(causes, effects, rng) for _ in range(4 * len(effects))), causes, effects
        )

    @classmethod
    def design(cls, founders: Sequence[Self], brain: Brain | None) -> Brain:
        if isinstance(brain, CognitiveMap) or not (brain is None or brain.encoding):
            return brain
        ends = [end for one in founders for link in one.weights for end in link.split("->")]
        ends += [end for effects in {one.effects for one in founders} for end in effects]
        names = {name for lobe, _, name in (e.partition(".") for e in ends) if lobe == "Concept"}
        return CognitiveMap(concepts=sorted(names))

    def vet(self, genomes: Sequence[Self]) -> None:
        if isinstance(self.brain, CognitiveMap):
            for link in {link for genome in genomes for link in genome.weights}:
                cause, effect = link.split("->")
                effects = [*self._numbers][self.brain.inputs :]
                for name, known in ((cause, self._numbers), (effect, effects)):
                    if name not in known:
                        raise UnknownNameError(f"In {link}: {unknown('concept', name, known)}")

    def express(self, genomes: Sequence[Self], newborn: Creatures) -> None:
        if isinstance(brain := self.brain, CognitiveMap):
            matrices = np.zeros((len(genomes), brain.size + 1, brain.size + 1), np.float32)
            for matrix, genome in zip(matrices, genomes, strict=True):
                for (
                    link,
                    weight,
                ) in genome.weights.items():  # An absent concept lands in the margin.
                    cause, effect = link.split("->")
                    matrix[self._numbers.get(cause, -1), self._numbers.get(effect, -1)] = weight
            brain.install(newborn, matrices)

    @classmethod
    def recombine(
        cls, firsts: Sequence[Self], seconds: Sequence[Self], rng: np.random.Generator
    ) -> list[Self]:
        children = []
        for first, second in zip(firsts, seconds, strict=True):
            givers: dict[str, int] = {}
            weights = {}
            for side, parent in enumerate((first, second)):
                draws = (rng.random(len(parent.weights)) < 0.5).tolist()
                for (link, weight), draw in zip(parent.weights.items(), draws, strict=True):
                    if givers.setdefault(link.partition("->")[2], draw) == side:
                        weights[link] = weight
            children.append(attrs.evolve(first, weights=weights))
        return children

    @classmethod
    def mutated(cls, genomes: Sequence[Self], rng: np.random.Generator) -> list[Self]:
        return [genome._mutant(rng) for genome in genomes]

    def describe(self, creature: Creatures) -> Mapping[str, Any]:
        rows = [[*link.split("->"), weight] for link, weight in self.weights.items()]
        return {"columns": ["cause", "effect", "weight"], "rows": rows}

    def __str__(self) -> str:
        return "\n".join(f"{link} {weight:+}" for link, weight in self.weights.items())

    def __repr__(self) -> str:
        return f"<map genome of {len(self.weights)} links>"

    @cached_property
    def _numbers(self) -> dict[str, int]:
        layers = self.brain.wiring.layers.items()
        names = [f"{lobe}.{neuron}" for lobe, layer in layers for neuron in layer.neurons]
        return {name: number for number, name in enumerate(names)}

    def _mutant(self, rng: np.random.Generator) -> Self:
        weights = dict(self.weights)
        while rng.random() < self.rate:
            kind, links = rng.random(), [*weights]
            if kind < 0.3 or not links:
                causes = self.causes or [link.partition("->")[0] for link in self.weights]
                effects = self.effects or [link.partition("->")[2] for link in self.weights]
                weights.update([_link(causes, effects, rng)] if causes and effects else [])
            elif kind < 0.6:
                del weights[one_of(links, rng)]
            else:
                link = one_of(links, rng)
                weights[link] = round(min(max(weights[link] + rng.normal(0, 0.3), -1.0), 1.0), 3)
        return self if weights == self.weights else attrs.evolve(self, weights=weights)


def _link(
    causes: Sequence[str], effects: Sequence[str], rng: np.random.Generator
) -> tuple[str, float]:
    link = f"{one_of(causes, rng)}->{one_of(effects, rng)}"
    return link, round(rng.uniform(-1, 1), 3)
