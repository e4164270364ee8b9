"""Who descends from whom, streamed to a file in the ALife Data Standards format."""

import csv
from collections.abc import Iterator
from typing import Any, Self

from alifekit.core.engine import engine_of, next_multiple
from alifekit.core.interfaces import Observer
from alifekit.core.state import Creatures
from alifekit.core.world import World
from alifekit.files.disk import Where, check_target, writing

_STANDARD = ("id", "ancestor_list", "origin_time", "destruction_time")
HEADER = (*_STANDARD, "population", "replica", "generation", "cause")


def rows(creatures: Creatures, time: int | None, first_id: int) -> Iterator[tuple[Any, ...]]:
    """The rows of creatures that died at `time`. Ids below `first_id` have no known ancestors."""
    c = creatures
    columns = c.id, c.birth, c.replica, c.generation, c.cause, c.parents.T
    for identity, birth, *rest, parents in zip(*(x.tolist() for x in columns), strict=True):
        known = sorted({parent for parent in parents if parent >= 0 and identity >= first_id})
        yield identity, f"[{','.join(map(str, known)) or 'none'}]", birth, time, c.kind, *rest


class Lineage(Observer):
    """Writes one row for each creature: `with ak.Lineage(world, "tree.csv"): world.run(5000)`.

    A row is written at death, and those of the living on `close`, so memory stays flat. Creatures
    born before the recording began are its roots, so that every ancestor is in the file.

    Args:
        world: The world to watch.
        path: The CSV file.
        overwrite: Whether to replace an existing file.
    """

    def __init__(self, world: World, path: Where, *, overwrite: bool = False) -> None:
        self._path = check_target(path, overwrite)
        with writing(path):
            self._file = self._path.open("w", encoding="utf-8", newline="")
        self._world, self._first_id = world, engine_of(world).next_id
        self._rows: list[tuple[Any, ...]] = [HEADER]
        world.observe(self)

    def died(self, creatures: Creatures) -> None:
        self._rows += rows(creatures, engine_of(self._world).clock, self._first_id)

    def ticked(self, world: World) -> None:
        # Not in `died`, where a full disk would leave the world half changed.
        if self._rows:
            waiting, self._rows = self._rows, []
            with writing(self._path):
                csv.writer(self._file).writerows(waiting)

    def next_tick_needed(self, world: World) -> int:
        return next_multiple(world.tick, None)  # A tick with a death is never skipped.

    def saving(self, world: World) -> None:
        self.ticked(world)
        with writing(self._path):
            self._file.flush()

    def close(self) -> None:
        """Writes the rows of the living, and stops recording."""
        if not self._file.closed:
            self._world.unobserve(self)
            for group in self._world.populations.values():
                self._rows += rows(group.batch(group.rows_by_id()), None, self._first_id)
            with writing(self._path), self._file:
                self.ticked(self._world)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()
