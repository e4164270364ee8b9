"""A primitive's NumPy body and its loop give the same bits, with no check to help them."""

import gc

import attrs
import numpy as np
import pytest
from engines import agree_in_three_ways as agree, in_python, tasks
from heredity import meadow

import alifekit as ak
from alifekit.compiler.codegen import llvm, loops, native
from alifekit.core import primitives
from alifekit.scenarios import bacteria, classics, foragers, garden, habitats, recurrent, trail

pytestmark = pytest.mark.usefixtures("unchecked")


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

    assert tasks(agree(make, 60), "breed")[0].python <= 1


def test_many_ants():
    assert in_python(agree(lambda: trail.Trail(replicas=70, strains=70).build(1), 90)) == []


@pytest.mark.parametrize(
    "settings", [{"rule": "plain", "rate": 0.5}, {"rule": "polyworld", "organisms": 1}], ids=str
)
def test_large_hebbian_brains(settings):
    scenario = recurrent.Recurrent(**{"organisms": 9, **settings})
    assert in_python(agree(lambda: scenario.build(1), 30)) == []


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


def breeders():
    """Mating on a grid, with a pedigree, and genes of each sort."""
    panels = ak.Disorders(9, 0.1, lethality=0.1), ak.Polygenes("satiation.fall", 9, mean=0.2)

    def make():
        world, life = ak.GridWorld((9, 9), seed=1), ak.Mating(12, 3, threshold=0, cost=0)
        body = garden.Grazer(life=life)
        genome = garden.genome().with_genes(*panels, ak.TraitGene("q.rate", 0.2))
        world.populate(body, count=50, genome=genome).keep_pedigree()
        return world

    return agree(make, 120)


def generations():
    return agree(lambda: meadow((ak.TraitGene("size", 1),), life=ak.WrightFisher(5)), 30)


def restocked():
    """Networks without genomes, whose hidden lobe makes them large."""

    def make():
        world = ak.GridWorld((9, 9), seed=1)
        lobes = [ak.LobePlan("Vision"), ak.LobePlan("Hidden", size=40), ak.LobePlan("Action")]
        links = [ak.ConnectionPlan("Vision", "Hidden"), ak.ConnectionPlan("Hidden", "Action")]
        brain = ak.NetworkBrain(lobes=lobes, connections=links, varied=["Vision->Hidden"])
        life = ak.OldAge(3)
        world.populate(garden.Grazer(life=life), count=9, brain=brain, learners=[ak.QLearning()])
        world.add_process(ak.Restock("creature", 12))
        return world

    return agree(make, 90)


def swimmers():
    def make():
        world, life = ak.PlaneWorld((30, 30), seed=1), ak.Mating(maturity=0, cost=60, threshold=0)
        actions, drives = [ak.Swim(ak.Within("creature"))], [ak.Need("satiation", fall=0)]
        body = ak.Creature(actions=actions, drives=drives, life=life)
        world.populate(body, count=2, brain=ak.RandomBrain())
        return world

    return agree(make, 30)


def infected():
    def make():
        world = ak.GridWorld((5, 5), seed=1)
        body = ak.ChemicalCreature(chemistry="chemicals germ, start 1", actions=[ak.Forward()])
        world.populate(body, count=9, brain=ak.RandomBrain(), name="host")
        world.add_process(ak.Contagion("host", "germ"))
        return world

    return agree(make, 30)


def players():
    return agree(lambda: classics.Dilemma(size=4, order="turns").build(1), 9)


def listeners():
    def make():
        world = ak.GridWorld((7, 5), seed=1, wrap=False)
        world.scatter(garden.Rock(), count=5)
        world.populate(garden.Grazer().with_parts(ak.Call(), ak.Hearing(reach=4)), count=9)
        return world

    return agree(make, 30)


@pytest.mark.parametrize("run", [listeners, breeders, generations, restocked, swimmers, infected])
def test_the_loops_of_births_and_deaths(run):
    assert in_python(run()) == []


USED_BY = {
    "_auction": test_classifiers,
    "_clear_cells": test_classifiers,
    "_contest": test_moves_that_nobody_has_claimed,
    "_diffuse": lambda: test_a_scent_that_spreads(True),
    "_draw_companions": lambda: test_two_crowds(True),
    "_fail_losers": test_classifiers,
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
    **dict.fromkeys(["_try_beside", "_take_slots", "_breed_each", "_expect_none"], breeders),
    **dict.fromkeys(["_dominant", "_draw_weights", "_homozygous", "_summed"], breeders),
    **dict.fromkeys(["_enter", "_bury", "_check_room"], breeders),
    "_look_up": lambda: agree(lambda: habitats.Habitats().build(1), 700),
    **dict.fromkeys(["_check_sizes", "_sample", "_draw_each"], generations),
    **dict.fromkeys(["_choose", "_draw_defaults", "_set_each", "_add_last"], restocked),
    "_list_on_plane": swimmers,
    "_match": breeders,
    **dict.fromkeys(["_list_on_cells", "_reduce"], infected),
    **dict.fromkeys(["_spread", "_choose_best", "_line_up", "_draw"], players),
    "_note": lambda: agree(lambda: classics.Schelling().build(1), 2),
    "_find_seen": lambda: test_two_crowds(True),
    "_find_places": listeners,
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
