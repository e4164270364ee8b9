"""A population: one named kind of creature in one world."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from alifekit.core.engine.anatomy import Anatomy, Stock
from alifekit.core.engine.kind import Kind
from alifekit.core.engine.mount import Mount
from alifekit.core.engine.pedigree import Pedigree
from alifekit.core.errors import BatchError, StateError
from alifekit.core.interfaces.action import Action
from alifekit.core.interfaces.brain import Brain, SavedBrain
from alifekit.core.interfaces.creature import Creature
from alifekit.core.interfaces.drive import Drive
from alifekit.core.interfaces.genome import Genome
from alifekit.core.interfaces.learner import Learner
from alifekit.core.layout import Layout
from alifekit.core.parameters import Rule
from alifekit.core.plugin import overrides
from alifekit.core.primitives import numpy_only
from alifekit.core.state.arrays import Array, expect_shape, object_array, some
from alifekit.core.state.columns import Table
from alifekit.core.state.creatures import Creatures
from alifekit.core.state.individual import Individual
from alifekit.core.state.tally import Tally
from alifekit.core.state.traits import traits_of

if TYPE_CHECKING:
    from alifekit.core.engine.engine import Engine


class Births(NamedTuple):
    """Creatures about to be born, at places reserved for them. Arrays have the creatures last."""

    replicas: Array
    places: Array
    genomes: Array
    parents: Array | int = -1
    generation: Array | int = 0
    founders: bool = False
    columns: Mapping[str, Array] = {}


class Population(Kind):
    """One kind of creature with its genomes, brains and learners. Iterate it for individuals.

    Attributes:
        sterile: Whether births are switched off, as they are in a trial of `evolve`.
        counts_births: Whether, though it is sterile, parents breed and pay as usual. Their column
            `offspring` then counts children who are never born.
        tally: Its births, deaths and actions so far, for each replica.
        pedigree: None, until `keep_pedigree` is called.
    """

    mobile = True
    restoring = False  # While it is, what was saved is taken as it is, whatever a user's would be.
    _batch_type = Creatures
    _own = Kind._own.union(
        "restoring sterile counts_births anyone_dying tally pedigree waiting_founders".split()
    )
    _binding: Anatomy
    _first_stock: Stock | None = None  # What it was made with, if that has been replaced.
    _expected = 0  # The founders that are about to be placed.
    _varied: tuple[str, ...] = ()  # Paths of traits that are columns though no gene sets them.

    def __init__(self, engine: "Engine", name: str, creature: Creature, stock: Stock) -> None:
        super().__init__(engine, name, creature)
        self._binding = Anatomy(stock)
        self.sterile = self.counts_births = self.anyone_dying = False
        self.tally = Tally(engine.replicas)
        self.pedigree: Pedigree | None = None
        self._natives: dict[str, list[int]] = {}  # By region, which founders were placed there.
        self.waiting_founders: Array = np.zeros(0, np.int64)  # The home of each: see `Space.homes`.
        self._causes = [""]
        self._births: list[Births] = []

    def __iter__(self) -> Iterator[Individual]:
        yield from self.batch(self.rows_by_id()).individuals()

    @property
    def layout(self) -> Layout:
        return self._binding.layout

    @property
    def founders(self) -> tuple[Genome, ...]:
        """The genomes that it started from."""
        return self._binding.stock.founders

    @property
    def given_brain(self) -> Brain | SavedBrain | None:
        """The brain that `populate` was given, if any."""
        return self._binding.stock.brain

    @property
    def brain(self) -> Brain:
        """The world's working copy of its brain."""
        return self._binding.brain

    @property
    def learners(self) -> Sequence[Learner]:
        """The working copies of its learners."""
        return self._binding.learners

    @property
    def drives(self) -> Mapping[str, Drive]:
        """The working copies of its drives, by name."""
        return self._binding.drives

    @property
    def actions(self) -> Mapping[str, Action]:
        """The working copies of its actions, by name."""
        return self._binding.actions

    @property
    def trait_rules(self) -> Mapping[str, Rule]:
        """The parameters that its genes set, by path, each with its `limits`."""
        return self._binding.traits.rules

    def rows_by_id(self) -> Array:
        """The rows of the living in order of birth, which deaths do not disturb."""
        return self.table["id"].argsort()

    def keep_pedigree(self) -> Self:
        """From now on, keeps what `ak.kinship` and `ak.inbreeding` need, and saves it too.

        It must begin before the first birth. Memory grows with the square of the number alive in a
        replica, and not with the births.
        """
        self._engine.check_idle("begin a pedigree", between_ticks=True)
        if self.pedigree is None:
            if (self.table["parents"] >= 0).any():
                raise StateError(
                    f"It is too late to begin a pedigree of {self.name}: how those alive are "
                    "related is no longer known. Call keep_pedigree() before the run."
                )
            pedigree, ids = Pedigree(self._engine.replicas), self.table["id"]
            pedigree.add(ids, self.table["replica"], -1, [ids])
            self.pedigree = pedigree
        return self

    def total(self, column: str | None = None, *, region: str | None = None) -> Array:
        """How many are alive in each replica, or the sum of one of their columns: `(replicas,)`.

        With a `region`, only those who are in it now count.
        """
        if region is not None:
            rows = self.within(region).rows
            weights = None if column is None else self.table[column][rows]
            return np.bincount(self.table["replica"][rows], weights, self._engine.replicas)
        values = None if column is None else self.table[column]
        living = np.bincount(self.table["replica"], values, self._engine.replicas)
        total: Array = living + self.tally.state()["sums"].get(column, 0)
        return total

    def sense(self) -> dict[str, Array]:
        """What each sense gives everyone now, as `(labels, n)`."""
        if not self.table:
            return {k: np.zeros((len(x), 0), np.float32) for k, x in self.layout.inputs.items()}
        with traits_of(creatures := self.batch()):
            return {name: self._sense(name, creatures) for name in self._binding.senses}

    @contextmanager
    def holding(self, table: Table, causes: list[str]) -> Iterator[Creatures]:
        """Gives the rows of a table with the same columns, such as the dead, as a batch.

        `causes` names the numbers in its column `fate`.
        """
        own, self.table, self._causes = (self.table, self._causes), table, causes
        try:
            self._rows_moved()
            yield self.members
        finally:
            self.table, self._causes = own
            self._rows_moved()

    def add_founders(self, replicas: Array) -> None:
        """Asks for one newborn in each of `replicas`, with a founder's genome drawn at random.

        They are born at random free places at this tick's births, or as soon as there is room.
        Given `space.homes` in place of replicas, each is born in its region, from its founders.
        """
        numpy_only("it adds founders")
        self.waiting_founders = np.concatenate([self.waiting_founders, replicas])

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
        after this tick's deaths; or from an `update` hook, before anyone senses; or else at once.

        Args:
            firsts: One parent of each child.
            seconds: The other.
            anywhere: Put the children at random free places of their parents' replicas or, if the
                population was placed in regions, of the first parent's region.
            **columns: Starting values for the children, each one value or one for each of `firsts`.

        Returns:
            An `(n,)` mask of the parents whose child has found room. Charge only those.
        """
        numpy_only("it gives birth")
        sides = [firsts] if seconds is None else [firsts, seconds]
        ours = all(side._kind is self and len(side) == len(firsts) for side in sides)
        rows = np.array([side.rows for side in sides]) if ours else np.zeros((1, 0), np.intp)
        replicas = self.table["replica"].take(rows)
        if not ours or some(replicas[0] != replicas[-1]):
            raise BatchError(f"Parents must be {self.name}s, paired row by row within a replica.")
        given = self._starting_values(columns, len(firsts)) if columns else {}
        if self.sterile:
            np.add.at(self.table["offspring"], rows.ravel(), int(self.counts_births))
            return np.full(len(firsts), self.counts_births)
        space = self._engine.space
        if anywhere:
            born, places = space.reserve(self, space.homes(self, rows[0]))
        else:
            born, places = space.reserve_near(self, np.array([*map(space.places, sides)]))
        if some(born):
            self._conceive(rows[:, born], places, {k: x[..., born] for k, x in given.items()})
            self._engine.changed()
        return born

    def _conceive(self, rows: Array, places: Array, columns: dict[str, Array]) -> None:
        """Makes the children's genomes and what they inherit. `turnover.births` does the rest."""
        table = self.table
        np.add.at(table["offspring"], rows.ravel(), 1)
        genomes = table["genome"][rows[0]]
        if (encoding := self._binding.genome) is not None:
            mates = table["genome"][rows[1]].tolist() if len(rows) > 1 else None
            genomes = object_array(encoding.offspring(genomes.tolist(), mates, encoding.rng))
        parents = np.full((2, len(genomes)), -1)
        parents[: len(rows)] = table["id"][rows]
        generation = np.maximum.reduce(table["generation"][rows]) + 1
        for mount in self._binding.hooks["bequeath"]:
            with traits_of(firsts := mount.batch(rows[0], None)):
                legacy = mount.plugin.bequeath(firsts, mount.batch(rows[-1], None))
            keyed = {mount.names.get(name, name): values for name, values in legacy.items()}
            columns = self._starting_values(keyed, len(genomes), private=True) | columns
        replicas = table["replica"][rows[0]]
        self._births.append(Births(replicas, places, genomes, parents, generation, False, columns))

    def _founders_for(self, homes: Array) -> Array:
        """A founder's genome for each home, drawn at random: one of its region's, if it had any."""
        founders, rng = object_array(self.founders or [None]), self._binding.life.rng
        if len(founders) == 1:
            return founders
        genomes: Array = rng.choice(founders, len(homes))
        space = self._engine.space
        for region, natives in self._natives.items():
            there = homes == space.home(homes % self._engine.replicas, space.region_number(region))
            genomes[there] = rng.choice(founders[natives], there.sum())
        return genomes

    def _kill(self, rows: Array, cause: str) -> None:
        """Marks rows, for `turnover.deaths` to remove."""
        if len(rows):
            if cause not in self._causes:
                self._causes.append(cause)
            fate = self.table["fate"]
            fate[rows[fate[rows] == 0]] = self._causes.index(cause)
            self.anyone_dying = True

    def _sense(self, name: str, creatures: Creatures) -> Array:
        anatomy = self._binding
        shape = len(anatomy.layout.inputs[name]), self.table.size
        values = expect_shape(anatomy.senses[name].sense(creatures), shape, f"The sense {name}")
        # A view of a column would change under the learners' hands.
        return values.astype(np.float32, "C", copy=not values.flags.owndata)

    def _bind(self, stock: Stock | None = None) -> None:
        """See `Kind._bind`. With a `stock`, the members keep their bodies and get newborn minds."""
        old, before = self.table, self._binding
        anatomy = self._binding = Anatomy(stock or before.stock)
        anatomy.mount_body(self, tuple(dict.fromkeys([*self._engine.layout.kinds, self.name])))
        anatomy.mount_mind(self, self._varied)
        reshaped = before.layout != anatomy.layout
        anew = stock is not None or bool(old and anatomy.brain.positional and reshaped)
        for_old_brain = anew and anatomy.stock.learners is not None
        if for_old_brain and any(map(anatomy.objection_of, anatomy.learners)):
            return self._bind(anatomy.stock._replace(learners=None))
        self.table = anatomy.table_for(self)
        self.table.check_room(self._expected)
        self._imprint(slice(0))  # Refuses a saved brain that does not fit.
        if old and anew:
            rows, private = self._add_rows(old.size), self.table.columns.keys() - self.columns
            # The parts of the body whose `born` may have read what the old genes set start again.
            born = [one for one in anatomy.hooks["born"] if one not in anatomy.private]
            again = [one for one in born if one.plugin.heritable or anatomy.inherited]
            private |= {name for mount in again for name in mount.columns()}
            self.table.copy_from(old, skip=private | {*anatomy.traits.columns, *anatomy.inherited})
            self._begin(rows, [*again, *anatomy.private])
        else:
            self._adopt(old)
        if anew or reshaped:
            self._fit_genomes()

    def _begin(self, rows: slice, mounts: Iterable[Mount] | None = None) -> None:
        """Expresses the genomes of new rows, calls `born`, and gives them any saved brain."""
        if (genome := self._binding.genome) is not None:
            genomes = self.table["genome"][rows]
            if len(genomes) and self.table["parents"][0, rows.start] < 0:
                genomes[...] = object_array(genome.drawn(genomes.tolist(), genome.rng))
            with traits_of(newborn := genome._mount.batch(rows)):
                genome.express(genomes.tolist(), newborn)
        super()._begin(rows, mounts)
        self._imprint(rows)

    def _imprint(self, rows: slice) -> None:
        if isinstance(saved := self.given_brain, SavedBrain):
            with traits_of(creatures := self.brain._mount.batch(rows)):
                self.brain.imprint(creatures, saved)
            for learner in self.learners:
                if learned := saved.learners.get(learner._mount.name):
                    learner.imprint(learner._mount.batch(rows), learned)

    def _fitted(self, genomes: Sequence[Genome]) -> list[Genome]:
        """The genomes as its members would carry them: see `Genome.fitted`."""
        if (encoding := self._binding.genome) is None:
            return list(genomes)
        distinct = {id(genome): genome for genome in genomes}
        done = dict(zip(distinct, encoding.fitted([*distinct.values()]), strict=True))
        return [done[id(genome)] for genome in genomes]

    def _fit_genomes(self) -> None:
        anatomy = self._binding
        if (count := len(self.founders)) and overrides(anatomy.genome, "fitted", Genome):
            genomes = self._fitted([*self.founders, *self.table["genome"].tolist()])
            anatomy.stock = anatomy.stock._replace(founders=tuple(genomes[:count]))
            self.table["genome"][...] = object_array(genomes[count:])

    def _state(self) -> dict[str, Any]:
        extra = {"causes": self._causes, "owed": self.waiting_founders, "sterile": self.sterile}
        rare: dict[str, Any] = {"natives": self._natives} if self._natives else {}
        rare |= {"counts_births": True} if self.counts_births else {}
        if self.pedigree is not None:
            rare["pedigree"] = self.pedigree.state()
        return {**super()._state(), **extra, **rare, "tally": self.tally.state()}

    def _restore(self, state: Mapping[str, Any], capacity: int) -> None:
        super()._restore(state, capacity)
        self._causes, self.sterile = state["causes"], state["sterile"]
        self.waiting_founders, self.counts_births = state["owed"], "counts_births" in state
        self.tally.restore(state["tally"])
        self._natives = state.get("natives", {})
        if "pedigree" in state:
            self.pedigree = Pedigree.restore(state["pedigree"])
        self._fit_genomes()
        self.restoring = False
