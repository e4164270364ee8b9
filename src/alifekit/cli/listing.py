"""`alifekit list`: the registered plugins, or the parameters of one."""

import argparse
from typing import Any

import attrs

from alifekit.cli.text import Outcome, table
from alifekit.core.parameters import fields, headline, help_of, rule_of
from alifekit.core.registry import lookup, plugins


def add_to(commands: Any) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser = commands.add_parser("list", help="show scenarios and plugins")
    parser.add_argument("name", nargs="?", help="the one whose parameters to show")
    parser.set_defaults(execute=execute)
    return parser


def execute(options: argparse.Namespace) -> Outcome:
    return Outcome({}, _describe(options.name) if options.name else _overview())


def _overview() -> str:
    groups: dict[str, list[tuple[str, str]]] = {"scenario": []}
    for name, cls in plugins().items():
        groups.setdefault(cls.interface, []).append((name, (headline(cls) or "No description.")))
    order = sorted(groups, key=lambda interface: (interface != "scenario", interface))
    sections = [f"{interface.capitalize()}s\n{table(groups[interface])}" for interface in order]
    return "\n\n".join([*sections, "`alifekit list NAME` shows the parameters of one."])


def _describe(name: str) -> str:
    cls = lookup(name)
    rows = [("parameter", "default", "meaning")]
    for parameter, field in fields(cls).items():
        rule = rule_of(field)
        heritable = "a gene can set it" if rule and rule.heritable else ""
        meaning = (
            "; ".join(filter(None, [help_of(cls, parameter).rstrip("."), str(rule), heritable]))
            if rule
            else "; ".join(
                filter(None, [help_of(cls, parameter).rstrip("."), "set from Python or TOML"])
            )
        )
        rows.append((parameter, _default(field.default), meaning))
    body = table(rows) if rows[1:] else "  It has no parameters to set."
    if meanings := getattr(cls, "meanings", None):
        body += f"\n\n{table([('measure', 'meaning'), *meanings.items()])}"
    return f"{name} ({cls.interface}): {headline(cls)}\n\n{body}"


def _default(value: object) -> str:
    if value is attrs.NOTHING:
        return "(required)"
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float | str) else "..."
