"""Teams, scores of a whole generation, and ask and tell."""

import attrs
import numpy as np
import pytest

import alifekit as ak
from alifekit.lab import Recorder
from alifekit.scenarios import garden
from alifekit.scenarios.arena import Arena
from alifekit.scenarios.bacteria import Bacteria

RNG = np.random.default_rng(1)
GARDEN = garden.Garden(size=8)


def tried(**settings):
    """A first generation of distinct genomes, with the genome and the score of each life."""
    seen = {}

    def fitness(creatures):
        seen.update(genomes=[*creatures.genome], replicas=np.array(creatures.replica))
        return seen.setdefault("scores", RNG.random(len(creatures)))

    run = ak.evolve(
        Bacteria(), 1, seed=1, ticks=2, shared=False, elite=1, fitness=fitness, **settings
    )
    teams = seen["replicas"].reshape(-1, settings["team"])
    assert (teams == np.arange(len(teams))[:, None]).all()
    owners = np.array([run.genomes.index(one) for one in seen["genomes"]])
    return run, owners.reshape(teams.shape), seen["scores"].reshape(teams.shape)


@pytest.mark.parametrize(("credit", "rule"), [(None, np.mean), ("individual", np.max)])
def test_clones_share_a_replica(credit, rule):
    run, owners, scores = tried(size=6, team=3, trials=2, credit=credit, shard=9)
    assert (owners == np.tile(np.arange(6), 2)[:, None]).all()
    assert run.fitness == pytest.approx(rule(scores, axis=1).reshape(2, 6).mean(axis=0))


@pytest.mark.parametrize("credit", [None, "team"])
@pytest.mark.parametrize("size", [12, 10])
def test_a_mixture_is_credited_alone_or_together(credit, size):
    run, owners, scores = tried(size=size, team=4, trials=3, clones=False, credit=credit)
    assert all(len({*team}) == 4 for team in owners.tolist())
    assert np.bincount(owners.ravel()).min() >= 3 and len({*map(frozenset, owners.tolist())}) > 3
    given = scores.mean(axis=1, keepdims=True).repeat(4, axis=1) if credit else scores
    assert run.fitness == pytest.approx([given[owners == n].mean() for n in range(size)])


@attrs.frozen(kw_only=True)
class Donor(ak.Creature):
    gift: float = ak.trait(0.5, low=0, high=1)


@attrs.frozen
class Commons(ak.Scenario):
    replicas: int = 1

    def make(self, seed):
        world = ak.GridWorld((3, 3), seed=seed, replicas=self.replicas)
        genome = ak.StrandGenome([ak.TraitGene("gift", 0.5, step=0.1, mutation_rate=0.5)], 1)
        body = Donor(actions=[ak.Turn("rest", 0)])
        world.populate(body, count=1, genome=genome, brain=ak.RandomBrain())
        return world

    def fitness(self, creatures):
        gifts = creatures.traits["gift"]  # What is given is doubled, and shared by all four.
        return np.bincount(creatures.replica, gifts)[creatures.replica] / 2 - gifts


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_giving_evolves_under_team_selection_and_not_among_strangers(seed):
    def given(**settings):  # The mean payoff equals the mean gift.
        run = ak.evolve(Commons(), 25, seed=seed, size=60, ticks=1, team=4, **settings)
        return run.mean_fitness[-1]

    assert given(clones=False) < 0.25 and min(given(), given(clones=False, credit="team")) > 0.7


def test_a_team_can_mate_where_a_lone_creature_cannot():
    settings = {"seed": 1, "size": 4, "ticks": 700, "fitness": "offspring"}
    with pytest.raises(ak.SetupError, match="Try teams"):
        ak.Evolution(garden.Garden(size=6, grass=0.4, creatures=4), **settings)
    assert (
        ak.evolve(
            garden.Garden(size=6, grass=0.4, creatures=4), 1, team=4, **settings
        ).fitness.sum()
        > 0
    )


@attrs.frozen
class Budding(ak.LifeCycle):
    anywhere: bool = False

    def breed(self, creatures):
        self.population.give_birth(creatures, anywhere=self.anywhere)


@attrs.frozen
class Box(ak.Scenario):
    replicas: int = 1
    anywhere: bool = False

    def make(self, seed):
        world = ak.GridWorld((3, 3), seed=seed, replicas=self.replicas)
        world.populate(garden.Grazer(life=Budding(self.anywhere)), count=1)
        return world


@pytest.mark.parametrize(("team", "children"), [(1, 20), (8, 20), (9, 0)])
@pytest.mark.parametrize("anywhere", [False, True])
def test_a_trial_counts_only_children_for_whom_there_is_room(team, children, anywhere):
    run = ak.evolve(
        Box(anywhere=anywhere), 1, seed=1, size=2, ticks=20, fitness="offspring", team=team
    )
    assert (run.fitness * team).tolist() == [children] * 2
    assert run.world.space.room(True).tolist() == [9 - team] * 2


def test_ranks_share_ties():
    scores, _ = ak.Rank().scores(np.array([5.0, -1, 5, 1e9]), np.zeros((4, 0)), None, RNG)
    assert scores.tolist() == [2.5, 1, 2.5, 4]


def test_pareto_orders_by_front_and_then_by_crowding():
    points = np.array([[0, 10], [1, 9], [2, 8], [10, 0], [0, 5], [1, 1], [0, 0]], float)
    scores, _ = ak.Pareto().scores(points[:, 0], points[:, 1:], None, RNG)
    assert scores.tolist() == [6.5, 4, 5, 6.5, 2.5, 2.5, 1]


@pytest.mark.parametrize("seed", range(5))
def test_pareto_puts_none_above_one_that_dominates_it(seed):
    points = np.random.default_rng(seed).integers(5, size=(80, 3)).astype(float)
    scores, _ = ak.Pareto().scores(points[:, 0], points[:, 1:], None, RNG)
    beats = (points[:, None] >= points).all(axis=2) & (points[:, None] > points).any(axis=2)
    assert (scores[:, None] > scores)[beats].all()
    free = ~beats.any(axis=0)
    assert scores[free].min() > scores[~free].max()


def test_novelty_is_the_mean_distance_to_the_nearest_in_the_generation_and_the_archive():
    now, old = RNG.random((1500, 2)), RNG.random((30, 2))
    scores, archive = ak.Novelty(neighbours=3, archived=1, room=99).scores(now[:, 0], now, old, RNG)
    gaps = np.sort(np.linalg.norm(now[:, None] - np.r_[now, old], axis=2))
    assert scores == pytest.approx(gaps[:, 1:4].mean(axis=1))
    assert archive.shape == (99, 2) and len(old) == 30
    assert ak.Novelty().scores(now[:1, 0], now[:1], None, RNG)[0].tolist() == [0]


def test_selection_goes_by_the_score_and_the_records_by_fitness():
    @attrs.frozen
    class Perverse(ak.Score):
        def scores(self, fitness, measures, state, rng):
            return -fitness, (state or 0) + 1

    run = ak.evolve(Commons(), 15, seed=1, size=40, ticks=1, team=4, score=Perverse())
    assert run.mean_fitness[-1] < 0.25 and run.pools["donor"].score_state == 15
    assert run.best_fitness[-1] == run.fitness.max() and (run.scores == -run.fitness).all()
    assert run.best is run.genomes[run.fitness.argmax()]


SETTINGS = [
    {"score": "novelty", "speciation": True},
    {"score": ak.Novelty(archived=0.5), "measures": "eaten, meals_per_100_steps"},
    {"score": "pareto", "measures": ["-pain"], "team": 2, "clones": False, "shard": 4},
    {"score": "rank", "team": 3},
]


@pytest.mark.parametrize("settings", SETTINGS)
def test_it_resumes_exactly_and_keeps_its_lineage(settings, tmp_path):
    def start():
        return ak.Evolution(GARDEN, seed=1, size=8, ticks=30, **settings)

    start().run(2).save(tmp_path / "half.alife")
    with ak.Lineage(whole := start(), tmp_path / "tree.csv", keep=["eaten"]):
        whole.run(4)
    resumed = ak.load(tmp_path / "half.alife").run(2)
    assert resumed.fingerprint() == whole.fingerprint() and (resumed.scores == whole.scores).all()
    assert resumed.pools["creature"].spread == whole.pools["creature"].spread
    assert len((tmp_path / "tree.csv").read_text().splitlines()) == 33
    assert not any(species.stagnant for species in whole.species)


def test_a_function_among_the_measures_is_given_again_on_loading(tmp_path):
    measures = ["age", lambda creatures: creatures.position[0]]
    run = ak.evolve(GARDEN, 1, seed=1, size=4, ticks=9, score="novelty", measures=measures)
    run.save(tmp_path / "a.alife")
    with pytest.raises(ak.SetupError, match="measures="):
        ak.load(tmp_path / "a.alife")
    again = ak.load(tmp_path / "a.alife", measures=measures)
    assert again.run(1).fingerprint() == run.run(1).fingerprint()


def test_each_population_can_have_its_own_team_and_score():
    run = ak.evolve(
        Arena(brain="neat+program"), 2, seed=1, size=4, ticks=10, population="neat+program",
        team={"neat": 3}, score={"program": "novelty"}, fitness="age",
    )  # fmt: skip
    assert [x.tally.founders.tolist() for x in run.world.populations.values()] == [[3] * 4, [1] * 4]
    assert run.measures["program"].shape == (4, 2) and run.measures["neat"].shape == (4, 0)


def test_telling_what_a_trial_would_find_breeds_the_same_children():
    by_trials, by_hand = (ak.Evolution(GARDEN, seed=1, size=8, ticks=40) for _ in range(2))
    for _ in range(3):
        assert by_hand.ask() == by_hand.ask() == by_trials.run(1).genomes
        by_hand.tell(by_trials.fitness)
    assert by_hand.best_fitness == by_trials.best_fitness and by_hand.world is None
    assert (by_hand.parents == by_trials.parents).all()


def test_ask_and_tell_resume_and_record(tmp_path):
    def step(run):
        marks = [genome.digest[0] for genome in run.ask()]
        return run.tell(marks, measures=marks)

    run = ak.Evolution(GARDEN, seed=1, size=6, score="novelty")
    with Recorder(run, tmp_path / "out", lineage=True, keep=["genome", "eaten"]):
        step(run).ask()
        run.save(tmp_path / "a.alife")
        step(step(run))
    assert step(step(ak.load(tmp_path / "a.alife"))).fingerprint() == run.fingerprint()
    assert len((tmp_path / "out/lineage.csv").read_text().splitlines()) == 19


@pytest.mark.parametrize(
    ("told", "message"),
    [
        (([1, 2],), "each of the 4"),
        (([1, 2, 3, np.nan],), "finite"),
        (("best",), "numbers"),
        (([1] * 4,), "needs the measures"),
        (([1] * 4, [[1]]), "a row for each"),
    ],
)
def test_a_bad_tell_changes_nothing(told, message):
    run = ak.Evolution(GARDEN, seed=1, size=4, score="novelty")
    with pytest.raises(ak.SetupError, match=message):
        run.tell(*told)
    assert run.generation == 0 and run.tell([1] * 4, [1, 2, 3, 9]).scores.argmax() == 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"team": 2, "shared": True}, "shared=False"),
        ({"clones": False}, "cannot matter with team=1"),
        ({"credit": "team"}, "cannot matter with team=1"),
        ({"team": 9, "size": 4, "clones": False}, "cannot be drawn"),
        ({"team": 70, "size": 4}, "no room"),
        ({"team": 60, "size": 100_000}, "at most 5,000,000 lives"),
        ({"score": "novel"}, "novelty"),
        ({"score": "pareto", "size": 4}, "second objective"),
        ({"measures": "eaton", "size": 4}, "eaten"),
        ({"measures": [3]}, "a name or a function"),
        ({"score": "rank", "speciation": ak.Speciation(stagnation=3)}, "stagnation"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(ak.AlifeError, match=message):
        ak.evolve(GARDEN, 1, seed=1, ticks=2, **settings)
