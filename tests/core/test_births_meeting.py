"""Births and stored genomes where they meet other features."""

import gc

import attrs
import numpy as np
import pytest
from helpers import check_grid
from heredity import Plant, Stature, meadow

import alifekit as ak
from alifekit.scenarios import bacteria, garden

STRANDS = ak.StrandGenome


def after_restocking(act):
    """A world of four plants, with sizes from 1 to 2, whose second process acts in tick 0."""

    class Later(ak.Process):
        def run(self, world):
            if world.tick == 0:
                act(world)

    world = meadow((ak.TraitGene("size", (1, 2), mutation_rate=0),), 4, ak.OldAge(), side=8)
    world.add_process(ak.Restock("plant", 24))
    world.add_process(Later())
    return world.run(1)


def test_a_process_sets_a_parameter_while_children_wait():
    world = after_restocking(lambda world: world.set({"plant.life.max_age": 77}))
    assert len(world.populations["plant"]) == 24
    check_grid(world)


def test_a_process_adds_another_strain_while_children_wait():
    def immigrate(world):
        genome = STRANDS([ak.TraitGene("size", 9), ak.Markers(3)])
        world.populate(Plant(life=ak.OldAge()), count=5, genome=genome, name="plant")

    members = after_restocking(immigrate).populations["plant"].members
    sizes = members.traits["size"][~members.founder]
    assert len(sizes) == 20 and (sizes >= 1).all() and (sizes <= 2).all()


def test_a_subclass_of_restock_may_do_all_that_a_process_can():
    class Feeding(ak.Restock):
        def run(self, world):
            super().run(world)
            world.scatter(garden.Grass(), count=1)

    world = meadow((ak.TraitGene("size", 1),), 4, ak.OldAge(), side=8)
    world.declare(garden.Grass())
    world.add_process(Feeding("plant", 6))
    assert len(world.run(1).objects["grass"]) == 1 and len(world.creatures) == 6


@pytest.mark.parametrize("extra", [ak.Markers(5), ak.TraitGene("leaves", (1, 6))])
def test_strains_whose_founders_draw_are_half_of_each_sex(extra):
    genomes = [STRANDS([ak.TraitGene("size", size), extra]) for size in (0, 1)]
    for seed in range(4):
        world = ak.GridWorld((8, 8), seed=seed)
        body = Plant(life=ak.Mating(sexes=True), drives=[ak.Need("satiation")])
        members = world.populate(body, count=20, genome=genomes, brain=ak.RandomBrain()).members
        assert members.sex[members.traits["size"] == 0].sum() == 5


@pytest.mark.parametrize(
    "other", [[], [ak.TraitGene("size", 1)], [ak.Polygenes("size", 3, mean=10)]]
)
def test_strains_must_agree_on_a_polygenic_trait(other):
    with pytest.raises(ak.SetupError, match="same mean, noise and dominance_ratio"):
        meadow([STRANDS([ak.Polygenes("size", 3)]), STRANDS(other)])


def test_a_new_limit_reaches_the_genes_as_it_would_after_a_reload(tmp_path):
    world = ak.GridWorld((8, 8), seed=1)
    body = Plant(life=ak.WrightFisher(), senses=[ak.Rays(reach=3, longest=6)])
    gene = ak.TraitGene("Rays.reach", 3, step=5, mutation_rate=1)
    world.populate(body, count=30, genome=STRANDS([gene]), brain=ak.RandomBrain(), name="plant")
    world.run(2).set({"plant.Rays.longest": 40})
    world.save(tmp_path / "w.alife")
    assert ak.load(tmp_path / "w.alife").run(9).fingerprint() == world.run(9).fingerprint()
    assert world.populations["plant"].members.traits["Rays.reach"].max() > 6


def test_alleles_that_only_a_tie_makes_are_forgotten():
    @attrs.frozen
    class Blending(Stature):
        def tie(self, other, rng):
            return attrs.evolve(self, value=(self.value + other.value) / 2)

    world = meadow([STRANDS([Blending(value)]) for value in (1.0, 2.0, 4.0)], 200).run(60)
    gc.collect()
    assert sum(type(one) is Blending for one in gc.get_objects()) < 2000 and world.tick == 60


def test_an_observer_that_a_process_removes_has_heard_everything():
    class Diary(ak.Observer):
        buffered, deaths = True, 0

        def died(self, creatures):
            self.deaths += len(creatures)

    class End(ak.Process):
        def run(self, world):
            if world.tick == 2:
                world.populations["plant"].members[:3].kill()
                world.unobserve(world.observers[0])

    world = meadow((Stature(),), life=ak.WrightFisher(5))
    world.observe(diary := Diary())
    world.add_process(End())
    world.run(4)
    assert diary.deaths == 13


def test_newcomers_with_a_gene_that_no_founder_has_are_refused():
    world = meadow((ak.TraitGene("size", 1),), 4, side=8)
    for gene in (ak.TraitGene("leaves", 2), Stature()):
        with pytest.raises(ak.SetupError, match="No founder of 'plant' has a gene for"):
            body = Plant(life=ak.WrightFisher())
            world.populate(body, count=1, genome=STRANDS([gene]), name="plant")
    assert len(world.run(1).creatures) == 4


def test_explain_draws_no_tie_from_the_worlds_own_stream():
    world = meadow((ak.ChoiceGene("habit"),))
    before = world.fingerprint()
    assert "other bits" not in world.explain(20) and world.fingerprint() == before


def test_explain_finds_a_plane_compiled():
    assert "in Python:" not in bacteria.Bacteria().build(1).explain(5)


def test_a_gene_reaches_a_lobe_at_each_of_its_sizes():
    def build(gene):
        lobe = ak.LobeGene("Hidden", ak.Tanh(), size=2, max_size=3, mutation_rate=1)
        links = ak.ConnectionGene("Drive", "Hidden", 1, 2), ak.ConnectionGene("Hidden", "Action")
        genome = garden.genome().with_genes(lobe, *links, gene)
        world = ak.GridWorld((8, 8), seed=1)
        world.populate(garden.Grazer(life=ak.WrightFisher(9)), count=20, genome=genome)
        return world.run(9)

    world = build(ak.TraitGene("brain.Hidden.gain", 0, mutation_rate=0))
    found = [[*one.brain.activations["Hidden"].values()] for one in world.creatures]
    assert len({*map(len, found)}) > 1 and not any(map(any, found))
    with pytest.raises(ak.SetupError, match="lobe whose size varies"):
        build(ak.TraitGene("brain.Hidden.gain[*]", 1))


def test_wright_fisher_counts_the_children_of_a_sterile_population():
    world = meadow((ak.TraitGene("leaves", (1, 6)),), life=ak.WrightFisher(by="reach"))
    plants = world.populations["plant"]
    plants.sterile = plants.counts_births = True
    members = world.run(200).populations["plant"].members
    assert members.founder.all() and np.corrcoef(members.offspring, members.reach)[0, 1] > 0.95


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: meadow((), life=ak.WrightFisher(size=41)).run(1), "room for 40"),
        (
            lambda: meadow((ak.ChoiceGene("habit"),), life=ak.WrightFisher(by="trait:habit")).run(
                1
            ),
            "not one number",
        ),
        (lambda: meadow(()).populations["plant"].total("raech"), "Did you mean 'reach'"),
        (lambda: ak.ChoiceGene("habit", "tree", options=["vine"]), "not among the options"),
        (lambda: STRANDS([ak.Polygenes("size", dominance_ratio=1)], 1), "cannot matter"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(ak.SetupError, match=message):
        make()


def test_options_are_found_by_name():
    members = meadow((ak.ChoiceGene("habit"),)).populations["plant"].members
    woody = np.isin(members.traits["habit"], ["tree", "shrub"])
    assert woody.any() and (woody == (members.traits["habit"] != "vine")).all()


def test_a_scenario_file_places_its_genes(tmp_path):
    (path := tmp_path / "plants.toml").write_text(
        '[world]\nshape = [4, 4]\n[[populations]]\nplugin = "test-plant"\ncount = 3\n'
        'brain = {plugin = "random"}\ngenes = [{plugin = "markers", count = 2}, '
        '{plugin = "trait-gene", path = "size", value = [0, 1], chromosome = 2, position = 0.5}]'
    )
    ak.load_scenario(path).scenario.build(1).save(tmp_path / "w.alife")
    assert ak.load(tmp_path / "w.alife").creatures[0].genome.places["size"] == ("2", 0.5)


@pytest.mark.parametrize("engine", ["numpy", "compiled"])
def test_two_restocks_of_one_population_do_not_both_top_it_up(engine):
    world = ak.GridWorld((12, 12), seed=1)
    world.populate(garden.Grazer(), count=4, name="hare")
    for name in ("first", "second"):
        world.add_process(ak.Restock("hare", least=8), name=name)
    for _ in range(5):
        assert len(world.run(3, engine=engine).creatures) == 8
        world.populations["hare"].members[:2].kill()
