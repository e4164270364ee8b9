"""Records of a run to look at later: an animated GIF, and a page that replays it."""

import base64
import gzip
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from alifekit.core.engine import engine_of, next_multiple
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Observer
from alifekit.core.parameters import whole_number
from alifekit.core.world import World
from alifekit.extras import need
from alifekit.io.disk import Where, atomic, check_target, write_text
from alifekit.pictures.drawing import render
from alifekit.pictures.scene import scene
from alifekit.viewer import frames
from alifekit.viewer.colouring import Colouring, declared
from alifekit.viewer.family import Family
from alifekit.viewer.pages import bundled


class _Reel(Observer, ABC):
    """Keeps evenly spaced frames. When they pass a limit, it drops every other one."""

    suffix: str
    most_frames: int
    most_bytes: int

    def __init__(self, world: World, path: Where, *, replica: int = 0, overwrite: bool = False):
        self._path, self._overwrite = check_target(path, overwrite), overwrite
        self.check_suffix(path)
        self._world, self._replica = world, whole_number("replica", replica, 0, world.replicas - 1)
        self._start, self._every = world.tick, 1
        self._frames: list[Any] = [self._take()]
        world.observe(self)

    @classmethod
    def check_suffix(cls, path: Where) -> None:
        """Refuses a name that does not fit the format."""
        if Path(path).suffix.lower() != cls.suffix:
            raise SetupError(f"{path} must be named *{cls.suffix}.")

    def ticked(self, world: World) -> None:
        if (world.tick - self._start) % self._every == 0:
            self._frames.append(self._take())
            count, size = len(self._frames), self._size(self._frames[-1])
            if count > max(min(self.most_frames, self.most_bytes // size), 2):
                self._frames, self._every = self._frames[::2], self._every * 2

    def next_tick_needed(self, world: World) -> int:
        return self._start + next_multiple(world.tick - self._start, self._every)

    def close(self) -> None:
        """Stops, and writes the file."""
        if self in self._world.observers:
            self._world.unobserve(self)
            if (self._world.tick - self._start) % self._every and not self._world.failure:
                self._frames.append(self._take())
            self._write()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    @abstractmethod
    def _take(self) -> Any: ...

    @abstractmethod
    def _size(self, frame: Any) -> int: ...

    @abstractmethod
    def _write(self) -> None: ...


class Video(_Reel):
    """Films one replica: `with ak.Video(world, "out.gif"): world.run(200)`. Needs the `lab` extra.

    It keeps at most 300 frames, evenly spaced, and plays ten a second.
    """

    suffix, most_frames, most_bytes = ".gif", 300, 400_000_000

    def _take(self) -> Any:
        self._imageio = need("imageio.v3", "lab")
        return render(scene(engine_of(self._world), self._replica), None, self._ranges)

    def _size(self, frame: Any) -> int:
        return int(frame.nbytes)

    @cached_property
    def _ranges(self) -> dict[str, tuple[float, float]]:
        return {}

    def _write(self) -> None:
        with atomic(self._path, self._overwrite) as partial, partial.open("wb") as file:
            self._imageio.imwrite(file, self._frames, extension=".gif", duration=100, loop=0)


class Replay(_Reel):
    """Records one replica as a page that needs nothing else: `with ak.Replay(world, "out.html")`.

    It keeps at most 1,000 frames or 20 MB, evenly spaced, with the measures but not the brains.
    """

    suffix, most_frames, most_bytes = ".html", 1000, 20_000_000

    def _take(self) -> tuple[bytes, int, Any]:
        world, replica = self._world, self._replica
        frame = gzip.compress(frames.encode(world, replica, self._colouring), 1, mtime=0)
        return frame, world.tick, {k: x[[replica]] for k, x in frames.measured(world).items()}

    @cached_property
    def _colouring(self) -> Colouring | None:
        return declared(self._world, Family(self._world))

    def _size(self, frame: Any) -> int:
        return len(frame[0])

    def _write(self) -> None:
        packed, ticks, rows = map(list, zip(*self._frames, strict=True))
        data = {
            "frames": [base64.b64encode(frame).decode() for frame in packed],
            "charts": frames.series(self._world, ticks, rows, 0),
        }
        write_text(self._path, bundled("replay.js", "replay", data), self._overwrite)
