"""Measures alifekit against three yardsticks, in one run on one core.

Needs a C compiler and the `bench` extra: `make bench`. Run it on an idle Linux machine.
It prints the tables of docs/speed.md, and draws its plot.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from workloads import STARTING

HERE = Path(__file__).parent
ROUNDS = 3
SIZES = (3, 10, 40, 200, 1000, 10_000, 100_000)
WORKLOADS = (*STARTING, "each", "meadow", "thistle", "nettle")
Run = tuple[list[object], dict[str, str]]  # A command, and what it adds to the environment.


def python(*words: object, **environment: str) -> Run:
    return [sys.executable, *words], environment


def execute(command: list[object], environment: dict[str, str]) -> dict[str, float]:
    """What a command prints as JSON, if anything, and how long it takes."""
    start, words = time.perf_counter(), [*map(str, command)]
    done = subprocess.run(words, check=True, stdout=subprocess.PIPE, env=os.environ | environment)
    return {**json.loads(done.stdout or "{}"), "wall": time.perf_counter() - start}


def medians(runs: dict[object, Run], key: str, rounds: int = ROUNDS) -> dict[object, float]:
    """They take turns, which spreads any drift in the machine's speed over all of them."""
    results = [{name: execute(*run)[key] for name, run in runs.items()} for _ in range(rounds)]
    return {name: statistics.median(one[name] for one in results) for name in runs}


def table(header: list[str], rows: list[list[object]]) -> None:
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    print("\n".join(f"| {' | '.join(map(str, line))} |" for line in lines), end="\n\n", flush=True)


def workload(name: object, engine: str, **environment: str) -> Run:
    return python(HERE / "workloads.py", name, ALIFEKIT_ENGINE=engine, **environment)


def compile_c(name: str, folder: Path) -> Path:
    """Builds one of the yardsticks in C."""
    flags, source = ["-O3", "-march=native", "-ffast-math"], HERE / f"yardsticks/{name}.c"
    subprocess.run(["cc", *flags, source, "-lm", "-o", folder / name], check=True)
    return folder / name


def against_yardsticks(floor: Path) -> None:
    runs: dict[object, Run] = {}
    for size in SIZES:
        ticks = max(min(4_000_000 // size, 300_000), 1000 if size < 100_000 else 200)
        runs[size, "alifekit"] = workload(size, "compiled")
        runs[size, "alifekit on NumPy"] = workload(size, "numpy")
        runs[size, "C"] = [floor, size, ticks], {}
        runs[size, "JAX"] = python(HERE / "yardsticks/garden_jax.py", size, min(ticks, 30_000))
        runs[size, "Mesa"] = python(HERE / "yardsticks/garden_mesa.py", size, 60_000 // size + 1)
    speeds = medians(runs, "steps_per_second")
    names = [*dict.fromkeys(name for _, name in runs)]
    rows = [
        [f"{size:,}", *(f"{speeds[size, name] / 1e3:,.0f}" for name in names)]
        + [f"{speeds[size, 'alifekit'] / speeds[size, name]:.3g}" for name in names[2:]]
        for size in SIZES
    ]
    table(["Creatures", *names, *(f"Times {name}" for name in names[2:])], rows)
    from matplotlib.figure import Figure

    axes = (figure := Figure((6.4, 3.8), layout="constrained")).subplots()
    for name, style in zip(names, ("o-", "o-", "s--", "^--", "v--"), strict=True):
        axes.loglog(SIZES, [speeds[size, name] for size in SIZES], style, label=name, markersize=4)
    axes.set(xlabel="Creatures", ylabel="Creature-steps a second")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    figure.savefig(HERE.parent / "docs/images/speed.png", dpi=130)


def scenarios() -> None:
    engines, rows = ("compiled", "numpy"), []
    for name in WORKLOADS:
        speeds = medians({one: workload(name, one) for one in engines}, "steps_per_second")
        starts = execute(*workload(f"starting {name}", "compiled")) if name in STARTING else {}
        rows.append(
            [f"`{name}`", *(f"{speeds[one] / 1e3:,.0f}" for one in engines)]
            + [f"{1000 * starts[one]:,.0f}" if starts else "" for one in ("first", "later")]
        )
    table(["Workload", "Compiled", "NumPy", "Milliseconds to trace", "To link"], rows)


def whole_commands(folder: Path) -> None:
    garden = "-m", "alifekit", "run", "garden", "--seed", 1, "--json", "--ticks"
    runs: dict[object, Run] = {"first": python(*garden, 3, "--engine", "compiled")}
    runs["short"], rows = python(*garden, 300), []
    for ticks in (50_000, 300_000):
        runs[ticks] = python(*garden, ticks)
        runs[ticks, "out"] = python(*garden, ticks, "--out", folder / "out", "--overwrite")
    times = medians(runs, "wall")
    for ticks in (50_000, 300_000):
        share = times[ticks] / times[ticks, "out"]
        rows.append([f"{ticks:,} ticks, over the same with `--out`", f"{share:.2f}"])
    rows.append(["300 ticks, seconds", f"{times['short']:.1f}"])
    rows.append(["3 compiled ticks, seconds", f"{times['first']:.1f}"])
    cold = execute(runs["first"][0], {"ALIFEKIT_CACHE": str(folder / "cache")})["wall"]
    table(
        ["Time of a whole command", "Measured"],
        [*rows, ["The same, after an install", f"{cold:.1f}"]],
    )


def main() -> None:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as name:
        against_yardsticks(compile_c("garden_floor", Path(name)))
        scenarios()
        whole_commands(Path(name))
    for name in ("memory", "markers"):
        print(name, execute(*workload(name, "compiled")))


if __name__ == "__main__":
    main()
