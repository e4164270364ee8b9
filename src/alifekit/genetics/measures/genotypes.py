"""Who carries which alleles, as a matrix and as a VCF file."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from alifekit import __version__
from alifekit.core.errors import SetupError
from alifekit.core.state import Array
from alifekit.files.disk import Where, atomic
from alifekit.genetics.measures.sample import Group, Names, Sample, codes

BASES_A_MORGAN = 100_000_000
_FIXED = ("#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT")


@attrs.frozen(eq=False)
class Genotypes:
    """The alleles of some creatures, in order of birth. `ak.genotypes` makes it.

    A site's alleles are 0 and 1. At any other locus the first founder's first allele is 0, and the
    others are numbered as they are met.

    Attributes:
        calls: The alleles, `(loci, creatures, ploidy)`, as `allel.GenotypeArray` takes them. Under
            meiosis, a diploid's first is from its first parent.
        loci: Their names.
        places: Each one's chromosome, and its position in Morgans.
        ids: Each creature's id, `(creatures,)`.
        replicas: Its replica.
    """

    calls: Array
    loci: tuple[str, ...] = attrs.field(repr=False)
    places: tuple[tuple[str, float], ...] = attrs.field(repr=False)
    ids: Array
    replicas: Array

    @property
    def matrix(self) -> Array:
        """How many alleles other than 0 each creature has at each locus, `(creatures, loci)`."""
        strands = (self.calls != 0).view(np.int8).T
        matrix: Array = strands[0] + strands[1] if len(strands) == 2 else strands[0]
        return matrix

    def write_vcf(self, path: Where, *, overwrite: bool = False) -> None:
        """Writes phased VCF 4.2, with a sample for each creature, named like `r0-17` by its id.

        Alleles have no bases, so 0 is written as A, and the others as C, G, T, CA and so on. A
        centimorgan is a million bases.
        """
        if Path(path).suffix.lower() in (".gz", ".bgz", ".bcf"):
            raise SetupError(f"{path} would be plain text. Name it *.vcf, and then use bgzip.")
        if not self.calls.size:
            raise SetupError("There is nobody, or no locus, to write to a VCF file.")
        with atomic(path, overwrite) as partial, partial.open("w", -1, "utf-8", newline="") as file:
            file.writelines(f"{line}\n" for line in self._lines())

    def _lines(self) -> Iterator[str]:
        yield from ("##fileformat=VCFv4.2", f"##source=alifekit {__version__}")
        chromosomes = {name: None for name, _ in self.places}
        order = {name: n for n, name in enumerate(sorted(chromosomes, key=_naturally))}
        yield from (f"##contig=<ID={name}>" for name in order)
        yield '##INFO=<ID=CM,Number=1,Type=Float,Description="Position in centimorgans">'
        yield '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">'
        yield "\t".join([*_FIXED, *map("r{}-{}".format, self.replicas, self.ids)])
        keys = [(order[chromosome], position) for chromosome, position in self.places]
        for locus in sorted(range(len(keys)), key=keys.__getitem__):
            calls, (chromosome, position) = self.calls[locus].astype(np.int64), self.places[locus]
            count = max(int(calls.max()) + 1, 2)
            _, firsts, kinds = np.unique(calls[:, 0] * count + calls[:, -1], True, True)
            texts = np.array(["|".join(map(str, call)) for call in calls[firsts].tolist()], object)
            alleles = "A", ",".join(map(_bases, range(1, count)))
            name, base = self.loci[locus].replace(" ", "_"), round(position * BASES_A_MORGAN) + 1
            fixed = (
                chromosome,
                str(base),
                name,
                *alleles,
                ".",
                ".",
                f"CM={100 * position:.8g}",
                "GT",
            )
            yield "\t".join([*fixed, *texts[kinds].tolist()])


def _naturally(name: str) -> list[Any]:
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", name))]


def _bases(number: int) -> str:
    return np.base_repr(number, 4).translate(str.maketrans("0123", "ACGT"))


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
    calls = numbered(sample, names)[sample.carried[order]].transpose(2, 0, 1)
    places = tuple(layout[name] for name in names)
    return Genotypes(calls, tuple(names), places, ids[order], sample.replica[order])


def numbered(sample: Sample, names: Sequence[str]) -> Array:
    """The alleles as `Genotypes` numbers them, `(genomes, ploidy, names)`."""
    is_site = np.array([name in sample.sites for name in names], bool)
    sites, loci = ([x for x in names if (x in sample.sites) == kind] for kind in (True, False))
    if sites and not loci:
        return sample.bits(sites).view(np.int8)
    genomes, ploidy = [*sample.founders[:1], *sample.genomes], sample.ploidy
    found = np.zeros((len(sample.genomes), ploidy, len(names)), np.int32)
    for column, hashes in zip((~is_site).nonzero()[0], codes(genomes, ploidy, loci).T, strict=True):
        _, firsts, kinds = np.unique(hashes.T.ravel(), True, True)
        numbers = firsts.argsort().argsort()[kinds].reshape(-1, ploidy)
        found[:, :, column] = numbers[len(genomes) - len(sample.genomes) :]
    if sites:
        found[:, :, is_site] = sample.bits(sites)
    return found
