"""The list of stages, and what hooks can rely on while they run."""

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
        tasks[:] = [(kind, watched(stage, task)) for kind, task in tasks]
    world.run(30)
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
