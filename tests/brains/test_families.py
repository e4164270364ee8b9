"""Classifiers, programs and cognitive maps, and every family of brain in every scenario."""

import os
import re
from pathlib import Path

import attrs
import numpy as np
import pytest
from helpers import CLASSICS, ROOT

import alifekit as ak
from alifekit.brains.symbolic.commands import COMMANDS
from alifekit.cli import main
from alifekit.scenarios import garden
from alifekit.scenarios.trail import Trail

SANTA_FE = Path(os.environ.get("SANTA_FE_TRAIL", ROOT / "../shared/data/santa-fe-trail.txt"))
KOZA = "(IF M (P3 L (P2 (IF M R) (P2 R (P2 L R))) (P2 (IF M L) M)))"


@attrs.frozen
class Clock(ak.Sense):
    """Shows which of three phases it is, and a steady half."""

    def labels(self, kinds):
        return "p0", "p1", "p2", "half"

    def sense(self, creatures):
        return np.r_[creatures.age % 3 == np.arange(3)[:, None], [[0.5] * len(creatures)]]


@attrs.frozen
class Paid(ak.Creature):
    senses = (Clock(),)
    actions = tuple(map(ak.Interact, "abcd"))

    def reward(self, creatures, changes):
        return (creatures.action == 2) * np.float32(5)


def bench(*genomes, **mind):
    world = ak.GridWorld((9, 9), seed=1)
    world.populate(Paid(), count=len(genomes), genome=genomes, **mind)
    return world


def actions(world, ticks):
    return [
        "".join(one)
        for one in zip(
            *([c.action for c in world.run(1).creatures] for _ in range(ticks)), strict=True
        )
    ]


def wealth(world):
    rules = world.creatures[0].brain.export().contents["rules"]
    return [float(rule.split()[-1]) for rule in rules]


def test_a_chain_passes_wealth_back_to_its_first_rule():
    chain = "IF clock.p0 THEN a \n IF clock.p1 THEN b \n IF clock.p2 THEN c"
    world = bench(ak.ClassifierGenome(chain))
    assert wealth(world.run(3)) == pytest.approx([0.99, 0.99, 5.9])
    assert wealth(world.run(3)) == pytest.approx([0.9801, 1.430019, 10.39019])
    assert wealth(world.run(3))[0] == pytest.approx(0.88209 + 0.09 * 1.430019)
    unpaid = bench(ak.ClassifierGenome(chain.replace("THEN c", "THEN d"))).run(300)
    assert wealth(world.run(291))[0] > 50 > 1 > wealth(unpaid)[0]


def test_the_richest_buys_and_its_messages_leave_the_auction():
    rules = """
        IF clock.half AND tick THEN a WEALTH 5
        IF clock.p0 and Clock.Half > 0.4 then SIGNAL1 wealth 9  # Takes what the first wants.
        IF tick THEN b WEALTH 2
        IF signal1 THEN d WEALTH 20
    """
    world = bench(ak.ClassifierGenome(rules))
    assert actions(world, 2) == ["bd"]
    assert wealth(world) == pytest.approx([5, 8.1 + 1.8, 1.8, 18])  # The signal's poster is paid.
    assert world.creatures[0].brain.describe()["marks"] == [[0, 1]]
    assert actions(world, 1) == ["a"]


def test_a_batch_of_classifiers_equals_a_plain_auction():
    rng, layout = np.random.default_rng(1), ak.GridWorld((3, 3)).layout_for(Paid())
    genomes = [ak.ClassifierGenome.random(layout, rng, count) for count in range(1, 33)]
    world, posted = bench(*genomes, learners=[]), [set() for _ in genomes]
    for tick in range(9):
        for n, one in enumerate(world.run(1).creatures):
            board = {f"clock.p{tick % 3}": 1, "clock.half": 0.5, "tick": 1} | dict.fromkeys(
                posted[n], 1
            )
            sold, posted[n], action = set(), set(), None
            for tests, output, _ in sorted(genomes[n].rules, key=lambda rule: -rule[2]):
                names, signal = {name for name, _, _ in tests}, output.startswith("signal")
                match = all((board.get(name, 0) - level) * sign > 0 for name, sign, level in tests)
                if match and not names & sold and not (output in posted[n] if signal else action):
                    sold |= names
                    posted[n], action = (
                        posted[n] | {output} if signal else posted[n],
                        action if signal else output,
                    )
            assert one.action == (action or one.action)


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("(P3 a b (P2 c d))", "abcdab"),
        ("(IF clock.p0 a b)", "abbabb"),
        ("(IF TOP a b)", "bbbbbb"),
        ("(IF (MINUS clock.half (LOAD 0.4)) a b)", "aaaaaa"),
        ("(IF (MINUS (LOAD 0.4) clock.half) a b)", "bbbbbb"),
        ("(P3 clock.p0 c (IF TOP a b))", "cacbcb"),
    ],
)
def test_programs(program, expected):
    assert actions(bench(ak.ProgramGenome(program)), 6) == [expected]


def test_a_batch_of_programs_equals_a_plain_interpreter():
    def run(tree, at, stack, seen):
        name, number = tree[at]
        children = [at + 1]
        for _ in range(COMMANDS.arity(name) - 1):
            children.append(COMMANDS.branch(tree, children[-1]).stop)
        if name == "IF":
            yield from run(tree, children[0], stack, seen)
            yield from run(tree, children[1 if stack and stack.pop() > 0 else 2], stack, seen)
        elif COMMANDS.arity(name):
            for child in children:
                yield from run(tree, child, stack, seen)
            if name == "MINUS":
                stack.append(-(stack.pop() if stack else 0) + (stack.pop() if stack else 0))
        elif name in "abcd":
            yield name
        elif name != "TOP":
            stack.append(seen.get(name, 0) if number is None else number)

    def alone(tree):
        stack, seen, done = [], {"clock.half": 0.5, "clock.p0": 1}, ""
        while len(done) < 20:
            for action in run(tree, 0, stack, seen):
                done += action
                seen.update({f"clock.p{n}": len(done) % 3 == n for n in range(3)})
        return done[:20]

    rng, layout = np.random.default_rng(1), ak.GridWorld((3, 3)).layout_for(Paid())
    genomes = [ak.ProgramGenome.random(layout, rng, rate=1) for _ in range(80)]
    genomes = ak.ProgramGenome.offspring(genomes, genomes[::-1], rng)
    genomes = [genome for genome in genomes if "RANDOM" not in str(genome)]
    assert actions(bench(*genomes), 20) == [alone(genome.tree) for genome in genomes]


def test_fifty_commands_a_tick_and_an_overflow_kills():
    world = bench(ak.ProgramGenome("(LOAD 1)"), ak.ProgramGenome("a"))
    assert "holds 50," in world.run(1).creatures[0].brain.describe()["note"]
    assert len(world.run(1).creatures) == 2
    assert [one.id for one in world.run(1).creatures] == [1]
    assert "stack overflow" in world.populations["paid"].tally.deaths_by_cause


def test_breeding_keeps_genomes_within_their_room():
    rng, layout = np.random.default_rng(1), ak.GridWorld((3, 3)).layout_for(Paid())
    for cls, part in ((ak.ProgramGenome, "tree"), (ak.ClassifierGenome, "rules")):
        genomes, sizes = [cls.random(layout, rng, room=10, rate=0.9) for _ in range(20)], set()
        for _ in range(30):
            genomes = cls.offspring(genomes, genomes[::-1], rng)
            sizes |= {len(getattr(genome, part)) for genome in genomes}
            assert all(str(cls(str(genome))) == str(genome) for genome in genomes)
        assert max(sizes) == 10 > 7 > min(sizes)


@pytest.mark.skipif(not SANTA_FE.exists(), reason="set SANTA_FE_TRAIL to the map's path")
def test_kozas_ant():
    words = {"IF": "IF Ahead.food", "M": "move", "L": "left", "R": "right"}
    program = re.sub("IF|[MLR]", lambda match: words[match[0]], KOZA)
    world = Trail(map=str(SANTA_FE), program=program).build(0)
    eaten = [world.run(more).summary()["eaten"] for more in (200, 200, 144, 1)]
    assert eaten == [55, 79, 88, 89]


def test_programs_evolve_on_the_trail():
    run = ak.evolve(Trail(), 6, seed=1, size=100, ticks=200)
    walkers = Trail(brain="random", replicas=100).build(1).run(200).summary()["eaten"]
    assert run.mean_fitness[-1] > 2 * max(walkers, run.mean_fitness[0])


@pytest.mark.parametrize(
    ("memory", "first", "fixed"),
    [
        (0, [0.5, 0.645656, 0.5], [0.394849, 0.558952, 0.609964]),
        (1, [0.731059, 0.645656, 0.5], [0.479915, 0.735679, 0.800428]),
    ],
)
def test_the_reference_cognitive_map(memory, first, fixed):
    links = {"Concept.1->Concept.2": 0.6, "Concept.2->Concept.3": 0.8, "Concept.3->Concept.1": -0.7}
    brain = ak.CognitiveMap(concepts=[*"123"], lobe=ak.Concept(memory))
    world = bench(ak.MapGenome(links), brain=brain)
    view = world.creatures[0].brain
    view.plugin.stored("activation:Concept")[0] = 1
    for ticks, expected in ((1, first), (50, fixed)):
        world.run(ticks)
        assert [*view.activations["Concept"].values()] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "genome",
    [
        ak.ProgramGenome("(IF Vision.gras eat left)"),
        ak.ClassifierGenome("IF Vision.gras THEN eat"),
        ak.MapGenome({"Vision.gras->Action.eat": 1}),
    ],
    ids=repr,
)
def test_words_follow_their_kinds_and_a_slip_is_refused(genome):
    def meadow(name):
        world = ak.GridWorld((3, 3), seed=1)
        world.populate(garden.Grazer(), count=1, genome=genome)
        world.scatter(garden.Grass(), count=8, name=name)
        return world.run(1).creatures[0]

    assert meadow("gras").action == "eat"
    with pytest.raises(ak.UnknownNameError, match=r"Did you mean 'Vision\.grass'"):
        meadow("grass")


FAMILIES = ("random", "network", "recurrent-brain", "classifier", "program", "cognitive-map")
SMALL = {
    "arena": {"creatures": 2},
    "bacteria": {"bacteria": 4},
    "chemistry": {"size": 9, "creatures": 3},
    "foragers": {},
    "garden": {"size": 9},
    "garden-classic": {},
    "habitats": {"size": 6},
    "recurrent": {"organisms": 4, "size": 10},
    "trail": {},
}


@pytest.mark.parametrize("name", sorted(CLASSICS))
def test_a_scenario_in_which_nobody_decides_refuses_a_brain(name):
    with pytest.raises(ak.SetupError, match="decide"):
        ak.lookup(name)().with_brain(ak.RandomBrain()).build(1)


@pytest.mark.parametrize(
    "name",
    sorted(ak.plugins(ak.Scenario).keys() - CLASSICS - {"composed", "test-hedge", "test-pool"}),
)
def test_every_family_in_every_scenario(name, tmp_path):
    scenario = ak.lookup(name)(**SMALL[name])
    for brain in [*(ak.lookup(family)() for family in FAMILIES), ak.ScriptedBrain([])]:
        world = scenario.with_brain(brain).build(1).run(10)
        assert type(world.creatures[0].brain.plugin) is type(brain)
        assert world.creatures[0].brain.describe()
        world.save(tmp_path / "w.alife", overwrite=True)
        assert ak.load(tmp_path / "w.alife").run(3).summary() == world.run(3).summary()
        if brain.encoding:
            small = {"size": 4, "elite": 1, "ticks": 3, "population": next(iter(world.populations))}
            run = ak.evolve(scenario.with_brain(brain), 2, seed=1, **small)
            assert run.summary()["births"] == 3
    shared = scenario.with_brain(ak.SharedBrain(directions=ak.GridWorld.COMPASS))
    if name in ("arena", "recurrent"):
        assert shared.build(1).run(3).tick == 3
    else:
        with pytest.raises(ak.SetupError, match=r"names any of|but not"):
            shared.build(1)
    if not name.startswith("garden"):
        with pytest.raises(ak.UnknownNameError, match="There is no"):
            scenario.with_brain(garden.script()).build(1).run(1)


def test_a_learner_that_cannot_train_a_mind_is_refused():
    with pytest.raises(ak.SetupError, match="QLearning cannot train ProgramBrain: it needs syn"):
        bench(ak.ProgramGenome("a"), learners=[ak.QLearning()])
    with pytest.raises(ak.SetupError, match="BucketBrigade cannot train CognitiveMap"):
        bench(ak.MapGenome({}), learners=[ak.BucketBrigade()])


def test_the_brain_option(tmp_path, capsys):
    scenario = garden.Garden().with_brain(ak.ProgramBrain())
    assert main(["run", "garden", "--brain", "program", "--seed", "1", "--ticks", "5"]) == 0
    world = scenario.build(1).run(5)
    assert world.fingerprint() in capsys.readouterr().out
    world.creatures[0].brain.save(path := tmp_path / "b.json")
    assert main(["run", "garden", "--brain", str(path), "--ticks", "5"]) == 0
    assert main(["run", "trail", "--brain", str(path), "--ticks", "5"]) == 2


def test_an_overruled_rule_is_not_paid():
    world = bench(ak.ClassifierGenome("IF tick THEN a"))
    world.step({0: "c"})
    assert wealth(world) == [1]


def test_an_action_named_like_a_command_reads_back():
    layout = ak.GridWorld((3, 3)).layout_for(Paid().with_parts(ak.Interact("load")))
    words = ak.ProgramGenome.random(layout, np.random.default_rng(0)).words
    assert "Action=load" in words and "load" not in words


@pytest.mark.parametrize("ticks", [0, 1])
def test_a_slip_in_a_later_founder_is_refused_too(ticks):
    world = bench(ak.ProgramGenome("a")).run(ticks)
    with pytest.raises(ak.UnknownNameError, match="'aa'"):
        world.populate(Paid(), count=1, genome=ak.ProgramGenome("aa"))
        world.step()


def test_a_maps_text_reads_back_and_its_size_is_fixed():
    genome = ak.MapGenome({"clock.p0->Concept.fear": -0.5, "Concept.fear->Action.a": 1.0})
    assert ak.MapGenome(str(genome)) == genome
    world = bench(genome, brain=ak.CognitiveMap(concepts="fear")).run(1)
    with pytest.raises(ak.SetupError, match="cannot change"):
        world.set({"paid.brain.size": 5})


def test_a_brains_own_columns_are_read_and_written_through_its_view():
    brain = bench(ak.ClassifierGenome("IF tick THEN a", room=2)).creatures[0].brain
    brain.wealth = [3, 0]
    assert brain.wealth.tolist() == [3, 0]
    with pytest.raises(ak.ColumnError, match="Did you mean 'wealth'"):
        brain.welth = 1
