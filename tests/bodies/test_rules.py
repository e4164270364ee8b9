"""Bodies without a brain, actions without an aim, and actions that are taken in every tick."""

import attrs
import numpy as np
import pytest
from helpers import draw

import alifekit as ak
from alifekit import lab
from alifekit.scenarios import garden


@ak.register("wandering")
@attrs.frozen
class Wander(ak.Action):
    name, always = "wander", True

    def perform(self, event):
        event[~ak.CellSpace.of(self.world).wander(event.actors)].fail()


@attrs.frozen
class Always(ak.Interact):
    always = True


@attrs.frozen
class March(ak.Forward):
    always = True


@attrs.frozen
class Rest(ak.Action):
    name = "rest"


@attrs.frozen
class Stir(ak.Action):
    name, always = "stir", True


@attrs.frozen(kw_only=True)
class Prey(ak.Creature):
    exclusive = True

    def on_bite(self, event):
        event.actors.meals += 1
        event.targets.kill("eaten")


@attrs.frozen
class Seed(ak.ObjectType):
    solid = False

    def on_bite(self, event):
        event.actors.meals += 1
        event.targets.remove()


@attrs.frozen
class Crumb(Seed):
    on_peck = Seed.on_bite


def eater(*actions, cls=ak.Creature):
    return cls(drives=[ak.Count("meals")], actions=actions)


def test_a_body_needs_no_action_and_no_brain(tmp_path):
    world = ak.GridWorld((4, 4), seed=1, replicas=2)
    plants = world.populate(ak.Creature(life=ak.OldAge(5)), count=3)
    assert world.run(2).creatures[0].action is None and plants.tally.count().tolist() == [6, 6]
    assert world.summary()["creature_steps"] == 12 and not world.action_counts
    assert world.action_table() == []
    with pytest.raises(ak.SetupError, match="nothing to decide"):
        world.step({0: "eat"})
    world.save(tmp_path / "a.alife")
    assert ak.load(tmp_path / "a.alife").run(9).fingerprint() == world.run(9).fingerprint()
    assert world.stopped == "extinct"


def test_a_body_with_a_choice_needs_a_brain():
    with pytest.raises(ak.SetupError, match="needs a brain for its Action"):
        ak.GridWorld((4, 4)).populate(eater(Rest(), ak.Forward()), count=1)


def test_genes_for_the_body_need_no_brain():
    @attrs.frozen(kw_only=True)
    class Plant(ak.Creature):
        height: float = ak.trait(0.0)

    world = ak.GridWorld((4, 4), seed=1)
    genome = ak.StrandGenome([ak.TraitGene("height", 2.0, mutation_rate=0)])
    plants = world.populate(Plant(life=ak.WrightFisher()), count=8, genome=genome)
    assert world.run(3).summary()["births"] == 24 and (plants.members.traits["height"] == 2).all()


@pytest.mark.parametrize("world", [ak.GridWorld((3, 3), seed=1), ak.PlaneWorld((3, 3), seed=1)])
def test_an_action_without_an_aim_succeeds(world):
    group = world.populate(eater(Rest()), count=2)
    world.run(3)
    assert group.tally.count("rest", success=True).tolist() == [6]


def test_an_answer_to_an_action_without_an_aim_is_refused():
    @attrs.frozen
    class Bed(ak.ObjectType):
        def on_rest(self, event):
            pass

    world = ak.GridWorld((3, 3), seed=1)
    world.scatter(Bed(), count=1)
    world.populate(eater(Rest()), count=1)
    with pytest.raises(ak.SetupError, match="has no aim"):
        world.run(1)


def test_each_rule_sees_what_the_last_has_done():
    body = eater(March(), Always("bite", ak.Underfoot()))
    world = draw(">ss.s", ".....", ".....", things={"s": Seed()}, body=body)
    assert [world.run(1).creatures[0].meals for _ in range(4)] == [1, 2, 2, 3]
    assert world.summary()["creature_steps"] == 4 and world.action_counts["bite:seed"] == 3
    assert world.creatures[0].total_reward == 3


def test_a_brain_chooses_among_the_others_and_hears_how_its_choice_went():
    body = eater(Always("bite", ak.Underfoot()), ak.Forward(), Rest())
    world = draw(
        ">s#",
        "...",
        "...",
        things={"s": Seed(), "#": garden.Rock()},
        body=body,
        brain=ak.RandomBrain(),
    )
    creature = world.creatures[0]
    assert creature.population.layout.heads["Action"].options == ("forward", "rest")
    seen = []
    for order in ("rest", "forward", "forward"):
        world.step({creature.id: order})
        seen.append((creature.action, creature.success, creature.meals))
    assert seen == [("rest", True, 0), ("forward", True, 1), ("forward", False, 1)]
    with pytest.raises(ak.UnknownNameError):
        world.step({creature.id: "bite"})


def test_the_dying_follow_no_rules_and_are_not_eaten_twice():
    world = ak.GridWorld((3, 3), seed=1, crowds=True, replicas=50)
    prey = world.populate(eater(Rest(), Stir(), cls=Prey), at=[(0, 0)], name="prey")
    bite = ak.Interact("bite", ak.Companion())
    first = world.populate(eater(bite), at=[(0, 0)], name="first")
    later = world.populate(eater(Always("bite", ak.Companion())), at=[(0, 0)], name="later")
    world.run(1)
    meals = first.members.meals + later.members.meals
    assert (meals == prey.tally.deaths).all() and first.members.meals.any()
    assert later.members.meals.any()
    assert (prey.tally.count("stir", success=True) == 1 - first.members.meals).all()


def test_what_one_rule_takes_from_a_plane_is_gone_for_the_next():
    world = ak.PlaneWorld((3, 3), seed=1)
    world.scatter(Crumb(), count=1)
    body = eater(*(Always(name, ak.Within("crumb", 5)) for name in ("bite", "peck")))
    group = world.populate(body, count=1)
    assert world.run(1).creatures[0].meals == 1 and not group.tally.count("peck", success=True)


def test_rivals_in_a_rule_have_equal_chances():
    body = eater(March())
    world = draw(">.<", "...", "...", body=body, wrap=False, replicas=2000).run(1)
    assert (world.populations["creature"].tally.count("forward", success=True) == 1).all()
    left = (world.populations["creature"].members.position[0] == 0).sum()
    assert abs(left - 1000) < 4 * np.sqrt(500)


def test_a_field_is_shared_out_after_each_rule():
    @attrs.frozen
    class Drink(ak.Action):
        name: str
        always: bool = True

        def perform(self, event):
            self.world.space.fields.take("water", event.actors, 2, self.drunk)

        def drunk(self, creatures, got):
            creatures.meals += got

    world = ak.GridWorld((3, 3), seed=1, crowds=True)
    world.add_field("water", 5)
    world.add_region("pond", np.arange(9) == 0)
    group = world.populate(eater(Drink("a", False), Drink("b"), Drink("c")), count=2, region="pond")
    world.run(1)
    assert group.members.meals.tolist() == [2.5, 2.5] and group.members.success.all()
    assert [group.tally.count(name, success=True)[0] for name in "abc"] == [2, 2, 0]


def test_whether_an_action_is_a_rule_is_fixed():
    @attrs.frozen
    class Doze(ak.Action):
        always: bool = ak.trait(False)

    world = ak.GridWorld((4, 4), seed=1)
    world.populate(eater(Doze(), Wander()), count=2)
    with pytest.raises(ak.SetupError, match="cannot change once"):
        world.run(5).set({"creature.doze.always": True})
    assert world.run(5).summary()["creature_steps"] == 20
    genome = ak.StrandGenome([ak.ChoiceGene("doze.always", True)])
    with pytest.raises(ak.SetupError, match="No gene can set"):
        ak.GridWorld((4, 4)).populate(eater(Doze()), count=2, genome=genome)


def test_another_brain_is_for_those_who_decide():
    @attrs.frozen
    class Wood(ak.Scenario):
        grazers: bool = True

        def make(self, seed):
            world = ak.GridWorld((6, 6), seed=seed)
            world.populate(garden.Grazer(actions=[Wander()]), count=2, name="drifter")
            if self.grazers:
                world.populate(garden.Grazer(), count=2)
            return world

    world = Wood().with_brain(ak.NeatBrain()).build(1).run(3)
    assert [type(x.brain) is ak.NeatBrain for x in world.populations.values()] == [False, True]
    with pytest.raises(ak.SetupError, match="nobody has anything to decide"):
        Wood(False).with_brain(ak.NeatBrain()).build(1)


def test_a_grazer_with_a_rule_is_recorded_and_checked(tmp_path):
    world = ak.GridWorld((6, 6), seed=1)
    world.populate(garden.Grazer().with_parts(Wander()), count=3)
    with lab.Recorder(world, tmp_path, every=5):
        world.run(10)
    assert world.summary()["creature_steps"] == 30 == world.action_counts["wander:dirt"]
    ak.testing.check_plugin(Wander())


@pytest.mark.parametrize("crowds", [False, True])
def test_wandering_is_even_among_the_cells_that_can_be_entered(crowds):
    world = ak.GridWorld((3, 3), seed=1, wrap=False, directions=8, crowds=crowds, replicas=4000)
    world.scatter(garden.Rock(), at=[(0, 0)])
    group = world.populate(eater(Wander()), at=[(1, 0)])
    world.run(1)
    counts = np.bincount(group.members.cell % 9, minlength=9)
    assert counts[[0, 1, 6, 7, 8]].sum() == 0
    assert (abs(counts[2:6] - 1000) < 4 * np.sqrt(750)).all()


def test_a_creature_without_a_way_out_stays():
    world = draw(">#.", "#..", "...", body=eater(Wander()), wrap=False).run(2)
    assert world.creatures[0].position == (0, 0)
    assert not world.populations["creature"].tally.count("wander", success=True)


def test_send_needs_no_region():
    world = ak.GridWorld((3, 3), seed=1, replicas=8000)
    members = world.populate(ak.Creature(), at=[(0, 0)]).members
    assert world.space.send(members).all() and (members.cell // 9 == members.replica).all()
    assert (abs(np.bincount(members.cell % 9)[1:] - 1000) < 4 * np.sqrt(875)).all()


def test_children_are_found_after_their_parent_has_died():
    world = garden.Garden(maturity=20, max_age=60).build(1).run(70)
    group, found = world.populations["creature"], 0
    for parent in range(40):
        expected = [one.id for one in group if parent in one.parents]
        assert group.children_of(parent).id.tolist() == expected
        found += len(expected)
    assert found and not any(one.id < 40 for one in group)
