"""Who carries which alleles, as a matrix and as a VCF file."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import numpy as np

from alifekit import __version__
from alifekit.core.errors import SetupError
from alifekit.core.state import Array, kind_of
from alifekit.genetics.measures.sample import Group, Names, Sample, codes, strands_of
from alifekit.io.disk import Where, atomic

BASES_A_MORGAN, _LAST_BASE = 100_000_000, 2**31 - 2
_FIXED = ("#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT")
_UNLINKED = "unlinked"  # The contig of the sites that have no place.
_BASES = 16  # The length of a gene's allele in a VCF file.


@attrs.frozen(eq=False)
class Genotypes:
    """The alleles of some creatures, in order of birth. `ak.genotypes` makes it.

    A site's alleles are 0 and 1. At any other locus they are numbered over the whole population,
    whichever part of it is asked for: first the founders' alleles, and then the others by the age
    of their oldest living carrier.

    Attributes:
        calls: The alleles, `(loci, creatures, ploidy)`, as `allel.GenotypeArray` takes them. Under
            meiosis, a diploid's first is from its first parent.
        loci: Their names.
        places: Each one's chromosome, and its position in Morgans.
        ids: Each creature's id, `(creatures,)`.
        replicas: Its replica.
        references: At a site 0, and at another locus the lowest-numbered allele that anyone in the
            population still has, `(loci,)`.
    """

    calls: Array
    loci: tuple[str, ...] = attrs.field(repr=False)
    places: tuple[tuple[str, float], ...] = attrs.field(repr=False)
    ids: Array
    replicas: Array
    references: Array = attrs.field(repr=False)
    _hashes: Mapping[str, Array] = attrs.field(repr=False)  # Each locus's hashes, by allele number.

    @property
    def matrix(self) -> Array:
        """Each creature's count of non-reference alleles at each locus, `(creatures, loci)`."""
        references = self.references.astype(self.calls.dtype)[:, None, None]
        strands = (self.calls != references).view(np.int8).T
        matrix: Array = strands[0] + strands[1] if len(strands) == 2 else strands[0]
        return matrix

    def write_vcf(self, path: Where, *, overwrite: bool = False) -> None:
        """Writes phased VCF 4.2, with a sample for each creature, named like `r0-17` by its id.

        A site's alleles are A and C. A gene's allele is 16 bases that stand for its values, and so
        are the same in any file. A centimorgan is a million bases, or less where VCF's positions
        would run out. Sites without a place share the contig `unlinked`.
        """
        if Path(path).suffix.lower() in (".gz", ".bgz", ".bcf"):
            raise SetupError(f"{path} would be plain text. Name it *.vcf, and then use bgzip.")
        if not self.calls.size:
            raise SetupError("There is nobody, or no locus, to write to a VCF file.")
        with atomic(path, overwrite) as partial, partial.open("w", -1, "utf-8", newline="") as file:
            file.writelines(f"{line}\n" for line in self._lines())

    def _lines(self) -> Iterator[str]:
        scale, longest = float(BASES_A_MORGAN), max(position for _, position in self.places)
        while longest * scale > _LAST_BASE - _BASES:
            scale /= 10
        counter = itertools.count(1)
        places = [
            (_UNLINKED, next(counter))
            if chromosome == name
            else (chromosome, round(at * scale) + 1)
            for name, (chromosome, at) in zip(self.loci, self.places, strict=True)
        ]
        contigs = sorted({contig for contig, _ in places}, key=_naturally)
        yield from ("##fileformat=VCFv4.2", f"##source=alifekit {__version__}")
        yield f"##basesPerCentimorgan={scale / 100:.10g}"
        yield from (f"##contig=<ID={name}>" for name in contigs)
        yield '##INFO=<ID=CM,Number=1,Type=Float,Description="Position in centimorgans">'
        yield '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">'
        yield "\t".join([*_FIXED, *map("r{}-{}".format, self.replicas, self.ids)])
        order = {name: number for number, name in enumerate(contigs)}
        for locus in sorted(range(len(places)), key=lambda n: (order[places[n][0]], places[n][1])):
            name, (contig, base) = self.loci[locus], places[locus]
            info = "." if contig == _UNLINKED else f"CM={100 * self.places[locus][1]:.8g}"
            calls, alleles = self.calls[locus].astype(np.int64), ["A", "C"]
            if name in self._hashes:
                alleles = [*map(_bases, self._hashes[name][: calls.max() + 1].tolist())]
            _, firsts, kinds = np.unique(calls[:, 0] * len(alleles) + calls[:, -1], True, True)
            texts = np.array(["|".join(map(str, call)) for call in calls[firsts].tolist()], object)
            fixed = (
                contig,
                str(base),
                name.replace(" ", "_"),
                alleles[0],
                ",".join(alleles[1:]) or ".",
            )
            yield "\t".join([*fixed, ".", ".", info, "GT", *texts[kinds].tolist()])


def _naturally(name: str) -> list[Any]:
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", name))]


def _bases(code: int) -> str:
    digits = np.base_repr(code % 4**_BASES, 4).zfill(_BASES)
    return digits.translate(str.maketrans("0123", "ACGT"))


def genotypes(group: Group, loci: Names = None, *, region: str | None = None) -> Genotypes:
    """The alleles of the living.

    Args:
        group: A population, a batch, or a list of genomes.
        loci: Names of loci, panels or sites. By default all `Markers`, or without any, all loci.
        region: Only those who are in this region.
    """
    sample = Sample(group, region)
    names = sample.select_or_neutral(loci)
    ids = np.arange(len(sample.carried)) if sample.members is None else np.array(sample.members.id)
    order = ids.argsort()
    layout = sample.loci.layout(next((x.morgans for x in (*sample.founders, *sample.genomes)), 1))
    found = numbered(sample, names, hashed=True)
    calls = found.alleles[sample.carried[order]].transpose(2, 0, 1)
    places, replicas = tuple(layout[name] for name in names), sample.replica[order]
    return Genotypes(calls, tuple(names), places, ids[order], replicas, *found[1:])


class Numbered(NamedTuple):
    """A sample's allele numbers, `(genomes, ploidy, loci)`, with reference alleles and hashes."""

    alleles: Array
    references: Array
    hashes: dict[str, Array]


def numbered(sample: Sample, names: Sequence[str], hashed: bool = False) -> Numbered:
    """Numbers the alleles at some loci. With `hashed`, each allele also gets a stable hash."""
    is_site = np.array([name in sample.sites for name in names], bool)
    sites, loci = ([x for x in names if (x in sample.sites) == kind] for kind in (True, False))
    references = np.zeros(len(names), np.int32)
    hashes: dict[str, Array] = {}
    if sites and not loci:
        return Numbered(sample.bits(sites).view(np.int8), references, hashes)
    rows = {id(genome): row for row, genome in enumerate(sample.kin)}
    living = (
        sample.genomes
        if sample.members is None
        else strands_of(kind_of(sample.members).members.genome)
    )
    ours, alive = (
        [rows[id(one)] for one in some if one is not None] for some in (sample.genomes, living)
    )
    found = np.zeros((len(ours), sample.ploidy, len(names)), np.int32)
    everyone = codes(sample.kin, sample.ploidy, loci, hashed).T
    for column, values in zip((~is_site).nonzero()[0].tolist(), everyone, strict=True):
        distinct, firsts, kinds = np.unique(values.T.ravel(), True, True)
        numbers = firsts.argsort().argsort()[kinds].reshape(-1, sample.ploidy)
        found[:, :, column], hashes[names[column]] = numbers[ours], distinct[firsts.argsort()]
        references[column] = numbers[alive].min() if alive else 0
    if sites:
        found[:, :, is_site] = sample.bits(sites)
    return Numbered(found, references, hashes)
