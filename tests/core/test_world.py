"""Properties of any world: conservation, fairness, replicas, placing and reproducibility."""

import signal
import subprocess
import sys
from collections import Counter

import attrs
import numpy as np
import pytest
from helpers import check_grid, draw, everyone, picture
from scipy import stats

import alifekit as ak
from alifekit.core.engine.engine import engine_of
from alifekit.scenarios import garden


@attrs.frozen
class Moss(ak.ObjectType):
    solid = False
    wait: int = 0

    def on_eat(self, event):
        event.actors.satiation += 5
        event.targets.respawn(after=self.wait)


@pytest.mark.parametrize("seed", range(12))
def test_nothing_is_duplicated_or_lost(seed):
    rng = np.random.default_rng(seed)
    shape, replicas = rng.integers(3, 9, 2), int(rng.integers(1, 5))
    world = ak.GridWorld(shape, seed=seed, replicas=replicas, wrap=seed % 2 == 0)
    counts = rng.multinomial(round(shape.prod() * rng.uniform(0.5, 1)), [0.2] * 5)
    things = [garden.Grass(), garden.Ball(), Moss()]
    for thing, count in zip(things, counts, strict=False):
        world.scatter(thing, count=count)
    for name, count in zip("ab", counts[3:], strict=True):
        group = world.populate(garden.Grazer(life=ak.Replace()), count=count, name=name)
        group.members.satiation = rng.uniform(1, 30, len(group))
    for _ in range(100):
        world.step()
        check_grid(world)
        for kind, count in zip(engine_of(world).kinds[-5:], counts, strict=True):
            away = (
                kind.waiting_founders if isinstance(kind, ak.Population) else kind._waiting["home"]
            )
            present = np.concatenate([kind.members.replica, away])
            assert (np.bincount(present, minlength=replicas) == count).all()
    ids = [creature.id for creature in world.creatures]
    assert len(ids) == len(set(ids))


@pytest.mark.parametrize(("middle", "action"), [(".", "forward"), ('"', "eat"), ("o", "play")])
def test_conflicts_have_one_winner_drawn_fairly(middle, action):
    world = draw(".v..", f">{middle}<.", ".^..", "....", replicas=2000, brain=ak.RandomBrain())
    everyone(world, action)
    won = world.populations["creature"].members.success.reshape(2000, 4)
    assert (won.sum(axis=1) == 1).all()
    assert stats.chisquare(won.sum(axis=0)).pvalue > 0.001


def test_conflicts_between_populations_are_fair():
    world = ak.GridWorld((4, 3), seed=1, replicas=1000)
    for name, x, heading in [("west", 0, 1), ("east", 2, 3)]:
        brain = ak.ScriptedBrain([ak.Reflex("forward")])
        group = world.populate(garden.Grazer(), at=[(x, 0)], name=name, brain=brain)
        world.space.face(group.members, heading)
    world.step()
    west, east = (group.members.success for group in world.populations.values())
    assert (west != east).all()
    assert stats.binomtest(int(west.sum()), 1000).pvalue > 0.001


def test_all_who_bite_one_rock_are_hurt():
    world = draw(">#<", "...", "...")
    everyone(world, "eat")
    assert [creature.reward for creature in world.creatures] == [-30, -30]


def test_grass_regrows_evenly_on_free_cells():
    world = draw('>"#', "...", "..o", replicas=3000, brain=ak.RandomBrain())
    everyone(world, "eat")
    places = Counter(map(tuple, world.objects["grass"].members.position.T.tolist()))
    assert set(places) == {(1, 0), (0, 1), (1, 1), (2, 1), (0, 2), (1, 2)}
    assert stats.chisquare(list(places.values())).pvalue > 0.001


def test_replicas_never_touch():
    world = ak.GridWorld((3, 3), seed=1, replicas=3)
    world.scatter(garden.Grass(), count=7, replica=1)
    tally = world.populate(garden.Grazer(life=ak.Replace()), count=1).tally
    world.run(700)
    check_grid(world)
    assert tally.count(target="creature").tolist() == [0, 0, 0]
    assert (tally.count(target="grass") > 0).tolist() == [False, True, False]
    assert tally.deaths[[0, 2]].tolist() == [2, 2]
    assert set(world.objects["grass"].members.replica) == {1}


def test_action_table_splits_the_counts():
    world = garden.Garden(size=8, creatures=9, replicas=2).build(3).run(50)
    table = world.action_table()
    assert sum(row.times for row in table) == sum(world.action_counts.values()) == 900
    assert sum(row.times for row in table if row.replica == 1) == 450
    assert not any(row.success for row in table if (row.action, row.target) == ("eat", "dirt"))
    assert world.action_counts["left:dirt"] > 0
    with pytest.raises(KeyError, match="Did you mean 'eat:rock'"):
        world.action_counts["eat:rok"]


def test_walls_are_seen_and_block():
    world = draw("^..", "...", "...", wrap=False)
    everyone(world, "forward")
    assert picture(world) == ("^..", "...", "...")
    assert world.creature(0).brain.activations["Vision"]["wall"] == 2
    assert world.action_counts["forward:wall"] == 1


def test_objects_that_are_not_solid_lie_underfoot():
    things = {"m": Moss(wait=3)}
    body = garden.Grazer().with_parts(ak.Eat(aim=ak.Underfoot()))
    world = draw(">m.", "...", "...", things=things, body=body)
    everyone(world, "forward")
    everyone(world, "forward")
    assert picture(world, things) == (".m>", "...", "...")
    for action in ["left", "left", "forward", "eat"]:
        everyone(world, action)
        check_grid(world)
    assert world.creature(0).reward == 5
    back = []
    for _ in range(4):
        back.append(len(world.objects["moss"]))
        everyone(world, "left")
    assert back == [0, 0, 0, 1]


def test_a_respawn_waits_while_the_grid_is_full():
    things = {"m": Moss(wait=1), "#": garden.Rock()}
    world = draw(">m#", "###", "###", things=things)
    everyone(world, "eat")
    world.scatter(garden.Rock(), count=1)
    world.run(5)
    assert len(world.objects["moss"]) == 0
    world.objects["rock"].members[:1].remove()
    world.step()
    assert len(world.objects["moss"]) == 1
    check_grid(world)


def test_garden_body_lives_on_a_hexagonal_world():
    @attrs.frozen(eq=False)
    class Hex(ak.CellWorld):
        side: int

        def coordinates(self, cells):
            return np.stack([cells % self.side, cells // self.side])

        def neighbours(self):
            q, r = self.coordinates(np.arange(self.side**2))
            steps = [(1, 0), (0, 1), (-1, 1), (-1, 0), (0, -1), (1, -1)]
            cells = [(q + a) % self.side + (r + b) % self.side * self.side for a, b in steps]
            return np.stack(cells, axis=1)

    world = Hex(6, seed=1)
    world.scatter(garden.Grass(), at=[(2, 3), (3, 1)])
    world.space.face(world.populate(garden.Grazer(), at=[(2, 2)]).members, 0)
    everyone(world, "left")
    assert world.creature(0).brain.activations["Vision"]["grass"] == 1
    assert world.creature(0).heading == 5
    check_grid(world.run(100))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda w: w.scatter(Moss(), count=7), "only 6 of the 9"),
        (lambda w: w.populate(garden.Grazer(), count=7, name="b"), "no room"),
        (lambda w: w.scatter(Moss(), at=[(1, 1), (0, 0)]), r"\(0, 0\) is taken"),
        (lambda w: w.scatter(Moss(), at=[(3, 0)]), r"no cell at \(3, 0\)"),
        (lambda w: w.scatter(Moss(), at=[(1, 1), (1, 1)]), "twice"),
        (lambda w: w.scatter(Moss(), at=(1, 1)), "list of"),
        (lambda w: w.scatter(Moss()), "exactly one"),
        (lambda w: w.scatter(Moss(), count=-1), "count must be"),
        (lambda w: w.scatter(Moss, count=1), r"write Moss\(\)"),
        (lambda w: w.scatter(Moss(), count=1, name="a.b"), "cannot name"),
        (lambda w: w.scatter(Moss(), count=1, name="dirt"), "already"),
        (lambda w: w.scatter(garden.Grass(food=1), count=1), "its own name="),
        (lambda w: w.populate(garden.Grazer(), count=1, learners=[]), "already has"),
        (
            lambda w: w.populate(ak.Creature(actions=[ak.Eat(), ak.Play()]), count=1, name="b"),
            "no default genome",
        ),
        (lambda w: w.run(-1), "ticks must be"),
    ],
)
def test_a_refusal_changes_nothing(change, message):
    world = draw('>"#', "...", "...")
    before = world.fingerprint()
    with pytest.raises(ak.SetupError, match=message):
        change(world)
    assert world.fingerprint() == before
    assert world.run(3).tick == 3


def test_the_grid_can_be_filled_exactly():
    world = ak.GridWorld((20, 20), seed=1, replicas=3)
    world.scatter(garden.Grass(), density=0.99)
    world.populate(garden.Grazer(), count=2)
    world.populate(garden.Grazer(), count=2)
    assert world.space.room().tolist() == [0, 0, 0]
    check_grid(world.run(20))


def test_one_class_can_be_two_kinds():
    world = ak.GridWorld((5, 5), seed=1)
    world.scatter(garden.Grass(food=5), at=[(1, 0)], name="thin")
    world.scatter(garden.Grass(food=9), at=[(1, 2)], name="lush")
    world.space.face(world.populate(garden.Grazer(), at=[(0, 0), (0, 2)]).members, 1)
    everyone(world, "eat")
    assert [creature.reward for creature in world.creatures] == [5, 9]


def test_a_kind_added_after_the_creatures_gets_a_neuron():
    world = draw(">..", "...", "...")
    creature = world.creature(0)
    creature.satiation = 77
    before = dict(creature.brain.weights)
    world.declare(Moss())
    after = dict(creature.brain.weights)
    assert before.items() < after.items() and creature.satiation == 77
    assert after["Vision.moss->Action.eat"] == pytest.approx(
        before["Vision.rock->Action.eat"], abs=0.05
    )
    world.run(1).scatter(Moss(), count=2)
    with pytest.raises(ak.StateError, match="declare"):
        world.scatter(Moss(), count=1, name="late")


def test_the_seed_alone_fixes_a_run_in_any_process():
    code = "from alifekit.scenarios.garden import Garden; print(Garden(births='replace').build(5).run(400).fingerprint())"  # noqa: E501
    other = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    world = garden.Garden(births="replace").build(5)
    world.observe(ak.Observer())
    for _ in range(8):
        world.run(50).summary()
        assert world.creatures[0].brain.weights and world.objects["rock"].members.rng
    assert world.fingerprint() == other.stdout.strip()
    assert garden.Garden(births="replace").build(6).run(400).fingerprint() != world.fingerprint()


def test_a_drawn_seed_reproduces_the_run():
    world = garden.Garden().build().run(5)
    assert garden.Garden().build(world.seed).run(5).fingerprint() == world.fingerprint()


def test_the_fingerprint_sees_one_changed_value():
    world = garden.Garden().build(1)
    before = world.fingerprint()
    world.creatures[7].pain = 1
    assert world.fingerprint() != before


def test_ctrl_c_takes_effect_between_ticks():
    @attrs.frozen
    class Alarm(ak.ObjectType):
        def update(self, batch):
            if self.world.tick == self.rings:
                signal.raise_signal(signal.SIGINT)

        rings: int = 4

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        world = draw(">a.", "...", "...", things={"a": Alarm()})
        with pytest.raises(KeyboardInterrupt):
            world.run(100)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert world.tick == 5
    calm = draw(">a.", "...", "...", things={"a": Alarm(-1)})
    assert world.run(5).fingerprint() == calm.run(10).fingerprint()


def test_objects_are_totalled_by_replica():
    @attrs.frozen
    class Willow(ak.ObjectType):
        tannin = ak.Column(2.0)

    world = ak.GridWorld((8, 8), seed=1, replicas=3)
    willows = world.scatter(Willow(), count=4, replica=1)
    assert willows.total().tolist() == [0, 4, 0] and willows.total("tannin").tolist() == [0, 8, 0]
