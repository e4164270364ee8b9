"""The files that a scenario reads, carried along so that it builds the same world anywhere."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from alifekit.core.engine import engine_of, note_litter
from alifekit.core.world import World
from alifekit.io.disk import carrying
from alifekit.scenarios.base.scenario import Scenario


class InputFiles:
    """Builds worlds. Each file is read from the disk the first time, and from memory after that.

    It sees the files that `file_parameters` name, and any other that alifekit's readers open.

    Attributes:
        files: Their contents, by the paths that the scenario gives.
    """

    def __init__(self, files: Mapping[str, bytes] | None = None) -> None:
        self.files = dict(files or {})

    def build(self, scenario: Scenario, seed: int | None) -> World:
        """Builds a world without checking whether its parameters matter."""
        world = self._built(scenario, seed)
        note_litter(engine_of(world))
        return world

    def _built(self, scenario: Scenario, seed: int | None) -> World:
        if not scenario.file_parameters:
            with carrying(self.files):
                return scenario.build(seed, check=False)
        values, copies = scenario.settings(), {}
        with tempfile.TemporaryDirectory() as folder, carrying(self.files):
            for name in scenario.file_parameters:
                if (path := values.get(name)) is not None and (now := _contents(path)) != (
                    kept := self.files.get(str(path), now)
                ):  # The scenario may open it by any means, so it gets a real file.
                    copy = Path(folder, name, Path(path).name)
                    copy.parent.mkdir()
                    copy.write_bytes(kept or b"")
                    copies[name] = type(path)(copy)
                elif path is not None and now is not None:
                    self.files[str(path)] = now
            known = set(self.files)
            world = scenario.with_parameters(**copies).build(seed, check=False)
        for path in [one for one in self.files if one not in known and one.startswith(folder)]:
            del self.files[path]
        engine_of(world).scenario = scenario
        return world


def _contents(path: str | Path) -> bytes | None:
    try:
        return Path(path).read_bytes()
    except OSError:
        return None
