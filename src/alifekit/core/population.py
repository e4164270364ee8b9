"""A population: one named kind of creature, with its births and deaths."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np

from alifekit.core.anatomy import Anatomy
from alifekit.core.arrays import Array, object_array
from alifekit.core.batch import ALL, Batch
from alifekit.core.body import Creature, LifeCycle
from alifekit.core.columns import Column
from alifekit.core.errors import BatchError, SetupError, StateError
from alifekit.core.genome import Genome
from alifekit.core.individual import Individual
from alifekit.core.kind import Kind
from alifekit.core.mind import Brain, Learner
from alifekit.core.plugin import Mount, overrides
from alifekit.core.registry import check_name
from alifekit.core.saved import SavedBrain
from alifekit.core.tally import Tally

if TYPE_CHECKING:
    from alifekit.core.engine import Engine

MAX_CREATURES = 5_000_000
_COLUMNS = {
    "id": Column(0, read_only=True),
    "age": Column(0),
    "birth": Column(0, read_only=True),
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
        dying.setflags(write=False)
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
    columns: Mapping[str, Array] = attrs.Factory(dict)


class Population(Kind):
    """One kind of creature with its genomes, brains and learners. Iterate it for individuals.

    Attributes:
        founders: The genomes that it started from.
        sterile: Whether births are switched off, as they are in a trial of `evolve`.
        tally: Its births, deaths and actions so far, for each replica.
    """

    batch_type = Creatures
    mobile = True
    expected = 0  # The founders that are about to be placed.
    varied: tuple[str, ...] = ()  # Paths of traits that are columns though no gene sets them.
    anatomy: Anatomy

    def __init__(
        self,
        engine: "Engine",
        name: str,
        creature: Creature,
        founders: Sequence[Genome],
        brain: Brain | SavedBrain | None,
        learners: Sequence[Learner] | None,
    ) -> None:
        super().__init__(engine, name, creature)
        self.given_brain = brain
        self.found_on(founders)
        self.sterile = False
        self.drive_type: np.dtype[Any] = np.dtype(np.float32)  # It widens once a drive needs it.
        self.learners = learners
        self.tally = Tally(engine.replicas)
        self.causes = [""]
        self.doomed = False
        self.owed: Array = np.zeros(0, np.int64)  # The replicas of founders who wait for room.
        self.broods: list[Brood] = []

    def __iter__(self) -> Iterator[Individual]:
        yield from self.batch(self.rows_by_id()).individuals()

    def rows_by_id(self) -> Array:
        """The rows of the living in order of birth, which deaths do not disturb."""
        return self.table["id"].argsort()

    def total(self, column: str | None = None) -> Array:
        """How many are alive in each replica, or the sum of one of their columns: `(replicas,)`."""
        values = None if column is None else self.table[column]
        living = np.bincount(self.table["replica"], values, self.engine.replicas)
        total: Array = living + self.tally.sums.get(str(column), 0)
        return total

    def found_on(self, founders: Sequence[Genome]) -> None:
        """Sets the founders, and the brain that they describe. `wire` must follow."""
        brain = (
            self.given_brain.brain if isinstance(self.given_brain, SavedBrain) else self.given_brain
        )
        if founders:
            brain = type(founders[0]).design(founders, brain)
        if brain is None:
            raise SetupError(f"{self.name} has no default genome. Give populate genome= or brain=.")
        if founders and brain.needs_genome and not founders[0].describes(brain):
            raise SetupError(
                f"A {type(founders[0]).__name__} does not describe a {type(brain).__name__}."
            )
        self.founders, self.brain = tuple(founders), brain

    def focus(self, rows: slice | Array = ALL) -> None:
        self.focused = rows
        if self._has_traits:
            self.anatomy.traits.focus(self.table, rows)

    def wire(self, kinds: tuple[str, ...], anew: bool = False) -> None:
        """See `Kind.wire`. If `anew`, the members keep their bodies and get newborn minds."""
        old = getattr(self, "table", None)
        anatomy = self.anatomy = Anatomy(self, kinds)
        reshaped = getattr(self, "layout", None) != anatomy.layout
        anew = anew or bool(old and anatomy.brain.positional and reshaped)
        self.plugin, self.layout = anatomy.body.plugin, anatomy.layout
        self._has_traits = bool(anatomy.traits.rules)
        self._breeds = overrides(anatomy.life, "breed", LifeCycle)
        if not self.plugin.solid:
            raise SetupError(f"{self.name} must be solid. For shared cells, use crowds=True.")
        mind = anatomy.mind()
        if anew and self.learners is not None and not anatomy.suits_learners():
            self.learners = None  # They were chosen for another kind of brain.
            return self.wire(kinds, anew)
        anatomy.check_learners()
        self.table = self._lay_out(
            [*_COLUMNS.items(), *anatomy.columns()], anatomy.body.walk(), mind
        )
        self.table.check_room(self.expected)
        self._imprint(slice(0))  # Refuses a saved brain that does not fit.
        if old and anew:
            rows, private = (
                self.table.append(old.size),
                self.table.columns.keys() - self.mounts[0].names,
            )
            self.table.copy_from(old, skip=private | {*anatomy.traits.columns, *anatomy.inherited})
            self._begin(rows, mind)
        else:
            self._adopt(old)
        if anew or reshaped:
            self._fit_genomes()

    def fitted(self, genomes: Sequence[Genome]) -> list[Genome]:
        """The genomes as its members would carry them: see `Genome.fitted`."""
        if self.anatomy.genome is None:
            return list(genomes)
        distinct = {id(genome): genome for genome in genomes}
        done = dict(zip(distinct, self.anatomy.genome.fitted([*distinct.values()]), strict=True))
        return [done[id(genome)] for genome in genomes]

    def _fit_genomes(self) -> None:
        if (count := len(self.founders)) and overrides(self.anatomy.genome, "fitted", Genome):
            genomes = self.fitted([*self.founders, *self.table["genome"].tolist()])
            self.founders = tuple(genomes[:count])
            self.table["genome"][...] = object_array(genomes[count:])

    def state(self) -> dict[str, Any]:
        extra = {"causes": self.causes, "owed": self.owed, "sterile": self.sterile}
        return {**super().state(), **extra, "tally": self.tally.state()}

    def restore(self, state: Mapping[str, Any], capacity: int) -> None:
        super().restore(state, capacity)
        self.causes, self.owed, self.sterile = state["causes"], state["owed"], state["sterile"]
        self.tally.restore(state["tally"])
        self._fit_genomes()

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

    def give_birth(
        self,
        firsts: Creatures,
        seconds: Creatures | None = None,
        *,
        anywhere: bool = False,
        **columns: Any,
    ) -> Array:
        """Asks for one child of each pair of parents, or of each of `firsts` alone.

        A child takes a free place beside the first parent, or else beside the second. It is born
        when the current phase of the tick ends.

        Args:
            firsts: One parent of each child.
            seconds: The other.
            anywhere: Put the children at random free places of their parents' replicas.
            **columns: Starting values for the children, each one value or one for each of `firsts`.

        Returns:
            An `(n,)` mask of the parents whose child has found room. Charge only those.
        """
        sides = [firsts] if seconds is None else [firsts, seconds]
        if any(side._kind is not self for side in sides) or not np.array_equal(
            firsts.replica, sides[-1].replica
        ):
            raise BatchError(f"Parents must be {self.name}s, paired row by row within a replica.")
        given = self.starting_values(columns, len(firsts))
        if self.sterile:
            return np.zeros(len(firsts), bool)
        space = self.engine.space
        if anywhere:
            born, places = space.reserve(self, np.asarray(firsts.replica))
        else:
            born, places = space.reserve_near(self, np.stack([*map(space.places, sides)]))
        if born.any():
            rows = np.stack([side.rows[born] for side in sides])
            self._conceive(rows, places, {k: values[..., born] for k, values in given.items()})
            self.engine.changed()
        return born

    def _conceive(self, rows: Array, places: Array, columns: dict[str, Array]) -> None:
        table, focused = self.table, self.focused
        np.add.at(table["offspring"], rows.ravel(), 1)
        genomes = table["genome"][rows[0]]
        if (encoding := self.anatomy.genome) is not None:
            mates = table["genome"][rows[1]].tolist() if len(rows) > 1 else None
            genomes = object_array(encoding.offspring(genomes.tolist(), mates, encoding.rng))
        parents = np.full((2, len(genomes)), -1)
        parents[: len(rows)] = table["id"][rows]
        generation = table["generation"][rows].max(axis=0) + 1
        for mount in self.hooks["bequeath"]:
            self.focus(rows[0])
            legacy = mount.plugin.bequeath(*(self.batch(rows[n], mount, None) for n in (0, -1)))
            keyed = {mount.names.get(name, name): values for name, values in legacy.items()}
            columns = self.starting_values(keyed, len(genomes), private=True) | columns
            self.focus(focused)
        replicas = table["replica"][rows[0]]
        self.broods.append(Brood(replicas, places, genomes, parents, generation, columns=columns))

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
        """Runs the life cycle, and finds room for the founders that are owed."""
        life = self.anatomy.life
        if self.sterile:
            self.owed = self.owed[:0]
        elif self._breeds and self.table.size:
            self.focus()
            life.breed(self.batch())
        if len(self.owed):
            placed, places = self.engine.space.reserve(self, self.owed)
            replicas, self.owed = self.owed[placed], self.owed[~placed]
            genomes = object_array(self.founders or [None])
            if len(genomes) > 1:
                genomes = life.rng.choice(genomes, len(replicas))
            self.broods.append(Brood(replicas, places, genomes))

    def deliver(self, brood: Brood) -> None:
        """Adds a brood's rows, expresses the genomes, and tells hooks and observers."""
        engine, table, count = self.engine, self.table, len(brood.replicas)
        if not count:
            return
        if table.size + count > MAX_CREATURES:
            raise StateError(f"{self.name} has grown past the limit of {MAX_CREATURES:,}.")
        rows = table.append(count)
        engine.lease += 1
        table["id"][rows] = np.arange(engine.next_id, engine.next_id + count)
        engine.next_id += count
        table["birth"][rows] = engine.clock
        table["replica"][rows] = brood.replicas
        table["genome"][rows] = brood.genomes
        table["parents"][:, rows] = brood.parents
        table["generation"][rows] = brood.generation
        table["founder"][rows] = brood.founders
        self.tally.born(brood.replicas, brood.founders)
        engine.space.put(self, np.arange(rows.start, rows.stop), brood.places)
        self._begin(rows, self.hooks["born"])
        for key, values in brood.columns.items():
            table[key][..., rows] = values
        for observer in engine.observers:
            observer.born(self.batch(rows))

    def _begin(self, rows: slice, mounts: Iterable[Mount]) -> None:
        if (genome := self.anatomy.genome) is not None:
            genome.express(self.table["genome"][rows].tolist(), self.batch(rows, genome.mount))
        super()._begin(rows, mounts)
        self._imprint(rows)

    def _imprint(self, rows: slice) -> None:
        if isinstance(saved := self.given_brain, SavedBrain):
            brain = self.anatomy.brain
            brain.imprint(self.batch(rows, brain.mount), saved)
