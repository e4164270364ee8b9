"""From an output lobe's `(options, n)` activations to one choice for each creature."""

import numpy as np

from alifekit.core.arrays import Array

_FLOOR = -60.0  # exp() of less than this would be denormal in float32, which is slow.


def softmax_odds(values: Array, temperature: float | Array) -> Array:
    """Odds in proportion to `exp(value / temperature)`, with the greatest at 1."""
    odds: Array = values - values.max(axis=0)
    odds *= 1 / temperature
    np.maximum(odds, _FLOOR, out=odds)
    return np.exp(odds, out=odds)


def proportional_odds(values: Array) -> Array:
    """Odds in proportion to the values above 0, or even odds where none is."""
    odds: Array = np.maximum(values, 0)
    odds += odds.max(axis=0) == 0
    return odds


def draw(odds: Array, rng: np.random.Generator) -> Array:
    """Draws an option for each creature. `odds` is overwritten."""
    for option in range(1, len(odds)):  # np.cumsum is slow along a short first axis.
        odds[option] += odds[option - 1]
    cut = rng.random(odds.shape[1], np.float32)
    cut *= odds[-1]
    passed = (odds[:-1] <= cut).view(np.uint8)
    chosen: Array = passed.sum(axis=0, dtype=np.min_scalar_type(len(odds)))
    return chosen
