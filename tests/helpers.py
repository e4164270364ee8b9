"""Small worlds drawn as text, and other things that many tests need."""

import os
import re
import runpy
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import alifekit as ak
from alifekit.core.engine.engine import engine_of
from alifekit.scenarios import garden

ROOT = Path(__file__).parent.parent
# For Dask's LocalCluster. Free ports, since two tests may each start one at the same time.
CLUSTER = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "scheduler_kwargs": {"dashboard": False},
    "silence_logs": 50,
}
# Nobody in these has a brain, and their turns are slow on NumPy, so they have tests of their own.
CLASSICS = {"dilemma", "ethnocentrism", "flocking", "schelling", "sugarscape", "wolf-sheep"}
ARROWS = "^>v<"
THINGS = {'"': garden.Grass(), "o": garden.Ball(), "#": garden.Rock()}


def draw(*rows, things=THINGS, body=None, seed=0, wrap=True, replicas=1, **mind):
    """Builds the world in a picture. Arrows are creatures, with ids in reading order."""
    world = ak.GridWorld((len(rows[0]), len(rows)), seed=seed, wrap=wrap, replicas=replicas)
    cells = [(char, (x, y)) for y, row in enumerate(rows) for x, char in enumerate(row)]
    for symbol, thing in things.items():
        world.scatter(thing, at=[place for char, place in cells if char == symbol])
    facing = [(ARROWS.index(char), place) for char, place in cells if char in ARROWS]
    population = world.populate(body or garden.Grazer(), at=[p for _, p in facing], **mind)
    world.space.face(population.members, np.tile([heading for heading, _ in facing], replicas))
    return world


def picture(world, things=THINGS):
    """The reverse of `draw`."""
    width, height = world.shape
    rows = [["."] * width for _ in range(height)]
    for symbol, kind in zip(things, world.objects.values(), strict=False):
        for x, y in kind.members.position.T:
            rows[y][x] = symbol
    for creature in world.creatures:
        x, y = creature.position
        rows[y][x] = ARROWS[creature.heading]
    return tuple("".join(row) for row in rows)


def everyone(world, action):
    """Runs one tick in which all creatures take this action."""
    world.step({creature.id: action for creature in world.creatures})


def check_grid(world):
    """Asserts that the cells show exactly what the kinds' own columns say."""
    area = world.space.area
    expected = np.zeros(area * world.replicas, int)
    for layer in (world.objects.values(), world.populations.values()):
        cells = [cell for kind in layer for cell in kind.members.cell.tolist()]
        assert len(cells) == len(set(cells)), "two things share a cell"
        for kind in layer:
            members = kind.members
            assert (members.cell // area == members.replica).all()
            under = [engine_of(world).kinds[index] for index in set(expected[members.cell])]
            assert not any(other.plugin.solid for other in under)
            expected[members.cell] = kind.index
    actual = np.concatenate([world.space.layer(replica) for replica in range(world.replicas)])
    assert (actual == expected).all()
    for kind in world.objects.values():
        assert (world.space.rows_at(kind, kind.members.cell) == np.arange(len(kind))).all()


def walking_distances(world):
    """The fewest steps from each cell to each, through no solid object, by Floyd and Warshall."""
    table = np.asarray(world.neighbours())
    steps = np.full((len(table),) * 2, np.inf)
    for cell, beside in enumerate(table):
        steps[cell, beside[beside >= 0]] = 1
    np.fill_diagonal(steps, 0)
    solid = [kind.members.cell for kind in world.objects.values() if kind.plugin.solid]
    for through in set(range(len(table))).difference(*solid):
        steps = np.minimum(steps, steps[:, [through]] + steps[through])
    return steps


def start(line, limit=None, **options):
    """Starts a command in a process of its own. `limit` is the largest file that it can write."""

    def starve():
        import resource

        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    words = shlex.split(line.removeprefix("alifekit "))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    pipes |= {
        "preexec_fn": starve if limit else lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)
    }
    return subprocess.Popen([sys.executable, "-m", "alifekit", *words], **pipes | options)


def finish(process):
    """Waits for a command, and returns its exit code and its standard error."""
    error = process.communicate(timeout=120)[1]
    return process.returncode, error


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def suggested(message):
    """The command at the end of a message."""
    return re.findall(r": (alifekit \w+ .*)", message)[-1]


def contents(folder):
    """Every file of a folder, hidden ones too, by name."""
    files = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def example(name):
    """Runs a file in examples/ as a module, and returns its names."""
    (path,) = (ROOT / "examples").rglob(f"{name}.py")
    return runpy.run_path(str(path), run_name=f"example_{name}")


needs_signals = pytest.mark.skipif(os.name == "nt", reason="it signals another process")
