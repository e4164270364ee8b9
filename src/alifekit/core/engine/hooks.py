"""The stages that give a hook its arguments, and check and store what it returns."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from alifekit.core.engine.context import TickContext
from alifekit.core.engine.engine import Engine, Phase
from alifekit.core.engine.kind import Kind
from alifekit.core.engine.population import Population
from alifekit.core.errors import BatchError, NonFiniteError
from alifekit.core.interfaces.brain import Brain
from alifekit.core.interfaces.creature import Creature
from alifekit.core.interfaces.drive import Drive
from alifekit.core.interfaces.learner import Learner
from alifekit.core.interfaces.life_cycle import LifeCycle
from alifekit.core.interfaces.observer import Observer
from alifekit.core.interfaces.sense import Sense
from alifekit.core.layout import Choice, Head
from alifekit.core.plugin import Plugin, overrides, speaks_for
from alifekit.core.state.arrays import Array, expect_shape, index_of, rows_where, some
from alifekit.core.state.batch import ALL
from alifekit.core.state.events import Experience


def process(kind: Kind) -> None:
    """Runs one process, if this is one of its ticks."""
    if kind._engine.tick % kind.plugin.every == 0:
        run_process(kind)


def run_process(kind: Kind) -> None:
    engine, phase = kind._engine, kind._engine.phase
    if kind.plugin.waits and speaks_for(kind.plugin, "waits", "run"):
        engine.phase = Phase.HOOKS
    kind._call("update", ALL)
    kind.plugin.run(engine.world)
    engine.phase = phase


def update(context: TickContext | None, plugin: Plugin) -> None:
    plugin.update(plugin._mount.batch())


def begin(engine: Engine) -> None:
    """From here on, a birth or a death counts as of the end of this tick."""
    engine.clock += 1
    forget(engine)


def forget(engine: Engine) -> None:
    """Drops the arrays that stages and hooks have left for each other."""
    assert engine.schedule is not None
    engine.scratch = defaultdict(dict)
    for context in engine.schedule.contexts.values():
        context.forget()


def sense(context: TickContext, sense: Sense) -> None:
    name = sense._mount.name
    context.sensed[name] = context.population._sense(name, context.population.batch())


def think(context: TickContext, brain: Brain) -> None:
    table = context.population.table
    outputs: object = brain.think(brain._mount.batch(), context.inputs)
    if type(outputs) is not dict and not isinstance(outputs, Mapping):
        raise BatchError(
            f"{type(brain).__name__}.think must return a mapping from each head's name "
            f"to its outputs, such as {{'Action': indices}}, not {type(outputs).__name__}."
        )
    context.notes["last action"] = table["action"].copy()
    for head, column in context.heads:
        table[column][...] = checked_output(context.population, head, outputs.get(head.name))


def guide(context: TickContext, learner: Learner) -> None:
    for name, values in learner.guide(learner._mount.batch(), context.inputs).items():
        head = context.population.layout.heads[name]
        context.population.table[head.column][...] = checked_output(
            context.population, head, values
        )


def obey(context: TickContext, creature: Creature) -> None:
    """Writes the outputs that `world.step` was given, so that they are now final."""
    population, table = context.population, context.population.table
    if len(population.choices) == 1:
        table["action"].fill(0)
    if orders := population._engine.orders.get(population.name):
        for column, (ids, values) in orders.items():
            rows, order = np.isin(table["id"], ids).nonzero()[0], ids.argsort()
            table[column][rows] = values[order[ids[order].searchsorted(table["id"][rows])]]


def reflect(context: TickContext, brain: Brain) -> None:
    brain.reflect(brain._mount.batch())


def reward(context: TickContext, creature: Creature) -> None:
    """Turns what the actions did to the drives into reward, clips them, and adds 1 to the age."""
    table = context.population.table
    levels = table.stacked(context.drives)
    change = levels - context.notes["levels"]
    changes = {name: change[row] for row, name in enumerate(context.drives)}
    rewards = creature.reward(context.population.batch(), changes)
    table["reward"][...] = expect_shape(rewards, (table.size,), "Creature.reward")
    total, age = table["total_reward"], table["age"]
    total += rewards
    age += 1
    levels.clip(*context.bounds(), levels)


def drift(context: TickContext, drive: Drive) -> None:
    level = context.population.table[drive._mount.name]
    level[...] = expect_shape(drive.drift(level), level.shape, "Drive.drift")


def starve(context: TickContext, creature: Creature) -> None:
    """Clips the drives again, and kills those in whom a fatal one is at its lowest."""
    table, (lows, highs) = context.population.table, context.bounds()
    (levels := table.stacked(context.drives)).clip(lows, highs, levels)
    for row, cause in context.fatal:
        if (spent := rows_where(~(levels[row] > lows[row]))) is not None:
            if some(broken := np.isnan(levels[row])):
                raise NonFiniteError(
                    f"Creature {table['id'][broken][0]}'s {context.drives[row]} is NaN."
                )
            context.population.batch(spent).kill(cause)


def cull(context: TickContext, life: LifeCycle) -> None:
    life.cull(context.population.batch())


def learn(context: TickContext, learner: Learner) -> None:
    learner.learn(Experience(learner._mount.batch(), context.inputs, context.next_inputs))


def observe(engine: Engine) -> None:
    """Gives observers the experience that the learners have had."""
    assert engine.schedule is not None
    for population, context in engine.schedule.contexts.items() if engine.observers else ():
        for observer in engine.observers:
            if population.table.size and overrides(observer, "experienced", Observer):
                observer.experienced(Experience(population.batch(), context.inputs))
    engine.scratch = defaultdict(dict)  # Rows are about to move.


def breed(context: TickContext, life: LifeCycle) -> None:
    if not context.population.sterile or context.population.counts_births:
        life.breed(context.population.batch())


def checked_output(population: Population, head: Head, output: object) -> Array:
    """A brain's output for one head, as indices or clipped numbers."""
    source = f"For the head {head.name!r}, {type(population._binding.brain).__name__}.think"
    values = expect_shape(output, (population.table.size,), source)
    if isinstance(head, Choice):
        if values.dtype.kind == "U":
            values = np.array([index_of(head.column, x, head.options) for x in values.tolist()])
        kind, count = values.dtype.kind, len(head.options)
        if kind not in "iub" or some(values >= count) or (kind == "i" and some(values < 0)):
            raise BatchError(f"{source} must return integers from 0 to {count - 1}.")
        return values
    if not (finite := np.isfinite(values)).all():
        creature = population.table["id"][finite.argmin()]
        raise NonFiniteError(f"{source} gave creature {creature} a number that is not finite.")
    return np.clip(values, head.low, head.high)
