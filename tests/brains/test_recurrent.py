"""Recurrent brains, Hebbian learning, imitation, and the scenario that uses them."""

import attrs
import numpy as np
import pytest
from helpers import example

import alifekit as ak
from alifekit import lab
from alifekit.scenarios.recurrent.organism import COMPASS, Food, Organism, Poison
from alifekit.scenarios.recurrent.setup import Recurrent

RULES = {
    "plain": lambda pre, post, weight: post * pre,
    "oja": lambda pre, post, weight: post * (pre - post * weight),
    "polyworld": lambda pre, post, weight: (post - 0.5) * (pre - 0.5),
}


@attrs.frozen
class Noise(ak.Sense):
    def labels(self, kinds):
        return "a", "b", "c"

    def sense(self, creatures):
        return self.rng.random((3, len(creatures)))


def jar(genomes, **mind):
    world = ak.GridWorld((8, 8), seed=1)
    body = ak.Creature(senses=[Noise()], actions=[ak.Interact("x"), ak.Interact("y")])
    world.populate(body, count=len(genomes), genome=genomes, **mind)
    return world


def dish(at, food=(), poison=(), body=None, **mind):
    world = ak.GridWorld((12, 12), directions=8, seed=1)
    world.scatter(Food(), at=food)
    world.scatter(Poison(), at=poison)
    world.populate(body or Organism(), at=at, **(mind or {"brain": ak.RandomBrain()}))
    return world


@pytest.mark.parametrize("rule", [None, *RULES])
def test_a_mixed_batch_equals_each_net_alone(rule):
    rng = np.random.default_rng(0)
    genomes = [ak.DirectGenome.random(rng, size, 0.4) for size in (6, 7, 9, 12, 12)]
    genomes.append(ak.DirectGenome("000000 000000 000000 000001 000000 000000"))  # Only a bias.
    world = jar(genomes, learners=[ak.Hebbian(rule, 0.1, 1.5)] if rule else [])
    weights = [genome.bits[:, 4:] * 1.0 for genome in genomes]
    states = [np.zeros(genome.limit - 4) for genome in genomes]
    for _ in range(30):
        inputs = ak.collect(world, 1).inputs["noise"]
        for n, creature in enumerate(world.creatures):
            pre = np.r_[inputs[:, n], 1, states[n]]
            states[n] = 1 / (1 + np.exp(-pre @ weights[n]))
            if rule:
                change = 0.1 * RULES[rule](pre[:, None], states[n], weights[n])
                weights[n] = (weights[n] + change * genomes[n].bits[:, 4:]).clip(-1.5, 1.5)
            found, size = creature.brain, genomes[n].limit
            assert [*found.activations["Action"].values()] == pytest.approx(states[n][:2], abs=1e-5)
            assert found.matrix[:size, 4:size] == pytest.approx(weights[n], abs=1e-5)
    assert world.creatures[-1].action == "y"


def test_the_polyworld_reference():
    @attrs.frozen
    class Fixed(ak.Lobe):
        level: float

        def activate(self, inputs, previous):
            return np.full_like(inputs, self.level)

    lobes = [ak.LobePlan("A", Fixed(0.8), size=1), ak.LobePlan("Action", Fixed(0.9))]
    brain = ak.NetworkBrain(lobes, [ak.ConnectionPlan("A", "Action", 1, 1)])
    world = jar([ak.StrandGenome()], brain=brain, learners=[ak.Hebbian("polyworld", 0.1)])
    assert world.run(1).creatures[0].brain.weights["A.0->Action.x"] == pytest.approx(1.012)


def test_a_self_exciting_neuron_stays_finite():
    genome = ak.DirectGenome("000000 000000 000000 000010 000010 000000")
    brain = jar([genome], learners=[ak.Hebbian("plain", 0.5)]).run(10_000).creatures[0].brain
    assert brain.weights["Action.x->Action.x"] == 4
    assert 0.99 < brain.activations["Action"]["x"] <= 1


def test_only_a_recurrent_net_evolves_a_memory():
    accuracy = example("memory")["accuracy"]
    assert accuracy(7, recurrent=True, generations=15) > 0.9
    assert accuracy(7, recurrent=False, generations=5) < 0.6


def test_vision_shows_the_nearest_thing_each_way():
    world = dish([(0, 0), (10, 10)], food=[(0, 10), (3, 0), (0, 5)], poison=[(1, 0)])
    samples = ak.collect(world, 1)
    labels = np.array(samples.layout.inputs["Vision"])
    seen = {"north food", "east poison", "northwest organism"}
    assert set(labels[samples.inputs["Vision"][:, 0] == 1]) == seen
    assert samples.inputs["Vision"][:, 0].sum() == 3


def test_every_action_costs_but_eating_food():
    world = dish([(0, 0)], food=[(1, 1)], poison=[(1, 2)])
    (one,), levels = world.creatures, []
    for action in ("eat", "southeast", "eat", "south", "eat", "mate"):
        world.step({one.id: action})
        levels.append(one.energy)
    assert levels == [99.5, 99, 109, 108.5, 98, 97.5]
    assert (one.position, one.net) == ((1, 2), 0)


def test_the_one_who_mates_pays_what_the_child_gets():
    world = dish([(0, 0), (1, 1)])
    world.step({0: "mate", 1: "eat"})
    assert [creature.energy for creature in world.creatures] == [49.5, 99.5, 50]
    assert world.creature(2).parents == (0, 1)


def test_a_child_follows_a_parent_who_died_before_its_birth():
    genome = ak.DirectGenome(np.ones((38, 38)), rate=0)
    learners = [ak.Imitation(childhood=5), ak.Hebbian("plain", 0.01)]
    world = dish([(0, 0), (1, 1)], genome=genome, learners=learners)
    mother = world.creature(0)
    learned = dict.fromkeys(mother.brain.weights, 0.0) | {"Bias.0->Action.west": 3.0}
    mother.brain.load(attrs.evolve(mother.brain.export(), contents=learned))
    mother.age = 999
    world.step({0: "mate", 1: "eat"})
    child = world.creature(2)
    assert not mother.alive
    assert [world.run(1) and child.action for _ in range(5)] == ["west"] * 5
    assert child.brain.activations["Action"]["west"] == 1
    weights = child.brain.weights
    assert weights["Bias.0->Action.west"] > 1 > weights["Bias.0->Action.east"]
    assert world.run(1) and child.brain.activations["Action"]["east"] > 0


def test_a_saved_brain_can_teach():
    bits = np.zeros((38, 38))
    bits[27, 31] = 1
    saved = dish([(0, 0)], genome=ak.DirectGenome(bits)).creatures[0].brain.export()
    world = dish([(0, 0)], genome=ak.DirectGenome(bits * 0), learners=[ak.Imitation(saved, 3)])
    assert [world.run(1).creatures[0].action for _ in range(4)] == ["east"] * 3 + ["eat"]


def test_clamping_teaches():
    child, twin, commonest = example("imitation")["agreement"](200, count=40)
    assert lab.mean_interval(child - twin)[1] > 0
    assert lab.mean_interval(child - commonest)[1] > 0


@pytest.mark.parametrize(("way", "place"), [("east", (7, 5)), ("southwest", (2, 8))])
def test_what_a_shared_net_knows_holds_for_every_direction(way, place):
    bits = np.zeros((10, 10))
    bits[3, 8] = 1  # From seeing food to going.
    brain = ak.SharedBrain(directions=COMPASS)
    world = dish([(5, 5)], [place], genome=ak.DirectGenome(bits), brain=brain).run(1)
    (one,) = world.creatures
    assert (one.action, [*one.brain.weights]) == (way, ["Vision.food->Action.go"])
    assert one.brain.activations["Vision"]["food"] == 1
    assert way in one.brain.describe()["note"]


@pytest.mark.parametrize("shared", [False, True])
def test_a_local_rule_learns_as_the_built_in_one(shared):
    class Oja(ak.LocalRule):
        def delta(self, syn):
            return 0.001 * syn.post * (syn.pre - syn.post * syn.weight)

    genome = ak.DirectGenome.random(np.random.default_rng(1), 40, 0.1)
    brain = ak.SharedBrain(directions=COMPASS) if shared else None
    ours, theirs = (
        dish([(5, 5)], [(5, 3)], genome=genome, brain=brain, learners=[rule]).run(3)
        for rule in (ak.Hebbian(), Oja())
    )
    matrix = ours.creatures[0].brain.matrix
    assert matrix == pytest.approx(theirs.creatures[0].brain.matrix, abs=1e-5)
    assert len(np.unique(matrix)) > 10


@pytest.mark.parametrize(
    "options",
    [{"childhood": 20}, {"encoding": "grammar", "vision": "shared"}, {"encoding": "cellular"}],
    ids=str,
)
def test_resuming_and_moving_a_brain(options, tmp_path):
    world = Recurrent(size=12, organisms=12, **options).build(1)
    world.set({"organism.life.max_age": 30})
    world.creatures[0].age = world.creatures[1].age = -15
    world.run(40).save(tmp_path / "w.alife")
    assert world.summary()["restocked"] > 0
    assert ak.load(tmp_path / "w.alife").run(10).fingerprint() == world.run(10).fingerprint()
    first, last = world.creatures[0].brain, world.creatures[-1].brain
    first.save(tmp_path / "b.json")
    last.load(tmp_path / "b.json")
    assert (first.matrix == last.matrix).all()
    graph = last.describe()
    drawn = sum(len(lobe["neurons"]) for lobe in graph["lobes"])
    assert len(graph["synapses"]) == len(last.weights)
    assert all(max(synapse[:2]) < drawn for synapse in graph["synapses"])


def test_restocking_keeps_to_each_replica_and_ends():
    scenario = Recurrent(size=8, organisms=4, replicas=3, brain="random", restock_until=3)
    world = scenario.build(1)
    world.set({"organism.dowry": 999})
    group = world.populations["organism"]
    group.members[np.r_[0:3, 4:8]].kill()
    assert world.run(1) and group.total().tolist() == [4, 4, 4]
    assert world.measures()["restocked"].tolist() == [3, 4, 0]
    assert {one.parents for one in group if one.replica == 0} == {(), (3, 3)}
    world.run(2).creatures[0].kill()
    assert len(world.run(1).creatures) == 11


@pytest.mark.slow(engine="auto")
def test_the_direct_encoding_evolves_past_a_random_walker():
    run = ak.evolve(Recurrent(size=24), 15, seed=11)
    assert run.mean_fitness[-1] / 200 > 0.03 > 5 * abs(run.mean_fitness[0]) / 200


def test_a_teacher_that_overflows_kills_no_pupil_and_survives_a_new_brain():
    saved = dish([(0, 0)], genome=ak.ProgramGenome("RANDOM")).creatures[0].brain.export()
    genome = ak.DirectGenome(np.zeros((38, 38)))
    assert dish([(0, 0)], genome=genome, learners=[ak.Imitation(saved)]).run(5).creatures
    world = dish([(0, 0), (1, 1)], genome=genome, learners=[ak.Imitation()])
    world.step({0: "mate"})
    child = world.creature(2)
    child.brain.load(child.brain.export())
    assert world.run(1) and child.brain.activations["Action"]["north"] == -1
