"""Measures alifekit against the three yardsticks, in one run on one core.

Needs a C compiler and the `bench` extra: `make bench`. Run it on an idle Linux machine.
"""

import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import alifekit

HERE = Path(__file__).parent
ROUNDS = 3


def measure(command: list[object]) -> dict:
    output = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE).stdout
    return json.loads(output)


def seconds(code: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], check=True)
    return time.perf_counter() - start


def measure_all(floor: Path) -> dict[str, dict[str, float]]:
    product = [sys.executable, HERE / "product.py"]
    mesa = [sys.executable, HERE / "yardsticks/garden_mesa.py"]
    commands = {
        "alifekit 10,000": [*product, 10_000, 1000],
        "C 10,000": [floor, 10_000, 1000],
        "JAX 10,000": [sys.executable, HERE / "yardsticks/garden_jax.py", 10_000, 1000],
        "Mesa 10,000": [*mesa, 10_000, 30],
        "alifekit 100": [*product, 100, 5000],
        "Mesa 100": [*mesa, 100, 1000],
        "alifekit 1,000 x 3": [*product, 3, 1000, 1000],
        "Mesa 3": [*mesa, 3, 30_000],
        "alifekit 100,000": [*product, 100_000, 1000],
    }
    # Taking turns spreads any drift in the machine's speed over all of them.
    rounds = [{name: measure(line) for name, line in commands.items()} for _ in range(ROUNDS)]
    return {
        name: {
            key: statistics.median(results[name][key] for results in rounds)
            for key in rounds[0][name].keys() - {"laps"}
        }
        for name in commands
    }


def main() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as folder:
        floor, source = Path(folder) / "floor", HERE / "yardsticks/garden_floor.c"
        flags = ["-O3", "-march=native", "-ffast-math"]
        subprocess.run(["cc", *flags, source, "-lm", "-o", floor], check=True)
        results = measure_all(floor)

    print("| Run | Creature-steps a second | Meals per 100 steps |\n|---|--:|--:|")
    for name, result in results.items():
        print(f"| {name} | {result['steps_per_second']:,} | {result['meals_per_100_steps']} |")

    print("\n| Ratio | Measured | Target |\n|---|--:|--:|")
    for ours, theirs, target in [
        ("alifekit 10,000", "JAX 10,000", 1),
        ("alifekit 10,000", "C 10,000", 0.4),
        ("alifekit 10,000", "Mesa 10,000", 140),
        ("alifekit 100", "Mesa 100", 6),
        ("alifekit 1,000 x 3", "Mesa 3", 60),
        ("alifekit 100,000", "alifekit 10,000", 0.6),
    ]:
        ratio = results[ours]["steps_per_second"] / results[theirs]["steps_per_second"]
        print(f"| {ours} to {theirs} | {ratio:.3g} | at least {target} |")
    compileall.compile_dir(Path(alifekit.__file__).parent, quiet=1)  # As pip does on install.
    imports = ["import numpy", "import alifekit", "import alifekit.scenarios.garden"]
    times = [[seconds(code) for code in imports] for _ in range(15)]
    numpy, bare, garden = map(statistics.median, zip(*times, strict=True))
    print(f"| Time of `import alifekit` to `import numpy` | {bare / numpy:.2f} | at most 2 |")
    print(f"| The same, with all that the garden uses | {garden / numpy:.2f} | |")

    large = results["alifekit 100,000"]
    print(f"\n100,000 creatures: built in {large['build_seconds']} s, {large['megabytes']} MB peak")
    laps = measure([sys.executable, HERE / "product.py", 10_000, 2000, 1, 10])["laps"]
    print("10,000 creatures, in laps of 2,000 ticks:", laps)


if __name__ == "__main__":
    main()
