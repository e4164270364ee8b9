"""The user's own code that some plugins rest on: to tell when it changes, and to send it along."""

import ast
import dis
import hashlib
import importlib
import importlib.util
import inspect
import site
import sys
import sysconfig
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

import attrs
import numpy as np

from alifekit.core.interfaces import Plugin
from alifekit.core.registry import is_builtin

_INSTALLED = (
    *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")),
    site.getusersitepackages(),
)
_INSTALLED += tuple(site.getsitepackages())
_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, slice, np.generic)


def is_local(name: str | None) -> bool:
    """Whether a module is neither alifekit nor installed, so that a worker may lack it."""
    if name is None or name.partition(".")[0] in (
        "alifekit",
        "builtins",
        *sys.builtin_module_names,
    ):
        return False
    module = sys.modules.get(name)
    file = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), "")
    return not str(file).startswith(_INSTALLED)


class UserCode:
    """Follows values to the classes, functions and constants that they use.

    Comments and layout do not count. Any value that the code names does, even one that it changes.

    Attributes:
        digests: A hash of each class and function, by name, from its source and those values.
        loaded: A hash of each function as this Python has compiled it. That shows an edit where
            there is no source, or where the file has changed since it was imported.
        classes: The classes that were reached.
        modules: The names of the local modules that were reached.
        imported: Those of them that a function imports when it runs.
    """

    def __init__(self) -> None:
        self.digests: dict[str, str] = {}
        self.loaded: dict[str, str] = {}
        self.classes: set[type] = set()
        self.modules: set[str] = set()
        self.imported: set[str] = set()
        self._packages: set[str] = set()  # Installed ones count too, if they have plugins in use.
        self._seen: dict[int, tuple[Any, str]] = {}

    def follow(self, value: Any, names: frozenset[str] = frozenset()) -> str:
        """Describes a value. Of a module, only the attributes with these `names` are followed."""
        if isinstance(value, _PLAIN):
            return repr(value)
        if isinstance(value, ModuleType):
            return self._module(value, names)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, type(value).__name__  # For a value that holds itself.
            self._seen[id(value)] = value, _hash(self._describe(value))
        return self._seen[id(value)][1]

    def _describe(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            items = (
                [*map(self.follow, value.flat)] if value.dtype.hasobject else _hash(value.tobytes())
            )
            return value.shape, items
        if isinstance(value, Mapping):
            return [(self.follow(key), self.follow(item)) for key, item in value.items()]
        if isinstance(value, list | tuple | set | frozenset):
            items = [*map(self.follow, value)]
            return items if isinstance(value, list | tuple) else sorted(items)
        if isinstance(value, type | FunctionType):
            return self._definition(value)
        if isinstance(value, partial):
            return self.follow((value.func, value.args, value.keywords))
        for wrapped in ("fget", "__func__", "func", "__wrapped__"):
            if isinstance(inner := getattr(value, wrapped, None), FunctionType):
                return self.follow(inner)
        if isinstance(value, Plugin):
            return self.follow(type(value)), self.follow(value.compact())
        if attrs.has(type(value)):
            return self.follow(type(value)), self.follow(attrs.astuple(value, recurse=False))
        try:  # What pickle would keep of it, which works for a table, a path or a namespace too.
            state = value.__reduce_ex__(4)
            state = (
                [[*x] if isinstance(x, Iterator) else x for x in state]
                if type(state) is tuple
                else state
            )
        except Exception:
            state = getattr(value, "__dict__", None) if self._is_users(type(value)) else None
        return self.follow(type(value)), self.follow(state)

    def _is_users(self, thing: Any) -> bool:
        module = getattr(thing, "__module__", None)
        if isinstance(thing, type) and issubclass(thing, Plugin) and not is_builtin(thing):
            self._packages.add(str(module).partition(".")[0])
        return is_local(module) or str(module).partition(".")[0] in self._packages

    def _definition(self, thing: Any) -> str:
        thing = thing if isinstance(thing, type) else inspect.unwrap(thing)
        name = str(getattr(thing, "__qualname__", type(thing).__name__))
        if not isinstance(thing, type | FunctionType) or not self._is_users(thing):
            return name
        self.modules.update([thing.__module__] * is_local(thing.__module__))
        if isinstance(thing, type):
            self.classes.add(thing)
            own = {k: v for k, v in vars(thing).items() if _is_written(k, v)}
            own |= {f.name: (f.default, f.converter) for f in getattr(thing, "__attrs_attrs__", ())}
            parts: Any = self.follow(thing.__bases__), self.follow(own)
        else:
            parts = [*self._function(thing)]
            self.loaded[name] = _hash((self.loaded.get(name), [*_compiled(thing.__code__)]))
        self.digests[name] = _hash((self.digests.get(name), parts))
        return name

    def _function(self, function: FunctionType) -> Iterator[Any]:
        yield self.follow((function.__defaults__, function.__kwdefaults__))
        yield _source(function)
        steps = [*_steps(function.__code__)]
        names = frozenset(step.argval for step in steps if isinstance(step.argval, str))
        scope = dict(function.__globals__)
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            with suppress(ValueError):  # The cell is still empty.
                scope[name] = cell.cell_contents
        loaded = {s.argval for s in steps if s.opname in ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_NAME")}
        for name in sorted(loaded & scope.keys()):
            yield name, self.follow(scope[name], names)
        for name in (step.argval for step in steps if step.opname == "IMPORT_NAME"):
            with suppress(ImportError, ValueError):
                spec = importlib.util.find_spec(name.partition(".")[0])
                if spec and spec.origin and not spec.origin.startswith(_INSTALLED):
                    module = importlib.import_module(name)
                    if is_local(name):
                        self.imported.update((name, name.partition(".")[0]))
                        yield self.follow(module, names)

    def _module(self, module: ModuleType, names: frozenset[str]) -> str:
        name = module.__name__
        if not (is_local(name) or name.partition(".")[0] in self._packages):
            return name
        self.modules.update([name] * is_local(name))
        used = sorted(names & vars(module).keys())
        return _hash([(key, self.follow(vars(module)[key], names - {key})) for key in used])


def _hash(value: Any) -> str:
    return hashlib.sha256(value if type(value) is bytes else repr(value).encode()).hexdigest()[:16]


def _is_written(name: str, value: Any) -> bool:
    """Whether a class's attribute is its author's, and not made by Python or attrs."""
    if isinstance(value, FunctionType):
        made = value.__code__.co_filename.startswith(("<attrs", *_INSTALLED))
        return not (name.startswith("__annotate") or (made and name.startswith("__")))
    return not name.startswith(("__", "_abc_"))


def _source(function: FunctionType) -> str:
    """A function's text without its comments and layout, or nothing if it has none to be found."""
    text = ""
    with suppress(OSError, SyntaxError, TypeError):  # A lambda's line may not parse by itself.
        text = textwrap.dedent(inspect.getsource(function.__code__))
        text = ast.unparse(ast.parse(text))
    return text


def _compiled(code: CodeType) -> Iterator[Any]:
    yield code.co_code, code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _compiled(constant)
        else:  # A set's order differs between processes.
            yield sorted(map(repr, constant)) if type(constant) is frozenset else constant


def _steps(code: CodeType) -> Iterator[dis.Instruction]:
    """The instructions of some code and of the functions in it, for the names that they use."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _steps(constant)
