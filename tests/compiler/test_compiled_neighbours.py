"""Neighbours and turns compile, and give the bits of NumPy."""

import attrs
import numpy as np
import pytest
from engines import agree_in_three_ways as agree, in_python

import alifekit as ak
from alifekit.scenarios import classics, garden

pytestmark = pytest.mark.usefixtures("unchecked")
GROWTH = "settle", "births", "update", "acted"  # These fall back while tables grow.


@attrs.frozen
class Mingle(ak.Action):
    """Uses every method of neighbours, and then moves."""

    in_turn: bool = False
    shape: str | None = None
    sight = ak.Column(0.0)
    mood = ak.Column(0.0)
    calls = ak.Column(0)

    def born(self, guests):
        guests.sight = self.rng.uniform(0, 4, len(guests))

    def perform(self, event):
        guests, space = event.actors, self.world.space
        near = space.neighbours(guests, guests.sight, shape=self.shape)
        close, best = near[near.distance < 2], near.best(near.other.sight, -near.distance)
        grass = space.neighbours(guests, 2, "grass", sample=True).count()
        spread = near.max(near.other.mood, 0.0) - near.min(near.other.mood, 0.0)
        guests.sight = (close.mean(close.other.mood) + best.sum(best.distance) + grass + spread) % 4
        close.draw().other.calls += 1
        near.match().other.mood += 0.3
        space.wander(guests)


WORLDS = {
    "walk": lambda: ak.GridWorld((9, 7), seed=1, wrap=False, replicas=2),
    "lines": lambda: ak.GridWorld((5, 4, 3), seed=2),
    "square": lambda: ak.GridWorld((7, 4), seed=3, directions=8, crowds=True, replicas=3),
    "graph": lambda: ak.GraphWorld([(x, x // 3) for x in range(1, 50)], seed=4, crowds=True),
    "plane": lambda: ak.PlaneWorld((14, 9), seed=5, replicas=2),
    "wide plane": lambda: ak.PlaneWorld((40, 12), seed=6, wrap=False),
}


@pytest.mark.parametrize("in_turn", [False, True])
@pytest.mark.parametrize("name", WORLDS)
def test_every_method(name, in_turn):
    def make():
        world, shape = WORLDS[name](), name if name in ("lines", "square") else None
        world.scatter(garden.Grass(), count=5)
        if "plane" not in name:
            world.scatter(garden.Rock(), count=4)
        world.populate(ak.Creature(actions=[Mingle(in_turn, shape)]), count=17)
        return world

    world = agree(make, 12)
    assert in_python(world) == [] and world.populations["creature"].members.calls.any()


@pytest.mark.parametrize(
    ("scenario", "ticks"),
    [
        (classics.WolfSheep(replicas=2), 12),
        (classics.Flocking(), 2),
        (classics.Schelling(), 2),
        (classics.Sugarscape(), 3),
        (classics.Sugarscape(order="once", replicas=2), 12),
        (classics.Dilemma(size=14), 12),
        (classics.Dilemma(size=7, order="turns", replicas=2), 4),
        (classics.Ethnocentrism(replicas=2), 60),
    ],
    ids=repr,
)
def test_the_classic_models(scenario, ticks):
    assert in_python(agree(lambda: scenario.build(1), ticks, falling_back=GROWTH)) == []


def test_a_choice_of_mates_compiles():
    @attrs.frozen
    class Choosy(ak.Mating):
        def accepts(self, choosers, suitors):
            return np.where(suitors.satiation > choosers.satiation - 40, 1.0, 0.3)

    def make():
        world = ak.GridWorld((20, 20), seed=1)
        world.scatter(garden.Grass(), density=0.05)
        world.populate(garden.Grazer(life=Choosy(maturity=5, threshold=60)), count=30)
        return world

    world = agree(make, 90, falling_back=GROWTH)
    assert in_python(world) == [] and world.summary()["births"] > 5
