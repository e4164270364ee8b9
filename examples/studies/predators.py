"""Wolves hunt hares. Both are born knowing nothing, learn within a life, and evolve across lives.

Three things keep the two from booming and busting: hares are safe in thickets, a wolf kills only
when it is hungry, and wolves breed only where they have a territory to themselves.

The study runs each seed for 100,000 ticks. It then tries newborns with the founders' genome and
with the last ones, with and without learning. Needs the `lab` extra, and 8 minutes on 2 cores.

To watch it: alifekit view predators --plugin predators.py
"""

import attrs
import numpy as np
from joblib import Parallel, delayed

import alifekit as ak
from alifekit import lab
from alifekit.scenarios import garden

SEEDS, TICKS, TRIAL = range(101, 111), 100_000, 300
WALKING = ak.Forward(), ak.Turn("left", -1), ak.Turn("right", 1)
MEALS = {"hare": ("eat", "grass"), "wolf": ("bite", "hare")}


@ak.register("hare")
@attrs.frozen
class Hare(garden.Grazer):
    actions = (*WALKING, ak.Eat())
    exclusive = True
    meat: float = 100.0

    def on_bite(self, event):
        in_the_open = self.world.space.region_at(event.targets.cell) < 0
        caught = in_the_open & (event.actors.satiation < 110)
        event[caught].actors.satiation += self.meat
        event[caught].targets.kill("wolves")
        event[~caught].fail()


@ak.register("territorial")
@attrs.frozen
class Territorial(ak.Mating):
    def accepts(self, choosers, suitors):
        """Only a pair that is alone in its square of 16 by 16 cells breeds."""
        squares = self.population.members.position // 16
        replicas = self.population.members.replica
        same = (squares[:, choosers.rows, None] == squares[:, None]).all(axis=0)
        return (same & (replicas[choosers.rows, None] == replicas)).sum(axis=1) <= 2


@ak.register("wolf")
@attrs.frozen
class Wolf(garden.Grazer):
    drives = (ak.Need("satiation", fall=0.3, fatal="starvation"), ak.Need("stimulation"))
    actions = (*WALKING, ak.Interact("bite"))


@ak.register("predators")
@attrs.frozen
class Predators(ak.Scenario):
    size: int = 48
    meat: float = 100.0
    learns: bool = True
    breeds: bool = True
    replicas: int = 1

    def make(self, seed):
        world = ak.GridWorld((self.size, self.size), seed=seed, replicas=self.replicas)
        world.add_region("thicket", (np.mgrid[: self.size, : self.size] % 16 < 9).all(axis=0))
        world.scatter(garden.Grass(regrowth=30), density=0.1)
        lives = (
            ak.Mating(1500, 150, cost=60, reach=4),
            Territorial(2000, 400, threshold=100, cost=60, reach=3),
        )
        hare, wolf = lives if self.breeds else (None, None)
        learners = None if self.learns else []
        world.populate(Hare(life=hare, meat=self.meat), density=0.05, learners=learners)
        world.populate(Wolf(life=wolf), density=0.006, learners=learners)
        return world

    def measures(self, world):
        counts = {name: group.tally.count for name, group in world.populations.items()}
        return {
            f"{name}_meals": ak.Ratio(100 * counts[name](*meal, True), counts[name]())
            for name, meal in MEALS.items()
        }


def history(seed):
    """The fewest of each species that were counted, and their last genomes."""
    world = Predators().build(seed)
    groups = world.populations
    counts = [
        [len(one) for one in world.run(TICKS // 100).populations.values()] for _ in range(100)
    ]
    generations = [round(one.total("generation")[0] / max(len(one), 1)) for one in groups.values()]
    genomes = {name: [one.genome for one in group] for name, group in groups.items()}
    return np.min(counts, axis=0), np.max(counts, axis=0), generations, genomes


def newborns(seed, name, genomes, learns):
    """The meals in 100 steps of one species' newborns, among founders of the other."""
    # Lean hares keep a wolf hungry, so that its kills measure its skill and not its appetite.
    trial = Predators(meat=20, learns=learns, breeds=False, replicas=10)
    return trial.build(seed, genomes={name: genomes}).run(TRIAL).summary()[f"{name}_meals"]


if __name__ == "__main__":
    runs = dict(zip(SEEDS, Parallel(n_jobs=-1)(map(delayed(history), SEEDS)), strict=True))
    for seed, (least, most, generations, _) in runs.items():
        ranges = zip(MEALS, least, most, generations, strict=True)
        print(f"seed {seed}:", "; ".join("{} {} to {}, generation {}".format(*x) for x in ranges))
    lasted = {seed: run[-1] for seed, run in runs.items() if run[0].all()}
    print(f"Both lasted on {len(lasted)} of {len(SEEDS)} seeds. Newborns' meals in 100 steps:")
    print("| Species | Founders: frozen | Learning | Evolved: frozen | Learning |")
    for name in MEALS:
        meals = [
            [newborns(seed, name, last[name] * evolved, learns) for seed, last in lasted.items()]
            for evolved in (False, True)
            for learns in (False, True)
        ]
        print(f"| {name} | {' | '.join(lab.plus_minus(one, '{:.2f}') for one in meals)} |")
