"""A CSV file that grows with a run, and that a resumed run continues without repeating a row."""

import csv
import io
import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from alifekit.core.errors import FileError
from alifekit.io.disk import as_text, writing

_CHUNK = 2**22
_ADVICE = "It is left as it is. Put the original back, or record into another folder."


def csv_text(rows: Iterable[Iterable[Any]], nan: str = "") -> str:
    """Rows as CSV, with an empty cell for None. No text in it can run as a formula."""
    cleaned = ([nan if value != value else as_text(value) for value in row] for row in rows)
    csv.writer(text := io.StringIO()).writerows(cleaned)
    return text.getvalue()


def checksum_of(path: Path, length: int) -> int:
    """The CRC-32 of the start of a file. A file that is absent counts as empty."""
    checksum = 0
    for chunk in _chunks(path, 0, length) if path.is_file() else ():
        checksum = zlib.crc32(chunk, checksum)
    return checksum


def journal(name: str) -> str:
    """The name of the hidden file beside a table."""
    return f".{name}.journal"


class CsvTable:
    """One CSV file: a committed part, whose length and checksum are known, and a tail.

    The tail is written to a journal first. After a kill, that shows whether it is the run's.
    """

    def __init__(self, folder: Path, name: str, header: Sequence[str]) -> None:
        self.path, self._journal = folder / f"{name}.csv", folder / journal(name)
        self.buffer, self._header, self._unverified = io.StringIO(), header, False
        self.committed = self.written = (0, 0)  # A length, and the CRC-32 up to there.
        self._left = self._status()

    def resume(
        self, length: int, checksum: int, closed: Sequence[int] | None, unverified: bool
    ) -> None:
        """Refuses a file that is not as it was left.

        Args:
            length: That of its committed part.
            checksum: Likewise.
            closed: The length and checksum with the closing rows, if the run was closed.
            unverified: Whether nothing shows whose the tail is, so that `cut` must keep a copy.
        """
        if (self.path.stat().st_size if self.path.is_file() else 0) < length:
            raise FileError(f"{self.path} has lost rows. {_ADVICE}")
        whole = checksum_of(self.path, length) == checksum and self._has_whole_rows(length)
        if not (whole and (unverified or self._tail_is_ours(length, closed))):
            raise FileError(f"{self.path} has been changed since it was recorded. {_ADVICE}")
        self.committed = self.written = length, checksum
        self._unverified = unverified

    def cut(self) -> None:
        """Drops the tail: the closing rows, or what a kill left."""
        self._check_untouched()
        length = self.committed[0]
        with writing(self.path), self.path.open("a+b") as file:
            file.seek(length)
            if self._unverified and (tail := file.read()):
                with self.path.with_suffix(".csv.cut").open("ab") as kept:
                    kept.write(tail)
            file.truncate(length)
        self._left = self._status()
        self.forget_journal()
        if not length:
            self.buffer.write(csv_text([self._header]))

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
        """Removes the journal, once the tail has been committed."""
        self._journal.unlink(missing_ok=True)

    def _has_whole_rows(self, length: int) -> bool:
        header = csv_text([self._header]).encode()
        ends = ((0, len(header)), (length - 2, length)) if length else ()
        return all(b"".join(_chunks(self.path, *span)) in (header, b"\r\n") for span in ends)

    def _tail_is_ours(self, length: int, closed: Sequence[int] | None) -> bool:
        size = self.path.stat().st_size
        if size == length or (closed and [size, checksum_of(self.path, size)] == [*closed]):
            return True
        if not self._journal.is_file():
            return False
        with self._journal.open("rb") as ours:
            return all(ours.read(len(one)) == one for one in _chunks(self.path, length, size))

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
        if size != self.written[0] or checksum_of(self.path, size) != self.written[1]:
            raise FileError(f"{self.path} was changed while it was being recorded. {_ADVICE}")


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


def _chunks(path: Path, start: int, stop: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(start)
        for at in range(start, stop, _CHUNK):
            yield file.read(min(_CHUNK, stop - at))
