"""Comparing conditions, with the replicate as the unit. The mathematics is SciPy's."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from alifekit.core.state import Array
from alifekit.extras import need

_RESAMPLES = 999


def mean_interval(given: Array | Sequence[float]) -> tuple[float, float, float]:
    """The mean of the values that are defined, and Student's 95% interval."""
    values = np.asarray(given, float)
    stats, values = need("scipy.stats", "lab"), values[~np.isnan(values)]
    if len(values) < 2:
        return values[0] if len(values) else np.nan, np.nan, np.nan
    if np.isinf(values).any():
        return sum(values.tolist()), np.nan, np.nan
    margin = stats.t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / np.sqrt(len(values))
    return values.mean(), values.mean() - margin, values.mean() + margin


def plus_minus(values: Array | Sequence[float], form: str = "{:.3g}") -> str:
    """The mean and half of its 95% interval as text, each written in `form`."""
    mean, _, high = mean_interval(values)
    return f"{form.format(mean)} ± {form.format(high - mean)}"


def effect(values: Array, baseline: Array) -> dict[str, float]:
    """The difference of means with Welch's 95% interval and p-value, and Hedges' g."""
    stats = need("scipy.stats", "lab")
    a, b = values[~np.isnan(values)], baseline[~np.isnan(baseline)]
    result = dict.fromkeys(("difference", "low", "high", "hedges_g", "p", "freedom"), np.nan)
    if min(len(a), len(b)) < 2:
        return result
    if np.isinf(a).any() or np.isinf(b).any():  # Their means have no spread to test by.
        return result | {"difference": sum(a.tolist()) / len(a) - sum(b.tolist()) / len(b)}
    result["difference"] = difference = a.mean() - b.mean()
    if max(np.ptp(a), np.ptp(b)) <= (rounding := _rounding(a, b)):
        # Without spread there is no t. Equal constants are no test; unequal ones are ranked.
        if abs(difference) <= rounding:
            return result | dict.fromkeys(("difference", "low", "high"), 0.0)
        p = stats.mannwhitneyu(a, b, method="exact").pvalue
        return result | {"low": difference, "high": difference, "p": p}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # SciPy warns if one side is constant.
        test = stats.ttest_ind(a, b, equal_var=False)
    freedom = len(a) + len(b) - 2
    pooled = np.sqrt((len(a) * a.var() + len(b) * b.var()) / freedom)
    low, high = test.confidence_interval()
    g = difference / pooled * (1 - 3 / (4 * freedom - 1))
    return result | {"low": low, "high": high, "hedges_g": g, "p": test.pvalue, "freedom": test.df}


def _rounding(*groups: Array) -> float:
    """How far apart rounding alone could put values like these, which may be float32."""
    size = max(float(np.abs(group).max()) for group in groups)
    if all((group == np.rint(group)).all() for group in groups):
        return 0  # Counts are exact.
    if size < 1e-12 and not all(group.any() for group in groups):
        return size  # What was left of a sum that cancels, against a true zero.
    return size * 1e-6


def adjusted(p_values: Array) -> Array:
    """Benjamini-Hochberg p-values over all the tests that are defined."""
    result, known = np.full(len(p_values), np.nan), ~np.isnan(p_values)
    if known.any():
        result[known] = need("scipy.stats", "lab").false_discovery_control(p_values[known])
    return result


def widening(freedom: Array, p_adjusted: Array) -> Array:
    """The factors by which 95% intervals must grow to exclude 0 just where an adjusted p is small.

    With R discoveries among m tests, their level is then 1 - 0.05 R / m, which bounds the rate of
    false coverage (Benjamini and Yekutieli, 2005).
    """
    t = need("scipy.stats", "lab").t
    share = max((p_adjusted < 0.05).sum(), 1) / max((~np.isnan(p_adjusted)).sum(), 1)
    factors: Array = t.ppf(1 - 0.025 * share, freedom) / t.ppf(0.975, freedom)
    return factors


class Survival:
    """The Kaplan-Meier curve of `(lives, 2)` ages and whether each ended in death."""

    def __init__(self, lives: Array) -> None:
        stats = need("scipy.stats", "lab")
        self.ages, self.alive = np.zeros(0), np.zeros(0)
        if len(lives):
            died = lives[:, 1].astype(bool)
            curve = stats.ecdf(stats.CensoredData(lives[died, 0], right=lives[~died, 0])).sf
            self.ages, self.alive = curve.quantiles, curve.probabilities

    @property
    def median(self) -> float:
        """The first age at which half or fewer are alive, or NaN if that is not reached."""
        return _half_gone(self.ages, self.alive, np.nan)

    def restricted_mean(self, cap: float) -> float:
        """The mean lifespan up to `cap`: the area under the curve, which ends with the oldest."""
        if not len(self.ages):
            return np.nan
        edges = np.minimum(np.r_[0, self.ages], cap)
        return float(np.diff(edges) @ np.r_[1, self.alive[:-1]])


def _half_gone(ages: Array, alive: Array, never: float) -> float:
    reached = ages[alive <= 0.5 + 1e-12]
    return float(reached[0]) if len(reached) else never


def median_draws(replicates: Sequence[Array], rng: np.random.Generator) -> Array:
    """Bootstrap draws of the pooled median, resampling whole replicates. Unreached is infinity."""
    # A long run has many lives and few ages, so each draw reweighs counts, and sorts nothing.
    lives, sizes = np.concatenate(replicates), [*map(len, replicates)]
    ages, ranks = np.unique(lives[:, 0], return_inverse=True)
    keys = np.arange(len(sizes)).repeat(sizes) * 2 * len(ages) + 2 * ranks + lives[:, 1]
    keys, counts = np.unique(keys, return_counts=True)
    owners, ends = np.divmod(keys, 2 * len(ages))

    def median(chosen: Any) -> float:
        weights = counts * np.bincount(chosen.astype(int), minlength=len(sizes))[owners]
        censored, died = np.bincount(ends, weights, 2 * len(ages)).reshape(-1, 2).T
        at_risk = (censored + died)[::-1].cumsum()[::-1]
        return _half_gone(ages, np.cumprod(1 - died / np.maximum(at_risk, 1)), -1.0)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # SciPy warns if every draw is the same.
        result = need("scipy.stats", "lab").bootstrap(
            (np.arange(len(replicates)),),
            median,
            n_resamples=_RESAMPLES,
            vectorized=False,
            method="percentile",
            random_state=rng,
        )
    return np.where(result.bootstrap_distribution < 0, np.inf, result.bootstrap_distribution)


def percentile_interval(low_draws: Array, high_draws: Array) -> tuple[float, float]:
    """The 2.5th percentile of some bootstrap draws, and the 97.5th of others."""
    low = np.quantile(low_draws, 0.025, method="inverted_cdf")
    return float(low), float(np.quantile(high_draws, 0.975, method="inverted_cdf"))
