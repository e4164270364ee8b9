"""CSV files that grow with a run, and that a resumed run continues without repeating a row."""

import csv
import io
import os
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from alifekit.core.errors import FileError
from alifekit.files.disk import as_text, write_text, writing
from alifekit.files.jsontext import dumps, read_json
from alifekit.files.versions import reading

PROGRESS = "progress.json"
_BUFFER, _SECONDS, _CHUNK = 2**20, 5, 2**22


def journal(name: str) -> str:
    """The name of the hidden file beside a table."""
    return f".{name}.journal"


class _Stream:
    """One CSV file: a committed part, whose length and checksum are known, and a tail.

    The tail is written to a journal first. After a kill, that shows whether it is all our own.
    """

    def __init__(self, folder: Path, name: str, header: Sequence[str]) -> None:
        self.path, self._journal = folder / f"{name}.csv", folder / journal(name)
        self.buffer, self._header = io.StringIO(), header
        self.committed = self.written = (0, 0)  # A length, and the CRC-32 up to there.
        self._left = self._status()

    def take_up(self, length: int, checksum: int | None, closed: Sequence[int] | None) -> None:
        """Refuses a file that is not as it was left. Format 1 kept no `checksum`."""
        if not self.path.is_file() or self.path.stat().st_size < length:
            raise FileError(f"{self.path} has lost rows. {_ADVICE}")
        found = self._sum(length)
        if checksum is None:
            with self.path.open("rb") as file:
                first = file.readline().decode(errors="replace")
                file.seek(max(length - 2, 0))
                whole = file.read(2) == b"\r\n" and first == _lines([self._header])
            self._foreign = True
        else:
            whole = found == checksum and self._tail_is_ours(length, closed)
        if not whole:
            raise FileError(f"{self.path} has been changed since it was recorded. {_ADVICE}")
        self.committed = self.written = length, found

    def cut(self) -> None:
        """Drops the tail: the closing rows, or what a kill left."""
        self._check_untouched()
        length = self.committed[0]
        with writing(self.path), self.path.open("a+b") as file:
            file.seek(length)
            if self._foreign and (tail := file.read()):  # Nothing shows whose it is, so keep it.
                with self.path.with_suffix(".csv.cut").open("ab") as kept:
                    kept.write(tail)
            file.truncate(length)
        self._left = self._status()
        self.forget_journal()
        if not length:
            self.buffer.write(_lines([self._header]))

    def flush(self) -> None:
        """Appends the buffer, all of it or none."""
        if not (data := self.buffer.getvalue().encode()):
            return
        self._check_untouched()
        length, checksum = self.written
        try:
            _append(self._journal, length - self.committed[0], data, self.path)
            _append(self.path, length, data, self.path)
        finally:
            self._left = self._status()
        self.written, self.buffer = (length + len(data), zlib.crc32(data, checksum)), io.StringIO()

    def forget_journal(self) -> None:
        self._journal.unlink(missing_ok=True)

    _foreign = False

    def _tail_is_ours(self, length: int, closed: Sequence[int] | None) -> bool:
        size = self.path.stat().st_size
        if size == length or (closed and size == closed[0] and self._sum(size) == closed[1]):
            return True
        if not self._journal.is_file():
            return False
        with self._journal.open("rb") as ours:
            return all(ours.read(len(chunk)) == chunk for chunk in self._chunks(length, size))

    def _sum(self, length: int) -> int:
        checksum = 0
        for chunk in self._chunks(0, length):
            checksum = zlib.crc32(chunk, checksum)
        return checksum

    def _chunks(self, start: int, stop: int) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            file.seek(start)
            for at in range(start, stop, _CHUNK):
                yield file.read(min(_CHUNK, stop - at))

    def _status(self) -> object:
        with suppress(FileNotFoundError):
            status = self.path.stat()
            return status.st_ino, status.st_size, status.st_mtime_ns
        return None

    def _check_untouched(self) -> None:
        if (now := self._status()) == self._left:
            return
        # A time stamp alone may move, as on a network drive. Then the contents decide.
        size = self.path.stat().st_size if now else None
        if size != self.written[0] or self._sum(self.written[0]) != self.written[1]:
            raise FileError(f"{self.path} was changed while it was being recorded. {_ADVICE}")


_ADVICE = "It is left as it is. Put the original back, or record into another folder."


def _append(path: Path, at: int, data: bytes, name: Path) -> None:
    with writing(name), path.open("ab", buffering=0) as file:
        try:
            file.truncate(at)
            left = memoryview(data)
            while left:
                left = left[file.write(left) :]
            os.fsync(file.fileno())
        except BaseException:
            file.truncate(at)
            raise


def _lines(rows: Iterable[Iterable[Any]]) -> str:
    cleaned = ([None if value != value else as_text(value) for value in row] for row in rows)
    csv.writer(text := io.StringIO()).writerows(cleaned)
    return text.getvalue()


class Streams:
    """The CSV files of one results folder.

    `progress.json` holds the last tick that is safely on disk, and each file's length and checksum
    then. Runs are exact, so a resumed one leaves the files alone until it is back at that tick.

    Attributes:
        recorded: The tick up to which the files were complete when they were opened, or -1.
        progress: What `progress.json` holds.
    """

    def __init__(self, folder: Path, headers: Mapping[str, Sequence[str]], resume: bool) -> None:
        self._path, self.recorded = folder / PROGRESS, -1
        self._streams = {name: _Stream(folder, name, header) for name, header in headers.items()}
        self._open, self._due = False, time.monotonic() + _SECONDS
        self.progress: dict[str, Any] = read_json(self._path) if resume else {}
        if resume:
            with reading(self._path):
                old, self.recorded = self.progress, int(self.progress["tick"])
                old.setdefault("fingerprints", [old.get("fingerprint")])
                for name in headers.keys() & old["bytes"].keys():
                    checksum, closed = (old.get(k, {}).get(name) for k in ("checksums", "closed"))
                    self._streams[name].take_up(int(old["bytes"][name]), checksum, closed)
            for name in headers.keys() - old["bytes"].keys():  # A table that format 1 lacked.
                if (path := self._streams[name].path).exists() and path.stat().st_size:
                    self._streams[name]._foreign = True

    def write(self, name: str, rows: Iterable[Iterable[Any]]) -> None:
        """Adds rows to one file's buffer. NaN and None become empty cells."""
        self._begin()
        self._streams[name].buffer.write(_lines(rows))

    def flush(self, if_due: bool = False) -> None:
        """Puts the buffers on disk or, `if_due`, only once they are large or some seconds old."""
        streams = self._streams.values()
        if (
            if_due
            and time.monotonic() < self._due
            and all(s.buffer.tell() < _BUFFER for s in streams)
        ):
            return
        for stream in streams:
            stream.flush()
        self._due = time.monotonic() + _SECONDS

    def commit(self, **facts: Any) -> None:
        """Makes everything so far safe from a kill, and then says so, with these facts."""
        self._begin()
        self.flush()
        lengths = {name: stream.written[0] for name, stream in self._streams.items()}
        checksums = {name: stream.written[1] for name, stream in self._streams.items()}
        self._note({**facts, "bytes": lengths, "checksums": checksums})
        for stream in self._streams.values():
            stream.committed = stream.written

    def close(self) -> None:
        """Writes what is left, as a tail that a resumed run will drop."""
        if self._open:
            self.flush()
            closed = {name: stream.written for name, stream in self._streams.items()}
            if "checksums" in self.progress:
                self._note({**self.progress, "closed": closed})

    def _note(self, progress: dict[str, Any]) -> None:
        write_text(self._path, dumps(progress, exact=True), True)
        self.progress = progress
        for stream in self._streams.values():
            stream.forget_journal()

    def _begin(self) -> None:
        if not self._open:
            for stream in self._streams.values():
                stream.buffer = io.StringIO()
                stream.cut()
            self._open = True
