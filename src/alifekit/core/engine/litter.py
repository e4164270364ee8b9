"""Collecting old worlds. A world refers to itself, and Python cannot see how large it is."""

import gc

from alifekit.core.engine.engine import Engine

_LARGE, _CREATURE = 20_000_000, 200  # In cells, of about ten bytes each.
_cells = 0.0


def note_litter(engine: Engine) -> None:
    """Counts a world that will soon be thrown away, and frees the old ones if they are large."""
    global _cells
    if _cells > _LARGE:
        _cells = 0
        gc.collect()
    _cells += engine.space.area * engine.replicas
    _cells += _CREATURE * sum(map(len, engine.populations.values()))
