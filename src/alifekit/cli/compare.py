"""`alifekit compare`: conditions by replicates, with statistics and a report."""

import argparse
import json
import re
import textwrap
from pathlib import Path
from typing import Any

from alifekit.cli import settings
from alifekit.cli.hints import command_line
from alifekit.cli.text import Outcome, say, table
from alifekit.core.errors import FileError, SetupError, StateError
from alifekit.lab import experiment, findings, report, workers
from alifekit.lab.comparison import label


def add_to(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser("compare", help="compare conditions")
    settings.add_scenario_options(parser)
    settings.add_repeated(parser, "--vary", "NAME=A,B", "makes a condition of each value")
    settings.add_repeated(parser, "--condition", "NAME=VALUE,...", "makes one condition")
    settings.add_repeated(parser, "--locus", "NAME", "follows the first founder's allele there")
    option = parser.add_argument
    option("--replicates", type=int, default=30, help="worlds in each condition (default: 30)")
    option("--ticks", type=int, help="how long each runs (default: the scenario's own)")
    option("--out", metavar="FOLDER", help="for tables, plots and the report; run again to go on")
    option("--workers", type=int, default=1, help="local processes (default: 1)")
    option("--scheduler", metavar="ADDRESS", help="a Dask scheduler to use instead")
    option("--batch", type=int, help="the most replicates in one job")
    settings.add_output_options(parser)
    parser.set_defaults(execute=execute)
    return parser


def _how_to_go_on(options: argparse.Namespace) -> str:
    if not options.out:
        return "Run it again. With --out, the jobs that are finished would be kept."
    # Drops --overwrite and its abbreviations, which would discard the finished jobs.
    words = [one for one in options.words if len(one) < 4 or not "--overwrite".startswith(one)]
    return f"The finished jobs are kept. Go on with: {command_line(words)}"


def execute(options: argparse.Namespace) -> Outcome:
    scenario = settings.scenario_from(options)
    known, vary, conditions, named = scenario.settable(), {}, {}, settings.named(options)
    if options.scheduler is not None and options.workers != 1:
        raise SetupError(
            "--workers cannot matter with --scheduler, whose own workers run the jobs."
        )
    for text in options.vary:
        name, _, values = map(str.strip, text.partition("="))
        if name in vary or not values:
            raise SetupError(f"Give --vary {name} once, with its values, as in stm=true,false.")
        parsed = [settings.parse_settings(known, [f"{name}={v}"]) for v in values.split(",")]
        vary[name] = [value[name] for value in parsed]
    for text in options.condition:
        changes = settings.parse_settings(known, re.split(r"[,\s]+(?=\w+\s*=)", text.strip()))
        if (title := label(changes)) in conditions or changes.keys() & vary.keys():
            raise SetupError(f"--condition {title} repeats another condition or --vary.")
        conditions[title] = scenario.with_parameters(**changes)
        named += changes
    names = "replicates", "ticks", "seed", "out", "workers", "batch", "progress", "overwrite"
    try:
        with options.stop.heeded(at_once=True), workers.connect(options.scheduler) as client:
            comparison = experiment.compare(
                conditions or scenario,
                vary,
                client=client,
                named=named,
                loci=options.locus or None,
                **{name: getattr(options, name) for name in names},
            )
    except KeyboardInterrupt:
        if options.out:
            say(f"Interrupted. {_how_to_go_on(options)}")
        raise
    except (workers.WorkerLostError, FileError) as error:
        started = options.out and (Path(options.out) / "experiment.json").exists()
        if isinstance(error, FileError) and not (started and isinstance(error.__cause__, OSError)):
            raise
        raise StateError(f"{error} {_how_to_go_on(options)}") from error
    facts = {key: comparison.description[key] for key in ("seed", "ticks", "replicates")}
    tables = {
        name: json.loads(getattr(comparison, name).to_json(orient="records", double_precision=15))
        for name in ("summary", "effects")
    }
    text = (
        f"{options.scenario}, seed {facts['seed']}: {facts['replicates']:,} replicates of "
        f"{facts['ticks']:,} ticks, with 95% intervals\n\n"
        f"{table(report.summary_rows(comparison), right=True)}\n\n"
        f"Differences from {comparison.conditions[0]}, allowing for the number of tests\n"
        f"{table(report.effect_rows(comparison), right=True)}\n\n"
    )
    text += "\n".join(textwrap.fill(answer, 100) for answer in findings.answers(comparison))
    if options.out:
        text += f"\n\nReport: {Path(options.out) / 'report.html'}"
    return Outcome({**facts, "conditions": comparison.conditions, **tables}, text)
