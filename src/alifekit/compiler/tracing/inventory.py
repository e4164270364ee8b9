"""What a world has that compiled code may use: its tables, counts, arrays and plugins, by name."""

from types import SimpleNamespace
from typing import Any

from alifekit.core.engine.engine import Engine
from alifekit.core.engine.fields import fields_of
from alifekit.core.engine.mount import Mount, mounts_of
from alifekit.core.state.columns import Table


def tables_of(engine: Engine) -> dict[str, tuple[dict[str, Any], str]]:
    """For each table that compiled code may use, its name, and the dict and key that hold it."""
    found = {kind.name: (vars(kind), "table") for kind in engine.kinds}
    found |= {f"{name}:process": (vars(kind), "table") for name, kind in engine.processes.items()}
    for name, kind in (*engine.objects.items(), *engine.populations.items()):
        found[f"{name}:waiting"] = vars(kind), "_waiting"
    for name, population in engine.populations.items():
        anatomy = population._binding
        _ = anatomy.legacies, anatomy.journal("born"), anatomy.journal("died")  # Made on demand.
        found |= {f"{name}:{key}": (vars(anatomy), key) for key in ("conceived", "legacies")}
        found |= {f"{name}:{hook}": (anatomy.journals, hook) for hook in ("born", "died")}
    queues = [] if (fields := fields_of(engine)) is None else fields.queues
    return found | {f"{n}:queue": (vars(queue), "table") for n, queue in enumerate(queues)}


def tables_in(engine: Engine) -> dict[str, Table]:
    """Those tables themselves."""
    return {name: space[key] for name, (space, key) in tables_of(engine).items()}


def counts_of(engine: Engine) -> dict[str, tuple[Any, str]]:
    """By name, each count that compiled code mirrors: its owner, and the attribute.

    What leaves a world unsettled comes first, and like counts of the populations are side by side.
    """
    groups, tables = engine.populations.items(), tables_in(engine)
    counts: dict[str, tuple[Any, str]]
    counts = {f"{name}:leaving": (kind, "_leaving") for name, kind in engine.objects.items()}
    counts |= {f"{name}:dying": (kind, "anyone_dying") for name, kind in groups}
    for name in (*(f"{name}:conceived" for name, _ in groups), *engine.populations, *tables):
        counts[f"{name}:size"] = tables[name], "size"
    for key in ("_leaving", "_arriving", "_vacancies"):
        counts |= {f"{name}:{key[1:]}": (kind, key) for name, kind in groups}
    return counts | {name: (engine, name) for name in ("tick", "clock", "next_id", "entries")}


def roots_of(engine: Engine) -> Any:
    """The object at which all paths into a world begin."""
    tallies = {name: population.tally for name, population in engine.populations.items()}
    helpers: dict[str, Any] = {":turns": engine.schedule and engine.schedule.turns}
    for name, population in engine.populations.items():
        helpers[f"{name}:pedigree"] = population.pedigree
        if (genomes := population._binding.genomes) is not None:
            helpers[f"{name}:genomes"] = genomes
            helpers |= {
                x._mount.path: one for one, x in genomes.store.leaves(population._binding.genome)
            }
    return SimpleNamespace(space=engine.space, world=engine.world, tallies=tallies, helpers=helpers)


def plugin_mounts(engine: Engine) -> list[Mount]:
    """The mounts of all a world's plugins, its actions' aims included."""
    assert engine.schedule is not None
    contexts = engine.schedule.all_contexts
    return [
        *mounts_of(*engine.everything),
        *(aim._mount for one in contexts for aim, _ in one.aims),
    ]
