"""Brains that do not learn, to compare a learner with: one random and one scripted."""

import operator
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.interfaces import (
    ACTION,
    Brain,
    Choice,
    Layout,
    Plugin,
    expect,
    parameter,
    register,
)
from alifekit.core.state import Array, Column, Creatures, Individual, index_of

_COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_CONDITION = re.compile(r"\s*([^.]+)\.(.+?)\s*(<=|>=|==|!=|<|>)\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*")


@register("random")
@attrs.frozen
class RandomBrain(Brain):
    """Draws every output evenly at random, whatever it senses."""

    def think(self, creatures: Creatures, inputs: Mapping[str, Array]) -> dict[str, Array]:
        return {
            name: self.rng.integers(len(head.options), size=len(creatures))
            if isinstance(head, Choice)
            else self.rng.uniform(head.low, head.high, len(creatures))
            for name, head in self.layout.heads.items()
        }

    def describe(self, individual: Individual) -> Mapping[str, Any]:
        return {"note": "This brain acts at random."}


@register("reflex")
@attrs.frozen
class Reflex(Plugin):
    """One rule of a `ScriptedBrain`, such as `Reflex("eat", "Vision.grass >= 1")`.

    Args:
        do: An action's name, or an output for each of several heads.
        when: Comparisons of an input with a number, joined by `and`. Empty means always.
        chance: The probability that it fires when they all hold.
    """

    do: str | Mapping[str, str | float]
    when: str = ""
    chance: float = parameter(1.0, low=0, high=1)

    def __attrs_post_init__(self) -> None:
        self.conditions()

    def conditions(self) -> list[tuple[str, ...]]:
        """The sense, label, comparison and number of each condition."""
        parts = self.when.split(" and ") if self.when.strip() else []
        matches = [match.groups() for part in parts if (match := _CONDITION.fullmatch(part))]
        if len(matches) < len(parts):
            raise SetupError(f"Write conditions like 'Vision.grass >= 1', not {self.when!r}.")
        return matches


def _said(do: str | Mapping[str, str | float]) -> str:
    return do if isinstance(do, str) else ", ".join(f"{head} {value}" for head, value in do.items())


def _reflexes(rules: Iterable[Reflex]) -> tuple[Reflex, ...]:
    return tuple(expect(rule, Reflex, "Each of rules") for rule in rules)


@register("scripted")
@attrs.frozen
class ScriptedBrain(RandomBrain):
    """Follows the first of its reflexes that fires. Where none does, the output is random."""

    rules: tuple[Reflex, ...] = attrs.field(converter=_reflexes)

    def columns(self, layout: Layout) -> Mapping[str, Column]:
        return {"fired": Column(-1, shape=[tuple(layout.heads)], saved=False)}  # A rule's number.

    def describe(self, individual: Individual) -> Mapping[str, Any]:
        rows = [[rule.when or "always", _said(rule.do), rule.chance] for rule in self.rules]
        fired = sorted({*self.stored("fired")[:, individual.row].tolist()} - {-1})
        note = "The first rule that fires decides. It is marked; if none is, the choice was random."
        marks = [[row, 1] for row in fired]
        return {"columns": ["when", "do", "chance"], "rows": rows, "marks": marks, "note": note}

    def check(self) -> None:
        _ = self._compiled

    def think(self, creatures: Creatures, inputs: Mapping[str, Array]) -> dict[str, Array]:
        outputs = super().think(creatures, inputs)
        (fired := self.stored("fired"))[...] = -1
        rows = {head: row for row, head in enumerate(self.layout.heads)}
        for place, (rule, tests, results) in reversed([*enumerate(self._compiled)]):
            fires = np.ones(len(creatures), bool)
            if rule.chance < 1:
                fires = self.rng.random(len(creatures)) < rule.chance
            for sense, row, compare, number in tests:
                fires &= compare(inputs[sense][row], number)
            for head, value in results.items():
                outputs[head][fires], fired[rows[head]][fires] = value, place
        return outputs

    @cached_property
    def _compiled(self) -> list[tuple[Reflex, list[Any], dict[str, float]]]:
        return [
            (rule, [self._test(*condition) for condition in rule.conditions()], self._outputs(rule))
            for rule in self.rules
        ]

    def _test(self, sense: str, label: str, comparison: str, number: str) -> Any:
        row = index_of(f"{sense} input", label, self.layout.inputs[sense])
        return sense, row, _COMPARE[comparison], float(number)

    def _outputs(self, rule: Reflex) -> dict[str, float]:
        outputs: dict[str, float] = {}
        for name, value in ({ACTION: rule.do} if isinstance(rule.do, str) else rule.do).items():
            head = self.layout.heads[name]
            is_choice = isinstance(head, Choice)
            outputs[name] = (
                index_of(name.lower(), value, head.labels) if is_choice else float(value)
            )
        return outputs
