"""Listing the candidates that a search has found, as stretches of a sorted array."""

import numpy as np

from alifekit.core.errors import StateError
from alifekit.core.state import Array

MAX_PAIRS, THRONG = 200_000_000, 32


def spanned(starts: Array, stops: Array, rng: np.random.Generator | None) -> tuple[Array, Array]:
    """Every place within some spans, each with the number of its span.

    Given `rng`, a span longer than `THRONG` gives only that many places, drawn at random.
    """
    lengths = stops - starts
    sizes = lengths if rng is None else np.minimum(lengths, THRONG)
    if (total := int(sizes.sum())) > MAX_PAIRS:
        raise StateError(f"{total:,} pairs are within reach. The limit is {MAX_PAIRS:,}.")
    which = np.arange(len(sizes)).repeat(sizes)
    steps = np.arange(total) - (sizes.cumsum() - sizes)[which]
    if rng is not None and (cut := (lengths > THRONG)[which]).any():
        steps[cut] = rng.integers(lengths[which[cut]])
    return which, starts[which] + steps
