"""A lineage as a CSV file that stands alone, and that a resumed run can go on in."""

import csv
import math
import os
import re
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

from alifekit.core.engine import engine_of, next_multiple
from alifekit.core.errors import FileError
from alifekit.core.interfaces import Observer
from alifekit.core.parameters import as_names
from alifekit.core.simulation import Simulation
from alifekit.core.state import Creatures
from alifekit.core.world import World
from alifekit.evolution.run import Evolution
from alifekit.io.disk import Where, check_target, writing
from alifekit.io.tables import csv_text
from alifekit.lab.lineagerows import HEADER, LineageRows, Row, lineage_rows

_ROW = re.compile(rb'(\d+),"?\[(.)')  # An id, and the first letter or digit of its ancestors.
_BIRTH = re.compile(rb'\d+,"?\[[^]]*]"?,-?\d+')  # A row's first three cells.
_BUFFER, _SECONDS = 2**25, 3.0  # The bytes, and the time, after which a file is brought up to date.


class Lineage(Observer):
    """Writes one row for each creature: `with ak.Lineage(world, "tree.csv"): world.run(5000)`.

    The file is whole at each checkpoint or, without any, every few seconds: the rows of the dead,
    and after them those of the living. So memory stays flat, and a kill leaves what
    `ak.read_lineage` can read. Creatures born before the recording began are its roots.

    Args:
        world: The world to watch, or an `Evolution`, whose times are generations.
        path: The CSV file. One that is this very run's so far is continued.
        keep: Further columns: traits by their paths, `"genome"`, and columns or the `"region"` as
            they were at death.
        overwrite: Whether to replace an existing file.
    """

    buffered = True

    def __init__(
        self,
        world: Simulation,
        path: Where,
        *,
        keep: str | Iterable[str] = (),
        overwrite: bool = False,
    ) -> None:
        keep = self._keep = as_names(keep)
        found = None if overwrite else continued(world, path, keep)
        self._path, self._source = check_target(path, overwrite or bool(found)), world
        self._rows, self._dead, self._ahead = found or Continuation(lineage_rows(world, keep), 0)
        self._text = bytearray(b"" if found else _encoded([self._rows.header]))
        self._due, self._living = 0.0, 0
        with writing(path):
            self._file = self._path.open("r+b" if found else "wb", buffering=0)
        self._commit()
        world.observe(self)

    def died(self, creatures: Creatures) -> None:
        self._text += _encoded(self._rows.died(creatures))

    def ticked(self, world: Simulation) -> None:
        self._text += _encoded(self._rows.ticked())
        # Not in `died`, where a full disk would leave the world half changed.
        self._catch_up()
        if time.monotonic() > self._due or len(self._text) > _BUFFER + self._living:
            self._commit()

    def next_tick_needed(self, world: World) -> int:
        # Compiled code returns every few hundredths of a second anyway.
        return next_multiple(world.tick, None) if self._ahead is None else self._ahead

    def saving(self, world: Simulation) -> None:
        self._text += _encoded(self._rows.ticked())  # It may not have had `ticked` yet.
        self._catch_up()
        self._commit()
        self._due = math.inf  # So that the file stays at a checkpoint, and can go on from there.

    def close(self) -> None:
        """Brings the file up to date, and stops recording."""
        if not self._file.closed:
            self._source.unobserve(self)
            with self._file:
                self._commit()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def _catch_up(self) -> None:
        """Leaves a file that is ahead as it is, until the run has got to its end."""
        if self._ahead is not None:
            self._text.clear()
            if self._rows.time >= self._ahead:
                if (found := continued(self._source, self._path, self._keep)) is None:
                    raise FileError(
                        f"The run has taken another course than the one in {self._path}, which is "
                        "left as it was. Choose another name."
                    )
                self._rows, self._dead, self._ahead = found

    def _commit(self) -> None:
        """Writes the new dead, and the living, over the rows of those who were living before."""
        if self._ahead is not None:
            return
        start, living = time.monotonic(), _encoded(self._rows.living())
        with writing(self._path):
            self._file.seek(self._dead)
            left = memoryview(self._text + living)
            while left:
                left = left[self._file.write(left) :]
            self._file.truncate()
        self._dead += len(self._text)
        self._living, self._text = len(living), bytearray()
        self._due = max(self._due, start + _SECONDS + 50 * (time.monotonic() - start))


class Continuation(NamedTuple):
    """How a run goes on in a lineage file.

    Attributes:
        rows: The run's rows from here on.
        end: Where the rows of the dead end.
        ahead: The time that the run must first reach, if the file is further on than it is. A kill
            while a checkpoint is written leaves the file so.
    """

    rows: LineageRows
    end: int
    ahead: int | None = None


def continued(source: Simulation, path: Where, keep: str | Iterable[str]) -> Continuation | None:
    """How a run can go on in a file, if that is its own lineage up to now or beyond."""
    if not Path(path).is_file():
        return None
    with writing(path), open(path, "rb") as file:
        if (last := file.readline()) != _encoded([lineage_rows(source, keep).header]):
            return None
        lowest, highest, first_child = math.inf, -1, math.inf
        for last in file:
            if row := _ROW.match(last):
                lowest, highest = min(lowest, identity := int(row[1])), max(highest, identity)
                first_child = first_child if row[2] == b"n" else min(first_child, identity)
        cells = next(csv.reader([last.decode(errors="replace")]), [])
        if isinstance(source, Evolution):
            size = sum(pool.settings.size for pool in source.pools.values())
            first, column, is_over = min(lowest, highest + 1) // size, 2, False
        else:
            assert isinstance(source, World)
            first, column = min(first_child, next_id := engine_of(source).next_id), len(HEADER)
            is_over = highest == next_id - 1 and cells[3:4] != [""]
        if not (len(cells) > column and cells[column].isdigit()):
            return None
        living = [*(rows := lineage_rows(source, keep, int(first))).living()]
        if (written := int(cells[column])) > rows.time > 0:
            births = {_encoded([row[:3]]).rstrip() for row in living}
            file.seek(0)
            births -= {row[0] for row in map(_BIRTH.match, file) if row}
            return Continuation(rows, 0, written) if living and not births else None
        end = file.seek(max(file.seek(0, os.SEEK_END) - len(tail := _encoded(living)), 0))
        return Continuation(rows, end) if (living or is_over) and file.read() == tail else None


def kept_in(path: Where) -> list[str] | None:
    """The columns that `keep` added to a lineage file, or None if it is no such file."""
    with writing(path), open(path, "rb") as file:
        names = file.readline(2**16).decode(errors="replace").rstrip("\r\n").split(",")
    return names[len(HEADER) + 1 :] if tuple(names[: len(HEADER)]) == HEADER else None


def _encoded(rows: Iterable[Row]) -> bytes:
    return csv_text(rows, nan="nan").encode()
