"""Input past a stated limit is refused before memory is taken, and damaged input never crashes."""

import io
import json
import tracemalloc
import zipfile

import attrs
import numpy as np
import pytest

import alifekit as ak
from alifekit.brains.symbolic.commands import COMMANDS
from alifekit.genetics.graphs.embryo import OPERATIONS
from alifekit.io import archive
from alifekit.scenarios import arena, garden, recurrent


@attrs.frozen
class Vast(ak.ObjectType):
    store = ak.Column(0.0, shape=(10**5, 10**5))


def brainy(size, count):
    genes = ak.LobeGene("Big", size=size), ak.ConnectionGene("Big", "Big", delay=1)
    world = ak.GridWorld((400, 400))
    try:
        world.populate(garden.Grazer(), count=count, genome=garden.genome().with_genes(*genes))
    finally:
        assert not world.populations


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: ak.GridWorld((10**5, 10**5)), "50,000,000 cells"),
        (lambda: ak.GridWorld((1000, 1000, 1000)), "50,000,000 cells"),
        (lambda: arena.Arena(tiles=200, replicas=9).build(1), "50,000,000 cells"),
        (lambda: arena.Arena(creatures=10**9).build(1), "5,000,000"),
        (lambda: ak.PlaneWorld((9, 9)).populate(garden.Grazer(), count=10**10), "10,000,000"),
        (lambda: ak.GridWorld((3, 3)).declare(Vast()), "16 GiB"),
        (lambda: brainy(10_000, 1), "10,000,000 synapses"),
        (lambda: brainy(500, 100_000), "16 GiB"),
        (lambda: recurrent.Recurrent(neurons=10**6), "1,024"),
        (lambda: recurrent.Recurrent(size=999, organisms=500_000, neurons=1024).build(1), "16 GiB"),
        (lambda: ak.ProgramGenome("(P2 a " * 2000), "1,000 levels"),
    ],
)
def test_too_much_is_refused_before_memory_is_taken(attempt, message):
    tracemalloc.start()
    try:
        with pytest.raises(ak.SetupError, match=message):
            attempt()
        assert tracemalloc.get_traced_memory()[1] < 150e6
    finally:
        tracemalloc.stop()


@pytest.fixture
def members(tmp_path):
    arena.Arena(creatures=1).build(1).run(2).save(tmp_path / "good.alife")
    with zipfile.ZipFile(tmp_path / "good.alife") as file:
        return {name: file.read(name) for name in file.namelist()}


def packed(folder, members):
    with zipfile.ZipFile(folder / "bad.alife", "w") as file:
        for name, data in members.items():
            file.writestr(name, data)
    return folder / "bad.alife"


def test_a_checkpoint_that_would_unpack_too_large(tmp_path, members, monkeypatch):
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (10**12,)}
    np.lib.format.write_array_header_1_0(header, claim)
    with pytest.raises(ak.FileError, match="claims the shape"):
        ak.load(packed(tmp_path, members | {"arrays/0.npy": header.getvalue()}))
    world = ak.load(tmp_path / "good.alife")
    monkeypatch.setattr(archive, "MAX_UNPACKED", 10_000)
    with pytest.raises(ak.FileError, match=r"unpacks to .* The limit"):
        ak.load(tmp_path / "good.alife")
    with pytest.raises(ak.FileError, match="The limit"):
        world.save(tmp_path / "unreadable.alife")


def test_a_checkpoint_with_a_changed_byte_is_refused_or_unharmed(tmp_path):
    world, rng = garden.ClassicGarden().build(1).run(5), np.random.default_rng(0)
    world.save(path := tmp_path / "w.alife")
    good, refused = path.read_bytes(), 0
    for _ in range(300):
        data = bytearray(good)
        data[rng.integers(len(data))] ^= 1 << int(rng.integers(8))
        path.write_bytes(data[: len(data) if rng.random() < 0.9 else rng.integers(len(data))])
        try:
            assert ak.load(path).fingerprint() == world.fingerprint()
        except ak.FileError:
            refused += 1
    assert refused > 200


def test_a_checkpoint_with_changed_values_loads_or_names_the_file(tmp_path, members):
    rng, refused = np.random.default_rng(0), 0
    junk = [None, -1, 10**15, 1e308, "x", [0], [10**9], [], True]
    for _ in range(80):
        data = json.loads(members["values.json"])
        holder = data["nodes"]
        while isinstance(inner := holder[(at := int(rng.integers(len(holder))))], list) and inner:
            holder = inner
        holder[at] = junk[rng.integers(len(junk))]
        try:
            ak.load(packed(tmp_path, members | {"values.json": json.dumps(data)}))
        except ak.FileError as error:
            assert "bad.alife" in str(error)
            refused += 1
    assert refused > 30


@pytest.mark.parametrize("hook", ["__attrs_post_init__", "columns"])
def test_a_plugins_own_bug_is_not_blamed_on_the_file(tmp_path, hook):
    def define(**methods):
        cls = type("Buggy", (ak.ObjectType,), {"__module__": __name__, **methods})
        return ak.register("buggy")(attrs.frozen(cls))

    world = ak.GridWorld((3, 3), seed=1)
    world.scatter(define()(), count=1)
    world.save(tmp_path / "fine.alife")
    define(**{hook: lambda self, *layout: len(5)})
    with pytest.raises(TypeError, match="has no len") as caught:
        ak.load(tmp_path / "fine.alife")
    assert "fine.alife" in caught.value.__notes__[0]


@pytest.mark.parametrize("language", [OPERATIONS, COMMANDS], ids=["cellular", "program"])
def test_any_text_is_a_tree_that_reads_back_or_is_refused_with_a_reason(language):
    rng, trees = np.random.default_rng(0), 0
    layout = ak.GridWorld((3, 3)).layout_for(garden.Grazer())
    scraps = [*"() ;\n-.", "1e9", "2.5", "3", "nan", "\0", "é", "İ", *language.arities]
    for _ in range(150):
        if language is OPERATIONS:
            genome = ak.CellularGenome.random(rng, cells=4)
        else:
            genome = ak.ProgramGenome.random(layout, rng, depth=2)
        text = str(genome)
        assert language.parse(text) == genome.tree
        for start in rng.integers(len(text), size=20):
            spoilt = (
                text[:start] + scraps[rng.integers(len(scraps))] + text[start + rng.integers(4) :]
            )
            try:
                tree = language.parse(spoilt)
            except ak.SetupError:
                continue
            assert language.parse(language.write(tree)) == tree
            assert language.ends(tree)[0] == len(tree)
            trees += 1
    assert trees > 20


@pytest.mark.parametrize("wrap", ["tuple", "objects", "plugin"])
def test_a_checkpoint_that_nests_shared_values_exponentially_is_refused(tmp_path, members, wrap):
    data = json.loads(members["values.json"])
    for _ in range(60):
        twice = [[len(data["nodes"]) - 1]] * 2
        pairs = [["tree", twice[0]], ["words", twice[0]]]
        nodes = {"tuple": [twice], "objects": [[2], twice], "plugin": ["program-genome", pairs]}
        data["nodes"].append([wrap, *nodes[wrap]])
    with pytest.raises(ak.FileError, match="nests shared values too deeply"):
        ak.load(packed(tmp_path, members | {"values.json": json.dumps(data)}))


def test_another_brain_checks_memory_before_it_draws_genomes(monkeypatch):
    drawn, draw = [], ak.DirectGenome.for_brain
    monkeypatch.setattr(ak.DirectGenome, "for_brain", lambda *a: drawn.append(1) or draw(*a))
    with pytest.raises(ak.SetupError, match="16 GiB"):
        garden.Garden(size=99, creatures=5000).with_brain(ak.RecurrentBrain(size=1024)).build(1)
    assert drawn == [1]


def test_adding_a_kind_of_object_leaves_the_others_as_they_are():
    world = ak.GridWorld((20, 20), seed=1)
    first = world.scatter(garden.Rock(), count=1).plugin
    for number in range(250):
        world.scatter(garden.Rock(), count=1, name=f"rock {number}")
    assert world.objects["rock"].plugin is first and len(first.layout.kinds) == 252


def test_the_padding_in_a_checkpoint_is_compressed(tmp_path):
    ak.lookup("arena")().build(1).run(10).save(tmp_path / "a.alife")
    assert (tmp_path / "a.alife").stat().st_size < 3_000_000


def test_a_pedigree_too_large_for_all_replicas_is_refused_before_any_of_it_is_made():
    world = ak.GridWorld((100, 100), seed=1, replicas=30)
    group = world.populate(garden.Grazer(), count=5100, brain=ak.RandomBrain())
    tracemalloc.start()
    try:
        with pytest.raises(ak.StateError, match="4 GiB"):
            group.keep_pedigree()
        assert tracemalloc.get_traced_memory()[1] < 2**26
    finally:
        tracemalloc.stop()
