"""The results folder of an `evolve` run."""

import csv
import io
import zlib
from pathlib import Path
from typing import Any, Self

from alifekit.core.errors import ExistsError, FileError
from alifekit.core.interfaces import describes, genome_text, to_plain
from alifekit.core.parameters import fields
from alifekit.files.disk import Where, write_text
from alifekit.files.jsontext import dumps
from alifekit.files.versions import header, software
from alifekit.genetics.evolution import Evolution, Settings
from alifekit.lab.results import BEST, FILES, FITNESS, RUN, SUMMARY, Results
from alifekit.storage.folders import Folder, holds


def _identity(evolution: Evolution) -> dict[str, Any]:
    settings = {name: getattr(evolution.settings, name) for name in fields(Settings)}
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
    """

    def __init__(self, evolution: Evolution, where: Where, resume: bool, overwrite: bool) -> None:
        self._evolution, self._folder = evolution, Folder(where)
        self._checksums: dict[str, list[int]] = {}
        try:
            if resume:
                self._take_up(Results(where).run)
            elif holds(where, FILES) and not overwrite:
                raise ExistsError(f"{where} already holds results. Choose another folder.")
            else:
                self._folder.clear(FILES)
                self._describe()
        except BaseException:
            self._folder.close()
            raise

    def write(self) -> None:
        """Brings the files up to the present generation. Call it after saving the checkpoint."""
        evolution, text = self._evolution, io.StringIO()
        self._folder.begun()
        curves = range(evolution.generation), evolution.mean_fitness, evolution.best_fitness
        heading = "generation", "mean_fitness", "best_fitness"
        csv.writer(text).writerows([heading, *zip(*curves, strict=True)])
        texts = {FITNESS: text.getvalue()}
        if evolution.generation:
            texts[BEST] = genome_text(evolution.best)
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

    def __exit__(self, *failure: object) -> None:
        self._folder.close()

    def _take_up(self, run: dict[str, Any]) -> None:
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
        for name in (FITNESS, BEST):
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
        write_text(self._folder.path / RUN, dumps({**run, "software": software()}, True), True)
