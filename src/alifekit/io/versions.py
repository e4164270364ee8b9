"""The header that every saved file carries, and the errors for one that cannot be opened."""

import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import attrs
import numpy as np

from alifekit import __version__
from alifekit.core.errors import FileError, SetupError, raised_by_plugin
from alifekit.io.disk import Where

# `migrations.py` says when these go up.
VERSIONS = {"checkpoint": 3, "brain": 3, "genome": 3, "results": 3, "experiment": 3}
_FOR_THE_BITS = {
    "alifekit": "alifekit",
    "numpy": "NumPy",
    "platform": "the platform",
    "processor": "the set of processor features",
}


def header(kind: str) -> dict[str, Any]:
    """The first keys of a file."""
    return {"format": f"alifekit {kind}", "version": VERSIONS[kind]}


def software() -> dict[str, str]:
    """The versions, the platform and the processor features that a run's exact bits depend on."""
    features = np.show_config(mode="dicts").get("SIMD Extensions", {})
    return {
        "alifekit": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "attrs": attrs.__version__,
        "platform": f"{platform.system()} {platform.machine()}",
        "processor": " ".join([*features.get("baseline", ()), *features.get("found", ())]),
    }


def differences(then: Mapping[str, str]) -> str:
    """What has changed since an earlier `software()` that could change a run's bits, in words."""
    now = software()
    return ", and ".join(
        f"{name} has changed from {then[key] or 'none'} to {now[key] or 'none'}"
        for key, name in _FOR_THE_BITS.items()
        if then.get(key, now[key]) != now[key]
    )


def check_header(data: Any, kind: str, path: Where) -> None:
    """Refuses a file of another kind, or from a later release."""
    found = data.get("format") if isinstance(data, dict) else None
    if found != f"alifekit {kind}":
        other = f": it is an {found} file" if str(found).startswith("alifekit ") else ""
        raise FileError(f"{path} is not an alifekit {kind} file{other}.")
    if type(version := data.get("version")) is not int or version < 1:
        raise FileError(f"{path} has no valid format version.")
    if version > VERSIONS[kind]:
        raise FileError(
            f"{path} was written by a newer alifekit, in {kind} format {version}. This one reads "
            f"up to {VERSIONS[kind]}. Upgrade alifekit."
        )


@contextmanager
def reading(path: Where) -> Iterator[None]:
    """Puts a file's name on the errors that its contents cause. A plugin's own pass through."""
    try:
        yield
    except FileError:
        raise
    except SetupError as error:
        raise FileError(f"{path}: {error}") from error
    except (
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        ArithmeticError,
        RecursionError,
    ) as error:
        if raised_by_plugin(error):
            error.add_note(f"A plugin raised this while {path} was being opened.")
            raise
        raise FileError(f"{path} is damaged: {type(error).__name__}: {error}") from error
