"""The map of loci that related genomes share."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from alifekit.core.state import Array

# The rows of a strand's synapse array. All are NaN where the strand lacks the gene.
SYNAPSE_FIELDS = ("low", "high", "dominance", "mutation_rate", "step", "least_width")
LOW, HIGH, DOMINANCE, RATE, STEP, WIDTH = range(len(SYNAPSE_FIELDS))


class Loci:
    """The names of a genome's loci in their order along the strand.

    Synapse loci are stored as arrays and all others as gene objects, each in that same order.

    Attributes:
        names: All loci.
        genes: The loci that hold gene objects.
        synapses: The loci that hold synapse genes.
        is_synapse: Which of `names` are synapses, `(loci,)`.
    """

    def __init__(self, loci: Iterable[tuple[str, bool]]) -> None:
        self.items = tuple(loci)
        self.names = tuple(name for name, _ in self.items)
        self.genes = tuple(name for name, synapse in self.items if not synapse)
        self.synapses = tuple(name for name, synapse in self.items if synapse)
        self.is_synapse = np.array([synapse for _, synapse in self.items], bool)
        self._hash = hash(self.items)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Loci) and self.items == other.items)

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[type["Loci"], tuple[object]]:
        return Loci, (self.items,)  # The hash of a string differs between processes.

    def recombination(self, morgans: float) -> Array:
        """For each locus, the chance that a gamete changes strands just before it, `(loci,)`.

        The loci lie evenly along one chromosome of that length. Crossovers are a Poisson process,
        so this is Haldane's function of each gap, and one half where a chromosome begins.
        """
        return _haldane(len(self.names), morgans)

    def union(self, other: "Loci") -> "Loci":
        """All loci of both. One that only `other` has follows the locus that it follows there."""
        if self == other:
            return self
        ours = set(self.items)
        after: dict[object, list[tuple[str, bool]]] = {}
        anchor = None
        for item in other.items:
            if item in ours:
                anchor = item
            else:
                after.setdefault(anchor, []).append(item)
        merged = list(after.get(None, []))
        for item in self.items:
            merged += [item, *after.get(item, [])]
        return Loci(merged) if after else self


@lru_cache(maxsize=64)
def _haldane(count: int, morgans: float) -> Array:
    gaps = np.full(count, morgans / max(count - 1, 1))
    gaps[:1] = np.inf
    chances: Array = -np.expm1(-2 * gaps) / 2
    chances.setflags(write=False)
    return chances
