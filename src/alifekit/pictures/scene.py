"""One replica as shapes on a flat page: what every picture of a world is drawn from."""

import math
import re
from collections.abc import Mapping

import attrs
import numpy as np

from alifekit.core.engine import Engine, Kind
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import Plugin, parameter, register
from alifekit.core.parameters import whole_number
from alifekit.core.state import Array
from alifekit.pictures.page import Page

GROUND = "#2b2620"
LINE_COLOURS = {"links": "#5c554b", "borders": "#b9c4bd"}
_OBJECTS = ("#d77fb3", "#5bc8c0", "#e8c547", "#a58bf0", "#e8875b", "#7fb2f0", "#b5d66b")
CLASS_COLOURS = ("#ffd166", "#63d3ff", "#ff7a90", "#7fe0a0", "#b79bff", "#ffa04d", "#f2f2f2")
_CREATURES = ("#ffd98a", "#7fd0ff", "#ff9d9d", "#c9b2ff", "#9df0c0", "#f5f5f5")
# A kind that is named after a colour gets that colour.
_NAMED = {"red": "#e5484d", "blue": "#4c8df6", "green": "#57b860", "yellow": "#f0d24b"}


def check_colour(colour: str | None) -> None:
    """Refuses anything but None and `"#rrggbb"`."""
    if colour is not None and not re.fullmatch(r"#[0-9a-fA-F]{6}", colour):
        raise SetupError(f"Write a colour as '#rrggbb', not {colour!r}.")


@register("look")
@attrs.frozen
class Look(Plugin):
    """How a kind is drawn. Set it as the class attribute `look`, or leave it to chance.

    Args:
        colour: As `"#rrggbb"`.
        shape: An object's shape. Creatures have one of their own, which shows their heading.
        symbol: Its character in `print(world)`.
        by: For creatures, a column of flags or options whose values get a colour each.
    """

    colour: str | None = parameter(None, type=str)
    shape: str = parameter("disc", choices=("disc", "ball", "tuft", "rock", "square", "diamond"))
    symbol: str | None = parameter(None, type=str)
    by: str | None = parameter(None, type=str, kw_only=True)

    def __attrs_post_init__(self) -> None:
        check_colour(self.colour)
        if self.symbol is not None and len(self.symbol) != 1:
            raise SetupError(f"A symbol is one character, not {self.symbol!r}.")


@attrs.frozen(eq=False)
class Group:
    """One kind in a scene. Points are `(2, n)`, with y downwards and a cell 1 across.

    Attributes:
        angles: Where each creature faces, in radians clockwise from the x axis. None for objects.
        by: The column that its `Look` colours it by, if any, and each one's `classes` in that.
    """

    name: str
    colour: str
    shape: str
    symbol: str
    rows: Array
    points: Array
    angles: Array | None
    ids: Array | None
    by: str | None
    classes: Array | None


@attrs.frozen(eq=False)
class Scene:
    """One replica as shapes, from (0, 0) to `size`, and fields, each `(height, width)`."""

    size: tuple[float, float]
    groups: list[Group]
    fields: Mapping[str, Array]
    panels: Mapping[str, tuple[int, int, int, int]]
    lines: Mapping[str, Array]
    labels: Mapping[str, tuple[float, float]]

    def outside(self) -> Array:
        """Which squares of the page lie between panels, `(height, width)`."""
        gaps = np.full([math.ceil(side) for side in self.size[::-1]], bool(self.panels))
        for x, y, width, height in self.panels.values():
            gaps[y : y + height, x : x + width] = False
        return gaps


def page_of(engine: Engine) -> Page:
    """The page on which a world is drawn."""
    return engine.world._page


def scene(engine: Engine, replica: int = 0) -> Scene:
    """Describes one replica as it is now, objects first. It changes and draws nothing."""
    whole_number("replica", replica, 0, engine.replicas - 1)
    page, groups = page_of(engine), list[Group]()
    for kinds, palette in ((engine.objects, _OBJECTS), (engine.populations, _CREATURES)):
        for number, kind in enumerate(kinds.values()):
            taken = {group.colour for group in groups}, {group.symbol for group in groups}
            table = kind.table
            rows = (table["replica"] == replica).nonzero()[0]
            batch = kind.batch() if engine.replicas == 1 else kind.batch(rows)
            angles = page.angles(batch) if kind.mobile else None
            ids = table["id"].take(rows) if kind.mobile else None
            look = _look(kind, palette[number:] + palette, *taken)
            groups.append(
                Group(
                    kind.name, *look, rows, page.points(batch), angles, ids, *_classes(kind, rows)
                )
            )
    fixed = page.panels(), page.lines(), page.labels()
    return Scene(page.size, groups, page.field_images(replica), *fixed)


def _classes(kind: Kind, rows: Array) -> tuple[str | None, Array | None]:
    if (by := getattr(getattr(kind.plugin, "look", None), "by", None)) is None:
        return None, None
    columns = kind.table.columns if kind.mobile else {}
    known = [k for k, x in columns.items() if not x.sizes and (x.options or x.storage.kind == "b")]
    if by not in known:
        raise UnknownNameError(unknown("creature's column of flags or options", by, known))
    return by, kind.table[by].take(rows).astype(np.intp)


def _look(
    kind: Kind, palette: tuple[str, ...], colours: set[str], symbols: set[str]
) -> tuple[str, str, str]:
    """A kind's colour, shape and symbol. Two kinds of one class still get different ones."""
    look = given if isinstance(given := getattr(kind.plugin, "look", None), Look) else Look()
    wishes = (_NAMED.get(kind.name), look.colour, *palette)
    colour = next((wish for wish in wishes if wish and wish not in colours), palette[0])
    letters = (look.symbol, *kind.name.lower(), *kind.name.upper())
    symbol = next((one for one in letters if one and one not in {*symbols, *"v. "}), "?")
    return colour, "creature" if kind.mobile else look.shape, symbol
