"""Species, coevolution, repeated trials, counted births, and outside optimisers."""

import copy
import csv
import multiprocessing
import pickle

import attrs
import numpy as np
import pytest

import alifekit as ak
from alifekit.cli import main
from alifekit.evolution.speciation import Taxonomy
from alifekit.scenarios import garden
from alifekit.scenarios.arena import Arena
from alifekit.scenarios.bacteria import Bacteria
from alifekit.scenarios.garden import Garden, Grazer, genome


@attrs.frozen(slots=False)
class Number(ak.Genome):
    value: float

    @classmethod
    def design(cls, founders, brain):
        return ak.RandomBrain()

    @classmethod
    def body_columns(cls, founders):
        return {"value": ak.Column(0.0)}

    def express(self, genomes, newborn):
        newborn.value = [one.value for one in genomes]

    @classmethod
    def recombine(cls, firsts, seconds, rng):
        return list(firsts)

    @classmethod
    def mutated(cls, genomes, rng):
        return [cls(one.value + rng.normal(0, 0.1)) for one in genomes]

    def distance(self, other):
        return abs(self.value - other.value)


@attrs.frozen
class Lucky(ak.Creature):
    actions = (ak.Turn("wait", 0),)
    luck = ak.Column(0.0)

    def born(self, creatures):
        creatures.luck = self.rng.normal(size=len(creatures))


@attrs.frozen
class Numbers(ak.Scenario):
    names: tuple = ("a",)
    replicas: int = 1

    def make(self, seed):
        world = ak.GridWorld((12, 12), seed=seed, replicas=self.replicas)
        for name in self.names:
            world.populate(Lucky(), count=1, genome=Number(0.0), name=name)
        return world


PAIR = Numbers(("a", "b"))


@pytest.fixture(autouse=True)
def registered(clean_registry):
    ak.register("test-number-genome")(Number)
    ak.register("test-lucky")(Lucky)
    ak.register("test-numbers")(Numbers)


def plan(values, fitness, speciation=ak.Speciation(threshold=1.0), rounds=1):  # noqa: B008
    rng, taxonomy, fitness = np.random.default_rng(1), Taxonomy(), np.array(fitness, float)
    for _ in range(rounds):
        taxonomy = speciation.classify(taxonomy, [*map(Number, values)], fitness, rng)
    kept, pairs = speciation.parents(
        taxonomy, fitness, np.zeros(0, int), ak.Tournament(), True, rng
    )
    return kept, pairs, np.array(values)[[*kept, *pairs[0]]].tolist()


def test_a_species_has_children_by_its_mean_fitness_and_not_by_its_size():
    fitness = [0, *[1] * 88, 2, *[3] * 9, 0]
    kept, pairs, parents = plan([0] * 90 + [10] * 9 + [20], fitness)
    assert [parents.count(value) for value in (0, 10, 20)] == [25, 75, 0]
    assert kept[0] == 89 and kept[1] in range(90, 99) and len(kept) == 2
    firsts, seconds = pairs[:, pairs[1] >= 0]
    assert 60 < len(firsts) < 88 and ((firsts < 90) == (seconds < 90)).all()
    assert (np.take(fitness, firsts) >= np.take(fitness, seconds)).all()


def test_stagnant_species_die_out_but_for_the_best_two():
    values, fitness = np.repeat([0, 10, 20, 30], 5), np.repeat([0, 5, 6, 7], 5)
    assert {*plan(values, fitness, rounds=15)[2]} == {10, 20, 30}
    assert {*plan(values, fitness, rounds=16)[2]} == {20, 30}


def test_species_keep_a_second_peak_that_plain_selection_loses():
    def peaks(creatures):
        return np.maximum(2 - abs(creatures.value), 1.5 - abs(creatures.value - 9))

    def on_the_lower(speciation):
        options = {"genomes": [Number(0.0), Number(9.0)], "fitness": peaks, "shared": True}
        run = ak.evolve(Numbers(), 12, seed=1, size=40, ticks=1, speciation=speciation, **options)
        return sum(one.value > 5 for one in run.genomes)

    assert on_the_lower(False) == 0 and on_the_lower(ak.Speciation(threshold=3.0)) > 5


def test_a_count_of_species_is_kept_on_any_scale():
    for scale in (1e-3, 1e3):
        genomes = [Number(scale * (10 * (n % 4) + n / 100)) for n in range(40)]
        assert ak.Speciation(count=4).group(genomes).tolist() == [0, 1, 2, 3] * 10
    options = {"size": 60, "ticks": 1, "shared": True, "fitness": "luck"}
    run = ak.evolve(Numbers(), 25, seed=1, speciation=ak.Speciation(count=6), **options)
    assert 4 <= len(run.species) <= 12


def test_built_in_genomes_have_distances_or_say_that_they_have_none():
    bits = ak.DirectGenome("011 000 000"), ak.DirectGenome("0100 0000 0000 1000")
    assert bits[0].distance(bits[1]) == 2
    plain = ak.StrandGenome([ak.SynapseGene("A.a", "B.b", 0, 1), ak.Markers(4, alleles="0000")])
    other = plain.with_genes(
        ak.SynapseGene("A.a", "B.b", 2, 3), ak.Markers(4, alleles="0110"), strand=0
    )
    assert plain.distance(other) == (1 + 0.25) / 2 and genome().distance(genome()) == 0
    assert ak.evolve(Bacteria(bacteria=8), 2, seed=1, ticks=2, speciation=True).species
    with pytest.raises(ak.SetupError, match="ProgramGenome has no distance"):
        ak.Evolution(Arena(brain="program"), size=4, speciation=True)


def test_species_and_innovations_resume_exactly(tmp_path):
    scenario = Bacteria().with_brain(ak.NeatBrain(rules=ak.NeatRules(add_neuron=0.5)))
    run = ak.evolve(scenario, 4, seed=1, ticks=3, elite=1)
    run.save(tmp_path / "e.alife")
    twin = ak.load(tmp_path / "e.alife").run(3)
    assert twin.summary() | {"seconds": 0} == run.run(3).summary() | {"seconds": 0}
    species = [[(x.number, x.record, x.stagnant) for x in one.species] for one in (run, twin)]
    assert species[0] == species[1] and len(run.species) > 2


@pytest.mark.parametrize("shared", [False, True])
def test_trials_average_luck_away(shared):
    class Single(ak.Scenario):
        def make(self, seed):
            return Numbers().make(seed)

    for scenario in (Numbers(), Single())[: 1 + shared]:
        options = {"size": 100, "ticks": 1, "trials": 16, "shared": shared, "fitness": "luck"}
        run = ak.evolve(scenario, 1, seed=1, **options)
        assert run.fitness.std() == pytest.approx(1 / 4, rel=0.2)
        assert run.summary()["creature_steps"] == 1600


@pytest.mark.parametrize("shared", [False, True])
def test_each_population_has_its_own_fitness_and_settings(shared, tmp_path):
    fitness = {"a": "value", "b": lambda creatures: -creatures.value}
    options = {"size": {"a": 12, "b": 5}, "speciation": {"a": True}, "trials": 2, "shared": shared}
    run = ak.evolve(PAIR, 6, seed=1, population="a+b", fitness=fitness, ticks=1, **options)
    assert run.best["a"].value > 0.2 and run.best["b"].value < -0.2
    assert run.fitness["b"] == pytest.approx([-one.value for one in run.genomes["b"]])
    assert run.species["a"] and not run.species["b"]
    assert [one.genome for one in run.showcase().creatures] == [*run.best.values()]
    run.save(tmp_path / "e.alife")
    twin = ak.load(tmp_path / "e.alife", fitness=fitness)
    assert twin.run(2).summary()["fingerprint"] == run.run(2).summary()["fingerprint"]


def test_opponents_are_matched_at_random():
    genomes = {name: [Number(float(n)) for n in range(6)] for name in "ab"}
    run = ak.evolve(
        PAIR, 1, seed=1, population=["a", "b"], genomes=genomes, size=6, trials=80, ticks=1
    )
    sides = [group.members for group in run.world.populations.values()]
    pairs = zip(*(side.value[side.replica.argsort()] for side in sides), strict=True)
    assert len({*pairs}) == 36


def test_the_command_coevolves_and_resumes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    words = "evolve arena --set brain=neat+program --population neat+program --seed 1 --ticks 3"
    words += " --size 4 --size program=3 --fitness neat=age --lineage --generations"
    assert main(f"{words} 3 --out whole".split()) == main(f"{words} 2 --out parts".split()) == 0
    assert main("resume parts/checkpoint.alife --until 3 --out parts".split()) == 0
    assert "neat mean  neat best  program mean" in capsys.readouterr().out
    for name in ("fitness.csv", "lineage.csv", "best-genome-neat.json", "best-genome-program.json"):
        assert (tmp_path / "whole" / name).read_text() == (tmp_path / "parts" / name).read_text()
    rows = [*csv.DictReader((tmp_path / "whole/lineage.csv").read_text().splitlines())]
    assert [row["population"] for row in rows] == (["neat"] * 4 + ["program"] * 3) * 3
    for row in rows[7:]:
        for parent in map(int, row["ancestor_list"].strip("[]").split(",")):
            assert rows[parent]["population"] == row["population"]
            assert int(rows[parent]["generation"]) == int(row["generation"]) - 1
    assert main("run garden --ticks 1 --out whole --overwrite".split()) == 0
    assert not [*(tmp_path / "whole").glob("best*")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "several joined by +"),
        ({"population": "a+a"}, "each that evolves once"),
        ({"population": "a+b", "ticks": {"a": 3}}, "the same for all"),
        ({"population": "a", "size": {"b": 3}}, "no evolving population 'b'"),
        ({"population": "a", "fitness": "offspring"}, "no a ever gives birth"),
        ({"population": "a", "fitness": "offspring", "births": False}, "nobody has offspring"),
    ],
)
def test_settings_that_cannot_work_are_refused(options, message):
    with pytest.raises(ak.AlifeError, match=message):
        ak.Evolution(PAIR, **options)


def test_an_arenas_trial_counts_children_who_are_paid_for_and_not_born():
    divider = ak.ClassifierGenome("IF Self.health > 0 THEN divide")
    eater = ak.ClassifierGenome("IF Self.health > 0 THEN eat")
    run = ak.evolve(Arena(brain="classifier"), 1, seed=1, genomes=[divider, eater], size=2, ticks=9)
    assert run.fitness.tolist() == [1, 0] and len(run.world.creatures) == 2
    assert run.world.creatures[0].health == 50


def test_mates_are_counted_in_a_shared_garden_and_refused_alone():
    scenario = Garden(size=6, maturity=1, birth_cost=0, creatures=10)
    run = ak.evolve(scenario, 1, seed=1, size=10, ticks=5, shared=True, fitness="offspring")
    assert run.fitness.sum() > 0 == run.fitness.sum() % 2 and len(run.world.creatures) == 10
    with pytest.raises(ak.SetupError, match="finds no mate"):
        ak.Evolution(scenario, size=4, fitness="offspring")


def test_each_vector_is_scored_as_the_net_that_its_names_describe(tmp_path):
    scenario, measures = Bacteria(size=20), ["speed", "pieces_each", lambda c: c.turn]
    objective = ak.Objective(scenario, measures=measures, ticks=40, trials=3, seed=1)
    vectors = np.zeros((3, objective.size))
    vectors[:, objective.names.index("Bias.0->Speed.speed")] = 0, 0.5, 1
    vectors[:, objective.names.index("Bias.0->Turn.turn")] = 0, 0.125, 0
    fitness, found = objective(vectors, seed=5)
    assert found.T.tolist() == [[0, 0.5, 1], fitness.tolist(), [0, 0.125, 0]]
    assert fitness[0] < fitness[2] == objective(vectors, seed=5).fitness[2]
    assert objective(vectors).fitness.tolist() != objective(vectors).fitness.tolist()
    objective.brain(vectors[1]).save(tmp_path / "b.json")
    world = scenario.with_brain(ak.load_brain(tmp_path / "b.json")).build(1).run(1)
    assert {(one.speed, one.turn) for one in world.creatures} == {(0.5, 0.125)}
    for wrong in (vectors[0], vectors[:, 1:], vectors * np.nan):
        with pytest.raises(ak.SetupError, match=r"shape \(n, 10\)|finite"):
            objective(wrong)
    with pytest.raises(ak.UnknownNameError, match="Did you mean 'pieces_each'"):
        ak.Objective(scenario, measures=["pieces"])


def test_a_vectors_brain_learns_only_if_it_is_asked_to():
    for learners in ([], [ak.QLearning()]):
        objective = ak.Objective(Garden(size=8), ticks=5, learners=learners)
        saved = objective.brain(np.full(objective.size, 0.5))
        one = Garden(size=8).with_brain(saved).build(1).run(9).creatures[0]
        assert ({*one.brain.weights.values()} != {0.5}) == bool(learners)


@pytest.mark.parametrize("options", [{}, {"trials": 2}, {"shared": True}])
def test_a_fitness_function_sees_the_whole_generation(options):
    batches = []

    def rank(creatures):
        batches.append(np.array(creatures.age))
        return creatures.age.argsort().argsort() * 1.0

    run = ak.evolve(Garden(grass=0.02), 1, seed=1, size=30, ticks=500, fitness=rank, **options)
    lives = 30 * options.get("trials", 1)
    assert len(batches[-1]) == lives and len(set(batches[-1])) > 2
    assert np.mean(run.fitness) == pytest.approx((lives - 1) / 2)


def test_copies_of_an_objective_meet_new_worlds():
    objective = ak.Objective(Bacteria(), ticks=200, seed=1)
    batch = np.random.default_rng(1).normal(size=(30, objective.size))
    first, second = (pickle.loads(pickle.dumps(objective))(batch).fitness for _ in range(2))
    assert not np.array_equal(first, second)


@attrs.frozen
class Demes(ak.Scenario):
    replicas: int = 1

    def make(self, seed):
        world, x = ak.GridWorld((8, 4), seed=seed, replicas=self.replicas), np.indices((4, 8))[1]
        for name, cells in (("west", x < 4), ("east", x >= 4)):
            world.add_region(name, cells)
            world.populate(Grazer(), count=4, region=name)
        return world

    def measures(self, world):
        return {"fst": ak.fst(world.populations["creature"])}


def test_trials_take_place_in_every_region_of_the_founders():
    strains = [genome().with_genes(ak.TraitGene("q.rate", n / 100)) for n in range(100)]
    seen = []

    def fitness(creatures):
        seen.append(np.mean(creatures.position[0] < 4))
        return getattr(creatures, "trait:q.rate")

    run = ak.evolve(Demes(), 1, seed=1, size=100, ticks=1, fitness=fitness, genomes=strains)
    assert 0.3 < seen[-1] < 0.7 and run.fitness == pytest.approx(np.arange(100) / 100)


def test_a_brain_that_cannot_be_measured_is_refused_before_the_run(tmp_path, capsys):
    ak.register("demes")(Demes)
    assert main(["evolve", "demes", "--brain", "program", "--out", str(tmp_path / "out")]) == 2
    assert "do not work with this --brain" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_fitness_function_gets_the_causes_of_death_in_trials_of_many_worlds():
    class Unlucky(Grazer):
        def update(self, creatures):
            for parity in self.rng.permutation(2):
                creatures[creatures.id % 2 == parity].kill(("even", "odd")[parity])

    class Field(ak.Scenario):
        def make(self, seed):
            (world := ak.GridWorld((5, 5), seed=seed)).populate(Unlucky(), count=4)
            return world

    def fitness(creatures):
        return creatures.cause == np.where(creatures.id % 2, "odd", "even")

    run = ak.evolve(Field(), 2, seed=1, size=4, ticks=3, shared=True, trials=8, fitness=fitness)
    assert run.mean_fitness == [1, 1]


def test_neat_genomes_drift_under_a_scripted_control():
    neat = Garden().with_brain(ak.NeatBrain()).build(1).populations["creature"].founders
    run = ak.evolve(Garden(brain="scripted"), 2, seed=1, size=4, ticks=5, genomes=neat[:1])
    assert {*map(type, run.genomes)} == {ak.NeatGenome}


OBJECTIVE = ak.Objective(Bacteria(size=30), ticks=60, seed=1)


BATCH = np.random.default_rng(1).normal(size=(30, OBJECTIVE.size))


def test_each_copy_of_an_objective_meets_new_worlds():
    runs = [
        [tuple(pickle.loads(pickle.dumps(objective))(BATCH).fitness) for _ in range(3)]
        for objective in (ak.Objective(Bacteria(size=30), ticks=60, seed=1) for _ in range(2))
    ]
    assert len({*runs[0]}) == 3 and runs[0] == runs[1]


def first_worlds_seed(shift):
    return copy.copy(OBJECTIVE)._next_seed([OBJECTIVE.genome(BATCH[0] + shift)])


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="it forks")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_workers_that_are_forked_for_each_generation_meet_new_worlds():
    seeds = set()
    for generation in range(3):
        with multiprocessing.get_context("fork").Pool(1) as pool:
            seeds.add(pool.apply(first_worlds_seed, [generation]))
    assert len(seeds) == 3


def first(world):
    return next(iter(world.populations.values()))


def test_a_fitness_function_gets_the_genomes_and_causes_of_the_whole_generation():
    batches = []

    def rank(creatures):
        batches.append((np.array(creatures.age), creatures.cause, [*creatures.genome]))
        return creatures.age.argsort().argsort()

    evolution = ak.evolve(garden.Garden(grass=0.02), 1, seed=1, size=30, ticks=500, fitness=rank)
    ((ages, causes, genomes),) = batches
    assert sorted(evolution.fitness) == [*range(30)] and genomes == evolution.genomes
    assert ((ages < 500) <= (causes == "starvation")).all() and len({*ages}) > 3
    assert len(first(evolution.world)) == (causes == "").sum()
