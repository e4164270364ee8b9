"""Which engine is asked for, and whether this process can compile at all."""

import importlib.util
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from types import ModuleType

from alifekit.core.errors import MissingExtraError, UnknownNameError, unknown
from alifekit.core.primitives import BACKENDS, using

ENGINES = "auto", "numpy", "compiled"
INSTALL = 'pip install "alifekit[fast]"'
VARIABLE = "ALIFEKIT_ENGINE"
_CHOICE = ContextVar("engine", default="")
_LOADING, _SAID = threading.RLock(), dict[str, object]()


def use_engine(name: str) -> None:
    """Chooses `"auto"`, `"numpy"` or `"compiled"` for this process and its workers."""
    os.environ[VARIABLE] = chosen_engine(name)


@contextmanager
def using_engine(name: str) -> Iterator[None]:
    """Chooses an engine within a block, and for this thread alone, as a cluster's worker must."""
    token = _CHOICE.set(chosen_engine(name))
    try:
        yield
    finally:
        _CHOICE.reset(token)


def chosen_engine(name: str | None = None) -> str:
    """Checks that an engine can be used. Without a name, that is the one in force."""
    if name is None:
        name = _CHOICE.get() or os.environ.get(VARIABLE) or "auto"
    if name not in ENGINES and (name := str(name).strip().lower()) not in ENGINES:
        raise UnknownNameError(unknown("engine", name, ENGINES))
    if name == "compiled" and (reason := obstacle()):
        raise MissingExtraError(f"The compiled engine cannot run: {reason}")
    return name


@cache
def has_numba() -> bool:
    """Whether Numba is installed, which is found out without importing it."""
    return "numba" in sys.modules or importlib.util.find_spec("numba") is not None


def compiler(module: str) -> ModuleType:
    """Loads a module of the compiler. It is optional, so the core imports none of it."""
    return importlib.import_module(f"alifekit.compiler.{module}")


def compiled_loops(count: int, *, least: int) -> AbstractContextManager[None]:
    """Within this, the library's own loops run as machine code if some world does so already.

    That pays only for a job of `count` items, where those are at least `least`.
    """
    is_loaded = "alifekit.compiler.runtime.program" in sys.modules and chosen_engine() != "numpy"
    if count < least or not is_loaded or threading.get_ident() in BACKENDS or obstacle():
        return nullcontext()
    return using(compiler("runtime.calling").Compiled)


@cache
def obstacle() -> str | None:
    """Loads the compiler. If that fails, returns the reason and what to do about it."""
    if not has_numba():
        return f"it needs Numba. Install it with: {INSTALL}"
    with _LOADING:
        try:
            reason: str | None = compiler("startup").obstacle()
            return reason
        except Exception as error:
            return f"it does not load ({one_line(error)}). Install it again with: {INSTALL}"


def one_line(error: Exception) -> str:
    """An error's type, with the start of its message."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"


def say_once(message: str) -> None:
    """Prints a line about the engine. It is no warning, which a filter could make an error."""
    if _SAID.setdefault(message, first := object()) is first:  # One step, so safe among threads.
        print(f"alifekit: {message}", file=sys.stderr)
