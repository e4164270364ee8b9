"""`alifekit run`: build a scenario, run it, and report."""

import argparse
import contextlib
import time
from pathlib import Path
from typing import Any

from alifekit.cli.saving import Saver, add_saving_options, check_output
from alifekit.cli.settings import (
    add_output_options,
    add_repeated,
    add_scenario_options,
    world_from,
)
from alifekit.cli.text import Outcome, Progress, summary_text
from alifekit.core.errors import SetupError
from alifekit.core.observer import Observer
from alifekit.core.parameters import whole_number
from alifekit.core.scenario import Scenario
from alifekit.core.world import World
from alifekit.lab.lineage import Lineage
from alifekit.lab.recording import RUN, Recorder
from alifekit.viewer.films import Replay, Video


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
    parser.add_argument("--every", type=int, metavar="N", help="ticks between rows (default: 100)")
    add_repeated(parser, "--record", "PATH", "record this too, such as creature.brain.Action")
    parser.add_argument("--ids", type=int, nargs="+", help="record it for these creatures only")
    parser.add_argument("--video", metavar="FILE", help="film the first replica, as a .gif")
    parser.add_argument("--replay", metavar="FILE", help="write an .html page that replays it")
    parser.add_argument(
        "--lineage",
        nargs="?",
        const=True,
        metavar="FILE",
        help="write who descends from whom, to this CSV file or else into --out",
    )


def execute(options: argparse.Namespace) -> Outcome:
    world = world_from(options)
    ticks = (world.scenario or Scenario).ticks if options.ticks is None else options.ticks
    return run_world(world, whole_number("--ticks", ticks), options.scenario, options)


def run_world(
    world: World, ticks: int, name: str, options: argparse.Namespace, source: str | None = None
) -> Outcome:
    """Runs a new or loaded world, with the records and checkpoints that the options ask for."""
    saver, interrupted = Saver(options, world, source), False
    wanted = {Video: options.video, Replay: options.replay, Lineage: options.lineage}
    files: dict[Any, str] = {cls: path for cls, path in wanted.items() if isinstance(path, str)}
    for cls, path in files.items():  # All are checked before any is begun.
        if cls is not Lineage:
            cls.check_suffix(path)
        check_output(Path(path), options.out, options.overwrite)
    with contextlib.ExitStack() as records:
        if (recorder := _recorder(world, options, resuming=source is not None)) is not None:
            saver.not_before = records.enter_context(recorder).recorded
        for cls, path in files.items():
            records.enter_context(cls(world, path, overwrite=options.overwrite))
        saver.begin()
        world.observe(pacer := _Pacer(world.tick + ticks, options.progress, saver))
        start = time.perf_counter()
        try:
            world.run(ticks)
        except KeyboardInterrupt:
            if world.engine.failure:  # A second Ctrl-C cut a tick short.
                raise
            interrupted = True
        seconds = time.perf_counter() - start - pacer.saving_seconds
        pacer.show(world, last=True)
        saver.finish(interrupted)
    summary = {**world.summary(), "seconds": seconds}
    if interrupted:
        summary["stopped"] = "interrupted"
    return Outcome(summary, summary_text(name, summary))


def _recorder(world: World, options: argparse.Namespace, resuming: bool) -> Recorder | None:
    given = {"every": options.every, "record": options.record or None, "ids": options.ids}
    given = {key: value for key, value in given.items() if value is not None}
    if options.lineage is True:
        given["lineage"] = True
    if options.out is None:
        if given:
            raise SetupError(f"--{next(iter(given))} needs --out, to say where to write.")
        return None
    if resuming and not options.overwrite and (Path(options.out) / RUN).exists():
        recorder = Recorder.resume(world, options.out)
        for key, value in given.items():
            if recorder.run["recording"][key] != value:
                world.engine.observers.remove(recorder)
                raise SetupError(f"{options.out} was begun with another --{key}. Leave it out.")
        return recorder
    return Recorder(world, options.out, overwrite=options.overwrite, **given)


class _Pacer(Observer):
    """Moves the progress bar, and writes the checkpoints that fall due."""

    def __init__(self, end: int, shown: bool | None, saver: Saver) -> None:
        self._progress, self._saver = Progress(end, "ticks", shown), saver
        self.saving_seconds = 0.0

    def ticked(self, world: World) -> None:
        if self._saver.every:
            start = time.perf_counter()
            self._saver.reached(world.tick)
            self.saving_seconds += time.perf_counter() - start
        if self._progress.due:
            self.show(world)

    def show(self, world: World, last: bool = False) -> None:
        alive = sum(map(len, world.engine.populations.values()))
        self._progress.update(world.tick, f"{alive:,} alive", last)
