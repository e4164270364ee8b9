"""Can evolved organisms keep going by their own mating? About 4 minutes on 2 cores.

Each population starts from random genomes, is restocked for 15,000 ticks, and is then left alone
for 20,000, which is twenty times the longest life. Random walkers are the control.
"""

from joblib import Parallel, delayed

from alifekit.scenarios.recurrent.setup import Recurrent


def run(brain, seed, helped=15_000, alone=20_000):
    world = Recurrent(brain=brain, restock_until=helped).build(seed).run(helped + alone)
    return f"{brain}, seed {seed}: {len(world.creatures)} alive at tick {world.tick:,}"


if __name__ == "__main__":
    jobs = [
        delayed(run)(brain, seed) for brain in ("network", "random") for seed in range(101, 106)
    ]
    print(*Parallel(n_jobs=-1)(jobs), sep="\n")
