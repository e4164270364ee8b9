"""The outcomes of the classic models, for their pages. It takes about five minutes."""

import numpy as np

import alifekit as ak
from alifekit import lab

SEED = 202
RUNS = [  # With the number of replicas.
    ("wolf-sheep", {"setup": "small"}, 1000),
    ("wolf-sheep", {"setup": "large"}, 100),
    ("flocking", {"setup": "small"}, 400),
    ("flocking", {"setup": "large"}, 200),
    ("schelling", {"setup": "small"}, 200),
    ("schelling", {"setup": "large"}, 40),
    ("sugarscape", {"order": "turns"}, 100),
    ("sugarscape", {"order": "once"}, 100),
    ("dilemma", {"order": "once"}, 5),
    ("dilemma", {"order": "turns"}, 5),
    ("ethnocentrism", {}, 40),
]
AVERAGED = {"dilemma": 100, "ethnocentrism": 100}  # Over how many of the last ticks.

if __name__ == "__main__":
    for name, settings, replicas in RUNS:
        scenario, last = ak.lookup(name)(**settings, replicas=replicas), AVERAGED.get(name, 1)
        world, samples = scenario.build(SEED).run(scenario.ticks - last), []
        for _ in range(last):
            alive = sum(group.total() for group in world.run(1).populations.values())
            samples.append({**world.measures(), "alive": alive})
        print(name, settings)
        for key in samples[0]:
            means = np.mean([one[key] for one in samples], axis=0)
            print(f"  {key}: {lab.plus_minus(means, '{:.3f}')}")
