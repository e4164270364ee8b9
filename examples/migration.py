"""Each of five output neurons has 3 synapses among 40 inputs, of which one matters to it. Synapses
that stay weak move until they find that one. In the control they stay where they were born.

To watch it: alifekit view rewiring --plugin migration.py
"""

import attrs
import numpy as np

import alifekit as ak
from alifekit import lab


@ak.register("babble")
@attrs.frozen
class Babble(ak.Sense):
    name: str = "Noise"
    noise = ak.Column(0.0, shape=40)

    def labels(self, kinds):
        return [str(n) for n in range(40)]

    def update(self, creatures):
        creatures.noise = self.rng.standard_normal((40, len(creatures)))

    def sense(self, creatures):
        return creatures.noise


@ak.register("copy-five")
@attrs.frozen
class CopyFive(ak.LocalRule):
    """The delta rule. Each neuron should repeat the input that has its number."""

    def delta(self, syn):
        return 0.02 * (syn.creatures.noise[:5, None] - syn.post) * syn.pre


@ak.register("rewiring")
@attrs.frozen
class Rewiring(ak.Scenario):
    ticks = 4000
    migrates: bool = True
    replicas: int = 1

    def make(self, seed):
        world = ak.GridWorld((3, 3), seed=seed, replicas=self.replicas)
        link = ak.ConnectionGene("Noise", "Copy", pattern="sparse", fan_in=3)
        genome = ak.StrandGenome([ak.LobeGene("Noise"), ak.LobeGene("Copy", size=5), link])
        learners = [CopyFive(), ak.Forgetting(weak=0.3 * self.migrates, patience=100)]
        body = ak.Creature(senses=Babble(), actions=ak.Interact("wait"))
        world.populate(body, count=1, genome=genome, learners=learners)
        return world

    def measures(self, world):
        wanted = [f"Noise.{n}->Copy.{n}" for n in range(5)]
        found = [[name in one.brain.weights for name in wanted] for one in world.creatures]
        return {"share_found": np.mean(found, axis=1)}


if __name__ == "__main__":
    print(lab.contrast(Rewiring(replicas=20), "migrates", seed=101))
