"""A body's inputs and outputs as words, for brains that are written as text."""

import math
import re
from collections.abc import Mapping

import numpy as np

from alifekit.core.errors import UnknownNameError, unknown
from alifekit.core.interfaces import ACTION, Choice, Layout
from alifekit.core.state import Array

_LEVELS = 5
# Any other action is written as `Action=load`, or it would read as a command, signal or number.
_PLAIN = re.compile(r"(?!(p2|p3|if|minus|load|random|top|act|signal\d)$)[^\W\d][\w-]*", re.I)


def word(name: str) -> str:
    """A name with `_` for its spaces."""
    return "_".join(name.split())


class Vocabulary:
    """Words such as `Vision.grass` for an input, and `eat` or `Turn=0.25` for an output.

    Attributes:
        inputs: Every input's word, in the order of `stack`.
        outputs: Every option's word, and five even levels of each number.
    """

    def __init__(self, layout: Layout) -> None:
        self.heads = list(layout.heads.values())
        senses = layout.inputs.items()
        self.inputs = tuple(word(f"{name}.{label}") for name, labels in senses for label in labels)
        self._rows = {name.casefold(): row for row, name in enumerate(self.inputs)}
        self._meanings: dict[str, tuple[int, float]] = {}
        outputs = []
        for index, head in enumerate(self.heads):
            if isinstance(head, Choice):
                values = {word(option): float(n) for n, option in enumerate(head.options)}
            else:
                ends = max(head.low, -1e6), min(head.high, 1e6)
                values = {f"{level:g}": level for level in np.linspace(*ends, _LEVELS).tolist()}
            for text, value in values.items():
                full = f"{word(head.name)}={text}"
                outputs.append(text if head.name == ACTION and _PLAIN.fullmatch(text) else full)
                for name in (full, outputs[-1]):
                    self._meanings[name.casefold()] = index, value
        self.outputs = tuple(outputs)

    def row(self, name: str) -> int | None:
        """Where an input is in `stack`, if the body has it."""
        return self._rows.get(name.casefold())

    def meaning(self, name: str) -> tuple[int, float] | None:
        """The head that an output word sets and its value, if the body has it."""
        if (known := self._meanings.get(name.casefold())) is not None:
            return known
        title, _, text = name.casefold().partition("=")
        for index, head in enumerate(self.heads):
            if word(head.name).casefold() == title and not isinstance(head, Choice):
                try:
                    return (index, float(text)) if math.isfinite(float(text)) else None
                except ValueError:
                    break
        return None

    def check(self, inputs: list[str], outputs: list[str]) -> None:
        """Refuses words that this body does not have."""
        for name in inputs:
            if self.row(name) is None:
                raise UnknownNameError(unknown("input", name, self.inputs))
        for name in outputs:
            if self.meaning(name) is None:
                raise UnknownNameError(unknown("output", name, self.outputs))

    def stack(self, inputs: Mapping[str, Array], count: int) -> Array:
        """All inputs as one array, `(inputs, n)`."""
        return np.concatenate([np.zeros((0, count), np.float32), *inputs.values()])

    def answers(self, values: Array, rng: np.random.Generator) -> dict[str, Array]:
        """What `think` returns for `(heads, n)` values. A head left at NaN is drawn at random."""
        outputs = {}
        for head, given in zip(self.heads, values, strict=True):
            given, open_ = given.copy(), np.isnan(given).nonzero()[0]
            if isinstance(head, Choice):
                given[open_] = rng.integers(len(head.options), size=len(open_))
                given = given.astype(np.intp)
            else:
                given[open_] = rng.uniform(head.low, head.high, len(open_))
            outputs[head.name] = given
        return outputs
