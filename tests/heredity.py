"""A population that does nothing but inherit, for the tests of genetics."""

import attrs
import numpy as np

import alifekit as ak


@ak.register("test-plant")
@attrs.frozen(kw_only=True)
class Plant(ak.Creature):
    actions: tuple = (ak.Turn("rest", 0),)
    size: float = ak.trait(0.0)
    leaves: int = ak.trait(3, type=int, low=1, high=6)
    habit: str = ak.trait("shrub", choices=("shrub", "vine", "tree"))
    thorny: bool = ak.trait(False)
    reach = ak.Column(0.0)

    def born(self, plants):
        plants.reach = np.where(self.habit == "tree", 10, 1) * self.leaves + self.thorny


@ak.register("test-stature")
@attrs.frozen
class Stature(ak.Gene):
    value: float = 1.0
    height = ak.Column(1.0)

    def express(self, newborn):
        newborn.height = self.value

    def mutate(self, rng):
        return attrs.evolve(self, value=self.value + rng.normal(0, 0.1))


def meadow(genome, count=40, life=None, seed=1, side=None, **options):
    """A grid that the plants fill, unless its `side` is given."""
    genome = ak.StrandGenome(genome) if isinstance(genome, tuple) else genome
    world = ak.GridWorld((side or count // 4, side or 4), seed=seed, **options)
    world.populate(
        Plant(life=life or ak.WrightFisher()),
        count=count,
        genome=genome,
        brain=ak.RandomBrain(),
        name="plant",
    )
    return world
