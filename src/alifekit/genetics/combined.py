"""A genome of two parts: any encoding for the brain, and strands for the body."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np

from alifekit.core.engine import mount_of
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Brain, DigestGenome, Genome, Plugin, expect, register
from alifekit.core.state import Array, Column, Creatures, GenomeStore, kind_of, object_array
from alifekit.genetics.strands.genome import StrandGenome, has_network


@register("combined")
@attrs.frozen(slots=False, eq=False)
class CombinedGenome(DigestGenome):
    """A brain's genome with genes for the body: `neat.with_genes(ak.TraitGene("eat.speed", 1))`.

    Each part crosses and mutates by its own rules, and independently of the other. The distance of
    two such genomes is the sum of their parts' distances.

    Args:
        mind: The genome that builds the brain.
        body: Strands of any other genes.
    """

    mind: Genome
    body: StrandGenome = attrs.Factory(StrandGenome)

    def __attrs_post_init__(self) -> None:
        if expect(self.mind, Genome, "mind").strand_genome is not None:
            raise SetupError("That mind has strands already. Add the genes by its with_genes.")
        if has_network(expect(self.body, StrandGenome, "body")):
            raise SetupError(
                f"The brain is a {type(self.mind).__name__}'s to build, so the genes beside it can "
                "have no lobe, connection or synapse."
            )

    @property
    def evolution(self) -> Mapping[str, Any]:  # type: ignore[override]
        return self.mind.evolution

    @property
    def strand_genome(self) -> StrandGenome:
        return self.body

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.mind.digest + self.body.digest).digest()

    def with_genes(self, *genes: Any, **place: Any) -> Self:
        """Returns a copy with these genes in its body. See `StrandGenome.with_genes`."""
        return attrs.evolve(self, body=self.body.with_genes(*genes, **place))

    def alleles(self, locus: str) -> tuple[Any, ...]:
        """Each strand's gene at a locus of its body."""
        return self.body.alleles(locus)

    def parts(self) -> Mapping[str, Plugin]:
        return {"mind": self.mind, "body": self.body}

    @classmethod
    def design(cls, founders: Sequence[Self], brain: Brain | None) -> Brain:
        minds, bodies = _split(founders)
        if len({*map(type, minds)}) > 1:
            raise SetupError("The minds of one population's genomes must be of one class.")
        return type(bodies[0]).design(bodies, type(minds[0]).design(minds, brain))  # type: ignore[no-any-return]

    def describes(self, brain: Brain) -> bool:
        return self.mind.describes(brain)

    @classmethod
    def drawn(cls, genomes: Sequence[Self], rng: np.random.Generator) -> Sequence[Self]:
        return cls._each("drawn", [genomes], rng)

    @classmethod
    def recombine(
        cls, firsts: Sequence[Self], seconds: Sequence[Self], rng: np.random.Generator
    ) -> list[Self]:
        return cls._each("recombine", [firsts, seconds], rng)

    @classmethod
    def mutated(cls, genomes: Sequence[Self], rng: np.random.Generator) -> list[Self]:
        return cls._each("mutated", [genomes], rng)

    @classmethod
    def offspring(
        cls, firsts: Sequence[Self], seconds: Sequence[Self] | None, rng: np.random.Generator
    ) -> list[Self]:
        return cls._each("offspring", [firsts, seconds], rng)

    @classmethod
    def distances(cls, genomes: Sequence[Self], others: Sequence[Self]) -> Array:
        pairs = zip(_split(genomes), _split(others), strict=True)
        return sum(type(ours[0]).distances(ours, theirs) for ours, theirs in pairs)  # type: ignore[return-value]

    @classmethod
    def trait_paths(cls, founders: Sequence[Self]) -> Sequence[str]:
        minds, bodies = (type(part[0]).trait_paths(part) for part in _split(founders))
        if both := {*minds} & {*bodies}:
            raise SetupError(f"Both the mind and the body of this genome set {min(both)}.")
        return [*minds, *bodies]

    @classmethod
    def body_columns(cls, founders: Sequence[Self]) -> Mapping[str, Column]:
        minds, bodies = (type(part[0]).body_columns(part) for part in _split(founders))
        return {**minds, **bodies}

    def express(self, genomes: Sequence[Self], newborn: Creatures) -> None:
        raise TypeError("Each part of a combined genome is expressed by itself.")

    def fitted(self, genomes: Sequence[Self]) -> Sequence[Self]:
        minds, bodies = (part.fitted(some) for part, some in self._with_parts(genomes))
        return _joined(genomes, minds, bodies)

    def vet(self, genomes: Sequence[Self]) -> None:
        for part, some in self._with_parts(genomes):
            part.vet(some)

    def store(self, genomes: Sequence[Self]) -> GenomeStore:
        return _CombinedStore(
            type(self), *(part.store(some) for part, some in self._with_parts(genomes))
        )

    def describe(self, creature: Creatures) -> Mapping[str, Any]:
        population: Any = kind_of(creature)
        mind, body = (
            own.describe(mount_of(population.encoding.part(name)).batch(creature.selector))
            for name, own in (("mind", self.mind), ("body", self.body))
        )
        return {**body, "heading": "Body", "then": {**mind, "heading": "Brain"}}

    def _with_parts(self, genomes: Sequence[Self]) -> Iterator[tuple[Any, list[Any]]]:
        return zip(map(self.part, self.parts()), _split(genomes), strict=True)

    @classmethod
    def _each(cls, method: str, sides: list[Any], rng: np.random.Generator) -> list[Self]:
        """Calls a classmethod on the minds, and then on the bodies."""
        if not sides[0]:
            return []
        parts = zip(
            *((None, None) if side is None else _split(side) for side in sides), strict=True
        )
        return _joined(
            sides[0], *(getattr(type(given[0][0]), method)(*given, rng) for given in parts)
        )


def _split(genomes: Sequence[CombinedGenome]) -> tuple[list[Any], list[Any]]:
    return [genome.mind for genome in genomes], [genome.body for genome in genomes]


def _made(cls: Any, mind: Genome, body: StrandGenome) -> Any:
    """A combined genome of parts that are known to fit."""
    vars(genome := object.__new__(cls)).update(mind=mind, body=body)
    return genome


def _joined(olds: Sequence[Any], minds: Sequence[Any], bodies: Sequence[Any]) -> list[Any]:
    return [
        old if old.mind is mind and old.body is body else _made(type(old), mind, body)
        for old, mind, body in zip(olds, minds, bodies, strict=True)
    ]


class _CombinedStore(GenomeStore):
    """Each part has a store of its own, with the same slots."""

    def __init__(self, cls: type, mind: GenomeStore, body: GenomeStore) -> None:
        super().__init__(mind.shares and body.shares, keeps_notes=True)
        self._cls, self._mind, self._body = cls, mind, body

    def leaves(self, encoding: Any) -> Iterator[tuple[GenomeStore, Any]]:
        yield from ((self._mind, encoding.part("mind")), (self._body, encoding.part("body")))

    def resize(self, capacity: int) -> None:
        self._mind.resize(capacity)
        self._body.resize(capacity)

    def fits(self, genomes: Sequence[Any]) -> bool:
        minds, bodies = _split(genomes)
        return self._mind.fits(minds) and self._body.fits(bodies)

    def put(self, slots: Array, genomes: Sequence[Any]) -> None:
        for store, parts in zip((self._mind, self._body), _split(genomes), strict=True):
            store.put(slots, parts)

    def get(self, slots: Array) -> Array:
        parts = zip(self._mind.get(slots), self._body.get(slots), strict=True)
        return object_array([_made(self._cls, mind, body) for mind, body in parts])

    def put_notes(self, slots: Array, notes: Sequence[Any]) -> None:
        self._body.put_notes(slots, notes)

    def get_notes(self, slots: Array) -> Array:
        return self._body.get_notes(slots)
