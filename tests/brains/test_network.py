"""Networks, and how genomes build them."""

import attrs
import numpy as np
import pytest
from helpers import draw, everyone
from scipy import stats

import alifekit as ak
from alifekit.scenarios import garden

BARE = ak.StrandGenome([ak.LobeGene("Vision"), ak.LobeGene("Action")])
EAT = "Vision.dirt->Action.eat"


def crowd(genome, count=1000, **mind):
    world = ak.GridWorld((3, 3), seed=1, replicas=count)
    world.populate(garden.Grazer(), count=1, genome=genome, **{"learners": [], **mind})
    return world


def fixed(source, target, weight, **options):
    return ak.ConnectionGene(source, target, weight, weight, **options)


def weights(world, synapse=EAT):
    return np.array([creature.brain.weights.get(synapse, np.nan) for creature in world.creatures])


def test_lobes_run_in_topological_order_and_delays_read_the_last_tick():
    genome = BARE.with_genes(
        ak.LobeGene("Second", size=1),
        ak.LobeGene("First", size=1),
        ak.LobeGene("Late", size=1),
        fixed("First", "Second", 3),
        fixed("Vision", "First", 1),
        fixed("First", "First", 0.5, delay=1),
        fixed("First", "Late", 1, delay=1),
    )
    world, seen = crowd(genome, 1), []
    for _ in range(3):
        lobes = world.run(1).creature(0).brain.activations
        seen.append([lobes[name]["0"] for name in ("First", "Second", "Late")])
    assert seen == [[2, 6, 0], [3, 9, 2], [3.5, 10.5, 3]]


@pytest.mark.parametrize(
    ("genes", "message"),
    [
        ([fixed("Vision", "Action", 1), fixed("Action", "Vision", 1)], "cycle. Give one delay=1"),
        ([fixed("Vison", "Action", 1)], "Did you mean 'Vision'"),
        ([ak.LobeGene("Hidden")], "needs a size"),
        ([ak.LobeGene("Vision", size=9)], "cannot have size=9"),
        ([fixed("Vision", "Action", 1, pattern="one-to-one")], "Vision has 2 neurons"),
        ([ak.LobeGene("M", source="Action"), fixed("M", "Action", 1)], "needs delay=1"),
        ([ak.LobeGene("A", size=9999), fixed("A", "A", 0, delay=1)], "at most 10,000,000"),
    ],
)
def test_a_network_that_cannot_work_is_refused(genes, message):
    with pytest.raises(ak.SetupError, match=message):
        crowd(BARE.with_genes(*genes), 1)


def test_non_finite_outputs_raise_or_kill():
    @attrs.frozen
    class Faulty(ak.Lobe):
        def activate(self, inputs, previous):
            return np.where(self.creatures.id == 2, np.nan, inputs)

    genome = garden.genome().with_genes(ak.LobeGene("X", Faulty(), size=1), fixed("X", "Action", 1))
    with pytest.raises(ak.NonFiniteError, match="lobe X of creature 2"):
        crowd(genome, 4).step()
    world = crowd(genome, 4, brain=ak.NetworkBrain(non_finite="kill"), learners=None).run(3)
    assert [creature.id for creature in world.creatures] == [0, 1, 3]


def test_a_lobe_has_its_own_columns_and_must_keep_its_shape():
    @attrs.frozen
    class Counter(ak.Lobe):
        rows: int = 2

        def columns(self, layout):
            return {"calls": ak.Column(shape=[self.neurons])}

        def activate(self, inputs, previous):
            self.creatures.calls += 1
            return self.creatures.calls[: self.rows]

    genome = BARE.with_genes(*(ak.LobeGene(name, Counter(), size=2) for name in "AB"))
    assert crowd(genome, 2).run(3).creature(1).brain.activations["B"]["1"] == 3
    with pytest.raises(ak.BatchError, match=r"lobe A must return .* \(2, 1\), but .* \(1, 1\)"):
        crowd(BARE.with_genes(ak.LobeGene("A", Counter(1), size=2)), 1).step()


@pytest.mark.parametrize(
    ("brain", "odds"),
    [
        (ak.NetworkBrain(temperature=0.5), np.exp([0, 0, 0, 2, 1])),
        (ak.NetworkBrain(choice="proportional"), np.array([0, 0, 0, 2, 1])),
        (ak.NetworkBrain(choice="argmax"), np.array([0, 0, 0, 1, 0])),
    ],
)
def test_choice_frequencies(brain, odds):
    genome = BARE.with_genes(
        fixed("Vision", "Action", 0),
        ak.SynapseGene("Vision.dirt", "Action.eat", 0.5, 0.5),
        ak.SynapseGene("Vision.dirt", "Action.play", 0.25, 0.25),
    )
    counts = crowd(genome, brain=brain).run(20).populations["creature"].tally.actions
    assert counts.sum(axis=(0, 2, 3)) / 20_000 == pytest.approx(odds / odds.sum(), abs=0.012)


def test_a_silenced_lobe_is_zero_in_that_creature_alone():
    world = crowd(garden.genome(), 2)
    lesioned, whole = (creature.brain for creature in world.creatures)
    lesioned.silence("Vision")
    world.step()
    assert (lesioned.activations["Vision"]["dirt"], whole.activations["Vision"]["dirt"]) == (0, 2)
    assert lesioned.activations["Action"]["eat"] == 0
    lesioned.silence("Vision", False)
    world.step()
    assert lesioned.activations["Vision"]["dirt"] == 2


def test_a_network_needs_no_genome():
    plans = [ak.LobePlan("Vision"), ak.LobePlan("Action")]
    brain = ak.NetworkBrain(plans, [ak.ConnectionPlan("Vision", "Action", 1, 2)])
    world = crowd(None, 300, brain=brain)
    assert world.creature(0).genome is None
    assert stats.kstest(weights(world), "uniform", (1, 1)).pvalue > 0.001


def diploid(first, second):
    base = BARE.with_genes(ak.ConnectionGene("Vision", "Action"))
    return base.with_genes(*first, strand=0).with_genes(*second, strand=1)


def synapse(low, high, dominance=0):
    return [ak.SynapseGene("Vision.dirt", "Action.eat", low, high, dominance=dominance)]


@pytest.mark.parametrize(
    ("first", "second", "low", "high"),
    [
        (synapse(1, 2, 1), synapse(5, 8), 1, 2),
        (synapse(1, 2), synapse(5, 8, 3), 5, 8),
        (synapse(1, 2), synapse(5, 8), 3, 5),
        ([], synapse(5, 8, -4), 5, 8),
        (synapse(1, 2, -4), [], 1, 2),
        ([], [], -0.02, 0.02),
    ],
)
def test_weights_are_drawn_from_the_expressed_range(first, second, low, high):
    drawn = weights(crowd(diploid(first, second), 300))
    assert low <= drawn.min() and drawn.max() <= high
    assert stats.kstest(drawn, "uniform", (low, high - low)).pvalue > 0.001


@pytest.mark.parametrize(("dominance", "share"), [(1, 1), (-1, 0), (0, 0.5)])
def test_lobe_and_connection_alleles_follow_dominance_or_a_fair_draw(dominance, share):
    first = [
        ak.LobeGene("H", size=3, dominance=dominance),
        fixed("Vision", "Action", 1, dominance=dominance),
    ]
    second = [ak.LobeGene("H", ak.Tanh(), size=2), fixed("Vision", "Action", 2, delay=1)]
    world = crowd(diploid(first, second), 400)
    large = np.array([len(c.brain.activations["H"]) == 3 for c in world.creatures])
    prompt = weights(world) == 1
    assert (large.mean(), prompt.mean()) == pytest.approx((share, share), abs=0.08 * (share == 0.5))
    assert (large & prompt).mean() == pytest.approx(share**2, abs=0.08)
    world.step()
    assert [c.brain.activations["Action"]["eat"] for c in world.creatures] == (2 * prompt).tolist()


def test_different_brains_in_one_batch_equal_each_alone():
    plain = BARE.with_genes(fixed("Vision", "Action", 0.3))
    links = fixed("Vision", "H", 0.2), fixed("H", "Action", 0.1), fixed("H", "H", 0.3, delay=1)
    strains = [
        plain,
        plain.with_genes(ak.LobeGene("H", ak.Tanh(), size=2), *links),
        plain.with_genes(ak.LobeGene("H", size=3), *links),
        plain.with_genes(
            ak.LobeGene("M", source="Action"),
            fixed("M", "Action", -1, delay=1, pattern="one-to-one"),
        ),
    ]

    def lived(genomes):
        learners = [ak.QLearning()]
        world = draw(">#.", "...", "...", genome=genomes, replicas=len(genomes), learners=learners)
        for action in ["eat", "eat", "play", "left", "forward", "right", "eat"]:
            everyone(world, action)
        return [dict(creature.brain.weights) for creature in world.creatures]

    for together, strain in zip(lived(strains), strains, strict=True):
        assert together == pytest.approx(lived([strain])[0], abs=1e-5)


def test_a_gene_for_an_absent_kind_is_kept_and_silent():
    creature = crowd(garden.genome(), 1).creature(0)
    assert creature.genome.alleles("Vision.ball->Action.play")[0].low > 0
    assert "Vision.ball->Action.play" not in creature.brain.weights


def test_genomes_are_immutable_values():
    genome = garden.genome()
    gene = ak.SynapseGene("Vision.rock", "Action.eat", -2, -1, dominance=3)
    changed = genome.with_genes(gene)
    assert changed.alleles(gene.locus) == (gene, gene)
    assert changed.loci.names == genome.loci.names
    assert genome == garden.genome() != changed
    assert genome.without("STM") == garden.genome(stm=False)
    assert ak.StrandGenome(strands=changed.strands) == changed
    with pytest.raises(AttributeError):
        genome.loci = None
    with pytest.raises(ValueError, match="read-only"):
        genome.synapses[0] = 0
    with pytest.raises(ak.SetupError, match="two genes at the locus"):
        ak.StrandGenome([gene, gene])
    with pytest.raises(ak.SetupError, match="above high"):
        ak.SynapseGene("Vision.rock", "Action.eat", 1, 0)
