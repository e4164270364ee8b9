"""The scenarios `garden` and `garden-classic`."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Self

import attrs

import alifekit as ak
from alifekit.scenarios.garden.classic import FOUNDERS, classic_genome
from alifekit.scenarios.garden.grazer import CLIMBING, Grazer, genome, link, script
from alifekit.scenarios.garden.things import Ball, Grass, Rock

_LEARNERS = ("q", "enac", "none")
_BIRTHS = ("mating", "none", "replace")
_CHOICES = ("softmax", "argmax")
_CROSSOVERS = ("meiosis", "one-point", "splice")
_MATING, _NETWORK = {"births": "mating"}, {"brain": "network"}
_SOFTMAX, _ARGMAX = ({**_NETWORK, "choice": choice} for choice in _CHOICES)


@attrs.frozen(kw_only=True)
class _Garden(ak.Scenario):
    """What the two gardens share."""

    ticks: ClassVar[int] = 7000
    meanings: ClassVar[Mapping[str, str]] = {
        "survival": "the share of the founders who are still alive, until they would be too old",
        "mean_age": "the mean age of the living",
        "meals_per_100_steps": "grass eaten in 100 actions",
        "plays_per_100_steps": "balls played with in 100 actions",
        "rock_bite_rate": "bites for each tick spent facing a rock",
        "repeat_rate": "the share of actions that repeat that creature's last",
        "heterozygosity": "the share of loci at which a creature's two alleles differ",
        "gene_diversity": "the heterozygosity that random mating would give",
    }
    file_parameters = ("ranges",)
    # Luck decides much of one life, so selection needs many long trials. Replicas make them cheap.
    evolution: ClassVar[Mapping[str, object]] = {
        "size": 600,
        "ticks": 3000,
        "selection": ak.Truncation(0.15),
    }

    size: int = ak.parameter(32, "the side of the square, wrapping grid", low=3)
    layers: int = ak.parameter(1, "3 or more make it a box, with up and down", low=1)
    creatures: int = ak.parameter(40, "founders in each replica", low=1)
    replicas: int = ak.parameter(1, "independent gardens that step together", low=1)
    grass: float = ak.parameter(0.08, "the share of cells with grass", low=0, high=1)
    balls: float = ak.parameter(0.02, "the share of cells with a ball", low=0, high=1)
    rocks: float = ak.parameter(0.05, "the share of cells with a rock", low=0, high=1)
    births: str = ak.parameter("mating", "replace gives a founder for each death", choices=_BIRTHS)
    regrowth: int = ak.parameter(
        50, "with mating, ticks until eaten grass reappears", low=0, when=_MATING
    )
    maturity: int = ak.parameter(400, "with mating, the least age of a parent", low=0, when=_MATING)
    max_age: int = ak.parameter(
        3000, "with mating, the age at which a creature dies", low=1, when=_MATING
    )
    birth_cost: float = ak.parameter(
        50.0, "with mating, each parent's satiation for a child", low=0, when=_MATING
    )
    ploidy: int = ak.parameter(
        2, "strands in a genome", choices=(1, 2), when=_NETWORK, part="genome"
    )
    crossover: str = ak.parameter(
        "meiosis", "how strands mix", choices=_CROSSOVERS, when=_NETWORK, part="genome"
    )
    ranges: str | None = ak.parameter(
        None, "a CSV file of the founders' synapse ranges", type=str, when=_NETWORK, part="genome"
    )
    brain: str = ak.parameter(
        "network",
        "random and scripted are controls",
        choices=("network", "random", "scripted"),
        part="brain",
    )
    learner: str = ak.parameter(
        "q", "how a network learns", choices=_LEARNERS, when=_NETWORK, part="learner"
    )
    stm: bool = ak.parameter(
        True, "whether a network has short-term memory", when=_NETWORK, part="genome"
    )
    choice: str = ak.parameter(
        "softmax", "how a network picks its action", choices=_CHOICES, when=_NETWORK, part="brain"
    )
    temperature: float = ak.parameter(
        0.12, "the randomness of a softmax choice", low=1e-6, when=_SOFTMAX, part="brain"
    )
    noise: float = ak.parameter(
        1.0, "the exploration noise under argmax", low=1e-6, when=_ARGMAX, part="brain"
    )

    def __attrs_post_init__(self) -> None:
        cells = self.size**2 * self.layers
        ak.GridWorld(self.shape, seed=0, replicas=self.replicas)  # Checks the size.
        things = sum(round(share * cells) for share in (self.grass, self.balls, self.rocks))
        if things + self.creatures > cells:
            raise ak.NoRoomError(
                f"{self.creatures:,} creatures and {things:,} objects do not fit on "
                f"{'x'.join(map(str, self.shape))} = {cells:,} cells. "
                "Raise size, or lower the rest."
            )

    @property
    def shape(self) -> tuple[int, ...]:
        """The grid's sides."""
        return (self.size, self.size, self.layers)[: 2 + (self.layers > 1)]

    @abstractmethod
    def founder(self) -> ak.StrandGenome:
        """The founders' genome."""

    def make(self, seed: int | None) -> ak.GridWorld:
        world = ak.GridWorld(self.shape, seed=seed, replicas=self.replicas)
        world.scatter(Grass(regrowth=self.regrowth * (self.births == "mating")), density=self.grass)
        world.scatter(Ball(), density=self.balls)
        world.scatter(Rock(), density=self.rocks)
        mating = ak.Mating(self.max_age, self.maturity, cost=self.birth_cost)
        body = Grazer(life={"mating": mating, "replace": ak.Replace()}.get(self.births))
        if self.layers > 1:
            body = body.with_parts(*CLIMBING)
        if self.brain == "network":
            noise = self.noise * (self.choice == "argmax")
            brain = ak.NetworkBrain(choice=self.choice, temperature=self.temperature, noise=noise)
            if (founder := self.founder()).crossover != self.crossover:
                founder = founder.with_crossover(self.crossover)
            if self.layers > 1:
                founder = founder.with_genes(ak.LobeGene("Plumb"), link("Plumb", "Action"))
            if self.ranges is not None:
                founder = ak.read_ranges(self.ranges, founder)
            world.populate(
                body, count=self.creatures, genome=founder, brain=brain, learners=self._learners()
            )
        else:
            control = ak.RandomBrain() if self.brain == "random" else script()
            world.populate(body, count=self.creatures, brain=control)
        return world

    def _learners(self) -> list[ak.Learner] | None:
        return [] if self.learner == "none" else [ak.lookup(self.learner, ak.Learner)()]

    def miniature(self) -> Self:
        few = min(self.creatures, 2)
        return attrs.evolve(self, replicas=1, size=min(self.size, 12), creatures=few)

    def mindless(self) -> Self:
        return attrs.evolve(self, brain="random")

    def unused_in(self, world: ak.World) -> Mapping[str, str]:
        if (population := world.populations["creature"]).sterile:
            # Where founders differ, their number is that of the first generation's strains.
            names = ["births"] + ["creatures"] * (len({*population.founders}) == 1)
            reason = "evolve decides who lives in its trials"
            return {} if population.counts_births else dict.fromkeys(names, reason)
        bred = self.births == "mating"
        return {} if bred else {"crossover": f"with births={self.births}, nobody has parents"}

    def fitness(self, creatures: ak.Creatures) -> ak.Array:
        eaten: ak.Array = creatures.eaten
        return eaten

    def for_trials(self, replicas: int) -> Self:
        # A trial's genomes are given, so it must not depend on the founders' file.
        return attrs.evolve(self, replicas=replicas, creatures=1, births="none", ranges=None)

    def measures(self, world: ak.World) -> Mapping[str, ak.Ratio]:
        population = world.populations["creature"]
        tally, total = population.tally, population.total
        steps, alive = tally.count(), total()
        strands = all(genome.strand_genome for genome in population.founders[:1])
        observed, expected = (
            ak.heterozygosity(population, expected=e) if strands else ak.Ratio(0 * alive, 0 * alive)
            for e in (False, True)
        )
        possible = _founders_could_live(world)
        return {
            "survival": ak.Ratio(total("founder") * possible, tally.founders * possible),
            "mean_age": ak.Ratio(total("age"), alive),
            "mean_age_at_death": ak.Ratio(tally.ticks_lived, tally.deaths),
            "meals_per_100_steps": ak.Ratio(100 * tally.count("eat", "grass", True), steps),
            "plays_per_100_steps": ak.Ratio(100 * tally.count("play", "ball", True), steps),
            "rock_bite_rate": ak.Ratio(tally.count("eat", "rock"), tally.count(target="rock")),
            "repeat_rate": ak.Ratio(tally.repeats, steps),
            "mean_generation": ak.Ratio(total("generation"), alive),
            "heterozygosity": observed,
            "gene_diversity": expected,
        }


def _founders_could_live(world: ak.World) -> bool:
    """From the greatest age on, no founder is alive however well they did."""
    try:
        return bool(world.tick < world.get("creature.life.max_age"))
    except ak.SetupError:  # There is no such age, or genes set it.
        return "old age" not in world.populations["creature"].tally.deaths_by_cause


@ak.register("garden")
@attrs.frozen(kw_only=True)
class Garden(_Garden):
    """Grazers learn to eat grass, play with balls and leave rocks alone."""

    def founder(self) -> ak.StrandGenome:
        return genome(stm=self.stm, ploidy=self.ploidy)

    def _learners(self) -> list[ak.Learner] | None:
        # Q-learning is a network's default, so other genomes bring their own brain's.
        return None if self.is_default("learner") else super()._learners()


@ak.register("garden-classic")
@attrs.frozen(kw_only=True)
class ClassicGarden(_Garden):
    """The original 8x8 garden of Cara Reedy (2015), with three creatures that learn by ENAC."""

    size: int = ak.parameter(8, "the side of the square, wrapping grid", low=3)
    creatures: int = ak.parameter(3, "founders in each replica", low=1)
    grass: float = ak.parameter(17 / 64, "the share of cells with grass", low=0, high=1)
    balls: float = ak.parameter(2 / 64, "the share of cells with a ball", low=0, high=1)
    rocks: float = ak.parameter(1 / 64, "the share of cells with a rock", low=0, high=1)
    births: str = ak.parameter("none", "replace gives a founder for each death", choices=_BIRTHS)
    crossover: str = ak.parameter(
        "splice", "how strands mix", choices=_CROSSOVERS, when=_NETWORK, part="genome"
    )
    learner: str = ak.parameter(
        "enac", "how a network learns", choices=_LEARNERS, when=_NETWORK, part="learner"
    )
    choice: str = ak.parameter(
        "argmax", "how a network picks its action", choices=_CHOICES, when=_NETWORK, part="brain"
    )
    temperature: float = ak.parameter(
        0.6, "the randomness of a softmax choice", low=1e-6, when=_SOFTMAX, part="brain"
    )
    founders: str = ak.parameter(
        "derived",
        "weights as survivors had them, all equal, or within ±1.5",
        choices=FOUNDERS,
        when=_NETWORK,
        part="genome",
    )

    def founder(self) -> ak.StrandGenome:
        return classic_genome(founders=self.founders, stm=self.stm, ploidy=self.ploidy)

    def _learners(self) -> list[ak.Learner] | None:
        # Food is everywhere, so there is time to gather a large sample before each step.
        patient = ak.ENAC(rate=3, decay=0.05, episodes=60, ridge=0.4)
        return [patient] if self.learner == "enac" else super()._learners()
