"""The folder that a run or an experiment writes to: its lock, description, files and progress."""

import io
import time
import weakref
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from alifekit.core.errors import ExistsError, FileError
from alifekit.io.codec import dumps
from alifekit.io.disk import Where, make_folder, write_text, writing
from alifekit.io.documents import read_json
from alifekit.io.locks import lock
from alifekit.io.migrations import migrate
from alifekit.io.tables import CsvTable, csv_text, journal
from alifekit.io.versions import check_header, header, reading, software

RUN, START, SUMMARY, CHECKPOINT = "run.json", "start.alife", "summary.json", "checkpoint.alife"
PROGRESS, FITNESS, BEST = "progress.json", "fitness.csv", "best-genome.json"
REPORT, QUARTILES, SPECIES = "report.html", "quartiles.csv", "species.csv"
SCORES = "scores.csv"
_TABLES = ("measures", "populations", "lives", "samples", "changes", "lineage")
FILES = (
    *(CHECKPOINT, FITNESS, BEST, RUN, START, SUMMARY, PROGRESS),
    *(f"{name}.csv" for name in _TABLES),
    *map(journal, _TABLES),
)
EXPERIMENT = "experiment.json"
_DESCRIPTIONS = {"results": RUN, "experiment": EXPERIMENT}
_UNBEGUN = ".unbegun"
_BUFFER, _SECONDS = 2**20, 5  # The characters, and the time, after which rows go to the disk.


def read_description(folder: Where, kind: str = "results") -> dict[str, Any]:
    """The file that says which run or experiment a folder holds."""
    path = Path(folder) / _DESCRIPTIONS[kind]
    check_header(data := read_json(path), kind, path)
    with reading(path):
        return migrate(kind, data, data["version"])


def read_progress(folder: Path) -> dict[str, Any]:
    """What `ResultsFolder.commit` last wrote in a folder."""
    run, path = read_description(folder), folder / PROGRESS
    is_optional = "evolution" in run  # Its files can be written anew from any checkpoint.
    data = {} if is_optional and not path.exists() else read_json(path)
    with reading(path):
        return migrate("progress", data, data.get("version", 1), folder, run)


def holds(folder: Where, names: Iterable[str]) -> bool:
    """Whether a folder has any of these files, from a run that got as far as starting."""
    path = Path(folder)
    return any((path / name).exists() for name in names) and not (path / _UNBEGUN).exists()


class ResultsFolder:
    """A folder that is locked for one run, and that a kill at any moment leaves fit to resume.

    It has tables, which rows are appended to, and files that are replaced whole. `progress.json`
    holds the last tick that is safely on disk, with the length and checksum of each table then, and
    the checksum of each file. So a resumed run never writes over what somebody else has changed.

    Attributes:
        progress: What `progress.json` holds.
        is_begun: Whether `mark_begun` has been called.
    """

    def __init__(self, where: Where, kind: str = "results") -> None:
        self.path, self._kind = make_folder(where), kind
        self.unlock = weakref.finalize(self, lock(self.path))
        self.progress: dict[str, Any] = {"files": {}}
        self._tables: dict[str, CsvTable] = {}
        self._is_appending, self.is_begun, self._due = False, False, time.monotonic() + _SECONDS
        for partial in self.path.glob("**/.*.partial"):  # A kill has left these half written.
            if partial.parent == self.path or partial.parent.name.startswith("jobs"):
                partial.unlink(missing_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.unlock()

    def clear(self, names: Sequence[str], overwrite: bool, what: str | None = None) -> None:
        """Removes these files of an earlier run, or refuses to and says `what` they are.

        Until `mark_begun`, the next run may replace whatever is written without being asked to.
        """
        if holds(self.path, names) and not overwrite:
            found = f"holds {what}" if what else "already holds results"
            raise ExistsError(
                f"{self.path} {found}. Choose another folder, or ask to overwrite it."
            )
        with writing(self.path):
            (self.path / _UNBEGUN).touch()
            for name in names:
                (self.path / name).unlink(missing_ok=True)

    def mark_begun(self) -> None:
        """Notes that the folder now holds something worth keeping."""
        if not self.is_begun:
            (self.path / _UNBEGUN).unlink(missing_ok=True)
            self.is_begun = True

    def describe(self, description: Mapping[str, Any]) -> None:
        """Writes the file that says which run or experiment the folder holds."""
        text = dumps({**header(self._kind), **description}, exact=True)
        write_text(self.path / _DESCRIPTIONS[self._kind], text, True)

    def open_tables(self, headers: Mapping[str, Sequence[str]], resume: bool) -> None:
        """Makes tables ready for `append`. To `resume`, it checks all files, and changes none."""
        self._tables = {name: CsvTable(self.path, name, names) for name, names in headers.items()}
        if resume:
            old = self.progress = read_progress(self.path)
            with reading(self.path / PROGRESS):
                for name, table in self._tables.items():
                    committed = int(old["bytes"][name]), old["checksums"][name]
                    closed = old.get("closed", {}).get(name)
                    table.resume(*committed, closed, name in old.get("unverified", ()))
                self._checksums(old["files"])

    def append(self, table: str, rows: Iterable[Iterable[Any]]) -> None:
        """Adds rows to a table's buffer."""
        self._start_appending()
        self._tables[table].buffer.write(csv_text(rows))

    def flush(self, if_due: bool = False) -> None:
        """Puts the buffers on disk or, `if_due`, only once they are large or some seconds old."""
        tables = self._tables.values()
        is_early = if_due and time.monotonic() < self._due
        if not (is_early and all(table.buffer.tell() < _BUFFER for table in tables)):
            for table in tables:
                table.flush()
            self._due = time.monotonic() + _SECONDS

    def commit(self, files: Mapping[str, str], **facts: Any) -> None:
        """Makes all rows so far safe from a kill, replaces some files, and notes these facts."""
        self._start_appending()
        self.flush()
        old, new = self._checksums(files), {k: [zlib.crc32(x.encode())] for k, x in files.items()}
        others = {name: x for name, x in self.progress["files"].items() if name not in new}
        if files:  # Until all are replaced, each may be either the old one or the new.
            either = {name: new[name] + old.get(name, []) for name in new}
            self._note({**self.progress, "files": others | either})
        for name, text in files.items():
            write_text(self.path / name, text, True)
        tables = self._tables.items()
        sizes = {"bytes": {name: table.written[0] for name, table in tables}, "files": others | new}
        sizes |= {"checksums": {name: table.written[1] for name, table in tables}}
        self._note({**facts, "software": software(), **sizes})
        for _, table in tables:
            table.committed = table.written
            table.forget_journal()

    def is_foreign(self, name: str) -> bool:
        """Whether there is a file of this name that no `commit` has written."""
        return name not in self.progress["files"] and (self.path / name).exists()

    def close(self) -> None:
        """Writes the rows since the last `commit`, which a resumed run will drop."""
        if self._is_appending:
            self.flush()
            closed = {name: table.written for name, table in self._tables.items()}
            self._note({**self.progress, "closed": closed})
            for table in self._tables.values():
                table.forget_journal()

    def _note(self, progress: dict[str, Any]) -> None:
        self.progress = header(self._kind) | progress | header(self._kind)
        write_text(self.path / PROGRESS, dumps(self.progress, exact=True), True)

    def _checksums(self, names: Iterable[str]) -> dict[str, list[int]]:
        """The checksums of those files that are there, unless somebody else has changed one."""
        found = {}
        for name in names:
            if name not in (RUN, SUMMARY) and (path := self.path / Path(name).name).exists():
                found[name] = [zlib.crc32(path.read_bytes())]
                if found[name][0] not in self.progress["files"].get(name, found[name]):
                    raise FileError(
                        f"{path} has been changed since it was recorded, and is left as it is. "
                        "Move it out of the folder, and it will be written anew."
                    )
        return found

    def _start_appending(self) -> None:
        if not self._is_appending:
            for table in self._tables.values():
                table.buffer = io.StringIO()
                table.cut()
            self._is_appending = True
