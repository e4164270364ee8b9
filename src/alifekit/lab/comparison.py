"""The results of an experiment, as pandas frames."""

import contextlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from alifekit.core.parameters import native
from alifekit.core.registry import lookup
from alifekit.core.state import Array
from alifekit.extras import need
from alifekit.io.codec import described
from alifekit.lab import statistics
from alifekit.lab.jobs import Replicates

MEAN_LIFE, MEDIAN_LIFE = "lifespan_restricted_mean", "lifespan_median"
_COLUMNS = {"condition", "replicate", "measure", "value", "tick", "population", "age", "died", "n"}
_COLUMNS |= {"lives", "estimate", "low", "high", "baseline", "difference", "hedges_g", "p"}
_COLUMNS |= {"p_adjusted", "different", "low_adjusted", "high_adjusted", "generation"}


def label(values: Mapping[str, Any]) -> str:
    """A condition's name, such as `stm=true size=8`."""
    given = map(native, values.values())
    texts = (str(v).lower() if isinstance(v, bool | None) else str(v) for v in given)
    return " ".join(f"{name}={text}" for name, text in zip(values, texts, strict=True))


def _factors(jobs: Sequence[Replicates]) -> dict[str, dict[str, Any]]:
    """For each parameter that is not the same in all conditions, its value in each."""
    given = {job.condition: described(job.factors()) for job in jobs}
    factors = {}
    for name in {name: None for settings in given.values() for name in settings}:
        values = {condition: settings.get(name) for condition, settings in given.items()}
        texts = {condition: json.dumps(value) for condition, value in values.items()}
        if len(set(texts.values())) > 1:
            values = {condition: _brief(value) for condition, value in values.items()}
            nested = any(isinstance(value, list | dict) for value in values.values())
            factors[f"factor_{name}" if name in _COLUMNS else name] = texts if nested else values
    return factors


def _brief(value: Any) -> Any:
    """A plugin that has its defaults as its name, and any other value as it is."""
    if isinstance(value, dict) and "plugin" in value:
        with contextlib.suppress(Exception):
            return value["plugin"] if described(lookup(value["plugin"])()) == value else value
    return value


class Comparison:
    """What `compare` returns. The first condition is the baseline.

    Each table but `jobs` has a column for each factor, after `condition`.

    Attributes:
        factors: For each parameter that differs between the conditions, its value in each. One that
            has the name of a table's own column is called like `factor_age`.
        scenarios: Each condition's.
        time_unit: What `curves` are by: `"tick"`, or `"generation"` if evolutions are compared.
        own_measures: The names of the measures that the scenarios define.
        alleles: Which allele each curve of a frequency follows, if all replicates agree.
        description: The scenarios, seed and versions that reproduce it.
        replicates: One row for each condition, replicate and measure, with its final value.
        curves: The same over time. `reward_now` is the reward per step since the last row.
        ages: How many lives in each replicate ended, or were still going on, at each age.
        jobs: Each job's replicates and seed, and the host and software that ran it.
    """

    def __init__(
        self,
        description: dict[str, Any],
        jobs: Sequence[Replicates],
        results: Sequence[dict[str, Any]],
    ) -> None:
        pandas = need("pandas", "lab")
        self.description = description
        self.time_unit = "generation" if description["generations"] else "tick"
        self.conditions, self.factors = list(description["conditions"]), _factors(jobs)
        self.scenarios = {job.condition: job.scenario for job in jobs}
        self.own_measures = [*{k: None for result in results for k in result.get("own", ())}]
        followed = {pair for result in results for pair in result.get("alleles", {}).items()}
        counts = Counter(name for name, _ in followed)
        self.alleles = {name: text for name, text in followed if counts[name] == 1}
        finals: list[Any] = []
        curves, lives = [], []
        for job, result in zip(jobs, results, strict=True):
            numbers = job.first + np.arange(job.count)
            for name, values in result["finals"].items():
                pairs = zip(numbers, np.array(values, float), strict=True)
                finals += [(job.condition, number, name, value) for number, value in pairs]
            for name, values in result["curves"].items():
                ticks, replicates = np.meshgrid(result["times"], numbers, indexing="ij")
                columns = {
                    "replicate": replicates.ravel(),
                    self.time_unit: ticks.ravel(),
                    "measure": name,
                }
                value = np.array(values, float).ravel()
                curves.append(
                    pandas.DataFrame({"condition": job.condition, **columns, "value": value})
                )
            lives += [(job.condition, job.first + r, k, *rest) for k, r, *rest in result["lives"]]
        self.curves = self._with_factors(pandas.concat(curves, ignore_index=True))
        self.jobs = pandas.DataFrame(
            {key: getattr(job, key) for key in ("condition", "first", "count", "seed")}
            | result.get("ran", description.get("software", {}))
            for job, result in zip(jobs, results, strict=True)
        )
        names = ["condition", "replicate", "population", "age", "died", "lives"]
        self.ages = self._with_factors(pandas.DataFrame(lives, columns=names))
        for (condition, prefix), groups in self.lifespans.items():
            means = (statistics.Survival(g).restricted_mean(description["ticks"]) for g in groups)
            finals += [(condition, n, prefix + MEAN_LIFE, mean) for n, mean in enumerate(means)]
        names = ["condition", "replicate", "measure", "value"]
        self.replicates = self._with_factors(pandas.DataFrame(finals, columns=names))

    @cached_property
    def lifespans(self) -> dict[tuple[str, str], list[Array]]:
        """By condition and population prefix, each replicate's `(lives, 2)` ages and deaths."""
        found: dict[tuple[str, str], list[Array]] = {}
        for condition, lives in self.ages.groupby("condition", sort=False):
            several = lives["population"].nunique() > 1
            for population, rows in lives.groupby("population", sort=False):
                table = (
                    rows[["replicate", "age", "died"]].to_numpy(int).repeat(rows["lives"], axis=0)
                )
                table = table[table[:, 0].argsort(kind="stable")]
                cuts = table[:, 0].searchsorted(np.arange(1, self.description["replicates"]))
                found[condition, f"{population} " * several] = np.split(table[:, 1:], cuts)
        return found

    @cached_property
    def summary(self) -> Any:
        """Each condition's mean of each measure, with its 95% interval, over `n` replicates.

        `lifespan_median` is that of the pooled Kaplan-Meier curve, and NaN if it is not reached.
        """
        rows = [
            (measure, condition, int((~np.isnan(values)).sum()), *statistics.mean_interval(values))
            for measure, groups in self._values.items()
            for condition, values in groups.items()
        ]
        for (condition, prefix), (median, draws) in self._medians.items():
            ends = (
                (np.nan, np.nan)
                if np.isnan(median)
                else statistics.percentile_interval(draws, draws)
            )
            count = self.description["replicates"]
            rows.append((prefix + MEDIAN_LIFE, condition, count, median, *ends))
        columns = ["measure", "condition", "n", "estimate", "low", "high"]
        return self._with_factors(need("pandas", "lab").DataFrame(rows, columns=columns))

    @cached_property
    def effects(self) -> Any:
        """Each condition less the baseline, for each measure, with a 95% interval.

        `p_adjusted` controls the false discovery rate over the whole table, and `different` says
        whether it is below 0.05. `low_adjusted` and `high_adjusted` are the interval widened to
        agree with that. Median lifespans have a bootstrap interval and no test.
        """
        pandas, baseline = need("pandas", "lab"), self.conditions[0]
        rows = [
            {"measure": measure, "condition": condition, "baseline": baseline}
            | statistics.effect(values, groups[baseline])
            for measure, groups in self._values.items()
            for condition, values in groups.items()
            if condition != baseline and baseline in groups
        ]
        for (condition, prefix), (median, draws) in self._medians.items():
            base, base_draws = self._medians.get((baseline, prefix), (np.nan, draws))
            if condition != baseline and not np.isnan(median - base):
                unknown = np.isinf(draws) & np.isinf(base_draws)
                gaps = np.where(unknown, 0, draws) - np.where(unknown, 0, base_draws)
                bounds = np.where(unknown, -np.inf, gaps), np.where(unknown, np.inf, gaps)
                low, high = statistics.percentile_interval(*bounds)
                names = {
                    "measure": prefix + MEDIAN_LIFE,
                    "condition": condition,
                    "baseline": baseline,
                }
                rows.append(names | {"difference": median - base, "low": low, "high": high})
        columns = ["measure", "condition", "baseline", "difference", "low", "high", "hedges_g", "p"]
        effects = pandas.DataFrame(rows, columns=[*columns, "freedom"])
        effects["p_adjusted"] = statistics.adjusted(effects["p"].to_numpy(float))
        effects["different"] = effects["p_adjusted"] < 0.05
        terms = (
            column.to_numpy(float) for column in (effects.pop("freedom"), effects["p_adjusted"])
        )
        half = (effects["high"] - effects["low"]) / 2 * statistics.widening(*terms)
        half[
            (effects["low"] == effects["high"]) & ~effects["measure"].str.endswith(MEDIAN_LIFE)
        ] = 0
        effects["low_adjusted"] = effects["difference"] - half
        effects["high_adjusted"] = effects["difference"] + half
        return self._with_factors(effects)

    def _with_factors(self, table: Any) -> Any:
        after = table.columns.get_loc("condition") + 1
        for place, (name, values) in enumerate(self.factors.items(), after):
            table.insert(place, name, table["condition"].map(values))
        return table

    @cached_property
    def _values(self) -> dict[str, dict[str, Array]]:
        values: dict[str, dict[str, Array]] = {}
        for (measure, condition), rows in self.replicates.groupby(
            ["measure", "condition"], sort=False
        ):
            values.setdefault(measure, {})[condition] = rows["value"].to_numpy(float)
        return {
            measure: {name: groups[name] for name in self.conditions if name in groups}
            for measure, groups in values.items()
            if not all(np.isnan(group).all() for group in groups.values())
        }

    @cached_property
    def _medians(self) -> dict[tuple[str, str], tuple[float, Array]]:
        rng, medians = np.random.default_rng(self.description["seed"]), {}
        for key, groups in self.lifespans.items():
            median = statistics.Survival(np.concatenate(groups)).median
            reached = not np.isnan(median)
            medians[key] = median, statistics.median_draws(groups, rng) if reached else np.zeros(0)
        return medians
