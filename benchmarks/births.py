"""Births a second: crossover, mutation, placing, and building each child's brain."""

import statistics
import time

import numpy as np

from alifekit.scenarios.garden.setups import Garden


def births_per_second(batch: int) -> float:
    world = Garden(size=500, creatures=2 * batch).build(0)
    population, rng, speeds = world.populations["creature"], np.random.default_rng(0), []
    for _ in range(12):  # Each round breeds the last one's survivors, so their genomes all differ.
        parents = population.members[rng.permutation(len(population))]
        start = time.perf_counter()
        born = population.give_birth(parents[:batch], parents[batch : 2 * batch]).sum()
        speeds.append(born / (time.perf_counter() - start))
        population.members[population.members.id.argsort()[:born]].kill()
    return statistics.median(speeds[4:])


if __name__ == "__main__":
    for batch in (10, 100, 1000, 10_000):
        print(f"Batches of {batch:6,}: {births_per_second(batch):7,.0f} births a second")
