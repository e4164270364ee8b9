"""The garden's rules, one at a time."""

import pytest
from helpers import draw, everyone, picture

import alifekit as ak
from alifekit.scenarios import garden


def test_moving_turning_and_wrapping():
    world = draw(".^.", "...", "#..")
    for action, expected in [
        ("forward", ("...", "...", "#^.")),
        ("left", ("...", "...", "#<.")),
        ("forward", ("...", "...", "#<.")),
        ("right", ("...", "...", "#^.")),
        ("right", ("...", "...", "#>.")),
        ("forward", ("...", "...", "#.>")),
        ("forward", ("...", "...", "#.>")),
    ]:
        everyone(world, action)
        assert picture(world) == expected


def test_a_cell_vacated_in_this_tick_is_still_blocked():
    world = draw(">>..", "....", "....")
    everyone(world, "forward")
    assert picture(world) == (">.>.", "....", "....")


EFFECTS = {  # On satiation, stimulation and pain.
    ("eat", '"'): (30, 0, 0),
    ("eat", "#"): (0, 0, 30),
    ("play", "o"): (0, 30, 0),
    ("play", "#"): (0, -10, 0),
    ("forward", "."): (0, 0, 0),
}


@pytest.mark.parametrize("ahead", '."o#<')
@pytest.mark.parametrize("action", ["forward", "left", "right", "eat", "play"])
@pytest.mark.parametrize("level", [100, 150])
def test_effect_and_reward_of_every_action_on_everything(action, ahead, level):
    world = draw(f">{ahead}..", "....", "....")
    creature = world.creature(0)
    creature.satiation = creature.stimulation = level
    world.step({other.id: action if other == creature else "left" for other in world.creatures})
    idle = (0, 0, 0) if action in ("left", "right") else (0, -1, 0)
    fed, amused, hurt = EFFECTS.get((action, ahead), idle)
    assert creature.reward == fed + amused - hurt  # Even when full: reward comes before clipping.
    assert creature.satiation == min(level + fed, 150) - 0.5
    assert creature.stimulation == min(level + amused, 150) - 0.5
    assert creature.pain == pytest.approx(0.6 * hurt)
    assert creature.action == action


def test_pain_fades_and_ends_below_one():
    world = draw(">#.", "...", "...")
    everyone(world, "eat")
    levels = []
    for _ in range(7):
        levels.append(world.creature(0).pain)
        everyone(world, "left")
    assert levels == pytest.approx([18, 10.8, 6.48, 3.888, 2.3328, 1.39968, 0])


def test_starves_in_tick_300_and_boredom_does_not_kill():
    world = draw(">..", "...", "...", brain=ak.ScriptedBrain([ak.Reflex("eat")]))
    world.run(299)
    assert (world.creature(0).satiation, world.creature(0).stimulation) == (0.5, 0)
    world.run(50)
    assert (world.tick, world.stopped) == (300, "extinct")
    assert world.populations["creature"].tally.deaths_by_cause["starvation"] == [1]


def test_vision_weighs_the_cell_ahead_and_its_flanks():
    world = draw('"#o.', ".^..", '..."', '..>"')
    everyone(world, "left")
    first, second = (dict(c.brain.activations["Vision"]) for c in world.creatures)
    assert first == {"dirt": 0, "grass": 0.5, "ball": 0.5, "rock": 1, "creature": 0}
    assert second == {"dirt": 0.5, "grass": 1.5, "ball": 0, "rock": 0, "creature": 0}


@pytest.mark.parametrize(("drive", "levels"), [("satiation", (150, 75, 1)), ("pain", (0, 1.4, 18))])
def test_drive_neurons_tell_levels_apart(drive, levels):
    felt = []
    for level in levels:
        world = draw(">..", "...", "...")
        setattr(world.creature(0), drive, level + (drive == "satiation"))
        everyone(world, "left")
        felt.append(world.creature(0).brain.activations["Drive"][drive])
    assert felt[0] == pytest.approx(0, abs=0.01)
    assert felt[1] - felt[0] > 0.2 and felt[2] - felt[1] > 0.2 and felt[2] <= 1


def test_short_term_memory_counts_the_action_really_taken():
    world = draw(">..", "...", "...")
    seen = []
    for action in ["eat"] * 5 + ["left"] * 3:
        everyone(world, action)
        memory = world.creature(0).brain.activations["STM"]
        seen.append((memory["eat"], memory["left"]))
    assert seen == [(1, 0), (2, 0), (3, 0), (4, 0), (5, 0), (2.5, 1), (1.25, 2), (0, 3)]


def test_memory_sways_the_choice_but_not_what_is_learned():
    weights = []
    for memory in (-0.003, -5):
        genes = [ak.SynapseGene("STM.eat", "Action.eat", memory, memory)]
        world = draw(">#.", "...", "...", genome=garden.genome().with_genes(*genes))
        for _ in range(4):
            everyone(world, "eat")
        brain = world.creature(0).brain
        assert brain.weights["STM.eat->Action.eat"] == pytest.approx(memory)
        weights.append(
            (brain.weights["Vision.rock->Action.eat"], brain.activations["Action"]["eat"])
        )
    assert weights[0][0] == weights[1][0] < 0.5
    assert weights[1][1] - weights[0][1] == pytest.approx(3 * (-5 + 0.003), abs=1e-4)


def test_replace_keeps_the_count_with_new_ids_and_clean_state():
    world = garden.Garden(size=8, creatures=5, grass=0, births="replace", replicas=3).build(1)
    world.run(300)
    assert sorted(creature.id for creature in world.creatures) == list(range(15, 30))
    assert sorted(creature.replica for creature in world.creatures) == [0] * 5 + [1] * 5 + [2] * 5
    for creature in world.creatures:
        assert (creature.age, creature.satiation, creature.action) == (0, 150, None)
        assert set(creature.brain.activations["STM"].values()) == {0}
    summary = world.summary()
    assert (summary["births"], summary["deaths"], summary["survival"]) == (15, 15, 0)


@pytest.mark.parametrize("scenario", [garden.Garden, garden.ClassicGarden])
@pytest.mark.parametrize("learner", ["q", "enac", "none"])
@pytest.mark.parametrize("choice", ["softmax", "argmax"])
@pytest.mark.parametrize("stm", [True, False])
def test_every_switch_works(scenario, learner, choice, stm):
    world = scenario(learner=learner, choice=choice, stm=stm).build(1)
    brain = world.creatures[0].brain
    before = dict(brain.weights)
    world.run(180 if (scenario, learner) == (garden.ClassicGarden, "enac") else 60)
    assert ("STM" in brain.activations) == stm
    assert (dict(brain.weights) == before) == (learner == "none")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"sise": 9}, "Did you mean 'size'"),
        ({"size": 2}, "size must be a whole number of at least 3, not 2"),
        ({"size": 8.5}, "whole number"),
        ({"size": 6}, "do not fit on 6x6"),
        ({"size": 10**6}, "limit is 50,000,000 cells"),
        ({"grass": float("nan")}, "grass must be a number from 0 to 1"),
        ({"learner": "sarsa"}, "one of q, enac, none"),
        ({"stm": "false"}, "true or false"),
    ],
)
def test_bad_parameters_are_refused_at_once(parameters, message):
    with pytest.raises(ak.SetupError, match=message):
        garden.Garden(**parameters)
