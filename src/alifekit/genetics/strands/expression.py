"""From strands to a creature: dominance, ties, and the network that the genes describe."""

from collections.abc import Sequence
from functools import cache, reduce
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from alifekit.brains.networks.development import Blueprint
from alifekit.brains.networks.network import NetworkBrain
from alifekit.core.interfaces import Brain
from alifekit.core.state import Array, Creatures, kind_of
from alifekit.genetics.strands.genes import BodyGene, Gene, NetworkGene
from alifekit.genetics.strands.loci import DOMINANCE, HIGH, LOW, Loci
from alifekit.genetics.strands.panels import Disorders, Markers, Sites
from alifekit.genetics.strands.polygenes import Polygenes
from alifekit.genetics.strands.traits import TraitGene
from alifekit.neurons.plans import ConnectionPlan, LobePlan

if TYPE_CHECKING:
    from alifekit.genetics.strands.genome import StrandGenome

_CACHE = 256


def design(founders: Sequence["StrandGenome"], brain: Brain | None) -> Brain:
    """The network with room for every lobe and connection allele of the founders."""
    brain = NetworkBrain() if brain is None else brain
    if not isinstance(brain, NetworkBrain):
        return brain
    strands = {id(strand): strand for genome in founders for strand in genome.objects}.values()
    versions: dict[str, list[Any]] = {}
    carriers: dict[str, int] = {}
    seen: set[int] = set()
    for strand in strands:
        for gene in strand:
            if isinstance(gene, LobePlan | ConnectionPlan):
                carriers[gene.name] = carriers.get(gene.name, 0) + 1
                known = versions.setdefault(gene.name, [])
                for structure in () if id(gene) in seen else gene.structures:
                    known += [structure] * (structure not in known)
                seen.add(id(gene))
    own: list[Any] = [*brain.lobes, *brain.connections]
    plans = [plan for plan in own if plan.name not in versions]
    plans += [plan for group in versions.values() for plan in group]
    varied = [
        name for name, group in versions.items() if len(group) > 1 or carriers[name] < len(strands)
    ]
    return attrs.evolve(
        brain,
        lobes=[plan for plan in plans if isinstance(plan, LobePlan)],
        connections=[plan for plan in plans if isinstance(plan, ConnectionPlan)],
        varied=dict.fromkeys([*brain.varied, *varied]),
    )


def synapse_ranges(synapses: Array) -> Array:
    """The expressed lows and highs, `(n, 2, loci)`, of `(n, ploidy, fields, loci)` genes."""
    if synapses.shape[1] == 1:
        return synapses[:, 0, LOW : HIGH + 1]
    first, second = synapses[:, 0, LOW : HIGH + 1], synapses[:, 1, LOW : HIGH + 1]
    rank = np.fmax(synapses[:, :, DOMINANCE, None], -np.inf)  # An absent gene has NaN here.
    tied = np.where(rank[:, 0] < rank[:, 1], second, (first + second) / 2)
    return np.where(rank[:, 0] > rank[:, 1], first, tied)


class Expresser:
    """Expresses strand genomes in one population. What it caches never changes a result."""

    def __init__(self, network: NetworkBrain | None) -> None:
        self.network = network
        self._settled: dict[int, tuple[object, tuple[Gene, ...], list[Any]]] = {}
        self._blueprints: dict[tuple[int, ...], tuple[object, Blueprint]] = {}
        self._places: dict[Loci, tuple[Array, Array]] = {}
        self._last: tuple[object, object, Any] = (None, None, None)

    def express(
        self, genomes: Sequence["StrandGenome"], newborn: Creatures, rng: np.random.Generator
    ) -> None:
        """Builds each newborn from its genome, and notes which alleles it expresses."""
        expressed = [self._alleles(genome, rng) for genome in genomes]
        kind_of(newborn).note_expressed(newborn.rows, expressed)  # type: ignore[attr-defined]
        if self.network is not None:
            self._build_networks(genomes, expressed, newborn)
        others: dict[int, list[Gene]] = {}
        carriers: dict[tuple[str, type[Gene]], tuple[list[int], list[Gene]]] = {}
        for row, genes in enumerate(expressed):
            if id(genes) not in others:
                others[id(genes)] = [gene for gene in genes if not _is_joint(type(gene))]
            for gene in others[id(genes)]:
                rows, alleles = carriers.setdefault((gene.locus, type(gene)), ([], []))
                rows.append(row)
                alleles.append(gene)
        if len(maps := dict.fromkeys(genome.loci for genome in genomes)) > 1:
            order = reduce(Loci.union, maps).genes
            carriers = dict(sorted(carriers.items(), key=lambda item: order.index(item[0][0])))
        for (_, cls), (rows, alleles) in carriers.items():
            cls.express_all(alleles, newborn if len(rows) == len(genomes) else newborn[rows])

    def _alleles(self, genome: "StrandGenome", rng: np.random.Generator) -> tuple[Gene, ...]:
        """The gene expressed at each locus other than the synapses."""
        if (entry := self._settled.get(id(genome.objects))) is None:
            if len(self._settled) >= _CACHE:
                self._settled.clear()
            entry = genome.objects, *_settle(genome)  # It holds the strands, to keep their id.
            if not genome.loci.counts:  # Those with panels are large, and all differ.
                self._settled[id(genome.objects)] = entry
        _, genes, ties = entry
        if not ties:
            return genes
        drawn = list(genes)
        for index, other in ties:
            same_class = type(other) is type(genes[index])
            tie = type(other).tie if same_class else Gene.tie
            drawn[index] = tie(genes[index], other, rng)
        return tuple(drawn)

    def _build_networks(
        self,
        genomes: Sequence["StrandGenome"],
        expressed: list[tuple[Gene, ...]],
        newborn: Creatures,
    ) -> None:
        blueprints: dict[int, Blueprint] = {}
        groups: dict[tuple[Blueprint, Loci, int], list[int]] = {}
        for row, (genome, genes) in enumerate(zip(genomes, expressed, strict=True)):
            if id(genes) not in blueprints:
                blueprints[id(genes)] = self._blueprint(genes)
            key = blueprints[id(genes)], genome.loci, len(genome.objects)
            groups.setdefault(key, []).append(row)
        # One draw for everyone, so that no weight depends on how the newborn fall into groups.
        assert self.network is not None
        draws = self.network.draws(len(genomes))
        for (blueprint, _, _), rows in groups.items():
            ranges = self._ranges(blueprint, [genomes[row] for row in rows])
            if len(groups) == 1:
                blueprint.build(newborn, ranges, draws)
            else:
                blueprint.build(newborn[rows], ranges, draws[:, rows])

    def _blueprint(self, genes: tuple[Gene, ...]) -> Blueprint:
        assert self.network is not None
        plans = [gene for gene in genes if isinstance(gene, LobePlan | ConnectionPlan)]
        if (key := tuple(map(id, plans))) not in self._blueprints:
            if len(self._blueprints) >= _CACHE:
                self._blueprints.clear()
            self._blueprints[key] = plans, self.network.blueprint(plans)
        return self._blueprints[key][1]

    def _ranges(self, blueprint: Blueprint, genomes: list["StrandGenome"]) -> Array:
        first = genomes[0]
        if all(genome is first for genome in genomes):
            if self._last[0] is not blueprint or self._last[1] is not first:
                self._last = blueprint, first, self._spread(blueprint, [first])
            ranges: Array = self._last[2]
            return ranges
        return self._spread(blueprint, genomes)

    def _spread(self, blueprint: Blueprint, genomes: list["StrandGenome"]) -> Array:
        """Every synapse's range, `(2, synapses, n)`: from its gene, or else the default."""
        loci, synapses = self._synapses_of(genomes[0].loci)
        named = synapse_ranges(np.array([genome.synapses for genome in genomes]))
        named = named[:, :, loci].transpose(1, 2, 0)
        ranges = blueprint.ranges.repeat(len(genomes), axis=2)
        ranges[:, synapses] = np.where(np.isnan(named), ranges[:, synapses], named)
        return ranges

    def _synapses_of(self, loci: Loci) -> tuple[Array, Array]:
        """Pairs the synapse loci that are not silent with their places in the network."""
        assert self.network is not None
        if loci not in self._places:
            pairs = [
                (index, place)
                for index, locus in enumerate(loci.synapses)
                for place in self.network.wiring.find(*locus.split("->"))
            ]
            indices, places = np.array(pairs, np.intp).reshape(-1, 2).T
            self._places[loci] = indices, places
        return self._places[loci]


@cache
def _is_joint(cls: type[Gene]) -> bool:
    return issubclass(cls, NetworkGene | BodyGene)


def is_blend(cls: type[Gene]) -> bool:
    """Whether what a class of gene expresses follows from the two alleles, without chance."""
    return cls in (TraitGene, Markers, Disorders, Polygenes)


def blended(first: Gene | None, second: Gene | None) -> Gene:
    """What two such alleles express, of which one may be absent."""
    winner, rival = _contest(first, second)
    return winner if rival is None else winner.tie(rival, None)  # type: ignore[arg-type]


def has_ties(genome: "StrandGenome") -> bool:
    """Whether chance has a say in what it expresses."""
    genes, ties = _settle(genome)
    return not all(is_blend(type(one)) and type(genes[index]) is type(one) for index, one in ties)


def _contest(first: Any, second: Any) -> tuple[Gene, Gene | None]:
    """The dominant one of two alleles, and the other if it differs and is only tied."""
    if first is None or (second is not None and second.dominance > first.dominance):
        first, second = second, None
    if second is None:
        return first, first.blank() if isinstance(first, Sites) else None
    is_tied = second is not first and second.dominance == first.dominance and second != first
    return first, second if is_tied else None


def _settle(genome: "StrandGenome") -> tuple[tuple[Gene, ...], list[tuple[int, Gene]]]:
    """The dominant allele at each locus, and the rivals of those that are only tied."""
    pairs = zip(genome.objects[0], genome.objects[-1], strict=True)
    found = [_contest(*pair) for pair in pairs if pair[0] is not None or pair[1] is not None]
    ties = [(index, rival) for index, (_, rival) in enumerate(found) if rival is not None]
    return tuple(gene for gene, _ in found), ties
