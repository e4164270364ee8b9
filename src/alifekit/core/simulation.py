"""What a world and an evolution share: how they are run, observed and saved."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, ClassVar, Self

from alifekit.core.errors import SetupError
from alifekit.core.interfaces.observer import Observer
from alifekit.io import archive
from alifekit.io.disk import Where, atomic


class Simulation(ABC):
    """A `World` or an `Evolution`. Recorders and commands work with either through these methods.

    Attributes:
        time_unit: What `run` counts: `"tick"` or `"generation"`.
    """

    time_unit: ClassVar[str]
    seed: int

    @property
    @abstractmethod
    def elapsed(self) -> int:
        """How many ticks or generations have ended."""

    @property
    def stopped(self) -> str | None:
        """Why it cannot run any further, or None if it can."""
        return None

    @property
    def failure(self) -> str | None:
        """Says which error has left it half changed, if one has."""
        return None

    @abstractmethod
    def run(self, count: int, /) -> Self:
        """Runs for that many more ticks or generations."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """The run so far as plain data."""

    @abstractmethod
    def fingerprint(self) -> str:
        """A hash of the whole state."""

    @abstractmethod
    def _checkpoint(self) -> dict[str, Any]:
        """What a checkpoint holds, under the one key `"world"` or `"evolution"`."""

    @property
    def observers(self) -> tuple[Observer, ...]:
        """The observers that are being told."""
        return tuple(self._observers)

    def observe(self, observer: Observer) -> None:
        """Tells an observer of every birth, death and tick, or every generation, from now on."""
        if not isinstance(observer, Observer):
            raise SetupError(f"observe needs an instance of an ak.Observer, not {observer!r}.")
        self._tell_all()
        self._observers.append(observer)

    def unobserve(self, observer: Observer) -> None:
        """Stops telling an observer, if it is one of the `observers`."""
        if observer in self._observers:
            self._tell_all()
            self._observers.remove(observer)

    def _tell_all(self) -> None:
        """Gives the observers whatever has been buffered for them."""

    def save(self, path: Where, *, overwrite: bool = False) -> None:
        """Writes a checkpoint, from which `ak.load` goes on bit for bit.

        It may replace a file that this run has written or was loaded from. Any other needs
        `overwrite`. A kill during the save leaves the old file whole.
        """
        contents = self._checkpoint()
        for observer in self.observers:
            observer.saving(self)
        about = {"holds": next(iter(contents)), "seed": self.seed, self.time_unit: self.elapsed}
        with atomic(path, overwrite or archive.identity(path) in self._checkpoints) as partial:
            archive.write(partial, contents, about)
        self._checkpoints.add(archive.identity(path))

    @cached_property
    def _observers(self) -> list[Observer]:
        return []

    @cached_property
    def _checkpoints(self) -> set[object]:
        """The files that it has written or was loaded from, and so may replace."""
        return set()
