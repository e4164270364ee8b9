"""Processes: things that happen to a world on a schedule."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from alifekit.core.interfaces.plugin import Plugin

if TYPE_CHECKING:
    from alifekit.core.world import World


class Process(Plugin, ABC):
    """Something that happens at the start of a tick, such as a change of season.

    Attributes:
        every: It runs in the ticks whose number is a multiple of this.
    """

    interface: ClassVar[str] = "process"
    every: int = 1

    @abstractmethod
    def run(self, world: "World") -> None:
        """Hook: may do to the world what a script could, such as `set`, `scatter` and `kill`."""

    def revives(self) -> bool:
        """Whether it will bring creatures back, so that an empty world is not yet extinct."""
        return False

    @property
    def replicas(self) -> Any:
        """The process's own columns, as a batch with one row for each replica."""
        return self._mount.batch()
