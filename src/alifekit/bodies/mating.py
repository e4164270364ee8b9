"""The life cycle in which neighbours mate, and the old die."""

from typing import Any

import attrs
import numpy as np

from alifekit.bodies.lives import OldAge
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import Layout, Plugin, overrides, parameter, register, trait
from alifekit.core.state import (
    Array,
    Column,
    Creatures,
    Neighbours,
    expect_shape,
    is_any,
    is_any_to_ask,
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
        lone = self._lone(willing := population.batch(rows))
        if lone is None:
            couples = self._couples(willing[willing.sex == 0] if self.sexes else willing, willing)
            if is_any(couples.me.rows):
                self._have_children(couples.me, couples.other, False)
            return
        seeks, mates = lone == 0, np.where(lone == 0, -1, rows)
        seeks = seeks & (willing.sex == 0) if self.sexes else seeks
        couples = self._couples(willing[seeks], willing[lone == 0])
        mates[seeks] = couples.max(couples.other.rows, -1)
        if (leading := rows_where(mates >= 0)) is not None:
            seconds = population.batch(mates[leading], None)
            self._have_children(willing[leading], seconds, lone[leading] == _CLONING)

    def _have_children(self, firsts: Creatures, seconds: Creatures, clonal: Any) -> None:
        born = self.population.give_birth(firsts, seconds, clonal=clonal)
        parents = np.stack([np.array(firsts.rows), seconds.rows])
        costs = [
            self.trait("cost", firsts),
            self.trait("cost", seconds) * (parents[0] != parents[1]),
        ]
        np.subtract.at(self.stored(self.drive), parents[:, born], np.stack(costs)[:, born])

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

    def _couples(self, seekers: Creatures, willing: Creatures) -> Neighbours:
        """Pairs off those who are within reach of each other and agree. A seeker comes first."""
        sought = willing[willing.sex == 1] if self.sexes else willing
        near = (space := self.world.space).neighbours(seekers, self.reach, sought, sample=True)
        if overrides(self, "accepts", Mating) and is_any_to_ask(near.me.rows):
            if not self.sexes:  # Each pair is there twice, and must have only one chance.
                near = near[space.lots(near.me) < space.lots(near.other)]
            near = near[self._agrees(near.me, near.other) & self._agrees(near.other, near.me)]
        return near.match()

    def _agrees(self, choosers: Creatures, suitors: Creatures) -> Array:
        with traits_of(choosers):
            answer = self.accepts(choosers, suitors)
        odds = expect_shape(answer, (len(choosers),), f"{type(self).__name__}.accepts")
        if not ((odds >= 0) & (odds <= 1)).all():
            raise SetupError(f"{type(self).__name__}.accepts must return numbers from 0 to 1.")
        agrees: Array = self.rng.random(len(odds)) < odds
        return agrees
