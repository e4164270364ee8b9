"""The classic models match independent programs, whose results their pages give."""

import numpy as np
import pytest

import alifekit as ak

pytest.importorskip("numba")


def ran(name, ticks=None, **settings):
    scenario = ak.lookup(name, ak.Scenario)(**settings)
    return scenario.build(11).run(ticks or scenario.ticks, engine="compiled")


def assert_near(values, expected, margin):
    """The mean is within four standard errors, and the `margin` of the reference itself."""
    error = np.std(values, ddof=1) / len(values) ** 0.5
    assert abs(np.mean(values) - expected) < 4 * error + margin, (np.mean(values), error)


@pytest.mark.parametrize(
    ("name", "setup", "replicas", "expected"),
    [
        ("wolf-sheep", "small", 400, {"sheep": 86.5, "wolves": 42.1}),
        ("wolf-sheep", "large", 12, {"sheep": 1256, "wolves": 2624}),
        ("flocking", "small", 60, {"alignment": 0.209, "neighbours": 4.07}),
        ("flocking", "large", 20, {"alignment": 0.147, "neighbours": 49.6}),
        ("schelling", "small", 20, {"alike": 0.862}),
        ("schelling", "large", 6, {"alike": 0.8215}),
    ],
)
def test_a_standard_model_has_the_outcome_of_its_c_program(name, setup, replicas, expected):
    measures = ran(name, setup=setup, replicas=replicas).measures()
    for key, value in expected.items():
        assert_near(measures[key], value, 0.005 * value)


@pytest.mark.parametrize(("order", "alive", "vision"), [("turns", 230, 3.87), ("once", 173, 3.55)])
def test_sugarscape(order, alive, vision):
    world = ran("sugarscape", order=order, replicas=24)
    assert_near(world.populations["agent"].total(), alive, 4)
    assert_near(world.measures()["mean_vision"], vision, 0.05)
    assert all(0.2 < gini < 0.5 for gini in world.measures()["gini"])


def test_cooperators_last_only_if_all_imitate_at_once():
    world = ran("dilemma", 200)
    shares = [world.run(5, engine="compiled").measures()["cooperators"] for _ in range(20)]
    assert np.mean(shares) == pytest.approx(0.32, abs=0.015)
    assert ran("dilemma", order="turns", size=60).measures()["cooperators"] == 0


@pytest.mark.slow
def test_ethnocentrism():
    world = ran("ethnocentrism", replicas=16)
    assert_near(world.measures()["ethnocentric"], 0.762, 0.013)
    assert_near(world.populations["agent"].total(), 1565, 10)


@pytest.mark.parametrize("name", ["wolf-sheep", "flocking", "schelling", "sugarscape"])
def test_a_run_in_turns_resumes_exactly(name, tmp_path):
    ran(name, 4, replicas=2).save(path := tmp_path / "world.alife")
    resumed = ak.load(path).run(1, engine="numpy").run(4, engine="compiled")
    assert resumed.fingerprint() == ran(name, 9, replicas=2).fingerprint()


def test_players_are_drawn_in_the_colour_of_their_strategy():
    world = ak.lookup("dilemma")(size=9).build(1)
    players, image = world.populations["player"].members, world.render(scale=1)
    x, y = players.position
    assert ((image[y, x, 2] > image[y, x, 0]) == players.cooperates).all()  # Blue, or yellow.
    assert not players.cooperates.all()
