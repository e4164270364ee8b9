"""`alifekit run`: build a scenario, run it, and report."""

import argparse
import contextlib
import json
import sys
import time
from typing import Any

from alifekit.cli.settings import add_output_options, add_scenario_options, scenario_from
from alifekit.cli.text import Progress, summary_text
from alifekit.core.observer import Observer
from alifekit.core.parameters import whole_number
from alifekit.core.world import World
from alifekit.lab.lineage import Lineage


def add_to(commands: Any) -> None:
    parser = commands.add_parser("run", help="run a scenario and print a summary")
    add_scenario_options(parser)
    parser.add_argument("--ticks", type=int, help="how long to run (default: the scenario's own)")
    parser.add_argument("--lineage", metavar="FILE", help="write who descends from whom, as CSV")
    parser.add_argument("--overwrite", action="store_true", help="replace files that exist")
    add_output_options(parser)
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
        world = scenario.build(options.seed)
        with contextlib.ExitStack() as records:
            if options.lineage:
                records.enter_context(Lineage(world, options.lineage, overwrite=options.overwrite))
            summary = _run(world, ticks, options.progress)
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
