"""Compares the three encodings, with whole-field and shared vision. Writes encodings.png here.

Needs the `lab` extra, and about 20 minutes on 2 cores.
"""

import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure

import alifekit as ak
from alifekit import lab
from alifekit.scenarios.recurrent.setup import Recurrent

SEEDS, ENCODINGS, TICKS = range(101, 109), ("direct", "grammar", "cellular"), 200
SIZE = 200
VISIONS = "whole-field", "shared"


def trial(scenario, genomes, seed, lives):
    """Each genome's food less poison a tick, over several lives in fresh worlds."""
    many = [genome for genome in genomes for _ in range(lives)]
    run = ak.evolve(scenario, 1, seed=seed, genomes=many, size=len(many))
    return run.fitness.reshape(-1, lives).mean(axis=1) / TICKS


def crossover(scenario, genomes, seed, pairs=60):
    """How often a child, and a clone of one parent, is at least as fit as the worse parent."""
    rng = np.random.default_rng(seed)
    firsts, seconds = ([genomes[n] for n in rng.integers(len(genomes), size=pairs)] for _ in "ab")
    children = type(genomes[0]).recombine(firsts, seconds, rng)
    scores = trial(scenario, [*firsts, *seconds, *children, *firsts], seed, 4).reshape(4, -1)
    return (scores[2:] >= scores[:2].min(axis=0)).mean(axis=1)


def run(encoding, vision, seed, generations=100, size=SIZE):
    scenario = Recurrent(encoding=encoding, vision=vision, size=32)
    evolution = ak.evolve(scenario, generations // 2, seed=seed, size=size)
    kept = crossover(scenario, evolution.genomes, seed + 2000, size * 3 // 10)
    evolution.run(generations - generations // 2)
    lost = evolution.summary()["non_viable"] / (size * generations)
    fresh = trial(scenario, [evolution.best], seed + 1000, size)[0]
    return np.array(evolution.mean_fitness) / TICKS, fresh, *kept, lost


def control(brain, seed):
    world = Recurrent(brain=brain, size=32, organisms=1, replicas=200, least=0).build(seed)
    world.populations["organism"].sterile = True
    return world.run(TICKS).summary()["net_food_per_step"]


if __name__ == "__main__":
    cases = [(encoding, vision) for vision in VISIONS for encoding in ENCODINGS]
    jobs = [delayed(run)(name, vision, seed) for name, vision in cases for seed in SEEDS]
    results = iter(Parallel(n_jobs=-1)(jobs))
    figure = Figure(figsize=(8, 3.6), layout="constrained")
    panels = dict(zip(VISIONS, figure.subplots(1, 2, sharey=True), strict=True))
    print("| Encoding | Vision | Net food a tick | Worst and best | Child | Clone | Not viable |")
    for encoding, vision in cases:
        curves, fresh, *shares = map(np.array, zip(*(next(results) for _ in SEEDS), strict=True))
        mean, low, high = np.array([lab.mean_interval(column) for column in curves.T]).T
        panels[vision].plot(mean, label=encoding if vision == "shared" else None)
        panels[vision].fill_between(range(len(mean)), low, high, alpha=0.2, lw=0)
        panels[vision].set(title=vision, xlabel="generation")
        cells = [lab.plus_minus(fresh, "{:.3f}"), f"{min(fresh):.2f} to {max(fresh):.2f}"]
        cells += [lab.plus_minus(100 * share, "{:.0f}%") for share in shares]
        print(f"| {encoding} | {vision} | {' | '.join(cells)} |")
    for brain in ("random", "scripted"):
        print(brain, lab.plus_minus([control(brain, seed) for seed in SEEDS], "{:.3f}"))
    panels["whole-field"].set_ylabel("mean food less poison a tick")
    figure.legend(frameon=False, loc="outside upper center", ncols=3)
    figure.savefig("encodings.png", dpi=110)
