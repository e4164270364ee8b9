"""The `Brain` and `Learner` interfaces."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from alifekit.core.arrays import Array
from alifekit.core.layout import Layout
from alifekit.core.plugin import Plugin

if TYPE_CHECKING:
    from alifekit.core.events import Experience
    from alifekit.core.individual import Individual
    from alifekit.core.population import Creatures


class BrainView:
    """One individual's brain, as `individual.brain` gives it. It always shows the present."""

    def __init__(self, brain: "Brain", individual: "Individual") -> None:
        self.plugin: Any = brain
        self.individual = individual

    @property
    def creature(self) -> Any:
        """The individual as a batch of one, with the brain's own columns."""
        return self.individual.batch(self.plugin.mount)

    def __repr__(self) -> str:
        return f"<{type(self.plugin).__name__} of {self.individual!r}>"


class Brain(Plugin, ABC):
    """Turns a body's named inputs into its named outputs. It knows only `self.layout`.

    Attributes:
        offers: What learners can rely on, such as `"synapses"` or `"gradients"`.
        needs_genome: Whether it cannot be built without a genome.
    """

    interface: ClassVar[str] = "brain"
    offers: ClassVar[frozenset[str]] = frozenset()

    @property
    def needs_genome(self) -> bool:
        return False

    @abstractmethod
    def think(self, creatures: "Creatures", inputs: Mapping[str, Array]) -> Mapping[str, Array]:
        """Decides for all creatures.

        Args:
            creatures: The creatures, with the brain's own columns.
            inputs: For each sense, an array `(labels, n)`.

        Returns:
            For each head, an `(n,)` array: numbers for a `Number`, and for a `Choice` the
            options' indices or, more slowly, their names.
        """

    def reflect(self, creatures: "Creatures") -> None:
        """Hook: the outputs are final, and in the heads' columns, such as `creatures.action`."""

    def default_learners(self, layout: Layout) -> tuple["Learner", ...]:
        """The learners where `populate` gets none."""
        return ()

    def view(self, individual: "Individual") -> BrainView:
        """What `individual.brain` returns."""
        return BrainView(self, individual)


class Learner(Plugin, ABC):
    """Changes a brain within one life.

    Attributes:
        needs: What the brain must offer. A pair that cannot work is refused by `populate`.
    """

    interface: ClassVar[str] = "learner"
    needs: ClassVar[frozenset[str]] = frozenset()

    @property
    def brain(self) -> Any:
        """The brain that it trains."""
        population: Any = self.mount.kind
        return population.anatomy.brain

    @property
    def colleagues(self) -> tuple["Learner", ...]:
        """The population's other learners."""
        population: Any = self.mount.kind
        return tuple(other for other in population.anatomy.learners if other is not self)

    def objection(self) -> str | None:
        """Says why it cannot train `self.brain`, if there is a reason that `needs` misses."""
        return None

    @abstractmethod
    def learn(self, experience: "Experience") -> None:
        """Hook: called once a tick, after the reward is known."""
