"""The CSV file of founders' synapse ranges."""

import numpy as np
import pytest

import alifekit as ak
from alifekit.scenarios import garden

CLEAN = "source,target,low,high\nVision.grass,Action.eat,1.5,2\nDrive.pain,Action.eat,-0.5,0\n"


def load(tmp_path, text, encoding="utf-8", **options):
    path = tmp_path / "ranges.csv"
    path.write_bytes(text.encode(encoding))
    return ak.read_ranges(path, garden.genome(), **options)


def test_a_file_changes_only_what_it_names(tmp_path):
    genome, locus = load(tmp_path, CLEAN), "Vision.grass->Action.eat"
    gene, old = genome.alleles(locus)[1], garden.genome().alleles(locus)[0]
    assert (gene.low, gene.high, gene.step) == (1.5, 2, old.step)
    assert len(set(genome.strands[0]) - set(garden.genome().strands[0])) == 2
    world = garden.Garden(ranges=str(tmp_path / "ranges.csv")).build(1)
    assert all(1.5 <= creature.brain.weights[locus] <= 2 for creature in world.creatures)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.upper(),
        "My founders,,,\n\n" + CLEAN.replace("\n", "\n,,,\n"),
        "sep=;\nSource;Target;Min;Max\nVision.grass;Action.eat;1,5;2\nDrive.pain;Action.eat;-0,5;0",
        'high,low,target,source,note\n2,1.5,Action.eat,Vision.grass,"a, b"\n'
        "0,-.5,Action.eat,Drive.pain",
    ],
)
def test_files_as_people_save_them_read_the_same(tmp_path, text):
    assert load(tmp_path, text) == load(tmp_path, CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("grass", "gras"), "line 2: .*Did you mean 'Vision.grass->Action.eat'"),
        (CLEAN.replace("1.5", "1,5"), "line 2: '2' is under no column"),
        (CLEAN.replace("1.5", "3"), "line 2: .*above high"),
        (CLEAN.replace("1.5", "nan"), "line 2: low must be a number"),
        (CLEAN.replace("-0.5", "some"), "line 3: low must be a number"),
        (CLEAN.replace("-0.5", ""), "line 3: low is empty"),
        (CLEAN.replace("high", "hihg"), "line 1: .*Did you mean 'high'"),
        (CLEAN + "vision.grass,action.eat,0,1", "line 4: .*already on line 2"),
        (CLEAN.partition("\n")[2], "no header row"),
        (CLEAN.partition("\n")[0], "no synapses"),
    ],
)
def test_a_wrong_file_gets_the_line_and_the_cause(tmp_path, text, message):
    with pytest.raises(ak.FileError, match=message):
        load(tmp_path, text)


def test_other_encodings_and_missing_files_are_named(tmp_path):
    with pytest.raises(ak.FileError, match="not UTF-8"):
        load(tmp_path, CLEAN, "utf-16")
    with pytest.raises(ak.FileError, match="cannot be read"):
        garden.Garden(ranges=str(tmp_path / "none.csv")).build()


def test_new_synapses_are_added_on_request(tmp_path):
    genome = load(tmp_path, CLEAN.replace("grass", "nettle"), add=True)
    assert genome.alleles("Vision.nettle->Action.eat")[0].low == 1.5


def test_ranges_derived_from_survivors_give_newborns_a_head_start(tmp_path):
    path, lone = tmp_path / "ranges.csv", {"creatures": 1, "replicas": 60, "births": "none"}
    survivors = garden.Garden(**lone).build(1).run(1500).creatures
    ak.write_ranges(path, survivors)
    weights = [creature.brain.weights["Vision.rock->Action.eat"] for creature in survivors]
    gene = ak.read_ranges(path, garden.genome()).alleles("Vision.rock->Action.eat")[0]
    assert [gene.low, gene.high] == pytest.approx(np.quantile(weights, [0.25, 0.75]), abs=1e-4)
    taught, naive = (
        garden.Garden(**lone, ranges=file).build(2).run(250).summary()["meals_per_100_steps"]
        for file in (str(path), None)
    )
    assert taught > 1.5 * naive
    with pytest.raises(FileExistsError):
        ak.write_ranges(path, survivors[:5])
    assert [file.name for file in tmp_path.iterdir()] == ["ranges.csv"]


def test_an_edited_file_is_noticed_by_an_experiment_and_not_needed_by_a_checkpoint(tmp_path):
    load(tmp_path, CLEAN)
    scenario = garden.Garden(ranges=str(tmp_path / "ranges.csv"))
    options = {"vary": {"stm": [True, False]}, "replicates": 2, "ticks": 2, "out": tmp_path / "c"}
    ak.lab.compare(scenario, **options)
    evolution = ak.evolve(scenario, 1, size=4, ticks=2)
    evolution.save(tmp_path / "e.alife")
    assert evolution.best.alleles("Vision.grass->Action.eat")[0].low == 1.5
    load(tmp_path, CLEAN.replace("1.5", "1"))
    with pytest.raises(FileExistsError, match="differs in its files and its starting worlds"):
        ak.lab.compare(scenario, **options)
    (tmp_path / "ranges.csv").unlink()
    assert ak.load(tmp_path / "e.alife").run(1).genomes == evolution.run(1).genomes
