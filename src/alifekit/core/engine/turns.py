"""Actions in turn: one creature of each replica at a time aims and acts, in a random order."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np

from alifekit.core.engine import acting
from alifekit.core.engine.anatomy import AIMED, DEED, MET, PLACE, QUEUE, ROUTE
from alifekit.core.engine.context import TickContext
from alifekit.core.engine.engine import Engine
from alifekit.core.engine.kind import Kind
from alifekit.core.interfaces.action import Action, Aim, NoAim
from alifekit.core.plugin import overrides
from alifekit.core.primitives import loop
from alifekit.core.state.arrays import Array, rows_where

GROUPS = 256  # Whose turn it is, is its row times this, plus the number of its population.


class Turns:
    """Who still waits for a turn. Each population's column `QUEUE` lists them by replica.

    Attributes:
        starts: Where the list begins, for each population that takes turns and each replica.
        left: How many are in it, likewise.
        current: For each replica, whose turn it is, or -1.
        done: Its one entry says whether this is the last turn.
    """

    growing = "starts", "left", "current", "done"

    def __init__(self, engine: Engine) -> None:
        self.starts, self.left = np.zeros((2, len(engine.populations) * engine.replicas), np.int64)
        self.current, self.done = np.full(engine.replicas, -1), np.ones(1, np.int64)


class _Line(NamedTuple):
    """The columns of one population that its turns need."""

    queue: Array
    deed: Array
    replica: Array


class _Waiting(NamedTuple):
    queue: Array
    fate: Array
    success: Array


def line_up(turns: Turns, engine: Engine, contexts: Sequence[TickContext]) -> None:
    """Lists those who have an action to take in turn."""
    tables = [context.population.table for context in contexts]
    lines = tuple(_Line(one[QUEUE], one[DEED], one["replica"]) for one in tables)
    _line_up(lines, engine.replicas, turns.starts, turns.left, engine.space.moves)


def call_next(turns: Turns, engine: Engine, contexts: Sequence[TickContext]) -> None:
    """Draws whose turn it is. One who has been killed in the meantime loses it."""
    tables = [context.population.table for context in contexts]
    lines = tuple(_Waiting(one[QUEUE], one["fate"], one["success"]) for one in tables)
    _draw(lines, engine.stream("world.turns"), turns.starts, turns.left, turns.current, turns.done)


def again(turns: Turns, tasks: Iterable[Any]) -> None:
    """Repeats the tasks of a turn until everyone has had one."""
    while not turns.done[0]:
        for kind, task, _ in tasks:
            if kind is None or kind.table.size:
                task()


def rows_in_turn(current: Array, group: int, column: Array, value: int) -> Array | None:
    """Of one population's rows whose turn it is, those with a value in a column, or else None."""
    rows = current[current % GROUPS == group] // GROUPS
    return rows if len(rows := rows[column.take(rows) == value]) else None


def steps(turns: Turns, group: int, context: TickContext) -> Iterator[tuple[str, partial[None]]]:
    """What one population does in a turn up to its hooks, each with its name."""
    given, routes = (turns, group, context), context.routes_of(in_turn=True)
    for deed, (name, action) in enumerate(context.actions.items(), 1):
        is_aimed = not isinstance(action.aim, NoAim)
        if action.in_turn and is_aimed:
            aim = next(one for one, users in context.aims if users[deed - 1])
            yield f"{name} aims", partial(_aim, *given, deed, aim)
        for number, route in ((n, one) for n, one in routes if one.name == name):
            target = "" if route.target is None else f" on {route.target.name}"
            yield name + target, partial(_act, *given, 0 if is_aimed else deed, number)


def attempts(turns: Turns, group: int, context: TickContext) -> Iterator[tuple[str, partial[None]]]:
    """Like `steps`, for what follows once the fields are shared out."""
    for deed, (name, action) in enumerate(context.actions.items(), 1):
        if action.in_turn and overrides(action, "attempt", Action):
            yield f"{name} attempt", partial(_attempt, turns, group, context, deed, action)


def _aim(turns: Turns, group: int, context: TickContext, deed: int, aim: Aim) -> None:
    table, space = context.population.table, context.population._engine.space
    if (rows := rows_in_turn(turns.current, group, table[DEED], deed)) is None:
        return
    kinds, places = acting.found_by(aim, space, context.population.batch(rows))
    codes = kinds.astype(np.int64) + (deed - 1) * context.kinds
    routes, met = context.route_of.take(codes), np.zeros(len(rows), np.int64)
    for number, route in context.routes_of(in_turn=True):
        is_own = route.target is not None and route.name == [*context.actions][deed - 1]
        if is_own and (meeting := rows_where(routes == number)) is not None:
            met[meeting] = acting.rows_left_at(space, cast(Kind, route.target), places[meeting])
    table[AIMED][rows], table[PLACE][rows], table[MET][rows] = kinds, places, met
    table[ROUTE][rows] = routes * (met >= 0)
    table["success"][rows] = context.works.take(codes) & (met >= 0)


def _act(turns: Turns, group: int, context: TickContext, deed: int, number: int) -> None:
    """Follows a route. An action without an aim has only one, so its `deed` says who takes it."""
    table, space = context.population.table, context.population._engine.space
    chosen = (table[DEED], deed) if deed else (table[ROUTE], number)
    if (rows := rows_in_turn(turns.current, group, *chosen)) is not None:
        places = table["cell" if deed and space.has_cells else PLACE].take(rows)
        acting.follow(context, number, rows, places, table[MET].take(rows))


def _attempt(turns: Turns, group: int, context: TickContext, deed: int, action: Action) -> None:
    population = context.population
    if (rows := rows_in_turn(turns.current, group, population.table[DEED], deed)) is not None:
        acting.call_on(creatures := population.batch(rows), action.attempt, creatures)


# A turn costs NumPy far more than these two loops cost Python, so they need no NumPy form.


@loop(changes=("lines", "starts", "left", "moves"), checked=False)
def _line_up(
    lines: tuple[_Line, ...], replicas: int, starts: Array, left: Array, moves: Array
) -> None:
    for kind in range(len(moves)):  # More moves than the ring holds, so every index is built anew.
        moves[kind, -1] += moves.shape[1]
    left[:] = 0
    for group, line in enumerate(lines):
        first, count = group * replicas, 0
        for row in range(len(line.deed)):
            left[first + line.replica[row]] += line.deed[row] > 0
        for at in range(first, first + replicas):
            starts[at], count, left[at] = count, count + left[at], 0
        for row in range(len(line.deed)):
            if line.deed[row]:
                at = first + line.replica[row]
                line.queue[starts[at] + left[at]] = row
                left[at] += 1


@loop(changes=("lines", "left", "current", "done"), checked=False)
def _draw(
    lines: tuple[_Waiting, ...], rng: Any, starts: Array, left: Array, current: Array, done: Array
) -> None:
    replicas, done[0] = len(current), 1
    for replica in range(replicas):
        current[replica], waiting = -1, 0
        for group in range(len(lines)):
            waiting += left[group * replicas + replica]
        while waiting and current[replica] < 0:
            pick, group, at = int(rng.random() * waiting), 0, replica
            while pick >= left[at]:
                pick, group, at = pick - left[at], group + 1, at + replicas
            line, left[at], waiting = lines[group], left[at] - 1, waiting - 1
            row = line.queue[starts[at] + pick]
            line.queue[starts[at] + pick] = line.queue[starts[at] + left[at]]
            if line.fate[row]:
                line.success[row] = False
            else:
                current[replica] = GROUPS * row + group
        if waiting:
            done[0] = 0
