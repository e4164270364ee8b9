"""A process that keeps a young population going until it can breed for itself."""

from typing import Any

import attrs
import numpy as np

from alifekit.core.engine import Population
from alifekit.core.interfaces import Process, parameter, register
from alifekit.core.primitives import loop, primitive
from alifekit.core.state import Array, Column, every, is_any
from alifekit.core.world import World

_NOBODY = np.zeros(0, np.intp)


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
    waits = True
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
        firsts, seconds = self._parents(group)
        if is_any(firsts):
            born = group.give_birth(
                group.batch(firsts, None), group.batch(seconds, None), anywhere=True
            )
            self._note(group.table["replica"][firsts[born]])

    def _note(self, replicas: Array) -> None:
        np.add.at(self.stored("added"), replicas, 1)
        self.stored("last")[replicas] = self.world.tick

    def _compiled_parents(self, group: Population) -> tuple[Array, Array]:
        is_plain = not (group.regional or "sexes" in group.plugin.part("life").parts())
        table, terms = group.table, (self.least, self.rivals, is_plain, self.world.replicas)
        rows = _choose(
            np.array(table["replica"]),
            table["total_reward"],
            group.waiting_founders,
            group.unborn,
            *terms,
            self.rng,
        )
        return rows[0][rows[0] >= 0], rows[1][rows[0] >= 0]

    @primitive(_compiled_parents)
    def _parents(self, group: Population) -> tuple[Array, Array]:
        """The rows of the parents of each child that is needed. An empty replica gets founders."""
        if every((alive := group.total()) >= self.least):
            return _NOBODY, _NOBODY
        coming = np.bincount(group.waiting_founders % len(alive), None, len(alive))
        coming += np.bincount(group.unborn, None, len(alive))
        replicas = np.arange(len(alive)).repeat(np.maximum(self.least - alive - coming, 0))
        if len(empty := replicas[alive[replicas] == 0]):
            group.add_founders(empty)
            self._note(empty)
        bred = replicas[alive[replicas] > 0]
        picks = (self.rng.random((len(bred), 2, self.rivals)).T * alive[bred]).astype(np.intp)
        rows = group.table["replica"].argsort(kind="stable")[(alive.cumsum() - alive)[bred] + picks]
        best = group.table["total_reward"][rows].argmax(axis=0, keepdims=True)
        (rows,) = np.take_along_axis(rows, best, axis=0)
        mated = self._match(group, rows)
        return rows[0, mated], rows[1, mated]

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


@loop(
    results={"parents": (int, 2)},
    work={"alive": (int, lambda *given: given[-2]), "rows": (int, 1)},
    checked=False,
)
def _choose(
    replicas: Array,
    rewards: Array,
    waiting: Array,
    unborn: Array,
    least: int,
    rivals: int,
    is_plain: bool,
    count: int,
    rng: Any,
    parents: Array,
    alive: Array,
    rows: Array,
) -> bool:
    """It lists the pairs in the first entries, and falls back where there is more to do."""
    alive[:], parents[0, :], children = 0, -1, 0
    for replica in replicas:
        alive[replica] += 1
    for replica in range(count):
        wanted = least - alive[replica]
        if wanted <= 0:
            continue
        if not (is_plain and alive[replica]) or len(waiting) + len(unborn):
            return True
        if children + wanted > len(replicas):
            return True
        found = 0
        for row in range(len(replicas)):
            rows[found], found = row, found + (replicas[row] == replica)
        for child in range(children, children + wanted):
            for side in range(2):
                best = rows[int(rng.random() * found)]
                for _ in range(rivals - 1):
                    rival = rows[int(rng.random() * found)]
                    best = rival if rewards[rival] > rewards[best] else best
                parents[side, child] = best
        children += wanted
    return False
