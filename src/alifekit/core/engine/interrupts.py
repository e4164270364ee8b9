"""Holding Ctrl-C and other signals back until the tick ends, so that a world can go on."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

# Schedulers send these before they kill a job. A closed terminal sends SIGHUP.
_ENDING = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGXCPU", "SIGBREAK")


@contextmanager
def deferred_interrupt() -> Iterator[Callable[[], bool]]:
    """Holds Ctrl-C back until the block ends, and yields a function that says whether it waits.

    A second Ctrl-C raises at once. A handler that the program has set itself is left alone.
    """
    pressed, main = False, threading.current_thread() is threading.main_thread()
    handler = signal.getsignal(signal.SIGINT) if main else None

    def note(number: int, frame: FrameType | None) -> None:
        nonlocal pressed
        if pressed:
            raise KeyboardInterrupt
        pressed = True

    def waiting() -> bool:
        return pressed or (type(handler) is StopRequest and handler.due)

    ours = handler is signal.default_int_handler
    if ours:
        signal.signal(signal.SIGINT, note)
    try:
        yield waiting
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
    if waiting():
        raise KeyboardInterrupt


class StopRequest:
    """Notes every signal that asks a command to end, so that it can save first.

    Only a second Ctrl-C raises on the spot. One that follows within a tenth of a second does not
    count, since that is a wrapper passing the first one on.

    Attributes:
        asked: Whether a signal has come.
        aborted: Whether a second Ctrl-C has.
    """

    def __init__(self) -> None:
        self.asked = self.aborted = self._heeded = self._at_once = False
        self._pressed: float | None = None

    def __call__(self, number: int, frame: FrameType | None) -> None:
        first, self.asked = not self.asked, True
        if number == signal.SIGINT:
            before, self._pressed = self._pressed, time.monotonic()
            if before is not None and self._pressed - before > 0.1:
                self.aborted = True
                raise KeyboardInterrupt
        if first and self._at_once:
            raise KeyboardInterrupt

    @property
    def due(self) -> bool:
        """Whether a signal has come, and this is a moment to heed it."""
        return self.asked and self._heeded

    @contextmanager
    def heeded(self, at_once: bool = False) -> Iterator[None]:
        """Within this, a signal raises `KeyboardInterrupt`: after the tick, or else `at_once`."""
        self._heeded, self._at_once = True, at_once
        try:
            if self.due:
                raise KeyboardInterrupt
            yield
        finally:
            self._heeded = self._at_once = False

    @contextmanager
    def installed(self, for_good: bool) -> Iterator[None]:
        """Takes over the signals. With `for_good` they are ignored afterwards, up to the exit."""
        previous = {}
        main = threading.current_thread() is threading.main_thread()
        for number in (getattr(signal, name) for name in _ENDING if main and hasattr(signal, name)):
            # A job in the background inherits an ignored SIGINT, but `nohup` means what it says.
            if number == signal.SIGINT or signal.getsignal(number) is signal.SIG_DFL:
                previous[number] = signal.signal(number, self)
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, signal.SIG_IGN if for_good else handler)
