"""2,000 different recurrent nets as one batch, beside the same nets one at a time.

The batch is timed in a real tick, from the senses to the end of learning, on one core. The
yardsticks are NumPy with a matrix for each net and, for the forward pass, neat-python.
"""

import statistics
import time

import attrs
import numpy as np
from neat.activations import ActivationFunctionSet
from neat.nn import RecurrentNetwork

import alifekit as ak

COUNT, INPUTS, OUTPUTS, RATE, LIMIT = 2000, 26, 10, 0.001, 4.0  # The last input is the bias.
SIGHTS = (np.random.default_rng(0).random((INPUTS - 1, COUNT)) < 0.25).astype(np.float32)


@attrs.frozen
class Fixed(ak.Sense):
    def labels(self, kinds):
        return [str(n) for n in range(INPUTS - 1)]

    def sense(self, creatures):
        return SIGHTS.copy()


def population(genomes, learners):
    world = ak.GridWorld((64, 64), seed=0)
    body = ak.Creature(senses=[Fixed()], actions=[ak.Interact(f"a{n}") for n in range(OUTPUTS)])
    world.populate(body, count=COUNT, genome=genomes, learners=learners)
    return world


class OneNet:
    """One net of its own size, with no padding, no allocation in a step, and float32 throughout."""

    def __init__(self, bits, sights):
        self.mask = np.ascontiguousarray(bits.T[INPUTS:], np.float32)
        self.weights, self.change = self.mask.copy(), np.empty_like(self.mask)
        self.state = np.zeros(len(bits), np.float32)
        self.sights = np.append(sights, np.float32(1))
        self.low, self.high = np.array(-LIMIT, np.float32), np.array(LIMIT, np.float32)

    def step(self, learn):
        self.state[:INPUTS] = self.sights
        post = 0.5 + 0.5 * np.tanh(0.5 * (self.weights @ self.state))
        if learn:
            np.multiply((RATE * post)[:, None], self.state, out=self.change)
            self.change *= self.mask
            self.weights += self.change
            self.weights.clip(self.low, self.high, self.weights)
        self.state[INPUTS:] = post
        return post[:OUTPUTS].argmax()


def neat_net(bits):
    # neat-python's sigmoid multiplies by 5, which a response of 0.2 undoes.
    sigmoid = ActivationFunctionSet().get("sigmoid")
    nodes = [
        (to, sigmoid, sum, 0.0, 0.2, [(int(source), 1.0) for source in bits[:, to].nonzero()[0]])
        for to in range(INPUTS, len(bits))
    ]
    return RecurrentNetwork([*range(INPUTS)], [*range(INPUTS, INPUTS + OUTPUTS)], nodes)


def milliseconds(step, ticks):
    start = time.perf_counter()
    for _ in range(ticks):
        step()
    return (time.perf_counter() - start) * 1000 / ticks


def measure(density):
    rng = np.random.default_rng(1)
    genomes = [ak.DirectGenome.random(rng, size, density) for size in rng.integers(36, 65, COUNT)]
    learning = population(genomes, [ak.Hebbian("plain", RATE, LIMIT)])
    frozen = population(genomes, [])
    nets, plain = ([OneNet(g.bits, SIGHTS[:, n]) for n, g in enumerate(genomes)] for _ in range(2))
    neats = [(neat_net(g.bits), [*SIGHTS[:, n].tolist(), 1.0]) for n, g in enumerate(genomes)]
    steps = {
        "batch, learning": learning.step,
        "NumPy, learning": lambda: [net.step(True) for net in nets],
        "batch, forward": frozen.step,
        "NumPy, forward": lambda: [net.step(False) for net in plain],
        "neat-python, forward": lambda: [net.activate(sights) for net, sights in neats],
    }
    # The median leaves out the first round, which compiles.
    rounds = [{name: milliseconds(step, 10) for name, step in steps.items()} for _ in range(5)]
    for row in (0, COUNT - 1):  # All have run as many ticks, so they must have got the same.
        matrix, size = learning.creatures[row].brain.matrix, genomes[row].limit
        np.testing.assert_allclose(matrix[:size, INPUTS:size].T, nets[row].weights, atol=1e-4)
        ours = [*frozen.creatures[row].brain.activations["Action"].values()]
        np.testing.assert_allclose(ours, neats[row][0].activate(neats[row][1]), atol=1e-3)
    return {name: statistics.median(one[name] for one in rounds) for name in steps}


if __name__ == "__main__":
    ak.use_engine("compiled")
    print("| Links | Run | Milliseconds a tick | Times the batch's |\n|--:|---|--:|--:|")
    for density in (0.1, 0.5):
        times = measure(density)
        for name, spent in times.items():
            batch = times[f"batch, {name.rpartition(' ')[2]}"]
            print(f"| {density:.0%} | {name} | {spent:.1f} | {spent / batch:.1f} |")
