"""Alleles that keep their identity between exports, and VCF files that other programs take."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import alifekit as ak
from alifekit.scenarios import garden


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def strain(rate, discount=0.5):
    genes = ak.TraitGene("q.rate", rate), ak.TraitGene("q.discount", discount)
    return garden.genome().with_genes(*genes)


@pytest.fixture
def demes():
    """Two that are fixed for different alleles, after the first founder's have been lost."""
    world, x = ak.GridWorld((12, 6), seed=1), np.tile(np.arange(12), (6, 1))
    strains = strain(0.5), strain(0.1, 0.2), strain(0.9, 0.8)
    group = world.populate(garden.Grazer(), count=3, genome=strains)
    group.members.kill("drift")
    for name, cells, genome in (("west", x < 6, strains[1]), ("east", x >= 6, strains[2])):
        world.add_region(name, cells)
        world.populate(garden.Grazer(), count=5, genome=genome, region=name)
    return group


def records(path):
    with open(path, encoding="utf-8") as file:
        return [line.rstrip("\n").split("\t") for line in file if line[0] != "#"]


def test_demes_that_differ_are_exported_as_different(demes):
    tables = [ak.genotypes(demes, "q.rate", region=name) for name in ("west", "east")]
    assert [np.unique(table.calls).tolist() for table in tables] == [[1], [2]]
    assert [np.unique(table.matrix).tolist() for table in tables] == [[0], [2]]
    for number, table in enumerate(tables):
        table.write_vcf(f"{number}.vcf")
    (west,), (east,) = records("0.vcf"), records("1.vcf")
    assert west[3] == east[3] and east[4].startswith(f"{west[4]},")
    assert ({*west[9:]}, {*east[9:]}) == ({"1|1"}, {"2|2"})


def test_linkage_outlives_the_first_founders_alleles(demes):
    assert np.abs(ak.linkage_disequilibrium(demes, ["q.rate", "q.discount"]).r) == pytest.approx(1)


@pytest.mark.parametrize("missing", [None, np.nan, "", pd.NA])
def test_a_missing_label_is_no_group(demes, missing):
    labels = ["a", "a", "a", missing, missing, "b", "b", "b", missing, missing]
    assert ak.fst(demes, by=labels, loci="q.rate").pooled == 1


def output(*words):
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.skipif(not all(map(shutil.which, ("bcftools", "plink2"))), reason="not installed")
def test_bcftools_and_plink_read_many_markers_many_alleles_and_a_long_map():
    panel = ak.Markers(70_000, 0.5)
    strains = [strain(n / 10).with_crossover(morgans=33).with_genes(panel) for n in range(1, 7)]
    group = ak.GridWorld((4, 4), seed=1).populate(garden.Grazer(), count=6, genome=strains)
    (table := ak.genotypes(group, ["marker", "q.rate"])).write_vcf("a.vcf")
    output("bcftools", "view", "-Ob", "-o", "a.bcf", "a.vcf")
    output("bcftools", "index", "a.bcf")
    assert not output("bcftools", "view", "-H", "-v", "indels", "a.bcf")
    gene = output("bcftools", "query", "-i", 'ID="q.rate"', "-f", "%POS[ %GT]", "a.bcf").split()
    assert 0 < int(gene[0]) < 2**31 and gene[1:] == [f"{n}|{n}" for n in range(6)]
    output("plink2", "--vcf", "a.vcf", "--allow-extra-chr", "--freq", "counts", "--out", "a")
    counts = pd.read_csv("a.acount", sep="\t", dtype=str).set_index("ID")["ALT_CTS"]
    ours = pd.Series(table.matrix.sum(axis=0), table.loci).drop("q.rate")
    assert (counts[ours.index].astype(int) == ours).all()
