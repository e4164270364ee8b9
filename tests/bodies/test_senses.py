"""Forgetting, sparse connections, the richer senses, and grids with layers."""

import math

import attrs
import numpy as np
import pytest
from helpers import draw, everyone, example

import alifekit as ak
from alifekit import lab
from alifekit.scenarios import bacteria, garden

STILL = {"brain": ak.RandomBrain()}
SPARSE = ak.ConnectionGene("Vision", "Action", -1, 1, pattern="sparse", fan_in=2)


def sensed(world, sense):
    labels = world.populations["creature"].layout.inputs[sense]
    values = world.perceive()["creature"][sense]
    return [{k: v for k, v in zip(labels, one, strict=True) if v} for one in values.T.tolist()]


def grazer(*parts):
    return garden.Grazer().with_parts(*parts)


# The example, its measure, and the direction in which the feature should move it.
@pytest.mark.parametrize(
    ("name", "scenario", "measure", "sign"),
    [
        ("acquaintance", "Playground", "share_of_games_that_hurt", -1),
        ("far_sight", "FarSight", "meals_per_100_steps", 1),
        ("forgetting", "Conditioning", "light", -1),
        ("hearing", "Calling", "ticks_face_to_face_in_100", 1),
        ("hexagons", "HexGarden", "meals_per_100_steps", 1),
        ("kinship", "Troop", "family_share", 1),
        ("layers", "Box", "meals_per_100_steps", 1),
        ("migration", "Rewiring", "share_found", 1),
        ("plain_brain", "StubbornGarden", "meals_per_100_steps", 1),
        ("recognition", "Orchard", "ripe_share", 1),
        ("replay", "ReplayGarden", "meals_per_100_steps", 1),
        ("smell", "Scented", "meals_per_100_steps", 1),
    ],
)
def test_an_example_beats_its_control_and_resumes(name, scenario, measure, sign, tmp_path):
    cls = example(name)[scenario]
    ticks = 2400 if name == "forgetting" else min(cls.ticks // 2, 700)
    replicas = 32 if name == "recognition" else 8  # Its gain, 0.1, is small beside its spread.
    control, world = (cls(flag, replicas=replicas).build(1).run(ticks) for flag in (False, True))
    gain = sign * (world.measures()[measure] - control.measures()[measure])
    assert lab.mean_interval(gain)[1] > 0
    world.save(tmp_path / "w.alife")
    assert world.render().any() and world.creatures[0].brain.describe()
    assert ak.load(tmp_path / "w.alife").run(20).summary() == world.run(20).summary()


def test_one_change_fades_to_the_stated_share():
    world = draw("...", ".>.", "...", learners=[ak.Forgetting(0.3, 0.1)]).run(1)
    brain, name = world.creatures[0].brain, "Vision.grass->Action.eat"
    before = brain.weights[name]
    brain.plugin.stored("Vision->Action")[...] += 1
    assert world.run(40) and brain.weights[name] == pytest.approx(before + 0.25)


def test_forgetting_shares_connections_and_keeps_a_saved_brain():
    saved = draw("...", ".>.", "...").run(30).creatures[0].brain.export()
    forgetting = ak.Forgetting(connections="Vision->Action")
    world = draw("...", ".>.", "...", brain=saved, learners=[forgetting]).run(50)
    assert world.creatures[0].brain.export().contents == saved.contents
    q, _ = (
        draw("...", ".>.", "...", learners=[ak.QLearning(), forgetting])
        .creatures[0]
        .population.learners
    )
    assert "Vision->Action" in [link.name for link in q.trained]


@pytest.mark.parametrize(
    "learner", [ak.QLearning(trace=0.5), ak.ENAC(window=2, episodes=2), ak.Hebbian()], ids=repr
)
def test_a_sparse_connection_learns_migrates_and_is_saved_by_name(learner):
    genome = garden.genome(stm=False).without("Drive").with_genes(SPARSE)
    learners = [learner, ak.Forgetting(weak=0.5, patience=16)]
    world = draw('>".o.', "..#.<", '."...', genome=genome, learners=learners)
    first, second = (one.brain for one in world.creatures)
    born = dict(first.weights)
    before = dict(world.run(70) and first.weights)
    assert len(before) == 10 and before.keys() != born.keys()
    assert any(before[name] != born[name] for name in born.keys() & before.keys())
    seen = world.run(1) and first.activations
    for action, value in seen["Action"].items():
        mine = {kind: before.get(f"Vision.{kind}->Action.{action}", 0) for kind in seen["Vision"]}
        assert value == pytest.approx(sum(mine[k] * x for k, x in seen["Vision"].items()), abs=1e-5)
    second.load(first.export())
    assert dict(second.weights) == dict(first.weights)
    assert len(first.describe()["synapses"]) == 10


def test_rays_tell_left_from_right_and_stop_at_the_first_thing():
    rows = '..."...', ".......", '"#.^.".', ".......", "......."
    world = draw(*rows, body=grazer(ak.Rays(kinds=["grass"], reach=4, fade=0.5)), wrap=False)
    assert sensed(world, "Rays") == [{"ahead grass": 0.5, "right grass": 0.5}]


def test_a_scent_spreads_evenly_fades_and_is_followed():
    world = draw(".....", '^."..', ".....", body=grazer(ak.Smell("aroma")), wrap=False)
    world.add_process(ak.Scent("aroma", "grass", fade=0.25))
    for _ in range(3):
        everyone(world, "play")
    level = world.space.fields["aroma"].reshape(3, 5)
    assert level.sum() == pytest.approx(0.75 + 0.75**2 + 0.75**3)
    assert level == pytest.approx(level[::-1, ::-1])
    assert sensed(world, "Smell") == [{"right": 1}]


def test_a_call_is_heard_for_one_tick_with_its_direction():
    rows = "^.....", "......", ".....v", "......", "<.....", "......", "......"
    world = draw(*rows, body=grazer(ak.Call(), ak.Hearing(reach=3)), **STILL)
    world.step({0: "call", 1: "play", 2: "play"})
    third = pytest.approx(1 / 3)
    assert sensed(world, "Hearing") == [{}, {"behind": third}, {"left": third}]
    everyone(world, "play")
    assert sensed(world, "Hearing") == [{}, {}, {}]


def test_features_are_noisy_and_name_no_kind():
    eyes = ak.Features(["satiation"], noise=2)
    world = draw("><.", "...", ">..", body=grazer(eyes), replicas=300, **STILL)
    something, level = world.perceive()["creature"]["Features"].reshape(2, 300, 3)
    assert something.mean(axis=0).tolist() == [1, 1, 0] and not level[:, 2].any()
    assert (level[:, :2].mean(), level[:, :2].std()) == pytest.approx((150, 2), abs=0.3)


def test_the_memory_of_others_is_bounded():
    @attrs.frozen
    class Moody(garden.Grazer):
        default_name = "creature"

        def on_play(self, event):
            event.actors.stimulation += 15 * (event.targets.id - 1)

    body = Moody(frustration=0).with_parts(ak.Acquaintance(slots=2))
    world, views = draw(".v.", ">^<", ".^.", body=body, **STILL), []
    for action in ("play", "right", "play", "right", "play", "right", "right", "right"):
        world.step({n: action if n == 2 else "eat" for n in range(5)})
        views.append(sensed(world, "Acquaintance")[2])
    assert views[:3] == [{"foe": 0.5}, {"stranger": 1}, {"friend": 1}]
    assert views[-2:] == [{"stranger": 1}, {"friend": 1}]  # The foe made room for the third.


def test_kinship_follows_descent():
    world = draw("><..", "....", "....", body=grazer(ak.Kinship(1000)), **STILL)
    assert sensed(world, "Kinship") == [{}, {}]
    group = world.populations["creature"]
    group.give_birth(group.members[[0, 0]], group.members[[1, 1]])
    marks = group.members.family
    shared = [(marks[:, 2] == marks[:, other]).mean() for other in (0, 1, 3)]
    assert shared == pytest.approx([0.5] * 3, abs=0.06)


def test_up_and_down():
    world = ak.GridWorld((3, 4, 3), wrap=False, seed=1)
    world.scatter(garden.Grass(), at=[(1, 2, 2)])
    body = grazer(*garden.grazer.CLIMBING)
    (one,) = world.populate(body, at=[(1, 2, 0)])
    heading = one.heading
    assert sensed(world, "Plumb") == [{"down wall": 1}]
    assert [everyone(world, go) or one.position[2] for go in ("down", "up", "up")] == [0, 1, 1]
    assert (sensed(world, "Plumb"), one.heading) == ([{"up grass": 1}], heading)
    page = str(world).splitlines()[1:-1]
    assert (page[0], page[4].strip(), page[8]) == ("...  ...", "", '.".     ')
    assert len(world.space.surroundings(2).distances) == 24


@pytest.mark.parametrize("directions", [4, 8])
def test_no_cell_along_a_wall_is_missed(directions):
    world = ak.GridWorld((9, 7), wrap=False, directions=directions)
    cells = np.arange(63)
    gaps = np.abs(world.coordinates(cells)[:, :, None] - world.coordinates(cells)[:, None])
    near = (gaps.sum(axis=0) if directions == 4 else gaps.max(axis=0)) <= 3
    for home, around in enumerate(world.space.surroundings(3).cells(cells).T):
        assert sorted([home, *around[around < 63]]) == near[home].nonzero()[0].tolist()


def test_a_diagonal_call_is_split_whichever_way_one_faces():
    world = draw("..^..", ".<...", ".....", ".....", ".....", body=grazer(ak.Call(), ak.Hearing()))
    everyone(world, "call")
    assert sensed(world, "Hearing") == [
        {"behind": 0.25, "left": 0.25},
        {"right": 0.25, "behind": 0.25},
    ]


def test_a_grazer_gets_a_lobe_for_a_new_head():
    class Leap(ak.Forward):
        def heads(self):
            return [ak.Number("Effort", -1, 1)]

    assert draw("...", ".>.", "...", body=grazer(Leap())).run(1).creatures[0].effort != 0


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
