"""The thread that steps a watched world, and does what pages ask between two ticks."""

import math
import queue
import tempfile
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

from alifekit.core.engine import changes, engine_of, find
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Observer
from alifekit.core.parameters import Rule, whole_number
from alifekit.core.world import World
from alifekit.viewer import editing, frames
from alifekit.viewer.colouring import Colouring, choices, declared
from alifekit.viewer.family import Family
from alifekit.viewer.hindsight import Hindsight

T = TypeVar("T")
_BURST = 0.025  # Flat out, the seconds for which the world runs before pages are answered.
_LOGGED = 100


class Session(Observer):
    """Runs a world in a thread of its own. Pages pull frames, so a slow page holds nothing up.

    Attributes:
        speed: Ticks a second, or None for flat out.
    """

    _set: dict[str, list[Any]]  # The value of each parameter that has been changed.
    _charted: str  # The version whose measures were last taken while it stood still.
    _watched: int | None

    def __init__(self, world: World, speed: float | None, paused: bool, owner: Any) -> None:
        engine_of(world).check_idle("be watched", between_ticks=True)
        self.speed, self.paused, self.world = _speed(speed), paused, world
        self.owner, self.closed = owner, False
        self._run = self._edits = 0
        self._colouring: Colouring | None = None
        self._attach(world)
        self._colouring = declared(world, self._family)
        self._calls: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._loop, name="alifekit world", daemon=True)

    def start(self) -> None:
        """Starts the thread."""
        self._thread.start()

    def call(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        """Runs a function on the world's thread, after the present tick."""
        future: Future[T] = Future()
        self._calls.put((future, function, arguments))
        return future

    def close(self) -> None:
        """Ends the thread after the present tick."""
        self.closed = True
        if self._thread.is_alive():
            self._calls.put(None)
            self._thread.join()
        self._detach()

    def changed(self, world: World) -> None:
        now = changes(engine_of(world))
        self._log += ([world.tick, k, x] for k, x in now.items() if [x] != self._set.get(k))
        self._set = {path: [value] for path, value in now.items()}

    # These run on the world's thread.

    def frame(self, replica: int, selected: int | None, with_genome: bool) -> bytes:
        """The present state, with the selected creature's details."""
        world, creature, self._watched = self.world, None, selected
        if selected is not None and (found := engine_of(world).find(selected)) is not None:
            before = self._hindsight.of(found, world.tick) if self._hindsight else None
            creature = frames.details(found, with_genome, before)
        elif selected is not None:
            creature = self._family.record(selected)
        state: dict[str, Any] = {"paused": self.paused, "speed": self.speed, "run": self._run}
        state |= {"error": self._error, "creature": creature}
        state |= {"version": self.version(), "restartable": world.scenario is not None}
        return frames.encode(world, replica, self._colouring, **state)

    def lend(self, held: threading.Event, done: threading.Event) -> None:
        """Blocks the world's thread while another thread uses the world."""
        held.set()
        done.wait()
        self._edits += 1

    def version(self) -> str:
        """Returns a tag that changes whenever the frame would."""
        return f"{self._run}.{self.world.tick}.{self._edits}.{self.paused:d}"

    def charts(self, replica: int, selected: int | None) -> dict[str, Any]:
        """What changes slowly: the measures so far, the colours' spread, and a family."""
        if not self._error and not self._running() and self._charted != self.version():
            self._history.sample(self.world)
            self._charted = self.version()
        return self._history.series(replica) | {
            "changes": [*self._log],
            "spread": self._colouring and self._colouring.spread(replica),
            "family": None if selected is None else self._family.around(selected),
        }

    def options(self) -> dict[str, Any]:
        """What the page's menus offer."""
        return {"colourings": choices(self.world), "parameters": editing.parameters(self.world)}

    def command(self, order: dict[str, Any]) -> None:
        """Carries out one of the page's controls."""
        self._edits += 1
        match order:
            case {"do": "pause", "paused": bool(paused)}:
                self.paused = paused
            case {"do": "speed", "speed": speed}:
                self.speed = _speed(speed)
            case {"do": "step"}:
                self.paused = True
                if not self._error and not self.world.stopped:
                    self._advance(1)
            case {"do": "restart", "seed": str(seed)}:
                world = editing.restarted(self.world, seed.strip())
                self._detach()
                self._attach(world)
                self._run += 1
            case {"do": "colour", "key": str(key)}:
                self._colouring = Colouring(self.world, self._family, key) if key else None
            case {"do": "set", "path": str(path), "value": str(text)}:
                self.world.set({path: find(engine_of(self.world), path)[2].parse(path, text)})
            case {"do": "place", "kind": str(kind), "x": x, "y": y, "replica": int(replica)}:
                editing.place(self.world, kind, x, y, replica)
            case {"do": "remove", "x": x, "y": y, "replica": int(replica)}:
                editing.remove(self.world, x, y, replica)
            case _:
                raise SetupError("That is not a command of the viewer.")

    def file(self, what: str, identity: int | None) -> tuple[bytes, str]:
        """The bytes and the name of a `"world"`, `"brain"` or `"genome"` file."""
        thing: Any = self.world
        name = f"{frames.title(thing)}-tick-{thing.tick}.alife"
        if what != "world":
            thing = getattr(self.world.creature(whole_number("id", identity)), what)
            name = f"{what}-{identity}.json"
            if thing is None:
                raise SetupError("This creature has no genome.")
        with tempfile.TemporaryDirectory() as folder:
            thing.save(path := Path(folder) / "file")
            return path.read_bytes(), name

    def _attach(self, world: World) -> None:
        self.world, self._history, self._family = world, frames.History(), Family(world)
        self._error: str | None = None
        self._watched = None
        self._hindsight: Hindsight | None = None
        self._burst, self._charted = 1, ""
        self._log: deque[list[Any]] = deque(maxlen=_LOGGED)
        self._set = {path: [value] for path, value in changes(engine_of(world)).items()}
        if self._colouring is not None:
            self._colouring = Colouring(world, self._family, self._colouring.key)
        self._history.sample(world)
        world.observe(self)
        world.observe(self._family)

    def _detach(self) -> None:
        self.world.unobserve(self)
        self.world.unobserve(self._family)

    def _running(self) -> bool:
        return not (self.paused or self._error or engine_of(self.world).extinct)

    def _advance(self, ticks: int) -> None:
        try:
            if not self.world.run(ticks - 1).stopped:
                self._hindsight = Hindsight(self.world, self._watched)
                self.world.step()
            self._history.offer(self.world)
        except Exception as error:
            traceback.print_exc()
            self._error, self._edits = f"{type(error).__name__}: {error}", self._edits + 1

    def _loop(self) -> None:
        due = time.monotonic()
        while True:
            wait = max(due - time.monotonic(), 0) if self._running() else None
            try:
                calls = [self._calls.get(timeout=wait) if wait != 0 else self._calls.get_nowait()]
            except queue.Empty:
                calls = []
            for call in calls + [self._calls.get() for _ in range(self._calls.qsize())]:
                if call is None:
                    return
                _answer(*call)
            now, period = time.monotonic(), 1 / (self.speed or math.inf)
            due = min(due, now + period)
            if self._running() and now >= due:
                self._advance(1 if self.speed else self._burst)
                due = max(due + period, now - 0.05)
                if not self.speed:
                    share = _BURST / max(time.monotonic() - now, 1e-6)
                    self._burst = max(1, int(self._burst * min(share, 2)))


def _answer(future: Future[Any], function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)


def _speed(speed: Any) -> float | None:
    Rule(float, 0.1, 1e6, optional=True).check("speed", speed)
    return None if speed is None else float(speed)
