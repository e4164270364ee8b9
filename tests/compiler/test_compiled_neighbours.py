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


@attrs.frozen(kw_only=True)
class Prey(ak.Creature):
    def on_bite(self, event):
        event.targets.kill()


@attrs.frozen
class Bite(ak.Interact):
    in_turn = True


@pytest.mark.parametrize(
    ("aim", "options", "hunters", "prey"),
    [
        (ak.Within("prey", 3), None, [(1, 1), (1, 1)], [(1, 2), (1, 3)]),
        (ak.Beside("prey"), {}, [(2, 3), (3, 2)], [(2, 2), (3, 3)]),
        (ak.Toward(1), {"crowds": True}, [(1, 1), (1, 1)], [(2, 1), (2, 1)]),
        (ak.Toward(1, kind="prey"), {"crowds": True}, [(1, 1)] * 3, [(2, 1), (2, 1)]),
        (ak.Companion(kind="prey"), {"crowds": True}, [(1, 1)] * 40, [(1, 1)] * 40),
    ],
)
def test_in_turn_nobody_aims_at_the_dead(aim, options, hunters, prey):
    def make():
        settings = {"seed": 1, "replicas": 20} | (options or {})
        world = (ak.PlaneWorld if options is None else ak.GridWorld)((6, 6), **settings)
        world.populate(Prey(), at=prey, name="prey")
        world.populate(ak.Creature(actions=[Bite("bite", aim)]), at=hunters)
        return world

    world = make().run(1, engine="compiled")
    assert world.action_counts["bite:prey"] == 20 * len(prey) and not world.populations["prey"]
    assert in_python(agree(make, 3, falling_back=["deaths"])) == []


def test_in_turn_the_sought_cannot_be_a_batch():
    class Look(ak.Action):
        in_turn = True

        def perform(self, event):
            self.world.space.neighbours(event.actors, 1, event.actors)

    (world := ak.GridWorld((6, 6), seed=1)).populate(ak.Creature(actions=[Look()]), count=3)
    with pytest.raises(ak.AlifeError, match="must be a name"):
        world.run(1, engine="compiled")


def test_samples_of_a_throng_and_a_write_that_is_not_the_end_of_an_addition():
    @attrs.frozen
    class Jostle(ak.Action):
        in_turn = True
        x = ak.Column(0.0)

        def perform(self, event):
            other = self.world.space.neighbours(event.actors, 1, sample=True).other
            x = other.x
            x += 1
            if self.overwrites:
                other.x = 5.0
            other.x = x

    for overwrites in (False, True):

        def make(jostle=type("Jostle", (Jostle,), {"overwrites": overwrites})()):  # noqa: B008
            world = ak.GridWorld((3, 3), seed=1, crowds=True)
            world.populate(ak.Creature(actions=[jostle]), at=[(0, 0)] * 40 + [(0, 1)] * 5)
            return world

        assert bool(in_python(agree(make, 3))) == overwrites
