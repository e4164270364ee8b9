"""The values that users read and pass."""

import attrs
import numpy as np
import pytest

import alifekit as ak
from alifekit import lab
from alifekit.scenarios import garden
from alifekit.testing import check_plugin


def test_what_is_read_outside_a_hook_never_changes():
    @attrs.frozen
    class Clock(ak.Process):
        time = ak.Column(0.0)

        def run(self, world):
            self.replicas.time += 1

    world = garden.Garden(maturity=5, max_age=30).build(1)
    world.add_process(Clock())
    world.add_process(ak.Scent("aroma", "grass"))
    group = world.run(31).populations["creature"]
    tally, evolution = group.tally, ak.evolve(garden.Garden(), 1, size=2, ticks=1)
    read = [tally.births, tally.repeats, tally.ticks_lived, tally.actions, group.batch().satiation]
    read += [tally.deaths_by_cause["old age"], world.process("clock").time, evolution.mean_fitness]
    read += [world.space.fields["aroma"], *dict(world.space.fields.items()).values()]
    copies = [np.array(values) for values in read]
    world.run(30)
    evolution.run(1)
    assert all(map(np.array_equal, read, copies))


def test_a_script_can_write_a_field_until_the_next_tick():
    world = ak.GridWorld((3, 3), seed=1)
    world.add_field("mud")
    field = world.space.fields["mud"]
    field[0] = 1
    field[:2] += 2
    field[1:][[1, 2]] = 7
    np.add.at(field, [4, 4], 1)
    field *= 2
    assert world.space.fields["mud"][:6].tolist() == field[:6].tolist() == [6, 4, 14, 14, 4, 0]
    world.step()
    with pytest.raises(ak.BatchError, match="earlier tick"):
        field[0] += 1


@pytest.mark.parametrize("others", ["left", "rest"])
def test_a_column_read_in_a_hook_has_one_meaning(others):
    seen = []

    @attrs.frozen
    class Rest(ak.Action):
        aim = ak.Ahead()

        def attempt(self, creatures):
            before, kept = creatures.pain, creatures.pain
            creatures.pain += 10
            kept += 1
            creatures.pain[:1] += 2
            seen.extend([before[0], kept[0], creatures.pain[0]])
            creatures.pain.fill(0)

    world = ak.GridWorld((8, 8), seed=1)
    world.populate(garden.Grazer().with_parts(Rest()), count=2, brain=ak.RandomBrain())
    world.step({0: "rest", 1: others})
    assert seen == [0, 11, 13] and world.creature(0).pain == 0


def sulky(read):
    @ak.register("sulky")
    @attrs.frozen
    class Sulky(garden.Grazer):
        def failed(self, creatures):
            """Only `acted` sulks."""

        def acted(self, creatures):
            sulking = creatures[creatures.id % 2 == 1]
            sulking.stimulation -= read(self, sulking)

    return Sulky()


def test_a_trait_can_be_read_for_any_batch():
    body = sulky(lambda self, batch: self.trait("frustration", batch))
    check_plugin(body)
    genomes = [garden.genome().with_genes(ak.TraitGene("frustration", n)) for n in range(4)]
    for genome, rewards in ((genomes, [0, -1, 0, -3]), (None, [0, -1, 0, -1])):
        world = ak.GridWorld((8, 8), seed=1)
        group = world.populate(body, count=4, genome=genome)
        assert world.run(1) and group.members.reward.tolist() == rewards


@ak.register("test-burr")
@attrs.frozen
class Burr(ak.ObjectType):
    sting: float = 0.1
    sticky: bool = False
    wait: int = 0

    def on_eat(self, event):
        event.actors.pain += event.actors.satiation * self.sting * 0.1
        event.targets.respawn(after=self.wait)


def everything(n, folder):
    """Uses the library with every number and list passed through `n`."""
    folder.mkdir()
    world = ak.GridWorld(n([9, 8]), seed=n(1), replicas=n(2), wrap=n(False), directions=n(8))
    world.scatter(Burr(n(0.7), n(True), n(2)), count=n(9), name=n("burr"), replica=n(1))
    world.scatter(garden.Grass(n(30), n(2)), density=n(0.25))
    world.add_field(n("mud"), n(0.5))
    parts = ak.Rays({n("far"): n(1)}, n(["grass"]), n(3)), ak.Turn("back", n(2))
    parts += ak.Need("thirst", n(9), start=n(4.5), fall=n(0.125)), ak.Appearance("age", n(["a"]))
    body = garden.Grazer(life=ak.Mating(n(30), n(2), reach=n(3))).with_parts(*parts)
    genes = (
        ak.TraitGene("q.rate", n(0.5), step=n(0.25)),
        ak.LobeGene("H", size=n(2), position=n([0, 1])),
    )
    world.populate(body, count=n(4), genome=body.default_genome().with_genes(*genes, strand=n(0)))
    world.add_process(ak.Seasons([{"grass.food": n(3)}], n(4)))
    world.set({"burr.sticky": n(False), "burr.wait": n(1)})
    with lab.Recorder(world, folder, every=n(3), record=n(["creature.age"]), ids=n([0, 1])):
        world.run(n(20))
        world.step({n(world.creatures[0].id): n("eat")})
    world.save(folder / "w.alife")
    loaded = ak.load(folder / "w.alife").run(n(5))
    vary = {"stm": n([True, False])}
    options = {"replicates": n(2), "ticks": n(2), "seed": n(1), "batch": n(2), "workers": n(1)}
    table = lab.compare(garden.Garden(size=n(9)), vary, **options).summary.to_csv()
    run = ak.evolve(garden.Garden(), n(2), seed=n(1), size=n(3), ticks=n(2), sexual=n(False))
    texts = [(folder / name).read_text() for name in ("run.json", "samples.csv")]
    return loaded.fingerprint(), loaded.render(n(1), n(2)).shape, table, run.mean_fitness, texts


def test_numpy_values_do_what_pythons_do(tmp_path):
    assert everything(lambda x: np.array(x)[()], tmp_path / "a") == everything(
        lambda x: x, tmp_path / "b"
    )


@attrs.frozen
class Embers(ak.Drive):
    start = 100.0

    def drift(self, level):
        return level - 1e-6


@pytest.mark.parametrize("how", ["given", "set", "gene", "own"])
def test_a_slow_drift_is_not_lost_in_rounding(how, tmp_path):
    parts = {"given": [ak.Need("satiation", fall=5e-6)], "own": [ak.register("embers")(Embers)()]}
    genome = garden.genome().with_genes(*[ak.TraitGene("satiation.fall", 5e-6)] * (how == "gene"))
    world = ak.GridWorld((5, 5), seed=1)
    world.populate(garden.Grazer().with_parts(*parts.get(how, ())), count=1, genome=genome)
    if how == "set":
        world.set({"creature.satiation.fall": 5e-6})
    world.run(100).save(tmp_path / "w.alife")
    creature = ak.load(tmp_path / "w.alife").run(100).creatures[0]
    fallen = 100 - creature.embers if how == "own" else (150 - creature.satiation) / 5
    assert fallen == pytest.approx(200e-6, rel=1e-5)


def test_small_steps_add_up_in_the_columns_of_objects_and_bodies_and_in_fields():
    @attrs.frozen
    class Oak(ak.ObjectType):
        mass = ak.Column(5000.0)

        def update(self, oaks):
            oaks.mass += 0.0001
            self.world.space.fields["soil"][oaks.cell] += 0.0001

    @attrs.frozen
    class Sloth(ak.Creature):
        actions = (ak.Turn("wait", 0),)
        mass = ak.Column(5000.0)

        def update(self, sloths):
            sloths.mass += 0.0001

    (world := ak.GridWorld((3, 3), seed=1)).add_field("soil", 5000)
    oaks = world.scatter(Oak(), count=1)
    sloths = world.populate(Sloth(), count=1, brain=ak.RandomBrain())
    soil = world.run(1000).space.fields["soil"]
    found = [*oaks.members.mass, *sloths.members.mass, soil.max()]
    assert found == pytest.approx([5000.1] * 3, abs=1e-7)


def test_a_brain_keeps_float32():
    table = garden.Garden().build(1).populations["creature"].table
    floats = {k for k, column in table.columns.items() if column.storage == np.float64}
    assert "satiation" in floats and not any(name.startswith("brain.") for name in floats)


@pytest.mark.parametrize("replicas", [1, 2])
def test_a_field_has_one_value_for_each_cell_and_reads_0_at_the_wall(replicas):
    world = ak.GridWorld((3, 3), seed=1, wrap=False, replicas=replicas)
    world.add_field("mud", 4)
    field, beside = world.space.fields["mud"], world.space.neighbour(np.array([0]), [[0], [1]])
    assert (len(field), field.mean(), field.min()) == (9 * replicas, 4, 4)
    assert [*field] == [4] * len(field)
    field[beside] = 5
    assert world.space.fields["mud"][beside].ravel().tolist() == [0, 5]


@pytest.mark.parametrize(
    "line", ["hares.satiation = 5", "grass.food = 5", "hares.tally.deaths = 0"]
)
def test_a_write_to_a_whole_kind_is_refused(line):
    world = garden.Garden().build(1)
    with pytest.raises((ak.ColumnError, AttributeError)):
        exec(line, {"hares": world.populations["creature"], "grass": world.objects["grass"]})


def test_a_write_to_an_individuals_traits_takes_effect():
    genome = garden.genome().with_genes(ak.TraitGene("q.rate", 0.5))
    first, second = ak.GridWorld((4, 4), seed=1).populate(garden.Grazer(), count=2, genome=genome)
    first.traits["q.rate"] = 0.25
    assert (first.traits["q.rate"], second.traits["q.rate"]) == (0.25, 0.5)
    with pytest.raises(ak.AlifeError):
        first.traits["q.rate"] = -1


def test_a_spawn_waits_for_room_even_across_a_checkpoint(tmp_path):
    @ak.register("hen")
    @attrs.frozen
    class Hen(garden.Grazer):
        def update(self, hens):
            hens[hens.age == 0].spawn("grass")

    world = ak.GridWorld((3, 3), seed=1)
    world.scatter(garden.Grass(), count=0)
    world.populate(Hen(), count=9, name="hen")
    world.run(1).save(tmp_path / "full.alife")
    for one in (world, resumed := ak.load(tmp_path / "full.alife")):
        assert not len(one.objects["grass"])
        one.populations["hen"].members.kill("fox")
        one.step()
        assert len(one.objects["grass"]) == 9
    assert resumed.fingerprint() == world.fingerprint()


@pytest.mark.parametrize("if_room", [True, False])
def test_seeds_without_room_are_lost_where_that_is_asked_for_and_never_pile_up(if_room):
    class Weed(ak.ObjectType):
        def update(self, weeds):
            weeds.spawn("weed", if_room=if_room)

    world = ak.GridWorld((4, 4), seed=1)
    weeds = world.scatter(Weed(), count=1)
    if not if_room:
        with pytest.raises(ak.StateError, match="if_room=True"):
            world.run(30)
        return
    world.run(30)
    assert len(weeds) == 16
    weeds.members[1:].remove()
    assert world.run(1) and len(weeds) == 2


def test_a_write_through_an_earlier_reading_changes_only_its_own_cells():
    world = ak.GridWorld((3, 3), seed=1)
    world.add_field("x", np.arange(9))
    earlier = world.space.fields["x"]
    world.space.fields["x"][:] = 9
    np.add(earlier, 1, out=earlier, where=np.arange(9) > 6)
    assert world.space.fields["x"].tolist() == [9] * 7 + [8, 9]
    world.space.fields["x"][:] = 0
    earlier[:2] = earlier[6:8]
    assert world.space.fields["x"].tolist() == [9, 8] + [0] * 7
