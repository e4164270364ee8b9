"""The limit on how far a checkpoint's shared values may unfold."""

from collections.abc import Iterator, Sequence
from typing import Any

from alifekit.core.errors import FileError
from alifekit.io.codec import plugin_class
from alifekit.io.disk import Where

MAX_DEPTH, MAX_GROWTH, _ALLOWANCE = 200, 300, 200_000


def check_nesting(path: Where, nodes: Sequence[Any]) -> None:
    """Refuses nodes that would take far longer to walk as a tree than they took to read.

    Many creatures share one genome, and what walks a column or a list of genomes visits each value
    once. So there the largest item counts for all, unless it holds such a list itself.
    """
    children = [[*_children(node)] for node in nodes]
    limit = _ALLOWANCE + MAX_GROWTH * sum(map(len, children))
    sizes: list[int] = []
    depths: list[int] = []
    crowds: list[bool] = []
    genomes: list[bool] = []
    for node, items in zip(nodes, children, strict=True):
        inner = [item[0] for item in items if type(item) is list]
        size, depth, crowd = 1 + len(items) - len(inner), 1, False
        if inner:
            holds_crowd = any(crowds[n] for n in inner)
            crowd = not holds_crowd and (node[0] == "objects" or all(genomes[n] for n in inner))
            size += (max if crowd else sum)(sizes[n] for n in inner)
            depth, crowd = 1 + max(depths[n] for n in inner), crowd or holds_crowd
        if size > limit or depth > MAX_DEPTH:
            raise FileError(
                f"{path} nests shared values too deeply. The limit is {MAX_DEPTH} levels, which "
                f"unfold to at most {MAX_GROWTH} times what the file holds."
            )
        sizes.append(size)
        depths.append(depth)
        crowds.append(crowd)
        genomes.append(node[0] == "plugin" and plugin_class(node[1]).interface == "genome")


def _children(node: Sequence[Any]) -> Iterator[Any]:
    if node[0] in ("plugin", "dict"):
        return (item for pair in node[-1] for item in pair)
    return iter(() if node[0] in ("array", "float") else node[-1])
