"""The life cycle in which neighbours mate, and the old die."""

import attrs
import numpy as np

from alifekit.bodies.lives import OldAge
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import Layout, Plugin, overrides, parameter, register, trait
from alifekit.core.state import Array, Column, Creatures, expect_shape, traits_of


@attrs.frozen
class Sexes(Plugin):
    """A child is either sex by chance. Founders are half of each, in every replica and strain."""

    sex = Column(0, options=("female", "male"))

    def born(self, creatures: Creatures) -> None:
        creatures.sex = self.rng.integers(2, size=len(creatures))
        if len(founders := creatures[creatures.founder]):
            founders.sex = self._balanced(founders)

    def _balanced(self, founders: Creatures) -> Array:
        """The sexes in turn, within each strain in a random order, starting with the rarer one."""
        numbers: dict[int, int] = {}
        strains = [numbers.setdefault(id(genome), len(numbers)) for genome in founders.genome]
        replicas, count = np.asarray(founders.replica), self.world.replicas
        order = np.lexsort((self.rng.random(len(founders)), np.array(strains), replicas))
        ranks = order.argsort() - np.sort(replicas).searchsorted(replicas)
        surplus = 2.0 * self.stored("sex") - 1  # Of males over females, among the others.
        surplus[founders.rows] = 0
        surplus = np.bincount(self.stored("replica"), surplus, count) + self.rng.random(count) - 0.5
        sexes: Array = (ranks + (surplus < 0)[replicas]) % 2
        return sexes


@register("mating")
@attrs.frozen
class Mating(OldAge):
    """Two mature, well-fed neighbours who accept each other have one child, beside one of them.

    Each mates at most once a tick. A birth for which there is no room costs nothing.
    Override `accepts` for mate choice.

    Args:
        max_age: The age at which a creature dies.
        maturity: The least age of a parent.
        drive: The drive that pays for a child.
        threshold: The least level of that drive for mating. It is never below `cost`.
        cost: What each parent pays.
        reach: How many steps apart mates can be, walking round solid objects. In a world with
            crowds, 0 confines them to one cell.
        sexes: Whether each is female or male, by the column `sex`, and only opposites mate. The
            mother is then the first parent. If not, any two can.
    """

    max_age = 3000.0
    maturity: float = trait(400, "the least age of a parent", low=0)
    drive: str = parameter("satiation", "the drive that pays for a child")
    threshold: float = trait(120, "the least level of that drive for mating")
    cost: float = trait(50, "what each parent pays", low=0)
    reach: int = parameter(2, "how many steps apart mates can be", low=0, high=10)
    sexes: bool = parameter(False, "whether only a female and a male can mate", kw_only=True)

    def parts(self) -> dict[str, Plugin]:
        return {"sexes": Sexes()} if self.sexes else {}

    def columns(self, layout: Layout) -> dict[str, Column]:
        if self.drive not in (drives := self.population.drives):
            raise UnknownNameError(f"Mating needs a drive. {unknown('drive', self.drive, drives)}")
        if not (self.reach or self.world.space.crowds):
            raise SetupError("With reach=0 mates must share a cell, which needs crowds=True.")
        return {}

    def unused(self) -> dict[str, str]:
        idle = self.population.sterile and not self.population.counts_births
        names = ("maturity", "drive", "threshold", "cost", "reach") * idle
        return dict.fromkeys(names, "nobody breeds")

    def accepts(self, choosers: Creatures, suitors: Creatures) -> Array:
        """Hook: the probability, `(n,)`, that each chooser accepts its suitor in this tick.

        It is asked of both sides of every possible pair, so a creature may be in several rows.
        """
        return np.ones(len(choosers))

    def breed(self, creatures: Creatures) -> None:
        level, age = self.stored(self.drive), self.stored("age")
        ready = (age >= self.maturity) & (level >= np.maximum(self.threshold, self.cost))
        rows = ready.nonzero()[0]
        population = self.population
        space, willing = self.world.space, population.batch(rows)
        if overrides(self, "accepts", Mating):
            pairs = rows[space.pairs(willing, self.reach)]
        else:  # Any neighbour will do, so a sample of a throng is as good as all of it.
            pairs = rows[space.some_pairs(willing, self.reach, self.rng)]
        if pairs.size and self.sexes:
            pairs = pairs[:, np.not_equal(*self.stored("sex")[pairs])]
        if pairs.size:
            pairs = self._match(self._willing(creatures, pairs), len(creatures))
            born = population.give_birth(population.batch(pairs[0]), population.batch(pairs[1]))
            parents = pairs[:, born].ravel()
            level[parents] -= self.trait("cost", population.batch(parents))

    def _willing(self, creatures: Creatures, pairs: Array) -> Array:
        draws = self.rng.random(pairs.shape)  # Always, so that accepting all changes no run.
        if not overrides(self, "accepts", Mating):
            return pairs
        choosers, suitors = pairs.ravel(), pairs[::-1].ravel()
        with traits_of(choosing := creatures[choosers]):
            answer = self.accepts(choosing, creatures[suitors])
        odds = expect_shape(answer, choosers.shape, f"{type(self).__name__}.accepts")
        if not ((odds >= 0) & (odds <= 1)).all():
            raise SetupError(f"{type(self).__name__}.accepts must return numbers from 0 to 1.")
        agreed = draws < odds.reshape(2, -1)
        return pairs[:, agreed[0] & agreed[1]]

    def _match(self, pairs: Array, count: int) -> Array:
        """Keeps the pairs that come first, in a random order, for both of their members."""
        if pairs.shape[1] > 1:
            rank = self.rng.permutation(pairs.shape[1])
            first = np.full(count, len(rank))
            np.minimum.at(first, pairs.ravel(), np.concatenate([rank, rank]))
            pairs = pairs[:, (first[pairs] == rank).all(axis=0)]
        # Which parent comes first matters to crossover and to where the child is put.
        if self.sexes:
            return np.where(self.stored("sex")[pairs[0]] == 0, pairs, pairs[::-1])
        return np.where(self.rng.random(pairs.shape[1]) < 0.5, pairs, pairs[::-1])
