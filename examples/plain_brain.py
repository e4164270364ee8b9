"""A brain in plain Python, one creature at a time. The control acts at random.

To watch it: alifekit view stubborn-garden --plugin plain_brain.py
"""

import attrs

import alifekit as ak
from alifekit import lab
from alifekit.scenarios import garden


@ak.register("stubborn")
@attrs.frozen
class Stubborn(ak.Brain):
    """Eats the grass ahead, walks straight, and turns when it is blocked or long hungry."""

    hungry_for = ak.Column(0)

    @ak.each
    def think(self, creature, inputs):
        seen = dict(zip(self.layout.inputs["Vision"], inputs["Vision"], strict=True))
        creature.hungry_for += 1
        if seen["grass"] >= 1 and (creature.action != "eat" or creature.success):
            creature.hungry_for = 0
            return {"Action": "eat"}
        if not creature.success or creature.hungry_for % 10 == 9:
            return {"Action": self.rng.choice(["left", "right"])}
        return {"Action": "forward"}


@ak.register("stubborn-garden")
@attrs.frozen
class StubbornGarden(ak.Scenario):
    ticks = 200
    thinks: bool = True
    replicas: int = 1

    def make(self, seed):
        world = ak.GridWorld((24, 24), seed=seed, replicas=self.replicas)
        world.scatter(garden.Grass(), density=0.1)
        world.populate(
            garden.Grazer(), count=5, brain=Stubborn() if self.thinks else ak.RandomBrain()
        )
        return world

    def measures(self, world):
        tally = world.populations["creature"].tally
        return {
            "meals_per_100_steps": ak.Ratio(100 * tally.count("eat", "grass", True), tally.count())
        }


if __name__ == "__main__":
    print(lab.contrast(StubbornGarden(replicas=20), "thinks", seed=101))
