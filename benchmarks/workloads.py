"""One timed run of alifekit, with the same output as the yardsticks. Most run on older releases.

python workloads.py NAME

NAME is a number of creatures in the benchmark garden, or one of `WORKLOADS`.
"""

import contextlib
import io
import json
import os
import runpy
import statistics
import sys
import time
import tracemalloc
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import attrs
import numpy as np

import alifekit as ak
from alifekit.scenarios import garden

WARM_UP, SECONDS = 50, 2.0
STARTING = "garden", "garden-classic", "bacteria", "trail", "recurrent", "foragers", "arena"


@attrs.frozen
class Thistle(ak.ObjectType):
    sting: float = 45.0

    def on_eat(self, event):
        event.actors.pain += self.sting
        event.targets.respawn()


@attrs.frozen
class SlowThistle(ak.ObjectType):
    @ak.each
    def on_eat(self, event):
        if event.actors.satiation < 100:
            event.actors.pain += 45
        event.targets.respawn()


def scenario(name: str, **parameters: object) -> Callable[[int], ak.World]:
    return ak.lookup(name, ak.Scenario)(**parameters).build


def meadow(thing: ak.ObjectType) -> Callable[[int], ak.World]:
    """The README's world, with 30 of some thing."""

    def build(seed: int) -> ak.World:
        world = ak.GridWorld((32, 32), seed=seed)
        world.scatter(garden.Grass(), density=0.08)
        world.scatter(thing, count=30)
        world.populate(garden.Grazer(), count=40)
        return world

    return build


def nettle(seed: int) -> ak.World:
    with contextlib.redirect_stdout(io.StringIO()):
        return runpy.run_path(str(Path(__file__).parents[1] / "examples/nettle.py"))["world"]


def with_each(seed: int) -> ak.World:
    (world := scenario("garden")(seed)).scatter(SlowThistle(), count=30)
    return world


def steps_of(world: ak.World) -> int:
    return sum(int(group.tally.count().sum()) for group in world.populations.values())


def run(build: Callable[[int], ak.World], ticks: int) -> dict[str, float]:
    """Times runs of some ticks on one seed after another. Building and warming up are left out."""
    steps = seconds = seed = 0
    while seconds < SECONDS:
        world, seed = build(seed), seed + 1
        world.run(WARM_UP)
        before, start = steps_of(world), time.perf_counter()
        world.run(ticks)
        seconds += time.perf_counter() - start
        steps += steps_of(world) - before
    meals = world.action_counts.get("eat:grass", 0) / steps_of(world)
    return {
        "steps_per_second": round(steps / seconds),
        "meals_per_100_steps": round(100 * meals, 2),
    }


def benchmark_garden(creatures: int) -> dict[str, float]:
    """As many ticks as the C yardstick, though NumPy takes too long over more than 5,000."""
    build = scenario(
        "garden", size=round(5 * creatures**0.5), creatures=creatures, births="replace"
    )
    most = 5000 if os.environ["ALIFEKIT_ENGINE"] == "numpy" else 300_000
    return run(build, max(min(4_000_000 // creatures, most), 1000 if creatures < 100_000 else 200))


def starting(name: str) -> dict[str, float]:
    """The seconds for a scenario's first two ticks: in its first world, and in later ones."""
    meadow(garden.Rock())(0).run(2)  # This loads the compiler.
    times = []
    for seed in range(8):
        world, start = scenario(name)(seed), time.perf_counter()
        world.run(2)
        times.append(time.perf_counter() - start)
        world.run(WARM_UP)
    return {"first": round(times[0], 4), "later": round(statistics.median(times[1:]), 4)}


def peak_megabytes() -> float:
    if sys.platform == "win32":
        return 0  # Not measured there.
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def memory() -> dict[str, float]:
    """Peak megabytes after each tenth of ten million ticks of the default garden."""
    world, peaks = scenario("garden")(0), {}
    for _ in range(10):
        world.run(1_000_000)
        peaks[f"{world.tick:,}"] = round(peak_megabytes())
    return peaks | {"deaths": world.summary()["deaths"]}


def markers() -> dict[str, float]:
    """The bytes that 10,000 markers add to each creature of a large default garden."""

    def held(genome: ak.StrandGenome) -> float:
        tracemalloc.start()
        world = garden.Garden(size=160, creatures=1000).build(1, genomes=[genome]).run(4000)
        size = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return size / len(world.creatures)

    plain, marked = garden.genome(), garden.genome().with_genes(ak.Markers(10_000))
    sizes = [held(genome) for genome in (plain, marked, plain, marked)]  # Two warm the caches.
    return {"bytes": round(sizes[3] - sizes[2])}


def steady(world: ak.World, warm_up: int, ticks: int) -> dict[str, float]:
    """Times one world, after so many ticks that its first founders have gone."""

    def births() -> int:
        return sum(int(group.tally.births.sum()) for group in world.populations.values())

    world.run(warm_up)
    steps, born, start = steps_of(world), births(), time.perf_counter()
    while (seconds := time.perf_counter() - start) < SECONDS and not world.stopped:
        world.run(ticks)
    return {
        "steps_per_second": round((steps_of(world) - steps) / seconds),
        "births_per_second": round((births() - born) / seconds),
    }


def evolving_garden(founders: int) -> dict[str, float]:
    world = scenario("garden", size=round(5 * founders**0.5), creatures=founders)(1)
    return steady(world, 3000, 2_000_000 // founders)


@attrs.frozen
class Budding(ak.LifeCycle):
    """A tenth of all are born in each tick, and as many die."""

    def cull(self, creatures):
        creatures[self.rng.random(len(creatures)) < 0.09].kill()

    def breed(self, creatures):
        parents = creatures[self.rng.random(len(creatures)) < 0.15]
        born = self.population.give_birth(parents, satiation=100)
        parents[born].satiation -= 10


def budding() -> dict[str, float]:
    world = ak.GridWorld((40, 40), seed=1)
    world.scatter(garden.Grass(), density=0.05)
    world.populate(garden.Grazer(life=Budding()), count=800)
    return steady(world, 200, 100)


def wright_fisher(loci: int, rate: float) -> dict[str, float]:
    """As `yardsticks/wright_fisher.slim`: 1,000 diploids, one Morgan, stabilising selection."""

    @attrs.frozen(kw_only=True)
    class Plant(ak.Creature):
        size: float = ak.trait(0.0)

    @attrs.frozen
    class Stabilising(ak.WrightFisher):
        def fitness(self, plants):
            return np.exp(-((plants.traits["size"] - 1) ** 2) / 8)

    genes = ak.Polygenes("size", loci, spread=0, step=0.2, mutation_rate=rate)
    genome = ak.StrandGenome().with_genes(genes, chromosome=1, position=np.linspace(0, 1, loci))
    world = ak.GridWorld((40, 25), seed=1)
    world.populate(Plant(life=Stabilising()), count=1000, genome=genome)
    is_slow = os.environ["ALIFEKIT_ENGINE"] == "numpy"
    return steady(world, *((2, 2) if is_slow else (300, 1000)))


def spatial() -> dict[str, float]:
    """As `yardsticks/spatial.slim`: diploids on a torus, with local mating and crowding."""

    @attrs.frozen
    class Local(ak.LifeCycle):
        def update(self, plants):
            steps = self.rng.normal(0, 0.3, (2, len(plants)))
            self.world.space.move(plants, plants.point + steps)

        def cull(self, plants):
            crowding = self.world.space.neighbours(plants, 1).count()
            plants[self.rng.random(len(plants)) * (1 + 0.25 * crowding / 20) > 1].kill()

        def breed(self, plants):
            mothers = plants[self.rng.random(len(plants)) < 0.25]
            couples = self.world.space.neighbours(mothers, 1).draw()
            self.population.give_birth(couples.me, couples.other)

    markers = ak.Markers(50)
    genome = ak.StrandGenome().with_genes(markers, chromosome=1, position=np.linspace(0, 1, 50))
    world = ak.PlaneWorld((14, 14), seed=1)
    world.populate(ak.Creature(life=Local()), count=1000, genome=genome)
    return steady(world, 300, 500) | {"alive": len(world.creatures)}


def threads(count: int) -> dict[str, float]:
    """Two default gardens, on one thread or on two."""
    worlds = [scenario("garden")(seed).run(3000) for seed in (1, 2)]
    before, start = sum(map(steps_of, worlds)), time.perf_counter()
    with ThreadPoolExecutor(count) as pool:
        [*pool.map(lambda world: world.run(500_000), worlds)]
    seconds = time.perf_counter() - start
    return {"steps_per_second": round((sum(map(steps_of, worlds)) - before) / seconds)}


WORKLOADS: dict[str, Callable[[], dict]] = {
    "garden": lambda: run(scenario("garden"), 7000),
    "bacteria": lambda: run(scenario("bacteria"), 3000),
    "trail": lambda: run(scenario("trail"), 6000),
    "garden-classic": lambda: run(scenario("garden-classic"), 7000),
    "recurrent": lambda: run(scenario("recurrent"), 2000),
    "arena": lambda: run(scenario("arena"), 500),
    "foragers": lambda: run(scenario("foragers"), 1000),
    "meadow": lambda: run(meadow(garden.Rock()), 2000),
    "thistle": lambda: run(meadow(Thistle()), 2000),
    "nettle": lambda: run(nettle, 2000),
    "each": lambda: run(with_each, 7000),
    **{f"evolving {count}": partial(evolving_garden, count) for count in (40, 1000, 10_000)},
    **{
        f"steady {name}": lambda name=name: steady(scenario(name)(1), 3000, 1000)
        for name in ("habitats", "arena", "recurrent", "chemistry")
    },
    "budding": budding,
    "50 loci": partial(wright_fisher, 50, 0.05),
    "300 loci": partial(wright_fisher, 300, 1e-4),
    "spatial": spatial,
    "one thread": partial(threads, 1),
    "two threads": partial(threads, 2),
    **{f"starting {name}": partial(starting, name) for name in STARTING},
    "markers": markers,
    "memory": memory,
}

if __name__ == "__main__":
    name = sys.argv[1]
    print(json.dumps(benchmark_garden(int(name)) if name.isdigit() else WORKLOADS[name]()))
