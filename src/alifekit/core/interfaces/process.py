"""Processes: things that happen to a world on a schedule."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from alifekit.core.plugin import Plugin

if TYPE_CHECKING:
    from alifekit.core.world import World


class Process(Plugin, ABC):
    """Something that happens at the start of a tick, such as a change of season.

    It belongs to the world and not to any creature, and may change anything. It is saved with the
    world, so a resumed run keeps its schedule.

    Attributes:
        every: It runs in the ticks whose number is a multiple of this.
        waits: Whether the births and deaths that it asks for wait until all processes have run, as
            a hook's do. They are then compiled, and it cannot do what only a script can.

    Example:
        ```python
        @attrs.frozen
        class Rockfall(ak.Process):
            every = 10

            def run(self, world):
                world.scatter(garden.Rock(), count=1)

        world = ak.GridWorld((8, 8), seed=1)
        rocks = world.scatter(garden.Rock(), count=0)
        world.populate(garden.Grazer(), count=1)
        world.add_process(Rockfall())
        assert world.run(30).tick == 10 * len(rocks)
        ```
    """

    interface: ClassVar[str] = "process"
    every: int = 1
    waits: ClassVar[bool] = False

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
