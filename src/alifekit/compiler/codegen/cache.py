"""Machine code on disk, in a folder of the user's own.

An entry is named by a hash of all that it was made from, so an upgrade only makes new ones. It is
written whole or not at all, and starts with a checksum. One that is damaged, or is in a folder that
others can write to, is not used, and a folder that cannot be written is done without.
"""

import hashlib
import os
import sys
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

VARIABLE = "ALIFEKIT_CACHE"
_MOST = 20_000  # With more entries than this, the older half are removed.


def folder() -> Path:
    """Where the entries are: in `ALIFEKIT_CACHE`, or else in the system's usual place."""
    usual = {"win32": os.environ.get("LOCALAPPDATA"), "darwin": "~/Library/Caches"}
    base = os.environ.get("XDG_CACHE_HOME") or usual.get(sys.platform) or "~/.cache"
    return Path(os.path.expanduser(os.environ.get(VARIABLE) or os.path.join(base, "alifekit")))


def read(key: str) -> bytes | None:
    """The code that is kept under a key, if there is any."""
    with suppress(OSError):
        if _is_private(where := folder()):
            data = (where / f"{key}.o").read_bytes()
            if data[:32] == hashlib.sha256(key.encode() + data[32:]).digest():
                return data[32:]
    return None


def write(key: str, code: bytes) -> None:
    """Keeps some code, if that is possible."""
    where = folder()
    partial = where / f".{key}.{os.getpid()}.{threading.get_ident()}"
    with suppress(OSError):
        where.mkdir(0o700, parents=True, exist_ok=True)
        if _is_private(where):
            _prune(where)
            partial.write_bytes(hashlib.sha256(key.encode() + code).digest() + code)
            partial.replace(where / f"{key}.o")
    with suppress(OSError):
        partial.unlink()


def _is_private(where: Path) -> bool:
    status = where.stat()
    return sys.platform == "win32" or (status.st_uid == os.getuid() and not status.st_mode & 0o022)


@cache
def _prune(where: Path) -> None:
    if len(entries := [*where.glob("?" * 64 + ".o")]) > _MOST:
        for entry in sorted(entries, key=os.path.getmtime)[: len(entries) // 2]:
            entry.unlink(missing_ok=True)
