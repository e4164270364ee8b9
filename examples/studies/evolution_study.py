"""Does evolution lengthen life? Newborns from evolved genomes, alone in fresh gardens of 5% grass.

Writes evolution.png in the current folder. Needs the `lab` extra, and about 20 minutes on 2 cores.
"""

import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from scipy import stats

import alifekit as ak
from alifekit.scenarios.garden.setups import Garden

SEEDS = range(2001, 2021)
GRASS, GENERATIONS, NEWBORNS, CAP = 0.05, 200, 500, 60_000


def founders(seed):
    return [], None


def drift(seed):
    """The control: as many generations of mutation, with parents chosen by chance."""
    options = {"ticks": 1, "fitness": lambda creatures: creatures.rng.random(len(creatures))}
    return ak.evolve(Garden(grass=GRASS), GENERATIONS, seed=seed, **options).genomes, None


def evolve(seed):
    evolution = ak.evolve(Garden(grass=GRASS), GENERATIONS, seed=seed)
    return evolution.genomes, np.array(evolution.mean_fitness) / 30 / evolution.settings.ticks * 100


def free_mating(seed):
    """At 5% grass creatures are few and far apart, so the garden is large and reach is long."""
    world = Garden(grass=GRASS, size=96, creatures=360).build(seed)
    world.set({"creature.life.reach": 5})
    summary = world.run(100_000).summary()
    assert summary["alive"], f"seed {seed} died out"
    print(f"free mating: {summary['alive']} alive, generation {summary['mean_generation']:.0f}")
    return [creature.genome for creature in world.creatures], None


class Ages(ak.Observer):
    def __init__(self):
        self.at_death = []

    def died(self, creatures):
        self.at_death += creatures.age.tolist()


def trial(source, seed):
    genomes, curve = source(seed)
    garden = Garden(grass=GRASS, creatures=1, replicas=NEWBORNS, births="none")
    world, ages = garden.build(seed + 100, genomes=genomes), Ages()
    world.observe(ages)
    world.run(CAP)
    return np.array(ages.at_death + [CAP] * len(world.creatures)), curve


def main():
    sources = founders, drift, free_mating, evolve
    jobs = [delayed(trial)(source, seed) for source in sources for seed in SEEDS]
    results = iter(Parallel(n_jobs=-1)(jobs))
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    left, right = figure.subplots(1, 2)
    print("| Genomes | Median lifespan | Worst and best seed | Ratio to the founders (95%) |")
    for colour, source in zip(("0.3", "C1", "C2", "C0"), sources, strict=True):
        name = source.__name__.replace("_", " ")
        lives, curves = zip(*(next(results) for _ in SEEDS), strict=True)
        medians = np.median(lives, axis=1)
        if source is founders:
            baseline, ratio = medians, "1"
        else:
            low, high = np.exp(
                stats.ttest_ind(
                    np.log(medians), np.log(baseline), equal_var=False
                ).confidence_interval()
            )
            ratio = f"{stats.gmean(medians) / stats.gmean(baseline):.2f} ({low:.2f} to {high:.2f})"
        ends = f"{medians.min():,.0f} to {medians.max():,.0f}"
        print(f"| {name} | {stats.gmean(medians):,.0f} | {ends} | {ratio} |")
        for seed, ages, curve in zip(SEEDS, lives, curves, strict=True):
            ticks, label = np.arange(0, CAP, 100), name if seed == SEEDS[0] else None
            alive = (ages[:, None] > ticks).mean(axis=0)
            right.plot(ticks, alive, color=colour, lw=0.6, label=label)
            if curve is not None:
                left.plot(curve, color=colour, lw=0.6)
    left.set(xlabel="generation", ylabel="meals per 100 ticks of a trial", title="evolve, by seed")
    right.set(
        xlabel="age", ylabel="share alive", ylim=(0, 1), title="Lone newborns in fresh gardens"
    )
    right.legend(frameon=False)
    figure.savefig("evolution.png", dpi=110)


if __name__ == "__main__":
    main()
