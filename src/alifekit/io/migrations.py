"""Turning the contents of a file of version n into those of version n + 1.

Every reader passes what it has read through `migrate` or `migrate_plugin` before any class sees it,
so the classes know only the present formats. A change to what a format holds, a built-in plugin's
parameters and columns included, raises its number in `versions.VERSIONS`, adds a function here, and
adds a sample to tests/samples.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from alifekit.core.registry import lookup
from alifekit.io.codec import alike, plugin_class
from alifekit.io.tables import checksum_of

Data = dict[str, Any]
Step = Callable[..., Data]
_STEPS: dict[str, dict[int, Step]] = {}
_PLUGIN_STEPS: dict[str, dict[int, Step]] = {}


def migrate(part: str, data: Data, version: int, *context: Any) -> Data:
    """Returns one part of a file, such as `"genome"`, as the present version would have it."""
    return _apply(_STEPS.get(part, {}), data, version, *context)


def migrate_plugin(cls: type, state: Data, version: int) -> Data:
    """Likewise for what a checkpoint holds of one plugin. Subclasses get their bases' steps."""
    for name, steps in _PLUGIN_STEPS.items():
        if version <= max(steps) and issubclass(cls, lookup(name)):
            state = _apply(steps, state, version)
    return state


def matches(old: Any, new: Any) -> bool:
    """Whether a stored description is of a new one, whose plugins may have gained parameters."""
    if isinstance(old, dict) and isinstance(new, dict):
        keys = old.keys() <= new.keys() if "plugin" in old else [*old] == [*new]
        return keys and all(matches(old[key], new[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(matches, old, new))
    return alike(old, new)


def _apply(steps: Mapping[int, Step], data: Data, version: int, *context: Any) -> Data:
    for number in sorted(number for number in steps if number >= version):
        data = steps[number](data, *context)
    return data


def _step(part: str, version: int, table: Any = _STEPS) -> Callable[[Step], Step]:
    """Registers the function that takes a part from this version to the next."""
    return lambda step: table.setdefault(part, {}).setdefault(version, step)


# Plugins in checkpoints, by their registered names


@_step("q", 2, _PLUGIN_STEPS)
def _q_learning_2(state: Data) -> Data:
    return {"habituation": 0.0, "shock": 0.0} | state  # At 0, neither needs a column.


@_step("strands", 2, _PLUGIN_STEPS)
def _strands_2(state: Data) -> Data:
    usual = {"morgans": 1.0, "dominance_mutation": 0.0, "duplication": None}
    if "known" not in state:
        state = state | {"known": _neurons(name for name, synapse in state["loci"] if synapse)}
    return usual | {"counts": (), "places": ()} | state


def _neurons(synapses: Iterable[str]) -> frozenset[str]:
    """Version 1 took any neuron's name without a check, so all count as known."""
    return frozenset(end for synapse in synapses for end in synapse.split("->"))


# An evolution in a checkpoint


@_step("evolution", 2)
def _evolution_2(data: Data) -> Data:
    pools, settings = [], _settings(data["settings"])
    for number, pool in enumerate([data, *data.get("others", ())]):
        size, elite = (_of_pool(settings[key], number) for key in ("size", "elite"))
        births = max(len(pool["mean_fitness"]) - 1, 0) * (size - elite)
        usual: Data = {"parents": np.full((2, size), -1), "probed": {}, "taxonomy": [()]}
        count = len(pool["mean_fitness"])
        usual |= {"spread": np.full((count, 4), np.nan), "census": [[]] * count}
        usual |= {"scores": pool["fitness"], "score_state": None}
        usual |= {"measures": np.zeros((len(pool["fitness"]), 0))}
        usual |= {"viable": np.ones(len(pool["fitness"]), bool)}
        pools.append(usual | {"births": births} | pool)
    return {"files": {}} | data | {"settings": settings, "pools": pools}


def _of_pool(setting: Any, number: int) -> Any:
    return [*setting.values()][number] if isinstance(setting, dict) else setting


def _settings(settings: Data) -> Data:
    """Before version 3, these were left out where they had these values."""
    usual: Data = {"trials": 1, "births": None, "speciation": None, "team": 1, "clones": None}
    usual |= {"credit": None, "score": None, "measures": [], "shard": None}
    others = {key: value for key, value in settings.items() if key not in usual}
    return others | {key: settings.get(key, value) for key, value in usual.items()}


# Genome files


@_step("genome", 1)
def _genome_1(data: Data) -> Data:
    if not _is_a(genome := data["genome"], "strands"):
        return data
    strands = genome.get("strands") or [genome.get("genes", ())]
    genes = (gene for strand in strands for gene in strand if _is_a(gene, "synapse-gene"))
    known = _neurons(f"{gene['source']}->{gene['target']}" for gene in genes)
    return data | {"genome": genome | {"known": sorted(known)}}


def _is_a(data: Any, name: str) -> bool:
    is_plugin = isinstance(data, dict) and "plugin" in data
    return is_plugin and issubclass(plugin_class(data["plugin"]), lookup(name))


# Results folders: run.json, and progress.json, whose steps also get the folder and its run.json


@_step("results", 1)
def _run_1(run: Data) -> Data:
    return run | {"absent": ["changes"]}


@_step("results", 2)
def _run_2(run: Data) -> Data:
    if "evolution" in run:
        lineage = run.get("lineage") or {"keep": [], "first": 0}
        options = {"lineage": "lineage" in run, "first_id": lineage["first"]}
        options |= {"keep": lineage["keep"]}
        settings = _settings(run["evolution"])
        return run | {"evolution": settings, "first_tick": 0, "recording": options}
    options = run["recording"]  # Its lineage has the time of each row only if it has `keep`.
    return run | {"recording": {"keep": [], "timed": "keep" in options} | options}


@_step("progress", 1)
def _progress_1(progress: Data, folder: Path, run: Data) -> Data:
    if "checksums" in progress or "evolution" in run:  # Version 2 gave this file no header.
        return progress
    lengths = {"changes": 0} | progress["bytes"]
    sums = {name: checksum_of(folder / f"{name}.csv", size) for name, size in lengths.items()}
    return progress | {"bytes": lengths, "checksums": sums, "unverified": [*lengths]}


@_step("progress", 2)
def _progress_2(progress: Data, folder: Path, run: Data) -> Data:
    usual: Data = {"tick": run.get("generations", 0), "bytes": {}, "checksums": {}, "changed": None}
    usual["last saved"] = usual["tick"]
    usual |= {"files": run.get("checksums", {}), "software": run["software"]}
    return usual | progress | {"fingerprints": None}  # They were of the state in another form.


# Experiment folders


@_step("experiment", 1)
def _experiment_1(description: Data) -> Data:
    return {"files": None} | description


@_step("experiment", 2)
def _experiment_2(description: Data) -> Data:
    return description | {
        "source": None,
        "loaded code": None,
        "generations": None,
        "evolution": None,
    }
