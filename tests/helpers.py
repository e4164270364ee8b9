"""Small worlds drawn as text, and other things that many tests need."""

import os
import runpy
from pathlib import Path

import numpy as np
import pytest

import alifekit as ak
from alifekit.scenarios import garden

ROOT = Path(__file__).parent.parent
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
            under = [world.engine.kinds[index] for index in set(expected[members.cell])]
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


def example(name):
    """Runs a file in examples/ as a module, and returns its names."""
    return runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name=f"example_{name}")


needs_signals = pytest.mark.skipif(os.name == "nt", reason="it signals another process")
