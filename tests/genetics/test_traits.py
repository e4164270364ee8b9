"""Traits of every sort, and genomes that join a brain's with strands for the body."""

from collections import Counter

import attrs
import numpy as np
import pytest
from heredity import Stature, meadow

import alifekit as ak
from alifekit.scenarios import garden, habitats


def test_founders_draw_from_a_range_and_whole_numbers_stay_whole_and_within_limits():
    genes = ak.TraitGene("size", (2, 4)), ak.TraitGene("leaves", (1, 6), step=3, mutation_rate=1)
    world = meadow(ak.StrandGenome(genes, 1), 1200)
    traits = (plants := world.populations["plant"]).members.traits
    assert traits["size"].min() >= 2 and traits["size"].max() <= 4
    assert traits["size"].std() == pytest.approx(2 / 12**0.5, rel=0.06)
    assert np.bincount(traits["leaves"])[1:] == pytest.approx([200] * 6, rel=0.22)
    world.run(2)
    assert {*plants.members.traits["leaves"]} == {1, 2, 3, 4, 5, 6}
    assert (plants.members.reach == plants.members.traits["leaves"]).all()


def test_options_and_flags_are_drawn_inherited_and_mutate_to_the_others():
    genes = ak.ChoiceGene("habit", "vine", mutation_rate=0.3), ak.ChoiceGene("thorny")
    world = meadow(ak.StrandGenome(genes, 1), 1000)
    assert Counter(x.traits["thorny"] for x in world.creatures)[True] == pytest.approx(500, abs=55)
    habits = Counter(one.traits["habit"] for one in world.run(1).creatures)
    assert [habits[x] for x in ("shrub", "vine", "tree")] == pytest.approx([150, 700, 150], abs=45)
    for one in world.creatures[:60]:
        assert one.reach == (30 if one.traits["habit"] == "tree" else 3) + one.traits["thorny"]


@pytest.mark.parametrize(
    ("gene", "message"),
    [
        (lambda: ak.TraitGene("habit", 1), "needs a ChoiceGene"),
        (lambda: ak.TraitGene("habit", "vine"), "use a ChoiceGene"),
        (lambda: ak.Polygenes("thorny"), "needs a ChoiceGene"),
        (lambda: ak.ChoiceGene("size", 1), "needs a TraitGene"),
        (lambda: ak.ChoiceGene("habit", "moss"), "one of shrub, vine, tree"),
        (lambda: ak.TraitGene("leaves", (2, 9)), "from 1 to 6"),
        (lambda: ak.TraitGene("size", (2, 1)), "a low and a high"),
        (lambda: ak.TraitGene("size[0]", 1), "nothing in brackets"),
        (lambda: ak.Polygenes("leaves"), "mean of the polygenes"),
    ],
)
def test_a_gene_that_does_not_suit_its_trait_is_refused(gene, message):
    with pytest.raises(ak.SetupError, match=message):
        meadow((gene(),))


def hidden(*genes, **options):
    lobe = ak.LobeGene("Hidden", ak.Tanh(), size=3), ak.ConnectionGene("Vision", "Hidden", 0.5, 0.5)
    world = ak.GridWorld((12, 12), seed=1)
    body, genome = garden.Grazer(life=ak.WrightFisher(2)), garden.genome().with_genes(*lobe, *genes)
    world.populate(body, count=12, genome=genome, **options)
    world.scatter(garden.Grass(), count=20)
    return world


def test_each_neuron_can_have_its_own_value():
    world = hidden(
        ak.TraitGene("brain.Hidden.gain[*]", (0, 2)),
        ak.TraitGene("brain.Hidden.gain[1]", 0, mutation_rate=0),
    )
    for one in (x for x in world.run(3).creatures if x.age):
        gains, seen = one.traits["brain.Hidden.gain"], sum(one.brain.activations["Vision"].values())
        assert gains[1] == 0 and gains[0] != gains[2]
        assert [*one.brain.activations["Hidden"].values()] == pytest.approx(
            np.tanh(gains * seen / 2)
        )
    with pytest.raises(ak.SetupError, match="Save its genome"):
        world.creatures[0].brain.export()
    with pytest.raises(ak.UnknownNameError, match="gain"):
        hidden(ak.TraitGene("brain.Hidden.gain[7]", 0)).run(1)


@pytest.mark.parametrize("rule", ["plain", "oja"])
def test_each_synapse_can_have_its_own_rate_also_for_a_kind_that_comes_later(rule):
    def weights(*genes):
        learner = ak.Hebbian(rule, 0.05, connections="Vision->Hidden")
        world = hidden(*genes, learners=[learner])
        world.set({"creature.life.replaced": 1})
        return world.run(4).creatures[0].brain.weights

    frozen = "Vision.dirt->Hidden.1"
    every = ak.TraitGene("hebbian.rate[*]", 0.05, mutation_rate=0)
    own = weights(every, ak.TraitGene(f"hebbian.rate[{frozen}]", 0, mutation_rate=0))
    usual = weights()
    assert own[frozen] == 0.5 != usual[frozen]
    for name in ("Vision.dirt->Hidden.0", "Vision.grass->Hidden.2"):
        assert own[name] == pytest.approx(usual[name], rel=1e-5)


def test_a_ray_sees_as_far_as_its_gene_says():
    world = ak.GridWorld((20, 4), seed=1)
    world.scatter(garden.Grass(), at=[(4, y) for y in range(3)])
    rays = ak.Rays({"east": ak.GridWorld((4, 4)).directions // 4}, "grass", relative=False, fade=1)
    genomes = [ak.StrandGenome([ak.TraitGene("Rays.reach", reach)]) for reach in (3, 4.2, 12)]
    body = ak.Creature(senses=[rays], actions=[ak.Forward()])
    group = world.populate(
        body, at=[(0, y) for y in range(3)], genome=genomes, brain=ak.RandomBrain()
    )
    assert group.sense()["Rays"].tolist() == [[0, 1, 1]]
    with pytest.raises(ak.SetupError, match="from 1 to 12"):
        world.populate(body, count=1, genome=ak.StrandGenome([ak.TraitGene("Rays.reach", 13)]))


SPEED = ak.TraitGene("eat.speed", (0.1, 2), mutation_rate=0.5)


@ak.register("test-pool")
@attrs.frozen(kw_only=True)
class Pool(ak.Scenario):
    replicas: int = 1

    def make(self, seed):
        world = ak.PlaneWorld((30, 30), seed=seed, replicas=self.replicas)
        body = ak.Creature(
            senses=[ak.Sight("creature")],
            actions=[ak.Swim(ak.Within("creature"))],
            life=ak.WrightFisher(2),
        )
        genes = ak.StrandGenome([SPEED, Stature(mutation_rate=0.2), ak.Markers(8)])
        world.populate(body, count=10, genome=genes, brain=ak.NeatBrain())
        return world

    def fitness(self, creatures):
        return creatures.traits["eat.speed"]


def test_a_swimmer_goes_as_fast_as_its_gene_says_with_a_neat_brain():
    world = Pool().build(1)
    before = {one.id: np.array(one.position) for one in world.creatures}
    for one in (x for x in world.run(1).creatures if x.age):
        step = (np.array(one.position) - before[one.id] + 15) % 30 - 15
        assert np.hypot(*step) == pytest.approx(one.speed * one.traits["eat.speed"], abs=1e-6)
        assert isinstance(one.genome.mind, ak.NeatGenome)
    assert len({one.genome.mind for one in world.creatures}) > 7


def test_combined_genomes_breed_are_measured_described_saved_and_resumed(tmp_path):
    world = Pool(replicas=2).build(1).run(20)
    group, one = world.populations["creature"], world.creatures[-1]
    assert one.generation > 1 and 0 < ak.heterozygosity(group, "marker").pooled < 1
    assert ak.genotypes(group, "eat.speed").calls.shape == (1, 20, 2)
    described = one.describe_genome()
    assert (
        "eat.speed" in [row[0] for row in described["rows"]]
        and "links" in described["then"]["note"]
    )
    one.genome.save(tmp_path / "one.json")
    assert ak.load_genome(tmp_path / "one.json") == one.genome
    world.save(tmp_path / "pool.alife")
    assert ak.load(tmp_path / "pool.alife").run(20).fingerprint() == world.run(20).fingerprint()


def test_evolve_selects_the_body_and_keeps_the_brains_species(tmp_path):
    evolution = ak.evolve(Pool(), 6, seed=1, size=30, ticks=2)
    assert evolution.species and evolution.mean_fitness[-1] > evolution.mean_fitness[0] + 0.3
    evolution.save(tmp_path / "pool.alife")
    assert ak.load(tmp_path / "pool.alife").run(1).fingerprint() == evolution.run(1).fingerprint()
    first, second = evolution.genomes[:2]
    parts = first.mind.distance(second.mind), first.body.distance(second.body)
    assert first.distance(second) == pytest.approx(sum(parts))


@pytest.mark.parametrize(
    "brain", ["neat", "classifier", "program", "recurrent-brain", "cognitive-map"]
)
def test_any_brains_genome_takes_genes_for_the_body(brain):
    def make(genome):
        world = ak.GridWorld((10, 10), seed=1)
        body = garden.Grazer(life=ak.WrightFisher(2))
        return world, world.populate(body, count=8, genome=genome, brain=ak.lookup(brain)())

    mind = make(None)[1].founders[0]
    world, group = make(mind.with_genes(ak.TraitGene("satiation.fall", (0.1, 0.2))))
    falls = world.run(10).populations["creature"].members.traits["satiation.fall"]
    assert group.tally.births > 10 and len({*falls}) > 2 and (falls < 0.3).all()
    with pytest.raises(ak.SetupError, match="no lobe, connection or synapse"):
        mind.with_genes(ak.LobeGene("Hidden", size=2))


def test_a_newcomer_with_another_map_joins_a_running_population(tmp_path):
    world = meadow((Stature(),), side=12).run(3)
    body = world.populations["plant"].original
    world.populate(
        body, count=20, genome=ak.StrandGenome([ak.Markers(3), Stature(2.0)]), name="plant"
    )
    world.run(3).save(tmp_path / "meadow.alife")
    assert ak.load(tmp_path / "meadow.alife").run(5).fingerprint() == world.run(5).fingerprint()
    assert {*world.populations["plant"].members.height} == {1, 2}


@ak.register("test-hedge")
@attrs.frozen
class Hedge(ak.Scenario):
    replicas: int = ak.parameter(1, low=1)
    fitness = "reach"

    def make(self, seed):
        genes = ak.ChoiceGene("habit", "shrub", mutation_rate=0.2), ak.TraitGene("leaves", (1, 6))
        return meadow(genes, 1, ak.OldAge(), seed, 3, replicas=self.replicas)


def test_an_evolution_of_options_and_whole_numbers_resumes_exactly(tmp_path):
    evolution = ak.evolve(Hedge(), 2, seed=1, size=30, ticks=2)
    evolution.save(tmp_path / "hedge.alife")
    assert ak.load(tmp_path / "hedge.alife").run(9).fingerprint() == evolution.run(9).fingerprint()
    assert evolution.mean_fitness[-1] > 30 > evolution.mean_fitness[0]


@pytest.mark.parametrize("brain", ["neat", "network", "random", "program"])
def test_another_brain_leaves_the_genes_for_the_body(brain):
    scenario = habitats.Habitats(size=8, markers=7, disorders=3, ploidy=1)
    group = scenario.with_brain(ak.lookup(brain)()).build(1).run(3).populations["creature"]
    body = group.members.genome[0].strand_genome
    assert body.places["taste"] == ("2", 0) and body.ploidy == 1
    assert len(ak.genotypes(group, "marker").loci) == 7


def test_another_brain_takes_the_genes_for_the_old_one_away_and_leaves_each_strain_its_own():
    class Strains(ak.Scenario):
        def make(self, seed):
            world, rate = ak.GridWorld((9, 9), seed=seed), ak.TraitGene("q.rate", 0.5)
            falls = [ak.TraitGene("satiation.fall", fall) for fall in (0.25, 0.5)]
            genomes = [garden.genome().with_genes(rate, fall) for fall in falls]
            world.populate(garden.Grazer(), count=4, genome=genomes)
            return world

    world = Strains().with_brain(ak.NeatBrain()).build(1)
    assert [dict(one.traits) for one in world.creatures] == [
        {"satiation.fall": fall} for fall in (0.25, 0.5) * 2
    ]
