"""Running counts of a population's births, deaths and actions, for each replica."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from alifekit.core.arrays import Array, index_of
from alifekit.core.columns import Table


class Tally:
    """Counts since the world was made. Each is an int64 array with the replicas first.

    Attributes:
        founders: Creatures placed by `populate`, `(replicas,)`.
        births: All other creatures, `(replicas,)`.
        deaths_by_cause: For each cause so far, `(replicas,)`.
        repeats: Actions that were the same as that creature's last, `(replicas,)`.
        ticks_lived: The summed ages at death, `(replicas,)`.
        sums: The summed values at death of each column that is `tallied`, as floats.
        actions: `(replicas, actions, kinds aimed at, 2)`; the last axis is failed, succeeded.
    """

    def __init__(self, replicas: int) -> None:
        self.founders = np.zeros(replicas, np.int64)
        self.births = np.zeros(replicas, np.int64)
        self.repeats = np.zeros(replicas, np.int64)
        self.ticks_lived = np.zeros(replicas, np.int64)
        self.deaths_by_cause: dict[str, Array] = {}
        self.sums: dict[str, Array] = {}

    @property
    def deaths(self) -> Array:
        """Deaths from any cause, `(replicas,)`."""
        total: Array = sum(self.deaths_by_cause.values(), np.zeros_like(self.births))
        return total

    def count(
        self, action: str | None = None, target: str | None = None, success: bool | None = None
    ) -> Array:
        """Counts the actions that match, `(replicas,)`. With no arguments, all creature-steps."""
        counts = self.actions[:, _pick("action", action, self.action_names)]
        counts = counts[:, :, _pick("kind", target, self.kinds)]
        counts = counts if success is None else counts[..., [int(success)]]
        total: Array = counts.sum(axis=(1, 2, 3))
        return total

    def lay_out(self, actions: tuple[str, ...], kinds: tuple[str, ...]) -> None:
        self.action_names, self.kinds = actions, kinds
        self.actions = np.zeros((len(self.births), len(actions), len(kinds), 2), np.int64)

    def acted(self, replicas: Array, codes: Array, success: Array) -> None:
        """Counts one tick, where `codes` is `action * len(kinds) + kind`."""
        flat = self.actions.reshape(-1)
        slots = codes + codes
        slots += success
        if len(self.births) == 1:
            flat += np.bincount(slots, minlength=flat.size)
        else:
            slots += replicas * self.actions[0].size
            np.add.at(flat, slots, 1)

    def repeated(self, replicas: Array, same: Array) -> None:
        if len(self.repeats) == 1:
            self.repeats[0] = self.repeats.item() + int(np.count_nonzero(same))
        else:
            self.repeats += np.bincount(replicas[same], minlength=len(self.repeats))

    def born(self, replicas: Array, founders: bool) -> None:
        np.add.at(self.founders if founders else self.births, replicas, 1)

    def died(self, table: Table, rows: Array, causes: Sequence[str]) -> None:
        replicas, fates = table["replica"].take(rows), table["fate"].take(rows)
        np.add.at(self.ticks_lived, replicas, table["age"].take(rows))
        for name in table.tallied:
            sums = self.sums.setdefault(name, np.zeros(len(self.births)))
            np.add.at(sums, replicas, table[name].take(rows))
        for fate, cause in enumerate(causes[1:], 1):
            if cause not in self.deaths_by_cause:
                self.deaths_by_cause[cause] = np.zeros_like(self.births)
            np.add.at(self.deaths_by_cause[cause], replicas[fates == fate], 1)

    def state(self) -> dict[str, Any]:
        names = "founders", "births", "repeats", "ticks_lived", "deaths_by_cause", "sums", "actions"
        return {name: getattr(self, name) for name in names}


def _pick(what: str, name: str | None, names: Sequence[str]) -> slice:
    if name is None:
        return slice(None)
    index = index_of(what, name, names)
    return slice(index, index + 1)


class ActionCount(NamedTuple):
    """One row of `world.action_table()`."""

    population: str
    replica: int
    action: str
    target: str
    success: bool
    times: int


def action_counts(tallies: Mapping[str, Tally]) -> dict[str, int]:
    """Sums the actions of all populations and replicas under keys such as `"eat:rock"`."""
    counts: dict[str, int] = {}
    for tally in tallies.values():
        totals = tally.actions.sum(axis=(0, 3))
        for (action, kind), times in np.ndenumerate(totals):
            key = f"{tally.action_names[action]}:{tally.kinds[kind]}"
            counts[key] = counts.get(key, 0) + int(times)
    return counts


def action_rows(tallies: Mapping[str, Tally]) -> Iterator[ActionCount]:
    """Lists the counts that are not zero."""
    for name, tally in tallies.items():
        for replica, action, kind, success in np.argwhere(tally.actions).tolist():
            times = int(tally.actions[replica, action, kind, success])
            names = tally.action_names[action], tally.kinds[kind]
            yield ActionCount(name, replica, *names, bool(success), times)
