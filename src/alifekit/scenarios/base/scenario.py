"""Scenarios: checked parameters that build a world and name its measures."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import attrs

from alifekit.core.engine import dealt_out, engine_of, replace_founders
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Brain, Genome, Plugin, SavedBrain
from alifekit.core.parameters import DefaultText, check_names, fields, native
from alifekit.core.state import Array, Creatures, Ratio
from alifekit.core.world import World
from alifekit.io.codec import alike
from alifekit.scenarios.base.relevance import refuse_unused


class Scenario(Plugin, ABC):
    """A set of parameters that builds a world.

    It is a model as a recipe: `make` builds the world from a seed, and `measures` sums it up.
    Experiments, evolution and RL environments all take one, since they need many fresh worlds.

    Attributes:
        ticks: How long `alifekit run` runs it, unless told.
        evolution: Its own defaults for the settings of `Evolution`.
        meanings: What each of its measures is, in a few words, for reports and the viewer.
        file_parameters: Those that name files, which a TOML file gives from its own folder.
        seed_parameters: Those that are seeds. `compare` derives another for each replicate.

    Example:
        ```python
        @attrs.frozen
        class Paddock(ak.Scenario):
            grazers: int = 5

            def make(self, seed):
                world = ak.GridWorld((8, 8), seed=seed)
                world.populate(garden.Grazer(), count=self.grazers)
                return world

        assert Paddock(grazers=9).build(seed=1).run(10).summary()["alive"] == 9
        ```
    """

    interface: ClassVar[str] = "scenario"
    ticks: ClassVar[int] = 1000
    evolution: ClassVar[Mapping[str, Any]] = {}
    meanings: ClassVar[Mapping[str, str]] = {}
    file_parameters: ClassVar[tuple[str, ...]] = ()
    seed_parameters: ClassVar[tuple[str, ...]] = ()

    def __new__(cls, *arguments: Any, **parameters: Any) -> Self:
        if attrs.has(cls):
            check_names(cls, parameters)
        return super().__new__(cls)

    @abstractmethod
    def make(self, seed: int | None) -> World:
        """Makes the world with this seed, and fills it."""

    def measures(self, world: World) -> Mapping[str, Ratio | Array]:
        """The numbers that describe a run so far, each a `Ratio` or a `(replicas,)` array."""
        return {}

    def fitness(self, creatures: Creatures) -> Array:
        """Scores creatures for `evolve`, `(n,)`, at their death or at the end of the trial."""
        scores: Array = creatures.total_reward
        return scores

    def settable(self) -> Mapping[str, "attrs.Attribute[Any]"]:
        """The parameters that `with_parameters` can change."""
        return fields(type(self))

    def settings(self) -> dict[str, Any]:
        """The present values of the `settable` parameters."""
        return self.parameters()

    def is_default(self, name: str) -> bool:
        """Whether a parameter is at its default.

        For text that `ak.parameter` declares, giving the default's value counts as a choice.
        """
        default, value = self.settable()[name].default, self.settings()[name]
        if type(default) is DefaultText:
            return type(value) is DefaultText
        return alike(native(value), default)

    def compact(self) -> dict[str, Any]:
        """Returns the parameters to save, omitting a `learner` that the user did not name."""
        values = self.parameters()
        return {k: x for k, x in values.items() if k != "learner" or type(x) is not DefaultText}

    def miniature(self) -> Self:
        """A version that is quick to build, for the checks that need many worlds."""
        return self.with_parameters(replicas=1) if "replicas" in self.settable() else self

    def mindless(self) -> Self:
        """Returns a version with cheap brains, for when the brains are about to be replaced."""
        return self

    def unused_in(self, world: World) -> Mapping[str, str]:
        """Hook: returns the parameters that have no effect in this world, each with the reason."""
        return {}

    def original(self) -> "Scenario":
        """Returns the base scenario that this one wraps, or else this scenario."""
        return self

    def with_parameters(self, **values: Any) -> Self:
        """A copy with some parameters changed."""
        check_names(type(self), values)
        return attrs.evolve(self, **values) if values else self  # type: ignore[misc]

    def for_trials(self, replicas: int) -> Self:
        """The version of this scenario in which `evolve` tries genomes, with that many replicas."""
        if "replicas" in self.settable():
            return self.with_parameters(replicas=replicas)
        if replicas > 1:
            raise SetupError(
                f"{type(self).__name__} has no replicas parameter, so its genomes can only be "
                "tried in a shared world."
            )
        return self

    def with_brain(self, brain: Brain | SavedBrain) -> "Scenario":
        """The same scenario with another kind of mind in every population.

        The brain gets random genomes if it needs them. It learns as the new scenario's parameter
        `learner` says: `"default"`, `"none"`, or registered learners joined by `+`.
        """
        from alifekit.scenarios.base.composed import Composed  # It is a subclass of this class.

        return Composed.around(self, brain)

    def build(
        self,
        seed: int | None = None,
        *,
        genomes: Sequence[Genome] | Mapping[str, Sequence[Genome]] = (),
        check: bool = True,
    ) -> World:
        """Returns a new world.

        Args:
            seed: If None, one is drawn, which is then `world.seed`.
            genomes: Dealt out in turn to the founders of its first population, in place of
                theirs. Of more genomes than founders, they get a random sample. For several
                populations, give a list for each by name. Learners that cannot train their kind of
                brain give way to its own.
            check: Whether to refuse a parameter that is not at its default and cannot matter.
        """
        world = self.make(seed)
        if not isinstance(world, World) or seed not in (None, world.seed):
            raise SetupError(f"{type(self).__name__}.make must return a world with the seed given.")
        engine_of(world).scenario = self
        if not isinstance(genomes, Mapping):
            genomes = dict(zip(world.populations, [genomes], strict=False))
        for name, given in genomes.items():
            if len(given):
                population, rng = world.populations[name], engine_of(world).stream("world.dealing")
                replace_founders(population, dealt_out(given, len(population), rng).tolist())
        if check:
            refuse_unused([(self, world)])
        return world
