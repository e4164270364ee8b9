"""Neighbours are those that a search of everyone finds, and their methods do what loops would."""

import collections
import itertools

import attrs
import numpy as np
import pytest

import alifekit as ak
from alifekit.scenarios import garden


@attrs.frozen(kw_only=True)
class Dot(ak.Creature):
    worth = ak.Column(0.0)
    hits = ak.Column(0)

    def born(self, dots):
        dots.worth = self.rng.integers(4, size=len(dots))


def filled(world, count=14, rocks=0):
    if rocks:
        world.scatter(garden.Rock(), count=rocks)
    world.scatter(garden.Grass(), count=3)
    groups = [world.populate(Dot(), count=count, name=name) for name in ("ours", "theirs")]
    return [group.members for group in groups]


def found(near):
    return sorted(zip(near.me.id.tolist(), near.other.id.tolist(), near.distance, strict=True))


def offset(world, sides, start, end):
    way = np.subtract(end, start)
    return way - sides * np.round(way / sides) if world.wrap else way


def steps_from(space, cell, straight):
    """A breadth-first search that enters a solid cell but does not leave it."""
    steps = {cell: 0}
    queue = collections.deque((cell, way, 0) for way in range(space.directions))
    while queue:
        here, way, taken = queue.popleft()
        there = int(space.neighbour(np.array([here]), way)[0])
        if there == space.wall or taken > 40 or (there in steps and not straight):
            continue
        steps.setdefault(there, taken + 1)
        if not space.solid_at(np.array([there]))[0]:
            ways = [way] if straight else range(space.directions)
            queue.extend((there, one, taken + 1) for one in ways)
    return steps


def expected(ours, theirs, reaches, distance):
    return sorted(
        (int(ours.id[i]), int(theirs.id[j]), distance(i, j))
        for i, j in itertools.product(range(len(ours)), range(len(theirs)))
        if ours.id[i] != theirs.id[j]
        and ours.replica[i] == theirs.replica[j]
        and distance(i, j) <= reaches[i]
    )


@pytest.mark.parametrize("shape", ["walk", "lines", "square"])
@pytest.mark.parametrize(
    "settings",
    [
        {"shape": (9, 6)},
        {"shape": (7, 8), "wrap": False, "directions": 8, "replicas": 2},
        {"shape": (4, 3), "crowds": True, "replicas": 3},
        {"shape": (4, 5, 3)},
    ],
    ids=str,
)
def test_on_a_grid(settings, shape):
    ours, theirs = filled(world := ak.GridWorld(**settings, seed=1), rocks=4)
    reaches = np.random.default_rng(1).integers(6, size=len(ours))
    walks = [steps_from(world.space, int(cell), shape == "lines") for cell in ours.cell]
    for others in (ours, theirs):
        starts, ends, cells = ours.position.T, others.position.T, others.cell

        def distance(i, j, starts=starts, ends=ends, cells=cells):
            if shape != "square":
                return walks[i].get(cells[j], np.inf)
            return abs(offset(world, np.array(settings["shape"]), starts[i], ends[j])).max()

        near = world.space.neighbours(ours, reaches, others.kind, shape=shape)
        assert found(near) == expected(ours, others, reaches, distance) != []
        arrivals = near.me.position + near.offset
        assert (arrivals % np.c_[[*settings["shape"]]] == near.other.position).all()


def test_on_a_graph():
    edges = [(one, int(other)) for one in range(1, 30) for other in {one // 3, one - 1}]
    ours, theirs = filled(world := ak.GraphWorld(edges, seed=2, crowds=True, replicas=2))
    walks = [steps_from(world.space, int(cell), False) for cell in ours.cell]
    near, cells = world.space.neighbours(ours, 2, "theirs"), theirs.cell
    assert found(near) == expected(ours, theirs, [2] * 28, lambda i, j: walks[i].get(cells[j], 9))
    with pytest.raises(ak.AlifeError, match="Offsets need a grid or a plane"):
        _ = near.offset
    with pytest.raises(ak.AlifeError, match="walk"):
        world.space.neighbours(ours, 2, shape="square")


@pytest.mark.parametrize("wrap", [True, False])
@pytest.mark.parametrize("most", [0.9, 4, 100])
def test_on_a_plane(wrap, most):
    ours, theirs = filled(world := ak.PlaneWorld((13, 7), wrap=wrap, seed=3, replicas=2), 40)
    reaches = np.random.default_rng(1).uniform(0, most, len(ours))
    for others in (ours, theirs):
        ways = offset(world, np.array([13, 7]), ours.point.T[:, None], others.point.T)
        lengths = np.hypot(*ways.T).T
        wanted = expected(ours, others, reaches, lambda i, j, lengths=lengths: lengths[i, j])
        near = world.space.neighbours(ours, reaches, others.kind)
        np.testing.assert_allclose(found(near), wanted)
        np.testing.assert_allclose((near.me.point + near.offset) % [[13], [7]], near.other.point)


def test_a_batch_says_who_counts():
    ours, _ = filled(world := ak.GridWorld((6, 6), seed=1))
    everyone, rich = found(world.space.neighbours(ours, 2)), ours[ours.worth > 1]
    ids = set(rich.id.tolist())
    assert found(world.space.neighbours(ours, 2, rich)) == [x for x in everyone if x[1] in ids]
    assert len(world.space.neighbours(ours, 2, itself=True)) == len(everyone) + 14


def test_the_dying_are_nobodys_neighbours():
    @attrs.frozen(kw_only=True)
    class Frail(Dot):
        def update(self, dots):
            before = self.world.space.neighbours(dots, 2)
            spared = before[before.other.worth <= 1].count()
            dots[dots.worth > 1].kill()
            dots.hits = 1 + (self.world.space.neighbours(dots, 2).count() == spared)

    world = ak.GridWorld((6, 6), seed=1)
    group = world.populate(Frail(), count=20)
    assert world.run(1) and 0 < len(group) < 20 and (group.members.hits == 2).all()


def test_objects_and_cells_are_neighbours_too():
    ours, _ = filled(world := ak.GridWorld((6, 6), seed=1))
    cells = world.space.cells_near(ours, 2, shape="square")
    assert (cells.count() == 25).all()
    grass = world.space.neighbours(ours, 2, "grass", shape="square")
    grassy = cells[np.isin(cells.cell, world.objects["grass"].members.cell)]
    assert (grass.count() == grassy.count()).all() and sorted(grass.cell) == sorted(grassy.cell)


def test_sums_and_their_kin():
    ours, _ = filled(world := ak.PlaneWorld((9, 9), seed=1))
    near = world.space.neighbours(ours, 1.5)
    each = [near.other.worth[near.me.id == one] for one in ours.id]
    assert 0 in map(len, each) and near.count().tolist() == [*map(len, each)]
    for name, function, default in [
        ("sum", np.sum, 0),
        ("mean", np.mean, 0),
        ("min", np.min, np.inf),
        ("max", np.max, -np.inf),
    ]:
        wanted = [function(one) if len(one) else default for one in each]
        np.testing.assert_allclose(getattr(near, name)(near.other.worth), wanted)
    assert near.sum(near.offset).shape == (2, 14)
    assert (near.spread(ours.worth) == near.me.worth).all()
    best = near.best(near.other.worth)
    assert (best.count() == (near.count() > 0)).all()
    assert (best.max(best.other.worth) == near.max(near.other.worth)).all()
    near.other.hits += 1
    assert (ours.hits == near.count()).all()  # The relation is symmetric.


def trio():
    """Three in a row, in each of 3,000 replicas."""
    world = ak.GridWorld((3, 3), wrap=False, seed=1, replicas=3000)
    dots = world.populate(Dot(), at=[(0, 0), (1, 0), (2, 0)]).members
    return world.space.neighbours(dots, 1)


@pytest.mark.parametrize("choose", [ak.Neighbours.draw, lambda near: near.best(near.distance)])
def test_a_choice_among_equals_is_fair(choose):
    chosen = choose(trio())
    sides = chosen.offset[0][chosen.me.position[0] == 1]
    assert len(sides) == 3000 and abs(sides.mean()) < 4 / 3000**0.5


def test_a_matching_is_fair_and_leaves_no_two_neighbours_single():
    couples = trio().match()
    assert len(couples) == 3000
    assert abs((couples.me.position[0] + couples.other.position[0]).mean() - 2) < 4 / 3000**0.5
    ours, _ = filled(world := ak.PlaneWorld((9, 9), seed=1), 60)
    for kind in ("ours", "theirs"):
        couples = (near := world.space.neighbours(ours, 1.2, kind)).match()
        taken = np.r_[couples.me.id, couples.other.id]
        assert len(set(taken)) == len(taken) > 20
        assert (np.isin(near.me.id, taken) | np.isin(near.other.id, taken)).all()


@pytest.mark.parametrize("world", [ak.GridWorld, ak.PlaneWorld])
def test_nobody_has_neighbours_and_nobody_is_one(world):
    ours, _ = filled(world := world((6, 6), seed=1))
    nobody = ours[ours.worth > 9]
    assert world.space.neighbours(nobody, 3).draw().match().mean(1.0).shape == (0,)
    near = world.space.neighbours(ours, 3, nobody)
    assert near.best(near.distance).sum(1).tolist() == [0] * 14


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda space, ours: space.neighbours(ours, -1), "0 or more"),
        (lambda space, ours: space.neighbours(ours, np.nan), "0 or more"),
        (lambda space, ours: space.neighbours(ours, np.ones(3)), r"shape \(14,\)"),
        (lambda space, ours: space.neighbours(ours, 1, "thiers"), "theirs"),
        (lambda space, ours: space.neighbours(ours, 1, shape="sqare"), "square"),
        (lambda space, ours: space.neighbours(ours, 3).sum(ours.worth), "near.spread"),
        (lambda space, ours: space.neighbours(ours, 3)[0], "by a mask"),
        (lambda space, ours: space.neighbours(space.engine.populations["ours"], 1), "a batch"),
        (lambda space, ours: space.neighbours(ours, 1, space.neighbours(ours, 3).other), "once"),
        (lambda space, ours: space.cells_near(ours, 1).other, "near.cell"),
    ],
)
def test_a_mistake_is_named(use, message):
    ours, _ = filled(world := ak.GridWorld((6, 6), seed=1))
    with pytest.raises(ak.AlifeError, match=message):
        use(world.space, ours)


def test_a_search_that_is_too_large_is_refused():
    dots = (world := ak.PlaneWorld((9, 9), seed=1)).populate(Dot(), count=8000).members
    with pytest.raises(ak.AlifeError, match="shorter reach"):
        world.space.neighbours(dots, 9)
    assert len(world.space.neighbours(dots, 9, sample=True)) <= 32 * 8000


@pytest.mark.parametrize(("kind", "found"), [(None, "dot"), ("grass", "grass"), ("rock", "dirt")])
def test_an_aim_that_names_a_kind_finds_it_under_a_creature(kind, found):
    world = ak.GridWorld((4, 4), seed=1)
    world.scatter(type("Lawn", (ak.ObjectType,), {"solid": False})(), at=[(2, 1)], name="grass")
    world.declare(garden.Rock())
    world.populate(ak.Creature(actions=[ak.Interact("prod", ak.Toward(1, kind=kind))]), at=[(1, 1)])
    dots = world.populate(Dot(), at=[(3, 1)], name="dot").members
    assert world.space.move(dots, dots.cell - 1).all()
    assert world.run(1).action_counts[f"prod:{found}"] == 1


def test_a_sample_is_a_random_one():
    world = ak.GridWorld((3, 3), seed=1, crowds=True)
    dots = world.populate(Dot(), at=[(1, 1)] * 2000).members
    near = world.space.neighbours(dots, 0, sample=True, itself=True)
    assert len({*zip(near.me.id, near.other.id, strict=True)}) == len(near) == 32 * 2000
    firsts = near.sum(near.other.rows < 200)  # Nearly binomial.
    assert (firsts.mean(), firsts.var()) == pytest.approx((3.2, 2.84), rel=0.1)
    assert np.bincount(near.other.rows).var() == pytest.approx(32, rel=0.15)


def test_a_draw_between_ticks_does_not_change_the_run():
    ours, _ = filled(world := ak.GridWorld((6, 6), seed=1))
    before, near = world.fingerprint(), world.space.neighbours(ours, 3, sample=True)
    assert found(near.draw()) != found(near.draw()) and len(near.match())
    assert world.fingerprint() == before


def test_nobody_is_matched_with_itself():
    ours, _ = filled(world := ak.GridWorld((6, 6), seed=1))
    couples = world.space.neighbours(ours, 1, itself=True).match()
    assert len(couples) and (couples.me.id != couples.other.id).all()


def test_each_action_breaks_its_ties_anew():
    @attrs.frozen
    class Stroll(ak.Action):
        name: str
        always = True

        def perform(self, event):
            cells = self.world.space.cells_near(event.actors, 1)
            best = cells.best(cells.distance)
            self.world.space.move(event.actors, best.sum(best.cell))

    world = ak.GridWorld((9, 9), seed=1, crowds=True)
    group = world.populate(ak.Creature(actions=[Stroll("a"), Stroll("b")]), at=[(4, 4)] * 2000)
    assert world.run(1) and (group.members.position == 4).all(axis=0).mean() == pytest.approx(
        0.25, abs=0.04
    )


@attrs.frozen(kw_only=True)
class Prey(ak.Creature):
    state = ak.Column(0, options=("whole", "bitten"))

    def on_bite(self, event):
        event.targets.state = "bitten"


@pytest.mark.parametrize("in_turn", [False, True])
@pytest.mark.parametrize("aim", [ak.Toward(1), ak.Toward(1, kind="prey"), ak.Beside("prey")])
def test_each_of_a_crowd_is_as_likely_a_target(aim, in_turn):
    bite = type("Bite", (ak.Interact,), {"in_turn": in_turn})("bite", aim)
    world = ak.GridWorld((3, 3), seed=1, crowds=True, replicas=3000)
    prey = world.populate(Prey(), at=[(2, 1)] * 3, name="prey")
    world.populate(ak.Creature(actions=[bite]), at=[(1, 1)])
    bitten = np.reshape(world.run(1) and prey.members.state == "bitten", (-1, 3))
    assert bitten.sum() == 3000 and bitten.mean(axis=0) == pytest.approx(1 / 3, abs=0.035)
