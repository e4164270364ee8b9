"""Watching a world without changing it."""

import sys
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from alifekit.core.plugin import overrides, speaks_for
from alifekit.core.state.arrays import Array
from alifekit.core.state.creatures import Creatures
from alifekit.core.state.events import Experience

if TYPE_CHECKING:
    from alifekit.core.world import World

TIME = "journal:time"  # The column of a buffered birth or death that says when it was.


class Observer:
    """Override any of the methods and pass an instance to `world.observe`.

    An observer is not part of the world: it may keep any state, and should only read. One that is
    passed to `evolution.observe` gets the evolution in `ticked` and `saving`, and no other call.

    Attributes:
        buffered: Whether `born` and `died` can wait until compiled code returns, which is much
            faster. They then get many ticks' creatures at once, in order, and before `ticked`. Such
            a batch has the genomes and the body's columns of a few numbers, but no brains.
    """

    buffered: ClassVar[bool] = False

    @staticmethod
    def time_of(creatures: Creatures) -> Array:
        """In `born` or `died`, when that happened to each, `(n,)`, as the column `birth` counts."""
        kind = creatures._kind
        if TIME not in kind.table.columns:
            return np.full(len(creatures), kind._engine.clock)
        times: Array = kind.table[TIME][creatures.rows]
        return times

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
    """The tick at which an observer must next hear `ticked`."""
    if not overrides(observer, "ticked", Observer):
        return sys.maxsize
    is_known = speaks_for(observer, "next_tick_needed", "ticked")
    return observer.next_tick_needed(world) if is_known else world.tick + 1


def can_wait(observer: Observer, hook: str) -> bool:
    """Whether an observer's `born` or `died` is buffered."""
    return observer.buffered and speaks_for(observer, "buffered", hook)
