"""One timed run of alifekit, with the same output as the yardsticks. It also runs on 0.1.0.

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
from collections.abc import Callable
from pathlib import Path

import attrs

import alifekit as ak
from alifekit.scenarios import garden

WARM_UP, SECONDS = 50, 2.0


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


def evolve(name: str, generations: int) -> dict[str, float]:
    """Times whole generations after the first, with their breeding, building and tracing."""
    evolution = ak.Evolution(ak.lookup(name, ak.Scenario)(), seed=0).run(1)
    before, start = evolution.summary()["creature_steps"], time.perf_counter()
    seconds = evolution.run(generations) and time.perf_counter() - start
    return {"steps_per_second": round((evolution.summary()["creature_steps"] - before) / seconds)}


def benchmark_garden(creatures: int) -> dict[str, float]:
    """As many ticks as the C yardstick, though NumPy takes too long over more than 5,000."""
    build = scenario(
        "garden", size=round(5 * creatures**0.5), creatures=creatures, births="replace"
    )
    most = 5000 if os.environ["ALIFEKIT_ENGINE"] == "numpy" else 300_000
    return run(build, max(min(4_000_000 // creatures, most), 1000 if creatures < 100_000 else 200))


def compiling() -> dict[str, list[float]]:
    """The seconds for each scenario's first two ticks: in its first world, and in later ones."""
    seconds = {}
    for name in ("garden", "garden-classic", "bacteria", "trail", "recurrent", "foragers", "arena"):
        scenario(name, brain="random")(0).run(2)
        times = []
        for seed in range(8):
            world, start = scenario(name)(seed), time.perf_counter()
            world.run(2)
            times.append(time.perf_counter() - start)
            world.run(WARM_UP)
        seconds[name] = [round(one, 3) for one in (times[0], statistics.median(times[1:]))]
    return seconds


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


WORKLOADS: dict[str, Callable[[], dict]] = {
    "garden": lambda: run(scenario("garden"), 7000),
    "evolve": lambda: evolve("garden", 2),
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
    "compiling": compiling,
    "memory": memory,
}

if __name__ == "__main__":
    name = sys.argv[1]
    print(json.dumps(benchmark_garden(int(name)) if name.isdigit() else WORKLOADS[name]()))
