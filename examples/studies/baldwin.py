"""The Baldwin effect (Hinton and Nowlan, 1987), built from plugins.

An organism has 20 switches, each inherited as right, wrong or learnable. It guesses its learnable
switches 1,000 times, and its fitness is higher the sooner all 20 are right at once. Nothing learned
is inherited, and yet learning lets evolution find the one good genome.
"""

import attrs
import numpy as np

import alifekit as ak

LOCI, TRIALS, SEEDS = 20, 1000, range(50)
RIGHT, WRONG, LEARNABLE = SETTINGS = ("right", "wrong", "learnable")


@ak.register("switch")
@attrs.frozen
class Switch(ak.Gene):
    number: int
    setting: str
    wrong = ak.Column(0)
    learnable = ak.Column(0)

    @property
    def locus(self):
        return f"switch {self.number}"

    def express(self, newborn):
        newborn.wrong += self.setting == WRONG
        newborn.learnable += self.setting == LEARNABLE


@ak.register("guessing")
@attrs.frozen
class Guessing(ak.Learner):
    """A whole life of guesses in one tick: the first success comes after a geometric wait."""

    def learn(self, experience):
        creatures = experience.creatures
        failures = self.rng.geometric(0.5**creatures.learnable) - 1
        creatures.trials_left = np.maximum(TRIALS - failures, 0) * (creatures.wrong == 0)


@ak.register("guesser")
@attrs.frozen
class Guesser(ak.Creature):
    trials_left = ak.Column(0)

    def born(self, creatures):
        creatures.trials_left = TRIALS * (creatures.wrong + creatures.learnable == 0)


@ak.register("baldwin")
@attrs.frozen
class Baldwin(ak.Scenario):
    """Hinton and Nowlan's needle in a haystack."""

    learning: bool = True

    def make(self, seed):
        world = ak.GridWorld((32, 32), seed=seed)
        learners = [Guessing()] if self.learning else []
        world.populate(Guesser(), count=1, genome=founders(1, 0), learners=learners)
        return world

    def fitness(self, creatures):
        return 1 + 19 * creatures.trials_left / TRIALS


ALLELES = [[Switch(number, setting) for setting in SETTINGS] for number in range(LOCI)]


def founders(count, seed):
    draws = np.random.default_rng(seed).choice(3, (count, LOCI), p=[0.25, 0.25, 0.5])
    strands = (map(list.__getitem__, ALLELES, row) for row in draws)
    return [ak.StrandGenome(genes, ploidy=1, crossover="one-point") for genes in strands]


def history(seed, learning, generations=(10, 20, 50)):
    """The shares of wrong, right and learnable alleles in some generations."""
    evolution = ak.Evolution(
        Baldwin(learning), seed=seed, genomes=founders(1000, seed), size=1000, ticks=1,
        shared=True, selection="proportional", elite=0,
    )  # fmt: skip
    shares = []
    for generation in generations:  # The founders are generation 0.
        members = (
            evolution.run(generation + 1 - evolution.generation)
            .world.populations["guesser"]
            .members
        )
        wrong, learnable = members.wrong.mean() / LOCI, members.learnable.mean() / LOCI
        shares.append((wrong, 1 - wrong - learnable, learnable))
    return np.array(shares)


if __name__ == "__main__":
    print("learning  generation  wrong          right          learnable   (50 runs, ± 95%)")
    for learning in (True, False):
        runs = np.array([history(seed, learning) for seed in SEEDS])
        margins = 2.01 * runs.std(axis=0, ddof=1) / np.sqrt(len(runs))
        for generation, means, errors in zip((10, 20, 50), runs.mean(axis=0), margins, strict=True):
            cells = "  ".join(f"{m:.3f} ± {e:.3f}" for m, e in zip(means, errors, strict=True))
            print(f"{learning!s:8}  {generation:10}  {cells}")
