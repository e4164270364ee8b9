"""When and where a command writes checkpoints."""

import argparse
import contextlib
import itertools
import signal
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from alifekit.core.errors import SetupError, StateError
from alifekit.core.files import check_target
from alifekit.core.parameters import whole_number
from alifekit.core.world import World
from alifekit.genetics.evolution import Evolution
from alifekit.lab.recording import CHECKPOINT, FILES


def add_saving_options(parser: argparse.ArgumentParser) -> None:
    """Adds `--save`, `--checkpoint-every` and `--out`."""
    parser.add_argument("--save", metavar="FILE", help="write a checkpoint at the end")
    parser.add_argument(
        "--checkpoint-every", type=int, metavar="N", help="and every N ticks or generations"
    )
    parser.add_argument("--out", metavar="FOLDER", help="write results, and a checkpoint, here")


class Saver:
    """Checks the checkpoint's path before the run, and writes it during and after.

    Args:
        options: The command's options.
        thing: What to save.
        source: The checkpoint that it came from, which it may replace.

    Attributes:
        not_before: The tick before which the folder's own checkpoint is the later one, and stays.
    """

    def __init__(self, options: argparse.Namespace, thing: World | Evolution, source: str | None):
        self._thing, self._overwrite = thing, options.overwrite
        if options.save == "":
            raise SetupError("--save needs the name of a file.")
        self._own_folder, self.not_before = not options.save, 0
        _check_apart(options)
        self._required = bool(options.save or options.checkpoint_every is not None)
        self.path = Path(options.save) if options.save else None
        if self.path is None and options.out:
            self.path = Path(options.out) / CHECKPOINT
            self._overwrite = True  # Whoever writes the folder has checked that it is this run's.
        elif self.path is not None:
            same = source is not None and self.path.resolve() == Path(source).resolve()
            check_output(self.path, options.out, options.overwrite or same)
        self.every: int | None = options.checkpoint_every
        if self.every is not None:
            whole_number("--checkpoint-every", self.every, 1)
            if self.path is None and source is None:
                raise SetupError("--checkpoint-every needs --save or --out.")
            self.path = self.path or Path(source or "")

    def begin(self) -> None:
        """Saves once at the start, so that a run that cannot be saved fails at once."""
        if self._required:
            self._save()

    def reached(self, count: int) -> None:
        """Saves if a checkpoint is due after this many ticks or generations."""
        if self.every and count % self.every == 0:
            self._save()

    def finish(self, interrupted: bool) -> None:
        """Saves at the end. An interrupted run is saved even if nobody named a file."""
        if self.path is None and interrupted:
            names = (Path(f"interrupted-{number}.alife") for number in itertools.count(1))
            self.path = next(path for path in names if not path.exists())
        if self.path is not None and self._save() and interrupted:
            print(f"Interrupted. Go on with: alifekit resume {self.path}", file=sys.stderr)

    def _save(self) -> bool:
        assert self.path is not None
        if self._own_folder and getattr(self._thing, "tick", self.not_before) < self.not_before:
            return True
        try:
            self._thing.save(self.path, overwrite=self._overwrite)
        except StateError as error:
            if self._required:
                raise SetupError(str(error)) from error
            print(f"No checkpoint was written: {error}", file=sys.stderr)
            return False
        return True


def check_output(path: Path, out: str | None, overwrite: bool) -> None:
    """Refuses a file that cannot be written. It may lie in an `--out` folder yet to be made."""
    if path.parent.exists() or not (out and path.parent.resolve() == Path(out).resolve()):
        check_target(path, overwrite)


def _check_apart(options: argparse.Namespace) -> None:
    """Refuses two outputs with one path."""
    folder = Path(options.out or "").resolve()
    taken = {folder / name: "--out" for name in FILES} if options.out else {}
    for flag in ("save", "lineage", "video", "replay"):
        if isinstance(given := getattr(options, flag, None), str):
            path = Path(given).resolve()
            if path in taken and (flag, path) != ("save", folder / CHECKPOINT):
                raise SetupError(f"--{flag} and {taken[path]} would both write {given}.")
            taken[path] = f"--{flag}"


@contextlib.contextmanager
def terminate_as_interrupt() -> Iterator[None]:
    """Makes the polite kill of a job scheduler act as Ctrl-C does."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    # A job started in the background inherits an ignored SIGINT.
    handlers = {
        signal.SIGINT: signal.default_int_handler,
        signal.SIGTERM: lambda *_: signal.raise_signal(signal.SIGINT),
    }
    previous = {number: signal.signal(number, handler) for number, handler in handlers.items()}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
