"""The whole foragers pipeline, and its options compared: explore, filter, train, and live.

Each of 20 training seeds makes one net, which is then tested on 100 founders in fresh worlds. The
net is the unit of the intervals. Needs the `lab` extra, and about a minute on 2 cores.
"""

import numpy as np
from joblib import Parallel, delayed
from scipy import stats

import alifekit as ak
from alifekit.scenarios.foragers.setup import Foragers

SEEDS, CAP = range(101, 121), 3000
OPTIONS = {
    "random agent": {"brain": "random"},
    "default": {},
    "unfiltered": {"filter": False},
    "only the steps that gained": {"before": 0},
    "with the top 5% of lives": {"survivors": 0.05},
    "highest output": {"choice": "argmax"},
    "one-hot directions": {"one_hot": True},
    "pushed explorer": {"push": 0.2},
}


class Ages(ak.Observer):
    def __init__(self):
        self.at_death = []

    def died(self, creatures):
        self.at_death += creatures.age[creatures.founder].tolist()


def trial(options, seed):
    """The founders' median lifespan, and the share of the explorer's steps that were kept."""
    scenario, kept = Foragers(replicas=5, **options), np.nan
    if scenario.brain == "trained":
        scenario = scenario.with_parameters(training=seed)
        training = scenario.training_run()
        kept = training.kept / training.recorded
    world, ages = scenario.build(seed + 100), Ages()
    world.observe(ages)
    while len(ages.at_death) <= 50 and world.tick < CAP:
        world.run(50)
    return np.median(ages.at_death + [CAP] * (100 - len(ages.at_death))), kept


if __name__ == "__main__":
    jobs = [delayed(trial)(options, seed) for options in OPTIONS.values() for seed in SEEDS]
    results = np.reshape(Parallel(n_jobs=-1)(jobs), (len(OPTIONS), len(SEEDS), 2))
    print("| Brain | Median lifespan | Ratio to random (95%) | Steps kept |\n|---|--:|--:|--:|")
    for name, (medians, kept) in zip(OPTIONS, results.transpose(0, 2, 1), strict=True):
        ratio = share = ""
        if name != "random agent":
            test = stats.ttest_ind(np.log(medians), np.log(results[0, :, 0]), equal_var=False)
            low, high = np.exp(test.confidence_interval())
            ratio, share = (
                f"{np.sqrt(low * high):.2f} ({low:.2f} to {high:.2f})",
                f"{kept.mean():.1%}",
            )
        print(f"| {name} | {stats.gmean(medians):,.0f} | {ratio} | {share} |")
