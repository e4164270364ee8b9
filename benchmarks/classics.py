"""Times the three standard models beside `yardsticks/standard_models.c`, building included.

    python classics.py [MODEL ...]

It needs a C compiler and an idle machine, and prints a table of docs/speed.md.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from speed import compile_c, execute, table

import alifekit as ak

SECONDS = 4.0
RUNS = {"large": ("large", 1), "small, one of 100": ("small", 100), "small, alone": ("small", 1)}


def milliseconds(scenario: ak.Scenario) -> float:
    """The median over seeds of the time to build and run one replica."""
    times: list[float] = []
    while len(times) < 7 or sum(times[2:]) < SECONDS:
        start = time.perf_counter()
        scenario.build(len(times)).run(scenario.ticks)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[2:]) / scenario.replicas  # The first two compile.


def main() -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    ak.use_engine("compiled")
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        program = compile_c("standard_models", Path(folder))
        for model in sys.argv[1:] or ("wolf-sheep", "schelling", "flocking"):
            for title, (setup, replicas) in RUNS.items():
                ours = milliseconds(ak.lookup(model, ak.Scenario)(setup=setup, replicas=replicas))
                command = [program, model, setup, 50 if setup == "large" else 500]
                theirs = statistics.median(execute(command, {})["milliseconds"] for _ in range(3))
                figures = f"{ours:.3g}", f"{theirs:.3g}", f"{ours / theirs:.3g}"
                lines.append([f"`{model}`, {title}", *figures])
    table(["Run", "alifekit, ms", "C, ms", "Times C's"], lines)


if __name__ == "__main__":
    main()
