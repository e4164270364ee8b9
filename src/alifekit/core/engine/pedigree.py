"""The exact kinship of every two living creatures, kept up from birth to birth."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from alifekit.core.errors import StateError
from alifekit.core.state.arrays import Array

MAX_BYTES = 4 * 2**30


class Pedigree:
    """A child's kinship to anyone is the mean of its parents', so the dead can be forgotten.

    Each replica has a square table, and each creature a slot in it. The table holds one less the
    kinship, which stays precise in float32 however inbred a population gets.
    """

    def __init__(self, replicas: int) -> None:
        self._ids = [np.zeros(0, np.int64)] * replicas  # Who has each slot, or -1.
        self._apart = [np.zeros((0, 0), np.float32)] * replicas
        self._slots: dict[int, int] = {}

    def add(self, ids: Array, replicas: Array, parents: Array | int, needed: Sequence[Any]) -> None:
        """Notes some births. `needed` are arrays of all the ids that may still be asked about."""
        counts = zip(*(x.tolist() for x in np.unique(replicas, return_counts=True)), strict=True)
        if full := {k: n for k, n in counts if n > np.count_nonzero(self._ids[k] < 0)}:
            kept = np.sort(np.concatenate([np.ravel(one) for one in needed]))
            self._grow({k: self._size_for(k, count, kept) for k, count in full.items()})
        mothers, fathers = np.broadcast_to(parents, (2, len(ids))).tolist()
        births = zip(ids.tolist(), replicas.tolist(), mothers, fathers, strict=True)
        for child, replica, mother, father in births:
            apart, slot = self._apart[replica], int(self._ids[replica].argmin())
            row: Any
            if mother < 0:
                row, own = 1, 0.5
            elif father < 0:  # A copy.
                row = apart[first := self._slots[mother]].copy()
                own = row[first]
            else:
                first, second = self._slots[mother], self._slots[father]
                row, own = (apart[first] + apart[second]) * 0.5, apart[first, second] * 0.5
            apart[slot] = apart[:, slot] = row
            apart[slot, slot] = own
            self._ids[replica][slot], self._slots[child] = child, slot

    def kinship(self, replica: int, ids: Array, others: Array) -> Array:
        """That of living creatures of one replica. The two arrays of ids broadcast."""
        slots = [
            np.reshape([*map(self._slots.__getitem__, side.ravel().tolist())], side.shape)
            for side in (ids, others)
        ]
        found: Array = np.subtract(1, self._apart[replica][tuple(slots)], dtype=float)
        return found

    def state(self) -> dict[str, Any]:
        tables = zip(self._ids, self._apart, strict=True)
        return {str(n): {"ids": ids, "apart": apart} for n, (ids, apart) in enumerate(tables)}

    @classmethod
    def restore(cls, state: Mapping[str, Any]) -> Self:
        self = cls(len(state))
        for replica in range(len(state)):
            saved = state[str(replica)]
            self._ids[replica], self._apart[replica] = saved["ids"], saved["apart"]
            self._slots |= {one: n for n, one in enumerate(saved["ids"].tolist()) if one >= 0}
        return self

    def _size_for(self, replica: int, count: int, needed: Array) -> int:
        """Frees the slots of the dead, and asks for more unless that leaves a tenth to spare."""
        ids = self._ids[replica]
        gone = (ids >= 0) & (needed.take(needed.searchsorted(ids), mode="clip") != ids)
        for identity in ids[gone].tolist():
            del self._slots[identity]
        ids[gone] = -1
        used = int(np.count_nonzero(ids >= 0)) + count
        return used + used // 5 + 8 if used + used // 10 > len(ids) else len(ids)

    def _grow(self, sizes: Mapping[int, int]) -> None:
        if 4 * sum(sizes.get(n, len(ids)) ** 2 for n, ids in enumerate(self._ids)) > MAX_BYTES:
            raise StateError(
                f"A pedigree of about {max(sizes.values()) * 5 // 6:,} living creatures in a "
                f"replica would pass the limit of {MAX_BYTES // 2**30} GiB for all replicas."
            )
        for replica, size in sizes.items():
            if more := size - len(self._ids[replica]):
                self._ids[replica] = np.pad(self._ids[replica], (0, more), constant_values=-1)
                self._apart[replica] = np.pad(self._apart[replica], (0, more))
