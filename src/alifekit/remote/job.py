"""What every piece of work has that can be sent to another process."""

import socket
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import attrs

from alifekit.core.engine import chosen_engine
from alifekit.core.errors import SetupError
from alifekit.core.registry import is_builtin
from alifekit.io.versions import differences
from alifekit.scenarios.base.inputs import InputFiles
from alifekit.scenarios.base.scenario import Scenario


@attrs.frozen(kw_only=True, eq=False)
class Job(ABC):
    """Some work with a scenario's worlds, which gives the same result wherever it runs.

    Attributes:
        files: The contents of the files that the scenario reads.
        start: The fingerprint of the scenario's world of seed 0, and the software that gave it.
        engine: The engine that was chosen where the job was made.
    """

    scenario: Scenario
    seed: int
    files: Mapping[str, bytes] = attrs.Factory(dict)
    start: tuple[str, Mapping[str, str]] | None = None
    engine: str = attrs.Factory(chosen_engine)

    @property
    def title(self) -> str:
        """What messages call its scenario."""
        return type(self.scenario.original()).__name__

    @abstractmethod
    def run(self) -> dict[str, Any]:
        """Does the work. The result has the number of its `"compiled ticks"`."""

    def check_start(self) -> None:
        """Refuses to run where a user's scenario builds another world than in the main process."""
        if self.start is None or is_builtin(type(self.scenario.original())):
            return
        if differences(self.start[1]):
            return  # The bits may differ for that reason alone.
        if InputFiles(self.files).build(self.scenario, 0).fingerprint() != self.start[0]:
            raise SetupError(
                f"{self.title} builds another world on {socket.gethostname()} "
                "than where it was started. If it reads a file, name that parameter in "
                "file_parameters. If it draws random numbers, draw them from its seed."
            )
