"""The scenario `foragers`, and the pipeline that trains its brain."""

from collections.abc import Mapping
from functools import lru_cache
from typing import ClassVar, NamedTuple, Self

import attrs

import alifekit as ak
from alifekit.scenarios.foragers.forager import Food, Forager, Obstacle, Surroundings

_EXPLORING_TICKS = 400
_TRAINED = {"brain": "trained"}


class Training(NamedTuple):
    """What the pipeline gives: the brain, and how many steps were recorded and kept."""

    brain: ak.SavedBrain
    recorded: int
    kept: int
    fit: ak.Fit


@ak.register("foragers")
@attrs.frozen(kw_only=True)
class Foragers(ak.Scenario):
    """Foragers whose frozen perceptron was trained on a random explorer's lucky moments."""

    ticks: ClassVar[int] = 1000
    meanings: ClassVar[Mapping[str, str]] = {
        "survival": "the share of the founders who are still alive",
        "meals_per_100_steps": "food eaten in 100 actions",
        "attacks_per_100_steps": "attacks that struck, in 100 actions",
    }
    seed_parameters = ("training",)

    size: int = ak.parameter(48, "the side of the square, wrapping grid", low=3)
    foragers: int = ak.parameter(20, "founders in each replica", low=1)
    replicas: int = ak.parameter(1, "independent worlds that step together", low=1)
    food: float = ak.parameter(0.15, "the share of cells with food", low=0, high=1)
    obstacles: float = ak.parameter(0.05, "the share of cells with an obstacle", low=0, high=1)
    sight: int = ak.parameter(4, "how many steps away they see", low=1, high=20)
    one_hot: bool = ak.parameter(False, "an input for each direction, and not one number")
    brain: str = ak.parameter(
        "trained", "random is the control", choices=("trained", "random"), part="brain"
    )
    choice: str = ak.parameter(
        "proportional",
        "how each head is picked",
        choices=("proportional", "argmax"),
        when=_TRAINED,
        part="brain",
    )
    hidden: int = ak.parameter(12, "hidden neurons", low=1, high=1000, when=_TRAINED, part="brain")
    explorers: int = ak.parameter(
        1000, "random lives to learn from", low=2, high=50_000, when=_TRAINED, part="brain"
    )
    push: float = ak.parameter(
        0.0,
        "the chance of a push into an eventful place",
        low=0,
        high=1,
        when=_TRAINED,
        part="brain",
    )
    filter: bool = ak.parameter(
        True, "whether to keep only the useful steps", when=_TRAINED, part="brain"
    )
    before: int = ak.parameter(
        3,
        "steps kept before each that gained energy",
        low=0,
        when={**_TRAINED, "filter": True},
        part="brain",
    )
    survivors: float = ak.parameter(
        0.0,
        "the longest-lived share kept whole",
        low=0,
        high=1,
        when={**_TRAINED, "filter": True},
        part="brain",
    )
    training: int = ak.parameter(
        0, "the seed of exploring and training", low=0, when=_TRAINED, part="brain"
    )

    def make(self, seed: int | None) -> ak.World:
        world = self._landscape(seed, self.replicas)
        world.check_room(self.foragers)
        brain = self.training_run().brain if self.brain == "trained" else ak.RandomBrain()
        world.populate(self.body(), count=self.foragers, brain=brain, learners=[])
        return world

    def miniature(self) -> Self:
        return attrs.evolve(self, replicas=1, explorers=min(self.explorers, 20))

    def mindless(self) -> Self:
        return attrs.evolve(self, brain="random")

    def body(self) -> Forager:
        """The foragers' body."""
        return Forager(senses=(Surroundings(self.sight, self.one_hot),))

    def training_run(self) -> Training:
        """What `train` gives for the random model. The last few are remembered."""
        return _trained(attrs.evolve(self, replicas=1))

    def train(self, model: ak.Brain | ak.SavedBrain | None = None) -> Training:
        """Explores, filters and trains. The `model` to imitate is a random brain unless given."""
        # Its own stream of seeds, so that no world that is run later can be one that it saw.
        seed = 2**64 + self.training
        world = self._landscape(seed, -(-self.explorers // self.foragers))
        world.populate(
            self.body(), count=self.foragers, brain=model or ak.RandomBrain(), learners=[]
        )
        if self.push:
            world.add_process(ak.Push(self.push))
        recorded = ak.collect(world, _EXPLORING_TICKS)
        kept = recorded.useful(self.before, self.survivors) if self.filter else recorded
        school = self._landscape(seed, 1)
        brain = ak.perceptron(school.layout_for(self.body()), [self.hidden], choice=self.choice)
        (pupil,) = school.populate(self.body(), count=1, brain=brain, learners=[])
        fit = pupil.brain.fit(kept, seed=self.training)
        return Training(pupil.brain.export(), len(recorded), len(kept), fit)

    def measures(self, world: ak.World) -> Mapping[str, ak.Ratio]:
        population = world.populations["forager"]
        tally, steps = population.tally, population.tally.count()
        return {
            "survival": ak.Ratio(population.total("founder"), tally.founders),
            "meals_per_100_steps": ak.Ratio(100 * tally.count("eat", "food", True), steps),
            "attacks_per_100_steps": ak.Ratio(100 * tally.count("attack", success=True), steps),
        }

    def _landscape(self, seed: int | None, replicas: int) -> ak.World:
        world = ak.GridWorld((self.size, self.size), seed=seed, replicas=replicas)
        world.scatter(Food(), density=self.food, name="food")
        world.scatter(Obstacle(), density=self.obstacles)
        return world


@lru_cache(maxsize=8)
def _trained(scenario: Foragers) -> Training:
    return scenario.train()
