"""How often does genetic programming find a program that eats a whole trail?

python trail_study.py [MAP]

200 runs of up to 50 generations take about 10 minutes on 2 cores.
"""

import sys

from joblib import Parallel, delayed

import alifekit as ak
from alifekit import lab
from alifekit.scenarios.trail import Trail

SEEDS, GENERATIONS = range(101, 301), 50


def run(path, seed):
    """The food that the best program eats, the food that it leaves, and the program."""
    evolution = ak.Evolution(Trail(map=path), seed=seed)
    for _ in range(GENERATIONS):
        if not evolution.run(1).world.measures()["left"].min():
            break
    summary = Trail(map=path, program=str(evolution.best)).build(0).run(600).summary()
    return summary["eaten"], summary["left"], evolution.best


if __name__ == "__main__":
    path = sys.argv[1] if sys.argv[1:] else None
    runs = Parallel(n_jobs=-1)(delayed(run)(path, seed) for seed in SEEDS)
    solutions = [str(program) for _, left, program in runs if not left]
    walkers = Trail(map=path, brain="random", replicas=len(SEEDS)).build(101).run(600)
    print("Random walkers eat", lab.plus_minus(walkers.measures()["eaten"], "{:.1f}"))
    print("The best of a run eats", lab.plus_minus([eaten for eaten, _, _ in runs], "{:.1f}"))
    shortest = min(solutions, key=len, default="")
    print(f"{len(solutions)} of {len(runs)} ate everything. The shortest: {shortest}")
