"""`garden-classic`: its set-up, its founders, and what learning and memory do in it."""

import csv
import runpy

import attrs
import numpy as np
import pytest
from helpers import ROOT

import alifekit as ak
from alifekit.scenarios.garden import ClassicGarden, classic, classic_genome


def ranges(path):
    with open(path, encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))[1:]
    return {f"{source}->{target}": (float(low), float(high)) for source, target, low, high in rows}


def lone(ticks, genomes=(), **parameters):
    scenario = ClassicGarden(creatures=1, replicas=60, **parameters)
    return scenario.build(7, genomes=genomes).run(ticks).summary()


def test_the_set_up():
    world = ClassicGarden().build(1)
    assert world.shape == (8, 8) and len(world.creatures) == 3
    assert [len(world.objects[name]) for name in ("grass", "ball", "rock")] == [17, 2, 1]
    assert world.creatures[0].genome.crossover == "splice"


@pytest.mark.parametrize("founders", classic.FOUNDERS)
def test_founders_draw_their_weights_from_their_ranges(founders):
    expected, width = ranges(classic.RANGES), {"naive": 0.02, "random": 1.5}.get(founders)
    creatures = ClassicGarden(founders=founders, replicas=40).build(1).creatures
    for name in creatures[0].brain.weights:
        low, high = (-width, width) if width else expected.get(name, (0, 0))
        low, high = (-0.97, -0.32) if name.startswith("STM") else (low, high)
        weights = [creature.brain.weights[name] for creature in creatures]
        assert (min(weights), max(weights)) == pytest.approx((low, high), abs=(high - low) / 10)
    with pytest.raises(ak.SetupError, match="derived, naive, random"):
        classic_genome(founders="wise")


def test_a_drive_neuron_is_high_when_satisfied():
    world = ClassicGarden().build(1)
    (creature := world.creatures[0]).satiation, creature.stimulation = 75, 0
    world.step()
    expected = {"satiation": 0.5, "stimulation": 0.047, "pain": 0.953}
    assert dict(creature.brain.activations["Drive"]) == pytest.approx(expected, abs=1e-3)


def test_the_control_differs_in_learning_alone():
    # ENAC takes its first step after 180 ticks.
    one, other = (ClassicGarden(learner=x).build(1).run(170) for x in ("enac", "none"))
    assert one.action_counts == other.action_counts


@pytest.mark.parametrize(("ceiling", "locked"), [(None, True), (3, False)])
def test_a_memory_that_excites_its_own_action_locks_it_in_unless_it_has_a_ceiling(ceiling, locked):
    genome = classic_genome(founders="naive")
    exciting = attrs.evolve(genome.alleles("STM.left->Action.left")[0], low=0.4, high=0.5)
    lobe = ak.LobeGene("STM", ak.ShortTermMemory(ceiling=ceiling), source="Action")
    summary = lone(280, [genome.with_genes(exciting, lobe)], learner="none")
    assert (summary["repeat_rate"] > 0.7) == locked


@pytest.mark.slow(engine="auto")
def test_naive_founders_learn_to_eat_and_to_bite_fewer_rocks():
    walker, learner = lone(7000, brain="random"), lone(7000, founders="naive", stm=False)
    assert learner["survival"] >= 0.95
    assert learner["meals_per_100_steps"] > 2 * walker["meals_per_100_steps"]
    assert learner["rock_bite_rate"] < 0.85 * walker["rock_bite_rate"]


@pytest.mark.slow(engine="auto")
def test_the_default_outlives_a_walker_and_outeats_its_frozen_twin():
    walker, frozen, learner = (
        lone(7000, **x) for x in ({"brain": "random"}, {"learner": "none"}, {})
    )
    assert learner["survival"] >= walker["survival"]
    assert learner["meals_per_100_steps"] > frozen["meals_per_100_steps"]


@pytest.mark.slow
def test_the_shipped_ranges_are_what_the_tool_derives(tmp_path):
    runpy.run_path(ROOT / "tools/classic_founders.py")["derive"](tmp_path / "new.csv")
    new, old = ranges(tmp_path / "new.csv"), ranges(classic.RANGES)
    assert [*new] == [*old]
    # Another processor rounds differently, and so draws another sample.
    assert np.abs(np.subtract([*new.values()], [*old.values()])).mean() < 0.1
