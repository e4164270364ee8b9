"""CMA-ES, from the package `cma`, tunes a bacterium's net. Writes cma-brain.json."""

import cma
import numpy as np

import alifekit as ak
from alifekit.scenarios.bacteria import Bacteria

GENERATIONS, SEED = 60, 1

scenario = Bacteria(signed=True)
objective = ak.Objective(scenario, hidden=[4], trials=4, seed=SEED)
search = cma.CMAEvolutionStrategy(
    np.zeros(objective.size), 0.5, {"popsize": 32, "seed": SEED, "verbose": -9}
)
for _ in range(GENERATIONS):
    vectors = search.ask()
    search.tell(vectors, -objective(vectors).fitness)  # It minimises.

best = search.result.xfavorite
print(f"{objective([best] * 50).fitness.mean():.1f} pieces in a life")
objective.brain(best).save("cma-brain.json", overwrite=True)
