"""The genome made of one or two strands of genes."""

import hashlib
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache, reduce
from typing import Any, NoReturn, Self, cast

import attrs
import numpy as np

from alifekit.brains.networks.network import NetworkBrain
from alifekit.core.engine import Population, mount_of
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import (
    Brain,
    DigestGenome,
    Genome,
    Layout,
    class_columns,
    expect,
    overrides,
    register,
)
from alifekit.core.parameters import Rule, whole_number
from alifekit.core.registry import lookup
from alifekit.core.state import Array, Column, Creatures, GenomeStore, kind_of
from alifekit.genetics.strands import breeding, describing, expression, fitting, nets
from alifekit.genetics.strands.genes import BodyGene, Gene, NetworkGene, SynapseGene
from alifekit.genetics.strands.loci import DOMINANCE, HIGH, LOW, SYNAPSE_FIELDS, Loci, Place, place
from alifekit.genetics.strands.packing import CROSSOVERS, Style, packing_for
from alifekit.genetics.strands.panels import Sites
from alifekit.genetics.strands.polygenes import Polygenes, check_polygenes
from alifekit.genetics.strands.store import StrandStore
from alifekit.genetics.strands.traits import whole_path
from alifekit.io.codec import hashed_text

Alleles = tuple[tuple[Gene | None, ...], ...]
_BREEDING = "offspring", "recombine", "mutated", "drawn"


@register("strands")
class StrandGenome(DigestGenome):
    """Genes on one strand (haploid) or two (diploid). Loci pair by name.

    At each locus the allele with the higher dominance is expressed, and a gene that only one strand
    has always is. `Gene.tie` settles equal dominance.

    Args:
        genes: The genes, in their order along the strand. Every strand gets all of them.
        ploidy: 1, or by default 2.
        crossover: With `"meiosis"`, each parent gives one strand, made by crossing its own two at
            random points, as Haldane's model has it; haploid parents cross theirs with each other.
            `"one-point"` is the same with exactly one cut, as in a genetic algorithm. With
            `"splice"`, all the child's strands come from the first parent up to one point, and from
            the second after it. A child follows its first parent in this.
        morgans: For meiosis, the length of chromosome 1: the mean number of crossovers in it. The
            loci that have no place lie evenly along it.
        places: For some loci or sites, a chromosome and a position on it in Morgans.
        dominance_mutation: The share of a gene's mutations that move its dominance up or down by 1,
            and change nothing else.
        duplication: The rate and the number of copies that `with_duplication` takes.
        strands: In place of `genes` and `ploidy`, the genes of each strand.
        known: Neurons, as `"Vision.clover"`, that are no typing error though a world may lack them.
            Those of any world that it or its ancestors have lived in are added.
        order: The loci, each with whether it is a synapse and, for a panel, its count, where the
            strands do not show their order or have lost some in a cross.

    Attributes:
        loci: The names and order of the loci.
        objects: For each strand, the gene or None at each of `loci.genes`.
        synapses: The synapse genes, read-only, `(ploidy, fields, loci.synapses)`.
    """

    loci: Loci
    objects: Alleles
    synapses: Array
    crossover: str
    morgans: float
    dominance_mutation: float
    duplication: tuple[float, int] | None = None
    known: frozenset[str]

    def __init__(
        self,
        genes: Iterable[Gene] = (),
        ploidy: int | None = None,
        *,
        crossover: str = "meiosis",
        morgans: float = 1.0,
        places: Mapping[str, tuple[int | str, float]] | None = None,
        dominance_mutation: float = 0.0,
        duplication: tuple[float, int] | None = None,
        strands: Iterable[Iterable[Gene]] | None = None,
        known: Iterable[str] = (),
        order: Iterable[tuple[Any, ...]] = (),
    ) -> None:
        Rule(str, choices=CROSSOVERS).check("crossover", crossover)
        Rule(float, 0).check("morgans", morgans)
        Rule(float, 0, 1).check("dominance_mutation", dominance_mutation)
        if (morgans != 1 or places) and crossover != "meiosis":
            unused = "A place" if places else "morgans"
            raise SetupError(f"{unused} cannot matter: {crossover} always makes exactly one cut.")
        genes = tuple(genes)
        if strands is None:
            strands = [genes] * whole_number("ploidy", 2 if ploidy is None else ploidy, 1, 2)
        elif genes:
            raise SetupError("Give genes or strands, not both.")
        maps = [_by_locus(strand) for strand in strands]
        if ploidy not in (None, whole_number("The number of strands", len(maps), 1, 2)):
            raise SetupError(f"ploidy={ploidy} does not fit {len(maps)} strand(s). Leave it out.")
        if dominance_mutation and len(maps) == 1:
            raise SetupError("dominance_mutation cannot matter: a haploid has no second allele.")
        if len(maps) == 1 and any(getattr(x, "dominance_ratio", 0) for x in maps[0].values()):
            raise SetupError("dominance_ratio cannot matter: a haploid has no second allele.")
        loci = _map(maps, list(order), places or {})
        synapses = np.full((len(maps), len(SYNAPSE_FIELDS), len(loci.synapses)), np.nan)
        for strand, found in zip(synapses, maps, strict=True):
            for column, locus in enumerate(loci.synapses):
                if locus in found:
                    strand[:, column] = [getattr(found[locus], name) for name in SYNAPSE_FIELDS]
        synapses.setflags(write=False)
        objects = tuple(tuple(found.get(locus) for locus in loci.genes) for found in maps)
        if objects[0] == objects[-1]:  # Breeding and expression skip work on identical strands.
            objects = objects[:1] * len(objects)
        vars(self).update(loci=loci, objects=objects, synapses=synapses, known=frozenset(known))
        vars(self).update(crossover=str(crossover), morgans=float(morgans))
        vars(self).update(dominance_mutation=float(dominance_mutation))
        if duplication is not None:
            Rule(float, 0, 1).check("The rate of duplication", duplication[0])
            copies = whole_number("copies", duplication[1], 0, 1000)
            vars(self).update(duplication=(float(duplication[0]), copies))

    def derive(
        self, loci: Loci, objects: Alleles, synapses: Array, known: frozenset[str] | None = None
    ) -> Self:
        """A genome like this one with other contents, which it takes as they are."""
        synapses.setflags(write=False)
        state = vars(new := object.__new__(type(self)))
        state.update(loci=loci, objects=objects, synapses=synapses, known=known or self.known)
        state["crossover"], state["morgans"] = self.crossover, self.morgans
        state["dominance_mutation"], state["duplication"] = (
            self.dominance_mutation,
            self.duplication,
        )
        return new

    @classmethod
    def of_style(cls, style: Style, objects: Alleles, synapses: Array) -> Self:
        """The genome of a style with some contents, which it takes as they are."""
        synapses.setflags(write=False)
        state = vars(new := object.__new__(cls))
        state.update(zip(style._fields[4:], style[4:], strict=True))
        state.update(loci=style.loci, objects=objects, synapses=synapses, style=style)
        return new

    @cached_property
    def is_open(self) -> bool:
        """Whether it leaves any of its alleles to chance."""
        return any(gene.is_open for strand in self.objects for gene in strand if gene)

    @cached_property
    def style(self) -> Style:
        """All that it is, but for its alleles."""
        panels = (gene for name, _ in self.loci.counts for gene in self.alleles(name))
        polygenes = frozenset(gene.locus for gene in panels if isinstance(gene, Polygenes))
        options = self._options().values()
        return Style(type(self), self.loci, polygenes, self.ploidy, *options)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise attrs.exceptions.FrozenInstanceError

    def __repr__(self) -> str:
        return f"<{('haploid', 'diploid')[self.ploidy - 1]} genome of {len(self.loci.names)} loci>"

    @property
    def ploidy(self) -> int:
        """The number of strands."""
        return len(self.objects)

    @property
    def strands(self) -> tuple[tuple[Gene, ...], ...]:
        """The genes of each strand, in order."""
        pairs = [self.alleles(locus) for locus in self.loci.names]
        return tuple(
            tuple(gene for pair in pairs if (gene := pair[strand]) is not None)
            for strand in range(self.ploidy)
        )

    @property
    def places(self) -> dict[str, Place]:
        """The chromosome and the position, in Morgans, of every locus and site."""
        return self.loci.layout(self.morgans)

    def alleles(self, locus: str) -> tuple[Any, ...]:
        """Each strand's gene at a locus, or None where it has none."""
        if locus in self.loci.genes:
            return tuple(strand[self.loci.genes.index(locus)] for strand in self.objects)
        if locus not in self.loci.synapses:
            raise UnknownNameError(unknown("locus", locus, self.loci.names))
        rows = self.synapses[:, :, self.loci.synapses.index(locus)].tolist()
        return tuple(None if np.isnan(row[0]) else _synapse_gene(locus, row) for row in rows)

    def with_genes(
        self, *genes: Gene, strand: int | None = None, chromosome: Any = None, position: Any = None
    ) -> Self:
        """Returns a copy in which each gene replaces the one at its locus, or is added at the end.

        Args:
            *genes: The genes.
            strand: Change only strand 0 or 1. By default, all.
            chromosome: Puts them on this one, as `placed` does. By default a locus keeps its place.
            position: Where on it.
        """
        new = _by_locus(genes)
        if strand is not None:
            whole_number("strand", strand, 0, self.ploidy - 1)
        genome = self._with_strands(
            {**_by_locus(old), **new}.values() if strand in (None, number) else old
            for number, old in enumerate(self.strands)
        )
        if chromosome is None and position is None:
            return genome
        return genome.placed(*new, chromosome=chromosome, position=position)

    def placed(self, *loci: str, chromosome: Any, position: Any) -> Self:
        """Returns a copy in which these loci lie at given places, whatever other genes there are.

        Args:
            *loci: Their names. A panel's stands for all its sites.
            chromosome: A number or a name, or one for each locus or site.
            position: In Morgans from its start: one number, or one for each.
        """
        units = self.loci.units_of(loci)
        given = [[x] * len(units) if np.ndim(x) == 0 else list(x) for x in (chromosome, position)]
        if {*map(len, given)} != {len(units)}:
            raise SetupError(f"Give one chromosome or {len(units)}, and likewise the position.")
        places = dict(zip(units, zip(*given, strict=True), strict=True))
        return self._with(places=dict(self.loci.places) | places)

    def without(self, *loci: str) -> Self:
        """Returns a copy without these loci. A lobe takes its connections and synapses with it."""
        for locus in loci:
            self.alleles(locus)

        def kept(gene: Gene) -> bool:
            lobes = [end.partition(".")[0] for end in gene.locus.split("->")]
            within = [*lobes, "->".join(lobes)] if len(lobes) == 2 else []
            return {gene.locus, *within}.isdisjoint(loci)

        return self._with_strands(filter(kept, strand) for strand in self.strands)

    def with_crossover(self, crossover: str = "meiosis", morgans: float = 1.0) -> Self:
        """Returns a copy that recombines in another way."""
        return self._with(crossover=crossover, morgans=morgans)

    def with_dominance_mutation(self, share: float) -> Self:
        """Returns a copy in which this share of all mutations change a gene's dominance."""
        return self._with(dominance_mutation=share)

    def with_duplication(self, rate: float, copies: int = 4) -> Self:
        """Returns a copy in which meiosis may duplicate or delete a gene, such as a reaction's.

        Args:
            rate: The chance that a new strand gains or loses one. The two are equally likely.
            copies: The most loci that a genome can have gained. A child with more loses some.
        """
        if not any(gene and gene.moved(gene.locus) for strand in self.objects for gene in strand):
            raise SetupError("This genome has no gene that can be duplicated. Add those first.")
        return self._with(duplication=(rate, copies))

    def _with(self, **options: Any) -> Self:
        return type(self)(**self.parameters() | options)

    def _with_strands(self, strands: Iterable[Iterable[Gene]]) -> Self:
        genome = type(self)(**self._options(), strands=strands)
        places = {name: at for name, at in self.loci.places if name in genome.loci.units}
        return genome._with(places=places) if places else genome

    def _options(self) -> dict[str, Any]:
        names = "crossover", "morgans", "dominance_mutation", "duplication", "known"
        return {name: getattr(self, name) for name in names}

    def parameters(self) -> dict[str, Any]:
        loci, options = self.loci, self._options()
        plain = _map([*map(_by_locus, strands := self.strands)], [], {})
        if (plain.items, plain.counts) != (loci.items, loci.counts):
            counts = dict(loci.counts)
            options["order"] = [(*x, counts[x[0]]) if x[0] in counts else x for x in loci.items]
        if loci.places:
            options["places"] = dict(loci.places)
        return {**options, "strands": strands}

    def compact(self) -> dict[str, Any]:
        loci, contents = self.loci, {"objects": self.objects, "synapses": self.synapses}
        layout = {"loci": loci.items, "counts": loci.counts, "places": loci.places}
        return {**self._options(), **layout, **contents}

    @classmethod
    def expand(cls, state: dict[str, Any]) -> Self:
        """Rebuilds a genome from the state that `compact` returned."""
        new = object.__new__(cls)
        state["synapses"].setflags(write=False)
        loci = _shared_loci(state["loci"], state.pop("counts"), state.pop("places"))
        vars(new).update(state, loci=loci)
        return new

    @cached_property
    def digest(self) -> bytes:
        mixing = self.crossover if self.morgans == 1 else [self.crossover, self.morgans]
        mixing = [mixing, self.dominance_mutation] if self.dominance_mutation else mixing
        mixing = [mixing, self.duplication] if self.duplication else mixing
        text = hashed_text([mixing, self.loci.names, self.objects])
        return hashlib.sha256(text + self.synapses.tobytes() + self.loci.digest).digest()

    @classmethod
    def for_brain(cls, brain: Any, layout: Layout, rng: np.random.Generator) -> Self:
        outputs = tuple((name, head.labels) for name, head in layout.heads.items())
        net: Self = _net(cls, tuple(layout.inputs.items()), outputs)
        synapses = np.array(net.synapses)
        synapses[:, LOW : HIGH + 1] += rng.normal(0, 0.15, synapses.shape[-1])
        return net.derive(net.loci, net.objects, synapses)

    @classmethod
    def design(cls, founders: Sequence[Self], brain: Brain | None) -> Brain:
        if len({genome.ploidy for genome in founders}) > 1:
            raise SetupError("Haploid and diploid genomes cannot be one population.")
        reduce(Loci.union, {one.loci: 0 for one in founders if one.loci.digest}, Loci(()))
        if brain is not None and not any(map(has_network, founders)):
            return brain
        return expression.design(founders, brain)

    @classmethod
    def drawn(cls, genomes: Sequence[Self], rng: np.random.Generator) -> Sequence[Self]:
        return breeding.drawn(genomes, rng)

    @classmethod
    def recombine(
        cls, firsts: Sequence[Self], seconds: Sequence[Self], rng: np.random.Generator
    ) -> list[Self]:
        return breeding.offspring(firsts, seconds, rng, mutates=False)

    @classmethod
    def mutated(cls, genomes: Sequence[Self], rng: np.random.Generator) -> list[Self]:
        return breeding.offspring(genomes, [None] * len(genomes), rng)

    @classmethod
    def offspring(
        cls, firsts: Sequence[Self], seconds: Sequence[Self] | None, rng: np.random.Generator
    ) -> list[Self]:
        if (
            seconds is None
            or len(seconds) != len(firsts)
            or _redefines(cls, "recombine", "mutated")
        ):
            return super().offspring(firsts, seconds, rng)
        return breeding.offspring(firsts, seconds, rng)

    def distance(self, other: Self) -> float:
        """The mean difference over loci: in starting weight for a synapse, else from 0 to 1."""
        return describing.distance(self, other)

    @classmethod
    def trait_paths(cls, founders: Sequence[Self]) -> Sequence[str]:
        return list({path: None for gene in _examples(founders) for path in gene.traits})

    @classmethod
    def body_columns(cls, founders: Sequence[Self]) -> Mapping[str, Column]:
        return {k: v for gene in _examples(founders) for k, v in class_columns(gene).items()}

    def store(self, genomes: Sequence[Self]) -> GenomeStore:
        cls, population = type(self), cast(Population, mount_of(self).kind)
        founders = [one.strand_genome for one in population.founders]
        distinct: list[Any] = [*{id(one.objects): one for one in cast(Any, founders)}.values()]
        draws = any(one.is_open for one in distinct) or _redefines(cls, "drawn")
        shares = not (draws or any(map(expression.has_ties, distinct)))
        if _redefines(cls, *_BREEDING, "express", "derive"):
            return GenomeStore(shares, keeps_notes=True)
        styles = tuple(dict.fromkeys(genome.style for genome in genomes))
        if any(one.duplication for one in styles) or (packing := packing_for(styles)) is None:
            return breeding.StrandObjects(shares)
        return StrandStore(packing, shares, draws)

    def express(self, genomes: Sequence[Self], newborn: Creatures) -> None:
        self._expresser.express(genomes, newborn, self.rng)

    @staticmethod
    def expressed(creatures: Creatures) -> Array:
        """For each creature, a tuple of the genes that it expresses, except synapse genes."""
        return cast(Population, kind_of(creatures)).expressed_at(creatures.rows)

    def fitted(self, genomes: Sequence[Self]) -> Sequence[Self]:
        population = cast(Population, mount_of(self).kind)
        check_polygenes([*(one.strand_genome for one in population.founders[:1]), *genomes])
        return fitting.fitted(genomes, population)

    def vet(self, genomes: Sequence[Self]) -> None:
        fitting.check_names(genomes, self.brain)
        body = (population := cast(Population, mount_of(self).kind)).plugin
        fitting.check_labels((one.locus for one in _examples(genomes) if one.traits), population)
        for gene in _examples(genomes):
            if isinstance(gene, BodyGene) and not gene.fits(body):
                raise SetupError(
                    f"A {type(body).__name__} does not express a {type(gene).__name__}."
                )

    def describe(self, creature: Creatures) -> Mapping[str, Any]:
        return describing.describe(self, self.expressed(creature)[0])

    @property
    def strand_genome(self) -> Self:
        return self

    @property
    def network(self) -> NetworkBrain | None:
        """In a world, the brain that it builds, if it builds one."""
        is_ours = isinstance(self.brain, NetworkBrain) and mount_of(self).parent is None
        return self.brain if is_ours else None

    def joined_with(self, mind: Genome) -> Genome | None:
        if has_network(self):
            return None
        if not isinstance(mind, StrandGenome):
            return cast(Genome, lookup("combined", Genome)(mind, self))
        joined = self.with_genes(*mind.strands[0])
        return joined._with(known=self.known | mind.known)

    def for_body(self, paths: Container[str]) -> Self:
        """A copy without the genes for a network, or for any trait that is not among `paths`."""

        def kept(gene: Gene) -> bool:
            is_ours = all(whole_path(path) in paths for path in gene.traits)
            return is_ours and not isinstance(gene, NetworkGene)

        return self._with_strands(filter(kept, strand) for strand in self.strands)

    @cached_property
    def _expresser(self) -> expression.Expresser:
        return expression.Expresser(self.network)


_shared_loci = lru_cache(maxsize=64)(Loci)


@lru_cache(maxsize=8)
def _net(cls: Any, inputs: nets.Groups, outputs: nets.Groups) -> Any:
    net = cls(nets.net_genes(inputs, outputs), ploidy=1)
    return net.derive(net.loci, net.objects, net.synapses, fitting.neurons(net.loci))


def has_network(genome: StrandGenome) -> bool:
    """Whether any of a genome's genes is for a lobe, a connection or a synapse."""
    genes = (gene for strand in genome.objects for gene in strand)
    return bool(genome.loci.synapses) or any(isinstance(gene, NetworkGene) for gene in genes)


def _redefines(cls: type, *methods: str) -> bool:
    """Whether a subclass has its own version of any of some methods."""
    return any(
        name in vars(base)
        for base in cls.__mro__[: cls.__mro__.index(StrandGenome)]
        for name in methods
    )


def _examples(genomes: Sequence[StrandGenome]) -> Iterable[Gene]:
    """One gene of each class at each locus."""
    strands = {id(strand): strand for genome in genomes for strand in genome.objects}
    genes = {id(gene): gene for strand in strands.values() for gene in strand if gene is not None}
    return {(gene.locus, type(gene)): gene for gene in genes.values()}.values()


def _map(strands: list[dict[str, Gene]], order: list[Any], places: Mapping[str, Any]) -> Loci:
    """Builds the map of some strands' loci, with those in `order` first, at the given `places`."""
    loci = Loci([(x[0], bool(x[1])) for x in order], [(x[0], int(x[2])) for x in order if x[2:]])
    for genes in strands:
        counts = [(name, gene.count) for name, gene in genes.items() if isinstance(gene, Sites)]
        loci = loci.union(Loci([(k, isinstance(g, SynapseGene)) for k, g in genes.items()], counts))
    for name, given in places.items():
        if name not in loci.units:
            raise UnknownNameError(unknown("locus or site to place", name, loci.units))
        if not isinstance(given, tuple | list) or len(given) != 2:
            raise SetupError(f"The place of {name} is a chromosome and a position, not {given!r}.")
    checked = [(name, place(*given)) for name, given in places.items()]
    return Loci(loci.items, loci.counts, checked) if places else loci


def _by_locus(genes: Iterable[Gene]) -> dict[str, Gene]:
    found: dict[str, Gene] = {}
    for gene in genes:
        if expect(gene, Gene, "Each gene").locus in found:
            raise SetupError(f"One strand cannot have two genes at the locus {gene.locus!r}.")
        if gene.mutation_rate and not overrides(gene, "mutate", Gene):
            raise SetupError(f"{type(gene).__name__} has a mutation_rate, but no mutate method.")
        found[gene.locus] = gene
    return found


def _synapse_gene(locus: str, row: list[float]) -> SynapseGene:
    values: dict[str, Any] = dict(zip(SYNAPSE_FIELDS, row, strict=True))
    return SynapseGene(*locus.split("->"), **{**values, "dominance": int(row[DOMINANCE])})  # type: ignore[arg-type]
