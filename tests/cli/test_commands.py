import json
import os
import shutil
import subprocess
import sys

import attrs
import pytest
from helpers import ROOT, finish, start

import alifekit as ak
from alifekit.cli import main
from alifekit.scenarios import garden


def run(capsys, line):
    status = main(line.split())
    return status, *capsys.readouterr()


def test_json_is_one_object_that_matches_python(capsys):
    line = "run garden --seed 1 --ticks 70 --set size=20 --set learner=None --set stm=False --json"
    status, out, err = run(capsys, line)
    summary = json.loads(out)
    assert (status, err) == (0, "") and summary.pop("seconds") > 0
    world = garden.Garden(size=20, learner="none", stm=False).build(1).run(70)
    assert summary == {**world.summary(), "engine": os.environ["ALIFEKIT_ENGINE"]}
    assert (summary["creature_steps"], summary["births"], summary["stopped"]) == (2800, 0, None)
    assert summary["mean_age_at_death"] is None


def test_what_a_plugin_prints_stays_out_of_the_json(capsys):
    @ak.register("chatty")
    @attrs.frozen
    class Chatty(ak.Scenario):
        side: int = 3

        def make(self, seed):
            print("side", self.side)
            return ak.GridWorld((self.side, self.side), seed=seed)

    _, out, err = run(capsys, "run chatty --set side=4 --json")
    assert json.loads(out)["ticks"] == 1000 and err == "side 4\n"


def test_summary_and_progress_for_people(capsys):
    status, out, err = run(capsys, "run garden --seed 1 --set grass=0 --set births=none --progress")
    assert status == 0 and "300 ticks, stopped: extinct" in out and "rock bite rate" in out
    assert err.rstrip().endswith("300/7,000 ticks, 0 alive")


def test_list_shows_scenarios_plugins_and_parameters(capsys):
    out = run(capsys, "list")[1]
    assert all(f"  {name} " in out for name in ("garden", "garden-classic", "grass", "q", "grid"))
    assert "a gene can set it" in run(capsys, "list q")[1]
    assert "softmax, argmax" in run(capsys, "list garden")[1]
    for name in ak.plugins():
        assert run(capsys, f"list {name}")[1].startswith(name)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run gardn", "Did you mean 'garden'"),
        ("run grass", "no scenario 'grass'"),
        ("run garden --set sise=3", "Did you mean 'size'"),
        ("run garden --set size=2", "at least 3"),
        ("run garden --set size=big", "whole number"),
        ("run garden --set size", "NAME=VALUE"),
        ("run garden --set stm=maybe", "true or false"),
        ("run garden --set creatures=1000", "do not fit"),
        ("run garden --set replicas=1000000000", "limit"),
        ("run garden --ticks -1", "--ticks must be"),
        ("run garden --seed -1", "seed must be"),
        ("list nothing", "no plugin 'nothing'"),
    ],
)
def test_bad_input_exits_with_2_and_a_message(capsys, line, message):
    status, out, err = run(capsys, line)
    assert (status, out) == (2, "") and message in err


def test_a_run_imports_only_the_required_packages():
    code = (
        "import sys, numpy.random; before = set(sys.modules); from alifekit.cli import main;"
        "main(['run', 'garden', '--ticks', '1']);"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before})"
    )
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    imported = set(out.stdout.splitlines()[-1].split()) - sys.stdlib_module_names
    own = ("_missing_stdlib_info", "_sysconfigdata", "__mp_main__")  # Parts of Python itself.
    imported = {name for name in imported if not name.startswith(own)}
    assert imported <= {"alifekit", "numpy", "attr", "attrs", "typing_extensions"}


@pytest.mark.slow(engine="auto")
def test_the_headline_commands_run_one_after_another(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples/nettles.toml", "my_world.toml")
    shutil.copy(ROOT / "examples/nettle.py", "my_plugins.py")
    outputs = []
    for line in [
        "run garden --seed 1 --ticks 7000 --set size=64 --set learner=none --json",
        "run my_world.toml --plugin my_plugins.py --out results/",
        "run garden --ticks 500 --save a.alife",
        "resume a.alife --ticks 500 --json",
        "evolve bacteria --seed 1 --generations 100 --json",
        "compare garden --vary stm=true,false --replicates 30 --ticks 7000 --workers 2 "
        "--out results/",
    ]:
        status, out, _ = run(capsys, line)
        assert status == 0
        outputs.append(out)
    assert json.loads(outputs[3])["ticks"] == 1000
    assert sum(json.loads(outputs[4])["mean_fitness"][-10:]) / 10 > 5
    assert {"lives.csv", "report.html"} <= {path.name for path in (tmp_path / "results").iterdir()}


def test_the_list_of_plugins_can_be_written_in_windows_encoding():
    job = start("list", env=os.environ | {"PYTHONIOENCODING": "cp1252"}, encoding="cp1252")
    assert finish(job) == (0, "")
