"""`alifekit run`: build a scenario, run it, and report."""

import argparse
import contextlib
import time
from functools import partial
from typing import Any

from alifekit.cli.outputs import check_outputs, lineage_for
from alifekit.cli.saving import Saver, add_saving_options, settle_saving
from alifekit.cli.settings import add_output_options, add_repeated, add_scenario_options, world_from
from alifekit.cli.text import Outcome, Progress, summary_text
from alifekit.core.engine import StopRequest, engine_of, next_multiple
from alifekit.core.errors import FileError, SetupError
from alifekit.core.interfaces import Observer
from alifekit.core.parameters import whole_number
from alifekit.core.world import World
from alifekit.extras import need
from alifekit.lab.lineage import Lineage, checked
from alifekit.lab.recording import Recorder, is_of
from alifekit.lab.results import Results
from alifekit.setups.scenario import Scenario
from alifekit.viewer.films import Replay, Video

_SPAN = 50_000  # So that a long run has no more than 500 rows, which would slow it down.


def add_to(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser("run", help="run a scenario")
    add_scenario_options(parser)
    parser.add_argument("--ticks", type=int, help="how long to run (default: the scenario's own)")
    add_saving_options(parser)
    add_recording_options(parser)
    add_output_options(parser)
    parser.set_defaults(execute=execute)
    return parser


def add_recording_options(parser: argparse.ArgumentParser) -> None:
    """Adds the options that say what to record."""
    meaning = f"ticks between rows (default: 100 for each {_SPAN:,} ticks of the run)"
    parser.add_argument("--every", type=int, metavar="N", help=meaning)
    add_repeated(parser, "--record", "PATH", "record this too, such as creature.brain.Action")
    parser.add_argument("--ids", type=int, nargs="+", help="record it for these creatures only")
    parser.add_argument("--video", metavar="FILE", help="film the first replica, as a .gif")
    parser.add_argument("--replay", metavar="FILE", help="write an .html page that replays it")


def execute(options: argparse.Namespace) -> Outcome:
    world = world_from(options)
    ticks = (world.scenario or Scenario).ticks if options.ticks is None else options.ticks
    return run_world(world, whole_number("--ticks", ticks), options.scenario, options)


def run_world(
    world: World, ticks: int, name: str, options: argparse.Namespace, source: str | None = None
) -> Outcome:
    """Runs a new or loaded world, with the records and checkpoints that the options ask for."""
    end, ours = world.tick + ticks, bool(options.out) and is_of(world, options.out)
    wanted = {Video: options.video, Replay: options.replay, Lineage: options.lineage}
    files: dict[Any, str] = {cls: path for cls, path in wanted.items() if isinstance(path, str)}
    for cls in files.keys() - {Lineage}:
        cls.check_suffix(files[cls])
    if Video in files:
        need("imageio.v3", "lab")
    settle_saving(options, source)
    checked(options.keep, world.populations.values())
    check_outputs(options, world, source, ours, end)
    saver = Saver(options, world, end)
    with contextlib.ExitStack() as records:
        recorder = _recorder(world, options, ticks, resuming=ours and source is not None)
        if recorder is not None:
            records.callback(recorder.abandon)
            saver.not_before = recorder.recorded
        with saver.running(), contextlib.ExitStack() as closing:
            for cls, path in files.items():
                if cls is Lineage:
                    closing.enter_context(lineage_for(options, world, source))
                else:
                    closing.enter_context(cls(world, path, overwrite=options.overwrite))
            if recorder is not None:
                closing.push(partial(_close, recorder))
            world.observe(pacer := _Pacer(end, options.progress, saver))
            seconds = _run(world, ticks, options.stop) - saver.seconds
            pacer.show(world, last=True)
            saver.finish(interrupted := world.tick < end and not world.stopped)
    summary = {**world.summary(), "seconds": seconds}
    if interrupted:
        saver.hint()
        summary["stopped"] = "interrupted"
    return Outcome(summary, summary_text(name, summary))


def _run(world: World, ticks: int, stop: StopRequest) -> float:
    """Runs to the end, or until a signal. Returns the seconds that it took."""
    start = time.perf_counter()
    try:
        with stop.heeded():
            world.run(ticks)
    except KeyboardInterrupt:
        if world.failure or stop.aborted:  # The tick or its records may be half done.
            raise
    return time.perf_counter() - start


def _close(recorder: Recorder, failure: type | None, *details: object) -> None:
    """After a failed write or an abort the folder stays at its checkpoint, and goes on from it."""
    if failure is None or not issubclass(failure, (FileError, KeyboardInterrupt)):
        recorder.__exit__(failure)


def _recorder(
    world: World, options: argparse.Namespace, ticks: int, resuming: bool
) -> Recorder | None:
    given = {"every": options.every, "record": options.record or None, "ids": options.ids}
    given = {key: value for key, value in given.items() if value is not None}
    if options.lineage is True:
        given |= {"lineage": True, "keep": options.keep} if options.keep else {"lineage": True}
    if options.out is None:
        if given:
            raise SetupError(f"--{next(iter(given))} needs --out, to say where to write.")
        return None
    if not resuming:
        given.setdefault("every", 100 * max(-(-ticks // _SPAN), 1))
        return Recorder(world, options.out, overwrite=options.overwrite, **given)
    for key, value in given.items():
        if Results(options.out).run["recording"].get(key) != value:
            raise SetupError(f"{options.out} was begun with another --{key}. Leave it out.")
    recorder = Recorder.resume(world, options.out)
    if engine_of(world).as_loaded and world.tick < recorder.recorded:
        recorder.abandon()
        raise SetupError(
            f"{options.out} is recorded up to tick {recorder.recorded:,}, so --set at tick "
            f"{world.tick:,} would change its past. Choose another folder."
        )
    return recorder


class _Pacer(Observer):
    """Moves the progress bar, and writes the checkpoints that fall due."""

    def __init__(self, end: int, shown: bool | None, saver: Saver) -> None:
        self._progress, self._saver = Progress(end, "ticks", shown), saver

    def ticked(self, world: World) -> None:
        self._saver.reached(world.tick)
        if self._progress.due:
            self.show(world)

    def next_tick_needed(self, world: World) -> int:
        return next_multiple(world.tick, self._saver.every)  # It hears every few hundredths anyway.

    def show(self, world: World, last: bool = False) -> None:
        alive = sum(map(len, engine_of(world).populations.values()))
        self._progress.update(world.tick, f"{alive:,} alive", last)
