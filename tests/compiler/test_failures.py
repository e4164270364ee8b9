"""Whatever befalls the compiler, `auto` goes on with the same results, and `compiled` says so."""

import importlib.metadata
import json
import os
import subprocess
import sys
import tomllib

import pytest
from engines import assert_ran
from helpers import ROOT
from packaging.requirements import Requirement

import alifekit as ak
from alifekit.compiler import startup
from alifekit.compiler.codegen import native, planner
from alifekit.compiler.runtime import program
from alifekit.core.engine import choice, engine_of, running
from alifekit.scenarios import garden

SCENARIO = garden.Garden(maturity=20, max_age=150)
IMPATIENT = "from alifekit.core.engine import running; running._FIRST = running._LATER = 0\n"


@pytest.fixture
def impatient(monkeypatch):
    """Makes `auto` compile as soon as it may, and stay with that."""
    monkeypatch.setattr(running, "_FIRST", 0)
    monkeypatch.setattr(running, "_LATER", 0)
    monkeypatch.setattr(program.Program, "slower_than", lambda *_: False)
    monkeypatch.setattr(choice, "_SAID", {})


def python(script, **variables):
    environment = {**os.environ, "ALIFEKIT_ENGINE": "auto", **variables}
    return subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, timeout=200
    )


def command(line, before="", **variables):
    script = f"{before}\nfrom alifekit.cli import main; exit(main({line.split()}))"
    return python(IMPATIENT + script, **variables)


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("name", ["garden", "habitats", "bacteria", "chemistry"])
def test_auto_changes_engine_in_the_middle_of_a_run(name, tmp_path):
    scenario = SCENARIO if name == "garden" else ak.lookup(name)()
    world = scenario.build(1).run(80, engine="auto")
    assert 70 <= engine_of(world).compiled_ticks <= 75  # Fewer if it outgrows its first code.
    world.save(tmp_path / "a.alife")
    resumed = ak.load(tmp_path / "a.alife").run(80, engine="auto")
    assert resumed.fingerprint() == scenario.build(1).run(160, engine="numpy").fingerprint()
    assert_ran(resumed, falling_back=["breed", "processes contagion"])


def test_auto_leaves_a_short_run_on_numpy_and_does_not_load_numba():
    script = "from alifekit.scenarios import garden; garden.Garden().build(1).run(20)"
    assert python(f"{script}; import sys; print('numba' in sys.modules)").stdout == "False\n"


@pytest.mark.usefixtures("impatient")
def test_auto_goes_back_to_numpy_if_that_is_faster(monkeypatch):
    monkeypatch.setattr(program.Program, "slower_than", lambda self, _: self.ticks > 10)
    world = SCENARIO.build(1).run(400, engine="auto")
    assert 10 < engine_of(world).compiled_ticks < 200
    assert world.fingerprint() == SCENARIO.build(1).run(400, engine="numpy").fingerprint()


PLACES = {
    "starting": (program, "RuntimeState", 0),
    "planning": (planner.Planner, "body", 4),
    "compiling": (native, "compiled", 9),
    "linking again": (program.Program, "_link", 1),  # When the population outgrows its table.
}


@pytest.mark.usefixtures("impatient", "nothing_kept")
@pytest.mark.parametrize("engine", ["auto", "compiled"])
@pytest.mark.parametrize("place", PLACES)
def test_a_failure_of_the_compiler_leaves_the_world_whole(
    place, engine, monkeypatch, capsys, tmp_path
):
    owner, name, spared = PLACES[place]
    real, calls = getattr(owner, name), iter(range(10**6))

    def failing(*arguments):
        if next(calls) >= spared:
            raise RuntimeError("LLVM says\nno")
        return real(*arguments)

    monkeypatch.setattr(owner, name, failing)
    world = SCENARIO.build(1)
    if engine == "compiled":
        for _ in range(2):
            with pytest.raises(ak.StateError, match=r"world is whole.*LLVM says no"):
                world.run(200, engine=engine)
    world.run(200 - world.tick, engine="auto").save(tmp_path / "a.alife")
    assert world.fingerprint() == SCENARIO.build(1).run(200, engine="numpy").fingerprint()
    (line,) = [line for line in capsys.readouterr().err.splitlines() if "compiling the" not in line]
    assert "running on NumPy" in line and "RuntimeError: LLVM says no" in line


def test_code_that_llvm_would_die_of_is_an_error():
    with pytest.raises(RuntimeError):
        native.compiled("define i64 @loop() {\n%a = add i64 %b, 1\n%b = add i64 %a, 1\nret i64 %b}")


OBSTACLES = {
    "it needs Numba": ("import importlib.util as u; u.find_spec = lambda name: None", {}),
    "ModuleNotFoundError": (
        "import sys; sys.modules['llvmlite'] = sys.modules['numba'] = None",
        {},
    ),
    "numba 0.68 or later, and this is 0.61.2": ("import numba; numba.__version__ = '0.61.2'", {}),
    "numpy 2.0 or later": ("import numpy; numpy.__version__ = '1.26.4'", {}),
    "NUMBA_DISABLE_JIT": ("", {"NUMBA_DISABLE_JIT": "1"}),
}


@pytest.mark.parametrize("reason", OBSTACLES)
def test_a_compiler_that_cannot_load(reason):
    (before, variables), line = OBSTACLES[reason], "run garden --seed 1 --ticks 30 --json"
    done = command(line, before, **variables)
    expected = garden.Garden().build(1).run(30).fingerprint()
    assert json.loads(done.stdout).items() >= {"engine": "numpy", "fingerprint": expected}.items()
    if reason != "it needs Numba":  # That is mentioned only in a long run.
        (said,) = done.stderr.splitlines()
        assert "running on NumPy" in said and reason in said
    done = command(f"{line} --engine compiled", before, **variables)
    assert done.returncode == 2 and reason in done.stderr and "Traceback" not in done.stderr


def test_the_extra_asks_for_the_versions_that_the_compiler_does():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    assert {*extras["fast"]} == {f"{k}>={a}.{b}" for k, (a, b) in startup.OLDEST.items()}


@pytest.mark.parametrize(
    ("system", "machine", "has_wheels"),
    [("darwin", "x86_64", False), ("darwin", "arm64", True), ("linux", "ppc64le", False)],
)
def test_the_extra_all_needs_no_llvm_to_be_built(system, machine, has_wheels):
    asked = map(Requirement, importlib.metadata.requires("alifekit"))
    place = {"extra": "all", "sys_platform": system, "platform_machine": machine}
    names = {one.name for one in asked if one.marker and one.marker.evaluate(place)}
    assert "pandas" in names and bool(names & {"numba", "llvmlite"}) == has_wheels


THREADS = """
import threading
from concurrent.futures import ThreadPoolExecutor
from alifekit.core.engine import engine_of
from alifekit.scenarios import garden

def run(seed, engine="compiled"):
    world = garden.Garden(size=12, creatures=10).build(seed).run(1, engine=engine)
    together.wait() if engine == "compiled" else None
    world.run(30, engine=engine)
    assert engine_of(world).compiled_ticks == 31 * (engine == "compiled")
    return world.fingerprint()

together = threading.Barrier(6)
with ThreadPoolExecutor(6) as pool:
    assert list(pool.map(run, range(6))) == [run(seed, "numpy") for seed in range(6)]
"""


@pytest.mark.parametrize("processes", [1, pytest.param(6, marks=pytest.mark.slow)])
def test_threads_that_begin_to_compile_together(processes):
    for _ in range(processes):  # The race is at a process's first compiling.
        done = python(THREADS)
        assert done.returncode == 0, done.stderr


def test_an_unknown_engine_is_refused():
    with pytest.raises(ak.UnknownNameError, match="Did you mean 'compiled'"):
        garden.Garden().build(1).run(1, engine="compile")
