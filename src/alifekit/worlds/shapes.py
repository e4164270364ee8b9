"""Checks on the arrays that describe a world of cells."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.state import Array

if TYPE_CHECKING:
    from alifekit.worlds.cells import CellWorld


def neighbour_table(world: "CellWorld") -> Array:
    """A world's neighbours, once they and its other tables are found to fit each other."""
    table, name = np.asarray(world.neighbours()), type(world).__name__
    whole = table.ndim == 2 and table.size and table.dtype.kind in "iu"
    if not whole or not -1 <= table.min() <= table.max() < len(table):
        raise SetupError(
            f"{name}.neighbours must return integers of shape (cells, directions), each a cell "
            f"number or -1, not {table.dtype} of shape {table.shape}."
        )
    # Few cells, but more than there are dimensions, so that a transposed answer shows.
    sample = np.arange(7) % len(table)
    if len(shape := np.shape(world.coordinates(sample))) != 2 or shape[1] != len(sample):
        raise SetupError(
            f"{name}.coordinates must return shape (dimensions, n), but for {len(sample)} cells "
            f"it returned {shape}."
        )
    directions = table.shape[1]
    if (steps := world.steps()) is not None and np.shape(steps)[:-1] != (directions,):
        raise SetupError(
            f"{name}.steps must return shape ({directions}, dimensions), not {np.shape(steps)}."
        )
    if not 1 <= (world.headings or directions) <= directions:
        raise SetupError(f"{name}.headings must be from 1 to its {directions} directions.")
    if world.uneven and (world.headings or ((table[:, :-1] < 0) & (table[:, 1:] >= 0)).any()):
        raise SetupError(f"{name} is uneven, so its -1s must come last, and it sets no headings.")
    return table if table.dtype.kind == "i" else table.astype(np.int32)


def field_values(name: str, values: Any, picture: tuple[int, ...]) -> Array:
    """A field's start, by cell number or as one number. `picture` is the world's own shape."""
    try:
        start = np.asarray(values, float)
    except (TypeError, ValueError):
        raise SetupError(f"The field {name!r} needs numbers, in rows of one length.") from None
    shapes = dict.fromkeys([(math.prod(picture),), picture])
    if start.shape and start.shape not in shapes:
        advice = " Rows come first, as in a picture: transpose it." * (start.shape == picture[::-1])
        raise SetupError(
            f"The field {name!r} needs one number, or an array of shape "
            f"{' or '.join(map(str, shapes))}, not {start.shape}.{advice}"
        )
    if not np.isfinite(start).all():
        raise SetupError(f"The field {name!r} needs finite numbers.")
    return start.ravel()
