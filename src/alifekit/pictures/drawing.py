"""Pictures of a scene with NumPy alone: an RGB array, and text."""

import math

import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.parameters import whole_number
from alifekit.core.state import Array
from alifekit.pictures.scene import CLASS_COLOURS, GROUND, LINE_COLOURS, Scene

FIELD_COLOURS = ("#4f9d55", "#b0803f", "#6a7fe0", "#c562a8")
_ANGLES, _MAX_PIXELS, _MAX_TEXT = 16, 100_000_000, 100


def render(
    scene: Scene, scale: int | None, ranges: dict[str, tuple[float, float]] | None = None
) -> Array:
    """Draws a scene as an RGB array. `ranges` keeps each field's scale across a film's frames."""
    ranges = {} if ranges is None else ranges
    scale = max(1, min(24, int(640 // max(scene.size)))) if scale is None else scale
    width, height = (math.ceil(side * whole_number("scale", scale, 1)) for side in scene.size)
    if width * height > _MAX_PIXELS:
        raise SetupError(f"A picture can have at most {_MAX_PIXELS:,} pixels. Lower scale.")
    image = np.empty((height, width, 3), np.uint8)
    image[:] = _rgb(GROUND)
    # The first field is on top, and the others show faintly through it.
    for number, (name, field) in reversed([*enumerate(scene.fields.items())]):
        field, (low, high) = np.nan_to_num(field, posinf=0, neginf=0), ranges.get(name, (0, 0))
        ranges[name] = low, high = min(low, float(field.min())), max(high, float(field.max()))
        rows, columns = (
            np.arange(n) * m // n for n, m in zip(image.shape, field.shape, strict=False)
        )
        share = (field[rows[:, None], columns, None] - low) / (high - low or 1)
        share *= 0.2 if number else 0.6
        image[:] = image * (1 - share) + _rgb(FIELD_COLOURS[number % len(FIELD_COLOURS)]) * share
    if scene.panels:
        image[scene.outside().repeat(scale, axis=0).repeat(scale, axis=1)] = 0
    for name, lines in scene.lines.items():
        x, y = _pixels(lines * scale)
        image[y.clip(0, height - 1), x.clip(0, width - 1)] = _rgb(LINE_COLOURS[name])
    for group in scene.groups:
        corners = np.floor(group.points * scale - (scale - 1) / 2).astype(np.intp)
        angles = np.zeros(len(group.rows)) if group.angles is None else group.angles
        turns = np.rint(angles * (_ANGLES / math.tau)).astype(int) % _ANGLES
        palette = np.array([*map(_rgb, CLASS_COLOURS if group.by else [group.colour])])
        own = palette[(0 * turns if group.classes is None else group.classes) % len(palette)]
        for turn in np.unique(turns):
            shades = _sprite(group.shape, scale, turn * math.tau / _ANGLES)
            dy, dx = shades.nonzero()
            x, y = corners[:, turns == turn, None]
            colours = np.minimum(own[turns == turn, None] * shades[dy, dx, None], 255)
            image[(y + dy).clip(0, height - 1), (x + dx).clip(0, width - 1)] = colours
    return image


def text(scene: Scene) -> str:
    """One character for each cell, with creatures as arrows, and a key."""
    width, height = map(math.ceil, scene.size)
    several = sum(group.angles is not None for group in scene.groups) > 1
    page, key = np.full((height, width) if max(width, height) <= _MAX_TEXT else (0, 0), "."), []
    if page.size:
        page[scene.outside()] = " "
    for group in scene.groups:
        arrows = group.angles is not None and not several
        key.append(f"{'^>v<' if arrows else group.symbol} {group.name} ({len(group.rows):,})")
        if page.size:
            x, y = group.points.astype(int)
            marks: Array | str = group.symbol
            if arrows and group.angles is not None:
                marks = np.array(list(">v<^"))[np.rint(group.angles * 2 / math.pi).astype(int) % 4]
            page[y.clip(0, height - 1), x.clip(0, width - 1)] = marks
    lines = ["".join(row) for row in page] or [f"({width} by {height}: too large to print)"]
    return "\n".join([*lines, "   ".join(key)])


def _pixels(lines: Array) -> Array:
    """Returns the pixels that `(4, n)` lines pass through, `(2, pixels)`."""
    steps = lines[2:] - lines[:2]
    counts = np.abs(steps).max(axis=0).astype(int) + 2
    owners = np.arange(len(counts)).repeat(counts)
    shares = (np.arange(len(owners)) - (counts.cumsum() - counts)[owners]) / (counts[owners] - 1)
    pixels: Array = (lines[:2, owners] + steps[:, owners] * shares).astype(np.intp)
    return pixels


def _rgb(colour: str) -> Array:
    return np.frombuffer(bytes.fromhex(colour[1:]), np.uint8).astype(np.float32)


def _sprite(shape: str, scale: int, angle: float) -> Array:
    """How bright each pixel of a shape is, `(scale, scale)`; 0 leaves the ground."""
    if scale < 4:
        return np.ones((scale, scale))
    y, x = (np.mgrid[:scale, :scale] + 0.5) * 2 / scale - 1
    radius, lit = np.hypot(x, y), 1 - 0.18 * (x + y)
    if shape == "creature":
        ahead, side = (
            x * math.cos(angle) + y * math.sin(angle),
            np.abs(y * math.cos(angle) - x * math.sin(angle)),
        )
        ahead, side = ahead.round(6), side.round(6)  # Or float error would shift an edge.
        nose = (ahead > -0.12) & (side < (1 - ahead) * 0.6)
        body = (np.hypot(ahead + 0.22, side) < 0.68) | nose
        shades: Array = body * np.where(np.hypot(ahead - 0.2, side - 0.24) < 0.14, 0.12, 1)
        return shades
    blades = [np.abs(x - lean * (0.8 - y)) < 0.07 + 0.07 * (y + 0.8) for lean in (-0.42, 0, 0.42)]
    masks = {
        "tuft": np.any(blades, axis=0) & (np.abs(y) < 0.8),
        "rock": (np.abs(x) + 0.45 * np.abs(y - 0.3) < 0.98) & (np.abs(y) < 0.66),
        "square": np.maximum(np.abs(x), np.abs(y)) < 0.8,
        "diamond": np.abs(x) + np.abs(y) < 0.9,
        "ball": (radius < 0.72) * np.where(np.abs(x + y) < 0.2, 3, 1),
    }
    return np.asarray(masks.get(shape, radius < 0.62) * lit)
