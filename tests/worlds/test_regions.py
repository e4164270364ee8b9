"""Regions, and migration between them."""

import numpy as np
import pytest
from helpers import check_grid
from scipy import stats

import alifekit as ak
from alifekit.scenarios import garden

X = np.tile(np.arange(12), (6, 1))


def islands(**options):
    """West, middle and east, with the last two columns in none."""
    world = ak.GridWorld((12, 6), seed=1, replicas=3, **options)
    for name, mask in {
        "west": X < 3,
        "middle": (X > 2) & (X < 6),
        "east": (X > 5) & (X < 10),
    }.items():
        world.add_region(name, mask)
    return world


def census(kind):
    """By replica, how many are in each region and outside them."""
    zones = np.digitize(kind.members.position[0], [3, 6, 10])
    return np.bincount(kind.members.replica * 4 + zones, minlength=12).reshape(3, 4).tolist()


@pytest.mark.parametrize("wait", [0, 3])
@pytest.mark.parametrize("crowds", [False, True])
def test_food_comes_back_where_it_grew(wait, crowds, tmp_path):
    world = islands(crowds=crowds)
    grass = world.scatter(garden.Grass(regrowth=wait), density=0.5, region="west")
    world.scatter(garden.Grass(regrowth=wait), count=2, region="east", replica=1)
    world.scatter(garden.Grass(regrowth=wait), at=[(11, 0)])
    world.declare(garden.Rock())
    balls = world.scatter(garden.Ball(), at=[(4, 4), (4, 5)])
    group = world.populate(garden.Grazer(), count=4, brain=garden.script(), region="middle")
    expected = [[9, 0, 0, 1], [9, 0, 2, 1], [9, 0, 0, 1]]
    assert census(grass) == expected and census(group) == [[0, 4, 0, 0]] * 3
    assert group.total(region="middle").tolist() == [4] * 3 and not group.total(region="east").any()
    world.run(150).save(tmp_path / "a.alife")
    assert ak.load(tmp_path / "a.alife").run(150).fingerprint() == world.run(150).fingerprint()
    for _ in range(5):
        world.step({one.id: "left" for one in world.creatures})
    assert world.action_counts["eat:grass"] > 100 and census(grass) == expected
    assert census(balls) != [[0, 2, 0, 0]] * 3


def test_a_full_region_makes_its_food_wait():
    world = islands()
    grass = world.scatter(garden.Grass(), density=1, region="west")
    group = world.populate(garden.Grazer(), count=1, brain=ak.RandomBrain(), region="east")
    grass.members[grass.members.cell == 0].respawn()
    world.space.move(group.members[:1], np.array([0]))
    world.step({0: "left"})
    assert [row[0] for row in census(grass)] == [17, 18, 18] and len(grass) == 53
    world.creature(0).batch().kill()
    world.step()
    assert len(grass) == 54
    with pytest.raises(ak.NoRoomError, match="only 0 of the 18 places of west"):
        world.scatter(garden.Rock(), count=1, region="west")


def test_the_dead_are_replaced_in_their_region():
    world = islands()
    body = garden.Grazer(life=ak.Replace(), actions=[ak.Eat()])
    for region, count in {"west": 5, "east": 2}.items():
        group = world.populate(body, count=count, brain=ak.RandomBrain(), region=region)
    world.run(700)
    assert group.tally.births.min() == 14 and census(group) == [[5, 0, 2, 0]] * 3


@pytest.mark.parametrize("crowds", [False, True])
@pytest.mark.parametrize("every", [1, 7])
def test_migrants_leave_at_the_rate_and_by_the_routes(crowds, every):
    world = ak.GridWorld((120, 60), seed=1, replicas=2, crowds=crowds)
    for number, name in enumerate("abcd"):
        world.add_region(name, np.tile(np.arange(120) // 30 == number, (60, 1)))
    body = ak.Creature(actions=[ak.Eat()])
    group = world.populate(body, count=1000, brain=ak.RandomBrain(), region="a")
    world.add_process(ak.Migration("creature", 0.02, [("a", "b"), ("a", "d")], every))
    world.run(35)
    a, b, c, d = (group.total(region=name) for name in "abcd")
    assert stats.binomtest(int(a.sum()), 2000, 0.98**35).pvalue > 1e-3
    assert stats.binomtest(int(b.sum()), int((b + d).sum())).pvalue > 1e-3 and not c.any()
    assert (world.process("migration").moved == b + d).all() and (a + b + d == 1000).all()
    if not crowds:
        check_grid(world)


def test_a_migrant_without_room_stays():
    world = islands()
    world.scatter(garden.Ball(), density=1, region="west")
    group = world.populate(
        ak.Creature(actions=[ak.Eat()]), count=20, brain=ak.RandomBrain(), region="east"
    )
    world.add_process(ak.Migration("creature", 1, [("east", "west"), ("east", "middle")], 1))
    check_grid(world.run(40))
    assert census(group) == [[0, 18, 2, 0]] * 3


def test_a_scenario_file_takes_regions_from_maps(tmp_path):
    (tmp_path / "pond.csv").write_text("The pond\n\nX;X;.;.\n.;.;.;.\n.;.;.;.\n")
    (tmp_path / "a.toml").write_text(
        '[world]\nshape = [4, 3]\n[regions]\npond = "pond.csv"\n[[populations]]\n'
        'plugin = "grazer"\ncount = 2\nregion = "pond"\npedigree = true\n'
    )
    world = ak.load_scenario(tmp_path / "a.toml").scenario.build(1)
    assert {one.position for one in world.creatures} == {(0, 0), (1, 0)}
    assert ak.inbreeding(world.populations["creature"], region="pond").pooled == 0
    world.save(tmp_path / "a.alife")
    assert ak.load(tmp_path / "a.alife").scenario.build(1).fingerprint() == world.fingerprint()


def lonely():
    world = ak.GridWorld((12, 6))
    world.populate(garden.Grazer(), count=1)
    world.add_process(ak.Migration("creature"))
    return world


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.add_region("north", X > 8), "overlaps 'east'"),
        (lambda x: x.add_region("west", X > 10), "already a region"),
        (lambda x: x.add_region("north", X.T > 10), "transpose"),
        (lambda x: x.add_region("north", X > 20), "true somewhere"),
        (lambda x: x.add_region("north", "north.txt"), "read_map"),
        (lambda x: x.run(1).add_region("north", X > 10), "fixed at the first tick"),
        (lambda x: x.scatter(garden.Rock(), count=1, region="wets"), "Did you mean 'west'"),
        (lambda x: x.scatter(garden.Rock(), at=[(0, 0)], region="west"), "not both"),
        (lambda x: ak.PlaneWorld((5, 5)).scatter(garden.Rock(), count=1, region="a"), "need cells"),
        (lambda x: ak.Migration("creature", routes=["ab"]), "pairs of two regions"),
        (lambda x: lonely().run(1), "two regions or more"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ak.AlifeError, match=message):
        call(islands())


def strains(life):
    """Sealed in by standing still. The west has the allele 0, and the east 1 and a trait gene."""
    world, body = islands(), garden.Grazer(life=life, actions=[ak.Eat()])
    for region, genes in {"west": [], "east": [ak.TraitGene("satiation.fall", 0.25)]}.items():
        genome = ak.StrandGenome([ak.Markers(4, int(region == "east")), *genes])
        group = world.populate(body, count=4, genome=genome, brain=ak.RandomBrain(), region=region)
    return world, group


def test_each_region_is_refilled_from_its_own_founders(tmp_path):
    world, group = strains(ak.Replace())
    world.save(tmp_path / "a.alife")
    assert ak.load(tmp_path / "a.alife").run(700).fingerprint() == world.run(700).fingerprint()
    assert group.tally.births.tolist() == [12] * 3 and ak.fst(group).pooled == 1


def test_restocking_keeps_to_regions_and_sexes():
    world, group = strains(ak.Mating(sexes=True))
    world.add_process(ak.Restock("creature", least=20))
    children = [one for one in world.run(1).creatures if one.parents]
    sexes = {tuple(world.creature(x).sex for x in one.parents) for one in children}
    assert len(children) == 36 and sexes == {("female", "male")} and ak.fst(group).pooled == 1
