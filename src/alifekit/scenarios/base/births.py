"""Whether anyone could be born in a world, going by the calls that its plugins' code names."""

import inspect
from collections.abc import Iterator
from types import CodeType

from alifekit.core.engine import Population, engine_of, mounts_of
from alifekit.core.interfaces import LifeCycle, overrides
from alifekit.core.world import World


def may_breed(population: Population) -> bool:
    """Whether a population's creatures could give birth by themselves."""
    kinds = [population, *engine_of(population).objects.values()]
    if overrides(population.plugin.part("life"), "breed", LifeCycle):
        return True
    return any("give_birth" in _names(type(mount.plugin)) for mount in mounts_of(*kinds))


def may_gain_creatures(world: World) -> bool:
    """Whether a world could ever gain creatures besides its founders."""
    plugins = {type(mount.plugin) for mount in mounts_of(*engine_of(world).everything)}
    added = any({"give_birth", "add_founders", "populate"} & _names(cls) for cls in plugins)
    return added or any(map(may_breed, world.populations.values()))


def _names(cls: type) -> set[str]:
    """The names in a class's methods, and in the functions that they call."""
    values = (value for base in cls.__mro__ for value in vars(base).values())
    unwrapped = (getattr(one, "fget", None) or getattr(one, "func", one) for one in values)
    waiting = [inspect.unwrap(one) for one in unwrapped if inspect.isfunction(one)]
    found, seen = set[str](), set(waiting)
    while waiting:
        function = waiting.pop()
        names = {name for code in _codes(function.__code__) for name in code.co_names}
        helpers = {*filter(inspect.isfunction, map(function.__globals__.get, names))}
        found |= names
        waiting += helpers - seen
        seen |= helpers
    return found


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)
