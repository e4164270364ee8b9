"""Each built-in learner, sense and process compiles."""

import attrs
import numpy as np
import pytest
from engines import agree, in_python

import alifekit as ak
from alifekit.scenarios import garden

pytestmark = pytest.mark.usefixtures("unchecked")

# Those that `test_every_scenario` covers.
IN_SCENARIOS = {
    *("arena-others", "arena-self", "arena-growth", "foragers-surroundings", "recurrent-here"),
    *("trail-food-ahead", "sight", "vision", "urges", "hebbian", "contagion"),
    "ethnocentrism-immigration",
}


@attrs.frozen
class Caller(garden.Grazer):
    call_sound = ak.Column(0.5)
    colour = ak.Column(1.0)


def meadow(*parts, processes=(), replicas=2, **options):
    world = ak.GridWorld((8, 8), seed=1, replicas=replicas)
    world.add_region("west", np.arange(8)[None].repeat(8, 0) < 4)
    world.add_region("east", np.arange(8)[None].repeat(8, 0) >= 4)
    world.add_field("water", 2)
    world.scatter(garden.Grass(), count=8)
    world.scatter(garden.Rock(), count=3)
    world.populate(Caller(life=ak.Replace()).with_parts(*parts), count=6, **options)
    for process in processes:
        world.add_process(process)
    return world


MODELS = {
    "bucket-brigade": lambda: meadow(brain=ak.ClassifierBrain()),
    "enac": lambda: meadow(learners=[ak.ENAC()]),
    "forgetting": lambda: meadow(learners=[ak.QLearning(), ak.Forgetting()]),
    "imitation": lambda: meadow(learners=[ak.Imitation(ak.RandomBrain())]),
    "q": lambda: meadow(learners=[ak.QLearning(trace=0.5)]),
    "acquaintance": lambda: meadow(ak.Acquaintance()),
    "appearance": lambda: meadow(ak.Appearance("colour")),
    "features": lambda: meadow(ak.Features("colour")),
    "hearing": lambda: meadow(ak.Hearing()),
    "kinship": lambda: meadow(ak.Kinship()),
    "probe": lambda: meadow(ak.Probe("Damp", "water")),
    "rays": lambda: meadow(ak.Rays()),
    "smell": lambda: meadow(ak.Smell("water")),
    "migration": lambda: meadow(processes=[ak.Migration("creature", 0.05, every=2)]),
    "regrowth": lambda: meadow(processes=[ak.Regrowth("water", 0.01, 3)]),
    "diffusion": lambda: meadow(processes=[ak.Diffusion("water", fade=0.01)]),
    "push": lambda: meadow(processes=[ak.Push()]),
    "restock": lambda: meadow(processes=[ak.Restock("creature", 2)]),
    "scent": lambda: meadow(processes=[ak.Scent("grassy", "grass")]),
    "seasons": lambda: meadow(processes=[ak.Seasons([{"grass.food": 31.0}], length=50)]),
}


def test_none_is_left_out():
    names = {name for one in (ak.Learner, ak.Sense, ak.Process) for name in ak.plugins(one)}
    assert names == IN_SCENARIOS | MODELS.keys()


@pytest.mark.parametrize("name", MODELS)
def test_a_built_in_plugin(name):
    assert in_python(agree(MODELS[name], 40, falling_back=["processes migration"])) == []


def rain(self, world):
    world.space.fields["water"][:] += 0.1 * (1 + np.sin(world.tick / 5))


def ageing(self, world):
    creatures = world.populations["creature"].members
    creatures[self.rng.random(len(creatures)) < 0.3].colour *= 0.9


def banishment(self, world):
    creatures = world.populations["creature"].members
    world.space.send(creatures[creatures.age % 7 == 0], 1)


@pytest.mark.parametrize("run", [rain, ageing, banishment])
@pytest.mark.parametrize("every", [1, 3])
def test_a_users_process(run, every):
    process = type("Weather", (ak.Process,), {"run": run, "every": every})
    assert in_python(agree(lambda: meadow(processes=[process()]), 40)) == []


def test_a_learner_that_reads_the_next_inputs():
    class Surprise(ak.Learner):
        total = ak.Column(0.0)

        def learn(self, experience):
            change = experience.next_inputs["Vision"] - experience.inputs["Vision"]
            self.stored("total")[...] += change[0]

    assert in_python(agree(lambda: meadow(learners=[Surprise()]), 40)) == []


def test_a_hook_that_reads_another_plugins_trait():
    class Thorn(ak.ObjectType):
        def on_eat(self, event):
            event.actors.pain += event.actors.traits["q.rate"]

    def make():
        genome = garden.Grazer().default_genome().with_genes(ak.TraitGene("q.rate", 0.5))
        (world := meadow(genome=genome)).scatter(Thorn(), count=9)
        return world

    assert in_python(agree(make, 40)) == []


def test_a_subclass_goes_on_where_its_base_has_nothing_to_do():
    class Counting(ak.Imitation):
        seen = ak.Column(0)

        def update(self, creatures):
            super().update(creatures)
            creatures.seen += 1

    learner = Counting(ak.RandomBrain(), childhood=5)
    assert in_python(agree(lambda: meadow(learners=[learner]), 40)) == []
