"""300 creatures, each with 1,000 neurons and 5,000 synapses that learn, forget and migrate."""

import statistics
import time

import alifekit as ak
from alifekit.scenarios import garden

if __name__ == "__main__":
    ak.use_engine("numpy")
    genome = garden.genome().with_genes(
        ak.LobeGene("Cortex", ak.Tanh(), size=1000),
        ak.ConnectionGene("Vision", "Cortex", -1, 1, pattern="sparse", fan_in=1),
        ak.ConnectionGene("Cortex", "Cortex", -0.5, 0.5, pattern="sparse", fan_in=4, delay=1),
    )
    cortex = ["Vision->Cortex", "Cortex->Cortex"]
    learners = [ak.QLearning(), ak.Hebbian(connections=cortex), ak.Forgetting(connections=cortex)]
    world = ak.GridWorld((87, 87), seed=0)
    world.scatter(garden.Grass(), density=0.08)
    body = garden.Grazer(life=ak.Replace())
    group = world.populate(body, count=300, genome=genome, learners=learners)
    speeds = []
    for _ in range(5):
        start = time.perf_counter()
        world.run(160)
        speeds.append(160 / (time.perf_counter() - start))
    moved = group.learners[-1].stored("migrations").mean()
    print(f"{statistics.median(speeds):.0f} ticks a second, target 60.")
    print(f"{moved:,.0f} synapses have migrated in each living creature.")
