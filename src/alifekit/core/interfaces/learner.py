"""The `Learner` interface."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Generic

from typing_extensions import TypeVar

from alifekit.core.interfaces.brain import Brain
from alifekit.core.plugin import Plugin
from alifekit.core.state.arrays import Array
from alifekit.core.state.creatures import Creatures
from alifekit.core.state.events import Experience
from alifekit.core.state.individual import Individual

if TYPE_CHECKING:
    from alifekit.core.engine.population import Population


Trained = TypeVar("Trained", bound=Brain, default=Brain, covariant=True)


class Learner(Plugin, ABC, Generic[Trained]):
    """Changes a brain within one life.

    Once a tick it gets everyone's `Experience`: what they sensed and did, and their reward. What it
    must remember, such as traces, is in its own columns. Children inherit none of what it changes.
    Derive from `ak.Learner[ak.NetworkBrain]`, say, to give `self.brain` that type.

    Attributes:
        needs: What the brain must offer. A pair that cannot work is refused by `populate`.

    Example:
        ```python
        @attrs.frozen
        class Fading(ak.SynapticLearner):
            def learn(self, experience):
                for link in self.trained:
                    self.brain.weights(link)[...] *= 0.5

        world = ak.GridWorld((8, 8), seed=1)
        world.populate(garden.Grazer(), count=1, learners=[Fading()])
        assert abs(world.run(20).creatures[0].brain.weights["Vision.dirt->Action.eat"]) < 1e-5
        ```
    """

    interface: ClassVar[str] = "learner"
    needs: ClassVar[frozenset[str]] = frozenset()

    @property
    def population(self) -> "Population":
        """The population whose brains it trains."""
        return self._mount.kind  # type: ignore[return-value]

    @property
    def brain(self) -> Trained:
        """The brain that it trains."""
        return self._mount.kind._binding.brain  # type: ignore[attr-defined, no-any-return]

    @property
    def colleagues(self) -> tuple["Learner", ...]:
        """The population's other learners."""
        return tuple(other for other in self.population.learners if other is not self)

    def objection(self) -> str | None:
        """Says why it cannot train `self.brain`, if there is a reason that `needs` misses."""
        return None

    def restart(self, creatures: Creatures) -> None:
        """Hook: these have been given other brains. By default, it starts as at a birth."""
        for name, column in self._mount.columns().items():
            self.stored(name)[..., creatures.selector].fill(column.default)
        self.born(creatures)

    def export(self, individual: Individual) -> Mapping[str, Any]:
        """Hook: what a saved brain must hold of this learner's own memory, as plain data."""
        return {}

    def imprint(self, creatures: Creatures, contents: Mapping[str, Any]) -> None:
        """Hook: takes on what `export` gave, after the creatures have got that saved brain."""

    def guide(self, creatures: Creatures, inputs: Mapping[str, Array]) -> Mapping[str, Array]:
        """Hook: may overrule the brain, by returning outputs for some heads as `think` does.

        What the brain has just decided is in the heads' columns, such as `creatures.action`.
        """
        return {}

    @abstractmethod
    def learn(self, experience: Experience) -> None:
        """Hook: called once a tick, after the reward is known."""
