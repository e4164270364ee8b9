"""Hammond and Axelrod's (2006) evolution of ethnocentrism."""

from collections.abc import Mapping
from typing import ClassVar

import attrs
import numpy as np

import alifekit as ak

STRATEGIES = "selfish", "ethnocentric", "traitorous", "humanitarian"
OWN, OTHERS = 1, 2  # The bits of a strategy: whether it helps its own tag, and other tags.


@ak.register("ethnocentrism-agent")
@attrs.frozen(kw_only=True)
class Agent(ak.Creature):
    """It helps its neighbours or not by their tags, may clone itself, and may die."""

    cost: float = ak.parameter(0.01, "what a gift takes from the chance to breed", low=0)
    benefit: float = ak.parameter(0.03, "what it adds to the other's", low=0)
    mutation: float = ak.parameter(0.005, "the chance that a gene changes", low=0, high=1)
    look = ak.Look(by="strategy")
    tag = ak.Column(0, options=("a", "b", "c", "d"))
    strategy = ak.Column(0, options=STRATEGIES)
    chance = ak.Column(0.0, doc="its chance to breed in this tick")

    def born(self, agents: ak.Creatures) -> None:
        agents.tag, agents.strategy = self.rng.integers(4, size=(2, len(agents)))

    def bequeath(self, parents: ak.Creatures, _: ak.Creatures) -> Mapping[str, ak.Array]:
        tag, own, others = self.rng.random((3, len(parents))) < self.mutation
        return {
            "tag": (parents.tag + tag * self.rng.integers(1, 4, len(parents))) % 4,
            "strategy": parents.strategy ^ (own * OWN + others * OTHERS),
        }

    def update(self, agents: ak.Creatures) -> None:
        near = self.world.space.neighbours(agents, 1)
        gives = near.me.strategy & np.where(near.me.tag == near.other.tag, OWN, OTHERS) > 0
        gets = near.other.strategy & np.where(near.me.tag == near.other.tag, OWN, OTHERS) > 0
        agents.chance = 0.12 + near.sum(self.benefit * gets - self.cost * gives)
        parents = agents[self.rng.random(len(agents)) < agents.chance]
        self.world.populations[agents.kind].give_birth(parents)

    def acted(self, agents: ak.Creatures) -> None:
        agents[self.rng.random(len(agents)) < 0.1].kill("chance")


@ak.register("ethnocentrism-immigration")
@attrs.frozen
class Immigration(ak.Process):
    """Brings one random agent into each replica in every tick."""

    waits = True

    def run(self, world: ak.World) -> None:
        world.populations["agent"].add_founders(self.replicas.replica)

    def revives(self) -> bool:
        return True


@ak.register("ethnocentrism")
@attrs.frozen(kw_only=True)
class Ethnocentrism(ak.Scenario):
    """Among agents with arbitrary tags, most come to help only those who have their own."""

    ticks: ClassVar[int] = 2000
    meanings: ClassVar[Mapping[str, str]] = {"ethnocentric": "the share who help only their tag"}
    replicas: int = ak.parameter(1, "independent lands that step together", low=1)

    def make(self, seed: int | None) -> ak.GridWorld:
        world = ak.GridWorld((50, 50), seed=seed, replicas=self.replicas)
        world.populate(Agent(), count=1, name="agent")
        world.add_process(Immigration())
        return world

    def measures(self, world: ak.World) -> Mapping[str, ak.Ratio]:
        agents = (group := world.populations["agent"]).members
        counts = np.bincount(agents.replica, agents.strategy == OWN, world.replicas)
        return {"ethnocentric": ak.Ratio(counts, group.total())}
