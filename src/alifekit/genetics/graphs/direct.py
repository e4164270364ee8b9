"""The direct encoding: one bit for each possible link."""

import math
import re
from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np

from alifekit.brains.recurrent.graph import MAX_NEURONS
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Layout, parameter, register
from alifekit.core.parameters import Rule, copy_with, whole_number
from alifekit.core.state import Array
from alifekit.genetics.graphs.genome import GraphGenome


def _bits(given: Any) -> Array:
    if isinstance(given, list | tuple) and all(isinstance(row, str) for row in given):
        given = "\n".join(given)
    if isinstance(given, str):
        if odd := re.search(r"[^01\s]", given):
            raise SetupError(f"A direct genome holds only 0 and 1, not {odd[0]!r}.")
        rows = given.split()
        if len(rows) > 1 and {*map(len, rows)} != {len(rows)}:
            row = next(n for n, row in enumerate(rows) if len(row) != len(rows))
            raise SetupError(f"There are {len(rows)} rows, but row {row + 1} is not that long.")
        given = np.frombuffer("".join(rows).encode(), np.uint8) - ord("0")
    given = np.asarray(given)
    side = math.isqrt(given.size)
    if given.ndim != 1 and given.shape != (side, side):
        raise SetupError(f"A direct genome is a square matrix, not one of shape {given.shape}.")
    if side * side != given.size or not 2 <= side <= MAX_NEURONS:
        raise SetupError(f"{given.size:,} bits are no square of 2 to {MAX_NEURONS:,} neurons.")
    bits: Array = given.astype(bool).reshape(side, side)
    if given.dtype != bool and (bits.ravel() != given.ravel()).any():
        raise SetupError("A direct genome holds only 0 and 1.")
    bits.setflags(write=False)
    return bits


@register("direct-genome")
@attrs.frozen(slots=False, eq=False, repr=False)
class DirectGenome(GraphGenome):
    """The adjacency matrix as a string of bits, row by row. Every link starts at +1.

    Crossover takes one stretch of the string from the second parent.

    Args:
        bits: The matrix, as an array or as text such as `"010 001 000"`. A row is a source.
        rate: The probability that each bit flips at a birth.
    """

    bits: Array = attrs.field(converter=_bits)
    rate: float = parameter(0.0005, low=0, high=1)

    @classmethod
    def random(
        cls, rng: np.random.Generator, limit: int = 64, density: float = 0.03, **options: Any
    ) -> Self:
        """A matrix for `limit` neurons, in which each link exists with the chance `density`."""
        Rule(float, 0, 1).check("density", density)
        return cls(
            rng.random((whole_number("limit", limit, 2, MAX_NEURONS),) * 2) < density, **options
        )

    @classmethod
    def for_brain(cls, brain: Any, layout: Layout, rng: np.random.Generator) -> Self:
        return cls.random(rng, brain.size or sum(brain.sizes(layout)) + 8, 0.1)

    @property
    def limit(self) -> int:  # type: ignore[override]
        return len(self.bits)

    def develop(self, inputs: int, outputs: int) -> Array:
        return self.bits.astype(np.float32)

    @classmethod
    def recombine(
        cls, firsts: Sequence[Self], seconds: Sequence[Self], rng: np.random.Generator
    ) -> list[Self]:
        children = []
        for first, second in zip(firsts, seconds, strict=True):
            bits, side = first.bits.copy(), min(first.limit, second.limit)
            start, stop = sorted(int(one * (side * side + 1)) for one in rng.random(2).tolist())
            ours, theirs = (one[:side, :side].ravel() for one in (bits, second.bits))
            ours[start:stop] = theirs[start:stop]
            bits[:side, :side] = ours.reshape(side, side)
            children.append(copy_with(first, bits=bits))
        return children

    @classmethod
    def mutated(cls, genomes: Sequence[Self], rng: np.random.Generator) -> list[Self]:
        children = [*genomes]
        counts = rng.binomial([one.bits.size for one in genomes], [one.rate for one in genomes])
        for row in counts.nonzero()[0].tolist():
            bits = genomes[row].bits.copy()
            bits.ravel()[rng.choice(bits.size, counts[row], replace=False, shuffle=False)] ^= True
            children[row] = copy_with(genomes[row], bits=bits)
        return children

    def distance(self, other: Self) -> float:
        """The number of links that only one of the two genomes has."""
        side = min(self.limit, other.limit)
        shared = (self.bits[:side, :side] & other.bits[:side, :side]).sum()
        return float(self.bits.sum() + other.bits.sum() - 2 * shared)

    def parameters(self) -> dict[str, Any]:
        return {"bits": str(self).split(), "rate": self.rate}

    def __str__(self) -> str:
        return "\n".join(row.tobytes().decode() for row in self.bits.view(np.uint8) + ord("0"))
