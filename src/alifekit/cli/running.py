"""Running a new or loaded world or evolution, with the outputs that a command asks for."""

import argparse
import contextlib
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from alifekit.cli.outputs import check_outputs, lineage_for
from alifekit.cli.saving import Saver, settle_saving
from alifekit.cli.text import Progress
from alifekit.core.engine import (
    StopRequest,
    checked_workers,
    engine_of,
    next_multiple,
    using_workers,
)
from alifekit.core.errors import FileError, SetupError
from alifekit.core.interfaces import Observer
from alifekit.core.simulation import Simulation
from alifekit.core.world import World
from alifekit.extras import need
from alifekit.lab.lineagerows import lineage_rows
from alifekit.lab.recording import Recorder, is_of
from alifekit.lab.results import Results
from alifekit.viewer.films import Replay, Video

SPAN = 50_000  # So that a long run has no more than 500 rows, which would slow it down.


def carry_out(
    simulation: Simulation,
    count: int,
    options: argparse.Namespace,
    source: str | None,
    note: Callable[[], str],
) -> tuple[dict[str, Any], float]:
    """Runs some more ticks or generations, or until a signal.

    Args:
        simulation: What to run.
        count: For how many.
        options: The command's options.
        source: The checkpoint that is resumed, if any.
        note: Gives the words beside the progress bar.

    Returns:
        The summary, and the seconds that it ran.
    """
    end, ours = simulation.elapsed + count, bool(options.out) and is_of(simulation, options.out)
    wanted = {Video: getattr(options, "video", None), Replay: getattr(options, "replay", None)}
    films: dict[Any, str] = {cls: path for cls, path in wanted.items() if path is not None}
    for cls, path in films.items():
        cls.check_suffix(path)
    if Video in films:
        need("imageio.v3", "lab")
    checked_workers(options.workers)
    settle_saving(options, source)
    if options.keep:
        lineage_rows(simulation, options.keep)  # It refuses a name before anything is written.
    check_outputs(options, simulation, source, ours, end)
    saver = Saver(options, simulation, end)
    with contextlib.ExitStack() as records:
        recorder = _recorder(simulation, options, count, resuming=ours and source is not None)
        if recorder is not None:
            records.callback(recorder.abandon)
            saver.not_before = recorder.recorded
        with saver.running(), contextlib.ExitStack() as closing:
            for cls, path in films.items():
                closing.enter_context(cls(simulation, path, overwrite=options.overwrite))
            if isinstance(options.lineage, str):
                closing.enter_context(lineage_for(options, simulation, source))
            if recorder is not None:
                closing.push(partial(_close, recorder, simulation))
            progress = Progress(end, f"{simulation.time_unit}s", options.progress)
            simulation.observe(_Pacer(progress, note, saver))
            with using_workers(options.workers), saver.on_lost_workers():
                seconds = _run(simulation, count, options.stop) - saver.seconds
            progress.update(simulation.elapsed, note(), last=True)
            saver.finish(interrupted := simulation.elapsed < end and not simulation.stopped)
    if interrupted:
        saver.hint()
    return simulation.summary() | ({"stopped": "interrupted"} if interrupted else {}), seconds


def _run(simulation: Simulation, count: int, stop: StopRequest) -> float:
    """Runs to the end, or until a signal. Returns the seconds that it took."""
    start = time.perf_counter()
    try:
        with stop.heeded():
            simulation.run(count)
    except KeyboardInterrupt:
        if simulation.failure or stop.aborted:  # The tick or its records may be half done.
            raise
    return time.perf_counter() - start


def _close(recorder: Recorder, simulation: Simulation, failure: type | None, *_: object) -> None:
    """After a failed write, an abort or an evolution's error, the folder stays as last saved."""
    final = (FileError, KeyboardInterrupt) if isinstance(simulation, World) else BaseException
    if failure is None or not issubclass(failure, final):
        recorder.__exit__(failure)


def _recorder(
    simulation: Simulation, options: argparse.Namespace, count: int, resuming: bool
) -> Recorder | None:
    given = {key: getattr(options, key, None) for key in ("every", "record", "ids")}
    given |= {"lineage": True, "keep": options.keep} if options.lineage is True else {}
    chosen: dict[str, Any] = {key: x for key, x in given.items() if x not in (None, [])}
    if options.out is None:
        if chosen:
            raise SetupError(f"--{next(iter(chosen))} needs --out, to say where to write.")
        return None
    if not resuming:
        if isinstance(simulation, World):
            chosen.setdefault("every", 100 * max(-(-count // SPAN), 1))
        return Recorder(simulation, options.out, overwrite=options.overwrite, **chosen)
    for key, value in chosen.items():
        if Results(options.out).run["recording"].get(key) != value:
            raise SetupError(f"{options.out} was begun with another --{key}. Leave it out.")
    recorder = Recorder.resume(simulation, options.out)
    is_changed = isinstance(simulation, World) and engine_of(simulation).as_loaded
    if is_changed and simulation.elapsed < recorder.recorded:
        recorder.abandon()
        raise SetupError(
            f"{options.out} is recorded up to tick {recorder.recorded:,}, so --set at tick "
            f"{simulation.elapsed:,} would change its past. Choose another folder."
        )
    return recorder


class _Pacer(Observer):
    """Moves the progress bar, and writes the checkpoints that fall due."""

    def __init__(self, progress: Progress, note: Callable[[], str], saver: Saver) -> None:
        self._progress, self._note, self._saver = progress, note, saver

    def ticked(self, world: Simulation) -> None:
        self._saver.reached(world.elapsed)
        if self._progress.due:
            self._progress.update(world.elapsed, self._note())

    def next_tick_needed(self, world: World) -> int:
        # Compiled code returns every few hundredths of a second anyway.
        return next_multiple(world.tick, self._saver.every)
