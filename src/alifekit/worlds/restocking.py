"""A process that keeps a young population going until it can breed for itself."""

import attrs
import numpy as np

from alifekit.core.engine import Population
from alifekit.core.interfaces import Process, parameter, register
from alifekit.core.state import Array, Column, every
from alifekit.core.world import World


@register("restock")
@attrs.frozen
class Restock(Process):
    """Where too few are left, breeds more from random survivors, free of cost and anywhere.

    Those who live longer are drawn more often, so selection goes on. An empty replica gets
    founders. Mates are of opposite sexes, if there are sexes, and of one region, if the population
    was placed in regions. The columns `added` and `last` give the total, and the last tick that
    needed any.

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
        if every((alive := group.total()) >= self.least):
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
        born, mated = np.zeros(len(bred), bool), self._match(group, rows)
        parents = (group.batch(side, unique=None) for side in rows[:, mated])
        born[mated] = group.give_birth(*parents, anywhere=True)
        group.add_founders(replicas[alive[replicas] == 0])
        added = wanted - np.bincount(bred[~born], None, len(alive))
        self.replicas.added += added
        self.replicas[added > 0].last = world.tick

    def _match(self, group: Population, rows: Array) -> Array:
        """Draws another second parent for each pair that cannot mate. Returns which have one."""
        mated, sexes = np.ones(rows.shape[1], bool), "sexes" in group.plugin.part("life").parts()
        if sexes or group.regional:
            homes, table = self.world.space.homes(group, np.arange(len(group))), group.table
            sex = table["sex"] if sexes else np.zeros(len(group), int)
            for pair, first in enumerate(rows[0].tolist()):
                fitting = (homes == homes[first]) & ((sex != sex[first]) == sexes)
                mated[pair] = fitting.any()
                if mated[pair] and not fitting[rows[1, pair]]:
                    rivals = self.rng.choice(fitting.nonzero()[0], self.rivals)
                    rows[1, pair] = rivals[table["total_reward"][rivals].argmax()]
            rows[...] = np.where(sex[rows[0]] == 0, rows, rows[::-1])
        return mated
