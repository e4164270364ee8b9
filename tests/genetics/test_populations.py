"""Fst, linkage, kinship and VCF, against scikit-allel and the textbook."""

import functools
import itertools

import allel
import numpy as np
import pytest
from helpers import draw

import alifekit as ak
from alifekit.scenarios import garden

REGIONS = {"a": (0, 4), "b": (4, 10), "c": (10, 19)}  # The last column is in none.


@pytest.fixture(scope="module")
def group():
    """Three demes of different sizes, which have bred and mutated, in two replicas."""
    world, x = ak.GridWorld((20, 10), seed=3, replicas=2), np.tile(np.arange(20), (10, 1))
    for name, (start, stop) in REGIONS.items():
        world.add_region(name, (start <= x) & (x < stop))
    body = garden.Grazer(life=ak.Mating(30, 8, threshold=0, cost=0))
    for name in REGIONS:
        panel = ak.Markers(12, world.stream("frequencies").uniform(0.1, 0.9, 12))
        genome = garden.genome().with_genes(
            panel, chromosome=[10, 2] * 6, position=np.arange(12) / 20
        )
        group = world.populate(body, density=0.3, genome=genome, region=name)
    group.keep_pedigree()
    world.run(100)
    return group


def demes(group, replica, loci=None, names=REGIONS):
    """One replica's calls, and the samples in each region."""
    table = ak.genotypes(group, loci)
    inside = [
        np.isin(table.ids, group.within(name).id) & (table.replicas == replica) for name in names
    ]
    return allel.GenotypeArray(np.array(table.calls)), [mask.nonzero()[0] for mask in inside]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("loci", [None, "all"])
def test_fst_is_that_of_scikit_allel(group, loci):
    loci = loci and [*group.founders[0].loci.names]
    ours = {
        k: ak.fst(group, loci=loci, estimator=k).by_replica for k in ("hudson", "weir-cockerham")
    }
    for replica in range(2):
        calls, samples = demes(group, replica, loci)
        assert loci is None or calls.max() > 5
        a, b, c = map(np.nansum, allel.weir_cockerham_fst(calls, samples))
        assert ours["weir-cockerham"][replica] == pytest.approx(a / (a + b + c))
        counts = [calls.count_alleles(calls.max(), subpop=one) for one in samples]
        pairs = [allel.hudson_fst(*pair) for pair in itertools.combinations(counts, 2)]
        assert ours["hudson"][replica] == pytest.approx(np.divide(*np.sum(pairs, axis=(0, 2))))
        assert ours["hudson"][replica] > 0.02


@pytest.mark.parametrize("ploidy", [1, 2])
def test_demes_at_a_fifth_and_four_fifths(ploidy):
    zero, one = (ak.StrandGenome([ak.Markers(1, alleles=bit)], ploidy) for bit in "01")
    genomes, by = [zero] * 4000 + [one] * 5000 + [zero] * 1000, [0] * 5000 + [1] * 5000
    assert ak.fst(genomes, by, estimator="nei").pooled == pytest.approx(0.36)
    for estimator in ("hudson", "weir-cockerham"):
        assert ak.fst(genomes, by, estimator=estimator).pooled == pytest.approx(0.529, abs=1e-3)
    assert ak.fst(genomes, [0] * 10_000).pooled is ak.fst([zero] * 4, [0, 0, 1, 1]).pooled is None


def test_fst_by_a_column_is_that_by_its_values(group):
    by_column = ak.fst(group, "heading").by_replica
    assert (by_column == ak.fst(group, group.members.heading.astype(str)).by_replica).all()
    assert abs(by_column).max() < 0.03
    some = np.where(group.members.heading == 3, None, group.members.heading)
    assert ak.fst(group, some).pooled == pytest.approx(
        ak.fst(group.members[group.members.heading != 3], "heading").pooled
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_linkage_and_heterozygosity_are_those_of_scikit_allel(group):
    phased, unphased = (
        ak.linkage_disequilibrium(group, region="c", phased=x) for x in (True, False)
    )
    pairs, everything = np.triu_indices(12, 1), [*group.founders[0].loci.names]
    for replica in range(2):
        calls, (inside,) = demes(group, replica, names="c")
        calls = calls.take(inside, axis=1)
        for ours, counts in [(unphased, calls.to_n_alt()), (phased, calls.to_haplotypes().values)]:
            theirs = allel.rogers_huff_r(counts)
            assert ours.r[replica][pairs] == pytest.approx(theirs, abs=1e-5, nan_ok=True)
        calls = demes(group, replica, everything)[0].take(inside, axis=1)
        expected = allel.mean_pairwise_difference(calls.count_alleles()) * (1 - 0.5 / len(inside))
        for flag, theirs in [(False, allel.heterozygosity_observed(calls)), (True, expected)]:
            ours = ak.heterozygosity(group, expected=flag, region="c").by_replica[replica]
            assert ours == pytest.approx(theirs.mean())


def test_the_matrix_says_what_each_genome_does(group):
    table = ak.genotypes(group)
    assert table.ids.tolist() == [one.id for one in group]
    assert table.matrix.tolist() == [
        sum(x.bits for x in one.genome.alleles("marker")).tolist() for one in group
    ]


def test_scikit_allel_reads_the_vcf(group, tmp_path):
    table = ak.genotypes(group, ["marker", "Vision.grass->Action.eat"])
    table.write_vcf(path := tmp_path / "a.vcf")
    read = allel.read_vcf(str(path), fields="*")
    order = [table.loci.index(name) for name in read["variants/ID"]]
    assert (read["calldata/GT"] == table.calls[order]).all()
    assert read["variants/CHROM"].tolist() == ["1"] + ["2"] * 6 + ["10"] * 6
    assert read["variants/POS"][1:3].tolist() == [5_000_001, 15_000_001]
    assert read["variants/CM"][1] == 5 and read["samples"][0].endswith(f"-{table.ids[0]}")
    with pytest.raises(ak.ExistsError):
        ak.genotypes(group).write_vcf(path)


def test_measures_of_nobody_are_undefined(group):
    nobody = group.members[:0]
    assert (
        ak.fst(nobody).pooled
        is ak.inbreeding(nobody).pooled
        is ak.heterozygosity(nobody).pooled
        is None
    )
    assert ak.genotypes(nobody).matrix.shape == (0, 12) and ak.kinship(nobody).shape == (0, 0)
    assert np.isnan(ak.linkage_disequilibrium(nobody).r2).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: ak.fst(x, "headng"), "Did you mean 'heading'"),
        (lambda x: ak.fst(x, [0, 1]), "one label for each"),
        (lambda x: ak.fst(ak.GridWorld((3, 3))), "and no GridWorld"),
        (lambda x: ak.heterozygosity([*x]), "and no Individual"),
        (lambda x: ak.allele_frequency(x, 3), "must be an ak.Gene"),
        (lambda x: ak.genotypes(x).write_vcf("a.vcf.gz"), "plain text"),
        (lambda x: ak.fst(x, estimator="wright"), "one of hudson"),
        (lambda x: ak.genotypes(x, "markers"), "Did you mean 'marker'"),
        (lambda x: ak.heterozygosity(x, region="d"), "no region 'd'"),
        (lambda x: ak.allele_frequencies(x, "marker"), "is a panel"),
        (lambda x: ak.kinship(x.members[:2], x.members[:3]), "row by row"),
        (
            lambda x: ak.inbreeding(garden.Garden().build(1).populations["creature"]),
            "keep_pedigree",
        ),
        (lambda x: ak.fst(garden.Garden().build(1).populations["creature"]), "two regions"),
    ],
)
def test_refusals(group, call, message):
    with pytest.raises(ak.SetupError, match=message):
        call(group)


class Family:
    """Breeds chosen pairs, and kills the parents, so that only the pedigree can remember them."""

    def __init__(self):
        self.world = ak.GridWorld((9, 9), seed=1)
        self.group = self.world.populate(garden.Grazer(), count=6, brain=ak.RandomBrain())
        self.group.keep_pedigree()

    def child(self, *parents):
        self.group.give_birth(*(self.world.creature(x).batch() for x in parents), anywhere=True)
        return self.world.creatures[-1].id

    def inbreeding(self, identity):
        return ak.inbreeding(self.world.creature(identity).batch()).pooled


def test_wrights_coefficients():
    child, inbreeding = (family := Family()).child, family.inbreeding
    brother, sister, half = child(0, 1), child(0, 1), child(0, 2)
    assert inbreeding(child(brother, sister)) == 1 / 4 and inbreeding(child(brother, half)) == 1 / 8
    assert inbreeding(child(child(brother, 3), child(sister, 4))) == 1 / 16
    assert inbreeding(child(child(5, 5))) == 1 / 2 and inbreeding(brother) == 0
    found = []
    for _ in range(4):
        parents, (brother, sister) = (brother, sister), (child(brother, sister) for _ in range(2))
        for parent in parents:
            family.world.creature(parent).batch().kill()
        found.append(inbreeding(brother))
    assert found == pytest.approx([0.25, 0.375, 0.5, 0.594], abs=1e-3)


def test_kinship_is_that_of_the_whole_pedigree_and_its_memory_is_bounded():
    parents = {}

    class Registry(ak.Observer):
        def born(self, creatures):
            parents.update(zip(creatures.id.tolist(), creatures.parents.T.tolist(), strict=True))

    class Semelparous(ak.LifeCycle):  # Parents are gone before their children are born.
        def cull(self, creatures):
            order = np.lexsort((self.rng.random(len(creatures)), creatures.replica)).reshape(2, 8)
            mates = (creatures[np.roll(order, n, axis=1).ravel()] for n in (0, 1))
            self.population.give_birth(*mates, anywhere=True)
            creatures.kill()

    @functools.cache
    def kinship(one, other):
        if parents[one := max(pair := (one, other))][0] < 0:
            return (min(pair) == one) / 2
        if min(pair) == one:
            return (1 + kinship(*parents[one])) / 2
        return sum(kinship(parent, min(pair)) for parent in parents[one]) / 2

    world = ak.GridWorld((6, 6), seed=1, replicas=2)
    world.observe(Registry())
    group = world.populate(garden.Grazer(life=Semelparous()), count=8, brain=ak.RandomBrain())
    group.keep_pedigree()
    world.run(25)
    ids = group.members.id.tolist()
    expected = np.array([[kinship(one, other) for one in ids] for other in ids])
    assert ak.kinship(group) == pytest.approx(expected, abs=1e-6) and 0.3 < expected.max() < 1
    assert ak.kinship(group.members, group.members[::-1]) == pytest.approx(
        expected[:, ::-1].diagonal(), abs=1e-6
    )
    world.run(300)
    assert max(len(one["ids"]) for one in group.pedigree.state().values()) < 30
    assert 0 < 1 - ak.inbreeding(group).pooled < 1e-4


def test_a_pedigree_cannot_begin_once_kinship_is_lost():
    world = ak.GridWorld((6, 6), seed=1)
    group = world.populate(garden.Grazer(life=ak.Mating(30, 1, threshold=0, cost=0)), count=12)
    assert world.run(9).summary()["births"]
    with pytest.raises(ak.StateError, match="too late"):
        group.keep_pedigree()


def test_a_pedigree_says_nothing_of_spliced_genes():
    genome = garden.genome().with_crossover("splice")
    group = ak.GridWorld((6, 6), seed=1).populate(garden.Grazer(), count=4, genome=genome)
    with pytest.raises(ak.SetupError, match="splice"):
        ak.inbreeding(group.keep_pedigree())


def test_diversity_with_one_survivor_and_with_none():
    odd = ak.TraitGene("q.rate", 0.1)
    genome = garden.genome().with_genes(odd, strand=0)
    group = draw("...", ".^.", "...", genome=genome).populations["creature"]
    assert ak.heterozygosity(group, "q.rate").pooled == 1
    assert ak.heterozygosity(group, "q.rate", expected=True).pooled == 0.5
    assert ak.allele_frequencies(group, "q.rate") == {odd: 0.5, None: 0.5}
    group.members.kill()
    for ratio in (ak.heterozygosity(group), ak.allele_frequency(group, odd)):
        assert ratio.pooled is None and np.isnan(ratio.by_replica).all()
    assert ak.allele_frequencies(group, "q.rate") == {}
