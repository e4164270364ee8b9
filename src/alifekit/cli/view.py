"""`alifekit view`: watch a scenario or a checkpoint in the browser."""

import argparse
from pathlib import Path
from typing import Any

from alifekit.cli.settings import add_scenario_options, world_from
from alifekit.cli.text import Outcome
from alifekit.core.errors import SetupError
from alifekit.core.registry import plugins
from alifekit.core.world import World
from alifekit.io.loading import load
from alifekit.scenarios.base.scenario import Scenario
from alifekit.viewer.live import view


def add_to(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser("view", help="watch in the browser")
    add_scenario_options(parser, "a name from `alifekit list`, a TOML file or a checkpoint")
    parser.add_argument("--speed", type=float, default=10, help="ticks a second (default: 10)")
    parser.add_argument("--paused", action="store_true", help="start paused")
    parser.add_argument("--port", type=int, default=0, help="on 127.0.0.1 (default: a free one)")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.set_defaults(execute=execute, ticks=None)
    return parser


def execute(options: argparse.Namespace) -> Outcome:
    settings = {name: getattr(options, name) for name in ("speed", "paused", "port")}
    with options.stop.heeded(at_once=True):
        viewer = view(_world(options), browser=not options.no_browser, block=True, **settings)
    return Outcome({}, f"Stopped at tick {viewer.world.tick:,} of seed {viewer.world.seed}.")


def _world(options: argparse.Namespace) -> World:
    path = Path(options.scenario)
    is_file = path.suffix.lower() == ".alife" or path.is_file()
    if options.scenario in plugins(Scenario) or path.suffix.lower() == ".toml" or not is_file:
        return world_from(options)
    if options.set or options.brain or options.seed is not None:
        raise SetupError(
            "A checkpoint goes on as it was saved, so it takes no --set, --brain or --seed."
        )
    thing = load(path)
    world: World = thing if isinstance(thing, World) else thing.showcase()
    return world
