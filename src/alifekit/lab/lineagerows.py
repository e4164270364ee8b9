"""The rows of a lineage in the ALife Data Standards format, for a world or an evolution."""

import base64
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from alifekit.core.engine import Population, engine_of
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import Observer, genome_text
from alifekit.core.parameters import as_names
from alifekit.core.simulation import Simulation
from alifekit.core.state import Creatures, kind_of
from alifekit.core.world import World
from alifekit.evolution.run import Evolution

STANDARD = ("id", "ancestor_list", "origin_time", "destruction_time")
HEADER = (*STANDARD, "population", "replica", "generation", "cause")
GENOME, REGION = "genome", "region"
RECORDED = "recorded_time"  # When a world's row was written, which shows how long the run was.
Row = tuple[Any, ...]


class LineageRows(ABC):
    """Gives each individual's row when it dies, and the rows of the living on request.

    Attributes:
        header: The names of the columns.
        keep: Those that the user has asked for.
        first: The first id, or an evolution's first generation, that is not older than the lineage.
    """

    header: tuple[str, ...]
    keep: tuple[str, ...]
    first: int

    @property
    @abstractmethod
    def time(self) -> int:
        """The time that a birth would have now."""

    @abstractmethod
    def living(self) -> Iterable[Row]:
        """The rows of the living, which have no time of death."""

    def died(self, creatures: Creatures) -> Iterable[Row]:
        """The rows of some creatures that are dying."""
        return ()

    def ticked(self) -> Iterable[Row]:
        """The rows of those whom a new generation has replaced since the last call."""
        return ()


def lineage_rows(
    source: Simulation, keep: str | Iterable[str], first: int | None = None, timed: bool = True
) -> LineageRows:
    """Begins a lineage now, or goes on with one from `first`. `timed` adds a world's `RECORDED`."""
    if isinstance(source, Evolution):
        return _Genomes(source, keep, first)
    assert isinstance(source, World)
    return _Creatures(source, keep, first, timed)


class _Creatures(LineageRows):
    def __init__(self, world: World, keep: str | Iterable[str], first: int | None, timed: bool):
        self._engine, self.keep = engine_of(world), _checked(keep, world.populations.values())
        self.first = self._engine.next_id if first is None else first
        self.header = (*HEADER, *[RECORDED] * timed, *self.keep)

    @property
    def time(self) -> int:
        return self._engine.clock

    def living(self) -> Iterator[Row]:
        for population in self._engine.populations.values():
            yield from self._rows(population.batch(population.rows_by_id()), False)

    def died(self, creatures: Creatures) -> Iterator[Row]:
        return self._rows(creatures, True)

    def _rows(self, creatures: Creatures, are_dead: bool) -> Iterator[Row]:
        c, kind = creatures, creatures.kind
        deaths = Observer.time_of(c).tolist() if are_dead else [None] * len(c)
        fixed = c.id, c.parents.T, c.birth, c.replica, c.generation, c.cause
        columns = [column.tolist() for column in fixed]
        columns += [_cells(name, creatures) for name in self.header[len(HEADER) :]]
        for death, identity, parents, birth, *rest in zip(deaths, *columns, strict=True):
            ancestors = _ancestors(parents * (identity >= self.first))
            yield identity, ancestors, birth, death, kind, *rest


class _Genomes(LineageRows):
    """Its times are generations, and its living are the generation that was tried last."""

    def __init__(self, evolution: Evolution, keep: str | Iterable[str], first: int | None) -> None:
        self._evolution = evolution
        self.keep = _checked(keep, evolution.sample_populations() if keep else ())
        if "fitness" in self.keep:
            raise SetupError("An evolution's lineage has its own column named fitness.")
        self.first = max(self.time, 0) if first is None else first
        self.header = (*HEADER, "fitness", *self.keep)
        for pool in evolution.pools.values():
            pool.probes |= {name: partial(_cells, name) for name in self.keep if name != GENOME}
        self._living, self._time = [*self._rows()], self.time

    @property
    def time(self) -> int:
        return self._evolution.generation - 1

    def living(self) -> list[Row]:
        return self._living

    def ticked(self) -> list[Row]:
        if self._time == self.time:
            return []
        dead, self._living, self._time = self._living, [*self._rows()], self.time
        return [(*row[:3], self.time, *row[4:]) for row in dead]

    def _rows(self) -> Iterator[Row]:
        pools, number = self._evolution.pools, self.time
        everyone = sum(len(pool.fitness) for pool in pools.values())
        start = number * everyone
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
                yield start + row, _ancestors(ids), number, None, name, 0, number, "", *rest
            start += size


def _keepable(population: Population) -> dict[str, str]:
    """The columns that fit in a cell, and the traits, by the names that users give."""
    columns = population.table.columns
    plain = (
        k
        for k in population.columns
        if k in columns and not (columns[k].shape or columns[k].storage.hasobject)
    )
    found = {name.removeprefix("trait:"): name for name in plain if name not in HEADER}
    others = [GENOME] * bool(population.founders) + [REGION] * bool(
        engine_of(population).space.regions
    )
    return dict.fromkeys(others, "") | found


def _checked(keep: str | Iterable[str], populations: Iterable[Population]) -> tuple[str, ...]:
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
        return Observer.time_of(creatures).tolist()  # type: ignore[no-any-return]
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
