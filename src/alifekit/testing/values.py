"""The checks that need no world. Each one's docstring is its advice."""

import difflib
import inspect
import json
from typing import Any

import numpy as np

import alifekit as ak
from alifekit.core.registry import is_builtin
from alifekit.io.codec import from_plain, to_plain


def _text(value: Any) -> str:
    return json.dumps(to_plain(value), sort_keys=True)


def plain_data(plugin: Any) -> None:
    """Register the class, make it `@attrs.frozen`, and keep to parameters that are numbers, text,
    tuples, dicts and plugins, so that a file can hold it."""
    if _text(from_plain(json.loads(text := _text(plugin)))) != text:
        raise ak.PluginError("It reads back with other parameters than it was saved with.")


def spelling(plugin: Any) -> None:
    """Rename it, or it will never be called. If it is a helper, begin its name with `_`."""
    theirs = [cls for cls in type(plugin).__mro__ if not is_builtin(cls) and cls is not object]
    ours = [cls for cls in type(plugin).__mro__ if is_builtin(cls)]
    hooks = [name for cls in ours for name, value in vars(cls).items() if callable(value)]
    for name, value in (item for cls in theirs for item in vars(cls).items()):
        if inspect.isroutine(value) and name not in hooks and not name.startswith(("_", "on_")):
            unused = [hook for hook in hooks if not any(hook in vars(cls) for cls in theirs)]
            if close := difflib.get_close_matches(name, unused, n=1, cutoff=0.8):
                raise ak.PluginError(f"It defines {name}. Did you mean {close[0]}?")


def breeding(plugin: Any) -> None:
    """Return one of its own class for each parent, leave the parents as they are, draw only from
    the `rng` that is passed in, and keep a mutant's parameters within their limits."""
    if isinstance(plugin, ak.Genome):

        def breed(count: int) -> list[Any]:
            return plugin.offspring([plugin] * count, [plugin] * count, np.random.default_rng(1))

    elif isinstance(plugin, ak.Gene) and type(plugin).mutate is not ak.Gene.mutate:
        drifting, stream = plugin, np.random.default_rng(1)
        for _ in range(1000):  # A limit may be many mutations away.
            drifting = mutant if isinstance(mutant := drifting.mutate(stream), ak.Gene) else plugin

        def breed(count: int) -> list[Any]:
            rng = np.random.default_rng(1)
            mutants = [plugin.mutate(rng) for _ in range(count)]
            return mutants[:1] + [plugin.tie(one, rng) for one in mutants[1:]]

    else:
        return
    before = _text(plugin)
    for count in (0, 1, 20):
        children = breed(count)
        if len(children) != count or not all(isinstance(one, type(plugin)) for one in children):
            raise ak.PluginError(f"For {count} parent(s) it returned {children!r:.200}.")
        if _text(plugin) != before:
            raise ak.PluginError("Breeding changed the parent.")
        if _text(children) != _text(breed(count)):
            raise ak.PluginError("The same seed gave other children.")
        if isinstance(plugin, ak.Gene) and any(one.locus != plugin.locus for one in children):
            raise ak.PluginError("A mutation moved it to another locus.")


def choosing(plugin: Any) -> None:
    """Return `count` indices for any fitnesses, negative and equal ones too, and draw only from the
    `rng` that is passed in."""
    if not isinstance(plugin, ak.Selection):
        return
    for scores in ([1.0], [0.0, 0, 0], [-2.0, 5, 1, 1]):
        for count in (0, 1, 20):
            chosen, again = (
                np.asarray(plugin.choose(np.array(scores), count, np.random.default_rng(1)))
                for _ in range(2)
            )
            whole = chosen.shape == (count,) and (not count or chosen.dtype.kind in "iu")
            if not whole or not set(chosen.tolist()) <= set(range(len(scores))):
                raise ak.PluginError(f"Asked for {count} of {scores}, it gave {chosen}.")
            if not np.array_equal(chosen, again):
                raise ak.PluginError("The same seed gave other parents.")


def scoring(plugin: Any) -> None:
    """Return a finite score for each genome and a state of plain data, change no argument, and draw
    only from the `rng` that is passed in."""
    if not isinstance(plugin, ak.Score):
        return
    state = None
    for scores in ([1.0], [0.0, 0, 0], [-2.0, 5, 1, 1]):
        given = (fitness := np.array(scores)), np.column_stack([fitness[::-1], fitness**2]), state
        before = _text(given)
        found = plugin.scores(*given, np.random.default_rng(1))
        if _text(given) != before:
            raise ak.PluginError("It changed its arguments.")
        again = plugin.scores(*given, np.random.default_rng(1))
        if (
            len(found) != 2
            or np.shape(found[0]) != fitness.shape
            or not np.isfinite(found[0]).all()
        ):
            raise ak.PluginError(f"For {scores}, it gave {found}.")
        if _text(found) != _text(again):
            raise ak.PluginError("The same seed gave other scores.")
        state = found[1]


CHECKS = (plain_data, spelling, breeding, choosing, scoring)
