"""The garden's grazers in a box of cells, where they can also go up and down. The control cannot
learn. The same world is `alifekit view garden --set layers=4`.

To watch it: alifekit view box --plugin layers.py
"""

import attrs

import alifekit as ak
from alifekit import lab
from alifekit.scenarios import garden


@ak.register("box")
@attrs.frozen
class Box(ak.Scenario):
    ticks = 2000
    learns: bool = True
    replicas: int = 1

    def make(self, seed):
        learner = "q" if self.learns else "none"
        box = garden.Garden(size=12, layers=4, creatures=10, births="replace", learner=learner)
        return box.with_parameters(replicas=self.replicas).make(seed)

    def measures(self, world):
        tally = world.populations["creature"].tally
        return {
            "meals_per_100_steps": ak.Ratio(100 * tally.count("eat", "grass", True), tally.count())
        }


if __name__ == "__main__":
    print(lab.contrast(Box(replicas=20), "learns", seed=101))
