"""Trials on several cores and on a cluster."""

import threading

import attrs
import distributed
import numpy as np
import pytest
from helpers import CLUSTER

import alifekit as ak
from alifekit.core.engine import using_workers
from alifekit.scenarios import garden
from alifekit.scenarios.bacteria import Bacteria

THREADS = set()
SMALL = {"seed": 1, "size": 12, "ticks": 60, "shard": 4}
HARSH = garden.Garden(size=8, grass=0.01, rocks=0.3)


@attrs.frozen
class Noting(garden.Grazer):
    def acted(self, creatures):
        THREADS.add(threading.get_ident())


@attrs.frozen
class Paddock(ak.Scenario):
    replicas: int = 1

    def make(self, seed):
        world = ak.GridWorld((6, 6), seed=seed, replicas=self.replicas)
        world.scatter(garden.Grass(), count=8)
        world.populate(Noting(), count=1, name="creature")
        return world


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=2, **CLUSTER) as cluster,
        distributed.Client(cluster, set_as_default=False) as made,
    ):
        yield made


@pytest.mark.slow
@pytest.mark.parametrize("scenario", [garden.Garden(), Bacteria().with_brain(ak.NeatBrain())])
def test_the_results_are_the_same_whoever_runs_the_shards(scenario, client, monkeypatch):
    settings = {**SMALL, "shared": False, "elite": 1, "measures": "position"}
    runs = []
    for engine, where in [
        ("numpy", {"workers": 1}),
        ("compiled", {"workers": 1}),
        ("compiled", {"workers": 3}),
        ("compiled", {"client": client}),
    ]:
        monkeypatch.setenv("ALIFEKIT_ENGINE", engine)
        runs.append(run := ak.evolve(scenario, 3, **settings, **where))
        assert {**run.summary(), "seconds": 0} == {**runs[0].summary(), "seconds": 0}
        assert (run.measures == runs[0].measures).all()
        assert [x.fingerprint() for x in run.worlds] == [x.fingerprint() for x in runs[0].worlds]
    assert [world.replicas for world in run.worlds] == [4, 4, 4]
    assert len({world.seed for world in run.worlds}) == 3


def test_each_genome_gets_the_score_of_its_own_life_in_whichever_shard():
    def own(creatures):
        assert creatures.replica.tolist() == [*range(12)]
        return np.array([genome.digest[0] for genome in creatures.genome])

    run = ak.evolve(HARSH, 2, **{**SMALL, "ticks": 900}, fitness=own, measures="age")
    assert run.fitness.tolist() == [genome.digest[0] for genome in run.genomes]
    assert run.summary()["deaths"] > 0 and run.measures.min() < 900


def test_a_column_scores_as_a_function_of_it_does():
    settings = {**SMALL, "ticks": 900}
    named = ak.evolve(HARSH, 2, **settings, fitness="age")
    called = ak.evolve(HARSH, 2, **settings, fitness=lambda creatures: creatures.age)
    assert named.fingerprint() == called.fingerprint() and named.fitness.min() < 900


def test_the_summary_pools_all_shards():
    run = ak.evolve(garden.Garden(), 1, **SMALL)
    summary = run.summary()
    assert (summary["alive"], summary["ticks"], summary["creature_steps"]) == (12, 60, 720)
    each = [world.summary()["meals_per_100_steps"] for world in run.worlds]
    assert summary["meals_per_100_steps"] == pytest.approx(np.mean(each))


def test_a_users_python_stays_on_the_calling_thread(monkeypatch):
    monkeypatch.setenv("ALIFEKIT_ENGINE", "compiled")
    THREADS.clear()
    ak.evolve(Paddock(), 2, **SMALL, workers=3)
    assert {threading.get_ident()} == THREADS


def test_an_error_in_a_shard_leaves_the_evolution_whole(monkeypatch):
    monkeypatch.setenv("ALIFEKIT_ENGINE", "compiled")
    run = ak.evolve(Paddock(), 1, **SMALL, workers=2)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Noting, "acted", lambda self, creatures: THREADS.add(1 / 0))
        run.run(1)
    assert run.run(1).fingerprint() == ak.evolve(Paddock(), 2, **SMALL).fingerprint()


@pytest.mark.parametrize(
    ("size", "ticks", "sizes"), [(600, 1000, [600]), (600, 1700, [300, 300]), (200, 6000, [200])]
)
def test_only_a_large_trial_is_cut_by_default(size, ticks, sizes):
    run = ak.evolve(garden.Garden(size=7, grass=0), 1, seed=1, size=size, ticks=ticks)
    assert [world.replicas for world in run.worlds] == sizes


@pytest.mark.slow
def test_an_objective_gives_the_same_on_a_cluster(client):
    options = {"measures": ["pieces_each", "speed"], "ticks": 30, "shard": 2, "seed": 1}
    here, there = (
        ak.Objective(Bacteria(), **options),
        ak.Objective(Bacteria(), **options, client=client),
    )
    vectors = np.random.default_rng(1).normal(size=(5, here.size))
    assert all(map(np.array_equal, here(vectors), there(vectors)))


def test_threads_do_not_change_the_results(monkeypatch):
    monkeypatch.setenv("ALIFEKIT_ENGINE", "compiled")
    runs = (ak.evolve(HARSH, 3, **{**SMALL, "ticks": 900}, workers=count) for count in (1, 2, 5))
    assert len({run.fingerprint() for run in runs}) == 1


@pytest.mark.parametrize("where", [{"workers": 0}, {"workers": 2, "client": object()}])
def test_workers_are_checked(where):
    with pytest.raises(ak.SetupError, match="workers"):
        ak.Evolution(Paddock(), **where)


@pytest.mark.slow
def test_a_large_world_is_the_same_on_any_number_of_cores():
    scenario, prints = garden.Garden(size=900, creatures=31_000, births="replace"), set()
    for workers, engine in ((1, "numpy"), (1, "compiled"), (3, "compiled")):
        with using_workers(workers):
            prints.add((world := scenario.build(1).run(40, engine=engine)).fingerprint())
    assert len(prints) == 1 and world._engine.pace.program._plan.layout.splitting
