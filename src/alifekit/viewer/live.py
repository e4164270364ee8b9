"""`ak.view`: a world in the browser or in a notebook."""

import contextlib
import sys
import threading
import time
import webbrowser
from collections.abc import Iterator
from typing import Self

from alifekit.core.errors import StateError
from alifekit.core.interfaces import expect
from alifekit.core.parameters import whole_number
from alifekit.core.world import World
from alifekit.evolution.run import Evolution
from alifekit.viewer.server import Server
from alifekit.viewer.session import Session


class Viewer:
    """A running viewer. It steps the world in a thread until it is closed.

    Attributes:
        url: The page's address, with its token.
        port: The port that it listens on.
    """

    def __init__(self, world: World, port: int, speed: float | None, paused: bool) -> None:
        whole_number("port", port, 0, 65535)
        for other in expect(world, World, "world").observers:
            if isinstance(other, Session):  # A notebook cell has been run again.
                other.owner.close()
        self._session = Session(world, speed, paused, owner=self)
        try:
            self._server = Server(self._session, port)
        except BaseException:
            self._session.close()
            raise
        self.url, self.port, self.closed = self._server.url, self._server.port, False
        self._holder: int | None = None
        self._session.start()

    @property
    def world(self) -> World:
        """The world on show, which is a new one after a restart."""
        return self._session.world

    @contextlib.contextmanager
    def hold(self) -> Iterator[World]:
        """Lends you the world between two ticks: `with viewer.hold() as world: ...`."""
        if self.closed:
            raise StateError("The viewer is closed, so use the world directly.")
        if self._holder == threading.get_ident():
            yield self.world
            return
        held, done = threading.Event(), threading.Event()
        self._session.call(self._session.lend, held, done)
        try:
            held.wait()
            self._holder = threading.get_ident()
            yield self.world
        finally:
            self._holder = None
            done.set()

    def wait(self) -> None:
        """Blocks until Ctrl-C, and then closes."""
        with self, contextlib.suppress(KeyboardInterrupt):
            while not self.closed:
                time.sleep(0.2)

    def close(self) -> None:
        """Stops after the present tick and frees the port. The world can be used again."""
        if self._holder == threading.get_ident():
            raise StateError("Close the viewer after the `with viewer.hold()` block, not in it.")
        self._server.close()
        self._session.close()
        self.closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return "<closed viewer>" if self.closed else f"<viewer on port {self.port}>"


def view(
    world: World | Evolution,
    *,
    speed: float | None = 10,
    paused: bool = False,
    port: int = 0,
    browser: bool = True,
    block: bool | None = None,
) -> Viewer:
    """Shows a world in the browser or, in Jupyter, below the cell. It needs the `view` extra.

    Args:
        world: The world, whose course watching does not change. Or an evolution, whose fittest
            genomes are shown in a new world.
        speed: Ticks a second, or None for flat out.
        paused: Whether to start paused.
        port: The port on the loopback interface. By default, a free one.
        browser: Whether to open or embed the page. Either way, its address is `viewer.url`.
        block: Whether to wait for Ctrl-C. By default, everywhere but in a notebook.
    """
    world = world.showcase() if isinstance(world, Evolution) else world
    viewer, ipython = Viewer(world, port, speed, paused), sys.modules.get("IPython")
    notebook = ipython is not None and hasattr(ipython.get_ipython(), "kernel")
    block = not notebook if block is None else block
    if browser and ipython is not None and notebook:
        try:
            from alifekit.viewer.notebook import (
                Widget,
            )  # It needs anywidget, and nothing else does.
        except BaseException:
            viewer.close()
            raise
        ipython.display.display(Widget(viewer._session))
    elif browser:
        # A text browser in a terminal would not return.
        threading.Thread(target=webbrowser.open, args=(viewer.url,), daemon=True).start()
    if block:
        print(f"Watching at {viewer.url}\nPress Ctrl-C to stop.", file=sys.stderr, flush=True)
        viewer.wait()
    return viewer
