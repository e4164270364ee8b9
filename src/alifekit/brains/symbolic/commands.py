"""The commands of a program, and their translation into jumps."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from alifekit.brains.symbolic.trees import Language, Tree
from alifekit.brains.symbolic.vocabulary import Vocabulary
from alifekit.core.interfaces import ACTION
from alifekit.core.state import Array, object_array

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
    names = [name for name in dict(tree) if name not in _ARITIES]
    words.check([*filter(is_input, names)], [name for name in names if not is_input(name)])


class Code(NamedTuple):
    """Some programs, translated. The nodes of all are end to end.

    Attributes:
        steps: Each node's op, argument and two successors within its program, `(4, nodes)`.
        values: Each node's number.
        starts: The node at which each program starts.
        texts: Each one's s-expression.
    """

    steps: Array
    values: Array
    starts: Array
    texts: list[str]


def translated(trees: Sequence[Tree], words: Vocabulary) -> Code:
    """Turns trees into jumps, all at once."""
    nodes, lengths = [*itertools.chain.from_iterable(trees)], np.array([*map(len, trees)])
    numbers: dict[Any, int] = defaultdict(itertools.count().__next__)
    kinds = np.fromiter(map(numbers.__getitem__, nodes), np.intp, len(nodes))
    table = np.array([(COMMANDS.arity(name), *_meaning(name, words)) for name, _ in numbers], float)
    table[:, 3] = [
        usual if x is None else x for usual, (_, x) in zip(table[:, 3], numbers, strict=True)
    ]
    arities, ops, arguments = table[:, :3].astype(np.intp).T.take(kinds, axis=1)
    own, roots = np.arange(count := len(nodes)), lengths.cumsum() - lengths
    # A branch ends where one more node has been given than asked for.
    keys = (arities - 1).cumsum() * count + own
    ends, inner = own + 1, arities.nonzero()[0]
    wanted = keys[inner] - arities[inner] * count
    ends[inner] = (order := np.sort(keys))[order.searchsorted(wanted)] % count + 1
    entries = np.minimum.accumulate(np.where(arities, count, own)[::-1])[::-1]  # Its first leaf.
    # Where to go when a node's branch is done. For some it is the same as for a node above.
    after, like = np.zeros(count, np.intp), own.copy()
    after[roots], children, tests = entries[roots], inner + 1, (ops == Op.IF).nonzero()[0]
    for place in range(1, max(_ARITIES.values()) + 1):
        is_last, op = arities[inner] == place, ops[inner]
        returns = np.where(op == Op.IF, place == 1, is_last & (op == Op.MINUS))
        after[children] = np.where(returns, inner, entries.take(ends[children], mode="clip"))
        inherits = ~returns & (is_last | (op == Op.IF))
        like[children[inherits]] = inner[inherits]
        inner, children = inner[~is_last], ends[children[~is_last]]
    while ((further := like[like]) != like).any():
        like = further
    following, otherwise, firsts = (
        after[like],
        (offsets := roots.repeat(lengths)).copy(),
        ends[tests + 1],
    )
    following[tests], otherwise[tests] = entries[firsts], entries[ends[firsts]]
    steps = np.array([ops, arguments, following - offsets, otherwise - offsets])
    closed = np.bincount(ends[arities > 0] - 1, minlength=count)
    spelt = object_array([COMMANDS.word(node) for node in numbers]).take(kinds)
    spelt += object_array([")" * n for n in range(closed.max() + 1)]).take(closed)
    parts = spelt.tolist()
    texts = [
        " ".join(parts[a : a + n]) for a, n in zip(roots.tolist(), lengths.tolist(), strict=True)
    ]
    return Code(steps, table[:, 3].take(kinds), entries[roots] - roots, texts)


def _meaning(name: str, words: Vocabulary) -> tuple[int, int, float]:
    if name in _ARITIES:
        return Op.__members__.get(name, Op.NOTHING), -1, 0
    if (row := words.row(name)) is not None:
        return Op.LOOK, row, 0
    if (output := words.meaning(name)) is None:
        return Op.NOTHING, -1, 0
    return Op.ACT if words.heads[output[0]].name == ACTION else Op.SET, *output
