"""Scenarios: checked parameters that build a world and name its measures."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Self

import attrs
import numpy as np

from alifekit.core.arrays import Array
from alifekit.core.errors import SetupError
from alifekit.core.founding import refound
from alifekit.core.genome import Genome
from alifekit.core.parameters import check_names, fields
from alifekit.core.plugin import Plugin
from alifekit.core.registry import lookup

if TYPE_CHECKING:
    from alifekit.core.mind import Brain
    from alifekit.core.population import Creatures
    from alifekit.core.saved import SavedBrain
    from alifekit.core.world import World


@attrs.frozen(eq=False)
class Ratio:
    """A measure as a total over a count, each `(replicas,)`, so that replicas pool correctly."""

    total: Array
    count: Array

    @property
    def by_replica(self) -> Array:
        """The value in each replica: NaN where the count is 0."""
        values: Array = self.total / np.where(self.count == 0, np.nan, self.count)
        return values

    @property
    def pooled(self) -> float | None:
        """The value over all replicas together: None if the count is 0."""
        count = self.count.sum()
        return float(self.total.sum() / count) if count else None

    @classmethod
    def of(cls, measure: "Ratio | Array") -> "Ratio":
        """Treats a plain `(replicas,)` array as values to average, leaving out NaN."""
        if isinstance(measure, Ratio):
            return measure
        values = np.atleast_1d(np.asarray(measure, float))
        known = np.isfinite(values)
        return cls(np.where(known, values, 0), known.astype(int))


class Scenario(Plugin, ABC):
    """A set of parameters that builds a world.

    Attributes:
        ticks: How long `alifekit run` runs it, unless told.
        evolution: Its own defaults for the settings of `Evolution`.
        file_parameters: Those that name files, which a TOML file gives from its own folder.
    """

    interface: ClassVar[str] = "scenario"
    ticks: ClassVar[int] = 1000
    evolution: ClassVar[Mapping[str, Any]] = {}
    file_parameters: ClassVar[tuple[str, ...]] = ()

    def __new__(cls, *arguments: Any, **parameters: Any) -> Self:
        if attrs.has(cls):
            check_names(cls, parameters)
        return super().__new__(cls)

    @abstractmethod
    def make(self, seed: int | None) -> "World":
        """Makes the world with this seed, and fills it."""

    def measures(self, world: "World") -> Mapping[str, Ratio | Array]:
        """The numbers that describe a run so far, each a `Ratio` or a `(replicas,)` array."""
        return {}

    def fitness(self, creatures: "Creatures") -> Array:
        """Scores creatures for `evolve`, `(n,)`, at their death or at the end of the trial."""
        scores: Array = creatures.total_reward
        return scores

    def settable(self) -> Mapping[str, "attrs.Attribute[Any]"]:
        """The parameters that `with_parameters` can change."""
        return fields(type(self))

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

    def with_brain(self, brain: "Brain | SavedBrain") -> "Scenario":
        """The same scenario with another kind of mind in every population.

        The brain gets its default learners and, if it needs them, random genomes.
        """
        other: Scenario = lookup("composed")(base=self, brain=brain)
        return other

    def build(
        self,
        seed: int | None = None,
        *,
        genomes: Sequence[Genome] | Mapping[str, Sequence[Genome]] = (),
    ) -> "World":
        """Returns a new world.

        Args:
            seed: If None, one is drawn, which is then `world.seed`.
            genomes: Dealt out in turn to the founders of its first population, in place of
                theirs. Those beyond the number of founders are not used. For several populations,
                give a list for each by name.
        """
        world = self.make(seed)
        if not hasattr(world, "engine") or seed not in (None, world.seed):
            raise SetupError(f"{type(self).__name__}.make must return a world with the seed given.")
        world.engine.scenario = self
        if not isinstance(genomes, Mapping):
            genomes = dict(zip(world.populations, [genomes], strict=False))
        for name, given in genomes.items():
            if len(given):
                population = world.populations[name]
                refound(population, [given[row % len(given)] for row in range(len(population))])
        return world
