"""A generation's measures, where lives end early, shares are of nothing and genomes fail."""

import attrs
import numpy as np
import pandas as pd
import pytest

import alifekit as ak
from alifekit.lab import Recorder
from alifekit.scenarios import garden
from alifekit.scenarios.bacteria import Bacteria

GARDEN = garden.Garden(size=8)
RECURRENT = ak.lookup("recurrent", ak.Scenario)()


@attrs.frozen(eq=False, repr=False)
class Fragile(ak.DirectGenome):
    tag: int = 3

    def develop(self, inputs, outputs):
        return super().develop(inputs, outputs) if self.bits.any() else None


@pytest.mark.parametrize("shard", [None, 4])
def test_a_scenarios_measures_are_those_of_the_worlds_as_they_ended(shard):
    names = ["survival", "meals_per_100_steps"]
    scenario = garden.Garden(grass=0.005)
    run = ak.evolve(scenario, 1, seed=1, size=8, ticks=600, measures=names, shard=shard)
    expected = [np.concatenate([world.measures()[name] for world in run.worlds]) for name in names]
    assert run.summary()["deaths"] > 0 and (np.transpose(expected) == run.measures).all()
    assert run.summary()["survival"] == 1 - run.summary()["deaths"] / 8


def test_a_share_is_pooled_over_a_genomes_lives():
    scenario, name = garden.Garden(grass=0.05), "mean_age_at_death"
    run = ak.evolve(scenario, 1, seed=1, size=20, ticks=500, trials=3, measures=name)
    each = run.world.measures()[name].reshape(3, 20)
    assert (np.isnan(each).any(axis=0) > np.isnan(each).all(axis=0)).any()
    assert run.measures[:, 0] == pytest.approx(pd.DataFrame(each).mean().tolist(), nan_ok=True)


def test_a_measure_that_is_not_defined_does_not_stop_selection():
    settings = {"seed": 1, "size": 8, "ticks": 200}
    ranks = ak.evolve(GARDEN, 1, **settings, score="rank").scores
    settings["measures"] = "mean_age_at_death"
    assert np.ptp(ranks) and (ak.evolve(GARDEN, 1, **settings, score="rank").scores == ranks).all()
    pareto = ak.evolve(GARDEN, 1, **settings, score="pareto")
    assert np.isnan(pareto.measures).all() and pareto.scores[ranks.argmax()] == pareto.scores.max()
    with pytest.raises(ak.SetupError, match="Measure number 1"):
        ak.evolve(GARDEN, 1, **settings, score="novelty")


def test_pareto_puts_nan_last_and_infinity_first():
    run = ak.Evolution(GARDEN, seed=1, size=4, score="pareto")
    assert run.tell([1] * 4, [np.inf, np.nan, 2, 3]).scores.tolist() == [4, 1, 2, 3]


def test_told_measures_get_their_signs_and_must_fit():
    run = ak.Evolution(GARDEN, seed=1, size=4, score="pareto", measures="-pain,position")
    with pytest.raises(ak.SetupError, match="are 3 numbers"):
        run.tell([1] * 4, [1, 2, 3, 9])
    assert run.tell([1] * 4, [[pain, 0, 0] for pain in (1, 2, 3, 9)]).scores.argmax() == 0
    run = ak.Evolution(GARDEN, seed=1, size=4, ticks=5, score="novelty").tell([1] * 4, [1, 2, 3, 9])
    with pytest.raises(ak.SetupError, match="had 1 measures for each genome, and now there are 2"):
        run.run(1)


def test_the_last_generations_scores_are_recorded(tmp_path):
    run = ak.Evolution(GARDEN, seed=1, size=4, ticks=30, score="pareto", measures="age,position")
    with Recorder(run, tmp_path):
        run.run(2)
    table = pd.read_csv(tmp_path / "scores.csv")
    assert (table[["age", "position 1", "position 2"]] == run.measures).all(axis=None)
    assert (table["score"] == run.scores).all()
    assert "by the score Pareto" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("fitness", ["age", lambda them: [one.bits.sum() for one in them.genome]])
def test_a_genome_that_cannot_develop_is_last_even_in_a_good_team(fitness):
    able = [Fragile.random(np.random.default_rng(n), 64, 0.1) for n in range(7)]
    settings = {"size": 8, "ticks": 3, "team": 4, "clones": False, "credit": "team", "elite": 7}
    settings |= {"genomes": [Fragile(np.zeros((64, 64), bool)), *able], "fitness": fitness}
    for seed in range(3):
        run = ak.evolve(RECURRENT, 1, seed=seed, **settings)
        assert run.fitness[0] == run.fitness.min() and run.best.bits.any()
        assert {*run.ask()[:7]} == {*able}


def test_a_subclass_keeps_its_fields_through_mutation():
    parent = Fragile(np.eye(8, dtype=bool), 0.5, tag=7)
    child = Fragile.mutated([parent], np.random.default_rng(1))[0]
    assert child.tag == 7 and (child.bits != parent.bits).any()


def test_what_the_lives_of_many_worlds_lack_is_refused():
    with pytest.raises(ak.SetupError, match="cannot read the tally"):
        ak.evolve(
            GARDEN, 1, size=4, ticks=3, fitness=lambda x: x.individuals()[0].population.tally.births
        )
    genomes = [ak.DirectGenome.random(np.random.default_rng(1), n, 0.1) for n in (64, 70)]
    settings = {"seed": 1, "size": 2, "ticks": 3, "genomes": genomes}
    settings["fitness"] = lambda them: [len(one.brain.weights) for one in them.individuals()]
    with pytest.raises(ak.SetupError, match="set shard to 2"):
        ak.evolve(RECURRENT, 1, shard=1, **settings)
    assert ak.evolve(RECURRENT, 1, shard=2, **settings).fitness.min() > 0


@pytest.mark.parametrize("settings", [{}, {"shared": False, "team": 5}])
def test_a_shard_too_small_for_one_replica_is_refused(settings):
    with pytest.raises(ak.SetupError, match="over shard=4"):
        ak.Evolution(Bacteria(), size=20, shard=4, **settings)
