"""`alifekit explain`: which stages of a tick are compiled, and why the others are not."""

import argparse
from typing import Any

from alifekit.cli.settings import add_scenario_options, world_from
from alifekit.cli.text import Outcome
from alifekit.core.parameters import whole_number


def add_to(commands: Any) -> argparse.ArgumentParser:
    meaning = "show what is compiled, and where the time goes"
    parser: argparse.ArgumentParser = commands.add_parser("explain", help=meaning)
    add_scenario_options(parser)
    parser.add_argument("--ticks", type=int, default=200, help="how many to time (default: 200)")
    parser.set_defaults(execute=execute)
    return parser


def execute(options: argparse.Namespace) -> Outcome:
    return Outcome({}, world_from(options).explain(whole_number("--ticks", options.ticks, 1)))
