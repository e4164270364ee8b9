"""The garden on a wrapping field of hexagons. The control acts at random.

To watch it: alifekit view hex-garden --plugin hexagons.py
"""

import attrs
import numpy as np

import alifekit as ak
from alifekit import lab
from alifekit.scenarios import garden


@ak.register("hexagons")
@attrs.frozen(eq=False)
class HexWorld(ak.CellWorld):
    """Odd rows are shifted half a cell to the right, so `side` must be even."""

    side: int = 24

    def coordinates(self, cells):
        return np.stack([cells % self.side, cells // self.side])

    def neighbours(self):
        x, y = self.coordinates(np.arange(self.side**2))[:, :, None]
        dx, dy = np.array([(0, -1), (1, 0), (0, 1), (-1, 1), (-1, 0), (-1, -1)]).T
        return (y + dy) % self.side * self.side + (x + dx + y % 2 * (dy != 0)) % self.side

    def drawing(self, cells):
        x, y = self.coordinates(cells)
        return np.stack([x + y % 2 / 2, y * 0.75**0.5])


@ak.register("hex-garden")
@attrs.frozen
class HexGarden(ak.Scenario):
    ticks = 1500
    learns: bool = True
    replicas: int = 1

    def make(self, seed):
        world = HexWorld(seed=seed, replicas=self.replicas)
        world.scatter(garden.Grass(), density=0.1)
        world.populate(garden.Grazer(), count=10, brain=None if self.learns else ak.RandomBrain())
        return world

    def measures(self, world):
        tally = world.populations["creature"].tally
        return {
            "meals_per_100_steps": ak.Ratio(100 * tally.count("eat", "grass", True), tally.count())
        }


if __name__ == "__main__":
    print(lab.contrast(HexGarden(replicas=20), "learns", seed=101))
