"""Files of every released version open with the same values, and go on."""

import json
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import ROOT, check_grid, contents

import alifekit as ak
from alifekit import lab
from alifekit.cli import main

SAMPLES = ROOT / "tests" / "samples"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_samples_of_every_format_version_open_whole():
    expected = json.loads((SAMPLES / "expected.json").read_text(encoding="utf-8"))
    world = ak.load(SAMPLES / "world-1.alife")
    creature = world.creature(expected["id"])
    assert (world.tick, len(world.creatures)) == (expected["tick"], expected["alive"])
    assert dict(world.action_counts) == expected["action_counts"]
    assert dict(creature.brain.weights) == expected["weights"]
    assert ak.load_brain(SAMPLES / "brain-1.json").contents == pytest.approx(expected["weights"])
    assert ak.load_genome(SAMPLES / "genome-1.json") == creature.genome
    assert world.get("rock.pain") == 10
    check_grid(world.run(50))
    evolution = ak.load(SAMPLES / "evolution-1.alife")
    assert evolution.run(1).mean_fitness[:2] == expected["mean_fitness"]
    creature = ak.load(SAMPLES / "world-2.alife").creature(5)
    assert ak.load_brain(SAMPLES / "brain-2.json").contents == creature.brain.export().contents
    assert ak.load_genome(SAMPLES / "genome-2.json") == creature.genome


def test_samples_of_every_kind_of_mind_open_whole_and_go_on():
    folder = ROOT / "tests/samples"
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))["others"]
    for name, fingerprint in expected.items():
        world = ak.load(folder / name)
        assert world.fingerprint() == fingerprint, name
        assert world.run(3).tick == 13


def do(line):
    return main(shlex.split(line.removeprefix("alifekit ")))


@pytest.mark.filterwarnings("default:Since")
@pytest.mark.parametrize("version", [1, 2])
def test_folders_of_every_format_open_and_go_on(version, capsys):
    for name in ("results", "evolved", "experiment"):
        shutil.copytree(ROOT / f"tests/samples/{name}-{version}", name)
    old = contents("results")
    assert do("resume results/checkpoint.alife --until 36 --out results") == 0
    assert lab.Results("results").measures().tick.tolist() == [0, 10, 20, 30, 36]
    assert lab.Results("results").lives().id.is_unique and lab.Results("results").changes().empty
    assert (
        Path("results/samples.csv").read_bytes().startswith(old["samples.csv"].split(b"\n33,")[0])
    )
    old = Path("evolved/fitness.csv").read_bytes()
    assert do("resume evolved/checkpoint.alife --until 4 --out evolved") == 0
    assert (new := Path("evolved/fitness.csv").read_bytes()).startswith(old) and new.count(
        b"\n"
    ) == 5
    line = "compare garden --seed 1 --set size=8 --set creatures=4 --vary stm=true,false"
    line += " --replicates 2 --ticks 4 --out experiment"
    assert do(line) == 2 and "conditions (it has temperature=0.22)" in capsys.readouterr().err
    line, description = f"{line} --set temperature=0.22", Path("experiment/experiment.json")
    description.write_text(description.read_text().replace(ak.__version__, "0.1.1"))
    old = pd.read_csv("experiment/replicates.csv")
    Path("experiment/replicates.csv").unlink()
    assert do(line) == 0 and pd.read_csv("experiment/replicates.csv").drop(columns="stm").equals(
        old
    )
    Path("experiment/jobs/job-1.json").unlink()
    kept = contents("experiment/jobs")
    kept["summary.csv"] = Path("experiment/summary.csv").read_bytes()
    assert do(line) == do(line) == 0 and contents("experiment/jobs").items() >= kept.items()
    assert "all are run again" in capsys.readouterr().err
    assert Path("experiment/summary.csv").exists()
