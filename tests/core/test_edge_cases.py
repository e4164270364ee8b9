"""Faults that users of other agent-based libraries have met."""

import csv
import math

import attrs
import numpy as np
import pytest
from helpers import draw

import alifekit as ak
from alifekit import lab
from alifekit.scenarios import arena, bacteria, foragers, garden, recurrent, trail

SCENARIOS = [
    garden.Garden(size=8, creatures=6),
    garden.Garden(size=4, layers=3, creatures=6),
    bacteria.Bacteria(bacteria=4),
    foragers.Foragers(brain="random"),
    recurrent.Recurrent(size=8, organisms=4),
    arena.Arena(creatures=2),
    trail.Trail(strains=1),
]
MINDS = ("network", "recurrent-brain", "classifier", "program", "cognitive-map")


@pytest.mark.parametrize("crowds", [False, True])
def test_when_four_of_twelve_die_in_one_tick_every_survivor_acts_exactly_once(crowds):
    @attrs.frozen
    class Stamp(ak.Action):
        aim = ak.Underfoot()
        stamps = ak.Column(0)

        def perform(self, event):
            event.actors.stamps += 1
            event.actors[event.actors.id == 5].kill("trampled")

    world = ak.GridWorld((6, 6), crowds=crowds, seed=1)
    body = ak.Creature(drives=ak.Need("food", fatal="starvation"), actions=Stamp())
    group = world.populate(body, count=12, brain=ak.RandomBrain())
    group.members[[0, 1, 11]].food = 0.5
    for tick in (1, 2):
        assert {one.id: one.stamps for one in world.run(1).creatures} == dict.fromkeys(
            (2, 3, 4, 6, 7, 8, 9, 10), tick
        )
    assert {k: n.item() for k, n in group.tally.deaths_by_cause.items()} == {
        "trampled": 1,
        "starvation": 3,
    }


def test_from_29_to_2_is_three_to_the_east_for_every_sense():
    @attrs.frozen
    class Chime(ak.ObjectType):
        call_sound = ak.Column(3.0)

    world = ak.GridWorld((30, 30), seed=1)
    world.scatter(Chime(), at=[(2, 9)])
    world.add_process(ak.Scent("aroma", "chime"))
    senses = ak.Rays(fade=0.5, kinds=["chime"]), ak.Hearing(), ak.Smell("aroma")
    body = ak.Creature(senses=[*senses, ak.Probe("Far", "aroma", reach=3)], actions=ak.Play())
    group = world.populate(body, at=[(29, 9)], brain=ak.RandomBrain())
    world.space.face(group.members, 0)
    seen = {name: x[:, 0].tolist() for name, x in world.run(5).perceive()["creature"].items()}
    assert seen["Rays"] == [0, 0, 0.25] and seen["Hearing"] == [0, 1, 0, 0]
    assert np.argmax(seen["Smell"]) == np.argmax(seen["Far"]) == 2

    plane = ak.PlaneWorld((30, 30), seed=1)
    plane.scatter(bacteria.Crumb(), at=[(2, 9)])
    body = ak.Creature(senses=ak.Sight(["crumb"], 6), actions=ak.Swim(ak.Within("crumb")))
    group = plane.populate(body, at=[(29, 9)], brain=ak.RandomBrain())
    plane.space.face(group.members, 0)
    assert plane.space.nearest(group.members, "crumb", 20).offsets[:, 0].tolist() == [3, 0]
    assert plane.perceive()["creature"]["Sight"][:, 0].tolist() == [0.5, 1]


@pytest.mark.parametrize(
    "options", [{}, {"directions": 8}, {"crowds": True}, {"shape": (3, 3, 3)}], ids=str
)
def test_in_a_tiny_world_a_large_radius_finds_each_neighbour_once(options):
    world = ak.GridWorld(**{"shape": (3, 3), **options}, seed=1)
    cells = np.arange(world.space.area)
    group = world.populate(garden.Grazer(), at=world.coordinates(cells).T)
    for home, around in enumerate(world.space.surroundings(10).cells(cells).T.tolist()):
        assert sorted([home, *around]) == cells.tolist()
    pairs = world.space.pairs(group.members, 10).T.tolist()
    assert len(pairs) == len({*map(frozenset, pairs)}) == math.comb(len(cells), 2)


def test_on_a_tiny_plane_too_and_no_ray_meets_its_own_eye():
    plane = ak.PlaneWorld((3, 3), seed=1)
    body = ak.Creature(actions=ak.Swim(ak.Within("creature")))
    group = plane.populate(body, count=100, brain=ak.RandomBrain())
    assert plane.space.pairs(group.members, 10).shape == (2, math.comb(100, 2))
    alone = draw("...", ".^.", "...", body=garden.Grazer().with_parts(ak.Rays(reach=9)))
    assert not alone.perceive()["creature"]["Rays"].any()


def test_every_seventh_tick_of_thirty_and_the_end(tmp_path):
    world = garden.Garden(creatures=2).build(1)
    with lab.Recorder(world, tmp_path, every=7, record=["creature.age"]) as recorder:
        world.run(30)
    assert recorder.measures()["tick"].tolist() == [0, 7, 14, 21, 28, 30]
    assert recorder.measures()["mean_age"].tolist() == [0, 7, 14, 21, 28, 30]
    assert (recorder.samples()["value"] == recorder.samples()["tick"]).all()


def test_five_saves_and_reloads_list_each_generation_once(tmp_path):
    scenario, options = trail.Trail(strains=6), {"seed": 1, "size": 6, "ticks": 20}
    evolution = ak.Evolution(scenario, **options)
    for _ in range(5):
        evolution.run(1).save(tmp_path / "e.alife")
        evolution = ak.load(tmp_path / "e.alife")
    assert evolution.mean_fitness == ak.evolve(scenario, 5, **options).mean_fitness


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


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda one: type(one).__name__)
def test_a_frame_shows_the_creatures_and_measures_survive_them(scenario):
    world = scenario.build(1)
    before = world.render(scale=8)
    for population in world.populations.values():
        population.members.kill()
    assert (world.render(scale=8) != before).any(axis=2).sum() > 20
    assert world.summary()["alive"] == 0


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


def test_a_class_from_inside_a_function_runs_in_a_worker():
    @attrs.frozen
    class Local(ak.Scenario):
        def make(self, seed):
            return garden.ClassicGarden().make(seed)

        def measures(self, world):
            return {"ticks_run": np.array([world.tick])}

    comparison = lab.compare({"a": Local(), "b": Local()}, replicates=2, ticks=3, seed=1, workers=2)
    assert comparison.replicates.query("measure == 'ticks_run'")["value"].tolist() == [3] * 4


def test_a_choice_compares_with_its_name():
    world = draw("^.^", "...", "...")
    world.step({0: "eat", 1: "left"})
    members = world.populations["creature"].members
    assert (
        (members.action == "eat").tolist() == (members.action != "left").tolist() == [True, False]
    )
    with pytest.raises(ak.UnknownNameError, match="Did you mean 'eat'"):
        assert members.action == "eats"


def test_names_stay_text_in_spreadsheets_and_plots(tmp_path):
    @ak.register("tagged")
    @attrs.frozen
    class Tagged(garden.Grazer):
        tag = ak.Column(0, options=("=1+1",))

    world = draw("...", ".^.", "...", body=Tagged())
    with lab.Recorder(world, tmp_path / "run", record=["tagged.tag"]):
        world.run(1)
    names = "=HYPERLINK(1)", "@x $\\nonsense{$", "_hidden"
    conditions = dict.fromkeys(names, garden.ClassicGarden(brain="random"))
    comparison = lab.compare(conditions, replicates=2, ticks=3, seed=1, out=tmp_path / "lab")
    cells = {
        cell
        for path in tmp_path.glob("*/*.csv")
        for row in csv.reader(path.read_text(encoding="utf-8").splitlines())
        for cell in row
    }
    assert {"'=1+1", "'=HYPERLINK(1)"} <= cells
    assert not [cell for cell in cells if cell.startswith(("=", "@", "+"))]
    (legend,) = lab.plots.survival(comparison).legends
    assert len(legend.get_texts()) == 3


def test_objects_are_totalled_by_replica():
    @attrs.frozen
    class Willow(ak.ObjectType):
        tannin = ak.Column(2.0)

    world = ak.GridWorld((8, 8), seed=1, replicas=3)
    willows = world.scatter(Willow(), count=4, replica=1)
    assert willows.total().tolist() == [0, 4, 0] and willows.total("tannin").tolist() == [0, 8, 0]
