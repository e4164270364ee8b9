"""Instinct, tolerance and evolved reward in the scenario `chemistry`. 20 minutes on 2 cores."""

import attrs
import numpy as np
from joblib import Parallel, delayed

import alifekit as ak
from alifekit import lab
from alifekit.scenarios.chemistry import Chemistry
from alifekit.scenarios.chemistry.grazer import REWARDS

SEEDS, TICKS, TWINS = range(101, 111), 50_000, 500
LARGE = Chemistry(size=48, creatures=90)


def alone(scenario, seed, ticks, genomes=()):
    """The meals of a lone newborn in so many ticks, on average. The dead eat nothing."""
    world = attrs.evolve(scenario, creatures=1, replicas=TWINS, births=False).build(
        seed + 1000, genomes=genomes, check=False
    )
    return world.run(ticks).populations["creature"].tally.count("eat", "grass", True).mean()


def lasting(seed):
    return len(Chemistry().build(seed).run(TICKS).creatures)


def instinct(seed):
    """Twins have one seed, and so one world and the same starting weights."""
    return [alone(Chemistry(instinct=born_with), seed, 200) for born_with in (True, False)]


def damage(genomes, seed):
    """The mean damage 40 ticks after one nightshade's toxin, in a world without any."""
    scenario = Chemistry(creatures=1, replicas=TWINS, births=False, nightshade=0, infection=False)
    world = scenario.build(seed + 1000, genomes=genomes).run(100)
    world.populations["creature"].members.toxin = 0.25
    return world.run(40).populations["creature"].members.damage.mean()


def tolerance(seed, nightshade):
    world = attrs.evolve(LARGE, nightshade=nightshade).build(seed)
    genomes = [one.genome for one in world.run(2 * TICKS).creatures]
    return damage(genomes, seed) if genomes else np.nan


class Unrelated(ak.StrandGenome):
    """The control without evolution: a child is any of the founders, whoever its parents are."""

    def offspring(self, firsts, seconds, rng):
        founders = self.world.populations["creature"].founders
        return [founders[row] for row in rng.integers(len(founders), size=len(firsts))]


def rewards(seed, evolves, learns):
    """From random rewards: the ticks that the population lasts, its size, and its genomes."""
    scenario = attrs.evolve(LARGE, rewards="random", instinct=False)
    scenario = attrs.evolve(scenario, learner="q" if learns else "none")
    founders = scenario.build(seed, check=False).populations["creature"].founders
    genomes = founders if evolves else [Unrelated(**one.parameters()) for one in founders]
    world = scenario.build(seed, genomes=genomes, check=False).run(TICKS)
    return world.tick, len(world.creatures), founders, [one.genome for one in world.creatures]


def use_of_learning(seed, genomes):
    """The meals that learning adds to naive founders who are given these genomes' reward genes."""
    scenario = Chemistry(instinct=False)
    naive = scenario.body().default_genome()
    tried = []
    for genome in genomes:
        tried.append(naive.without(*REWARDS))
        for number, strand in enumerate(genome.strands):
            genes = (gene for gene in strand if gene.locus.partition("#")[0] in REWARDS)
            tried[-1] = tried[-1].with_genes(*genes, strand=number)
    frozen = attrs.evolve(scenario, learner="none")
    return alone(scenario, seed, 1000, tried) - alone(frozen, seed, 1000, tried)


def each(function, *arguments):
    return Parallel(n_jobs=-1)(delayed(function)(seed, *arguments) for seed in SEEDS)


if __name__ == "__main__":
    alive = np.array(each(lasting))
    print(f"{sum(alive > 0)} of {len(alive)} lasted, with {lab.plus_minus(alive, '{:.0f}')} alive")

    born_with, without = np.transpose(each(instinct))
    cells = (lab.plus_minus(x, "{:.2f}") for x in (born_with, without, born_with - without))
    print("Meals with the instinct {}, without {}, difference {}".format(*cells))

    print(f"Damage in founders {damage((), SEEDS[0]):.3f}")
    common, absent = (np.array(each(tolerance, share)) for share in (0.06, 0))
    cells = (lab.plus_minus(x, "{:.3f}") for x in (common, absent, common - absent))
    print("  at nightshade=0.06 {}, at 0 {}, difference {}".format(*cells))

    print("| From random rewards | Lasted | Median ticks | Alive at the end |")
    cases = {"both": (1, 1), "evolution": (1, 0), "learning": (0, 1), "neither": (0, 0)}
    runs = {name: each(rewards, *case) for name, case in cases.items()}
    for name, results in runs.items():
        ticks, alive, *_ = zip(*results, strict=True)
        cells = np.count_nonzero(alive), f"{np.median(ticks):,.0f}", lab.plus_minus(alive, "{:.0f}")
        print("| {} | {} | {} | {} |".format(name, *cells))
    lasted = [(seed, run) for seed, run in zip(SEEDS, runs["both"], strict=True) if run[1]]
    for name, column in (("random", 2), ("evolved", 3)):
        gains = Parallel(n_jobs=-1)(delayed(use_of_learning)(s, run[column]) for s, run in lasted)
        print(f"With {name} rewards, learning adds {lab.plus_minus(gains, '{:.1f}')} meals")
