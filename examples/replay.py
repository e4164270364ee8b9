"""A learner that keeps its last steps in a buffer, and learns from a random one in each tick. The
control has a rate of 0.

To watch it: alifekit view replay-garden --plugin replay.py
"""

import attrs
import numpy as np

import alifekit as ak
from alifekit import lab
from alifekit.scenarios import garden


@ak.register("replay-q")
@attrs.frozen
class ReplayQ(ak.SynapticLearner):
    """Q-learning from a replay buffer, on the connection from Vision to Action."""

    connections = ("Vision->Action",)
    rate: float = 0.1
    size: int = 200

    def columns(self, layout):
        sights = ak.Column(0.0, shape=[self.size, layout.inputs["Vision"]])
        steps = {"did": ak.Column(0, shape=self.size), "got": ak.Column(0.0, shape=self.size)}
        return {"before": sights, "after": sights, "filled": ak.Column(0), **steps}

    def learn(self, experience):
        before, after, did, got, filled = map(
            self.stored, ("before", "after", "did", "got", "filled")
        )
        all_ = np.arange(len(experience))
        slot = filled % self.size
        before[slot, :, all_] = experience.inputs["Vision"].T
        after[slot, :, all_] = (experience.next_inputs["Vision"] * ~experience.terminal).T
        did[slot, all_] = experience.action
        got[slot, all_] = experience.reward / self.layout.reward_scale
        filled += 1

        slot = self.rng.integers(np.minimum(filled, self.size))
        weights, action, seen = (
            self.brain.weights(self.trained[0]),
            did[slot, all_],
            before[slot, :, all_],
        )
        best = np.einsum("afn,nf->an", weights, after[slot, :, all_]).max(axis=0)
        error = got[slot, all_] + 0.9 * best - (weights[action, :, all_] * seen).sum(axis=1)
        weights[action, :, all_] += self.rate * error[:, None] * seen


@ak.register("replay-garden")
@attrs.frozen
class ReplayGarden(ak.Scenario):
    ticks = 2000
    learns: bool = True
    replicas: int = 1

    def make(self, seed):
        world = ak.GridWorld((24, 24), seed=seed, replicas=self.replicas)
        world.scatter(garden.Grass(), density=0.1)
        body = garden.Grazer().with_parts(ak.Need("satiation"))  # It cannot starve.
        world.populate(body, count=10, learners=[ReplayQ(rate=0.1 * self.learns)])
        return world

    def measures(self, world):
        tally = world.populations["creature"].tally
        return {
            "meals_per_100_steps": ak.Ratio(100 * tally.count("eat", "grass", True), tally.count())
        }


if __name__ == "__main__":
    print(lab.contrast(ReplayGarden(replicas=20), "learns", seed=101))
