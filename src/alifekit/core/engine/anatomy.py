"""A population's binding: its body, brain, genome and learners, checked against each other."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import attrs
import numpy as np

from alifekit.core.engine.binding import Binding
from alifekit.core.engine.mount import Mount, resolve
from alifekit.core.errors import SetupError
from alifekit.core.interfaces.action import Action, NoAim
from alifekit.core.interfaces.brain import Brain, SavedBrain
from alifekit.core.interfaces.drive import Drive
from alifekit.core.interfaces.genome import Genome
from alifekit.core.interfaces.learner import Learner
from alifekit.core.interfaces.life_cycle import LifeCycle
from alifekit.core.interfaces.observer import TIME
from alifekit.core.interfaces.sense import Sense
from alifekit.core.layout import ACTION, Choice, Head, Layout
from alifekit.core.registry import name_of
from alifekit.core.state.arrays import Array, Named
from alifekit.core.state.columns import FLAG_BITS, Column, Table
from alifekit.core.state.genomes import SLOT, Genomes

if TYPE_CHECKING:
    from alifekit.core.engine.kind import Kind

# Hidden columns: whether a creature goes in this round of deaths, and the child that replaces it.
LEAVING: str = "dying:now"
HEIR: str = "dying:heir"
# A legacy's child, which columns it sets, and whether it was left during a round of births.
CHILD, FLAGS, LATE = "legacy:child", "legacy:flags", "legacy:late"
ENTRY = "journal:entry"  # It orders the buffered births and deaths of all populations.

# For actions in turn: the action's number plus 1, or 0; the queue; and what the aim has found.
DEED, QUEUE, AIMED, PLACE, ROUTE, MET = _NAMES = tuple(
    f"turn:{name}" for name in ("deed", "queue", "aimed", "place", "route", "met")
)
_TURN_COLUMNS = dict.fromkeys(_NAMES, Column(0, read_only=True, saved=False))

_CHOSEN = "what it chose last"
_COLUMNS = {
    "id": Column(0, read_only=True),
    "age": Column(0, doc="in ticks"),
    "birth": Column(0, read_only=True),
    "parents": Column(-1, shape=2, read_only=True),
    "generation": Column(0, read_only=True, doc="founders are 0"),
    "offspring": Column(0, read_only=True, doc="its children so far"),
    "founder": Column(False, read_only=True),
    "success": Column(False),
    "reward": Column(0.0, dtype=np.float32, read_only=True, doc="for its last action"),
    "total_reward": Column(0.0, dtype=np.float64, read_only=True, doc="over its life"),
    "fate": Column(0, read_only=True),  # 0, or the number of its cause of death.
}


@attrs.frozen
class NoBrain(Brain):
    """Stands for the brain of a body that has nothing to decide."""

    def think(self, creatures: Any, inputs: Any) -> dict[str, Array]:
        return {}

    def describe(self, individual: Any) -> dict[str, Any]:
        return {"note": "It has no brain, and nothing to decide."}

    def export(self, individual: Any) -> NoReturn:
        raise SetupError(f"{individual!r} has no brain to save.")


class Stock(NamedTuple):
    """What a population's minds are made from: what `populate` was given, and the brain for it."""

    founders: tuple[Genome, ...]
    brain: Brain | SavedBrain | None
    learners: Sequence[Learner] | None
    design: Brain

    @classmethod
    def of(
        cls,
        founders: Sequence[Genome],
        given: Brain | SavedBrain | None,
        learners: Sequence[Learner] | None,
    ) -> "Stock":
        """Works out the one brain plugin that can express all the founders."""
        brain = given.brain if isinstance(given, SavedBrain) else given
        if founders:
            brain = type(founders[0]).design(founders, brain)
        brain = NoBrain() if brain is None else brain
        if founders and brain.needs_genome and not founders[0].describes(brain):
            raise SetupError(
                f"A {type(founders[0]).__name__} does not describe a {type(brain).__name__}."
            )
        return cls(tuple(founders), given, learners, brain)


class Anatomy(Binding):
    """The working copies of a population's plugins. It only builds: `tick.py` calls their hooks.

    It is the population's binding while it is being built, since each plugin may ask for those
    before it: the senses for the drives, the brain for the layout, the learners for the brain.

    Attributes:
        choices: The names of the actions among which its brain chooses.
        rules: The names of those that it always takes.
        private: The mounts of the genome, the brain and the learners.
        inherited: The body's columns that genes set.
        genomes: Its creatures' genomes, if they have any.
        conceived: Those who are about to be born, with the slots of their parents' genomes.
        journals: The births and the deaths of which buffered observers have yet to hear.
    """

    depends_on_kinds = True

    def __init__(self, stock: Stock) -> None:
        super().__init__()
        self.stock, self.layout = stock, Layout(())
        self.genomes: Genomes | None = None
        self.conceived, self.journals = Table({}), dict[str, Table]()

    @cached_property
    def writable(self) -> list[str]:
        """The columns to which parents can give their children's starting values."""
        return [name for name, column in self._columns.items() if not column.read_only]

    @cached_property
    def legacies(self) -> Table:
        """The starting values that wait for their children's births."""
        flags = Column(0, shape=len(self.writable) // FLAG_BITS + 1)
        own = {CHILD: Column(0), FLAGS: flags, LATE: Column(0)}
        return Table({name: self._columns[name] for name in self.writable} | own)

    def journal(self, hook: str) -> Table:
        """The buffer for `born` or `died`."""
        if hook not in self.journals:
            columns = {name: self._columns[name] for name in (*self.mounts[0].names, SLOT)}
            small = {
                k: x
                for k, x in columns.items()
                if (np.prod(x.sizes) <= 4 and not x.storage.hasobject) or k in self.traits.columns
            }
            self.journals[hook] = Table(small | {TIME: Column(0), ENTRY: Column(0)})
        return self.journals[hook]

    def mount_body(self, population: "Kind", kinds: tuple[str, ...]) -> None:
        """Mounts the creature and its parts, and works out the layout that they publish."""
        body = Mount(population.original, population.name, population)
        self.mounts += body.walk()
        self.drives: dict[str, Drive] = _parts(body, Drive)
        self.senses: dict[str, Sense] = _parts(body, Sense)
        self.actions: dict[str, Action] = _parts(body, Action)
        self.choices = tuple(name for name, action in self.actions.items() if not action.always)
        self.rules = tuple(name for name in self.actions if name not in self.choices)
        (self.life,) = _parts(body, LifeCycle).values()
        self.layout = self._publish(body, kinds)
        if not body.plugin.solid:
            raise SetupError(f"{population.name} must be solid. For shared cells, use crowds=True.")

    def mount_mind(self, population: "Kind", varied: Sequence[str]) -> None:
        """Mounts the rest. `varied` are the paths of further traits that no gene sets."""
        name, (founders, _, learners, design) = population.name, self.stock
        if isinstance(design, NoBrain) and self.layout.heads:
            raise SetupError(
                f"{name} has no default genome, and needs a brain for its "
                f"{' and '.join(self.layout.heads)}. Give populate genome= or brain=."
            )
        self.brain: Brain = Mount(design.fitted(self.layout), f"{name}.brain", population).plugin
        self.genome: Any = None
        if founders:
            self.genome = Mount(founders[0], f"{name}.genome", population).plugin
        if learners is None:
            learners = self.brain.default_learners(self.layout)
        self.learners: list[Learner] = [
            Mount(learner, f"{name}.{label}", population).plugin
            for label, learner in _label(learners)
        ]
        plugins = [*[self.genome] * bool(founders), self.brain, *self.learners]
        self.private = [mount for plugin in plugins for mount in plugin._mount.walk()]
        given = self.genome.trait_paths(founders) if founders else ()
        itemised = {path.partition("[")[0] for path in given if "[" in path}
        for path in (*{path.partition("[")[0]: None for path in given}, *varied):
            mount, key, rule = resolve(path, [*self.mounts, *self.private], name)
            if not rule.heritable:
                raise SetupError(
                    f"No gene can set {path}: {type(mount.plugin).__name__} does not declare {key} "
                    "with ak.trait()."
                )
            if key in Action.unsettable and isinstance(mount.plugin, Action):
                raise SetupError(f"No gene can set {path}: it is one for the whole population.")
            if key in mount.plugin.heritable:
                raise SetupError(f"Two loci set {mount.path}.{key}. Spell its path one way.")
            if path in itemised and not rule.per:
                raise SetupError(f"{path} has one value, so its gene can have nothing in brackets.")
            if rule.up_to:
                rule = attrs.evolve(rule, high=getattr(mount.plugin, rule.up_to))
            labels = tuple(getattr(mount.plugin, rule.per)) if path in itemised else ()
            # A lobe whose size can mutate is mounted once for each size.
            sizes = (one for one in self.private if one.path.startswith(f"{mount.path}#"))
            twins = [x.plugin for x in sizes if x.parent and x.original == mount.original]
            if twins and labels:
                raise SetupError(f"{path} cannot differ by neuron in a lobe whose size varies.")
            for plugin in (mount.plugin, *twins):
                self.traits.add(path, plugin, key, rule, labels)
        self.inherited = self.genome.body_columns(founders) if founders else {}

    def objection_of(self, learner: Learner) -> str | None:
        """Why one of its learners cannot train its brain, if that is so."""
        if missing := " and ".join(sorted(learner.needs - self.brain.offers)):
            return f"it needs {missing}, which that brain does not offer"
        return learner.objection()

    def table_for(self, population: "Kind") -> Table:
        """Checks the learners, and makes an empty table. A choice is -1 at birth."""
        for learner in self.learners:
            if reason := self.objection_of(learner):
                raise SetupError(
                    f"{type(learner).__name__} cannot train {type(self.brain).__name__}: {reason}."
                )
        own = [*_COLUMNS.items()]
        own += [(k, Column(float(x.start))) for k, x in self.drives.items()]
        chosen = Choice(ACTION, self.choices or ("none",))  # With no choices, it stays -1.
        own += [
            (head.column, Column(-1, options=head.options, read_only=True, doc=_CHOSEN))
            if isinstance(head, Choice)
            else (head.column, Column(0.0, dtype=np.float32, read_only=True, doc=_CHOSEN))
            for head in {ACTION: chosen, **self.layout.heads}.values()
        ]
        own += [*self.inherited.items(), *self.traits.columns.items()]
        hidden = _TURN_COLUMNS if any(one.in_turn for one in self.actions.values()) else {}
        table = self.lay_out(population, own, self.private, hidden.items())
        self._columns = table.columns
        return table

    def expect_births(self, place: Array) -> None:
        """Makes the table `conceived`, for places like this one."""
        pair = Column(-1, shape=2)
        columns = {
            "replica": Column(0),
            "place": Column(0, shape=place.shape[:-1], dtype=place.dtype),
        }
        columns |= {"parents": pair, "generation": Column(0), "founder": Column(False)}
        self.conceived = Table(columns | {"sources": pair, "slot": Column(-1)})

    def _publish(self, body: Mount, kinds: tuple[str, ...]) -> Layout:
        aims = [action.aim for action in self.actions.values()]
        for part in (*body.parts.values(), *aims):
            if getattr(part, "needs_cells", None) not in (None, body.engine.space.has_cells):
                needed = "a world of cells" if part.needs_cells else "a plane"
                raise SetupError(f"{type(part).__name__}, a part of this body, needs {needed}.")
        heads: dict[str, Head] = {}
        if len(self.choices) > 1:
            heads[ACTION] = Choice(ACTION, self.choices)
        for name, action in self.actions.items():
            if action.claims_place and isinstance(action.aim, NoAim):
                raise SetupError(f"The action {name!r} needs an aim, such as `aim = ak.Ahead()`.")
            for head in action.heads():
                if heads.setdefault(head.name, head) != head:
                    raise SetupError(
                        f"The action {name!r} asks for {head}, but there is already "
                        f"{heads[head.name]}. Rename one of them."
                    )
        inputs = {name: tuple(sense.labels(kinds)) for name, sense in self.senses.items()}
        return Layout(kinds, Named("sense", inputs), Named("head", heads), body.plugin.reward_scale)


def _parts(body: Mount, interface: type[Any]) -> dict[str, Any]:
    return {name: part for name, part in body.parts.items() if isinstance(part, interface)}


def _label(learners: Sequence[Learner]) -> list[tuple[str, Learner]]:
    seen: Counter[str] = Counter()
    labelled = []
    for learner in learners:
        name = name_of(type(learner))
        seen[name] += 1
        labelled.append((name if seen[name] == 1 else f"{name}-{seen[name]}", learner))
    return labelled
