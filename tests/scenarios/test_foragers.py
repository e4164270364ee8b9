"""The foragers, and learning offline."""

import attrs
import numpy as np
import pytest
from helpers import check_grid, draw, picture

import alifekit as ak
from alifekit import lab
from alifekit.learning.backpropagation import Gradients
from alifekit.scenarios import foragers, garden
from alifekit.scenarios.bacteria import Bacteria

THINGS = {"*": foragers.Food(), "#": foragers.Obstacle()}


def field(*rows, direction="east", speed="4", **body):
    world = ak.GridWorld((len(rows[0]), len(rows)), seed=1)
    cells = [(char, (x, y)) for y, row in enumerate(rows) for x, char in enumerate(row)]
    for (symbol, thing), name in zip(THINGS.items(), ("food", "obstacle"), strict=True):
        world.scatter(thing, at=[at for char, at in cells if char == symbol], name=name)
    brain = ak.ScriptedBrain([ak.Reflex({"Action": "eat", "Direction": direction, "Speed": speed})])
    world.populate(
        foragers.Forager(**body), at=[at for char, at in cells if char == ">"], brain=brain
    )
    return world


def senses(world):
    return world.populations["forager"].sense()["Senses"][:, 0].tolist()


def test_a_stride_stops_at_an_obstacle_pays_by_the_cell_and_ends_on_food():
    world = field(">.*#..", "......", "......")
    world.step({0: "move"})
    assert (world.creature(0).position, senses(world)[4]) == ((2, 0), 0.5)
    assert world.creature(0).energy == pytest.approx(100 - 0.4 - 1)
    world.step({0: "eat"})
    assert world.creature(0).reward == pytest.approx(30) and len(world.objects["food"]) == 1
    world.step({0: "move"})
    assert not world.creature(0).success


@pytest.mark.parametrize(
    ("direction", "place"),
    [("north", (3, 1)), ("south", (3, 5)), ("east", (5, 3)), ("west", (1, 3))],
)
def test_moving_and_sensing_agree_on_directions(direction, place):
    rows = [["."] * 7 for _ in range(7)]
    rows[3][3], rows[place[1]][place[0]] = ">", "*"
    world = field(*rows, direction=direction, speed="2")
    code = ["north", "south", "east", "west"].index(direction)
    assert senses(world) == [0, -0.5, (code + 1) / 4 - 0.5, -0.5, -0.5, -0.5, -0.5]
    hot = senses(field(*rows, senses=[foragers.Surroundings(one_hot=True)]))
    assert len(hot) == 16 and np.flatnonzero(np.array(hot) == 0.5).tolist() == [5 + code]
    world.step({0: "move"})
    assert world.creature(0).position == place


def test_sight_finds_the_nearest_within_its_range_across_the_seam():
    assert senses(field(">...#.....*.", "." * 12, "." * 12))[2:4] == [0.5, 0.25]
    assert senses(field(">....#......", "." * 12, "." * 12))[1:4] == [-0.5] * 3


def test_attack_flee_and_mate():
    world = field("...>>....", ".........", ".........", speed="2")
    first, second = world.creatures
    assert senses(world)[5:] == [-0.5, 0.5]
    world.step({0: "attack", 1: "mate"})
    assert (first.energy, second.energy, second.success) == (104, 89, False)
    first.energy = second.energy = 160
    assert senses(world)[5:] == [0.5, 0.5]
    world.step({0: "mate"})
    assert (first.energy, second.energy, world.creature(2).energy) == (59, 159, 100)
    world.creature(2).kill()
    world.step({0: "flee", 1: "flee"})
    assert picture(world, THINGS)[0] == ".<....>.."


@attrs.frozen
class Cube(ak.Lobe):
    def activate(self, inputs, previous):
        return inputs**3


def check_gradients(creature, samples):
    network, rng = Gradients(creature), np.random.default_rng(0)
    gradients = network(samples)[1]
    assert any(gradient.any() for gradient in gradients.values())
    for link, weights in network.weights.items():
        for index in map(tuple, rng.integers(weights.shape, size=(6, weights.ndim))):
            losses = []
            for change in (1e-6, -2e-6):
                weights[index] += change
                losses.append(network(samples)[0])
            weights[index] += 1e-6
            assert gradients[link][index] == pytest.approx((losses[0] - losses[1]) / 2e-6, abs=1e-6)


def test_gradients_match_finite_differences_for_every_differentiable_lobe():
    lobes = {k: cls for k, cls in ak.plugins(ak.Lobe).items() if cls.slope is not ak.Lobe.slope}
    assert lobes.keys() == {
        *"linear tanh sigmoid logistic constant mixed garden-contentment".split()
    }
    samples = ak.collect(garden.Garden(brain="scripted").build(1), 5)
    for cls in lobes.values():
        links = [("Vision", "H"), ("H", "Action"), ("Drive", "Action")]
        genome = garden.genome(stm=False).with_genes(
            ak.LobeGene("H", cls(gain=1.7) if cls is ak.Tanh else cls(), size=5),
            ak.LobeGene("G", ak.Tanh(), size=5),
            ak.ConnectionGene("H", "G", -1, 1, pattern="one-to-one"),
            *(ak.ConnectionGene(*ends, -1, 1) for ends in [*links, ("G", "Action")]),
        )
        check_gradients(draw(">>.", "...", "...", genome=genome).creature(1), samples)
    world = Bacteria().build(1)
    samples = ak.collect(world, 3)
    noisy = attrs.evolve(samples, outputs={k: v + 0.3 for k, v in samples.outputs.items()})
    for creature in world.creatures[:20]:  # Linear, sigmoid and step neurons of every mix.
        if (creature.genome.neurons[-2:, 0] != 2).any():
            check_gradients(creature, noisy)


def test_what_backpropagation_cannot_train_is_refused():
    samples = ak.collect(garden.Garden().build(1), 2)
    cube = garden.genome(stm=False).with_genes(ak.LobeGene("Action", Cube()))
    for genome, message in [(cube, "Cube has no slope"), (garden.classic_genome(), "delay of STM")]:
        with pytest.raises(ak.SetupError, match=message):
            draw(">..", "...", "...", genome=genome).creature(0).brain.fit(samples)
    with pytest.raises(ak.SetupError, match="do not fit this body"):
        Bacteria().build(1).creature(0).brain.fit(samples)


def test_the_filter_keeps_gains_the_steps_before_them_and_long_lives():
    ids, ages = np.array([1] * 8 + [2] * 3 + [3] * 9), np.r_[1:9, 1:4, 1:10]
    reward = ((ids == 1) & (ages == 6) | (ids == 2) & (ages == 2)) - 0.5
    samples = ak.Samples({}, {}, reward, ids, ages, ak.Layout(()))[
        np.random.default_rng(0).permutation(20)
    ]

    def kept(**options):
        return sorted((10 * (some := samples.useful(**options)).id + some.age).tolist())

    assert kept() == [13, 14, 15, 16, 21, 22] and kept(before=0) == [16, 22]
    assert kept(before=0, survivors=0.34) == [16, 22, *range(31, 40)]


def test_the_pipeline_works_in_the_garden_with_a_script_as_the_model():
    def meals(brain):
        world = garden.Garden(brain="random", births="none").build(2)
        pupils = world.populate(garden.Grazer(), count=40, brain=brain, learners=[], name="pupil")
        world.run(200)
        return pupils.tally.count("eat", "grass", True).sum()

    world = garden.Garden(brain="scripted", births="none").build(1)
    untrained = ak.perceptron(world.layout_for(garden.Grazer()))
    before = garden.Garden(brain="scripted", births="none").build(1).run(300).fingerprint()
    samples = ak.collect(world, 300)
    assert len(samples) == 12_000 and world.fingerprint() == before
    pupil, twin = draw(">>.", "...", "...", brain=untrained, learners=[]).creatures
    weights = dict(twin.brain.weights)
    fit = pupil.brain.fit(samples)
    assert fit.validation[fit.best_epoch] == min(fit.validation) < fit.validation[0] / 3
    assert dict(twin.brain.weights) == weights
    assert meals(attrs.evolve(pupil.brain.export(), missing=0.0)) > 3 * meals(untrained)


@pytest.mark.slow(engine="auto")
def test_a_filtered_net_outlives_the_random_agent_and_an_unfiltered_net():
    base = foragers.Foragers(training=7, explorers=400)
    conditions = {
        "trained": base,
        "random": base.with_parameters(brain="random"),
        "unfiltered": base.with_parameters(filter=False),
    }
    summary = lab.compare(conditions, replicates=6, ticks=600, seed=1).summary
    lives = summary.query("measure == 'lifespan_restricted_mean'").set_index("condition")
    assert lives.loc["trained", "low"] > 2 * lives.loc[["random", "unfiltered"], "high"].max()


def test_pushing_finds_more_useful_steps_and_keeps_the_grid_whole():
    def share(chance):
        world = foragers.Foragers(brain="random", replicas=5).build(1)
        world.add_process(ak.Push(chance))
        samples = ak.collect(world, 80)
        check_grid(world)
        return len(samples.useful()) / len(samples)

    assert share(0.3) > 1.5 * share(0)


def test_samples_are_matched_by_name_and_not_by_position():
    teacher = ak.ScriptedBrain([ak.Reflex("eat", "Vision.grass >= 1"), ak.Reflex("left")])
    world = draw('#"..', '">#.', '."..', brain=teacher, replicas=60)
    body = garden.Grazer(actions=garden.Grazer().actions[::-1])
    things = {"#": garden.Rock(), "o": garden.Ball(), '"': garden.Grass()}
    genome = garden.genome(stm=False)
    brain = draw(">..", "...", "...", things=things, body=body, genome=genome).creature(0).brain
    brain.fit(ak.collect(world, 20), rate=0.1)
    assert (
        brain.weights["Vision.grass->Action.eat"] > brain.weights["Vision.rock->Action.eat"] + 0.3
    )
