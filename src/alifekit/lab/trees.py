"""The figures of a lineage, which are `lab.plots.tree` and `lab.plots.shares`."""

from typing import Any

import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.state import Array
from alifekit.extras import need
from alifekit.lab.ancestry import Ancestry

_NAMED, _MOST_LINES = 5, 300  # Beyond that many, the smallest lines of descent are drawn as one.


def tree(ancestry: Ancestry, colour: str | None = None, *, extinct: bool = False) -> Any:
    """The tree of first parents over time, with a dot for each of the living.

    Args:
        ancestry: What `ak.read_lineage` gives.
        colour: A column of numbers by which to colour each individual's branch.
        extinct: Whether to draw the branches that lead to nobody alive.
    """
    found = ancestry.tree(extinct=extinct)
    parents, alive, last = found.parents[0], np.isinf(found.deaths), np.full(len(found), -np.inf)
    np.maximum.at(last, parents[parents >= 0], found.births[parents >= 0])
    # In a pruned tree, an ancestor's line stops at its last child, or it would look like a tip.
    ends = np.where(alive | extinct, np.clip(found.deaths, last, found.end), last)
    heights = _heights(found, alive | (ends > last))
    starts = np.where(parents < 0, heights, heights[parents])
    corners = np.array([[found.births, found.births, ends], [starts, heights, heights]]).T
    lines = need("matplotlib.collections", "lab").LineCollection(corners, linewidths=0.9)
    figure, axes = _figure(ancestry)
    if colour is None:
        lines.set_color("#0072B2")
    elif found[colour].dtype.hasobject:
        raise SetupError(f"{colour} is text. Colour the tree by a column of numbers.")
    else:
        lines.set_array(found[colour])
        figure.colorbar(lines, ax=axes).set_label(colour, parse_math=False)
    axes.add_collection(lines)
    axes.plot(ends[alive], heights[alive], ".", color="0.2", markersize=3)
    axes.autoscale_view()
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)
    return figure


def shares(ancestry: Ancestry, since: float | None = None) -> Any:
    """Each line of first parents as a band, whose height is its share of the living.

    Args:
        ancestry: What `ak.read_lineage` gives.
        since: The lines start from those alive at this time. By default, from the roots.
    """
    times, ids, values = ancestry.shares(since)
    ranks = (-values.sum(axis=1)).argsort(kind="stable").argsort()
    palette, shown = need("matplotlib", "lab").colormaps["tab20"].colors, ranks < _MOST_LINES
    # Its even colours are strong, for the lines that are named, and its odd ones pale.
    colours = [*(palette[2 * (rank % 10) + (rank >= _NAMED)] for rank in ranks[shown]), "0.85"]
    figure, axes = _figure(ancestry)
    bands = axes.stackplot(times, *values[shown], values[~shown].sum(axis=0), colors=colours, lw=0)
    largest = ranks[shown].argsort()[:_NAMED]
    names = [f"from {identity}" for identity in ids[shown][largest]]
    figure.legend([bands[n] for n in largest], names, loc="outside right upper", frameon=False)
    axes.set(ylabel="share of the living", ylim=(0, 1))
    axes.margins(x=0)
    return figure


def _figure(ancestry: Ancestry) -> tuple[Any, Any]:
    figure = need("matplotlib.figure", "lab").Figure(figsize=(7, 4), layout="constrained")
    axes, generations = figure.subplots(), ancestry.columns.get("generation")
    by_generation = generations is not None and np.array_equal(generations, ancestry.births)
    axes.set_xlabel("generation" if by_generation and ancestry.births.any() else "tick")
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _heights(found: Ancestry, tips: Array) -> Array:
    """Returns each row's y position. A parent that is no tip is level with its last child."""
    heights, waiting, free = np.zeros(len(found)), found.children[-1][::-1], 0
    while waiting:
        heights[row := waiting.pop()] = free
        free += int(tips[row])
        waiting += found.children[row]
    return heights
