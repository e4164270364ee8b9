"""From an output lobe's `(options, n)` activations to one choice for each creature."""

import numpy as np

from alifekit.core.state import Array


def softmax_odds(values: Array, temperature: float | Array) -> Array:
    """Odds in proportion to `exp(value / temperature)`, with the greatest at 1."""
    odds: Array = values - np.maximum.reduce(values)
    odds *= 1 / temperature
    return np.exp(odds, out=odds)


def proportional_odds(values: Array) -> Array:
    """Odds in proportion to the values above 0, or even odds where none is."""
    odds: Array = np.maximum(values, 0)
    odds += odds.max(axis=0) == 0
    return odds


def draw(odds: Array, rng: np.random.Generator) -> Array:
    """Draws an option for each creature. `odds` is overwritten."""
    total = odds[0]
    for index in range(1, len(odds)):  # np.cumsum is slow along a short first axis.
        option = odds[index]
        total = np.add(option, total, option)
    cut = rng.random(len(total), np.float32)
    cut *= total
    passed = (odds[:-1] <= cut).view(np.uint8)
    chosen: Array = np.add.reduce(passed, 0, np.uint8 if len(odds) < 256 else np.intp)
    return chosen
