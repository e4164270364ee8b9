"""Two berries swap which is poisonous. Learners follow the seasons, and frozen brains cannot."""

import attrs
import numpy as np

import alifekit as ak
from alifekit.scenarios import garden

LENGTH = 1500


@ak.register("berry")
@attrs.frozen
class Berry(ak.ObjectType):
    sting: float = 0.0
    regrowth: int = 0

    def on_eat(self, event):
        event.actors.satiation += 30
        event.actors.pain += self.sting
        event.targets.respawn(after=self.regrowth)


@ak.register("berries")
@attrs.frozen
class Berries(ak.Scenario):
    """Grazers among red and blue berries, of which one stings in each season."""

    length: int = ak.parameter(LENGTH, "the ticks in a season", low=1)
    mating: bool = ak.parameter(True, "whether they breed, or founders replace the dead")
    ploidy: int = ak.parameter(2, "strands in a genome", choices=(1, 2))
    replicas: int = ak.parameter(1, "independent worlds that step together", low=1)

    def make(self, seed):
        world = ak.GridWorld((32, 32), seed=seed, replicas=self.replicas)
        berry = Berry(regrowth=80 if self.mating else 0)
        for name in ("red", "blue"):
            world.scatter(berry, density=0.08, name=name)
        body = garden.Grazer(life=ak.Mating() if self.mating else ak.Replace())
        genome = garden.genome(ploidy=self.ploidy, kinds=("dirt", "red", "blue", "creature"))
        world.populate(body, count=20, genome=genome)
        summer, winter = {"red.sting": 0, "blue.sting": 45}, {"red.sting": 45, "blue.sting": 0}
        world.add_process(ak.Seasons([summer, winter], length=self.length))
        return world

    def measures(self, world):
        return {"gene_diversity": ak.heterozygosity(world.populations["creature"], expected=True)}


def build(seed, replicas=10):
    return Berries(mating=False, replicas=replicas).build(seed)


def red_shares(world):
    """Runs a season, and returns the share of red among the berries eaten in its last third."""
    tally = world.populations["creature"].tally
    world.run(LENGTH * 2 // 3)
    before = np.array([tally.count("eat", berry, True) for berry in ("red", "blue")])
    world.run(LENGTH // 3)
    red, blue = np.array([tally.count("eat", berry, True) for berry in ("red", "blue")]) - before
    return red / (red + blue)


def follow(frozen, seed=1, seasons=4):
    world = build(seed)
    shares = [red_shares(world)]
    if frozen:
        world.set({"creature.q.rate": 0})
    return np.array(shares + [red_shares(world) for _ in range(seasons - 1)])


if __name__ == "__main__":
    print("Red among the berries eaten (10 replicas, ± 95%). Red stings in seasons 2 and 4.")
    for name, frozen in [("learning", False), ("frozen after season 1", True)]:
        shares = follow(frozen)
        margins = 2.26 * shares.std(axis=1, ddof=1) / np.sqrt(shares.shape[1])
        cells = (f"{m:.2f} ± {e:.2f}" for m, e in zip(shares.mean(axis=1), margins, strict=True))
        print(f"{name:22}", *cells, sep="  ")
