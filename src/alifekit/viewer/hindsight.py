"""Brains as they were before the last tick, from which to say what led to a choice."""

from collections.abc import Mapping

import numpy as np

from alifekit.brains.networks.network import NetworkBrain
from alifekit.core.engine import mount_of
from alifekit.core.state import Array, Individual
from alifekit.core.world import World

_MOST_BYTES = 8_000_000


class Hindsight:
    """A copy of brains' weights and activations, taken before a tick's learning changes them."""

    def __init__(self, world: World, watched: int | None) -> None:
        """Keeps every network, or in a large population that of the `watched` creature."""
        self._tick, self._kept = world.tick, {}
        for name, group in world.populations.items():
            if isinstance(brain := group.brain, NetworkBrain):
                keys = (
                    key
                    for key in mount_of(brain).names
                    if key.startswith(("activation:", "passes:"))
                )
                columns = {
                    k: brain.stored(k) for k in (*keys, *(x.key for x in brain.wiring.connections))
                }
                ids, rows = group.table["id"], np.s_[:]
                if sum(values.nbytes for values in columns.values()) > _MOST_BYTES:
                    rows = (ids == watched).nonzero()[0]
                self._kept[name] = (
                    ids[rows].copy(),
                    {k: x[..., rows].copy() for k, x in columns.items()},
                )

    def of(self, creature: Individual, tick: int) -> Mapping[str, Array] | None:
        """Returns a creature's brain columns from one tick ago, or None if they were not kept."""
        ids, columns = self._kept.get(creature.population.name, (np.zeros(0), {}))
        if tick != self._tick + 1 or not len(rows := (ids == creature.id).nonzero()[0]):
            return None
        return {name: values[..., rows[0]] for name, values in columns.items()}
