"""Places, panels, mutating dominance and sexes, against the textbook."""

import json

import numpy as np
import pytest
from scipy import stats

import alifekit as ak
from alifekit.scenarios import garden

N = 4000


def rng():
    return np.random.default_rng(5)


def near(share, expected, count=N):
    return stats.binomtest(round(share * count), count, expected).pvalue > 1e-3


def heterozygote(genome):
    """Strand 0 has the allele 0 at every locus, and strand 1 another."""
    others = [
        ak.Markers(gene.count, name=gene.name, alleles="1" * gene.count)
        if isinstance(gene, ak.Markers)
        else type(gene)(**gene.parameters() | {"dominance": 1})
        for gene in genome.strands[0]
    ]
    return genome.with_genes(*others, strand=1)


def gametes(genome, *loci):
    """Which strand each locus came from, `(loci, N)`."""
    children = ak.StrandGenome.recombine([genome := heterozygote(genome)] * N, [genome] * N, rng())
    return ak.genotypes([genome, *children], loci).calls[:, 1:, 0]


def traits(*names):
    return [ak.TraitGene(name, 1.0) for name in names]


def fillers(count):
    return [ak.SynapseGene(f"A.{n}", "B.0") for n in range(count)]


@pytest.mark.parametrize("others", [0, 30])
@pytest.mark.parametrize(("apart", "expected"), [(0.1, 0.091), (0.5, 0.316), (1, 0.432)])
@pytest.mark.parametrize("chromosome", [1, "X"])
def test_placed_genes_recombine_by_haldane_whatever_else_there_is(
    others, apart, expected, chromosome
):
    genome = ak.StrandGenome([*traits("a"), *fillers(others), ak.SynapseGene("C.0", "B.0")])
    genome = genome.placed("C.0->B.0", "a", chromosome=chromosome, position=[0.05, 0.05 + apart])
    one, other = gametes(genome, "a", "C.0->B.0")
    assert near((one != other).mean(), expected)


def test_chromosomes_and_loose_sites_assort_independently():
    genome = ak.StrandGenome([*traits("a", "b", "c"), ak.Markers(2, alleles="00")], morgans=0)
    genome = genome.placed("b", chromosome=2, position=0)
    a, b, c, first, second = gametes(genome, "a", "b", "c", "marker")
    assert (a == c).all()
    assert all(near((x != y).mean(), 0.5) for x, y in [(a, b), (first, second), (a, first)])


def test_a_site_is_linked_to_a_gene_among_the_sites():
    genome = ak.StrandGenome().with_genes(
        ak.Markers(3, alleles="000"), chromosome=[2, 2, 3], position=[0, 0.6, 0]
    )
    genome = genome.with_genes(*traits("a"), chromosome=2, position=0.1)
    a, *sites = gametes(genome, "a", "marker")
    assert all(map(near, (np.array(sites) != a).mean(axis=1), (0.091, 0.316, 0.5)))


def test_disequilibrium_decays_by_one_less_r():
    panel = [ak.StrandGenome([ak.Markers(2, alleles=bits)]) for bits in ("00", "11")]
    panel = [one.placed("marker", chromosome=2, position=[0, 0.1]) for one in panel]
    genomes, draws, history = panel * (N // 2), rng(), []
    for _ in range(7):
        pairs = ([genomes[n] for n in draws.integers(N, size=N)] for _ in range(2))
        genomes = ak.StrandGenome.offspring(*pairs, draws)
        history.append(ak.linkage_disequilibrium(genomes).d[0, 0, 1])
    # The first parents are all homozygous, so nothing can recombine until their children breed.
    assert history == pytest.approx(0.25 * (1 - 0.091) ** np.arange(7), abs=0.012)


def rich():
    genome = garden.genome().with_genes(ak.Disorders(3, [0, 0.1, 0.2], lethality=0.5))
    genome = genome.with_genes(ak.Markers(5, mutation_rate=0.1), chromosome="X", position=range(5))
    return genome.placed("Vision.rock->Action.eat", chromosome=2, position=0.5)


def test_places_and_panels_survive_every_copy_and_file(tmp_path):
    founder = rich().with_dominance_mutation(0.2)
    child = founder.cross(garden.genome(), rng())
    for number, genome in enumerate([founder, child, child.cross(garden.genome(), rng())]):
        genome.save(path := tmp_path / f"{number}.json")
        assert ak.load_genome(path) == genome != genome.with_dominance_mutation(0)
        assert genome.places["marker.3"] == ("X", 3)
    copy = (
        founder.with_genes(ak.TraitGene("q.rate", 0.5))
        .without("disorder")
        .with_crossover(morgans=2)
    )
    assert copy.places["Vision.rock->Action.eat"] == ("2", 0.5) and copy.dominance_mutation == 0.2
    assert "marker.0" not in founder.without("marker").places
    assert founder != founder.placed("marker.0", chromosome="X", position=9)
    assert "places" in json.loads(path.read_text())["genome"]


def test_a_world_with_them_resumes_exactly(tmp_path):
    world = ak.GridWorld((12, 12), seed=1, replicas=2)
    world.scatter(garden.Grass(), density=0.3)
    body = garden.Grazer(life=ak.Mating(150, 20, sexes=True))
    group = world.populate(body, count=20, genome=rich().with_dominance_mutation(0.5))
    group.keep_pedigree()
    world.run(200).save(tmp_path / "a.alife")
    assert ak.load(tmp_path / "a.alife").run(200).fingerprint() == world.run(200).fingerprint()
    assert group.members.generation.max() > 3
    assert "of 5 sites" in str(world.creatures[0].describe_genome())


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rich().placed("markr.1", chromosome=1, position=0), "Did you mean 'marker.1'"),
        (lambda: rich().placed("marker", chromosome=1, position=[0, 1]), "one chromosome or 5"),
        (lambda: rich().placed("Vision", chromosome=1, position=50), "in Morgans"),
        (lambda: rich().with_genes(ak.Markers(5), position=0), "A chromosome is"),
        (lambda: rich().with_genes(ak.Markers(5), chromosome=1), "in Morgans"),
        (lambda: rich().with_genes(ak.Markers(6), strand=0), "one number of sites"),
        (lambda: rich().with_crossover("splice"), "A place cannot matter"),
        (lambda: garden.genome(ploidy=1).with_dominance_mutation(0.1), "haploid"),
        (lambda: ak.Markers(3, [0.1, 0.2]), "one frequency or 3"),
        (lambda: ak.Markers(3, 1.5), "from 0 to 1"),
        (lambda: ak.Markers(3, alleles="021"), "3 of 0 or 1"),
        (lambda: ak.Markers(3, 0.1, alleles="011"), "not both"),
        (lambda: ak.Disorders(3, dominance=1), "cannot matter"),
        (lambda: ak.genotypes([rich()]), "no alleles yet"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(ak.SetupError, match=message):
        make()


def test_founders_must_agree_on_a_place():
    strains = [rich(), rich().placed("marker.0", chromosome=3, position=0)]
    with pytest.raises(ak.SetupError, match=r"marker\.0 has one place"):
        ak.GridWorld((5, 5)).populate(garden.Grazer(), count=2, genome=strains)


def found(*genes, ploidy=2, count=N, **options):
    world, genome = ak.GridWorld((70, 70), seed=2), ak.StrandGenome(genes, ploidy)
    return world.populate(
        garden.Grazer(**options), count=count, genome=genome, brain=ak.RandomBrain()
    )


def test_each_founder_draws_its_own_alleles_in_hardy_weinberg_proportions():
    group = found(ak.Markers(3, [0.1, 0.5, 1]), life=ak.Replace())
    for _ in range(2):
        counts = ak.genotypes(group).matrix
        assert (counts[:, 2] == 2).all()
        assert all(map(near, np.bincount(counts[:, 0]) / N, (0.81, 0.18, 0.01)))
        assert all(map(near, np.bincount(counts[:, 1]) / N, (0.25, 0.5, 0.25)))
        assert near(ak.allele_frequency(group, "marker.0").pooled, 0.1, 2 * N)
        group.members.kill()
        group._engine.world.step()


def test_evolve_breeds_the_alleles_that_it_tried():
    scenario = ak.scenarios.habitats.Habitats(size=6)
    evolution = ak.evolve(scenario, 1, seed=1, size=6, ticks=2)
    tried = [one.genome for one in sorted(evolution.world.creatures, key=lambda one: one.replica)]
    assert tried == evolution.genomes and len(set(tried)) == 6


@pytest.mark.parametrize(
    ("ploidy", "lethality", "spared"), [(2, 1, 0.5625), (2, 0.4, 0.81), (1, 1, 0.25)]
)
def test_a_disorder_harms_only_those_with_no_healthy_allele(ploidy, lethality, spared):
    group = found(ak.Disorders(2, 0.5, lethality=lethality), ploidy=ploidy)
    assert near(len(group) / N, spared)
    assert group.tally.deaths_by_cause[ak.NON_VIABLE] == N - len(group)
    shown = (ak.genotypes(group, "disorder").matrix == ploidy).sum(axis=1)
    assert (shown == group.members.disorders[group.rows_by_id()]).all()
    assert shown.any() == (lethality < 1)


def test_each_site_mutates_by_itself_at_the_rate():
    genome = ak.StrandGenome([ak.Markers(6, alleles="0" * 6, mutation_rate=0.2)], 1)
    flips = ak.genotypes(ak.StrandGenome.mutated([genome] * N, rng())).matrix
    assert all(near(share, 0.2) for share in flips.mean(axis=0))
    assert near((flips.sum(axis=1) == 0).mean(), 0.8**6) and near(
        (flips.sum(axis=1) == 2).mean(), 0.24576
    )


@pytest.mark.parametrize(
    "gene", [ak.TraitGene("a", 1, mutation_rate=1), ak.SynapseGene("A.0", "B.0", mutation_rate=1)]
)
def test_a_share_of_mutations_move_dominance_and_nothing_else(gene):
    genome = ak.StrandGenome([gene], dominance_mutation=0.12)
    alleles = [x.alleles(gene.locus)[0] for x in ak.StrandGenome.mutated([genome] * N, rng())]
    ranks = np.array([allele.dominance for allele in alleles])
    assert near((ranks == 1).mean(), 0.06) and near((ranks == -1).mean(), 0.06)
    same = [allele.parameters() | {"dominance": 0} == gene.parameters() for allele in alleles]
    assert (same == (ranks != 0)).mean() > 0.95 and np.array(same)[ranks != 0].all()


def test_with_sexes_each_child_has_a_mother_and_then_a_father():
    sexes, parents = {}, []

    class Registry(ak.Observer):
        def born(self, creatures):
            sexes.update({one.id: one.sex for one in creatures.individuals()})
            parents.extend(one.parents for one in creatures.individuals() if one.parents)

    world = ak.GridWorld((12, 12), seed=1)
    world.observe(Registry())
    life = ak.Mating(20, 5, threshold=0, cost=0, sexes=True)
    group = world.populate(garden.Grazer(life=life), count=40, brain=ak.RandomBrain())
    assert group.total("sex") == 20
    world.run(150)
    assert {(sexes[mother], sexes[father]) for mother, father in parents} == {("female", "male")}
    assert len(sexes) > 500 and near([*sexes.values()].count("male") / len(sexes), 0.5, len(sexes))


def test_a_strand_without_a_panel_has_zeros():
    ill, clean = ak.StrandGenome([ak.Disorders(2, 1), ak.Markers(1, 1)]), ak.StrandGenome(traits())
    carrier = ill.cross(clean, rng())
    group = ak.GridWorld((5, 5)).populate(
        garden.Grazer(), count=9, genome=[clean, carrier], brain=ak.RandomBrain()
    )
    assert len(group) == 9 and ak.genotypes(group).matrix.ravel().tolist() == [0, 1] * 4 + [0]
    children = ak.StrandGenome.offspring([carrier] * N, [carrier] * N, rng())
    assert near((ak.genotypes(children, "disorder").matrix < 2).all(axis=1).mean(), 9 / 16)


@pytest.mark.parametrize("crossover", ["one-point", "splice"])
def test_sites_are_unlinked_under_any_crossover(crossover):
    parents = (ak.StrandGenome([ak.Markers(9, x)], 1, crossover=crossover) for x in (0, 1))
    children = ak.genotypes(
        ak.StrandGenome.offspring(*([one] * N for one in parents), rng())
    ).matrix
    assert near((children[:, 3] != children[:, 4]).mean(), 0.5)
