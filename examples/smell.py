"""Grazers on a sparse meadow learn to follow the scent of grass. The control has no nose.

To watch it: alifekit view scented --plugin smell.py
"""

import attrs

import alifekit as ak
from alifekit import lab
from alifekit.scenarios import garden


@ak.register("scented")
@attrs.frozen
class Scented(ak.Scenario):
    ticks = 3000
    nose: bool = True
    replicas: int = 1

    def make(self, seed):
        world = ak.GridWorld((32, 32), seed=seed, replicas=self.replicas)
        world.scatter(garden.Grass(), density=0.03)
        world.add_process(ak.Scent("scent", source="grass"))
        body = garden.Grazer().with_parts(ak.Need("satiation"))  # It cannot starve.
        world.populate(body.with_parts(ak.Smell("scent")) if self.nose else body, count=5)
        return world

    def measures(self, world):
        tally = world.populations["creature"].tally
        return {
            "meals_per_100_steps": ak.Ratio(100 * tally.count("eat", "grass", True), tally.count())
        }


if __name__ == "__main__":
    print(lab.contrast(Scented(replicas=20), "nose", seed=101))
