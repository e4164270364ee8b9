"""The arena's rules, and the shared cells and fields that it is built on."""

import itertools

import numpy as np
import pytest
from helpers import example, walking_distances

import alifekit as ak
from alifekit.scenarios import garden
from alifekit.scenarios.arena.body import Contestant
from alifekit.scenarios.arena.setup import MINDS, Arena


def ring(*places, food=0.0, dirt=0.0, rivals=(), seed=1):
    world = ak.GridWorld((5, 5), directions=8, crowds=True, seed=seed)
    world.add_field("food", food)
    world.add_field("dirt", dirt)
    world.populate(Contestant(), at=places, brain=ak.RandomBrain())
    world.populate(Contestant(), at=rivals, brain=ak.RandomBrain(), name="rival")
    return world


def do(world, *actions):
    world.step({one.id: action for one, action in zip(world.creatures, actions, strict=True)})
    return [(one.energy, one.health) for one in world.creatures]


def test_the_accounts_balance():
    world = Arena(brain="random+scripted", creatures=300, least=0, growth=0, replicas=2).build(1)
    groups, fields = world.populations.values(), world.space.fields

    def total(column):
        return sum(group.total(column) for group in groups)

    def books():
        food, dirt = (fields[k].reshape(2, -1).sum(1, float) + total(k) for k in fields)
        return food + total("eaten"), dirt, total("energy") + total("health") / 2 - total("eaten")

    food, dirt, worth = books()
    for _ in range(300):
        now = world.run(1) and books()
        assert now[0] == pytest.approx(food, abs=1e-8)
        assert now[1] == pytest.approx(dirt, abs=1e-8)
        assert (now[2] <= worth).all()
        assert min(field.min() for field in fields.values()) >= 0
        worth = now[2]
    tally = world.populations["random"].tally
    assert all(tally.count(action, success=True).all() for action in tally.action_names)
    assert tally.deaths.all()


def test_a_shortfall_is_shared_across_populations():
    world = ring((0, 0), (0, 0), (1, 1), rivals=[(0, 0)], food=20)
    do(world, "eat", "take food", "eat", "eat")
    assert [(one.eaten, one.food) for one in world.creatures] == [(4, 0), (0, 12), (10, 0), (4, 0)]
    do(world, "eat", "drop food", "eat", "eat")  # What is dropped is there only from the next tick.
    assert [one.success for one in world.creatures] == [False, True, True, False]
    assert world.space.fields["food"][0] == 12


def test_climbing_costs_more_than_level_or_falling_ground():
    world = ring((0, 0), dirt=[0, 3, 3, *[0] * 22])
    assert [do(world, "east")[0][0] for _ in range(3)] == [46.5, 46, 45.5]


def test_conversions():
    world = ring((0, 0), food=50)
    (one,) = world.creatures
    assert do(world, "heal") == [(39.5, 120)]
    assert do(world, "burn") == [(44, 100)]
    one.energy = 95
    assert do(world, "eat") == [(100, 109)]
    one.energy, one.health = 0, 2
    assert do(world, "north") == [(0, 0)]
    assert do(world, "north") == []


def test_reproduction_costs_half_the_health_and_no_more():
    world = ring((0, 0), (0, 0), (1, 1), rivals=[(1, 1)])
    world.creatures[0].health = 200
    after = do(world, "mate", "divide", "mate", "north")
    assert after == [(35, 100), (35, 50), (49.5, 100), (15, 10), (15, 20), (49.5, 100)]
    assert [one.parents for one in world.creatures[3:5]] == [(1,), (0, 1)]
    assert world.creatures[3].position == (0, 0)
    world.step({1: "divide"})
    assert (world.creature(1).success, world.creature(1).energy) == (False, 34.5)


def test_attacks_hit_someone_else_on_the_cell_evenly():
    world = ring((0, 0), (0, 0), (2, 2), rivals=[(0, 0)])
    wounds = np.zeros(4)
    for _ in range(200):
        for one in world.creatures:
            one.health, one.energy = 50, 50
        do(world, "attack", "drop food", "attack", "drop food")
        wounds += [one.wounds for one in world.creatures]
    assert (wounds[0], wounds[2], wounds.sum()) == (0, 0, 2000)
    assert 750 < wounds[1] < 1250


def test_the_gardens_creatures_can_share_cells():
    world = ak.GridWorld((5, 5), crowds=True, seed=1)
    world.scatter(garden.Rock(), count=5)
    world.scatter(garden.Grass(), count=5)
    group = world.populate(garden.Grazer(life=ak.Mating(30, 20, reach=1)), count=40)
    for _ in range(40):
        cells, every = np.array(world.run(1) and group.members.cell), np.arange(25)
        assert not set(cells) & set(world.objects["rock"].members.cell)
        assert (world.space.crowd(every) == np.bincount(cells, minlength=25)).all()
        assert set(every[world.space.layer() == group.index]) == set(cells)
    near = walking_distances(world)[np.ix_(cells, cells)] <= 2
    expected = [[a, b] for a, b in itertools.combinations(range(len(group)), 2) if near[a, b]]
    assert sorted(world.space.pairs(group.members, 2).T.tolist()) == expected != []


def test_all_minds_resume_and_show_themselves(tmp_path):
    world = Arena(creatures=6, replicas=2).build(1)
    world.set({f"{name}.life.max_age": 25 for name in MINDS})
    world.run(40).save(tmp_path / "a.alife")
    before = world.fingerprint()
    for name, group in world.populations.items():
        first, *_, last = group
        first.brain.save(tmp_path / f"{name}.json")
        assert first.brain.describe() != {}
        if first.genome:
            first.genome.save(tmp_path / "g.json", overwrite=True)
            assert ak.load_genome(tmp_path / "g.json") == first.genome
            assert first.describe_genome()
    assert world.fingerprint() == before
    assert ak.load(tmp_path / "a.alife").run(20).fingerprint() == world.run(20).fingerprint()
    for name, group in world.populations.items():
        last = [*group][-1]
        last.brain.load(tmp_path / f"{name}.json")
        assert last.brain.export().contents == ak.load_brain(tmp_path / f"{name}.json").contents


def test_the_tournament_at_a_small_size():
    tournament = example("tournament")
    _, genomes = tournament["evolve"]("program", replicates=2, helped=10, free=50)
    counts = tournament["meet"]({"program": genomes}, replicates=2, free=50)
    assert [*counts] == [*MINDS, "neat"]
    assert all(series.shape == (50, 2) and series.all() for series in counts.values())


def test_bad_minds_and_maps_are_refused(tmp_path):
    with pytest.raises(ak.SetupError, match="each once"):
        Arena(brain="program+program")
    (tmp_path / "m.txt").write_text("#...\n....\n....\n")
    with pytest.raises(ak.FileError, match="4 wide and 3 high"):
        Arena(map=str(tmp_path / "m.txt")).build(1)
