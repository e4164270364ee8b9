"""Counts for each replica: a population's births, deaths and actions, and measures made of them."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from alifekit.core.errors import ColumnError
from alifekit.core.state.arrays import Array, index_of
from alifekit.core.state.columns import Table

_PLAIN, _SUM = ("founders", "births", "repeats", "ticks_lived"), "sum of "


class _Reading:
    """An attribute that gives a copy of one of the running counts."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, tally: "Tally", owner: type | None = None) -> Any:
        return self if tally is None else copy.deepcopy(tally._read(self._name))

    def __set__(self, tally: "Tally", value: Any) -> None:
        raise ColumnError(f"{self._name} is counted by the world, and cannot be set.")


class Tally:
    """Counts since the world was made, as int64 copies with the replicas first.

    Attributes:
        founders: Creatures placed by `populate`, `(replicas,)`.
        births: All other creatures, `(replicas,)`.
        deaths_by_cause: For each cause so far, `(replicas,)`.
        repeats: Actions that were the same as that creature's last, `(replicas,)`.
        ticks_lived: The summed ages at death, `(replicas,)`.
        sums: The summed values at death of each column that is `tallied`, as floats.
        actions: `(replicas, actions, kinds aimed at, 2)`; the last axis is failed, succeeded.
            The choices come first, or one row without a name if there are none, and then the rules.
    """

    founders, births, repeats, ticks_lived = _Reading(), _Reading(), _Reading(), _Reading()
    deaths_by_cause, sums, actions = _Reading(), _Reading(), _Reading()

    growing = ("_deaths",)

    def __init__(self, replicas: int) -> None:
        self._replicas, self.causes = replicas, [""]
        self._deaths = np.zeros(replicas, np.int64)  # For each of the causes, by replica.
        self._counts: dict[str, Any] = {name: np.zeros(replicas, np.int64) for name in _PLAIN}

    @property
    def deaths(self) -> Array:
        """Deaths from any cause, `(replicas,)`."""
        total: Array = self._deaths.reshape(-1, self._replicas).sum(axis=0)
        return total

    def count(
        self, action: str | None = None, target: str | None = None, success: bool | None = None
    ) -> Array:
        """Counts the actions that match, `(replicas,)`. With no arguments, all creature-steps.

        An action that is taken `always` is counted only by its name.
        """
        chosen = slice(len(self.action_names) - len(self.rules))
        rows = chosen if action is None else _pick("action", action, self.action_names)
        counts = self._counts["actions"][:, rows]
        counts = counts[:, :, _pick("kind", target, self.kinds)]
        counts = counts if success is None else counts[..., [int(success)]]
        total: Array = counts.sum(axis=(1, 2, 3))
        return total

    def lay_out(self, choices: Sequence[str], rules: Sequence[str], kinds: tuple[str, ...]) -> None:
        self.action_names = actions = (*(choices or [""]), *rules)
        self.rules, self.kinds = tuple(rules), kinds
        self._counts["actions"] = np.zeros((self._replicas, len(actions), len(kinds), 2), np.int64)

    def acted(self, replicas: Array, codes: Array, success: Array) -> None:
        """Counts actions by their codes, each of which is `action * len(kinds) + kind`."""
        flat = self._counts["actions"].reshape(-1)
        slots = codes + codes
        slots += success
        if self._replicas > 1:
            slots += replicas * (len(self.action_names) * len(self.kinds) * 2)
        np.add.at(flat, slots, 1)

    def repeated(self, replicas: Array, same: Array) -> None:
        np.add.at(self._counts["repeats"], replicas, same.astype(np.int64))

    def keep_sums(self, columns: Sequence[str]) -> None:
        for name in columns:
            self._counts.setdefault(f"{_SUM}{name}", np.zeros(self._replicas))

    def founded(self) -> Array:
        """`founders` as it is stored."""
        counts: Array = self._counts["founders"]
        return counts

    def sum_of(self, column: str | None) -> Any:
        return self._counts.get(f"{_SUM}{column}", 0)

    def number_of(self, cause: str) -> int:
        """The number that stands for a cause of death in the column `fate`."""
        if cause not in self.causes:
            self.causes.append(cause)
            self._deaths = np.append(self._deaths, np.zeros(self._replicas, np.int64))
        return self.causes.index(cause)

    def born(self, replicas: Array, founders: Array) -> None:
        np.add.at(self._counts["founders"], replicas, founders.astype(np.int64))
        np.add.at(self._counts["births"], replicas, (~founders).astype(np.int64))

    def died(self, table: Table, rows: Array) -> None:
        replicas = table["replica"][rows]
        np.add.at(self._counts["ticks_lived"], replicas, table["age"][rows])
        np.add.at(self._deaths, table["fate"][rows] * self._replicas + replicas, 1)
        for name in table.tallied:
            np.add.at(self._counts[f"{_SUM}{name}"], replicas, table[name][rows].astype(float))

    def state(self) -> dict[str, Any]:
        return {name: self._read(name) for name in (*_PLAIN, "deaths_by_cause", "sums", "actions")}

    def restore(self, state: Mapping[str, Any], causes: Sequence[str]) -> None:
        self._counts |= {name: state[name] for name in (*_PLAIN, "actions")}
        self._counts |= {f"{_SUM}{name}": sums for name, sums in state["sums"].items()}
        self.causes[:], none = causes, np.zeros(self._replicas, np.int64)
        self._deaths = np.concatenate([state["deaths_by_cause"].get(one, none) for one in causes])

    def _read(self, name: str) -> Any:
        if name == "deaths_by_cause":
            rows = self._deaths.reshape(-1, self._replicas)
            return dict(zip(self.causes[1:], rows[1:], strict=True))
        if name == "sums":
            sums = self._counts.items() if self._deaths.any() else ()
            return {key.removeprefix(_SUM): x for key, x in sums if key.startswith(_SUM)}
        return self._counts[name]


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
            if name := tally.action_names[action]:
                key = f"{name}:{tally.kinds[kind]}"
                counts[key] = counts.get(key, 0) + int(times)
    return counts


def action_rows(tallies: Mapping[str, Tally]) -> Iterator[ActionCount]:
    """Lists the counts that are not zero."""
    for name, tally in tallies.items():
        counts = tally.actions
        for replica, action, kind, success in np.argwhere(counts).tolist():
            times = int(counts[replica, action, kind, success])
            names = tally.action_names[action], tally.kinds[kind]
            if names[0]:
                yield ActionCount(name, replica, *names, bool(success), times)


def _numbers(values: Any) -> Array:
    return np.array(values)


@attrs.frozen(eq=False)
class Ratio:
    """A measure as a total over a count, each `(replicas,)`, so that replicas pool correctly."""

    total: Array = attrs.field(converter=_numbers)
    count: Array = attrs.field(converter=_numbers)

    def __attrs_post_init__(self) -> None:
        if not self.count.ndim:  # One count serves all replicas.
            object.__setattr__(self, "count", np.full(self.total.shape, self.count))

    @property
    def by_replica(self) -> Array:
        """The value in each replica: NaN where the count is 0."""
        values: Array = self.total / np.where(self.count == 0, np.nan, self.count)
        return values

    @property
    def pooled(self) -> float | None:
        """The value over all replicas together: None if the count is 0."""
        count = self.count.sum()
        with np.errstate(invalid="ignore"):  # Infinities of both signs have no mean.
            return float(self.total.sum() / count) if count else None

    @classmethod
    def of(cls, measure: "Ratio | Array") -> "Ratio":
        """Treats a plain `(replicas,)` array as values to average, leaving out NaN."""
        if isinstance(measure, Ratio):
            return measure
        values = np.atleast_1d(np.asarray(measure, float))
        known = ~np.isnan(values)
        return cls(np.where(known, values, 0), known.astype(int))
