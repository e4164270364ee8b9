"""`alifekit evolve`: run the generational algorithm on a scenario."""

import argparse
import contextlib
from typing import Any

from alifekit.cli.outputs import check_outputs
from alifekit.cli.saving import Saver, add_saving_options, settle_saving
from alifekit.cli.settings import add_output_options, add_scenario_options, named, scenario_from
from alifekit.cli.text import Outcome, Progress, number, table
from alifekit.core.parameters import fields, whole_number
from alifekit.genetics.evolution import Evolution, Settings
from alifekit.lab.generations import GenerationLog, is_of
from alifekit.lab.lineage import Lineage, checked

GENERATIONS = 50


def add_to(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser("evolve", help="evolve by generations")
    add_scenario_options(parser)
    option, flag = parser.add_argument, argparse.BooleanOptionalAction
    option("--generations", type=int, default=GENERATIONS, help="how many (default: %(default)s)")
    option("--size", type=int, help="genomes in a generation")
    option("--ticks", type=int, help="the length of each generation's trial")
    option("--shared", action=flag, help="try all in one world, and not each in its own replica")
    option("--selection", help="tournament, truncation, proportional, or a plugin's name")
    option("--elite", type=int, help="how many of the best go on unchanged")
    option("--sexual", action=flag, help="give a child two parents")
    option("--fitness", metavar="COLUMN", help="the column to maximise, such as age")
    option("--population", help="the one that evolves, where there are several")
    add_saving_options(parser)
    add_output_options(parser)
    parser.set_defaults(execute=execute)
    return parser


def execute(options: argparse.Namespace) -> Outcome:
    generations = whole_number("--generations", options.generations, 1)
    scenario = scenario_from(options)
    given = {k: value for k in fields(Settings) if (value := getattr(options, k)) is not None}
    evolution = Evolution(scenario, seed=options.seed, named=named(options), **given)
    return run_evolution(evolution, generations, options.scenario, options)


def run_evolution(
    evolution: Evolution,
    generations: int,
    name: str,
    options: argparse.Namespace,
    source: str | None = None,
) -> Outcome:
    """Runs a new or loaded evolution, with the files that the options ask for."""
    end = evolution.generation + generations
    ours = bool(options.out) and is_of(evolution, options.out)
    settle_saving(options, source)
    if options.keep:
        checked(options.keep, [evolution.sample_population()])
    check_outputs(options, source, ours, end)
    saver, resuming = Saver(options, evolution, end), ours and source is not None
    progress, note = Progress(end, "generations", options.progress), ""
    with contextlib.ExitStack() as stack:
        if options.out:
            keep = options.keep if options.lineage is True else None
            log = GenerationLog(evolution, options.out, resuming, options.overwrite, keep)
            saver.then = stack.enter_context(log).write
        stack.enter_context(saver.running())
        if isinstance(path := options.lineage, str):
            lineage = Lineage(evolution, path, keep=options.keep, overwrite=options.overwrite)
            stack.enter_context(lineage)
        try:
            while evolution.generation < end:
                with options.stop.heeded():
                    note = f"mean fitness {number(evolution.run(1).mean_fitness[-1])}"
                saver.reached(evolution.generation)
                progress.update(evolution.generation, note)
        except KeyboardInterrupt:
            if options.stop.aborted:
                raise
        progress.update(evolution.generation, note, last=True)
        saver.finish(interrupted=evolution.generation < end)
    summary = evolution.summary()
    if evolution.generation < end:
        saver.hint()
        summary["stopped"] = "interrupted"
    return Outcome(summary, _text(name, evolution, summary))


def _text(name: str, evolution: Evolution, summary: dict[str, Any]) -> str:
    done, settings = evolution.generation, evolution.settings
    shown = sorted({*range(0, done, max(done // 10, 1)), *range(done)[-1:]})
    rows = [
        [str(index), number(evolution.mean_fitness[index]), number(evolution.best_fitness[index])]
        for index in shown
    ]
    lost = f", {count:,} of all not viable" if (count := summary.get("non_viable")) else ""
    return (
        f"{name}, seed {summary['seed']}: {done:,} generations of {settings.size:,} genomes{lost}\n"
        f"{summary['creature_steps']:,} creature-steps in {summary['seconds']:.2f} s\n\n"
        f"{table([['generation', 'mean fitness', 'best fitness'], *rows], right=True)}\n\n"
        f"Fingerprint {summary['fingerprint']}"
    )
