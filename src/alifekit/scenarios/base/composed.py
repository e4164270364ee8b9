"""A scenario that is put together from plugins."""

from collections.abc import Mapping
from typing import Any, Self

import attrs

from alifekit.core.engine import replace_brain
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Brain, Learner, Plugin, SavedBrain, parameter, register
from alifekit.core.parameters import Rule, fields
from alifekit.core.registry import plugins
from alifekit.core.world import World
from alifekit.genetics.strands.genome import StrandGenome
from alifekit.io.codec import make, plugin_class
from alifekit.scenarios.base.relevance import describing
from alifekit.scenarios.base.scenario import Scenario
from alifekit.worlds.cellspace import CellSpace

Entry = tuple[Any, Mapping[str, Any]]


@register("composed")
@attrs.frozen(kw_only=True)
class Composed(Scenario):
    """A world put together from plugins, as a TOML file describes it.

    Args:
        base: A scenario to start from. Its parameters can be changed through this one.
        geometry: Or else, an empty world's registered name and parameters.
        objects: Pairs of an object type and the arguments of `scatter`.
        populations: Pairs of a creature and the arguments of `populate`, or `genes` to add,
            with their `places`.
        processes: Pairs of a process and the arguments of `add_process`.
        regions: Pairs of a name and the rows of a map, with `#` for the region's cells.
        fields: Pairs of a name and the rows of a table of numbers.
        brain: A kind of mind to replace that of every population.
        learner: How that mind learns. It stands in for any `learner` parameter of the base.
    """

    base: Scenario | None = None
    geometry: tuple[str, Mapping[str, Any]] | None = None
    regions: tuple[tuple[str, tuple[str, ...]], ...] = attrs.field(default=(), kw_only=True)
    fields: tuple[tuple[str, tuple[tuple[float, ...], ...]], ...] = ()
    objects: tuple[Entry, ...] = ()
    populations: tuple[Entry, ...] = ()
    processes: tuple[Entry, ...] = ()
    brain: Brain | SavedBrain | None = None
    replicas: int = parameter(1, "independent copies that step together", low=1)
    learner: str = parameter(
        "default", "default, none, or registered learners joined by +", part="learner"
    )

    @classmethod
    def around(cls, base: Scenario, brain: Brain | SavedBrain) -> Self:
        """Wraps a scenario to give it another brain. A learner chosen for the base is kept."""
        chosen, field = base.settings().get("learner"), base.settable().get("learner")
        if field is None or base.is_default("learner") or chosen not in ("none", *plugins(Learner)):
            return cls(base=base, brain=brain)
        return cls(base=base.with_parameters(learner=field.default), brain=brain, learner=chosen)

    def __attrs_post_init__(self) -> None:
        if self.base is not None and self.replicas != 1:
            raise SetupError("replicas cannot matter here. Set it in the scenario to start from.")
        if self.brain is None and self.learner != "default":
            raise SetupError("learner cannot matter without a brain.")
        self._learners()
        if (self.base is None) == (self.geometry is None):
            raise SetupError("Give a scenario to start from or a [world] table, but not both.")

    def make(self, seed: int | None) -> World:
        if self.base is not None:
            world = (self.base if self.brain is None else self.base.mindless()).make(seed)
        else:
            assert self.geometry is not None
            name, options = self.geometry
            fixed = {"seed": seed, "replicas": self.replicas}
            world = make(plugin_class(name, World), {**options, **fixed})
        for name, rows in self.regions:
            CellSpace.of(world).add_region(name, [[cell == "#" for cell in row] for row in rows])
        for name, values in self.fields:
            CellSpace.of(world).add_field(name, values)
        for plugin, options in self.objects:
            world.scatter(plugin, **options)
        for creature, options in self.populations:
            options = dict(options)
            if genes := options.pop("genes", ()):
                genome = options.get("genome") or creature.default_genome() or StrandGenome()
                brain = options.get("brain")
                if "genome" not in options and getattr(brain, "needs_genome", False):
                    genome = genome if genome.describes(brain) else StrandGenome()  # type: ignore[arg-type]
                genome = genome.with_genes(*genes)
                for gene, place in zip(genes, options.pop("places", ()), strict=False):
                    genome = genome.with_genes(gene, **place) if place else genome
                options["genome"] = genome
            Rule(bool).check("pedigree", pedigree := options.pop("pedigree", False))
            population = world.populate(creature, **options)
            if pedigree:
                population.keep_pedigree()
        for process, options in self.processes:
            world.add_process(process, **options)
        if self.brain is not None:
            if not (deciding := [one for one in world.populations.values() if one.layout.heads]):
                raise SetupError(
                    "Another brain cannot matter, since nobody has anything to decide."
                )
            for population in deciding:
                learners = self._learners()
                named = self._named_learners(population.original) if learners is None else learners
                replace_brain(population, self.brain, named)
        return world

    def _named_learners(self, creature: Plugin) -> Any:
        """Returns the learners that a scenario file gives this creature's population, or None."""
        for one, options in self.populations:
            if one is creature:
                return options.get("learners")
        return self.base._named_learners(creature) if isinstance(self.base, Composed) else None

    def _learners(self) -> list[Learner] | None:
        if (choice := self.learner.strip().lower()) in ("default", "none"):
            return None if choice == "default" else []
        return [make(plugin_class(name, Learner), {}) for name in self.learner.split("+")]

    @property
    def ticks(self) -> int:  # type: ignore[override]
        return (self.base or Scenario).ticks

    @property
    def evolution(self) -> Mapping[str, Any]:  # type: ignore[override]
        return (self.base or Scenario).evolution

    @property
    def file_parameters(self) -> tuple[str, ...]:  # type: ignore[override]
        return (self.base or Scenario).file_parameters

    @property
    def seed_parameters(self) -> tuple[str, ...]:  # type: ignore[override]
        return (self.base or Scenario).seed_parameters

    @property
    def _own(self) -> list[str]:
        return ["replicas"] * (self.base is None) + ["learner"] * (self.brain is not None)

    def settable(self) -> Mapping[str, "attrs.Attribute[Any]"]:
        own = {name: fields(Composed)[name] for name in self._own}
        return {**(self.base.settable() if self.base else {}), **own}

    def settings(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in self._own}
        return {**(self.base.settings() if self.base else {}), **own}

    def with_parameters(self, **values: Any) -> Self:
        if self.base is None:
            return super().with_parameters(**values)
        own = {name: values.pop(name) for name in self._own if name in values}
        return attrs.evolve(self, base=self.base.with_parameters(**values), **own)

    def miniature(self) -> Self:
        return attrs.evolve(self, base=self.base.miniature()) if self.base else super().miniature()

    def mindless(self) -> Self:
        return attrs.evolve(self, base=self.base.mindless()) if self.base else self

    def unused_in(self, world: World) -> Mapping[str, str]:
        unused = {**self.base.unused(), **self.base.unused_in(world)} if self.base else {}
        if self.brain is not None and self.base is not None:
            unused |= describing(self.base.settable(), ("genome", "brain", "learner"))
            unused.pop("learner", None)
        return unused

    def original(self) -> Scenario:
        return self.base.original() if self.base else self

    def for_trials(self, replicas: int) -> Self:
        if self.base is None:
            return super().for_trials(replicas)
        return attrs.evolve(self, base=self.base.for_trials(replicas))

    def measures(self, world: World) -> Any:
        return self.base.measures(world) if self.base else {}

    def fitness(self, creatures: Any) -> Any:
        return self.base.fitness(creatures) if self.base else super().fitness(creatures)
