"""The brain that is a program."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar

import attrs
import numpy as np

from alifekit.brains.symbolic.commands import COMMANDS, check_words, translated
from alifekit.brains.symbolic.machine import Machines, run
from alifekit.brains.symbolic.trees import MAX_DEPTH, Tree
from alifekit.brains.symbolic.vocabulary import Vocabulary
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import ACTION, Brain, Layout, SavedBrain, parameter, register
from alifekit.core.state import Array, Column, Creatures, Individual


@register("program")
@attrs.frozen(slots=False)
class ProgramBrain(Brain):
    """Runs a tree of commands round and round. A `ProgramGenome` gives the tree.

    A program pauses at an action and goes on from there in the next tick, with its stack as it was.
    One that reaches no action within `commands` pauses too, and its action is random.

    Args:
        room: The most nodes that a program can have.
        stack: How many numbers the stack holds. An empty one gives 0, and an overflow kills.
        commands: The most commands in a tick. `P2` and `P3` only order them, and do not count.
    """

    encoding: ClassVar[str] = "program-genome"
    positional: ClassVar[bool] = True
    room: int = parameter(64, "the most nodes in a program", low=1, high=MAX_DEPTH)
    stack: int = parameter(100, "how many numbers the stack holds", low=1, high=10_000)
    commands: int = parameter(50, "the most commands in a tick", low=1, high=10_000)

    @cached_property
    def words(self) -> Vocabulary:
        """The body's inputs and outputs."""
        return Vocabulary(self.layout)

    def columns(self, layout: Layout) -> Mapping[str, Column]:
        return {
            "program": Column(""),
            "code": Column(
                0, shape=[("op", "argument", "next", "else"), self.room], dtype=np.int32
            ),
            "value": Column(0.0, shape=self.room),
            "stack": Column(0.0, shape=self.stack),
            "height": Column(0),
            "at": Column(0),  # The node to run next,
            "ran": Column(-1),  # and the last that was run.
            "held": Column(0.0, shape=[tuple(layout.heads)]),
        }

    def install(self, rows: Array, trees: Sequence[Tree]) -> None:
        """Gives each row a program, at its start. A word that the body lacks does nothing."""
        if not trees:
            return
        if (most := (lengths := np.array([*map(len, trees)])).max()) > self.room:
            raise SetupError(f"{most} nodes do not fit in a room of {self.room}.")
        own, code = self.stored, translated(trees, self.words)
        places = np.arange(lengths.sum()) - (lengths.cumsum() - lengths).repeat(lengths)
        own("code")[:, places, owners := rows.repeat(lengths)] = code.steps
        own("value")[places, owners], own("at")[rows] = code.values, code.starts
        own("program")[rows], own("height")[rows], own("ran")[rows] = code.texts, 0, -1

    def think(self, creatures: Creatures, inputs: Mapping[str, Array]) -> Mapping[str, Array]:
        state = Machines(*map(self.stored, Machines._fields))
        if ACTION in self.layout.heads:
            state.held[0] = np.nan
        seen = self.words.stack(inputs, len(creatures))
        if (overflowed := run(seen, state, self.commands, self.rng)) is not None:
            creatures[overflowed].kill("stack overflow")
        return self.words.answers(state.held, self.rng)

    def describe(self, individual: Individual) -> Mapping[str, Any]:
        row = individual.row
        tree, ran = COMMANDS.parse(self.stored("program")[row]), self.stored("ran")[row]
        depths = COMMANDS.depths(tree)
        lines = [
            ["\u2002" * 2 * depth + word]
            for depth, word in zip(depths, COMMANDS.words(tree), strict=True)
        ]
        stack = self.stored("stack")[: self.stored("height")[row], row]
        top = f", with {stack[-1]:.3g} on top" if len(stack) else ""
        note = f"It paused at the marked command. Its stack holds {len(stack)}{top}."
        return {
            "columns": ["program"],
            "rows": lines,
            "marks": [[int(ran), 0]] if ran >= 0 else [],
            "note": note,
        }

    def export(self, individual: Individual) -> SavedBrain:
        return SavedBrain(
            individual.own_copy(self), {"program": self.stored("program")[individual.row]}
        )

    def imprint(self, creatures: Creatures, saved: SavedBrain) -> None:
        if not isinstance(saved.brain, ProgramBrain) or saved.contents.keys() != {"program"}:
            raise SetupError(f"That saved {type(saved.brain).__name__} does not fit a program.")
        tree = COMMANDS.parse(str(saved.contents["program"]))
        if saved.extra == "refuse":
            check_words(tree, self.words)
        self.install(creatures.rows, [tree] * len(creatures))
