"""The checks that need no world. Each one's docstring is its advice."""

import json
from typing import Any

import numpy as np

import alifekit as ak
from alifekit.core.plain import to_plain
from alifekit.storage.codec import from_plain


def _text(value: Any) -> str:
    return json.dumps(to_plain(value, registered=True), sort_keys=True)


def plain_data(plugin: Any) -> None:
    """Register the class, make it `@attrs.frozen`, and keep to parameters that are numbers, text,
    tuples, dicts and plugins, so that a file can hold it."""
    if _text(from_plain(json.loads(text := _text(plugin)))) != text:
        raise ak.PluginError("It reads back with other parameters than it was saved with.")


def breeding(plugin: Any) -> None:
    """Return one new value for each parent, leave the parents as they are, and draw only from the
    `rng` that is passed in."""
    if isinstance(plugin, ak.Genome):

        def breed(count: int) -> list[Any]:
            return plugin.offspring([plugin] * count, [plugin] * count, np.random.default_rng(1))

    elif isinstance(plugin, ak.Gene) and type(plugin).mutate is not ak.Gene.mutate:

        def breed(count: int) -> list[Any]:
            rng = np.random.default_rng(1)
            return [plugin.mutate(rng) for _ in range(count)]

    else:
        return
    before = _text(plugin)
    for count in (0, 1, 20):
        children = breed(count)
        if len(children) != count or not all(isinstance(one, type(plugin)) for one in children):
            raise ak.PluginError(f"{count} parents did not give {count} of its own class.")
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


CHECKS = (plain_data, breeding, choosing)
