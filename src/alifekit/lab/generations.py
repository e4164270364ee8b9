"""The results folder of an `evolve` run."""

import csv
import io
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

from alifekit.core.errors import ExistsError, FileError, SetupError
from alifekit.core.interfaces import describes, genome_text, to_plain
from alifekit.files.disk import Where, write_text
from alifekit.files.jsontext import dumps
from alifekit.files.versions import header, software
from alifekit.genetics.evolution.run import Evolution
from alifekit.lab.lineage import Generations
from alifekit.lab.results import BEST, FILES, FITNESS, RUN, SUMMARY, Results, best_of, files_in
from alifekit.lab.streams import Streams
from alifekit.storage.folders import Folder, holds


def _identity(evolution: Evolution) -> dict[str, Any]:
    settings = evolution.arguments()
    given = {"seed": evolution.seed, "scenario": evolution.scenario, "evolution": settings}
    identity: dict[str, Any] = to_plain(given, lenient=True)
    return identity


def is_of(evolution: Evolution, where: Where) -> bool:
    """Whether a folder holds some part of this very run."""
    run = Results(where).run if (Path(where) / RUN).exists() else {}
    return all(describes(run.get(key), value) for key, value in _identity(evolution).items())


class GenerationLog:
    """Holds a folder, and writes each generation's fitness, the best genome and the summary.

    Args:
        evolution: The run.
        where: The folder.
        resume: Whether to go on with this run's own results there.
        overwrite: Or else, whether to replace what is there.
        keep: If it is to write `lineage.csv` too, what that keeps. A resumed one goes on as it was.
    """

    def __init__(
        self,
        evolution: Evolution,
        where: Where,
        resume: bool,
        overwrite: bool,
        keep: Sequence[str] | None = None,
    ) -> None:
        self._evolution, self._checksums = evolution, dict[str, list[int]]()
        pools = evolution.pools
        self._best = {best_of(k) if len(pools) > 1 else BEST: pool for k, pool in pools.items()}
        self._lineage = None if keep is None or resume else Generations(evolution, keep)
        self._folder = Folder(where)
        try:
            if resume:
                self._take_up(Results(where).run, keep)
            elif holds(where, [*FILES, *self._best]) and not overwrite:
                raise ExistsError(f"{where} already holds results. Choose another folder.")
            else:
                self._folder.clear([*files_in(where), *self._best])
                self._describe()
            if self._lineage:
                headers = {"lineage": self._lineage.header}
                self._streams = Streams(self._folder.path, headers, resume)
                self.saving(evolution)
                evolution.observe(self)
        except BaseException:
            self._folder.close()
            raise

    def replacing(self, evolution: Evolution) -> None:
        if self._lineage and evolution.generation >= self._streams.recorded:
            self._streams.write("lineage", self._lineage.rows(alive=False))

    def saving(self, evolution: Evolution) -> None:
        if evolution.generation >= self._streams.recorded:
            self._streams.commit(tick=evolution.generation)

    def write(self) -> None:
        """Brings the files up to the present generation. Call it after saving the checkpoint."""
        evolution, text = self._evolution, io.StringIO()
        self._folder.begun()
        several = len(self._best) > 1
        rows: list[Any] = [
            ["generation", *["population"] * several, "mean_fitness", "best_fitness"]
        ]
        rows += (
            [n, *[name] * several, pool.mean_fitness[n], pool.best_fitness[n]]
            for n in range(evolution.generation)
            for name, pool in evolution.pools.items()
        )
        csv.writer(text).writerows(rows)
        texts = {FITNESS: text.getvalue()}
        if evolution.generation:
            texts |= {name: genome_text(pool.best) for name, pool in self._best.items()}
        # Until all are replaced, a file may be either the old or the new.
        old, new = self._unchanged(), {k: zlib.crc32(one.encode()) for k, one in texts.items()}
        self._checksums = {name: [new[name], *old.get(name, [])] for name in new}
        self._describe()
        for name, one in {**texts, SUMMARY: dumps(evolution.summary())}.items():
            write_text(self._folder.path / name, one, True)
        self._checksums = {name: [checksum] for name, checksum in new.items()}
        self._describe()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type | None, *details: object) -> None:
        evolution = self._evolution
        evolution.unobserve(self)
        with self._folder:
            if self._lineage and not failure and evolution.generation >= self._streams.recorded:
                self.saving(evolution)
                self._streams.write("lineage", self._lineage.rows(alive=True))
                self._streams.close()

    def _take_up(self, run: dict[str, Any], keep: Sequence[str] | None) -> None:
        begun = run.get("lineage")
        if keep is not None and (not begun or (keep and [*keep] != begun["keep"])):
            raise SetupError(f"{self._folder.path} was begun with another --lineage. Leave it out.")
        self._lineage = begun and Generations(self._evolution, begun["keep"], begun["first"])
        if run.get("generations", 0) > self._evolution.generation:
            raise FileError(
                f"{self._folder.path} is already at generation {run['generations']:,}, past this "
                "checkpoint. Resume its own checkpoint, or choose another folder."
            )
        self._checksums = run.get("checksums", {})
        self._unchanged()

    def _unchanged(self) -> dict[str, list[int]]:
        """The checksums of the files as they are, unless somebody else has changed one."""
        found = {}
        for name in (FITNESS, *self._best):
            if (path := self._folder.path / name).exists():
                found[name] = [zlib.crc32(path.read_bytes())]
                if found[name][0] not in self._checksums.get(name, found[name]):
                    raise FileError(
                        f"{path} has been changed since it was recorded, and is left as it is. "
                        "Move it out of the folder, and it will be written anew."
                    )
        return found

    def _describe(self) -> None:
        run = {**header("results"), **_identity(self._evolution)}
        run |= {"generations": self._evolution.generation, "checksums": self._checksums}
        if self._lineage:
            run["lineage"] = {"keep": self._lineage.keep, "first": self._lineage.first}
        write_text(self._folder.path / RUN, dumps({**run, "software": software()}, True), True)
