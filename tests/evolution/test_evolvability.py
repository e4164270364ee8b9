"""Genes for whatever a creature meets, and genes that stay within their bounds."""

import numpy as np
import pytest
from helpers import example

import alifekit as ak
from alifekit.scenarios import garden


def meadow(genome=None, body=None, late=False):
    world = ak.GridWorld((8, 8), seed=1)
    steps = [
        lambda: world.scatter(garden.Grass(), count=5, name="clover"),
        lambda: world.populate(body or garden.Grazer(), count=2, genome=genome),
    ]
    for step in steps[:: -1 if late else 1]:
        step()
    return world.run(1)


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("genome", [None, garden.genome(), garden.classic_genome(ploidy=1)])
def test_every_synapse_gets_a_gene(genome, late):
    body = garden.Grazer().with_parts(ak.Interact("kick"), ak.Need("thirst"))
    creature = meadow(genome, body, late).creatures[0]
    assert set(creature.brain.weights) <= set(creature.genome.loci.synapses)
    assert creature.population.founders[0] is creature.genome
    new, old = (creature.genome.alleles(f"Vision.{k}->Action.kick")[0] for k in ("clover", "dirt"))
    assert (new.low, new.step, new.mutation_rate) == (old.low, 0.25, 0.05)
    absent = {"Vision.grass", "Vision.ball", "Vision.rock"} if genome else set()
    assert {locus.partition("->")[0] for locus in ak.silent_genes(creature.population)} == absent
    assert ak.silent_genes(creature) == ak.silent_genes(creature.population)


def test_the_wolfs_genes_are_those_of_its_synapses():
    wolf = next(iter(example("predators")["Predators"](size=24).build(1).populations["wolf"]))
    assert set(wolf.genome.loci.synapses) == set(wolf.brain.weights)
    assert "Vision.hare->Action.bite" in wolf.brain.weights


def test_a_further_sense_and_a_new_kind_evolve():
    base = ak.lookup("composed")(
        base=garden.Garden(), objects=((garden.Grass(), {"count": 3, "name": "fig"}),)
    )
    run = ak.evolve(base, 6, seed=1, size=30, ticks=1, genomes=garden.genome())
    assert len(ak.allele_frequencies(run.genomes, "Vision.fig->Action.eat")) > 1
    creature = meadow(body=garden.Grazer().with_parts(ak.Kinship())).creatures[0]
    assert "Kinship.kin->Action.eat" in creature.genome.loci.synapses


@pytest.mark.parametrize(
    ("ends", "nearest"),
    [
        (("Vision.clovr", "Action.eat"), "clover"),
        (("Vision.dirt", "Action.eet"), "eat"),
        (("Vison.dirt", "Action.eat"), "Vision"),
    ],
)
def test_a_name_of_no_kind_is_refused(ends, nearest):
    with pytest.raises(ak.UnknownNameError, match=f"Did you mean '{nearest}'"):
        meadow(garden.genome().with_genes(ak.SynapseGene(*ends)))


def test_a_genome_keeps_its_genes_in_a_world_without_their_kind(tmp_path):
    meadow().creatures[0].genome.save(tmp_path / "g.json")
    child = garden.genome().cross(ak.load_genome(tmp_path / "g.json"), np.random.default_rng(0))
    world = garden.Garden().build(1, genomes=[child]).run(1)
    assert "Vision.clover->Action.eat" in ak.silent_genes(world.populations["creature"])
    for genome in (
        garden.genome(kinds=["gras"]),
        garden.genome().with_genes(ak.SynapseGene("Vision.gras", "Action.eat")),
    ):
        with pytest.raises(ak.UnknownNameError, match="Did you mean 'grass'"):
            garden.Garden().build(1, genomes=[genome]).run(1)


@pytest.mark.parametrize(("path", "high"), [("q.rate", 1), ("satiation.fall", np.inf)])
def test_a_trait_gene_stays_inside_its_bounds(path, high, tmp_path):
    gene = ak.TraitGene(path, 0.5, step=2, mutation_rate=1)
    meadow(garden.genome().with_genes(gene)).save(tmp_path / "w.alife")
    genomes, rng = (
        [ak.load(tmp_path / "w.alife").creatures[0].genome] * 300,
        np.random.default_rng(0),
    )
    assert genomes[0].alleles(path)[0] == gene
    for _ in range(5):
        genomes = ak.StrandGenome.offspring(genomes, genomes[::-1], rng)
    values = np.array([allele.value for genome in genomes for allele in genome.alleles(path)])
    assert values.min() > 0 and values.max() < high
    assert high > 1 or np.histogram(values, 4, (0, 1))[0] == pytest.approx([150] * 4, abs=45)


def test_a_founders_trait_outside_its_bounds_is_refused():
    genome = garden.genome().with_genes(ak.TraitGene("q.rate", 1.5))
    world = ak.GridWorld((8, 8), seed=1)
    for start in (
        lambda: world.populate(garden.Grazer(), count=1, genome=genome),
        lambda: garden.Garden().build(1, genomes=[genome]),
        lambda: ak.Evolution(garden.Garden(), genomes=genome, size=2),
    ):
        with pytest.raises(ak.SetupError, match=r"q\.rate must be a number from 0 to 1, not 1\.5"):
            start()
    assert not world.populations
