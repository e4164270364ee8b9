"""The scenario `chemistry`."""

from collections.abc import Mapping
from typing import ClassVar, Self

import attrs
import numpy as np

import alifekit as ak
from alifekit.scenarios.chemistry.grazer import Digester, with_random_rewards

_YOLK = 0.25  # What each parent pays. A newborn has less than that from both.
_NETWORK = {"brain": "network"}


@ak.register("chemistry-grass")
@attrs.frozen
class Grass(ak.Edible):
    """Plain food."""

    default_name = "grass"
    look = ak.Look("#6cc46a", "tuft", '"')
    gives = (("starch", 0.05), ("taste", 1.0))


@ak.register("chemistry-nightshade")
@attrs.frozen
class Nightshade(ak.Edible):
    """As nourishing as grass, but bitter and toxic."""

    default_name = "nightshade"
    look = ak.Look("#b07be0", "tuft", "%")
    gives = (("starch", 0.05), ("taste", 1.0), ("toxin", 0.25), ("bitterness", 1.0))


@ak.register("chemistry")
@attrs.frozen(kw_only=True)
class Chemistry(ak.Scenario):
    """Grazers that digest, tire, fall ill, age and breed by an inherited chemistry."""

    ticks: ClassVar[int] = 10_000
    meanings: ClassVar[Mapping[str, str]] = {
        "meals_per_100_steps": "plants eaten in 100 actions",
        "nightshade_share": "the share of those meals that were nightshade",
        "ill_share": "the share of the living who are contagious",
        "mean_enzyme": "the mean level of the enzyme that removes the toxin",
    }
    evolution: ClassVar[Mapping[str, object]] = {"size": 200, "ticks": 1000}

    size: int = ak.parameter(32, "the side of the square, wrapping grid", low=3)
    creatures: int = ak.parameter(40, "founders in each replica", low=1)
    replicas: int = ak.parameter(1, "independent worlds that step together", low=1)
    grass: float = ak.parameter(0.1, "the share of cells with grass", low=0, high=1)
    nightshade: float = ak.parameter(0.02, "the share with the toxic plant", low=0, high=1)
    regrowth: int = ak.parameter(50, "ticks until an eaten plant reappears", low=0)
    births: bool = ak.parameter(True, "whether they mate")
    infection: bool = ak.parameter(True, "whether a germ goes round")
    instinct: bool = ak.parameter(True, "whether a network is born with an appetite for grass")
    rewards: str = ak.parameter(
        "sensible",
        "what the founders find pleasant",
        choices=("sensible", "random"),
        when=_NETWORK,
        part="genome",
    )
    brain: str = ak.parameter(
        "network", "random is the control", choices=("network", "random"), part="brain"
    )
    learner: str = ak.parameter(
        "q", "how a network learns", choices=("q", "none"), when=_NETWORK, part="learner"
    )

    def body(self) -> Digester:
        """The grazers' body."""
        # The chemistry rules age and fertility, so the life cycle only brings mates together.
        life = ak.Mating(1e9, 0, "yolk", _YOLK, _YOLK) if self.births else None
        body = Digester(life=life)
        genes = (gene for gene in body.chemistry if self.instinct or gene.locus != "appetite")
        return attrs.evolve(body, chemistry=tuple(genes))

    def make(self, seed: int | None) -> ak.GridWorld:
        world = ak.GridWorld((self.size,) * 2, seed=seed, replicas=self.replicas)
        world.scatter(Grass(regrowth=self.regrowth), density=self.grass)
        world.scatter(Nightshade(regrowth=self.regrowth), density=self.nightshade)
        body = self.body()
        if self.brain == "random":
            world.populate(body, count=self.creatures, brain=ak.RandomBrain())
        else:
            genomes = [body.default_genome()]
            if self.rewards == "random":
                world.check_room(self.creatures)
                rng, count = world.stream("rewards"), self.creatures * self.replicas
                genomes = [with_random_rewards(genomes[0], rng) for _ in range(count)]
            brain, named = (
                ak.NetworkBrain(temperature=0.12),
                [ak.QLearning()] * (self.learner == "q"),
            )
            learners = None if self.is_default("learner") else named
            world.populate(
                body, count=self.creatures, genome=genomes, brain=brain, learners=learners
            )
        if self.infection:
            world.add_process(ak.Contagion("creature", "germ", spontaneous=0.0005))
        return world

    def miniature(self) -> Self:
        few = min(self.creatures, 2)
        return attrs.evolve(self, replicas=1, size=min(self.size, 12), creatures=few)

    def mindless(self) -> Self:
        return attrs.evolve(self, brain="random")

    def unused_in(self, world: ak.World) -> Mapping[str, str]:
        population = world.populations["creature"]
        names = ["creatures"] * (len({*population.founders}) == 1)
        names += ["births"] * (not population.counts_births)
        unused = dict.fromkeys(names * population.sterile, "evolve decides who lives in its trials")
        return unused if population.learners else {**unused, "instinct": "nobody learns"}

    def for_trials(self, replicas: int) -> Self:
        return attrs.evolve(self, replicas=replicas, creatures=1, births=False)

    def fitness(self, creatures: ak.Creatures) -> ak.Array:
        # Reward is inherited here, so to select for it would only make everything feel good.
        stores: ak.Array = creatures.age / 1000 + creatures.glucose + creatures.yolk
        return stores

    def measures(self, world: ak.World) -> Mapping[str, ak.Ratio]:
        population = world.populations["creature"]
        tally, alive, members = population.tally, population.total(), population.members
        grass, nightshade = (tally.count("eat", kind, True) for kind in ("grass", "nightshade"))
        ill = np.bincount(members.replica, members.germ > 0.1, world.replicas)
        return {
            "meals_per_100_steps": ak.Ratio(100 * (grass + nightshade), tally.count()),
            "nightshade_share": ak.Ratio(nightshade, grass + nightshade),
            "ill_share": ak.Ratio(ill, alive),
            "mean_enzyme": ak.Ratio(population.total("enzyme"), alive),
            "mean_age_at_death": ak.Ratio(tally.ticks_lived, tally.deaths),
            "mean_generation": ak.Ratio(population.total("generation"), alive),
        }
