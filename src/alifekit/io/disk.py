"""Writing a file whole or not at all, and reading text as users save it."""

import filecmp
import io
import os
import re
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeAlias

from alifekit.core.errors import ExistsError, FileError

Where: TypeAlias = str | os.PathLike[str]
_NUMBER = re.compile(r"-(\d+\.?\d*(e[-+]?\d+)?|inf)")
_CARRIED: ContextVar[dict[str, bytes] | None] = ContextVar("carried", default=None)
_PACKAGE = Path(__file__).parent.parent


def check_target(where: Where, overwrite: bool) -> Path:
    """Refuses a path that cannot be written, or that would replace a file unasked."""
    path = Path(where)
    try:
        exists = bool(path.stat())  # `exists` hides every error from Python 3.14 on.
    except (FileNotFoundError, NotADirectoryError):
        exists = False
    except OSError as error:
        raise FileError(f"{path} cannot be written: {error.strerror}.") from error
    if exists and not path.is_file():
        raise FileError(f"{path} is a folder or a device. Give the name of a file.")
    if not path.parent.is_dir():
        raise FileError(f"{path} cannot be written: there is no folder {path.parent}.")
    if exists and not overwrite:
        raise ExistsError(f"{path} exists. Choose another name, or ask to overwrite it.")
    with writing(path), tempfile.TemporaryFile(dir=path.resolve().parent):
        return path


@contextmanager
def writing(where: Where) -> Iterator[None]:
    """Turns a failure to write, such as a full disk, into a plain error."""
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        raise FileError(f"{where} cannot be written: {error.strerror or error}.") from error


@contextmanager
def atomic(where: Where, overwrite: bool) -> Iterator[Path]:
    """Yields a temporary path, which replaces the real one only once it is written in full.

    Without `overwrite`, an existing file is an error unless it already has the same contents.
    A file that is replaced keeps its permissions.
    """
    path = check_target(where, True).resolve()
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with writing(where):
            if old := path.exists() and path.stat():  # Nobody new may read it, even half written.
                partial.touch(0o600)
            yield partial
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
            if not overwrite and path.exists() and not filecmp.cmp(partial, path, shallow=False):
                check_target(where, False)
            if old:
                with suppress(OSError, AttributeError):  # Windows has no groups.
                    os.chown(partial, -1, old.st_gid)
                partial.chmod(stat.S_IMODE(old.st_mode))
            partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def write_text(where: Where, text: str, overwrite: bool) -> None:
    """Writes UTF-8 text atomically."""
    with atomic(where, overwrite) as partial:
        partial.write_text(text, encoding="utf-8", newline="")


@contextmanager
def carrying(files: dict[str, bytes]) -> Iterator[None]:
    """Within this, `read_bytes` answers from `files`, and adds any other file that it reads."""
    token = _CARRIED.set(files)
    try:
        yield
    finally:
        _CARRIED.reset(token)


def read_bytes(where: Where) -> bytes:
    """The contents of a file."""
    carried = _CARRIED.get()
    files = {} if carried is None or Path(where).is_relative_to(_PACKAGE) else carried
    try:
        if str(where) not in files:
            files[str(where)] = Path(where).read_bytes()
    except OSError as error:
        raise FileError(f"{where} cannot be read: {error.strerror}.") from error
    return files[str(where)]


def read_text(where: Where) -> str:
    """The text of a UTF-8 file, with or without a byte order mark."""
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(where)), "utf-8-sig").read()
    except UnicodeDecodeError:
        raise FileError(f"{where} is not UTF-8 text. Save it with the encoding UTF-8.") from None


def make_folder(where: Where) -> Path:
    """Makes a folder and its parents, unless it is there already."""
    try:
        Path(where).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"The folder {where} cannot be made: {error.strerror}.") from error
    return Path(where)


def as_text(cell: Any) -> Any:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    risky = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if risky and not _NUMBER.fullmatch(cell) else cell
