"""Actions in turn are what a plain loop in random order would do."""

import collections

import attrs
import numpy as np
import pytest

import alifekit as ak
from alifekit.scenarios import classics, garden

ORDER = []


@attrs.frozen
class Note(ak.Action):
    """Tells the test who acts."""

    always = in_turn = True

    def perform(self, event):
        assert len(set(event.actors.replica)) == len(event)
        ORDER.extend(event.actors.id.tolist())


@pytest.fixture(autouse=True)
def forget():
    ORDER.clear()


def test_every_order_is_as_likely_across_populations_too():
    world = ak.GridWorld((3, 3), seed=1)
    for name, count in (("few", 1), ("more", 2)):
        world.populate(ak.Creature(actions=[Note()]), count=count, name=name)
    world.run(1200)
    counts = collections.Counter(map(tuple, np.reshape(ORDER, (-1, 3))))
    assert len(counts) == 6 and sum((x - 200) ** 2 / 200 for x in counts.values()) < 20.5


@attrs.frozen
class NotedImitation(classics.dilemma.Imitate):
    def perform(self, event):
        ORDER.extend(event.actors.cell.tolist())
        super().perform(event)


def test_the_dilemma_in_turn_is_a_plain_loop():
    world = ak.GridWorld((7, 7), wrap=False, seed=2, replicas=3)
    body = ak.Creature(actions=[NotedImitation(in_turn=True, temptation=1.371)])
    players = (group := world.populate(body, density=1)).members
    players.cooperates = np.random.default_rng(1).random(len(players)) < 0.8
    near = world.space.neighbours(players, 1, shape="square", itself=True)
    players.helpers = near.sum(near.other.cooperates)
    (grid := np.zeros((3, 7, 7), bool)).flat[players.cell] = players.cooperates
    before = grid.copy()

    def block(y, x):
        return [(v, u) for v in range(7) for u in range(7) if max(abs(v - y), abs(u - x)) <= 1]

    world.run(3)
    for cell in ORDER:
        land, place = grid[cell // 49], divmod(cell % 49, 7)
        scores = [
            (sum(land[one] for one in block(*other)) * (1 if land[other] else 1.371), land[other])
            for other in block(*place)
        ]
        land[place] = max(scores)[1]
    assert len(ORDER) == 3 * 147 and (grid != before).any() and grid.any()
    assert (grid.flat[group.members.cell] == group.members.cooperates).all()


def test_a_queue_moves_up_behind_those_who_have_gone_first():
    """At once only the first of two can step. In turn the second follows in half of all orders."""

    @attrs.frozen
    class Advance(ak.Forward):
        in_turn: bool = False

    for in_turn, share in ((False, 0), (True, 0.5)):
        world = ak.GridWorld((4, 3), wrap=False, seed=1, replicas=2000)
        group = world.populate(
            ak.Creature(actions=[Advance(aim=ak.Toward(1), in_turn=in_turn)]), at=[(0, 0), (1, 0)]
        )
        x = world.run(1) and group.members.position[0]
        assert (x == 2).sum() == 2000 and (x == 1).sum() / 2000 == pytest.approx(share, abs=0.04)


def test_one_who_has_been_killed_loses_its_turn():
    @attrs.frozen
    class Shoot(ak.Action):
        in_turn: bool = False

        def perform(self, event):
            self.world.space.neighbours(event.actors, 1).other.kill("shot")

    for in_turn, left in ((False, 0), (True, 1)):
        world = ak.GridWorld((3, 3), seed=1, replicas=50)
        group = world.populate(ak.Creature(actions=[Shoot(in_turn)]), at=[(0, 0), (1, 0)])
        assert world.run(3) and (group.total() == left).all()


def test_what_has_been_eaten_is_gone_for_the_next():
    @attrs.frozen
    class Snatch(ak.Eat):
        in_turn = True

    world = ak.GridWorld((3, 3), seed=1, replicas=20)
    world.scatter(garden.Grass(), at=[(1, 1)])
    body = ak.Creature(drives=garden.Grazer().drives, actions=[Snatch(aim=ak.Beside("grass"))])
    group = world.populate(body, at=[(0, 1), (1, 0), (2, 1)])
    assert world.run(1) and (group.tally.count("eat", "grass", True) == 1).all()


def test_a_learner_learns_from_actions_in_turn():
    @attrs.frozen
    class Bite(ak.Eat):
        in_turn = True

    world = ak.GridWorld((12, 12), seed=1, replicas=8)
    world.scatter(garden.Grass(), density=0.15)
    body = garden.Grazer()
    actions = [Bite() if one.name == "eat" else one for one in body.actions]
    world.populate(attrs.evolve(body, actions=actions), count=3)
    weights = [one.brain.weights for one in world.run(500).creatures]
    assert (
        np.mean([x["Vision.grass->Action.eat"] > x["Vision.dirt->Action.eat"] for x in weights])
        > 0.8
    )
