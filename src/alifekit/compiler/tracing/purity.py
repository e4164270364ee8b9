"""Whether a user's code does or reads anything but its arguments and its plugin.

Tracing runs a hook once, so a `print`, a list that grows or a global that changes would be lost or
frozen. Each line is read just before it runs, so code that does not run does not count. Whatever
it could reach by its names must be immutable, and is watched in case a name is bound to another.
"""

import builtins
import copy
import dis
import math
import os
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from types import CodeType, FrameType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any

import attrs
import numpy as np

from alifekit.compiler.codegen.sources import surroundings
from alifekit.compiler.tape import Untraceable
from alifekit.compiler.tracing.arrays import Traced
from alifekit.compiler.tracing.opcodes import refusal
from alifekit.compiler.tracing.scalars import Own
from alifekit.core.interfaces.space import Space
from alifekit.core.plugin import Plugin
from alifekit.core.primitives import Loop, leaves
from alifekit.core.state.columns import Column
from alifekit.core.state.traits import Options

_BUILTINS = frozenset(
    """abs all any bool dict divmod enumerate float getattr int len list max min pow range reversed
    round setattr slice sorted sum super tuple zip ValueError RuntimeError AssertionError""".split()
)
# Beside its ufuncs, types and constants. These only compute, and refuse tracers or trace them.
_NUMPY = frozenset(
    """all any arange argmax argmin array asarray broadcast_to clip concatenate copy cumsum empty
    eye flatnonzero full full_like linspace max mean min ndim nonzero ones ones_like prod
    round shape stack sum take vstack where zeros zeros_like""".split()
)
_REPLACED = "len", "getattr", "setattr"
_VALUES = (bool, int, float, str, bytes, range, slice, np.number, np.bool_, np.dtype, np.ufunc)
_STANDARD, _STDLIB = sys.stdlib_module_names - {"__main__"}, os.path.dirname(dis.__file__)
_OF_POPULATION = (
    "give_birth",
    "add_founders",
    "drives",
    "actions",
    "name",
)  # What is constant, or refuses a trace.
_LOADS, _ABSENT = ("LOAD_ATTR", "LOAD_METHOD"), object()
_OF_EACH = Traced, Own, Options  # What differs from creature to creature.
_LARGEST = 10_000  # Values in an array, which is watched by its bytes.


def is_ours(module: str | None) -> bool:
    """Whether a module is part of alifekit."""
    return (module or "").partition(".")[0] == "alifekit"


def is_library(space: Mapping[str, Any]) -> bool:
    """Whether some globals are part of Python, NumPy or attrs, which we reach and no hook can."""
    if (package := (space.get("__name__") or "").partition(".")[0]) in ("numpy", "attr"):
        return True
    return package in _STANDARD and (space.get("__file__") or _STDLIB).startswith(_STDLIB)


class Watch:
    """The names and arrays that a trace took to be constant. It is true if any is a user's."""

    def __init__(self) -> None:
        self.names: list[tuple[Mapping[str, Any], str, Any]] = []
        self.attributes: list[tuple[Any, str, str, Any]] = []
        self.arrays: list[tuple[Any, str, bytes]] = []
        self._code: set[CodeType] = set()
        self._plugins: dict[int, Any] | None = None  # By `id`. None stands for all.

    def __bool__(self) -> bool:
        return bool(self.names or self.attributes or self.arrays)

    def note(self, frame: FrameType, with_plugins: bool) -> None:
        """Notes a function that the trace runs, ours or a user's, and if asked whom it is given."""
        self._code.add(frame.f_code)
        if with_plugins:
            given = {id(one): one for one in frame.f_locals.values() if isinstance(one, Plugin)}
            self._plugins = given | (self._plugins or {})

    def moved(self, new: Callable[[Any], Any]) -> "Watch":
        """A copy for other plugins and kinds. `new` gives each from the old one or its `vars`."""
        if not (self or self._plugins):
            return self
        twin = copy.copy(self)
        twin.names = [(new(space), *rest) for space, *rest in self.names]  # type: ignore[misc]
        twin.attributes = [(new(owner), *rest) for owner, *rest in self.attributes]  # type: ignore[misc]
        if self._plugins:
            plugins = {id(one): one for one in map(new, self._plugins.values())}
            twin._plugins = plugins if plugins.keys().isdisjoint(self._plugins) else None
        return twin

    def renew(self, own: Collection[int]) -> None:
        """Takes the attributes of some objects, given by `id`, as constant from now on."""
        self.names = [
            (space, name, space.get(name, _ABSENT) if id(space) in own else value)
            for space, name, value in self.names
        ]
        self.attributes = [
            (owner, key, name, getattr(owner, key) if id(owner) in own else value)
            for owner, key, name, value in self.attributes
        ]

    def among(self, edits: Iterable[tuple[int, str]], space: int) -> str | None:
        """Of some attributes, each with its plugin's `id`, one that those functions may read."""
        for plugin, name in edits:
            if self._plugins is None or plugin in self._plugins or plugin == space:
                for code in self._code:
                    if (
                        name in (code.co_name, "__class__", *code.co_names)
                        or name in code.co_consts
                    ):
                        return name
        return None

    def changed(self) -> str | None:
        """The name of one that has changed, if any has."""
        for space, name, value in self.names:
            # While another thread traces, a module may have a tracer for the real thing.
            now = space.get(name, _ABSENT)
            if now is not value and getattr(now, "stands_for", now) is not value:
                return name
        for owner, attribute, name, value in self.attributes:
            if getattr(owner, attribute) is not value:
                return name
        return next((name for array, name, was in self.arrays if array.tobytes() != was), None)


class Inspector:
    """Reads the functions of one task.

    Args:
        plugins: All that a hook could come by, through `self`, `brain` or `part`.
        space: The class of the world's space.
        columns: The names of the columns, which are the only attributes that a hook may set.
        live: The world's own arrays, which compiled code may change at any time.
    """

    def __init__(
        self, plugins: Iterable[Any], space: type, columns: Collection[str], live: Iterable[Any]
    ) -> None:
        self._live, self._space = live, space
        self.watch, self._plugins, self._columns = Watch(), plugins, columns
        self._owners: dict[int, Any] = {}
        self._names: set[str] = set()
        self._stored: set[str] = set()
        self._functions: dict[CodeType, list[FunctionType]] = {}
        self._nested: set[CodeType] = set()
        self._seen: set[Any] = set()

    def enter(self, frame: FrameType) -> None:
        """Raises unless the function that is about to run in a frame may be traced at all."""
        if (code := frame.f_code) in self._seen:
            return
        self._seen.add(code)
        self._names.add(code.co_name)  # So that a hook that is replaced on its class is noticed.
        for owner in (*self._plugins, *frame.f_locals.values()):
            if isinstance(owner, Plugin):
                self._own(owner)
        self._own(self._space)
        self._close()
        for owner in self._owners.values() if code.co_name.startswith("__") else ():
            for cls in (cls for cls in type(owner).__mro__ if not is_ours(cls.__module__)):
                method = vars(cls).get(code.co_name, _ABSENT)  # Such as a helper's `__call__`.
                self.watch.names.append((vars(cls), code.co_name, method))
        if code not in self._functions and code not in self._nested:
            raise Untraceable(f"it calls {code.co_name}, whose surroundings cannot be seen")
        self._nested.update(one for one in code.co_consts if isinstance(one, CodeType))
        for function in self._functions.get(code, ()):
            self._surroundings(function)
        self._read(frame, None)

    def line(self, frame: FrameType, event: str, argument: Any) -> Any:
        """Raises unless the line that is about to run may be traced. `sys.settrace` calls it."""
        if event == "line" and (key := (frame.f_code, frame.f_lineno)) not in self._seen:
            self._seen.add(key)
            self._read(frame, frame.f_lineno)
        return self.line

    def _read(self, frame: FrameType, line: int | None) -> None:
        code = frame.f_code
        for step, following in _lines(code).get(line, ()):
            try:
                self._step(step, following, frame)
                self._close()
            except Untraceable as error:
                line = (step.positions and step.positions.lineno) or code.co_firstlineno
                raise Untraceable(error.args[0], code.co_filename, line) from None

    def finish(self) -> None:
        """Undoes what the trace has done to the user's objects, and raises if it did anything."""
        for array, name, was in self.watch.arrays:
            if array.tobytes() != was:
                array[...] = np.frombuffer(was, array.dtype).reshape(array.shape)
                raise Untraceable(f"it changes {name}")
        for owner in self._owners.values():
            for name in self._stored & set(getattr(owner, "__dict__", ())):
                if ("had", id(owner), name) not in self._seen:
                    delattr(owner, name)
                    raise Untraceable(f"it keeps {name} outside the columns")

    def _step(self, step: dis.Instruction, following: dis.Instruction, frame: FrameType) -> None:
        op, name, code = step.opname, step.argval, frame.f_code
        if reason := refusal(step):
            raise Untraceable(reason)
        if op in ("STORE_DEREF", "DELETE_DEREF") and name in code.co_freevars:
            raise Untraceable(f"it sets {name}, a variable of another function")
        if op == "STORE_ATTR":
            if name not in self._columns:
                raise Untraceable(f"it keeps {name} outside the columns")
            self._stored.add(name)
        if op in ("LOAD_ATTR", "LOAD_METHOD", "STORE_ATTR", "LOAD_SUPER_ATTR"):
            owners = self._owners.values()
            mine = any(_place(owner, name) is not None for owner in owners)
            harmless = following.opname in _LOADS and following.argval in _OF_POPULATION
            hidden = name in ("colleagues", "engine") or (name == "population" and not harmless)
            if hidden or (name[0] == "_" and not mine):
                raise Untraceable(f"it reads {name}, which is outside its arguments")
            self._names.add(name)
        if op == "LOAD_GLOBAL":
            value = frame.f_globals.get(name, _ABSENT)
            if getattr(value, "stands_for", None) is not None:
                value = _ABSENT if name in _REPLACED else value.stands_for
            elif name not in _REPLACED or value is not _ABSENT:
                self.watch.names.append((frame.f_globals, name, value))
            if value is _ABSENT and name not in _BUILTINS:
                raise Untraceable(f"it calls {name}" if hasattr(builtins, name) else f"no {name}")
            if value is np:
                _check_numpy(following)
            elif value is not _ABSENT:
                self._value(name, value)

    def _surroundings(self, function: FunctionType) -> None:
        code = function.__code__
        for attribute in ("__code__", "__defaults__", "__kwdefaults__"):
            self.watch.attributes.append(
                (function, attribute, code.co_name, getattr(function, attribute))
            )
        for value in (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()):
            self._value(f"a default of {code.co_name}", value)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            self.watch.attributes.append((cell, "cell_contents", name, cell.cell_contents))
            self._value(name, cell.cell_contents)

    def _own(self, owner: Any) -> None:
        """From now on, any name that the code uses may be an attribute of this."""
        if id(owner) not in self._owners:
            self._owners[id(owner)] = owner
            self._seen.update(("had", id(owner), name) for name in getattr(owner, "__dict__", ()))
            for cls in owner.__mro__ if isinstance(owner, type) else type(owner).__mro__:
                for value in () if is_ours(cls.__module__) else vars(cls).values():
                    for function in _functions_in(value):
                        self._know(function)

    def _know(self, function: FunctionType) -> None:
        if function not in (known := self._functions.setdefault(function.__code__, [])):
            known.append(function)
            if function.__code__ in self._seen:
                self._surroundings(function)

    def _close(self) -> None:
        while pairs := [
            (owner, name)
            for key, owner in self._owners.items()
            for name in self._names
            if (key, name, name in self._stored) not in self._seen
        ]:
            for owner, name in pairs:
                self._seen.add((id(owner), name, name in self._stored))
                self._attribute(owner, name)

    def _attribute(self, owner: Any, name: str) -> None:
        if isinstance(owner, ModuleType) and is_ours(owner.__name__):
            getattr(owner, name, None)  # It may load the name only now.
        if (space := _place(owner, name)) is None:
            return
        if isinstance(value := space[name], MemberDescriptorType):
            if isinstance(owner, type):
                return
            if not _is_frozen(owner) or name not in attrs.fields_dict(type(owner)):
                raise Untraceable(f"it reads {name} from an object that can change")
            if not isinstance(value := getattr(owner, name), _OF_EACH):
                self.watch.attributes.append((owner, name, name, value))
        elif not isinstance(value, _OF_EACH):
            self.watch.names.append((space, name, value))
            if not isinstance(owner, type) and name not in getattr(owner, "__dict__", [name]):
                self.watch.names.append((vars(owner), name, _ABSENT))
            for cls in owner.__mro__ if isinstance(owner, type) else type(owner).__mro__:
                if name in vars(cls):
                    break
                self.watch.names.append((vars(cls), name, _ABSENT))
        if name in self._stored and not isinstance(value, Column) and not _is_frozen(owner):
            raise Untraceable(f"it may keep {name} outside the columns")
        self._value(name, value)

    def _loop(self, function: Any) -> None:
        """Watches all that Numba takes to be constant in a loop."""
        watch, found = self.watch, [(None, function.__name__, function), *surroundings(function)]
        for place, name, value in found:
            if type(place) is dict:
                watch.names.append((place, name, place[name]))
            elif place is not None:
                watch.attributes.append((place, "cell_contents", name, value))
            if type(value) is FunctionType:
                watch.attributes.append((value, "__code__", name, value.__code__))
            arrays = (one for one in leaves([value]) if isinstance(one, np.ndarray))
            watch.arrays += [(one, name, one.tobytes()) for one in arrays]

    def _value(self, name: str, value: Any) -> None:
        if value is None or isinstance(value, (*_VALUES, Column, *_OF_EACH)) or value is math:
            return
        if isinstance(value, Loop):
            return self._loop(value.function)
        if (form := getattr(value, "__dict__", {}).get("compiled_form")) is not None:
            is_own = is_ours(getattr(form, "function", form).__module__)
            return None if is_own else self._value(name, form)
        if type(value) in (tuple, frozenset):
            for item in value:
                self._value(name, item)
        elif isinstance(value, np.ndarray) and any(
            np.may_share_memory(value, x) for x in self._live
        ):
            raise Untraceable(f"it uses {name}, which is a view of a field or a column")
        elif type(value) is np.ndarray and value.size <= _LARGEST and not value.dtype.hasobject:
            self.watch.arrays.append((value, name, value.tobytes()))
        elif functions := [*_functions_in(value)]:
            for function in functions:
                module = function.__globals__.get("__name__")
                unwrapped = is_ours(module) and not hasattr(function, "__wrapped__")
                if unwrapped or is_library(function.__globals__):
                    raise Untraceable(f"it calls {name}")
                self._know(function)
                self._own(function)
        elif isinstance(value, type) and value.__module__ in ("numpy", "builtins"):
            if not issubclass(value, np.number | np.bool_) and value not in (bool, int, float):
                raise Untraceable(f"it uses {name}")
        elif isinstance(value, type) and is_ours(value.__module__):
            if not issubclass(value, Space | Plugin | Exception):
                raise Untraceable(f"it uses {name}")
        elif value is not np and (isinstance(value, type | ModuleType) or _is_frozen(value)):
            self._own(value)
        elif getattr(value, "__module__", None) != "math":
            raise Untraceable(f"it uses {name}, which can change or act outside the world")


def _is_frozen(value: Any) -> bool:
    return attrs.has(type(value)) and type(value).__setattr__.__name__ == "_frozen_setattrs"


def _place(owner: Any, name: str) -> Mapping[str, Any] | None:
    """The dictionary in which a user has given an object an attribute, if one has."""
    if name.startswith("__"):
        return None
    classes = owner.__mro__ if isinstance(owner, type) else type(owner).__mro__
    found = next((cls for cls in classes if name in vars(cls)), None)
    if not isinstance(owner, type) and name in getattr(owner, "__dict__", ()):
        ours = is_ours((found or type(owner)).__module__)
        return None if ours else vars(owner)
    if found is None or found.__module__ in ("builtins", "abc", "typing"):
        return None
    if is_ours(found.__module__):  # A user's subclass may still have its own version of it.
        return None
    return vars(found)


def _functions_in(value: Any) -> Iterator[FunctionType]:
    if isinstance(value, classmethod | staticmethod | property):
        value = value.fget if isinstance(value, property) else value.__func__
    if isinstance(value, FunctionType):
        yield value


def _check_numpy(following: dis.Instruction) -> None:
    name = following.argval if following.opname in _LOADS else "itself"
    value = getattr(np, name, _ABSENT)
    typed = isinstance(value, type) and issubclass(value, np.number | np.bool_)
    if not (name in _NUMPY or typed or value is None or isinstance(value, np.ufunc | float)):
        raise Untraceable(f"it uses np.{name}")


@lru_cache(maxsize=1024)
def _lines(code: CodeType) -> dict[int | None, list[tuple[dis.Instruction, dis.Instruction]]]:
    """By line, each instruction with the next. Under None are those to be read before any runs."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    found: dict[int | None, list[tuple[dis.Instruction, dis.Instruction]]] = {}
    for step, following in zip(steps, [*steps[1:], steps[-1]], strict=True):
        # An error of the trace's own could reach a handler, which would hide it.
        line = None if step.opname == "PUSH_EXC_INFO" else step.positions and step.positions.lineno
        found.setdefault(line or None, []).append((step, following))
    return found
