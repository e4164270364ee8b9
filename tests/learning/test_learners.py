"""The learners against their definitions, and against controls."""

import attrs
import numpy as np
import pytest
from helpers import ROOT, draw, everyone, example
from scipy import stats

import alifekit as ak
from alifekit.scenarios import garden
from alifekit.scenarios.garden.setups import ClassicGarden

ACTIONS = ["forward", "left", "right", "eat", "play"]


def matrix(brain):
    """The weights from Vision and Drive, (actions, inputs), and those inputs."""
    lobes, weights = brain.activations, brain.weights
    names = [(lobe, neuron) for lobe in ("Vision", "Drive") for neuron in lobes[lobe]]
    rows = [[weights[f"{lobe}.{n}->Action.{action}"] for lobe, n in names] for action in ACTIONS]
    return np.array(rows), np.array([lobes[lobe][neuron] for lobe, neuron in names])


@pytest.mark.parametrize(
    "q",
    [
        ak.QLearning(),
        ak.QLearning(youth=5, recovery=0.1, shock=3),
        ak.QLearning(0.2, 0.85, 0.6, gap=0, caution=1, habituation=0, shock=0),
    ],
)
def test_q_learning_matches_its_definition_up_to_the_fatal_step(q):
    world = draw('>"#', "o.#", '.".', learners=[q])
    creature, lived = world.creature(0), []

    class Deathbed(ak.Observer):
        def died(self, creatures):
            self.ticked(world)

        def ticked(self, world):
            if creature.alive:
                lived.append((*matrix(creature.brain), creature.action, creature.reward))

    world.observe(Deathbed())
    weights = matrix(creature.brain)[0]
    world.run(60)
    creature.satiation = 0.5
    everyone(world, "play")

    def step(error, age):
        share = q.mature + (1 - q.mature) / (1 + age / q.youth) + q.shock * min(error, 0) ** 2
        return q.rate * min(share, 1) * error * (q.caution if error < 0 else 1)

    plasticity = np.array([1] * 5 + [garden.genome().alleles("Drive->Action")[0].plasticity] * 3)
    trace, unfinished, novelty = np.zeros_like(weights), 0, 1
    for age, (_, inputs, action, reward) in enumerate(lived, 1):
        values, taken = weights @ inputs, ACTIONS.index(action)
        weights += step(unfinished + q.discount * values.max(), age) * trace
        trace *= q.discount * q.trace
        novelty = (novelty + q.recovery) / (1 + q.recovery * (1 + q.habituation * inputs**2))
        trace[taken] += plasticity * novelty * inputs / (plasticity * novelty @ inputs**2)
        unfinished = reward / 30 - values[taken] - q.gap * (values.max() - values[taken])
    weights += step(unfinished, len(lived)) * trace
    assert len(lived) == 61
    assert lived[-1][0] == pytest.approx(weights, abs=1e-4)


def test_textbook_q_values_converge_to_the_discounted_sum():
    genome = garden.genome().without("Drive", "STM")
    body = garden.Grazer().with_parts(ak.Need("satiation", fall=0))
    q = ak.QLearning(discount=0.5, gap=0, caution=1)
    world = draw(">..", "...", "...", genome=genome, body=body, learners=[q])
    for tick in range(600):
        everyone(world, ACTIONS[tick % 5])
    values = world.creature(0).brain.activations["Action"]
    assert list(values.values()) == pytest.approx([0, 0, 0, -1 / 30, -1 / 30], abs=1e-4)


def test_traces_never_become_denormal():
    world = draw(">#.", "...", "...", learners=[ak.QLearning(trace=0.2)])
    everyone(world, "eat")
    table = world.populations["creature"].table
    for _ in range(120):
        everyone(world, "left")
        trace = np.abs(table["q.trace:Vision->Action"])
        assert not ((trace > 0) & (trace < np.finfo(np.float32).tiny)).any()


def lives(seed, **parameters):
    world = garden.Garden(creatures=1, replicas=400, births="none", **parameters).build(seed)
    tally = world.populations["creature"].tally
    counts = []
    for ticks in (500, 500):
        world.run(ticks)
        counts.append(np.array([tally.count("eat", "rock").sum(), tally.count(None, "rock").sum()]))
    bites, facing = counts[1] - counts[0]
    return len(world.run(6000).creatures) / 400, bites / facing


def test_default_creatures_learn_to_live_and_to_leave_rocks_alone():
    alive, bites = lives(101)
    assert alive >= 0.92 and bites <= 0.04


@pytest.mark.parametrize("control", [{"learner": "none"}, {"brain": "random"}])
def test_without_learning_they_starve(control):
    alive, bites = lives(101, **control)
    assert alive <= 0.05 and bites > 0.15


def test_the_script_lives_and_never_bites_a_rock():
    alive, bites = lives(101, brain="scripted")
    assert alive >= 0.97 and bites == 0


def test_natural_gradient_matches_the_worked_example():
    psi, returns = np.array([[(1, 0), (0, 1), (-1, 0), (0, -1)]]), np.array([[3, 0, 1, 2]])
    gradient, baseline = ak.natural_gradient(psi, returns, ridge=1e-9)
    assert (*gradient[0], *baseline) == pytest.approx((1, -1, 1.5), abs=1e-5)


def test_natural_gradient_is_ridge_regression_with_a_free_baseline():
    rng = np.random.default_rng(0)
    psi, returns = rng.normal(1, 1, (3, 6, 20)), rng.normal(5, 1, (3, 6))
    gradient, baseline = ak.natural_gradient(psi, returns, ridge=0.1)
    for x, y, w, j in zip(psi, returns, gradient, baseline, strict=True):
        penalty = np.sqrt(0.1 * x.var(axis=0).sum()) * np.eye(20, 21)
        system = np.vstack([np.c_[x, np.ones(6)], penalty])
        expected = np.linalg.lstsq(system, np.r_[y, np.zeros(20)], rcond=None)[0]
        assert np.r_[w, j] == pytest.approx(expected)


@attrs.frozen
class Lever(ak.ObjectType):
    exclusive = False

    def on_play(self, event):
        event.actors.stimulation += 30


@pytest.mark.parametrize("brain", [ak.NetworkBrain(), ak.NetworkBrain(choice="argmax", noise=0.5)])
def test_enac_improves_reward_over_a_frozen_twin(brain):
    def late_reward(learners):
        options = {"things": {"L": Lever()}, "replicas": 60, "learners": learners, "brain": brain}
        world = draw("LLL", "L^L", "LLL", **options).run(200)
        before = world.populations["creature"].members.total_reward.copy()
        return (world.run(90).populations["creature"].members.total_reward - before) / 90

    learned, frozen = late_reward([ak.ENAC()]), late_reward([])
    assert stats.ttest_ind(learned, frozen).confidence_interval().low > 12


@attrs.frozen
class Nudge(ak.LocalRule):
    def delta(self, syn):
        return syn.pre * syn.reward + 0 * syn.post


def test_a_local_rule_trains_what_it_names_and_q_learning_leaves_that_alone():
    learners = [ak.QLearning(), Nudge(connections=["Vision->Action"])]
    world = draw(">#.", "...", "...", learners=learners)
    brain = world.creature(0).brain
    before = matrix(brain)[0]
    for _ in range(3):
        everyone(world, "eat")
    change = matrix(brain)[0] - before
    assert change[:, :5] == pytest.approx(np.tile([-3, 0, 0, -3, 0], (5, 1)), abs=1e-5)
    assert change[3, 5:].any() and not change[0, 5:].any()


def test_a_connection_that_is_not_plastic_stays_fixed():
    genome = garden.genome().with_genes(ak.ConnectionGene("Drive", "Action", plastic=False))
    world = draw(">#.", "...", "...", genome=genome, learners=[ak.QLearning(), ak.ENAC(), Nudge()])
    before = matrix(world.creature(0).brain)[0]
    change = matrix(world.run(50).creature(0).brain)[0] - before
    assert change[:, :5].any() and not change[:, 5:].any()


@pytest.mark.parametrize(
    ("brain", "learner", "message"),
    [
        (ak.RandomBrain(), ak.QLearning(), "QLearning cannot train RandomBrain: it needs synapses"),
        (ak.NetworkBrain(choice="argmax"), ak.ENAC(), "ENAC cannot train NetworkBrain: .* explore"),
        (None, Nudge(connections=["STM->Action"]), "STM->Action is not plastic"),
        (None, Nudge(connections=["Vision->Acton"]), "Did you mean 'Vision->Action'"),
        (None, ak.QLearning(head="Speed"), "no Choice head named 'Speed'"),
    ],
)
def test_a_pair_that_cannot_work_is_refused(brain, learner, message):
    with pytest.raises(ak.SetupError, match=message):
        draw(">..", "...", "...", brain=brain, learners=[learner])


def test_the_nettle_example_runs_and_its_creatures_beat_random_walkers(capsys):
    names = example("nettle")
    stings, neuron = capsys.readouterr().out.split()
    assert int(stings) > 0 and 0 <= float(neuron) <= 2

    def meals(seed, **mind):
        world = ak.GridWorld((32, 32), seed=seed)
        world.scatter(garden.Grass(), density=0.08)
        world.scatter(names["Nettle"](), count=30)
        world.populate(garden.Grazer(), count=40, **mind)
        return world.run(300).action_counts["eat:grass"]

    learners = [ak.QLearning(), names["Oja"](connections=["Vision->Echo"])]
    learned = [meals(seed, genome=names["genome"], learners=learners) for seed in range(1, 6)]
    random = [meals(seed, brain=ak.RandomBrain()) for seed in range(1, 6)]
    assert learned[0] == names["world"].action_counts["eat:grass"]
    assert min(learned) > 1.5 * max(random)


def test_enac_lets_only_the_weights_that_it_has_tested_decay():
    genome = garden.genome(stm=False).without("Drive")
    enac = ak.ENAC(rate=0, decay=0.5, ridge=1e-3, episodes=30)
    brain = ak.NetworkBrain(choice="argmax", noise=1)
    world = draw(">..", "...", "...", genome=genome, brain=brain, learners=[enac])
    before = dict(world.creature(0).brain.weights)
    after = world.run(90).creature(0).brain.weights
    for name, weight in before.items():
        share = 0.5 if name.startswith("Vision.dirt") else 1
        assert after[name] == pytest.approx(share * weight, rel=0.01)


def test_a_q_learner_of_format_1_goes_on_without_habituation_or_shock():
    world = ak.load(ROOT / "tests/samples/world-1.alife")
    learners = [q for group in world.populations.values() for q in group.learners]
    settings = {(q.habituation, q.shock, q.gap) for q in learners if isinstance(q, ak.QLearning)}
    assert settings == {(0, 0, 0.98)}


def test_q_learning_explores_under_argmax():
    def actions(**options):
        world = ak.GridWorld((30, 30), seed=1)
        brain, learner = ak.NetworkBrain(choice="argmax"), ak.QLearning(rate=0, **options)
        genome = garden.genome().with_genes(ak.SynapseGene("Vision.dirt", "Action.left", 9, 9))
        tally = world.populate(
            garden.Grazer(), count=9, genome=genome, brain=brain, learners=[learner]
        ).tally
        world.run(250)
        return 1 - tally.count("left")[0] / tally.count()[0]

    assert actions() == pytest.approx(0.1 * 4 / 5, abs=0.02) and actions(explore=0) == 0
    world = ClassicGarden(learner="q", creatures=1, replicas=100).build(1).run(1000)
    assert world.summary()["survival"] > 0.6
