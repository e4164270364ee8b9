"""Registering plugins, their hooks and columns, and handles on individuals."""

import attrs
import numpy as np
import pytest
from helpers import check_grid, draw, everyone

import alifekit as ak
from alifekit.scenarios import garden


def test_registering_again_replaces_and_any_other_duplicate_raises():
    def cell():
        @ak.register("thistle")
        @attrs.frozen
        class Thistle(ak.ObjectType):
            pass

        return Thistle

    first, second = cell(), cell()
    assert ak.lookup("thistle") is second is not first
    with pytest.raises(ak.SetupError, match=r"Other.*Thistle has that name"):
        ak.register("thistle")(type("Other", (ak.ObjectType,), {}))
    with pytest.raises(ak.UnknownNameError, match="Did you mean 'garden'"):
        ak.lookup("gardn", ak.Scenario)
    with pytest.raises(ak.SetupError, match="not a plugin"):
        ak.register("int")(int)
    with pytest.raises(ak.SetupError, match=r'register\("thistle"\)'):
        ak.register(first)


@pytest.mark.parametrize(
    "interface", [ak.World, ak.Genome, ak.Brain, ak.Learner, ak.Lobe, ak.Gene, ak.Scenario]
)
def test_interfaces_say_what_is_missing(interface):
    with pytest.raises(TypeError, match="abstract"):
        interface()


def test_a_hook_for_no_action_is_an_error_with_the_nearest_name():
    @attrs.frozen
    class Berry(ak.ObjectType):
        def on_eaten(self, event):
            pass

    world = draw(">b.", "...", "...", things={"b": Berry()})
    with pytest.raises(ak.UnknownNameError, match=r"Berry.on_eaten.*Did you mean 'on_eat'"):
        world.step()


def test_a_new_action_reaches_its_hook_and_gets_a_neuron():
    @attrs.frozen
    class Drum(ak.ObjectType):
        def on_kick(self, event):
            event.actors.stimulation += 3

    body = garden.Grazer().with_parts(ak.Interact("kick"))
    world = draw(">d.", "...", "...", things={"d": Drum()}, body=body)
    everyone(world, "kick")
    assert world.creature(0).reward == 3
    assert "kick" in world.creature(0).brain.activations["STM"]


def test_object_hooks_and_columns_reset_at_respawn():
    log = []

    @attrs.frozen
    class Fruit(ak.ObjectType):
        ripeness = ak.Column(default=1.0)

        def born(self, fruits):
            log.append(("born", fruits.ripeness.tolist()))

        def update(self, fruits):
            fruits.ripeness += 1

        def on_eat(self, event):
            event.targets.respawn()
            event.targets.respawn()
            event.actors.satiation += event.targets.ripeness

        def died(self, fruits):
            log.append(("died", fruits.ripeness.tolist()))

    world = draw(">f.", "...", "..f", things={"f": Fruit()})
    everyone(world, "play")
    everyone(world, "eat")
    assert world.creature(0).reward == 3
    assert log == [("born", [1, 1]), ("died", [3]), ("born", [1])]
    assert sorted(world.objects["fruit"].members.ripeness) == [1, 3]
    check_grid(world)


def test_clashing_columns_name_both_plugins():
    @attrs.frozen
    class Sore(garden.Grazer):
        scars = ak.Column()

    @attrs.frozen
    class Scratch(ak.Eat):
        scars = ak.Column()

    with pytest.raises(ak.SetupError, match=r"Scratch declares.*'scars'.*Sore"):
        draw(">..", "...", "...", body=Sore().with_parts(Scratch()))


def test_one_plugin_serves_two_worlds_with_their_own_streams():
    @attrs.frozen
    class Die(ak.ObjectType):
        roll = ak.Column()

        def update(self, dice):
            dice.roll = self.rng.random(len(dice))

    things = {"d": Die()}
    worlds = [draw(">d.", "...", "...", things=things, seed=seed) for seed in (1, 1, 2)]
    rolls = [world.run(2).objects["die"].members.roll[0] for world in worlds]
    assert rolls[0] == rolls[1] != rolls[2]
    with pytest.raises(ak.StateError, match="not in a world"):
        things["d"].rng.random()


def test_handles_follow_ids_while_rows_move():
    world = garden.Garden(creatures=12).build(1)
    creatures = world.creatures
    for creature in creatures:
        creature.stimulation = 100 + creature.id
    for doomed in (0, 5, 11):
        creatures[doomed].satiation = 0.5
    everyone(world, "left")
    creatures[2].kill("lightning")
    for creature in creatures:
        assert creature.alive == (creature.id not in (0, 2, 5, 11))
        assert not creature.alive or (creature.stimulation, creature.age) == (99.5 + creature.id, 1)
    for question in ("age", "brain", "position"):
        with pytest.raises(ak.DeadError, match="Creature 5 is dead"):
            getattr(creatures[5], question)
    with pytest.raises(ak.ColumnError, match="Did you mean 'age'"):
        creatures[1].agee = 3
    check_grid(world)


def test_observers_get_causes_scores_and_brains():
    class Registrar(ak.Observer):
        def __init__(self):
            self.births, self.deaths, self.ticks = [], [], 0

        def born(self, creatures):
            self.births += [(c.id, c.parents) for c in creatures.individuals()]

        def died(self, creatures):
            for c in creatures.individuals():
                self.deaths.append((c.id, c.cause, c.total_reward, len(c.brain.synapses())))

        def ticked(self, world):
            self.ticks += 1

    world, registrar = draw(">#.", "...", "...", body=garden.Grazer(life=ak.Replace())), Registrar()
    world.observe(registrar)
    world.creature(0).satiation = 1
    everyone(world, "eat")
    everyone(world, "eat")
    assert registrar.deaths == [(0, "starvation", pytest.approx(-60), 45)]
    assert (registrar.births, registrar.ticks) == ([(1, ())], 2)


def test_a_learner_gets_the_whole_step_the_fatal_one_included():
    log = []

    @attrs.frozen
    class Scribe(ak.Learner):
        def learn(self, step):
            rocks = [inputs["Vision"][3].item() for inputs in (step.inputs, step.next_inputs)]
            values = step.action, step.success, step.reward, step.terminal
            log.append((*rocks, *(value.item() for value in values)))

    world = draw("^#.", "...", "...", learners=[Scribe()])
    world.creature(0).satiation = 1
    everyone(world, "right")
    everyone(world, "forward")
    assert log == [(0, 1, 2, True, 0, False), (1, 1, 0, False, -1, True)]


def test_a_number_head_is_clipped_and_reaches_its_action():
    @attrs.frozen
    class Sing(ak.Action):
        aim = ak.Ahead()
        blind = True

        def heads(self):
            return [ak.Number("Pitch", 0, 2)]

        def works_on(self, target):
            return True

        def perform(self, event):
            event.actors.stimulation -= event.actors.pitch

    brain = ak.ScriptedBrain([ak.Reflex({"Action": "sing", "Pitch": 5})])
    world = draw(">..", "...", "...", body=garden.Grazer().with_parts(Sing()), brain=brain)
    assert world.run(1).creature(0).reward == -2


@pytest.mark.parametrize("output", [{}, {"Action": [5]}, {"Action": [0.5]}, {"Action": [0, 0]}])
def test_a_bad_brain_output_is_refused(output):
    @attrs.frozen
    class Broken(ak.Brain):
        def think(self, creatures, inputs):
            return {name: np.array(value) for name, value in output.items()}

    with pytest.raises(ak.BatchError, match=r"'Action', Broken.think must return"):
        draw(">..", "...", "...", brain=Broken()).step()


def test_a_subclass_changes_a_default_with_or_without_an_annotation():
    @attrs.frozen
    class Clover(garden.Grass):
        food = 60.0
        regrowth: int = 5

    class Undecorated(garden.Grass):
        food = 60.0

    assert (Clover().food, Clover().regrowth) == (60, 5)
    with pytest.raises(ak.SetupError, match="regrowth must be"):
        Clover(regrowth=-1)
    with pytest.raises(ak.SetupError, match=r"needs @attrs\.frozen"):
        draw(">..", "...", "...", things={"u": Undecorated()})


def test_the_last_word_on_a_leaving_object_stands():
    @attrs.frozen
    class Twig(ak.ObjectType):
        def on_eat(self, event):
            event.targets.respawn()
            event.targets[event.actors.id == 0].remove()

    world = draw(">t.", ">t.", "...", things={"t": Twig()})
    everyone(world, "eat")
    assert len(world.objects["twig"]) == 1
    check_grid(world.run(3))


def test_columns_that_grow_with_the_kinds_start_as_at_a_birth():
    @attrs.frozen
    class Curious(garden.Grazer):
        def columns(self, layout):
            return {"interest": ak.Column(shape=[layout.kinds])}

        def born(self, creatures):
            creatures.interest = 1

    world = draw(">..", "...", "...", body=Curious(), things={})
    world.declare(garden.Rock())
    assert world.creature(0).interest.tolist() == [1, 1, 1]


def test_a_refused_kind_or_script_leaves_the_world_usable():
    mirror = ak.LobeGene("M", size=2), ak.ConnectionGene("Vision", "M", pattern="one-to-one")
    world = draw(">..", "...", "...", things={}, genome=garden.genome().with_genes(*mirror))
    with pytest.raises(ak.SetupError, match="one-to-one"):
        world.declare(garden.Rock())
    assert world.run(2).kinds == ("dirt", "creature")

    world = draw(
        ">..",
        "...",
        "...",
        things={},
        brain=ak.ScriptedBrain([ak.Reflex("eat", "Vision.rock > 0")]),
    )
    with pytest.raises(ak.UnknownNameError, match="no Vision input 'rock'"):
        world.step()
    world.declare(garden.Rock())
    assert world.run(2).tick == 2


@attrs.frozen
class Ghost(garden.Grazer):
    solid = False


@attrs.frozen
class Deaf(ak.Need):
    def on_eat(self, event):
        pass


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (Ghost(), "must be solid"),
        (garden.Grazer().with_parts(ak.Need("cell")), "name is in use"),
        (garden.Grazer().with_parts(Deaf("thirst")), "would never run"),
    ],
)
def test_a_body_that_cannot_work_is_refused(body, message):
    with pytest.raises(ak.SetupError, match=message):
        draw(">..", "...", "...", body=body).step()


def test_a_fatal_drive_that_is_nan_raises():
    world = draw(">..", "...", "...", brain=ak.RandomBrain())
    world.creature(0).satiation = float("nan")
    with pytest.raises(ak.NonFiniteError, match="satiation is NaN"):
        world.step()
