"""Grids that other programs write: ESRI ASCII, Moving AI maps, pictures and tables of numbers."""

import re
from pathlib import Path

import numpy as np

from alifekit.core.errors import FileError
from alifekit.core.parameters import Rule
from alifekit.core.state import Array
from alifekit.extras import need
from alifekit.io.disk import Where, read_bytes, read_text

Rows = list[tuple[int, list[str]]]  # Each line's number, and its cells.
MAX_BYTES = 20_000_000
_PICTURES = (".png", ".bmp", ".gif", ".jpg", ".jpeg", ".tif", ".tiff", ".pbm", ".pgm")
_ESRI = re.compile(
    r"\s*(n(?:cols|rows)|[xy]ll(?:corner|center)|cellsize|d[xy]|nodata_value)\s+(\S+)\s*$", re.I
)
_MOVING_AI = re.compile(r"\s*type\s+\w+\s+((?:(?:height|width)\s+\d+\s+){2})map\s", re.I)
_OBSTACLES, _OPEN = "@OTW", ".GS"
_MISSING = ("na", "nan", "n/a", "#n/a")


def read_field(path: Where, *, missing: float | None = None) -> Array:
    """Reads a number for each cell, `(height, width)`, as `world.add_field` takes them.

    The file is a table of numbers, an ESRI ASCII grid, or a picture, in which black is 0 and white
    is 1. A table's cells are separated by spaces, commas, semicolons or tabs. Titles above it, and
    empty rows and columns, are ignored.

    Args:
        path: The file.
        missing: What a cell without data gets. By default such a cell is refused.

    Raises:
        FileError: With the line and the cause.
    """
    check_size(path)
    Rule(float, optional=True).check("missing", missing)
    if is_picture(path):
        values = _brightness(path)
    elif (grid := _esri(path, text := read_text(path))) is not None:
        values = grid
    else:
        values = _table(path, text, missing is not None)
    if len(gaps := np.argwhere(np.isnan(values))) and missing is None:
        raise FileError(
            f"{path} has no value in row {gaps[0, 0] + 1}, column {gaps[0, 1] + 1}. Fill it in, or "
            "say what such cells get, as in ak.read_field(path, missing=0), or in a scenario file "
            f'{{ path = "{Path(path).name}", missing = 0 }}.'
        )
    return np.nan_to_num(values, nan=missing or 0, posinf=np.inf, neginf=-np.inf)


def read_mask(path: Where) -> Array | None:
    """The marked cells of a picture, a Moving AI map or an ESRI grid, or None for another file."""
    check_size(path)
    if is_picture(path):
        return _brightness(path) < 0.5
    text = read_text(path)
    if heading := _MOVING_AI.match(text):
        return _moving_ai(path, heading[1], text[heading.end() :])
    if (grid := _esri(path, text)) is None:
        return None
    if len(odd := grid[(grid != 0) & (grid != 1) & ~np.isnan(grid)]):
        raise FileError(
            f"{path} has the value {odd[0]:g}, and a mask has only 0 and 1. Choose the cells, as "
            "in ak.read_field(path) > 0."
        )
    mask: Array = grid == 1
    return mask


def is_picture(path: Where) -> bool:
    return Path(path).suffix.lower() in _PICTURES


def check_size(path: Where) -> None:
    if Path(path).is_file() and Path(path).stat().st_size > MAX_BYTES:
        raise FileError(f"{path} is larger than a map can be: {MAX_BYTES:,} bytes.")


def _brightness(path: Where) -> Array:
    """From 0 for black to 1 for white. What is transparent counts as white."""
    pictures, data = need("imageio.v3", "lab"), read_bytes(path)
    try:
        facts = pictures.improps(data, plugin="pillow", index=0)
        if facts.shape[0] * facts.shape[1] > MAX_BYTES:
            raise FileError(f"{path} has more than the {MAX_BYTES:,} cells that a map can have.")
        if facts.dtype.itemsize > 1:  # Shades of 16 bits, which the conversion below would clip.
            shades: Array = pictures.imread(data, plugin="pillow", index=0).astype(float)
            return shades if facts.dtype.kind == "f" else shades / 65535
        grey, opacity = pictures.imread(data, plugin="pillow", index=0, mode="LA").T / 255
    except (OSError, SyntaxError):
        raise FileError(f"{path} is damaged, or is not a picture.") from None
    return np.asarray(1 - (1 - grey) * opacity).T


def _moving_ai(path: Where, heading: str, body: str) -> Array:
    sides = {name.lower(): int(size) for name, size in re.findall(r"(\w+)\s+(\d+)", heading)}
    rows = body.upper().split()
    if len(rows) != sides.get("height") or {*map(len, rows)} != {sides.get("width")}:
        raise FileError(f"{path} does not have the height and the width that it gives.")
    if odd := {*"".join(rows)} - {*_OBSTACLES, *_OPEN}:
        raise FileError(f"{path}: {min(odd)!r}? Obstacles are {_OBSTACLES}, and the rest {_OPEN}")
    return np.isin(np.array([[*row] for row in rows]), [*_OBSTACLES])


def _esri(path: Where, text: str) -> Array | None:
    """An ESRI ASCII grid with NaN where it has no data, or None if the text is not one."""
    lines = text.strip().splitlines()
    header: dict[str, float] = {}
    while lines and (found := _ESRI.match(lines[0]) or not lines[0].strip()):
        lines.pop(0)
        if isinstance(found, re.Match):
            header[found[1].lower()] = _number(path, len(header) + 1, found[2].replace(",", "."))
    if not {"ncols", "nrows"} <= header.keys():
        return None
    cells = " ".join(lines).replace(",", ".").split()
    width, height = header["ncols"], header["nrows"]
    if len(cells) != width * height or not cells or width % 1 or width < 0:
        raise FileError(f"{path} has {len(cells):,} values, not {width:g} by {height:g}.")
    try:
        values = np.array(cells, float).reshape(-1, int(width))
    except ValueError as error:
        raise FileError(f"{path} has a value that is no number: {error}.") from None
    # The cells often have fewer digits than the header. -9999 is the format's default.
    absent = header.get("nodata_value", -9999)
    return np.where(np.isclose(values, absent, 1e-6 * (abs(absent) > 1e30), 0), np.nan, values)


def _table(path: Where, text: str, has_gaps: bool) -> Array:
    """The numbers in a table, with NaN for an empty cell."""
    lines = [(n, line.replace('"', "")) for n, line in enumerate(text.splitlines(), 1)]
    while lines and not _is_numbers(lines[0][1]):
        lines.pop(0)
    if not lines:
        raise FileError(f"{path} has no row of numbers in it.")
    body = "\n".join(line for _, line in lines)
    if not (separator := next((mark for mark in ";\t|" if mark in body), None)):
        spaced = re.search(r"\d +[-+\d]", body)  # Then any comma is a decimal one.
        separator = "," if "," in body and not spaced else None
    rows = [(n, [cell.strip() for cell in line.split(separator)]) for n, line in lines]
    hollow = [n for n, cells in rows if len(cells) > 1 and not any(cells)]
    rows = _without_numbering(path, [(n, cells) for n, cells in rows if any(cells)])
    columns = sorted({place for _, cells in rows for place, cell in enumerate(cells) if cell})
    empty = [f"line {n}" for n in hollow if rows[0][0] < n < rows[-1][0]]
    empty += [f"column {n + 1}" for n in sorted({*range(columns[0], columns[-1])} - {*columns})]
    if has_gaps and empty:
        raise FileError(
            f"{path}: {empty[0]} is empty. Write NA in it if its cells have no data, or delete it."
        )
    for number, cells in rows:
        if len(cells) <= columns[-1]:
            raise FileError(f"{path}, line {number} has {len(cells)} cells, not {columns[-1] + 1}.")
    return np.array([[_number(path, n, cells[place]) for place in columns] for n, cells in rows])


def _without_numbering(path: Where, rows: Rows) -> Rows:
    """Leaves out the numbers of the columns and the rows, which pandas writes by default."""
    (line, first), rest = rows[0], rows[1:]
    numbers = [*map(str, range(max(len(first), len(rest))))]
    if rest and first == ["", *numbers[: len(first) - 1]]:
        if [cells[0] for _, cells in rest] == numbers[: len(rest)]:
            return [(n, cells[1:]) for n, cells in rest]
    elif len(first) > 2 and rest and rest[0][1] != first == numbers[: len(first)]:
        raise FileError(
            f"{path}, line {line} counts from 0. If that is a header, delete it. If those are "
            "values, write the first as 0.0."
        )
    return rows


def _is_numbers(line: str) -> bool:
    """Whether a line is a row of the table, perhaps with a slip in it, and no title above it."""
    words = re.findall(r"[^\s,;|]+", line)
    numbers = sum(
        bool(re.fullmatch(r"[-+\u2212]?[\d.]+(e[-+]?\d+)?|na|nan", x, re.I)) for x in words
    )
    return 2 * numbers > len(words)


def _number(path: Where, line: int, cell: str) -> float:
    if not cell or cell.lower() in _MISSING:
        return np.nan
    try:
        return float(cell.replace(",", ".").replace("\u2212", "-"))
    except ValueError:
        raise FileError(f"{path}, line {line}: {cell[:20]!r} is not a number.") from None
