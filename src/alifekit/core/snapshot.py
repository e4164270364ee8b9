"""A world as nested plugins, arrays and plain values, and back."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from alifekit.core.body import part_name
from alifekit.core.objects import ObjectKind
from alifekit.core.population import Population
from alifekit.core.processes import ProcessKind

if TYPE_CHECKING:
    from alifekit.core.world import World


def recipe(world: "World") -> dict[str, Any]:
    """The plugins that a world was given."""
    engine, kinds = world.engine, {}
    for kind in engine.kinds[len(engine.terrain) :]:
        entry: dict[str, Any] = {"given": kind.original}
        if isinstance(kind, Population):
            # The learners in force, so that a later default cannot change a saved population.
            learners = [learner.mount.original for learner in kind.anatomy.learners]
            entry.update(founders=kind.founders, brain=kind.given_brain, learners=learners)
        kinds[kind.name] = entry
    processes = {name: process.original for name, process in engine.processes.items()}
    return {"world": world, "scenario": engine.scenario, "kinds": kinds, "processes": processes}


def snapshot_world(world: "World") -> dict[str, Any]:
    """Everything about a world. The arrays are views, so it must be used before the next tick."""
    engine = world.engine
    engine.check_idle("be saved", between_ticks=True)
    capacities = {kind.name: kind.table.capacity for kind in engine.kinds}
    return {**recipe(world), "state": engine.state(), "capacities": capacities}


def restore_world(data: Mapping[str, Any]) -> "World":
    """Fills `data["world"]`, which must be new. No hook runs, and nothing is drawn."""
    world: World = data["world"]
    engine, state = world.engine, data["state"]
    engine.scenario, engine.overrides = data["scenario"], state["overrides"]
    kinds = [
        Population(
            engine, name, entry["given"], entry["founders"], entry["brain"], entry["learners"]
        )
        if "founders" in entry
        else ObjectKind(engine, name, entry["given"])
        for name, entry in data["kinds"].items()
    ]
    for kind in kinds:
        if isinstance(kind, Population):
            columns = state["kinds"][kind.name]["columns"]
            for drive in kind.original.drives[:1]:  # type: ignore[attr-defined]
                kind.drive_type = getattr(columns.get(part_name(drive)), "dtype", kind.drive_type)
    engine.restoring = True
    engine.add_kinds(*kinds)
    for kind in kinds:
        kind.restore(state["kinds"][kind.name], data["capacities"][kind.name])
    engine.restoring = False
    for name, plugin in data["processes"].items():
        process = engine.processes[name] = ProcessKind(engine, name, plugin)
        process.wire(world.kinds)
        process.restore(state["processes"][name], process.table.capacity)
    engine.space.restore(state["space"])
    engine.tick = engine.clock = engine.loaded_at = state["tick"]
    engine.next_id, engine.opened = state["next_id"], state["opened"]
    for name, stream in state["streams"].items():
        engine.stream(name).bit_generator.state = stream
    return world
