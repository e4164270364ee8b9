"""The scenario `habitats`."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self

import attrs
import numpy as np

import alifekit as ak
from alifekit.scenarios.habitats.dweller import MATES, Choosy, Dweller, Fruit, Hedge

# Each habitat's fruit, and the gut that it suits at first.
HABITATS = {"west": ("plum", -1), "east": ("fig", 1)}
CHOOSINESS = "life.choosiness"


@ak.register("habitats")
@attrs.frozen(kw_only=True)
class Habitats(ak.Scenario):
    """Grazers adapt to the fruit of two habitats, between which a hedge has a gap."""

    ticks: ClassVar[int] = 20_000
    meanings: ClassVar[Mapping[str, str]] = {
        "fst": "Hudson's Fst between the habitats, of the neutral markers",
        "inbreeding": "the mean of Wright's F, from the pedigree",
        "gene_diversity": "the expected heterozygosity of the markers",
        "adaptation": "gut times the local tang: 1 if all suit their habitat, and 0 by chance",
        "choosiness": "the mean strength of the preference among mates",
        "hybrid_share": "the share of births whose parents stood in different habitats",
        "inbred_share": "the share of births whose parents had a relatedness above 0.2",
        "inbreeding_depression": "1 less the viability of close kin's children over others'",
        "stillborn_share": "the share of births that were not viable",
    }

    size: int = ak.parameter(28, "the side of each square habitat", low=4)
    gap: float = ak.parameter(0.1, "the share of the barrier that is open", low=0, high=1)
    migration: float = ak.parameter(0.0, "the chance a tick of being carried across", low=0, high=1)
    founders: float = ak.parameter(0.06, "the share of cells with a founder", low=0, high=0.5)
    fruit: float = ak.parameter(0.08, "the share of cells with fruit", low=0, high=0.5)
    selection: float = ak.parameter(0.5, "how much a gut must match its fruit", low=0)
    season: int = ak.parameter(0, "ticks until the fruits swap their tangs; 0 for never", low=0)
    mates: str = ak.parameter("any", "whom a gene makes them prefer", choices=MATES)
    sexes: bool = ak.parameter(False, "whether only a female and a male can mate")
    ploidy: int = ak.parameter(2, "strands in a genome", choices=(1, 2), part="body")
    dominance: float = ak.parameter(
        0.0, "the share of mutations that change it", low=0, high=1, part="body"
    )
    markers: int = ak.parameter(100, "neutral, unlinked sites", low=1, high=100_000, part="body")
    disorders: int = ak.parameter(
        0, "unlinked sites of recessive lethals", low=0, high=100_000, part="body"
    )
    replicas: int = ak.parameter(1, "independent worlds that step together", low=1)

    def make(self, seed: int | None) -> ak.GridWorld:
        # The world wraps, so the habitats meet twice: in the middle, and at the edge.
        size, width = self.size, 2 * self.size + 2
        world = ak.GridWorld((width, size), seed=seed, replicas=self.replicas)
        x = np.tile(np.arange(width), (size, 1))
        world.add_region("west", x <= size)
        world.add_region("east", x > size)
        opened = max(round(self.gap * size), self.gap > 0)
        closed = np.roll(np.arange(size) >= opened, (size - opened) // 2).nonzero()[0]
        world.scatter(Hedge(), at=[(x, y) for x in (size, width - 1) for y in closed], name="hedge")
        self._fill(world)
        if self.migration:
            world.add_process(ak.Migration("creature", self.migration))
        if self.season:
            tangs = [{f"{k}.tang": n * tang for k, tang in HABITATS.values()} for n in (1, -1)]
            world.add_process(ak.Seasons(tangs, self.season))
        return world

    def _fill(self, world: ak.World) -> None:
        rules: dict[str, Any] = {"max_age": 1500, "maturity": 200, "sexes": self.sexes}
        life = ak.Mating(**rules) if self.mates == "any" else Choosy(**rules, mates=self.mates)
        body = Dweller(life=life)
        for region, (name, tang) in HABITATS.items():
            count = round(self.fruit * self.size**2)
            world.scatter(Fruit(tang, self.selection), count=count, name=name, region=region)
        genome, count = self.founder(body), max(round(self.founders * self.size**2), 1)
        for region in HABITATS:
            world.populate(body, count=count, genome=genome, region=region).keep_pedigree()

    def founder(self, body: Dweller) -> ak.StrandGenome:
        """The founders' genome, which suits neither fruit and knows nothing."""
        brain = body.default_genome()
        genome = ak.StrandGenome(
            brain.strands[0], self.ploidy, known=brain.known, dominance_mutation=self.dominance
        )
        genome = genome.with_genes(ak.TraitGene("taste", 0, step=0.2), chromosome=2, position=0)
        if self.mates != "any":
            gene = ak.TraitGene(CHOOSINESS, 0.5, step=0.1)
            genome = genome.with_genes(gene, chromosome=3, position=0)
        if self.disorders:
            genome = genome.with_genes(ak.Disorders(self.disorders, 0.02, mutation_rate=0.001))
        return genome.with_genes(ak.Markers(self.markers))

    def miniature(self) -> Self:
        return attrs.evolve(self, replicas=1, size=min(self.size, 12))

    def unused(self) -> Mapping[str, str]:
        return {} if self.selection else {"season": "with selection=0, any tang is worth the same"}

    def unused_in(self, world: ak.World) -> Mapping[str, str]:
        group = world.populations["creature"]
        one_strain_on_trial = group.sterile and len({*group.founders}) == 1
        return {"founders": "evolve decides who lives in its trials"} if one_strain_on_trial else {}

    def fitness(self, creatures: ak.Creatures) -> ak.Array:
        eaten: ak.Array = creatures.eaten
        return eaten

    def measures(self, world: ak.World) -> Mapping[str, ak.Ratio]:
        group = world.populations["creature"]
        tally, total, alive = group.tally, group.total, group.total()
        undefined = ak.Ratio(0 * alive, 0 * alive)
        strands = next((genome.strand_genome for genome in group.founders), None)
        loci = strands.loci.names if strands else ()
        suited = sum(
            total("gut", region=region) * world.get(f"{name}.tang")
            for region, (name, _) in HABITATS.items()
        )
        choosy = CHOOSINESS in group.trait_rules
        lost = tally.deaths_by_cause.get(ak.NON_VIABLE, 0 * alive)
        inbred, inbred_lost = total("inbred"), total("inbred_stillborn")
        others = tally.births + tally.founders - inbred
        # One less the ratio of the two sorts' shares that were viable.
        expected = inbred * (others - lost + inbred_lost)
        return {
            "fst": ak.fst(group) if "marker" in loci else undefined,
            "inbreeding": ak.inbreeding(group),
            "gene_diversity": (
                ak.heterozygosity(group, "marker", expected=True) if "marker" in loci else undefined
            ),
            "adaptation": ak.Ratio(suited, alive),
            "choosiness": ak.Ratio(total(f"trait:{CHOOSINESS}"), alive) if choosy else undefined,
            "hybrid_share": ak.Ratio(total("hybrid"), tally.births),
            "inbred_share": ak.Ratio(inbred, tally.births),
            "inbreeding_depression": ak.Ratio(expected - (inbred - inbred_lost) * others, expected),
            "stillborn_share": ak.Ratio(lost, tally.births + tally.founders),
            "mean_generation": ak.Ratio(total("generation"), alive),
        }
