"""Derives the ranges of `garden-classic`'s founders, and writes them into the package.

Creatures that began with random weights learn for 7,000 ticks. Each synapse's range is the middle
half of the survivors' weights. They have no memory, so that founders with and without one can share
the ranges. It takes a few seconds.
"""

import sys

import alifekit as ak
from alifekit.scenarios.garden import ClassicGarden, classic


def derive(path, gardens=500):
    world = ClassicGarden(founders="random", stm=False, replicas=gardens).build(seed=1)
    born = len(world.creatures)
    ak.write_ranges(path, world.run(ClassicGarden.ticks).creatures, overwrite=True)
    print(f"{path} has the ranges of the {len(world.creatures):,} of {born:,} who survived.")


if __name__ == "__main__":
    derive(sys.argv[1] if sys.argv[1:] else classic.RANGES)
