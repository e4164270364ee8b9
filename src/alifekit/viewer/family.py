"""Who descends from whom in a watched world, with what is known of the dead."""

from typing import Any

import numpy as np

from alifekit.core.interfaces import Observer
from alifekit.core.state import Array, Creatures
from alifekit.core.world import World

_REMEMBERED, _GENERATIONS, _MOST_SHOWN = 50_000, 3, 24
_FACTS = ("id", "birth", "age", "generation", "offspring", "total_reward")


class Family(Observer):
    """Keeps a few numbers for each of the last 50,000 who died, and each living one's ancestor."""

    buffered = True

    def __init__(self, world: World) -> None:
        self._world, self._count = world, 0
        self._dead: Array = np.full((len(_FACTS) + 2, _REMEMBERED), -2.0)  # 2 rows for parents.
        self._labels: list[tuple[str, str]] = [("", "")] * _REMEMBERED
        self._ancestors: dict[int, int] = {}

    def born(self, creatures: Creatures) -> None:
        pairs = zip(creatures.id.tolist(), creatures.parents[0].tolist(), strict=True)
        for child, parent in pairs:
            if parent >= 0:
                self._ancestors[child] = self.ancestor(parent)

    def died(self, creatures: Creatures) -> None:
        rows = _rows(creatures)[:, -_REMEMBERED:]
        slots = (self._count + np.arange(rows.shape[1])) % _REMEMBERED
        self._dead[:, slots], self._count = rows, self._count + len(slots)
        for slot, cause in zip(slots.tolist(), creatures.cause[-_REMEMBERED:], strict=True):
            self._labels[slot] = creatures.kind, cause
        for identity in creatures.id.tolist():  # All their children have been heard of by now.
            self._ancestors.pop(identity, None)

    def ancestor(self, identity: int) -> int:
        """The earliest forebear of a living creature that was seen, by first parents."""
        return self._ancestors.get(identity, identity)

    def record(self, identity: int) -> dict[str, Any]:
        """What is known of one creature."""
        return self._records(self._everyone(), [identity])[0]

    def around(self, identity: int) -> list[dict[str, Any]]:
        """A creature's generations from great-grandparents to great-grandchildren."""
        everyone = self._everyone()
        ids, parents = everyone[0], everyone[-2:]
        levels = {0: [identity]}
        for step in range(1, _GENERATIONS + 1):
            above = parents[:, np.isin(ids, levels[1 - step])].T.ravel()
            below = ids[np.isin(parents, levels[step - 1]).any(axis=0)]
            levels[-step] = [*dict.fromkeys(above[above >= 0].astype(int).tolist())]
            levels[step] = sorted(below.astype(int).tolist())
        return [
            {
                "step": step,
                "count": len(ones),
                "members": self._records(everyone, ones[:_MOST_SHOWN]),
            }
            for step, ones in sorted(levels.items())
            if ones
        ]

    def _everyone(self) -> Array:
        """The dead, and then the living."""
        living = (_rows(group.members) for group in self._world.populations.values())
        return np.concatenate([self._dead[:, : self._count], *living], axis=1)

    def _records(self, everyone: Array, ids: list[int]) -> list[dict[str, Any]]:
        found: dict[int, dict[str, Any]] = {}
        for slot in np.isin(everyone[0], ids).nonzero()[0].tolist():
            *numbers, reward, first, second = everyone[:, slot].tolist()
            record: dict[str, Any] = dict(zip(_FACTS, [*map(int, numbers), reward], strict=True))
            record["parents"] = [int(parent) for parent in (first, second) if parent >= 0]
            record["alive"] = slot >= min(self._count, _REMEMBERED)
            if not record["alive"]:
                record["kind"], record["cause"] = self._labels[slot]
            found[record["id"]] = record
        return [found.get(one, {"id": one, "alive": False}) for one in ids]


def _rows(creatures: Creatures) -> Array:
    return np.vstack([*(getattr(creatures, name) for name in _FACTS), creatures.parents])
