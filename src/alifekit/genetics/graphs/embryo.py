"""The development of a cellular genome: cells that divide, and the links between them."""

from collections import deque

import attrs

from alifekit.brains.symbolic.trees import Language, Tree

_UNARY = ("INCBIAS", "DECBIAS", "INCLR", "DECLR", "VAL+", "VAL-", "CUT", "LOOP", "WAIT")
OPERATIONS = Language(
    {"SEQ": 2, "PAR": 2, **dict.fromkeys(_UNARY, 1), "END": 0, "REC": 0}, {"INCLR": 1, "DECLR": 1}
)


@attrs.define(eq=False)
class Cell:
    """A cell, which reads the tree at `head`, and becomes a neuron."""

    head: int = 0
    life: int = 1
    threshold: int = 0
    register: int = 0
    incoming: list["Link"] = attrs.Factory(list)
    outgoing: list["Link"] = attrs.Factory(list)


@attrs.define(eq=False)
class Link:
    """A link between two cells."""

    source: Cell
    target: Cell
    weight: int = 1


@attrs.frozen
class Embryo:
    """A developed network: its neurons in order of birth, and its entry and exit cells."""

    cells: list[Cell]
    entry: Cell
    exit: Cell


def grow(tree: Tree, life: int, most: int) -> Embryo | None:
    """Develops a tree, or returns None as soon as it has more than `most` cells."""
    ends, embryo = OPERATIONS.ends(tree), Embryo([Cell(life=life)], Cell(), Cell())
    _join(embryo.entry, embryo.cells[0])
    _join(embryo.cells[0], embryo.exit)
    queue = deque(embryo.cells)
    while queue:
        cell = queue.popleft()
        name, count = tree[cell.head]
        if name == "END" or (name == "REC" and cell.life <= 1):
            continue
        queue.append(cell)
        if name == "REC":
            cell.head, cell.life = 0, cell.life - 1
            continue
        cell.head += 1
        if name in ("SEQ", "PAR"):
            if len(embryo.cells) == most:
                return None
            second = Cell(ends[cell.head], cell.life, cell.threshold, cell.register)
            (_in_series if name == "SEQ" else _in_parallel)(cell, second)
            embryo.cells.append(second)
            queue.append(second)
        else:
            _change(cell, name, count)
    return embryo


def _change(cell: Cell, name: str, count: int) -> None:
    links = cell.incoming
    if name in ("INCBIAS", "DECBIAS"):
        cell.threshold += 1 if name == "INCBIAS" else -1
    elif name == "LOOP":
        if all(link.source is not cell for link in links):
            _join(cell, cell)
    elif name == "WAIT" or not links:
        pass
    elif name in ("INCLR", "DECLR"):
        cell.register = (cell.register + (count if name == "INCLR" else -count)) % len(links)
    elif name == "CUT":
        link = links.pop(cell.register % len(links))
        link.source.outgoing.remove(link)
    else:
        links[cell.register % len(links)].weight = 1 if name == "VAL+" else -1


def _join(source: Cell, target: Cell) -> None:
    source.outgoing.append(link := Link(source, target))
    target.incoming.append(link)


def _in_series(first: Cell, second: Cell) -> None:
    first.outgoing, second.outgoing = [], first.outgoing
    for link in second.outgoing:
        link.source = second
    _join(first, second)


def _in_parallel(first: Cell, second: Cell) -> None:
    # Inputs first, so that a self-loop's copy is copied again and links all four ways.
    for link in first.incoming:
        second.incoming.append(copy := Link(link.source, second, link.weight))
        link.source.outgoing.insert(link.source.outgoing.index(link) + 1, copy)
    for link in first.outgoing:
        second.outgoing.append(copy := Link(second, link.target, link.weight))
        link.target.incoming.insert(link.target.incoming.index(link) + 1, copy)
