"""Who descends from whom, streamed to a file in the ALife Data Standards format."""

import base64
import csv
import io
import math
import os
import re
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from alifekit.core.engine import Population, engine_of, next_multiple
from alifekit.core.errors import FileError, SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import Observer, genome_text
from alifekit.core.parameters import as_names
from alifekit.core.state import Creatures, kind_of
from alifekit.core.world import World
from alifekit.files.disk import Where, as_text, check_target, writing
from alifekit.genetics.evolution.run import Evolution

STANDARD = ("id", "ancestor_list", "origin_time", "destruction_time")
HEADER = (*STANDARD, "population", "replica", "generation", "cause")
GENOME, REGION = "genome", "region"
RECORDED = "recorded_time"  # When a world's row was written, which shows how long the run was.
Row = tuple[Any, ...]
_ROW = re.compile(rb'(\d+),"?\[(.)')  # An id, and the first letter or digit of its ancestors.
_BIRTH = re.compile(rb'\d+,"?\[[^]]*]"?,-?\d+')  # A row's first three cells.
_BUFFER, _SECONDS = 2**25, 3.0  # The bytes, and the time, after which a file is brought up to date.


def _keepable(population: Population) -> dict[str, str]:
    """The columns that fit in a cell, and the traits, by the names that users give."""
    columns = population.table.columns
    plain = (
        k for k in population.columns if not (columns[k].shape or columns[k].storage.hasobject)
    )
    found = {name.removeprefix("trait:"): name for name in plain if name not in HEADER}
    others = [GENOME] * bool(population.founders) + [REGION] * bool(
        engine_of(population).space.regions
    )
    return dict.fromkeys(others, "") | found


def checked(keep: str | Iterable[str], populations: Iterable[Population]) -> tuple[str, ...]:
    """Refuses a name that no population has to keep, and a genome that no file can hold."""
    names, groups = tuple(dict.fromkeys(as_names(keep))), [*populations]
    known = {name: None for group in groups for name in _keepable(group)}
    for name in names:
        if name not in known:
            raise UnknownNameError(unknown("trait or column to keep", name, known))
    for founder in (x for group in groups for x in group.founders[:1] if GENOME in names):
        _packed(founder)
    return names


def _packed(genome: Any) -> str:
    return base64.b64encode(zlib.compress(genome_text(genome).encode())).decode()


def _cells(name: str, creatures: Creatures) -> list[Any]:
    population: Any = kind_of(creatures)
    engine = engine_of(population)
    if name == RECORDED:
        return [engine.clock] * len(creatures)
    if (key := _keepable(population).get(name)) is None:
        return [None] * len(creatures)
    if name == GENOME:
        return [*map(_packed, creatures.genome)]
    if key:
        values, options = getattr(creatures, key), population.table.columns[key].options
    else:
        values, options = engine.space.region_at(creatures.cell), engine.space.regions
    if options:
        return [options[x] if 0 <= x < len(options) else None for x in values.tolist()]
    # By way of text, so that a float32 has no more digits than it holds.
    return [*map(float, values.astype(str))] if values.dtype.kind == "f" else (values + 0).tolist()


def _ancestors(parents: Iterable[int]) -> str:
    """The first parent comes first."""
    return f"[{','.join(str(one) for one in dict.fromkeys(parents) if one >= 0) or 'none'}]"


def rows(
    creatures: Creatures, death: int | None, first_id: int, keep: Sequence[str]
) -> Iterator[Row]:
    """The rows of creatures that died at `death`. Ids below `first_id` have no known ancestors."""
    c = creatures
    columns = [x.tolist() for x in (c.id, c.parents.T, c.birth, c.replica, c.generation, c.cause)]
    columns += [_cells(name, creatures) for name in keep]
    for identity, parents, birth, *rest in zip(*columns, strict=True):
        yield identity, _ancestors(parents * (identity >= first_id)), birth, death, c.kind, *rest


class Lives:
    """The rows of a world's creatures. Those with ids below `first` are the roots."""

    def __init__(self, world: World, keep: str | Iterable[str], first: int | None) -> None:
        self._engine, self._keep = engine_of(world), checked(keep, world.populations.values())
        self._first = self._engine.next_id if first is None else first
        self.header = (*HEADER, RECORDED, *self._keep)

    def died(self, creatures: Creatures) -> Iterator[Row]:
        return rows(creatures, self._engine.clock, self._first, (RECORDED, *self._keep))

    def rows(self, alive: Literal[True]) -> Iterator[Row]:
        for one in self._engine.populations.values():
            yield from rows(one.batch(one.rows_by_id()), None, self._first, (RECORDED, *self._keep))


class Generations:
    """The rows of an evolution's genomes, with generations for times.

    Attributes:
        first: The generation whose genomes are the roots.
    """

    def __init__(self, evolution: Evolution, keep: str | Iterable[str], first: int | None = None):
        self._evolution, self.keep = evolution, checked(keep, evolution.sample_populations())
        if "fitness" in self.keep:
            raise SetupError("An evolution's lineage has its own column named fitness.")
        self.first = max(evolution.generation - 1, 0) if first is None else first
        self.header = (*HEADER, "fitness", *self.keep)
        for pool in evolution.pools.values():
            pool.probes |= {name: partial(_cells, name) for name in self.keep if name != GENOME}

    def rows(self, alive: bool) -> Iterator[Row]:
        """Those of the generation that was tried last, if any was."""
        pools, number = self._evolution.pools, self._evolution.generation - 1
        everyone = sum(len(pool.fitness) for pool in pools.values())
        start, times = number * everyone, (number, None if alive else number + 1)
        for name, pool in pools.items():
            size, found = len(pool.fitness), {**pool.probed}
            if GENOME in self.keep:
                found[GENOME] = [*map(_packed, pool.genomes[:size])]
            kept = [found.get(key, [None] * size) for key in self.keep]
            columns = zip(pool.parents.T.tolist(), pool.fitness.tolist(), *kept, strict=False)
            for row, (parents, *rest) in enumerate(columns):
                ids = [
                    start - everyone + one for one in parents if one >= 0 and number > self.first
                ]
                yield start + row, _ancestors(ids), *times, name, 0, number, "", *rest
            start += size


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

    def __init__(
        self,
        world: World | Evolution,
        path: Where,
        *,
        keep: str | Iterable[str] = (),
        overwrite: bool = False,
    ) -> None:
        keep = self._keep = as_names(keep)
        taken_up = None if overwrite else continued(world, path, keep)
        self._path, self._source = check_target(path, overwrite or bool(taken_up)), world
        self._recorded, self._dead, self._ahead = taken_up or Sequel(
            _recorded(world, keep, None), 0
        )
        self._text = bytearray(b"" if taken_up else _encoded([self._recorded.header]))
        self._due, self._living = 0.0, 0
        with writing(path):
            self._file = self._path.open("r+b" if taken_up else "wb", buffering=0)
        self._commit()
        world.observe(self)

    def died(self, creatures: Creatures) -> None:
        assert isinstance(self._recorded, Lives)
        self._text += _encoded(self._recorded.died(creatures))

    def replacing(self, evolution: Evolution) -> None:
        self._commit_if_due()
        assert isinstance(self._recorded, Generations)
        self._text += _encoded(self._recorded.rows(alive=False))

    def ticked(self, world: World) -> None:
        # Not in `died`, where a full disk would leave the world half changed.
        self._commit_if_due()

    def next_tick_needed(self, world: World) -> int:
        # It hears every few hundredths of a second anyway.
        return next_multiple(world.tick, None) if self._ahead is None else self._ahead

    def saving(self, world: World | Evolution) -> None:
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
            if _time_of(self._source) >= self._ahead:
                if (sequel := continued(self._source, self._path, self._keep)) is None:
                    raise FileError(
                        f"The run has taken another course than the one in {self._path}, which is "
                        "left as it was. Choose another name."
                    )
                self._recorded, self._dead, self._ahead = sequel

    def _commit_if_due(self) -> None:
        self._catch_up()
        if time.monotonic() > self._due or len(self._text) > _BUFFER + self._living:
            self._commit()

    def _commit(self) -> None:
        """Writes the new dead, and the living, over the rows of those who were living before."""
        if self._ahead is not None:
            return
        start, living = time.monotonic(), _encoded(self._recorded.rows(alive=True))
        with writing(self._path):
            self._file.seek(self._dead)
            left = memoryview(self._text + living)
            while left:
                left = left[self._file.write(left) :]
            self._file.truncate()
        self._dead += len(self._text)
        self._living, self._text = len(living), bytearray()
        self._due = max(self._due, start + _SECONDS + 50 * (time.monotonic() - start))


class Sequel(NamedTuple):
    """How a run goes on in a lineage file.

    Attributes:
        recorded: The run's rows from here on.
        end: Where the rows of the dead end.
        ahead: The time that the run must first reach, if the file is further on than it is. A kill
            while a checkpoint is written leaves the file so.
    """

    recorded: Lives | Generations
    end: int
    ahead: int | None = None


def continued(source: World | Evolution, path: Where, keep: str | Iterable[str]) -> Sequel | None:
    """How a run can go on in a file, if that is its own lineage up to now or beyond."""
    if not Path(path).is_file():
        return None
    with writing(path), open(path, "rb") as file:
        if (last := file.readline()) != _encoded([_recorded(source, keep, None).header]):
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
            first, column = min(first_child, next_id := engine_of(source).next_id), len(HEADER)
            is_over = highest == next_id - 1 and cells[3:4] != [""]
        if not (len(cells) > column and cells[column].isdigit()):
            return None
        living = [*(recorded := _recorded(source, keep, int(first))).rows(alive=True)]
        if (written := int(cells[column])) > _time_of(source) > 0:
            births = {_encoded([row[:3]]).rstrip() for row in living}
            file.seek(0)
            births -= {row[0] for row in map(_BIRTH.match, file) if row}
            return Sequel(recorded, 0, written) if living and not births else None
        end = file.seek(max(file.seek(0, os.SEEK_END) - len(tail := _encoded(living)), 0))
        return Sequel(recorded, end) if (living or is_over) and file.read() == tail else None


def _time_of(source: World | Evolution) -> int:
    return source.generation - 1 if isinstance(source, Evolution) else engine_of(source).clock


def kept_in(path: Where) -> list[str] | None:
    """The columns that `keep` added to a lineage file, or None if it is no such file."""
    with writing(path), open(path, "rb") as file:
        names = file.readline(2**16).decode(errors="replace").rstrip("\r\n").split(",")
    return names[len(HEADER) + 1 :] if tuple(names[: len(HEADER)]) == HEADER else None


def _recorded(
    source: World | Evolution, keep: str | Iterable[str], first: int | None
) -> Lives | Generations:
    if isinstance(source, Evolution):
        return Generations(source, keep, first)
    return Lives(source, keep, first)


def _encoded(some: Iterable[Row]) -> bytes:
    csv.writer(text := io.StringIO()).writerows(map(as_text, row) for row in some)
    return text.getvalue().encode()
