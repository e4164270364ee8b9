"""A Mendelian body colour that others can see, and that sways mate choice.

Dark is dominant over pale. The colour does nothing else, so without mate choice it only drifts.
"""

import attrs
import numpy as np

import alifekit as ak
from alifekit.scenarios import garden

COLOURS = ("pale", "dark")


@ak.register("colour")
@attrs.frozen
class Colour(ak.Gene):
    shade: str
    colour = ak.Column(0, options=COLOURS)

    def express(self, newborn):
        newborn.colour = COLOURS.index(self.shade)

    def mutate(self, rng):
        return attrs.evolve(
            PALE if self.shade == "dark" else DARK, mutation_rate=self.mutation_rate
        )


PALE, DARK = Colour("pale", mutation_rate=0.001), Colour("dark", dominance=1, mutation_rate=0.001)


@ak.register("choosy")
@attrs.frozen
class Choosy(ak.Mating):
    dark_appeal: float = ak.trait(0.02, "the chance of accepting a dark suitor", low=0, high=1)

    def accepts(self, choosers, suitors):
        return np.where(suitors.colour == COLOURS.index("dark"), self.dark_appeal, 1.0)


def build(life, seed, replicas=10):
    body = garden.Grazer(life=life).with_parts(ak.Appearance("colour", COLOURS))
    genome = body.default_genome().with_genes(PALE, strand=0).with_genes(DARK, strand=1)
    pale, dark = genome.with_genes(PALE), genome.with_genes(DARK)
    world = ak.GridWorld((32, 32), seed=seed, replicas=replicas)
    world.scatter(garden.Grass(regrowth=50), density=0.1)
    world.populate(body, count=40, genome=[pale, genome, genome, dark])
    return world


def pale_shares(life, seed=1, ticks=8000):
    """The pale allele's frequency in each replica. It starts at one half."""
    return ak.allele_frequency(
        build(life, seed).run(ticks).populations["creature"], PALE
    ).by_replica


if __name__ == "__main__":
    for name, life in [("no preference", ak.Mating()), ("pale preferred", Choosy())]:
        shares = pale_shares(life)
        margin = 2.26 * shares.std(ddof=1) / np.sqrt(len(shares))
        print(
            f"{name}: the pale allele is at {shares.mean():.2f} ± {margin:.2f} (10 replicas, 95%)"
        )
