"""A population: one named kind of creature, with its births and deaths."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from alifekit.core.anatomy import Anatomy
from alifekit.core.arrays import Array, object_array
from alifekit.core.batch import Batch
from alifekit.core.body import Creature, LifeCycle
from alifekit.core.columns import Column
from alifekit.core.errors import SetupError
from alifekit.core.genome import Genome
from alifekit.core.individual import Individual
from alifekit.core.kind import Kind
from alifekit.core.mind import Brain, Learner
from alifekit.core.plugin import overrides
from alifekit.core.registry import check_name
from alifekit.core.tally import Tally

if TYPE_CHECKING:
    from alifekit.core.engine import Engine

_COLUMNS = {
    "id": Column(0, read_only=True),
    "age": Column(0),
    "genome": Column(None, read_only=True),
    "parents": Column(-1, shape=2, read_only=True),
    "generation": Column(0, read_only=True),
    "offspring": Column(0, read_only=True),
    "founder": Column(False, read_only=True),
    "success": Column(False),
    "reward": Column(0.0, read_only=True),
    "total_reward": Column(0.0, dtype=np.float64, read_only=True),
    "fate": Column(0, read_only=True),
}


class Creatures(Batch):
    """A batch of creatures. Its columns include `id`, `age`, `action` and each drive."""

    __slots__ = ()
    _kind: "Population"

    @property
    def dying(self) -> Array:
        """Whether each has been killed and will leave at this tick's deaths, `(n,)`."""
        dying: Array = self.fate != 0
        return dying

    @property
    def cause(self) -> Array:
        """Each one's cause of death as text, `(n,)`; empty for the living."""
        return object_array(self._kind.causes).take(np.asarray(self.fate))

    def kill(self, cause: str = "killed") -> None:
        """Kills the creatures. They finish the tick, and the first cause given stands."""
        self._kind.kill(self.rows, check_name(cause, "cause of death"))
        self._kind.engine.changed()

    def individuals(self) -> list[Individual]:
        """A handle on each creature, which stays valid when rows move."""
        pairs = zip(self.id.tolist(), self.rows.tolist(), strict=True)
        return [Individual(self._kind, identity, row) for identity, row in pairs]


@attrs.frozen(eq=False)
class Brood:
    """Creatures about to be born, at places reserved for them. Arrays have the creatures last."""

    replicas: Array
    places: Array
    genomes: Array
    parents: Array | int = -1
    generation: Array | int = 0
    founders: bool = False


class Population(Kind):
    """One kind of creature with its genomes, brains and learners. Iterate it for individuals.

    Attributes:
        founders: The genomes that it started from.
        tally: Its births, deaths and actions so far, for each replica.
    """

    batch_type = Creatures
    mobile = True
    anatomy: Anatomy

    def __init__(
        self,
        engine: "Engine",
        name: str,
        creature: Creature,
        founders: Sequence[Genome],
        brain: Brain,
        learners: Sequence[Learner] | None,
    ) -> None:
        super().__init__(engine, name, creature)
        self.founders = tuple(founders)
        self.brain = brain
        self.learners = learners
        self.tally = Tally(engine.replicas)
        self.causes = [""]
        self.doomed = False
        self.owed: Array = np.zeros(0, np.int64)  # The replicas of founders who wait for room.
        self.broods: list[Brood] = []

    def __iter__(self) -> Iterator[Individual]:
        yield from self.batch(self.table["id"].argsort()).individuals()

    def wire(self, kinds: tuple[str, ...]) -> None:
        old = getattr(self, "table", None)
        anatomy = self.anatomy = Anatomy(self, kinds)
        self.plugin, self.layout = anatomy.body.plugin, anatomy.layout
        mind = anatomy.mind()
        for mount in mind:
            mount.kind = self
        anatomy.check_learners()
        if taken := sorted(anatomy.columns().keys() & {*_COLUMNS, *dir(Creatures), "replica"}):
            raise SetupError(f"No drive or head can be named {taken[0]!r}: the engine uses that.")
        self.table = self._lay_out({**_COLUMNS, **anatomy.columns()}, anatomy.body.walk(), mind)
        self.tally.lay_out(tuple(anatomy.actions), kinds)
        if old:
            # A new kind adds neurons. They start as at a birth, and all else stays as it was.
            rows = self.table.append(old.size)
            self.table.copy_from(old)
            self._express(rows)
            for mount in mind:
                mount.plugin.born(self.batch(rows, mount))
            self.table.copy_from(old)

    def state(self) -> dict[str, Any]:
        extra = {"causes": self.causes, "owed": self.owed, "tally": self.tally.state()}
        return {**super().state(), **extra}

    def kill(self, rows: Array, cause: str) -> None:
        """Marks rows to be removed by `bury`."""
        if len(rows):
            if cause not in self.causes:
                self.causes.append(cause)
            fate = self.table["fate"]
            fate[rows[fate[rows] == 0]] = self.causes.index(cause)
            self.doomed = True

    def add_founders(self, replicas: Array) -> None:
        """Asks for one newborn in each of `replicas`, with a founder's genome drawn at random.

        They are born at random free places at this tick's births, or as soon as there is room.
        """
        self.owed = np.concatenate([self.owed, replicas])

    def bury(self) -> None:
        """Tells hooks and observers of the deaths, then removes the dead."""
        table, rows = self.table, np.zeros(0, np.intp)
        while self.doomed:  # A `died` hook may kill more.
            self.doomed = False
            told, rows = rows, table["fate"].nonzero()[0]
            fresh = np.setdiff1d(rows, told) if len(told) else rows
            if len(fresh):
                self.call("died", fresh)
        for observer in self.engine.observers:
            observer.died(self.batch(rows))
        self.tally.died(table, rows, self.causes)
        self.engine.space.lift(self, rows)
        self.engine.space.renumber(self, table.remove(rows))
        self.engine.lease += 1

    def breed(self) -> None:
        """Runs the life cycle, and delivers all of this tick's births."""
        life = self.anatomy.life
        if self.table.size and overrides(life, "breed", LifeCycle):
            life.breed(self.batch())
        if len(self.owed):
            placed, places = self.engine.space.reserve(self, self.owed)
            replicas, self.owed = self.owed[placed], self.owed[~placed]
            genomes = object_array(self.founders or [None])
            if len(genomes) > 1:
                genomes = life.rng.choice(genomes, len(replicas))
            self.broods.append(Brood(replicas, places, genomes))
        broods, self.broods = self.broods, []
        for brood in broods:
            self.deliver(brood)

    def deliver(self, brood: Brood) -> None:
        """Adds a brood's rows, expresses the genomes, and tells hooks and observers."""
        engine, table, count = self.engine, self.table, len(brood.replicas)
        if not count:
            return
        rows = table.append(count)
        engine.lease += 1
        table["id"][rows] = np.arange(engine.next_id, engine.next_id + count)
        engine.next_id += count
        table["replica"][rows] = brood.replicas
        table["genome"][rows] = brood.genomes
        table["parents"][:, rows] = brood.parents
        table["generation"][rows] = brood.generation
        table["founder"][rows] = brood.founders
        self.tally.born(brood.replicas, brood.founders)
        engine.space.put(self, np.arange(rows.start, rows.stop), brood.places)
        self._express(rows)
        self.call("born", rows)
        for observer in engine.observers:
            observer.born(self.batch(rows))

    def _express(self, rows: slice) -> None:
        if (genome := self.anatomy.genome) is not None:
            genome.express(self.table["genome"][rows].tolist(), self.batch(rows, genome.mount))
