"""`alifekit resume`: go on from a checkpoint."""

import argparse
from typing import Any

from alifekit.cli.evolve import GENERATIONS, run_evolution
from alifekit.cli.run import add_recording_options, run_world
from alifekit.cli.saving import add_saving_options
from alifekit.cli.settings import (
    add_output_options,
    add_repeated,
    add_worker_options,
    parse_changes,
)
from alifekit.cli.text import Outcome, say
from alifekit.core.errors import SetupError
from alifekit.core.parameters import whole_number
from alifekit.core.world import World
from alifekit.io.archive import manifest
from alifekit.io.loading import load
from alifekit.io.versions import differences
from alifekit.scenarios.base.scenario import Scenario

_FOR_WORLDS = ("ticks", "set", "every", "record", "ids", "video", "replay")


def add_to(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser("resume", help="go on from a checkpoint")
    parser.add_argument("checkpoint", help="a file from `run --save` or `evolve --save`")
    length = parser.add_mutually_exclusive_group().add_argument
    length("--ticks", type=int, help="how many more (default: the scenario's own)")
    length("--generations", type=int, help=f"how many more (default: {GENERATIONS})")
    length("--until", type=int, metavar="N", help="the tick or generation at which to end")
    add_repeated(parser, "--set", "PATH=VALUE", "changes a parameter, such as rock.pain=10")
    add_worker_options(parser, "threads for machine code (default: one for each core)")
    add_saving_options(parser)
    add_recording_options(parser)
    add_output_options(parser)
    parser.set_defaults(execute=execute)
    return parser


def execute(options: argparse.Namespace) -> Outcome:
    source = options.checkpoint
    thing = load(source)
    if changed := differences(manifest(source).get("software", {})):
        say(f"Since {source} was saved, {changed}. So its course may differ from here on.")
    if isinstance(thing, World):
        _refuse(options, ("generations", "scheduler"), "a world")
        thing.set(parse_changes(thing, options.set))
        ticks = _length(options, "ticks", thing.tick, (thing.scenario or Scenario).ticks)
        return run_world(thing, ticks, source, options, source)
    _refuse(options, _FOR_WORLDS, "an evolution")
    generations = _length(options, "generations", thing.generation, GENERATIONS)
    return run_evolution(thing, generations, source, options, source)


def _length(options: argparse.Namespace, unit: str, done: int, usual: int) -> int:
    if options.until is not None:
        return whole_number("--until", options.until, done) - done
    return usual if (given := getattr(options, unit)) is None else whole_number(f"--{unit}", given)


def _refuse(options: argparse.Namespace, names: tuple[str, ...], holds: str) -> None:
    for name in names:
        if getattr(options, name) not in (None, []):
            raise SetupError(f"{options.checkpoint} holds {holds}, so --{name} does not apply.")
