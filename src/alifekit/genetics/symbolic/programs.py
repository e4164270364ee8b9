"""Genetic programming: a genome that is a tree of commands."""

import textwrap
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, Self

import attrs
import numpy as np

from alifekit.brains.symbolic.commands import COMMANDS, check_words, gives_number
from alifekit.brains.symbolic.program import ProgramBrain
from alifekit.brains.symbolic.trees import MAX_DEPTH, Node, Tree, graft
from alifekit.brains.symbolic.vocabulary import Vocabulary
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import ACTION, Brain, DigestGenome, Layout, parameter, register
from alifekit.core.parameters import as_names, copy_with, whole_number
from alifekit.core.state import Creatures, one_of

_TRIES = 10


def _tree(given: str | Tree) -> Tree:
    return given if isinstance(given, tuple) else COMMANDS.parse(str(given))


@register("program-genome")
@attrs.frozen(slots=False, eq=False, repr=False)
class ProgramGenome(DigestGenome):
    """The program of a `ProgramBrain`.

    Crossover copies the first parent and replaces one branch with one of the second's. A mutation
    replaces a branch with a random one, or puts a random one beside it. Both put numbers only where
    numbers were, and try again if the child would be too large; after ten tries it is a copy.

    Args:
        tree: An s-expression such as `"(IF Self.food eat (P2 north east))"`.
        words: The inputs, outputs and commands that a mutation may use. By default, the tree's.
        room: The most nodes.
        rate: The probability of a mutation at a birth.
    """

    tree: Tree = attrs.field(converter=_tree)
    words: tuple[str, ...] = attrs.field(default=(), converter=as_names)
    room: int = parameter(64, low=1, high=MAX_DEPTH)
    rate: float = parameter(0.3, low=0, high=1)

    def __attrs_post_init__(self) -> None:
        if len(self.tree) > self.room:
            raise SetupError(f"The program has {len(self.tree)} nodes, but room={self.room}.")

    @classmethod
    def random(
        cls, layout: Layout, rng: np.random.Generator, depth: int = 4, **options: Any
    ) -> Self:
        """A random program of up to `depth` levels, for a body's `world.layout_for(creature)`."""
        body = Vocabulary(layout)
        pause = () if ACTION in layout.heads else ("ACT",) * max(len(body.outputs) // 3, 1)
        words = (*body.inputs, *body.outputs, *pause, "MINUS", "LOAD", "RANDOM", "TOP")
        seed = cls("ACT", **{"words": words, **options})
        levels = int(rng.integers(1, whole_number("depth", depth, 1, 8) + 1))
        while len(tree := _Gardener(seed, rng).statement(levels, rooted=True)) > seed.room:
            levels -= 1
        return attrs.evolve(seed, tree=tree)

    @classmethod
    def for_brain(cls, brain: Any, layout: Layout, rng: np.random.Generator) -> Self:
        return cls.random(layout, rng, room=brain.room)

    @classmethod
    def design(cls, founders: Sequence[Self], brain: Brain | None) -> Brain:
        room = max(genome.room for genome in founders)
        if isinstance(brain, ProgramBrain):
            return attrs.evolve(brain, room=max(room, brain.room))
        return ProgramBrain(room) if brain is None or brain.encoding else brain

    def vet(self, genomes: Sequence[Self]) -> None:
        if isinstance(self.brain, ProgramBrain):
            check_words(chain.from_iterable(one.tree for one in genomes), self.brain.words)

    def express(self, genomes: Sequence[Self], newborn: Creatures) -> None:
        if isinstance(self.brain, ProgramBrain):
            self.brain.install(newborn.rows, [genome.tree for genome in genomes])

    @classmethod
    def recombine(
        cls, firsts: Sequence[Self], seconds: Sequence[Self], rng: np.random.Generator
    ) -> list[Self]:
        return [a._crossed(b, rng) for a, b in zip(firsts, seconds, strict=True)]

    @classmethod
    def mutated(cls, genomes: Sequence[Self], rng: np.random.Generator) -> list[Self]:
        return [one._mutant(rng) if rng.random() < one.rate else one for one in genomes]

    def parameters(self) -> dict[str, Any]:
        return {**super().parameters(), "tree": str(self)}

    def describe(self, creature: Creatures) -> Mapping[str, Any]:
        return {"text": textwrap.fill(str(self), 56, break_on_hyphens=False)}

    def __str__(self) -> str:
        return COMMANDS.write(self.tree)

    def __repr__(self) -> str:
        return f"<program genome of {len(self.tree)} nodes>"

    def _crossed(self, other: Self, rng: np.random.Generator) -> Self:
        for _ in range(_TRIES):
            where, gift = COMMANDS.pick(self.tree, rng), other.tree[COMMANDS.pick(other.tree, rng)]
            alike = gives_number(self.tree[where.start][0]) == gives_number(gift[0][0])
            if alike and len(tree := graft(self.tree, where, gift)) <= self.room:
                return copy_with(self, tree=tree)
        return self

    def _mutant(self, rng: np.random.Generator) -> Self:
        gardener = _Gardener(self, rng)
        for _ in range(_TRIES):
            where = COMMANDS.branch(self.tree, int(rng.integers(len(self.tree))))
            old = self.tree[where]
            if gives_number(old[0][0]):
                new = gardener.number()
            elif (kind := rng.random()) < 0.5:
                new = gardener.statement(int(rng.integers(3)))
            else:
                first, second = (old, gardener.statement(0))[:: rng.choice((1, -1))]
                joint = (("P2", None),) if kind < 0.75 else (("IF", None), *gardener.number())
                new = joint + first + second
            if len(tree := graft(self.tree, where, new)) <= self.room:
                return copy_with(self, tree=tree)
        return self


class _Gardener:
    """Grows random branches from a genome's words."""

    def __init__(self, genome: ProgramGenome, rng: np.random.Generator) -> None:
        words = genome.words or tuple(name for name, _ in genome.tree)
        leaves = [word for word in words if not COMMANDS.arity(word)]
        self._numbers = [word for word in leaves if gives_number(word)] or ["RANDOM"]
        self._actions = [word for word in leaves if not gives_number(word)] or ["ACT"]
        self._rng, self._full = rng, "MINUS" in words

    def number(self) -> Tree:
        if self._full and self._rng.random() < 0.3:
            second = self._leaf(self._numbers if self._rng.random() < 0.4 else ["LOAD"])
            return ("MINUS", None), self._leaf(self._numbers), second
        return (self._leaf(self._numbers),)

    def statement(self, levels: int, rooted: bool = False) -> Tree:
        if not levels or (not rooted and self._rng.random() < 0.3):
            return (self._leaf(self._actions),)
        name = ("IF", "IF", "P2", "P3")[self._rng.integers(4)]
        tree: Tree = ((name, None), *(self.number() if name == "IF" else ()))
        for _ in range(3 if name == "P3" else 2):
            tree += self.statement(levels - 1)
        return tree

    def _leaf(self, options: list[str]) -> Node:
        name = one_of(options, self._rng)
        return name, round(self._rng.uniform(0, 1), 2) if name == "LOAD" else None
