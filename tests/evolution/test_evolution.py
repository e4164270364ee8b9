"""The generational algorithm."""

import json
import os

import attrs
import numpy as np
import pytest

import alifekit as ak
from alifekit.cli import main
from alifekit.scenarios import garden, trail


@attrs.frozen
class Height(ak.Genome):
    """An encoding that has nothing to do with strands."""

    value: float = 0.0

    @classmethod
    def design(cls, founders, brain):
        return ak.RandomBrain()

    @classmethod
    def body_columns(cls, founders):
        return {"height": ak.Column(0.0, dtype=float)}

    def express(self, genomes, newborn):
        newborn.height = [genome.value for genome in genomes]

    @classmethod
    def recombine(cls, firsts, seconds, rng):
        return [cls((a.value + b.value) / 2) for a, b in zip(firsts, seconds, strict=True)]

    @classmethod
    def mutated(cls, genomes, rng):
        return [cls(genome.value + rng.normal()) for genome in genomes]


@attrs.frozen
class Meadow(ak.Scenario):
    replicas: int = 1

    def make(self, seed):
        world = ak.GridWorld((9, 9), seed=seed, replicas=self.replicas)
        life = ak.Mating(maturity=0, max_age=3)
        group = world.populate(garden.Grazer(life=life), count=3, genome=Height())
        group.members.pain = 50
        return world


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("selection", ["tournament", "truncation", "proportional"])
def test_any_genome_evolves_under_any_selection_and_not_without(selection, shared):
    options = {"seed": 1, "size": 40, "ticks": 2, "shared": shared, "selection": selection}
    selected = ak.evolve(Meadow(), 20, fitness="height", **options)
    drifting = ak.evolve(Meadow(), 20, fitness=lambda c: c.rng.random(len(c)), **options)
    assert selected.fitness.tolist() == [genome.value for genome in selected.genomes]
    assert selected.mean_fitness[-1] > 5 > abs(np.mean([g.value for g in drifting.genomes]))
    assert (np.diff(selected.best_fitness) >= 0).all()  # The elite goes on unchanged.
    assert selected.best.value == selected.best_fitness[-1]
    assert selected.world.replicas == (1 if shared else 40)
    assert selected.world.summary()["births"] == 0 and selected.world.creature(0).pain >= 18


def test_the_dead_are_scored_at_their_death():
    assert set(ak.evolve(Meadow(), 1, ticks=50, fitness="age").fitness) == {3}


@pytest.mark.parametrize(
    ("selection", "fitness", "odds"),
    [
        (ak.Proportional(), [1, 2, 3, 4], [1, 2, 3, 4]),
        (ak.Proportional(), [-1, 0, 1, 2], [0, 1, 2, 3]),
        (ak.Proportional(), [0, 0, 0, 0], [1, 1, 1, 1]),
        (ak.Truncation(0.5), [4, 1, 3, 2], [1, 0, 1, 0]),
        (ak.Tournament(2), [1, 2, 3, 4], [1, 3, 5, 7]),
    ],
)
def test_selection_odds(selection, fitness, odds):
    chosen = selection.choose(np.array(fitness, float), 40_000, np.random.default_rng(0))
    shares = np.bincount(chosen, minlength=4) / 40_000
    assert shares == pytest.approx(np.divide(odds, sum(odds)), abs=0.01)


def test_running_in_parts_equals_one_run_and_the_command(capsys):
    options = {"seed": 3, "size": 12, "ticks": 40}
    parts = ak.Evolution(garden.Garden(), **options).run(1).run(2).summary()
    line = "evolve garden --seed 3 --size 12 --ticks 40 --generations 3"
    assert main([*line.split(), "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed.pop("engine") == os.environ["ALIFEKIT_ENGINE"]
    assert {**printed, "seconds": 0} == {**parts, "seconds": 0}
    assert (printed["ticks"], printed["creature_steps"]) == (120, 1440)
    assert len(printed["mean_fitness"]) == len(printed["best_fitness"]) == 3
    assert main(line.split()) == 0 and "mean fitness" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--selection tournamnt", "Did you mean 'tournament'"),
        ("--size 5 --elite 5", "no room for children"),
        ("--fitness agee", "Did you mean 'age'"),
        ("--set brain=random", "nothing to evolve"),
        ("--size 2000 --shared", "no room"),
        ("--generations 0", "at least 1"),
    ],
)
def test_bad_options_are_refused(capsys, options, message):
    assert main(["evolve", "garden", *options.split()]) == 2
    assert message in capsys.readouterr().err


def test_five_saves_and_reloads_list_each_generation_once(tmp_path):
    scenario, options = trail.Trail(strains=6), {"seed": 1, "size": 6, "ticks": 20}
    evolution = ak.Evolution(scenario, **options)
    for _ in range(5):
        evolution.run(1).save(tmp_path / "e.alife")
        evolution = ak.load(tmp_path / "e.alife")
    assert evolution.mean_fitness == ak.evolve(scenario, 5, **options).mean_fitness
