"""Trees of operations: their s-expressions and their branches.

A tree is a flat tuple of nodes in prefix order, so nothing here recurses, however deep it is.
"""

import re
from collections.abc import Mapping
from typing import Any, TypeAlias

import attrs
import numpy as np

from alifekit.core.errors import SetupError, UnknownNameError, unknown

Node: TypeAlias = tuple[str, Any]  # An operation, and its number or else None.
Tree: TypeAlias = tuple[Node, ...]

MAX_NODES, MAX_DEPTH = 10_000, 1000
_TOKEN = re.compile(r";[^\n]*|[()]|[^\s();]+")
_NUMBER = re.compile(r"[-+]?(\d{1,9}\.?\d{0,20}|\.\d{1,20})(e[-+]?\d{1,2})?", re.I | re.A)


@attrs.frozen
class Language:
    """The operations that a tree may use.

    Attributes:
        arities: How many children each has.
        numbers: Those that take a number before their children, and its default. With an int as
            the default, the number must be whole.
        names_leaves: Whether any other word is a leaf, for the caller to make sense of.
    """

    arities: Mapping[str, int]
    numbers: Mapping[str, float] = attrs.Factory(dict)

    names_leaves: bool = False

    def arity(self, name: str) -> int:
        """How many children an operation has."""
        return self.arities.get(name, 0)

    def parse(self, text: str) -> Tree:
        """Reads an s-expression. Letter case does not matter, and `;` starts a comment."""
        _refuse_calls(text)
        spellings = {name.casefold(): name for name in self.arities}
        nodes: list[Node] = []
        open_: list[list[int]] = []  # For each open bracket, its node and its children so far.
        opening = False
        for match in _TOKEN.finditer(text):
            token = match[0]
            if token.startswith(";"):
                continue
            try:
                if nodes and not open_:
                    raise SetupError("There is more after the end of the tree.")
                if opening and token in "()":
                    raise SetupError("A bracket must start with an operation.")
                if token == "(":
                    opening = True
                elif token == ")":
                    if not open_:
                        raise SetupError("This bracket closes nothing.")
                    self._close(nodes, *open_.pop())
                elif _NUMBER.fullmatch(token) and not opening:
                    self._number(nodes, open_, token)
                else:
                    name = self._name(token, spellings, len(nodes), len(open_))
                    if open_:
                        open_[-1][1] += 1
                    open_.append([len(nodes), 0])
                    nodes.append((name, None))
                    if not opening:
                        self._close(nodes, *open_.pop())
                    opening = False
            except SetupError as error:
                line = text.count("\n", 0, match.start()) + 1
                column = match.start() - text.rfind("\n", 0, match.start())
                raise type(error)(f"Line {line}, column {column}: {error}") from None
        if open_ or opening:
            raise SetupError(f"The tree ends with {len(open_) + opening} bracket(s) still open.")
        if not nodes:
            raise SetupError("The tree is empty.")
        return tuple(nodes)

    def word(self, node: Node) -> str:
        """A node as it is written, with the bracket that it opens."""
        name, number = node
        if self.arity(name):
            return f"({name if number == self.numbers.get(name) else _word(name, number)}"
        return name if number is None else f"({_word(name, number)})"

    def words(self, tree: Tree) -> list[str]:
        """Each node's part of the s-expression, with the brackets that it opens and closes."""
        words, awaited = [], []
        for node in tree:
            word = self.word(node)
            if arity := self.arity(node[0]):
                words.append(word)
                awaited.append(arity)
                continue
            while awaited and awaited[-1] == 1:
                word += ")"
                awaited.pop()
            if awaited:
                awaited[-1] -= 1
            words.append(word)
        return words

    def write(self, tree: Tree) -> str:
        """The s-expression, on one line."""
        return " ".join(self.words(tree))

    def ends(self, tree: Tree) -> list[int]:
        """For each node, the index just past its branch."""
        ends = [0] * len(tree)
        for index in range(len(tree) - 1, -1, -1):
            end = index + 1
            for _ in range(self.arity(tree[index][0])):
                end = ends[end]
            ends[index] = end
        return ends

    def depths(self, tree: Tree) -> list[int]:
        """Each node's distance from the root."""
        depths, places = [], [0]
        for name, _ in tree:
            depths.append(depth := places.pop())
            places += [depth + 1] * self.arity(name)
        return depths

    def branch(self, tree: Tree, start: int) -> slice:
        """Where the branch from one node lies."""
        end, awaited, arity = start, 1, self.arities.get
        while awaited:
            awaited += arity(tree[end][0], 0) - 1
            end += 1
        return slice(start, end)

    def pick(self, tree: Tree, rng: np.random.Generator) -> slice:
        """A random branch. Nine times in ten it is more than a leaf, as in Koza (1992)."""
        is_inner, start = len(tree) > 1 and rng.random() < 0.9, int(rng.random() * len(tree))
        while is_inner and not self.arity(tree[start][0]):
            start = int(rng.random() * len(tree))
        return self.branch(tree, start)

    def crossed(self, first: Tree, second: Tree, rng: np.random.Generator) -> Tree:
        """The first tree, with one branch replaced by one from the second."""
        return graft(first, self.pick(first, rng), second[self.pick(second, rng)])

    def _name(self, token: str, spellings: Mapping[str, str], nodes: int, depth: int) -> str:
        if nodes >= MAX_NODES or depth > MAX_DEPTH:
            raise SetupError(f"A tree has at most {MAX_NODES:,} nodes and {MAX_DEPTH:,} levels.")
        name = spellings.get(token.casefold(), token)
        if name not in self.arities and (not self.names_leaves or _NUMBER.fullmatch(token)):
            raise UnknownNameError(unknown("operation", token[:40], self.arities))
        return name

    def _number(self, nodes: list[Node], open_: list[list[int]], token: str) -> None:
        just_opened = open_ and open_[-1] == [len(nodes) - 1, 0] and nodes[-1][1] is None
        if not just_opened or (name := nodes[-1][0]) not in self.numbers:
            raise SetupError(f"The number {token} belongs to no operation that takes one.")
        number = type(self.numbers[name])(float(token))
        if number != float(token) or abs(number) >= 1e9:
            raise SetupError(f"{name} cannot take {token}.")
        nodes[-1] = name, number

    def _close(self, nodes: list[Node], index: int, children: int) -> None:
        name, number = nodes[index]
        if children != self.arity(name):
            raise SetupError(f"{name} takes {self.arity(name)} branch(es), not {children}.")
        nodes[index] = name, self.numbers.get(name) if number is None else number


def _refuse_calls(text: str) -> None:
    """Shows how `f(a, b)` is written here."""
    code = " ".join(re.sub(r";[^\n]*", "", text).split())[:5000]
    if re.match(r"[^\s(),]+ ?\(", code) or ("," in code and re.search(r"[^\s(),]\(", code)):
        wanted = re.sub(r"([^\s(),]+) ?\(", r"(\1 ", re.sub(r" ?\( ?\)", "", code))
        wanted = " ".join(wanted.replace(",", " ").split()).replace(" )", ")")
        raise SetupError(
            "Write each operation inside its bracket, without commas: (f a b) and not f(a, b). "
            f"This would be {wanted[:200]}{'...' * (len(wanted) > 200)}"
        )


def graft(tree: Tree, where: slice, branch: Tree) -> Tree:
    """A tree with one branch replaced."""
    return tree[: where.start] + branch + tree[where.stop :]


def _word(name: str, number: float | None) -> str:
    return name if number is None else f"{name} {str(number).removesuffix('.0')}"
