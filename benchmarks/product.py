"""The benchmark garden in alifekit, with the same arguments and output as the yardsticks.

python product.py CREATURES TICKS [REPLICAS] [LAPS]
"""

import json
import sys
import time

from alifekit.scenarios.garden.setups import Garden


def peak_megabytes() -> float:
    if sys.platform == "win32":
        return 0  # Not measured there.
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def main(creatures: int, ticks: int, replicas: int = 1, laps: int = 1) -> None:
    start = time.perf_counter()
    size = round(5 * creatures**0.5)
    world = Garden(size=size, creatures=creatures, replicas=replicas, births="replace").build(0)
    built = time.perf_counter() - start
    speeds, peaks = [], []
    for _ in range(laps):
        start = time.perf_counter()
        world.run(ticks)
        speeds.append(round(creatures * replicas * ticks / (time.perf_counter() - start)))
        peaks.append(round(peak_megabytes()))
    result = {
        "steps_per_second": speeds[0],
        "meals_per_100_steps": round(world.measures()["meals_per_100_steps"].mean(), 2),
        "build_seconds": round(built, 2),
        "megabytes": peaks[-1],
        "laps": {"steps_per_second": speeds, "megabytes": peaks},
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
