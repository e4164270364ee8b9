"""A folder that one run at a time may write to."""

import errno
import gc
import os
import sys
import weakref
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from alifekit.core.errors import FileError
from alifekit.files.disk import Where, make_folder, writing

_LOCK, _UNBEGUN = ".lock", ".unbegun"


class Folder:
    """Holds a folder's lock until it is closed. The system lets go of it if the process is killed.

    Raises:
        FileError: Another run holds it, or it cannot be written.
    """

    def __init__(self, where: Where) -> None:
        self.path = make_folder(where)
        with writing(self.path):
            if (handle := _lock(self.path / _LOCK)) is None:
                gc.collect()  # It may be held by a recorder that this program has dropped.
                handle = _lock(self.path / _LOCK)
        if handle is None:
            raise FileError(
                f"Another run is writing to {self.path}. Wait until it ends, or choose another "
                "folder."
            )
        self.close = weakref.finalize(self, _unlock, self.path.resolve() / _LOCK, handle)
        for partial in self.path.glob("**/.*.partial"):  # A kill has left these half written.
            if partial.parent == self.path or partial.parent.name.startswith("jobs"):
                partial.unlink(missing_ok=True)

    def clear(self, names: Iterable[str]) -> None:
        """Removes an earlier run's files. Until `begun`, what is written counts as nothing."""
        with writing(self.path):
            (self.path / _UNBEGUN).touch()
            for name in names:
                (self.path / name).unlink(missing_ok=True)

    def begun(self) -> None:
        """Notes that the folder now holds something worth keeping."""
        (self.path / _UNBEGUN).unlink(missing_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


def holds(folder: Where, names: Iterable[str]) -> bool:
    """Whether a folder has any of these files, from a run that got as far as starting."""
    path = Path(folder)
    return any((path / name).exists() for name in names) and not (path / _UNBEGUN).exists()


def _lock(path: Path) -> int | None:
    while True:
        handle = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(handle, msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            # Some cluster file systems have no locks. Each append still notices a second writer.
            if error.errno not in (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP):
                os.close(handle)
                return None
        with suppress(FileNotFoundError):  # Its last holder may have removed it meanwhile.
            if os.path.samestat(os.fstat(handle), path.stat()):
                return handle
        os.close(handle)


def _unlock(path: Path, handle: int) -> None:
    with suppress(OSError):
        path.unlink()
    os.close(handle)
