"""The life cycle in which neighbours mate, and the old die."""

from typing import Any

import attrs
import numpy as np

from alifekit.bodies.lives import OldAge
from alifekit.core.engine import mount_of
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import Layout, Plugin, overrides, parameter, register, trait
from alifekit.core.primitives import primitive
from alifekit.core.state import (
    Array,
    Column,
    Creatures,
    expect_shape,
    pair_off,
    require,
    rows_where,
    some,
    traits_of,
)

_SELFING, _CLONING = 1, 2


@attrs.frozen
class Sexes(Plugin):
    """A child is either sex by chance. Founders are half of each, in every replica and strain."""

    sex = Column(0, options=("female", "male"))

    def born(self, creatures: Creatures) -> None:
        creatures.sex = self.rng.integers(2, size=len(creatures))
        if some(creatures.founder):
            founders = creatures[creatures.founder]
            founders.sex = self._balanced(founders)

    def _balanced(self, founders: Creatures) -> Array:
        """The sexes in turn, within each strain in a random order, starting with the rarer one."""
        numbers, dealt = dict[int, int](), self.world.populations[founders.kind].dealt
        genomes = dealt if len(dealt) == len(founders) else founders.genome
        strains = [numbers.setdefault(id(genome), len(numbers)) for genome in genomes]
        replicas, count = np.asarray(founders.replica), self.world.replicas
        turns = self.rng.random(len(numbers))  # Or the sexes might alternate as the genomes do.
        order = np.lexsort((self.rng.random(len(founders)), turns[strains], replicas))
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
        cloning: The chance in a tick that one who could mate has a clone instead, and pays `cost`
            alone. With sexes, only a female does.
        selfing: Otherwise, the chance that it fertilises itself, likewise.
    """

    max_age = 3000.0
    maturity: float = trait(400, "the least age of a parent", low=0)
    drive: str = parameter("satiation", "the drive that pays for a child")
    threshold: float = trait(120, "the least level of that drive for mating")
    cost: float = trait(50, "what each parent pays", low=0)
    reach: int = parameter(2, "how many steps apart mates can be", low=0, high=10)
    sexes: bool = parameter(False, "whether only a female and a male can mate", kw_only=True)
    cloning: float = trait(0, "the chance of having a clone instead", low=0, high=1, kw_only=True)
    selfing: float = trait(
        0, "the chance of fertilising itself instead", low=0, high=1, kw_only=True
    )

    def parts(self) -> dict[str, Plugin]:
        return {"sexes": Sexes()} if self.sexes else {}

    def columns(self, layout: Layout) -> dict[str, Column]:
        if self.drive not in (drives := self.population.drives):
            raise UnknownNameError(f"Mating needs a drive. {unknown('drive', self.drive, drives)}")
        if not (self.reach or self.world.space.crowds):
            raise SetupError("With reach=0 mates must share a cell, which needs crowds=True.")
        if self.sexes and ("selfing" in self.heritable or self.selfing):
            raise SetupError("With sexes=True, nobody can fertilise itself.")
        return {}

    def unused(self) -> dict[str, str]:
        idle = self.population.sterile and not self.population.counts_births
        names = ("maturity", "drive", "threshold", "cost", "reach", "cloning", "selfing") * idle
        return dict.fromkeys(names, "nobody breeds")

    def accepts(self, choosers: Creatures, suitors: Creatures) -> Array:
        """Hook: the probability, `(n,)`, that each chooser accepts its suitor in this tick.

        It is asked of both sides of every possible pair, so a creature may be in several rows.
        """
        return np.ones(len(choosers))

    def breed(self, creatures: Creatures) -> None:
        population, level = self.population, self.stored(self.drive)
        ready = (self.stored("age") >= self.maturity) & (
            level >= np.maximum(self.threshold, self.cost)
        )
        if (rows := rows_where(ready)) is None:
            return
        if (lone := self._lone(willing := population.batch(rows))) is None:
            mates = self._mates(willing)
        else:
            mates = np.array(rows)
            mates[lone == 0] = self._mates(willing[lone == 0])
        if (leading := rows_where(mates >= 0)) is None:
            return
        firsts, seconds = willing[leading], population.batch(mates[leading], None)
        clonal = False if lone is None else lone[leading] == _CLONING
        born = population.give_birth(firsts, seconds, clonal=clonal)
        parents = np.stack([np.array(firsts.rows), seconds.rows])
        costs = [
            self.trait("cost", firsts),
            self.trait("cost", seconds) * (parents[0] != parents[1]),
        ]
        np.subtract.at(level, parents[:, born], np.stack(costs)[:, born])

    def _lone(self, willing: Creatures) -> Array | None:
        """For each, 0 if it seeks a mate, or else `_SELFING` or `_CLONING`. None means all 0."""
        if not any(
            name in self.heritable or getattr(self, name) for name in ("selfing", "cloning")
        ):
            return None
        draws, cloning = self.rng.random((2, len(willing))), self.trait("cloning", willing)
        if self.sexes:
            cloning = cloning * (willing.sex == 0)
        return np.where(
            draws[0] < cloning, _CLONING, _SELFING * (draws[1] < self.trait("selfing", willing))
        )

    def _mates(self, willing: Creatures) -> Array:
        """For each who is a first parent, the row of the second, and -1 for the others."""
        space, count = self.world.space, len(willing)
        sides = np.array(willing.sex) + 1 if self.sexes else np.zeros(count, np.int64)
        if not overrides(self, "accepts", Mating):
            return space.match(willing, self.reach, sides, self.rng)
        return self._chosen(willing, sides, self.rng)

    def _match_if_alone(self, willing: Creatures, sides: Array, rng: Any) -> Array:
        """Python is needed only in the ticks in which some could pair."""
        require((mates := self.world.space.match(willing, self.reach, sides, rng)) < 0)
        return mates

    @primitive(_match_if_alone)
    def _chosen(self, willing: Creatures, sides: Array, rng: np.random.Generator) -> Array:
        lots, pairs = rng.random(len(willing)), self.world.space.pairs(willing, self.reach)
        pairs = pairs[:, np.not_equal(*sides[pairs])] if self.sexes else pairs
        if pairs.size:
            choosers, suitors = pairs.ravel(), pairs[::-1].ravel()
            with traits_of(choosing := willing[choosers]):
                answer = self.accepts(choosing, willing[suitors])
            odds = expect_shape(answer, choosers.shape, f"{type(self).__name__}.accepts")
            if not ((odds >= 0) & (odds <= 1)).all():
                raise SetupError(f"{type(self).__name__}.accepts must return numbers from 0 to 1.")
            # With a stream of its own, so that accepting all changes no run.
            draws = self.world.stream(f"{mount_of(self).path}.accepts").random(len(odds))
            pairs = pairs[:, (draws < odds).reshape(2, -1).all(axis=0)]
        mates = pair_off(pairs, lots, sides)
        return np.where(mates < 0, -1, willing.rows[mates])
