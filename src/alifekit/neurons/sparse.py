"""Connections in which each creature has its own few sources for each neuron."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.state import Array
from alifekit.neurons.wiring import Connection

_CACHED = 30_000


def draw(link: Connection, count: int, rng: np.random.Generator) -> Array:
    """Different random sources for each target, `(to, fan_in, count)`, by Floyd's algorithm."""
    (targets, fan_in), size = link.shape, len(link.source.neurons)
    chosen = np.empty((targets, fan_in, count), np.int64)
    for slot, last in enumerate(range(size - fan_in, size)):
        picks = rng.integers(last + 1, size=(targets, count))
        chosen[:, slot] = np.where((chosen[:, :slot] == picks[:, None]).any(axis=1), last, picks)
    return chosen


def gather(activations: Array, sources: Array) -> Array:
    """Each synapse's own input, from `(from, n)` activations."""
    count, flat = activations.shape[1], activations.ravel()
    gathered, everyone = np.empty(sources.shape, np.float32), np.arange(count)
    stride = max(_CACHED // max(sources[0].size, 1), 1)
    for start in range(0, len(sources), stride):
        places = sources[start : start + stride] * count
        places += everyone
        flat.take(places, None, gathered[start : start + stride], "clip")
    return gathered


def named_sources(link: Connection, weights: Mapping[str, Any]) -> Array:
    """The `(to, fan_in)` sources that a saved brain's synapse names give."""
    sources = {f"{link.source.name}.{name}": n for n, name in enumerate(link.source.neurons)}
    found: dict[str, list[int]] = {f"{link.target.name}.{name}": [] for name in link.target.neurons}
    for source, _, target in (name.partition("->") for name in weights):
        if source in sources and target in found:
            found[target].append(sources[source])
    for target, chosen in found.items():
        if len(chosen) != link.plan.fan_in:
            raise SetupError(
                f"{link.name} is sparse, so {target} needs {link.plan.fan_in} synapses from "
                f"{link.source.name}. The saved brain has {len(chosen)}."
            )
    return np.array([*found.values()])
