"""NEAT's genome and net."""

import attrs
import numpy as np
import pytest

import alifekit as ak
from alifekit.scenarios import arena, bacteria, foragers, garden, habitats, recurrent, trail
from alifekit.testing import check_plugin

A, B, BIAS, OUT = "Bits.a", "Bits.b", "Bias.0", "Out.out"
RESTLESS = ak.NeatRules(add_neuron=0.4, add_link=0.6, room=5)


@attrs.frozen
class Bits(ak.Sense):
    name: str = "Bits"

    def labels(self, kinds):
        return "a", "b"

    def sense(self, creatures):
        return np.stack([creatures.age % 2, creatures.age // 2 % 2])


@attrs.frozen
class Answer(ak.Action):
    aim = ak.Underfoot()

    def heads(self):
        return [ak.Number("Out", -1, 3)]


def answers(genomes, ticks=4, **options):
    world = ak.GridWorld((9, 9), seed=1)
    body = ak.Creature(senses=[Bits()], actions=[Answer()])
    nets = world.populate(body, count=len(genomes), genome=genomes, **options)
    return np.array([world.run(1) and nets.members.out.copy() for _ in range(ticks)]).T


def logistic(x):
    return 1 / (1 + np.exp(-4.9 * x))


def grown(rules, rng, generations=40, count=30):
    genomes = [
        ak.NeatGenome([(A, OUT, 0.3), (B, OUT, -0.2), (BIAS, OUT, 0.1)], rules=rules)
    ] * count
    for _ in range(generations):
        genomes = ak.NeatGenome.offspring(genomes, genomes[1:] + genomes[:1], rng)
    return genomes


def value(genome, neuron, inputs):
    """The reference: a recursive walk, one neuron at a time."""
    if neuron in inputs:
        return inputs[neuron]
    feeds = [(source, weight) for source, to, weight, on in genome.links if on and to == neuron]
    return logistic(sum(weight * value(genome, source, inputs) for source, weight in feeds))


def test_feed_forward_nets_of_any_shape_compute_their_graphs_within_a_tick():
    rules = attrs.evolve(RESTLESS, recurrent=False, step=0.1, spread=0.4)
    genomes = grown(rules, np.random.default_rng(1))
    assert {len(one.hidden) for one in genomes} == {5}
    assert any(isinstance(a, int) and isinstance(b, int) for x in genomes for a, b, *_ in x.links)
    patterns = [{A: n % 2, B: n // 2, BIAS: 1} for n in range(4)]
    wanted = [[4 * value(one, OUT, inputs) - 1 for inputs in patterns] for one in genomes]
    assert answers(genomes) == pytest.approx(np.array(wanted), abs=1e-4)


def test_a_cycle_remembers_the_last_tick():
    genome, state, wanted = ak.NeatGenome([(A, 7, 0.5), (7, 7, -0.8), (7, OUT, 0.3)]), 0, []
    for tick in range(6):
        state = logistic(0.5 * (tick % 2) - 0.8 * state)
        wanted.append(4 * logistic(0.3 * state) - 1)
    assert answers([genome], 6)[0] == pytest.approx(wanted, abs=1e-5)


def test_one_innovation_has_one_number_wherever_it_arises():
    rules = ak.NeatRules(add_neuron=1)
    founder = ak.NeatGenome([(A, OUT, 0.5), (B, OUT, -2), (BIAS, OUT, 1)], rules=rules)
    mutants = [
        x for seed in range(20) for x in founder.mutated([founder], np.random.default_rng(seed))
    ]
    assert len({*mutants}) == len({one.hidden[0] for one in mutants}) == 2
    split = next(one for one in mutants if (A, OUT, 0.5, False) in one.links)
    assert {(A, *split.hidden, 1, True), (*split.hidden, OUT, 0.5, True)} < {*split.links}


def test_distance_counts_unmatched_links_and_the_mean_difference_of_the_rest():
    one = ak.NeatGenome([(A, OUT, 1), (B, OUT, 2), (A, 5, 9), (5, OUT, 9)])
    other = ak.NeatGenome([(A, OUT, 0), (B, OUT, 4, False), (BIAS, OUT, 9)])
    assert one.distance(other) == other.distance(one) == pytest.approx(3 + 0.4 * 1.5)
    assert one.distance(one) == 0 and one.distance(ak.NeatGenome()) == 4


def test_a_child_has_its_first_parents_links_and_either_parents_weights():
    first = ak.NeatGenome([(A, OUT, 1), (B, OUT, 1), (BIAS, OUT, 1)])
    second = ak.NeatGenome([(A, OUT, 2), (B, OUT, 2, False), (A, 5, 2)])
    children = first.recombine([first] * 2000, [second] * 2000, np.random.default_rng(1))
    links = [{source: rest for source, _, *rest in child.links} for child in children]
    assert not any(child.hidden for child in children)
    means = np.array([[one[name] for name in (A, B, BIAS)] for one in links]).mean(axis=0)
    assert means == pytest.approx(np.array([[1.5, 1], [1.5, 0.25], [1, 1]]), abs=0.04)


def test_mutation_has_the_papers_rates_and_keeps_to_the_limit():
    founder = ak.NeatGenome([(A, OUT, 1), (B, OUT, 1)], inputs=[BIAS])
    mutants = founder.mutated([founder] * 5000, np.random.default_rng(1))
    kinds = [len(one.links) - (one == founder) for one in mutants]
    shares = np.bincount(kinds)[1:] / 5000  # The same, new weights, a link, a neuron.
    assert shares == pytest.approx([0.92 * 0.2, 0.92 * 0.8, 0.97 * 0.05, 0.03], abs=0.015)
    assert max(abs(link[2]) for one in mutants for link in one.links) == 8


def test_a_genome_and_a_brain_survive_their_files(tmp_path):
    genome = grown(RESTLESS, np.random.default_rng(2), count=3)[0]
    genome.save(tmp_path / "g.json")
    assert ak.load_genome(tmp_path / "g.json") == genome
    scenario = bacteria.Bacteria(bacteria=3)
    world = ak.evolve(
        scenario.with_brain(ak.NeatBrain(rules=RESTLESS)), 6, seed=1, ticks=3, elite=0
    ).showcase()
    one = max(world.run(1).creatures, key=lambda one: len(one.genome.hidden))
    one.brain.save(tmp_path / "b.json")
    twin = scenario.with_brain(ak.load_brain(tmp_path / "b.json")).build(1).creatures[0]
    assert twin.brain.weights == one.brain.weights
    drawn = one.brain.describe()
    assert len(drawn["lobes"][-1]["neurons"]) == len(one.genome.hidden) > 0
    assert len(drawn["synapses"]) == sum(link[3] for link in one.genome.links)


@pytest.mark.parametrize(
    ("links", "rules", "message"),
    [
        ([(A, OUT)], {}, "A link is a source"),
        ([(A, OUT, np.nan)], {}, "finite weight"),
        ([(A, -1, 1)], {}, "whole number from 0"),
        ([(A, OUT, 1), (A, OUT, 2)], {}, "there twice"),
        ([(A, OUT, 1), (OUT, 1, 2)], {}, "Out.out is both"),
        ([(1, 2, 1)], {"room": 1}, "do not fit in room=1"),
        ([(1, 2, 1), (2, 1, 1)], {"recurrent": False}, "no cycle"),
        ([(1, 2, 1)], {"recurrent": False, "depth": 1}, "longer than depth=1"),
        ([("Bits.A ", OUT, 1)], {}, "Did you mean 'Bits.a'"),
    ],
)
def test_a_bad_genome_is_refused(links, rules, message):
    with pytest.raises(ak.AlifeError, match=message):
        answers([ak.NeatGenome(links, rules=ak.NeatRules(**rules))])


def test_a_population_has_one_set_of_rules():
    genomes = [ak.NeatGenome([(A, OUT, 1)], rules=rules) for rules in (RESTLESS, ak.NeatRules())]
    with pytest.raises(ak.SetupError, match="different rules"):
        answers(genomes)
    world, brain = ak.GridWorld((3, 3)), ak.NeatBrain(rules=ak.NeatRules(room=2))
    body = ak.Creature(senses=[Bits()], actions=[Answer()])
    world.populate(body, count=2, genome=genomes, brain=brain)
    assert {one.genome.rules for one in world.creatures} == {brain.rules}


def test_a_link_keeps_its_meaning_when_a_kind_is_added():
    world = ak.GridWorld((5, 5), seed=1)
    genome = ak.NeatGenome([("Vision.rock", "Action.eat", -3), (BIAS, "Action.play", 1)])
    world.populate(garden.Grazer(), count=1, genome=genome)
    for thing in (garden.Grass(), garden.Rock()):
        world.scatter(thing, count=1)
    (one,) = world.run(1).creatures
    assert dict(one.brain.weights) == {"Vision.rock->Action.eat": -3, "Bias.0->Action.play": 1}
    assert "Vision.grass" in one.genome.inputs


@pytest.mark.parametrize("learner", [ak.Hebbian(), ak.QLearning()], ids=["hebbian", "q"])
def test_it_learns_only_on_the_links_that_it_has_and_bequeaths_none_of_it(learner):
    world = garden.Garden(size=8, creatures=1, births="none").make(1)
    genome = ak.NeatGenome(
        [("Drive.satiation", 1, 1), (1, "Action.eat", 1), (BIAS, "Action.play", 1)]
    )
    (one,) = world.populate(garden.Grazer(), count=1, genome=genome, learners=[learner], name="n")
    before = dict(one.brain.weights)
    world.run(30)
    assert one.brain.weights.keys() == before.keys() and one.brain.weights != before
    assert {link[2] for link in one.genome.links} == {1}


def test_free_mating_grows_nets_and_resumes_exactly(tmp_path):
    busy = garden.Garden(size=6, creatures=8, maturity=3, max_age=12, birth_cost=0)
    world = busy.with_brain(ak.NeatBrain(rules=RESTLESS)).build(1).run(20)
    world.save(tmp_path / "w.alife")
    assert ak.load(tmp_path / "w.alife").run(15).fingerprint() == world.run(15).fingerprint()
    assert any(one.genome.hidden for one in world.creatures)


@pytest.mark.slow
@pytest.mark.parametrize(
    "scenario",
    [
        *(garden.Garden(), garden.ClassicGarden(), foragers.Foragers(), trail.Trail()),
        *(recurrent.Recurrent(), habitats.Habitats(), arena.Arena(brain="neat")),
    ],
    ids=lambda one: type(one).__name__,
)
def test_it_evolves_in_every_scenario(scenario):
    neat = scenario if isinstance(scenario, arena.Arena) else scenario.with_brain(ak.NeatBrain())
    evolution = ak.evolve(neat, 2, seed=1, size=8, ticks=5)
    assert sum(len(one.members) for one in evolution.species) == 8
    assert evolution.summary()["creature_steps"] > 0 < evolution.summary()["births"]


@pytest.mark.slow(engine="auto")
def test_bacteria_evolve_to_find_food():
    evolution = ak.evolve(bacteria.Bacteria().with_brain(ak.NeatBrain()), 30, seed=7)
    assert evolution.mean_fitness[0] < 2 and np.mean(evolution.mean_fitness[-5:]) > 5


def test_a_deep_net_passes_the_plugin_checks():
    check_plugin(ak.NeatBrain(rules=attrs.evolve(RESTLESS, room=2, depth=2)))
