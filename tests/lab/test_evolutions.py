"""The report on an evolution, and comparing evolutions."""

import json

import pandas as pd
import pytest

import alifekit as ak
from alifekit.cli import main
from alifekit.lab import compare
from alifekit.scenarios.bacteria import Bacteria

EVOLVE = "evolve bacteria --brain neat --seed 1 --size 8 --elite 1 --ticks 40 --generations 3"
QUICK = {"replicates": 3, "generations": 3, "ticks": 30, "seed": 1, "evolution": {"elite": 1}}


def test_evolve_writes_a_report_which_a_resumed_run_renews(tmp_path, capsys):
    assert main([*EVOLVE.split(), "--score", "novelty", "--out", str(tmp_path)]) == 0
    assert f"Report: {tmp_path / 'report.html'}" in capsys.readouterr().out
    resume = ["resume", str(tmp_path / "checkpoint.alife"), "--out", str(tmp_path)]
    assert main([*resume, "--until", "5", "--workers", "2"]) == 0
    page, run = (tmp_path / "report.html").read_text(), ak.load(tmp_path / "checkpoint.alife")
    assert "5 generations" in page and page.count("<img") == 2 and "Sight.food" in page
    species, spread = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("species", "quartiles"))
    assert species.groupby("generation")["members"].sum().tolist() == [8] * 5
    assert spread["median"].iloc[-1] == pd.Series(run.fitness).median()
    (tmp_path / "report.html").write_text("Mine")
    assert main([*resume, "--until", "6"]) == 2 and "changed" in capsys.readouterr().err
    assert (tmp_path / "report.html").read_text() == "Mine"


def test_a_replicate_is_a_whole_run(tmp_path):
    vary = {"selection": ["tournament", ak.Truncation(0.5), "truncation"], "evolve.size": [6]}
    found = compare(Bacteria(), vary, **QUICK, out=tmp_path)
    job = found.jobs.iloc[1]
    alone = ak.evolve(
        Bacteria(), 3, seed=int(job.seed), size=6, elite=1, ticks=30, selection="tournament"
    )
    rows = found.curves.query("replicate == 1 and measure == 'mean_fitness'")
    assert rows[rows.condition == job.condition].value.tolist() == alone.mean_fitness
    assert [*found.factors] == ["selection"] and {*rows.generation} == {0, 1, 2}
    assert "3 generations" in (tmp_path / "report.html").read_text()
    again = compare(Bacteria(), vary, **QUICK, workers=2)
    assert again.replicates.equals(found.replicates)
    with pytest.raises(ak.AlifeError, match="its generations"):
        compare(Bacteria(), vary, **QUICK | {"generations": 4}, out=tmp_path)


def test_conditions_on_the_command_line_mix_parameters_and_settings(capsys):
    words = "compare bacteria --generations 2 --ticks 20 --replicates 2 --size 12 --json"
    conditions = ["--condition", "score=none", "--condition", "score=novelty,scenario.size=50"]
    assert main([*words.split(), *conditions]) == 0
    said = json.loads(capsys.readouterr().out)
    assert {(row["score"], row["size"]) for row in said["summary"]} == {
        (None, 100),
        ("novelty", 50),
    }


def test_measures_are_compared_and_fitnesses_of_different_kinds_are_not():
    settings = {"size": 4, "elite": 1, "measures": "age"}
    found = compare(Bacteria(), {"fitness": ["age", "eaten"]}, **QUICK | {"evolution": settings})
    means = found.summary.dropna(subset="estimate").groupby("measure")["estimate"]
    assert means.mean()["mean age"] == means.mean()["mean_fitness (age)"] == 30
    assert not found.effects.dropna(subset="p")["measure"].str.contains("fitness").any()


def test_a_setting_for_teams_need_matter_in_only_one_condition():
    settings = {"size": 4, "elite": 1, "shared": False, "clones": False}
    found = compare(Bacteria(), {"team": [1, 2]}, **QUICK | {"evolution": settings})
    assert found.conditions == ["team=1", "team=2"]
    with pytest.raises(ak.SetupError, match="ticks once"):
        compare(Bacteria(), {"elite": [0, 1]}, **QUICK | {"evolution": {"ticks": 5}})


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--vary size=4,8 --generations 2", "scenario.size or evolve.size"),
        ("--vary elite=1,2", "give the generations"),
        ("--vary food=1,2 --team 2", "needs --generations"),
        ("--vary food=1,2 --generations 2 --batch 2", "cannot matter"),
        ("--vary team=1,2 --generations 2", "shared=False"),
        ("--vary elite=0,1 --elite 5 --generations 2", "elite is varied"),
        ("--vary food=1,2 --set food=3", "food is varied"),
        ("--vary evolve.sise=1,2 --generations 2", "size"),
    ],
)
def test_what_cannot_be_compared_is_refused(words, message, capsys):
    assert main(["compare", "bacteria", *words.split()]) == 2
    assert message in capsys.readouterr().err
