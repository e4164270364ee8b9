"""The base of learners that change a network's weights."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import attrs
import numpy as np

from alifekit.core.interfaces import Learner
from alifekit.core.parameters import as_names
from alifekit.neurons.wiring import Connection

if TYPE_CHECKING:
    from alifekit.brains.networks.network import NetworkBrain  # noqa: F401


def _names(names: str | Iterable[str] | None) -> tuple[str, ...] | None:
    return None if names is None else as_names(names)


@attrs.frozen(slots=False)
class SynapticLearner(Learner["NetworkBrain"]):
    """A learner that trains some of a network's connections.

    Args:
        connections: Those to train, as `["Vision->Echo"]`. By default, every plastic one that it
            `can_train` and that no other learner names.

    Attributes:
        shares: Whether it works beside the others, and neither yields nor takes a connection.
    """

    needs: ClassVar[frozenset[str]] = frozenset({"synapses"})
    shares: ClassVar[bool] = False

    connections: tuple[str, ...] | None = attrs.field(default=None, converter=_names, kw_only=True)

    def can_train(self, connection: Connection) -> bool:
        """Whether the rule applies to a connection."""
        return True

    @cached_property
    def trained(self) -> list[Connection]:
        """The connections that it trains."""
        links = self._named()
        if self.connections is None:
            taken = [
                link
                for other in self.colleagues
                if isinstance(other, SynapticLearner) and not (self.shares or other.shares)
                for link in other._named()
            ]
            links = [link for link in self.brain.wiring.connections if link not in taken]
        return [link for link in links if link.plastic and self.can_train(link)]

    @property
    def synapses(self) -> list[str]:
        """The names of all the synapses that it trains, for a trait with `per="synapses"`."""
        return ["->".join(ends) for link in self.trained for ends in link.pairs()]

    def for_synapses(self, connection: Connection, value: Any) -> Any:
        """Such a trait's value in a form that broadcasts against one connection's weights."""
        if np.ndim(value) < 2:
            return value
        before = self.trained[: self.trained.index(connection)]
        first = sum(math.prod(link.shape) for link in before)
        own = value[first : first + math.prod(connection.shape)]
        return own.reshape(*connection.shape, value.shape[-1])

    def objection(self) -> str | None:
        for link in self._named():
            if all(other.name != link.name for other in self.trained):
                reason = "is not plastic" if not link.plastic else "is not one that it can train"
                return f"{link.name} {reason}"
        return None if self.trained else "no plastic connection is left for it"

    def _named(self) -> list[Connection]:
        names = dict.fromkeys(self.connections or ())
        return [link for name in names for link in self.brain.wiring.named(name)]
