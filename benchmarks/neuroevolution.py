"""NEAT beside neat-python, in seconds to a solution, on one core.

The task is to swing a pendulum up and hold it: Gymnasium's Pendulum with a torque of 5. A solution
scores within 2% of the best known. A trial is 600 steps: 200 from each of three starts. Both have
150 feed-forward genomes. neat-python has the rates of its own examples, and physics in plain
Python. alifekit has its defaults, and its times include loading the compiler and compiling, as each
run is a process of its own.
"""

import math
import multiprocessing
import random
import statistics
import tempfile
import time
from pathlib import Path

import attrs
import neat
import numpy as np

import alifekit as ak

SIZE, STEPS, STARTS, SOLVED, GENERATIONS = 150, 200, (3.1, -2.4, 1.7), -102, 100
TORQUE, SEEDS = 5, range(101, 111)


def swing(angle, spin, torque, sin, clip):
    """One step, for numbers or for arrays. Returns the new angle and spin, and the cost."""
    cost = angle * angle + 0.1 * spin * spin + 0.001 * torque * torque
    spin = clip(spin + 0.75 * sin(angle) + 0.15 * torque, -8, 8)
    return (angle + 0.05 * spin + math.pi) % math.tau - math.pi, spin, cost


@attrs.frozen
class Pose(ak.Sense):
    def labels(self, kinds):
        return "cosine", "sine", "spin"

    def sense(self, creatures):
        return np.stack([np.cos(creatures.angle), np.sin(creatures.angle), creatures.spin / 8])


@attrs.frozen
class Push(ak.Action):
    angle, spin, score = ak.Column(0.0), ak.Column(0.0), ak.Column(0.0)

    def heads(self):
        return [ak.Number("Torque", -TORQUE, TORQUE)]

    def update(self, creatures):
        anew = creatures[creatures.age % STEPS == 0]
        anew.angle, anew.spin = np.take(STARTS, anew.age // STEPS % len(STARTS)), 0

    def attempt(self, c):
        c.angle, c.spin, cost = swing(c.angle, c.spin, c.torque, np.sin, np.clip)
        c.score -= cost / len(STARTS)


@attrs.frozen
class Pendulum(ak.Scenario):
    founders: int = SIZE

    def for_trials(self, replicas):
        return Pendulum(founders=1)

    def make(self, seed):
        world = ak.GridWorld((16, 16), seed=seed)
        body = ak.Creature(senses=[Pose()], actions=[Push()])
        brain = ak.NeatBrain(rules=ak.NeatRules(recurrent=False))
        world.populate(body, count=self.founders, brain=brain)
        return world


def ours(seed):
    ticks = STEPS * len(STARTS)
    run = ak.Evolution(Pendulum(), seed=seed, size=SIZE, ticks=ticks, shared=True, fitness="score")
    while run.generation < GENERATIONS and max(run.best_fitness, default=-math.inf) < SOLVED:
        run.run(1)
    return run.generation


def score(genomes, config):
    for _, genome in genomes:
        activate, total = neat.nn.FeedForwardNetwork.create(genome, config).activate, 0.0
        for angle in STARTS:
            spin = 0.0
            for _ in range(STEPS):
                (output,) = activate((math.cos(angle), math.sin(angle), spin / 8))
                angle, spin, cost = swing(angle, spin, TORQUE * (2 * output - 1), math.sin, clamp)
                total += cost
        genome.fitness = -total / len(STARTS)


def clamp(value, low, high):
    return low if value < low else high if value > high else value


def configuration():
    number = "init_mean={0} init_stdev={1} max_value=30 min_value=-30 mutate_power=0.5 "
    number += "mutate_rate={2} replace_rate={3}"
    numbers = {"weight": (0, 1, 0.8, 0.1), "bias": (0, 1, 0.7, 0.1), "response": (1, 0, 0, 0)}
    sections = {
        "NEAT": f"fitness_criterion=max fitness_threshold={SOLVED} pop_size={SIZE} "
        "reset_on_extinction=False no_fitness_termination=False",
        "DefaultGenome": "num_inputs=3 num_outputs=1 num_hidden=0 feed_forward=True "
        "initial_connection=full_direct activation_default=sigmoid activation_options=sigmoid "
        "activation_mutate_rate=0 aggregation_default=sum aggregation_options=sum "
        "aggregation_mutate_rate=0 compatibility_disjoint_coefficient=1 "
        "compatibility_weight_coefficient=0.5 conn_add_prob=0.5 conn_delete_prob=0.5 "
        "node_add_prob=0.2 node_delete_prob=0.2 enabled_default=True enabled_mutate_rate=0.01 "
        + " ".join(
            f"{k}_{x}" for k, given in numbers.items() for x in number.format(*given).split()
        ),
        "DefaultSpeciesSet": "compatibility_threshold=3",
        "DefaultStagnation": "species_fitness_func=max max_stagnation=20 species_elitism=2",
        "DefaultReproduction": "elitism=2 survival_threshold=0.2",
    }
    text = " ".join(f"[{name}] {entries}" for name, entries in sections.items())
    parts = neat.DefaultReproduction, neat.DefaultSpeciesSet, neat.DefaultStagnation
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "config")).write_text(text.replace(" ", "\n"))
        return neat.Config(neat.DefaultGenome, *parts, str(path))


def theirs(seed):
    random.seed(seed)
    population = neat.Population(configuration())
    population.run(score, GENERATIONS)
    return min(population.generation + 1, GENERATIONS)


def timed(solve, seed):
    start = time.perf_counter()
    return solve(seed), time.perf_counter() - start


if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        runs = [[pool.apply(timed, (solve, seed)) for solve in (ours, theirs)] for seed in SEEDS]
    print("| | Solved | Median generations | Median seconds | Mean seconds | A generation, ms |")
    for name, results in zip(("alifekit", "neat-python"), zip(*runs, strict=True), strict=True):
        generations, seconds = zip(*results, strict=True)
        solved, each = sum(x < GENERATIONS for x in generations), sum(seconds) / sum(generations)
        cells = statistics.median(generations), statistics.median(seconds), statistics.mean(seconds)
        print(
            f"| {name} | {solved} | {' | '.join(f'{x:.1f}' for x in cells)} | {1000 * each:.0f} |"
        )
