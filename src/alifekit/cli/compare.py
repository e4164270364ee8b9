"""`alifekit compare`: conditions by replicates, with statistics and a report."""

import argparse
import json
import re
import textwrap
from pathlib import Path
from typing import Any

from alifekit.cli import evolve, settings
from alifekit.cli.hints import command_line
from alifekit.cli.text import Outcome, say, table
from alifekit.core.errors import FileError, SetupError, StateError
from alifekit.lab import experiment, findings, report
from alifekit.lab.comparison import label
from alifekit.lab.conditions import Condition
from alifekit.remote.workers import WorkerLostError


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
    settings.add_worker_options(parser, "local processes, each with one core (default: 1)")
    option("--batch", type=int, help="the most replicates in one job")
    option("--generations", type=int, help="compare evolutions of this many, each a replicate")
    evolve.add_settings(parser)
    settings.add_output_options(parser)
    parser.set_defaults(execute=execute)
    return parser


def _how_to_go_on(options: argparse.Namespace) -> str:
    if not options.out:
        return "Run it again. With --out, the jobs that are finished would be kept."
    # Drops --overwrite and its abbreviations, which would discard the finished jobs.
    words = [one for one in options.words if len(one) < 4 or not "--overwrite".startswith(one)]
    return f"The finished jobs are kept. Go on with: {command_line(words)}"


def _parsed(base: Condition, text: str) -> tuple[str, Any]:
    """The name and the value in `NAME=VALUE`, which is a parameter or a setting."""
    name, equals, value = text.partition("=")
    is_setting, bare = base.owner_of(name := name.strip())
    if is_setting:
        return name, evolve.parse_setting(bare, value)
    return name, settings.parse_settings(base.scenario.settable(), [bare + equals + value])[bare]


def execute(options: argparse.Namespace) -> Outcome:
    scenario = settings.scenario_from(options)
    vary, conditions, named = {}, {}, settings.named(options)
    given = evolve.settings_from(options, scenario)
    given.pop("ticks", None)
    if given and options.generations is None:
        raise SetupError(f"--{min(given)} is a setting of evolution, so it needs --generations.")
    base = Condition(scenario, None if options.generations is None else given)
    for text in options.vary:
        name, _, values = map(str.strip, text.partition("="))
        if name in vary or not values:
            raise SetupError(f"Give --vary {name} once, with its values, as in stm=true,false.")
        if name.removeprefix("scenario.") in named:
            raise SetupError(f"{name} is varied, so its one value from --set cannot matter.")
        vary[name] = [_parsed(base, f"{name}={value}")[1] for value in values.split(",")]
    for text in options.condition:
        pairs = re.split(r"[,\s]+(?=[\w.]+\s*=)", text.strip())
        changes = dict(_parsed(base, pair) for pair in pairs)
        if (title := label(changes)) in conditions or changes.keys() & vary.keys():
            raise SetupError(f"--condition {title} repeats another condition or --vary.")
        conditions[title] = base.changed(changes)
        named += [name for is_setting, name in map(base.owner_of, changes) if not is_setting]
    names = "replicates", "ticks", "seed", "out", "batch", "progress", "overwrite", "generations"
    try:
        with options.stop.heeded(at_once=True), settings.cluster_from(options) as client:
            comparison = experiment.compare(
                conditions or scenario,
                vary,
                workers=1 if options.workers is None else options.workers,
                client=client,
                evolution=given,
                named=named,
                loci=options.locus or None,
                **{name: getattr(options, name) for name in names},
            )
    except KeyboardInterrupt:
        if options.out:
            say(f"Interrupted. {_how_to_go_on(options)}")
        raise
    except (WorkerLostError, FileError) as error:
        started = options.out and (Path(options.out) / "experiment.json").exists()
        if isinstance(error, FileError) and not (started and isinstance(error.__cause__, OSError)):
            raise
        raise StateError(f"{error} {_how_to_go_on(options)}") from error
    facts = {key: comparison.description[key] for key in ("seed", "ticks", "replicates")}
    facts |= {"generations": options.generations} if options.generations else {}
    tables = {
        name: json.loads(getattr(comparison, name).to_json(orient="records", double_precision=15))
        for name in ("summary", "effects")
    }
    text = (
        f"{options.scenario}, seed {facts['seed']}: {facts['replicates']:,} replicates of "
        f"{findings.length(comparison)}, with 95% intervals\n\n"
        f"{table(report.summary_rows(comparison), right=True)}\n\n"
        f"Differences from {comparison.conditions[0]}, allowing for the number of tests\n"
        f"{table(report.effect_rows(comparison), right=True)}\n\n"
    )
    text += "\n".join(textwrap.fill(answer, 100) for answer in findings.answers(comparison))
    if options.out:
        text += f"\n\nReport: {Path(options.out) / 'report.html'}"
    return Outcome({**facts, "conditions": comparison.conditions, **tables}, text)
