"""The commands of a program, and their translation into jumps."""

from collections.abc import Iterable
from enum import IntEnum
from itertools import pairwise
from typing import Any

import numpy as np

from alifekit.brains.symbolic.trees import Language, Tree
from alifekit.brains.symbolic.vocabulary import Vocabulary
from alifekit.core.interfaces import ACTION
from alifekit.core.state import Array

_ARITIES = {"P2": 2, "P3": 3, "IF": 3, "MINUS": 2, "LOAD": 0, "RANDOM": 0, "TOP": 0, "ACT": 0}
COMMANDS = Language(_ARITIES, {"LOAD": 0.0}, names_leaves=True)


class Op(IntEnum):
    """What the machine does at a node."""

    NOTHING = 0
    ACT = 1
    SET = 2
    IF = 3
    LOOK = 4
    LOAD = 5
    RANDOM = 6
    MINUS = 7


def is_input(name: str) -> bool:
    """Whether a word names an input, as `Vision.grass` does."""
    return "." in name and "=" not in name


def gives_number(name: str) -> bool:
    """Whether a command leaves a number on the stack."""
    return name in ("MINUS", "LOAD", "RANDOM", "TOP") or is_input(name)


def check_words(tree: Iterable[tuple[str, Any]], words: Vocabulary) -> None:
    """Refuses a program that names what the body lacks."""
    names = [name for name in {name: None for name, _ in tree} if name not in _ARITIES]
    words.check([*filter(is_input, names)], [name for name in names if not is_input(name)])


def compile_tree(tree: Tree, words: Vocabulary) -> tuple[Array, list[float], int]:
    """Returns each node's op, argument and two successors, `(4, nodes)`; its value; the start."""
    ends, entry = COMMANDS.ends(tree), list(range(len(tree)))
    for index in range(len(tree) - 2, -1, -1):
        if ends[index] > index + 1:
            entry[index] = entry[index + 1]
    after = [entry[0]] * len(tree)  # Where to go when a node's branch is done.
    code, values = [], []
    for index, (name, number) in enumerate(tree):
        children, following, otherwise = [index + 1], after[index], 0
        while children[-1] < ends[index]:
            children.append(ends[children[-1]])
        children.pop()
        if name == "IF":
            test, yes, no = children
            after[test], after[yes], after[no] = index, following, following
            following, otherwise = entry[yes], entry[no]
        elif children:
            for child, sibling in pairwise(children):
                after[child] = entry[sibling]
            after[children[-1]] = index if name == "MINUS" else following
        op, argument, value = _meaning(name, words)
        code.append((op, argument, following, otherwise))
        values.append(value if number is None else number)
    return np.array(code).T, values, entry[0]


def _meaning(name: str, words: Vocabulary) -> tuple[int, int, float]:
    if name in _ARITIES:
        return Op.__members__.get(name, Op.NOTHING), -1, 0
    if (row := words.row(name)) is not None:
        return Op.LOOK, row, 0
    if (output := words.meaning(name)) is None:
        return Op.NOTHING, -1, 0
    return Op.ACT if words.heads[output[0]].name == ACTION else Op.SET, *output
