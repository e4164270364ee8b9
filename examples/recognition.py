"""Creatures see only noisy colour and size, and learn which fruit is food. The control has the
same eyes and cannot learn.

To watch it: alifekit view orchard --plugin recognition.py
"""

import attrs

import alifekit as ak
from alifekit import lab
from alifekit.scenarios import garden


@ak.register("fruit")
@attrs.frozen
class Fruit(ak.ObjectType):
    """Each fruit's features vary around those of its kind."""

    food: float
    usual: tuple[float, float, float]
    red, green, size = ak.Column(0.0), ak.Column(0.0), ak.Column(0.0)

    def born(self, fruit):
        fruit.red, fruit.green, fruit.size = (
            self.rng.normal(x, 0.1, len(fruit)) for x in self.usual
        )

    def on_eat(self, event):
        event.actors.satiation += self.food
        event.targets.respawn()


@ak.register("orchard")
@attrs.frozen
class Orchard(ak.Scenario):
    ticks = 4000
    learns: bool = True
    replicas: int = 1

    def make(self, seed):
        world = ak.GridWorld((24, 24), seed=seed, replicas=self.replicas)
        world.scatter(Fruit(30, (0.8, 0.2, 0.7)), density=0.1, name="ripe")
        world.scatter(Fruit(-30, (0.2, 0.8, 0.4)), density=0.1, name="unripe")
        eyes = ak.Features(["red", "green", "size"], noise=0.15)
        body = garden.Grazer(senses=[eyes, ak.Urges()]).with_parts(ak.Need("satiation"))
        world.populate(body, count=5, learners=[ak.QLearning(0.3, 0.7)] * self.learns)
        return world

    def measures(self, world):
        tally = world.populations["creature"].tally
        good, bad = (tally.count("eat", kind, True) for kind in ("ripe", "unripe"))
        return {"ripe_share": ak.Ratio(good, good + bad)}


if __name__ == "__main__":
    print(lab.contrast(Orchard(replicas=20), "learns", seed=101))
