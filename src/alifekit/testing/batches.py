"""The checks on the size of a batch. Each one's docstring is its advice."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import alifekit as ak
from alifekit.core.engine import Map, Phase, discard, engine_of, mounts_of, schedule
from alifekit.testing.hosts import Host
from alifekit.testing.runs import copies, kinds_of

_TRIALS, _CONFIRMATIONS = 6, 20
# The hooks that no map of the tick would call for nobody.
_SKIPPED = {"action": ["attempt"], "creature": ["failed"]}
_PLACES = {"cell", "point", "heading"}


def empty_batches(plugin: Any, build: Host) -> None:
    """A batch may have no rows. Avoid `max()`, `mean()`, `[0]` and `reshape(-1, n)` on the last
    axis, or return early if `len(batch) == 0`."""
    world = build(5).run(1)
    placed = [kind for kind in kinds_of(world) if kind.placed]
    for kind in placed:
        discard(kind, np.arange(len(kind)))
    nowhere = np.zeros(0, np.intp)
    with (engine := engine_of(world)).running_hooks():
        for mount in mounts_of(*placed):
            for hook in ("born", "died", *_SKIPPED.get(mount.plugin.interface, ())):
                getattr(mount.plugin, hook)(mount.batch(nowhere))
        for stage, tasks in schedule(engine).tasks.items():
            for task in tasks if isinstance(stage, Map) else ():
                task.run()
        engine.enter(Phase.ACTING)
        for population in world.populations.values():
            nobody = population.batch(nowhere)
            for name, action in population.actions.items():
                action.aim.find(world.space, nobody)
                for kind in filter(action.works_on, placed):
                    action.perform(event := ak.Event(name, nobody, kind.batch(nowhere), nowhere))
                    getattr(kind.plugin, f"on_{name}", len)(event)
        world.space.acted()


def one_against_many(plugin: Any, build: Host) -> None:
    """Work along the last axis element by element. `x.mean()`, `x.sum()`, `x.max()` and `x[0]` mix
    individuals, and even replicas: give `axis=0` to reduce over neurons or labels alone."""
    world = build(6)
    if world.replicas < 2:
        return
    for population in world.populations.values():  # In replica 1, leave only one of each.
        discard(population, (population.table["replica"] == 1).nonzero()[0][1:])
        population.sterile = True
    for trial in range(_TRIALS):
        world.run(1)
        orders = {}
        for creature in world.creatures:
            if actions := creature.population.choices:
                orders[creature.id] = actions[-1 - trial % len(actions)]
        if name := _steady_difference(copies(world), orders):
            raise ak.PluginError(f"{name} came out differently when the other replicas were empty.")


def _steady_difference(worlds: Iterator[ak.World], orders: dict[int, str]) -> str | None:
    """A column that differs between company and solitude, and not by chance."""
    many, one = (_outcome(next(worlds), orders, alone, 0) for alone in (False, True))
    suspects = {name: ~_close(many[name], one[name]) for name in many}
    for seed in range(1, _CONFIRMATIONS):
        if not (suspects := {name: odd for name, odd in suspects.items() if odd.any()}):
            return None
        for alone, first in ((False, many), (True, one)):
            again = _outcome(next(worlds), orders, alone, seed)
            suspects = {
                name: odd & _close(first[name], again[name]) for name, odd in suspects.items()
            }
    return next((name for name, odd in suspects.items() if odd.any()), None)


def _close(ours: ak.Array, theirs: ak.Array) -> ak.Array:
    if ours.shape != theirs.shape:
        return np.array(False)
    return np.isclose(ours, theirs, rtol=1e-4, atol=1e-5)


def _outcome(world: ak.World, orders: dict[int, str], alone: bool, seed: int) -> dict[str, Any]:
    """Replica 1's numbers after one tick, with new random draws."""
    known = engine_of(world).next_id
    for kind in kinds_of(world):
        if alone and kind.placed:
            discard(kind, (kind.table["replica"] != 1).nonzero()[0])
    for number, rng in enumerate(engine_of(world).streams.values()):
        rng.bit_generator.state = np.random.PCG64([seed, number]).state
    world.step({one.id: orders[one.id] for one in world.creatures if one.id in orders})
    numbers = {}
    for kind in kinds_of(world):
        rows = kind.table["replica"] == 1
        if kind.mobile:
            rows &= kind.table["id"] < known
        for name, column in kind.table.columns.items():
            is_state = not name.startswith("turn:")  # Those hold rows, which do differ.
            if is_state and not column.storage.hasobject and (kind.mobile or name not in _PLACES):
                numbers[f"{kind.name}.{name}"] = np.sort(kind.table[name][..., rows] * 1.0)
    for name, field in getattr(world.space, "fields", {}).items():
        numbers[f"The field {name}"] = field[world.space.area : 2 * world.space.area]
    return numbers


CHECKS = (empty_batches, one_against_many)
