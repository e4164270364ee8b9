"""The thread that steps a watched world, and does what pages ask between two ticks."""

import math
import queue
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import numpy as np

from alifekit.core.engine import engine_of
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Observer
from alifekit.core.parameters import Rule, whole_number
from alifekit.core.registry import name_of
from alifekit.core.state import Creatures
from alifekit.core.world import World
from alifekit.pictures.scene import scene
from alifekit.viewer import frames

_WATCHED = 32


class Session(Observer):
    """Only its own thread touches the world. Pages pull frames, so a slow one holds nothing up.

    Attributes:
        speed: Ticks a second, or None for flat out.
    """

    def __init__(self, world: World, speed: float | None, paused: bool, owner: Any) -> None:
        engine_of(world).check_idle("be watched", between_ticks=True)
        self.speed, self.paused, self.world = _speed(speed), paused, world
        self.owner = owner
        self._run = self._edits = 0
        self._attach(world)
        self._calls: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._loop, name="alifekit world", daemon=True)

    def start(self) -> None:
        """Starts the thread."""
        self._thread.start()

    def call(self, function: Callable[..., Any], *arguments: Any) -> "Future[Any]":
        """Runs a function on the world's thread, after the present tick."""
        future: Future[Any] = Future()
        self._calls.put((future, function, arguments))
        return future

    def close(self) -> None:
        """Ends the thread after the present tick."""
        if self._thread.is_alive():
            self._calls.put(None)
            self._thread.join()
        self.world.unobserve(self)

    def died(self, creatures: Creatures) -> None:
        if self._fates:
            for creature in creatures[np.isin(creatures.id, list(self._fates))].individuals():
                self._fates[creature.id] = {"cause": creature.cause, "age": creature.age}

    # These run on the world's thread.

    def frame(self, replica: int, selected: int | None, with_genome: bool) -> bytes:
        """The present state, with the selected creature's details."""
        world, creature = self.world, None
        if selected is not None:
            fate = self._fates.setdefault(selected, None)
            if len(self._fates) > _WATCHED:
                del self._fates[next(iter(self._fates))]
            creature = {"id": selected, "alive": False, **(fate or {})}
            if not self._error and (found := engine_of(world).find(selected)) is not None:
                creature = frames.details(found, with_genome)
        title = name_of(type(world.scenario.original() if world.scenario else world))
        state: dict[str, Any] = {
            "paused": self.paused,
            "speed": self.speed,
            "run": self._run,
            "title": title,
        }
        state |= {"stopped": world.stopped, "error": self._error, "creature": creature}
        state |= {"version": self.version(), "restartable": world.scenario is not None}
        return frames.encode(world, min(replica, world.replicas - 1), **state)

    def lend(self, held: threading.Event, done: threading.Event) -> None:
        """Stands still while another thread uses the world."""
        held.set()
        done.wait()
        self._edits += 1

    def version(self) -> str:
        """Changes whenever a frame would."""
        return f"{self._run}.{self.world.tick}.{self._edits}.{self.paused:d}"

    def charts(self, replica: int) -> dict[str, Any]:
        """The measures so far."""
        if not self._error and not self._running():
            self._history.offer(self.world)
        return self._history.series(min(replica, self.world.replicas - 1))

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
                    self._step()
            case {"do": "restart", "seed": str(seed)}:
                self._restart(seed.strip())
            case {"do": "place", "kind": str(kind), "x": x, "y": y, "replica": int(replica)}:
                place = self.world.space.coordinates_at(*self._point(x, y))
                plugin = self.world.objects[kind].original
                self.world.scatter(plugin, at=[place], name=kind, replica=replica)  # type: ignore[arg-type]
            case {"do": "remove", "x": x, "y": y, "replica": int(replica)}:
                self._remove(np.array(self._point(x, y)), replica)
            case _:
                raise SetupError("That is not a command of the viewer.")

    def file(self, what: str, identity: int | None) -> bytes:
        """The bytes of a `"world"`, `"brain"` or `"genome"` file."""
        thing: Any = self.world
        if what != "world":
            thing = getattr(self.world.creature(whole_number("id", identity)), what)
            if thing is None:
                raise SetupError("This creature has no genome.")
        with tempfile.TemporaryDirectory() as folder:
            thing.save(path := Path(folder) / "file")
            return path.read_bytes()

    def _attach(self, world: World) -> None:
        self.world, self._history = world, frames.History()
        self._fates: dict[int, dict[str, Any] | None] = {}
        self._error: str | None = None
        self._history.sample(world)
        world.observe(self)

    def _restart(self, seed: str) -> None:
        if self.world.scenario is None:
            raise SetupError("Only a world that a scenario has built can be restarted.")
        if seed and not seed.isdecimal():
            raise SetupError(f"A seed is a whole number of at least 0, not {seed!r}.")
        world = self.world.scenario.build(int(seed) if seed else None, check=False)
        self.world.unobserve(self)
        self._attach(world)
        self._run += 1

    def _point(self, x: Any, y: Any) -> tuple[float, float]:
        for name, value, side in zip("xy", (x, y), self.world.space.page_size, strict=True):
            Rule(float, 0, side).check(name, value)
        return float(x), float(y)

    def _remove(self, point: Any, replica: int) -> None:
        for group in scene(engine_of(self.world), replica).groups:
            gaps = np.abs(group.points - point[:, None]).max(axis=0)
            if group.ids is None and len(gaps) and gaps.min() <= 0.5:
                self.world.objects[group.name].batch(group.rows[[gaps.argmin()]]).remove()
                return

    def _running(self) -> bool:
        return not (self.paused or self._error or engine_of(self.world).extinct)

    def _step(self) -> None:
        try:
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
                call = self._calls.get(timeout=wait) if wait != 0 else self._calls.get_nowait()
            except queue.Empty:
                pass
            else:
                if call is None:
                    return
                _answer(*call)
            now, period = time.monotonic(), 1 / (self.speed or math.inf)
            due = min(due, now + period)
            if self._running() and now >= due:
                self._step()
                due = max(due + period, now - 0.05)


def _answer(
    future: "Future[Any]", function: Callable[..., Any], arguments: tuple[Any, ...]
) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)


def _speed(speed: Any) -> float | None:
    Rule(float, 0.1, 1e6, optional=True).check("speed", speed)
    return None if speed is None else float(speed)
