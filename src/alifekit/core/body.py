"""The `Creature` interface and the parts that a body is assembled from."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import attrs
import numpy as np

from alifekit.core.arrays import Array
from alifekit.core.errors import SetupError
from alifekit.core.layout import Head
from alifekit.core.plugin import Plugin, expect, overrides
from alifekit.core.registry import check_name, name_of, register

if TYPE_CHECKING:
    from alifekit.core.events import Event
    from alifekit.core.genome import Genome
    from alifekit.core.kind import Kind
    from alifekit.core.population import Creatures, Population
    from alifekit.core.space import Space


class BodyPart(Plugin):
    """A part of a creature. Its columns are the creature's own, visible to every hook.

    Attributes:
        needs_cells: True if it works only in a world of cells, and False if only on a plane.
    """

    name: str
    needs_cells: ClassVar[bool | None] = None

    @property
    def population(self) -> "Population":
        """The population that this part belongs to."""
        return cast("Population", self.mount.kind)


def part_name(part: BodyPart) -> str:
    """A part's `name`, or else its class's registered name."""
    return check_name(getattr(part, "name", name_of(type(part))), part.interface)


class Drive(BodyPart):
    """A level that actions change and that drifts by itself. It is a column with the drive's name.

    Attributes:
        start: The level at birth.
        low: The least level.
        high: The greatest level.
        valence: The reward for each unit that an action adds: 1 for food, -1 for pain.
        fatal: The cause of death when the level falls to `low`, or None if that is harmless.
    """

    interface: ClassVar[str] = "drive"
    start: float = 0.0
    low: float = 0.0
    high: float = math.inf
    valence: float = 1.0
    fatal: str | None = None

    def drift(self, level: Array) -> Array:
        """Returns the `(n,)` levels one tick later. The engine clips before and after."""
        return level

    def urge(self, level: Array) -> Array:
        """Returns how pressing the `(n,)` levels feel, from 0 to 1."""
        return np.tanh(level)


class Sense(BodyPart, ABC):
    """Something that a creature perceives. It feeds the input lobe that has its `name`."""

    interface: ClassVar[str] = "sense"

    @abstractmethod
    def labels(self, kinds: tuple[str, ...]) -> Sequence[str]:
        """Names the values that it gives, in a world with these kinds."""

    @abstractmethod
    def sense(self, creatures: "Creatures") -> Array:
        """Returns a new array of shape `(labels, n)`."""


class Aim(Plugin, ABC):
    """What an action is aimed at. Actions with equal aims share one search."""

    interface: ClassVar[str] = "aim"
    needs_cells: ClassVar[bool | None] = None

    @abstractmethod
    def find(self, space: "Space", creatures: "Creatures") -> tuple[Array, Array]:
        """Returns each creature's target as two `(n,)` arrays: its kind's number and its place."""


class Action(BodyPart):
    """Something that a creature can do. The target's `on_<name>` hook answers it.

    Attributes:
        aim: What it is aimed at.
        claims_place: Whether it needs the target's place to itself, as moving does.
        blind: Whether `perform` ignores the targets, so that one call can serve all kinds.
    """

    interface: ClassVar[str] = "action"
    aim: Aim
    claims_place: bool = False
    blind: bool = False

    def heads(self) -> Sequence[Head]:
        """Further outputs that the action needs, such as a speed. Each becomes a column."""
        return ()

    def works_on(self, target: "Kind") -> bool:
        """Whether it can succeed on a kind: by default, given `perform` or the kind's hook."""
        return overrides(self, "perform", Action) or hasattr(target.plugin, f"on_{part_name(self)}")

    def perform(self, event: "Event") -> None:
        """Hook: the action's own effect, before the target's hook, where it succeeds."""

    def attempt(self, creatures: "Creatures") -> None:
        """Hook: what happens to all who chose it, success or not, after all other hooks."""


class LifeCycle(BodyPart):
    """How a population renews itself. This base class has no births."""

    interface: ClassVar[str] = "life cycle"
    name = "life"

    def cull(self, creatures: "Creatures") -> None:
        """Hook: may kill some. It runs before learning, so learners see that step as the last."""

    def breed(self, creatures: "Creatures") -> None:
        """Hook: called with all survivors after the deaths. See `Population.give_birth`."""


def _parts(parts: Iterable[Any]) -> tuple[Any, ...]:
    return (parts,) if isinstance(parts, Plugin) else tuple(parts)


@register("creature")
@attrs.frozen(kw_only=True)
class Creature(Plugin):
    """A body: drives, senses, actions, reward and a life cycle.

    Assemble one from parts, or subclass it to add columns and hooks. Like an object type, it may
    define `on_<action>` to answer other creatures, and `update`, `born` and `died`.

    Args:
        drives: Its drives.
        senses: Its senses, which are the brain's inputs.
        actions: What it can do. The brain's `"Action"` head chooses among them.
        life: Its life cycle.
        reward_scale: The size of a good reward.

    Attributes:
        default_name: The population's name where `populate` gets none. A registered subclass
            does not inherit it.
        exclusive: Whether only one other creature a tick can act on it.
    """

    interface: ClassVar[str] = "creature"
    default_name: ClassVar[str | None] = None
    solid: ClassVar[bool] = True
    exclusive: ClassVar[bool] = False

    drives: tuple[Drive, ...] = attrs.field(default=(), converter=_parts)
    senses: tuple[Sense, ...] = attrs.field(default=(), converter=_parts)
    actions: tuple[Action, ...] = attrs.field(default=(), converter=_parts)
    life: LifeCycle | None = None
    reward_scale: float = 1.0

    def parts(self) -> Mapping[str, Plugin]:
        found: dict[str, Plugin] = {}
        for part in (
            *(expect(drive, Drive, "Each of drives") for drive in self.drives),
            *(expect(sense, Sense, "Each of senses") for sense in self.senses),
            *(expect(action, Action, "Each of actions") for action in self.actions),
            expect(self.life or LifeCycle(), LifeCycle, "life"),
        ):
            name = part_name(part)
            if name in found:
                raise SetupError(
                    f"{type(self).__name__} has two parts named {name!r}: {found[name]!r} and "
                    f"{part!r}. Give one of them another name."
                )
            found[name] = part
        return found

    def with_parts(self, *parts: BodyPart) -> Self:
        """Returns a copy with more parts. A part replaces the one that has its name."""
        merged = {**self.parts(), **{part_name(expect(p, BodyPart, "A part")): p for p in parts}}
        return attrs.evolve(
            self,
            drives=[part for part in merged.values() if isinstance(part, Drive)],
            senses=[part for part in merged.values() if isinstance(part, Sense)],
            actions=[part for part in merged.values() if isinstance(part, Action)],
            life=next((p for p in parts if isinstance(p, LifeCycle)), self.life),
        )

    def default_genome(self) -> "Genome | None":
        """The founders' genome where `populate` gets none."""
        return None

    def failed(self, creatures: "Creatures") -> None:
        """Hook: these creatures' actions had no effect this tick."""

    def acted(self, creatures: "Creatures") -> None:
        """Hook: everyone in the world has acted. What it does to the drives counts as reward."""

    def reward(self, creatures: "Creatures", changes: Mapping[str, Array]) -> Array:
        """Returns the `(n,)` rewards for this tick.

        Args:
            creatures: All creatures.
            changes: For each drive, what this tick's actions did to it, before clipping.
        """
        parts = self.mount.parts
        rewards = [_scaled(change, parts[name].valence) for name, change in changes.items()]
        return reduce(np.add, rewards) if rewards else np.zeros(len(creatures), np.float32)


def _scaled(values: Array, factor: Any) -> Array:
    return values if type(factor) is float and factor == 1 else values * factor
