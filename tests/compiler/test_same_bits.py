"""Both engines end with the same fingerprint, files and errors."""

import json
import runpy
import signal
import time

import attrs
import networkx as nx
import numpy as np
import pytest
from engines import agree, assert_ran, in_python, outcome, tasks
from helpers import CLASSICS, ROOT, finish, start

import alifekit as ak
from alifekit.cli import main
from alifekit.core.engine import engine_of
from alifekit.core.engine.rehearsal import rehearsal
from alifekit.scenarios import garden

SCENARIOS = sorted(ak.plugins(ak.Scenario).keys() - CLASSICS - {"composed"})
FERTILE = {"maturity": 20, "max_age": 150}


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_scenario(name):
    small = {"foragers": {"brain": "random"}}.get(name, {})
    ticks, rare = 30 if name == "arena" else 90, ["processes contagion"]
    world = agree(lambda: ak.lookup(name)(**small).build(1), ticks, falling_back=rare)
    assert in_python(world) == []


@pytest.mark.parametrize(
    "settings",
    [
        FERTILE,
        {"creatures": 1, "births": "replace"},
        {"creatures": 1, "replicas": 19, "size": 8, "births": "replace"},
        {"creatures": 9, "replicas": 3, "size": 9, **FERTILE},
        {"brain": "random"},
        {"brain": "scripted", **FERTILE},
    ],
    ids=str,
)
def test_gardens_are_wholly_compiled(settings):
    assert in_python(agree(lambda: garden.Garden(**settings).build(2), 600)) == []


def test_a_garden_so_full_that_python_must_scan_it_for_room():
    scenario = garden.Garden(creatures=30, size=6, births="replace")
    world = agree(lambda: scenario.build(2), 600, falling_back=["respawn", "regrowth"])
    assert in_python(world) == []


@pytest.mark.parametrize("crowds", [False, True])
@pytest.mark.parametrize("graph", [False, True])
def test_regions_and_graphs_are_wholly_compiled(graph, crowds):
    @attrs.frozen
    class Homesick(garden.Grazer):
        def acted(self, creatures):
            creatures.pain += self.world.space.region_at(creatures.cell) == 1

    def make():
        options = {"seed": 1, "replicas": 3, "crowds": crowds}
        hubs = nx.barabasi_albert_graph(144, 2, seed=1)
        world = ak.GraphWorld(hubs, **options) if graph else ak.GridWorld((12, 12), **options)
        world.add_region("a", np.arange(144) % 3 == 0)
        world.add_region("b", np.arange(144) % 12 == 1)
        world.scatter(garden.Grass(regrowth=9), density=0.3, region="a")
        world.scatter(garden.Grass(regrowth=9), count=9)
        world.scatter(garden.Ball(), count=9, region="b")  # So full that placing scans it.
        life = ak.Mating(150, 60, cost=100, reach=2 - 2 * crowds, sexes=True)
        world.populate(Homesick(life=life), count=12, region="a").keep_pedigree()
        world.add_process(ak.Migration("creature", 0.002))
        return world

    assert in_python(agree(make, 300)) == []


def test_the_nettle_is_wholly_compiled():
    world = runpy.run_path(ROOT / "examples/nettle.py")["world"].run(50, engine="compiled")
    assert_ran(world)
    assert in_python(world) == []


def two_species(wrap=True):
    @attrs.frozen
    class Moss(ak.ObjectType):
        solid = False
        size = ak.Column(1.0)

        def update(self, moss):
            moss.size += self.rng.random(len(moss), np.float32)
            moss[moss.size > 20].respawn(after=3)

        def on_eat(self, event):
            event.actors.satiation += event.targets.size
            event.targets.size *= 0.5
            spent = event.targets[event.targets.size < 2]
            spent.respawn(after=self.rng.integers(4, size=len(spent)))

        def on_play(self, event):
            event.targets[event.targets.size > 18].remove()

    @attrs.frozen
    class Back(ak.Action):
        name, aim = "back", ak.Ahead()

        def perform(self, event):
            space, actors = self.world.space, event.actors
            behind = space.neighbour(actors.cell, space.turned(actors.heading, 2))
            event[~space.move(actors, behind)].fail()

    world = ak.GridWorld((9, 7), seed=3, replicas=2, wrap=wrap)
    world.scatter(Moss(), count=15)
    world.scatter(garden.Grass(regrowth=2), count=8)
    genes = [ak.TraitGene(path, 0.3, mutation_rate=1) for path in ("q.rate", "satiation.fall")]
    body = garden.Grazer(life=ak.Mating(**FERTILE, threshold=60))
    world.populate(body, count=8, genome=garden.genome().with_genes(*genes), name="evolving")
    world.populate(garden.Grazer().with_parts(Back()), count=9, brain=ak.RandomBrain(), name="lost")
    return world


@pytest.mark.parametrize("wrap", [True, False])
def test_two_species_with_traits_and_objects_that_change(wrap):
    # It fills up, so that Python must often scan it for room.
    world = agree(lambda: two_species(wrap), 200, falling_back=["breed", "respawn", "regrowth"])
    assert in_python(world) == [] and world.summary()["births"] > 5


def test_what_a_script_does_between_ticks():
    def meddle(world):
        world.set({"rock.pain": 5.0 + world.tick})
        world.creatures[0].satiation = 1
        world.objects["grass"].members[:3].respawn(after=4)
        world.perceive()
        world.step({world.creatures[1].id: "eat"})
        world.perceive()

    agree(lambda: garden.Garden().build(1), 120, meddle)


def test_seasons_compile_once():
    from alifekit.compiler.codegen import native

    def make():
        world = garden.Garden().build(1)
        world.add_process(ak.Seasons([{"grass.food": 31.0 + n} for n in range(9)], length=40))
        return world

    world = agree(make, 60)
    before = len(native._ADDRESSES)
    assert world.run(250, engine="compiled").fingerprint() == make().run(world.tick).fingerprint()
    assert len(native._ADDRESSES) == before


def test_saved_on_one_engine_and_resumed_on_the_other(tmp_path):
    scenario = garden.Garden(**FERTILE)
    whole = scenario.build(1).run(300, engine="numpy")
    for engines in (("numpy", "compiled"), ("compiled", "numpy")):
        scenario.build(1).run(130, engine=engines[0]).save(tmp_path / "a.alife", overwrite=True)
        ak.load(tmp_path / "a.alife").run(170, engine=engines[1]).save(tmp_path / engines[0])
    whole.save(tmp_path / "whole")
    assert len({(tmp_path / name).read_bytes() for name in ("whole", *engines)}) == 1


def test_a_population_that_arrives_later_is_compiled_then():
    def make():
        world = garden.Garden().build(1)
        world.declare(garden.Grazer(), name="late")
        return world

    world = agree(make, 30, lambda world: world.populate(garden.Grazer(), count=2, name="late"))
    assert in_python(world) == []


@pytest.mark.parametrize("bad", [-1000, 10**12])
def test_a_plugins_wild_numbers_give_the_same_error(bad):
    @attrs.frozen
    class Wild(ak.Sense):
        def labels(self, kinds):
            return ["it"]

        def sense(self, creatures):
            cells = np.where(creatures.age > 20, bad, creatures.cell)
            return self.world.space.kind_at(cells)[None]

    for engine in ("numpy", "compiled"):
        world = ak.GridWorld((5, 5), seed=1)
        world.populate(garden.Grazer().with_parts(Wild()), count=3)
        with pytest.raises(IndexError, match=f"index {bad} is out of bounds"):
            world.run(50, engine=engine)
        assert world.tick == 21


@pytest.mark.parametrize("shape", [ak.GridWorld, ak.PlaneWorld])
def test_an_aim_at_what_is_not_there_gives_the_same_error(shape):
    @attrs.frozen
    class Berry(ak.ObjectType):
        def on_pick(self, event):
            event.targets.respawn(after=2)

    @attrs.frozen
    class Deluded(ak.Aim):
        def find(self, space, creatures):
            if shape is ak.PlaneWorld:
                return space.aim_at("berry", np.where(creatures.age > 20, 200_000_000, 0))
            cells = space.ahead(creatures)
            return np.where(creatures.age > 20, 1, space.kind_at(cells)), cells

    errors = set()
    for engine in ("numpy", "compiled"):
        world = shape((9, 9), seed=1)
        world.scatter(Berry(), count=12)
        body = ak.Creature(actions=[ak.Interact("pick", Deluded())])
        world.populate(body, count=50, brain=ak.RandomBrain())
        with pytest.raises((IndexError, ValueError)) as error:
            world.run(40, engine=engine)
        errors.add((str(error.value), world.tick))
    assert len(errors) == 1


def test_a_sense_that_gives_a_transposed_array():
    table = np.random.default_rng(0).random((64, 12), "f4")

    class Smell(ak.Sense):
        def labels(self, kinds):
            return [*"abcdefghijkl"]

        def sense(self, creatures):
            return (table[creatures.cell] * (creatures.age > 20)[:, None]).T

    class Adding(ak.RandomBrain):
        total = ak.Column(0.0)

        def think(self, creatures, inputs):
            creatures.total = inputs["smell"].sum(axis=0)
            return {}

    def make():
        world = ak.GridWorld((8, 8), seed=1)
        world.populate(ak.Creature(senses=[Smell()], actions=[ak.Eat()]), count=20, brain=Adding())
        return world

    agree(make, 40)


def test_a_target_that_looks_for_actors_who_have_moved():
    class Post(ak.ObjectType):
        gap = ak.Column(0.0)

        def on_kick(self, event):
            self.world.space.advance(event.actors, (event.actors.age > 20) * 0.3)
            event.targets.gap = self.world.space.nearest(event.targets, "creature", 50.0).distances

    def make():
        world = ak.PlaneWorld((20, 20), seed=1)
        world.scatter(Post(), count=5)
        body = ak.Creature(actions=[ak.Interact("kick", ak.Within("post", 30.0))])
        world.populate(body, count=3, brain=ak.RandomBrain(), name="creature")
        return world

    agree(make, 40)


def test_no_hook_can_turn_a_creature_behind_the_back_of_the_space():
    class Spinning(garden.Grazer):
        def update(self, creatures):
            self.stored("heading")[...] = 0

    world = ak.GridWorld((6, 6), seed=1)
    world.populate(Spinning(), count=2)
    with pytest.raises(ValueError, match="read-only"):
        world.run(1, engine="compiled")


def test_the_command_records_the_same_files_and_says_which_engine_ran(tmp_path, capsys):
    for engine in ("numpy", "compiled"):
        line = "run garden --seed 1 --ticks 330 --set maturity=20 --json --lineage --every 70"
        line += f" --record creature.brain.Action --engine {engine}"
        assert main([*line.split(), "--out", str(tmp_path / engine)]) == 0
        assert json.loads(capsys.readouterr().out)["engine"] == engine
    names = [path.name for path in (tmp_path / "numpy").glob("*.csv")]
    assert len(names) > 3
    for name in names:
        assert (tmp_path / "numpy" / name).read_text() == (tmp_path / "compiled" / name).read_text()


def test_ctrl_c_stops_a_compiled_run_between_ticks(tmp_path):
    line = "run garden --seed 1 --set births=replace --ticks 1000000000 --save a.alife"
    process = start(f"{line} --engine compiled", cwd=tmp_path)
    while not (tmp_path / "a.alife").exists() or ak.load(tmp_path / "a.alife").tick < 100:
        assert process.poll() is None
        time.sleep(0.2)
    process.send_signal(signal.SIGINT)
    assert finish(process)[0] == 130
    world = ak.load(tmp_path / "a.alife")
    again = garden.Garden(births="replace").build(1).run(world.tick, engine="compiled")
    assert again.fingerprint() == world.fingerprint()


@pytest.mark.usefixtures("unchecked")
def test_a_table_is_read_as_it_is_at_that_line():
    class Taxed(garden.Grazer):
        paid = ak.Column(0.0)

        def acted(self, creatures):
            cost, adults = np.ones(5), creatures[creatures.age > 50]
            adults.paid += np.take(cost, adults.action)
            cost *= 3

    def make():
        world = ak.GridWorld((12, 12), seed=1)
        world.populate(Taxed(), count=3)
        return world

    world = agree(make, 60)
    assert in_python(world) == [] and [one.paid for one in world.creatures] == [30] * 3


def test_a_column_of_nan_is_compiled_and_gives_one_fingerprint_and_one_file(tmp_path):
    @ak.register("doubter")
    @attrs.frozen
    class Doubter(garden.Grazer):
        last, gain = ak.Column(np.nan), ak.Column(0.0)

        def acted(self, creatures):
            creatures.gain = -creatures.last + creatures.satiation

    def make():
        world = ak.GridWorld((12, 12), seed=1)
        world.populate(Doubter(), count=12)
        return world

    (world := agree(make, 60)).save(tmp_path / "compiled")
    make().run(world.tick, engine="numpy").save(tmp_path / "numpy")
    assert in_python(world) == []
    assert (tmp_path / "compiled").read_bytes() == (tmp_path / "numpy").read_bytes()


@attrs.frozen
class Weed(ak.ObjectType):
    growth: float = 1.5
    mass = ak.Column(1.0, dtype="f4")

    def update(self, weeds):
        weeds.mass *= self.growth


def weedy(growth):
    world = ak.GridWorld((8, 8), seed=1)
    world.scatter(Weed(growth), count=3)
    world.populate(garden.Grazer(life=ak.Replace()), count=2)
    return world


@pytest.mark.usefixtures("unchecked")
@pytest.mark.parametrize(
    ("growth", "setting"),
    [(1.5, {}), (1.5, {"over": "raise"}), (0.3, {"under": "warn"}), (0.3, {"all": "raise"})],
    ids=str,
)
def test_numpys_warnings_and_errors_come_in_the_same_tick(growth, setting):
    ends = []
    for engine in ("numpy", "compiled"):
        world = weedy(growth).run(10, engine=engine)
        with np.errstate(**setting):
            ends.append(outcome(world, 300, engine))
    assert ends[0] == ends[1] and "flow encountered in multiply" in str(ends[0])
    assert tasks(world, "update")[0].compiled > 200 or growth < 1


@pytest.mark.usefixtures("unchecked")
@pytest.mark.parametrize("column", ["error", "share", "pre"])
def test_a_learner_that_overflows_warns_alike(column):
    ends = []
    for engine in ("numpy", "compiled"):
        world = garden.Garden(births="replace").build(1).run(20, engine=engine)
        table = world.populations["creature"].table
        for name in table.columns:
            if column in name or name.endswith("error"):
                table[name][..., 7] = 3e38 if column in name else 1e10
        ends.append(outcome(world, 5, engine))
    assert ends[0] == ends[1] and "overflow" in str(ends[0])


def test_explaining_changes_nothing():
    @attrs.frozen
    class Diarist(garden.Grazer):
        luck: object = attrs.Factory(lambda: np.random.default_rng(0))

        def acted(self, creatures):
            creatures.pain += self.luck.random()

    def make():
        world = garden.Garden(**FERTILE).build(1)
        world.populate(Diarist(), count=3, name="diarist").keep_pedigree()
        world.add_field("mud", 1)
        world.run(30).perceive()
        return world

    world, heard = make(), ak.Observer()
    heard.ticked = heard.born = lambda _: pytest.fail("it was told of a copy")
    world.observe(heard)
    assert "Over 200 ticks" in world.explain()
    world.unobserve(heard)
    assert (world.tick, world.fingerprint()) == (30, make().fingerprint())
    assert world.run(50).fingerprint() == make().run(50).fingerprint()


@pytest.mark.parametrize("name", [*SCENARIOS, "wolf-sheep"])
def test_the_copy_that_is_explained_goes_on_as_its_world_does(name):
    world = ak.lookup(name)(**{"foragers": {"brain": "random"}}.get(name, {})).build(1).run(3)
    before = world.fingerprint()
    with rehearsal(engine_of(world)):
        rehearsed = world.run(9).fingerprint()
    assert world.fingerprint() == before and world.run(9).fingerprint() == rehearsed


def test_explaining_spares_what_a_script_and_its_plugins_hold(tmp_path):
    class Keeper(ak.Process):
        def born(self, replicas):
            self.log, self.file = [], file

        def run(self, world):
            self.log.append(world.tick)
            hares.members.pain += 1
            if world.tick == 40:
                first.batch().kill()

    with open(tmp_path / "log", "w") as file:
        hares = (world := garden.Garden().build(1)).populations["creature"]
        first = world.creatures[0]
        world.add_process(Keeper(), name="keeper")
        before = world.run(3).fingerprint()
        assert "Over 60 ticks" in world.explain(60)
    assert world.fingerprint() == before and first.alive
    assert engine_of(world).processes["keeper"].plugin.log == [0, 1, 2]


@pytest.mark.usefixtures("unchecked")
def test_a_kept_view_of_a_field_is_read_as_it_is_now():
    class Wallower(garden.Grazer):
        def born(self, creatures):
            object.__setattr__(self, "mud", self.world.space.fields["mud"])

        def update(self, creatures):
            creatures.stimulation += np.take(self.mud, creatures.cell)

        def acted(self, creatures):
            self.world.space.fields["mud"][creatures[creatures.age > 30].cell] = -1

    def make():
        (world := ak.GridWorld((5, 5), seed=1)).add_field("mud", 0)
        world.populate(Wallower(), count=5)
        return world

    (line,) = (line for line in in_python(agree(make, 60)) if " born " not in line)
    assert "view of a field" in line


def test_an_error_that_numpy_raises_for_nobody():
    class Youth(garden.Grazer):
        grid = ak.Column(0.0, shape=4)

        def acted(self, creatures):
            young = creatures[creatures.age < 20]
            young.pain += young.grid.reshape(2, -1, len(young))[0, 0]

    ends = []
    for engine in ("numpy", "compiled"):
        (world := ak.GridWorld((5, 5), seed=1)).populate(Youth(), count=3)
        ends.append(outcome(world, 40, engine))
    assert ends[0] == ends[1] and "reshape" in ends[0][0]


def test_a_process_that_asks_to_hear_of_underflow():
    class Strict(ak.Process):
        every = 50

        def run(self, world):
            np.seterr(under="warn" if world.tick else "ignore")

    ends = []
    for engine in ("numpy", "compiled"):
        (world := weedy(0.3)).add_process(Strict())
        with np.errstate():
            ends.append(outcome(world, 100, engine))
    assert ends[0] == ends[1] and "underflow" in str(ends[0])
