"""The cellular encoding: a tree of operations that a dividing cell follows."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from alifekit.brains.recurrent.graph import MAX_NEURONS
from alifekit.brains.symbolic.trees import MAX_DEPTH, Node, Tree, graft
from alifekit.core.interfaces import parameter, register
from alifekit.core.parameters import whole_number
from alifekit.core.state import Array, Creatures, one_of
from alifekit.genetics.graphs.embryo import OPERATIONS, Cell, Embryo, grow
from alifekit.genetics.graphs.genome import GraphGenome
from alifekit.neurons.lobes import Lobe, Threshold

# Weighted lists from which operations are drawn, one for each number of children.
_ODDS = (
    ("END",) * 19 + ("REC",),
    ("INCLR", "CUT", "VAL-") * 3 + ("INCBIAS", "DECBIAS", "DECLR", "VAL+", "LOOP", "WAIT"),
    ("PAR",) * 6 + ("SEQ",),
)
_LONGEST_JUMP = 32


def _tree(given: str | Tree) -> Tree:
    return given if isinstance(given, tuple) else OPERATIONS.parse(str(given))


@register("cellular-genome")
@attrs.frozen(slots=False, eq=False, repr=False)
class CellularGenome(GraphGenome):
    """A tree that tells one ancestor cell how to divide and link up (Gruau, 1994).

    The cells left linked to the entry read the body's inputs in order, and those left linked to the
    exit are its outputs in order. Missing ones are silent, and extra ones are hidden. A threshold
    becomes a link from the bias. Crossover replaces a branch with one from the second parent. A
    mutation changes an operation, puts a new one above it, or takes it out.

    Args:
        tree: An s-expression such as `"(SEQ (PAR END END) (INCLR 3 (VAL- END)))"`.
        life: How many times `REC` lets a cell read the tree.
        limit: The most neurons. A tree that makes more is not viable.
        nodes: The most operations. A longer tree is not viable.
        rate: The probability that each operation mutates at a birth.
    """

    lobe: ClassVar[Lobe] = Threshold()
    tree: Tree = attrs.field(converter=_tree)
    life: int = parameter(1, low=1, high=100)
    limit: int = parameter(64, low=2, high=MAX_NEURONS)
    nodes: int = parameter(400, low=1, high=MAX_DEPTH)
    rate: float = parameter(0.01, low=0, high=1)

    @classmethod
    def random(
        cls, rng: np.random.Generator, limit: int = 64, cells: int | None = None, **options: Any
    ) -> Self:
        """A tree of random operations that divides into two layers or more.

        Args:
            rng: The stream to draw from.
            limit: The most neurons.
            cells: How many cells it makes without recursion. By default, half of `limit`.
            **options: For the genome.
        """
        count = whole_number(
            "cells", max(limit // 2, 2) if cells is None else cells, 2, MAX_NEURONS
        )
        nodes: list[Node] = []
        shares = [count]  # The cells that each branch yet to be written must make.
        while shares:
            share = shares.pop()
            while nodes and rng.random() < (0.6 if share == 1 else 0.2):
                nodes.append(_draw(1, rng))
            nodes.append(_draw(2 * (share > 1), rng) if nodes else ("SEQ", None))
            if share > 1:
                shares += [part := int(rng.integers(1, share)), share - part]
        return cls(tuple(nodes), limit=limit, **options)

    def embryo(self) -> Embryo | None:
        """The cells that the tree develops into, or None if `limit` or `nodes` is exceeded."""
        return grow(self.tree, self.life, self.limit) if len(self.tree) <= self.nodes else None

    def develop(self, inputs: int, outputs: int) -> Array | None:
        if (embryo := self.embryo()) is None:
            return None
        readers = dict(zip(embryo.entry.outgoing, range(inputs - 1), strict=False))
        ends = (link.source for link in embryo.exit.incoming)
        number: dict[Cell, int] = dict(zip(ends, range(inputs, inputs + outputs), strict=False))
        for link, sense in readers.items():
            # A cell that only passes its input on is that input's neuron, and costs no tick.
            cell = link.target
            if (cell.incoming, link.weight, cell.threshold) == ([link], 1, 0):
                number.setdefault(cell, sense)
        hidden = [cell for cell in embryo.cells if cell not in number]
        if (size := inputs + outputs + len(hidden)) > self.limit:
            return None
        number.update(zip(hidden, range(inputs + outputs, size), strict=True))
        matrix = np.zeros((size, size), np.float32)
        for cell, target in number.items():
            for link in cell.incoming if target >= inputs else ():
                if (source := readers.get(link, number.get(link.source))) is not None:
                    matrix[source, target] = link.weight
            matrix[inputs - 1, target] = -cell.threshold
        return matrix

    @classmethod
    def recombine(
        cls, firsts: Sequence[Self], seconds: Sequence[Self], rng: np.random.Generator
    ) -> list[Self]:
        return [
            attrs.evolve(first, tree=OPERATIONS.crossed(first.tree, second.tree, rng))
            for first, second in zip(firsts, seconds, strict=True)
        ]

    @classmethod
    def mutated(cls, genomes: Sequence[Self], rng: np.random.Generator) -> list[Self]:
        children = []
        for genome in genomes:
            tree = genome.tree
            for _ in range(rng.binomial(len(tree), genome.rate)):
                tree = _mutant(tree, rng)
            children.append(genome if tree is genome.tree else attrs.evolve(genome, tree=tree))
        return children

    def parameters(self) -> dict[str, Any]:
        return {**super().parameters(), "tree": str(self)}

    def describe(self, creature: Creatures) -> Mapping[str, Any]:
        text = textwrap.fill(str(self), 56, break_on_hyphens=False)
        return {"text": text, "note": f"{len(self.tree)} operations, with a life of {self.life}."}

    def __str__(self) -> str:
        return OPERATIONS.write(self.tree)


def _draw(children: int, rng: np.random.Generator) -> Node:
    name = one_of(_ODDS[children], rng)
    return name, int(rng.integers(1, _LONGEST_JUMP)) if name in OPERATIONS.numbers else None


def _mutant(tree: Tree, rng: np.random.Generator) -> Tree:
    at = int(rng.integers(len(tree)))
    children, kind = OPERATIONS.arities[tree[at][0]], rng.random()
    whole = OPERATIONS.branch(tree, at)
    if kind < 0.3:
        return graft(tree, slice(at, at + 1), (_draw(children, rng),))
    if kind < 0.6:
        return graft(tree, slice(at, at), (_draw(1, rng),))
    if kind < 0.7:
        pair = (tree[whole], (_draw(0, rng),))[:: rng.choice((1, -1))]
        return graft(tree, whole, (_draw(2, rng), *pair[0], *pair[1]))
    if not children:
        return tree
    kept = OPERATIONS.branch(tree, at + 1)
    if children == 2 and rng.random() < 0.5:
        kept = slice(kept.stop, whole.stop)
    return graft(tree, whole, tree[kept])
