"""Keeping replicates independent: what a condition draws at random, each draws for itself."""

from typing import Any

import numpy as np

from alifekit.core.engine import engine_of, mounts_of
from alifekit.core.world import World
from alifekit.io.codec import alike
from alifekit.scenarios.base.scenario import Scenario

_SEEDS, _REPLICAS = range(8), 4


def reseeded(scenario: Scenario, seed: int) -> Scenario:
    """The scenario with each parameter that is a seed mixed with another seed."""
    values = scenario.settings()
    mixed = {
        name: int(np.random.SeedSequence([values[name] or 0, seed]).generate_state(1)[0])
        for name in scenario.seed_parameters
    }
    return scenario.with_parameters(**mixed)


def most_replicas(scenario: Scenario, wanted: int) -> int:
    """How many replicates, up to `wanted`, can be replicas of one world and stay independent."""
    if wanted == 1 or "replicas" not in scenario.settable():
        return 1
    try:
        scenario.miniature().build(0, check=False)
        small = scenario.miniature().with_parameters(replicas=_REPLICAS)
    except ValueError:
        small = scenario.with_parameters(replicas=_REPLICAS)
    worlds = [small.build(seed, check=False) for seed in _SEEDS]
    first, *others = [_aspects(world) for world in worlds]
    for name, values in first.items():
        random = any(not alike(values, other.get(name)) for other in others)
        shared = (
            all(alike(one[0], x) for x in one) for one in (w.get(name) for w in others) if one
        )
        if random and all(shared):
            return 1
    if any(_founders(worlds[0]) != _founders(world) for world in worlds[1:]):
        # Random founders are dealt out in turn, so there must be enough for all.
        full = scenario.with_parameters(replicas=wanted).build(0, check=False)
        for group in full.populations.values():
            if _founders(worlds[0])[group.name] != _founders(worlds[1])[group.name]:
                each = max(int(group.tally.founders[0]), 1)
                wanted = min(wanted, max(len(group.founders) // each, 1))
    return wanted


def _founders(world: World) -> dict[str, list[bytes]]:
    return {k: [one.digest for one in group.founders] for k, group in world.populations.items()}


def _aspects(world: World) -> dict[str, list[Any]]:
    """Maps each aspect of a new world to its value in each replica, or to one shared value."""
    engine, replicas = engine_of(world), range(world.replicas)
    found: dict[str, list[Any]] = {"world": [{**world.parameters(), "seed": None}]}
    found["settings"] = [engine.overrides]
    for kind in engine.everything:
        mounts = [mount for mount in mounts_of(kind) if mount.plugin.interface != "genome"]
        given = [mount.original for mount in mounts], getattr(kind, "given_brain", None)
        found[f"{kind.name} plugins"] = [given]
        members = [(kind.table["replica"] == replica).nonzero()[0] for replica in replicas]
        found[f"{kind.name} count"] = [len(rows) for rows in members]
        if kind.placed:
            found[f"{kind.name} places"] = [kind.batch(rows).position for rows in members]
        for name, column in kind.table.columns.items():
            if not column.storage.hasobject and not column.read_only:
                found[f"{kind.name}.{name}"] = [kind.table[name][..., rows] for rows in members]
    for name, field in getattr(world.space, "fields", {}).items():
        found[f"field {name}"] = [*np.array(field).reshape(world.replicas, -1)]
    return found
