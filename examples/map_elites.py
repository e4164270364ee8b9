"""MAP-Elites, from the package `ribs`: the best bacterium for each way of swimming.

Its two measures are the speed and the turn at the end of a life. Writes elite-brain.json.
"""

import numpy as np
from ribs.archives import GridArchive
from ribs.emitters import GaussianEmitter
from ribs.schedulers import Scheduler

import alifekit as ak
from alifekit.scenarios.bacteria import Bacteria

GENERATIONS, SEED = 60, 1

scenario = Bacteria(signed=True)
objective = ak.Objective(scenario, hidden=[4], measures=["speed", "turn"], trials=4, seed=SEED)
ranges, start = [(0, 1), (-0.5, 0.5)], np.zeros(objective.size)
archive = GridArchive(solution_dim=objective.size, dims=[10, 10], ranges=ranges, seed=SEED)
scheduler = Scheduler(archive, [GaussianEmitter(archive, sigma=0.2, x0=start, seed=SEED)])
for _ in range(GENERATIONS):
    scheduler.tell(*objective(scheduler.ask()))

best = archive.best_elite["solution"]
print(f"{len(archive)} of 100 niches, and {objective([best] * 50).fitness.mean():.1f} pieces")
objective.brain(best).save("elite-brain.json", overwrite=True)
