"""A world as nested plugins, arrays and plain values, and back."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from alifekit.core.engine.anatomy import Stock
from alifekit.core.engine.engine import engine_of
from alifekit.core.engine.kind import Kind
from alifekit.core.engine.mount import mount_of
from alifekit.core.engine.objects import ObjectKind
from alifekit.core.engine.population import Population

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


def restore_world(data: Mapping[str, Any]) -> "World":
    """Fills `data["world"]`, which must be new."""
    world: World = data["world"]
    engine, state, kinds = engine_of(world), data["state"], list[Kind]()
    engine.scenario = data["scenario"]
    for name, entry in data["kinds"].items():
        if "founders" not in entry:
            kinds.append(ObjectKind(engine, name, entry["given"]))
            continue
        stock = Stock.of(entry["founders"], entry["brain"], entry["learners"])
        kinds.append(population := Population(engine, name, entry["given"], stock))
        population.restoring = True
    engine.restore(state, kinds, data["processes"], data["capacities"])
    return world
