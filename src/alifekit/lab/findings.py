"""An experiment's question and answer, and its terms, in plain sentences."""

import math
from typing import Any

from alifekit.core.parameters import headline, help_of, rule_of
from alifekit.core.registry import name_of
from alifekit.evolution.settings import Settings
from alifekit.lab.comparison import Comparison
from alifekit.scenarios.base.meanings import measure_meaning

_MOST_NAMED = 5


def number(value: Any) -> str:
    """A figure to three digits, or to the unit if it has more."""
    if math.isnan(value):
        return "-"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value + 0:.3g}"


def scenarios(comparison: Comparison) -> dict[str, str]:
    """Maps the name of each scenario in a comparison to its one-line description."""
    classes = (type(one.original()) for one in comparison.scenarios.values())
    return {name_of(cls): headline(cls) for cls in classes}


def question(comparison: Comparison) -> str:
    """Returns the question that a comparison asks, as a sentence."""
    names, factors = [*scenarios(comparison)], [*comparison.factors]
    if len(names) > 1:
        return f"How do the scenarios {_listed(names)} differ?"
    if not factors:
        return f"Do these conditions of the scenario {names[0]} differ?"
    verb = "Does" if len(factors) == 1 else "Do"
    where = "in" if comparison.time_unit == "tick" else "to evolution in"
    return f"{verb} {_listed(factors)} make a difference {where} the scenario {names[0]}?"


def length(comparison: Comparison) -> str:
    """How long each replicate has run."""
    return f"{comparison.description[f'{comparison.time_unit}s']:,} {comparison.time_unit}s"


def answers(comparison: Comparison) -> list[str]:
    """What was found, in a sentence or two for each condition but the baseline."""
    baseline, means = (
        comparison.conditions[0],
        comparison.summary.set_index(["measure", "condition"]),
    )
    sentences = []
    for condition in comparison.conditions[1:]:
        rows = comparison.effects[comparison.effects["condition"] == condition]
        tested, found = int(rows["p"].notna().sum()), rows[rows["different"]]
        if found.empty:
            sentences.append(
                f"With {condition}, none of {tested} measures was shown to differ from {baseline}. "
                "That is no proof of sameness: the intervals say how much could be hidden."
            )
            continue
        found = found.sort_values("hedges_g", key=abs, ascending=False, na_position="first")
        parts = [
            f"{row.measure} was {'higher' if row.difference > 0 else 'lower'} "
            f"({number(means['estimate'][row.measure, condition])} against "
            f"{number(means['estimate'][row.measure, baseline])})"
            for row in found.head(_MOST_NAMED).itertuples()
        ]
        parts += [f"{len(found) - len(parts)} more differed"] * (len(found) > len(parts))
        rest = f" No difference was shown in the other {tested - len(found)}." * (
            tested > len(found)
        )
        sentences.append(f"With {condition}, compared with {baseline}, {_listed(parts)}.{rest}")
    return sentences


def parameters(comparison: Comparison) -> dict[str, str]:
    """What each factor means, by its own help text."""
    found = dict.fromkeys(comparison.factors, "")
    for scenario in comparison.scenarios.values():
        for name, field in scenario.settable().items():
            if (factor := name if name in found else f"factor_{name}") in found:
                own = getattr(rule_of(field), "doc", "") or help_of(type(scenario.original()), name)
                found[factor] = found[factor] or own
    if comparison.time_unit == "generation":
        found = {k: x or help_of(Settings, k.removeprefix("evolve.")) for k, x in found.items()}
    return found


def measures(comparison: Comparison) -> dict[str, str]:
    """What each measure means."""
    ones = comparison.scenarios.values()
    return {
        name: next(filter(None, (measure_meaning(scenario, name) for scenario in ones)), "")
        for name in comparison.summary["measure"]
    }


def _listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
