"""A primitive's NumPy body and its loop give the same bits, with no check to help them."""

import gc
from types import ModuleType

import attrs
import engines
import numpy as np
import pytest
from engines import in_python, tasks

import alifekit as ak
from alifekit.compiler.codegen import llvm, loops, native, sources
from alifekit.core import primitives
from alifekit.scenarios import bacteria, foragers, garden, recurrent, trail

pytestmark = pytest.mark.usefixtures("unchecked")


def agree(make, ticks, **options):
    """Also runs the loops in Python for a while, where every index is checked."""
    with primitives.uncompiled_loops():
        looped = make().run(min(ticks, 12), engine="numpy")
    assert looped.fingerprint() == make().run(looped.tick, engine="numpy").fingerprint()
    return engines.agree(make, ticks, **options)


@pytest.mark.parametrize(
    "settings",
    [
        {"wrap": False, "signed": True, "reach": 6},
        {"bacteria": 1, "food": 0},
        {"bacteria": 300, "food": 400, "sight": 7, "reach": 2},  # So that there are bins.
        {"bacteria": 70, "food": 90, "sight": 9, "wrap": False, "replicas": 3, "reach": 3},
        {"bacteria": 2, "food": 1, "replicas": 40, "size": 9},
    ],
    ids=str,
)
def test_planes(settings):
    assert in_python(agree(lambda: bacteria.Bacteria(**settings).build(3), 60)) == []


def test_ties_on_a_plane_are_left_to_python():
    scenario = bacteria.Bacteria(brain="straight", wrap=False, size=5)  # All end in the corners.
    assert in_python(agree(lambda: scenario.build(3), 60, falling_back=["sense", "aim"])) == []


def test_objects_on_a_long_plane_that_wait_or_never_return():
    @attrs.frozen
    class Crumb(ak.ObjectType):
        def on_eat(self, event):
            event.targets.respawn(after=self.rng.integers(5, size=len(event)))

    @attrs.frozen
    class Flake(ak.ObjectType):
        def update(self, flakes):
            flakes[self.rng.random(len(flakes)) < 0.02].remove()

    def make():
        world = ak.PlaneWorld((3, 400), seed=1, replicas=2)
        world.scatter(Crumb(), count=30)
        world.scatter(Flake(), count=20)
        senses = [ak.Sight(("crumb", "flake"), 4)]
        body = ak.Creature(senses=senses, actions=[ak.Swim(ak.Within("crumb", 3))])
        world.populate(body, count=50, brain=ak.RandomBrain())
        return world

    world = agree(make, 120)
    assert in_python(world) == [] and len(world.objects["flake"]) < 10


@pytest.mark.parametrize("stack", [100, 3])
def test_programs_with_every_command(stack):
    def make():
        world = garden.Garden(brain="random").build(1)
        layout, rng = world.layout_for(garden.Grazer(), name="coded"), np.random.default_rng(1)
        genomes = [ak.ProgramGenome.random(layout, rng) for _ in range(70)]
        text = "(IF (MINUS RANDOM Vision.grass) (P2 (LOAD 2) left) (IF TOP eat forward))"
        genomes[::9] = [ak.ProgramGenome(text)] * 8
        brain = ak.ProgramBrain(stack=stack)
        world.populate(garden.Grazer(), count=70, genome=genomes, brain=brain, name="coded")
        return world

    world = agree(make, 90)
    assert in_python(world) == []
    assert ("stack overflow" in world.populations["coded"].tally.deaths_by_cause) == (stack == 3)


def test_classifiers():
    def make():
        world = garden.Garden(brain="random").build(1)
        world.populate(garden.Grazer(), count=70, brain=ak.ClassifierBrain(), name="ruled")
        return world

    assert in_python(agree(make, 90)) == []


@pytest.mark.parametrize("keeps_values", [False, True])
def test_shares_of_a_field(keeps_values):
    @attrs.frozen
    class Sip(ak.Action):
        name, aim, blind = "sip", ak.Underfoot(), True

        def perform(self, event):
            fields, actors = self.world.space.fields, event.actors
            wanted = self.rng.random(len(event))
            fields.give("water", actors[actors.age % 2 == 0], 0.3)
            if keeps_values:
                fields.take("water", actors, wanted, lambda who, got: self.drink(who, got - wanted))
            else:
                fields.take("water", actors, wanted, self.drink)

        def drink(self, creatures, got):
            creatures.satiation += got

    def make():
        world = ak.GridWorld((3, 3), seed=1, crowds=True)
        world.add_field("water", 2)
        for name in ("red", "blue"):
            body = garden.Grazer().with_parts(Sip())
            genome = ak.StrandGenome().with_genes(ak.TraitGene("satiation.fall", 0.2))
            world.populate(body, count=20, name=name, brain=ak.RandomBrain(), genome=genome)
        return world

    assert len(in_python(agree(make, 90))) == 2 * keeps_values


def test_moves_that_nobody_has_claimed():
    class Drifting(garden.Grazer):
        def acted(self, creatures):
            space = self.world.space
            space.move(creatures, space.neighbour(creatures.cell, creatures.id % 4))

    def make():
        world = ak.GridWorld((6, 6), seed=1, replicas=2)
        world.populate(Drifting(), count=14, brain=ak.RandomBrain())
        return world

    assert in_python(agree(make, 90)) == []


def test_mates_out_of_reach():
    def make():
        world = ak.GridWorld((20, 20), seed=1)
        life = ak.Mating(maturity=0, threshold=0, cost=0, reach=2)
        world.populate(garden.Grazer(life=life), at=[(0, 0), (9, 9)], brain=ak.RandomBrain())
        return world

    assert tasks(agree(make, 60), "breed")[0].compiled > 40


def test_many_ants():
    assert in_python(agree(lambda: trail.Trail(replicas=70, strains=70).build(1), 90)) == []


@pytest.mark.parametrize(
    "settings", [{"rule": "plain", "rate": 0.5}, {"rule": "polyworld", "organisms": 1}], ids=str
)
def test_large_hebbian_brains(settings):
    assert in_python(agree(lambda: recurrent.Recurrent(**settings).build(1), 30)) == []


def test_strides_in_a_throng():
    scenario = foragers.Foragers(brain="random", size=9, foragers=30, replicas=2)
    assert (
        in_python(agree(lambda: scenario.build(1), 60, falling_back=["act forager.attack"])) == []
    )


@pytest.mark.parametrize("looks_again", [False, True])
def test_targets_that_several_share_and_targets_of_the_own_kind(looks_again):
    @attrs.frozen
    class Bush(ak.ObjectType):
        exclusive = False
        berries = ak.Column(9.0)

        def on_eat(self, event):
            event.targets.berries -= 1
            if looks_again:
                event.actors.satiation += self.world.space.column_at(event.places, "berries")
            event.targets[event.targets.berries < 1].respawn()

    @attrs.frozen
    class Thief(garden.Grazer):
        exclusive = False

        def on_play(self, event):
            loot = event.targets.satiation / 10
            event.targets.satiation -= loot
            event.actors.satiation += loot

    def make():
        world = ak.GridWorld((6, 6), seed=1)
        world.scatter(Bush(), count=5)
        world.populate(Thief(life=ak.Replace()), count=14, brain=ak.RandomBrain())
        return world

    assert len(in_python(agree(make, 400))) == looks_again


@pytest.mark.parametrize("wrap", [True, False])
def test_two_crowds(wrap):
    @attrs.frozen
    class Greeter(garden.Grazer):
        met = ak.Column(0)

        def on_greet(self, event):
            event.actors.met += event.targets.id

        on_nod = on_greet

    def make():
        world = ak.GridWorld((6, 5), seed=1, crowds=True, replicas=2, wrap=wrap)
        world.scatter(garden.Grass(), count=4)
        world.scatter(garden.Rock(), count=2)
        greetings = ak.Interact("greet", ak.Companion()), ak.Interact("nod", ak.Companion(True))
        for name in ("red", "blue"):
            body = Greeter(life=ak.Replace()).with_parts(*greetings)
            world.populate(body, count=9, name=name, brain=ak.RandomBrain())
        return world

    world = agree(make, 400)
    assert in_python(world) == [] and world.populations["red"].members.met.any()


def test_an_action_that_also_writes_to_those_who_did_not_take_it():
    @attrs.frozen
    class Shout(ak.Action):
        name, aim = "shout", ak.Ahead()
        heard = ak.Column(0)

        def perform(self, event):
            event.actors.heard += 100
            self.stored("heard")[...] += 1

    def make():
        world = ak.GridWorld((9, 9), seed=1)
        world.populate(garden.Grazer().with_parts(Shout()), count=9, brain=ak.RandomBrain())
        return world

    assert in_python(agree(make, 60)) == []


def test_the_first_cause_of_death_stands():
    @attrs.frozen
    class Frail(garden.Grazer):
        def acted(self, creatures):
            luck = self.rng.random(len(creatures))
            creatures[luck < 0.01].kill("lightning")
            creatures[luck < 0.03].kill("fright")

    def make():
        world = ak.GridWorld((9, 9), seed=1)
        world.populate(Frail(life=ak.Replace()), count=20)
        return world

    world = agree(make, 150)
    assert in_python(world) == []
    assert world.populations["creature"].tally.deaths_by_cause.keys() == {"lightning", "fright"}


@pytest.mark.parametrize("wrap", [True, False])
def test_a_scent_that_spreads(wrap):
    def make():
        world = ak.GridWorld((7, 5), seed=1, wrap=wrap, replicas=2)
        world.scatter(garden.Grass(), count=4)
        world.scatter(garden.Rock(), count=5)
        world.add_process(ak.Scent("grassy", "grass"))
        world.populate(garden.Grazer(), count=5, brain=ak.RandomBrain())
        return world

    assert in_python(agree(make, 60)) == []


def test_a_world_so_large_that_its_cells_are_looked_up_by_a_loop():
    assert in_python(agree(lambda: garden.Garden(size=140, creatures=300).build(1), 30)) == []


def test_pushes():
    def make():
        world = ak.GridWorld((7, 5), seed=1, replicas=3)
        world.scatter(garden.Grass(), count=1)
        world.scatter(garden.Rock(), count=5)
        world.add_process(ak.Push(0.5))
        world.populate(garden.Grazer(), count=5, brain=ak.RandomBrain())
        return world

    assert in_python(agree(make, 60)) == []


def test_a_third_party_adds_a_primitive_and_a_space():
    @ak.loop(results={"ranks": int})
    def rank_loop(values, ranks):
        for one in range(len(values)):
            ranks[one] = 0
            for other in range(len(values)):
                ranks[one] += values[other] < values[one]

    @ak.primitive(rank_loop)
    def ranks(values):
        return np.sort(values).searchsorted(values)

    class Tilted(ak.GridWorld):
        def height(self, creatures):
            return creatures.cell % 3

    class Proud(garden.Grazer):
        rank = ak.Column(0)

        def acted(self, creatures):
            fed = creatures[creatures.id % 3 > 0]
            fed.rank += ranks(fed.satiation + self.rng.random(len(fed)))

    def make():
        world = Tilted((7, 7), seed=1)
        world.populate(Proud(life=ak.Replace()), count=12, brain=ak.RandomBrain())
        return world

    world = agree(make, 60)
    assert in_python(world) == [] and world.populations["creature"].members.rank.any()


def test_a_loop_whose_index_is_out_of_range_does_no_harm():
    @ak.loop(results={"found": float})
    def beyond(values, found):
        for one in range(len(values)):
            found[one] = values[one + 10**9]

    root = ak.primitive(beyond)(lambda values: np.sqrt(values))

    class Careless(garden.Grazer):
        def acted(self, creatures):
            creatures.pain = root(creatures.satiation)

    def make():
        world = ak.GridWorld((7, 7), seed=1)
        world.populate(Careless(), count=5)
        return world

    with pytest.raises(IndexError), primitives.uncompiled_loops():
        make().run(1, engine="numpy")
    assert "its loop beyond used an index out of range" in in_python(engines.agree(make, 20))[0]


GAIN = 2.0


def gained(value):
    return value * GAIN


@pytest.mark.parametrize("redefined", [False, True])
def test_a_loop_has_todays_constants_and_results_that_begin_at_zero(redefined, monkeypatch):
    def define():
        @ak.loop(results={"found": float})
        def scale(values, found):
            for one in range(len(values)):
                found[one] += gained(values[one])

        scaled = ak.primitive(scale)(lambda values: gained(values.astype(float)))

        class Tender(garden.Grazer):
            def acted(self, creatures):
                creatures.pain = scaled(creatures.satiation) / 100

        return Tender

    def make():
        world = ak.GridWorld((7, 7), seed=1)
        world.populate(body(), count=5)
        return world

    body = define()
    assert in_python(agree(make, 20)) == []
    monkeypatch.setitem(globals(), "GAIN", 3.0)
    body = define() if redefined else body
    assert in_python(agree(make, 20)) == []


@pytest.mark.parametrize("wrap", [lambda x: (np.array([x]),), np.float32, lambda x: lambda: x])
def test_a_loops_hash_tells_constants_apart(wrap):
    def reading(constant):
        (module := ModuleType("settings")).VALUE = constant
        return lambda: module.VALUE

    assert len({sources.digest(reading(wrap(x))) for x in (1.0, 1.0, 1 + 2**-20)}) == 2


def scribbles(values, found):
    values[0] = 0


def returns(values, found):
    return found


def allocates(values, found):
    found[:] = np.zeros(len(values))


def sorts(values, found):
    found[:] = np.argsort(values)


def asks_for_more(values, factor, found):
    pass


@pytest.mark.parametrize("function", [scribbles, returns, allocates, sorts, asks_for_more])
def test_a_loop_that_breaks_a_rule_is_named_and_not_run(function):
    root = ak.primitive(ak.loop(results={"found": float})(function))(np.sqrt)

    class Careless(garden.Grazer):
        def acted(self, creatures):
            creatures.pain = root(creatures.satiation)

    def make():
        world = ak.GridWorld((7, 7), seed=1)
        world.populate(Careless(), count=5)
        return world

    (line,) = in_python(engines.agree(make, 20))
    assert f"its loop {function.__name__}" in line


def test_a_loop_must_take_what_it_declares():
    with pytest.raises(ak.SetupError, match="then its results"):
        ak.loop(results={"out": int})(lambda values, found: None)
    with pytest.raises(ak.SetupError, match="a dtype and a number"):
        ak.loop(work={"found": float})(lambda values, found: None)


USED_BY = {
    "_auction": test_classifiers,
    "_clear_cells": test_classifiers,
    "_contest": test_moves_that_nobody_has_claimed,
    "_diffuse": lambda: test_a_scent_that_spreads(True),
    "_draw_companions": lambda: test_two_crowds(True),
    "_fail_losers": test_classifiers,
    "_find_a_pair": test_mates_out_of_reach,
    "_find_rows": lambda: test_targets_that_several_share_and_targets_of_the_own_kind(False),
    "_one_each": test_pushes,
    "_recount_loop": lambda: test_two_crowds(True),
    "_run_programs": lambda: test_programs_with_every_command(100),
    "_search": lambda: test_planes({}),
    "_share_loop": lambda: test_shares_of_a_field(False),
    "_strengthen": lambda: test_large_hebbian_brains({}),
    "_stride": test_strides_in_a_throng,
    "_sum_products": lambda: test_large_hebbian_brains({}),
    "_try_cells": test_classifiers,
}


def own_loops():
    found = (one for one in gc.get_objects() if type(one) is primitives.Loop)
    ours = (one for one in found if one.function.__module__.startswith("alifekit."))
    return {x.function.__name__: x for x in ours if ".compiler." not in x.function.__module__}


@pytest.mark.usefixtures("nothing_kept")
@pytest.mark.parametrize("name", USED_BY)
def test_these_tests_notice_a_loop_that_always_falls_back(name, monkeypatch):
    assert own_loops().keys() == USED_BY.keys()
    refusing = native.compiled(f"define i64 @loop() {{ ret i64 {llvm.FALL_BACK} }}")
    broken, real = own_loops()[name], loops.address_of
    monkeypatch.setattr(loops, "address_of", lambda x, y: refusing if x is broken else real(x, y))
    with pytest.raises((AssertionError, ak.PluginError), match=rf"compiled=0,|The loop {name}"):
        USED_BY[name]()
