"""Does each adaptive mind learn to feed and breed? About 15 minutes on 2 cores.

Each evolves alone from random genomes, restocked for 20,000 ticks. Thirty of those then alive are
tried for 300 ticks in a fresh arena, without births, as are thirty random walkers. Meanwhile their
own arena goes on for 20,000 ticks with no restocking.
"""

from joblib import Parallel, delayed

from alifekit import lab
from alifekit.scenarios.arena.setup import MINDS, Arena

SEEDS = range(101, 121)


def appetite(brain, seed, genomes=()):
    """The food that each of thirty creatures eats in a tick of the trial, dead or alive."""
    world = Arena(brain=brain, creatures=30, least=0).build(seed + 1000, genomes=genomes)
    world.populations[brain].sterile = True
    return world.run(300).populations[brain].total("eaten")[0] / (30 * 300)


def run(brain, seed, helped=20_000, alone=20_000):
    world = Arena(brain=brain, restock_until=helped).build(seed).run(helped)
    evolved = appetite(brain, seed, [creature.genome for creature in world.creatures])
    return appetite(brain, seed), evolved, len(world.run(alone).creatures)


if __name__ == "__main__":
    results = iter(Parallel(n_jobs=-1)(delayed(run)(b, seed) for b in MINDS[1:] for seed in SEEDS))
    print("random", lab.plus_minus([appetite("random", seed) for seed in SEEDS], "{:.2f}"))
    print("| Mind | Founders | Evolved | Worst and best | Alive after 20,000 more | Died out |")
    for brain in MINDS[1:]:
        first, evolved, alive = zip(*(next(results) for _ in SEEDS), strict=True)
        cells = [lab.plus_minus(food, "{:.2f}") for food in (first, evolved)]
        cells += [f"{min(evolved):.2f} to {max(evolved):.2f}", lab.plus_minus(alive, "{:.0f}")]
        print(f"| {brain} | {' | '.join(cells)} | {alive.count(0)} |")
