"""Crossover and mutation of strand genomes as values. They are packed for it, and unpacked."""

from collections.abc import Sequence
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from alifekit.core.engine import compiled_loops
from alifekit.core.state import GenomeStore
from alifekit.genetics.strands.copying import miscopied, on_map
from alifekit.genetics.strands.genes import Gene
from alifekit.genetics.strands.packing import Packing, packing_for
from alifekit.genetics.strands.store import StrandStore, groups

if TYPE_CHECKING:
    from alifekit.genetics.strands.genome import StrandGenome

G = TypeVar("G", bound="StrandGenome")
Strand = tuple[Gene | None, ...]
_MANY = 20  # The children for whom it pays to call machine code.
Benches = dict[Packing, StrandStore]  # Stores to breed in, which know the genes that they have had.


class StrandObjects(GenomeStore):
    """Strand genomes whose maps keep changing, so that they are packed only to breed."""

    def __init__(self, shares: bool) -> None:
        super().__init__(shares, keeps_notes=True)
        self._benches: Benches = {}

    def _offspring(self, encoding: Any, firsts: list[Any], seconds: list[Any]) -> list[Any]:
        return offspring(firsts, seconds, encoding.rng, benches=self._benches)


def drawn(genomes: Sequence[G], rng: np.random.Generator) -> list[G]:
    """Draws the alleles that are left to chance, on each strand by itself."""
    results = list(genomes)
    for row, genome in enumerate(genomes):
        if genome.is_open:
            objects = tuple(
                tuple(gene.drawn(rng) if gene and gene.is_open else gene for gene in strand)
                for strand in genome.objects
            )
            results[row] = genome.derive(genome.loci, objects, genome.synapses)
    return results


def offspring(
    firsts: Sequence[G],
    seconds: Sequence[G | None],
    rng: np.random.Generator,
    mutates: bool = True,
    benches: Benches | None = None,
) -> list[G]:
    """One child for each pair, or for each first parent whose second is None."""
    mated = [row for row, second in enumerate(seconds) if second is not None]
    parents = drawn([*firsts, *(one for one in seconds if one is not None)], rng)
    sources = np.array([np.arange(len(firsts)), np.full(len(firsts), -1)])
    sources[1, mated] = np.arange(len(firsts), len(parents))
    styles = tuple(dict.fromkeys(parent.style for parent in parents))
    is_settled = len(styles) == 1 or (styles and not any(one.duplication for one in styles))
    breed = partial(_bred, rng, mutates, {} if benches is None else benches)
    if is_settled and (packing := packing_for(styles)):
        children = breed(packing, parents, sources)
    else:
        children = _each_style(parents, sources, breed)
    for row in mated:
        children[row] = miscopied(children[row], rng)
    return children


def _each_style(parents: list[G], sources: Any, breed: Any) -> list[G]:
    """Lays each pair on the map of its child, and breeds those of one style at a time."""
    pairs = [(parents[a], parents[a if b < 0 else b]) for a, b in sources.T.tolist()]
    children: list[Any] = [None] * len(pairs)
    for style, rows in groups(a.style.crossed(b.style) for a, b in pairs).items():
        laid = [on_map(pairs[row][side], style.loci) for side in (0, 1) for row in rows]
        alike = [style.cls.of_style(style, one.objects, one.synapses) for one in laid]
        own = np.arange(len(laid)).reshape(2, -1)
        own[1, sources[1, rows] < 0] = -1
        packing = packing_for((style,))
        assert packing is not None
        for row, child in zip(rows, breed(packing, alike, own), strict=True):
            children[row] = child
    return children


def _bred(
    rng: np.random.Generator,
    mutates: bool,
    benches: Benches,
    packing: Packing,
    parents: list[G],
    sources: Any,
) -> list[G]:
    distinct = {id(parent): parent for parent in parents}
    numbers = {key: number for number, key in enumerate(distinct)}
    slots = np.array([*(numbers[id(parent)] for parent in parents), -1]).take(sources)
    if (store := benches.get(packing)) is None:
        if len(benches) >= 16:
            benches.clear()
        store = benches[packing] = StrandStore(packing, lasts=False)
    if len(store.styles) < (count := len(distinct) + sources.shape[1]):
        store.resize(count)
    store.put(np.arange(len(distinct)), [*distinct.values()])
    children = np.arange(sources.shape[1]) + len(distinct)
    given = SimpleNamespace(rng=rng), children, slots, np.full(slots.shape, 0 if mutates else -1)
    with compiled_loops(len(children), least=_MANY):
        store.breed(*given)
    store.mutate(*given)
    for child in (made := store.get(children).tolist()):
        vars(child)["is_open"] = False
    return made  # type: ignore[no-any-return]
