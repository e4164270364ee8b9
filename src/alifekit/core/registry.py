"""The names by which files and commands refer to plugins: the library's only global state."""

import importlib
import re
import warnings
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, TypeVar

from alifekit.core.errors import SetupError, UnknownNameError, unknown

T = TypeVar("T")
ENTRY_POINTS = "alifekit.plugins"

_classes: dict[str, type[Any]] = {}


def check_name(name: object, what: str) -> str:
    """Returns a name if it is fit for paths (`red.sting`) and counts (`eat:red`)."""
    if not isinstance(name, str) or not re.fullmatch(r"\w+([ -]\w+)*", name):
        raise SetupError(
            f"{name!r} cannot name a {what}: use letters, digits and '_', "
            "with single hyphens or spaces between words."
        )
    return name


def register(name: str) -> Callable[[type[T]], type[T]]:
    """Class decorator that gives a plugin its name. Put it above `@attrs.frozen`.

    Registering the same module and class name again replaces the old class, so a notebook cell
    can run twice.

    Raises:
        SetupError: Another class already has the name.
    """
    if isinstance(name, type):
        raise SetupError(f'Give {name.__name__} a name: @ak.register("{_plain_name(name)}").')
    check_name(name, "plugin")

    def add(cls: type[T]) -> type[T]:
        if not hasattr(cls, "interface"):
            raise SetupError(
                f"{cls.__name__} is not a plugin. Derive it from ak.ObjectType, ak.Lobe, "
                "ak.Learner or another interface."
            )
        if not is_builtin(cls):
            _load_builtin()  # So that a clash does not depend on what has been imported.
        old = _classes.get(name, cls)
        if _origin(old) != _origin(cls):
            raise SetupError(
                f"{_origin(cls)} cannot be registered as {name!r}: {_origin(old)} has that name. "
                "Choose another."
            )
        _classes[name] = cls
        cls._registered = name  # type: ignore[attr-defined]
        return cls

    return add


def adopt(classes: Mapping[str, type[Any]]) -> None:
    """Takes over the registrations of another process, as a worker does."""
    _classes.update(classes)


def is_builtin(cls: type[Any]) -> bool:
    """Whether a class ships with alifekit."""
    return cls.__module__.startswith("alifekit.")


def registered_name(cls: type[Any]) -> str | None:
    """The name that this very class was registered under. Subclasses do not inherit it."""
    name: str | None = vars(cls).get("_registered")
    return name


def name_of(cls: type[Any]) -> str:
    """A class's registered name, or else its own name in lower case with hyphens."""
    return registered_name(cls) or _plain_name(cls)


def lookup(name: str, interface: type[Any] = object) -> type[Any]:
    """Finds the class registered as `name`, among the plugins of one interface if given."""
    if name not in _classes:
        _load_builtin()
    if name in _classes and issubclass(_classes[name], interface):
        return _classes[name]
    found = plugins(interface)
    if name not in found:
        raise UnknownNameError(unknown(getattr(interface, "interface", "plugin"), name, found))
    return found[name]


def plugins(interface: type[Any] = object, *, installed: bool = True) -> dict[str, type[Any]]:
    """Lists registered classes by name.

    Args:
        interface: Keep only the subclasses of this.
        installed: First import the packages that have an `alifekit.plugins` entry point.
    """
    _load_builtin()
    if installed:
        _load_installed()
    return {name: cls for name, cls in sorted(_classes.items()) if issubclass(cls, interface)}


def _load_builtin() -> None:
    importlib.import_module("alifekit.builtin")


@cache
def _load_installed() -> None:
    from importlib.metadata import entry_points  # Slow to import, and seldom needed.

    for entry in entry_points(group=ENTRY_POINTS):
        try:
            entry.load()
        except Exception as error:
            warnings.warn(
                f"The plugin package {entry.name!r} ({entry.value}) failed to load: {error!r}",
                stacklevel=2,
            )


def _origin(cls: type[Any]) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def _plain_name(cls: type[Any]) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", cls.__name__).lower()
