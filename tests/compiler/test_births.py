"""Births and deaths as machine code: the same bits as NumPy's, and little or no Python."""

import attrs
import numpy as np
import pytest
from engines import agree, agree_in_three_ways, tasks
from helpers import check_grid
from heredity import Plant, Stature, meadow

import alifekit as ak
from alifekit.core.engine import engine_of
from alifekit.genetics.strands import breeding
from alifekit.scenarios import garden, habitats

SIZE = ak.TraitGene("size", (0, 1), mutation_rate=0.3)
POLYGENES = ak.Polygenes("size", 37, mutation_rate=0.05, dominance_ratio=0.5, noise=0.2)
WIRED = garden.genome().with_genes(ak.Markers(70, mutation_rate=0.01), Stature(mutation_rate=0.2))
GENOMES = {
    "a trait": ak.StrandGenome([SIZE], dominance_mutation=0.3),
    "haploid": ak.StrandGenome([SIZE, ak.Markers(40), ak.TraitGene("leaves", (1, 6))], 1),
    "one-point": ak.StrandGenome([SIZE, ak.Markers(40), Stature()], crossover="one-point"),
    "splice": ak.StrandGenome(
        [POLYGENES, Stature(), ak.TraitGene("leaves", 2)], crossover="splice"
    ),
    "polygenes": ak.StrandGenome([POLYGENES]),
    "placed": ak.StrandGenome([ak.Markers(70, mutation_rate=0.02), POLYGENES])
    .placed("size", chromosome=2, position=np.linspace(2, 0, 37))
    .placed(*(f"marker.{n}" for n in range(5, 60)), chromosome=2, position=np.linspace(0, 2, 55)),
    "options": ak.StrandGenome([ak.ChoiceGene(x, mutation_rate=0) for x in ("habit", "thorny")]),
    "strains": [
        ak.StrandGenome([SIZE, Stature(2.0)]),
        ak.StrandGenome([ak.TraitGene("leaves", 5), SIZE, ak.Markers(9)]),
    ],
}


def python_runs(world):
    """How often Python has done each step of births and deaths, which is none if it is left out."""
    linked = engine_of(world).pace.program.tasks
    return {x.task.subject: x.runs for x in linked if x.task.needs and x.runs > 8}


@pytest.mark.parametrize("name", GENOMES)
def test_generations_of_any_strands_need_no_python(name, unchecked):
    life = ak.WrightFisher(cloning=0.2, selfing=0.2)
    world = agree_in_three_ways(lambda: meadow(GENOMES[name], life=life, replicas=2), 40)
    assert world.populations["plant"].tally.births.tolist() == [54 * 40] * 2
    assert python_runs(world) == {}
    check_grid(world)


@pytest.mark.parametrize("genome", [*GENOMES.values(), [WIRED, garden.genome(stm=False)]])
def test_packed_genomes_have_the_children_that_they_would_have_as_objects(genome, monkeypatch):
    def run():
        if isinstance(genome, list) and genome[0] is WIRED:
            return garden.Garden(maturity=20).build(1, genomes=genome).run(120).fingerprint()
        return meadow(genome, life=ak.WrightFisher(cloning=0.3)).run(6).fingerprint()

    packed = run()
    monkeypatch.setattr(ak.StrandGenome, "store", lambda *_: breeding.StrandObjects(False))
    assert run() == packed


@pytest.mark.parametrize("replaced", [1, 25])
def test_part_of_a_population_is_replaced_by_fitness(replaced, unchecked):
    life = ak.WrightFisher(replaced, by="reach")
    world = agree(lambda: meadow((ak.TraitGene("leaves", (1, 6)),), life=life, replicas=3), 40)
    assert world.populations["plant"].tally.births.tolist() == [54 * replaced] * 3
    assert python_runs(world) == {}


def test_a_users_gene_costs_python_only_when_it_mutates(unchecked):
    world = agree(lambda: meadow((Stature(mutation_rate=0.003),)), 150)
    assert len({*world.populations["plant"].members.height}) > 1
    assert [*python_runs(world)] == ["mutate plant.genome"]
    assert python_runs(world)["mutate plant.genome"] < 70


def test_a_gene_that_does_more_than_set_columns_is_expressed_in_python():
    seen = []

    @attrs.frozen
    class Telling(ak.Gene):
        def express(self, newborn):
            seen.append(len(newborn))

    @attrs.frozen
    class Noisy(ak.Gene):
        level = ak.Column(0.0)

        def express(self, newborn):
            newborn.level = newborn.rng.random(len(newborn))

    for gene in (Noisy(), Telling()):
        world = meadow((gene,)).run(12, engine="compiled")
        assert [*python_runs(world)] == ["express plant.genome"]
    assert seen == [40] * 13


def test_the_stillborn_are_made_up_for(unchecked):
    def make():
        return meadow((ak.Disorders(12, 0.2, lethality=0.5),), side=12)

    world = agree(make, 30, falling_back=["cull"])
    plants = world.populations["plant"]
    assert plants.tally.deaths_by_cause[ak.NON_VIABLE] > 20 and 30 < len(plants) <= 40


@pytest.mark.parametrize(
    "scenario",
    [
        garden.Garden(maturity=50, max_age=150, birth_cost=10, replicas=2),
        garden.Garden(maturity=50, max_age=150, birth_cost=10, ploidy=1, crossover="splice"),
        garden.Garden(grass=0.01, births="replace", learner="none", creatures=100),
        habitats.Habitats(sexes=True, replicas=2),
    ],
)
def test_the_gardens_mate_and_die_without_python(scenario, unchecked):
    world = agree_in_three_ways(lambda: scenario.build(1), 600)
    assert min((tally := world.populations["creature"].tally).births.sum(), tally.deaths.sum()) > 30
    assert python_runs(world) == {}
    assert sum(task.python for task in tasks(world, "breed")) < 12


@attrs.frozen
class Budding(ak.LifeCycle):
    hook: str
    vigour = ak.Column(0.0, tallied=True)
    line = ak.Column(0, shape=2)

    def update(self, creatures):
        if self.hook == "update":
            self.bud(creatures)

    def cull(self, creatures):
        creatures[creatures.age > 7].kill("age")

    def breed(self, creatures):
        if self.hook == "breed":
            self.bud(creatures)

    def bud(self, creatures):
        parents = creatures[self.rng.random(len(creatures)) < 0.2]
        born = self.population.give_birth(parents, vigour=parents.vigour + 1)
        parents[born].vigour -= 0.5

    def bequeath(self, firsts, seconds):
        return {"line": np.stack([firsts.id, firsts.line[1] + 1])}

    def died(self, creatures):
        creatures.vigour *= creatures.cause == "age"


GROWING = "settle allot", "births allot"  # Python makes room for a population that keeps growing.
WORLDS = [
    lambda: ak.GridWorld((12, 12), seed=1, replicas=2),
    lambda: ak.GridWorld((12, 12), seed=1, crowds=True),
    lambda: ak.PlaneWorld((12, 12), seed=1),
]


def idlers(world, life, count=30, **options):
    actions = (
        (ak.Swim(ak.Within("plant")),) if isinstance(world, ak.PlaneWorld) else (ak.Forward(),)
    )
    body = Plant(life=life, actions=actions, drives=[ak.Need("satiation", fall=0)])
    genome = ak.StrandGenome([SIZE])
    world.populate(
        body, count=count, genome=genome, brain=ak.RandomBrain(), name="plant", **options
    )
    world.populations["plant"].keep_pedigree()
    return world


@pytest.mark.parametrize("hook", ["update", "breed"])
@pytest.mark.parametrize("make", WORLDS)
def test_a_users_life_cycle_compiles_with_its_hooks(make, hook, unchecked):
    world = agree_in_three_ways(lambda: idlers(make(), Budding(hook)), 18, falling_back=GROWING)
    members = world.populations["plant"].members
    assert (members.line[0] == members.parents[0]).all() and (
        members.line[1] == members.generation
    ).all()
    assert not [task for task in tasks(world) if task.reason]
    assert max(task.python for task in tasks(world, hook)) < 10


@pytest.mark.parametrize("options", [{}, {"sexes": True, "cloning": 0.01}, {"selfing": 0.02}])
@pytest.mark.parametrize("make", WORLDS)
def test_mates_are_found_alike_in_any_space(make, options, unchecked):
    life = ak.Mating(30, 10, threshold=110, cost=14, **options)
    world = agree_in_three_ways(lambda: idlers(make(), life, 14), 25)
    assert world.populations["plant"].tally.births.min() > 4
    assert not [task for task in tasks(world, "breed") if task.reason]


def test_a_compiled_run_stops_in_the_tick_in_which_the_last_one_dies(unchecked):
    worlds = [
        meadow((SIZE,), life=ak.OldAge(333)).run(5000, engine=x) for x in ("numpy", "compiled")
    ]
    assert [world.tick for world in worlds] == [333, 333]


def test_buffered_observers_hear_all_that_the_others_do_without_python(unchecked):
    class Diary(ak.Observer):
        def __init__(self):
            self.births, self.deaths, self.calls = [], [], 0

        def born(self, c):
            self.births += zip(c.id.tolist(), self.time_of(c).tolist(), strict=True)

        def died(self, c):
            self.calls += 1
            self.deaths += zip(
                c.id.tolist(), self.time_of(c).tolist(), c.cause, c.genome, strict=True
            )

    class Patient(Diary):
        buffered = True

    def run(diary):
        world = meadow((SIZE,), life=ak.WrightFisher(3))
        world.observe(diary)
        return world.run(400, engine="compiled")

    run(prompt := Diary())
    world = run(patient := Patient())
    assert (patient.births, patient.deaths) == (prompt.births, prompt.deaths)
    assert len(prompt.deaths) == 1200 and patient.calls < 40 < prompt.calls
    assert max(python_runs(world).values(), default=0) < 25


def test_a_result_folder_is_the_same_from_either_engine(tmp_path):
    for engine in ("numpy", "compiled"):
        world = ak.GridWorld((12, 12), seed=1)
        for name, life in (("one", ak.WrightFisher(2)), ("other", ak.WrightFisher(1))):
            genome = ak.StrandGenome([SIZE])
            world.populate(
                Plant(life=life), count=9, genome=genome, brain=ak.RandomBrain(), name=name
            )
        with ak.lab.Recorder(world, tmp_path / engine, lineage=True, keep=["size", "genome"]):
            world.run(130, engine=engine)
    for name in ("lives.csv", "lineage.csv"):
        texts = [(tmp_path / engine / name).read_text() for engine in ("numpy", "compiled")]
        assert texts[0] == texts[1] and texts[0].count("replaced") == 390


def test_strains_with_their_genes_in_other_orders_draw_ties_alike(unchecked):
    genes = [ak.ChoiceGene("habit"), ak.ChoiceGene("thorny")]
    strains = [ak.StrandGenome(order) for order in (genes, genes[::-1])]
    strains = [one.placed("habit", "thorny", chromosome=2, position=[0, 0.5]) for one in strains]
    agree(lambda: meadow(strains), 30, falling_back=["births mutate"])
