"""Mating, ageing, changes of parameter, processes and lineage."""

import csv
import gc
import json

import attrs
import numpy as np
import pytest
from helpers import check_grid, draw, everyone, example, picture

import alifekit as ak
from alifekit.cli import main
from alifekit.scenarios import garden

EAGER = ak.Mating(maturity=1, reach=1)


def couple(*rows, life=EAGER, **options):
    return draw(*(rows or (".....", ".><..", ".....")), body=garden.Grazer(life=life), **options)


def test_a_birth_costs_both_parents_and_starts_a_clean_child_beside_one():
    world = couple()
    everyone(world, "left")
    first, second, child = world.creatures
    assert (first.satiation, second.satiation, first.offspring) == (99.5, 99.5, 1)
    assert sorted(child.parents) == [0, 1]
    assert (child.age, child.birth, child.generation, child.satiation) == (0, 1, 1, 150)
    assert np.abs(np.subtract(child.position, world.creature(child.parents[0]).position)).sum() == 1
    everyone(world, "left")
    assert world.summary()["births"] == 1  # Both are now below the threshold.


@pytest.mark.parametrize(
    ("rows", "life"),
    [
        (("><...",), ak.Mating(maturity=2)),
        (("><...",), ak.Mating(maturity=1, threshold=150)),
        (("><...",), ak.Mating(maturity=1, threshold=0, cost=200)),
        ((">.<..",), EAGER),
    ],
)
def test_the_young_the_hungry_and_the_distant_do_not_mate(rows, life):
    world = couple(*rows, ".....", ".....", life=life)
    everyone(world, "left")
    assert len(world.creatures) == 2


@pytest.mark.parametrize("reach", [1, 2, 3, 9])
@pytest.mark.parametrize("wrap", [True, False])
def test_pairs_within_reach_match_brute_force(reach, wrap):
    world = ak.GridWorld((7, 3), seed=1, wrap=wrap, replicas=2)
    members = world.populate(garden.Grazer(), count=8).members
    gaps = np.abs(members.position[:, :, None] - members.position[:, None])
    gaps = np.minimum(gaps, np.array([7, 3])[:, None, None] - gaps) if wrap else gaps
    near = (gaps.sum(axis=0) <= reach) & (members.replica[:, None] == members.replica)
    assert world.space.pairs(members, reach).tolist() == np.argwhere(np.triu(near, 1)).T.tolist()


def test_each_mates_at_most_once_a_tick_and_rivals_have_equal_chances():
    world = couple(".....", ".>>>.", ".....", replicas=600, brain=ak.RandomBrain())
    everyone(world, "left")
    offspring = world.populations["creature"].members.offspring[:1800].reshape(600, 3)
    assert (offspring[:, 1] == 1).all() and (offspring.sum(axis=1) == 2).all()
    assert offspring[:, 0].mean() == pytest.approx(0.5, abs=0.07)


def test_a_blocked_birth_costs_nothing():
    world = couple("####", "#><#", "####")
    everyone(world, "left")
    assert [(c.satiation, c.offspring) for c in world.creatures] == [(149.5, 0)] * 2


def test_both_must_accept():
    @attrs.frozen
    class Snob(ak.Mating):
        def accepts(self, choosers, suitors):
            return suitors.id != 0

    world = couple(life=Snob(maturity=1))
    everyone(world, "left")
    assert len(world.creatures) == 2


def test_a_lone_survivor_dies_of_old_age_and_the_run_ends():
    world = couple(">..", "...", "...", life=ak.Mating(maturity=1, max_age=25))
    assert (world.run(100).tick, world.stopped) == (25, "extinct")
    assert list(world.populations["creature"].tally.deaths_by_cause) == ["old age"]
    world.step()
    assert world.summary()["alive"] == 0


def test_a_full_grid_goes_on():
    life = ak.Mating(maturity=1, max_age=30, cost=0, threshold=0)
    world, sizes = couple("><..", "....", "....", life=life), []
    for _ in range(100):
        sizes.append(len(world.run(1).creatures))
        check_grid(world)
    assert max(sizes) == 12 and sizes[-1] > 8 and world.summary()["deaths"] > 20


def test_only_mating_brings_a_maximum_age_and_slow_grass():
    assert garden.Garden().births == "mating" and garden.ClassicGarden().births == "none"
    for births in ("none", "replace", "mating"):
        world = garden.Garden(births=births, max_age=50, brain="scripted").build(1, check=False)
        world.run(49)
        assert (len(world.objects["grass"]) == 82) == (births != "mating")
        assert (world.run(2).stopped == "extinct") == (births == "mating")


@pytest.mark.slow(engine="auto")
def test_the_default_garden_renews_itself_and_frees_the_dead():
    def genomes():
        gc.collect()
        return sum(type(item) is ak.StrandGenome for item in gc.get_objects())

    before = genomes()
    world = garden.Garden().build(11).run(6000)
    summary = world.summary()
    assert 25 < summary["alive"] < 90 and summary["births"] > 200 and summary["survival"] is None
    assert genomes() - before <= summary["alive"] + 5
    assert garden.Garden().build(11).run(6000).fingerprint() == summary["fingerprint"]


def test_set_changes_parameters_and_keeps_all_state():
    world, twin = (garden.Garden(creatures=9).build(1).run(50) for _ in "12")
    world.set({"rock.pain": 5, "creature.satiation.fall": 2, "creature.brain.noise": 0.1})
    assert world.get("rock.pain") == 5
    world.set({"rock.pain": 30, "creature.satiation.fall": 0.5, "creature.brain.noise": 0})
    weights = [[dict(c.brain.weights) for c in w.run(50).creatures] for w in (world, twin)]
    assert weights[0] == weights[1] and world.action_counts == twin.action_counts

    world = draw(">#.", "...", "...")
    world.set({"rock.pain": 5, "creature.q.trace": 0.5})
    everyone(world, "eat")
    assert world.creature(0).reward == -5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rock.pian": 1}, "Did you mean 'rock.pain'"),
        ({"rok.pain": 1}, "Did you mean 'rock.pain'"),
        ({"rock.pain": "sharp"}, "must be a number"),
        ({"creature.enac.episodes": 3}, "would reshape"),
        ({"creature.brain.choice": "argmax"}, "does not explore"),
        ({"creature.satiation.start": 999}, "must start from"),
    ],
)
def test_a_refused_set_changes_nothing(change, message):
    world, twin = (draw(">#.", "...", "...", learners=[ak.ENAC()]).run(5) for _ in "12")
    with pytest.raises(ak.SetupError, match=message):
        world.set({"grass.food": 1, **change})
    assert world.get("grass.food") == 30
    assert world.run(50).fingerprint() == twin.run(50).fingerprint()


def test_a_process_runs_on_schedule_with_its_own_columns():
    @attrs.frozen
    class Landslide(ak.Process):
        every: int = 3
        slides = ak.Column(0)

        def run(self, world):
            self.replicas.slides += 1
            world.scatter(garden.Rock(), count=int(self.replicas.slides[0]))

    world = draw(">...", "....", "....", replicas=2)
    world.add_process(Landslide())
    assert [len(world.run(1).objects["rock"]) // 2 for _ in range(7)] == [1, 1, 1, 3, 3, 3, 6]
    check_grid(world)


def test_seasons_cycle_and_a_misspelt_path_fails_before_the_first_tick():
    world = draw(">#.", "...", "...")
    world.add_process(ak.Seasons([{"rock.pain": 1}, {"rock.pain": 2}], length=2))
    assert [world.run(1).get("rock.pain") for _ in range(6)] == [1, 1, 2, 2, 1, 1]
    world.add_process(ak.Seasons([{}, {"rock.pian": 2}], length=1000), name="late")
    with pytest.raises(ak.UnknownNameError, match=r"rock\.pain"):
        world.step()


def test_learners_follow_the_seasons_and_frozen_brains_do_not():
    follow = example("seasons")["follow"]
    learning, frozen = (follow(stopped, seasons=2) for stopped in (False, True))
    assert learning[0].min() > 0.6 and learning[1].max() < 0.45 and frozen[1].mean() > 0.55


@attrs.frozen
class Corpse(ak.ObjectType):
    rot: float = 0.5
    meat = ak.Column(0.0)

    def update(self, corpses):
        corpses.meat -= self.rot
        corpses[corpses.meat <= 0].remove()

    def on_bite(self, event):
        mouthful = np.minimum(event.targets.meat, 40)
        event.targets.meat -= mouthful
        event.actors.satiation += mouthful


@attrs.frozen
class Hare(garden.Grazer):
    health = ak.Column(3)

    def on_bite(self, event):  # Several wolves may bite one hare, and every bite counts.
        event.targets.health -= 1
        event.actors.satiation += 2
        event.targets[event.targets.health <= 0].kill("wolves")

    def died(self, hares):
        hares.spawn("corpse", meat=20 + hares.satiation / 2)


@attrs.frozen
class Wolf(garden.Grazer):
    actions = (ak.Forward(), ak.Turn("left", -1), ak.Turn("right", 1), ak.Interact("bite"))


def test_a_killed_hare_leaves_a_corpse_that_is_eaten_and_rots():
    world = ak.GridWorld((3, 3), seed=1)
    corpses = world.scatter(Corpse(), count=0)
    world.populate(Hare(), at=[(1, 1)], name="hare")
    wolves = world.populate(Wolf(), at=[(0, 1), (2, 1), (1, 0)])
    world.space.face(wolves.members, [1, 3, 2])
    world.step({0: "left", 1: "bite", 2: "bite", 3: "bite"})
    assert picture(world, {"c": None}) == (".v.", ">c<", "...")
    assert corpses.members.meat == [20 + 149.5 / 2]
    everyone(world, "bite")
    assert sorted(wolves.members.reward) == [-1, -1, 40]
    for _ in range(109):
        assert len(corpses) == 1
        everyone(world, "left")
    assert len(corpses) == 0
    check_grid(world)


def test_wolves_catch_hares_only_in_the_open():
    world, deaths = example("predators")["Predators"](size=32).build(1), []

    class Coroner(ak.Observer):
        def died(self, creatures):
            deaths.extend(world.space.region_at(creatures.cell[creatures.cause == "wolves"]))

    world.observe(Coroner())
    check_grid(world.run(1200))
    assert len(deaths) > 10 and set(deaths) == {-1}


def test_colour_is_seen_and_sways_mate_choice():
    names = example("colours")
    world = names["build"](names["Choosy"](maturity=0, dark_appeal=0, reach=3), seed=1, replicas=6)
    creatures = {(c.replica, c.position): (c.colour, c) for c in world.creatures}
    ahead = {
        c.id: cell
        for c, cell in zip(
            world.creatures, world.space.ahead(world.populations["creature"].members), strict=True
        )
    }
    colour_on = {c.cell: colour for colour, c in creatures.values()}
    everyone(world, "left")
    sightings = 0
    for _, creature in creatures.values():
        seen = [name for name, on in creature.brain.activations["Appearance"].items() if on]
        assert seen == [colour_on[cell] for cell in [ahead[creature.id]] if cell in colour_on]
        sightings += len(seen)
    children = [creature for creature in world.creatures if creature.parents]
    assert sightings and children
    assert {world.creature(parent).colour for c in children for parent in c.parents} == {"pale"}


def read(path):
    with path.open(newline="") as file:
        return {int(row["id"]): row for row in csv.DictReader(file)}


@pytest.mark.filterwarnings("ignore")  # The reader warns of its own optional packages.
def test_lineage_is_a_standard_phylogeny(tmp_path, capsys):
    path = tmp_path / "tree.csv"
    line = ["run", "garden", "--seed", "1", "--ticks", "1500", "--lineage", str(path), "--json"]
    assert main(line) == 0
    summary, rows = json.loads(capsys.readouterr().out), read(path)
    assert sorted(rows) == list(range(40 + summary["births"]))
    assert sum(row["destruction_time"] == "" for row in rows.values()) == summary["alive"]
    lived = [
        int(r["destruction_time"]) - int(r["origin_time"]) for r in rows.values() if r["cause"]
    ]
    assert np.mean(lived) == pytest.approx(summary["mean_age_at_death"])
    assert rows[0]["ancestor_list"] == "[none]"
    for identity in range(40, len(rows)):
        for parent in json.loads(rows[identity]["ancestor_list"]):
            assert int(rows[identity]["origin_time"]) - int(rows[parent]["origin_time"]) >= 400
    assert summary["fingerprint"] == garden.Garden().build(1).run(1500).fingerprint()
    assert main(line) == 2 and "exists" in capsys.readouterr().err and read(path) == rows

    import alifedata_phyloinformatics_convert as convert
    import pandas as pd

    graph = convert.alife_dataframe_to_networkx_digraph(pd.read_csv(path))
    assert (len(graph.nodes), len(graph.edges)) == (len(rows), 2 * summary["births"])


def test_a_lineage_begun_late_has_every_ancestor(tmp_path):
    world = garden.Garden().build(1).run(900)
    with ak.Lineage(world, tmp_path / "tree.csv"):
        world.run(600)
    rows = read(tmp_path / "tree.csv")
    lists = [row["ancestor_list"] for row in rows.values() if row["ancestor_list"] != "[none]"]
    assert lists and {parent for text in lists for parent in json.loads(text)} <= rows.keys()


@pytest.mark.parametrize(("count", "replicas"), [(40, 1), (2, 50), (1, 200)])
def test_a_founders_sex_follows_neither_its_strain_nor_its_replica(count, replicas):
    strains = [garden.genome().with_genes(ak.TraitGene("q.rate", rate)) for rate in (0.2, 0.8)]
    world = ak.GridWorld((9, 9), seed=1, replicas=replicas)
    now = world.populate(
        garden.Grazer(life=ak.Mating(sexes=True)), count=count, genome=strains
    ).members
    female = now.sex == "female"
    assert set(np.bincount(now.replica, female)) <= {count // 2, -(-count // 2)}
    for group in (getattr(now, "trait:q.rate") < 0.5, now.replica % 2 == 0):
        assert 0.3 < female[group].mean() < 0.7
