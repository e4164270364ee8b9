"""`alifekit evolve`: run the generational algorithm on a scenario."""

import argparse
from pathlib import Path
from typing import Any

from alifekit.cli.running import carry_out
from alifekit.cli.saving import add_saving_options
from alifekit.cli.settings import (
    add_output_options,
    add_scenario_options,
    add_worker_options,
    cluster_from,
    named,
    parse_settings,
    scenario_from,
)
from alifekit.cli.text import Outcome, number, table
from alifekit.core.parameters import Rule, fields, whole_number
from alifekit.evolution.run import Evolution
from alifekit.evolution.settings import Settings, populations
from alifekit.io.results import REPORT
from alifekit.scenarios.base.scenario import Scenario

GENERATIONS = 50
_OWN = {
    "size": "genomes in a generation",
    "fitness": "the column to maximise, such as age or offspring",
    "selection": "tournament, truncation, proportional, or a plugin's name",
    "elite": "how many of the best go on unchanged",
    "team": "how many creatures live in each replica",
    "credit": "team or individual: whose fitness a member of a team gets",
    "score": "what selection goes by: rank, pareto, novelty, or a plugin's name",
    "measures": "columns or measures to note beside fitness: A,B or, with a minus, --measures=-A",
}


def add_to(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser("evolve", help="evolve by generations")
    add_scenario_options(parser)
    option = parser.add_argument
    option("--generations", type=int, default=GENERATIONS, help="how many (default: %(default)s)")
    option("--ticks", type=int, help="the length of each generation's trial")
    add_settings(parser)
    add_worker_options(parser, "threads that run the trials (default: one for each core)")
    add_saving_options(parser)
    add_output_options(parser)
    parser.set_defaults(execute=execute)
    return parser


def add_settings(parser: argparse.ArgumentParser) -> None:
    """Adds an option for each of an evolution's settings but `ticks`."""
    option, flag = (
        parser.add_argument_group("evolution").add_argument,
        argparse.BooleanOptionalAction,
    )
    option("--trials", type=int, help="how many lives each genome gets")
    option("--shared", action=flag, help="try all in one world, and not each in its own replica")
    option("--sexual", action=flag, help="give a child two parents")
    option("--births", action=flag, help="let creatures breed in a trial, and count offspring")
    option("--speciation", action=flag, help="breed within species (default: only for NEAT)")
    option("--clones", action=flag, help="give a team one genome (the default), and not a mixture")
    option("--shard", type=int, help="the most lives in one world; worlds run side by side")
    option("--population", help="the one that evolves, or several joined by +")
    own = parser.add_argument_group("evolution: for all populations, or each as POPULATION=VALUE")
    for name, meaning in _OWN.items():
        own.add_argument(f"--{name}", action="append", help=meaning)


def settings_from(options: argparse.Namespace, scenario: Scenario) -> dict[str, Any]:
    """The settings that the options give."""
    given = {k: value for k in fields(Settings) if (value := getattr(options, k)) is not None}
    names = populations({**scenario.evolution, **given})
    return given | {name: _by_population(name, given[name], names) for name in given.keys() & _OWN}


def parse_setting(name: str, text: str) -> Any:
    """One setting's value. Those that are plugins or functions are given by their names."""
    if name == "speciation":
        return Rule(bool).parse(name, text)
    if name in ("fitness", "selection", "score", "measures"):
        return text.strip()
    return parse_settings(fields(Settings), [f"{name}={text}"])[name]


def execute(options: argparse.Namespace) -> Outcome:
    generations = whole_number("--generations", options.generations, 1)
    scenario = scenario_from(options)
    given = settings_from(options, scenario)
    evolution = Evolution(scenario, seed=options.seed, named=named(options), **given)
    return run_evolution(evolution, generations, options.scenario, options)


def _by_population(name: str, texts: list[str], names: list[str | None]) -> Any:
    """An option's one value, or a dict of them by population."""
    values: dict[str | None, Any] = {}
    for text in texts:
        population, _, value = map(str.strip, text.rpartition("="))
        if name == "measures" and (population or None) in values:
            value = f"{values[population or None]},{value}"
        values[population or None] = parse_setting(name, value)
    if [*values] == [None]:
        return values[None]
    return dict.fromkeys(names, values.pop(None)) | values if None in values else values


def run_evolution(
    evolution: Evolution,
    generations: int,
    name: str,
    options: argparse.Namespace,
    source: str | None = None,
) -> Outcome:
    """Runs a new or loaded evolution, with the files that the options ask for."""

    def note() -> str:
        means = [mean for pool in evolution.pools.values() for mean in pool.mean_fitness[-1:]]
        return f"mean fitness {', '.join(map(number, means))}" if means else ""

    with cluster_from(options) as client:
        evolution.run_on(workers=options.workers, client=client)
        summary, _ = carry_out(evolution, generations, options, source, note)
    text = _text(name, evolution, summary)
    if options.out and (report := Path(options.out) / REPORT).exists():
        text = f"Report: {report}\n\nFingerprint".join(text.rsplit("Fingerprint", 1))
    return Outcome(summary, text)


def _text(name: str, evolution: Evolution, summary: dict[str, Any]) -> str:
    done, pools = evolution.generation, evolution.pools
    shown = sorted({*range(0, done, max(done // 10, 1)), *range(done)[-1:]})
    curves, sizes = dict[str, list[float]](), []
    for key, pool in pools.items():
        if len(pools) > 1:
            curves |= {f"{key} mean": pool.mean_fitness, f"{key} best": pool.best_fitness}
        else:
            curves |= {"mean fitness": pool.mean_fitness, "best fitness": pool.best_fitness}
        species = f", now in {len(pool.species):,} species" if pool.species else ""
        sizes.append(f"{pool.settings.size:,}{f' {key}' * (len(pools) > 1)} genomes{species}")
    rows = [[str(index), *(number(curve[index]) for curve in curves.values())] for index in shown]
    lost = f", {count:,} of all not viable" if (count := summary.get("non_viable")) else ""
    return (
        f"{name}, seed {summary['seed']}: {done:,} generations of {' and '.join(sizes)}{lost}\n"
        f"{summary['creature_steps']:,} creature-steps in {summary['seconds']:.2f} s\n\n"
        f"{table([['generation', *curves], *rows], right=True)}\n\n"
        f"Fingerprint {summary['fingerprint']}"
    )
