"""Records of a run to look at later: an animated GIF, and a page that replays it."""

import base64
import gzip
import json
import re
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Self

from alifekit.core.engine import next_multiple
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Observer
from alifekit.core.parameters import whole_number
from alifekit.core.registry import name_of
from alifekit.core.world import World
from alifekit.extras import need
from alifekit.files.disk import Where, atomic, check_target, write_text
from alifekit.viewer import frames
from alifekit.viewer.server import page_files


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
            count, size = len(self._frames), memoryview(self._frames[-1]).nbytes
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
    def _write(self) -> None: ...


class Video(_Reel):
    """Films one replica: `with ak.Video(world, "out.gif"): world.run(200)`. Needs the `lab` extra.

    It keeps at most 300 frames, evenly spaced, and plays ten a second.
    """

    suffix, most_frames, most_bytes = ".gif", 300, 400_000_000

    def _take(self) -> Any:
        self._imageio = need("imageio.v3", "lab")
        return self._world.render(self._replica)

    def _write(self) -> None:
        with atomic(self._path, self._overwrite) as partial, partial.open("wb") as file:
            self._imageio.imwrite(file, self._frames, extension=".gif", duration=100, loop=0)


class Replay(_Reel):
    """Records one replica as a page that needs nothing else: `with ak.Replay(world, "out.html")`.

    It keeps at most 1,000 frames or 20 MB, evenly spaced, with the measures but not the brains.
    """

    suffix, most_frames, most_bytes = ".html", 1000, 20_000_000
    _history: frames.History | None = None

    def _take(self) -> bytes:
        world, self._history = self._world, self._history or frames.History()
        if (world.tick - self._start) % (5 * self._every) == 0:
            self._history.sample(world)
        title = name_of(type(world.scenario or world))
        frame = frames.encode(world, self._replica, title=title, stopped=world.stopped)
        return gzip.compress(frame, 1, mtime=0)

    def _write(self) -> None:
        assert self._history is not None
        if not self._world.failure:
            self._history.sample(self._world)
        files = page_files()
        modules = {
            f"alifekit/{name}": _data_url(re.sub(r'from "\./', 'from "alifekit/', text))
            for name, text in files.items()
            if name.endswith(".js")
        }
        data = {
            "frames": [base64.b64encode(frame).decode() for frame in self._frames],
            "charts": self._history.series(self._replica),
        }
        embedded = json.dumps(data).replace("<", "\\u003c")  # A name must not end the script.
        scripts = (
            f'<script type="importmap">{json.dumps({"imports": modules})}</script>\n'
            f'<script type="application/json" id="recording">{embedded}</script>\n'
            '<script type="module">import "alifekit/replay.js";</script>'
        )
        page = files["index.html"].replace('<body class="live">', '<body class="replay">')
        page = page.replace(
            '<link rel="stylesheet" href="style.css">', f"<style>{files['style.css']}</style>"
        )
        page = page.replace('<script type="module" src="live.js"></script>', scripts)
        write_text(self._path, page, self._overwrite)


def _data_url(script: str) -> str:
    return "data:text/javascript;base64," + base64.b64encode(script.encode()).decode()
