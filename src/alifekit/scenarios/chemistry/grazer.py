"""The grazer whose life is chemical, and its founders' genomes."""

from typing import Any

import attrs
import numpy as np

import alifekit as ak

# What is `fixed` is physics: if it could mutate, evolution would make food from nothing.
CHEMISTRY = """
chemical glucose, start 0.4, fixed
chemicals starch effort yolk, fixed
digestion: starch -> 2 glucose, half-life 8, fixed
always emits effort, gain 0.0012, fixed
action.forward emits effort, gain 0.0004, fixed
glucose + effort -> nothing, half-life 0, fixed
effort > 0.03 kills by starvation, fixed

# Drives, and the reactions that make it pleasant to reduce them.
chemical hunger, half-life 20
chemical tiredness, half-life 300
chemicals taste calm bitterness pleasure punishment, half-life 0, fixed
glucose < 1 emits hunger, gain 0.06, fixed
action.forward emits tiredness, gain 0.004, fixed
action.rest emits calm, gain 0.1, fixed
tiredness > 0.5 emits effort, gain 0.003, fixed
sleep: tiredness + calm -> nothing, half-life 1, fixed
relish: 0.2 hunger + taste -> pleasure, half-life 0, rewires pleasure punishment
relief: 4 tiredness + calm -> 0.2 pleasure, half-life 1, rewires pleasure punishment
disgust: bitterness -> 0.5 punishment, half-life 0, rewires pleasure punishment

# A toxin does damage, unless an enzyme removes it first. The enzyme costs effort.
chemicals toxin enzyme, half-life 30, fixed
chemical damage, half-life 150, fixed
toxin -> damage, half-life 10, fixed
toxin + enzyme -> enzyme, half-life 2, fixed
enzyme emits effort, gain 0.004, fixed
damage emits effort, gain 0.004, fixed
damage > 0.7 kills by damage, fixed
tolerance: always emits enzyme, gain 0.0001, mutates 0.1, step 0.4

# A germ feeds on its host, which makes antibodies and is immune while they last.
chemical germ, half-life 300, fixed
chemical antibody, half-life 150
10 germ + 0.1 glucose -> 20 germ, half-life 15, fixed
germ emits damage, gain 0.004, fixed
antibody emits effort, gain 0.0003, fixed
response: germ -> germ + antibody, half-life 150
germ + antibody -> antibody, half-life 4, fixed

# Life runs down. An adult stores yolk from the glucose that it can spare, and pays it for a child.
chemical life, start 1, half-life 600, fixed
chemical hormone, half-life 5, fixed
life < 0.8 begins adult
life < 0.25 begins old, fixed
life < 0.15 kills by old age
always emits damage, gain 0.001, from old, fixed
fertility: glucose > 0.6 emits hormone, gain 0.05, from adult
glucose + hormone -> yolk, half-life 3, fixed

appetite: Vision.grass teaches eat, reward 1
"""
ACTIONS = ak.Forward(), ak.Turn("left", -1), ak.Turn("right", 1), ak.Eat(), ak.Turn("rest", 0)
REWARDS = "relish", "relief", "disgust"


@ak.register("digester")
@attrs.frozen(kw_only=True)
class Digester(ak.ChemicalCreature):
    """It sees the three cells ahead, and feels hunger, tiredness, damage and its store of yolk."""

    default_name = "creature"
    chemistry: tuple[Any, ...] = ak.chemical_genes(CHEMISTRY)
    drives = tuple(map(ak.ChemicalDrive, ("hunger", "tiredness", "damage", "yolk")))
    senses = ak.Vision(), ak.Urges()
    actions = ACTIONS

    def default_genome(self) -> ak.StrandGenome:
        """Its chemistry, and a net in which all actions start with the same high hopes."""
        links = (
            ak.ConnectionGene("Vision", "Action", 1.18, 1.22, evolves=True, step=0.25),
            ak.ConnectionGene("Drive", "Action", plasticity=0.02, evolves=True, step=0.25),
        )
        return super().default_genome().with_genes(*links).with_duplication(1 / 80, copies=4)


def with_random_rewards(genome: ak.StrandGenome, rng: np.random.Generator) -> ak.StrandGenome:
    """Each reaction that gives reward makes pleasure or punishment by chance, in any amount."""
    genes = (
        attrs.evolve(gene, products={str(rng.choice(gene.rewires)): rng.uniform(0.01, 1)})
        for gene, _ in map(genome.alleles, REWARDS)
    )
    return genome.with_genes(*genes)
