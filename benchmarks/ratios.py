"""Measures alifekit against C, SLiM and release 0.2.0, in one run.

    python ratios.py [WORD ...]

It needs a clone, a C compiler, `slim` on the path (conda-forge has it) and an idle Linux machine
with two cores. It prints all its rows, which takes 45 minutes, or those with one of the words.
"""

import compileall
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from speed import HERE, ROUNDS, Run, compile_c, execute, python, table, workload

import alifekit

STEPS, BIRTHS = "steps_per_second", "births_per_second"
# For how many generations each runs, so that it takes ten seconds or more.
EVOLUTIONS = {
    "bacteria": 450,
    "bacteria --brain neat": 400,
    "recurrent": 100,
    "trail": 100,
    "garden": 50,
}
Measure = Callable[[], float]


def release(commit: str, folder: Path) -> str:
    """Unpacks the source of a commit, and returns what to give as `PYTHONPATH`."""
    archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=HERE.parent)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    for package in (Path(alifekit.__file__).parent, folder / "src"):
        compileall.compile_dir(package, quiet=1)  # As pip does on install.
    return str(folder / "src")


def speed(run: Run, key: str = STEPS, cores: int = 1) -> Measure:
    def measure() -> float:
        usual = os.sched_getaffinity(0)
        os.sched_setaffinity(0, sorted(usual)[:cores])
        try:
            return execute(*run)[key]
        finally:
            os.sched_setaffinity(0, usual)

    return measure


def slim(model: str, *constants: str) -> Measure:
    def measure() -> float:
        options = [word for one in (*constants, "TREES=F") for word in ("-d", one)]
        said = subprocess.check_output(["slim", *options, HERE / f"yardsticks/{model}.slim"])
        return float(re.search(rb"births/s (\d+)", said)[1])

    return measure


def rows(folder: Path) -> dict[str, tuple[Measure, Measure]]:
    """By its title, what to measure for each row, and what to divide that by."""
    program, old, found = compile_c("garden_evolving", folder), release("00c28db", folder), {}
    for count in (40, 1000, 10_000):
        ours = workload(f"evolving {count}", "compiled")
        theirs = ([program, count, 30_000_000 // count], {})
        found[f"The default garden from {count:,} founders, to C"] = speed(ours), speed(theirs)
    for name in (
        *(f"steady {x}" for x in ("habitats", "arena", "recurrent", "chemistry")),
        "budding",
    ):
        both = workload(name, "compiled"), workload(name, "compiled", PYTHONPATH=old)
        found[f"`{name.removeprefix('steady ')}`, to 0.2.0"] = speed(both[0]), speed(both[1])
    for name in ("arena", "recurrent", "bacteria", "trail", "garden-classic", "foragers"):
        both = workload(name, "compiled"), workload(name, "compiled", PYTHONPATH=old)
        found[f"`{name}` from its start, to 0.2.0"] = speed(both[0]), speed(both[1])
    for name in ("garden", "trail", "arena"):
        runs = (workload(f"starting {name}", "compiled", **x) for x in ({"PYTHONPATH": old}, {}))
        times = tuple(speed(run, "later") for run in runs)
        found[f"Seconds to the second tick of a known `{name}`: 0.2.0's, to ours"] = times
    runs = (workload("starting arena", "compiled", **x) for x in ({"PYTHONPATH": old}, {}))
    found["The same for the first `arena` of a process"] = tuple(speed(x, "first") for x in runs)
    for name in ("evolving 40", "budding", "40", "1000", "10000", "arena", "recurrent"):
        both = workload(name, "numpy"), workload(name, "numpy", PYTHONPATH=old)
        found[f"`{name}` on NumPy, to 0.2.0"] = speed(both[0]), speed(both[1])
    for loci, rate in ((50, 0.05), (300, 1e-4)):
        ours = speed(workload(f"{loci} loci", "compiled"), BIRTHS)
        theirs = slim("wright_fisher", f"L={loci}", f"MU={rate}", "QTL=T")
        found[f"Wright-Fisher births, {loci} loci at {rate:g}, to SLiM"] = ours, theirs
    ours = speed(workload("spatial", "compiled"), BIRTHS)
    found["Births on a plane, to SLiM"] = ours, slim("spatial", "MU=0")
    plain = "-m", "alifekit", "run", "garden", "--seed", 1, "--json", "--ticks", 1_000_000
    recorded = *plain, "--out", folder / "out", "--lineage", "--overwrite"
    times = speed(python(*plain), "wall"), speed(python(*recorded), "wall")
    found["A million ticks with `--out --lineage`, to the same without"] = times
    for words, count in EVOLUTIONS.items():
        command = "-m", "alifekit", "evolve", *words.split(), "--seed", 1, "--json", "--generations"
        both = python(*command, count, PYTHONPATH=old), python(*command, count)
        found[f"Seconds for `evolve {words}`: 0.2.0's, to ours"] = tuple(
            speed(x, "wall") for x in both
        )
    times = tuple(speed(both[1], "wall", cores) for cores in (1, 2))
    found["Seconds for `evolve garden`: one core, to two"] = times
    large = "size=1581", "creatures=100000", "births=replace"
    run = python(*plain[:-1], 1500, *(word for one in large for word in ("--set", one)))
    found["Seconds for a garden of 100,000: one core, to two"] = tuple(
        speed(run, "wall", n) for n in (1, 2)
    )
    two, one = (
        speed(workload(name, "compiled"), cores=2) for name in ("two threads", "one thread")
    )
    return found | {"Two gardens on two threads, to one thread": (two, one)}


def main() -> None:
    lines = []
    with tempfile.TemporaryDirectory() as name:
        for title, (ours, theirs) in rows(Path(name)).items():
            if any(word in title for word in sys.argv[1:] or [""]):
                results = [(ours(), theirs()) for _ in range(int(os.environ.get("ROUNDS", ROUNDS)))]
                first, second = map(statistics.median, zip(*results, strict=True))
                lines.append([title, f"{first:,.4g}", f"{second:,.4g}", f"{first / second:.2f}"])
    table(["Run", "Measured", "Against", "Ratio"], lines)


if __name__ == "__main__":
    main()
