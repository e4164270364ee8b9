"""A world links the program of an earlier one if, and only if, a trace would give the same."""

from functools import cached_property

import attrs
import numpy as np
import pytest
from engines import agree, assert_ran
from helpers import CLASSICS

import alifekit as ak
from alifekit.compiler.runtime import program
from alifekit.scenarios import garden

pytestmark = pytest.mark.usefixtures("unchecked", "nothing_kept")
BONUS, TABLE = 1.0, np.array([1.0, 2, 3, 4], np.float32)


@pytest.fixture
def traces(monkeypatch):
    """Gets an entry whenever a world is traced."""
    found, real = [], program.Program._trace
    monkeypatch.setattr(program.Program, "_trace", lambda *x: (found.append(1), real(*x)))
    return found


@attrs.frozen
class Moody(garden.Grazer):
    gain: float = 1.0
    extra = 0.0
    mood = ak.Column(0.0)

    def acted(self, creatures):
        creatures.mood += self.gain * BONUS + self.extra + np.take(TABLE, creatures.heading)


def meadow(seed=1, size=9, count=8, wrap=True, replicas=1, food=30.0, body=None, **options):
    world = ak.GridWorld((size, size), seed=seed, wrap=wrap, replicas=replicas)
    world.scatter(garden.Grass(food=food), count=12)
    world.populate(body or Moody(life=ak.Replace()), count=count, **options)
    return world


@pytest.mark.parametrize(
    "name", [*sorted(ak.plugins(ak.Scenario).keys() - CLASSICS - {"composed"}), "flocking"]
)
def test_another_seed_and_a_resumed_world_are_not_traced(name, traces, tmp_path):
    ak.lookup(name)().build(1).run(2, engine="compiled")
    world = agree(lambda: ak.lookup(name)().build(2), 12, falling_back=["act", "processes"])
    world.save(tmp_path / "a.alife")
    assert len(traces) == 1
    ends = [ak.load(tmp_path / "a.alife").run(9, engine=x) for x in ("numpy", "compiled")]
    assert ends[0].fingerprint() == ends[1].fingerprint()


@pytest.mark.parametrize(
    "other",
    [
        {"size": 10},
        {"wrap": False},
        {"replicas": 2},
        {"food": 31.0},
        {"brain": ak.RandomBrain()},
        {"learners": [ak.QLearning(rate=0.5)]},
        {"body": Moody(gain=2.0, life=ak.Replace())},
    ],
    ids=lambda other: next(iter(other)),
)
def test_another_model_has_its_own_program(other, traces):
    for _ in range(2):
        agree(meadow, 30), agree(lambda: meadow(**other), 30)
    assert len(traces) == 2


@pytest.mark.parametrize("edit", ["global", "array", "attribute", "method", "helper"])
def test_what_has_changed_between_two_worlds_takes_effect(edit, monkeypatch):
    first = agree(meadow, 30).fingerprint()
    if edit == "global":
        monkeypatch.setitem(globals(), "BONUS", 2.0)
    elif edit == "array":
        TABLE[0] += 1
    elif edit == "attribute":
        monkeypatch.setattr(Moody, "extra", 3.0)
    elif edit == "method":
        monkeypatch.setattr(Moody, "acted", lambda self, creatures: None)
    else:
        monkeypatch.setattr(garden.Grass, "on_eat", lambda self, event: None)
    assert agree(meadow, 30).fingerprint() != first


def test_a_hook_that_reads_the_seed_sees_its_own():
    class Seeded(Moody):
        def acted(self, creatures):
            creatures.mood += self.world.seed

    for seed in (1, 2):
        agree(lambda seed=seed: meadow(seed, body=Seeded()), 9)


def test_a_cached_property_is_worked_out_in_its_turn():
    class Lazy(garden.Grazer):
        @cached_property
        def first_mean(self):
            return float(self.stored("satiation").mean())

        def acted(self, creatures):
            if self.world.tick > 3:
                creatures.pain += self.first_mean / 100

    for seed in (1, 2):
        world = meadow(seed, body=Lazy()).run(9 * (seed == 1), engine="numpy")
        twin = meadow(seed, body=Lazy()).run(world.tick + 9, engine="numpy")
        assert world.run(9, engine="compiled").fingerprint() == twin.fingerprint()


def test_an_action_that_works_on_other_kinds_has_its_own_program():
    class Bite(ak.Interact):
        def works_on(self, kind):
            return kind.name in edible and super().works_on(kind)

    edible, body = ["grass"], Moody().with_parts(Bite("eat", ak.Ahead()))
    first = agree(lambda: meadow(body=body), 60).fingerprint()
    edible.clear()
    assert agree(lambda: meadow(body=body), 60).fingerprint() != first


def test_worlds_that_share_a_program_take_turns(traces):
    worlds = [meadow(seed) for seed in range(3)]
    for _ in range(20):
        for world in worlds:
            world.run(3, engine="compiled")
    for seed, world in enumerate(worlds):
        assert world.fingerprint() == meadow(seed).run(60, engine="numpy").fingerprint()
        assert_ran(world)
    assert len(traces) == 1


def test_a_population_that_outgrows_its_vectors_gets_wider_ones(traces):
    def grow(world):
        if world.tick == 1:
            world.populations["creature"].add_founders(np.zeros(80, int))

    world = agree(lambda: meadow(size=15, count=3), 200, between=grow)
    assert len(world.populations["creature"]) > 63 and len(traces) == 2
