"""Results folders."""

import csv
import tracemalloc

import attrs
import pytest
from helpers import draw

import alifekit as ak
from alifekit import lab
from alifekit.cli import main
from alifekit.scenarios import garden

BUSY = garden.Garden(size=16, creatures=12, replicas=2, maturity=20, max_age=60, birth_cost=10)


def test_every_value_belongs_to_its_rows_tick():
    world = garden.Garden(creatures=3, replicas=2).build(1)
    with lab.Recorder(world, every=7, record=["creature.age", "rock.pain"]) as recorder:
        world.run(30)
    measures, samples, populations = recorder.measures(), recorder.samples(), recorder.populations()
    assert measures["tick"].tolist() == sorted([0, 7, 14, 21, 28, 30] * 2)
    assert (measures["mean_age"] == measures["tick"]).all() and (measures["rock.pain"] == 30).all()
    assert (samples["value"] == samples["tick"]).all() and len(samples) == 36
    assert (populations["steps"] == 3 * populations["tick"]).all()
    assert (
        world.fingerprint() == garden.Garden(creatures=3, replicas=2).build(1).run(30).fingerprint()
    )


def test_one_row_for_each_life(tmp_path):
    world = BUSY.build(1)
    with lab.Recorder(world, tmp_path):
        summary = world.run(150).summary()
    lives = lab.Results(tmp_path).lives().set_index("id").sort_index()
    dead = lives[lives["death"].notna()]
    assert lives.index.tolist() == list(range(24 + summary["births"]))
    assert len(dead) == summary["deaths"] > 24 and set(dead["cause"]) == {"old age"}
    assert (dead["death"] - dead["birth"] == 60).all()
    children = lives["parent_1"].value_counts().add(lives["parent_2"].value_counts(), fill_value=0)
    assert lives["offspring"][lives["offspring"] > 0].to_dict() == children.to_dict()


def test_chosen_activations_and_weights_of_chosen_creatures():
    strains = [garden.genome(), garden.genome(stm=False).with_genes(ak.TraitGene("q.rate", 0.5))]
    world = draw(">>>", "...", "...", genome=strains)
    paths = ["brain.Action", "brain.weights", "action", "position", "q.rate"]
    with lab.Recorder(world, record=[f"creature.{path}" for path in paths], ids=[1]) as recorder:
        world.run(5)
    last, creature = recorder.samples().query("tick == 5"), world.creature(1)
    values = dict(zip(last["name"], last["value"], strict=True))
    assert set(last["id"]) == {1} and values.pop("action") == creature.action
    expected = {
        f"Action.{name}": value for name, value in creature.brain.activations["Action"].items()
    }
    expected |= {
        "position.x": creature.position[0],
        "position.y": creature.position[1],
        "q.rate": 0.5,
    }
    assert {k: float(v) for k, v in values.items()} == pytest.approx(
        expected | dict(creature.brain.weights)
    )
    with pytest.raises(ak.UnknownNameError, match=r"Did you mean 'creature\.satiation'"):
        lab.Recorder(world, record=["creature.saturation"])


def test_a_folder_reproduces_its_run_and_is_not_overwritten(tmp_path, capsys):
    line = ["run", "garden", "--ticks", "20", "--set", "size=20", "--out", str(tmp_path)]
    (tmp_path / "notes.txt").write_text("mine")
    assert main(line) == 0
    run, final = lab.Results(tmp_path).run, ak.load(tmp_path / "checkpoint.alife").fingerprint()
    parameters = dict(run["scenario"])
    again = ak.lookup(parameters.pop("plugin"))(**parameters).build(run["seed"])
    assert (
        again.run(20).fingerprint()
        == ak.load(tmp_path / "start.alife").run(20).fingerprint()
        == final
    )
    assert run["software"]["alifekit"] == ak.__version__
    assert main(line) == 2 and "already holds results" in capsys.readouterr().err
    assert (
        main([*line, "--overwrite"]) == 0
        and (tmp_path / "notes.txt").read_text(encoding="utf-8") == "mine"
    )


def test_resuming_from_an_earlier_checkpoint_repeats_and_loses_nothing(tmp_path):
    def files():
        return {
            path.name: path.read_text(encoding="utf-8") for path in (tmp_path / "r").glob("*.csv")
        }

    world = BUSY.build(1)
    with lab.Recorder(world, tmp_path / "r", every=7):
        world.run(50).save(tmp_path / "early.alife")
        world.run(80)
    whole = files()
    for more in (30, 80):
        with lab.Recorder.resume(loaded := ak.load(tmp_path / "early.alife"), tmp_path / "r"):
            loaded.run(more)
        assert files() == whole
    with pytest.raises(ak.FileError, match="another run"):
        lab.Recorder.resume(BUSY.build(2), tmp_path / "r")
    with pytest.raises(ak.FileError, match="covers ticks 0 to 130"):
        world.step()
        lab.Recorder.resume(world, tmp_path / "r")


@pytest.mark.parametrize("engine", ["numpy", "compiled"])
def test_memory_stays_flat(engine, monkeypatch):
    monkeypatch.setenv("ALIFEKIT_ENGINE", engine)
    monkeypatch.setattr("alifekit.io.results._BUFFER", 5000)
    world = garden.Garden(births="replace", grass=0).build(1)
    with lab.Recorder(world, every=5, record=["creature.pain"]):
        world.run(300)
        tracemalloc.start()
        world.run(300)
        before = tracemalloc.get_traced_memory()[0]
        world.run(600)
        growth = tracemalloc.get_traced_memory()[0] - before
        tracemalloc.stop()
    assert growth < 100_000


def test_two_histories_are_never_joined(tmp_path):
    world = BUSY.build(1)
    with lab.Recorder(world, tmp_path):
        world.run(20).save(tmp_path / "early.alife")
        world.add_process(ak.Seasons([{"rock.pain": 1}]))
        world.run(20).save(tmp_path / "late.alife")
    before = (tmp_path / "lives.csv").read_text(encoding="utf-8")
    early = ak.load(tmp_path / "early.alife")
    with pytest.raises(ak.FileError, match="another course"), lab.Recorder.resume(early, tmp_path):
        early.run(50)
    assert (tmp_path / "lives.csv").read_text(encoding="utf-8") == before
    with lab.Recorder.resume(late := ak.load(tmp_path / "late.alife"), tmp_path) as recorder:
        late.run(5)
    assert recorder.measures()["tick"].max() == 45


def test_the_command_never_replaces_later_or_other_outputs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["run", "garden", "--ticks", "30", "--out", "r"]) == 0
    assert main(["resume", "r/start.alife", "--ticks", "5", "--out", "r"]) == 0
    assert ak.load("r/checkpoint.alife").tick == 30
    assert main(["run", "garden", "--out", "s", "--save", "s/start.alife"]) == 2
    assert "would both write" in capsys.readouterr().err and not (tmp_path / "s").exists()
    assert (
        main(["run", "garden", "--save", ""]) == main(["run", "garden", "--save", "x" * 300]) == 2
    )


def test_every_seventh_tick_of_thirty_and_the_end(tmp_path):
    world = garden.Garden(creatures=2).build(1)
    with lab.Recorder(world, tmp_path, every=7, record=["creature.age"]) as recorder:
        world.run(30)
    assert recorder.measures()["tick"].tolist() == [0, 7, 14, 21, 28, 30]
    assert recorder.measures()["mean_age"].tolist() == [0, 7, 14, 21, 28, 30]
    assert (recorder.samples()["value"] == recorder.samples()["tick"]).all()


def test_names_stay_text_in_spreadsheets_and_plots(tmp_path):
    @ak.register("tagged")
    @attrs.frozen
    class Tagged(garden.Grazer):
        tag = ak.Column(0, options=("=1+1",))

    world = draw("...", ".^.", "...", body=Tagged())
    with lab.Recorder(world, tmp_path / "run", record=["tagged.tag"]):
        world.run(1)
    names = "=HYPERLINK(1)", "@x $\\nonsense{$", "_hidden"
    conditions = dict.fromkeys(names, garden.ClassicGarden(brain="random"))
    comparison = lab.compare(conditions, replicates=2, ticks=3, seed=1, out=tmp_path / "lab")
    cells = {
        cell
        for path in tmp_path.glob("*/*.csv")
        for row in csv.reader(path.read_text(encoding="utf-8").splitlines())
        for cell in row
    }
    assert {"'=1+1", "'=HYPERLINK(1)"} <= cells
    assert not [cell for cell in cells if cell.startswith(("=", "@", "+"))]
    (legend,) = lab.plots.survival(comparison).legends
    assert len(legend.get_texts()) == 3


def test_an_evolution_that_an_earlier_observer_saves_loses_no_generation(tmp_path):
    class Saver(ak.Observer):
        def ticked(self, evolution):
            evolution.save(tmp_path / "e.alife")

    evolution = ak.Evolution(garden.Garden(), seed=1, size=6, ticks=5)
    evolution.observe(Saver())
    recorder = lab.Recorder(evolution, tmp_path / "out", lineage=True)
    evolution.run(3)
    recorder.abandon()
    with lab.Recorder.resume(evolution := ak.load(tmp_path / "e.alife"), tmp_path / "out"):
        evolution.run(2)
    assert ak.read_lineage(tmp_path / "out").ids.tolist() == [*range(30)]
    assert len((tmp_path / "out/fitness.csv").read_text().splitlines()) == 6
