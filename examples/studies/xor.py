"""XOR by NEAT, the test of Stanley and Miikkulainen (2002). About 2 minutes on 2 cores.

A life is four ticks, one for each pair of bits. A net has solved it if all four answers are on the
right side of 0.5, which none can do without a hidden neuron.
"""

import attrs
import numpy as np
from joblib import Parallel, delayed

import alifekit as ak
from alifekit import lab

SEEDS, SIZE, GENERATIONS = range(1001, 1101), 150, 300


@ak.register("xor-bits")
@attrs.frozen
class Bits(ak.Sense):
    name: str = "Bits"

    def labels(self, kinds):
        return "a", "b"

    def sense(self, creatures):
        return np.stack([creatures.age % 2, creatures.age // 2 % 2])


@ak.register("xor-answer")
@attrs.frozen
class Answer(ak.Action):
    error, right = ak.Column(0.0), ak.Column(0)

    def heads(self):
        return [ak.Number("Answer")]

    def attempt(self, creatures):
        miss = abs(creatures.answer - (creatures.age + creatures.age // 2) % 2)
        creatures.error += miss
        creatures.right += miss < 0.5


@ak.register("xor")
@attrs.frozen
class Xor(ak.Scenario):
    """Nets that are asked whether two bits differ."""

    rules: ak.NeatRules = ak.NeatRules(recurrent=False)

    def make(self, seed):
        world = ak.GridWorld((16, 16), seed=seed)
        body = ak.Creature(senses=[Bits()], actions=[Answer()])
        world.populate(body, count=SIZE, brain=ak.NeatBrain(rules=self.rules))
        return world

    def fitness(self, creatures):
        return (4 - creatures.error) ** 2


def solve(scenario, seed):
    """The evaluations that it took, and the solution's hidden neurons. NaN if there was none."""
    evolution = ak.Evolution(scenario, seed=seed, size=SIZE, ticks=4, shared=True)
    for _ in range(GENERATIONS):
        nets = evolution.run(1).world.populations["creature"].members
        if len(solved := nets[nets.right == 4]):
            return evolution.generation * SIZE, len(solved.genome[0].hidden)
    return np.nan, np.nan


if __name__ == "__main__":
    fixed = attrs.evolve(Xor().rules, add_neuron=0)
    for name, scenario, seeds in (
        ("NEAT", Xor(), SEEDS),
        ("No new neurons", Xor(fixed), SEEDS[:10]),
    ):
        runs = np.array(Parallel(n_jobs=-1)(delayed(solve)(scenario, seed) for seed in seeds))
        evaluations, hidden = runs[~np.isnan(runs[:, 0])].T
        print(f"{name}: {len(evaluations)} of {len(runs)} runs solved it")
        if len(evaluations) > 1:
            print(f"  evaluations {lab.plus_minus(evaluations, '{:,.0f}')}", end=" ")
            print(f"(SD {evaluations.std(ddof=1):,.0f}), hidden neurons {hidden.mean():.2f}")
