"""Grazers learn to turn toward grass that they see along three rays. The control sees only
the three cells ahead, and cannot tell left from right. Rocks block the view.

To watch it: alifekit view far-sight --plugin far_sight.py
"""

import attrs

import alifekit as ak
from alifekit import lab
from alifekit.scenarios import garden


@ak.register("far-sight")
@attrs.frozen
class FarSight(ak.Scenario):
    ticks = 3000
    rays: bool = True
    replicas: int = 1

    def make(self, seed):
        world = ak.GridWorld((32, 32), seed=seed, replicas=self.replicas)
        world.scatter(garden.Grass(), density=0.04)
        world.scatter(garden.Rock(), density=0.03)
        body = garden.Grazer().with_parts(ak.Need("satiation"))  # It cannot starve.
        eyes = ak.Rays(kinds=["grass"], reach=8)
        world.populate(body.with_parts(eyes) if self.rays else body, count=5)
        return world

    def measures(self, world):
        tally = world.populations["creature"].tally
        return {
            "meals_per_100_steps": ak.Ratio(100 * tally.count("eat", "grass", True), tally.count())
        }


if __name__ == "__main__":
    print(lab.contrast(FarSight(replicas=20), "rays", seed=101))
