"""What all plugins share: parameters, columns, hooks, and a place in a world."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, cast

import attrs
import numpy as np

from alifekit.core.errors import BatchError, SetupError, StateError, UnknownNameError, unknown
from alifekit.core.layout import Layout
from alifekit.core.parameters import fields, rule_of, trait_names, unmet_conditions
from alifekit.core.state.arrays import Array, Named
from alifekit.core.state.columns import Column
from alifekit.core.state.traits import Options

if TYPE_CHECKING:
    from alifekit.core.engine.mount import Mount
    from alifekit.core.world import World

P = TypeVar("P", bound="Plugin")
_FIELD: Any = attrs.field()
_KEPT = ("converter", "validator", "metadata", "kw_only", "alias", "repr", "hash")


class _NotMounted:
    """Stands for `_mount` until a world gives its working copy of a plugin a real one."""

    def __get__(self, plugin: object, owner: type) -> Any:
        if plugin is None:
            return self
        raise StateError(
            f"This {owner.__name__} is not in a world. rng, world and layout are there inside its "
            "hooks."
        )


_PLACE = frozenset({"cell", "heading", "point"})


class Plugin:
    """A frozen attrs class that describes a kind of thing: parameters, columns and hooks.

    The world works with its own copy of each plugin, so one instance can serve many worlds. Inside
    a hook, `self` is that copy and has `rng`, `world` and `layout`.
    """

    interface: ClassVar[str] = "plugin"
    unsettable: ClassVar[tuple[str, ...]] = ()  # Parameters that `world.set` must refuse.
    heritable: tuple[str, ...] = ()
    _mount = cast("Mount", _NotMounted())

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
    def rng(self) -> np.random.Generator:
        """This plugin's own stream of random numbers, derived from the world's seed."""
        return self._mount.rng

    @property
    def world(self) -> "World":
        """The world that this plugin is in."""
        return self._mount.engine.world

    @property
    def layout(self) -> Layout:
        """The world's kinds and, for part of a creature, its inputs and output heads."""
        return self._mount.kind.layout

    @property
    def scratch(self) -> dict[Any, Array]:
        """Arrays, `(..., n)`, that it keeps from its sensing or thinking to the tick's learning."""
        return self._mount.engine.scratch[self._mount.path]

    def stored(self, name: str) -> Array:
        """One column for all individuals, as the stored array itself, without a batch's checks."""
        mount = self._mount
        column = mount.kind.table[mount.names[name]]
        if name in _PLACE and mount.kind.table.columns[mount.names[name]].read_only:
            (column := column.view()).setflags(write=False)  # The space must know of any move.
        return column

    def trait(self, name: str, batch: Any) -> Any:
        """A trait's value for each row of any batch, `(n,)`, whether or not genes set it."""
        if name not in self.heritable:
            if name not in (known := trait_names(type(self))):
                raise UnknownNameError(unknown(f"{type(self).__name__} trait", name, known))
            value, rule = getattr(self, name), rule_of(fields(type(self))[name])
            if rule and rule.type is str:
                return Options(name, np.full(len(batch), rule.choices.index(value)), rule.choices)
            floats = "f4" if self._mount.of_mind else "f8"
            return np.full(len(batch), value, floats if type(value) is float else None)
        population = self._mount.kind
        if batch.kind != population.name:
            raise BatchError(f"{name} is a trait of {population.name}, not of {batch.kind}.")
        key = (traits := population._binding.traits).column(self, name)
        values, options = np.asarray(getattr(batch, key)), traits.columns[key].options
        return Options(name, values, options) if options else values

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
        """The plugins that this one contains, by name. Hooks reach their copies by `part`."""
        return {}

    def part(self, name: str) -> Any:
        """The world's working copy of one of its `parts`."""
        return Named("part", self._mount.parts)[name]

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


def class_columns(plugin: Plugin) -> dict[str, Column]:
    """The columns that a plugin declares as attributes. No property is run to find them."""
    values: dict[str, Any] = {}
    for cls in reversed(type(plugin).__mro__[:-1]):
        values.update(vars(cls).items())
    for field in getattr(plugin, "__attrs_attrs__", ()):
        values[field.name] = getattr(plugin, field.name)
    return {name: value for name, value in values.items() if isinstance(value, Column)}


def unused_of(plugin: Plugin) -> dict[str, str]:
    """Its parameters that have no effect, by their `when=` or its `unused`, with the reasons."""
    unmet = unmet_conditions(fields(type(plugin)), plugin.parameters())
    return {
        **plugin.unused(),
        **{name: f"it needs {needed}" for name, (_, needed) in unmet.items()},
    }


def overrides(plugin: object, hook: str, base: type[Any] = Plugin) -> bool:
    """Whether a plugin has its own version of a hook, so that calling it is worth the time."""
    own = hook in getattr(plugin, "__dict__", ())
    return own or getattr(type(plugin), hook) is not getattr(base, hook)


def expect(value: object, interface: type[P], argument: str) -> P:
    """Returns `value` if it is an instance of `interface`, and says what is wrong if not."""
    if isinstance(value, interface):
        if any(type(item) is type(_FIELD) for item in vars(type(value)).values()):
            raise SetupError(f"{type(value).__name__} sets parameters, so it needs @attrs.frozen.")
        return value
    if isinstance(value, type) and issubclass(value, interface):
        raise SetupError(f"{argument} needs an instance: write {value.__name__}().")
    raise SetupError(f"{argument} must be an ak.{interface.__name__}, not {value!r}.")


def speaks_for(thing: object, promise: str, hook: str) -> bool:
    """A promise holds for the hook beside it or above it, and not for one that was added since."""
    for owner in (thing, *type(thing).__mro__):
        if promise in vars(owner) or hook in vars(owner):
            return promise in vars(owner)
    return False
