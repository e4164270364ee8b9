"""Experiments and their statistics."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from typing import ClassVar

import attrs
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from helpers import CLUSTER
from scipy import stats

import alifekit as ak
from alifekit import lab
from alifekit.cli import main
from alifekit.lab import jobs, statistics
from alifekit.scenarios import garden

SMALL = garden.Garden(size=8, creatures=4, births="none")
OPTIONS = {"replicates": 6, "ticks": 40, "seed": 1, "batch": 2}


def test_kaplan_meier_on_a_worked_example():
    curve = statistics.Survival(np.array([(2, 1), (3, 0), (5, 1), (8, 1), (10, 0)]))
    assert curve.alive == pytest.approx([4 / 5, 4 / 5, 8 / 15, 4 / 15, 4 / 15])
    assert curve.median == 8
    assert curve.restricted_mean(10) == pytest.approx(2 + 3 * 4 / 5 + 3 * 8 / 15 + 2 * 4 / 15)
    assert np.isnan(statistics.Survival(np.array([(2, 1), (9, 0), (9, 0)])).median)


def test_effects_use_replicates_and_keep_the_extinct_and_the_censored():
    conditions = {"bare": SMALL.with_parameters(grass=0), "lush": SMALL.with_parameters(grass=0.3)}
    comparison = lab.compare(conditions, replicates=8, ticks=350, seed=1)
    summary = comparison.summary.set_index(["measure", "condition"])
    assert summary.loc[("extinct", "bare"), ["n", "estimate"]].tolist() == [8, 1]
    assert summary.loc[("lifespan_median", "bare"), "estimate"] == 300
    assert np.isnan(summary.loc[("lifespan_median", "lush"), "estimate"])
    assert summary.loc[("lifespan_restricted_mean", "lush"), "estimate"] == pytest.approx(
        350, abs=3
    )
    late = comparison.curves.query("condition == 'bare' and measure == 'alive' and tick == 350")
    assert late["value"].tolist() == [0] * 8

    rows = comparison.replicates.query("measure == 'reward_per_step'")
    bare, lush = (rows[rows["condition"] == name]["value"] for name in conditions)
    test, effects = (
        stats.ttest_ind(lush, bare, equal_var=False),
        comparison.effects.set_index("measure"),
    )
    found = effects.loc["reward_per_step"]
    assert (found["low"], found["high"], found["p"]) == pytest.approx(
        (*test.confidence_interval(), test.pvalue)
    )
    assert found["different"] and found["p_adjusted"] >= found["p"] and lush.nunique() == 8
    assert effects.loc["extinct", "different"] and not effects.loc["births", "different"]


@pytest.mark.slow
def test_a_condition_differs_from_itself_in_no_more_than_5_percent_of_trials():
    # Real runs, with all their correlated and lumpy measures, dealt at random into two conditions.
    pool = lab.compare(SMALL, {"stm": [True, True]}, replicates=600, ticks=400, seed=1)
    table = pool.replicates.pivot(
        index=["condition", "replicate"], columns="measure", values="value"
    )
    table, rng, found, raw = table.to_numpy(), np.random.default_rng(0), [], []
    for _ in range(300):
        first, second = table[rng.choice(len(table), (2, 20), replace=False)].transpose(0, 2, 1)
        p = np.array([statistics.effect(a, b)["p"] for a, b in zip(first, second, strict=True)])
        found.append((statistics.adjusted(p) < 0.05).any())
        raw.append((p < 0.05).any())
    assert 0.01 <= np.mean(found) <= 0.05 < 0.15 < np.mean(raw)
    assert pool.conditions == ["stm=true", "stm=true (2)"] and not pool.effects["different"].any()


def scenario_with_local_plugins(delay=0.0):
    @ak.register("honey")
    @attrs.frozen
    class Honey(ak.ObjectType):
        def on_eat(self, event):
            event.actors.satiation += 9

    @attrs.frozen(kw_only=True)
    class Hive(garden.Garden):
        size = 8
        creatures = 4

        def make(self, seed):
            time.sleep(delay)
            world = super().make(seed)
            world.scatter(ak.lookup("honey")(), count=5)
            return world

    return Hive()


def test_the_number_of_workers_changes_nothing_and_local_plugins_reach_them():
    scenario, vary = scenario_with_local_plugins(), {"stm": [True, False]}
    alone, shared = (lab.compare(scenario, vary, workers=n, **OPTIONS) for n in (1, 2))
    pd.testing.assert_frame_equal(alone.curves, shared.curves, check_exact=True)
    assert alone.replicates.query("measure == 'reward_per_step'")["value"].nunique() == 12


@pytest.mark.slow
def test_plugins_in_a_script_reach_the_workers(tmp_path):
    (tmp_path / "study.py").write_text("""
import attrs, alifekit as ak
from alifekit.scenarios import garden

@ak.register("mine")
@attrs.frozen
class Mine(ak.Scenario):
    food: float = 30.0

    def make(self, seed):
        world = ak.GridWorld((5, 5), seed=seed)
        world.scatter(garden.Grass(self.food), count=9)
        world.populate(garden.Grazer(), count=2)
        return world

if __name__ == "__main__":
    print(len(ak.lab.compare(Mine(), {"food": [1, 30]}, replicates=2, ticks=9, workers=2).effects))
""")
    command = "-m alifekit compare mine --plugin study.py --vary food=1,30 --ticks 9 --workers 2"
    for line in ("study.py", command):
        done = subprocess.run(
            [sys.executable, *line.split()], cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0 and done.stdout, done.stderr


def test_a_class_that_cannot_travel_is_named_at_once():
    @attrs.frozen(kw_only=True)
    class Locked(garden.Garden):
        lock = threading.Lock()

    with pytest.raises(ak.SetupError, match="Locked cannot be sent"):
        lab.compare(Locked(), {"stm": [True, False]}, workers=2, **OPTIONS)


@pytest.mark.filterwarnings("ignore")  # Dask warns of the worker that the test kills.
@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_results_even_if_a_worker_is_killed(capsys):
    vary = {"stm": [True, False]}
    expected = lab.compare(scenario_with_local_plugins(), vary, **OPTIONS)
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **CLUSTER) as cluster,
        Client(cluster) as client,
    ):
        pids, killed = client.run(os.getpid), []

        def kill_a_busy_worker():
            while not (busy := [worker for worker, tasks in client.processing().items() if tasks]):
                time.sleep(0.01)
            os.kill(pids[busy[0]], 9)
            killed.append(busy[0])

        (killer := threading.Thread(target=kill_a_busy_worker, daemon=True)).start()
        found = lab.compare(scenario_with_local_plugins(0.3), vary, client=client, **OPTIONS)
        killer.join(5)
        assert killed
        pd.testing.assert_frame_equal(found.curves, expected.curves, check_exact=True)

        line = "compare garden --vary stm=true,false --replicates 3 --ticks 9 --seed 1 --json"
        outputs = []
        for where in ([], ["--scheduler", cluster.scheduler_address]):
            assert main([*line.split(), *where]) == 0
            outputs.append(json.loads(capsys.readouterr().out))
        assert outputs[0] == outputs[1]


@pytest.mark.slow
def test_an_interrupted_experiment_goes_on_from_its_finished_jobs(tmp_path, monkeypatch):
    ran, run = [], jobs.WorldJob.run

    def counted(job):
        ran.append(job)
        if len(ran) == 4:
            raise KeyboardInterrupt
        return run(job)

    monkeypatch.setattr(jobs.WorldJob, "run", counted)
    vary, options = {"stm": [True, False]}, {**OPTIONS, "seed": None, "out": tmp_path}
    with pytest.raises(KeyboardInterrupt):
        lab.compare(SMALL, vary, **options)
    resumed = lab.compare(SMALL, vary, **options)
    assert len(ran) == 7
    whole = lab.compare(SMALL, vary, **{**OPTIONS, "seed": resumed.description["seed"]})
    pd.testing.assert_frame_equal(resumed.replicates, whole.replicates, check_exact=True)
    with pytest.raises(FileExistsError, match="differs in its ticks"):
        lab.compare(SMALL, vary, **{**options, "ticks": 41})


def test_the_report_is_complete_and_names_stay_text(tmp_path):
    names = ["=1+1", "<script>$a^$"]
    lab.compare(dict.fromkeys(names, SMALL), out=tmp_path, **OPTIONS)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script>" not in page and "&lt;script&gt;" in page and page.count("data:image/png") == 5
    assert set(pd.read_csv(tmp_path / "replicates.csv")["condition"]) == {"'=1+1", names[1]}
    assert (
        json.loads((tmp_path / "experiment.json").read_text(encoding="utf-8"))["conditions"][
            "=1+1"
        ]["size"]
        == 8
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "at least two conditions"),
        ("--vary sise=8,9", "Did you mean 'size'"),
        ("--vary size=2,32", "at least 3"),
        ("--vary stm=true,false --replicates 1", "replicates must be"),
        ("--vary stm=true,false --set replicas=4", "more replicates"),
        ("--vary stm=true,false --locus Visoin", "Did you mean 'Vision'"),
        ("--condition stm=true --condition stm=true", "repeats"),
    ],
)
def test_bad_experiments_are_refused_before_any_work(capsys, options, message):
    assert main(["compare", "garden", *options.split()]) == 2
    assert message in capsys.readouterr().err


def test_a_missing_extra_gives_the_command_to_install_it(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "pandas", None)
    assert main(["compare", "garden", "--vary", "stm=true,false"]) == 2
    assert 'pip install "alifekit[lab]"' in capsys.readouterr().err


def test_a_resampled_median_is_that_of_the_pooled_curve():
    rng = np.random.default_rng(1)
    one, other = (np.c_[rng.integers(top, size=41), rng.random(41) < 0.8] for top in (30, 90))
    pools = [(one, one), (one, other), (other, other)]
    expected = {statistics.Survival(np.concatenate(pool)).median for pool in pools}
    assert len(expected) == 3
    assert set(statistics.median_draws([one, other], rng).tolist()) == expected


def test_the_report_opens_with_its_question_and_answer_and_defines_its_terms(tmp_path):
    @attrs.frozen
    class Larder(ak.Scenario):
        """Grazers beside a larder.

        Args:
            food: How much one
                tuft is worth.
        """

        meanings: ClassVar = {"fullness": "the mean satiation"}
        food: float = 30.0

        def make(self, seed):
            world = ak.GridWorld((4, 4), seed=seed)
            world.scatter(garden.Grass(self.food), count=9)
            world.declare(garden.Rock())
            world.declare(garden.Ball())
            world.populate(garden.Grazer(), count=2, brain=garden.script())
            return world

        def measures(self, world):
            group = world.populations["creature"]
            return {"fullness": group.total("satiation") / 2, "odd": group.total("heading")}

    found = lab.compare(Larder(), {"food": [0, 30]}, replicates=6, ticks=30, seed=1, out=tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<h1>Does food make a difference in the scenario larder?</h1>" in page
    assert re.search(
        r"With food=30.*, compared with food=0.*fullness was higher \(1\d\d against 135\)", page
    )
    for text in ("Grazers beside a larder.", "How much one tuft is worth.", "the mean satiation"):
        assert text in page
    assert "<dt>odd</dt><dd>(it has no entry" in page and "<dt>births</dt><dd>the number" in page
    tested = found.effects.dropna(subset="low_adjusted")
    assert ((tested.low_adjusted * tested.high_adjusted > 0) == tested.different).all()


def test_a_widened_interval_excludes_zero_just_where_the_adjusted_p_is_small():
    rng = np.random.default_rng(1)
    rows = [
        statistics.effect(rng.normal(shift, 1, 9), rng.normal(0, 2, 7))
        for shift in np.linspace(0, 3, 200)
    ]
    gap, high, p, freedom = (
        np.array([row[k] for row in rows]) for k in ("difference", "high", "p", "freedom")
    )
    adjusted = statistics.adjusted(p)
    excludes = abs(gap) > (high - gap) * statistics.widening(freedom, adjusted)
    assert (excludes == (adjusted < 0.05)).all() and 0 < excludes.sum() < (p < 0.05).sum()


def test_any_measure_is_plotted_over_time():
    conditions = {"learner": ["none", "q"]}
    result = lab.compare(ak.lookup("garden")(), conditions, replicates=3, ticks=20, seed=1)
    (panel,) = lab.plots.measures(result, "meals_per_100_steps").axes
    finals = result.summary.query("measure == 'meals_per_100_steps'")["estimate"]
    assert [line.get_ydata()[-1] for line in panel.lines] == pytest.approx(finals.tolist())
    with pytest.raises(ak.UnknownNameError, match="meals_per_100_steps"):
        lab.plots.measures(result, "meals_per_10_steps")


def test_a_measure_is_kept_whatever_it_is_called():
    names = "detox_allele", "my allele", "reward_now", "share alive", "extinct"

    @attrs.frozen
    class Named(ak.lookup("garden")):
        def measures(self, world):
            return {name: np.full(world.replicas, 7.0) for name in names}

    result = lab.compare(Named(), {"grass": [0.05, 0.1]}, replicates=2, ticks=5, seed=1)
    means = result.summary.groupby("measure")["estimate"].mean()
    assert means[[*names]].tolist() == [7] * len(names)
    assert len(lab.plots.population(result).axes) == 1
    titles = [panel.get_title() for panel in lab.plots.alleles(result).axes]
    assert len(titles) == 3 and all("\nlow=" in title for title in titles)


def test_a_whole_number_and_its_float_are_one_condition():
    whole, floats = (
        lab.compare(ak.lookup("garden")(), {"grass": [zero, 0.1]}, replicates=2, ticks=9, seed=1)
        for zero in (0, 0.0)
    )
    assert whole.replicates["value"].equals(floats.replicates["value"])


def test_running_an_experiment_again_leaves_an_edited_table(tmp_path):
    def compare():
        options = {"replicates": 2, "ticks": 5, "seed": 1, "out": tmp_path}
        lab.compare(garden.Garden(size=8, creatures=2), {"stm": [True, False]}, **options)

    compare()
    (tmp_path / "effects.csv").write_text("my note")
    (tmp_path / "summary.csv").unlink()
    compare()
    assert (tmp_path / "effects.csv").read_text() == "my note"
    assert (tmp_path / "summary.csv").exists()
