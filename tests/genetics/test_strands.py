"""Heredity against the textbook."""

from collections import Counter

import attrs
import numpy as np
import pytest
from helpers import check_grid, draw, everyone, example
from scipy import stats

import alifekit as ak
from alifekit.scenarios import garden


@attrs.frozen
class Marker(ak.Gene):
    place: int
    value: float
    blends: bool = False
    look = ak.Column(0.0)

    @property
    def locus(self):
        return f"m{self.place}"

    def tie(self, other, rng):
        blend = attrs.evolve(self, value=(self.value + other.value) / 2)
        return blend if self.blends else super().tie(other, rng)

    def express(self, newborn):
        newborn.look = self.value


def strand(value, length=9):
    """Gene objects and synapse genes in turn, all marked with one value."""
    return [
        ak.SynapseGene("A.x", f"B.{place}", value, value, mutation_rate=0)
        if place % 2
        else Marker(place, value)
        for place in range(length)
    ]


def marks(genomes):
    """(genomes, strands, loci)"""
    return np.array(
        [
            [[getattr(g, "value", getattr(g, "low", 0)) for g in s] for s in x.strands]
            for x in genomes
        ]
    )


def brood(first, second, count, seed=0):
    return ak.StrandGenome.offspring([first] * count, [second] * count, np.random.default_rng(seed))


def random_mating(genomes, rng):
    firsts, seconds = (
        [genomes[i] for i in rng.integers(len(genomes), size=len(genomes))] for _ in "12"
    )
    return ak.StrandGenome.offspring(firsts, seconds, rng)


def born_from(genomes, **options):
    world = ak.GridWorld((70, 70), seed=1)
    options = {"brain": ak.RandomBrain(), **options}
    return world.populate(garden.Grazer(), count=len(genomes), genome=genomes, **options)


@pytest.mark.parametrize(
    ("alleles", "ratio"),
    [
        ((Marker(0, 1, dominance=1), Marker(0, 0)), {1: 3, 0: 1}),
        ((Marker(0, 1, True), Marker(0, 0, True)), {1: 1, 0.5: 2, 0: 1}),
    ],
)
def test_two_heterozygotes_give_mendels_ratios(alleles, ratio):
    parent = ak.StrandGenome(strands=[[allele] for allele in alleles])
    looks = Counter(born_from(brood(parent, parent, 4000)).members.look.tolist())
    assert looks.keys() == ratio.keys()
    assert (
        stats.chisquare([looks[k] for k in ratio], [1000 * n for n in ratio.values()]).pvalue > 0.01
    )


def test_hardy_weinberg_after_one_generation():
    a, b = Marker(0, 1), Marker(0, 0)
    parents = [ak.StrandGenome([a])] * 3000 + [ak.StrandGenome([b])] * 7000
    assert ak.heterozygosity(parents).pooled == 0
    assert ak.heterozygosity(parents, expected=True).pooled == pytest.approx(0.42)
    children = random_mating(parents, np.random.default_rng(1))
    counts = np.bincount(marks(children).sum(axis=(1, 2)).astype(int))
    assert stats.chisquare(counts, [4900, 4200, 900]).pvalue > 0.01
    assert ak.heterozygosity(children, "m0").pooled == counts[1] / 10_000
    assert ak.allele_frequencies(children, "m0") == pytest.approx({b: 0.7, a: 0.3}, abs=0.01)


def test_drift_loses_heterozygosity_and_fixes_alleles_at_the_textbook_rates():
    a, b, size, rng = Marker(0, 1), Marker(0, 0), 5, np.random.default_rng(2)
    start = [ak.StrandGenome(strands=[[a], [b]])] * 3 + [ak.StrandGenome([b])] * 2
    later, fixed = [], []
    for _ in range(400):
        genomes, generation = start, 0
        while generation < 8 or 0 < ak.allele_frequency(genomes, a).pooled < 1:
            genomes, generation = random_mating(genomes, rng), generation + 1
            if generation == 8:
                later.append(ak.heterozygosity(genomes, expected=True).pooled)
        fixed.append(ak.allele_frequency(genomes, a).pooled == 1)
    assert stats.ttest_1samp(later, 0.42 * (1 - 1 / (2 * size)) ** 8).pvalue > 0.01
    assert stats.binomtest(sum(fixed), len(fixed), 0.3).pvalue > 0.01


@pytest.mark.parametrize("ploidy", [1, 2])
@pytest.mark.parametrize("morgans", [0, 0.8, 1, 4, "one-point"])
def test_linkage_falls_with_distance(ploidy, morgans):
    if ploidy == 2:
        first, second = ak.StrandGenome(strands=[strand(0), strand(1)]), ak.StrandGenome(strand(7))
    else:
        first, second = ak.StrandGenome(strand(0), 1), ak.StrandGenome(strand(1), 1)
    if single := morgans == "one-point":
        first = first.with_crossover("one-point")
    elif morgans != 1:
        first = first.with_crossover(morgans=morgans)
    children = marks(brood(first, second, 4000))
    gametes = children[:, 0]
    assert ploidy == 1 or (children[:, 1] == 7).all()
    assert (np.abs(np.diff(gametes)).sum(axis=1) == 1).all() == single
    assert gametes.mean(axis=0) == pytest.approx(0.5, abs=0.03)
    for distance in range(1, 9):
        recombined = (gametes[:, distance:] != gametes[:, :-distance]).mean(axis=0)
        share = distance / 8 if single else (1 - np.exp(-2 * morgans * distance / 8)) / 2
        assert recombined == pytest.approx(share, abs=0.03)


def test_splicing_takes_both_strands_from_one_parent_and_then_the_other():
    first = ak.StrandGenome(strands=[strand(0), strand(1)], crossover="splice")
    children = brood(first, ak.StrandGenome(strands=[strand(2), strand(3)]), 800)
    values = marks(children)
    assert (values[:, 1] == values[:, 0] + 1).all() and (np.diff(values) >= 0).all()
    points = Counter((values[:, 0] == 0).sum(axis=1).tolist())
    assert sorted(points) == list(range(1, 9))
    assert stats.chisquare(list(points.values())).pvalue > 0.01
    assert children[0].crossover == "splice"


def test_loci_pair_by_name_whatever_their_order():
    first, second = ak.StrandGenome(strand(0)), ak.StrandGenome([*strand(1)[:2:-1], Marker(99, 1)])
    child = first.cross(second, np.random.default_rng(0))
    assert child.alleles("m4") == (Marker(4, 0), Marker(4, 1))
    assert child.alleles("m0") == (Marker(0, 0), None)
    assert child.alleles("m99") == (None, Marker(99, 1))
    with pytest.raises(ak.SetupError, match="haploid"):
        first.cross(ak.StrandGenome(strand(0), 1), np.random.default_rng(0))


def test_synapse_mutations_have_the_stated_frequency_and_kinds():
    gene = ak.SynapseGene("A.x", "B.x", -5, 5, step=0.2)
    parent = ak.StrandGenome([gene])
    alleles = [g for child in brood(parent, parent, 60_000) for g in child.alleles(gene.locus)]
    changes = np.array([(g.low + 5, g.high - 5, g.mutation_rate - 0.05) for g in alleles])
    changes = changes[changes.any(axis=1)]
    assert stats.binomtest(len(changes), len(alleles), 0.05).pvalue > 0.01
    assert ((changes != 0).sum(axis=1) == 1).all()
    expected = len(changes) * np.array([10, 10, 1]) / 21
    assert stats.chisquare((changes != 0).sum(axis=0), expected).pvalue > 0.01
    for steps in changes.T[:2]:
        assert stats.kstest(steps[steps != 0], stats.norm(0, 0.2).cdf).pvalue > 0.01


def test_a_range_never_inverts_or_passes_its_least_width():
    gene = ak.SynapseGene("A.x", "B.x", 0, 0.1, mutation_rate=1, step=1, least_width=0.1)
    rng = np.random.default_rng(0)
    for _ in range(2000):
        gene, before = gene.mutate(rng), gene
        assert gene.high - gene.low >= 0.1 - 1e-9 and 0 < gene.mutation_rate <= 1
        assert gene != before or before.mutation_rate == 1


def test_other_genes_mutate_at_their_own_rate_and_structure_by_default_does_not():
    trait = ak.TraitGene("q.rate", 0.5, mutation_rate=0.2)
    parent = garden.genome().with_genes(trait)
    children = brood(parent, parent, 3000)
    mutants = sum(allele != trait for child in children for allele in child.alleles("q.rate"))
    assert stats.binomtest(mutants, 6000, 0.2).pvalue > 0.01
    for locus in ("STM", "Vision->Action"):
        assert list(ak.allele_frequencies(children, locus).values()) == [1]
    with pytest.raises(ak.SetupError, match="no mutate method"):
        ak.StrandGenome([Marker(0, 0, mutation_rate=0.1)])


def test_a_birth_changes_neither_parents_nor_siblings():
    parent = garden.genome().with_genes(ak.TraitGene("q.rate", 0.5, mutation_rate=1))
    siblings = brood(parent, parent, 5)
    before = [genome.strands for genome in (parent, *siblings)]
    brood(siblings[0], parent, 200)
    ak.StrandGenome.offspring(siblings, None, np.random.default_rng(1))
    assert [genome.strands for genome in (parent, *siblings)] == before


def test_a_lobe_can_be_made_to_mutate_its_size():
    hidden = ak.LobeGene("H", ak.Tanh(), size=2, max_size=3, mutation_rate=0.5)
    links = ak.ConnectionGene("Vision", "H", mutation_rate=0.5), ak.ConnectionGene("H", "Action")
    world = draw(
        "....", ".><.", "....", genome=garden.genome().with_genes(hidden, *links), replicas=50
    )
    population = world.populations["creature"]
    population.give_birth(population.members[::2], population.members[1::2])
    sizes = {len(creature.brain.activations["H"]) for creature in world.run(3).creatures}
    assert sizes == {1, 2, 3}


def test_strains_with_and_without_memory_cross_in_one_population():
    world = ak.GridWorld((24, 24), seed=1)
    world.scatter(garden.Grass(), density=0.3)
    body = garden.Grazer(life=ak.Mating(maturity=20, max_age=60, cost=0, threshold=0, reach=1))
    population = world.populate(body, count=30, genome=[garden.genome(), garden.genome(stm=False)])
    world.run(130)
    kinds = Counter()
    for creature in population:
        copies = sum(gene.locus == "STM" for genes in creature.genome.strands for gene in genes)
        kinds[copies] += 1
        assert ("STM" in creature.brain.activations) == (copies > 0)
        assert copies or not any("STM" in name for name in creature.brain.weights)
    assert len(kinds) == 3 and population.members.generation.min() >= 2
    check_grid(world)


def test_traits_reach_body_lobe_and_learner_hooks_row_by_row():
    def genome(scale):
        values = {
            "frustration": 2,
            "satiation.fall": 1,
            "creature.q.rate": 0.1,
            "brain.STM.decay": 0.2,
        }
        return garden.genome().with_genes(*(ak.TraitGene(k, v * scale) for k, v in values.items()))

    world = draw(">..", ">#.", ">#.", genome=[genome(1), genome(0), genome(4)])
    before = [creature.brain.weights["Vision.rock->Action.forward"] for creature in world.creatures]
    everyone(world, "forward")
    assert [creature.reward for creature in world.creatures] == [0, 0, -8]
    assert [creature.satiation for creature in world.creatures] == [149, 150, 146]
    for action in ("forward", "left"):
        everyone(world, action)
    brains = [creature.brain for creature in world.creatures]
    assert [brain.activations["STM"]["forward"] for brain in brains] == pytest.approx([0, 0, 1.6])
    assert brains[1].weights["Vision.rock->Action.forward"] == before[1]
    assert brains[2].weights["Vision.rock->Action.forward"] != before[2]
    assert world.populations["creature"].original.frustration == 1


def test_a_targets_trait_lines_up_with_the_event():
    @attrs.frozen
    class Spiky(garden.Grazer):
        spines: float = ak.trait(0, low=0, high=9)

        def on_eat(self, event):
            event.actors.pain += self.spines

    plain = garden.genome()
    mixed = plain.with_genes(ak.TraitGene("spines", 2)).with_genes(
        ak.TraitGene("spines", 4), strand=0
    )
    genomes = [plain, mixed, plain.with_genes(ak.TraitGene("spines", 9))]
    world = draw(">>>", "...", "...", body=Spiky(), genome=genomes)
    everyone(world, "eat")
    assert [creature.reward for creature in world.creatures] == [-3, -9, 0]
    assert world.creature(1).traits == {"spines": 3}


@pytest.mark.parametrize(
    ("path", "message"), [("q.rat", "Did you mean 'q.rate'"), ("reward_scale", r"ak.trait\(\)")]
)
def test_a_trait_gene_for_no_trait_is_refused(path, message):
    with pytest.raises(ak.SetupError, match=message):
        draw(">..", "...", "...", genome=garden.genome().with_genes(ak.TraitGene(path, 1)))


def test_diversity_by_replica_with_one_survivor_and_with_none():
    first, second = ak.StrandGenome(strands=[strand(0), strand(1)]), ak.StrandGenome(strand(2))
    world = draw(">>.", "...", "...", replicas=3, genome=[first, second], brain=ak.RandomBrain())
    population = world.populations["creature"]
    population.members[[3, 4, 5]].kill()
    nan = np.nan
    assert ak.heterozygosity(population).by_replica == pytest.approx([0.5, 1, nan], nan_ok=True)
    expected = ak.heterozygosity(population, expected=True).by_replica
    assert expected == pytest.approx([0.625, 0.5, nan], nan_ok=True)
    frequency = ak.allele_frequency(population, Marker(0, 0)).by_replica
    assert frequency == pytest.approx([0.25, 0.5, nan], nan_ok=True)
    population.members.kill()
    assert ak.heterozygosity(population).pooled is None
    assert ak.allele_frequencies(population, "m0") == {}
    with pytest.raises(ak.UnknownNameError, match="no locus 'm1'"):
        ak.heterozygosity(population, "m1")


@pytest.mark.slow
def test_hinton_and_nowlans_table():
    history = example("baldwin")["history"]
    runs = np.array([history(seed, learning=True) for seed in range(6)])
    table = [[0.067, 0.492, 0.440], [0.005, 0.661, 0.334], [0.000, 0.760, 0.240]]
    assert (np.abs(runs.mean(axis=0) - table) <= 3 * stats.sem(runs) + 0.005).all()
    frozen = np.mean([history(seed, learning=False, generations=[50]) for seed in range(2)], axis=0)
    assert frozen[0] == pytest.approx([0.249, 0.249, 0.502], abs=0.05)


MINDS = ("network", "recurrent-brain", "classifier", "program", "cognitive-map")


@pytest.mark.parametrize("mind", MINDS)
def test_mutating_and_training_one_clone_changes_no_other(mind):
    genome = draw("...", ".^.", "...", brain=ak.lookup(mind)()).creatures[0].genome
    world = draw('^"^', '"o"', '^"#', genome=genome)
    parent, sibling, clone = world.creatures
    before = [
        (str(one.genome), one.genome.parameters(), one.brain.export()) for one in (parent, sibling)
    ]
    rng, mutant = np.random.default_rng(1), genome
    for _ in range(30):
        mutant = mutant.cross(genome, rng) if mutant == genome else mutant
    trained = draw('^"^', '"o"', '^"#', genome=mutant).run(20).creatures[0].brain.export()
    clone.brain.load(trained)
    assert mutant != genome and clone.brain.export() != sibling.brain.export()
    assert before == [
        (str(one.genome), one.genome.parameters(), one.brain.export()) for one in (parent, sibling)
    ]
