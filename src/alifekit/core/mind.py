"""The `Brain` and `Learner` interfaces."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import attrs
import numpy as np

from alifekit.core.arrays import Array
from alifekit.core.each import One, read_one
from alifekit.core.errors import SetupError
from alifekit.core.files import Format, Where, save_as
from alifekit.core.layout import Layout
from alifekit.core.plugin import Plugin
from alifekit.core.registry import lookup

if TYPE_CHECKING:
    from alifekit.core.events import Experience
    from alifekit.core.individual import Individual
    from alifekit.core.population import Creatures
    from alifekit.core.saved import SavedBrain


class Readout(NamedTuple):
    """A stored column to record, a name for each of its values, and the column that masks them."""

    column: str
    names: Sequence[str]
    mask: str | None = None


class BrainView:
    """One individual's brain, as `individual.brain` gives it. It always shows the present."""

    individual: "Individual"
    _population: Any

    def __init__(self, brain: "Brain", individual: "Individual") -> None:
        vars(self).update(individual=individual, _population=brain.mount.kind)

    @property
    def plugin(self) -> Any:
        """The population's brain."""
        return self._population.anatomy.brain

    @property
    def creature(self) -> Any:
        """The individual as a batch of one, with the brain's own columns."""
        return self.individual.batch(self.plugin.mount)

    def describe(self) -> dict[str, Any]:
        """What the viewer shows. See `Brain.describe`."""
        return dict(self.plugin.describe(self.individual))

    def export(self) -> "SavedBrain":
        """A copy of the brain as it is now, which outlives the individual."""
        saved: SavedBrain = self.plugin.export(self.individual)
        return saved

    def save(self, path: Where, *, overwrite: bool = False) -> None:
        """Writes it as JSON that can be edited by hand."""
        save_as("brain-file", self.export(), path, overwrite)

    def load(self, source: "Where | SavedBrain", **policies: Any) -> None:
        """Takes on what a saved brain has learned. Learning goes on from there.

        Args:
            source: A brain file, or what `export` or `ak.load_brain` returned.
            **policies: `missing` and `extra`, for synapses that do not match. See `SavedBrain`.
        """
        if isinstance(source, Plugin):
            saved = attrs.evolve(source, **policies)
        else:
            saved = lookup("brain-file", Format)().load(source, **policies)
        self.plugin.imprint(self.creature, saved)
        population, row = self.individual.population, self.individual.row
        for learner in population.anatomy.learners:
            population.focus(slice(row, row + 1))
            learner.restart(self.individual.batch(learner.mount))

    def __getattr__(self, name: str) -> Any:
        """Any of the brain's own columns, for this individual."""
        if name.startswith("_") or name == "individual":
            raise AttributeError(name)
        return read_one(self.creature, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(One(self.creature), name, value)

    def __repr__(self) -> str:
        return f"<{type(self.plugin).__name__} of {self.individual!r}>"

    def __str__(self) -> str:
        saved = self.export()
        items = {**saved.brain.parameters(), **saved.contents}
        lines = [repr(self)]
        for name, value in items.items():
            listed = isinstance(value, tuple) and value and isinstance(value[0], Plugin)
            lines += (
                [f"  {name}:", *(f"    {item}" for item in value)]
                if listed
                else [f"  {name}: {value}"]
            )
        return "\n".join(lines)


class Brain(Plugin, ABC):
    """Turns a body's named inputs into its named outputs. It knows only `self.layout`.

    Attributes:
        offers: What learners can rely on, such as `"synapses"` or `"gradients"`.
        encoding: The registered name of the genome class that describes it, if one does. Without
            genomes or a saved state, each founder then gets a random one.
        positional: Whether its state refers to inputs by their number, so that it must be built
            again when a kind is added to the world.
    """

    interface: ClassVar[str] = "brain"
    offers: ClassVar[frozenset[str]] = frozenset()
    encoding: ClassVar[str | None] = None
    positional: ClassVar[bool] = False

    @property
    def needs_genome(self) -> bool:
        """Whether it is not complete as it is."""
        return self.encoding is not None

    def fitted(self, layout: Layout) -> "Brain":
        """Returns the brain to use in this body. Override it where its parts depend on the body."""
        return self

    @abstractmethod
    def think(self, creatures: "Creatures", inputs: Mapping[str, Array]) -> Mapping[str, Array]:
        """Decides for all creatures.

        Args:
            creatures: The creatures, with the brain's own columns.
            inputs: For each sense, an array `(labels, n)`.

        Returns:
            For each head, an `(n,)` array: numbers for a `Number`, and for a `Choice` the
            options' indices or, more slowly, their names.
        """

    def reflect(self, creatures: "Creatures") -> None:
        """Hook: the outputs are final, and in the heads' columns, such as `creatures.action`."""

    def default_learners(self, layout: Layout) -> tuple["Learner", ...]:
        """The learners where `populate` gets none."""
        return ()

    def view(self, individual: "Individual") -> BrainView:
        """What `individual.brain` returns."""
        return BrainView(self, individual)

    def export(self, individual: "Individual") -> "SavedBrain":
        """One individual's brain as data. By default, its parameters and its own columns."""
        names, row = self.mount.columns(self.layout), individual.row
        contents = {name: self.stored(name)[..., row].tolist() for name in names}
        saved: SavedBrain = lookup("saved-brain")(individual.own_copy(self), contents)
        return saved

    def imprint(self, creatures: "Creatures", saved: "SavedBrain") -> None:
        """The reverse of `export`. It must refuse what does not fit, even for no creatures."""
        columns = self.mount.columns(self.layout)
        if (
            type(saved.brain).__name__ != type(self).__name__
            or saved.contents.keys() != columns.keys()
        ):
            raise SetupError(f"That saved {type(saved.brain).__name__} does not fit this brain.")
        values = {}
        for name, column in columns.items():
            values[name] = np.empty(column.sizes, column.storage)
            if column.sizes and np.shape(saved.contents[name]) != column.sizes:
                raise SetupError(f"The saved brain's {name} must have shape {column.sizes}.")
            values[name][()] = saved.contents[name]
        for name, value in values.items():
            self.stored(name)[..., creatures.rows] = value[..., None]

    def describe(self, individual: "Individual") -> Mapping[str, Any]:
        """Says what the viewer shows of one individual's brain. It must change and draw nothing.

        Returns:
            Any of `"text"`, `"note"`, and a table as `"columns"`, `"rows"` and `"marks"`, the
            `(row, column)` of cells to highlight. Or a graph: see `NetworkView.describe`.
        """
        return {"text": str(self.view(individual))}

    def readouts(self) -> Mapping[str, list[Readout]]:
        """What can be recorded under `<population>.brain.<name>`, besides its columns."""
        return {}


class Learner(Plugin, ABC):
    """Changes a brain within one life.

    Attributes:
        needs: What the brain must offer. A pair that cannot work is refused by `populate`.
    """

    interface: ClassVar[str] = "learner"
    needs: ClassVar[frozenset[str]] = frozenset()

    @property
    def brain(self) -> Any:
        """The brain that it trains."""
        population: Any = (self._mount or self.mount).kind
        return population.anatomy.brain

    @property
    def colleagues(self) -> tuple["Learner", ...]:
        """The population's other learners."""
        population: Any = self.mount.kind
        return tuple(other for other in population.anatomy.learners if other is not self)

    def objection(self) -> str | None:
        """Says why it cannot train `self.brain`, if there is a reason that `needs` misses."""
        return None

    def restart(self, creatures: "Creatures") -> None:
        """Hook: these have been given other brains. By default, it starts as at a birth."""
        for name, column in self.mount.columns(self.layout).items():
            self.stored(name)[..., creatures.selector].fill(column.default)
        self.born(creatures)

    def guide(self, creatures: "Creatures", inputs: Mapping[str, Array]) -> Mapping[str, Array]:
        """Hook: may overrule the brain, by returning outputs for some heads as `think` does.

        What the brain has just decided is in the heads' columns, such as `creatures.action`.
        """
        return {}

    @abstractmethod
    def learn(self, experience: "Experience") -> None:
        """Hook: called once a tick, after the reward is known."""
