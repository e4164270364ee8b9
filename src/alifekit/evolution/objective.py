"""A scenario as a function of flat weight vectors, for other people's optimisers."""

import hashlib
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from alifekit.brains.networks.network import NetworkBrain
from alifekit.brains.networks.perceptron import perceptron
from alifekit.core.engine import Population, engine_of
from alifekit.core.errors import SetupError
from alifekit.core.interfaces import Learner, SavedBrain, expect
from alifekit.core.parameters import whole_number
from alifekit.core.state import Array
from alifekit.core.world import fixed_seed
from alifekit.evolution.settings import Fitness, settings_for
from alifekit.evolution.shards import population_of
from alifekit.evolution.trials import Entry, Trials
from alifekit.genetics.weights import WeightGenome
from alifekit.scenarios.base.inputs import InputFiles
from alifekit.scenarios.base.relevance import refuse_unused
from alifekit.scenarios.base.scenario import Scenario


class Scores(NamedTuple):
    """Each vector's `fitness`, `(n,)`, and `measures`, `(n, measures)`: means over its lives."""

    fitness: Array
    measures: Array


class Objective:
    """Scores a batch of weight vectors in one call, as CMA-ES or MAP-Elites needs.

    Each vector becomes the brain of a creature, which lives alone in its own replica of the
    scenario. Higher fitness is better. Each call has new worlds, unless it is given a seed.

    Args:
        scenario: Builds the worlds.
        hidden: The sizes of the hidden layers of a perceptron. By default there are none.
        network: Or else, any network with all its lobes.
        measures: What to report besides fitness: names of the scenario's measures or of columns,
            or functions of a batch. The last two are taken at death, or at the end.
        fitness: A column or a function of a batch. By default, as in the scenario's evolution.
        ticks: The length of a life. By default, likewise.
        trials: How many lives each vector gets.
        shared: Whether a batch lives in one world, so that its vectors compete.
        population: Whose brains they are, where the scenario has several.
        learners: Change the weights within a life. By default they stay as they are.
        seed: Fixes the worlds of all calls. If None, one is drawn.
        check: Whether to refuse a parameter of the scenario that is set and cannot matter.
        team: How many creatures in a replica have each vector.
        shard: The most lives in one world, as in `Settings`.
        workers: How many threads run those worlds. By default, one for each core.
        client: A Dask client that runs them instead.

    Attributes:
        size: The length of a vector.
        names: The synapse that each of its numbers is for.
    """

    def __init__(
        self,
        scenario: Scenario,
        *,
        hidden: Sequence[int] | None = None,
        network: NetworkBrain | None = None,
        measures: Sequence[Fitness | str] = (),
        fitness: Fitness | str | None = None,
        ticks: int | None = None,
        trials: int = 1,
        shared: bool = False,
        population: str | None = None,
        learners: Sequence[Learner] = (),
        seed: int | None = None,
        check: bool = True,
        team: int = 1,
        shard: int | None = None,
        workers: int | None = None,
        client: Any = None,
    ) -> None:
        self.scenario, self.seed = expect(scenario, Scenario, "scenario"), fixed_seed(seed)
        if hidden is not None and network is not None:
            raise SetupError("Give hidden or network, not both.")
        given: dict[str, Any] = {
            "fitness": fitness,
            "ticks": ticks,
            "trials": trials,
            "shared": shared,
        }
        given |= {"measures": measures, "team": team, "shard": shard, "score": None}
        given = {
            name: value for name, value in given.items() if value is not None or name == "score"
        }
        usual = {k: x for k, x in scenario.evolution.items() if k not in ("clones", "credit")}
        self._settings = settings_for(population, [population], usual, given)
        self._trials = Trials(scenario, InputFiles(), [self._settings])
        self._trials.run_on(workers, client)
        self._learners, self._rng = learners, np.random.default_rng(self.seed)
        self._process = os.getpid()
        world = self._trials.build(0, 1)
        layout = population_of(world, population).layout
        self.network = network or perceptron(
            layout, hidden or (), choice="softmax", temperature=0.1
        )
        if not learners:  # So that a saved brain does not start to learn in another world.
            fixed = [attrs.evolve(one, plastic=False) for one in self.network.connections]
            self.network = attrs.evolve(self.network, connections=fixed)
        sample = self._seated(WeightGenome(self.network, []))
        if check:
            refuse_unused([(scenario, engine_of(sample).world)])
        wiring = sample.brain.wiring  # type: ignore[attr-defined]
        self.names = [f"{a}->{b}" for link in wiring.connections for a, b in link.pairs()]
        self.size = len(self.names)

    def __call__(self, vectors: Any, seed: int | None = None) -> Scores:
        """Scores `(n, size)` vectors. With a seed, one batch always gets the same scores."""
        genomes = [WeightGenome(self.network, row) for row in self._checked(vectors, 2)]
        seed = self._next_seed(genomes) if seed is None else whole_number("seed", seed)
        entry = Entry(self._settings, genomes, learners=self._learners)
        fitness, measures, *_ = self._trials.run([entry], seed).marks[0]
        if not measures.shape[1]:  # Nobody could develop, or nothing is measured.
            measures = np.full((len(genomes), len(self._settings.measures)), np.nan)
        return Scores(fitness, measures)

    def genome(self, vector: Any) -> WeightGenome:
        """One vector as a genome, for `scenario.build(genomes=...)` or `evolve`."""
        return WeightGenome(self.network, self._checked(vector, 1))

    def brain(self, vector: Any) -> SavedBrain:
        """One vector as an ordinary brain, to `save` or to give to `scenario.with_brain`."""
        return next(iter(self._seated(self.genome(vector)))).brain.export()  # type: ignore[no-any-return]

    def __getstate__(self) -> dict[str, Any]:
        """Each copy that is sent to a worker gets a stream of its own."""
        return {**vars(self), "_rng": self._rng.spawn(1)[0]}

    def _next_seed(self, genomes: Sequence[WeightGenome]) -> int:
        seed = int(self._rng.integers(2**63))
        if os.getpid() != self._process:  # Forked workers all start with the same stream.
            digest = hashlib.sha256(b"".join(one.weights.tobytes() for one in genomes)).digest()
            seed ^= int.from_bytes(digest[:7])
        return seed

    def _seated(self, genome: WeightGenome) -> Population:
        entry = Entry(self._settings, [genome], learners=self._learners)
        return self._trials.seat(self._trials.build(0, 1), entry)

    def _checked(self, vectors: Any, dimensions: int) -> Array:
        array = np.asarray(vectors, float)
        if array.ndim != dimensions or array.shape[-1] != self.size or not array.size:
            wanted = f"(n, {self.size})" if dimensions == 2 else f"({self.size},)"
            raise SetupError(f"The weights must have the shape {wanted}, not {array.shape}.")
        return array
