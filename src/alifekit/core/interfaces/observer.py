"""Watching a world without changing it."""

import sys
from typing import TYPE_CHECKING, Any

from alifekit.core.plugin import overrides
from alifekit.core.state.creatures import Creatures
from alifekit.core.state.events import Experience

if TYPE_CHECKING:
    from alifekit.core.world import World


class Observer:
    """Override any of the methods and pass an instance to `world.observe`.

    An observer is not part of the world: it may keep any state, and should only read. One that is
    passed to `evolution.observe` gets the evolution in `ticked` and `saving`, and no other call.
    """

    def born(self, creatures: Creatures) -> None:
        """These creatures have just been born or placed. `creatures.parents` is `(2, n)`."""

    def died(self, creatures: Creatures) -> None:
        """These creatures are about to be removed. `cause`, all columns and brains still answer."""

    def experienced(self, experience: Experience) -> None:
        """One population has acted and been rewarded. This is what its learners get."""

    def ticked(self, world: Any) -> None:
        """A world's tick has ended, or an evolution's generation."""

    def next_tick_needed(self, world: "World") -> int:
        """The tick at which it next needs `ticked`. A compiled run may skip the calls before."""
        return world.tick + 1

    def changed(self, world: "World") -> None:
        """`world.set` has changed some parameters."""

    def saving(self, world: Any) -> None:
        """A checkpoint is about to be written, so whatever is buffered should reach the disk."""


def next_tick_for(observer: Observer, world: "World") -> int:
    """The tick at which an observer must next hear `ticked`.

    A `next_tick_needed` speaks only for the `ticked` beside it or above it. One that a subclass or
    the instance has brought since is called in every tick.
    """
    if overrides(observer, "ticked", Observer):
        for owner in (observer, *type(observer).__mro__):
            if "next_tick_needed" in vars(owner):
                return observer.next_tick_needed(world)
            if "ticked" in vars(owner):
                return world.tick + 1
    return sys.maxsize
