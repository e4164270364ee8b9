"""What a program changes in its plugins and observers reaches both engines alike."""

from unittest import mock

import attrs
import pytest
from engines import assert_ran, in_python, tasks

import alifekit as ak
from alifekit.scenarios import garden

pytestmark = pytest.mark.usefixtures("unchecked")
ENGINES = "numpy", "compiled"


def meadow(thing, body=None):
    world = ak.GridWorld((12, 12), seed=1)
    world.scatter(thing, count=30, name="berry")
    world.populate(body or garden.Grazer(), count=12, name="creature")
    return world


def plain_berry():
    class Berry(ak.ObjectType):
        food = 30.0

        def on_eat(self, event):
            event.actors.satiation += self.food
            event.targets.respawn()

    return Berry


def frozen_berry():
    return attrs.make_class(
        "Berry", {"food": attrs.field(default=30.0)}, (plain_berry(),), frozen=True, slots=True
    )


def sweet_grass():
    """Only the library's own hook reads its `food`."""
    return type("Sweet", (garden.Grass,), {})


def poison(self, event):
    event.actors.pain += 40


EDITS = {
    "on the instance": (plain_berry, lambda berry: setattr(berry, "food", -30.0)),
    "on the class": (plain_berry, lambda berry: setattr(type(berry), "food", -30.0)),
    "past a freeze": (frozen_berry, lambda berry: object.__setattr__(berry, "food", -30.0)),
    "for an inherited hook": (sweet_grass, lambda berry: object.__setattr__(berry, "food", -30.0)),
    "over a parameter": (sweet_grass, lambda berry: setattr(type(berry), "food", -30.0)),
    "of its class": (
        plain_berry,
        lambda berry: setattr(berry, "__class__", type("Sour", (type(berry),), {"food": -30.0})),
    ),
    "in a function": (
        plain_berry,
        lambda berry: setattr(type(berry).on_eat, "__code__", poison.__code__),
    ),
}


@pytest.mark.parametrize("by", ["script", "process", "observer"])
@pytest.mark.parametrize("how", EDITS)
def test_a_value_that_changes(how, by):
    make, edit = EDITS[how]

    def winter(world):
        if world.tick == 100:
            edit(world.objects["berry"].plugin)

    def run(engine, edited=True):
        world, observer = meadow(make()()), ak.Observer()
        if by == "process":
            hook = lambda _, world: edited and winter(world)  # noqa: E731
            world.add_process(type("Winter", (ak.Process,), {"run": hook})())
        if by == "observer" and edited:
            observer.ticked = winter
            world.observe(observer)
        world.run(100, engine=engine)
        if by == "script" and edited:
            winter(world)
        return world.run(60, engine=engine)

    world = run("compiled")
    assert world.fingerprint() == run("numpy").fingerprint() != run("numpy", False).fingerprint()
    left = [line for line in in_python(world) if "reads __class__" not in line]
    assert all(line.startswith("act creature.eat on berry") for line in left)
    assert_ran(world)


def test_a_counter_on_one_plugin_keeps_no_other_from_compiling():
    class Busy(plain_berry()):
        def update(self, berries):
            self.rate = getattr(self, "rate", 0) + 1  # The learner has a `rate` too.

    world = meadow(Busy()).run(50, engine="compiled")
    assert [line.split()[0] for line in in_python(world)] == ["update"], in_python(world)
    assert world.objects["berry"].plugin.rate == 50 and tasks(world, "learn")[0].compiled == 49


@pytest.mark.parametrize("hook", ["failed", "acted", "update", "died"])
def test_a_hook_that_a_class_gains_between_two_runs(hook):
    def run(engine):
        class Body(garden.Grazer):
            marks = ak.Column(0, tallied=True)

        def mark(self, creatures):
            creatures.marks += 1

        world = meadow(garden.Rock(), Body()).run(50, engine=engine)
        setattr(Body, hook, mark)
        world.step()
        world.creatures[0].kill()
        return world.run(50, engine=engine)

    ours, theirs = run("compiled"), run("numpy")
    assert ours.fingerprint() == theirs.fingerprint()
    assert ours.populations["creature"].total("marks") > 0 and in_python(ours) == []


@pytest.mark.parametrize(
    ("owner", "name", "value"),
    [
        (garden.Grass, "on_eat", poison),
        (ak.QLearning, "_update", lambda self, step: None),
        (ak.CellSpace, "move", lambda self, who, cells, claimed: cells < 0),
    ],
)
def test_a_mock_on_a_built_in_class_comes_and_goes(owner, name, value):
    def run(engine, patched=True):
        world = garden.Garden().build(1).run(40, engine=engine)
        with mock.patch.object(owner, name, value if patched else getattr(owner, name)):
            world.run(40, engine=engine)
        return world.run(40, engine=engine)

    world = run("compiled")
    assert world.fingerprint() == run("numpy").fingerprint() != run("numpy", False).fingerprint()
    assert_ran(world)


def test_a_mock_on_a_helper_that_is_called():
    @attrs.frozen
    class Curve:
        def __call__(self, level):
            return level * 0.01

    class Body(garden.Grazer):
        def acted(self, creatures):
            creatures.pain += curve(creatures.satiation)

    def run(engine):
        world = meadow(garden.Rock(), Body()).run(20, engine=engine)
        with mock.patch.object(Curve, "__call__", lambda self, level: level * 0.02):
            return world.run(20, engine=engine).fingerprint()

    curve = Curve()
    assert run("compiled") == run("numpy")


def test_a_plain_observer_that_mocks_a_learner():
    def run(engine):
        world, observer = garden.Garden().build(1), ak.Observer()
        patch = mock.patch.object(ak.QLearning, "_update", lambda self, step: None)
        observer.ticked = lambda world: world.tick == 20 and patch.start()
        world.observe(observer)
        try:
            return world.run(40, engine=engine).fingerprint()
        finally:
            patch.stop()

    assert run("compiled") == run("numpy")


@pytest.mark.parametrize("as_property", [False, True])
def test_a_process_whose_period_changes(as_property):
    class Storm(ak.Process):
        every = property(lambda self: 7 if self.world.tick > 50 else 40) if as_property else 40

        def run(self, world):
            ticks.append(world.tick)
            if not as_property:
                self.every = int(self.rng.integers(5, 30))

    runs = []
    for engine in ENGINES:
        ticks, world = [], meadow(garden.Grass(), garden.Grazer(life=ak.Replace()))
        world.add_process(Storm())
        world.run(200, engine=engine)
        runs.append(ticks)
    assert runs[0] == runs[1] and len(runs[0]) > 10


class Seldom(ak.Observer):
    def ticked(self, world):
        pass

    def next_tick_needed(self, world):
        return world.tick + 1000


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("hook", ["ticked", "experienced"])
@pytest.mark.parametrize("base", [ak.Observer, Seldom])
@pytest.mark.parametrize("on_class", [False, True])
def test_an_observer_that_gains_a_callback_hears_every_tick(on_class, base, hook, engine):
    world, heard, observer = meadow(garden.Rock()), [], type("Mine", (base,), {})()
    world.observe(observer)
    world.run(20, engine=engine)
    setattr(type(observer) if on_class else observer, hook, lambda *_: heard.append(world.tick))
    world.run(100, engine=engine)
    assert len(heard) == len(set(heard)) == 100


@pytest.mark.parametrize("engine", ENGINES)
def test_an_observer_may_ask_for_the_tick_of_a_death(engine):
    class Mourner(ak.Observer):
        def __init__(self):
            self.deaths, self.mourned = [], []

        def died(self, creatures):
            self.deaths.append(world.tick + 1)

        def ticked(self, world):
            self.mourned += [world.tick] * (self.deaths != self.mourned)

        def next_tick_needed(self, world):
            return world.tick + (1 if self.deaths != self.mourned else 10**6)

    world = garden.Garden(brain="random", births="replace").build(1)
    world.observe(mourner := Mourner())
    world.run(900, engine=engine)
    assert len(mourner.deaths) > 5 and mourner.mourned == mourner.deaths
