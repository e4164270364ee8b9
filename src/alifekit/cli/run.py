"""`alifekit run`: build a scenario, run it, and report."""

import argparse
import contextlib
import json
import sys
import time
from typing import Any

from alifekit.cli.settings import add_scenario_options, scenario_from
from alifekit.cli.text import Progress, summary_text
from alifekit.core.observer import Observer
from alifekit.core.parameters import whole_number
from alifekit.core.world import World


def add_to(commands: Any) -> None:
    parser = commands.add_parser("run", help="run a scenario and print a summary")
    add_scenario_options(parser)
    parser.add_argument("--ticks", type=int, help="how long to run (default: the scenario's own)")
    parser.add_argument("--json", action="store_true", help="print one JSON object and no more")
    parser.add_argument(
        "--progress",
        action=argparse.BooleanOptionalAction,
        help="show a progress bar on standard error (default: in a terminal)",
    )
    parser.set_defaults(execute=execute)


class _Bar(Observer):
    def __init__(self, ticks: int, shown: bool | None) -> None:
        self._progress = Progress(ticks, "ticks", shown)

    def ticked(self, world: World, last: bool = False) -> None:
        alive = sum(map(len, world.engine.populations.values()))
        self._progress.update(world.tick, f"{alive:,} alive", last)


def execute(options: argparse.Namespace) -> int:
    # Whatever plugins print must not end up in the JSON.
    with contextlib.redirect_stdout(sys.stderr if options.json else sys.stdout):
        scenario = scenario_from(options)
        ticks = scenario.ticks if options.ticks is None else whole_number("--ticks", options.ticks)
        summary = _run(scenario.build(options.seed), ticks, options.progress)
    print(json.dumps(summary) if options.json else summary_text(options.scenario, summary))
    return 130 if summary["stopped"] == "interrupted" else 0


def _run(world: World, ticks: int, progress: bool | None) -> dict[str, Any]:
    bar, interrupted = _Bar(ticks, progress), {}
    world.observe(bar)
    start = time.perf_counter()
    try:
        world.run(ticks)
    except KeyboardInterrupt:
        if world.engine.failure:  # A second Ctrl-C cut a tick short.
            raise
        interrupted = {"stopped": "interrupted"}
    seconds = time.perf_counter() - start
    bar.ticked(world, last=True)
    return {**world.summary(), "seconds": seconds, **interrupted}
