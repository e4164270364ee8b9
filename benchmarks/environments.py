"""`rl.VectorEnv` beside Gymnasium's `SyncVectorEnv` of `rl.CreatureEnv`s, on one core.

Both take random actions for 256 environments, in turns. Each runs on whichever engine
`auto` gives it, and the median leaves out the rounds that compile.
"""

import statistics
import time

import gymnasium

from alifekit import rl
from alifekit.scenarios.bacteria import Bacteria
from alifekit.scenarios.garden import Garden

COUNT, ROUNDS, STEPS = 256, 5, (500, 10)  # The slower one takes fewer steps in a round.
SCENARIOS = {
    "garden, alone": Garden(creatures=1, births="none"),
    "garden, among 39 others": Garden(),
    "bacteria, among 39 others": Bacteria(brain="scripted"),
}


def measure(scenario):
    singles = [lambda: rl.CreatureEnv(scenario, ticks=10**6, flat=True)] * COUNT
    envs = rl.VectorEnv(scenario, COUNT, 10**6, flat=True), gymnasium.vector.SyncVectorEnv(singles)
    envs[0].action_space.seed(1)
    actions, rates = [envs[0].action_space.sample() for _ in range(max(STEPS))], ([], [])
    for env in envs:
        env.reset(seed=1)
    for _ in range(ROUNDS):
        for env, steps, found in zip(envs, STEPS, rates, strict=True):
            start = time.perf_counter()
            for action in actions[:steps]:
                env.step(action)
            found.append(COUNT * steps / (time.perf_counter() - start))
    return [*map(statistics.median, rates)]


if __name__ == "__main__":
    print("| Scenario | VectorEnv | SyncVectorEnv | Ratio |\n|---|--:|--:|--:|")
    for name, scenario in SCENARIOS.items():
        ours, theirs = measure(scenario)
        print(f"| {name} | {ours:,.0f} | {theirs:,.0f} | {ours / theirs:.0f} |", flush=True)
