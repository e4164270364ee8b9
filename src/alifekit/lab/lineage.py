"""Who descends from whom, streamed to a file in the ALife Data Standards format."""

import base64
import csv
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, Self

from alifekit.core.engine import Population, engine_of, next_multiple
from alifekit.core.errors import SetupError, UnknownNameError, unknown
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
    creatures: Creatures, time: int | None, first_id: int, keep: Sequence[str]
) -> Iterator[Row]:
    """The rows of creatures that died at `time`. Ids below `first_id` have no known ancestors."""
    c = creatures
    columns = [x.tolist() for x in (c.id, c.parents.T, c.birth, c.replica, c.generation, c.cause)]
    columns += [_cells(name, creatures) for name in keep]
    for identity, parents, birth, *rest in zip(*columns, strict=True):
        yield identity, _ancestors(parents * (identity >= first_id)), birth, time, c.kind, *rest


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

    A row is written at death, and those of the living on `close`, so memory stays flat. Creatures
    born before the recording began are its roots, so that every ancestor is in the file.
    `ak.read_lineage` reads it back.

    Args:
        world: The world to watch, or an `Evolution`, whose times are generations.
        path: The CSV file.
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
        self._path, self._source = check_target(path, overwrite), world
        self._rows: list[Row]
        if isinstance(world, Evolution):
            self._generations = Generations(world, keep)
            self._rows = [self._generations.header]
        else:
            self._keep = RECORDED, *checked(keep, world.populations.values())
            self._engine = engine_of(world)
            self._first_id, self._rows = self._engine.next_id, [(*HEADER, *self._keep)]
        with writing(path):
            self._file = self._path.open("w", encoding="utf-8", newline="")
        world.observe(self)

    def died(self, creatures: Creatures) -> None:
        self._rows += rows(creatures, self._engine.clock, self._first_id, self._keep)

    def replacing(self, evolution: Evolution) -> None:
        self._write()
        self._rows += self._generations.rows(alive=False)

    def ticked(self, world: World) -> None:
        self._write()  # Not in `died`, where a full disk would leave the world half changed.

    def next_tick_needed(self, world: World) -> int:
        return next_multiple(world.tick, None)  # A tick with a death is never skipped.

    def saving(self, world: World | Evolution) -> None:
        self._write()
        with writing(self._path):
            self._file.flush()

    def close(self) -> None:
        """Writes the rows of the living, and stops recording."""
        if not self._file.closed:
            self._source.unobserve(self)
            if isinstance(self._source, Evolution):
                self._rows += self._generations.rows(alive=True)
            else:
                for one in self._source.populations.values():
                    self._rows += rows(
                        one.batch(one.rows_by_id()), None, self._first_id, self._keep
                    )
            with writing(self._path), self._file:
                self._write()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def _write(self) -> None:
        if self._rows:
            waiting, self._rows = self._rows, []
            with writing(self._path):
                csv.writer(self._file).writerows(map(as_text, row) for row in waiting)
