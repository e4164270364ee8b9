"""A task that needs memory: say which of two cues came last.

A cue comes in about one tick of ten and is gone in the next. Without memory, the best that can be
done is to follow a cue while it is there and to guess otherwise, which is right in 55% of ticks.
"""

from typing import ClassVar

import attrs
import numpy as np

import alifekit as ak
from alifekit import lab

SIDES = ("left", "right")


@attrs.frozen
class Cue(ak.Sense):
    name: str = "Cue"
    last = ak.Column(0)
    shown = ak.Column(False)

    def labels(self, kinds):
        return SIDES

    def update(self, creatures):
        shown = (self.rng.random(len(creatures)) < 0.1) | (creatures.age == 0)
        creatures.last = np.where(shown, self.rng.integers(2, size=len(shown)), creatures.last)
        creatures.shown = shown

    def sense(self, creatures):
        return creatures.shown & (creatures.last == [[0], [1]])


@attrs.frozen
class Guesser(ak.Creature):
    senses = (Cue(),)
    actions = tuple(map(ak.Interact, SIDES))
    correct = ak.Column(0)

    def acted(self, creatures):
        creatures.correct += creatures.action == creatures.last


@attrs.frozen
class Recall(ak.Scenario):
    evolution: ClassVar = {"size": 100, "ticks": 200, "shared": True, "fitness": "correct"}
    recurrent: bool = True

    def make(self, seed):
        world = ak.GridWorld((16, 16), seed=seed)
        rng, layout = world.stream("founders"), world.layout_for(Guesser())
        if self.recurrent:
            genomes = [ak.DirectGenome.random(rng, 8, 0.1, rate=0.01) for _ in range(100)]
            brain = ak.RecurrentBrain(lobe=ak.Tanh())
        else:
            genomes = [ak.LinearGenome.random(layout, rng) for _ in range(100)]
            brain = ak.NetworkBrain(choice="argmax")
        world.populate(Guesser(), count=100, genome=genomes, brain=brain, learners=[])
        return world


def accuracy(seed, recurrent, generations=30):
    """The share of new cues that the fittest genome of the last generation keeps in mind."""
    scenario = Recall(recurrent)
    best = ak.evolve(scenario, generations, seed=seed).best
    return ak.evolve(scenario, 1, seed=seed + 1000, genomes=best).mean_fitness[0] / 200


if __name__ == "__main__":
    for name in ("recurrent", "feed-forward"):
        shares = [100 * accuracy(seed, name == "recurrent") for seed in range(101, 106)]
        print(name, lab.plus_minus(shares, "{:.1f}%"))
