"""The direct, grammar and cellular encodings, and the trees that the last is made of."""

import itertools

import attrs
import numpy as np
import pytest

import alifekit as ak
from alifekit.genetics.graphs.embryo import OPERATIONS
from alifekit.scenarios import bacteria, garden
from alifekit.scenarios.recurrent.setup import Recurrent

ENCODINGS = [ak.DirectGenome, ak.GrammarGenome, ak.CellularGenome]
XOR = "(SEQ (PAR END END) (SEQ (PAR END (INCBIAS END)) (INCLR (VAL- END))))"
PARITY = "(SEQ (PAR REC END) (SEQ (PAR END (INCBIAS END)) (INCLR (VAL- END))))"
KITANO = "S→AB/CD, A→cp/ac, B→aa/ae, C→aa/aa, D→aa/ab, a→00/00, b→00/01, c→10/01, e→01/01, p→11/11"


@attrs.frozen
class Bits(ak.Sense):
    """The binary digits of the creature's id."""

    count: int

    def labels(self, kinds):
        return [str(n) for n in range(self.count)]

    def sense(self, creatures):
        return creatures.id >> np.arange(self.count)[:, None] & 1


@attrs.frozen
class Say(ak.Action):
    aim = ak.Underfoot()

    def heads(self):
        return [ak.Number("Answer")]


def answers(genome, bits):
    """What the net settles on for every pattern of bits."""
    world = ak.GridWorld((33, 33), seed=0)
    body = ak.Creature(senses=[Bits(bits)], actions=[Say()])
    group = world.populate(body, count=2**bits, genome=genome, learners=[])
    world.run(2 * bits)
    return group.members.answer.tolist()


def links(tree, inputs, outputs, **options):
    matrix = ak.CellularGenome(tree, **options).develop(inputs, outputs)
    return {(a, b): matrix[a, b] for a, b in np.argwhere(matrix).tolist()}


def test_the_reference_grammar():
    rows = ["".join(str(int(x)) for x in row) for row in ak.GrammarGenome(KITANO).develop()]
    assert rows == ["10110000", "01110000", "00100001", "00010001", *["0" * 8] * 3, "00000001"]


def test_a_weight_that_comes_early_fills_its_block():
    matrix = ak.GrammarGenome("S -> A-/00; A -> 10/01").develop()
    assert matrix[:2].tolist() == [[1, 0, -1, -1], [0, 1, -1, -1]]


def test_xor():
    assert len(ak.CellularGenome(XOR).embryo().cells) == 5
    assert answers(ak.CellularGenome(XOR), 2) == [0, 1, 1, 0]


@pytest.mark.parametrize("life", range(1, 10))
def test_parity(life):
    genome = ak.CellularGenome(PARITY, life=life)
    assert len(genome.embryo().cells) == 4 * life + 1
    assert answers(genome, life + 1) == [n.bit_count() % 2 for n in range(2 ** (life + 1))]


def test_cellular_operations():
    three = "(SEQ (PAR END (PAR END END)) {})"  # Inputs 0 to 2, the bias 3, and the output 4.
    assert links(three.format("(WAIT (INCLR 5 (CUT END)))"), 4, 1) == {(0, 4): 1, (1, 4): 1}
    assert links(three.format("(WAIT (DECLR (VAL- (DECBIAS END))))"), 4, 1) == {
        (0, 4): 1, (1, 4): 1, (2, 4): -1, (3, 4): 1
    }  # fmt: skip
    assert links("(LOOP END)", 2, 1) == {(0, 2): 1, (2, 2): 1}
    assert links("(LOOP (SEQ END END))", 2, 1) == {(0, 3): 1, (3, 2): 1, (2, 3): 1}
    both = links("(SEQ END (LOOP (PAR END END)))", 2, 2)
    assert both.keys() == {*itertools.product((0, 2, 3), (2, 3))}


def test_missing_outputs_are_silent_and_extra_ones_hidden():
    tree = "(SEQ END (PAR END (VAL- END)))"
    assert links(tree, 2, 3) == {(0, 2): 1, (0, 3): -1}
    assert ak.CellularGenome(tree).develop(2, 1).shape == (4, 4)


@pytest.mark.parametrize(
    "genome",
    [
        ak.GrammarGenome("S -> S1/10"),
        ak.CellularGenome("(PAR REC REC)", life=100),
        ak.CellularGenome("(SEQ " * 30 + "END" + " END)" * 30),
        ak.CellularGenome("(WAIT (WAIT END))", nodes=2),
    ],
    ids=["endless grammar", "endless division", "too many hidden", "too long"],
)
def test_a_genome_past_its_limit_is_counted_and_ranks_last(genome):
    good = (
        type(genome).random(np.random.default_rng(0), cells=4) if hasattr(genome, "life") else None
    )
    good = good or ak.GrammarGenome(KITANO)
    scenario = Recurrent(size=8, organisms=4, least=0)
    world = scenario.build(1, genomes=[good, genome])
    assert [creature.genome for creature in world.creatures] == [good, good]
    assert world.summary()["non_viable_share"] == 0.5
    run = ak.evolve(
        Recurrent(size=8), 1, seed=1, genomes=[genome, good], size=4, ticks=9, fitness="id"
    )
    assert (run.summary()["non_viable"], run.fitness.tolist()) == (2, [1, 1, 1, 3])


@pytest.mark.parametrize("cls", ENCODINGS)
def test_breeding_leaves_parents_alone_and_text_reads_back(cls, tmp_path):
    rng = np.random.default_rng(1)
    genomes = [cls.random(rng, rate=0.05) for _ in range(10)]
    for _ in range(10):
        texts, parents = [*map(str, genomes)], genomes
        genomes = cls.offspring(parents, parents[::-1], rng)
        assert [*map(str, parents)] == texts != [*map(str, genomes)]
        assert all(cls(str(genome), rate=0.05) == genome for genome in genomes)
    genomes[0].save(tmp_path / "g.json")
    assert ak.load_genome(tmp_path / "g.json") == genomes[0]


def test_crossover_moves_whole_parts():
    rng = np.random.default_rng(2)
    zeros, ones = (ak.DirectGenome(np.full((8, 8), bit)) for bit in (0, 1))
    for child in ak.DirectGenome.recombine([zeros] * 20, [ones] * 20, rng):
        assert "0" not in str(child).replace("\n", "").strip("0")
    a, b = (ak.GrammarGenome.random(rng) for _ in "ab")
    (child,) = ak.GrammarGenome.recombine([a], [b], rng)
    assert all(block in (a.rules[key], b.rules[key]) for key, block in child.rules.items())
    assert child not in (a, b)
    a, b = ak.CellularGenome("(PAR END END)"), ak.CellularGenome("(CUT REC)")
    assert {*map(str, ak.CellularGenome.recombine([a] * 2000, [b] * 2000, rng))} == {
        frame.format(branch)
        for frame in ("{}", "(PAR {} END)", "(PAR END {})")
        for branch in ("REC", "(CUT REC)")
    }


@pytest.mark.parametrize("cls", ENCODINGS)
@pytest.mark.parametrize("scenario", [garden.Garden(size=8), bacteria.Bacteria()])
def test_an_encoding_evolves_in_other_scenarios(cls, scenario):
    rng = np.random.default_rng(3)
    first = [cls.random(rng, 32) for _ in range(6)]
    run = ak.evolve(scenario, 2, seed=1, genomes=first, size=6, elite=1, ticks=5)
    assert isinstance(run.world.creatures[0].brain.plugin, ak.RecurrentBrain)
    assert run.genomes != first


@pytest.mark.parametrize(
    ("cls", "text", "message"),
    [
        (ak.DirectGenome, "01 12", "not '2'"),
        (ak.DirectGenome, "010 10 0001", "row 2"),
        (ak.DirectGenome, "010", "no square"),
        (ak.GrammarGenome, "S -> A0/00", "A has no production"),
        (ak.GrammarGenome, "S -> 00/00, S -> 11/11", "two productions"),
        (ak.GrammarGenome, "S -> 000", "Write a production"),
        (ak.CellularGenome, "(SEQ END)", "SEQ takes 2"),
        (ak.CellularGenome, "(PAR END\n (SEK END END))", "Line 2, column 3.*'SEQ'"),
        (ak.CellularGenome, "(CUT 3 END)", "belongs to no operation"),
        (ak.CellularGenome, "(INCLR 1.5 END)", "cannot take 1.5"),
        (ak.CellularGenome, "(CUT END", "still open"),
        (ak.CellularGenome, "END END", "more after"),
        pytest.param(ak.CellularGenome, "(CUT " * 10**6, "at most", id="deep"),
    ],
)
def test_bad_text_is_refused(cls, text, message):
    with pytest.raises(ak.SetupError, match=message):
        cls(text)


def test_trees_as_people_type_them():
    assert OPERATIONS.parse("; a note\r\n(inclr 1\t(end)) ") == OPERATIONS.parse("(INCLR END)")


def test_a_body_too_large_for_the_genome_is_refused():
    with pytest.raises(ak.SetupError, match=r"28 inputs.*10 outputs.*only 16"):
        Recurrent(neurons=16).build(1)
