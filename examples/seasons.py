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

    def on_eat(self, event):
        event.actors.satiation += 30
        event.actors.pain += self.sting
        event.targets.respawn()


def build(seed, replicas=10):
    world = ak.GridWorld((32, 32), seed=seed, replicas=replicas)
    world.scatter(Berry(), density=0.08, name="red")
    world.scatter(Berry(), density=0.08, name="blue")
    world.populate(garden.Grazer(life=ak.Replace()), count=20)
    summer, winter = {"red.sting": 0, "blue.sting": 45}, {"red.sting": 45, "blue.sting": 0}
    world.add_process(ak.Seasons([summer, winter], length=LENGTH))
    return world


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
