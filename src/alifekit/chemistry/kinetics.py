"""One tick of a chemistry, for all creatures at once. Levels are `(chemicals, n)`, from 0 to 1."""

from collections.abc import Callable

import numpy as np

from alifekit.chemistry.plan import (
    DIGITAL,
    FROM_THRESHOLD,
    GAIN,
    GRADED,
    NOMINAL,
    OFF,
    ON,
    PER_FIRST,
    PER_SECOND,
    RATE,
    SIGN,
    THRESHOLD,
)
from alifekit.core.state import Array, weighted_sum

Columns = Callable[[str], Array]
_FAINTEST, _FURTHEST = 1e-30, 1e12


def bounded(levels: Array) -> Array:
    """Clips levels to [0, 1], and zeroes tiny ones, since arithmetic on denormals is slow."""
    return np.where(levels > _FAINTEST, np.minimum(levels, 1), 0)


def emitted(sources: Array, stage: Array, own: Columns, everyone: Array) -> Array:
    """What the emitters add to each chemical, given the `(sources, n)` values."""
    numbers = own("emitter:numbers")
    signals = _signals(sources[own("emitter:inputs")[0], everyone], numbers)
    return weighted_sum(own("emitter:outputs"), np.minimum(signals, 1) * _on(numbers, stage))


def reacted(levels: Array, stage: Array, own: Columns, everyone: Array) -> Array:
    """What the reactions add to each chemical, or take from it.

    All run at once, so the order of genes does not matter. Where together they would use more of a
    chemical than there is, those that need it are slowed alike.
    """
    numbers, (first, second) = own("reaction:numbers"), own("reaction:inputs")
    most = levels[first, everyone] * numbers[PER_FIRST]
    most = np.minimum(most, levels[second, everyone] * numbers[PER_SECOND])
    runs = most * numbers[RATE] * _on(numbers, stage)
    wanted = weighted_sum(own("reaction:losses"), runs)
    share = np.where(wanted > levels, levels / np.maximum(wanted, _FAINTEST), 1)
    runs *= np.minimum(share[first, everyone], share[second, everyone])
    return weighted_sum(own("reaction:changes"), runs)


def received(levels: Array, stage: Array, own: Columns, everyone: Array) -> tuple[Array, Array]:
    """For each target, the mean value that its receptors give, and whether any is on."""
    numbers, outputs = own("receptor:numbers"), own("receptor:outputs")
    values = numbers[NOMINAL] + _signals(levels[own("receptor:inputs")[0], everyone], numbers)
    counts = weighted_sum(outputs, on := _on(numbers, stage))
    return weighted_sum(outputs, values * on) / np.maximum(counts, 1), counts > 0


def _on(numbers: Array, stage: Array) -> Array:
    on: Array = (numbers[ON] <= stage) & (stage < numbers[OFF])
    return on.astype(float)


def _signals(values: Array, numbers: Array) -> Array:
    past = (values - numbers[THRESHOLD]) * numbers[SIGN]
    size = np.where(numbers[DIGITAL] == GRADED, np.minimum(past, _FURTHEST), 1)
    on = (past > 0) | ((past == 0) & (numbers[DIGITAL] == FROM_THRESHOLD))
    signals: Array = np.where(on, size, 0) * numbers[GAIN]
    return signals
