"""A population: one named kind of creature in one world."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from alifekit.core.engine import conception, journal
from alifekit.core.engine.anatomy import HEIR, LEAVING, Anatomy, Stock
from alifekit.core.engine.kind import Kind
from alifekit.core.engine.mount import Mount
from alifekit.core.engine.pedigree import Pedigree
from alifekit.core.errors import StateError
from alifekit.core.interfaces.action import Action
from alifekit.core.interfaces.brain import Brain, SavedBrain
from alifekit.core.interfaces.creature import Creature
from alifekit.core.interfaces.drive import Drive
from alifekit.core.interfaces.genome import Genome
from alifekit.core.interfaces.learner import Learner
from alifekit.core.layout import Layout
from alifekit.core.parameters import Rule, whole_number
from alifekit.core.plugin import overrides
from alifekit.core.primitives import numpy_only
from alifekit.core.state.arrays import Array, expect_shape
from alifekit.core.state.columns import Column, Table
from alifekit.core.state.creatures import Creatures
from alifekit.core.state.genomes import SLOT, Genomes, GenomeStore
from alifekit.core.state.individual import Individual
from alifekit.core.state.tally import Tally
from alifekit.core.state.traits import traits_of

if TYPE_CHECKING:
    from alifekit.core.engine.engine import Engine

_TRACED = "sterile", "counts_births", "pedigree"  # Compiled code takes these for constant.
_GENOMES, _NOTES = "genome", "genome.expressed"  # The columns that a checkpoint has for the store.


class Population(Kind):
    """One kind of creature with its genomes, brains and learners. Iterate it for individuals.

    Attributes:
        sterile: Whether births are switched off, as they are in a trial of `evolve`.
        counts_births: Whether, though it is sterile, parents breed and pay as usual. Their column
            `offspring` then counts children who are never born.
        tally: Its births, deaths and actions so far, for each replica.
        pedigree: None, until `keep_pedigree` is called.
        dealt: While founders are being placed, the genome that each was given, before any draws.
    """

    dealt: Sequence[Genome] | Array = ()
    mobile = True
    restoring = False  # While it is, what was saved is taken as it is, whatever a user's would be.
    _batch_type = Creatures
    _own = Kind._own.union("dealt restoring anyone_dying tally waiting_founders".split(), _TRACED)
    _hidden: ClassVar[Mapping[str, Column]] = {
        SLOT: Column(0, read_only=True, saved=False),
        LEAVING: Column(False, read_only=True, saved=False),
        HEIR: Column(-1, read_only=True, saved=False),
    }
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
        self._waiting = Table({"home": Column(0)})  # The founders that wait for room.
        self._held_causes: list[str] | None = None
        # How many are being buried, are being born, and have yet to make way for a child.
        self._leaving = self._arriving = self._vacancies = 0

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _TRACED and vars(self).get(name, value) != value:
            self._engine.schedule = None
        super().__setattr__(name, value)

    @property
    def waiting_founders(self) -> Array:
        """The home of each founder that waits for room: see `Space.homes`."""
        return self._waiting["home"]

    @waiting_founders.setter
    def waiting_founders(self, homes: Array) -> None:
        homes = np.array(homes)
        self._waiting.remove_all()
        self._waiting.add(len(homes), home=homes)

    @property
    def unborn(self) -> Array:
        """The replica of each child that has been asked for, and has yet to be born."""
        return self._binding.conceived["replica"]

    @property
    def _causes(self) -> list[str]:
        return self._held_causes or self.tally.causes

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
    def encoding(self) -> Any:
        """The world's working copy of its first founder's genome, or None."""
        return self._binding.genome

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
    def choices(self) -> tuple[str, ...]:
        """The names of the actions that it does not take `always`, in their numbers' order."""
        return self._binding.choices

    @property
    def trait_rules(self) -> Mapping[str, Rule]:
        """The parameters that its genes set, by path, each with its `limits`."""
        return self._binding.traits.rules

    def rows_by_id(self) -> Array:
        """The rows of the living in order of birth, which deaths do not disturb."""
        return self.table["id"].argsort()

    def children_of(self, parent: Individual | int) -> Creatures:
        """The living children of one creature, which may be dead, or of an id. Eldest first."""
        identity = whole_number("The parent's id", getattr(parent, "id", parent))
        rows = self.rows_by_id()
        children: Creatures = self.batch(
            rows[(self.table["parents"] == identity).any(axis=0)[rows]]
        )
        return children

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
            pedigree.add(ids, self.table["replica"], self.table["parents"])
            self.pedigree = pedigree
        return self

    def total(self, column: str | None = None, *, region: str | None = None) -> Array:
        """How many are alive in each replica, or the sum of one of their columns: `(replicas,)`.

        With a `region`, only those who are in it now count.
        """
        if column is not None:
            self.table.check_number(column)
        if region is not None:
            rows = self.within(region).rows
            weights = None if column is None else self.table[column][rows]
            return np.bincount(self.table["replica"][rows], weights, self._engine.replicas)
        values = None if column is None else self.table[column]
        living = np.bincount(self.table["replica"], values, self._engine.replicas)
        total: Array = living + (self.tally.sum_of(column) if self.tally.deaths.any() else 0)
        return total

    def sense(self) -> dict[str, Array]:
        """What each sense gives everyone now, as `(labels, n)`."""
        if not self.table:
            return {k: np.zeros((len(x), 0), np.float32) for k, x in self.layout.inputs.items()}
        with traits_of(creatures := self.batch()):
            return {name: self._sense(name, creatures) for name in self._binding.senses}

    def genomes_at(self, rows: Array) -> Array:
        """The genomes of some rows, as an array of objects. They are None if it has none."""
        if (genomes := self._binding.genomes) is None:
            return np.full(len(rows), None)
        return genomes.store.get(self.table[SLOT].take(rows))

    def expressed_at(self, rows: Array) -> Array:
        """What its store has noted at the expression of some rows' genomes."""
        assert self._binding.genomes is not None
        return self._binding.genomes.store.get_notes(self.table[SLOT].take(rows))

    def note_expressed(self, rows: Array, notes: Sequence[Any]) -> None:
        """The reverse of `expressed_at`, for a genome's `express`."""
        assert self._binding.genomes is not None
        self._binding.genomes.store.put_notes(self.table[SLOT].take(rows), notes)

    def inheritance(self, rows: Array) -> dict[str, Array]:
        """What the store holds for some rows, as the columns that a checkpoint has for it."""
        return _living(self._binding, self.table, rows)

    @contextmanager
    def holding(
        self,
        table: Table,
        causes: list[str] | None = None,
        inheritance: Mapping[str, Array] | None = None,
    ) -> Iterator[Creatures]:
        """Gives the rows of a table with the same columns, such as the dead, as a batch.

        For rows from other worlds, `causes` names the numbers in the column `fate`, and
        `inheritance` has their genomes.
        """
        anatomy = self._binding
        own = self.table, self._held_causes, anatomy.genomes
        self.table, self._held_causes = table, causes
        try:
            if inheritance is not None and anatomy.genomes is not None:
                store = GenomeStore(False, _NOTES in inheritance)
                anatomy.genomes = Genomes(store, inheritance[_GENOMES].tolist())
                table[SLOT][...] = np.arange(table.size)
                self._put_notes(inheritance)
            self._rows_moved()
            yield self.members
        finally:
            self.table, self._held_causes, anatomy.genomes = own
            self._rows_moved()

    def add_founders(self, replicas: Array) -> None:
        """Asks for one newborn in each of `replicas`, with a founder's genome drawn at random.

        They are born at random free places at this tick's births, or as soon as there is room.
        Given `space.homes` in place of replicas, each is born in its region, from its founders.
        """
        self._waiting.add(len(replicas), home=replicas)

    def give_birth(
        self,
        firsts: Creatures,
        seconds: Creatures | None = None,
        *,
        anywhere: bool = False,
        clonal: Any = False,
        replacing: Creatures | None = None,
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
            clonal: An `(n,)` mask of the pairs whose child is of the first parent alone.
            replacing: One creature for each child. It dies, and the child takes its very place.
            **columns: Starting values for the children, each one value or one for each of `firsts`.

        Returns:
            An `(n,)` mask of the parents whose child has found room. Charge only those.
        """
        return conception.give_birth(self, firsts, seconds, anywhere, clonal, replacing, columns)

    def _kill(self, rows: Array, cause: str) -> None:
        """Marks rows, for `turnover.deaths` to remove."""
        if len(rows):
            fate = self.table["fate"]
            fate[rows[fate[rows] == 0]] = self.tally.number_of(cause)
            self.anyone_dying = True

    def _sense(self, name: str, creatures: Creatures) -> Array:
        anatomy = self._binding
        shape = len(anatomy.layout.inputs[name]), self.table.size
        values = expect_shape(anatomy.senses[name].sense(creatures), shape, f"The sense {name}")
        # A view of a column would change under the learners' hands.
        return values.astype(np.float32, "C", copy=not values.flags.owndata)

    def _bind(self, stock: Stock | None = None, dealt: Array | None = None) -> None:
        """See `Kind._bind`.

        With a `stock`, the members keep their bodies, with newborn minds and the genomes `dealt`.
        """
        old, before = self.table, self._binding
        anatomy = self._binding = Anatomy(stock or before.stock)
        anatomy.mount_body(self, tuple(dict.fromkeys([*self._engine.layout.kinds, self.name])))
        anatomy.mount_mind(self, self._varied)
        reshaped = before.layout != anatomy.layout
        anew = stock is not None or bool(old and anatomy.brain.positional and reshaped)
        for_old_brain = anew and anatomy.stock.learners is not None
        if for_old_brain and any(map(anatomy.objection_of, anatomy.learners)):
            self._binding = before
            return self._bind(anatomy.stock._replace(learners=None), dealt)
        self.table = anatomy.table_for(self)
        self.table.check_room(self._expected)
        anatomy.expect_births(self._engine.space.places(self.batch()))
        self.tally.keep_sums(self.table.tallied)
        self._imprint(slice(0))  # Refuses a saved brain that does not fit.
        rows = self._add_rows(old.size)
        if old and anew:
            private = self.table.columns.keys() - self.columns
            # The parts of the body whose `born` may have read what the old genes set start again.
            born = [one for one in anatomy.hooks["born"] if one not in anatomy.private]
            again = [one for one in born if one.plugin.heritable or anatomy.inherited]
            private |= {name for mount in again for name in mount.columns()}
            self.table.copy_from(old, skip=private | {*anatomy.traits.columns, *anatomy.inherited})
            self._house(
                {_GENOMES: _living(before, old)[_GENOMES] if dealt is None else dealt}, True
            )
            return self._begin(rows, [*again, *anatomy.private])
        self.table.copy_from(old)
        mounts = self._new_columns_of(old)
        is_same = not reshaped and mounts is None and before.traits.rules == anatomy.traits.rules
        if is_same and before.genomes and before.genomes.is_for(self.founders):
            anatomy.genomes = before.genomes
            return
        self._house(living := _living(before, old))
        if mounts is not None:
            self._begin(rows, mounts)
            self.table.copy_from(old, skip=[SLOT])
            self._put_notes(living)

    def _house(
        self, living: Mapping[str, Array], are_new: bool = False, others: Sequence[Genome] = ()
    ) -> None:
        """Fits the founders and the members' genomes to the body, and makes a store for them.

        Args:
            living: The members' `inheritance`.
            are_new: Whether they are founders who have yet to draw what is left to chance.
            others: Further genomes for which the store must have room.
        """
        anatomy, count = self._binding, len(self.founders)
        if not count:
            return
        genomes = self._fitted([*self.founders, *living[_GENOMES].tolist()])
        anatomy.stock = anatomy.stock._replace(founders=tuple(genomes[:count]))
        store = anatomy.genome.store([*{id(one): one for one in (*genomes, *others)}.values()])
        anatomy.genomes = Genomes(store, self.founders)
        encoding = anatomy.genome if are_new else None
        self.table[SLOT][...] = anatomy.genomes.house(genomes[count:], (), encoding)
        self._put_notes(living)

    def _admit(self, genomes: Array) -> Array:
        """Stores the genomes of some new founders, and returns their slots."""
        if (anatomy := self._binding).genomes is None:
            return np.zeros(len(genomes), np.int64)
        given = genomes.tolist()
        if not anatomy.genomes.store.fits(distinct := [*{id(x): x for x in given}.values()]):
            journal.flush(self._engine)
            self._house(self.inheritance(np.arange(len(self))), others=distinct)
            self._engine.schedule = None
        return anatomy.genomes.house(given, self._slots_in_use(), anatomy.genome)

    def _put_notes(self, living: Mapping[str, Array]) -> None:
        genomes = self._binding.genomes
        if genomes is not None and genomes.store.keeps_notes and _NOTES in living:
            genomes.store.put_notes(self.table[SLOT], living[_NOTES].tolist())

    def _slots_in_use(self) -> tuple[Array, ...]:
        conceived, journals = self._binding.conceived, self._binding.journals.values()
        own = self.table[SLOT], conceived["slot"], conceived["sources"][0], conceived["sources"][1]
        return *own, *(one[SLOT] for one in journals)

    def _distinct_genomes(self) -> list[Genome]:
        """Those of the founders and the living."""
        rows = np.unique(self.table[SLOT], return_index=True)[1]
        return [*{id(one): one for one in (*self.founders, *self.genomes_at(rows))}.values()]

    def _begin(self, rows: slice, mounts: Iterable[Mount] | None = None) -> None:
        """Expresses the genomes of some rows, calls `born`, and gives them any saved brain."""
        if (genomes := self._binding.genomes) is not None:
            for store, encoding in genomes.store.leaves(self._binding.genome):
                self._express(rows, store, encoding)
        super()._begin(rows, mounts)
        self._imprint(rows)

    def _express(self, rows: slice, store: GenomeStore, encoding: Any) -> None:
        with traits_of(newborn := encoding._mount.batch(rows)):
            store.express(encoding, self.table[SLOT][rows], newborn)

    def _imprint(self, rows: slice) -> None:
        if isinstance(saved := self.given_brain, SavedBrain):
            numpy_only("it copies a saved brain")
            with traits_of(creatures := self.brain._mount.batch(rows)):
                self.brain.imprint(creatures, saved)
            for learner in self.learners:
                if learned := saved.learners.get(learner._mount.name):
                    learner.imprint(learner._mount.batch(rows), learned)

    def _fitted(self, genomes: Sequence[Genome]) -> list[Genome]:
        """The genomes as its members would carry them: see `Genome.fitted`."""
        if (encoding := self._binding.genome) is None or not overrides(encoding, "fitted", Genome):
            return list(genomes)
        distinct = {id(genome): genome for genome in genomes}
        done = dict(zip(distinct, encoding.fitted([*distinct.values()]), strict=True))
        return [done[id(genome)] for genome in genomes]

    def _state(self) -> dict[str, Any]:
        extra = {"causes": self._causes, "owed": self.waiting_founders, "sterile": self.sterile}
        rare: dict[str, Any] = {"natives": self._natives} if self._natives else {}
        rare |= {"counts_births": True} if self.counts_births else {}
        if self.pedigree is not None:
            rare["pedigree"] = self.pedigree.state()
        state = super()._state()
        state["columns"] |= self.inheritance(np.arange(len(self)))
        return {**state, **extra, **rare, "tally": self.tally.state()}

    def _restore(self, state: Mapping[str, Any], capacity: int) -> None:
        columns, genomes = dict(state["columns"]), self._binding.genomes
        names = [_GENOMES] + [_NOTES] * bool(genomes and genomes.store.keeps_notes)
        living = {name: columns.pop(name) for name in names}
        super()._restore({**state, "columns": columns}, capacity)
        self.sterile, self.counts_births = state["sterile"], "counts_births" in state
        self.waiting_founders = state["owed"]
        self.tally.restore(state["tally"], state["causes"])
        self._natives = state.get("natives", {})
        if "pedigree" in state:
            self.pedigree = Pedigree.restore(state["pedigree"], self.table["id"])
        self._house(living)
        self.restoring = False


def _living(anatomy: Anatomy, table: Table, rows: slice | Array = slice(None)) -> dict[str, Array]:
    """See `Population.inheritance`."""
    slots = table[SLOT][rows] if table else np.zeros(0, np.int64)
    if anatomy.genomes is None:
        return {_GENOMES: np.full(len(slots), None)}
    found = {_GENOMES: (store := anatomy.genomes.store).get(slots)}
    return found | ({_NOTES: store.get_notes(slots)} if store.keeps_notes else {})
