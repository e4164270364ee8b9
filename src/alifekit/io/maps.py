"""Maps that people draw in a text editor or a spreadsheet."""

import csv
import re

import numpy as np

from alifekit.core.errors import FileError
from alifekit.core.state import Array
from alifekit.io.disk import Where, read_text
from alifekit.io.rasters import MAX_BYTES, read_mask

_MARKED, _START = set("#xX*1"), set("Ss")
_BARE = set(".0") | _START
_SIZE = re.compile(r"\s*([1-9]\d{0,7})\s*[\sxX,;]\s*([1-9]\d{0,7})[\s,;]*")
_DECIMAL = re.compile(r"(?<!\S)([01])(?:[.,]0+)?(?:[eE]\+00)?(?!\S)")
_KEY = "Use # x * or 1 for a marked cell, and . or 0 for a bare one"

Row = tuple[int, list[str]]  # A line's number, and its cells. An empty one is "".


def read_map(path: Where) -> Array:
    """Reads a picture of marked and bare cells, as booleans `(height, width)`.

    A marked cell is `#`, `x`, `*` or `1`, and a bare one is `.` or `0`. Each line is a row, with
    nothing between the cells, or spaces, commas, semicolons or tabs. Titles above the map and empty
    rows and columns around or within it are ignored. If no cell is `.` or `0`, the empty ones are
    the bare cells, and all count.

    A first line may give the width and the height, as the published ant trails do. Under it, blanks
    are bare cells, and short or missing rows are filled with them. An `S` is a bare cell too: see
    `read_start`.

    It also reads a Moving AI map, whose obstacles are marked; an ESRI ASCII grid of 0 and 1, in
    which a cell without data is bare; and a picture, whose dark pixels are marked.

    Raises:
        FileError: With the line and the cause.
    """
    return np.isin(_table(path), [*_MARKED])


def read_start(path: Where) -> tuple[int, int] | None:
    """The x and y of the `S` on a map, if it has one."""
    starts = np.argwhere(np.isin(_table(path), [*_START]))
    return (int(starts[0, 1]), int(starts[0, 0])) if len(starts) else None


def _table(path: Where) -> Array:
    if (mask := read_mask(path)) is not None:
        return np.where(mask, "#", ".")
    lines = list(enumerate(read_text(path).splitlines(), 1))
    title = ""
    while lines and (not lines[0][1] or _is_title(lines[0][1])):
        title = lines.pop(0)[1]
    size = _SIZE.fullmatch(lines[0][1]) if len(lines) > 1 else None
    shape = (int(size[1]), int(size[2])) if size and max(map(int, size.groups())) > 1 else None
    if size and size[0].strip() in {line.strip() for _, line in lines[1:]} | {"1x1", "1X1"}:
        shape = None  # A row like the others.
    rows = _cells(path, lines[1:], shape[0]) if shape else _cells(path, lines, None)
    if len(set(title.strip())) == 1:
        raise FileError(f"{path}, line {lines[0][0] - 1 if lines else 1}: {title[0]!r}? {_KEY}.")
    for line, cells in rows:
        if odd := set(cells) - _MARKED - _BARE - {""}:
            column = min(map(cells.index, odd))
            raise FileError(
                f"{path}, line {line}, cell {column + 1}: {cells[column][:20]!r}? {_KEY}."
            )
    if not any(any(cells) for _, cells in rows):
        raise FileError(f"{path} has no map in it. {_KEY}.")
    if len(starts := [line for line, cells in rows for cell in cells if cell in _START]) > 1:
        raise FileError(f"{path}, line {starts[1]}: a second 'S'. A map has only one start.")
    if shape:
        return _sized(path, rows, *shape)
    drawn = any((_BARE - _START).intersection(cells) for _, cells in rows)
    return np.array(_trimmed(path, rows) if drawn else _padded(path, rows))


def _is_title(line: str) -> bool:
    """Whether a line is mostly words, so that it cannot be a row with a slip in it."""
    words, symbols = re.findall(r"[^\s,;|\"]+", line), _MARKED | _BARE
    drawn = sum(len(word) for word in words if symbols.issuperset(word))
    letters = sum(char.isalpha() and char not in _MARKED for char in line)
    symbols -= _START
    if len(words) <= 3 and re.match(r'[\s"]*[^\W\d]{4}', line) and letters >= 4:
        return True  # A word with a value or two, as in `scale 100`.
    return letters >= 3 and drawn < 3 and letters > sum(char in symbols for char in line)


def _cells(path: Where, lines: list[tuple[int, str]], width: int | None) -> list[Row]:
    if all(re.search(r"\d\s+\d", line) for _, line in lines if line.strip()):
        lines = [(number, _DECIMAL.sub(r"\1", line)) for number, line in lines]
    text = "\n".join(line for _, line in lines)
    if not (separator := next((mark for mark in ";\t|," if mark in text), None)):
        words = text.split()
        spaced = all(len(word) == 1 for word in words) and bool({".", "0", "1"} & {*words})
        # Under a size line, blanks are cells wherever the rows fit that way and are not all drawn.
        if width and all(len(line.rstrip()) <= width for _, line in lines):
            spaced = spaced and all(len(line.split()) in (0, width) for _, line in lines)
        if spaced:
            return [(number, line.split()) for number, line in lines]
        return [(number, [char.strip() for char in line]) for number, line in lines]
    rows = []
    for number, line in lines:
        try:
            (cells,) = csv.reader([line], delimiter=separator, skipinitialspace=True)
        except csv.Error as error:
            raise FileError(f"{path}, line {number}: {error}.") from None
        rows.append((number, [_DECIMAL.sub(r"\1", cell.strip()) for cell in cells]))
    return rows


def _trimmed(path: Where, rows: list[Row]) -> list[list[str]]:
    """The rows of a map whose bare cells are drawn, so that a gap in it is a slip."""
    rows = [(line, cells) for line, cells in rows if any(cells)]
    filled = [[column for column, cell in enumerate(cells) if cell] for _, cells in rows]
    for (line, cells), columns in zip(rows, filled, strict=True):
        if columns != filled[0]:
            column = min(set(columns) ^ set(filled[0])) + 1
            both = [one[column - 1 : column] for one in (cells, rows[0][1])]
            shown = [repr(one[0] or " ") if one else "nothing" for one in both]
            raise FileError(
                f"{path}, line {line} has {len(columns)} cells and line {rows[0][0]} has "
                f"{len(filled[0])}: they differ at cell {column}, {shown[0]} against {shown[1]}. "
                "Fill in every cell of the map, or put its width and height on a first line."
            )
    return [[*filter(None, cells)] for _, cells in rows]


def _sized(path: Where, rows: list[Row], width: int, height: int) -> Array:
    """The rows under a size line."""
    if width * height > MAX_BYTES:
        raise FileError(f"{path} asks for {width:,} by {height:,}: over {MAX_BYTES:,} cells.")
    drawn = [(line, [*filter(None, cells)]) for line, cells in rows if any(cells)]
    if {(len(drawn), len(cells)) for _, cells in drawn} in ({(height, width)}, {(width, height)}):
        return np.array([cells for _, cells in drawn])  # All cells are there, so gaps mean nothing.
    table = np.full((height, width), ".")
    for y, (line, cells) in enumerate(rows):
        for x, cell in enumerate(cells):
            if cell and (x >= width or y >= height):
                raise FileError(
                    f"{path}, line {line}, cell {x + 1}: {cell!r} lies outside the {width} wide "
                    f"and {height} high that the size line gives."
                )
            if cell:
                table[y, x] = cell
    return table


def _padded(path: Where, rows: list[Row]) -> list[list[str]]:
    """The rows of a map whose bare cells are empty, so that only its lines can show its size."""
    while not rows[-1][1]:
        rows.pop()
    width = max(len(cells) for _, cells in rows)
    for line, cells in rows:
        if len(cells) != width:
            raise FileError(
                f"{path}, line {line} has {len(cells)} cells, not {width}, so the size of the map "
                "is unclear. Draw the bare cells too, with . or 0, or put its width and height on "
                "a first line."
            )
    return [cells for _, cells in rows]
