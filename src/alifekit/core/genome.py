"""The `Genome` interface."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from alifekit.core.plain import to_plain
from alifekit.core.plugin import Plugin

if TYPE_CHECKING:
    from alifekit.core.mind import Brain
    from alifekit.core.population import Creatures


class Genome(Plugin, ABC):
    """What is inherited: an immutable value, expressed at birth.

    The methods work on all the genomes of a batch at once. The world mounts the first founder's
    genome, so `self.rng`, `self.layout` and `columns` work as in any plugin, but `self` stands for
    the encoding there and not for any one individual.
    """

    interface: ClassVar[str] = "genome"

    @classmethod
    @abstractmethod
    def design(cls, founders: Sequence[Self], brain: "Brain | None") -> "Brain":
        """Returns the one brain plugin that can express all founders and their descendants.

        Args:
            founders: The population's first genomes.
            brain: The brain that the user gave, if any, to be completed or kept.
        """

    @abstractmethod
    def express(self, genomes: Sequence[Self], newborn: "Creatures") -> None:
        """Hook: builds the newborn from their genomes, one each, before any `born` hook."""

    @property
    def brain(self) -> Any:
        """The population's brain, inside `express`."""
        population: Any = self.mount.kind
        return population.anatomy.brain

    @cached_property
    def digest(self) -> bytes:
        """A hash of the contents, equal for equal genomes in any process."""
        return hashlib.sha256(json.dumps(to_plain(self), sort_keys=True).encode()).digest()
