"""A bell comes with food every 20 ticks or so. A light does so once, by chance. All cues stop at
tick 2,000, and the weights are read at 3,000. The control learns alike, and never forgets.

To watch it: alifekit view conditioning --plugin forgetting.py
"""

import attrs
import numpy as np

import alifekit as ak
from alifekit import lab


@ak.register("cues")
@attrs.frozen
class Cues(ak.Sense):
    name: str = "Cue"
    cues = ak.Column(0.0, shape=2)

    def labels(self, kinds):
        return "bell", "light"

    def update(self, creatures):
        bell = (self.rng.random(len(creatures)) < 0.05) & (creatures.age < 2000)
        creatures.cues = np.array([bell, creatures.age == 1900])

    def sense(self, creatures):
        return creatures.cues


@ak.register("fed")
@attrs.frozen
class Fed(ak.LocalRule):
    """Every cue here is followed by food, and moves its weight half way to 1."""

    def delta(self, syn):
        return 0.5 * syn.pre * (1 - syn.weight)


@ak.register("conditioning")
@attrs.frozen
class Conditioning(ak.Scenario):
    ticks = 3000
    forgets: bool = True
    replicas: int = 1

    def make(self, seed):
        world = ak.GridWorld((3, 3), seed=seed, replicas=self.replicas)
        body = ak.Creature(senses=Cues(), actions=[ak.Interact("drool"), ak.Interact("rest")])
        genes = [ak.LobeGene("Cue"), ak.LobeGene("Action"), ak.ConnectionGene("Cue", "Action")]
        learners = [Fed(), *[ak.Forgetting()] * self.forgets]
        world.populate(body, count=1, genome=ak.StrandGenome(genes), learners=learners)
        return world

    def measures(self, world):
        weights = [creature.brain.weights for creature in world.creatures]
        return {
            cue: np.array([w[f"Cue.{cue}->Action.drool"] for w in weights])
            for cue in ("bell", "light")
        }


if __name__ == "__main__":
    print(lab.contrast(Conditioning(replicas=20), "forgets", seed=101))
