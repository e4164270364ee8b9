"""The lock that lets one run at a time write to a folder."""

import errno
import gc
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from alifekit.core.errors import FileError
from alifekit.io.disk import writing


def lock(folder: Path) -> Callable[[], None]:
    """Takes a folder's lock, and returns the function that releases it. A kill releases it too.

    Raises:
        FileError: Another run holds it, or the folder cannot be written.
    """
    path = folder.resolve() / ".lock"
    with writing(folder):
        if (handle := _lock(path)) is None:
            gc.collect()  # It may be held by a recorder that this program has dropped.
            handle = _lock(path)
    if handle is None:
        raise FileError(
            f"Another run is writing to {folder}. Wait until it ends, or choose another folder."
        )
    return partial(_unlock, path, handle)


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
