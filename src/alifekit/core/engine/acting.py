"""The stages of acting: everyone aims at once, claims are settled, and each hook is called once."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from alifekit.core.engine.engine import Engine
from alifekit.core.engine.kind import Kind
from alifekit.core.engine.turn import PLACE, Turn
from alifekit.core.interfaces.action import Action, Aim
from alifekit.core.interfaces.creature import Creature
from alifekit.core.interfaces.space import Space
from alifekit.core.state.arrays import Array, expect_shape, rows_where
from alifekit.core.state.batch import ALL, Batch
from alifekit.core.state.creatures import Creatures
from alifekit.core.state.events import Event
from alifekit.core.state.traits import traits_of


def aim(turn: Turn, creature: Creature) -> None:
    """Finds each one's target, and whether its action can work on that."""
    population, table, notes = turn.population, turn.population.table, turn.notes
    actions, space = table["action"], population._engine.space
    notes["levels"] = table.stacked(turn.drives).copy()
    if len(turn.aims) == 1:
        kinds, places = _found(turn.aims[0][0], space, population.batch())
    else:
        kinds, places = np.zeros(len(actions), np.int64), np.zeros(len(actions), np.int64)
        for one, users in turn.aims:
            if (rows := rows_to_read(np.take(users, actions))) is not None:
                kinds[rows], places[rows] = _found(one, space, population.batch(rows))
    codes = notes["codes"] = actions * turn.kinds
    codes += kinds
    notes["places"], notes["route"] = places, turn.route_of.take(codes)
    turn.works.take(codes, None, table["success"], "clip")


def claim(engine: Engine) -> None:
    """Draws a winner wherever several claim one place or one exclusive target. The others fail."""
    assert engine.schedule is not None
    turns = [turn for kind, turn in engine.schedule.turns.items() if kind.table.size]
    claimants, places, sorts = [], [], []
    for turn in turns:
        claims = turn.claims.take(turn.notes["codes"])
        claimants.append(rows := claims.astype(bool).nonzero()[0])
        places.append(turn.notes["places"].take(rows))
        sorts.append(claims.take(rows))
    if not turns:
        return
    rng = engine.stream("world.claims")
    losers = engine.space.losers(_joined(places), _joined(sorts) == PLACE, rng)
    for turn, rows in zip(turns, claimants, strict=True) if len(losers) else ():
        ours = losers < len(rows)
        lost, losers = rows.take(losers[ours]), losers[~ours] - len(rows)
        turn.notes["route"][lost] = 0
        turn.population.table["success"][lost] = False


def meet(turn: Turn, creature: Creature) -> None:
    """Finds the creatures that are targets before any moves, so no hook changes who meets whom."""
    notes, space = turn.notes, turn.population._engine.space
    met = notes["met"] = np.zeros(len(notes["route"]), np.intp)
    for number, route in turn.meetings:
        if (rows := rows_to_read(notes["route"] == number)) is not None:
            met[rows] = space.rows_at(cast(Kind, route.target), notes["places"][rows])


def act(turn: Turn, number: int) -> None:
    """Calls `Action.perform`, and then the target's `on_<action>`, for all who took one route."""
    if (rows := rows_to_act(turn.notes["route"] == number)) is None:
        return
    name, action, kind, hook, alone = turn.routes[number]
    places, targets = turn.notes["places"].take(rows), None
    if kind is not None:
        found = turn.notes["met"].take(rows) if kind.mobile else None
        targets = kind.batch(
            kind._engine.space.rows_at(kind, places) if found is None else found, alone
        )
    event = Event(name, turn.population.batch(rows), targets, places)
    if action is not None:
        _call(event.actors, action.perform, event)
        if hook is not None and not (done := event.actors.success).all():
            event = event[done]
    if hook is not None and len(event):
        _call(event.actors if kind is None else event.targets, hook, event)


def attempt(turn: Turn, action: Action) -> None:
    population = turn.population
    number = [*population.actions].index(action._mount.name)
    if (rows := rows_to_act(population.table["action"] == number)) is not None:
        chosen = population.batch(ALL if len(population.actions) == 1 else rows)
        _call(chosen, action.attempt, chosen)


def failed(turn: Turn, creature: Creature) -> None:
    if (rows := rows_to_act(~turn.population.table["success"])) is not None:
        _call(creatures := turn.population.batch(rows), creature.failed, creatures)


def count(turn: Turn) -> None:
    table, tally = turn.population.table, turn.population.tally
    tally.acted(table["replica"], turn.notes["codes"], table["success"])
    tally.repeated(table["replica"], table["action"] == turn.notes["last action"])


def acted(turn: Turn, creature: Creature) -> None:
    creature.acted(turn.population.batch())


def rows_to_act(mask: Array) -> Array | None:
    """`rows_where`, for a task that must do nothing at all on None."""
    return rows_where(mask)


def rows_to_read(mask: Array) -> Array | None:
    """Likewise, for a part of a task that changes nothing."""
    return rows_where(mask)


def _call(batch: Batch, hook: Callable[[Any], None], argument: Any) -> None:
    if not batch._kind._binding.traits.rules:  # The usual case, in which there is nothing to do.
        return hook(argument)
    with traits_of(batch):
        hook(argument)


def _found(aim: Aim, space: Space, creatures: Creatures) -> tuple[Array, Array]:
    (kinds, places), shape = aim.find(space, creatures), (len(creatures),)
    return expect_shape(kinds, shape, "Aim.find"), expect_shape(places, shape, "Aim.find")


def _joined(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
