"""The stages of acting: everyone aims at once, claims are settled, and each hook is called once."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from alifekit.core.engine.context import NO_CLAIM, TickContext
from alifekit.core.engine.engine import Engine
from alifekit.core.engine.kind import Kind
from alifekit.core.interfaces.action import Action, Aim
from alifekit.core.interfaces.creature import Creature
from alifekit.core.interfaces.space import Space
from alifekit.core.state.arrays import Array, expect_shape, rows_to_act, rows_to_read
from alifekit.core.state.batch import ALL, Batch
from alifekit.core.state.contests import Claims, fail_losers
from alifekit.core.state.creatures import Creatures
from alifekit.core.state.events import Event
from alifekit.core.state.traits import traits_of


def aim(context: TickContext, creature: Creature) -> None:
    """Finds each one's target, and whether its action can work on that."""
    population, table, notes = context.population, context.population.table, context.notes
    actions, space = table["action"], population._engine.space
    notes["levels"] = table.stacked(context.drives).copy()
    if len(context.aims) == 1:
        kinds, places = _found(context.aims[0][0], space, population.batch())
    else:
        kinds, places = np.zeros(len(actions), np.int64), np.zeros(len(actions), np.int64)
        for one, users in context.aims:
            if (rows := rows_to_read(np.take(users, actions))) is not None:
                kinds[rows], places[rows] = _found(one, space, population.batch(rows))
    codes = notes["codes"] = actions * context.kinds
    codes += kinds
    notes["places"], notes["route"] = places, context.route_of.take(codes)
    if context.has_claims:  # A thing and the place under it are claimed apart.
        claims = context.claims.take(codes)
        notes["claim"] = (places + places + claims) * (claims != NO_CLAIM) - 1
    context.works.take(codes, None, table["success"], "clip")


def claim(engine: Engine) -> None:
    """Draws a winner wherever several claim one place or one exclusive target. The others fail."""
    assert engine.schedule is not None
    groups = tuple(
        Claims(context.notes["claim"], context.notes["route"], kind.table["success"])
        for kind, context in engine.schedule.contexts.items()
        if kind.table.size and context.has_claims
    )
    if groups:
        fail_losers(groups, engine.stream("world.claims"))


def meet(context: TickContext, creature: Creature) -> None:
    """Finds the creatures that are targets before any moves, so no hook changes who meets whom."""
    notes, space = context.notes, context.population._engine.space
    met = notes["met"] = np.zeros(len(notes["route"]), np.intp)
    for number, route in context.meetings:
        if (rows := rows_to_read(notes["route"] == number)) is not None:
            met[rows] = space.rows_at(cast(Kind, route.target), notes["places"][rows])


def act(context: TickContext, number: int) -> None:
    """Calls `Action.perform`, and then the target's `on_<action>`, for all who took one route."""
    if (rows := rows_to_act(context.notes["route"] == number)) is None:
        return
    name, action, kind, hook, alone = context.routes[number]
    places, targets = context.notes["places"].take(rows), None
    if kind is not None:
        found = context.notes["met"].take(rows) if kind.mobile else None
        targets = kind.batch(
            kind._engine.space.rows_at(kind, places) if found is None else found, alone
        )
    event = Event(name, context.population.batch(rows), targets, places)
    if action is not None:
        _call(event.actors, action.perform, event)
        if hook is not None and not (done := event.actors.success).all():
            event = event[done]
    if hook is not None and len(event):
        _call(event.actors if kind is None else event.targets, hook, event)


def attempt(context: TickContext, action: Action) -> None:
    population = context.population
    number = [*population.actions].index(action._mount.name)
    if (rows := rows_to_act(population.table["action"] == number)) is not None:
        chosen = population.batch(ALL if len(population.actions) == 1 else rows)
        _call(chosen, action.attempt, chosen)


def failed(context: TickContext, creature: Creature) -> None:
    if (rows := rows_to_act(~context.population.table["success"])) is not None:
        _call(creatures := context.population.batch(rows), creature.failed, creatures)


def count(context: TickContext) -> None:
    table, tally = context.population.table, context.population.tally
    tally.acted(table["replica"], context.notes["codes"], table["success"])
    tally.repeated(table["replica"], table["action"] == context.notes["last action"])


def acted(context: TickContext, creature: Creature) -> None:
    creature.acted(context.population.batch())


def _call(batch: Batch, hook: Callable[[Any], None], argument: Any) -> None:
    if not batch._kind._binding.traits.rules:  # The usual case, in which there is nothing to do.
        return hook(argument)
    with traits_of(batch):
        hook(argument)


def _found(aim: Aim, space: Space, creatures: Creatures) -> tuple[Array, Array]:
    (kinds, places), shape = aim.find(space, creatures), (len(creatures),)
    return expect_shape(kinds, shape, "Aim.find"), expect_shape(places, shape, "Aim.find")
