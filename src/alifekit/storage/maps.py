"""Maps that people draw in a text editor or a spreadsheet."""

import csv
import re
from pathlib import Path

import numpy as np

from alifekit.core.arrays import Array
from alifekit.core.errors import FileError
from alifekit.core.files import Where, read_text

MAX_BYTES = 20_000_000
_MARKED, _BARE = set("#xX*1"), set(".0")
_DECIMAL = re.compile(r"(?<!\S)([01])(?:[.,]0+)?(?:[eE]\+00)?(?!\S)")
_KEY = "Use # x * or 1 for a marked cell, and . or 0 for a bare one"

Row = tuple[int, list[str]]  # A line's number, and its cells. An empty one is "".


def read_map(path: Where) -> Array:
    """Reads a picture of marked and bare cells, as booleans `(height, width)`.

    A marked cell is `#`, `x`, `*` or `1`, and a bare one is `.` or `0`. Each line is a row, with
    nothing between the cells, or spaces, commas, semicolons or tabs. Titles above the map and empty
    rows and columns around or within it are ignored. If no cell is `.` or `0`, the empty ones are
    the bare cells, and all count.

    Raises:
        FileError: With the line and the cause.
    """
    if Path(path).is_file() and Path(path).stat().st_size > MAX_BYTES:
        raise FileError(f"{path} is larger than a map can be: {MAX_BYTES:,} bytes.")
    lines = list(enumerate(read_text(path).splitlines(), 1))
    title = ""
    while lines and (not lines[0][1] or _is_title(lines[0][1])):
        title = lines.pop(0)[1]
    rows = _cells(path, lines)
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
    drawn = any(_BARE.intersection(cells) for _, cells in rows)
    table = _trimmed(path, rows) if drawn else _padded(path, rows)
    return np.array([[cell in _MARKED for cell in cells] for cells in table])


def _is_title(line: str) -> bool:
    """Whether a line is mostly words, so that it cannot be a row with a slip in it."""
    words, symbols = re.findall(r"[^\s,;|\"]+", line), _MARKED | _BARE
    drawn = sum(len(word) for word in words if symbols.issuperset(word))
    letters = sum(char.isalpha() and char not in _MARKED for char in line)
    return letters >= 3 and drawn < 3 and letters > sum(char in symbols for char in line)


def _cells(path: Where, lines: list[tuple[int, str]]) -> list[Row]:
    if all(re.search(r"\d\s+\d", line) for _, line in lines if line.strip()):
        lines = [(number, _DECIMAL.sub(r"\1", line)) for number, line in lines]
    text = "\n".join(line for _, line in lines)
    if not (separator := next((mark for mark in ";\t|," if mark in text), None)):
        words = text.split()
        if all(len(word) == 1 for word in words) and {".", "0", "1"} & {*words}:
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
    for (line, _), columns in zip(rows, filled, strict=True):
        if columns != filled[0]:
            column = min(set(columns) ^ set(filled[0])) + 1
            raise FileError(
                f"{path}, line {line} has {len(columns)} cells and line {rows[0][0]} has "
                f"{len(filled[0])}: they differ at cell {column}. Fill in every cell of the map."
            )
    return [[*filter(None, cells)] for _, cells in rows]


def _padded(path: Where, rows: list[Row]) -> list[list[str]]:
    """The rows of a map whose bare cells are empty, so that only its lines can show its size."""
    while not rows[-1][1]:
        rows.pop()
    width = max(len(cells) for _, cells in rows)
    for line, cells in rows:
        if len(cells) != width:
            raise FileError(
                f"{path}, line {line} has {len(cells)} cells, not {width}, so the size of the map "
                "is unclear. Draw the bare cells too, with . or 0."
            )
    return [cells for _, cells in rows]
