"""Do the garden's creatures learn? Each learner beside the random and scripted controls.

Every creature lives alone in its own replica, so lives are independent. The interval of survival
is Wilson's, and the others are Student's over the seeds. Needs the `lab` extra, and about 2 minutes
on 2 cores.
"""

import numpy as np
from joblib import Parallel, delayed
from scipy import stats

from alifekit import lab
from alifekit.scenarios.garden import ClassicGarden, Garden

SEEDS, SIZE = range(1001, 1021), 500
CONTROLS = {"random": {"brain": "random"}, "scripted": {"brain": "scripted"}}
MINDS = {
    Garden: {
        "no learning": {"learner": "none"},
        "ENAC": {"learner": "enac"},
        "Q-learning": {"learner": "q"},
    },
    ClassicGarden: {
        "derived, no learning": {"learner": "none"},
        "derived, ENAC": {},
        "derived, Q-learning": {"learner": "q"},
        "naive, no memory, no learning": {"founders": "naive", "stm": False, "learner": "none"},
        "naive, no memory, ENAC": {"founders": "naive", "stm": False},
    },
}


def one_run(scenario, seed):
    """How many reach the end, and their rates of biting rocks and eating in the second half."""
    world = scenario.build(seed)
    tally = world.populations["creature"].tally

    def counts():
        sorts = ("eat", "rock"), (None, "rock"), ("eat", "grass", True), ()
        return np.array([tally.count(*sort).sum() for sort in sorts])

    world.run(scenario.ticks // 2)
    before = counts()
    world.run(scenario.ticks // 2)
    # Where nobody lives that long, their whole lives count.
    bites, facing, meals, steps = counts() - before * (len(world.creatures) > 0)
    return len(world.creatures), bites / facing, 100 * meals / steps


def row(name, scenario):
    runs = Parallel(n_jobs=-1)(delayed(one_run)(scenario, seed) for seed in SEEDS)
    alive, bites, meals = np.transpose(runs)
    test = stats.binomtest(int(alive.sum()), SIZE * len(SEEDS))
    low, high = test.proportion_ci(method="wilson")
    rates = lab.plus_minus(bites, "{:.3f}"), lab.plus_minus(meals, "{:.2f}")
    return f"| {name} | {test.statistic:.1%} ({low:.1%} to {high:.1%}) | {' | '.join(rates)} |"


if __name__ == "__main__":
    for garden, minds in MINDS.items():
        print(f"\n{garden.__name__}\n| Mind | Alive at 7,000 | Rock bites | Meals per 100 steps |")
        for name, parameters in (CONTROLS | minds).items():
            print(row(name, garden(creatures=1, replicas=SIZE, births="none", **parameters)))
