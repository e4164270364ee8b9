"""A classifier system: rules that bid their wealth for messages."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import attrs
import numpy as np

from alifekit.brains.symbolic import rules as text
from alifekit.brains.symbolic.auction import auction
from alifekit.brains.symbolic.rules import CONDITIONS, MAX_RULES, SIGNALS, TICK, Classifier
from alifekit.brains.symbolic.vocabulary import Vocabulary
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Brain, Choice, Layout, Learner, SavedBrain, parameter, register
from alifekit.core.state import Array, Column, Creatures, Individual
from alifekit.learning.brigade import BucketBrigade


@register("classifier")
@attrs.frozen(slots=False)
class ClassifierBrain(Brain):
    """IF-THEN rules that compete for messages. A `ClassifierGenome` gives the rules.

    The messages are the body's inputs, `tick`, and the four signals that rules posted a tick ago.
    From the richest down, each rule that matches wins if all its messages are still for sale and
    no richer rule has set its output; its messages then leave the auction. The earlier rule wins a
    tie. An output that no rule sets is random.

    Args:
        room: The most rules that a creature can have.
    """

    offers: ClassVar[frozenset[str]] = frozenset({"rule wealth"})
    encoding: ClassVar[str] = "classifier-genome"
    positional: ClassVar[bool] = True
    room: int = parameter(32, "the most rules that a creature can have", low=1, high=MAX_RULES)

    @cached_property
    def words(self) -> Vocabulary:
        """The body's inputs and outputs."""
        return Vocabulary(self.layout)

    @property
    def nothing(self) -> int:
        """The message of an unused condition. Before it come the inputs, the signals and `tick`."""
        return len(self.words.inputs) + len(SIGNALS) + 1

    def columns(self, layout: Layout) -> Mapping[str, Column]:
        tests, slots = (CONDITIONS, self.room), [(*layout.heads, *SIGNALS)]
        return {
            "rules": Column(""),
            "message": Column(self.nothing, shape=tests, dtype=np.int32),
            "sign": Column(1.0, shape=tests),
            "level": Column(0.0, shape=tests),
            "slot": Column(-1, shape=self.room, dtype=np.int32),  # -1 for no rule.
            "value": Column(0.0, shape=self.room),
            "wealth": Column(0.0, shape=self.room),
            "winners": Column(-1, shape=slots),  # The rule that set each head and signal,
            "sellers": Column(-1, shape=slots),  # and the one that did a tick before.
        }

    def default_learners(self, layout: Layout) -> tuple[Learner, ...]:
        return (BucketBrigade(),)

    def check_words(self, rules: Sequence[Classifier]) -> None:
        """Refuses rules that name what this body lacks."""
        own = {*SIGNALS, TICK}
        self.words.check(
            [name for rule in rules for name, _, _ in rule[0] if name.casefold() not in own],
            [rule[1] for rule in rules if rule[1].casefold() not in SIGNALS],
        )

    def install(self, rows: Array, books: Sequence[Sequence[Classifier]]) -> None:
        """Gives each row its rules. One that names what the body lacks never matches."""
        tests = np.empty((len(rows), self.room, CONDITIONS, 3), np.float32)
        tests[...] = self.nothing, 1, 0
        effects = np.zeros((len(rows), self.room, 3), np.float32)
        effects[..., 0] = -1
        for creature, rules in enumerate(books):
            if len(rules) > self.room:
                raise SetupError(f"{len(rules)} rules do not fit in a room of {self.room}.")
            for number, (conditions, output, wealth) in enumerate(rules):
                found = [(self._message(name), sign, level) for name, sign, level in conditions]
                if (effect := self._effect(output)) and all(test[0] >= 0 for test in found):
                    tests[creature, number, : len(found)] = found
                    effects[creature, number] = *effect, wealth
        names = "message", "sign", "level", "slot", "value", "wealth"
        for name, values in zip(names, [*tests.T, *effects.T], strict=True):
            self.stored(name)[..., rows] = values
        self.stored("rules")[rows] = [*map(text.write, books)]
        self.stored("winners")[:, rows] = -1

    def think(self, creatures: Creatures, inputs: Mapping[str, Array]) -> Mapping[str, Array]:
        own, count, heads = self.stored, len(creatures), len(self.words.heads)
        own("sellers")[...] = own("winners")
        always = np.ones((2, count), np.float32)
        board = np.concatenate(
            [self.words.stack(inputs, count), own("sellers")[heads:] >= 0, always]
        )
        winners = own("winners")
        rules = map(own, ("message", "level", "sign", "slot", "wealth"))
        winners[...] = auction(board, len(winners), *rules)
        values = [np.where(won < 0, np.nan, self._value_of(won)) for won in winners[:heads]]
        return self.words.answers(np.array(values), self.rng)

    def reflect(self, creatures: Creatures) -> None:
        # A rule that a script or a learner has overruled did not act, and is not paid.
        for winners, head in zip(self.stored("winners"), self.words.heads, strict=False):
            meant = self._value_of(winners)
            if not isinstance(head, Choice):
                meant = meant.clip(head.low, head.high)
            winners[meant != self.stored(head.column)] = -1

    def _value_of(self, rules: Array) -> Array:
        values: Array = self.stored("value")[np.maximum(rules, 0), np.arange(len(rules))]
        return values

    def describe(self, individual: Individual) -> Mapping[str, Any]:
        rules, winners = self._rules(individual), self.stored("winners")[:, individual.row]
        order = sorted(range(len(rules)), key=lambda number: -rules[number][2])
        return {
            "columns": ["if", "then", "wealth"],
            "rows": [[text.premise(rules[n]), *rules[n][1:]] for n in order],
            "marks": [[row, 1] for row, number in enumerate(order) if number in winners],
            "note": "Richest first. The winners of the last tick are marked.",
        }

    def export(self, individual: Individual) -> SavedBrain:
        lines = text.write(self._rules(individual)).splitlines()
        return SavedBrain(individual.own_copy(self), {"rules": tuple(lines)})

    def imprint(self, creatures: Creatures, saved: SavedBrain) -> None:
        if not isinstance(saved.brain, ClassifierBrain) or saved.contents.keys() != {"rules"}:
            raise SetupError(f"That saved {type(saved.brain).__name__} does not fit a classifier.")
        rules = text.parse(saved.contents["rules"])
        if saved.extra == "refuse":
            self.check_words(rules)
        self.install(creatures.rows, [rules] * len(creatures))

    def _rules(self, individual: Individual) -> list[Classifier]:
        """One individual's rules, with their wealth as it is now."""
        rules = text.parse(self.stored("rules")[individual.row])
        now = (float(str(wealth)) for wealth in self.stored("wealth")[:, individual.row])
        return [(*rule[:2], wealth or rule[2]) for rule, wealth in zip(rules, now, strict=False)]

    def _message(self, name: str) -> int:
        if (key := name.casefold()) in (own := (*SIGNALS, TICK)):
            return len(self.words.inputs) + own.index(key)
        return -1 if (row := self.words.row(name)) is None else row

    def _effect(self, name: str) -> tuple[int, float] | None:
        if (key := name.casefold()) in SIGNALS:
            return len(self.words.heads) + SIGNALS.index(key), 1
        return self.words.meaning(name)
