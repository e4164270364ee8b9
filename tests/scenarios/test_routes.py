"""Genomes, brains and learners take effect by every route, or are refused with a reason."""

import pickle
from pathlib import Path

import attrs
import numpy as np
import pytest

import alifekit as ak
from alifekit.cli import main
from alifekit.scenarios import garden
from alifekit.scenarios.foragers import Foragers

SMALL = {
    "arena": {"creatures": 2},
    "bacteria": {"bacteria": 4, "size": 20.0},
    "chemistry": {"size": 10},
    "foragers": {"size": 12},
    "garden": {"size": 10},
    "garden-classic": {},
    "habitats": {"size": 10},
    "recurrent": {"size": 10, "organisms": 4},
    "trail": {},
}
EVERY = pytest.mark.parametrize("name", SMALL)
REASONS = r"cannot matter.*Leave|cannot train .*: .+"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train = Foragers.train  # A poor brain will do.
    monkeypatch.setattr(Foragers, "training_run", lambda x: train(attrs.evolve(x, explorers=4)))


def small(name, **more):
    return ak.lookup(name)(**SMALL[name], **more)


def first(world):
    return next(iter(world.populations.values()))


def by_python(name, brain, learner):
    named = learner and "learner" in small(name).settable()
    scenario = small(name, **{"learner": learner} if named else {}).with_brain(ak.lookup(brain)())
    return scenario.with_parameters(**{"learner": learner} if learner and not named else {})


def words(name, brain, learner, in_file):
    settings = {**SMALL[name], **({"learner": learner} if learner else {})}
    if in_file:
        known = {key: settings.pop(key) for key in small(name).settable() if key in settings}
        lines = [f'scenario = "{name}"', *(f"{key} = {value!r}" for key, value in known.items())]
        Path("w.toml").write_text("\n".join(lines))
    sets = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    return ["w.toml" if in_file else name, "--brain", brain, *sets, "--ticks", "1"]


def through(route, name, brain, learner, capsys):
    """The population that a route ends with."""
    if route == "python":
        return first(by_python(name, brain, learner).build(1))
    population = first(small(name).build(1)).name
    if route == "evolve":
        options = {"size": 2, "ticks": 1, "elite": 0, "population": population}
        return first(ak.evolve(by_python(name, brain, learner), 1, **options).world)
    line = ["run", *words(name, brain, learner, route == "toml")]
    if route == "evolve command":
        options = f"--generations 1 --size 2 --elite 0 --population {population}"
        line = ["evolve", *line[1:], *options.split()]
    if main([*line, "--save", "a.alife", "--overwrite"]):
        raise ak.SetupError(capsys.readouterr().err)
    saved = ak.load("a.alife")
    return first(saved.run(1).world if route == "evolve command" else saved)


@EVERY
@pytest.mark.parametrize("route", ["python", "command", "toml", "evolve", "evolve command"])
def test_a_brain_and_its_learner(route, name, capsys):
    for learner, expected in ((None, []), ("q", [ak.QLearning])):
        if learner and name == "bacteria":  # They have no choice to learn.
            with pytest.raises(ak.SetupError, match=REASONS):
                through(route, name, "neat", learner, capsys)
            continue
        population = through(route, name, "neat", learner, capsys)
        assert type(population.brain) is ak.NeatBrain
        assert [*map(type, population.learners)] == expected


def weights_of(population):
    return {one.brain.weights[name] for one in population for name in one.brain.weights}


@EVERY
def test_genomes(name):
    population = first(small(name).build(1)).name
    objective = ak.Objective(small(name), population=population, ticks=30, seed=1)
    genome = objective.genome(np.full(objective.size, 0.25))
    assert weights_of(first(small(name).build(1, genomes=[genome]))) == {0.25}
    options = {"size": 2, "elite": 0, "population": population, "genomes": genome}
    (tried,) = ak.Evolution(small(name), **options).sample_populations()
    assert weights_of(tried) == {0.25}
    seen = ak.Objective(
        small(name), population=population, ticks=1, seed=1, learners=(),
        measures=[lambda batch: np.array([max(weights_of([x])) for x in batch.individuals()])],
    )  # fmt: skip
    assert seen(np.outer([1, 2], np.ones(seen.size))).measures[:, 0].tolist() == [1, 2]


@EVERY
def test_genomes_and_a_saved_brain_together_are_refused(name):
    population = first(small(name).build(1)).name
    objective = ak.Objective(small(name), population=population)
    vector = np.full(objective.size, 0.25)
    scenario, genome = small(name).with_brain(objective.brain(vector * 2)), objective.genome(vector)
    assert weights_of(first(scenario.build(1))) == {0.5}
    for route in (
        lambda: scenario.build(1, genomes=[genome]),
        lambda: ak.Evolution(scenario, size=2, elite=0, population=population, genomes=genome),
        lambda: ak.Objective(scenario, population=population),
    ):
        with pytest.raises(ak.SetupError, match=REASONS):
            route()


def test_genes_for_the_body_alone_keep_a_saved_brain():
    scenario, genome = small("foragers"), ak.StrandGenome([ak.TraitGene("energy.fall", 2)])
    ours, theirs = first(scenario.build(1, genomes=[genome])), first(scenario.build(1))
    assert weights_of(ours) == weights_of(theirs) and next(iter(ours)).traits["energy.fall"] == 2


@pytest.mark.parametrize("name", ["garden", "chemistry"])
def test_a_named_learner_goes_with_other_genomes_and_through_a_checkpoint(name):
    genomes = first(small(name).with_brain(ak.NeatBrain()).build(1)).founders[:2]
    for given, expected in (({}, []), ({"learner": "q"}, [ak.QLearning])):
        scenario = attrs.evolve(pickle.loads(pickle.dumps(small(name, **given))), size=9)
        ak.evolve(scenario, 1, genomes=genomes, size=2, ticks=1).save("a.alife", overwrite=True)
        for world in (scenario.build(1, genomes=genomes), ak.load("a.alife").run(1).world):
            assert [*map(type, first(world).learners)] == expected
    with pytest.raises(ak.SetupError, match=REASONS):
        small(name, learner="q").build(1, genomes=[ak.ProgramGenome("eat")])
    with pytest.raises(ak.SetupError, match=REASONS):
        ak.Objective(small(name, learner="q"))


def test_a_learner_that_cannot_train_an_objectives_network_is_refused():
    with pytest.raises(ak.SetupError, match=REASONS):
        ak.Objective(small("garden"), learners=[ak.BucketBrigade()])


def test_of_too_many_genomes_the_founders_get_a_fair_sample():
    slow, fast = (garden.genome().with_genes(ak.TraitGene("q.rate", x)) for x in (0.25, 0.75))
    many = [slow] * 300 + [fast] * 300

    def populate(seed):
        return ak.GridWorld((9, 9), seed=seed).populate(garden.Grazer(), count=40, genome=many)

    for make in (lambda seed: first(garden.Garden().build(seed, genomes=many)), populate):
        means = [np.mean([one.traits["q.rate"] for one in make(seed)]) for seed in range(8)]
        assert np.mean(means) == pytest.approx(0.5, abs=0.04) and len({*means}) > 2
