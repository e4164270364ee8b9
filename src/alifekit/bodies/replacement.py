"""The life cycle that keeps a population at one size."""

import attrs

from alifekit.core.body import LifeCycle
from alifekit.core.population import Creatures
from alifekit.core.registry import register


@register("replace")
@attrs.frozen
class Replace(LifeCycle):
    """Each death brings a newborn with a founder's genome, at a random place in that replica."""

    def died(self, creatures: Creatures) -> None:
        self.population.add_founders(creatures.replica)
