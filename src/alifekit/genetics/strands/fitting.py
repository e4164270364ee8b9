"""Strand genomes in one body and world: the genes that they gain there, and the silent ones."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeVar

import attrs
import numpy as np

from alifekit.brains.networks.network import NetworkBrain
from alifekit.core.engine import Population
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.parameters import Rule, fields
from alifekit.core.registry import plugins
from alifekit.core.state import Individual, index_of
from alifekit.genetics.strands.breeding import Strand
from alifekit.genetics.strands.copying import on_map
from alifekit.genetics.strands.genes import ConnectionGene
from alifekit.genetics.strands.loci import SYNAPSE_FIELDS, Loci
from alifekit.genetics.strands.traits import whole_path
from alifekit.neurons.wiring import Wiring

if TYPE_CHECKING:
    from alifekit.genetics.strands.genome import StrandGenome

G = TypeVar("G", bound="StrandGenome")
_TERRAIN = ("dirt", "wall", "nothing", "creature")
_VALUES = attrgetter(*SYNAPSE_FIELDS)


@lru_cache(maxsize=64)
def neurons(loci: Loci) -> frozenset[str]:
    """Every `"Lobe.neuron"` that a map's synapse loci name."""
    return frozenset(end for locus in loci.synapses for end in locus.split("->"))


def fitted(genomes: Sequence[G], population: Population) -> list[G]:
    """Adds missing synapse genes and trait limits to genomes. Complete ones return unchanged."""
    if not (isinstance(population.brain, NetworkBrain) or population.trait_rules):
        return list(genomes)
    fitter = _Fitter(population)
    return [fitter.fit(genome) for genome in genomes]


class _Fitter:
    """Fits genomes to one population, caching the maps and strands that relatives share."""

    def __init__(self, population: Population) -> None:
        brain = population.brain
        self._wiring = brain.wiring if isinstance(brain, NetworkBrain) else None
        self._present = frozenset(_names(self._wiring) if self._wiring else ())
        self._rules: Mapping[str, Rule] = population.trait_rules
        shapes = {path: population.table.columns[f"trait:{path}"].shape for path in self._rules}
        self._labels: dict[str, Any] = {f"{k}[*]": shape[0] for k, shape in shapes.items() if shape}
        self._kept: dict[int, Any] = {}  # By `id`, each genome with what `_itemised` made of it.
        self._strict = not population.restoring
        self._strands: dict[int, Strand] = {}
        self._plans: dict[Any, tuple[Loci, Any]] = {}
        self._seen: dict[Any, Any] = {}  # It holds a genome too, so that no `id` is used again.
        self._known: dict[Any, frozenset[str]] = {}

    def fit(self, genome: G) -> G:
        genome = self._itemised(genome) if self._labels else genome
        if (alike := (id(genome.objects), id(genome.loci))) not in self._seen:
            objects = tuple(map(self._bounded, genome.objects)) if self._rules else genome.objects
            links = tuple(tuple(filter(_evolves, strand)) for strand in objects)
            if (key := (genome.loci, *(tuple(map(id, one)) for one in links))) not in self._plans:
                self._plans[key] = self._plan(genome.loci, links)
            self._seen[alike] = genome, objects, *self._plans[key]
        _, objects, loci, additions = self._seen[alike]
        if (known := self._known.get((genome.known, loci))) is None:
            known = genome.known | (neurons(loci) & self._present)
            known = genome.known if len(known) == len(genome.known) else known
            self._known[genome.known, loci] = known
        same = objects[0] is genome.objects[0] and objects[-1] is genome.objects[-1]
        if same and additions is None and len(known) == len(genome.known):
            return genome
        synapses = genome.synapses
        if additions is not None:
            synapses = np.where(np.isnan(additions), on_map(genome, loci).synapses, additions)
        return genome.derive(loci, genome.objects if same else objects, synapses, known)

    def _itemised(self, genome: G) -> G:
        """Copies the gene at `path[*]`, beside it, for each neuron or synapse that lacks one."""
        if id(genome) in self._kept:
            return self._kept[id(genome)][1]  # type: ignore[no-any-return]
        new = genome
        for pattern in (one for one in self._labels if one in genome.loci.genes):
            loci, examples = new.loci, new.alleles(pattern)
            paths = (f"{pattern[:-3]}[{label}]" for label in self._labels[pattern])
            if lacking := [path for path in paths if path not in loci.positions]:
                after, places = loci.names.index(pattern) + 1, dict(loci.places)
                items = *loci.items[:after], *((k, False) for k in lacking), *loci.items[after:]
                places |= dict.fromkeys(lacking, places[pattern]) if pattern in places else {}
                new = on_map(new, Loci(items, loci.counts, places.items()))
                first, objects = new.loci.genes.index(pattern) + 1, []
                for strand, gene in zip(new.objects, examples, strict=True):
                    copies = [gene and attrs.evolve(gene, path=path) for path in lacking]
                    objects.append((*strand[:first], *copies, *strand[first + len(copies) :]))
                new = new.derive(new.loci, tuple(objects), new.synapses)
        self._kept[id(genome)] = genome, new
        return new

    def _bounded(self, strand: Strand) -> Strand:
        """Returns the strand with each trait gene given its parameter's limits."""
        if id(strand) not in self._strands:
            genes: list[Any] = list(strand)
            for index, gene in enumerate(genes):
                if hasattr(gene, "fitted") and (rule := self._rules.get(whole_path(gene.path))):
                    genes[index] = gene.fitted(rule, self._strict)
            changed = any(new is not old for new, old in zip(genes, strand, strict=True))
            self._strands[id(strand)] = tuple(genes) if changed else strand
        return self._strands[id(strand)]

    def _plan(self, loci: Loci, links: tuple[tuple[Any, ...], ...]) -> tuple[Loci, Any]:
        """The map with a locus for every evolving synapse, and the new genes on it or None."""
        there, new = set(loci.synapses), list[tuple[int, str, str, list[float]]]()
        for strand, genes in enumerate(links if self._wiring else ()):
            for gene in genes:
                values: list[float] = []  # All its synapses start alike.
                for source, target in self._synapses(gene):
                    if (locus := f"{gene.source}.{source}->{gene.target}.{target}") not in there:
                        values = values or [*_VALUES(gene.synapse(source, target))]
                        new.append((strand, gene.name, locus, values))
        if not new:
            return loci, None
        # New genes follow the last of their connection's, so that linkage means what it did.
        lasts = {_connection(name): name for name in loci.names}
        after: dict[str, dict[tuple[str, bool], None]] = {}
        for _, link, locus, _ in new:
            after.setdefault(lasts[link], {})[locus, True] = None
        items = (item for old in loci.items for item in (old, *after.get(old[0], ())))
        wider = Loci(items, loci.counts, loci.places)
        places = {locus: index for index, locus in enumerate(wider.synapses)}
        additions = np.full((len(links), len(SYNAPSE_FIELDS), len(places)), np.nan)
        for strand, _, locus, values in new:
            additions[strand, :, places[locus]] = values
        return wider, additions

    def _synapses(self, gene: ConnectionGene) -> list[tuple[str, str]]:
        assert self._wiring is not None
        sources, targets = (self._wiring.layers[end].neurons for end in (gene.source, gene.target))
        if gene.pattern == "full":
            return [(source, target) for source in sources for target in targets]
        return list(zip(sources, targets, strict=False))


def _evolves(gene: object) -> bool:
    return isinstance(gene, ConnectionGene) and gene.evolves


def _connection(locus: str) -> str:
    source, _, target = locus.partition("->")
    return f"{source.partition('.')[0]}->{target.partition('.')[0]}"


def _names(wiring: Wiring) -> list[str]:
    return [f"{lobe}.{name}" for lobe, layer in wiring.layers.items() for name in layer.neurons]


def check_names(genomes: Sequence["StrandGenome"], brain: Any) -> None:
    """Refuses a synapse gene for a neuron that no world is known to have."""
    if not isinstance(brain, NetworkBrain):
        return
    layers, present = brain.wiring.layers, set(_names(brain.wiring))
    for loci, known in dict.fromkeys((genome.loci, genome.known) for genome in genomes):
        for end in sorted(neurons(loci) - known - present):
            lobe, _, neuron = end.partition(".")
            if lobe in layers:
                if neuron.isdigit() or not _plugin_names().isdisjoint(_endings(neuron)):
                    continue
                fault = unknown(f"{lobe} neuron", neuron, layers[lobe].neurons)
            elif "Did you mean" not in (fault := unknown("lobe", lobe, layers)):
                continue
            locus = next(one for one in loci.synapses if end in one.split("->"))
            raise UnknownNameError(
                f"In the gene {locus}: {fault} If it is meant for another world, give the genome "
                f"known=[{end!r}]."
            )


def check_labels(loci: Iterable[str], population: Population) -> None:
    """Refuses a gene for a neuron or synapse that there is not, unless `path[*]` has made it."""
    for locus in (loci := {*loci}):
        if (
            (path := whole_path(locus)) != locus
            and f"{path}[*]" not in loci
            and path in population.trait_rules
        ):
            labels: Any = population.table.columns[f"trait:{path}"].shape[0]
            index_of(f"name in {path}", locus[len(path) + 1 : -1], labels)


def _endings(label: str) -> list[str]:
    """A label and its last words, since one such as `"north food"` ends in a kind."""
    words = label.split()
    return [" ".join(words[start:]) for start in range(len(words))]


def _plugin_names() -> set[str]:
    """What a kind, drive or action is called unless it is given another name."""
    names: set[Any] = set(_TERRAIN)
    for name, cls in plugins().items():
        if cls.interface in ("object", "creature", "drive", "action"):
            own = fields(cls)["name"].default if "name" in fields(cls) else None
            names |= {name, getattr(cls, "default_name", None), own if type(own) is str else None}
    return names


def silent_genes(carrier: Population | Individual) -> list[str]:
    """The loci of synapse genes that have no synapse to act on, in one creature or in a population.

    Such genes mutate and are inherited, but selection cannot see them.
    """
    population = carrier.population if isinstance(carrier, Individual) else carrier
    genomes: list[Any] = [*population.founders, *population.members.genome]
    genomes = [carrier.genome] if isinstance(carrier, Individual) else genomes
    if not all(isinstance(getattr(genome, "loci", None), Loci) for genome in genomes):
        raise SetupError("Only genomes of the class StrandGenome have synapse genes.")
    maps = dict.fromkeys(genome.loci for genome in genomes)
    loci = dict.fromkeys(locus for one in maps for locus in one.synapses)
    if not isinstance(brain := population.brain, NetworkBrain):
        return [*loci]
    weights = carrier.brain.weights if isinstance(carrier, Individual) else loci
    return [one for one in loci if one not in weights or not brain.wiring.find(*one.split("->"))]
