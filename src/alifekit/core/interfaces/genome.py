"""The `Genome` interface."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.interfaces.brain import Brain
from alifekit.core.layout import Layout
from alifekit.core.plugin import Plugin
from alifekit.core.registry import lookup
from alifekit.core.state.arrays import Array
from alifekit.core.state.columns import Column
from alifekit.core.state.creatures import Creatures
from alifekit.core.state.genomes import GenomeStore
from alifekit.io.codec import hashed_text, to_plain
from alifekit.io.disk import Where, write_text
from alifekit.io.documents import document_text

NON_VIABLE = "non-viable"


class Genome(Plugin, ABC):
    """What is inherited: an immutable value, expressed at birth.

    A child's genome is `recombine`d from its parents' and then `mutated`. At its birth, `express`
    writes its brain and traits into their columns. Nothing that happens later changes a genome.

    The methods work on all the genomes of a batch at once. The world mounts the first founder's
    genome, so `self.rng`, `self.layout` and `columns` work as in any plugin, but `self` stands for
    the encoding there and not for any one individual.

    Attributes:
        evolution: Its own defaults for the settings of `Evolution`, which overrule a scenario's.

    Example:
        ```python
        mother, father = garden.genome(), garden.genome(stm=False)
        child = mother.cross(father, np.random.default_rng(1))
        assert garden.Garden().build(seed=1, genomes=[child]).creatures[0].genome.distance(father)
        ```
    """

    interface: ClassVar[str] = "genome"
    evolution: ClassVar[Mapping[str, Any]] = {}

    @classmethod
    @abstractmethod
    def design(cls, founders: Sequence[Self], brain: Brain | None) -> Brain:
        """Returns the one brain plugin that can express all founders and their descendants.

        Args:
            founders: The population's first genomes.
            brain: The brain that the user gave, if any, to be completed or kept.
        """

    @abstractmethod
    def express(self, genomes: Sequence[Self], newborn: Creatures) -> None:
        """Hook: builds the newborn from their genomes, one each, before any `born` hook.

        Where a genome cannot develop, kill its carrier with the cause `ak.NON_VIABLE`.
        """

    @classmethod
    @abstractmethod
    def recombine(
        cls, firsts: Sequence[Self], seconds: Sequence[Self], rng: np.random.Generator
    ) -> list[Self]:
        """Returns one child for each pair of parents, before mutation."""

    @classmethod
    @abstractmethod
    def mutated(cls, genomes: Sequence[Self], rng: np.random.Generator) -> list[Self]:
        """Returns each genome after its chance to mutate. The originals do not change."""

    @classmethod
    def drawn(cls, genomes: Sequence[Self], rng: np.random.Generator) -> Sequence[Self]:
        """Returns the genomes that founders carry, where those given leave some to chance."""
        return genomes

    @classmethod
    def offspring(
        cls, firsts: Sequence[Self], seconds: Sequence[Self] | None, rng: np.random.Generator
    ) -> list[Self]:
        """Recombines each pair and mutates the children. Without `seconds`, it only mutates."""
        if seconds is not None and len(seconds) != len(firsts):
            raise SetupError(f"{len(firsts)} first parents cannot pair with {len(seconds)}.")
        return cls.mutated(firsts if seconds is None else cls.recombine(firsts, seconds, rng), rng)

    def cross(self, other: Self, rng: np.random.Generator) -> Self:
        """One child of this genome and another, mutation included."""
        return self.offspring([self], [other], rng)[0]

    def with_genes(self, *genes: Any, **place: Any) -> "Genome":
        """Returns a `CombinedGenome` of this one, for the brain, and these genes for the body."""
        combined: Genome = lookup("combined", Genome)(self)
        return combined.with_genes(*genes, **place)

    @property
    def strand_genome(self) -> Any:
        """The `StrandGenome` that it is or that it has for the body, or else None."""
        return None

    def joined_with(self, mind: "Genome") -> "Genome | None":
        """This genome for the body with another for the brain, or None if it has its own brain."""
        return None

    def distance(self, other: Self) -> float:
        """How much two genomes differ: 0 or more. For `Speciation`, define it or `distances`."""
        if type(self).distances.__func__ is Genome.distances.__func__:  # type: ignore[attr-defined]
            raise SetupError(
                f"A {type(self).__name__} has no distance, by which to tell species apart. "
                "Define distance(self, other) for it."
            )
        return float(self.distances([self], [other])[0, 0])

    @classmethod
    def distances(cls, genomes: Sequence[Self], others: Sequence[Self]) -> Array:
        """The `distance` of each genome from each of the others, `(genomes, others)`."""
        return np.array([[one.distance(other) for other in others] for one in genomes], float)

    def describes(self, brain: Brain) -> bool:
        """Whether it can complete a brain that `needs_genome`."""
        return isinstance(self, lookup(str(brain.encoding)))

    @classmethod
    def for_brain(cls, brain: Any, layout: Layout, rng: np.random.Generator) -> Self:
        """A random founder for a brain that names this class as its `encoding`."""
        raise SetupError(f"{cls.__name__} cannot draw founders. Give populate a genome.")

    @classmethod
    def trait_paths(cls, founders: Sequence[Self]) -> Sequence[str]:
        """The parameters that these genomes set. Each gets a column named `"trait:<path>"`."""
        return ()

    @classmethod
    def body_columns(cls, founders: Sequence[Self]) -> Mapping[str, Column]:
        """The columns that these genomes add to the body, where every hook can see them."""
        return {}

    def describe(self, creature: Creatures) -> Mapping[str, Any]:
        """What the viewer shows, as `Brain.describe` does. `creature` is its carrier alone."""
        return {"text": str(self)}

    def save(self, path: Where, *, overwrite: bool = False) -> None:
        """Writes it as JSON that can be edited by hand. `ak.load_genome` reads it."""
        write_text(path, genome_text(self), overwrite)

    @property
    def brain(self) -> Any:
        """The population's brain, inside `express`."""
        population: Any = self._mount.kind
        return population.brain

    def fitted(self, genomes: Sequence[Self]) -> Sequence[Self]:
        """Hook: returns the given genomes, completed for this body and the world's kinds.

        It is called again whenever a kind is added, and must not change what they express.
        """
        return genomes

    def vet(self, genomes: Sequence[Self]) -> None:
        """Hook: may refuse the genomes that a user has given, once all kinds are known."""

    def store(self, genomes: Sequence[Self]) -> GenomeStore:
        """Hook: makes what will hold these genomes and their descendants in one population."""
        return GenomeStore(shares=type(self).drawn.__func__ is Genome.drawn.__func__)  # type: ignore[attr-defined]

    @cached_property
    def digest(self) -> bytes:
        """A hash of the contents, equal for equal genomes in any process."""
        return hashlib.sha256(hashed_text(self)).digest()


class DigestGenome(Genome):
    """A genome that is compared and hashed by its digest, since arrays can be neither."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, DigestGenome) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)


def genome_text(genome: Genome) -> str:
    """The contents of a genome's file."""
    return document_text("genome", {"genome": to_plain(genome)})
