"""Scenarios as PettingZoo and Gymnasium environments."""

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test

import alifekit as ak
from alifekit import rl
from alifekit.scenarios import arena, bacteria, foragers, garden, habitats, recurrent, trail

BUSY = garden.Garden(size=6, creatures=6, maturity=3, max_age=12, birth_cost=0)
SCENARIOS = [
    BUSY,
    garden.ClassicGarden(),
    bacteria.Bacteria(bacteria=3),
    foragers.Foragers(brain="random"),
    recurrent.Recurrent(size=8, organisms=5),
    arena.Arena(brain="scripted+program", creatures=4),
    trail.Trail(strains=1),
    habitats.Habitats(size=6),
]
each_scenario = pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda one: type(one).__name__)


# It warns of any environment whose agents are not all known at the start.
@pytest.mark.filterwarnings("ignore:.*possible_agents", "ignore:No agents present")
@each_scenario
def test_pettingzoos_own_tests(scenario):
    parallel_api_test(rl.ParallelEnv(scenario, ticks=30), 40)
    parallel_seed_test(lambda: rl.ParallelEnv(scenario, ticks=10))


@pytest.mark.filterwarnings("ignore:.*not having a spec")
@each_scenario
def test_gymnasiums_own_test(scenario):
    check_env(rl.CreatureEnv(scenario, render_mode="rgb_array"))


def test_agents_come_and_go_as_creatures_do_and_change_nothing():
    env, plain = rl.ParallelEnv(BUSY, ticks=40), BUSY.build(7)
    seen, _ = env.reset(seed=7)
    ended = []
    while env.agents:
        before, steps = set(env.agents), ak.collect(plain, 1)
        inputs = np.concatenate([*steps.inputs.values()])
        shown = seen
        seen, rewards, dead, _, infos = env.step({})
        for row, identity in enumerate(steps.id):
            assert (shown[f"creature_{identity}"] == inputs[:, row]).all()
            assert rewards[f"creature_{identity}"] == steps.reward[row]
        now = {f"creature_{one.id}" for one in plain.creatures} if plain.tick < 40 else set()
        assert seen.keys() == before | now
        ended += [(agent, infos[agent]["cause"]) for agent in dead if dead[agent]]
    plain.perceive()
    assert env.world.fingerprint() == plain.fingerprint()
    assert len(ended) == len(set(ended)) == plain.summary()["deaths"] > 6
    assert {cause for _, cause in ended} == {"old age"}


def test_actions_reach_every_head():
    env = rl.CreatureEnv(bacteria.Bacteria(bacteria=2))
    env.reset(seed=1)
    env.step({"Speed": np.float32(0.25), "Turn": np.array(9.0)})
    assert (env.world.creature(0).speed, env.world.creature(0).turn) == (0.25, 0.5)
    env = rl.CreatureEnv(BUSY)
    env.reset(seed=1)
    with pytest.raises(ak.SetupError, match="from 0 to 4"):
        env.step(-1)
    assert [env.step(2)[2] for _ in range(12)] == [False] * 11 + [True]
    with pytest.raises(ak.StateError, match="reset"):
        env.step(2)


def test_a_tick_that_has_begun_can_be_saved(tmp_path):
    world = SCENARIOS[5].build(1).run(3)
    world.perceive()
    world.save(tmp_path / "w.alife")
    assert ak.load(tmp_path / "w.alife").run(3).summary() == SCENARIOS[5].build(1).run(6).summary()
