"""The scenario `chemistry` beside the default garden, compiled, with about as many creatures.

Its grazers get further heritable reactions that do no harm, so that they have 24. Births, instincts
and infection are all included.
"""

import itertools
import statistics
import time

import alifekit as ak
from alifekit.scenarios.chemistry import Chemistry, Digester
from alifekit.scenarios.garden import Garden

REACTIONS, ROUNDS = 24, 9


def founder():
    body = Digester()
    lacking = REACTIONS - sum(isinstance(gene, ak.ReactionGene) for gene in body.chemistry)
    pairs = itertools.combinations(("toxin", "enzyme", "antibody", "damage", "hormone", "germ"), 2)
    more = [ak.ReactionGene({a: 1, b: 1}, {"calm": 1}, 100_000) for a, b in pairs]
    return body.default_genome().with_genes(*more[:lacking])


def measure(size, ticks):
    options = {"size": size, "creatures": 40 * size**2 // 32**2}
    worlds = Garden(**options).build(1), Chemistry(**options).build(1, genomes=[founder()])
    rates, counts = ([], []), ([], [])
    for world in worlds:
        world.run(3000)
    for _ in range(ROUNDS):
        for world, rate, count in zip(worlds, rates, counts, strict=True):
            tally = world.populations["creature"].tally
            before, start = tally.count().sum(), time.perf_counter()
            world.run(ticks)
            rate.append((steps := tally.count().sum() - before) / (time.perf_counter() - start))
            count.append(steps / ticks)
    return [*map(statistics.median, (*counts, *rates))]


if __name__ == "__main__":
    ak.use_engine("compiled")
    print("| Alive: garden | Chemistry | Steps a second: garden | Chemistry | Ratio |")
    for size, ticks in ((32, 3000), (128, 400)):
        *cells, ours = measure(size, ticks)
        print(f"| {' | '.join(f'{x:,.0f}' for x in (*cells, ours))} | {ours / cells[-1]:.2f} |")
