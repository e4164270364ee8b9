"""A setting takes effect or is refused."""

import json

import attrs
import numpy as np
import pytest
from helpers import CLASSICS

import alifekit as ak
from alifekit import lab
from alifekit.cli import main
from alifekit.core.engine.engine import engine_of
from alifekit.core.engine.mount import mounts_of
from alifekit.core.parameters import rule_of
from alifekit.scenarios import garden
from alifekit.scenarios.garden.setups import ClassicGarden, Garden

SMALL = {
    "arena": {"brain": "random", "creatures": 3},
    "bacteria": {"bacteria": 4, "size": 20.0},
    "chemistry": {"size": 10, "creatures": 4},
    "foragers": {"size": 12, "foragers": 4},
    "garden": {"size": 8, "creatures": 4},
    "garden-classic": {},
    "habitats": {"size": 10},
    "recurrent": {"size": 10, "organisms": 4},
    "trail": {},
}
OTHER = {"ranges": "ranges.csv", "map": "map.txt", "program": "move", "layers": 3, "neurons": 50}
OTHER |= {"learner": "none", "explorers": 9, "least": 1}
GARDEN_MINDS = "ploidy crossover ranges brain stm choice temperature noise"
MATING = "regrowth maturity max_age birth_cost crossover"
# What is refused: with the scenario's own mind, and with another.
REFUSED = {
    "arena": ("", "brain"),
    "bacteria": ("", "hidden topology brain"),
    "chemistry": ("", "rewards brain"),
    "foragers": ("", "brain choice hidden explorers push filter before survivors training"),
    "garden": ("noise", GARDEN_MINDS),
    "garden-classic": (f"{MATING} temperature", f"{MATING} {GARDEN_MINDS} founders"),
    "habitats": ("", ""),
    "recurrent": (
        "teacher",
        "encoding strains vision neurons activation rule rate childhood teacher brain",
    ),
    "trail": ("", "program nodes strains brain"),
}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def another(name, field, value):
    rule = rule_of(field)
    if name in OTHER or rule.choices or rule.type is bool:
        return OTHER.get(name) or next(x for x in rule.choices or (True, False) if x != value)
    return (
        "program" if rule.type is str else rule.type((value or 0) * 1.5 or 1) + (rule.type is int)
    )


@pytest.mark.parametrize("replaced", [False, True], ids=["own", "brain"])
@pytest.mark.parametrize(
    "name",
    sorted(ak.plugins(ak.Scenario).keys() - CLASSICS - {"composed", "test-hedge", "test-pool"}),
)
@pytest.mark.slow
def test_every_parameter_of_every_scenario(name, replaced, tmp_path):
    (tmp_path / "ranges.csv").write_text("source,target,low,high\nVision.grass,Action.eat,2,3")
    (tmp_path / "map.txt").write_text(".##\n...\n.#.")
    quick = {"explorers": 8} if name == "foragers" and not replaced else {}
    small = {k: x for k, x in SMALL[name].items() if k != "brain" or not replaced}
    scenario = ak.lookup(name)(**small, **quick)
    scenario = scenario.with_brain(ak.NetworkBrain()) if replaced else scenario

    def described(world):
        kinds = engine_of(world).everything
        return world.fingerprint(), [repr(mount.original) for mount in mounts_of(*kinds)]

    usual, refused = described(scenario.build(1, check=False)), set()
    for key, field in scenario.settable().items():
        changed = scenario.with_parameters(**{key: another(key, field, scenario.settings()[key])})
        if quick and key == "brain":
            changed = changed.with_parameters(explorers=1000)
        try:
            assert described(changed.build(1)) != usual, f"{key} was dropped"
        except ak.SetupError as error:
            assert str(error).startswith(f"{key} cannot matter")
            refused.add(key)
    assert refused == set(REFUSED[name][replaced].split())


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("run garden --set brain=random --set ranges=absent.csv", "with brain=random"),
        ("run garden --set brain=random --set learner=q", "or set brain=network"),
        ("run garden --brain program --set stm=true", "genomes that it is for are replaced"),
        ("compare arena --brain random --vary brain=classifier,program", "mind that it is for"),
        ("run garden-classic --set max_age=9", "or set births=mating"),
        ("view garden --set noise=2", "with choice=softmax"),
        ("evolve garden --size 4 --set births=replace", "evolve decides"),
        ("evolve garden --size 4 --set max_age=9", "to evolve"),
        ("evolve recurrent --size 4 --set least=9", "evolve restocks none"),
        ("evolve recurrent --size 4 --set childhood=9", "has a parent"),
        ("compare garden --set brain=random --vary stm=true,false", "with brain=random"),
        ("compare garden --vary stm=true,false --workers 2 --scheduler x", "own workers"),
        ("run garden --out a --ids 3", "nothing is recorded for each"),
        ("run garden --out a --ids 3 --record rock.pain", "nothing is recorded for each"),
    ],
)
def test_a_command_refuses_with_the_reason(line, reason, capsys):
    assert main(line.split()) == 2
    message = capsys.readouterr().err
    assert "cannot matter" in message and reason in message


def test_a_parameter_may_matter_to_only_some_conditions():
    vary = {"brain": ["random", "network"], "stm": [True, False]}
    assert len(lab.compare(Garden(size=9), vary, replicates=2, ticks=2).conditions) == 4


def test_learner_says_how_another_mind_learns(capsys):
    Garden().build(1).creatures[0].brain.save("brain.json")
    weights = ak.load_brain("brain.json").contents
    for learner, frozen in (("none", True), ("q", False), ("hebbian+forgetting", False)):
        line = (
            f"run garden --brain brain.json --set learner={learner} --ticks 9 --save a --overwrite"
        )
        assert main(line.split()) == 0
        now = ak.load("a").creatures[0].brain.export().contents
        assert (now == weights) == frozen
    world = Garden(learner="none").with_brain(ak.NetworkBrain()).build(1)
    assert world.populations["creature"].learners == []
    capsys.readouterr()
    line = (
        "compare garden --brain network --vary learner=none,q --replicates 4 --ticks 400 --seed 1"
    )
    assert main([*line.split(), "--json"]) == 0
    effects = {row["measure"]: row for row in json.loads(capsys.readouterr().out)["effects"]}
    assert effects["reward_per_step"]["low"] > 0


@attrs.frozen
class Peeker(ak.Process):
    def run(self, world):
        if world.tick > 999:
            world.set({"grass.food": world.scenario.late})


@attrs.frozen
class Meadow(ak.Scenario):
    mates: bool = False
    maturity: int = ak.parameter(5, when={"mates": True})
    cutoff: int = 0
    late: float = 1.0
    idle: int = 0

    def make(self, seed):
        world, mating = ak.GridWorld((6, 6), seed=seed), ak.Mating(maturity=self.maturity)
        world.scatter(garden.Grass(), count=2)
        world.populate(garden.Grazer(life=mating if self.mates else None), count=2)
        world.add_process(Peeker())
        return world

    def measures(self, world):
        return {"beyond": np.array([world.tick > 500 and world.tick > self.cutoff])}


def test_it_holds_for_a_users_scenario():
    assert Meadow(mates=True, maturity=9, cutoff=900, late=2).build(1).run(1).tick == 1
    with pytest.raises(ak.SetupError, match="maturity cannot matter with mates=false"):
        Meadow(maturity=9).build(1)
    assert Meadow(maturity=9).build(1, check=False).tick == 0


def test_a_parameter_that_declares_nothing_is_accepted_and_make_is_called_once(monkeypatch):
    seeds, make = [], Meadow.make
    monkeypatch.setattr(
        Meadow, "make", lambda self, seed: (seeds.append(seed), make(self, seed))[1]
    )
    Meadow(idle=500).build(7)
    assert seeds == [7] and Garden(size=4, creatures=1, balls=0).build(1).tick == 0


def test_any_plugin_may_declare_when_a_parameter_applies():
    @attrs.frozen
    class Bramble(ak.ObjectType):
        thorny: bool = False
        sting: float = ak.parameter(5.0, when={"thorny": True})

    (world := ak.GridWorld((4, 4), seed=1)).scatter(Bramble(), count=1)
    with pytest.raises(ak.SetupError, match="sting cannot matter: it needs thorny=true"):
        world.set({"bramble.sting": 9})
    world.set({"bramble.sting": 9, "bramble.thorny": True})


def test_set_refuses_what_a_plugin_does_not_use():
    world = ClassicGarden().build(1)
    with pytest.raises(ak.SetupError, match="temperature cannot matter: the choice is argmax"):
        world.set({"creature.brain.temperature": 2})
    world.set({"creature.brain.temperature": 2, "creature.brain.choice": "softmax"})
    assert world.get("creature.brain.temperature") == 2


@pytest.mark.parametrize(
    ("genome", "learners"),
    [
        (ak.ProgramGenome("eat"), []),
        (ak.ClassifierGenome("IF tick THEN eat"), [ak.BucketBrigade]),
        (ak.MapGenome({"Vision.grass->Action.eat": 1.0}), []),
        (ak.DirectGenome(np.eye(20)), [ak.Hebbian]),
        (garden.genome(), [ak.QLearning]),
    ],
)
def test_default_learners_follow_the_brain(genome, learners):
    world = Garden().build(1, genomes=[genome]).run(2)
    assert [*map(type, world.populations["creature"].learners)] == learners
    assert ClassicGarden().build(1, genomes=[genome]).run(2).tick == 2


def test_a_chosen_learner_is_not_dropped_for_other_genomes():
    with pytest.raises(ak.SetupError, match=r"learner cannot matter: the learners .* are replaced"):
        Garden(learner="enac").build(1, genomes=[ak.ProgramGenome("eat")])
    haploid = Garden(ploidy=1)
    assert haploid.build(1, genomes=[haploid.founder()]).creatures[0].genome.ploidy == 1
