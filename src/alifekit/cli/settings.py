"""From a scenario's name and `--set name=value` options to the scenario."""

import argparse
import contextlib
from collections.abc import Iterable
from typing import Any

from alifekit.core.errors import SetupError
from alifekit.core.parameters import Rule, check_names, fields, rule_of
from alifekit.core.registry import lookup
from alifekit.core.scenario import Scenario

_FLAGS = {"true": True, "yes": True, "on": True, "1": True}
_FLAGS |= {"false": False, "no": False, "off": False, "0": False}


def add_scenario_options(parser: argparse.ArgumentParser) -> None:
    """Adds the options that choose and adjust a scenario."""
    parser.add_argument("scenario", help="a name from `alifekit list`")
    parser.add_argument("--seed", type=int, help="fixes every random draw (default: a new one)")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="changes one parameter; may be repeated",
    )


def add_output_options(parser: argparse.ArgumentParser) -> None:
    """Adds `--json` and `--progress`."""
    parser.add_argument("--json", action="store_true", help="print one JSON object and no more")
    parser.add_argument(
        "--progress",
        action=argparse.BooleanOptionalAction,
        help="show a progress bar on standard error (default: in a terminal)",
    )


def scenario_from(options: argparse.Namespace) -> Scenario:
    """Makes the scenario that the options describe."""
    cls = lookup(options.scenario, Scenario)
    scenario: Scenario = cls(**parse_settings(cls, options.set))
    return scenario


def parse_settings(cls: type[Any], settings: Iterable[str]) -> dict[str, Any]:
    """Converts `name=value` texts to the types of the parameters of `cls`. The last one wins."""
    texts = {}
    for setting in settings:
        name, equals, text = setting.partition("=")
        if not equals:
            raise SetupError(f"--set needs NAME=VALUE, as in size=64, not {setting!r}.")
        texts[name.strip()] = text.strip()
    check_names(cls, texts)
    return {name: _parse(name, rule_of(fields(cls)[name]), text) for name, text in texts.items()}


def _parse(name: str, rule: Rule | None, text: str) -> Any:
    if rule is None:
        raise SetupError(f"{name} is not a number, flag or text, so only Python can set it.")
    value: Any = text
    if rule.optional and text.lower() == "none":
        value = None
    elif rule.type is bool:
        value = _FLAGS.get(text.lower(), text)
    elif rule.type is str:
        value = next((choice for choice in rule.choices if choice.lower() == text.lower()), text)
    else:
        with contextlib.suppress(ValueError):
            value = rule.type(text)
    rule.check(name, value)
    return value
