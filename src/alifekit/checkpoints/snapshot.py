"""A world as nested plugins, arrays and plain values, and back."""

import contextlib
import copy
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from alifekit.checkpoints.archive import save
from alifekit.core.engine import Kind, ObjectKind, Population, Stock, engine_of, mount_of
from alifekit.core.errors import StateError
from alifekit.core.interfaces import Genome, part_name
from alifekit.core.state import object_array
from alifekit.files.disk import Where

if TYPE_CHECKING:
    from alifekit.core.world import World


def recipe(world: "World") -> dict[str, Any]:
    """The plugins that a world was given."""
    engine, kinds = engine_of(world), {}
    for kind in engine.kinds[len(engine.terrain) :]:
        entry: dict[str, Any] = {"given": kind.original}
        if isinstance(kind, Population):
            # The learners in force, so that a later default cannot change a saved population.
            learners = [mount_of(learner).original for learner in kind.learners]
            entry.update(founders=kind.founders, brain=kind.given_brain, learners=learners)
        kinds[kind.name] = entry
    processes = {name: process.original for name, process in engine.processes.items()}
    return {"world": world, "scenario": engine.scenario, "kinds": kinds, "processes": processes}


def contents(world: "World") -> dict[str, Any]:
    """All that `restore_world` needs. Its arrays are the world's own, and change as that runs."""
    engine = engine_of(world)
    capacities = {kind.name: kind.table.capacity for kind in engine.kinds}
    return {**recipe(world), "state": engine.state(), "capacities": capacities}


def save_world(world: "World", path: Where, overwrite: bool) -> None:
    """See `World.save`."""
    engine = engine_of(world)
    engine.check_idle("be saved", between_ticks=True)
    for observer in engine.observers:
        observer.saving(world)
    about = {"holds": "world", "seed": world.seed, "tick": world.tick}
    save(path, overwrite, engine.files, {"world": contents(world)}, **about)


def copy_world(world: "World") -> "World":
    """A world in the same state that shares no changing part. It needs no registered names."""
    engine_of(world).check_idle("be copied", between_ticks=True)
    twin = object.__new__(type(world))
    vars(twin).update({k: x for k, x in vars(world).items() if k not in ("_engine", "space")})
    for field in attrs.fields(type(world)):
        object.__setattr__(twin, field.name, getattr(world, field.name))
    return restore_world(_copied(contents(world), {id(world): twin}))


def _copied(value: Any, memo: dict[int, Any]) -> Any:
    """A deep copy, but for genomes, which are immutable, and what has none, as an open file."""
    if type(value) is dict:
        return {key: _copied(item, memo) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_copied(item, memo) for item in value)
    if isinstance(value, np.ndarray) and value.dtype.hasobject:
        return object_array([_copied(item, memo) for item in value.flat]).reshape(value.shape)
    with contextlib.suppress(TypeError, StateError):
        return value if isinstance(value, Genome) else copy.deepcopy(value, memo)
    return value


def restore_world(data: Mapping[str, Any]) -> "World":
    """Fills `data["world"]`, which must be new."""
    world: World = data["world"]
    engine, state, kinds = engine_of(world), data["state"], list[Kind]()
    engine.scenario = data["scenario"]
    for name, entry in data["kinds"].items():
        if "founders" not in entry:
            kinds.append(ObjectKind(engine, name, entry["given"]))
            continue
        stock = Stock.of(name, entry["founders"], entry["brain"], entry["learners"])
        saved, drives = state["kinds"][name]["columns"], entry["given"].drives
        dtype = getattr(saved.get(drives and part_name(drives[0])), "dtype", "f4")
        kinds.append(population := Population(engine, name, entry["given"], stock, dtype))
        population.restoring = True
    engine.restore(state, kinds, data["processes"], data["capacities"])
    return world
