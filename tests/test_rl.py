"""Scenarios as PettingZoo and Gymnasium environments."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
import supersuit
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test

import alifekit as ak
from alifekit import rl
from alifekit.scenarios import (
    arena,
    bacteria,
    chemistry,
    foragers,
    garden,
    habitats,
    recurrent,
    trail,
)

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
    chemistry.Chemistry(size=8, creatures=3),
]
each_scenario = pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda one: type(one).__name__)


# It warns of any environment whose agents are not all known at the start.
@pytest.mark.filterwarnings("ignore:.*possible_agents", "ignore:No agents present")
@each_scenario
def test_pettingzoos_own_tests(scenario):
    parallel_api_test(rl.ParallelEnv(scenario, ticks=30), 40)
    parallel_api_test(rl.ParallelEnv(scenario, ticks=30, slots=9, flat=True), 40)
    parallel_seed_test(lambda: rl.ParallelEnv(scenario, ticks=10))


@pytest.mark.filterwarnings("ignore:.*not having a spec", "ignore:.*symmetric and normalized")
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


@each_scenario
def test_observations_have_true_finite_bounds(scenario):
    env = rl.ParallelEnv(scenario, ticks=25)
    seen, _ = env.reset(seed=2)
    while env.agents:
        for agent, values in seen.items():
            space = env.observation_space(agent)
            assert space.contains(values) and (space.high - space.low <= 2).all()
        seen = env.step({agent: env.action_space(agent).sample() for agent in env.agents})[0]


def test_a_sense_without_bounds_of_its_own_has_infinite_ones():
    class Louder(ak.Urges):
        def sense(self, creatures):
            return 9 * super().sense(creatures)

    class Loud(ak.Scenario):
        def make(self, seed):
            world = ak.GridWorld((4, 4), seed=seed)
            world.populate(garden.Grazer(senses=[Louder()]), count=1, brain=ak.RandomBrain())
            return world

    env = rl.CreatureEnv(Loud())
    assert np.isinf(env.observation_space.high).all()
    assert copy.deepcopy(env).reset(seed=1)[0].tolist() == env.reset(seed=1)[0].tolist()


def test_rescaled_observations_keep_their_information():
    plain, scaled = (rl.CreatureEnv(BUSY) for _ in range(2))
    scaled = gymnasium.wrappers.RescaleObservation(scaled, np.float32(0), np.float32(1))
    seen = plain.reset(seed=1)[0]
    assert scaled.reset(seed=1)[0] == pytest.approx(seen / plain.observation_space.high)
    normal = supersuit.normalize_obs_v0(rl.ParallelEnv(BUSY, slots=6)).reset(seed=1)[0]
    assert normal["creature_0"] == pytest.approx(seen / plain.observation_space.high)


def test_possible_agents_are_the_founders_only_where_nobody_is_born():
    closed = rl.ParallelEnv("garden", births="none", creatures=3)
    assert closed.possible_agents == ["creature_0", "creature_1", "creature_2"]
    assert rl.ParallelEnv("bacteria", bacteria=2).possible_agents == ["bacterium_0", "bacterium_1"]
    for scenario in (BUSY, garden.Garden(births="replace"), SCENARIOS[5]):
        assert not hasattr(rl.ParallelEnv(scenario), "possible_agents")


def test_each_slot_has_one_life_and_the_rest_follow_their_own_brains():
    env, lives = rl.ParallelEnv(BUSY, ticks=60, slots=9), {}
    seen, infos = env.reset(seed=7)
    assert env.agents == env.possible_agents == [f"creature_{n}" for n in range(9)]
    assert infos["creature_8"] == {"id": -1} and not seen["creature_8"].any()
    while env.agents:
        _, _, dead, _, infos = env.step(dict.fromkeys(env.agents, 1))
        lives |= {agent: infos[agent]["id"] for agent in dead if dead[agent]}
        for agent in env.agents:
            if infos[agent]["id"] >= 0 and (one := env.world.creature(infos[agent]["id"])).age:
                assert one.action == [*one.population.actions][1]
    assert lives == {f"creature_{n}": n for n in range(9)}
    assert env.world.tick < 60 and env.world.creatures


@pytest.mark.parametrize("options", [{"slots": 8}, {"births": "none"}])
def test_supersuits_wrappers_run_through_deaths_and_resets(options):
    scenario = BUSY if "slots" in options else garden.Garden(size=6, creatures=8)
    env = supersuit.frame_skip_v0(rl.ParallelEnv(scenario, ticks=30, **options), 2)
    env = supersuit.pad_action_space_v0(supersuit.pad_observations_v0(env))
    env = supersuit.pettingzoo_env_to_vec_env_v1(supersuit.black_death_v3(env))
    env = supersuit.concat_vec_envs_v1(env, 2)
    env.reset(seed=1)
    steps = [env.step(np.ones(16, int)) for _ in range(40)]
    assert steps[-1][0].shape[0] == 16
    assert 2 <= sum(step[2][0] for step in steps) <= 8  # Episodes end, and begin again.


def test_a_copy_goes_on_as_the_original_does():
    for env in (rl.ParallelEnv(BUSY, slots=9), rl.CreatureEnv(BUSY), rl.VectorEnv(BUSY, 3)):
        env.reset(seed=3)
        action = {} if isinstance(env, rl.ParallelEnv) else env.action_space.sample()
        for _ in range(5):
            env.step(action)
        ends = []
        for one in (pickle.loads(pickle.dumps(env)), copy.deepcopy(env), env):
            last = [one.step(action) for _ in range(7)][-1]
            ends.append((repr(last), one.world.fingerprint(), repr(one.reset())))
        assert ends[0] == ends[1] == ends[2]
        assert "old age" in ends[0][0]


def test_ids_make_environments_with_flat_actions():
    env = gymnasium.make("alifekit.rl:alifekit/Bacteria-v0", bacteria=2, ticks=5)
    assert env.action_space == gymnasium.spaces.Box(*np.float32([[0, -0.5], [1, 0.5]]))
    env.reset(seed=1)
    env.step(np.float32([0.25, -0.125]))
    one = env.unwrapped.world.creature(0)
    assert (one.speed, one.turn) == (0.25, -0.125)
    assert isinstance(gymnasium.make_vec("alifekit/Garden-v0", 2, size=9), rl.VectorEnv)
    with pytest.raises(ak.UnknownNameError, match="Did you mean 'size'"):
        rl.CreatureEnv("garden", sise=9)


def test_a_flat_action_has_a_score_for_each_option_beside_its_numbers():
    class Mixed(ak.Scenario):
        def make(self, seed):
            world = ak.PlaneWorld((9, 9), seed=seed)
            aim = ak.Within("creature")
            actions = ak.Interact("nod", aim), ak.Swim(aim), ak.Interact("bow", aim)
            world.populate(ak.Creature(actions=actions), count=1, brain=ak.RandomBrain())
            return world

    env = rl.CreatureEnv(Mixed(), flat=True)
    env.reset(seed=1)
    env.step([-1, 0.2, 0.7, 0.5, -0.25])
    one = env.world.creature(0)
    assert (one.action, one.speed, one.turn) == ("bow", 0.5, -0.25)
    for wrong in ([0, 0], [np.nan] * 5):
        with pytest.raises(ak.SetupError, match="5 finite numbers"):
            env.step(wrong)
    env = rl.CreatureEnv(SCENARIOS[3], flat=True)
    env.reset(seed=1)
    env.step(np.array([4, 2, 1]))
    heads, one = env.world.creatures[0].population.layout.heads.values(), env.world.creature(0)
    assert [head.options.index(getattr(one, head.column)) for head in heads] == [4, 2, 1]


def test_a_vector_of_one_is_the_single_environment():
    single, vector = rl.CreatureEnv(BUSY), rl.VectorEnv(BUSY, 1)
    assert (single.reset(seed=5)[0] == vector.reset(seed=5)[0][0]).all()
    for tick in range(12):
        ours, theirs = vector.step([tick % 5]), single.step(tick % 5)
        assert all(np.all(a[0] == b) for a, b in zip(ours[:4], theirs, strict=False))
    assert ours[4]["cause"][0] == theirs[4]["cause"] == "old age"


@pytest.mark.parametrize("births", ["none", "replace"])
def test_each_of_a_vectors_episodes_is_one_life_and_is_followed_by_a_reset(births):
    env = rl.VectorEnv(garden.Garden(size=5, creatures=2, births=births), 12, ticks=9)
    env.reset(seed=1)
    rng, done, lengths, counts = np.random.default_rng(0), np.zeros(12, bool), np.zeros(12), set()
    for _ in range(70):
        group = env.world.populations["creature"]
        group.members[rng.random(len(group)) < 0.1].satiation = -1000
        seen, rewards, dead, cut, _ = env.step(env.action_space.sample())
        assert (lengths[cut] == 8).all()
        assert not (dead | cut)[done].any() and not rewards[done].any()
        lengths, done = np.where(done, 0, lengths + 1), dead | cut
        assert env.observation_space.contains(seen) and lengths.max() <= 9
        hunger = seen[:, env.labels.index("Drive.satiation")]
        assert (hunger[dead] == 1).all() and (hunger[~dead] < 1).all()
        counts |= {*env.world.populations["creature"].total().tolist()}
    assert max(counts) == 2


def _episodes(vectorization, **options):
    """Each environment's episode lengths, where the first dies every 7 steps and the rest never."""
    lone = {"size": 5, "creatures": 1, "births": "none", "brain": "random", "ticks": 10}
    envs = gymnasium.make_vec("alifekit/Garden-v0", 3, vectorization, **lone, **options)
    envs.reset(seed=[4, 5, None])
    lengths, clocks, done = [[], [], []], np.zeros(3, int), np.zeros(3, bool)
    mode = envs.metadata["autoreset_mode"].value
    for _ in range(50):
        if clocks[0] == 6 and not done[0]:
            _starve_the_first(envs)
        _, _, dead, cut, infos = envs.step(np.zeros(3, int))
        clocks, done = np.where(done, 0, clocks + 1), dead | cut
        for row in done.nonzero()[0]:
            lengths[row].append((clocks[row], bool(dead[row])))
        if done.any() and mode == "SameStep":
            assert (infos["_final_obs"] == done).all()
            assert all(
                x.shape == envs.single_observation_space.shape for x in infos["final_obs"][done]
            )
            assert not dead[0] or infos["final_info"]["cause"][0] == "starvation"
        if done.any() and mode == "Disabled":
            envs.reset(options={"reset_mask": done})
        if mode != "NextStep":
            clocks[done], done = 0, np.zeros(3, bool)
    return lengths


def _starve_the_first(envs):
    ours = isinstance(envs, rl.VectorEnv)
    worlds = [x.world for x in envs._worlds] if ours else [envs.envs[0].unwrapped.world]
    for world in worlds:
        members = world.populations["creature"].members
        members[members.replica == 0].satiation = -1000


@pytest.mark.parametrize("mode", gymnasium.vector.AutoresetMode)
def test_a_vectors_episodes_end_when_those_of_gymnasiums_own_do(mode):
    ours = _episodes(None, autoreset_mode=mode)
    assert ours == _episodes("sync", vector_kwargs={"autoreset_mode": mode})
    assert {*ours[0]} == {(7, True)} and {*ours[1]} == {(10, False)}


def test_a_vector_takes_gymnasiums_limit_on_an_episode():
    assert {*_episodes(None, max_episode_steps=4)[1]} == {(4, False)}


@pytest.mark.parametrize("births", ["none", "replace"])
def test_a_mask_resets_some_of_a_vectors_episodes_and_leaves_the_rest(births):
    env = rl.VectorEnv(garden.Garden(size=5, creatures=2, births=births), 3, render_mode="ansi")
    env.reset(seed=1)
    for _ in range(20):
        before = env.step(np.ones(3, int))[0]
    after = env.reset(options={"reset_mask": np.array([False, True, False])})[0]
    hunger = env.labels.index("Drive.satiation")
    assert (after[[0, 2]] == before[[0, 2]]).all() and after[1, hunger] < before[1, hunger]
    assert env.world.populations["creature"].total().tolist() == [2, 2, 2]
    assert len(env.render()) == 3
    with pytest.raises(ak.SetupError, match="3 booleans"):
        env.reset(options={"reset_mask": [1, 0]})
