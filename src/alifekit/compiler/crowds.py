"""The stand-in for cells that creatures share, and the twins of its own steps.

Python works out who is seen where when that is next asked for. Compiled code keeps it up to date.
"""

from __future__ import annotations

from functools import partial
from typing import Any

from alifekit.compiler.cells import TracedCells
from alifekit.compiler.llvm import DONE, PYTHON
from alifekit.compiler.mirror import Mirror
from alifekit.compiler.pointers import Bytes, Doubles, Ints, Kernel, Words, count_of, words_at
from alifekit.compiler.spaces import row_of
from alifekit.compiler.streams import TracedStream
from alifekit.compiler.tables import column_of
from alifekit.compiler.tape import INT, Row, Tape, Untraceable
from alifekit.compiler.traced import Lookup
from alifekit.worlds.crowds import CrowdSpace

_THRONG = 1000  # With more on one cell, NumPy's sort finds companions sooner.


class TracedCrowds(CrowdSpace, TracedCells):
    def __init__(self, tape: Tape, mirror: Mirror, real: CrowdSpace) -> None:
        TracedCells.__init__(self, tape, mirror, real)
        real.crowd(real._stamped)  # So that it has counts.
        self._stale, self._counts = False, Lookup(real._counts)  # type: ignore[assignment, arg-type]

    def companion(self, creatures: Any, kin: bool) -> Any:
        engine, own = self._mirror.engine, creatures._kind
        groups = [own] if kin else [*engine.populations.values()]
        self._top.take(homes := creatures.cell)
        stream = TracedStream(self._tape, partial(engine.stream, "world.companions"))
        draws = row_of(stream.random(homes.shape), float)
        if not self._tape.stored(creatures._table["cell"].ids):
            raise Untraceable("it looks for the companions of its targets")
        given = row_of(homes), Row(self._tape.node("row", INT)), draws, own.index, self.wall
        work = self._real._scratch, self._mirror.buffer("companions", groups, INT, 2)
        arguments = homes.mask, *given, self._groups(groups), *work, INT, INT
        return [homes.like([n]) for n in self._tape.call(companion, *arguments, may_fail=True)]

    def move(self, creatures: Any, cells: Any, *, claimed: bool = False) -> Any:
        cells, real = self._each(creatures, cells), self._real
        if not claimed:
            self._assume_own_replica(creatures, cells)
        groups = self._groups(self._mirror.engine.populations.values())
        grid = real._seen, real._under, real._counts, self.wall, groups
        self._relocate(creatures, cells, moved := self._enterable(cells), move, grid)
        self._outdate("_counts")
        return moved

    def stride(self, creatures: Any, directions: Any, limits: Any) -> Any:
        raise Untraceable("it strides through a crowd")

    def _groups(self, populations: Any) -> list[Any]:
        """Their number, and then for each its size's address, its cells and its kind."""
        sizes = self._mirror.sizes
        rows = [(sizes[one], column_of(one, "cell"), one.index) for one in populations]
        return [len(rows), *(value for row in rows for value in row)]


@Kernel
def move(
    size: Words,
    moved: Bytes,
    old: Words,
    new: Words,
    seen: Bytes,
    under: Bytes,
    counts: Ints,
    wall: int,
    groups: Words,
) -> int:
    """What `CrowdSpace._stamp` does after a move."""
    for row in range(size[0]):
        if moved[row]:
            seen[old[row]] = under[old[row]]
            counts[old[row]] -= 1
            counts[new[row]] += 1
    for group in range(1, 3 * groups[0], 3):
        cells = words_at(groups[group + 1])
        for row in range(words_at(groups[group])[0]):
            if 0 <= cells[row] < wall:
                seen[cells[row]] = groups[group + 2]
    return DONE


@Kernel
def companion(
    size: Words,
    mask: Bytes,
    homes: Words,
    selves: Words,
    draws: Doubles,
    own: int,
    wall: int,
    groups: Words,
    firsts: Ints,
    links: Words,
    kinds: Words,
    places: Words,
) -> int:
    """The twin of `CrowdSpace.companion`.

    Those on a cell are a chain in `links`: each has its row and kind, and then where the next is.
    """
    if not count_of(mask, size[0]):
        return DONE
    count = 0
    for linking in range(2):
        for group in range(3 * groups[0] - 2, 0, -3):
            cells = words_at(groups[group + 1])
            for row in range(words_at(groups[group])[0] - 1, -1, -1):
                if not 0 <= cells[row] < wall:
                    return PYTHON
                if linking:
                    links[count], links[count + 1] = (
                        256 * row + groups[group + 2],
                        firsts[cells[row]],
                    )
                firsts[cells[row]], count = count if linking else -1, count + 2 * linking
    for row in range(size[0]):
        if mask[row]:
            there, last = 1, firsts[homes[row]]
            while links[last + 1] >= 0 and there <= _THRONG:
                there, last = there + 1, links[last + 1]
            if there > _THRONG:
                return PYTHON
            drawn = firsts[homes[row]]
            for _ in range(int(draws[row] * (there - 1))):
                drawn = links[drawn + 1]
            other = links[last if links[drawn] == 256 * selves[row] + own else drawn]
            kinds[row] = other % 256 * (there > 1)
            places[row] = homes[row] + (other // 256 + 1) * (there > 1) * (wall + 1)
    return DONE
