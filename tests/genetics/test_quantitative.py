"""Polygenes and the Wright-Fisher life cycle, against the textbook."""

import tracemalloc

import attrs
import numpy as np
import pytest
from heredity import Plant, Stature, meadow

import alifekit as ak
from alifekit.core.engine import engine_of


def sizes(world):
    return np.array(world.populations["plant"].members.traits["size"])


@attrs.frozen
class Tallest(ak.WrightFisher):
    def fitness(self, plants):
        return plants.traits["size"] > 0.5


@pytest.mark.parametrize(("noise", "heritability"), [(0, 1), (1, 0.5), (2, 0.2)])
def test_the_response_to_selection_is_the_breeders_equation(noise, heritability):
    genes = ak.Polygenes("size", 50, spread=0.2, noise=noise, mutation_rate=0)
    before = sizes(world := meadow((genes,), 6000, Tallest()))
    assert before.var() == pytest.approx(50 * 0.2**2 / 2 + noise**2, rel=0.06)
    differential = before[before > 0.5].mean() - before.mean()
    response = sizes(world.run(1)).mean() - before.mean()
    assert response / differential == pytest.approx(heritability, abs=0.045)


def test_mutation_adds_the_expected_variance_in_each_generation():
    genes = ak.Polygenes("size", 100, spread=0, step=0.3, mutation_rate=0.02)
    world = meadow((genes,), 2000, ak.WrightFisher(cloning=1)).run(2)
    assert sizes(world).var() == pytest.approx(2 * (2 * 100 * 0.02) * 0.3**2 / 4, rel=0.15)


@pytest.mark.parametrize(("ratio", "value"), [(0, 11.0), (1, 14.0), (-1, 8.0), (0.5, 12.5)])
def test_dominance_is_d_over_a(ratio, value):
    one, other = (
        ak.Polygenes("size", 3, mean=10, dominance_ratio=ratio, effects=effects)
        for effects in ([1, -2, 1], [-1, 2, 1])
    )
    assert set(sizes(meadow(ak.StrandGenome(strands=[[one], [other]])))) == {value}


def test_selfing_with_directional_dominance_gives_inbreeding_depression():
    genes = ak.Polygenes("size", 40, dominance_ratio=1, mutation_rate=0)
    before = sizes(world := meadow((genes,), 1200, ak.WrightFisher(selfing=1))).mean()
    assert before == pytest.approx(40 * 0.1 / np.sqrt(np.pi), rel=0.04)
    assert sizes(world.run(1)).mean() == pytest.approx(before / 2, rel=0.08)


def heterozygosity(world, **options):
    return ak.heterozygosity(world.populations["plant"], **options).pooled


@pytest.mark.parametrize(
    ("replaced", "ticks", "kept"), [(None, 8, 1 - 1 / 40), (1, 80, 1 - 1 / 400)]
)
def test_drift_loses_diversity_at_the_textbooks_rate(replaced, ticks, kept):
    life = ak.WrightFisher(replaced, cloning=float(bool(replaced)))
    world = meadow((ak.Markers(30),), 20, life, replicas=60)
    before = heterozygosity(world, expected=True)
    lost = 1 - heterozygosity(world.run(ticks), expected=True) / before
    assert lost == pytest.approx(1 - kept**ticks, rel=0.17)


def test_partial_selfing_settles_at_wrights_inbreeding():
    world = meadow((ak.Markers(60),), 600, ak.WrightFisher(selfing=0.6)).run(7)
    fixation = 1 - heterozygosity(world) / heterozygosity(world, expected=True)
    assert fixation == pytest.approx(0.6 / (2 - 0.6), abs=0.05)


def test_an_allele_spreads_as_its_relative_fitness_says():
    strains = [ak.StrandGenome([Stature(value)], 1) for value in (1.0, 1.5)]
    world = meadow(strains, 3000, ak.WrightFisher(by="height")).run(3)
    share = (world.populations["plant"].members.height == 1.5).mean()
    assert share == pytest.approx(1.5**3 / (1 + 1.5**3), abs=0.035)


def test_each_replica_has_its_own_parents_whatever_the_scale_of_its_fitness():
    world = meadow((), 40, ak.WrightFisher(by="reach"), replicas=3)
    members = world.populations["plant"].members
    members.reach = np.array([1e200, 1e-200, 0])[members.replica]
    replicas = dict(zip(members.id.tolist(), members.replica.tolist(), strict=True))
    children = world.run(1).populations["plant"].members
    assert world.populations["plant"].total().tolist() == [40, 40, 0]
    assert [replicas[one] for one in children.parents.ravel()] == [*children.replica] * 2
    assert len({*children[children.replica == 1].parents.ravel()}) > 25


def test_a_change_of_size_takes_effect_in_the_next_tick():
    world = meadow((ak.Markers(5),), side=12, replicas=2)
    for size in (5, 70, 40):
        world.set({"plant.life.size": size})
        assert world.run(1).populations["plant"].total().tolist() == [size] * 2
        assert not world.populations["plant"].members.age.any()


def test_a_fitness_that_is_no_weight_is_refused():
    world = meadow((), life=ak.WrightFisher(by="reach"))
    world.creatures[3].reach = -1
    with pytest.raises(ak.SetupError, match="fitness must be a finite number, 0 or more"):
        world.run(1)
    with pytest.raises(ak.UnknownNameError, match="reach"):
        meadow((), life=ak.WrightFisher(by="raech")).run(1)


@pytest.mark.parametrize(("option", "parents"), [("cloning", 1), ("selfing", 2)])
def test_one_who_mates_alone_pays_once_and_has_one_child(option, parents):
    body = Plant(life=ak.Mating(maturity=0, **{option: 1}), drives=[ak.Need("satiation", fall=0)])
    world = ak.GridWorld((5, 5), seed=1)
    world.populate(body, count=1, genome=ak.StrandGenome([ak.Markers(200)]), brain=ak.RandomBrain())
    parent, child = world.run(1).creatures
    assert (parent.satiation, parent.offspring, child.parents) == (100, 1, (parent.id,) * parents)
    ratio = ak.heterozygosity([child.genome]).pooled / ak.heterozygosity([parent.genome]).pooled
    assert ratio == pytest.approx(1 / parents, abs=0.15 * (parents - 1))


def test_polygenes_are_left_out_of_counts_of_alleles():
    plants = meadow((ak.Polygenes("size", 5), ak.Markers(4))).run(2).populations["plant"]
    assert ak.heterozygosity(plants).pooled == ak.heterozygosity(plants, "marker").pooled
    with pytest.raises(ak.SetupError, match="continuum of alleles"):
        ak.heterozygosity(plants, "size.2")


def test_ten_thousand_markers_take_under_five_kilobytes():
    def held(genes):
        tracemalloc.start()
        world = meadow(genes, 600, ak.WrightFisher(20)).run(12)
        size = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return size, world

    held((ak.Markers(10_000),))  # The map is made once, for any number of creatures.
    assert held((ak.Markers(10_000),))[0] - held(())[0] < 600 * 5000


def test_slots_and_alleles_are_used_again():
    world = meadow((Stature(mutation_rate=0.5),), 20).run(100)
    store = engine_of(world).populations["plant"]._binding.genomes.store
    assert len(store.records) < 100 and len(store.alleles.genes) < 800
    plants = world.populations["plant"].members
    for height, genome in zip(plants.height, plants.genome, strict=True):
        assert height in [gene.value for gene in genome.alleles("test-stature")]
