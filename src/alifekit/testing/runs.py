"""The checks that run a world. Each one's docstring is its advice."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import alifekit as ak
from alifekit.core.engine import Kind, engine_of, mounts_of, obstacle, vary_traits
from alifekit.core.interfaces import bounds_of
from alifekit.core.parameters import trait_names
from alifekit.core.state import expect_shape
from alifekit.testing.hosts import REPLICAS, Host

TICKS = 30


def kinds_of(world: ak.World) -> list[Kind]:
    """Everything in a world that has a table."""
    return [
        *world.objects.values(),
        *world.populations.values(),
        *engine_of(world).processes.values(),
    ]


def copies(world: ak.World) -> Iterator[ak.World]:
    """Any number of worlds, loaded from a checkpoint of this one as it is at the first."""
    with tempfile.TemporaryDirectory() as folder:
        world.save(path := Path(folder) / "world.alife")
        while True:
            yield ak.load(path)


def shapes_and_values(plugin: Any, build: Host) -> None:
    """Hooks must return the shapes that their docstrings give, with the individuals last, and keep
    every column finite. If the plugin needs what a small garden lacks, pass `host=`."""
    world = build(1)
    for _ in range(TICKS):
        seen = [(name, one) for inputs in world.perceive().values() for name, one in inputs.items()]
        _check_bounds(plugin, world)
        world.step()
        seen += [
            (name, kind.table[name]) for kind in kinds_of(world) for name in kind.table.columns
        ]
        for name, values in [*seen, *getattr(world.space, "fields", {}).items()]:
            if values.dtype.kind == "f" and not np.isfinite(values).all():
                raise ak.PluginError(f"{name} is NaN or infinite in tick {world.tick}.")
    world.summary()
    if isinstance(plugin, ak.Scenario):
        if world.replicas != (REPLICAS if "replicas" in plugin.settable() else world.replicas):
            raise ak.PluginError("make must pass its replicas parameter on to the world.")
        for population in world.populations.values():
            expect_shape(plugin.fitness(population.members), (len(population),), "fitness")
    for population in world.populations.values():
        for name, drive in population.drives.items():
            urge = drive.urge(population.table[name])
            if type(drive) is type(plugin) and not ((urge >= 0) & (urge <= 1)).all():
                raise ak.PluginError(f"The urge of {name} must be from 0 to 1.")
        population.give_birth(population.members[:2])
    for creature in world.creatures[:1]:
        creature.brain.describe()
        creature.describe_genome()


def _check_bounds(plugin: Any, world: ak.World) -> None:
    for population in world.populations.values() if isinstance(plugin, ak.Sense) else ():
        for name, values in population.sense().items():
            low, high = bounds_of(sense := population.plugin.part(name))[..., None]
            if type(sense) is type(plugin) and ((values < low) | (values > high)).any():
                raise ak.PluginError(f"{name} goes beyond its bounds in tick {world.tick}.")


def seeding(plugin: Any, build: Host) -> None:
    """Draw only from `self.rng`, never from `np.random` or `random`, and keep nothing in globals or
    on the class."""
    if build(2).run(TICKS // 3).fingerprint() != build(2).run(TICKS // 3).fingerprint():
        raise ak.PluginError("Two runs from one seed ended differently.")


def both_engines(plugin: Any, build: Host) -> None:
    """The compiled engine must end with the same bits as NumPy. If this plugin passes the other
    checks and has no `ak.loop` of its own, the fault is alifekit's: please report it, and run with
    `engine="numpy"` until then."""
    if not obstacle():
        ends = {build(8).run(TICKS, engine=name).fingerprint() for name in ("numpy", "compiled")}
        if len(ends) > 1:
            raise ak.PluginError("A compiled run ended differently.")


def sensing(plugin: Any, build: Host) -> None:
    """A sense may be asked more than once in a tick. Draw noise and keep state in `update`."""
    world = build(2).run(2)
    world.perceive()
    before = world.fingerprint()
    world.perceive()
    if world.fingerprint() != before:
        raise ak.PluginError("Sensing changed the world, or drew a random number.")


def save_and_resume(plugin: Any, build: Host) -> None:
    """Keep all state in columns, such as `count = ak.Column(0)`. What is kept on `self` is not
    saved."""
    world = build(3).run(3)
    if next(copies(world)).run(3).fingerprint() != world.run(3).fingerprint():
        raise ak.PluginError("A run that was saved and loaded went on differently.")


def reused_rows(plugin: Any, build: Host) -> None:
    """Do not keep anything by row number, because rows move and are reused. Use a column, which is
    reset at each birth."""
    world = build(4).run(3)
    _renew(world, 1)
    pair = world, next(copies(world))
    for one in pair:
        _renew(one, 2)
    if pair[0].fingerprint() != pair[1].fingerprint():
        raise ak.PluginError("Newborns fared differently in rows that others had used before.")


def traits_under_genes(plugin: Any, build: Host) -> None:
    """Once a gene sets a trait, `self.<name>` is an array that lines up with the hook's whole
    batch. For a part of that batch, or any other, read `self.trait("<name>", batch)`."""
    for name in trait_names(type(plugin)):
        world, found = build(7), False
        for population in world.populations.values():
            mounts = [one for one in mounts_of(population) if type(one.plugin) is type(plugin)]
            paths = [f"{one.path}.{name}" for one in mounts if name not in one.plugin.heritable]
            vary_traits(population, paths)
            found = found or bool(paths)
        for _ in range(TICKS * found):
            world.step()


def _renew(world: ak.World, every: int) -> None:
    for population in world.populations.values():
        population.add_founders(np.array(population.members.replica[::every]))
        population.members[::every].kill()
    for objects in world.objects.values():
        objects.members[::every].respawn()
    for _ in range(4):
        world.step()


CHECKS = (
    shapes_and_values,
    seeding,
    sensing,
    save_and_resume,
    reused_rows,
    traits_under_genes,
    both_engines,
)
