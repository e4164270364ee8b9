"""A population's plugins, mounted and checked against each other, and their part in a tick."""

import copy
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from alifekit.core.arrays import Array, Named, every, expect_shape, index_of, some
from alifekit.core.body import Action, Drive, LifeCycle, Sense
from alifekit.core.columns import Column
from alifekit.core.errors import BatchError, NonFiniteError, SetupError
from alifekit.core.events import Experience
from alifekit.core.layout import ACTION, Choice, Head, Layout
from alifekit.core.mind import Brain, Learner
from alifekit.core.observer import Observer
from alifekit.core.orders import Orders, obey
from alifekit.core.plugin import Mount, overrides
from alifekit.core.registry import name_of
from alifekit.core.traits import Traits

if TYPE_CHECKING:
    from alifekit.core.population import Population


class Anatomy:
    """The working copies of a population's body parts, brain, genome and learners."""

    def __init__(self, population: "Population", kinds: tuple[str, ...]) -> None:
        self.population = population
        name = population.name
        self.body = Mount(population.original, name, population)
        self.drives: dict[str, Drive] = self._of(Drive)
        self.senses: dict[str, Sense] = self._of(Sense)
        self.actions: dict[str, Action] = self._of(Action)
        (self.life,) = self._of(LifeCycle).values()
        population.anatomy = self  # Senses may ask for the other parts when they name their values.
        self.layout = self._publish(kinds)
        brain = population.brain.fitted(self.layout)
        self.brain: Brain = Mount(brain, f"{name}.brain", population).plugin
        self.genome: Any = None
        if population.founders:
            self.genome = Mount(population.founders[0], f"{name}.genome", population).plugin
        learners = population.learners
        self.learners: list[Learner] = [
            Mount(learner, f"{name}.{label}", population).plugin
            for label, learner in _label(
                self.brain.default_learners(self.layout) if learners is None else learners
            )
        ]
        self._guides = [one for one in self.learners if overrides(one, "guide", Learner)]
        founders = population.founders
        paths = [*(self.genome.trait_paths(founders) if founders else ()), *population.varied]
        self.traits = Traits(paths, [*self.body.walk(), *self.mind()], name)
        self.inherited = self.genome.body_columns(founders) if founders else {}
        self.inputs: Mapping[str, Array] = {}
        thinker = type(self.brain).__name__
        self._sources = {
            name: f"For the head {name!r}, {thinker}.think" for name in self.layout.heads
        }
        self._sizes = {name: len(labels) for name, labels in self.layout.inputs.items()}
        self._heads = [(head, head.column) for head in self.layout.heads.values()]
        self._drive_names = tuple(self.drives)
        if not population.engine.restoring and any(map(_needs_doubles, self.drives.values())):
            population.drive_type = np.dtype(np.float64)
        dtype = population.drive_type
        # Clipping to arrays is faster than to Python's numbers.
        self._bounds = [
            (name, drive, np.array(drive.low, dtype), np.array(drive.high, dtype))
            for name, drive in self.drives.items()
        ]
        self._before: Array = np.zeros(0)

    def mind(self) -> list[Mount]:
        """The mounts whose columns are private: the genome, the brain and the learners."""
        plugins = [self.genome] * (self.genome is not None) + [self.brain, *self.learners]
        return [mount for plugin in plugins for mount in plugin.mount.walk()]

    def columns(self) -> list[tuple[str, Column]]:
        """The columns of the drives, the outputs and the genes. A choice is -1 at birth."""
        dtype = self.population.drive_type
        drives = [
            (name, Column(float(one.start), dtype=dtype)) for name, one in self.drives.items()
        ]
        outputs = [
            (head.column, Column(-1, options=head.options, read_only=True))
            if isinstance(head, Choice)
            else (head.column, Column(0.0, read_only=True))
            for head in {ACTION: Choice(ACTION, tuple(self.actions)), **self.layout.heads}.values()
        ]
        return [*drives, *outputs, *self.inherited.items(), *self.traits.columns.items()]

    def suits_learners(self) -> bool:
        """Whether the brain offers all that its learners need."""
        return all(learner.needs <= self.brain.offers for learner in self.learners)

    def check_learners(self) -> None:
        """Refuses a learner that cannot train the brain."""
        for learner in self.learners:
            missing = " and ".join(sorted(learner.needs - self.brain.offers))
            reason = f"it needs {missing}, which that brain does not offer" if missing else None
            if reason := reason or learner.objection():
                raise SetupError(
                    f"{type(learner).__name__} cannot train {type(self.brain).__name__}: {reason}."
                )

    def sense(self) -> dict[str, Array]:
        """What each sense gives now."""
        creatures, count = self.population.batch(), len(self.population)
        inputs = {}
        for name, sense in self.senses.items():
            shape = self._sizes[name], count
            values = expect_shape(sense.sense(creatures), shape, f"The sense {name}")
            # A view of a column would change under the learners' hands.
            inputs[name] = values.astype(np.float32, copy=not values.flags.owndata)
        return inputs

    def think(self, orders: Orders | None) -> None:
        """Senses and decides. `orders` overrule some outputs."""
        population, table = self.population, self.population.table
        population.focus()
        self.inputs = Named("sense", self.sense())
        creatures = population.batch(mount=self.brain.mount)
        outputs: object = self.brain.think(creatures, self.inputs)
        if type(outputs) is not dict and not isinstance(outputs, Mapping):
            raise BatchError(
                f"{type(self.brain).__name__}.think must return a mapping from each head's name "
                f"to its outputs, such as {{'Action': indices}}, not {type(outputs).__name__}."
            )
        previous = table["action"].copy()
        for head, column in self._heads:
            table[column][...] = self.checked(head, outputs.get(head.name))
        for guide in self._guides:
            guided = guide.guide(population.batch(mount=guide.mount), self.inputs)
            for name, values in guided.items():
                head = self.layout.heads[name]
                table[head.column][...] = self.checked(head, values)
        if len(self.actions) == 1:
            table["action"].fill(0)
        if orders:
            obey(table, orders)
        population.tally.repeated(table["replica"], table["action"] == previous)
        self.brain.reflect(creatures)
        self._before = table.stacked(self._drive_names).copy()

    def feel(self) -> None:
        """Turns what the actions did to the drives into reward, then lets the drives drift."""
        population, table = self.population, self.population.table
        creatures = population.batch()
        population.focus()
        levels = table.stacked(self._drive_names)
        changes = dict(zip(self._drive_names, levels - self._before, strict=True))
        reward = self.body.plugin.reward(creatures, changes)
        table["reward"][...] = expect_shape(reward, (table.size,), "Creature.reward")
        total, age = table["total_reward"], table["age"]
        total += reward
        age += 1
        for name, drive, low, high in self._bounds:
            level = table[name]
            level.clip(low, high, level)
            expect_shape(drive.drift(level), level.shape, "Drive.drift").clip(low, high, level)
            if drive.fatal and not every(lasting := level > low):
                spent = (~lasting).nonzero()[0]
                if (broken := np.isnan(table[name][spent])).any():
                    raise NonFiniteError(
                        f"Creature {table['id'][spent[broken][0]]}'s {name} is NaN."
                    )
                population.kill(spent, drive.fatal)
        self.life.cull(creatures)

    def learn(self) -> None:
        """Gives every learner this tick's experience."""
        later: list[Mapping[str, Array]] = []
        for learner in self.learners:
            experience = Experience(self.population.batch(mount=learner.mount), self.inputs)
            experience._later = later
            learner.learn(experience)
        for observer in self.population.engine.observers:
            if overrides(observer, "experienced", Observer):
                observer.experienced(Experience(self.population.batch(), self.inputs))

    def _of(self, interface: type[Any]) -> dict[str, Any]:
        return {name: p for name, p in self.body.parts.items() if isinstance(p, interface)}

    def _publish(self, kinds: tuple[str, ...]) -> Layout:
        body = self.body.plugin
        if not self.actions:
            raise SetupError(f"{type(body).__name__} has no actions. Give it at least one.")
        aims = [action.aim for action in self.actions.values() if hasattr(action, "aim")]
        for part in (*self.body.parts.values(), *aims):
            if getattr(part, "needs_cells", None) not in (None, self.body.engine.space.has_cells):
                needed = "a world of cells" if part.needs_cells else "a plane"
                raise SetupError(f"{type(part).__name__}, a part of this body, needs {needed}.")
        heads: dict[str, Head] = {}
        if len(self.actions) > 1:
            heads[ACTION] = Choice(ACTION, tuple(self.actions))
        for name, action in self.actions.items():
            if not hasattr(action, "aim"):
                raise SetupError(f"The action {name!r} needs an aim, such as `aim = ak.Ahead()`.")
            for head in action.heads():
                if heads.setdefault(head.name, head) != head:
                    raise SetupError(
                        f"The action {name!r} asks for {head}, but there is already "
                        f"{heads[head.name]}. Rename one of them."
                    )
        inputs = {name: tuple(sense.labels(kinds)) for name, sense in self.senses.items()}
        return Layout(kinds, Named("sense", inputs), Named("head", heads), body.reward_scale)

    def checked(self, head: Head, output: object) -> Array:
        """A brain's output for one head, as indices or clipped numbers."""
        source = self._sources[head.name]
        values = expect_shape(output, (len(self.population),), source)
        if isinstance(head, Choice):
            if values.dtype.kind == "U":
                values = np.array([index_of(head.column, x, head.options) for x in values.tolist()])
            kind = values.dtype.kind
            if (
                kind not in "iub"
                or some(values >= len(head.options))
                or (kind == "i" and values.min(initial=0) < 0)
            ):
                raise BatchError(
                    f"{source} must return integers from 0 to {len(head.options) - 1}."
                )
            return values
        if not (finite := np.isfinite(values)).all():
            creature = self.population.table["id"][finite.argmin()]
            raise NonFiniteError(f"{source} gave creature {creature} a number that is not finite.")
        return np.clip(values, head.low, head.high)


def _needs_doubles(drive: Drive) -> bool:
    """Whether float32 could get a drive's drift wrong by a thousandth, or lose it altogether."""
    if drive.heritable:  # A gene may make it as slow as it likes.
        return True
    loose = copy.copy(drive)
    object.__setattr__(loose, "_mount", None)  # So that it can neither draw nor change anything.
    ends = np.array([drive.low, drive.start, drive.high, 1], np.float32)
    levels = np.outer(ends[np.isfinite(ends)], np.array([1, 0.7], np.float32)).ravel()
    try:
        rough, fine = (loose.drift(levels.astype(dtype)) - levels for dtype in ("f4", "f8"))
        return bool((abs(rough - fine) > 1e-3 * abs(fine)).any())
    except Exception:  # It needs its world. The first tick will show any other fault.
        return False


def _label(learners: Sequence[Learner]) -> list[tuple[str, Learner]]:
    seen: Counter[str] = Counter()
    labelled = []
    for learner in learners:
        name = name_of(type(learner))
        seen[name] += 1
        labelled.append((name if seen[name] == 1 else f"{name}-{seen[name]}", learner))
    return labelled
