"""Each of the arena's minds beside the garden, with the population held at 2,000.

Every classifier starts with its own 32 rules, and every program with its own 64 nodes. Nobody
breeds, and each death is replaced by a founder, so they stay that size.
"""

import statistics
import time

import attrs

import alifekit as ak
from alifekit.scenarios.arena.setup import MINDS, Arena, Growth
from alifekit.scenarios.garden.setups import Garden

COUNT, TICKS = 2000, 200


def full_program(layout, rng):
    """A random program that mutation has grown to exactly 64 nodes."""
    genome = ak.ProgramGenome.random(layout, rng, rate=1)
    while len(genome.tree) < 64:
        (mutant,) = genome.mutated([genome], rng)
        genome = max(genome, mutant, key=lambda one: len(one.tree))
    return genome


def arena(mind):
    model = Arena(brain=mind, tiles=4, creatures=COUNT, least=0).build(0)
    theirs, rng = model.populations[mind], model.stream("benchmark")
    genomes = theirs.founders or None
    if mind == "classifier":
        genomes = [ak.ClassifierGenome.random(theirs.layout, rng, 32) for _ in range(COUNT)]
    elif mind == "program":
        genomes = [full_program(theirs.layout, rng) for _ in range(COUNT)]
    world = ak.GridWorld(model.shape, directions=8, crowds=True, seed=0)
    for name, values in model.space.fields.items():
        world.add_field(name, values)
    world.add_process(Growth(model.space.fields["food"].nonzero()[0].tolist()))
    body = attrs.evolve(theirs.original, life=ak.Replace(), fertile=1e9)
    world.populate(
        body, count=COUNT, genome=genomes, brain=theirs.given_brain, learners=theirs.learners
    )
    return world


def speed(world, engine):
    world.run(20, engine=engine)
    start = time.perf_counter()
    world.run(TICKS, engine=engine)
    assert len(world.creatures) == COUNT
    return COUNT * TICKS / (time.perf_counter() - start)


if __name__ == "__main__":
    worlds = {"garden": Garden(size=224, creatures=COUNT, births="replace").build(0)}
    worlds |= {mind: arena(mind) for mind in (*MINDS, "random")}
    runs = [(name, engine) for name in worlds for engine in ("numpy", "compiled")]
    rounds = [{run: speed(worlds[run[0]], run[1]) for run in runs} for _ in range(3)]
    speeds = {run: statistics.median(one[run] for one in rounds) / 1e3 for run in runs}
    print("| Mind | NumPy | Compiled |\n|---|--:|--:|")
    for name in worlds:
        print(f"| {name} | {speeds[name, 'numpy']:,.0f} | {speeds[name, 'compiled']:,.0f} |")
