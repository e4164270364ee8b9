"""The `Brain` interface, and one individual's brain as data and as a live view."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import attrs
import numpy as np

from alifekit.core.errors import SetupError
from alifekit.core.layout import Layout
from alifekit.core.parameters import Rule, parameter
from alifekit.core.plugin import Plugin, expect
from alifekit.core.registry import register
from alifekit.core.state.arrays import Array
from alifekit.core.state.columns import Column
from alifekit.core.state.creatures import Creatures
from alifekit.core.state.each import One, read_one
from alifekit.core.state.individual import Individual
from alifekit.core.state.traits import traits_of
from alifekit.io.codec import from_plain, to_plain
from alifekit.io.disk import Where, write_text
from alifekit.io.documents import document_text, read_document
from alifekit.io.versions import reading

if TYPE_CHECKING:
    from alifekit.core.interfaces.learner import Learner


class Readout(NamedTuple):
    """A stored column to record, a name for each of its values, and the column that masks them."""

    column: str
    names: Sequence[str]
    mask: str | None = None


class Brain(Plugin, ABC):
    """Decides what creatures do, from what they sense.

    One plugin serves a whole population, and what differs between individuals, such as weights, is
    in its columns. It knows the body only by `self.layout`, the names of the inputs and outputs,
    which is why any brain fits any body. A genome may build it, and learners may change it.

    Attributes:
        offers: What learners can rely on, such as `"synapses"` or `"gradients"`.
        encoding: The registered name of the genome class that describes it, if one does. Without
            genomes or a saved state, each founder then gets a random one.
        positional: Whether its state refers to inputs by their number, so that it must be built
            again when a kind is added to the world.

    Example:
        ```python
        @attrs.frozen
        class Spinner(ak.Brain):
            def think(self, creatures, inputs):
                left = self.layout.heads["Action"].labels.index("left")
                return {"Action": np.full(len(creatures), left)}

        world = garden.Garden().with_brain(Spinner()).build(seed=1)
        assert world.run(5).creatures[0].action == "left"
        ```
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
    def think(self, creatures: Creatures, inputs: Mapping[str, Array]) -> Mapping[str, Array]:
        """Decides for all creatures.

        Args:
            creatures: The creatures, with the brain's own columns.
            inputs: For each sense, an array `(labels, n)`.

        Returns:
            For each head, an `(n,)` array: numbers for a `Number`, and for a `Choice` the
            options' indices or, more slowly, their names.
        """

    def reflect(self, creatures: Creatures) -> None:
        """Hook: the outputs are final, and in the heads' columns, such as `creatures.action`."""

    def default_learners(self, layout: Layout) -> tuple["Learner", ...]:
        """The learners where `populate` gets none."""
        return ()

    def view(self, individual: Individual) -> "BrainView":
        """What `individual.brain` returns."""
        return BrainView(self, individual)

    def export(self, individual: Individual) -> "SavedBrain":
        """One individual's brain as data. By default, its parameters and its own columns."""
        names, row = self._saved_columns(), individual.row
        contents = {name: self.stored(name)[..., row].tolist() for name in names}
        return SavedBrain(individual.own_copy(self), contents)

    def imprint(self, creatures: Creatures, saved: "SavedBrain") -> None:
        """The reverse of `export`. It must refuse what does not fit, even for no creatures."""
        columns = self._saved_columns()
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

    def _saved_columns(self) -> dict[str, Column]:
        return {name: column for name, column in self._mount.columns().items() if column.saved}

    def describe(self, individual: Individual) -> Mapping[str, Any]:
        """Says what the viewer shows of one individual's brain. It must change and draw nothing.

        Returns:
            Any of `"text"`, `"note"`, and a table as `"columns"`, `"rows"` and `"marks"`, the
            `(row, column)` of cells to highlight. `"fold"` is the row from which the table is
            folded away, and a name for those rows. Or a graph: see `NetworkView.describe`.
        """
        return {"text": str(self.view(individual))}

    def readouts(self) -> Mapping[str, list[Readout]]:
        """What can be recorded under `<population>.brain.<name>`, besides its columns."""
        return {}


@register("saved-brain")
@attrs.frozen
class SavedBrain(Plugin):
    """A brain with what it has learned. As `populate(brain=...)`, every newborn starts with it.

    Args:
        brain: The brain plugin.
        contents: Its state. For a network, the weights by synapse name.
        missing: What a synapse gets if the body has it and `contents` does not: a weight, or
            `"keep"` for the one that it has. By default that is refused.
        extra: `"ignore"` drops the synapses that the body lacks. By default they are refused.
        learners: What each learner keeps for the long term, by its name. See `Learner.export`.
    """

    brain: Brain
    contents: Mapping[str, Any]
    missing: float | str | None = attrs.field(default=None, kw_only=True)
    extra: str = parameter("refuse", choices=("refuse", "ignore"), kw_only=True)
    learners: Mapping[str, Mapping[str, Any]] = attrs.field(factory=dict, kw_only=True)

    def __attrs_post_init__(self) -> None:
        expect(self.brain, Brain, "brain")
        if self.missing not in (None, "keep"):
            try:
                Rule(float).check("missing", self.missing)
            except SetupError:
                raise SetupError(
                    f"missing must be a weight or 'keep', not {self.missing!r}."
                ) from None

    def save(self, path: Where, *, overwrite: bool = False) -> None:
        """Writes it as JSON that can be edited by hand. `ak.load_brain` reads it."""
        kept = {"learners": self.learners} if self.learners else {}
        data = to_plain({"brain": self.brain, "contents": self.contents, **kept})
        write_text(path, document_text("brain", data), overwrite)


def load_brain(
    path: Where, *, missing: float | str | None = None, extra: str = "refuse"
) -> SavedBrain:
    """Reads a brain file, for `populate(brain=...)`. See `SavedBrain` for the two policies."""
    data = read_document(path, "brain", ("brain", "contents"), optional=("learners",))
    with reading(path):
        brain, contents = from_plain(data["brain"], Brain), dict(from_plain(data["contents"]))
        learners = {name: dict(kept) for name, kept in from_plain(data.get("learners", {})).items()}
    return SavedBrain(brain, contents, missing=missing, extra=extra, learners=learners)


class BrainView:
    """One individual's brain, as `individual.brain` gives it. It always shows the present."""

    individual: "Individual"
    _population: Any

    def __init__(self, brain: "Brain", individual: Individual) -> None:
        vars(self).update(individual=individual, _population=brain._mount.kind)

    @property
    def plugin(self) -> Any:
        """The population's brain."""
        return self._population.brain

    @property
    def creature(self) -> Any:
        """The individual as a batch of one, with the brain's own columns."""
        return self.individual.batch(self.plugin)

    def describe(self) -> dict[str, Any]:
        """What the viewer shows. See `Brain.describe`."""
        return dict(self.plugin.describe(self.individual))

    def export(self) -> "SavedBrain":
        """A copy of the brain as it is now, which outlives the individual."""
        saved: SavedBrain = self.plugin.export(self.individual)
        kept = {one._mount.name: one.export(self.individual) for one in self._population.learners}
        return attrs.evolve(saved, learners={name: one for name, one in kept.items() if one})

    def save(self, path: Where, *, overwrite: bool = False) -> None:
        """Writes it as JSON that can be edited by hand."""
        self.export().save(path, overwrite=overwrite)

    def load(self, source: "Where | SavedBrain", **policies: Any) -> None:
        """Takes on what a saved brain has learned. Learning goes on from there.

        Args:
            source: A brain file, or what `export` or `ak.load_brain` returned.
            **policies: `missing` and `extra`, for synapses that do not match. See `SavedBrain`.
        """
        saved = source if isinstance(source, SavedBrain) else load_brain(source)
        with traits_of(self.creature):
            self.plugin.imprint(self.creature, attrs.evolve(saved, **policies))
            for learner in self._population.learners:
                learner.restart(self.individual.batch(learner))
                if kept := saved.learners.get(learner._mount.name):
                    learner.imprint(self.individual.batch(learner), kept)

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
