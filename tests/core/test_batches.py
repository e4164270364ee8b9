"""A write through a batch takes effect or raises."""

import attrs
import numpy as np
import pytest
from helpers import draw, everyone

import alifekit as ak
from alifekit.scenarios import garden

SIEGE = (".v..", ">^<.", "....", "....")  # Creatures 0, 1 and 3 face 2, which faces 0.


def bite(hook, *rows):
    """Everyone bites once, and `hook(event)` answers for the creatures bitten."""

    @attrs.frozen
    class Biter(garden.Grazer):
        meat = ak.Column(default=30.0)
        bites = ak.Column(default=0)
        scars = ak.Column(shape=2)

        def on_eat(self, event):
            hook(event)

    world = draw(*(rows or SIEGE), body=Biter())
    everyone(world, "eat")
    return world.populations["creature"].members


def test_three_biters_on_one_prey_all_count():
    def hook(event):
        event.targets.meat -= 4
        event.targets.bites += 1
        event.targets.scars += event.actors.id.astype(float)

    members = bite(hook)
    assert members.meat.tolist() == [26, 30, 18, 30]
    assert members.bites.tolist() == [1, 0, 3, 0]
    assert members.scars.tolist() == [[2, 0, 4, 0]] * 2


def test_actor_and_target_at_once():
    def hook(event):
        event.actors.meat += 10
        event.targets.meat -= 10
        event.actors.meat *= 2

    assert bite(hook).meat.tolist() == [60, 80, 20, 80]


def masked_batch(event):
    event.targets[event.actors.id != 1].meat -= 1


def masked_event(event):
    event[event.actors.id != 1].targets.meat -= 1


def kept_column(event):
    meat = event.targets.meat
    meat -= event.actors.id != 1


@pytest.mark.parametrize("hook", [masked_batch, masked_event, kept_column])
def test_masked_writes_take_effect(hook):
    assert bite(hook).meat.tolist() == [29, 30, 28, 30]


@pytest.mark.parametrize(
    "write",
    [
        "actors.meat[actors.id > 1] = 7",
        "actors[actors.id > 1].meat = 7",
        "actors[2:].meat = [7, 7]",
        "actors.meat[2:] = 7",
        "actors.meat[2:][:] = 7",
        "actors.meat[2] = 7; actors.meat[3] -= 23",
        "actors.meat = np.where(actors.id > 1, 7, actors.meat)",
        "meat = actors.meat; np.minimum(meat, [99, 99, 7, 7], out=meat)",
        "meat = actors.meat; np.clip(meat, 0, [99, 99, 7, 7], out=meat)",
        "np.subtract.at(actors.meat, [2, 3], 23)",
        "actors[2:].meat %= 23",
        "actors.meat[actors.id > 1] -= 23",
        "part = actors.meat[2:]; part -= 23",
        "copy = actors.meat[actors.id < 2]; copy *= 0; actors.meat[2:] = 7",
        "m = actors.meat; m -= [0, 0, 23, 23]; actors.meat = 0; actors.meat = m",
        "actors.scars[1] += 23; actors.scars[1][:2] = 0; actors.meat -= actors.scars.sum(axis=0)",
    ],
)
def test_every_way_to_write_reaches_the_column(write):
    members = bite(lambda event: exec(write, {"actors": event.actors, "np": np}))
    assert members.meat.tolist() == [30, 30, 7, 7]


@pytest.mark.parametrize(
    ("write", "message"),
    [
        ("targets.meat = targets.meat - 1", "more than once"),
        ("targets.meat[0] -= 1; targets.meat[1] -= 1", "more than once"),
        ("targets.meat[actors.id != 1] -= 1", "more than once"),
        ("np.subtract(targets.meat, 1, out=targets.meat)", "more than once"),
        ("actors.meat.sort()", "read-only"),
        ("np.copyto(actors.meat, 0)", "read-only"),
        ("actors.dying[0] = True", "read-only"),
        ("actors.bites[actors.id > 0] = 0.5", "would lose data"),
        ("actors.position[0] = 1", "read-only"),
        ("actors.bites += 0.5", "would lose data"),
        ("actors.bites = 0.5", "would lose data"),
        ("actors.meat = [1, 2]", r"shape \(4,\)"),
        ("actors[np.array([True])].meat = 0", r"shape \(4,\)"),
        ("actors.id += 1", "read-only"),
        ("actors.cell = 0", "read-only"),
        ("actors.saturation += 1", "Did you mean 'satiation'"),
        ("actors.meet = 1", "Did you mean 'meat'"),
        ("if actors.meat > 1: pass", "@ak.each"),
        ("if actors: pass", "@ak.each"),
        ("for actor in actors: pass", "@ak.each"),
    ],
)
def test_a_write_that_would_be_lost_raises(write, message):
    def hook(event):
        exec(write, {"actors": event.actors, "targets": event.targets, "np": np})

    with pytest.raises((ValueError, AttributeError), match=message):
        bite(hook)


def test_a_batch_kept_after_its_hook_raises():
    kept = []
    bite(lambda event: kept.extend([event.actors, event.actors.meat]))
    actors, meat = kept
    for use in (lambda: actors.meat, lambda: setattr(actors, "meat", 0), actors.kill):
        with pytest.raises(ak.BatchError, match="expired"):
            use()
    with pytest.raises(ak.BatchError, match="expired"):
        meat += 1
    assert meat[:2].tolist() == [30, 30]


def test_a_column_read_between_ticks_is_a_snapshot_that_cannot_hit_other_rows():
    world = draw(*SIEGE)
    population = world.populations["creature"]
    history = [population.members.satiation for _ in range(3) if world.run(1)]
    assert [levels[0] for levels in history] == [149.5, 149, 148.5]
    first = population.members.pain[:1]
    world.creature(0).kill()
    with pytest.raises(ak.BatchError, match="expired"):
        first[:] = 5


def test_after_a_hook_has_raised_the_world_refuses_to_step():
    @attrs.frozen
    class Bomb(ak.ObjectType):
        def on_eat(self, event):
            raise ZeroDivisionError

    world = draw(">b.", "...", "...", things={"b": Bomb()})
    with pytest.raises(ZeroDivisionError):
        everyone(world, "eat")
    with pytest.raises(ak.StateError, match="ZeroDivisionError in tick 0"):
        world.run(1)


def test_each_allows_a_plain_if():
    @attrs.frozen
    class Pie(ak.ObjectType):
        slices = ak.Column(default=2)
        exclusive = False

        @ak.each
        def on_eat(self, event):
            if event.targets.slices > 0:
                event.targets.slices -= 1
                event.actors.satiation += 7
            else:
                event.fail()

    world = draw(".v.", ">p<", "...", things={"p": Pie()})
    everyone(world, "eat")
    assert [(c.reward, c.success) for c in world.creatures] == [(7, True), (7, True), (-1, False)]


def test_each_stacks_what_a_brain_returns():
    @attrs.frozen
    class Plain(ak.Brain):
        @ak.each
        def think(self, creature, inputs):
            return {"Action": 3 if inputs["Vision"][1] >= 1 and creature.age == 0 else 1}

    world = draw('>".', "...", ">..", brain=Plain())
    world.step()
    assert [creature.action for creature in world.creatures] == ["eat", "left"]


def test_a_choice_compares_with_its_name():
    world = draw("^.^", "...", "...")
    world.step({0: "eat", 1: "left"})
    members = world.populations["creature"].members
    assert (
        (members.action == "eat").tolist() == (members.action != "left").tolist() == [True, False]
    )
    with pytest.raises(ak.UnknownNameError, match="Did you mean 'eat'"):
        assert members.action == "eats"
