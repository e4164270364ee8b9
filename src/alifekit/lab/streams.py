"""CSV files that grow with a run, and that a resumed run continues without repeating a row."""

import csv
import io
import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from alifekit.core.errors import FileError
from alifekit.core.files import as_text, read_text, write_text
from alifekit.storage.versions import reading

PROGRESS = "progress.json"


class Streams:
    """The CSV files of one results folder.

    `progress.json` holds the last tick that is wholly written, and each file's length then. Runs
    are exact, so a resumed one leaves the files alone until it is back at that tick. It then cuts
    them to those lengths, which drops only closing rows and what a kill left half written.

    Attributes:
        recorded: The tick up to which the files were complete when they were opened, or -1.
        fingerprint: The world's at that tick.
    """

    def __init__(self, folder: Path, headers: Mapping[str, Sequence[str]], resume: bool) -> None:
        self.folder, self._headers = folder, headers
        self._files: dict[str, io.TextIOWrapper] = {}
        self.recorded, self._lengths = -1, dict.fromkeys(headers, 0)
        self.fingerprint = ""
        if resume:
            with reading(folder / PROGRESS):
                progress = json.loads(read_text(folder / PROGRESS))
                self.recorded, self.fingerprint = int(progress["tick"]), progress["fingerprint"]
                self._lengths = {name: int(progress["bytes"][name]) for name in headers}
            for name, length in self._lengths.items():
                if not (path := self.path(name)).is_file() or path.stat().st_size < length:
                    raise FileError(f"{path} has lost rows, so the recording cannot go on.")

    def path(self, name: str) -> Path:
        """Where one of the files is."""
        return self.folder / f"{name}.csv"

    def write(self, name: str, rows: Iterable[Iterable[Any]]) -> None:
        """Appends rows to one file. NaN and None become empty cells."""
        self._open()
        cleaned = ([None if value != value else as_text(value) for value in row] for row in rows)
        csv.writer(self._files[name]).writerows(cleaned)

    def commit(self, tick: int, fingerprint: str) -> None:
        """Makes everything up to the end of `tick` safe from a kill."""
        self._open()
        for name, file in self._files.items():
            file.flush()
            os.fsync(file.fileno())
            self._lengths[name] = os.fstat(file.fileno()).st_size
        write_text(
            self.folder / PROGRESS,
            json.dumps({"tick": tick, "fingerprint": fingerprint, "bytes": self._lengths}),
            True,
        )

    def flush(self) -> None:
        """Makes what has been written readable."""
        for file in self._files.values():
            file.flush()

    def close(self) -> None:
        """Closes the files."""
        while self._files:
            self._files.popitem()[1].close()

    def _open(self) -> None:
        if self._files:
            return
        for name, header in self._headers.items():
            file = self._files[name] = self.path(name).open("a", encoding="utf-8", newline="")
            file.truncate(self._lengths[name])
            if not self._lengths[name]:
                csv.writer(file).writerow(map(as_text, header))
