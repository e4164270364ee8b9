"""Who descends from whom, streamed to a file in the ALife Data Standards format."""

import csv
from types import TracebackType
from typing import Self

from alifekit.core.errors import FileError
from alifekit.core.observer import Observer
from alifekit.core.population import Creatures
from alifekit.core.world import World
from alifekit.storage.files import Where, check_target

_STANDARD = ("id", "ancestor_list", "origin_time", "destruction_time")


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
        try:
            self._file = check_target(path, overwrite).open("w", encoding="utf-8", newline="")
        except PermissionError as error:
            raise FileError(f"{path} cannot be written: {error.strerror}.") from error
        self._world, self._first_id = world, world.engine.next_id
        self._writer = csv.writer(self._file)
        self._writer.writerow([*_STANDARD, "population", "replica", "generation", "cause"])
        world.observe(self)

    def died(self, creatures: Creatures) -> None:
        self._write(creatures, self._world.engine.clock)

    def close(self) -> None:
        """Writes the rows of the living, and stops recording."""
        if not self._file.closed:
            self._world.engine.observers.remove(self)
            with self._file:
                for population in self._world.populations.values():
                    self._write(population.batch(population.table["id"].argsort()), None)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()

    def _write(self, creatures: Creatures, time: int | None) -> None:
        columns = creatures.id, creatures.birth, creatures.replica, creatures.generation
        rows = zip(
            *(c.tolist() for c in (*columns, creatures.cause, creatures.parents.T)), strict=True
        )
        for identity, birth, replica, generation, cause, parents in rows:
            known = sorted({p for p in parents if p >= 0 and identity >= self._first_id})
            ancestors = f"[{','.join(map(str, known)) or 'none'}]"
            row = identity, ancestors, birth, time, creatures.kind, replica, generation, cause
            self._writer.writerow(row)
