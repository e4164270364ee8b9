"""A process that keeps a young population going until it can breed for itself."""

import attrs
import numpy as np

from alifekit.core.interfaces import Process, parameter, register
from alifekit.core.state import Column
from alifekit.core.world import World


@register("restock")
@attrs.frozen
class Restock(Process):
    """Where too few are left, breeds more from random survivors, free of cost and anywhere.

    Those who live longer are drawn more often, so selection goes on. An empty replica gets
    founders. The columns `added` and `last` give the total, and the last tick that needed any.

    Args:
        population: Its name.
        least: How many to keep in each replica.
        until: The tick from which it does nothing. By default it never stops.
        rivals: Each parent is the one with the most `total_reward` of this many drawn at random.
    """

    population: str
    least: int = parameter(20, "how many to keep in each replica", low=0, high=1_000_000)
    until: int | None = parameter(None, "the tick from which it does nothing", low=0, type=int)
    rivals: int = parameter(1, "each parent is the best rewarded of this many", low=1, high=100)
    added = Column(0)
    last = Column(-1)

    def check(self) -> None:
        self.world.populations[self.population]

    def unused(self) -> dict[str, str]:
        if self.world.populations[self.population].sterile:
            return dict.fromkeys(("least", "until", "rivals"), "nobody breeds")
        return {} if self.least else dict.fromkeys(("until", "rivals"), "least is 0")

    def revives(self) -> bool:
        over = self.until is not None and self.world.tick >= self.until
        return self.least > 0 and not (over or self.world.populations[self.population].sterile)

    def run(self, world: World) -> None:
        if not self.revives():
            return
        group = world.populations[self.population]
        if min((alive := group.total()).tolist()) >= self.least:
            return
        coming = np.bincount(group.waiting_founders % len(alive), None, len(alive))
        wanted = np.maximum(self.least - alive - coming, 0)
        if not wanted.any():
            return
        replicas = np.arange(len(alive)).repeat(wanted)
        bred = replicas[alive[replicas] > 0]
        picks = self.rng.integers(alive[bred], size=(self.rivals, 2, len(bred)))
        rows = group.table["replica"].argsort(kind="stable")[(alive.cumsum() - alive)[bred] + picks]
        best = group.table["total_reward"][rows].argmax(axis=0, keepdims=True)
        (rows,) = np.take_along_axis(rows, best, axis=0)
        born = group.give_birth(*(group.batch(side, unique=None) for side in rows), anywhere=True)
        group.add_founders(replicas[alive[replicas] == 0])
        added = wanted - np.bincount(bred[~born], None, len(alive))
        self.replicas.added += added
        self.replicas[added > 0].last = world.tick
