"""Knowing particular others: by past meetings, and by descent."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

import alifekit as ak


@ak.register("acquaintance")
@attrs.frozen
class Acquaintance(ak.Sense):
    """Remembers how meetings with a few others went, and tells that of the creature ahead.

    A meeting is a tick in which it faces another and gets a reward other than 0. The values are
    `stranger`, 1 for one that it does not remember, and `friend` and `foe`, its opinion above and
    below 0, up to 1. When the memory is full, the one met longest ago is forgotten. The columns
    `known` and `opinion` hold the ids and the mean rewards over `layout.reward_scale`.
    """

    needs_cells = True
    slots: int = ak.parameter(8, "how many others it can remember", low=1, high=1000)
    rate: float = ak.trait(0.5, "how far a further meeting moves an opinion", low=0, high=1)
    name: str = "Acquaintance"
    facing = ak.Column(-1, doc="the id of the creature ahead")

    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        return "stranger", "friend", "foe"

    def columns(self, layout: ak.Layout) -> Mapping[str, ak.Column]:
        defaults = {"known": -1, "opinion": 0.0, "last_met": -1}
        return {name: ak.Column(value, shape=self.slots) for name, value in defaults.items()}

    def update(self, creatures: ak.Creatures) -> None:
        known, opinion, met, facing = map(self.stored, ("known", "opinion", "last_met", "facing"))
        rows = ((facing >= 0) & (creatures.reward != 0)).nonzero()[0]
        same = known[:, rows] == facing[rows]
        again = same.any(axis=0)
        slot = np.where(again, same.argmax(axis=0), met[:, rows].argmin(axis=0)), rows
        step = np.where(again, (np.ones_like(creatures.reward) * self.rate)[rows], 1)
        opinion[slot] += step * (creatures.reward[rows] / self.layout.reward_scale - opinion[slot])
        known[slot], met[slot] = facing[rows], self.world.tick
        facing[...] = self._ahead(creatures)

    def bounds(self) -> tuple[float, float]:
        return 0, 1

    def sense(self, creatures: ak.Creatures) -> ak.Array:
        other = self._ahead(creatures)
        same = (creatures.known == other) & (other >= 0)
        opinion = (creatures.opinion * same).sum(axis=0)
        return np.array([(other >= 0) & ~same.any(axis=0), opinion, -opinion]).clip(0, 1)

    def _ahead(self, creatures: ak.Creatures) -> ak.Array:
        ids: ak.Array = ak.CellSpace.of(self.world).column_at(
            ak.CellSpace.of(self.world).ahead(creatures), "id", -1
        )
        return ids


@ak.register("kinship")
@attrs.frozen
class Kinship(ak.Sense):
    """How closely the creature ahead is related: about 0.5 for a parent, child or full sibling.

    Each founder has family marks of its own, and a child takes each mark from either parent. The
    value is the share of marks that two have in common. They are the column `family`.
    """

    needs_cells = True
    marks: int = ak.parameter(32, "how many marks; more give a finer measure", low=1, high=1000)
    name: str = "Kinship"

    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        return ("kin",)

    def columns(self, layout: ak.Layout) -> Mapping[str, ak.Column]:
        return {"family": ak.Column(0, shape=self.marks)}

    def born(self, creatures: ak.Creatures) -> None:
        creatures.family = creatures.id

    def bequeath(self, firsts: ak.Creatures, seconds: ak.Creatures) -> Mapping[str, ak.Array]:
        heads = self.rng.random((self.marks, len(firsts))) < 0.5
        return {"family": np.where(heads, firsts.family, seconds.family)}

    def bounds(self) -> tuple[float, float]:
        return 0, 1

    def sense(self, creatures: ak.Creatures) -> ak.Array:
        theirs = ak.CellSpace.of(self.world).column_at(
            ak.CellSpace.of(self.world).ahead(creatures), "family", -1
        )
        kin: ak.Array = (theirs == creatures.family).mean(axis=0, keepdims=True)
        return kin
