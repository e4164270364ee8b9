"""Bodies that follow rules give the same bits on both engines, and compile."""

import attrs
import pytest
from engines import agree, in_python

import alifekit as ak
from alifekit.scenarios import bacteria, garden


@attrs.frozen
class Wander(ak.Action):
    name, always = "wander", True

    def perform(self, event):
        event[~ak.CellSpace.of(self.world).wander(event.actors)].fail()


@attrs.frozen
class Flee(ak.Action):
    name, always = "flee", True

    def perform(self, event):
        self.world.space.send(event.actors[event.actors.energy < 5])


@attrs.frozen
class Graze(ak.Action):
    name: str = "graze"
    always: bool = True

    def perform(self, event):
        self.world.space.fields.take("grass", event.actors, 1.5, self.fed)

    def fed(self, creatures, got):
        creatures.energy += got


@attrs.frozen
class Always(ak.Interact):
    always = True


@attrs.frozen
class March(ak.Forward):
    always = True


@attrs.frozen(kw_only=True)
class Sheep(ak.Creature):
    exclusive = True

    def on_bite(self, event):
        event.actors.energy += 10
        event.targets[event.rng.random(len(event)) < 0.02].kill("eaten")


def pasture(crowds):
    world = ak.GridWorld((12, 9), seed=1, wrap=False, crowds=crowds, replicas=2)
    world.add_field("grass", 1)
    world.add_field("soil", 2)
    world.add_process(ak.Regrowth("grass", 0.2, times="soil"))
    world.add_process(ak.Diffusion("grass", 0.1))
    world.scatter(garden.Rock(), count=9)
    parts = {"drives": [ak.Need("energy", high=30, fall=1, fatal="hunger")], "life": ak.Replace()}
    actions = [Graze("nibble", always=False), Wander(), Graze(), Flee()]
    world.populate(Sheep(actions=actions, **parts), count=20, name="sheep")
    bite = Always("bite", ak.Companion() if crowds else ak.Beside("sheep"))
    actions = [ak.Turn("left", -1), ak.Turn("right", 1), March(), bite]
    world.populate(ak.Creature(actions=actions, **parts), count=6, brain=ak.RandomBrain())
    world.populate(ak.Creature(), count=2, name="tree")
    return world


@pytest.mark.parametrize("crowds", [False, True])
def test_rules_compile_and_a_second_world_links_them(crowds):
    for _ in range(2):
        # A sheep often wanders onto the cell that a marcher has claimed.
        world = agree(lambda: pasture(crowds), 150, falling_back=["act creature.forward"])
        assert in_python(world) == []
    assert world.populations["sheep"].tally.deaths_by_cause["eaten"].all()


def test_rules_on_a_plane():
    @attrs.frozen
    class Drift(ak.Action):
        name, always = "drift", True

        def perform(self, event):
            self.world.space.advance(event.actors, 1)

    def make():
        world = ak.PlaneWorld((20, 20), seed=1)
        world.scatter(bacteria.Crumb(), count=20)
        actions = [Drift(), Always("eat", ak.Within("crumb"))]
        world.populate(ak.Creature(drives=[ak.Count("eaten")], actions=actions), count=10)
        return world

    world = agree(make, 100)
    assert in_python(world) == [] and world.action_counts["eat:crumb"] > 0
