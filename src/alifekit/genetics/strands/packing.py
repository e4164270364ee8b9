"""How strand genomes lie in arrays, so that a crossover copies stretches of them.

A strand is three rows. Its *records* hold a few numbers for each locus, its *bits* the sites of its
panels, and its *effects* those of its polygenes. Each row begins with what is linked, in the order
of the chromosomes. The sites that are linked to nothing follow, panel by panel.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.state import Array
from alifekit.genetics.strands.loci import SYNAPSE_FIELDS, Loci, site_names

# A record has the `SYNAPSE_FIELDS`, and then its sort, or NaN for no gene. Other sorts use the
# fields for other things:
#   TRAIT: LOW is the value, and WIDTH and HIGH are its limits.
#   OBJECT, SITES, EFFECTS: LOW is the number of an allele, or of one like it but for its sites.
#     HIGH is equal for equal alleles, and WIDTH is the allele's form: see `Alleles`.
SORT, FIELDS = len(SYNAPSE_FIELDS), len(SYNAPSE_FIELDS) + 1
SYNAPSE, TRAIT, OBJECT, SITES, EFFECTS = range(1, 6)
MEIOSIS, ONE_POINT, SPLICE = range(3)
CROSSOVERS = ("meiosis", "one-point", "splice")
WORD = 32  # Bits.
_MOST_STYLES = 32


class Style(NamedTuple):
    """All that a strand genome is, but for its alleles. `polygenes` names some of its panels."""

    cls: Any
    loci: Loci
    polygenes: frozenset[str]
    ploidy: int
    crossover: str
    morgans: float
    dominance_mutation: float
    duplication: tuple[float, int] | None
    known: frozenset[str]

    def crossed(self, other: "Style") -> "Style":
        """That of a child, which follows its first parent."""
        if self is other:
            return self
        if self.ploidy != other.ploidy:
            raise SetupError("A haploid genome cannot be crossed with a diploid one.")
        known = self.known if other.known <= self.known else self.known | other.known
        loci = self.loci if self.loci == other.loci else _merged(self.loci, other.loci)
        return self._replace(loci=loci, known=known, polygenes=self.polygenes | other.polygenes)


@lru_cache(maxsize=256)
def _merged(ours: Loci, theirs: Loci) -> Loci:
    # The longer map leads, so that both directions of a cross give the same one.
    longer, shorter = sorted((ours, theirs), key=lambda loci: (-len(loci.names), loci.names))
    return longer.union(shorter)


class Tables(NamedTuple):
    """What the loops need to know of a `Packing`.

    Attributes:
        crosses: The style of a child, by its parents' styles.
        crossovers: For each style, `MEIOSIS`, `ONE_POINT` or `SPLICE`.
        shares: For each style, its `dominance_mutation`.
        hazards: For each style, summed along the linked units, the hazard of a crossover before
            each or, where there is exactly one, 1 for each gap.
        before: How many records, bits and effects lie before each linked unit, and before the end.
        panels: For each, its record, whether it has effects, its first entry of `sites`, their
            number, and where its unlinked sites begin and how many they are.
        has_panel: By style and panel, whether its map has that.
        sites: Where each site lies among the bits or the effects.
    """

    crosses: Array
    crossovers: Array
    shares: Array
    hazards: Array
    before: Array
    panels: Array
    has_panel: Array
    sites: Array


class Unpackable(Exception):
    """Some genomes are too unlike to lie in one set of arrays."""


class Packing:
    """Where each locus and site lies, for genomes of some styles and for all their descendants.

    Attributes:
        styles: The number of each style.
        loci: The map of all their loci.
        records: The number of each locus's record.
        panels: Each panel's number in `tables.panels`.
        sizes: The lengths of a strand's three rows.
    """

    def __init__(self, given: Iterable[Style]) -> None:
        styles = _closure([*given])
        self.styles = {style: number for number, style in enumerate(styles)}
        self.ploidy, widest = styles[0].ploidy, max(styles, key=lambda x: len(x.loci.units))
        self.loci, counts = widest.loci, dict(widest.loci.counts)
        linked = {name: rank for rank, name in enumerate(_chromosomes(widest)[0])}
        names = [name for name in linked if name in self.loci.positions]
        self.records = {name: number for number, name in enumerate([*names, *counts])}
        self.panels = {name: number for number, name in enumerate(counts)}
        kinds, sites = np.zeros(len(linked), np.intp), dict[str, Array]()
        for name, count in counts.items():
            sites[name] = np.array([linked.get(site, -1) for site in site_names(name, count)])
            kinds[sites[name][sites[name] >= 0]] = 1 + (name in widest.polygenes)
        before = np.pad((kinds == np.arange(3)[:, None]).cumsum(axis=1), ((0, 0), (1, 0)))
        ends, panels, first = [0, *before[1:, -1].tolist()], [], 0
        for name, ranks in sites.items():
            row, free = 1 + (name in widest.polygenes), ranks < 0
            start = ends[row] if row == 2 else -(-ends[row] // WORD) * WORD
            sites[name] = np.where(free, start + free.cumsum() - 1, before[row, ranks])
            panels.append([self.records[name], row - 1, first, len(ranks), start, free.sum()])
            ends[row], first = start + int(free.sum()), first + len(ranks)
        self.sizes = len(self.records) * FIELDS, -(-ends[1] // WORD), ends[2]
        self.sites = sites
        self.tables = Tables(
            np.array([[self.styles[a.crossed(b)] for b in styles] for a in styles]),
            np.array([CROSSOVERS.index(style.crossover) for style in styles]),
            np.array([style.dominance_mutation for style in styles]),
            np.array([_hazards(style, widest, linked) for style in styles]),
            before,
            np.array(panels, np.int64).reshape(-1, 6),
            np.array([[k in dict(x.loci.counts) for k in counts] for x in styles], bool),
            np.concatenate([np.zeros(0, np.int32), *sites.values()], dtype=np.int32),
        )
        self.synapse_records, self.gene_records = (
            [np.array([self.records[k] for k in getattr(x.loci, part)], np.intp) for x in styles]
            for part in ("synapses", "genes")
        )


@lru_cache(maxsize=256)
def packing_for(styles: tuple[Style, ...]) -> Packing | None:
    """The packing for some distinct styles, or None if they are too unlike."""
    try:
        return Packing(styles)
    except Unpackable:
        return None


def _closure(styles: list[Style]) -> list[Style]:
    """Some styles, and those of all their descendants."""
    while True:
        if len(styles) > _MOST_STYLES or len({style.ploidy for style in styles}) > 1:
            raise Unpackable
        found = dict.fromkeys([*styles, *(a.crossed(b) for a, b in product(styles, styles))])
        if len(found) == len(styles):
            return styles
        styles = [*found]


def _chromosomes(style: Style) -> tuple[list[str], Array]:
    """The linked units in their order, and the hazard of a crossover before each."""
    loci = style.loci
    if style.crossover != "meiosis":  # Sites lie on no chromosome here.
        return (names := [*loci.positions]), np.minimum(np.arange(len(names)), 1)
    places = loci.linked(style.morgans)
    names = sorted(places, key=places.__getitem__)
    chromosomes, positions = (np.array([places[name][k] for name in names]) for k in (0, 1))
    gaps = np.zeros(len(names))
    gaps[1:] = np.where(chromosomes[1:] == chromosomes[:-1], np.diff(positions), np.inf)
    # Crossovers are a Poisson process, so the chance of a change of strand is Haldane's function.
    return names, -np.log1p(np.expm1(-2 * gaps) / 2)


def _hazards(style: Style, widest: Style, linked: dict[str, int]) -> Array:
    names, own = _chromosomes(style)
    ranks = [linked.get(name, -1) for name in names]
    is_within = set(style.loci.items) <= set(widest.loci.items) and ranks == sorted(ranks)
    ours = sum(name in style.loci.units for name in linked) if style is not widest else len(names)
    if not is_within or -1 in ranks or ours != len(names):
        raise Unpackable
    hazards = np.zeros(len(linked) + 1)
    hazards[ranks] = own
    return hazards.cumsum()
