"""When and where a command writes checkpoints."""

import argparse
import contextlib
import glob
import time
from collections.abc import Iterator
from pathlib import Path

from alifekit.cli.hints import fresh_name, resume_command
from alifekit.cli.settings import add_repeated
from alifekit.cli.text import say
from alifekit.core.errors import FileError, SetupError, StateError
from alifekit.core.parameters import whole_number
from alifekit.core.simulation import Simulation
from alifekit.io.results import CHECKPOINT
from alifekit.remote.workers import WorkerLostError

_SOONEST, _LATEST = 2.0, 30.0  # Seconds between two checkpoints.


def add_saving_options(parser: argparse.ArgumentParser) -> None:
    """Adds `--save`, `--checkpoint-every`, `--out`, `--lineage` and `--keep`."""
    parser.add_argument("--save", metavar="FILE", help="keep a checkpoint here as it runs")
    meaning = "save every N ticks or generations, as well as by the clock"
    parser.add_argument("--checkpoint-every", type=int, metavar="N", help=meaning)
    parser.add_argument("--out", metavar="FOLDER", help="write results, and a checkpoint, here")
    meaning = "write who descends from whom, to this CSV file or else into --out"
    parser.add_argument("--lineage", nargs="?", const=True, metavar="FILE", help=meaning)
    add_repeated(parser, "--keep", "NAME", "keep this trait or column in it too, or the genome")


def settle_saving(options: argparse.Namespace, source: str | None) -> None:
    """Checks the saving options. `--checkpoint-every` alone saves to the resumed checkpoint."""
    if options.keep and options.lineage is None:
        raise SetupError("--keep cannot matter without --lineage.")
    if options.lineage is True and options.out is None:
        raise SetupError("--lineage needs --out, or the name of a file, to say where to write.")
    if options.checkpoint_every is not None:
        whole_number("--checkpoint-every", options.checkpoint_every, 1)
        if options.save is None and options.out is None:
            if source is None:
                raise SetupError("--checkpoint-every needs --save or --out.")
            options.save = source


class Saver:
    """Writes the checkpoints: at the start, by the clock, when asked, and at the end.

    Args:
        options: The command's options, once `check_outputs` has passed them.
        simulation: What to save.
        end: The tick or generation at which the run is to end.

    Attributes:
        not_before: The time before which the folder's own checkpoint is the later one, and stays.
        seconds: The time spent on saving so far.
    """

    def __init__(self, options: argparse.Namespace, simulation: Simulation, end: int) -> None:
        self._options, self._simulation, self._end = options, simulation, end
        self.every: int | None = options.checkpoint_every
        self._own = Path(options.out) / CHECKPOINT if options.out else None
        paths = [Path(path) for path in (self._own, options.save) if path]
        self._paths = [*{path.resolve(): path for path in paths}.values()]
        self._replaceable = {p for p in self._paths if p == self._own or options.overwrite}
        self._saved: Path | None = None
        self._due, self.seconds, self.not_before = 0.0, 0.0, 0

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        """Saves first, so that what cannot be saved fails at once. Explains a later failure."""
        for path in self._paths:  # A kill has left these half written.
            for partial in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
                partial.unlink(missing_ok=True)
        self._save()
        self.seconds = 0
        try:
            yield
        except FileError as error:
            if self._saved is None or not isinstance(error.__cause__, OSError):
                raise
            command = resume_command(self._options, self._saved, self._end)
            raise StateError(f"{error} Once that is mended, go on with: {command}") from error

    @contextlib.contextmanager
    def on_lost_workers(self) -> Iterator[None]:
        """Saves the generations that have ended if a cluster fails, and says how to go on."""
        try:
            yield
        except WorkerLostError as error:
            self.finish(interrupted=True)
            if self._saved is None:
                raise
            command = resume_command(self._options, self._saved, self._end)
            raise StateError(f"{error} Once that is mended, go on with: {command}") from error

    def reached(self, count: int) -> None:
        """Saves if a checkpoint is due after this many ticks or generations."""
        asked = self.every and count % self.every == 0
        if self._paths and (asked or time.monotonic() >= self._due):
            self._save()

    def finish(self, interrupted: bool) -> None:
        """Saves at the end. An interrupted run is saved even if nobody named a file."""
        if interrupted and not (self._options.save or self._options.out):
            self._paths = [fresh_name("interrupted-1.alife")]
        self._save()

    def hint(self) -> None:
        """Says how to go on after an interruption."""
        if self._saved is not None:
            say(f"Interrupted. Go on with: {resume_command(self._options, self._saved, self._end)}")

    def _save(self) -> None:
        start = time.monotonic()
        try:
            for path in self._paths:
                if path != self._own or self._simulation.elapsed >= self.not_before:
                    self._simulation.save(path, overwrite=path in self._replaceable)
                self._saved = path
                self._replaceable -= {path} - {self._own}  # From now on it must be our own file.
        except StateError as error:
            if self._options.save or self._options.checkpoint_every is not None:
                raise SetupError(str(error)) from error
            say(f"No checkpoint is written: {error}")
            self._paths = []
        # About a fiftieth of the time goes on saving, and up to a sixth for a very large world.
        cost = time.monotonic() - start
        wait = max(min(50 * cost, _LATEST), _SOONEST, 5 * cost)
        if self._simulation.time_unit == "generation":  # Each is saved, unless they are brief.
            wait = min(10 * cost, 1.0)
        self._due = start + cost + wait
        self.seconds += cost
