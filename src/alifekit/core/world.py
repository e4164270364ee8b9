"""The `World` interface: everything that a user does with a world."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NoReturn, Self

import attrs
import numpy as np

from alifekit.core.engine import founding, journal, running, setting, snapshot, tick
from alifekit.core.engine.engine import Engine, Phase
from alifekit.core.engine.interrupts import deferred_interrupt
from alifekit.core.engine.objects import ObjectKind
from alifekit.core.engine.orders import Order, check_orders
from alifekit.core.engine.population import Population
from alifekit.core.errors import DeadError, SetupError, StateError, UnknownNameError
from alifekit.core.interfaces.brain import Brain, SavedBrain
from alifekit.core.interfaces.creature import Creature
from alifekit.core.interfaces.genome import Genome
from alifekit.core.interfaces.learner import Learner
from alifekit.core.interfaces.object_type import ObjectType
from alifekit.core.interfaces.observer import Observer
from alifekit.core.interfaces.process import Process
from alifekit.core.interfaces.space import Space
from alifekit.core.layout import Layout
from alifekit.core.parameters import parameter, whole_number
from alifekit.core.plugin import Plugin
from alifekit.core.registry import check_name
from alifekit.core.simulation import Simulation
from alifekit.core.state import tally
from alifekit.core.state.arrays import Array, Named
from alifekit.core.state.individual import Individual
from alifekit.core.state.tally import Ratio
from alifekit.io.codec import fingerprint
from alifekit.pictures import drawing
from alifekit.pictures.page import Page
from alifekit.pictures.scene import scene

SUMMARY_KEYS = frozenset(
    {"seed", "ticks", "creature_steps", "seconds", "alive", "births", "deaths", "action_counts"}
    | {"fingerprint", "stopped", "mean_fitness", "best_fitness", "non_viable"}
)


def fixed_seed(seed: int | None) -> int:
    """Checks a seed, or draws one of 32 bits, which is short to type and survives JSON."""
    if seed is None:
        return int(np.random.SeedSequence().generate_state(1)[0])
    return whole_number("seed", seed)


@attrs.frozen(kw_only=True, eq=False, slots=False)
class World(Plugin, Simulation, ABC):
    """A place where creatures live. A subclass supplies the geometry and inherits the rest.

    Fill it with `scatter` and `populate`, `run` it, and look at its `populations` or its `summary`.
    Its parameters are fixed. All that changes is saved by `save`, and hashed by `fingerprint`.

    Args:
        seed: Fixes every random draw. If None, one is drawn and kept here.
        replicas: How many independent copies of the world step together.
    """

    interface: ClassVar[str] = "world"
    time_unit: ClassVar[str] = "tick"
    seed: int = attrs.field(default=None, converter=fixed_seed)
    replicas: int = parameter(1, "independent copies that step together", low=1, kw_only=True)

    @abstractmethod
    def make_space(self, engine: Engine) -> Space:
        """Makes the object that keeps track of where things are."""

    def make_page(self) -> Page:
        """Makes the object that lays the world out for pictures. Without one it has none."""
        raise SetupError(f"A {type(self).__name__} cannot be drawn. Give it a make_page method.")

    @cached_property
    def _page(self) -> Page:
        return self.make_page()

    @cached_property
    def _engine(self) -> Engine:
        return Engine(self)

    # Filling it

    def declare(self, kind: ObjectType | Creature, *, name: str | None = None) -> None:
        """Announces a kind that will appear later. The kinds are fixed at the first tick.

        For a creature with another genome or brain than its default, use `populate(count=0)`.
        """
        if isinstance(kind, Creature):
            self.populate(kind, count=0, name=name)
        else:
            self.scatter(kind, count=0, name=name)

    def scatter(
        self,
        kind: ObjectType,
        *,
        count: int | None = None,
        density: float | None = None,
        at: Any = None,
        name: str | None = None,
        replica: int | None = None,
        region: str | None = None,
    ) -> ObjectKind:
        """Places objects in every replica. Give one of `count`, `density` and `at`.

        Args:
            kind: What to place.
            count: How many in each replica, at random free places.
            density: The share of all places to fill, rounded to a whole count.
            at: A list of coordinates.
            name: The kind's name, so that one class can be several kinds.
            replica: Place them in this replica only.
            region: Place them in this region only, of which a density is then a share. From now
                on, each object of this kind that respawns comes back in the region that it left.

        Raises:
            NoRoomError: They do not fit. Nothing has changed.
        """
        request = founding.Placement(self._engine, count, density, at, replica, False, region)
        objects = founding.object_kind(self._engine, kind, name)
        founding.scatter(request, objects)
        return objects

    def populate(
        self,
        creature: Creature,
        *,
        count: int | None = None,
        density: float | None = None,
        at: Any = None,
        genome: Genome | Sequence[Genome] | None = None,
        brain: Brain | SavedBrain | None = None,
        learners: Sequence[Learner] | None = None,
        name: str | None = None,
        replica: int | None = None,
        region: str | None = None,
    ) -> Population:
        """Places founders, as `scatter` places objects.

        Args:
            creature: Their body.
            count: How many in each replica, at random free places.
            density: The share of all places to fill.
            at: A list of coordinates.
            genome: One genome, or a list that is dealt out in turn, replica by replica. Of a list
                longer than that takes, they get a random sample. By default, the creature's own.
            brain: Their brain. By default, the one that the genomes describe. With one from
                `ak.load_brain`, every newborn starts with its weights.
            learners: How the brains learn. By default, the brain decides; `[]` freezes them.
            name: The population's name.
            replica: Place them in this replica only.
            region: Place them in this region only.

        Raises:
            SetupError: They do not fit, or the plugins cannot work together. Nothing has changed.
        """
        request = founding.Placement(self._engine, count, density, at, replica, True, region)
        return founding.populate(request, creature, name, genome, brain, learners)

    def layout_for(self, creature: Creature, *, name: str | None = None) -> Layout:
        """The inputs and heads that a body would have here, for making a brain or genome to fit."""
        return founding.layout_for(self._engine, creature, name)

    def check_room(
        self,
        count: int,
        creature: Creature | None = None,
        *,
        genome: Genome | None = None,
        brain: Brain | None = None,
        learners: Sequence[Learner] | None = None,
        name: str | None = None,
    ) -> None:
        """Raises unless `count` more creatures fit in each replica. Call it before costly work.

        Given the other arguments of `populate`, with one sample genome, it checks their memory too.
        """
        founding.Placement(self._engine, count, None, None, None, True).check_creatures()
        if creature is not None:
            genomes, total = [] if genome is None else [genome], count * self.replicas
            founding.dry_run(self._engine, creature, name, genomes, brain, learners, total)

    def stream(self, name: str) -> np.random.Generator:
        """A named stream of random numbers for a script, derived from the seed and saved."""
        return self._engine.stream(f"world.script.{name}")

    def add_process(self, process: Process, *, name: str | None = None) -> None:
        """Adds a process. Processes run at the start of each tick, in the order added."""
        founding.add_process(self._engine, process, name)

    # Running it

    def set(self, values: Mapping[str, Any]) -> None:
        """Changes parameters by path, as `{"red.sting": 45, "hare.q.rate": 0.1}`, in all replicas.

        All state is kept. If any value is refused, nothing changes.
        """
        setting.change(self._engine, values)

    def get(self, path: str) -> Any:
        """The present value of the parameter at a path."""
        mount, name, _ = setting.find(self._engine, path)
        return getattr(mount.plugin, name)

    def step(self, actions: Mapping[int, Order] | None = None) -> None:
        """Runs one tick.

        Args:
            actions: Overrules some brains, as `{3: "eat"}`, or by head, as `{3: {"Turn": 0.2}}`.
        """
        if not isinstance(actions, Mapping | None):
            raise SetupError(f'actions must map ids to actions, as {{3: "eat"}}, not {actions!r}.')
        self._engine.check_idle("step", between_ticks=True)
        running.step_with(self._engine, check_orders(self._engine, actions) if actions else {})

    def perceive(self) -> dict[str, dict[str, Array]]:
        """Begins the next tick, and returns what each population senses: `(labels, n)` by sense.

        The creatures are in the order of `population.members`. The processes and `update` hooks
        run now, and `step` does the rest of the tick.
        """
        tick.open_next(self._engine)
        return {
            name: {key: values.copy() for key, values in population.sense().items()}
            for name, population in self._engine.populations.items()
        }

    def run(self, ticks: int, *, engine: str | None = None) -> Self:
        """Runs for some ticks, or until extinction. Ctrl-C takes effect between two ticks.

        Args:
            ticks: How many.
            engine: `"auto"`, `"numpy"` or `"compiled"`, which all give the same bits. By default,
                what `ak.use_engine` or `ALIFEKIT_ENGINE` says, or else `"auto"`.
        """
        with deferred_interrupt() as stopping:
            running.run(self._engine, whole_number("ticks", ticks), engine, None, stopping)
        return self

    def explain(self, ticks: int = 200) -> str:
        """Says which stages stay in Python, why, and at what cost.

        It finds out by timing that many ticks of a copy, of which no observer hears.
        """
        return running.explain(self._engine, whole_number("ticks", ticks, 1))

    # Looking at it

    @property
    def elapsed(self) -> int:
        return self.tick

    @property
    def failure(self) -> str | None:
        """Says which error has left the world half changed, if a hook has raised one."""
        return self._engine.failure

    @property
    def tick(self) -> int:
        """How many ticks have ended."""
        return self._engine.tick

    @property
    def stopped(self) -> str | None:
        """`"extinct"` if no creature is left, else None."""
        return "extinct" if self._engine.extinct else None

    @cached_property
    def space(self) -> Space:
        """The geometry's primitives. `ak.CellSpace.of(world)` has the type for cells."""
        return self._engine.space

    @property
    def scenario(self) -> Any:
        """The `Scenario` that built this world, or None."""
        return self._engine.scenario

    @property
    def kinds(self) -> tuple[str, ...]:
        """The names of all kinds, the ground first."""
        return self._engine.layout.kinds

    @property
    def populations(self) -> Mapping[str, Population]:
        """The kinds of creature by name."""
        return Named("population", self._engine.populations)

    @property
    def objects(self) -> Mapping[str, ObjectKind]:
        """The kinds of object by name."""
        return Named("kind of object", self._engine.objects)

    @property
    def creatures(self) -> list[Individual]:
        """Every living creature, by population and then by id."""
        return [creature for group in self._engine.populations.values() for creature in group]

    def process(self, name: str) -> Any:
        """A process's own columns, as a batch with one row for each replica."""
        return Named("process", self._engine.processes)[name].plugin.replicas

    def creature(self, identity: int) -> Individual:
        """The living creature with this id."""
        if (found := self._engine.find(whole_number("An id", identity))) is not None:
            return found
        if 0 <= identity < self._engine.next_id:
            raise DeadError(f"Creature {identity} is dead.")
        raise UnknownNameError(f"There is no creature with the id {identity}.")

    @property
    def action_counts(self) -> Mapping[str, int]:
        """How often each action was aimed at each kind, as `"eat:rock"`, failures included."""
        return Named("action count", tally.action_counts(self._tallies()))

    def action_table(self) -> list[tally.ActionCount]:
        """The action counts split by population, replica and success, ready for a data frame."""
        return list(tally.action_rows(self._tallies()))

    def measures(self) -> dict[str, Array]:
        """The scenario's measures in each replica, `(replicas,)`, with NaN where undefined."""
        return {name: ratio.by_replica for name, ratio in self._ratios().items()}

    def summary(self) -> dict[str, Any]:
        """The run so far as plain data, with the measures pooled over the replicas."""
        tallies = self._tallies().values()
        return {
            "seed": self.seed,
            "ticks": self.tick,
            "creature_steps": sum(int(counts.count().sum()) for counts in tallies),
            "alive": sum(map(len, self._engine.populations.values())),
            "births": sum(int(counts.births.sum()) for counts in tallies),
            "deaths": sum(int(counts.deaths.sum()) for counts in tallies),
            "action_counts": dict(self.action_counts),
            "fingerprint": self.fingerprint(),
            "stopped": self.stopped,
            **{name: ratio.pooled for name, ratio in self._ratios().items()},
        }

    def render(self, replica: int = 0, scale: int | None = None) -> Array:
        """Draws one replica as uint8 `(height, width, 3)`, with `scale` pixels to a cell."""
        return drawing.render(scene(self._engine, replica), scale)

    def __str__(self) -> str:
        return f"tick {self.tick:,}\n{drawing.text(scene(self._engine))}"

    def fingerprint(self) -> str:
        """A hash of the whole state. Equal seeds give equal hashes on one installation."""
        return fingerprint(self._engine.state())

    def _checkpoint(self) -> dict[str, Any]:
        self._engine.check_idle("be saved", between_ticks=True)
        return {"world": snapshot.contents(self)}

    def _tell_all(self) -> None:
        if self._engine.phase < Phase.HOOKS:
            journal.flush(self._engine)

    @cached_property
    def _observers(self) -> list[Observer]:
        return self._engine.observers

    def _tallies(self) -> dict[str, tally.Tally]:
        return {name: population.tally for name, population in self._engine.populations.items()}

    def _ratios(self) -> dict[str, Ratio]:
        measures = self.scenario.measures(self) if self.scenario else {}
        ratios = {name: Ratio.of(measure) for name, measure in measures.items()}
        for name, ratio in ratios.items():
            if check_name(name, "measure") in SUMMARY_KEYS:
                raise SetupError(f"A measure cannot be named {name!r}: every summary has that key.")
            for shape in {ratio.total.shape, ratio.count.shape} - {(self.replicas,)}:
                raise SetupError(
                    f"The measure {name!r} must have one value for each of the {self.replicas} "
                    f"replicas, not shape {shape}."
                )
        return ratios

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        raise StateError("A world cannot be copied or pickled. Use world.save() and ak.load().")
