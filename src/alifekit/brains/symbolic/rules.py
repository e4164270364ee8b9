"""IF-THEN rules, and their text."""

import re
from collections.abc import Iterable
from typing import TypeAlias

from alifekit.core.errors import SetupError

Condition: TypeAlias = tuple[str, int, float]  # A message, 1 for above or -1 for below, a level.
Classifier: TypeAlias = tuple[tuple[Condition, ...], str, float]  # IF these THEN that, and wealth.

CONDITIONS, MAX_RULES = 3, 1000
SIGNALS = ("signal1", "signal2", "signal3", "signal4")
TICK = "tick"  # The message that is there in every tick.

_NUMBER = r"[-+]?(?:\d{1,9}\.?\d{0,20}|\.\d{1,20})(?:e-\d{1,2})?"
_RULE = re.compile(rf"IF (.+?) THEN (\S+)(?: WEALTH ({_NUMBER}))?", re.I)
_CONDITION = re.compile(rf"([^\s<>]+)(?: ?([<>]) ?({_NUMBER}))?", re.I)


def parse(lines: str | Iterable[str]) -> tuple[Classifier, ...]:
    """Reads one rule from each line. `#` starts a comment."""
    if not isinstance(lines, Iterable):
        raise SetupError(f"Rules are text, one on each line, not {lines!r}.")
    rules: list[Classifier] = []
    for number, line in enumerate(lines.splitlines() if isinstance(lines, str) else lines, 1):
        if not (line := " ".join(str(line).partition("#")[0].split())):
            continue
        match = _RULE.fullmatch(line) if len(line) < 1000 else None
        parts = re.split(" AND ", match[1], flags=re.I) if match else []
        tests = [test for part in parts if (test := _CONDITION.fullmatch(part))]
        if not match or len(tests) < len(parts):
            raise SetupError(
                f"Rule {number}: write it like 'IF Self.food > 0.5 AND signal1 THEN eat', "
                f"not {line[:80]!r}."
            )
        wealth = float(match[3] or 1)
        if len(tests) > CONDITIONS or wealth <= 0 or len(rules) == MAX_RULES:
            raise SetupError(
                f"Rule {number}: there can be {MAX_RULES:,} rules, each with at most {CONDITIONS} "
                "conditions and a wealth above 0."
            )
        conditions = tuple((t[1], -1 if t[2] == "<" else 1, float(t[3] or 0)) for t in tests)
        rules.append((conditions, match[2], wealth))
    return tuple(rules)


def premise(rule: Classifier) -> str:
    """The text between IF and THEN. A bare message means that it is above 0."""
    return " AND ".join(
        name if (sign, level) == (1, 0) else f"{name} {'<' if sign < 0 else '>'} {level!r}"
        for name, sign, level in rule[0]
    )


def write(rules: Iterable[Classifier]) -> str:
    """The reverse of `parse`."""
    return "\n".join(f"IF {premise(rule)} THEN {rule[1]} WEALTH {rule[2]!r}" for rule in rules)
