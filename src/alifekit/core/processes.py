"""Processes: things that happen to a world on a schedule."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from alifekit.core.kind import Kind
from alifekit.core.layout import Layout
from alifekit.core.plugin import Mount, Plugin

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
        return self.mount.kind.batch(mount=self.mount)


class ProcessKind(Kind):
    """One process in one world."""

    placed = False

    def wire(self, kinds: tuple[str, ...]) -> None:
        old = getattr(self, "table", None)
        mount = Mount(self.original, self.name, self)
        self.plugin, self.layout = mount.plugin, Layout(kinds)
        self.table = self._lay_out((), mount.walk())
        self._adopt(old)
        if old is None:
            self.table.append(self.engine.replicas)
            self.table["replica"][...] = np.arange(self.engine.replicas)
