"""Reading a lineage in the ALife Data Standards format."""

import csv
import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np

from alifekit.core.errors import FileError, UnknownNameError, unknown
from alifekit.core.state import Array, object_array
from alifekit.io.disk import Where, read_text
from alifekit.lab.ancestry import Ancestry
from alifekit.lab.lineagerows import RECORDED, STANDARD

_DECIMAL_COMMA = re.compile(r"\s*-?\d+,\d+(e[-+]?\d+)?\s*", re.I)

_HEADING = re.compile(
    r"^.*?([,;\t]) *\"?ancestor_list\b|^\W*ancestor_list\"? *([,;\t])", re.I | re.M
)
_ANCESTORS = re.compile(r"\[\W*?(?:none\W*|(\d+)\W*?(?:,\W*?(\d+)\W*)?)?\]", re.I)


def read_lineage(
    path: Where, *, replica: int | None = None, population: str | None = None
) -> Ancestry:
    """Reads what `ak.Lineage` or `--lineage` wrote, or any phylogeny in the ALife standard.

    Where a file has no `origin_time`, time counts the generations from the roots. Where it has no
    `destruction_time`, those without children count as living, and the others end at the birth of
    their last.

    Args:
        path: The file, or a results folder that holds it.
        replica: Only those of this replica.
        population: Only those of this population.

    Raises:
        FileError: With the line and the cause.
    """
    ancestry = _read(Path(path) / "lineage.csv" if Path(path).is_dir() else path)
    for name, wanted in {"replica": replica, "population": population}.items():
        if wanted is not None:
            if not (mask := ancestry[name].astype(str) == str(wanted)).any():
                known = np.unique(ancestry[name]).astype(str).tolist()
                raise UnknownNameError(unknown(name, wanted, known))
            ancestry = ancestry.only(mask)
    return ancestry


def _read(path: Where) -> Ancestry:
    names, *rows = _rows(path)
    if not rows:
        raise FileError(f"{path} has no rows.")
    table = dict(zip(names, zip(*rows, strict=True), strict=True))
    ids, parents = np.array(table.pop("id")), np.array(table.pop("ancestor_list")).T
    distinct, times = np.unique(ids, return_counts=True)
    if len(distinct) < len(ids):
        raise FileError(f"{path} has the id {distinct[times.argmax()]} more than once.")
    by_id = ids.argsort()
    found = by_id.take(ids.searchsorted(parents, sorter=by_id), mode="clip")
    if (lost := (parents >= 0) & (ids[found] != parents)).any():
        raise FileError(f"{path} has no row for the parent {parents[lost][0]}.")
    found[parents < 0] = -1
    dated = "origin_time" in table
    births = np.array(table.pop("origin_time")) if dated else _generations(path, ids, found)
    if (late := (found >= 0) & (births[found] > births)).any():
        raise FileError(f"In {path}, {parents[late][0]} is not born before its own child.")
    order = np.lexsort((ids, parents[0] >= 0, births))
    if ((found >= 0) & (order.argsort()[found] >= order.argsort())).any():  # Equal times.
        order = np.lexsort((ids, _generations(path, ids, found), births))
    if "destruction_time" in table:
        deaths = np.array(table.pop("destruction_time"))
    else:
        deaths = np.full(len(ids), -np.inf)
        np.maximum.at(deaths, found[found >= 0], np.broadcast_to(births, found.shape)[found >= 0])
        deaths[deaths == -np.inf] = np.inf
    ids, found = ids[order], np.append(order.argsort(), -1)[found[:, order]]
    columns = {name: _column(cells)[order] for name, cells in table.items() if name}
    if (recorded := columns.get(RECORDED, births)).dtype.hasobject:
        raise FileError(f"In {path}, {RECORDED} must be numbers.")
    end = (times := np.concatenate([births, deaths, recorded]))[np.isfinite(times)].max()
    return Ancestry(ids, found, births[order], deaths[order], columns, float(end))


def _generations(path: Where, ids: Array, parents: Array) -> Array:
    """Each one's longest line of descent from a root, given the rows of its parents."""
    sides, depths = parents.T.tolist(), [0.0] * len(ids) + [-1.0]
    try:
        for row in TopologicalSorter(dict(enumerate(sides))).static_order():
            if row >= 0:
                depths[row] = 1 + max(depths[parent] for parent in sides[row])
    except CycleError as error:
        raise FileError(f"In {path}, {ids[error.args[1][0]]} is its own ancestor.") from None
    return np.array(depths[:-1])


def _rows(path: Where) -> Iterator[list[Any]]:
    """The header, and then each row with its standard cells converted."""
    text = read_text(path)
    if not (heading := _HEADING.search(text)):
        raise FileError(f"{path} is not a lineage: it has no column named ancestor_list.")
    above = text.count("\n", 0, heading.start())
    lines = csv.reader(text[heading.start() :].splitlines(), delimiter=heading[1] or heading[2])
    limit = csv.field_size_limit(2**31 - 1)  # A genome can be long.
    try:
        names = [
            x.strip().lower() if x.strip().lower() in STANDARD else x.strip() for x in next(lines)
        ]
        if "id" not in names:
            raise FileError(f"{path} has no column named id.")
        yield names
        converters: Any = zip(STANDARD, (_id, _parents, _birth, _death), strict=True)
        places = [(names.index(name), convert) for name, convert in converters if name in names]
        for row in (cells for cells in lines if "".join(cells).strip()):
            where = f"{path}, line {above + lines.line_num}"
            if len(row) != len(names):
                raise FileError(f"{where} has {len(row)} cells, and the header {len(names)}.")
            if lines.dialect.delimiter != ",":
                row = [x.replace(",", ".") if _DECIMAL_COMMA.fullmatch(x) else x for x in row]
            for index, convert in places:
                try:
                    row[index] = convert(row[index].strip())
                except (ValueError, OverflowError):
                    raise FileError(
                        f"{where}: {names[index]} cannot be {row[index][:40]!r}."
                    ) from None
            yield row
    finally:
        csv.field_size_limit(limit)


def _id(cell: str) -> int:
    if not 0 <= (identity := int(cell.removesuffix(".0"))) < 2**62:
        raise ValueError
    return identity


def _parents(cell: str) -> tuple[int, int]:
    if not (found := _ANCESTORS.fullmatch(cell)):
        raise ValueError
    return _id(found[1]) if found[1] else -1, _id(found[2]) if found[2] else -1


def _birth(cell: str) -> float:
    if not np.isfinite(time := float(cell)):
        raise ValueError
    return time


def _death(cell: str) -> float:
    return float("inf") if cell.lower() in ("", "nan", "inf", "none", "na") else _birth(cell)


def _column(cells: tuple[str, ...]) -> Array:
    """Whole numbers if it can be, or else numbers with NaN for a blank, or else text."""
    for kind in (int, float) if any(cells) else ():
        try:
            return np.array([kind(cell or "nan") for cell in cells], kind)
        except (ValueError, OverflowError):
            continue
    return object_array(cells)
