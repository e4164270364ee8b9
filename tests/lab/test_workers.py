"""Experiments in other processes: what travels with a job, and what happens when one is lost."""

import json
import os
import pickle
import time
from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import LocalCluster
from helpers import CLUSTER, finish, needs_signals, start, suggested, wait_until

import alifekit as ak
from alifekit import lab
from alifekit.remote.payloads import call_for
from alifekit.remote.usercode import UserCode
from alifekit.remote.workers import _locally
from alifekit.scenarios import garden
from alifekit.scenarios.trail import Trail

PLUGIN = """
import attrs, pathlib, alifekit as ak, recipes, optional
from alifekit.scenarios import garden

@ak.register("unused")
@attrs.frozen
class Unused(ak.ObjectType):
    fragile = optional.Fragile()

@ak.register("orchard")
@attrs.frozen
class Orchard(ak.Scenario):
    trees: int = 5
    notes: str = "notes.txt"
    file_parameters = ("notes",)

    def make(self, seed):
        import late
        world = ak.GridWorld((6, 6), seed=seed)
        food = recipes.food() + late.BONUS + int(pathlib.Path(self.notes).read_text())
        world.scatter(garden.Grass(food=food), count=self.trees)
        world.populate(garden.Grazer(), count=3)
        return world
"""
HELPERS = {
    "orchard.py": PLUGIN,
    "recipes.py": "SUGAR = 10\ndef food():\n    return SUGAR * 2\n",
    "late.py": "BONUS = 1\n",
    "optional.py": "class Fragile:\n    __reduce__ = lambda self: (__import__, ('absent',))\n",
    "notes.txt": "3",
}
LINE = "compare orchard --plugin orchard.py --vary trees=5,9 --replicates 2 --ticks 30 --seed 1"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


def write_plugin():
    for name, text in HELPERS.items():
        Path(name).write_text(text)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_the_command_runs_on_a_cluster_that_has_none_of_the_users_files(tmp_path):
    with LocalCluster(n_workers=1, threads_per_worker=1, **CLUSTER) as cluster:
        Path("notes.txt").write_text("500")  # The worker's own folder has another.
        (tmp_path / "home").mkdir()
        os.chdir(tmp_path / "home")
        write_plugin()
        remote = f"{LINE} --scheduler {cluster.scheduler_address}"
        here, there = start(f"{LINE} --json"), start(f"{remote} --json --out out")
        (ours, _), (theirs, message) = here.communicate(), there.communicate()
        assert there.returncode == 0 and json.loads(ours) == json.loads(theirs), message
        assert set(pd.read_csv("out/jobs.csv").alifekit) == {ak.__version__}
        for engine in ("compiled", "numpy"):  # The worker's own choice is the other one.
            with cluster.get_client() as client:
                other = {"ALIFEKIT_ENGINE": "numpy" if engine == "compiled" else "compiled"}
                client.run(lambda other=other: __import__("os").environ.update(other))
            summary = json.loads(start(f"{remote} --json --engine {engine}").communicate()[0])
            assert summary == {**json.loads(ours), "engine": engine}
        with cluster.get_client() as client:
            client.run(lambda: setattr(__import__("numpy"), "__version__", "1.0"))
        code, message = finish(start(remote))
        assert code == 2 and "has numpy 1.0, and this is numpy" in message


@pytest.mark.slow
def test_edited_code_is_noticed_and_a_comment_is_not(monkeypatch):
    from alifekit.cli import main

    write_plugin()
    monkeypatch.setattr("sys.path", [*__import__("sys").path])
    monkeypatch.setattr("sys.dont_write_bytecode", True)

    def again(name="late.py", old="", new=""):
        Path(name).write_text(HELPERS[name].replace(old, new, 1))
        for module in ("recipes", "late", "optional"):
            monkeypatch.delitem(__import__("sys").modules, module, raising=False)
        code = main([*LINE.split(), "--out", "out"])
        Path(name).write_text(HELPERS[name])
        return code

    assert again() == again("orchard.py", "", "# A remark.\n\n") == 0
    assert again("orchard.py", "    fragile", "    solid = False\n    fragile") == 0
    assert again("recipes.py", "SUGAR * 2", "SUGAR + SUGAR") == again("recipes.py", "10", "11") == 2
    assert again("late.py", "1", "2") == again("notes.txt", "3", "4") == 2


def test_an_edited_hook_is_named():
    def scenario(sting):
        @attrs.frozen
        class Burr(ak.ObjectType):
            def on_eat(self, event):
                event.actors.pain += sting

        return ak.lookup("composed")(base=garden.Garden(size=9), objects=((Burr(), {"count": 1}),))

    options = {"vary": {"stm": [True, False]}, "replicates": 2, "ticks": 1, "out": "out"}
    lab.compare(scenario(1), **options)
    with pytest.raises(ak.ExistsError, match=r"differs in the code of .*Burr"):
        lab.compare(scenario(2), **options)


def test_workers_use_the_map_as_it_was_given(monkeypatch):
    from alifekit.lab import experiment

    def spoil_the_map_first(*arguments):
        Path("map.txt").write_text("...\n...\n..#")
        return run_jobs(*arguments)

    def left(workers):
        Path("map.txt").write_text(".##\n...\n.#.")
        conditions = {str(n): Trail(map="map.txt", strains=n) for n in (20, 21)}
        curves = lab.compare(conditions, replicates=2, ticks=1, workers=workers).curves
        return set(curves.query("measure == 'left' and tick == 0").value)

    run_jobs = experiment.run_jobs
    monkeypatch.setattr(experiment, "run_jobs", spoil_the_map_first)
    assert left(1) == left(2) == {3}


@pytest.mark.parametrize("engine", ["numpy", "compiled"])
def test_the_command_says_which_engine_its_workers_used(engine):
    line = "compare garden --vary stm=true,false --replicates 2 --ticks 9 --workers 2 --json"
    assert json.loads(start(f"{line} --engine {engine}").communicate()[0])["engine"] == engine


def busy_workers(process):
    wait_until(Path("out/jobs/job-0.json").exists)
    return [one for one in psutil.Process(process.pid).children() if "Loky" in str(one.cmdline())]


LONG = "compare garden --vary stm=true,false --replicates 6 --batch 1 --ticks 500 --workers 2"


@needs_signals
@pytest.mark.slow
def test_a_killed_worker_gets_a_plain_message_and_a_command_that_goes_on():
    process = start(f"{LONG} --out out --overwrite")
    busy_workers(process)[0].kill()
    code, message = finish(process)
    assert code == 1 and "A worker process was killed" in message and "Traceback" not in message
    stamp = Path("out/jobs/job-0.json").stat().st_mtime_ns
    assert finish(start(suggested(message)))[0] == 0 and Path("out/report.html").exists()
    assert Path("out/jobs/job-0.json").stat().st_mtime_ns == stamp


@needs_signals
@pytest.mark.parametrize("how", ["kill", "terminate"])
def test_workers_end_with_their_parent(how):
    process = start(f"{LONG.replace('6', '60')} --out out")
    workers = busy_workers(process)
    getattr(process, how)()
    code, message = finish(process)  # The pipes close only when the workers have gone.
    assert len(workers) == 2 and (how == "kill" or (code == 130 and "Traceback" not in message))
    wait_until(lambda: all(not w.is_running() or w.status() == "zombie" for w in workers))


@pytest.mark.slow
def test_stopping_with_jobs_still_waiting_breaks_no_thread(monkeypatch):
    broken = []
    monkeypatch.setattr("threading.excepthook", broken.append)
    for _ in range(12):
        running = _locally([(time.sleep, 0.001)] * 500, 2)
        assert len({next(running)[0] for _ in range(5)}) == 5
        running.close()
    assert broken == []


def test_an_edited_value_is_noticed_whatever_the_hook_does_with_it():
    gains = [30]

    @attrs.frozen
    class Berry(ak.ObjectType):
        def on_eat(self, event):
            event.actors.satiation = np.add(event.actors.satiation, gains[0])

    def digests():
        (code := UserCode()).follow(Berry())
        return code.digests

    sweet = digests()
    assert digests() == sweet
    gains[0] = -1000
    assert digests() != sweet


def test_a_worker_with_another_python_says_so_before_it_loads_any_code():
    call = call_for(([], b"not even a pickle"))
    call.args[1]["PYTHON"] = (3, 2)
    assert "and this is Python 3.2." in pickle.loads(pickle.dumps(call))()["refused"]


def test_a_class_from_inside_a_function_runs_in_a_worker():
    @attrs.frozen
    class Local(ak.Scenario):
        def make(self, seed):
            return garden.ClassicGarden().make(seed)

        def measures(self, world):
            return {"ticks_run": np.array([world.tick])}

    comparison = lab.compare({"a": Local(), "b": Local()}, replicates=2, ticks=3, seed=1, workers=2)
    assert comparison.replicates.query("measure == 'ticks_run'")["value"].tolist() == [3] * 4
