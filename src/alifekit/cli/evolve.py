"""`alifekit evolve`: run the generational algorithm on a scenario."""

import argparse
import contextlib
import json
import sys
from typing import Any

from alifekit.cli.settings import add_output_options, add_scenario_options, scenario_from
from alifekit.cli.text import Progress, number, table
from alifekit.core.parameters import fields, whole_number
from alifekit.genetics.evolution import Evolution, Settings


def add_to(commands: Any) -> None:
    parser = commands.add_parser("evolve", help="evolve a scenario's genomes by generations")
    add_scenario_options(parser)
    option, flag = parser.add_argument, argparse.BooleanOptionalAction
    option("--generations", type=int, default=50, help="how many to try (default: 50)")
    option("--size", type=int, help="genomes in a generation")
    option("--ticks", type=int, help="the length of each generation's trial")
    option("--shared", action=flag, help="try all in one world, and not each in its own replica")
    option("--selection", help="tournament, truncation, proportional, or a plugin's name")
    option("--elite", type=int, help="how many of the best go on unchanged")
    option("--sexual", action=flag, help="give a child two parents")
    option("--fitness", metavar="COLUMN", help="the column to maximise, such as age")
    option("--population", help="the one that evolves, where there are several")
    add_output_options(parser)
    parser.set_defaults(execute=execute)


def execute(options: argparse.Namespace) -> int:
    generations = whole_number("--generations", options.generations, 1)
    given = {k: value for k in fields(Settings) if (value := getattr(options, k)) is not None}
    with contextlib.redirect_stdout(sys.stderr if options.json else sys.stdout):
        evolution = Evolution(scenario_from(options), seed=options.seed, **given)
        progress, note = Progress(generations, "generations", options.progress), ""
        with contextlib.suppress(KeyboardInterrupt):
            while evolution.generation < generations:
                note = f"mean fitness {number(evolution.run(1).mean_fitness[-1])}"
                progress.update(evolution.generation, note)
        progress.update(evolution.generation, note, last=True)
        summary = evolution.summary()
    if evolution.generation < generations:
        summary["stopped"] = "interrupted"
    print(json.dumps(summary) if options.json else _text(options.scenario, evolution, summary))
    return 130 if summary["stopped"] else 0


def _text(name: str, evolution: Evolution, summary: dict[str, Any]) -> str:
    done, settings = evolution.generation, evolution.settings
    shown = sorted({*range(0, done, max(done // 10, 1)), *range(done)[-1:]})
    rows = [
        [str(index), number(evolution.mean_fitness[index]), number(evolution.best_fitness[index])]
        for index in shown
    ]
    return (
        f"{name}, seed {summary['seed']}: {done:,} generations of {settings.size:,} genomes\n"
        f"{summary['creature_steps']:,} creature-steps in {summary['seconds']:.2f} s\n\n"
        f"{table([['generation', 'mean fitness', 'best fitness'], *rows], right=True)}\n\n"
        f"Fingerprint {summary['fingerprint']}"
    )
