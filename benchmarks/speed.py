"""Measures alifekit against three yardsticks and against release 0.1.0, in one run on one core.

Needs a clone, a C compiler and the `bench` extra: `make bench`. Run it on an idle Linux machine.
It prints the tables of docs/speed.md, and draws its plot.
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

from workloads import STARTING

import alifekit

HERE = Path(__file__).parent
RELEASE = "221f745"
ROUNDS = 3
SIZES = (3, 10, 40, 200, 1000, 10_000, 100_000)
# For each workload, how many times the speed of 0.1.0 it should have.
TARGETS = {"garden": 15, "evolve": 10, "bacteria": 10, "trail": 10, "garden-classic": 10}
TARGETS |= {"recurrent": 5, "arena": 5, "foragers": 5, "each": 5}
TARGETS |= {"meadow": None, "thistle": None, "nettle": None}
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


def release(commit: str, folder: Path) -> str:
    """Unpacks the source of a commit, and returns what to give as `PYTHONPATH`."""
    archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=HERE.parent)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    for package in (Path(alifekit.__file__).parent, folder / "src"):
        compileall.compile_dir(package, quiet=1)  # As pip does on install.
    return str(folder / "src")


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


def against_release(old: str) -> None:
    runs: dict[object, Run] = {}
    for name in TARGETS:
        runs[name, "old"] = workload(name, "numpy", PYTHONPATH=old)
        runs |= {(name, engine): workload(name, engine) for engine in ("numpy", "compiled")}
    speeds = medians(runs, "steps_per_second")
    rows = [
        [f"`{name}`", f"{speeds[name, 'compiled'] / 1e3:,.0f}"]
        + [f"{speeds[name, engine] / speeds[name, 'old']:.3g}" for engine in ("numpy", "compiled")]
        + [target or ""]
        for name, target in TARGETS.items()
    ]
    table(["Workload", "Compiled", "NumPy, times 0.1.0", "Compiled, times 0.1.0", "Target"], rows)


def whole_commands(old: str, folder: Path) -> None:
    garden = "-m", "alifekit", "run", "garden", "--seed", 1, "--json", "--ticks"
    short = {"import": ("-c", "import alifekit"), "300 ticks": (*garden, 300)}
    runs: dict[object, Run] = {name: python(*words) for name, words in short.items()}
    runs |= {f"old {name}": python(*words, PYTHONPATH=old) for name, words in short.items()}
    times = medians(runs, "wall", 15)
    rows = [[f"{name}, over 0.1.0", f"{times[name] / times[f'old {name}']:.2f}"] for name in short]
    runs = {"first": python(*garden, 3, "--engine", "compiled")}
    for ticks in (50_000, 300_000):
        runs[ticks] = python(*garden, ticks)
        runs[ticks, "out"] = python(*garden, ticks, "--out", folder / "out", "--overwrite")
    times = medians(runs, "wall")
    for ticks in (50_000, 300_000):
        share = times[ticks] / times[ticks, "out"]
        rows.append([f"{ticks:,} ticks, over the same with `--out`", f"{share:.2f}"])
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
        old = release(RELEASE, folder := Path(name))
        against_yardsticks(compile_c("garden_floor", folder))
        against_release(old)
        whole_commands(old, folder)
    for name in (*(f"starting {name}" for name in STARTING), "memory", "markers"):
        print(name, execute(*workload(name, "compiled")))


if __name__ == "__main__":
    main()
