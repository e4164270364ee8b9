"""Do the garden's creatures learn? Each learner beside the random and scripted controls.

Every creature lives alone in its own replica, so lives are independent. The interval of survival
is Wilson's, and that of the bite rate is Student's over the seeds. Needs SciPy.
"""

import numpy as np
from scipy import stats

from alifekit.scenarios.garden.setups import ClassicGarden, Garden

SEEDS = range(1001, 1006)
CONDITIONS = {
    "random": {"brain": "random"},
    "no learning": {"learner": "none"},
    "ENAC": {"learner": "enac"},
    "Q-learning": {"learner": "q"},
    "scripted": {"brain": "scripted"},
}


def one_run(scenario, seed):
    world = scenario.build(seed)
    tally = world.populations["creature"].tally

    def rock_counts():
        return np.array([tally.count("eat", "rock").sum(), tally.count(target="rock").sum()])

    world.run(500)
    before = rock_counts()
    world.run(500)
    bites, facing = rock_counts() - before
    summary = world.run(6000).summary()
    return summary["alive"], bites / facing, summary["meals_per_100_steps"]


def report(scenario_class):
    print("| Mind | Alive at 7,000 | Rock bites, ticks 500 to 1,000 | Meals per 100 steps |")
    print("|---|--:|--:|--:|")
    for name, parameters in CONDITIONS.items():
        scenario = scenario_class(creatures=1, replicas=400, births="none", **parameters)
        alive, bites, meals = np.array([one_run(scenario, seed) for seed in SEEDS]).T
        test = stats.binomtest(int(alive.sum()), 400 * len(SEEDS))
        low, high = test.proportion_ci(method="wilson")
        margin = stats.t.ppf(0.975, len(SEEDS) - 1) * stats.sem(bites)
        print(
            f"| {name} | {test.statistic:.1%} ({low:.1%} to {high:.1%}) "
            f"| {bites.mean():.3f} ± {margin:.3f} | {meals.mean():.2f} |"
        )


if __name__ == "__main__":
    for scenario_class in (Garden, ClassicGarden):
        print(f"\n{scenario_class.__name__}\n")
        report(scenario_class)
