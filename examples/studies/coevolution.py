"""Hunters and prey evolve against each other by NEAT. About 4 minutes on 2 cores.

A score against rivals that change cannot show progress. So the first and the last generation of
each side then meet those of the other.
"""

import attrs
import numpy as np
from joblib import Parallel, delayed

import alifekit as ak
from alifekit import lab

SEEDS, GENERATIONS, SIZE = range(101, 111), 60, 60


@ak.register("chase-prey")
@attrs.frozen(kw_only=True)
class Prey(ak.Creature):
    senses = (ak.Sight(["hunter"], reach=15, field=2 * np.pi, signed=True),)
    actions = (ak.Swim(ak.Within("hunter", 0), "flee", speed=0.8, turn=0.6),)
    caught = ak.Column(0)

    def on_catch(self, event):
        event.actors.catches += 1
        event.targets.caught += 1


@ak.register("chase-hunter")
@attrs.frozen(kw_only=True)
class Hunter(ak.Creature):
    senses = (ak.Sight(["prey"], reach=15, field=2 * np.pi, signed=True),)
    actions = (ak.Swim(ak.Within("prey", 1.5), "catch", speed=1.0, turn=0.25),)
    catches = ak.Column(0)


@ak.register("chase")
@attrs.frozen
class Chase(ak.Scenario):
    """A faster hunter tries to stay within reach of a nimbler prey."""

    replicas: int = 1

    def make(self, seed):
        world = ak.PlaneWorld((30, 30), seed=seed, replicas=self.replicas)
        world.populate(Prey(), count=1, brain=ak.NeatBrain(), name="prey")
        world.populate(Hunter(), count=1, brain=ak.NeatBrain(), name="hunter")
        return world


def contact(hunters, prey, seed):
    """The ticks in 100 that a hunter spends within reach."""
    world = Chase(10 * SIZE).build(seed, genomes={"hunter": hunters, "prey": prey})
    return world.run(200).populations["hunter"].members.catches.mean() / 2


def run(seed):
    fitness = {"hunter": "catches", "prey": lambda prey: -prey.caught}
    evolution = ak.Evolution(
        Chase(), population=[*fitness], fitness=fitness, size=SIZE, ticks=200, trials=5, seed=seed
    )
    eras = evolution.genomes, evolution.run(GENERATIONS).genomes
    return [[contact(a["hunter"], b["prey"], seed + 1000) for b in eras] for a in eras]


if __name__ == "__main__":
    results = np.array(Parallel(n_jobs=-1)(map(delayed(run), SEEDS)))
    print("| Hunters | Among the first prey | Among the last |")
    for row, era in enumerate(("first", "last")):
        print(f"| {era} | {' | '.join(lab.plus_minus(x, '{:.1f}') for x in results[:, row].T)} |")
    for name, gains in (
        ("hunters", results[:, 1, 1] - results[:, 0, 1]),
        ("prey", results[:, 1, 0] - results[:, 1, 1]),
    ):
        print(f"Against the last rivals, the {name} gained {lab.plus_minus(gains, '{:.1f}')}")
