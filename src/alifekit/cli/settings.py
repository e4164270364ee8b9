"""The options that several commands share, and the scenario that they describe."""

import argparse
import contextlib
import importlib
import importlib.machinery
import importlib.util
import re
import sys
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from alifekit.core.engine import engine_of, find
from alifekit.core.errors import FileError, SetupError, UnknownNameError, unknown
from alifekit.core.interfaces import Brain, load_brain
from alifekit.core.parameters import Rule, fields, rule_of
from alifekit.core.world import World
from alifekit.io.codec import make, plugin_class
from alifekit.io.scenariofiles import load_scenario
from alifekit.remote.workers import connect
from alifekit.scenarios.base.relevance import refuse_unused
from alifekit.scenarios.base.scenario import Scenario


def add_scenario_options(
    parser: argparse.ArgumentParser, what: str = "a name from `alifekit list`, or a TOML file"
) -> None:
    """Adds the options that choose and adjust a scenario."""
    parser.add_argument("scenario", help=what)
    parser.add_argument("--seed", type=int, help="fixes every random draw (default: a new one)")
    add_repeated(parser, "--set", "NAME=VALUE", "changes one parameter")
    meaning = "another kind of mind for all creatures, such as program, or a brain's .json file"
    meaning += "; --set learner=NAME or none then says how it learns"
    parser.add_argument("--brain", metavar="NAME", help=meaning)


def add_repeated(parser: argparse.ArgumentParser, flag: str, value: str, meaning: str) -> None:
    """Adds an option that may be given several times."""
    text = f"{meaning}; may be repeated"
    parser.add_argument(flag, action="append", default=[], metavar=value, help=text)


def add_output_options(parser: argparse.ArgumentParser) -> None:
    """Adds `--json`, `--progress` and `--overwrite`."""
    parser.add_argument("--overwrite", action="store_true", help="replace results that exist")
    parser.add_argument("--json", action="store_true", help="print one JSON object and no more")
    parser.add_argument(
        "--progress",
        action=argparse.BooleanOptionalAction,
        help="show a progress bar on standard error (default: in a terminal)",
    )


def add_worker_options(parser: argparse.ArgumentParser, meaning: str) -> None:
    """Adds `--workers`, with this help, and `--scheduler`."""
    parser.add_argument("--workers", type=int, metavar="N", help=meaning)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler to use instead")


def cluster_from(options: argparse.Namespace) -> contextlib.AbstractContextManager[Any]:
    """Connects to the scheduler that the options name. Without one it gives None."""
    if options.scheduler is not None and options.workers is not None:
        raise SetupError(
            "--workers cannot matter with --scheduler, whose own workers run the jobs."
        )
    return connect(options.scheduler)


def load_plugins(sources: Iterable[str]) -> None:
    """Imports the user's modules, each given as a file or by its import name."""
    for source in sources:
        path = Path(source)
        if path.suffix != ".py" and re.fullmatch(r"\w+(\.\w+)*", source):
            path = Path(source.replace(".", "/") + ".py")
            if not path.is_file():
                _import(source)
                continue
        if not path.is_file():
            raise FileError(f"There is no plugin file {source}.")
        # A name of its own, so that a file called random.py cannot replace the real module.
        name = f"alifekit_plugin_{path.stem}"
        loader = importlib.machinery.SourceFileLoader(name, str(path))
        spec = importlib.util.spec_from_loader(name, loader)
        assert spec is not None
        sys.path.append(str(path.resolve().parent))  # It may import the modules beside it.
        sys.modules[name] = importlib.util.module_from_spec(spec)
        loader.exec_module(sys.modules[name])


def _import(name: str) -> None:
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise FileError(f"There is no plugin file or module {name}.") from None


def scenario_from(options: argparse.Namespace) -> Scenario:
    """Makes the scenario. A TOML file's seed and ticks fill in the options that were not given."""
    if options.scenario.lower().endswith(".toml"):
        file = load_scenario(options.scenario)
        options.seed = file.seed if options.seed is None else options.seed
        options.ticks = file.ticks if options.ticks is None else options.ticks
        scenario, settings = file.scenario, options.set
    else:
        cls = plugin_class(options.scenario, Scenario)
        # Another brain brings a `learner` of its own.
        settings = [one for one in options.set if options.brain and _name(one) == "learner"]
        others = [one for one in options.set if one not in settings]
        scenario = make(cls, parse_settings(fields(cls), others))
    if options.brain is not None:
        saved = options.brain.lower().endswith(".json")
        brain = load_brain(options.brain) if saved else make(plugin_class(options.brain, Brain), {})
        scenario = scenario.with_brain(brain)
    scenario = scenario.with_parameters(**parse_settings(scenario.settable(), settings))
    if options.brain is not None:
        _try_measures(scenario)
    return scenario


def _try_measures(scenario: Scenario) -> None:
    """Refuses a brain that the scenario cannot measure, before a run and not at its end."""
    refusal = ""  # Any other failure is for the real run to show, where it may not happen.
    with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
        world = scenario.miniature().build(0, check=False)
        try:
            world.measures()
        except SetupError as error:
            refusal = f"The scenario's measures do not work with this --brain. {error}"
    if refusal:
        raise SetupError(refusal)


def named(options: argparse.Namespace) -> list[str]:
    """Returns the names of the parameters given with `--set`, even if set to their defaults."""
    return [*map(_name, options.set)]


def world_from(options: argparse.Namespace) -> World:
    """Builds the scenario's world, unless something that was set cannot matter."""
    scenario = scenario_from(options)
    world = scenario.build(options.seed, check=False)
    refuse_unused([(scenario, world)], named(options))
    return world


def _name(setting: str) -> str:
    return setting.partition("=")[0].strip()


def parse_settings(known: Mapping[str, Any], settings: Iterable[str]) -> dict[str, Any]:
    """Converts `name=value` texts to the types of the `known` fields. The last one wins."""
    values = {}
    for name, text in map(_split, settings):
        if name not in known:
            raise UnknownNameError(unknown("parameter", name, known))
        values[name] = _parse(name, rule_of(known[name]), text)
    return values


def parse_changes(world: World, settings: Iterable[str]) -> dict[str, Any]:
    """Converts `path=value` texts to typed values for the paths that `world.set` takes."""
    pairs = map(_split, settings)
    return {path: _parse(path, find(engine_of(world), path)[2], text) for path, text in pairs}


def _split(setting: str) -> tuple[str, str]:
    name, equals, text = map(str.strip, setting.partition("="))
    if not equals:
        raise SetupError(f"Write NAME=VALUE, as in size=64, not {setting!r}.")
    return name, text


def _parse(name: str, rule: Rule | None, text: str) -> Any:
    if rule is None:
        raise SetupError(f"{name} is not a number, flag or text, so only Python can set it.")
    return rule.parse(name, text)
