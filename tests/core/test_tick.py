"""The list of stages, and what hooks can rely on while they run."""

import contextlib

import attrs
import numpy as np
import pytest
from helpers import ROOT

import alifekit as ak
from alifekit.core.engine import tick
from alifekit.core.engine.engine import engine_of
from alifekit.scenarios import foragers, garden

ENGINES_OWN = [
    "id",
    "birth",
    "parents",
    "offspring",
    "founder",
    "reward",
    "total_reward",
    "replica",
]


@pytest.mark.parametrize(
    "scenario", [garden.Garden(maturity=3, max_age=9), foragers.Foragers(brain="random")]
)
def test_a_stage_changes_only_those_of_the_engines_columns_that_it_declares(scenario):
    world, changed = scenario.build(1), set()
    (population,) = world.populations.values()
    groups = dict(zip(ENGINES_OWN, ENGINES_OWN, strict=True))
    groups |= {"cell": "place", "heading": "place", "action": "outputs"}

    def watched(stage, task):
        def run():
            before = {name: population.table[name].copy() for name in groups}
            task()
            for name, group in groups.items():
                if not np.array_equal(before[name], population.table[name]):
                    assert {group, "*"} & set(stage.writes.split()), (stage.name, name)
                    changed.add(group)

        return run

    for stage, tasks in tick.schedule(engine_of(world)).tasks.items():
        tasks[:] = [task._replace(run=watched(stage, task.run)) for task in tasks]
    world.run(30, engine="numpy")
    assert changed >= {"place", "outputs", "reward"}


def test_the_architecture_names_every_stage_in_order():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    rest = page[page.index("## One tick") :]
    for stage in tick.TICK:
        assert f"`{stage.name}`" in rest, stage.name
        rest = rest[rest.index(f"`{stage.name}`") :]


def test_no_population_senses_what_another_has_chosen_in_the_same_tick():
    seen = []

    @attrs.frozen
    class Spy(ak.Sense):
        def labels(self, kinds):
            return ["nothing"]

        def sense(self, creatures):
            seen.extend(self.world.populations["first"].members.action.tolist())
            return np.zeros((1, len(creatures)))

    world = ak.GridWorld((4, 4), seed=1)
    world.populate(garden.Grazer(), count=1, name="first")
    world.populate(garden.Grazer().with_parts(Spy()), count=1, name="second")
    world.step()
    assert seen == [-1]


@pytest.mark.parametrize("single", [False, True])
def test_a_hook_keeps_its_own_traits_whatever_it_calls(single):
    found = []

    def died(self, creatures):
        for one in world.creatures[:1]:
            one.brain.export()
            one.brain.load(one.brain.export())
        self.world.populations["mourner"].sense()
        found.append((np.ravel(self.grief).tolist(), np.ravel(creatures.id).tolist()))

    @attrs.frozen
    class Mourner(garden.Grazer):
        grief: float = ak.trait(0.0)

    Mourner.died = ak.each(died) if single else died
    genomes = [garden.genome().with_genes(ak.TraitGene("mourner.grief", n)) for n in range(4)]
    world = ak.GridWorld((5, 5), seed=1)
    population = world.populate(Mourner(), count=4, genome=genomes, name="mourner")
    population.members[[1, 3]].kill()
    assert found == ([([1], [1]), ([3], [3])] if single else [([1, 3], [1, 3])])
    assert population.plugin.grief.tolist() == population.members.id.tolist()


def test_a_refused_change_puts_the_old_plugins_and_table_back():
    world = garden.Garden().build(1).run(5)
    population, before = world.populations["creature"], world.fingerprint()
    plugins, table = (population.brain, population.learners), population.table
    with pytest.raises(ak.SetupError, match="Mating needs a drive"):
        world.set({"creature.q.rate": 0.5, "creature.life.drive": "nothing"})
    assert population.table is table and plugins == (population.brain, population.learners)
    assert world.fingerprint() == before
    assert world.run(5).fingerprint() == garden.Garden().build(1).run(10).fingerprint()


def test_a_gene_can_set_a_drives_limit():
    @attrs.frozen
    class Fat(ak.Drive):
        high: float = ak.trait(1.0)

        def drift(self, level):
            return level + 10

    genomes = [garden.genome().with_genes(ak.TraitGene("fat.high", n)) for n in (2, 3)]
    world = ak.GridWorld((5, 5), seed=1)
    population = world.populate(garden.Grazer().with_parts(Fat()), count=2, genome=genomes)
    world.step()
    assert population.members.fat.tolist() == [2, 3]


def test_each_gives_a_part_of_a_batch_its_own_traits():
    @attrs.frozen
    class Vain(garden.Grazer):
        pride: float = ak.trait(0.0)

        @ak.each
        def proud(self, creature):
            return self.pride

    genomes = [garden.genome().with_genes(ak.TraitGene("vain.pride", n)) for n in range(4)]
    population = ak.GridWorld((5, 5), seed=1).populate(Vain(), count=4, genome=genomes, name="vain")
    assert population.plugin.proud(population.members[2:]).tolist() == [2, 3]


@pytest.mark.parametrize("raises", [False, True])
def test_a_kill_by_a_new_process_is_carried_out_or_marks_the_world(raises):
    class Cull(ak.Process):
        def born(self, replicas):
            self.world.populations["creature"].members[:2].kill()
            assert not raises

        def run(self, world):
            pass

    world = garden.Garden(creatures=4).build(1)
    with pytest.raises(AssertionError) if raises else contextlib.nullcontext():
        world.add_process(Cull())
    assert (bool(world.failure), len(world.creatures)) == ((True, 4) if raises else (False, 2))


def test_what_changes_nothing_leaves_batches_valid_and_a_schedule_of_0_is_refused():
    @attrs.frozen
    class Idle(ak.Process):
        every: int = 1
        runs = ak.Column(0)

        def run(self, world):
            replicas = self.replicas
            world.set({"idle.every": 1})
            world.populations["creature"].members[:0].kill()
            world.layout_for(garden.Grazer(), name="other")
            replicas.runs += 1

    world = garden.Garden().build(1)
    world.add_process(Idle())
    assert world.run(2).process("idle").runs.tolist() == [2]
    with pytest.raises(ak.SetupError, match=r"idle\.every must be"):
        world.set({"idle.every": 0})


@pytest.mark.parametrize("crowds", [False, True])
def test_when_four_of_twelve_die_in_one_tick_every_survivor_acts_exactly_once(crowds):
    @attrs.frozen
    class Stamp(ak.Action):
        aim = ak.Underfoot()
        stamps = ak.Column(0)

        def perform(self, event):
            event.actors.stamps += 1
            event.actors[event.actors.id == 5].kill("trampled")

    world = ak.GridWorld((6, 6), crowds=crowds, seed=1)
    body = ak.Creature(drives=ak.Need("food", fatal="starvation"), actions=Stamp())
    group = world.populate(body, count=12, brain=ak.RandomBrain())
    group.members[[0, 1, 11]].food = 0.5
    for now in (1, 2):
        assert {one.id: one.stamps for one in world.run(1).creatures} == dict.fromkeys(
            (2, 3, 4, 6, 7, 8, 9, 10), now
        )
    assert {k: n.item() for k, n in group.tally.deaths_by_cause.items()} == {
        "trampled": 1,
        "starvation": 3,
    }
