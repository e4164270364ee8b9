"""Life cycles without mating."""

import attrs

from alifekit.core.interfaces import LifeCycle, register, trait
from alifekit.core.state import Creatures, rows_where


@register("replace")
@attrs.frozen
class Replace(LifeCycle):
    """Each death brings a newborn with a founder's genome, at a random place in that replica.

    If the population was placed in regions, it is in the region of the death.
    """

    def died(self, creatures: Creatures) -> None:
        self.population.add_founders(self.world.space.homes(self.population, creatures.rows))


@register("old-age")
@attrs.frozen
class OldAge(LifeCycle):
    """Creatures die at an age, and breed only by their own actions."""

    max_age: float = trait(1000, "the age at which a creature dies", low=1)

    def cull(self, creatures: Creatures) -> None:
        if (old := rows_where(creatures.age >= self.max_age)) is not None:
            creatures[old].kill("old age")
