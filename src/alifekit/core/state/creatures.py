"""A batch of creatures."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from alifekit.core.registry import check_name
from alifekit.core.state.arrays import Array, Named, object_array
from alifekit.core.state.batch import Batch
from alifekit.core.state.individual import Individual


class Creatures(Batch):
    """A batch of creatures. Its columns include `id`, `age`, `action` and each drive."""

    __slots__ = ()
    _kind: Any

    @property
    def dying(self) -> Array:
        """Whether each has been killed and will leave at this tick's deaths, `(n,)`."""
        dying: Array = self.fate != 0
        dying.setflags(write=False)
        return dying

    @property
    def cause(self) -> Array:
        """Each one's cause of death as text, `(n,)`; empty for the living."""
        return object_array(self._kind._causes).take(np.asarray(self.fate))

    @property
    def genome(self) -> Array:
        """Each one's genome, `(n,)`, or None for those that have none."""
        (genomes := self._kind.genomes_at(self.rows)).setflags(write=False)
        return genomes  # type: ignore[no-any-return]

    @property
    def traits(self) -> Mapping[str, Array]:
        """The values that trait genes give, by path, as in `creatures.traits["q.rate"]`."""
        paths = self._kind.trait_rules
        return Named("trait", {path: getattr(self, f"trait:{path}") for path in paths})

    def kill(self, cause: str = "killed") -> None:
        """Kills the creatures. They finish the tick, and the first cause given stands."""
        self._kind._kill(self.rows, check_name(cause, "cause of death"))
        self._kind._engine.changed()

    def individuals(self) -> list[Individual]:
        """A handle on each creature, which stays valid when rows move."""
        pairs = zip(self.id.tolist(), self.rows.tolist(), strict=True)
        return [Individual(self._kind, identity, row) for identity, row in pairs]
