"""Measures of 10,000 creatures with 1,000 markers, and a pedigree of a million births."""

import tempfile
import time
from pathlib import Path

import numpy as np
from workloads import peak_megabytes

import alifekit as ak
from alifekit.scenarios import garden


def pedigree() -> None:
    world = ak.GridWorld((40, 40), seed=1)
    life = ak.Mating(max_age=10, maturity=1, threshold=0, cost=0)
    body = garden.Grazer(life=life)
    group = world.populate(body, count=1000, brain=ak.RandomBrain()).keep_pedigree()
    with tempfile.TemporaryDirectory() as folder, ak.Lineage(world, Path(folder, "tree.csv")):
        for births in (100_000, 500_000, 1_000_000):
            while group.tally.births.sum() < births:
                world.run(10, engine="numpy")
                assert len(group), "They died out."
            f = ak.inbreeding(group).pooled
            print(f"{births:,} births, {len(group):,} alive, F {f:.3f}: {peak_megabytes():.0f} MB")


def measures() -> None:
    import allel

    world = ak.GridWorld((200, 200), seed=1)
    west = np.arange(200 * 200) % 200 < 100
    body = garden.Grazer(life=ak.Mating(max_age=2, maturity=1, threshold=0, cost=0))
    for name, mask, frequency in [("west", west, 0.3), ("east", ~west, 0.7)]:
        world.add_region(name, mask)
        genome = garden.genome().with_genes(ak.Markers(1000, frequency))
        group = world.populate(body, count=5000, genome=genome, region=name)
    group.keep_pedigree()
    parents = group.members
    group.give_birth(parents, parents[np.arange(10_000) ^ 1], anywhere=True)
    group.members[:10_000].kill()
    table = ak.genotypes(group)
    calls = allel.GenotypeArray(np.ascontiguousarray(table.calls))
    halves = [np.isin(table.ids, group.within(name).id).nonzero()[0] for name in ("west", "east")]
    work = {
        "genotype matrix": lambda: ak.genotypes(group).matrix,
        "heterozygosity": lambda: ak.heterozygosity(group, "marker", expected=True),
        "Fst": lambda: ak.fst(group, estimator="weir-cockerham"),
        "inbreeding": lambda: ak.inbreeding(group),
        "linkage, all pairs": lambda: ak.linkage_disequilibrium(group),
        "scikit-allel's Fst, from the matrix": lambda: allel.weir_cockerham_fst(calls, halves),
    }
    for name, measure in work.items():
        seconds = []
        for _ in range(3):
            start = time.perf_counter()
            measure()
            seconds.append(time.perf_counter() - start)
        print(f"{name}, {len(group):,} creatures: {np.median(seconds):.3f} s")


if __name__ == "__main__":
    pedigree()
    measures()
