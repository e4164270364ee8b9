"""Measures and comparisons that could mislead."""

import attrs
import numpy as np
import pytest

import alifekit as ak
from alifekit import lab
from alifekit.lab.independence import most_replicas
from alifekit.lab.statistics import effect
from alifekit.scenarios import arena, bacteria, foragers, garden, recurrent, trail


def test_survival_is_undefined_once_no_founder_could_be_alive():
    world = garden.Garden(max_age=40, maturity=5).build(1)
    assert world.run(39).summary()["survival"] == 1
    assert world.run(1).summary()["survival"] is None and world.creatures
    vary = {"maturity": [5, 100]}  # The second dies out, and so would stop early.
    table = lab.compare(garden.Garden(max_age=40), vary, replicates=2, ticks=60, seed=1).summary
    assert "survival" not in set(table.measure)


@attrs.frozen
class TwoSpecies(ak.Scenario):
    life: int = 3
    replicas: int = 1

    def make(self, seed):
        world = ak.GridWorld((6, 6), seed=seed, replicas=self.replicas)
        world.populate(garden.Grazer(), count=2, name="hare")
        world.populate(garden.Grazer(life=ak.OldAge(self.life)), count=2, name="wolf")
        return world


def test_extinction_is_reported_for_each_population():
    table = lab.compare(TwoSpecies(), {"life": [3, 99]}, replicates=3, ticks=5, seed=1).summary
    rows = table[table.measure.str.endswith("extinct")]
    assert [*zip(rows.measure, rows.estimate, strict=True)] == [
        ("hare extinct", 0), ("hare extinct", 0), ("wolf extinct", 1), ("wolf extinct", 0),
    ]  # fmt: skip


@attrs.frozen
class Lottery(ak.Scenario):
    drawn: str = "nothing"
    replicas: int = 1

    def make(self, seed):
        world, rng = (
            ak.GridWorld((9, 9), seed=seed, replicas=self.replicas),
            np.random.default_rng(seed),
        )
        number = {self.drawn: int(rng.integers(1, 9))}.get
        world.scatter(garden.Rock(), at=[(number("place", 1), 0)])
        world.scatter(garden.Grass(food=number("parameter", 1)), count=number("count", 1))
        world.add_field("mud", number("field", 1))
        genome = garden.genome().with_genes(ak.TraitGene("frustration", number("genome", 1)))
        world.populate(garden.Grazer(), count=2, genome=genome).members.pain = number("column", 1)
        return world


@pytest.mark.parametrize("drawn", ["place", "parameter", "count", "field", "genome", "column"])
def test_replicates_share_nothing_that_is_drawn(drawn):
    assert (most_replicas(Lottery(drawn), 20), most_replicas(Lottery(), 20)) == (1, 20)


def test_replicates_of_the_built_ins_step_together_where_they_can():
    together = (
        garden.Garden(),
        bacteria.Bacteria(bacteria=3),
        arena.Arena(creatures=2),
        trail.Trail(),
    )
    together += foragers.Foragers(brain="random"), recurrent.Recurrent(organisms=3, size=9)
    assert [most_replicas(scenario, 6) for scenario in together] == [6] * 6
    assert most_replicas(trail.Trail(strains=4), 6) == 4
    assert most_replicas(recurrent.Recurrent(organisms=3, size=9, strains=1), 6) == 1


@pytest.mark.slow
def test_each_replicate_of_foragers_trains_its_own_net(monkeypatch):
    seeds, train = [], foragers.Foragers.train
    monkeypatch.setattr(
        foragers.Foragers, "train", lambda self: seeds.append(self.training) or train(self)
    )
    lab.compare(
        foragers.Foragers(explorers=4, size=11), {"training": [1, 2]}, replicates=3, ticks=2
    )
    assert len({seed for seed in seeds if seed > 9}) == 6


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        (0.1 + 0.2, 0.3, True),
        (float(np.float32(0.1)), 0.1, True),
        (0.1 + 0.2 - 0.3, 0, True),
        ([0.3, 0.1 + 0.2] * 5, 0.3, True),
        (0.3001, 0.3, False),
        (1e9 + 1, 1e9, False),
        (2e-20, 1e-20, False),
    ],
)
def test_constants_that_differ_by_rounding_are_equal(one, other, same):
    result = effect(np.full(10, one, float), np.full(10, other, float))
    assert np.isnan(result["p"]) and result["difference"] == 0 if same else result["p"] < 0.001


def test_an_infinite_measure_makes_its_mean_infinite():
    @attrs.frozen
    class Maze(garden.Garden):
        def measures(self, world):
            return {"time_to_food": np.array([10.0, np.inf])}

    assert Maze(replicas=2).build(1).summary()["time_to_food"] == np.inf
    assert effect(np.array([1, np.inf]), np.array([1.0, 2]))["difference"] == np.inf


def test_no_mean_lifespan_exceeds_the_longest_life():
    lone = garden.Garden(size=8, creatures=1, births="replace", brain="random")
    result = lab.compare(lone, {"rocks": [0.05, 0.1]}, replicates=30, ticks=700, seed=1)
    means = result.replicates.query("measure == 'lifespan_restricted_mean'")
    oldest = result.ages.groupby(["condition", "replicate"])["age"].max()
    assert (means.set_index(["condition", "replicate"])["value"] / oldest).max() <= 1


def test_a_constant_effect_has_an_interval_of_no_width():
    found = effect(np.full(5, 3.0), np.full(5, 1.0))
    assert (found["low"], found["difference"], found["high"]) == (2, 2, 2)
