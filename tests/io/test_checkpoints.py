"""Run, save, load and run equals one long run; and files that cannot be opened say why."""

import copy
import json
import os
import subprocess
import sys
import zipfile

import attrs
import numpy as np
import pytest
from helpers import ROOT, check_grid, draw, example

import alifekit as ak
from alifekit.cli import main
from alifekit.scenarios import bacteria, foragers, garden


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(line, **options):
    return subprocess.Popen([sys.executable, "-m", "alifekit", *line.split()], text=True, **options)


def summary_of(line):
    out, _ = (process := command(f"{line} --json", stdout=subprocess.PIPE)).communicate()
    assert process.returncode == 0
    return {**json.loads(out), "seconds": 0}


def assert_resumes(world, before, after):
    world.run(before).save("a.alife")
    loaded = ak.load("a.alife")
    assert loaded.fingerprint() == world.fingerprint()
    if loaded.space.has_cells:
        check_grid(loaded)
    assert loaded.run(after).summary() == world.run(after).summary()
    return loaded


@pytest.mark.parametrize(
    "scenario",
    [
        *(cls() for cls in (garden.Garden, garden.ClassicGarden)),
        garden.Garden(births="replace", replicas=3, learner="enac", ploidy=1),
        garden.Garden(brain="scripted"),
        bacteria.Bacteria(topology=True, replicas=2),
        bacteria.Bacteria(wrap=False, brain="scripted"),
        foragers.Foragers(explorers=100),
        garden.Garden(brain="random", births="none", grass=0),
        garden.Garden(creatures=30, births="none", grass=0.01),  # Dwindles to one, and to none.
    ],
)
def test_every_scenario_resumes_bit_for_bit(scenario):
    world = scenario.build(1)
    for ticks in (0, 390, 100):
        world = assert_resumes(world, ticks, 60)
    assert world.scenario == scenario


def test_resuming_with_a_single_survivor():
    world = garden.Garden(creatures=200, births="none").build(1).run(20)
    world.populations["creature"].members[1:].kill()
    assert len(assert_resumes(world, 0, 200).creatures) == 1


@pytest.mark.parametrize("name", ["seasons", "predators", "colours", "nettle"])
def test_third_party_plugins_resume_with_no_code_of_their_own(name):
    names = example(name)
    world = {
        "seasons": lambda: names["build"](1, replicas=2).run(1400),
        "predators": lambda: names["Predators"](size=32).build(1).run(300),
        "colours": lambda: names["build"](names["Choosy"](maturity=50), 1, replicas=2).run(200),
        "nettle": lambda: names["world"],
    }[name]()
    assert_resumes(world, 0, 200)


def test_mixed_strains_traits_lesions_and_odd_columns_resume():
    @ak.register("diarist")
    @attrs.frozen
    class Diarist(garden.Grazer):
        table: np.ndarray = attrs.field(factory=lambda: np.arange(3.0), kw_only=True)
        notes = ak.Column(())

        @ak.each
        def update(self, creature):
            creature.notes = (*creature.notes[-2:], {"roll": self.rng.choice(self.table)})

    strains = [garden.genome(stm=False), garden.genome().with_genes(ak.TraitGene("q.trace", 0.3))]
    world = ak.GridWorld((12, 9), seed=1, wrap=False, directions=8)
    world.scatter(garden.Grass(regrowth=9), density=0.3)
    world.populate(Diarist(life=ak.Mating(maturity=30, max_age=90)), count=8, genome=strains)
    world.run(70).set({"grass.food": 40})
    world.creatures[-1].brain.silence("Drive")
    assert assert_resumes(world, 0, 150).get("grass.food") == 40


def test_fields_resume():
    @ak.register("marker")
    @attrs.frozen
    class Marker(garden.Grazer):
        def update(self, creatures):
            self.world.space.fields["scent"][creatures.cell] += 1

    world = draw(">..", "...", "...", body=Marker(), replicas=2)
    world.add_field("scent", 0.5)
    scent = assert_resumes(world, 10, 10).space.fields["scent"]
    assert scent[:18].reshape(2, 9).sum(axis=1).tolist() == [24.5, 24.5]


def test_resuming_in_new_processes_with_a_plugin_file():
    plugin, scenario = ROOT / "examples/seasons.py", "berries --seed 1 --set length=300"
    summary_of(f"run {scenario} --ticks 450 --save a.alife --plugin {plugin}")
    resumed = summary_of(f"resume a.alife --ticks 250 --plugin {plugin}")
    assert resumed == summary_of(f"run {scenario} --ticks 700 --plugin {plugin}")
    assert resumed["births"] > 0
    process = command("resume a.alife", stderr=subprocess.PIPE)
    error = process.communicate()[1]
    assert process.returncode == 2 and "no plugin 'berries'" in error and "--plugin" in error


def test_an_evolution_saved_after_each_generation_lists_each_once(capsys):
    def fingerprint(line):
        assert main([*line.split(), "--json"]) == 0
        return {**json.loads(capsys.readouterr().out), "seconds": 0}

    start = "evolve garden --seed 2 --size 10 --ticks 30"
    fingerprint(f"{start} --generations 1 --out parts")
    for _ in range(4):
        parts = fingerprint("resume parts/checkpoint.alife --generations 1 --out parts")
    assert parts == fingerprint(f"{start} --generations 5")
    with open("parts/fitness.csv") as file:
        assert [line.partition(",")[0] for line in file][1:] == list("01234")
    assert ak.load_genome("parts/best-genome.json") == ak.load("parts/checkpoint.alife").best


def test_a_fitness_function_is_given_again():
    def fitness(creatures):
        return creatures.age

    evolution = ak.evolve(garden.Garden(), 1, seed=1, size=4, ticks=5, fitness=fitness)
    evolution.save("e.alife")
    with pytest.raises(ak.FileError, match="fitness="):
        ak.load("e.alife")
    assert ak.load("e.alife", fitness=fitness).run(1).genomes == evolution.run(1).genomes


def test_a_kill_during_a_save_leaves_the_previous_file_whole():
    code = """
import os, numpy
from alifekit.scenarios.garden import Garden
world = Garden().build(1).run(3)
world.save("a.alife")
numpy.save = lambda *_, **__: os._exit(9)
world.run(3).save("a.alife")
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 9
    assert ak.load("a.alife").tick == 3


def test_only_a_worlds_own_file_is_replaced_unasked(capsys):
    world = garden.Garden().build(1)
    for _ in range(2):
        world.run(1).save("a.alife")
    ak.load("a.alife").run(1).save("a.alife")
    for other in (world, garden.Garden().build(2)):
        with pytest.raises(FileExistsError, match="exists"):
            other.save("a.alife")
    assert main(["run", "garden", "--save", "a.alife"]) == 2 and "exists" in capsys.readouterr().err
    assert ak.load("a.alife").tick == 3 and os.listdir() == ["a.alife"]
    world.save("a.alife", overwrite=True)
    assert ak.load("a.alife").tick == 2


def rewritten(name, change):
    with zipfile.ZipFile("a.alife") as old, zipfile.ZipFile("b.alife", "w") as new:
        for member in old.namelist():
            new.writestr(member, change(old.read(member)) if member == name else old.read(member))
    with open("b.alife", "rb") as file:
        return file.read()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda data: data[: len(data) // 2], "truncated or damaged"),
        (lambda data: b"", "truncated or damaged"),
        (lambda data: data[:-3000] + bytes([data[-3000] ^ 1]) + data[-2999:], "damaged"),
        (lambda data: b"\x80\x04pickle", "not an alifekit checkpoint"),
        (lambda _: rewritten("manifest.json", lambda _: "{}"), "not an alifekit checkpoint"),
        (lambda _: rewritten("manifest.json", lambda x: x.replace(b'n": 3', b'n": 9')), "newer"),
        (
            lambda _: rewritten(
                "values.json", lambda x: x.replace(b'"plugin", "rock"', b'"plugin", "os.system"')
            ),
            "no plugin 'os.system'",
        ),
        (
            lambda _: rewritten("values.json", lambda x: x.replace(b'"eaten"', b'"drunk"')),
            "has changed",
        ),
    ],
)
def test_a_file_that_cannot_be_opened_says_why(spoil, message):
    garden.Garden().build(1).run(2).save("a.alife")
    with open("a.alife", "rb") as file:
        data = spoil(file.read())
    with open("a.alife", "wb") as file:
        file.write(data)
    with pytest.raises(ak.FileError, match=f"a.alife.*{message}"):
        ak.load("a.alife")


def test_what_cannot_be_saved_is_refused_with_its_name():
    @attrs.frozen
    class Anonymous(ak.ObjectType):
        def on_eat(self, event):
            raise ZeroDivisionError

    world = draw(">a.", "...", "...", things={"a": Anonymous()})
    with pytest.raises(ak.StateError, match=r'Anonymous cannot be saved.*register\("anonymous"\)'):
        world.save("a.alife")
    with pytest.raises(ak.StateError, match="cannot be copied"):
        copy.deepcopy(world)
    with pytest.raises(ZeroDivisionError):
        world.step({0: "eat"})
    with pytest.raises(ak.StateError, match="cannot be saved: a hook raised"):
        world.save("a.alife")
    assert os.listdir() == []


def test_the_first_example():
    names = example("keep")
    assert ak.load_brain("eldest.json").contents == pytest.approx(
        dict(names["eldest"].brain.weights)
    )
    assert ak.load("garden.alife").tick == 500
    example("keep")  # The same run again writes the same files, so nothing is refused.


def test_a_resumed_run_with_new_founders_saves_the_same_bytes(tmp_path):
    scenario = garden.Garden(size=12, creatures=8, births="replace", grass=0.01)
    (world := scenario.build(1)).run(10).save("early.alife")
    resumed = ak.load("early.alife")
    for _ in range(8):
        world.run(100).save("whole.alife")
        resumed.run(100).save("resumed.alife")
        assert (tmp_path / "resumed.alife").read_bytes() == (tmp_path / "whole.alife").read_bytes()
    assert world.summary()["deaths"] > 0
