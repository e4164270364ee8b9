"""Matplotlib figures of comparisons, evolutions and lineages. None needs a display."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.parameters import as_names
from alifekit.evolution.run import Evolution
from alifekit.extras import need
from alifekit.lab import statistics
from alifekit.lab.comparison import Comparison, label
from alifekit.lab.trees import shares as shares, tree as tree

# Okabe and Ito's colours, which stay distinct under colour blindness.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", ":", "-.")


def survival(comparison: Comparison) -> Any:
    """The Kaplan-Meier curve of all lives in each condition."""
    prefixes = list(dict.fromkeys(prefix for _, prefix in comparison.lifespans))
    figure, panels = _figure("Lifespans, of founders and newborn together", prefixes)
    for (condition, prefix), groups in comparison.lifespans.items():
        curve, panel = statistics.Survival(np.concatenate(groups)), panels[prefix]
        style = _style(comparison.conditions, condition)
        panel.step(np.r_[0, curve.ages], np.r_[1, curve.alive], where="post", **style)
        panel.set(xlabel="age", ylabel="share that reach it", ylim=(-0.02, 1.02))
    return _finish(figure, comparison.conditions)


def learning(comparison: Comparison) -> Any:
    """The reward per step of the living, over time."""
    return _curves(comparison, "Learning", "reward_now", "reward per step")


def population(comparison: Comparison) -> Any:
    """The number alive over time, with extinct replicates counted as 0."""
    return _curves(comparison, "Population", "alive", "alive")


def alleles(comparison: Comparison) -> Any:
    """The frequency of the first founder's allele at each locus that was followed."""
    return _curves(comparison, "Frequency of the first founder's allele", "allele", "frequency")


def measures(comparison: Comparison, *names: str) -> Any:
    """Measures over time, by default the scenario's own: each condition's mean and 95% band."""
    known = comparison.curves["measure"].unique().tolist()
    for name in names:
        if name not in known:
            raise UnknownNameError(unknown("measure", name, known))
    names = names or tuple(comparison.own_measures or known)
    return _over_time(comparison, "", {name: name for name in names}, "", 4 * (len(names) > 3))


def fitness(evolution: Evolution) -> Any:
    """An evolution's fitness by generation: the best, the median, the middle half and the worst."""
    figure, panels = _figure("Fitness", [*evolution.pools])
    for name, pool in evolution.pools.items():
        panel, times, colour = panels[name], np.arange(evolution.generation), _COLOURS[0]
        worst, low, median, high = np.reshape(pool.spread, (-1, 4)).T
        best, marker = np.array(pool.best_fitness), "o" * (len(times) < 2) or None
        panel.plot(times, best, color=_COLOURS[1], label="best", marker=marker)
        panel.plot(times, pool.mean_fitness, color=_COLOURS[2], label="mean", marker=marker)
        panel.plot(times, median, color=colour, label="median", marker=marker)
        panel.fill_between(times, low, high, color=colour, alpha=0.3, lw=0, label="middle half")
        panel.fill_between(times, worst, best, color=colour, alpha=0.1, lw=0, label="all")
        panel.set(xlabel="generation", ylabel="fitness")
        panel.xaxis.get_major_locator().set_params(integer=True)
    handles = panel.get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=5, frameon=False)
    return figure


def species(evolution: Evolution) -> Any:
    """The size of each species of an evolution by generation, with the oldest at the bottom."""
    pools = {name: pool for name, pool in evolution.pools.items() if pool.settings.speciation}
    figure, panels = _figure("Species", [*pools])
    for name, pool in pools.items():
        times = np.unique(np.linspace(0, evolution.generation - 1, 300).astype(int))
        counts = [dict(np.reshape(pool.census[time], (-1, 2)).tolist()) for time in times]
        numbers = sorted({number for one in counts for number in one})
        sizes = [[one.get(number, 0) for one in counts] for number in numbers] or [0 * times]
        panels[name].stackplot(times, sizes, colors=_COLOURS[:-1], lw=0.3, edgecolor="white")
        panels[name].set(xlabel="generation", ylabel="genomes")
        panels[name].xaxis.get_major_locator().set_params(integer=True)
    return figure


def is_sweep(comparison: Comparison) -> bool:
    """Whether the conditions are all combinations of two factors or more, or many values of one."""
    levels = [len(set(values.values())) for values in comparison.factors.values()]
    settings = {*zip(*(values.values() for values in comparison.factors.values()), strict=True)}
    return 2 < len(comparison.conditions) == len(settings) == math.prod(levels)


def sweep(comparison: Comparison, measures: str | Iterable[str] = (), x: str | None = None) -> Any:
    """Final measures against one factor, with a line for each setting of the other factors.

    Args:
        comparison: Its conditions must differ in their parameters.
        measures: One panel for each. By default, all that differ between conditions.
        x: The factor along the axis. By default, the one with the most values.
    """
    factors, summary = comparison.factors, comparison.summary.dropna(subset="estimate")
    if len({*zip(*(one.values() for one in factors.values()), strict=True)}) < len(
        comparison.conditions
    ):
        raise SetupError("This is no sweep: two of its conditions have the same parameters.")
    x = max(factors, key=lambda name: len(set(factors[name].values()))) if x is None else x
    measured = {*comparison.replicates["measure"], *comparison.summary["measure"]}
    kinds = summary.groupby("measure", sort=False)["estimate"].nunique()
    names = as_names(measures) or [*(kinds[kinds > 1] if kinds.max() > 1 else kinds).index]
    for what, name, known in [
        ("factor", x, factors),
        *(("measure", k, measured) for k in names),
    ]:
        if name not in known:
            raise UnknownNameError(unknown(what, name, known))
    levels = [*dict.fromkeys(factors[x].values())]
    levels = sorted(levels) if all(type(level) in (int, float) for level in levels) else levels
    lines: dict[str, list[str]] = {}
    for condition in comparison.conditions:
        others = label({name: one[condition] for name, one in factors.items() if name != x})
        lines.setdefault(others, []).append(condition)
    figure, panels = _figure("", names, min(len(names), 4))
    for name, panel in panels.items():
        rows = summary[summary["measure"] == name].set_index("condition")
        for number, (line, conditions) in enumerate(lines.items()):
            conditions.sort(key=lambda one: levels.index(factors[x][one]))
            mean, low, high = (
                rows.reindex(conditions)[["estimate", "low", "high"]].to_numpy(float).T
            )
            # Values are spaced evenly, since sweeps often are not, and lines a little apart.
            at = np.array([levels.index(factors[x][one]) for one in conditions], float)
            at += 0.15 * (number - (len(lines) - 1) / 2) / len(lines)
            ends = np.nan_to_num(np.abs([mean - low, high - mean]), posinf=0)
            panel.errorbar(at, mean, ends, marker="o", markersize=4, **_style([*lines], line))
        texts = [label({"": level})[1:] for level in levels]
        panel.set_xticks(range(len(levels)), texts, parse_math=False)
        panel.set_xlabel(x, parse_math=False)
    return _finish(figure, [*lines]) if len(lines) > 1 else figure


def _curves(comparison: Comparison, title: str, ending: str, unit: str) -> Any:
    names = [x for x in comparison.curves["measure"].unique() if x.rpartition(" ")[2] == ending]
    headings = {
        name: f"{name.removesuffix(ending)}\n{comparison.alleles.get(name, '')}"
        for name in names
        if name not in comparison.own_measures or name == "alive"
    }
    figure = _over_time(comparison, title, headings, unit)
    for panel in figure.axes:
        if not headings:
            panel.text(0.5, 0.5, "These creatures have no genes to follow.", ha="center")
            panel.set_axis_off()
        elif ending == "allele":
            panel.set_ylim(-0.02, 1.02)
        elif ending == "alive":
            panel.set_ylim(bottom=0)
    return figure


def _over_time(
    comparison: Comparison, title: str, headings: dict[str, str], unit: str, across: int = 0
) -> Any:
    figure, panels = _figure(title, [*headings.values()], across)
    chosen = comparison.curves[comparison.curves["measure"].isin(headings)]
    for (name, condition), rows in chosen.groupby(["measure", "condition"], sort=False):
        table = rows.pivot(index=comparison.time_unit, columns="replicate", values="value")
        mean, low, high = np.array([statistics.mean_interval(row) for row in table.to_numpy()]).T
        # A band from two or three survivors would be wide enough to hide everything else.
        enough = table.count(axis=1).to_numpy() >= min(5, table.shape[1])
        panel, style = panels[headings[name]], _style(comparison.conditions, condition)
        panel.plot(table.index, mean, **style)
        panel.fill_between(table.index, low, high, enough, color=style["color"], alpha=0.18, lw=0)
        panel.set(xlabel=comparison.time_unit, ylabel=unit)
    return _finish(figure, comparison.conditions)


def _figure(title: str, names: Sequence[str], across: int = 0) -> tuple[Any, dict[str, Any]]:
    names = names or [""]
    down = -(-len(names) // (across or len(names)))
    size = (2.7 * across + 0.8, 2.5 * down + 0.5) if across else (3.4 * len(names) + 2.6, 3.8)
    figure = need("matplotlib.figure", "lab").Figure(figsize=size, layout="constrained")
    if title:
        figure.suptitle(title, fontweight="bold")
    grid = down, across or len(names)
    panels = {name: figure.add_subplot(*grid, number) for number, name in enumerate(names, 1)}
    for name, panel in panels.items():
        panel.set_title(name.strip(), fontsize=10, parse_math=False)
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(alpha=0.25)
    return figure, panels


def _style(names: list[str], name: str) -> dict[str, Any]:
    lap, colour = divmod(names.index(name), len(_COLOURS))
    return {"color": _COLOURS[colour], "linestyle": _DASHES[lap % len(_DASHES)]}


def _finish(figure: Any, names: list[str]) -> Any:
    line = need("matplotlib.lines", "lab").Line2D
    handles = [line([], [], **_style(names, name)) for name in names]
    columns = max(1, min(len(names), 60 // (max(map(len, names)) + 6)))
    legend = figure.legend(
        handles, [" "] * len(names), loc="outside lower center", ncols=columns, frameon=False
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
    return figure
