"""What the code of scenarios and plugins names, as a guide to what it could do."""

import dis
import inspect
import itertools
from collections.abc import Iterator
from types import CodeType
from typing import Any

from alifekit.core.engine import Population, engine_of, mounts_of
from alifekit.core.registry import is_builtin
from alifekit.core.world import World


def may_breed(population: Population) -> bool:
    """Whether its creatures could give birth by themselves."""
    kinds = [population, *engine_of(population).objects.values()]
    return any("give_birth" in words(type(mount.plugin)) for mount in mounts_of(*kinds))


def may_gain_creatures(world: World) -> bool:
    """Whether anyone but its founders could ever live in it."""
    plugins = {type(mount.plugin) for mount in mounts_of(*engine_of(world).everything)}
    return any({"give_birth", "add_founders", "populate"} & words(cls) for cls in plugins)


def words(cls: type, methods: set[str] | None = None) -> set[str]:
    """The names in some or all of a class's methods, and in the functions that they call."""
    waiting = [
        one for name in (dir(cls) if methods is None else methods) for one in functions(cls, name)
    ]
    found, seen = set[str](), set(waiting)
    while waiting:
        function = waiting.pop()
        names = {name for code in codes(function.__code__) for name in code.co_names}
        helpers = {*filter(inspect.isfunction, map(function.__globals__.get, names))}
        found |= names
        waiting += helpers - seen
        seen |= helpers
    return found


def own(cls: type) -> set[str]:
    """The attributes that a user has written, and not alifekit or attrs."""
    bases = [base for base in cls.__mro__ if not is_builtin(base)]
    return {name for base in bases for name in vars(base) if not name.startswith("__")}


def reached(cls: type, roots: set[str]) -> set[str]:
    """Some attributes of a class, those that their code reads from `self`, and so on."""
    found, waiting = set(roots), list(roots)
    while waiting:
        for function in functions(cls, waiting.pop()):
            names = set(_read_from_self(function))
            waiting += names - found
            found |= names
    return found


def functions(cls: type, name: str) -> list[Any]:
    values = (vars(base).get(name) for base in cls.__mro__)
    unwrapped = (getattr(one, "fget", None) or getattr(one, "func", one) for one in values)
    return [inspect.unwrap(one) for one in unwrapped if inspect.isfunction(one)]


def codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes(constant)


def _read_from_self(function: Any) -> Iterator[str]:
    """The attributes that a method reads from `self`, and any that its helper functions read."""
    this = function.__code__.co_varnames[:1]
    for code in codes(function.__code__):
        steps = [one for one in dis.get_instructions(code) if one.opname != "EXTENDED_ARG"]
        for before, step in itertools.pairwise(steps):
            loaded = before.argval if isinstance(before.argval, tuple) else (before.argval,)
            if step.opname in ("LOAD_ATTR", "LOAD_METHOD") and loaded[-1:] == this:
                yield step.argval
        for helper in map(function.__globals__.get, code.co_names):
            if inspect.isfunction(helper):
                yield from (name for one in codes(helper.__code__) for name in one.co_names)
