"""What hooks get: an `Event` for an action, and an `Experience` for a learner."""

from collections.abc import Mapping
from typing import Any, Generic

import numpy as np
from typing_extensions import TypeVar

from alifekit.core.errors import BatchError
from alifekit.core.state.arrays import Array
from alifekit.core.state.batch import Batch
from alifekit.core.state.creatures import Creatures
from alifekit.core.state.each import Aligned

Targets = TypeVar("Targets", bound=Batch, default=Batch)


class Event(Aligned, Generic[Targets]):
    """Everyone who did one action to one kind in this tick. All of it is aligned row by row.

    In an annotation, `ak.Event[ak.Objects]` or `ak.Event[ak.Creatures]` says what the targets are.

    Attributes:
        action: The action's name.
        actors: The creatures that acted.
        places: Where the targets are, `(n,)`: cell numbers in a world of cells.
    """

    __slots__ = ("_targets", "action", "actors", "places")

    def __init__(
        self, action: str, actors: Creatures, targets: Targets | None, places: Array
    ) -> None:
        self.action = action
        self.actors = actors
        self.places = places
        self._targets = targets

    @property
    def targets(self) -> Targets:
        """What each actor acted on. A target that is not exclusive may appear several times."""
        if self._targets is None:
            raise BatchError(
                f"This {self.action!r} event has no targets: the action is blind, or was aimed at "
                "the ground or a wall."
            )
        return self._targets

    @property
    def rng(self) -> np.random.Generator:
        """The actors' stream of random numbers."""
        return self.actors.rng

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, key: Any) -> "Event[Targets]":
        """Selects rows by a boolean mask, indices or a slice."""
        key = key if isinstance(key, slice) else np.atleast_1d(key)
        targets = None if self._targets is None else self._targets[key]
        return Event(self.action, self.actors[key], targets, self.places[key])

    def fail(self) -> None:
        """Makes these actions count as failed, as in `event[too_weak].fail()`."""
        self.actors.success = False


class Experience(Aligned):
    """What happened to every creature in this tick, the fatal step included.

    Attributes:
        creatures: The creatures, with the learner's own columns.
        inputs: What each sense gave, as `(labels, n)`, before the action.
    """

    __slots__ = ("_later", "_rows", "creatures", "inputs")

    def __init__(
        self, creatures: Creatures, inputs: Mapping[str, Array], _later: Any = None
    ) -> None:
        self.creatures = creatures
        self.inputs = inputs
        self._later = {} if _later is None else _later  # Holds `next_inputs`, once asked for.
        self._rows: Any = slice(None)

    @property
    def action(self) -> Any:
        """The index of the action really taken, `(n,)`."""
        return self.creatures.action

    @property
    def success(self) -> Any:
        """Whether it worked, `(n,)`."""
        return self.creatures.success

    @property
    def reward(self) -> Any:
        """The reward, `(n,)`, in the drives' units. `layout.reward_scale` is a good one."""
        return self.creatures.reward

    @property
    def terminal(self) -> Array:
        """Whether this was the creature's last tick, `(n,)`."""
        return self.creatures.dying

    @property
    def anyone_dying(self) -> bool:
        """Whether anyone in the population is `terminal`. It costs nothing to ask."""
        return bool(self.creatures._kind.anyone_dying)

    @property
    def next_inputs(self) -> Mapping[str, Array]:
        """What the senses give after everyone's action, before any deaths, births or regrowth."""
        if any(name not in self._later for name in self.inputs):
            self._later.update(self.creatures._kind.sense())
        return {name: self._later[name][:, self._rows] for name in self.inputs}

    def __len__(self) -> int:
        return len(self.creatures)

    def __getitem__(self, key: Any) -> "Experience":
        key = key if isinstance(key, slice) else np.atleast_1d(key)
        inputs = {name: values[:, key] for name, values in self.inputs.items()}
        part = Experience(self.creatures[key], inputs, self._later)
        part._rows = part.creatures.rows
        return part
