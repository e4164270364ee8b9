"""The errors that alifekit raises. Each is an `AlifeError` and the matching builtin."""

import difflib
import sys
import traceback
from collections.abc import Iterable


class AlifeError(Exception):
    """The base of every error that alifekit raises."""


class SetupError(AlifeError, ValueError):
    """A parameter, or a combination of plugins, that cannot work."""


class UnknownNameError(SetupError, KeyError):
    """A name that matches no plugin, parameter, kind, lobe or neuron."""

    __str__ = Exception.__str__  # KeyError would put the whole message in quotes.


class NoRoomError(SetupError):
    """More things than the world has free places for."""


class FileError(SetupError):
    """A file that cannot be read or written, or whose contents are wrong."""


class ExistsError(FileError, FileExistsError):
    """A file that would be overwritten unasked."""


class MissingExtraError(SetupError, ImportError):
    """An optional package that is not installed."""


class ColumnError(AlifeError, AttributeError):
    """A column that does not exist, or that only the engine may write."""


class BatchError(AlifeError, ValueError):
    """A use of a batch that would lose a write or give a wrong result."""


class StateError(AlifeError, RuntimeError):
    """A call that the world cannot take at this moment."""


class DeadError(AlifeError, ReferenceError):
    """A question to an individual that has died."""


class NonFiniteError(AlifeError, FloatingPointError):
    """A brain or a drive has become NaN or infinite."""


class PluginError(AlifeError, AssertionError):
    """A plugin that breaks the rules of its interface, as `check_plugin` finds."""


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """Words an error for a name that does not exist, with the nearest one that does."""
    names = {option.lower(): option for option in known}
    message = f"There is no {what} {name!r}."
    if close := difflib.get_close_matches(str(name).lower(), names, n=1):
        message += f" Did you mean {names[close[0]]!r}?"
    if 0 < len(names) <= 30:
        message += f" Known: {', '.join(names.values())}."
    return message


def raised_by_plugin(error: BaseException) -> bool:
    """Whether an error came out of someone else's code, and so needs its traceback."""
    ours = {"alifekit", "numpy", "attr", *sys.stdlib_module_names}
    return any(
        frame.f_globals.get("__name__", "").partition(".")[0] not in ours
        and not frame.f_code.co_filename.startswith("<attrs generated")
        for frame, _ in traceback.walk_tb(error.__traceback__)
    )
