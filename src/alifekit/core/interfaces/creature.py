"""The `Creature` interface."""

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.interfaces.action import Action
from alifekit.core.interfaces.body_part import BodyPart, part_name
from alifekit.core.interfaces.drive import Drive
from alifekit.core.interfaces.genome import Genome
from alifekit.core.interfaces.life_cycle import LifeCycle
from alifekit.core.interfaces.sense import Sense
from alifekit.core.plugin import Plugin, expect
from alifekit.core.registry import register
from alifekit.core.state.arrays import Array
from alifekit.core.state.creatures import Creatures


def _parts(parts: Iterable[Any]) -> tuple[Any, ...]:
    return (parts,) if isinstance(parts, Plugin) else tuple(parts)


@register("creature")
@attrs.frozen(kw_only=True)
class Creature(Plugin):
    """A body: drives, senses, actions, reward and a life cycle.

    It describes a whole population, and holds no individual's state: that is in columns. Its mind
    is separate. The senses give a brain its inputs, the brain picks among the actions, and what
    those do to the drives is the reward from which learners train it.

    Assemble one from parts, or subclass it to add columns and hooks. Like an object type, it may
    define `on_<action>` to answer other creatures, and `update`, `born` and `died`.

    Args:
        drives: Its drives.
        senses: Its senses, which are the brain's inputs.
        actions: What it can do. The brain's `"Action"` head chooses among them, but for those
            that it does `always`. A body with nothing to choose needs no brain.
        life: Its life cycle.
        reward_scale: The size of a good reward.

    Attributes:
        default_name: The population's name where `populate` gets none. A registered subclass
            does not inherit it.
        exclusive: Whether only one other creature a tick can act on it.

    Example:
        ```python
        drifter = ak.Creature(
            drives=[ak.Need("energy", high=5, fall=1, fatal="starvation")],
            actions=[ak.Forward(), ak.Turn("left", -1)],
        )
        world = ak.GridWorld((8, 8), seed=1)
        world.populate(drifter, count=3, brain=ak.RandomBrain())
        assert world.run(10).stopped == "extinct"
        ```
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

    def default_genome(self) -> Genome | None:
        """The founders' genome where `populate` gets none."""
        return None

    def failed(self, creatures: Creatures) -> None:
        """Hook: these creatures' actions had no effect this tick."""

    def acted(self, creatures: Creatures) -> None:
        """Hook: everyone in the world has acted. What it does to the drives counts as reward."""

    def reward(self, creatures: Creatures, changes: Mapping[str, Array]) -> Array:
        """Returns the `(n,)` rewards for this tick.

        Args:
            creatures: All creatures.
            changes: For each drive, what this tick's actions did to it, before clipping.
        """
        parts = self._mount.parts
        rewards = [_scaled(change, parts[name].valence) for name, change in changes.items()]
        return reduce(np.add, rewards) if rewards else np.zeros(len(creatures), np.float32)


def _scaled(values: Array, factor: Any) -> Array:
    return values if type(factor) is float and factor == 1 else values * factor
