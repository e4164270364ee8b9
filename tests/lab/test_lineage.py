"""Lineages: what they keep, what can be asked of them, and that other programs read them."""

import csv
import shlex
from pathlib import Path

import dendropy
import numpy as np
import pandas as pd
import pytest
from helpers import contents, finish, needs_signals, start, wait_until
from phylotrackpy import systematics

import alifekit as ak
from alifekit import lab
from alifekit.cli import main
from alifekit.scenarios import garden

# 5 is the child of half siblings, and 6 of 1 alone.
SMALL = """id,ancestor_list,origin_time,destruction_time,size
0,[none],0,4,1
1,[none],0,,2
2,[none],0,3,3
3,"[0,1]",1,6,4
4,"[2,1]",2,7,5
5,"[3,4]",5,,6
6,[1],8,,
"""
FERTILE = "--set size=12 --set grass=0.3 --set max_age=90 --set maturity=5 --set brain=scripted"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text, encoding="utf-8"):
    Path("small.csv").write_bytes(text.encode(encoding))
    return ak.read_lineage("small.csv")


def run(line):
    return main(shlex.split(line))


def test_queries():
    small = read(SMALL)
    assert small.living.tolist() == [1, 5, 6] and small["size"][small.rows(4)] == 5
    assert small.ancestors(5).tolist() == [0, 1, 2, 3, 4] and not len(small.ancestors(0))
    assert small.descendants(1).tolist() == [3, 4, 5, 6] and small.descendants([0, 2]).tolist() == [
        3,
        4,
        5,
    ]
    assert [small.common_ancestor(x) for x in (None, [3, 4], [3, 5], {0, 2}, [])] == [
        1,
        1,
        3,
        None,
        None,
    ]
    assert small.tree().ids.tolist() == [0, 1, 3, 5, 6] and small.tree().common_ancestor() is None
    times, lines, shares = small.shares()
    assert lines.tolist() == [0, 1, 2] and times.tolist() == [*range(9)]
    assert (
        pytest.approx(np.array([[1, 1, 1], [2, 1, 2], [1, 2, 0]]) / [[3], [5], [3]])
        == shares[:, [0, 2, 8]].T
    )
    assert small.shares(since=5)[1].tolist() == [1, 3, 4, 5]
    with pytest.raises(ak.UnknownNameError, match="nobody with the id 9"):
        small.ancestors(9)
    with pytest.raises(ak.UnknownNameError, match="keep="):
        small.genome(1)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeffA lineage\n\n" + text.replace("\n", "\r\n\r\n"),
        lambda text: "\n".join(";".join(row) for row in csv.reader(text.splitlines())) + "\n;;;;",
        lambda text: "\n".join("\t".join(row) for row in csv.reader(text.upper().splitlines())),
        lambda text: (
            text.replace("[none]", '"[""NONE""]"').replace(",,", ",inf,").replace("0,1]", "0, 1]")
        ),
        lambda text: "\n".join([text.splitlines()[0], *text.splitlines()[:0:-1]]),
    ],
)
def test_a_file_as_other_programs_save_it(change):
    clean, other = read(SMALL), read(change(SMALL))
    assert all(
        (getattr(clean, k) == getattr(other, k)).all()
        for k in ("ids", "parents", "births", "deaths")
    )


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("2,[none],0,3,3\n", "", "no row for the parent 2"),
        ("6,[1]", "5,[1]", "id 5 more than once"),
        ("0,[none]", "0,[5]", "not born before"),
        ("[3,4]", "[2,3,4]", "line 7: ancestor_list cannot be"),
        ("8,,", "8", "line 8 has 3 cells"),
        ("ancestor_list", "parents", "not a lineage"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(old, new, message):
    with pytest.raises(ak.FileError, match=message):
        read(SMALL.replace(old, new))


def record(keep=(), replicas=1):
    world = ak.GridWorld((12, 12), seed=1, replicas=replicas)
    world.scatter(garden.Grass(regrowth=20), density=0.2)
    genome = garden.genome().with_genes(ak.TraitGene("q.rate", 0.5, mutation_rate=0.5))
    world.populate(
        garden.Grazer(life=ak.Mating(200, 30, reach=4, sexes=True)), count=16, genome=genome
    )
    with ak.Lineage(world, "tree.csv", keep=keep):
        then = {
            one.id: (one.genome, one.traits["q.rate"], one.sex) for one in world.run(200).creatures
        }
        world.run(300)
    return world, then


def test_a_dead_ancestor_can_be_tried_again():
    world, then = record(["q.rate", "genome", "sex"], replicas=2)
    ancestry = ak.read_lineage("tree.csv")
    assert set(ancestry.living) == {one.id for one in world.creatures} and len(then) > 20
    for identity, (genome, rate, sex) in then.items():
        row = ancestry.rows(identity)
        assert ancestry.genome(identity) == genome and np.isfinite(ancestry.deaths[row])
        assert (ancestry["q.rate"][row], ancestry["sex"][row]) == (pytest.approx(rate), sex)
    again = garden.Garden(creatures=1).build(1, genomes=[ancestry.genome(identity)])
    assert again.creatures[0].traits == {"q.rate": pytest.approx(rate)}
    tree = ak.read_lineage("tree.csv", replica=1).tree()
    assert set(tree["sex"][tree.parents[0][tree.parents[0] >= 0]]) == {"female"} and set(
        tree["replica"]
    ) == {1}
    assert lab.plots.tree(ancestry, "q.rate").axes[0].lines[0].get_xydata().shape == (
        len(world.creatures),
        2,
    )
    assert lab.plots.shares(ancestry).axes[0].get_xlabel() == "tick"
    with pytest.raises(ak.UnknownNameError, match=r"Did you mean 'q\.rate'"):
        ak.Lineage(world, "other.csv", keep="q.rat")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("extinct", [False, True])
def test_phylotrackpy_and_dendropy_read_the_tree(extinct):
    from alifedata_phyloinformatics_convert import alife_dataframe_to_dendropy_tree

    living = {one.id for one in record(["q.rate"])[0].creatures}
    ancestry = ak.read_lineage("tree.csv")
    for name in ("one.csv", "one.nwk"):
        ancestry.write_tree(name, extinct=extinct)
    tree = ancestry.tree(extinct=extinct)
    theirs = systematics.Systematics(str)
    theirs.load_from_file("one.csv", "id", assume_leaves_extant=not extinct)
    assert {taxon.get_id() for taxon in theirs.get_active_taxa()} == living
    assert theirs.get_num_roots() == 1
    converted = alife_dataframe_to_dendropy_tree(pd.read_csv("one.csv"))
    assert len(converted.nodes()) == len(tree) + (len(tree.children[-1]) > 1)
    newick = dendropy.Tree.get(path="one.nwk", schema="newick")
    depths = {int(tip.taxon.label): tip.distance_from_root() for tip in newick.leaf_nodes()}
    assert {depths[one] for one in living} == {ancestry.end} and (
        depths.keys() == living
    ) != extinct
    for pair in np.random.default_rng(1).choice(sorted(living), (30, 2)).tolist():
        if pair[0] != pair[1]:
            ours = tree.common_ancestor(pair)
            label = newick.mrca(taxon_labels=[*map(str, pair)], is_bipartitions_updated=False).label
            assert label == f"n{ancestry.ids.max() + 1 if ours is None else ours}"


def test_an_evolutions_lineage_has_the_true_parents():
    genome = garden.genome().with_genes(
        ak.Markers(200), ak.TraitGene("q.rate", 0.5, mutation_rate=1)
    )
    evolution = ak.Evolution(
        garden.Garden(), seed=1, size=12, ticks=30, genomes=genome, selection="tournament"
    )
    with ak.Lineage(evolution, "tree.csv", keep=["genome", "q.rate", "age"]):
        evolution.run(4)
    ancestry = ak.read_lineage("tree.csv")
    assert ancestry.ids.tolist() == [*range(48)] and ancestry.living.tolist() == [*range(36, 48)]
    assert ancestry["fitness"].reshape(4, 12).mean(axis=1).tolist() == evolution.mean_fitness
    genomes = [*map(ancestry.genome, range(48))]
    assert genomes[36:] == evolution.genomes and set(ancestry["age"]) == {30}
    for child in range(12, 48):
        parents, strands = ancestry.parents[:, child], genomes[child].alleles("marker")
        rates = [allele.value for allele in genomes[child].alleles("q.rate")]
        assert ancestry["q.rate"][child] == pytest.approx(np.mean(rates))
        assert child % 12 or genomes[child] == genomes[parents[0]]
        for parent, strand in zip(np.where(parents < 0, parents[0], parents), strands, strict=True):
            assert np.any(
                [strand.bits == x.bits for x in genomes[parent].alleles("marker")], axis=0
            ).all()
    assert lab.plots.tree(ancestry).axes[0].get_xlabel() == "generation"


@pytest.mark.parametrize(
    ("begin", "unit"),
    [
        ("evolve garden --size 6 --ticks 20", "--generations"),
        ("run garden --set max_age=4 --set maturity=1 --set size=12", "--ticks"),
    ],
)
def test_a_resumed_folder_has_the_lineage_of_one_long_run(begin, unit):
    begin += " --seed 1 --lineage --keep genome --keep eaten"
    assert run(f"{begin} {unit} 6 --out whole") == run(f"{begin} {unit} 3 --out parts") == 0
    before = contents("parts")
    assert run("resume parts/checkpoint.alife --until 6 --out parts --lineage --keep age") == 2
    assert contents("parts") == before
    assert run("resume parts/checkpoint.alife --until 6 --out parts") == 0
    assert contents("whole")["lineage.csv"] == contents("parts")["lineage.csv"]
    ancestry = ak.read_lineage("parts")
    assert ancestry.ancestors(ancestry.living).size and ancestry.genome(0).ploidy == 2


def test_an_evolution_that_is_killed_between_saves_repeats_no_row(monkeypatch):
    begin = (
        "evolve garden --size 6 --ticks 20 --seed 1 --lineage --generations 5 --checkpoint-every 2"
    )
    assert run(f"{begin} --out whole") == 0
    save = ak.Evolution.save

    def dying(self, path, **options):
        if self.generation == 4:  # The lineage is on disk by then, and the checkpoint is not.
            for observer in self.observers:
                observer.saving(self)
            raise MemoryError
        save(self, path, **options)

    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setattr(ak.Evolution, "save", dying)
        run(f"{begin} --out parts")
    assert run("resume parts/checkpoint.alife --until 5 --out parts") == 0
    assert contents("whole")["lineage.csv"] == contents("parts")["lineage.csv"]


@pytest.mark.parametrize("line", ["--keep age", "--lineage", "--lineage a.csv --keep ag"])
@pytest.mark.parametrize("command", ["run garden", "evolve garden --size 4"])
def test_options_that_cannot_work_write_nothing(command, line):
    assert run(f"{command} --ticks 2 --save a.alife {line}") == 2 and not contents(".")


def test_branches_reach_the_end_of_the_run_and_a_tree_reads_back():
    world = ak.scenarios.habitats.Habitats(size=6, gap=0).build(1)
    with ak.Lineage(world, "tree.csv", keep=["region", "satiation"]):
        world.run(50)
    pd.read_csv("tree.csv").astype({"origin_time": float}).to_csv("tree.csv", sep=";", decimal=",")
    ancestry = ak.read_lineage("tree.csv")
    assert ancestry["region"].tolist() == ["west", "west", "east", "east"]
    assert ancestry["satiation"] == pytest.approx([one.satiation for one in world.creatures])
    for name in ("one.nwk", "one.csv"):
        ancestry.write_tree(name)
    assert Path("one.nwk").read_text() == "(3:50,2:50,1:50,0:50)n4:0;\n"
    assert ak.read_lineage("one.csv").common_ancestor() == 4


def test_a_phylogeny_needs_only_the_columns_that_the_standard_requires():
    tree = read('id,ancestor_list\n7,"[5,3]"\n3,[5]\n5,[none]\n9,[5]\n')
    assert sorted(tree.ancestors(7)) == [3, 5] and sorted(tree.living) == [7, 9]
    with pytest.raises(ak.FileError, match="its own ancestor"):
        read("id,ancestor_list\n1,[2]\n2,[1]\n")


def test_dendropy_reads_the_tree_of_a_long_line():
    rows = [f"{n},[{n - 1 if n else 'none'}],{n},{n + 1}" for n in range(1100)]
    rows += ["1100,[1099],1100,inf", "1101,[1099],1107,inf"]
    read("\n".join(["id,ancestor_list,origin_time,destruction_time", *rows])).write_tree("a.nwk")
    tree = dendropy.Tree.get(path="a.nwk", schema="newick")
    assert sorted(tip.distance_from_root() for tip in tree.leaf_nodes()) == [1107, 1107]


def test_a_lineage_file_is_whole_at_a_checkpoint_and_goes_on_from_there():
    words = f"{FERTILE} --seed 1"
    assert run(f"run garden {words} --ticks 200 --lineage whole.csv") == 0
    assert run(f"run garden {words} --ticks 100 --lineage tree.csv --save a.alife") == 0
    assert run("resume a.alife --until 200 --lineage tree.csv") == 0
    assert Path("tree.csv").read_bytes() == Path("whole.csv").read_bytes()
    assert 0 < len((tree := ak.read_lineage("tree.csv")).living) < len(tree) - 40


@needs_signals
def test_a_lineage_file_survives_a_kill():
    job = start("run garden --seed 1 --ticks 9000000 --save a.alife --lineage tree.csv")
    wait_until(lambda: Path("a.alife").exists())
    job.kill()
    finish(job)
    assert len(ak.read_lineage("tree.csv").living) == len(ak.load("a.alife").creatures)


def test_resuming_says_how_to_go_on_in_a_lineage_and_never_overwrites_it(capsys):
    words = f"{FERTILE} --seed 1 --ticks 70 --save a.alife"
    assert run(f"run garden {words} --lineage tree.csv --keep eaten") == 0
    everyone = len(ak.read_lineage("tree.csv"))
    assert run(line := "resume a.alife --ticks 5 --lineage tree.csv") == 2
    assert capsys.readouterr().err.rstrip().endswith("begun with: --keep eaten")
    assert run(f"{line} --keep eaten --overwrite") == 0
    assert len(ak.read_lineage("tree.csv")) >= everyone
    assert run(f"run garden {words} --seed 2 --overwrite") == 0
    assert run(f"{line} --keep eaten") == 2 and "does not end" in capsys.readouterr().err


@pytest.mark.parametrize("engine", ["numpy", "compiled"])
@pytest.mark.parametrize(
    ("start", "unit", "times"),
    [
        (f"run garden {FERTILE}", "ticks", (70, 130, 200)),
        ("evolve garden --size 6 --ticks 5", "generations", (2, 4, 6)),
    ],
)
def test_a_lineage_that_is_ahead_of_its_checkpoint_is_caught_up_with(start, unit, times, engine):
    start = f"{start} --seed 1"
    assert run(f"{start} --{unit} {times[0]} --save a.alife") == 0
    assert run(f"{start} --{unit} {times[1]} --lineage tree.csv") == 0
    assert run(f"{start} --{unit} {times[2]} --lineage whole.csv") == 0
    ahead, resume = Path("tree.csv").read_bytes(), f"resume a.alife --engine {engine}"
    assert run(f"{resume} --{unit} 1 --lineage tree.csv") == 0
    assert run(f"{resume} --until {times[1]} --lineage tree.csv") == 0
    if unit == "ticks":
        assert run(f"{resume} --until 200 --lineage tree.csv --set creature.life.max_age=95") > 0
    assert Path("tree.csv").read_bytes() == ahead
    assert run(f"{resume} --until {times[2]} --lineage tree.csv") == 0
    assert Path("tree.csv").read_bytes() == Path("whole.csv").read_bytes()


def test_a_lineage_goes_on_where_nobody_is_alive():
    world = garden.Garden(size=8, creatures=3).build(1)
    with ak.Lineage(world, "tree.csv"):
        world.run(2).populations["creature"].members.kill("flood")
    with ak.Lineage(world, "tree.csv"):
        world.populations["creature"].add_founders(np.array([0]))
        world.run(2)
    assert len(tree := ak.read_lineage("tree.csv")) == 4 and len(tree.living) == 1
