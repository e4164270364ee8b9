"""The scenario `recurrent`."""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar, Self

import attrs
import numpy as np

import alifekit as ak
from alifekit.scenarios.recurrent.organism import COMPASS, Food, Organism, Poison, script, vision

ENCODINGS: dict[str, Any] = {
    "direct": ak.DirectGenome,
    "grammar": ak.GrammarGenome,
    "cellular": ak.CellularGenome,
}
_NETWORK = {"brain": "network"}


@ak.register("recurrent")
@attrs.frozen(kw_only=True)
class Recurrent(ak.Scenario):
    """Organisms among food and poison, whose recurrent brains evolve from random genomes."""

    ticks: ClassVar[int] = 5000
    meanings: ClassVar[Mapping[str, str]] = {
        "net_food_per_step": "food eaten less poison, for each action",
        "poison_share": "the share of all meals that were poison",
        "matings": "the number of matings so far",
        "restocked": "the number added to keep the population going",
        "ticks_unaided": "the ticks since any had to be added",
        "non_viable_share": "the share of all genomes that grew no working brain",
    }
    evolution: ClassVar[Mapping[str, object]] = {
        "size": 200,
        "ticks": 200,
        "selection": ak.Truncation(0.2),
    }

    size: int = ak.parameter(48, "the side of the square, wrapping grid", low=3)
    organisms: int = ak.parameter(200, "founders in each replica", low=1)
    replicas: int = ak.parameter(1, "independent worlds that step together", low=1)
    food: float = ak.parameter(0.1, "the share of cells with food", low=0, high=1)
    poison: float = ak.parameter(0.05, "the share of cells with poison", low=0, high=1)
    sight: int = ak.parameter(4, "how many cells they see in each direction", low=1, high=100)
    encoding: str = ak.parameter(
        "direct", "the kind of genome", choices=tuple(ENCODINGS), when=_NETWORK, part="genome"
    )
    strains: int | None = ak.parameter(
        None,
        "different random genomes, if not one for each founder",
        low=1,
        type=int,
        when=_NETWORK,
        part="genome",
    )
    vision: str = ak.parameter(
        "whole-field",
        "shared is one small net for all directions",
        choices=("whole-field", "shared"),
        when=_NETWORK,
        part="brain",
    )
    neurons: int | None = ak.parameter(
        None,
        "the size limit of a brain, if not 64, or 16 if shared",
        low=10,
        high=1024,
        type=int,
        when=_NETWORK,
        part="genome",
    )
    activation: str = ak.parameter(
        "sigmoid",
        "the neurons' rule",
        choices=("sigmoid", "tanh", "threshold"),
        when=_NETWORK,
        part="brain",
    )
    rule: str = ak.parameter(
        "oja",
        "the Hebbian rule",
        choices=("plain", "oja", "polyworld", "none"),
        when=_NETWORK,
        part="learner",
    )
    rate: float = ak.parameter(
        0.001,
        "the Hebbian rate",
        low=0,
        when={**_NETWORK, "rule": ("oja", "plain", "polyworld")},
        part="learner",
    )
    childhood: int = ak.parameter(
        0, "ticks for which a child is clamped to its teacher", low=0, when=_NETWORK, part="learner"
    )
    teacher: str = ak.parameter(
        "parent",
        "whom children imitate",
        choices=("parent", "scripted"),
        when=_NETWORK,
        part="learner",
    )
    least: int = ak.parameter(80, "below this many, survivors are bred for free", low=0)
    restock_until: int | None = ak.parameter(None, "the tick at which that ends", low=0, type=int)
    brain: str = ak.parameter(
        "network",
        "random and scripted are controls",
        choices=("network", "random", "scripted"),
        part="brain",
    )

    def make(self, seed: int | None) -> ak.GridWorld:
        world = ak.GridWorld((self.size,) * 2, directions=8, seed=seed, replicas=self.replicas)
        world.scatter(Food(), density=self.food)
        world.scatter(Poison(), density=self.poison)
        body = Organism().with_parts(vision(self.sight))
        world.populate(body, count=self.organisms, **self._mind(world, body))
        least = min(self.least, self.organisms)
        world.add_process(ak.Restock("organism", least, self.restock_until))
        return world

    def _mind(self, world: ak.World, body: Organism) -> dict[str, Any]:
        if self.brain != "network":
            return {"brain": ak.RandomBrain() if self.brain == "random" else script()}
        shared = self.vision == "shared"
        lobe, limit = ak.lookup(self.activation)(), self.neurons or (16 if shared else 64)
        brain = ak.RecurrentBrain(lobe=lobe)
        if shared:
            brain = ak.SharedBrain(lobe=lobe, directions=COMPASS)
        learners: list[ak.Learner] = []
        if self.childhood:
            teacher = script() if self.teacher == "scripted" else None
            learners.append(ak.Imitation(teacher, self.childhood))
        if self.rule != "none":
            learners.append(ak.Hebbian(self.rule, self.rate))
        count = min(self.strains or np.inf, self.organisms * self.replicas)
        draw = partial(ENCODINGS[self.encoding].random, world.stream("founders"), limit)
        genomes = [draw()]
        world.check_room(self.organisms, body, genome=genomes[0], brain=brain, learners=learners)
        genomes += [draw() for _ in range(int(count) - 1)]
        return {"genome": genomes, "brain": brain, "learners": learners}

    def fitness(self, creatures: ak.Creatures) -> ak.Array:
        net: ak.Array = creatures.net
        return net

    def miniature(self) -> Self:
        return attrs.evolve(self, replicas=1, organisms=min(self.organisms, 4))

    def mindless(self) -> Self:
        return attrs.evolve(self, brain="random")

    def unused(self) -> Mapping[str, str]:
        unused = {} if self.childhood else {"teacher": "with childhood=0, nobody is taught"}
        return unused if self.least else {**unused, "restock_until": "least is 0"}

    def unused_in(self, world: ak.World) -> Mapping[str, str]:
        if not world.populations["organism"].sterile:
            return {}
        unused = dict.fromkeys(("least", "restock_until"), "evolve restocks none of its trials")
        if self.teacher == "parent":
            unused["childhood"] = "nobody in a trial has a parent to imitate"
        return unused

    def for_trials(self, replicas: int) -> Self:
        return attrs.evolve(self, replicas=replicas, organisms=1, strains=1)

    def measures(self, world: ak.World) -> Mapping[str, ak.Ratio | ak.Array]:
        population = world.populations["organism"]
        tally, restock = population.tally, world.process("restock")
        food, poison = (tally.count("eat", kind, True) for kind in ("food", "poison"))
        stillborn = tally.deaths_by_cause.get(ak.NON_VIABLE, np.zeros(world.replicas))
        return {
            "net_food_per_step": ak.Ratio(food - poison, tally.count()),
            "poison_share": ak.Ratio(poison, food + poison),
            "matings": tally.count("mate", success=True),
            "restocked": np.array(restock.added),
            "ticks_unaided": np.where(population.total(), world.tick - 1 - restock.last, np.nan),
            "non_viable_share": ak.Ratio(stillborn, tally.births + tally.founders),
            "mean_generation": ak.Ratio(population.total("generation"), population.total()),
        }
