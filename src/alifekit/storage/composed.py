"""A scenario that is put together from plugins."""

from collections.abc import Mapping
from typing import Any, Self

import attrs

from alifekit.core.errors import SetupError
from alifekit.core.founding import transplant
from alifekit.core.mind import Brain
from alifekit.core.parameters import fields, parameter
from alifekit.core.registry import register
from alifekit.core.saved import SavedBrain
from alifekit.core.scenario import Scenario
from alifekit.core.world import World
from alifekit.genetics.strands import StrandGenome
from alifekit.storage.codec import make, plugin_class

Entry = tuple[Any, Mapping[str, Any]]


@register("composed")
@attrs.frozen(kw_only=True)
class Composed(Scenario):
    """A world put together from plugins, as a TOML file describes it.

    Args:
        base: A scenario to start from. Its parameters can be changed through this one.
        geometry: Or else, an empty world's registered name and parameters.
        objects: Pairs of an object type and the arguments of `scatter`.
        populations: Pairs of a creature and the arguments of `populate`, or `genes` to add.
        processes: Pairs of a process and the arguments of `add_process`.
        brain: A kind of mind to replace that of every population.
    """

    base: Scenario | None = None
    geometry: tuple[str, Mapping[str, Any]] | None = None
    objects: tuple[Entry, ...] = ()
    populations: tuple[Entry, ...] = ()
    processes: tuple[Entry, ...] = ()
    brain: Brain | SavedBrain | None = None
    replicas: int = parameter(1, "independent copies that step together", low=1)

    def __attrs_post_init__(self) -> None:
        if (self.base is None) == (self.geometry is None):
            raise SetupError("Give a scenario to start from or a [world] table, but not both.")

    def make(self, seed: int | None) -> World:
        if self.base is not None:
            world = self.base.make(seed)
        else:
            assert self.geometry is not None
            name, options = self.geometry
            fixed = {"seed": seed, "replicas": self.replicas}
            world = make(plugin_class(name, World), {**options, **fixed})
        for plugin, options in self.objects:
            world.scatter(plugin, **options)
        for creature, options in self.populations:
            options = dict(options)
            if genes := options.pop("genes", ()):
                genome = options.get("genome") or creature.default_genome() or StrandGenome()
                options["genome"] = genome.with_genes(*genes)
            world.populate(creature, **options)
        for process, options in self.processes:
            world.add_process(process, **options)
        if self.brain is not None:
            for population in world.populations.values():
                transplant(population, self.brain)
        return world

    @property
    def ticks(self) -> int:  # type: ignore[override]
        return (self.base or Scenario).ticks

    @property
    def evolution(self) -> Mapping[str, Any]:  # type: ignore[override]
        return (self.base or Scenario).evolution

    def settable(self) -> Mapping[str, "attrs.Attribute[Any]"]:
        return self.base.settable() if self.base else {"replicas": fields(Composed)["replicas"]}

    def with_parameters(self, **values: Any) -> Self:
        if self.base is None:
            return super().with_parameters(**values)
        return attrs.evolve(self, base=self.base.with_parameters(**values))

    def for_trials(self, replicas: int) -> Self:
        if self.base is None:
            return super().for_trials(replicas)
        return attrs.evolve(self, base=self.base.for_trials(replicas))

    def measures(self, world: World) -> Any:
        return self.base.measures(world) if self.base else {}

    def fitness(self, creatures: Any) -> Any:
        return self.base.fitness(creatures) if self.base else super().fitness(creatures)
