"""Where a population's genomes are kept. A creature's row holds only the number of a slot."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from alifekit.core.primitives import loop, numpy_only, primitive
from alifekit.core.state.arrays import Array, object_array

SLOT = "genome:slot"  # The hidden column that says where a creature's genome is.
_SPARE = 16


class GenomeStore:
    """Genomes by slot, as Python objects. An encoding may have a subclass that keeps arrays.

    Its methods get the population's working copy of the genome as `encoding`.

    Attributes:
        shares: Whether founders who are given one genome can have one slot between them.
        keeps_notes: Whether expression leaves something for each genome that has to be saved.
        growing: The names of its arrays that compiled code may use, and that Python may replace.
    """

    growing: ClassVar[tuple[str, ...]] = ()

    def __init__(self, shares: bool, keeps_notes: bool = False) -> None:
        self.shares, self.keeps_notes = shares, keeps_notes
        self._values, self._notes = np.empty(0, object), np.empty(0, object)

    def __deepcopy__(self, memo: dict[int, Any]) -> "GenomeStore":
        """Genomes and genes are immutable, so a copy shares them."""
        twin = copy.copy(self)
        for name, value in vars(self).items():
            is_store = isinstance(value, GenomeStore)
            vars(twin)[name] = copy.deepcopy(value, memo) if is_store else copy.copy(value)
        return twin

    @property
    def signature(self) -> Any:
        """All that compiled code takes for constant in it."""
        return type(self), self.shares

    def leaves(self, encoding: Any) -> Iterator[tuple["GenomeStore", Any]]:
        """The stores that do its work, each with its encoding. By default that is itself."""
        yield self, encoding

    def resize(self, capacity: int) -> None:
        """Makes room for this many slots in all."""
        self._values, self._notes = (grown(x, capacity) for x in (self._values, self._notes))

    def fits(self, genomes: Sequence[Any]) -> bool:
        """Whether it can hold these genomes, and their children with the others'."""
        return True

    def put(self, slots: Array, genomes: Sequence[Any]) -> None:
        """Stores one genome in each slot."""
        self._values[slots] = object_array(genomes)

    def get(self, slots: Array) -> Array:
        """The genomes in some slots, as an array of objects."""
        return self._values.take(slots)

    def put_notes(self, slots: Array, notes: Sequence[Any]) -> None:
        """Stores what expression has found for the genomes in some slots."""
        self._notes[slots] = object_array(notes)

    def get_notes(self, slots: Array) -> Array:
        """The reverse of `put_notes`."""
        return self._notes.take(slots)

    def breed(self, encoding: Any, children: Array, sources: Array, parents: Array) -> None:
        """Fills the children's slots from the slots `sources`, `(2, n)`, where -1 is none.

        A child without `parents` is a founder, and gets its first source as it is.
        """
        numpy_only("its genomes are Python objects")
        rows = zip(children.tolist(), *sources.tolist(), parents[0].tolist(), strict=True)
        if bred := [row for row in rows if row[3] >= 0]:
            values = self._values
            firsts, seconds = (
                [values[row[k]] if row[k] >= 0 else None for row in bred] for k in (1, 2)
            )
            for row, child in zip(bred, self._offspring(encoding, firsts, seconds), strict=True):
                values[row[0]] = child
        if len(bred) < len(children):
            self._found(encoding, children, sources, parents)

    def chores(self) -> list[str]:
        """The names of its methods that must follow `breed`, with the same arguments."""
        return []

    def express(self, encoding: Any, slots: Array, newborn: Any) -> None:
        """Builds the newborn from the genomes in some slots."""
        numpy_only("its genomes are Python objects")
        encoding.express(self.get(slots).tolist(), newborn)

    def _found(self, encoding: Any, children: Array, sources: Array, parents: Array) -> None:
        if len(new := ((parents[0] < 0) & (sources[0] >= 0)).nonzero()[0]):
            self.put(
                children[new], encoding.drawn(self.get(sources[0, new]).tolist(), encoding.rng)
            )

    def _offspring(self, encoding: Any, firsts: list[Any], seconds: list[Any]) -> list[Any]:
        """One child for each pair, in which the second may be None."""
        children = [*firsts]
        for mated in (True, False):
            if rows := [n for n, one in enumerate(seconds) if (one is not None) == mated]:
                sides = [firsts[n] for n in rows], [seconds[n] for n in rows] if mated else None
                for row, child in zip(rows, encoding.offspring(*sides, encoding.rng), strict=True):
                    children[row] = child
        return children


def grown(array: Array, length: int) -> Array:
    """A longer array that begins with the same entries. The rest are zero, or None."""
    new = (np.empty if array.dtype.hasobject else np.zeros)((length, *array.shape[1:]), array.dtype)
    new[: len(array)] = array
    return new


@loop(results={"slots": int}, borrows=("used", "counts"), checked=False)
def _take_slots(
    given: Array, roots: tuple[Array, ...], used: Array, counts: Array, slots: Array
) -> bool:
    """It leaves `used` and `counts` changed, which harms nothing if its task falls back later."""
    wanted = 0
    for one in range(len(given)):
        wanted += given[one] < 0
    if counts[1] < wanted:
        used[counts[2] :] = False
        for root in roots:
            for slot in root:
                used[max(slot, 0)] = True
        free = 0
        for slot in range(len(used)):
            free += not used[slot]
        if free < wanted + len(used) // 16:
            return True
        counts[0], counts[1] = 0, free
    for one in range(len(given)):
        slots[one] = given[one]
        if given[one] < 0:
            while used[counts[0]]:
                counts[0] += 1
            slots[one], used[counts[0]] = counts[0], True
    counts[1] -= wanted
    return False


class Genomes:
    """One population's store, and which of its slots are in use. The founders have the first.

    A slot is never given back. When too few are left, all are freed that nothing refers to.
    """

    growing = ("_used", "_counts")

    def __init__(self, store: GenomeStore, founders: Sequence[Any]) -> None:
        self.store, self._founders = store, founders
        self._used = np.arange((count := len(founders)) + _SPARE) < count
        self._counts = np.array([0, _SPARE, count])  # The last slot taken, the free, the founders.
        store.resize(len(self._used))
        store.put(np.arange(count), founders)

    def is_for(self, founders: Sequence[Any]) -> bool:
        """Whether it was made for these very founders."""
        return founders is self._founders

    @primitive(lambda self, given, roots: _take_slots(given, roots, self._used, self._counts))
    def take(self, given: Array, roots: tuple[Array, ...]) -> Array:
        """Some slots, with a free one for each -1. `roots` hold all that are still needed."""
        slots, counts = np.array(given), self._counts
        if not (wanted := len(places := (slots < 0).nonzero()[0])):
            return slots
        if counts[1] < wanted:
            self._used[counts[2] :] = False
            for root in roots:
                self._used[np.maximum(root, 0)] = True
            needed = int(np.count_nonzero(self._used)) + wanted
            if needed + len(self._used) // 16 > len(self._used):
                self._used = grown(self._used, needed + needed // 8 + _SPARE)
                self.store.resize(len(self._used))
            counts[:2] = 0, len(self._used) - np.count_nonzero(self._used)
        slots[places] = taken = (~self._used[counts[0] :]).nonzero()[0][:wanted] + counts[0]
        self._used[taken], counts[:2] = True, (taken[-1], counts[1] - wanted)
        return slots

    def house(
        self, genomes: Sequence[Any], roots: tuple[Array, ...], encoding: Any = None
    ) -> Array:
        """Stores some genomes and returns their slots. With an `encoding`, they are `drawn`."""
        if self.store.shares:
            known = {id(genome): slot for slot, genome in enumerate(self._founders)}
            slots = np.fromiter((known.get(id(one), -1) for one in genomes), np.int64, len(genomes))
        else:
            slots = np.full(len(genomes), -1)
        new, slots = (slots < 0).nonzero()[0], self.take(slots, roots)
        for start in range(0, len(new), 256):  # A drawn genome may be large until it is stored.
            some = [genomes[row] for row in new[start : start + 256].tolist()]
            some = some if encoding is None else encoding.drawn(some, encoding.rng)
            self.store.put(slots[new[start : start + 256]], some)
        return slots
