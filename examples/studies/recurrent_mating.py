"""Can evolved organisms keep going by their own mating? About 4 minutes on 2 cores.

Each population starts from random genomes, is restocked for 15,000 ticks, and is then left alone
for 20,000, which is twenty times the longest life. Random walkers are the control. The interval is
Wilson's. Needs the `lab` extra.
"""

from joblib import Parallel, delayed
from scipy import stats

from alifekit.scenarios.recurrent.setup import Recurrent

SEEDS = range(101, 141)


def run(brain, seed, helped=15_000, alone=20_000):
    """How many are alive at the end."""
    world = Recurrent(brain=brain, restock_until=helped).build(seed).run(helped + alone)
    return len(world.creatures)


if __name__ == "__main__":
    for brain in ("network", "random"):
        alive = Parallel(n_jobs=-1)(delayed(run)(brain, seed) for seed in SEEDS)
        lasted = sorted(filter(None, alive))
        low, high = stats.binomtest(len(lasted), len(alive)).proportion_ci(method="wilson")
        print(f"{brain}: {len(lasted)} of {len(alive)} lasted ({low:.0%} to {high:.0%}): {lasted}")
