"""Reach, fairness between directions, and worlds of odd shapes."""

import itertools

import attrs
import numpy as np
import pytest
from helpers import draw, walking_distances

import alifekit as ak
from alifekit.scenarios import bacteria, foragers, garden

REPLICAS = 2000


@attrs.frozen(eq=False)
class Tangle(ak.CellWorld):
    """Any table of neighbours: with loops, repeats, walls and one-way steps."""

    table: np.ndarray

    def neighbours(self):
        return self.table

    def coordinates(self, cells):
        return np.stack(np.divmod(cells, 4))


def odd_world(seed):
    rng = np.random.default_rng(seed)
    options = {"seed": seed, "crowds": bool(rng.integers(2))}
    if seed % 2:
        cells = int(rng.integers(1, 14))
        world = Tangle(rng.integers(-1, cells, (cells, rng.integers(1, 7))), **options)
    else:
        shape, directions = rng.integers(3, 6, rng.integers(2, 4)), rng.choice([4, 8])
        world = ak.GridWorld(shape, wrap=rng.random() < 0.5, directions=directions, **options)
    world.scatter(garden.Rock(), count=world.space.area // 3)
    world.add_process(ak.Scent("aroma", "creature"))
    senses = ak.Rays(reach=9), ak.Smell("aroma"), ak.Probe("Probe", "aroma", reach=3), ak.Kinship()
    more = ak.Hearing(reach=3), ak.Call(), ak.Interact("poke", ak.Beside("creature"))
    count, body = max(world.space.area // 3, 1), garden.Grazer().with_parts(*senses, *more)
    world.populate(body, count=count, brain=ak.RandomBrain())
    return world


@pytest.mark.parametrize("seed", range(40))
def test_senses_and_reach_in_odd_worlds(seed):
    world = odd_world(seed)
    group, steps = world.populations["creature"], walking_distances(world)
    ranges = {"Vision": (0, 2), "Probe": (-1, 1), "Hearing": (0, np.inf)}
    for _ in range(6):
        seen = world.perceive()["creature"]
        for name, values in seen.items():
            low, high = ranges.get(name, (0, 1))
            assert ((values >= low) & (values <= high)).all(), name
        cells = np.array(group.members.cell)
        apart = steps[np.ix_(cells, cells)]
        carries = np.where((apart > 0) & (apart <= 3), 1 / apart.clip(1), 0)
        heard = carries @ np.array(group.members.call_sound)
        assert seen["Hearing"].sum(axis=0) == pytest.approx(heard, abs=1e-4)
        for reach, order in itertools.product((1, 2, 4), (1, -1)):
            near = np.minimum(apart, apart.T)[::order, ::order] <= reach
            pairs = world.space.pairs(group.members[::order], reach)
            assert pairs.T.tolist() == np.argwhere(np.triu(near, 1)).tolist()
        world.step()


@pytest.mark.parametrize("seed", range(30))
def test_senses_and_reach_on_odd_planes(seed):
    rng = np.random.default_rng(seed)
    size, wrap = rng.choice([1, 2, 3.3, 10, 1000], 2), seed % 2 == 0
    world, reach = (
        ak.PlaneWorld(size, wrap=wrap, seed=seed, replicas=2),
        rng.choice([0.5, 1, 2, 5000]),
    )
    corners = rng.integers(3, size=(12, 2)) * size / 2  # Many lie on an edge, or on each other.
    world.scatter(bacteria.Crumb(), at=corners[:5])
    field = rng.choice([1e-3, 1, np.pi, 2 * np.pi])
    sight = ak.Sight(("crumb", "creature"), reach, field, signed=seed % 3 > 0)
    body = ak.Creature(drives=ak.Count("eaten"), senses=sight, actions=ak.Swim(ak.Within("crumb")))
    group = world.populate(body, at=corners, brain=ak.RandomBrain())
    for _ in range(4):
        values, points = world.perceive()["creature"]["Sight"], group.members.position
        assert np.abs(values).max() <= 1 and values[::2].min() >= 0
        assert (
            points.min() >= 0
            and ((points < size[:, None]) if wrap else (points <= size[:, None])).all()
        )
        gaps = np.abs(points[:, :, None] - points[:, None])
        gaps = np.hypot(*(np.minimum(gaps, size[:, None, None] - gaps) if wrap else gaps))
        near = (gaps <= reach) & np.equal.outer(*[np.array(group.members.replica)] * 2)
        assert (
            world.space.pairs(group.members, reach).T.tolist()
            == np.argwhere(np.triu(near, 1)).tolist()
        )
        world.step()
    world.space.face(group.members, -1e-17)
    assert group.members.heading.max() < 2 * np.pi


def test_a_tiny_step_back_over_the_seam_stays_inside():
    world = ak.PlaneWorld((9, 9), seed=1)
    body = ak.Creature(actions=ak.Swim(ak.Within("creature")))
    members = world.populate(body, at=[(0, 0)], brain=ak.RandomBrain()).members
    world.space.face(members, 0)
    world.space.advance(members, -1e-17)
    assert members.position.tolist() == [[0], [0]]


def test_a_closed_wall_stops_all_that_has_a_range():
    def senses(gate):
        parts = ak.Hearing(), ak.Call(), ak.Probe("Probe", "mud", {"ahead": 0}, reach=2)
        body = garden.Grazer(life=ak.Mating(maturity=0, reach=4)).with_parts(*parts)
        world = draw(f".{gate}.", ">#<", ".#.", body=body, wrap=False, brain=ak.RandomBrain())
        world.add_field("mud", [[0, 0, 1]] * 3)
        world.add_field("aroma", [[9, 0, 0]] * 3)
        world.add_process(ak.Scent("aroma", "ball"))
        for _ in range(5):
            world.step({0: "call", 1: "call"})
        seen = world.perceive()["creature"]
        return (
            seen["Hearing"][:, 0].sum(),
            seen["Probe"][0, 0],
            world.space.fields["aroma"][5],
            world.summary()["births"],
        )

    assert senses("#") == (0, 0, 0, 0)
    heard, probed, smelt, births = senses(".")
    assert heard >= 1 / 4 and probed == 0 and smelt > 0 and births > 0


def even(choices, options):
    counts = np.unique(choices, return_counts=True, axis=-1)[1]
    return counts == pytest.approx([REPLICAS / options] * options, rel=0.2)


def surrounded(shape, thing, offsets, body):
    world, centre = ak.GridWorld(shape, seed=1, replicas=REPLICAS), np.array(shape) // 2
    world.scatter(thing, at=centre + offsets)
    world.declare(foragers.Obstacle())
    members = world.populate(body, at=[centre], brain=ak.RandomBrain()).members
    world.space.face(members, 0)
    return world, members


def test_beside_favours_no_direction():
    offsets = np.r_[np.eye(3, dtype=int), -np.eye(3, dtype=int)]
    world, members = surrounded((3, 3, 3), garden.Grass(), offsets, garden.Grazer())
    cells = ak.Beside("grass").find(world.space, members)[1] % 27
    assert even(cells, 6)
    world.step({creature.id: "left" for creature in world.creatures})
    later = ak.Beside("grass").find(world.space, world.populations["creature"].members)[1] % 27
    assert (later == cells).mean() == pytest.approx(1 / 6, abs=0.04)


@pytest.mark.parametrize(
    ("side", "offsets", "ways"),
    [
        (9, [(0, 2), (2, 0), (0, -2), (-2, 0)], 4),
        (9, [(1, 1)], 2),
        (4, [(0, -2)], 2),
        (4, [(-2, -2)], 4),
    ],
)
def test_a_forager_favours_no_direction(side, offsets, ways):
    world, _ = surrounded((side, side), foragers.Food(), offsets, foragers.Forager())
    assert even(world.perceive()["forager"]["Senses"][2], ways)


def test_the_nearest_on_a_plane_favours_no_direction():
    world = ak.PlaneWorld((20, 20), seed=1, replicas=REPLICAS)
    world.scatter(bacteria.Crumb(), at=[(9, 10), (11, 10), (10, 9), (10, 11)])
    body = ak.Creature(actions=ak.Swim(ak.Within("crumb")))
    members = world.populate(body, at=[(10, 10)], brain=ak.RandomBrain()).members
    assert even(world.space.nearest(members, "crumb", 2).offsets, 4)


def test_arrays_are_checked_by_shape():
    world, picture = ak.GridWorld((6, 4), seed=1), np.zeros((4, 6))
    picture[1, 5] = 1
    world.add_field("peak", picture)
    assert world.coordinates(world.space.fields["peak"].argmax()).tolist() == [5, 1]
    for wrong in (picture.T, np.zeros((3, 8)), np.zeros((1, 24)), [1]):
        with pytest.raises(ak.SetupError, match=r"shape \(24,\) or \(4, 6\), not"):
            world.add_field("other", wrong)
    with pytest.raises(ak.SetupError, match="square"):
        ak.DirectGenome(np.zeros((2, 8)))
    members = world.populate(garden.Grazer(), count=4).members
    with pytest.raises(ak.BatchError, match=r"shape \(4,\)"):
        world.space.move(members, np.zeros((4, 1), int))

    @attrs.frozen(eq=False)
    class Transposed(Tangle):
        def coordinates(self, cells):
            return super().coordinates(cells).T

    with pytest.raises(ak.SetupError, match=r"coordinates must return shape \(dimensions, n\)"):
        Transposed(np.array([[1], [0]])).populate(garden.Grazer(), count=1)


def test_column_at_takes_the_cells_that_neighbour_gives():
    world = ak.GridWorld((5, 5), seed=1)
    members = world.populate(garden.Grazer(), at=[(1, 1), (1, 2)]).members
    members.satiation = [10, 20]
    cells = world.space.neighbour(members.cell, np.arange(4)[:, None])
    found = world.space.column_at(cells, "satiation", -1)
    assert found.T.tolist() == [[-1, -1, 20, -1], [10, -1, -1, -1]]


@pytest.mark.parametrize("cls", [ak.GridWorld, ak.PlaneWorld])
def test_pairs_refuses_a_reach_for_each(cls):
    world = cls((9, 9), seed=1)
    body = (
        ak.Creature(actions=[ak.Swim(ak.Within("creature", 0))])
        if cls is ak.PlaneWorld
        else garden.Grazer()
    )
    group = world.populate(body, count=2, brain=ak.RandomBrain())
    with pytest.raises(ak.SetupError, match="the same for all"):
        world.space.pairs(group.members, np.array([5, 1]))


def test_an_aim_has_a_stream_and_a_layout(tmp_path):
    @ak.register("anywhere")
    @attrs.frozen
    class Anywhere(ak.Aim):
        def find(self, space, creatures):
            assert "dirt" in self.layout.kinds
            cells = space.neighbour(creatures.cell, self.rng.integers(0, 4, len(creatures)))
            return space.kind_at(cells), cells

    world, body = (
        ak.GridWorld((8, 8), seed=1),
        garden.Grazer().with_parts(ak.Interact("poke", aim=Anywhere())),
    )
    group = world.populate(body, count=9, brain=ak.RandomBrain())
    world.run(5).save(tmp_path / "a.alife")
    assert group.tally.count("poke")
    assert ak.load(tmp_path / "a.alife").run(5).fingerprint() == world.run(5).fingerprint()


def test_in_a_throng_everyone_gets_a_fair_sample_of_neighbours():
    world = ak.GridWorld((3, 3), seed=1, crowds=True)
    members = world.populate(garden.Grazer(), count=2000, brain=ak.RandomBrain()).members
    near = world.space.neighbours(members, 0, sample=True)
    pairs = np.array([near.me.rows, near.other.rows])
    cells, partners = np.asarray(members.cell), np.bincount(pairs.ravel(), minlength=2000)
    assert (cells[pairs[0]] == cells[pairs[1]]).all() and (pairs[0] != pairs[1]).all()
    assert 16 <= partners.min() <= partners.max() <= 128
    assert partners[:1000].mean() == pytest.approx(partners[1000:].mean(), rel=0.05)
