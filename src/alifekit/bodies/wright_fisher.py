"""The life cycle of population genetics: a population of fixed size is replaced by fitness."""

from typing import Any

import attrs
import numpy as np

from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import LifeCycle, overrides, parameter, register, trait
from alifekit.core.primitives import loop, primitive
from alifekit.core.state import Array, Creatures, every, expect_shape


@register("wright-fisher")
@attrs.frozen
class WrightFisher(LifeCycle):
    """In each tick, children take the places of a fixed number of creatures, by default of all.

    Each child's two parents are drawn from all of its replica, with replacement and in proportion
    to their fitness, so one creature may be both. Any who die otherwise have no children, and are
    replaced too. A replica in which nobody has any fitness dies out.

    Args:
        replaced: How many, drawn evenly, die in each replica. With 1 it is Moran's model.
        size: How many each replica is kept at. By default, as many as it has had founders.
        by: The column that is the fitness. Or override `fitness`. By default all are equally fit.
        cloning: The chance that a child is a clone of its first parent.
        selfing: Otherwise, the chance that its first parent fertilises itself.
    """

    replaced: int | None = parameter(None, "how many die in a tick, if not all", low=1, type=int)
    size: int | None = parameter(
        None, "how many are kept, if not as many as the founders", low=1, type=int, kw_only=True
    )
    by: str | None = parameter(None, "the column that is the fitness", type=str, kw_only=True)
    cloning: float = trait(0, "the chance that a child is a clone", low=0, high=1, kw_only=True)
    selfing: float = trait(
        0, "the chance that a parent fertilises itself", low=0, high=1, kw_only=True
    )

    def check(self) -> None:
        population, space = self.population, self.world.space
        if self.by is not None:
            if overrides(self, "fitness", WrightFisher):
                raise SetupError(f"by cannot matter: {type(self).__name__} has its own fitness.")
            if self.by not in population.columns:
                raise UnknownNameError(unknown("column", self.by, population.columns))
            population.table.check_number(self.by)
        if self.size and not (self.world.tick or population.sterile):
            alive = np.bincount(self.stored("replica"), None, self.world.replicas)
            if self.size > (room := (space.room(True) + alive).min()):
                raise SetupError(f"There is room for {room:,} creatures, not size={self.size:,}.")

    def unused(self) -> dict[str, str]:
        idle = self.population.sterile and not self.population.counts_births
        names = self.parameters() if idle else ["size"] * self.population.sterile
        return dict.fromkeys(names, "nobody breeds")

    def fitness(self, creatures: Creatures) -> Array:
        """Hook: each creature's relative chance of being a parent, `(n,)`, which is 0 or more.

        The batch has all replicas, so any rank or quantile belongs within each `creatures.replica`.
        """
        return np.ones(len(creatures)) if self.by is None else getattr(creatures, self.by)

    def cull(self, creatures: Creatures) -> None:
        if (counts_only := self.population.sterile) and not self.population.counts_births:
            return
        weights = expect_shape(self.fitness(creatures), (len(creatures),), "fitness").astype(float)
        if not every((weights >= 0) & (weights < 1e300)):
            found = f"{weights.min()} to {weights.max()}"
            raise SetupError(f"A fitness must be a finite number, 0 or more, not {found}.")
        weights = weights * ~creatures.dying
        replicas = self.stored("replica")
        count = self.world.replicas
        going = np.ones(len(creatures), bool)
        if self.replaced is not None:
            going = creatures.dying | _sample(
                replicas, self.rng.random(len(going)), self.replaced, count
            )
        going = going if counts_only else self._resized(going, weights, replicas)
        parents = _parents(going, replicas, weights, count, self.rng)
        has_heir = parents[0] >= 0
        self._breed(parents[0][has_heir], parents[1][has_heir], replacing=creatures[has_heir])
        if not counts_only:
            creatures[going & ~has_heir].kill("replaced")

    def _breed(self, firsts: Array, seconds: Array, **place: Any) -> None:
        population, clonal = self.population, False
        mothers = population.batch(firsts, None)
        if any(name in self.heritable or getattr(self, name) for name in ("selfing", "cloning")):
            draws = self.rng.random((2, len(firsts)))
            clonal = draws[0] < self.trait("cloning", mothers)
            seconds = np.where(draws[1] < self.trait("selfing", mothers), firsts, seconds)
        population.give_birth(mothers, population.batch(seconds, None), clonal=clonal, **place)

    def _expect_size(self, going: Array, weights: Array, replicas: Array) -> Array:
        _check_sizes(replicas, self.population.tally.founded(), self.size or 0, self.world.replicas)
        return going

    @primitive(_expect_size)
    def _resized(self, going: Array, weights: Array, replicas: Array) -> Array:
        """Kills or breeds more where a replica is not of its size. Returns who is still going."""
        alive = np.bincount(replicas, None, self.world.replicas)
        surplus = (alive - (self.size or self.population.tally.founded())) * (alive > 0)
        for replica in (surplus > 0).nonzero()[0].tolist():
            rows = self.rng.permutation((replicas == replica).nonzero()[0])
            rows = rows[np.argsort(~going[rows], kind="stable")][: surplus[replica]]
            self.population.batch(rows).kill("replaced")
            going[rows] = False
        if len(wanted := np.arange(len(alive)).repeat(np.maximum(-surplus, 0))):
            firsts, seconds = _draw(wanted, replicas, weights, len(alive), self.rng)
            self._breed(firsts[firsts >= 0], seconds[firsts >= 0], anywhere=True)
        return going


def _per_replica(*arguments: Any) -> int:
    return int(next(one for one in reversed(arguments) if type(one) is int)) + 1


@loop(work={"alive": (int, _per_replica)}, checked=False)
def _check_sizes(replicas: Array, founded: Array, size: int, count: int, alive: Array) -> bool:
    alive[:] = 0
    for replica in replicas[: len(replicas) if count > 1 else 0]:
        alive[replica] += 1
    alive[0] = alive[0] if count > 1 else len(replicas)
    differs = False
    for replica in range(count):
        differs |= alive[replica] > 0 and alive[replica] != (size or founded[replica])
    return differs


@loop(
    results={"chosen": bool},
    work={"left": (int, _per_replica), "wanted": (int, _per_replica)},
    checked=False,
)
def _sample(
    replicas: Array, lots: Array, size: int, count: int, chosen: Array, left: Array, wanted: Array
) -> None:
    """Chooses so many of each replica, evenly. Each goes with the chance that the rest leave it."""
    wanted[:] = size
    for replica in replicas:
        left[replica] += 1
    for row, replica in enumerate(replicas):
        chosen[row] = lots[row] * left[replica] < wanted[replica]
        wanted[replica] -= chosen[row]
        left[replica] -= 1


def _draw(
    wanted: Array, replicas: Array, weights: Array, count: int, rng: np.random.Generator
) -> Array:
    """The rows of two parents for a child in each of some replicas, or -1, `(2, children)`."""
    totals, order = np.bincount(replicas, weights, count), replicas.argsort(kind="stable")
    # Each replica's weights add up to 1, so that no other's are lost in its rounding.
    sums = np.append(0, (weights / np.where(totals > 0, totals, 1)[replicas])[order].cumsum())
    starts = np.append(0, np.bincount(replicas, None, count).cumsum())
    first, end = starts[wanted], starts[wanted + 1]
    points = sums[first] + rng.random((len(wanted), 2)).T * (sums[end] - sums[first])
    picks = np.minimum(sums.searchsorted(points, "right"), end) - 1
    return np.where(totals[wanted] > 0, order[picks], -1)


@loop(
    results={"parents": (int, 2)},
    work={
        "order": (int, 1),
        "sums": (float, 1),
        "guide": (int, 1),
        "starts": (int, _per_replica),
        "totals": (float, _per_replica),
    },
    checked=False,
)
def _draw_each(
    going: Array,
    replicas: Array,
    weights: Array,
    count: int,
    rng: Any,
    parents: Array,
    order: Array,
    sums: Array,
    guide: Array,
    starts: Array,
    totals: Array,
) -> None:
    starts[:], totals[:], sums[0] = 0, 0, 0
    for row, replica in enumerate(replicas):
        starts[replica] += 1
        totals[replica] += weights[row]
    for replica in range(count):
        starts[replica + 1] += starts[replica]
    for row in range(len(replicas) - 1, -1, -1):
        starts[replicas[row]] -= 1
        order[starts[replicas[row]]] = row
    for place, row in enumerate(order[: len(replicas)]):
        sums[place + 1] = sums[place] + weights[row] / (totals[replicas[row]] or 1.0)
    for replica in range(count):  # `guide` has the pick at each of some evenly spaced points.
        pick = first = starts[replica]
        end = starts[replica + 1]
        for place in range(first, end):
            point = sums[first] + (place - first) / (end - first) * (sums[end] - sums[first])
            while pick + 1 < end and sums[pick + 1] <= point:
                pick += 1
            guide[place] = pick
    for row, replica in enumerate(replicas):
        first, end = starts[replica], starts[replica + 1]
        for side in range(2):
            parents[side, row] = -1
            if going[row]:
                draw = rng.random()
                point = sums[first] + draw * (sums[end] - sums[first])
                pick = guide[first + int(draw * (end - first))]
                pick += (pick + 1 < end) & (sums[np.uint64(pick + 1)] <= point)
                while pick + 1 < end and sums[np.uint64(pick + 1)] <= point:
                    pick += 1
                while sums[np.uint64(pick)] > point:  # Only by rounding.
                    pick -= 1
                parents[side, row] = order[np.uint64(pick)] if totals[replica] > 0 else -1


@primitive(_draw_each)
def _parents(
    going: Array, replicas: Array, weights: Array, count: int, rng: np.random.Generator
) -> Array:
    """For each who is going, the rows of its heir's parents, and else -1, `(2, n)`."""
    parents = np.full((2, len(going)), -1)
    parents[:, going] = _draw(replicas[going], replicas, weights, count, rng)
    return parents
