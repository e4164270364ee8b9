"""The figures of a comparison. Each function returns a Matplotlib figure, and needs no display."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from alifekit.extras import need
from alifekit.lab import statistics
from alifekit.lab.comparison import Comparison

# Okabe and Ito's colours, which stay distinct under colour blindness.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", ":", "-.")


def survival(comparison: Comparison) -> Any:
    """The Kaplan-Meier curve of all lives in each condition."""
    prefixes = list(dict.fromkeys(prefix for _, prefix in comparison.lifespans))
    figure, panels = _figure("Survival", prefixes)
    for (condition, prefix), groups in comparison.lifespans.items():
        curve, panel = statistics.Survival(np.concatenate(groups)), panels[prefix]
        style = _style(comparison, condition)
        panel.step(np.r_[0, curve.ages], np.r_[1, curve.alive], where="post", **style)
        panel.set(xlabel="age", ylabel="share alive", ylim=(-0.02, 1.02))
    return _finish(figure, comparison)


def learning(comparison: Comparison) -> Any:
    """The reward per step of the living, over time."""
    return _curves(comparison, "Learning", "reward_now", "reward per step")


def population(comparison: Comparison) -> Any:
    """The number alive over time, with extinct replicates counted as 0."""
    return _curves(comparison, "Population", "alive", "alive")


def alleles(comparison: Comparison) -> Any:
    """The frequency of the first founder's allele at each locus that was followed."""
    return _curves(comparison, "Frequency of the first founder's allele", "allele", "frequency")


def _curves(comparison: Comparison, title: str, ending: str, unit: str) -> Any:
    curves = comparison.curves
    names = [name for name in curves["measure"].unique() if name.rpartition(" ")[2] == ending]
    figure, panels = _figure(title, [name.removesuffix(ending) for name in names])
    if not names:
        panels[""].text(0.5, 0.5, "These creatures have no genes to follow.", ha="center")
        panels[""].set_axis_off()
    chosen = curves[curves["measure"].isin(names)]
    for (name, condition), rows in chosen.groupby(["measure", "condition"], sort=False):
        table = rows.pivot(index="tick", columns="replicate", values="value")
        mean, low, high = np.array([statistics.mean_interval(row) for row in table.to_numpy()]).T
        # A band from two or three survivors would be wide enough to hide everything else.
        enough = table.count(axis=1).to_numpy() >= min(5, table.shape[1])
        panel, style = panels[name.removesuffix(ending)], _style(comparison, condition)
        panel.plot(table.index, mean, **style)
        panel.fill_between(table.index, low, high, enough, color=style["color"], alpha=0.18, lw=0)
        panel.set(xlabel="tick", ylabel=unit)
    for panel in panels.values():
        if ending == "allele":
            panel.set_ylim(-0.02, 1.02)
        elif ending == "alive":
            panel.set_ylim(bottom=0)
    return _finish(figure, comparison)


def _figure(title: str, names: Sequence[str]) -> tuple[Any, dict[str, Any]]:
    names = names or [""]
    size = (3.4 * len(names) + 2.6, 3.8)
    figure = need("matplotlib.figure", "lab").Figure(figsize=size, layout="constrained")
    figure.suptitle(title, fontweight="bold")
    panels = dict(zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True))
    for name, panel in panels.items():
        panel.set_title(name.strip(), fontsize=10, parse_math=False)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    return figure, panels


def _style(comparison: Comparison, condition: str) -> dict[str, Any]:
    lap, colour = divmod(comparison.conditions.index(condition), len(_COLOURS))
    return {"color": _COLOURS[colour], "linestyle": _DASHES[lap % len(_DASHES)]}


def _finish(figure: Any, comparison: Comparison) -> Any:
    line, names = need("matplotlib.lines", "lab").Line2D, comparison.conditions
    handles = [line([], [], **_style(comparison, name)) for name in names]
    columns = max(1, min(len(names), 60 // (max(map(len, names)) + 6)))
    legend = figure.legend(
        handles, [" "] * len(names), loc="outside lower center", ncols=columns, frameon=False
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
    return figure
