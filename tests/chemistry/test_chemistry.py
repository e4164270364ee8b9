"""Chemicals, reactions, emitters, receptors, stages, instincts and infection."""

import attrs
import numpy as np
import pytest

import alifekit as ak
from alifekit.scenarios.chemistry import Chemistry, Digester

WAIT = ak.Turn("wait", 0)


def flask(text, count=1, genome=None, size=5, **options):
    """Creatures that do nothing but react."""
    world = ak.GridWorld((size, size), seed=1)
    body = ak.ChemicalCreature(chemistry=text, actions=[WAIT], **options)
    world.populate(body, count=count, brain=ak.RandomBrain(), genome=genome, name="c")
    return world


def levels(text, ticks, names):
    (one,) = flask(text).run(ticks).creatures
    return [getattr(one, name) for name in names.split()]


def grazing(text, genes=(), **options):
    world = ak.GridWorld((5, 5), seed=1)
    world.scatter(ak.Edible({"a": 0.25}), at=[(2, 1), (2, 3), (1, 2), (3, 2)], name="plant")
    parts = {"senses": [ak.Vision()], "actions": [WAIT, ak.Eat()]}
    body = ak.ChemicalCreature(chemistry=f"chemical a\n{text}", **parts)
    genome = body.default_genome().with_genes(*genes)
    world.populate(body, at=[(2, 2)], genome=genome, **options)
    return world, world.creatures[0]


def test_the_reference_reaction():
    text = "chemical A, start 0.8\nchemical B, start 0.6\nchemical C\nA + 2B -> C, half-life 1"
    assert levels(text, 1, "A B C") == pytest.approx([0.65, 0.30, 0.15])


def test_a_chemical_halves_in_its_half_life():
    text = (
        "chemical a, start 0.8, half-life 5\nchemical b, start 1\nchemical c, start 1, half-life 0"
    )
    assert levels(text, 10, "a b c") == pytest.approx([0.2, 1, 0])


def test_reactions_that_compete_share_what_there_is_in_any_order():
    head, lines = "chemical a, start 0.6\nchemicals b c\n", ["a -> b, half-life 0", "a -> c"]
    for order in (lines, lines[::-1]):
        assert levels(head + "\n".join(order), 1, "a b c") == pytest.approx([0, 0.4, 0.2], abs=1e-7)


def test_a_catalyst_is_not_used_up():
    text = "chemical a, start 0.8\nchemical e, start 0.1\na + e -> e, half-life 0"
    assert levels(text, 3, "a e") == pytest.approx([0.5, 0.1])


def test_emitters_are_analogue_or_digital_and_above_or_below():
    lines = (
        "age > 1 emits a, gain 0.1",
        "age > 2 emits b, gain 0.3, digital",
        "age < 2 emits c, gain 0.2",
    )
    text = "\n".join(["chemicals a b c d", *lines, "action.wait emits d, gain 0.4"])
    assert levels(text, 4, "a b c d") == pytest.approx([0.1 + 0.2, 0.3, 0.4 + 0.2, 1])


@pytest.mark.parametrize(
    ("lines", "wanted"),
    [
        ("c > 0.2 sets heat, gain 0.5, nominal 0.1", 0.3),  # The reference's.
        ("c > 0.7 sets heat, gain 0.5, nominal 0.1", 0.1),
        ("c > 0.2 sets heat, gain -0.5, nominal 0.9", 0.7),
        ("c < 0.7 sets heat, gain 0.5, digital", 0.5),
        ("c sets heat, gain 9", 2),
        ("c sets heat\ntwin: c sets heat, gain 2", 0.9),
        ("c sets heat, from late\nc > 0.9 begins late", 1.5),
    ],
)
def test_a_receptor_sets_its_target_within_its_limits(lines, wanted):
    world = flask(f"chemical c, start 0.6\n{lines}", drives=[ak.Need("heat", 2, 1.5, fall=0)])
    assert world.run(1).creatures[0].heat == pytest.approx(wanted)


def test_chemistry_reads_and_sets_traits_and_neurons():
    text = "chemicals b c\nbrain.Vision.plant emits b, gain 0.1\nb sets trait:q.rate, gain 4\n"
    world, one = grazing(text + "trait:q.gap emits c, gain 0.1\nc sets brain.Action.eat, gain -99")
    world.step({0: "wait"})
    assert (one.b, one.traits["q.rate"], one.c) == pytest.approx((0.1, 0.4, 0.0995))
    assert world.run(1).creatures[0].brain.activations["Action"]["eat"] == pytest.approx(
        -9.85, abs=0.01
    )
    assert world.run(20).action_counts["eat:plant"] == 0 and one.traits["q.rate"] == 1


def test_reward_comes_from_reducing_a_drive_so_a_meal_when_full_earns_nothing():
    text = "chemical hunger, start 0.375\nchemical pleasure, half-life 0\n"
    world, one = grazing(text + "hunger + a -> pleasure, half-life 0")
    rewards = []
    for _ in range(3):
        one.a += 0.25
        world.step({0: "wait"})
        rewards.append(one.reward)
    assert rewards == [0.25, 0.125, 0]
    world, one = grazing("chemical punishment, half-life 0\na -> 2 punishment, half-life 0")
    world.step({0: "eat"})
    assert one.reward == -0.5


def test_a_chemical_takes_a_creature_through_its_stages_to_its_death():
    world = flask("""
        chemical life, start 1, half-life 10
        chemical hormone
        life < 0.51 begins adult
        life < 0.26 begins old
        life < 0.126 kills by old age
        always emits hormone, gain 0.01, from adult, until old
    """)
    (one,) = world.creatures
    assert [world.run(1) and one.stage for _ in range(29)] == ["newborn"] * 9 + ["adult"] * 10 + [
        "old"
    ] * 10
    assert one.hormone == pytest.approx(0.1)
    assert world.run(1).populations["c"].tally.deaths_by_cause["old age"] == 1


def test_creatures_with_different_reactions_and_dominance_step_together():
    def gene(product, amount=1, **options):
        return ak.ReactionGene({"a": 1}, {product: amount}, 0, name="use", **options)

    alleles = [
        (gene("b"), gene("b")),
        (gene("b"), gene("c", dominance=1)),
        (gene("b"), gene("b", 2)),
        (gene("c", 2), None),
    ]
    genomes = [ak.StrandGenome(strands=[[x] * bool(x) for x in pair]) for pair in alleles]
    world = flask("chemical a, start 0.25\nchemicals b c", 4, genomes).run(1)
    assert [(x.b, x.c) for x in world.creatures] == [(0.25, 0), (0, 0.25), (0.375, 0), (0, 0.5)]


def test_a_genome_without_a_chemistry_gets_the_bodys():
    genome = ak.NeatGenome([("Bias.0", "Action.rest", 9)])
    ours = Chemistry(size=8, creatures=2, infection=False)
    worlds = ours.build(1, genomes=[genome]), ours.build(1)
    assert len({world.run(9).creatures[0].enzyme for world in worlds}) == 1


def test_evolution_tries_each_genomes_own_chemistry():
    genome = Digester().default_genome()
    twice = genome.with_genes(attrs.evolve(genome.alleles("tolerance")[0], gain=0.0002))
    run = ak.evolve(
        Chemistry(size=8), 1, genomes=[genome, twice], size=2, ticks=3, fitness="enzyme"
    )
    assert run.fitness[1] == pytest.approx(2 * run.fitness[0])


def test_an_instinct_is_learned_by_its_carrier_alone_when_it_switches_on():
    lesson = ak.InstinctGene({"Vision.plant": 1}, "eat", -2, times=2, stage="adult")
    learner = ak.QLearning(rate=0.5, discount=0, gap=0, caution=1, mature=1, habituation=0, shock=0)
    results = []
    for genes in ([lesson], []):
        world, one = grazing(
            "always emits a, gain 0.1\na > 0.25 begins adult", genes, learners=[learner]
        )
        history = []
        for _ in range(6):
            world.step({0: "wait"})
            history.append(one.brain.weights["Vision.plant->Action.eat"])
        results.append(history)
    start = results[1][0]
    assert results[1] == [start] * 6
    assert results[0] == pytest.approx([start] * 3 + [start + 0.5 * (-2 - start)] * 3, abs=1e-5)
    assert (one.age, one.total_reward) == (6, 0)


def test_an_instinct_leaves_the_others_as_they_were():
    def others(reward):
        world = Chemistry(size=16, creatures=3, births=False, instinct=True).build(1).run(3)
        genome = world.creatures[0].genome
        lesson = attrs.evolve(genome.alleles("appetite")[0], reward=reward)
        world.populate(
            world.populations["creature"].original, count=1, genome=genome.with_genes(lesson)
        )
        world.perceive()
        return [dict(one.brain.weights) for one in world.creatures]

    liked, loathed = others(1), others(-1)
    assert liked[:3] == loathed[:3] and liked[3] != loathed[3]


def test_an_infection_passes_to_neighbours_only():
    world = ak.GridWorld((20, 3), seed=1)
    body = ak.ChemicalCreature(chemistry="chemical germ", actions=[WAIT])
    world.populate(body, at=[(x, 1) for x in (0, 1, 2, 9)], brain=ak.RandomBrain(), name="c")
    world.add_process(ak.Contagion("c", "germ", chance=1, dose=0.25, reach=1, every=1))
    world.creatures[0].germ = 0.5
    assert [one.germ for one in world.run(1).creatures] == [0.5, 0.25, 0, 0]
    assert [one.germ for one in world.run(1).creatures] == [0.75, 0.5, 0.25, 0]
    assert world.process("contagion").passed.tolist() == [4]


def test_the_grazers_clear_an_infection_and_are_then_immune():
    def peaks(genome):
        world = Chemistry(size=8, creatures=1, births=False, infection=False, nightshade=0)
        world, found = world.build(1, genomes=[genome]), []
        for _ in range(2):
            world.creatures[0].germ += 0.02
            history = []
            for _ in range(25):
                world.creatures[0].glucose, world.creatures[0].damage = 0.5, 0
                history.append(world.run(12).creatures[0].germ)
            found.append(max(history))
        return [*found, history[-1]]

    genome = Digester().default_genome()
    first, second, left = peaks(genome)
    assert first > 0.4 and second < 0.03 and left < 0.001
    assert (
        min(peaks(genome.with_genes(attrs.evolve(genome.alleles("response")[0], half_life=1e6))))
        > 0.9
    )


WILD = """
    chemicals a b c pleasure, start 0.5, half-life 9, mutates 1, step 3
    a + b -> 50 a, half-life 0, mutates 1, step 3, rewires a b c pleasure
    0.01 c -> 100 b, mutates 1, step 3, rewires a b c
    total_reward emits c, gain 1000000, mutates 1, step 3, rewires a b c
    c < 0.5 sets trait:life.max_age, gain 1000000, nominal 9, mutates 1, step 3, rewires a c
"""


def test_levels_stay_within_bounds_under_any_mutation_and_duplication(tmp_path):
    rng = np.random.default_rng(1)
    ancestor = ak.StrandGenome(ak.chemical_genes(WILD)).with_duplication(0.7, copies=3)
    genomes = [ancestor] * 20
    for _ in range(25):
        genomes = ak.StrandGenome.offspring(genomes, genomes[1:] + genomes[:1], rng)
        copies = [
            {g.locus for strand in x.strands for g in strand if "#" in g.locus} for x in genomes
        ]
        assert max(map(len, copies)) <= 3
    assert max(map(len, copies)) == 3
    life = ak.Mating(9, 1, "a", 0, 0)
    genomes[-1] = ancestor  # The others may all have lost the gene that sets max_age.
    world = flask(WILD, 20, genomes, 7, drives=[ak.ChemicalDrive("a")], life=life)
    for _ in range(12):
        members = world.run(1).populations["c"].members
        values = np.array([members.a, members.b, members.c, members.pleasure])
        assert ((values >= 0) & (values <= 1)).all() and (
            getattr(members, "trait:life.max_age") >= 1
        ).all()
    world.save(tmp_path / "w.alife")
    assert ak.load(tmp_path / "w.alife").run(5).fingerprint() == world.run(5).fingerprint()
    genomes[0].save(tmp_path / "g.json")
    assert ak.load_genome(tmp_path / "g.json") == genomes[0]


def test_a_copy_lies_beside_its_original_works_and_segregates():
    genes = ak.chemical_genes("chemical a\nfirst: always emits a, gain 0.125")
    plain, rng = (
        ak.StrandGenome(genes).placed("first", chromosome=2, position=0.3),
        np.random.default_rng(1),
    )
    parent = plain.with_duplication(0.1, copies=1)
    children = parent.recombine([parent] * 3000, [parent] * 3000, rng)
    counts = np.bincount([len(strand) for one in children for strand in one.strands])
    assert counts[1:] / 6000 == pytest.approx([0.05, 0.9, 0.05], abs=0.01)
    carrier = next(one for one in children if [*map(len, one.strands)] == [3, 2])
    assert carrier.places["first#2"] == ("2", 0.3)
    assert flask("", 1, carrier).run(1).creatures[0].a == 0.25
    grandchildren = plain.recombine([plain] * 1000, [carrier] * 1000, rng)
    assert np.mean([any(one.alleles("first#2")) for one in grandchildren]) == pytest.approx(
        0.5, abs=0.05
    )
    assert ak.heterozygosity(flask("", 2, [carrier, parent]).populations["c"]).pooled > 0


@pytest.mark.parametrize(
    "text",
    [
        "\n\n# Food\r\n CHEMICALS starch glucose\r\n Starch→2Glucose ; Half Life = 4 # slow\r\n",
        "starch => 2 * glucose, half_life: 4,\nchemical starch\nchemical: glucose",
        "chemicals\tstarch  glucose\nstarch -> glucose + glucose, half-life 4.0",
    ],
)
def test_lines_as_people_type_them_mean_the_same(text):
    clean = "chemicals starch glucose\nstarch -> 2 glucose, half-life 4"
    assert {*ak.chemical_genes(text)} == {*ak.chemical_genes(clean)}


def test_every_gene_reads_back_from_its_own_text():
    genes = Digester().chemistry
    again = ak.chemical_genes("\n".join(map(str, genes)))
    assert [*map(str, again)] == [*map(str, genes)] and len(genes) > 40


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("strach -> b", "no chemical 'strach'. Did you mean 'starch'"),
        ("starch + -> b", "'' is not a name"),
        ("starch b", "Write it like"),
        ("starch -> b -> starch", "Write it like"),
        ("-> b", "use an emitter"),
        ("starch + b + c -> b", "one or two reactants, not 3"),
        ("starch -> 0 b", "amount of b must be"),
        ("starch -> 0,5 b", "decimals with a point"),
        ("starch -> b, half-life 0,5", "decimals with a point"),
        ("starch -> b, half-lif 3", "Did you mean 'half-life'"),
        ("starch -> b, half-life soon", "must be a number"),
        ("starch -> b, half-life -1", "half_life must be"),
        ("starch -> b, gain 2", "no option 'gain'"),
        ("starch -> b, from adult", "no stage 'adult'"),
        ("starch -> b, fixed, mutates 0.1", "cannot matter"),
        ("starch -> b, rewires c", "rewires needs"),
        ("chemical B", "Line 1 has chemical b too"),
        ("chemicals d, e", "a space and no comma"),
        ("chemical d, start 2", "from 0 to 1"),
        ("age > x emits b", "threshold must be a number"),
        ("age emits b, gain -1", "only adds"),
        ("b begins adult, gain 2", "only a threshold"),
    ],
)
def test_a_bad_line_is_refused_with_its_place(line, message):
    with pytest.raises(ak.SetupError, match=rf"In line 3, '.*': .*{message}"):
        ak.chemical_genes(f"chemicals starch b c\n\n{line}")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("agee emits a", "Did you mean 'age'"),
        ("action.eats emits a", "Did you mean 'eat'"),
        ("brain.Vision.plants emits a", "Did you mean 'plant'"),
        ("a sets q.rate", "write trait:<path>"),
        ("a sets trait:q.rat", "Did you mean 'q.rate'"),
        ("a sets id", "cannot set id"),
        ("a sets a", "It is a chemical"),
        ("Vision.plants teaches eat", "Did you mean 'Vision.plant'"),
        ("Vision.plant teaches eats", "Did you mean 'eat'"),
        ("chemical age", "already uses that name"),
    ],
)
def test_what_a_body_lacks_is_refused_before_the_first_tick(line, message):
    with pytest.raises(ak.SetupError, match=message):
        grazing(line)[0].step()


def test_another_body_refuses_these_genes():
    world = ak.GridWorld((3, 3))
    genome = ak.StrandGenome([ak.ChemicalGene("a")])
    world.populate(ak.Creature(actions=[WAIT]), count=1, genome=genome, brain=ak.RandomBrain())
    with pytest.raises(ak.SetupError, match="does not express a ChemicalGene"):
        world.step()


def test_the_scenario_breeds_and_resumes_exactly(tmp_path):
    world = Chemistry(size=12, creatures=8, grass=0.4).build(1).run(330)
    world.save(tmp_path / "w.alife")
    assert ak.load(tmp_path / "w.alife").run(30).summary() == world.run(30).summary()
    assert world.summary()["births"] > 0


@pytest.mark.parametrize(("sign", "fires"), [(">", 0), (">=", 1), ("≥", 1), ("<", 0), ("<=", 1)])
def test_only_a_sign_with_equals_holds_at_the_threshold(sign, fires):
    start = "chemical a, start 0.5\nchemical b\n"
    assert levels(f"{start}a {sign} 0.5 emits b, gain 0.25, digital", 1, "b") == [fires / 4]
    assert len(flask(f"{start}a {sign} 0.5 kills by poison").run(2).creatures) == 1 - fires


def test_a_slow_chemical_decays_at_its_rate():
    (level,) = levels("chemical a, start 1, half-life 1e6", 1000, "a")
    assert 1 - level == pytest.approx(1 - 0.5**0.001, rel=1e-6)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("chemicals", "\ufeffchemicals"),
        ("s by", "s  by"),
        ("s by", "s\u00a0by"),
        ("tal", "tal true"),
    ],
)
def test_text_as_editors_save_it_means_the_same(old, new):
    plain = "chemicals a b\na > 0.5 kills by poison\na > 0.2 emits b, digital"
    assert ak.chemical_genes(plain.replace(old, new)) == ak.chemical_genes(plain)
