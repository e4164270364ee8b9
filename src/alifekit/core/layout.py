"""What a body publishes, which is all that a brain may know of it."""

from collections.abc import Mapping
from typing import TypeAlias

import attrs

from alifekit.core.parameters import as_names, native

ACTION = "Action"


@attrs.frozen
class Choice:
    """An output head that picks one of several named options."""

    name: str
    options: tuple[str, ...] = attrs.field(converter=as_names)

    @property
    def labels(self) -> tuple[str, ...]:
        """The names of the neurons that drive this head."""
        return self.options

    @property
    def column(self) -> str:
        """The creatures' column that holds the index chosen."""
        return self.name.lower()


@attrs.frozen
class Number:
    """An output head that gives one number, which is clipped to its range."""

    name: str
    low: float = attrs.field(default=0.0, converter=native)
    high: float = attrs.field(default=1.0, converter=native)

    @property
    def labels(self) -> tuple[str, ...]:
        """The name of the one neuron that drives this head."""
        return (self.column,)

    @property
    def column(self) -> str:
        """The creatures' column that holds the number."""
        return self.name.lower()


Head: TypeAlias = Choice | Number


@attrs.frozen
class Layout:
    """The names and sizes that plugins build on.

    Attributes:
        kinds: Every kind in the world. A kind's number is its position here.
        inputs: Each sense's name, and the names of its values.
        heads: The output heads by name. `"Action"` chooses among several actions.
        reward_scale: The size of a good reward. Learners divide by it.
    """

    kinds: tuple[str, ...]
    inputs: Mapping[str, tuple[str, ...]] = attrs.field(factory=dict)
    heads: Mapping[str, Head] = attrs.field(factory=dict)
    reward_scale: float = 1.0
