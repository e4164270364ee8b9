"""Where chemicals come from outside a body: what is eaten, and who is near."""

from collections.abc import Mapping

import attrs
import numpy as np

from alifekit.core.errors import UnknownNameError, unknown
from alifekit.core.interfaces import ObjectType, Process, parameter, register
from alifekit.core.parameters import Rule
from alifekit.core.state import Column, Event
from alifekit.core.world import World


def _doses(given: Mapping[str, float]) -> tuple[tuple[str, float], ...]:
    for name, dose in (doses := dict(given)).items():
        Rule(float, 0, 1).check(f"The dose of {name}", dose)
    return tuple((name, float(dose)) for name, dose in doses.items())


@register("edible")
@attrs.frozen
class Edible(ObjectType):
    """Gives chemicals to whoever eats it, and then grows again elsewhere.

    Args:
        gives: How much of each, as `{"starch": 0.2}`.
        regrowth: The ticks until it reappears.
    """

    gives: tuple[tuple[str, float], ...] = attrs.field(default=(), converter=_doses)
    regrowth: int = parameter(0, "ticks until it reappears", low=0)

    def check(self) -> None:
        for eaters in (one for one in self.world.populations.values() if "eat" in one.actions):
            for name, _ in self.gives:
                if name not in eaters.columns:
                    raise UnknownNameError(unknown(f"{eaters.name} chemical", name, eaters.columns))

    def on_eat(self, event: Event) -> None:
        for name, dose in self.gives:
            setattr(event.actors, name, getattr(event.actors, name) + dose)
        event.targets.respawn(after=self.regrowth)


@register("contagion")
@attrs.frozen
class Contagion(Process):
    """Passes a chemical from those who have much of it to their neighbours.

    The germ's growth, its harm and the immunity to it are the hosts' own reactions. The column
    `passed` counts the doses that neighbours have given.

    Args:
        population: The hosts.
        chemical: The germ.
    """

    population: str
    chemical: str
    threshold: float = parameter(0.1, "the level from which a host is contagious", low=0, high=1)
    chance: float = parameter(0.5, "that such a host infects each neighbour", low=0, high=1)
    dose: float = parameter(0.02, "what a neighbour then gains", low=0, high=1)
    reach: int = parameter(2, "how many steps away neighbours are", low=0, high=10)
    spontaneous: float = parameter(0.0, "the chance of a dose from nobody", low=0, high=1)
    every: int = parameter(10, "the ticks between these chances", low=1)
    passed = Column(0)

    def check(self) -> None:
        if self.chemical not in (columns := self.world.populations[self.population].columns):
            raise UnknownNameError(unknown(f"{self.population} chemical", self.chemical, columns))

    def run(self, world: World) -> None:
        hosts = world.populations[self.population].members
        level = getattr(hosts, self.chemical)
        caught = self.rng.random(len(hosts)) < self.spontaneous
        near = world.space.neighbours(hosts, self.reach, hosts[level >= self.threshold])
        passed = near.sum(self.rng.random(len(near)) < self.chance)
        np.add.at(self.stored("passed"), np.array(hosts.replica), passed)
        setattr(hosts, self.chemical, np.minimum(level + self.dose * (passed + caught), 1))
