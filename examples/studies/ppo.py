"""PPO, from Stable-Baselines3, learns to live in the garden, beside the built-in minds.

It needs `pip install stable-baselines3`, and about 3 minutes a seed on one core.
"""

import gymnasium
import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from alifekit import lab, rl
from alifekit.scenarios.garden import Garden

SEEDS, STEPS, LIVES, TICKS = range(101, 106), 200_000, 200, 7000
LONE = {"creatures": 1, "births": "none"}


def train(seed):
    def make():
        return gymnasium.make("alifekit/Garden-v0", brain="random", ticks=1000, **LONE)

    envs = VecNormalize(DummyVecEnv([make] * 8), norm_obs=False, gamma=0.9)
    return PPO("MlpPolicy", envs, n_steps=256, batch_size=256, gamma=0.9, seed=seed).learn(STEPS)


def lives(policy, seed):
    """The measures of `LIVES` lone creatures that follow a policy, as if it were their brain."""
    env = rl.ParallelEnv(Garden(brain="random", replicas=LIVES, **LONE), ticks=TICKS)
    seen, _ = env.reset(seed=seed)
    while env.agents:
        actions, _ = policy.predict(np.array([seen[agent] for agent in env.agents]))
        seen, *_ = env.step(dict(zip(env.agents, actions, strict=True)))
    return env.world.summary()


def built_in(brain, seed):
    return Garden(brain=brain, replicas=LIVES, **LONE).build(seed).run(TICKS).summary()


if __name__ == "__main__":
    results = {
        name: [built_in(name, x + 1000) for x in SEEDS]
        for name in ("random", "network", "scripted")
    }
    results["PPO"] = [lives(train(seed), seed + 1000) for seed in SEEDS]
    print("| Mind | Alive at the end | Meals per 100 steps | Plays per 100 steps |")
    for name, runs in results.items():
        keys = "survival", "meals_per_100_steps", "plays_per_100_steps"
        cells = (lab.plus_minus([run[key] for run in runs], "{:.2f}") for key in keys)
        print(f"| {name} | {' | '.join(cells)} |")
