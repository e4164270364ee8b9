"""`check_plugin` on every built-in, and on plugins that are broken on purpose."""

import re

import attrs
import numpy as np
import pytest
from helpers import CLASSICS
from heredity import meadow

import alifekit as ak
from alifekit.core.engine.engine import engine_of
from alifekit.core.engine.mount import mounts_of
from alifekit.scenarios import garden
from alifekit.scenarios.arena.setup import Arena
from alifekit.scenarios.chemistry import Chemistry
from alifekit.scenarios.foragers.setup import Foragers
from alifekit.scenarios.habitats import Habitats
from alifekit.scenarios.recurrent.setup import Recurrent
from alifekit.scenarios.trail import Trail
from alifekit.testing import check_plugin

RNG = np.random.default_rng(0)
GRAZER = ak.GridWorld((3, 3)).layout_for(garden.Grazer())
ARENA = Arena(brain="random", creatures=6, least=3, replicas=3)
SCENARIOS = {
    "arena": attrs.evolve(ARENA, brain="all", creatures=2, least=1),
    "bacteria": ak.lookup("bacteria")(bacteria=4, size=20, food=8),
    "chemistry": Chemistry(size=6, creatures=3),
    "composed": garden.ClassicGarden().with_brain(ak.RandomBrain()),
    "foragers": Foragers(brain="random"),
    "garden": garden.Garden(size=6, layers=3, creatures=5),
    "habitats": Habitats(size=6, founders=0.2, mates="unrelated", disorders=9, season=7),
    "recurrent": Recurrent(size=8, organisms=5, childhood=5),
    "trail": Trail(strains=3),
    "dilemma": ak.lookup("dilemma")(size=6),
    "wolf-sheep": ak.lookup("wolf-sheep")(replicas=2),
}
ARGUMENTS = {
    "appearance": ["satiation"],
    "beside": ["grass"],
    "cellular-genome": ["(SEQ (PAR END END) (LOOP (PAR END END)))"],
    "classifier-genome": ["IF Vision.grass THEN eat"],
    "combined": [ak.ProgramGenome("eat"), ak.StrandGenome([ak.TraitGene("satiation.fall", 0.3)])],
    "polygenes": ["satiation.fall", 9],
    "connection-gene": ["Drive", "Action"],
    "connection-plan": ["A", "B"],
    "count": ["steps"],
    "direct-genome": [RNG.random((20, 20)) < 0.2],
    "features": [["satiation", "age"]],
    "feeling": ["fear"],
    "grammar-genome": [ak.GrammarGenome.random(RNG, 32).rules, 32],
    "graph": [[(n, k) for n in range(20) for k in (n + 1, 2 * n + 3)]],
    "grid": [(4, 4, 3)],
    "interact": ["poke"],
    "lobe-plan": ["A"],
    "map-genome": [{"Vision.grass->Action.eat": 0.5, "Concept.A->Concept.B": 1.0}],
    "neat-genome": [[("Vision.grass", 1, 2), (1, "Action.eat", 1)]],
    "need": ["thirst"],
    "plane": [(6, 6)],
    "program-genome": ["(IF Vision.grass eat (P2 left forward))"],
    "reflex": ["eat"],
    "restock": ["creature", 5],
    "saved-brain": [ak.RandomBrain(), {}],
    "scent": ["aroma", "grass"],
    "scripted": [[ak.Reflex("eat", "Vision.grass > 0")]],
    "seasons": [[{"grass.food": 10}, {"grass.food": 20}], 4],
    "sight": [["food"]],
    "swim": [ak.Within("food")],
    "synapse-gene": ["Vision.grass", "Action.eat"],
    "trait-gene": ["q.rate", 0.5],
    "turn": ["back", 2],
    "within": ["food"],
}


def noisy(seed):
    world = ak.GridWorld((5, 5), seed=seed, replicas=3)
    world.scatter(garden.Grass(), count=3)
    world.add_process(ak.Scent("aroma", "grass"))
    world.add_process(ak.Regrowth("aroma", 0.1))
    world.add_process(ak.Diffusion("aroma"))
    body = garden.Grazer().with_parts(ak.Smell("aroma"), ak.Call(), ak.Hearing())
    world.populate(body, count=4)
    return world


def chemical(seed):
    lines = """
        chemicals germ wear, half-life 9
        age > 2 emits germ, gain 0.1, mutates 0.5
        germ -> 2 wear, mutates 0.5, rewires germ wear
        wear > 0.2 sets trait:q.rate
        wear > 0.3 begins adult
        Vision.edible teaches eat, from adult
    """
    world, life = ak.GridWorld((5, 5), seed=seed, replicas=3), ak.Mating(25, 5, "wear", 0, 0)
    world.scatter(ak.Edible({"germ": 0.1}), count=4)
    parts = {"drives": [ak.ChemicalDrive("wear")], "senses": [ak.Vision(), ak.Urges()]}
    body = ak.ChemicalCreature(
        chemistry=lines, actions=[ak.Eat(), ak.Forward()], life=life, **parts
    )
    world.populate(
        body, count=4, genome=body.default_genome().with_duplication(0.5, 1), name="host"
    )
    world.add_process(ak.Contagion("host", "germ", every=2))
    return world


def weights():
    world = garden.Garden().make(1)
    network = ak.perceptron(world.populations["creature"].layout, hidden=[2])
    return ak.WeightGenome(network, RNG.normal(size=9 * 2 + 3 * 5))


HABITS = (ak.ChoiceGene("habit", "vine", options=("vine", "tree"), mutation_rate=0.2),)
MADE = {
    "weight-genome": weights(),
    "strands": garden.genome(),
    "lobe-gene": ak.LobeGene("Hidden", size=2, max_size=4, mutation_rate=0.5),
}
# These need their own scenario's columns, kinds or fields, and are taken from its world.
HOSTS = {
    "choice-gene": lambda seed: meadow(HABITS, 8, ak.WrightFisher(2), seed, 4, replicas=3),
    "arena-|companion|probe": ARENA,
    "bacteria-|linear-genome": attrs.evolve(SCENARIOS["bacteria"], replicas=3),
    "foragers-": attrs.evolve(SCENARIOS["foragers"], replicas=3),
    "recurrent-(?!brain)|shared-brain": Recurrent(size=6, organisms=4, replicas=3, vision="shared"),
    "trail-": attrs.evolve(SCENARIOS["trail"], replicas=3),
    "habitat-|choosy-|migration": attrs.evolve(SCENARIOS["habitats"], replicas=3, migration=0.01),
    "dilemma-": ak.lookup("dilemma")(size=5, replicas=2),
    "wolf-sheep-": SCENARIOS["wolf-sheep"],
    **{f"{x}-": ak.lookup(x)(replicas=2) for x in ("ethnocentrism", "flocking", "sugarscape")},
    "hearing|smell|regrowth|diffusion": noisy,
    "chemical-|(reaction|emitter|receptor|instinct)-gene|edible|contagion": chemical,
    "chemistry-|digester": attrs.evolve(SCENARIOS["chemistry"], replicas=3),
}


BUILT_IN = [k for k, cls in ak.plugins().items() if cls.__module__.startswith("alifekit.")]


def marked(name):
    is_slow = name.startswith((*CLASSICS,)) or issubclass(ak.lookup(name), ak.Scenario)
    return pytest.param(name, marks=[pytest.mark.slow(engine="auto")] * is_slow)


@pytest.mark.parametrize("name", [*map(marked, sorted(BUILT_IN))])
def test_a_built_in_passes(name):
    cls = ak.lookup(name)
    host = next((host for names, host in HOSTS.items() if re.match(names, name)), None)
    if name == "creature":
        plugin = ak.Creature(drives=ak.Need("rest"), senses=ak.Urges(), actions=ak.Forward())
    elif host:
        engine = engine_of(getattr(host, "build", host)(0))
        kinds = engine.everything
        found = [mount.original for mount in mounts_of(*kinds)]
        found += [gene for plugin in found for gene in getattr(plugin, "chemistry", ())]
        found += HABITS
        found += [plugin.aim for plugin in found if hasattr(plugin, "aim")]
        plugin = next(plugin for plugin in found if type(plugin) is cls)
    else:
        plugin = (SCENARIOS | MADE).get(name) or cls(*ARGUMENTS.get(name, ()))
    assert check_plugin(plugin, host) is None


class Transposed(ak.Sense):
    def labels(self, kinds):
        return "a", "b"

    def sense(self, creatures):
        return np.zeros((len(creatures), 2))


class Endless(ak.ObjectType):
    size = ak.Column(1.0)

    def update(self, things):
        things.size *= np.float32(np.inf)


class Unseeded(ak.Lobe):
    def activate(self, inputs, previous):
        return inputs + np.random.default_rng().random(inputs.shape)


class Counting(ak.Process):
    def run(self, world):
        vars(self)["count"] = vars(self).get("count", 0) + 1
        world.set({"grass.food": float(vars(self)["count"])})


class ByRow(ak.Drive):
    def died(self, creatures):
        vars(self).setdefault("graves", set()).update(creatures.rows.tolist())

    def born(self, creatures):
        creatures[np.isin(creatures.rows, [*vars(self).get("graves", ())])].satiation -= 1


class Normalised(ak.Lobe):
    def activate(self, inputs, previous):
        return inputs / (1 + np.abs(inputs).sum())


class Peaked(ak.Lobe):
    def activate(self, inputs, previous):
        return inputs + 0 * inputs.max()


class Communal(ak.LocalRule):
    def delta(self, syn):
        return 0.001 * syn.pre.sum() * syn.post


class Drifting(ak.Gene):
    def express(self, newborn):
        pass

    def mutate(self, rng):
        return attrs.evolve(self, dominance=int(np.random.default_rng().integers(1000)))


class Greedy(ak.Selection):
    def choose(self, fitness, count, rng):
        return fitness.argsort()[-count:]


class Jittery(ak.Urges):
    def sense(self, creatures):
        return self.rng.random((3, len(creatures)))


class Misspelt(ak.ObjectType):
    def updat(self, things):
        pass


class Mistyped(ak.ObjectType):
    def on_eet(self, event):
        pass


class Crashing(ak.ObjectType):
    def died(self, things):
        return 1 / 0


@pytest.mark.parametrize(
    ("cls", "message"),
    [
        (Jittery, "sensing.*in `update`"),
        (Misspelt, "Did you mean update"),
        (Mistyped, "Did you mean 'on_eat'"),
        (Crashing, r"`return 1 / 0`, in died, raised ZeroDivisionError\('division by zero'\).$"),
        (Transposed, r"shapes and values.*shape \(2, 12\).*individuals last"),
        (Endless, "size is NaN or infinite"),
        (Unseeded, "seeding.*self.rng"),
        (Counting, "save and resume.*Keep all state in columns"),
        (ByRow, "reused rows.*Use a column"),
        (Normalised, "one against many.*activation.*axis=0"),
        (Peaked, "empty batches.*return early"),
        (Communal, "one against many"),
        (Drifting, "breeding.*same seed"),
        (Greedy, "choosing.*Asked for 0"),
    ],
)
def test_a_broken_plugin_is_told_what_to_fix(cls, message):
    with pytest.raises(ak.PluginError, match=r"plain data.*@ak.register"):
        check_plugin(cls())
    with pytest.raises(ak.PluginError, match=f"(?s){cls.__name__} fails.*{message}"):
        check_plugin(ak.register("broken")(cls)())


def test_a_gene_that_can_mutate_past_its_limits_is_named():
    @ak.register("drifty")
    @attrs.frozen
    class Drifty(ak.Gene):
        level: float = ak.parameter(0.5, low=0, high=1)

        def express(self, newborn):
            newborn.satiation *= self.level

        def mutate(self, rng):
            return attrs.evolve(self, level=self.level + rng.normal(0, 0.1))

    with pytest.raises(ak.PluginError, match="within their limits"):
        ak.testing.check_plugin(Drifty(mutation_rate=0.5))
    genome, rng = ak.StrandGenome([Drifty(0, mutation_rate=1)]), np.random.default_rng(1)
    with pytest.raises(ak.SetupError, match=r"Drifty\.mutate"):
        [genome.cross(genome, rng) for _ in range(50)]


def sulky(read):
    @ak.register("sulky")
    @attrs.frozen
    class Sulky(garden.Grazer):
        def failed(self, creatures):
            """Only `acted` sulks."""

        def acted(self, creatures):
            sulking = creatures[creatures.id % 2 == 1]
            sulking.stimulation -= read(self, sulking)

    return Sulky()


def test_check_plugin_tries_each_trait_under_a_gene():
    with pytest.raises(ak.PluginError, match=r"(?s)traits under genes.*self\.trait\("):
        check_plugin(sulky(lambda self, batch: self.frustration))


@attrs.frozen
class Peeker(ak.Process):
    def run(self, world):
        if world.tick > 999:
            world.set({"grass.food": world.scenario.late})


@attrs.frozen
class Meadow(ak.Scenario):
    mates: bool = False
    maturity: int = ak.parameter(5, when={"mates": True})
    cutoff: int = 0
    late: float = 1.0
    idle: int = 0

    def make(self, seed):
        world, mating = ak.GridWorld((6, 6), seed=seed), ak.Mating(maturity=self.maturity)
        world.scatter(garden.Grass(), count=2)
        world.populate(garden.Grazer(life=mating if self.mates else None), count=2)
        world.add_process(Peeker())
        return world

    def measures(self, world):
        return {"beyond": np.array([world.tick > 500 and world.tick > self.cutoff])}


@pytest.mark.parametrize(
    ("declared", "complaint"),
    [
        ({}, "maturity changes nothing by default"),
        ({"when": {"mates": False}}, "maturity does change the world with mates=true"),
        ({"when": {"mate": True}}, "Did you mean 'mates'"),
    ],
)
def test_check_plugin_finds_a_declaration_that_is_missing_or_wrong(declared, complaint):
    @ak.register("lea")
    @attrs.frozen
    class Lea(Meadow):
        maturity: int = ak.parameter(5, low=0, **declared)

    with pytest.raises(ak.PluginError, match=complaint):
        ak.testing.check_plugin(Lea())
