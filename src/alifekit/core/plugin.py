"""What all plugins share, and how the engine gives each one its context."""

import copy
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import attrs
import numpy as np

from alifekit.core.arrays import Array
from alifekit.core.columns import Column
from alifekit.core.errors import BatchError, SetupError, StateError, UnknownNameError, unknown
from alifekit.core.layout import Layout
from alifekit.core.parameters import fields, native, trait_names

if TYPE_CHECKING:
    from alifekit.core.kind import Kind
    from alifekit.core.world import World

P = TypeVar("P", bound="Plugin")
_FIELD: Any = attrs.field()
_KEPT = ("converter", "validator", "metadata", "kw_only", "alias", "repr", "hash")


class Plugin:
    """A frozen attrs class that describes a kind of thing: parameters, columns and hooks.

    The world works with its own copy of each plugin, so one instance can serve many worlds. Inside
    a hook, `self` is that copy and has `rng`, `world` and `layout`.
    """

    interface: ClassVar[str] = "plugin"
    unsettable: ClassVar[tuple[str, ...]] = ()  # Parameters that `world.set` must refuse.
    heritable: tuple[str, ...] = ()
    _mount: "Mount | None" = None

    def __init_subclass__(cls) -> None:
        """Lets `food = 60.0` in a subclass change an inherited parameter's default.

        attrs would ignore that line if it has no annotation, and drop the checks if it has one.
        """
        super().__init_subclass__()
        if "__attrs_attrs__" in vars(cls):  # attrs is making the class again, with slots.
            return
        inherited = fields(cls).values()
        if not any(field.name in vars(cls) for field in inherited):
            return
        # All are declared again, or attrs would move the changed ones to the end of the arguments.
        for field in inherited:
            value = vars(cls).get(field.name, field.default)
            if type(value) is not type(_FIELD):
                kept: Any = {key: getattr(field, key) for key in _KEPT}
                setattr(cls, field.name, attrs.field(default=value, **kept))
        cls.__annotations__ = {field.name: field.type for field in inherited} | cls.__annotations__

    @property
    def mount(self) -> "Mount":
        """Where this plugin sits in its world."""
        if self._mount is None:
            raise StateError(
                f"This {type(self).__name__} is not in a world. rng, world and layout are there "
                "inside its hooks."
            )
        return self._mount

    @property
    def rng(self) -> np.random.Generator:
        """This plugin's own stream of random numbers, derived from the world's seed."""
        return (self._mount or self.mount).rng

    @property
    def world(self) -> "World":
        """The world that this plugin is in."""
        return (self._mount or self.mount).engine.world

    @property
    def layout(self) -> Layout:
        """The world's kinds and, for part of a creature, its inputs and output heads."""
        return (self._mount or self.mount).kind.layout

    def stored(self, name: str) -> Array:
        """One column for all individuals, as the stored array itself, without a batch's checks."""
        mount = self._mount or self.mount
        return mount.kind.table[mount.names[name]]

    def trait(self, name: str, batch: Any) -> Array:
        """A trait's value for each row of any batch, `(n,)`, whether or not genes set it."""
        if name not in self.heritable:
            if name not in (known := trait_names(type(self))):
                raise UnknownNameError(unknown(f"{type(self).__name__} trait", name, known))
            return np.full(len(batch), getattr(self, name), np.float32)
        population: Any = self.mount.kind
        if batch.kind != population.name:
            raise BatchError(f"{name} is a trait of {population.name}, not of {batch.kind}.")
        return np.asarray(getattr(batch, population.anatomy.traits.column(self, name)))

    def unused(self) -> Mapping[str, str]:
        """Hook: its parameters that have no effect as things stand, each with the reason."""
        return {}

    def parameters(self) -> dict[str, Any]:
        """The keyword arguments that would make this plugin again."""
        return {name: getattr(self, field.name) for name, field in fields(type(self)).items()}

    def compact(self) -> dict[str, Any]:
        """What a checkpoint holds. A class that changes this adds a classmethod `expand`."""
        return self.parameters()

    def columns(self, layout: Layout) -> Mapping[str, Column]:
        """Declares the columns whose shape or name is not known when the class is written."""
        return {}

    def parts(self) -> Mapping[str, "Plugin"]:
        """The plugins that this one contains, by name. Their copies are in `self.mount.parts`."""
        return {}

    def check(self) -> None:
        """Hook: may raise a `SetupError` before the first tick, when all kinds are known."""

    def born(self, batch: Any, /) -> None:
        """Hook: these individuals have just appeared, with their columns at the defaults."""

    def bequeath(self, firsts: Any, seconds: Any, /) -> Mapping[str, Array]:
        """Hook: returns, by column, what the children of these parents start with.

        A child of one parent has it on both sides. It is called at conception, so the parents may
        be dead by the birth. The values are set after all `born` hooks.
        """
        return {}

    def update(self, batch: Any, /) -> None:
        """Hook: called for all individuals at the start of each tick, before anyone senses."""

    def died(self, batch: Any, /) -> None:
        """Hook: these individuals are about to leave the world, or to respawn."""


class Mount:
    """A plugin's place in one world: its path, random stream, column names and working copy."""

    def __init__(
        self, original: Plugin, path: str, kind: "Kind", parent: Plugin | None = None
    ) -> None:
        self.kind, engine = kind, kind.engine
        self.parent: Any = parent
        self.original = original
        self.path = path
        self.engine = engine
        self.names: dict[str, str] = {}
        changes = engine.overrides.get(path)
        self.plugin: Any = attrs.evolve(original, **changes) if changes else copy.copy(original)  # type: ignore[misc]
        for name in list(vars(self.plugin)):
            if isinstance(getattr(type(original), name, None), cached_property):
                del vars(self.plugin)[name]
        for field in fields(type(original)).values():  # Or a NumPy scalar would widen the sums.
            object.__setattr__(self.plugin, field.name, native(getattr(self.plugin, field.name)))
        object.__setattr__(self.plugin, "_mount", self)
        self.parts: dict[str, Any] = {
            name: Mount(part, f"{path}.{name}", kind, self.plugin).plugin
            for name, part in self.plugin.parts().items()
        }

    @cached_property
    def rng(self) -> np.random.Generator:
        return self.engine.stream(self.path)

    def walk(self) -> Iterator["Mount"]:
        """This mount and all those below it."""
        yield self
        for part in self.parts.values():
            yield from part.mount.walk()

    def columns(self, layout: Layout) -> dict[str, Column]:
        """The plugin's class-level columns, and those from its `columns` method."""
        return {**class_columns(self.plugin), **self.plugin.columns(layout)}


def class_columns(plugin: Plugin) -> dict[str, Column]:
    """The columns that a plugin declares as attributes."""
    return {
        name: value
        for cls in reversed(type(plugin).__mro__)
        for name in vars(cls)
        if not name.startswith("__") and isinstance(value := _static(plugin, name), Column)
    }


def _static(plugin: Plugin, name: str) -> object:
    """An attribute's value, unless reading it would run code."""
    value = getattr(type(plugin), name, None)
    is_field = any(field.name == name for field in getattr(plugin, "__attrs_attrs__", ()))
    return getattr(plugin, name) if is_field else value


def overrides(plugin: object, hook: str, base: type[Any] = Plugin) -> bool:
    """Whether a plugin has its own version of a hook, so that calling it is worth the time."""
    return getattr(type(plugin), hook) is not getattr(base, hook)


def alike(one: Any, other: Any) -> bool:
    """Whether two plugins, or containers of plugins, arrays and plain values, say the same."""
    if one is other:
        return True
    if isinstance(one, Plugin) and isinstance(other, Plugin):
        if type(one) is not type(other):
            return False
        if hasattr(type(one), "digest") and type(one).__eq__ is not object.__eq__:
            return one == other
        if not attrs.has(type(one)) and not overrides(one, "parameters"):
            return alike(vars(one), vars(other))
        return alike(one.parameters(), other.parameters())
    if isinstance(one, Mapping) and isinstance(other, Mapping):
        return alike(list(one.items()), list(other.items()))
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(alike, one, other))
    if not isinstance(one, np.ndarray) and not isinstance(other, np.ndarray):
        return bool(one == other or (one != one and other != other))
    one, other = np.asarray(one), np.asarray(other)
    if one.dtype.kind in "biuf" and other.dtype.kind in "biuf":
        return np.array_equal(one, other, equal_nan=True)
    return alike(one.tolist(), other.tolist())


def expect(value: object, interface: type[P], argument: str) -> P:
    """Returns `value` if it is an instance of `interface`, and says what is wrong if not."""
    if isinstance(value, interface):
        if any(type(item) is type(_FIELD) for item in vars(type(value)).values()):
            raise SetupError(f"{type(value).__name__} sets parameters, so it needs @attrs.frozen.")
        return value
    if isinstance(value, type) and issubclass(value, interface):
        raise SetupError(f"{argument} needs an instance: write {value.__name__}().")
    raise SetupError(f"{argument} must be an ak.{interface.__name__}, not {value!r}.")
