"""The stages that give a hook its arguments, and check and store what it returns."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from alifekit.core.engine.engine import Engine
from alifekit.core.engine.population import Population
from alifekit.core.engine.turn import Turn
from alifekit.core.errors import BatchError, NonFiniteError
from alifekit.core.interfaces.brain import Brain
from alifekit.core.interfaces.creature import Creature
from alifekit.core.interfaces.drive import Drive
from alifekit.core.interfaces.layout import Choice, Head
from alifekit.core.interfaces.learner import Learner
from alifekit.core.interfaces.life_cycle import LifeCycle
from alifekit.core.interfaces.observer import Observer
from alifekit.core.interfaces.plugin import Plugin, overrides
from alifekit.core.interfaces.sense import Sense
from alifekit.core.state.arrays import Array, expect_shape, index_of, rows_where, some
from alifekit.core.state.batch import ALL
from alifekit.core.state.events import Experience


def processes(engine: Engine) -> None:
    for process in list(engine.processes.values()):
        if engine.tick % process.plugin.every == 0:
            process._call("update", ALL)
            process.plugin.run(engine.world)


def update(turn: Turn | None, plugin: Plugin) -> None:
    plugin.update(plugin._mount.batch())


def begin(engine: Engine) -> None:
    """From here on, a birth or a death counts as of the end of this tick."""
    engine.clock += 1
    forget(engine)


def forget(engine: Engine) -> None:
    """Drops the arrays that stages and hooks have left for each other."""
    assert engine.schedule is not None
    engine.scratch = defaultdict(dict)
    for turn in engine.schedule.turns.values():
        turn.forget()


def sense(turn: Turn, sense: Sense) -> None:
    name = sense._mount.name
    turn.sensed[name] = turn.population._sense(name, turn.population.batch())


def think(turn: Turn, brain: Brain) -> None:
    table = turn.population.table
    outputs: object = brain.think(brain._mount.batch(), turn.inputs)
    if type(outputs) is not dict and not isinstance(outputs, Mapping):
        raise BatchError(
            f"{type(brain).__name__}.think must return a mapping from each head's name "
            f"to its outputs, such as {{'Action': indices}}, not {type(outputs).__name__}."
        )
    turn.notes["last action"] = table["action"].copy()
    for head, column in turn.heads:
        table[column][...] = checked_output(turn.population, head, outputs.get(head.name))


def guide(turn: Turn, learner: Learner) -> None:
    for name, values in learner.guide(learner._mount.batch(), turn.inputs).items():
        head = turn.population.layout.heads[name]
        turn.population.table[head.column][...] = checked_output(turn.population, head, values)


def obey(turn: Turn, creature: Creature) -> None:
    """Writes the outputs that `world.step` was given, so that they are now final."""
    population, table = turn.population, turn.population.table
    if len(population._binding.actions) == 1:
        table["action"].fill(0)
    if orders := population._engine.orders.get(population.name):
        for column, (ids, values) in orders.items():
            rows, order = np.isin(table["id"], ids).nonzero()[0], ids.argsort()
            table[column][rows] = values[order[ids[order].searchsorted(table["id"][rows])]]


def reflect(turn: Turn, brain: Brain) -> None:
    brain.reflect(brain._mount.batch())


def reward(turn: Turn, creature: Creature) -> None:
    """Turns what the actions did to the drives into reward, clips them, and adds 1 to the age."""
    table = turn.population.table
    levels = table.stacked(turn.drives)
    change = levels - turn.notes["levels"]
    changes = {name: change[row] for row, name in enumerate(turn.drives)}
    rewards = creature.reward(turn.population.batch(), changes)
    table["reward"][...] = expect_shape(rewards, (table.size,), "Creature.reward")
    total, age = table["total_reward"], table["age"]
    total += rewards
    age += 1
    levels.clip(*turn.bounds(), levels)


def drift(turn: Turn, drive: Drive) -> None:
    level = turn.population.table[drive._mount.name]
    level[...] = expect_shape(drive.drift(level), level.shape, "Drive.drift")


def starve(turn: Turn, creature: Creature) -> None:
    """Clips the drives again, and kills those in whom a fatal one is at its lowest."""
    table, (lows, highs) = turn.population.table, turn.bounds()
    (levels := table.stacked(turn.drives)).clip(lows, highs, levels)
    for row, cause in turn.fatal:
        if (spent := rows_where(~(levels[row] > lows[row]))) is not None:
            if some(broken := np.isnan(levels[row])):
                raise NonFiniteError(
                    f"Creature {table['id'][broken][0]}'s {turn.drives[row]} is NaN."
                )
            turn.population.batch(spent).kill(cause)


def cull(turn: Turn, life: LifeCycle) -> None:
    life.cull(turn.population.batch())


def learn(turn: Turn, learner: Learner) -> None:
    learner.learn(Experience(learner._mount.batch(), turn.inputs, turn.next_inputs))


def observe(engine: Engine) -> None:
    """Gives observers the experience that the learners have had."""
    assert engine.schedule is not None
    for population, turn in engine.schedule.turns.items() if engine.observers else ():
        for observer in engine.observers:
            if population.table.size and overrides(observer, "experienced", Observer):
                observer.experienced(Experience(population.batch(), turn.inputs))
    engine.scratch = defaultdict(dict)  # Rows are about to move.


def breed(turn: Turn, life: LifeCycle) -> None:
    if not turn.population.sterile or turn.population.counts_births:
        life.breed(turn.population.batch())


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
