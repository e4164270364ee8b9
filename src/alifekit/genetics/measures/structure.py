"""How alleles differ between groups of creatures, and how they go together on a strand."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from alifekit.core.engine import engine_of
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.parameters import Rule, native
from alifekit.core.state import Array, Ratio, kind_of
from alifekit.genetics.measures.genotypes import numbered
from alifekit.genetics.measures.sample import Group, Names, Sample

ESTIMATORS = ("hudson", "weir-cockerham", "nei")
MAX_PAIRS = 200_000_000
_CHUNK = 200_000  # Alleles that are counted at a time, so that they stay in the cache.


def fst(
    group: Group, by: Any = "region", *, loci: Names = None, estimator: str = "hudson"
) -> Ratio:
    """How far groups have diverged in each replica, as a measure: 0 if not at all, and at most 1.

    It is a ratio of sums over the loci. It is undefined where fewer than two groups have two
    strands each, or nothing varies.

    Args:
        group: A population, a batch, or a list of genomes.
        by: What makes the groups: `"region"`, which leaves out those who are in none, the name of a
            column, or a label for each creature, in the order of `members`. A creature whose
            label is missing is left out.
        loci: Names of loci, panels or sites. By default all `Markers`, or without any, all loci.
        estimator: `"hudson"`, summed over all pairs of groups, and `"weir-cockerham"` allow for
            sampling, and so can be a little below 0. `"nei"` is (HT - HS)/HT with equal weights.
    """
    Rule(str, choices=ESTIMATORS).check("estimator", estimator)
    sample = Sample(group)
    names = sample.select_or_neutral(loci)
    labels, totals = _labels(sample, by), np.zeros((2, sample.replicas))
    if sample.genomes and names:
        calls = numbered(sample, names).alleles
        alleles = calls.max(axis=(0, 1)).astype(np.intp) + 1
        for replica, rows in _split(sample.replica, (labels >= 0).nonzero()[0]):
            sums = _Sums(alleles, sample.ploidy)
            for _, some in _split(labels, rows):
                sums.add(calls[sample.carried[some]])
            if len(sums.sizes) > 1:
                totals[:, replica] = getattr(sums, estimator.replace("-", "_"))()
    return Ratio(*np.where(totals[1] > 1e-9, totals, 0))


def _labels(sample: Sample, by: Any) -> Array:
    """Returns each creature's or genome's group number, or -1 if it is in no group."""
    if isinstance(by, str):
        if (members := sample.members) is None:
            raise SetupError("Genomes have no regions or columns. Give by= a label for each.")
        space, columns = engine_of(kind_of(members)).space, kind_of(members).columns
        if by == "region" and by not in columns:
            if len(space.regions) < 2:
                raise SetupError("Fst by region needs two regions or more. Or give by= a column.")
            return space.region_at(space.places(members))
        if by not in columns and f"trait:{by}" not in columns:
            raise UnknownNameError(unknown("column", by, ["region", *columns]))
        name = by if by in columns else f"trait:{by}"
        by = np.asarray(getattr(members, name))
        by = np.where(by < 0, None, by) if kind_of(members).table.columns[name].options else by
    if np.shape(by) != sample.replica.shape:
        raise SetupError(
            f"by needs one label for each of the {len(sample.replica):,}, not shape {np.shape(by)}."
        )
    numbers: dict[Any, int] = {}
    labels = by.tolist() if hasattr(by, "tolist") else by
    found = (-1 if _is_missing(x) else numbers.setdefault(x, len(numbers)) for x in labels)
    return np.fromiter(found, np.intp)


def _is_missing(label: Any) -> bool:
    """Whether a label is None, empty text, NaN or pandas' NA."""
    return label is None or native(label == label) is not True or label == ""


def _split(labels: Array, rows: Array) -> Iterator[tuple[int, Array]]:
    rows = rows[labels[rows].argsort(kind="stable")]
    found, starts = np.unique(labels[rows], return_index=True)
    return zip(found.tolist(), np.split(rows, starts[1:]), strict=False)


class _Sums:
    """What the estimators need of the groups in one replica. Frequencies run over all alleles."""

    def __init__(self, alleles: Array, ploidy: int) -> None:
        self._starts, self._loci, self._ploidy = alleles.cumsum() - alleles, len(alleles), ploidy
        self._plain, self._weighted = np.zeros((2, alleles.sum()))  # Σp and Σnp over the groups.
        self._mixed = 0  # Heterozygous genotypes.
        self._squares: list[float] = []  # Σp² of each group.
        self.sizes: list[int] = []

    def add(self, calls: Array) -> None:
        strands = calls.reshape(-1, self._loci)
        if len(strands) > 1:
            parts = np.array_split(strands, -(-strands.size // _CHUNK))
            counts = sum(
                np.bincount((x + self._starts).ravel(), None, len(self._plain)) for x in parts
            )
            self._plain += (shares := np.divide(counts, len(strands)))
            self._weighted += len(calls) * shares
            self._mixed += int(np.count_nonzero(calls[:, 0] != calls[:, -1]))
            self._squares.append(np.square(shares).sum())
            self.sizes.append(len(calls))

    def hudson(self) -> tuple[float, float]:
        """Fst's numerator and denominator, after Hudson et al. (1992) and Bhatia et al. (2013)."""
        groups, strands = len(self.sizes), self._ploidy * np.array(self.sizes)
        within = np.mean((self._loci - np.array(self._squares)) * strands / (strands - 1))
        shared = (np.square(self._plain).sum() - sum(self._squares)) / (groups * (groups - 1))
        return self._loci - shared - within, self._loci - shared

    def nei(self) -> tuple[float, float]:
        """Fst's numerator and denominator, after Nei (1973)."""
        total = self._loci - np.square(self._plain / len(self.sizes)).sum()
        return total - (self._loci - np.mean(self._squares)), total

    def weir_cockerham(self) -> tuple[float, float]:
        """Weir and Cockerham's (1984) Fst as its two terms, a and a + b + c. Haploids have no c."""
        sizes, groups = np.array(self.sizes), len(self.sizes)
        total, mean = sizes.sum(), sizes.mean()
        if mean == 1:
            return 0, 0
        squares = np.square(self._weighted / total).sum()
        spread = (np.dot(sizes, self._squares) - total * squares) / ((groups - 1) * mean)
        rest, mixed = self._loci - squares - spread * (groups - 1) / groups, 2 * self._mixed / total
        effective = (total - np.square(sizes).sum() / total) / (groups - 1)
        a = mean / effective * (spread - (rest - mixed / 4) / (mean - 1))
        b = mean / (mean - 1) * (rest - mixed * (2 * mean - 1) / (4 * mean))
        return a, a + b + mixed / 2


@attrs.frozen(eq=False)
class Disequilibrium:
    """How the alleles at every two loci go together. Each array is `(replicas, loci, loci)`.

    Attributes:
        loci: Their names.
        d: How much commoner strands with the lowest-numbered allele at both are than chance would
            make them.
        r: That as a correlation. It is NaN where a locus does not vary.
    """

    loci: tuple[str, ...] = attrs.field(repr=False)
    d: Array
    r: Array

    @property
    def r2(self) -> Array:
        """The square of `r`."""
        return np.square(self.r)


def linkage_disequilibrium(
    group: Group, loci: Names = None, *, region: str | None = None, phased: bool = True
) -> Disequilibrium:
    """D and r for every two loci, in each replica.

    At each locus, the lowest-numbered allele that is present is set against all the others.

    Args:
        group: A population, a batch, or a list of genomes.
        loci: Names of loci, panels or sites. By default all `Markers`, or without any, all loci.
        region: Only those who are in this region.
        phased: If false, it ignores which strand an allele is on, as Rogers and Huff (2009) must.
    """
    sample = Sample(group, region)
    names = sample.select_or_neutral(loci)
    if sample.replicas * len(names) ** 2 > MAX_PAIRS:
        raise SetupError(
            f"{len(names):,} loci in {sample.replicas:,} replica(s) make over {MAX_PAIRS:,} pairs. "
            "Name fewer with loci=."
        )
    d = np.full((sample.replicas, len(names), len(names)), np.nan)
    calls = numbered(sample, names).alleles
    for replica, rows in _split(sample.replica, np.arange(len(sample.replica))):
        # Sums of small whole numbers are exact in any order, so threads cannot change them.
        exact = np.float32 if len(rows) < 2**22 else np.float64
        ours = calls[sample.carried[rows]]
        other = (ours != ours.min(axis=(0, 1))).astype(exact)
        other = other.reshape(len(rows) * sample.ploidy, -1) if phased else other.sum(axis=1)
        means = np.divide(other.sum(axis=0), len(other), dtype=float)
        covariance = np.divide(other.T @ other, len(other), dtype=float) - np.outer(means, means)
        d[replica] = covariance / (1 if phased else sample.ploidy)
    spreads = np.sqrt(np.where((own := d.diagonal(0, 1, 2)) > 1e-15, own, np.nan))
    return Disequilibrium(tuple(names), d, d / (spreads[:, :, None] * spreads[:, None]))
