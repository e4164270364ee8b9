"""Brain, genome and scenario files, as people edit them."""

import json
import os
from pathlib import Path

import attrs
import numpy as np
import pytest
from helpers import ROOT, draw, everyone

import alifekit as ak
from alifekit.cli import main
from alifekit.scenarios import garden

BITE = "Vision.rock->Action.eat"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def saved():
    creature = garden.Garden().build(1).run(200).creatures[0]
    creature.brain.save("b.json")
    return dict(creature.brain.weights)


def edit(old, new, name="b.json"):
    text = Path(name).read_text(encoding="utf-8")
    assert old in text
    Path(name).write_text(text.replace(old, new, 1))


def test_a_brain_prints_and_saves_one_named_synapse_a_line(saved):
    lines = [
        line
        for line in Path("b.json").read_text(encoding="utf-8").splitlines()
        if "->Action." in line
    ]
    assert len(lines) == len(saved) == 45
    assert f'    "{BITE}": {np.float32(saved[BITE])!s},' in lines
    world = draw(">#.", "...", "...", brain=ak.load_brain("b.json"))
    text = str(world.creature(0).brain)
    assert "Vision->Action" in text and f"{saved[BITE]:.3f}" in text
    assert "eat" in str(draw(">#.", "...", "...", brain=garden.script()).creature(0).brain)


def test_an_edited_brain_stays_in_force_while_learning_goes_on(saved):
    data = json.loads(Path("b.json").read_text(encoding="utf-8"))
    data["contents"] = {**saved, BITE: -9}
    Path("b.json").write_bytes(
        b"\xef\xbb\xbf" + json.dumps(data, indent=1).replace("\n", "\r\n").encode()
    )
    world = draw(">#.", "...", ">#.")
    everyone(world, "eat")
    first, second = (creature.brain for creature in world.creatures)
    untouched = dict(second.weights)
    first.load("b.json")
    assert dict(first.weights) == {**saved, BITE: -9} and dict(second.weights) == untouched
    everyone(world, "left")
    assert dict(first.weights) == {**saved, BITE: -9}
    world.run(100)
    assert first.weights[BITE] == pytest.approx(-9, abs=0.5)
    assert dict(first.weights) != {**saved, BITE: -9}


def test_a_saved_brain_founds_a_population_in_another_world(saved):
    def found(**policies):
        world = ak.GridWorld((9, 9), seed=1, wrap=False)
        world.scatter(garden.Rock(), count=5)
        brain = ak.load_brain("b.json", **policies)
        world.populate(garden.Grazer(life=ak.Replace()), count=3, brain=brain)
        return world

    with pytest.raises(ak.SetupError, match=r"no synapse 'Vision\.grass.*extra='ignore'"):
        found()
    with pytest.raises(ak.SetupError, match=r"no weight for Vision\.wall.*missing="):
        found(extra="ignore")
    world = found(extra="ignore", missing=0.5).run(300)
    world.save("w.alife")
    for creature in ak.load("w.alife").run(300).creatures:  # Two replacements later.
        weights = creature.brain.weights
        assert (creature.id > 5, weights[BITE], weights["Vision.wall->Action.eat"]) == (
            True,
            saved[BITE],
            0.5,
        )


def test_an_export_holds_the_individuals_own_lobes_and_traits():
    warm = garden.genome(stm=False).with_genes(ak.TraitGene("brain.temperature", 0.7))
    world = draw(">>.", "...", "...", genome=[garden.genome(), warm])
    saved = world.creature(1).brain.export()
    assert [plan.name for plan in saved.brain.lobes] == ["Vision", "Drive", "Action"]
    assert (saved.brain.temperature, len(saved.contents)) == (0.7, 40)
    world.creature(0).brain.load(saved, missing="keep")
    assert world.creature(0).brain.weights[BITE] == world.creature(1).brain.weights[BITE]


def test_any_brain_saves_its_columns():
    @ak.register("habit")
    @attrs.frozen
    class Habit(ak.Brain):
        counts = ak.Column(0, shape=2)

        def think(self, creatures, inputs):
            creatures.counts += np.array([[1], [2]])
            return {"Action": np.full(len(creatures), "left")}

    draw(">..", "...", "...", brain=Habit()).run(3).creature(0).brain.save("h.json")
    world = draw(">..", "...", "...", brain=ak.load_brain("h.json")).run(1)
    assert world.creature(0).brain.export().contents == {"counts": [4, 8]}
    with pytest.raises(ak.SetupError, match="does not fit"):
        draw(">..", "...", "...").creature(0).brain.load("h.json")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (BITE, "Vision.rok->Action.eat", f"Did you mean '{BITE}'"),
        (BITE, "Vision.rock->Action.play", "there twice"),
        (f'"{BITE}": ', f'"{BITE}": NaN, "y": ', "must be a finite number"),
        (f'"{BITE}": ', f'"{BITE}" ', r"line \d+, column \d+: this is not JSON"),
        ("\n  }\n}\n", "", "truncated"),
        ('"version": 3', '"version": 99', "newer alifekit"),
        ("alifekit brain", "alifekit genome", "it is an alifekit genome file"),
        ('"contents"', '"content"', "Did you mean 'contents'"),
        ('"temperature"', '"temprature"', "Did you mean 'temperature'"),
        ('"short-term-memory"', '"my-lobe"', "no plugin 'my-lobe'"),
    ],
)
def test_a_wrong_brain_file_says_why_and_changes_nothing(saved, old, new, message):
    edit(old, new)
    world = draw(">#.", "...", "...")
    before = world.fingerprint()
    with pytest.raises(ak.SetupError, match=message):
        world.creature(0).brain.load("b.json")
    assert world.fingerprint() == before


def test_genomes_save_and_load_exactly_even_after_a_cross_of_strains():
    rng, plain = np.random.default_rng(1), garden.genome(stm=False)
    child = garden.genome().with_genes(ak.TraitGene("q.rate", 0.5)).cross(plain, rng)
    for number, genome in enumerate([plain, child, *(child.cross(plain, rng) for _ in range(6))]):
        genome.save(f"{number}.json")
        assert ak.load_genome(f"{number}.json") == genome
    assert Path("0.json").read_text(encoding="utf-8").count('\n        {"plugin"') == 2 * len(
        plain.loci.names
    )
    with pytest.raises(FileExistsError):
        child.save("0.json")


def run_file(capsys, text, *options):
    Path("w.toml").write_bytes(text.encode())
    status = main(["run", "w.toml", "--json", *options])
    out, err = capsys.readouterr()
    return err if status else json.loads(out)["fingerprint"]


@pytest.mark.parametrize(
    "text",
    [
        'scenario = "garden"\nseed = 3\nticks = 9\n[parameters]\nsize = 20\nlearner = "none"',
        '\ufeff# Mine\r\nScenario = "garden"\r\n\r\nSEED = 3\r\nticks = 9\r\n'
        'size = 20\r\nlearner = "None"',
    ],
)
def test_a_scenario_file_equals_python_and_options_win(capsys, text):
    scenario = garden.Garden(size=20, learner="none")
    assert run_file(capsys, text) == scenario.build(3).run(9).fingerprint()
    changed = run_file(capsys, text, "--seed", "4", "--ticks", "2", "--set", "size=21")
    assert changed == scenario.with_parameters(size=21).build(4).run(2).fingerprint()


def test_a_world_of_plugins_in_a_file_equals_the_same_in_python(capsys):
    text = (ROOT / "examples/nettles.toml").read_text(encoding="utf-8")
    fingerprint = run_file(
        capsys, text, "--plugin", str(ROOT / "examples/nettle.py"), "--save", "a.alife"
    )
    import alifekit_plugin_nettle

    # The script's genome has silent genes for balls and rocks too, so only the lives are equal.
    ours, theirs = ak.load("a.alife"), alifekit_plugin_nettle.world
    assert fingerprint == ours.fingerprint() and ours.action_counts == theirs.action_counts
    assert [c.brain.weights for c in ours.creatures] == [c.brain.weights for c in theirs.creatures]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('scenario = "garden"\nsise = 9', "Did you mean 'size'"),
        ('scenario = "garden"\n[parameters]\nticks = 9', "no parameter 'ticks'"),
        ('scenario = "garden"\nsize = 9\n[parameters]\nsize = 9', "given twice"),
        ('scenario = "garden"\nsize = "9"', "size must be a whole number"),
        ("scenario = garden", "line 1"),
        ("", "Give a scenario"),
        ("[world]\nshape = [9, 9]\nwarp = true", "Did you mean 'wrap'"),
        (
            'scenario = "garden"\n[[objects]]\nplugin = "nettle"',
            "number 1: There is no object 'nettle'",
        ),
        ('scenario = "garden"\n[[objects]]\nplugin = "rock"\ncont = 3', "Did you mean 'count'"),
        ('scenario = "garden"\n[[objects]]\nplugin = "rock"', "exactly one of count"),
    ],
)
def test_a_wrong_scenario_file_says_why(capsys, text, message):
    assert message in run_file(capsys, text)


def test_a_brain_file_keeps_the_long_term_weights():
    def weights(reload):
        world, learners = ak.GridWorld((8, 8), seed=1), [ak.QLearning(), ak.Forgetting()]
        world.scatter(garden.Grass(), density=0.3)
        (one,) = world.populate(garden.Grazer(), count=1, learners=learners)
        world.run(60).set({"creature.q.rate": 0})
        if reload:
            one.brain.save("b.json")
            one.brain.load("b.json")
        world.run(100)
        return dict(one.brain.weights)

    assert weights(True) == pytest.approx(weights(False), abs=1e-5)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions.")
def test_saving_over_a_private_file_keeps_it_private():
    (world := garden.Garden().build(1)).save("a.alife")
    Path("a.alife").chmod(0o600)
    world.run(1).save("a.alife")
    assert Path("a.alife").stat().st_mode & 0o777 == 0o600


def test_a_scenario_file_reads_its_fields_and_a_checkpoint_needs_them_no_more():
    Path("mud.csv").write_text("1,2,3\n4,5,6.5\n7,8,9\n")
    Path("w.toml").write_text(
        '[world]\nplugin = "grid"\nshape = [3, 3]\n[fields]\nmud = "mud.csv"\n'
    )
    ak.load_scenario("w.toml").scenario.build(1).save("a.alife")
    Path("mud.csv").unlink()
    assert ak.load("a.alife").space.fields["mud"].tolist() == [1, 2, 3, 4, 5, 6.5, 7, 8, 9]


def test_another_brain_keeps_the_learners_that_a_scenario_file_names():
    text = '[world]\nshape = [5, 5]\n[[populations]]\nplugin = "grazer"\ncount = 2\n'
    Path("w.toml").write_text(text + 'learners = [{plugin = "q", rate = 0.01}]')
    scenario = ak.load_scenario("w.toml").scenario
    assert scenario.with_brain(ak.NetworkBrain()).build(1).get("creature.q.rate") == 0.01
    with pytest.raises(ak.SetupError, match="cannot train"):
        (program := scenario.with_brain(ak.ProgramBrain())).build(1)
    assert not program.with_parameters(learner="none").build(1).populations["creature"].learners
