"""The exact kinship of every two living creatures, kept up from birth to birth."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from alifekit.core.errors import StateError
from alifekit.core.primitives import loop, primitive
from alifekit.core.state.arrays import Array

MAX_BYTES = 4 * 2**30
_FREE, _DEAD = -1, -2  # A slot that is free, and less its id, one whose creature has died.


def _scan(ids: Array, one: int, other: int) -> int:
    for slot in range(len(ids)):
        if ids[slot] == one or ids[slot] == other:
            return slot
    return -1


@primitive(_scan)
def _find(ids: Array, one: int, other: int) -> int:
    """The first slot that holds either of two numbers."""
    return int(((ids == one) | (ids == other)).argmax())


def _blend_each(apart: Array, slot: int, first: int, second: int) -> None:
    for other in range(len(apart)):
        mean = (apart[first, other] + apart[second, other]) * np.float32(0.5)
        apart[slot, other] = 1 if first < 0 else mean
    for other in range(len(apart)):
        apart[other, slot] = apart[slot, other]


@primitive(_blend_each)
def _blend(apart: Array, slot: int, first: int, second: int) -> None:
    """Makes a slot's row and column the mean of two others or, for a founder, all 1."""
    apart[slot] = apart[:, slot] = 1 if first < 0 else (apart[first] + apart[second]) * 0.5


def _free_each(ids: Array) -> None:
    for replica in range(len(ids)):
        for slot in range(ids.shape[1]):
            ids[replica, slot] = max(ids[replica, slot], _FREE)


@primitive(_free_each)
def _free_dead(ids: Array) -> None:
    np.maximum(ids, _FREE, out=ids)


@loop(changes=("ids", "tables"), checked=False)
def _enter(children: Array, replicas: Array, parents: Array, ids: Array, tables: Array) -> None:
    for one in range(len(children)):
        own = ids[replicas[one]]
        apart = tables[replicas[one]]
        mother = parents[0, one]
        father = parents[1, one]
        first = -1 if mother < 0 else _find(own, mother, _DEAD - mother)
        second = first if father < 0 else _find(own, father, _DEAD - father)
        # A copy is as inbred as its parent.
        itself = (
            0.5 if mother < 0 else np.float64(apart[first, second]) * (1 if father < 0 else 0.5)
        )
        slot = _find(own, _FREE, _FREE)
        _blend(apart, slot, first, second)
        apart[slot, slot], own[slot] = itself, children[one]
    _free_dead(ids)


@loop(changes="ids", checked=False)
def _bury(dead: Array, replicas: Array, ids: Array) -> None:
    for one in range(len(dead)):
        ids[replicas[one], _find(ids[replicas[one]], dead[one], dead[one])] = _DEAD - dead[one]


@loop(work={"wanted": (int, lambda replicas, ids, count: count)}, checked=False)
def _check_room(replicas: Array, ids: Array, count: int, wanted: Array) -> bool:
    short = False
    for replica in replicas:
        wanted[replica] += 1
    for replica in replicas:
        for slot in range(ids.shape[1] if wanted[replica] else 0):
            wanted[replica] -= ids[replica, slot] == _FREE
        short, wanted[replica] = short or wanted[replica] > 0, 0
    return short


@loop(results={"found": float}, checked=False)
def _look_up(
    ours: Array, theirs: Array, replicas: Array, ids: Array, tables: Array, found: Array
) -> bool:
    for one in range(len(ours)):
        own = ids[replicas[one]]
        first, second = _scan(own, ours[one], ours[one]), _scan(own, theirs[one], theirs[one])
        if min(first, second) < 0:
            return True
        found[one] = 1 - np.float64(tables[replicas[one], first, second])
    return False


class Pedigree:
    """A child's kinship to anyone is the mean of its parents', so the dead can be forgotten.

    Each replica has a square table, and each creature a slot in it. The table holds one less the
    kinship, which stays precise in float32 however inbred a population gets. The dead keep their
    slots until the next births, since they may be parents.
    """

    growing = ("_ids", "_apart")

    def __init__(self, replicas: int) -> None:
        self._replicas, self._ids = replicas, np.zeros((replicas, 0), np.int64)
        self._apart = np.zeros((replicas, 0, 0), np.float32)

    def add(self, ids: Array, replicas: Array, parents: Array) -> None:
        """Notes the births of all who have been conceived."""
        self._make_room(replicas)
        _enter(ids, replicas, parents, self._ids, self._apart)

    def bury(self, ids: Array, replicas: Array) -> None:
        """Notes some deaths."""
        _bury(ids, replicas, self._ids)

    @primitive(lambda self, *given: _look_up(*given, self._ids, self._apart))
    def kinship(self, ids: Array, others: Array, replicas: Array) -> Array:
        """That of some creatures, in their `replicas`, with others. The arrays broadcast."""
        known = np.where(self._ids <= _DEAD, _DEAD - self._ids, self._ids).ravel()
        order, size = known.argsort(), self._ids.shape[1]
        ours, theirs = (
            order.take(known.searchsorted(x, sorter=order), mode="clip") for x in (ids, others)
        )
        if (known[ours] != ids).any() or (known[theirs] != others).any():
            raise StateError("A pedigree knows only the living.")
        found = np.subtract(1, self._apart[replicas, ours % size, theirs % size], dtype=float)
        return np.where(theirs // size == replicas, found, 0)

    def state(self) -> dict[str, Any]:
        tables = zip(self._ids, self._apart, strict=True)
        return {str(n): {"ids": ids, "apart": apart} for n, (ids, apart) in enumerate(tables)}

    @classmethod
    def restore(cls, state: Mapping[str, Any], living: Array) -> Self:
        self = cls(len(state))
        self._grow(max(len(saved["ids"]) for saved in state.values()))
        for replica in range(len(state)):
            size = len((saved := state[str(replica)])["ids"])
            self._ids[replica, :size] = saved["ids"]
            self._apart[replica, :size, :size] = saved["apart"]
        self._ids[(self._ids >= 0) & ~np.isin(self._ids, living)] = _FREE
        return self

    @primitive(lambda self, replicas: _check_room(replicas, self._ids, self._replicas))
    def _make_room(self, replicas: Array) -> None:
        used = np.count_nonzero(self._ids != _FREE, axis=1)
        if (
            most := int((used + np.bincount(replicas, None, self._replicas)).max())
        ) > self._ids.shape[1]:
            if 4 * self._replicas * (size := most + most // 5 + 8) ** 2 > MAX_BYTES:
                raise StateError(
                    f"A pedigree of about {most:,} living creatures in a replica would pass the "
                    f"limit of {MAX_BYTES // 2**30} GiB for all replicas."
                )
            self._grow(size)

    def _grow(self, size: int) -> None:
        more = 0, size - self._ids.shape[1]
        self._ids = np.pad(self._ids, ((0, 0), more), constant_values=_FREE)
        self._apart = np.pad(self._apart, ((0, 0), more, more))
