"""The plane, the linear genome and the bacteria."""

import math
from collections import Counter

import attrs
import numpy as np
import pytest
from scipy import stats

import alifekit as ak
from alifekit import lab
from alifekit.scenarios.bacteria import Bacteria, Crumb

STILL = ak.ScriptedBrain([ak.Reflex({"Speed": 0, "Turn": 0})])


def dish(food, bacteria, headings=0, brain=STILL, signed=True, wrap=True, replicas=1, size=30):
    world = ak.PlaneWorld((size, size), wrap=wrap, seed=1, replicas=replicas)
    world.scatter(Crumb(), at=food, name="food")
    sight, swim = ak.Sight(["food"], 10, signed=signed), ak.Swim(ak.Within("food"))
    body = ak.Creature(drives=ak.Count("eaten"), senses=sight, actions=swim)
    world.space.face(world.populate(body, at=bacteria, brain=brain).members, headings)
    return world


@pytest.mark.parametrize("wrap", [True, False])
@pytest.mark.parametrize("radius", [0.5, 4, 9, 14, 500])
@pytest.mark.parametrize(("count", "replicas"), [(1, 1), (20, 1), (300, 1), (25, 4)])
@pytest.mark.parametrize("field", [None, 2.0])
def test_nearest_matches_brute_force(wrap, radius, count, replicas, field):
    world = ak.PlaneWorld((40, 21), wrap=wrap, seed=count, replicas=replicas)
    world.scatter(Crumb(), count=count + 3, name="food")
    body = ak.Creature(actions=ak.Swim(ak.Within("food")))
    ours = world.populate(body, count=count, brain=STILL).members
    food = world.objects["food"].members
    for kind, theirs in (("food", food), ("creature", ours)):
        shifts = np.array(
            [(x, y) for x in (-40, 0, 40) for y in (-21, 0, 21)] if wrap else [(0, 0)]
        )
        ways = (
            theirs.position[:, None, :, None]
            - ours.position[:, :, None, None]
            + shifts.T[:, None, None]
        )
        shortest = np.hypot(*ways).argmin(axis=-1)[None, :, :, None]
        ways = np.take_along_axis(ways, shortest, axis=-1)[..., 0]
        gaps = np.hypot(*ways)
        seen = (gaps <= radius) & (ours.replica[:, None] == theirs.replica) & (gaps > 0)
        if field:
            seen &= np.cos(np.arctan2(ways[1], ways[0]) - ours.heading[:, None]) >= np.cos(
                field / 2
            )
        expected = np.where(seen.any(axis=1), np.where(seen, gaps, np.inf).argmin(axis=1), -1)
        rows, offsets, distances = world.space.nearest(ours, kind, radius, field)
        assert rows.tolist() == expected.tolist()
        assert distances == pytest.approx(np.where(seen, gaps, np.inf).min(axis=1))
        assert offsets == pytest.approx(ways[:, np.arange(len(rows)), expected] * (expected >= 0))
    if field is None:
        assert world.space.pairs(ours, radius).tolist() == np.argwhere(np.triu(seen)).T.tolist()


@pytest.mark.parametrize(
    ("food", "signed", "expected"),
    [
        ((2, 5), True, [0.3, 0]),  # From 29 to 2 is +3.
        ((2, 8), True, [math.hypot(3, 3) / 10, 0.5]),
        ((2, 2), True, [math.hypot(3, 3) / 10, -0.5]),
        ((2, 2), False, [math.hypot(3, 3) / 10, math.sqrt(0.5)]),
        ((26, 5), False, [1, 0]),  # Behind.
        ((10, 5), False, [1, 0]),  # Too far.
    ],
)
def test_sight_across_the_seam_and_only_ahead(food, signed, expected):
    world = dish([food], [(29, 5)], signed=signed)
    assert world.populations["creature"].sense()["Sight"][:, 0] == pytest.approx(expected)


@pytest.mark.parametrize(("wrap", "x"), [(True, 29.5 + math.cos(0.5) - 30), (False, 30)])
def test_swimming_is_limited_and_wraps_or_stops_at_the_wall(wrap, x):
    world = dish(
        [], [(29.5, 5)], brain=ak.ScriptedBrain([ak.Reflex({"Speed": 9, "Turn": 9})]), wrap=wrap
    )
    assert world.run(1).creature(0).position == pytest.approx((x, 5 + math.sin(0.5)))


def test_one_piece_feeds_one_of_its_rivals_fairly_and_all_still_swim():
    brain = ak.ScriptedBrain([ak.Reflex({"Speed": 1, "Turn": 0})])
    world = dish([(5, 5)], [(4, 5), (6, 5), (9, 5)], brain=brain, replicas=600).run(1)
    members, food = world.populations["creature"].members, world.objects["food"].members
    eaten = members.eaten.reshape(600, 3)
    assert (eaten.sum(axis=1) == 1).all() and not eaten[:, 2].any()
    assert stats.binomtest(int(eaten[:, 0].sum()), 600).pvalue > 0.001
    assert (members.position[0].reshape(600, 3) == [5, 7, 10]).all()
    assert sorted(food.replica) == list(range(600))
    assert stats.kstest(food.position[0], "uniform", (0, 30)).pvalue > 0.001


def test_creatures_mate_and_leave_things_on_a_plane():
    @attrs.frozen
    class Spore(ak.Creature):
        def died(self, creatures):
            creatures.spawn("food")

    world = dish([], [])
    life = ak.Mating(maturity=1, max_age=2, drive="energy")
    body = Spore(drives=ak.Need("energy"), actions=ak.Swim(ak.Within("food", 0)), life=life)
    spores = world.populate(body, at=[(29.5, 3), (0.5, 3), (15, 15)], brain=STILL)
    world.run(2)
    assert [sorted(child.parents) for child in spores] == [[0, 1]]
    assert sorted(world.objects["food"].members.position[0]) == [0.5, 15, 29.5]


def by_hand(genome, inputs):
    def fire(neuron, x):
        function, a, b, c = neuron
        return [
            a * x + b,
            a / (1 + max(b, 0) + math.exp(-c * x)) if function == 1 else 0,
            float(x > b),
        ][int(function)]

    weights, size = genome.weights * genome.links, genome.hidden
    first, second = weights[: 4 * size].reshape(size, 4), weights[4 * size :].reshape(2, size)
    hidden = list(map(fire, genome.neurons[:size], first @ inputs))
    return list(map(fire, genome.neurons[size:], second @ hidden))


@pytest.mark.parametrize("topology", [False, True])
def test_a_genome_converts_to_the_net_and_back_and_to_files(topology, tmp_path):
    world = Bacteria(topology=topology).build(1).run(3)
    for creature in world.creatures:
        lobes = creature.brain.activations
        expected = by_hand(creature.genome, list(lobes["Sight"].values()))
        assert [lobes["Speed"]["speed"], lobes["Turn"]["turn"]] == pytest.approx(expected, abs=1e-5)
        assert (
            ak.LinearGenome.of(creature) == creature.genome and len(creature.brain.synapses()) == 36
        )
    first, second = world.creatures[:2]
    first.genome.save(tmp_path / "genome.json")
    first.brain.save(tmp_path / "brain.json")
    second.brain.load(tmp_path / "brain.json")
    assert ak.load_genome(tmp_path / "genome.json") == first.genome
    copied = ak.LinearGenome.of(second)
    assert by_hand(copied, [1, 0.5, 0.2, 0]) == by_hand(first.genome, [1, 0.5, 0.2, 0])
    other = ak.PlaneWorld((9, 9), seed=1)
    other.scatter(Crumb(), count=3, name="food")
    (twin,) = other.populate(
        first.population.original,
        count=1,
        name="bacterium",
        brain=ak.load_brain(tmp_path / "brain.json"),
    )
    assert twin.brain.export() == first.brain.export()


def test_the_four_mutations_are_drawn_evenly_and_keep_a_sigmoids_b_at_or_above_0():
    parent, rng, kinds = Bacteria().build(1).creature(0).genome, np.random.default_rng(0), Counter()
    digest = attrs.evolve(parent).digest
    for child in ak.LinearGenome.mutated([parent] * 2000, rng):
        swapped = (child.neurons[:, 0] != parent.neurons[:, 0]).sum()
        same_weights = sorted(child.weights) == sorted(parent.weights)
        nudged = (child.neurons != parent.neurons).any()
        kinds[
            "swap"
            if swapped
            else "parameters"
            if nudged
            else "shuffle"
            if same_weights
            else "weights"
        ] += 1
        assert swapped <= 1 and (child.links == 1).all()
        assert (child.neurons[child.neurons[:, 0] == 1, 2] >= 0).all()
    assert len(kinds) == 4 and stats.chisquare(list(kinds.values())).pvalue > 0.001
    assert attrs.evolve(parent).digest == digest


def test_crossover_exchanges_neurons_or_weights_at_random_or_in_an_interval():
    first, second = (creature.genome for creature in Bacteria().build(1).creatures[:2])
    styles = Counter()
    for child in ak.LinearGenome.recombine([first] * 400, [second] * 400, np.random.default_rng(0)):
        neurons, weights = (
            (child.neurons != first.neurons).any(axis=1),
            child.weights != first.weights,
        )
        assert (child.neurons[neurons] == second.neurons[neurons]).all()
        assert (child.weights[weights] == second.weights[weights]).all()
        assert not (neurons.any() and weights.any())
        taken = np.flatnonzero(neurons if neurons.any() else weights)
        styles[neurons.any(), (np.diff(taken) == 1).all()] += 1
    assert len(styles) == 4 and min(styles.values()) > 60


def test_neurons_and_links_come_and_go():
    parent = Bacteria(topology=True).build(1).creature(0).genome
    children = ak.LinearGenome.mutated([parent] * 200, np.random.default_rng(0))
    world = Bacteria(bacteria=200).build(1, genomes=children).run(2)
    assert {len(creature.brain.synapses()) for creature in world.creatures} == {30, 35, 36, 37, 42}


@pytest.mark.slow(engine="auto")
def test_bacteria_evolve_past_blind_swimming_and_do_not_without_selection():
    blind = Bacteria(brain="straight", replicas=5).build(1).run(300).summary()["pieces_each"]
    runs = [ak.evolve(Bacteria(), 16, seed=seed) for seed in range(11, 15)]
    curves, world = np.array([one.mean_fitness for one in runs]), runs[0].world
    chance = ak.evolve(Bacteria(), 15, seed=11, ticks=1, fitness=lambda c: c.rng.random(len(c)))
    drifted = Bacteria().build(1, genomes=chance.genomes).run(300).summary()["pieces_each"]
    assert curves[:, 0].mean() < 1 and drifted < blind < curves[:, -3:].mean() - 1
    assert len(world.creatures) == 40 and len(world.objects["food"]) == 30


def test_bacteria_can_be_compared():
    vary = {"brain": ["straight", "scripted"]}
    effects = lab.compare(Bacteria(), vary, replicates=5, seed=1).effects.set_index("measure")
    assert effects.loc["pieces_each", "low"] > 3


def test_a_body_in_the_wrong_geometry_is_refused():
    with pytest.raises(ak.SetupError, match=r"Vision.*needs a world of cells"):
        ak.PlaneWorld((9, 9)).populate(ak.lookup("grazer")(), count=1)
    with pytest.raises(ak.SetupError, match=r"Swim.*needs a plane"):
        ak.GridWorld((9, 9)).populate(
            ak.Creature(actions=ak.Swim(ak.Within("x"))), count=1, brain=STILL
        )


@pytest.mark.parametrize(("count", "reach"), [(0, 1), (40, 2), (300, 1), (2000, 4)])
def test_a_sample_of_pairs_leaves_out_nobody_who_has_a_neighbour(count, reach):
    world = ak.PlaneWorld((10, 10), seed=1, replicas=2)
    members = world.populate(ak.Creature(), count=count).members
    found = (world.space.neighbours(members, reach, sample=x) for x in (True, False))
    some, every = (np.array([near.me.rows, near.other.rows]) for near in found)
    assert {*some.ravel()} == {*every.ravel()}
    assert np.isin(some[0] * 2 * count + some[1], every[0] * 2 * count + every[1]).all()
    assert np.array_equal(some, every) if count < 2000 else some.size < every.size / 2
