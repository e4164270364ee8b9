"""The graph grammar: rules that rewrite each symbol of a matrix as a block of four."""

import re
import string
from collections.abc import Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np

from alifekit.brains.recurrent.graph import MAX_NEURONS
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import parameter, register
from alifekit.core.parameters import Rule, whole_number
from alifekit.core.state import Array, one_of
from alifekit.genetics.graphs.genome import GraphGenome

_WEIGHTS = {"0": 0, "1": 1, "-": -1}
_LETTERS = "S" + (string.ascii_uppercase + string.ascii_lowercase).replace("S", "")
_RULE = re.compile(r"([A-Za-z])(?:->|→)([A-Za-z01-]{2})/([A-Za-z01-]{2})")
_LEAP = 0.05  # The share of mutations that may pick a symbol of any size.


def _rules(given: Any) -> dict[str, str]:
    if isinstance(given, Mapping):
        return dict(given)
    rules: dict[str, str] = {}
    for text in re.split(r"[,;\n]", given) if isinstance(given, str) else given:
        if text := "".join(str(text).split()):
            if not (match := _RULE.fullmatch(text)):
                raise SetupError(f"Write a production like 'S -> AB/01', not {text[:40]!r}.")
            if match[1] in rules:
                raise SetupError(f"{match[1]} has two productions. Each symbol has exactly one.")
            rules[match[1]] = match[2] + match[3]
    return rules


@register("grammar-genome")
@attrs.frozen(slots=False, eq=False, repr=False)
class GrammarGenome(GraphGenome):
    """A start symbol and one production for each letter, which grow a matrix (Kitano, 1990).

    Each round rewrites every letter as its 2x2 block and every weight as four of itself, until only
    weights are left. A mutation changes one symbol of a block, nearly always to one that grows to
    the same size. Crossover takes each production whole from either parent.

    Args:
        rules: Productions such as `"S -> AB/BA"`, apart by commas or lines. The first is the start.
            The weights are `0` for no link, `1`, and `-` for -1.
        limit: The most neurons. A grammar that grows past it, as any recursion does, is not viable.
        rate: The probability that each symbol mutates at a birth.
    """

    rules: Mapping[str, str] = attrs.field(converter=_rules)
    limit: int = parameter(64, low=2, high=MAX_NEURONS)
    rate: float = parameter(0.008, low=0, high=1)

    def __attrs_post_init__(self) -> None:
        if not self.rules or {*map(len, self.rules.values())} != {4}:
            raise SetupError("A grammar needs at least one production, each of four symbols.")
        if lacking := set("".join(self.rules.values())) - self.rules.keys() - _WEIGHTS.keys():
            raise SetupError(f"The symbol {min(lacking)} has no production.")

    @classmethod
    def random(
        cls, rng: np.random.Generator, limit: int = 64, density: float = 2 / 3, **options: Any
    ) -> Self:
        """A grammar in layers, whose matrix is the largest that fits `limit`.

        Args:
            rng: The stream to draw from.
            limit: The most neurons.
            density: The share of the weights that are links. Half of those are -1.
            **options: For the genome.
        """
        Rule(float, 0, 1).check("density", density)
        depth = whole_number("limit", limit, 2, MAX_NEURONS).bit_length() - 1
        letters, most = iter(_LETTERS), min(47 // max(depth - 2, 1), 16)
        layers = [[next(letters) for _ in range(min(4**n, most))] for n in range(depth)]
        rules: dict[str, str] = {}
        for layer, below in zip(layers, [*layers[1:], [*_WEIGHTS]], strict=True):
            odds = [1 - density, density / 2, density / 2] if layer is layers[-1] else None
            blocks = rng.choice(below, (len(layer), 4), p=odds).tolist()
            rules.update(zip(layer, map("".join, blocks), strict=True))
        return cls(rules, limit, **options)

    def develop(self, inputs: int = 0, outputs: int = 0) -> Array | None:
        blocks = {**{weight: weight * 4 for weight in _WEIGHTS}, **self.rules}
        numbers = {symbol: number for number, symbol in enumerate(blocks)}
        table = np.array([numbers[s] for s in "".join(blocks.values())]).reshape(-1, 2, 2)
        matrix = np.full((1, 1), len(_WEIGHTS))
        while matrix.max() >= len(_WEIGHTS):
            if (side := 2 * len(matrix)) > self.limit:
                return None
            matrix = table.take(matrix, axis=0).transpose(0, 2, 1, 3).reshape(side, side)
        return np.array([*_WEIGHTS.values()], np.float32).take(matrix)

    @classmethod
    def recombine(
        cls, firsts: Sequence[Self], seconds: Sequence[Self], rng: np.random.Generator
    ) -> list[Self]:
        children = []
        for first, second in zip(firsts, seconds, strict=True):
            rules = dict(first.rules)
            draws = rng.random(len(second.rules)).tolist()
            for (symbol, block), draw in zip(second.rules.items(), draws, strict=True):
                if draw < 0.5 or symbol not in rules:
                    rules[symbol] = block
            children.append(attrs.evolve(first, rules=rules))
        return children

    @classmethod
    def mutated(cls, genomes: Sequence[Self], rng: np.random.Generator) -> list[Self]:
        return [genome._mutant(rng) for genome in genomes]

    def parameters(self) -> dict[str, Any]:
        return {"rules": str(self).splitlines(), "limit": self.limit, "rate": self.rate}

    def __str__(self) -> str:
        return "\n".join(f"{key} -> {block[:2]}/{block[2:]}" for key, block in self.rules.items())

    def _mutant(self, rng: np.random.Generator) -> Self:
        hits = np.argwhere(rng.random((len(self.rules), 4)) < self.rate).tolist()
        if not hits:
            return self
        rules, symbols, rounds = dict(self.rules), [*self.rules], self._rounds()
        for row, place in hits:
            block, leap = rules[symbols[row]], rng.random() < _LEAP
            old = block[place]
            others = [s for s in (*_WEIGHTS, *symbols) if s != old]
            options = [s for s in others if leap or rounds.get(s) == rounds.get(old)] or [old]
            new = one_of(options, rng)
            rules[symbols[row]] = block[:place] + new + block[place + 1 :]
        return attrs.evolve(self, rules=rules)

    def _rounds(self) -> dict[str, int]:
        """The rewrites that each symbol takes to become weights, if it ever does."""
        rounds, waiting = dict.fromkeys(_WEIGHTS, 0), dict(self.rules)
        while ready := [key for key, block in waiting.items() if rounds.keys() >= {*block}]:
            for key in ready:
                rounds[key] = 1 + max(map(rounds.__getitem__, waiting.pop(key)))
        return rounds
