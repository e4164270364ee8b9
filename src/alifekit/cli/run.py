"""`alifekit run`: build a scenario, run it, and report."""

import argparse
from typing import Any

from alifekit.cli.running import SPAN, carry_out
from alifekit.cli.saving import add_saving_options
from alifekit.cli.settings import add_output_options, add_repeated, add_scenario_options, world_from
from alifekit.cli.text import Outcome, summary_text
from alifekit.core.parameters import whole_number
from alifekit.core.world import World
from alifekit.scenarios.base.scenario import Scenario


def add_to(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser("run", help="run a scenario")
    add_scenario_options(parser)
    parser.add_argument("--ticks", type=int, help="how long to run (default: the scenario's own)")
    meaning = "threads for a very large world (default: one for each core)"
    parser.add_argument("--workers", type=int, metavar="N", help=meaning)
    add_saving_options(parser)
    add_recording_options(parser)
    add_output_options(parser)
    parser.set_defaults(execute=execute)
    return parser


def add_recording_options(parser: argparse.ArgumentParser) -> None:
    """Adds the options that say what to record."""
    meaning = f"ticks between rows (default: 100 for each {SPAN:,} ticks of the run)"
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

    def note() -> str:
        return f"{sum(map(len, world.populations.values())):,} alive"

    summary, seconds = carry_out(world, ticks, options, source, note)
    summary["seconds"] = seconds
    return Outcome(summary, summary_text(name, summary))
