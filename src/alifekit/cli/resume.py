"""`alifekit resume`: go on from a checkpoint."""

import argparse
from typing import Any

from alifekit.cli.evolve import GENERATIONS, run_evolution
from alifekit.cli.run import add_recording_options, run_world
from alifekit.cli.saving import add_saving_options
from alifekit.cli.settings import add_output_options
from alifekit.cli.text import Outcome
from alifekit.core.errors import SetupError
from alifekit.core.parameters import whole_number
from alifekit.core.scenario import Scenario
from alifekit.core.world import World
from alifekit.storage.checkpoints import load


def add_to(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser("resume", help="go on from a checkpoint")
    parser.add_argument("checkpoint", help="a file from `run --save` or `evolve --save`")
    parser.add_argument("--ticks", type=int, help="how many more (default: the scenario's own)")
    parser.add_argument("--generations", type=int, help=f"how many more (default: {GENERATIONS})")
    add_saving_options(parser)
    add_recording_options(parser)
    add_output_options(parser)
    parser.set_defaults(execute=execute)
    return parser


def execute(options: argparse.Namespace) -> Outcome:
    source = options.checkpoint
    thing = load(source)
    if isinstance(thing, World):
        _refuse(options, ["generations"], "a world")
        ticks = (thing.scenario or Scenario).ticks if options.ticks is None else options.ticks
        return run_world(thing, whole_number("--ticks", ticks), source, options, source)
    _refuse(
        options, ["ticks", "every", "record", "ids", "lineage", "video", "replay"], "an evolution"
    )
    generations = GENERATIONS if options.generations is None else options.generations
    return run_evolution(thing, whole_number("--generations", generations), source, options, source)


def _refuse(options: argparse.Namespace, names: list[str], holds: str) -> None:
    for name in names:
        if getattr(options, name) not in (None, []):
            raise SetupError(f"{options.checkpoint} holds {holds}, so --{name} does not apply.")
