"""A new object, a new lobe and a new learning rule, with no change to the library."""

import attrs

import alifekit as ak
from alifekit.scenarios import garden


@ak.register("nettle")
@attrs.frozen
class Nettle(ak.ObjectType):
    sting: float = 45.0

    def on_eat(self, event):  # everyone who ate a nettle this tick
        event.actors.satiation += 10
        event.actors.pain += self.sting
        event.targets.respawn()


@ak.register("echo")
@attrs.frozen
class Echo(ak.Lobe):
    leak: float = 0.8

    def activate(self, inputs, previous):  # arrays of (neurons, creatures)
        return self.leak * previous + (1 - self.leak) * inputs


@ak.register("my-oja")
@attrs.frozen
class Oja(ak.LocalRule):  # a Learner that works synapse by synapse
    rate: float = 0.001

    def delta(self, syn):  # syn.pre, .post, .weight and .reward broadcast
        return self.rate * syn.post * (syn.pre - syn.post * syn.weight)


genome = garden.genome().with_genes(
    ak.LobeGene("Echo", Echo(), size=4),
    ak.ConnectionGene("Vision", "Echo"),
    ak.ConnectionGene("Echo", "Action"),
)
world = ak.GridWorld((32, 32), seed=1)
world.scatter(garden.Grass(), density=0.08)
world.scatter(Nettle(), count=30)
world.populate(
    garden.Grazer(),
    count=40,
    genome=genome,
    learners=[ak.QLearning(), Oja(connections=["Vision->Echo"])],
)
world.run(300)
print(world.action_counts["eat:nettle"])
print(next(iter(world.creatures)).brain.activations["Vision"]["nettle"])
