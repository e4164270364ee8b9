"""Writing files without losing any."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from alifekit.core.errors import ExistsError, FileError

Where: TypeAlias = str | os.PathLike[str]


def check_target(where: Where, overwrite: bool) -> Path:
    """Refuses a path that cannot be written, or that would replace a file unasked."""
    path = Path(where)
    if path.is_dir():
        raise FileError(f"{path} is a folder. Give the name of a file.")
    if not path.parent.is_dir():
        raise FileError(f"{path} cannot be written: there is no folder {path.parent}.")
    if path.exists() and not overwrite:
        raise ExistsError(f"{path} exists. Choose another name, or ask to overwrite it.")
    return path


@contextmanager
def atomic(where: Where, overwrite: bool) -> Iterator[Path]:
    """Yields a temporary path, which replaces the real one only once it is written in full."""
    path = check_target(where, overwrite).resolve()
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise FileError(f"{where} cannot be written: {error.strerror}.") from error
    finally:
        partial.unlink(missing_ok=True)


def read_text(where: Where) -> str:
    """The text of a UTF-8 file, with or without a byte order mark."""
    try:
        return Path(where).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise FileError(f"{where} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError:
        raise FileError(f"{where} is not UTF-8 text. Save it with the encoding UTF-8.") from None
