"""Does a clamped child come to agree with its teacher?

Children live alone in the recurrent world for 630 ticks, clamped for the first 600. Their twins
have the same genomes and rule, and are never clamped. All then sit one exam, which is a stretch of
the teacher's life in another world. A sight that a child or its twin has met before does not count.
"""

import attrs
import numpy as np

import alifekit as ak
from alifekit import lab
from alifekit.scenarios.recurrent.organism import COMPASS, Food, Organism, Poison

SEEDS = range(100, 120, 2)
TEACHER = ak.ScriptedBrain(
    [
        ak.Reflex("eat", "Here.food == 1"),
        *(ak.Reflex(way, f"Vision.{way} food == 1") for way in COMPASS),
        ak.Reflex("northeast"),
    ]
)


@attrs.frozen(eq=False)
class Exam(ak.Sense):
    """Shows everyone the same recorded inputs, one in each tick."""

    name: str
    paper: ak.Samples

    def labels(self, kinds):
        return self.paper.layout.inputs[self.name]

    def sense(self, creatures):
        return self.paper.inputs[self.name][:, [self.world.tick] * len(creatures)]


def home(seed, count, body=None, **mind):
    world = ak.GridWorld((32, 32), directions=8, seed=seed, replicas=count)
    world.scatter(Food(), density=0.1)
    world.scatter(Poison(), density=0.05)
    world.populate(body or Organism(), count=1, **mind)
    return world


def sights(samples):
    """A number for each pattern of things seen. Energy is left out, or every input would be new."""
    bits = np.concatenate([samples.inputs["Here"][:2], samples.inputs["Vision"]])
    return 2 ** np.arange(len(bits)) @ bits.astype(int)


def agreement(seed, rule="oja", shared=False, count=12):
    """The share of new sights at which each child, each twin and one fixed action are right."""
    rng = np.random.default_rng(seed)
    brain = ak.SharedBrain(directions=COMPASS) if shared else ak.RecurrentBrain()
    genomes = [ak.DirectGenome.random(rng, 10 if shared else 38, 0.8) for _ in range(count)]
    paper = ak.collect(home(seed + 1, 1, brain=TEACHER), 300)
    answers, hebb = paper.outputs["Action"], ak.Hebbian(rule, rate=0.005)
    sitter = Organism(cost=0, dowry=1000, senses=[Exam(name, paper) for name in paper.inputs])
    right, new = [], np.ones((count, len(paper)), bool)
    for learners in ([ak.Imitation(TEACHER, childhood=600), hebb], [hebb]):
        world = home(
            seed, count, Organism(cost=0.05), genome=genomes, brain=brain, learners=learners
        )
        life = ak.collect(world, 630)
        new &= [~np.isin(sights(paper), sights(life[life.id == n])) for n in range(count)]
        hall = ak.GridWorld((32, 32), directions=8, seed=seed)
        hall.populate(sitter, count=count, genome=genomes, brain=brain, learners=[])
        for pupil in world.creatures:
            hall.creature(pupil.id).brain.load(pupil.brain.export())
        right.append(answers == ak.collect(hall, len(paper)).outputs["Action"].reshape(-1, count).T)
    commonest = [np.bincount(answers[fresh]).max() / fresh.sum() for fresh in new]
    return *(np.mean(one, axis=1, where=new) for one in right), np.array(commonest)


if __name__ == "__main__":
    print("| Net | Rule | Child | Twin | Commonest action |\n|---|---|--:|--:|--:|")
    for shared in (False, True):
        for rule in ("oja", "polyworld", "plain"):
            runs = np.mean([agreement(seed, rule, shared) for seed in SEEDS], axis=2)
            cells = " | ".join(lab.plus_minus(100 * shares, "{:.0f}%") for shares in runs.T)
            print(f"| {'shared' if shared else 'whole-field'} | {rule} | {cells} |")
