"""The stages of acting: everyone aims at once, claims are settled, and each hook is called once."""

from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np

from alifekit.core.engine.anatomy import AIMED, DEED, ROUTE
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
from alifekit.core.state.objects import staying
from alifekit.core.state.traits import traits_of


def aim(context: TickContext, creature: Creature) -> None:
    """Finds each one's target, and whether its action can work on that."""
    population, table, notes = context.population, context.population.table, context.notes
    actions, space = table["action"], population._engine.space
    if context.rule or not context.actions:
        actions = np.zeros(len(actions), np.int64)
    if context.rule:
        notes["success"] = table["success"].copy()
    else:
        notes["levels"] = table.stacked(context.drives).copy()
    if len(context.aims) == 1 and context.in_turn is None:
        kinds, places = found_by(context.aims[0][0], space, population.batch())
    else:
        kinds, places = np.zeros(len(actions), np.int64), np.zeros(len(actions), np.int64)
        for one, users in context.at_once:
            if (rows := rows_to_read(np.take(users, actions))) is not None:
                kinds[rows], places[rows] = found_by(one, space, population.batch(rows))
    codes = notes["codes"] = actions * context.kinds
    codes += kinds
    context.works.take(codes, None, success := table["success"], "clip")
    routes = context.route_of.take(codes)
    if context.rule:  # The dying follow no more rules.
        notes["alive"] = alive = table["fate"] == 0
        success &= alive
        routes = routes * alive
    if context.in_turn is not None:
        waits = np.take(context.in_turn, actions)
        table[DEED][...], table[AIMED][...], table[ROUTE][...] = (actions + 1) * waits, 0, 0
        routes = routes * ~waits
    notes["places"], notes["route"] = places, routes
    if context.has_claims:  # A thing and the place under it are claimed apart.
        claims = context.claims.take(codes)
        claiming = alive & (claims != NO_CLAIM) if context.rule else claims != NO_CLAIM
        notes["claim"] = (places + places + claims) * claiming - 1


def claim(engine: Engine, contexts: Mapping[Kind, TickContext]) -> None:
    """Draws a winner wherever several claim one place or one exclusive target. The others fail."""
    groups = tuple(
        Claims(context.notes["claim"], context.notes["route"], kind.table["success"])
        for kind, context in contexts.items()
        if kind.table.size and context.has_claims
    )
    if groups:
        fail_losers(groups, engine.stream("world.claims"))


def meet(context: TickContext, creature: Creature) -> None:
    """Finds the creatures that are targets before any moves, so no hook changes who meets whom.

    A rule fails on a target that has been killed or taken away earlier in the tick.
    """
    notes, space = context.notes, context.population._engine.space
    met = notes["met"] = np.zeros(len(notes["route"]), np.intp)
    for number, route in context.meetings:
        if (rows := rows_to_read(notes["route"] == number)) is not None:
            given = space, cast(Kind, route.target), notes["places"][rows]
            met[rows] = rows_left_at(*given) if context.rule else space.rows_at(*given[1:])
    if context.rule:
        success = context.population.table["success"]
        success &= met >= 0


def act(context: TickContext, number: int) -> None:
    """Calls `Action.perform`, and then the target's `on_<action>`, for all who took one route."""
    taken = context.notes["route"] == number
    if context.rule and context.meetings:
        taken &= context.notes["met"] >= 0
    if (rows := rows_to_act(taken)) is None:
        return
    kind, places = context.routes[number].target, context.notes["places"].take(rows)
    if kind is None or kind.mobile:
        met = None if kind is None else context.notes["met"].take(rows)
    else:
        met = kind._engine.space.rows_at(kind, places)
    follow(context, number, rows, places, met)


def follow(context: TickContext, number: int, rows: Array, places: Array, met: Any) -> None:
    """Calls the hooks of one route for some rows, whose targets are in the rows `met`."""
    name, action, kind, hook, alone = context.routes[number]
    targets = None if kind is None else kind.batch(met, alone)
    event = Event(name, context.population.batch(rows), targets, places)
    if action is not None:
        call_on(event.actors, action.perform, event)
        if hook is not None and not (done := event.actors.success).all():
            event = event[done]
    if hook is not None and len(event):
        call_on(event.actors if kind is None else event.targets, hook, event)


def attempt(context: TickContext, action: Action) -> None:
    population, table = context.population, context.population.table
    if context.rule:
        taken = context.notes["alive"]
    else:
        taken = table["action"] == population.choices.index(action._mount.name)
    if (rows := rows_to_act(taken)) is not None:
        chosen = population.batch(ALL if len(context.actions) == 1 and not context.rule else rows)
        call_on(chosen, action.attempt, chosen)


def failed(context: TickContext, creature: Creature) -> None:
    if (rows := rows_to_act(~context.population.table["success"])) is not None:
        call_on(creatures := context.population.batch(rows), creature.failed, creatures)


def count(context: TickContext) -> None:
    table, tally = context.population.table, context.population.tally
    codes = context.notes["codes"]
    if context.in_turn is not None:
        codes = codes + table[AIMED]
    if context.rule:
        codes = codes + tally.action_names.index(context.rule) * context.kinds
    tally.acted(table["replica"], codes, table["success"])
    if context.rule:
        table["success"][...] = context.notes["success"]
    elif context.actions:
        tally.repeated(table["replica"], table["action"] == context.notes["last action"])


def acted(context: TickContext, creature: Creature) -> None:
    creature.acted(context.population.batch())


def rows_left_at(space: Space, kind: Kind, places: Array) -> Array:
    """`Space.rows_at`, with -1 for those who have been killed or taken away."""
    found, (states, value) = space.rows_at(kind, places), staying(kind)
    return np.where(states.take(np.maximum(found, 0)) == value, found, -1)


def call_on(batch: Batch, hook: Callable[[Any], None], argument: Any) -> None:
    """Calls a hook, with the traits lined up with a batch."""
    if not batch._kind._binding.traits.rules:  # The usual case, in which there is nothing to do.
        return hook(argument)
    with traits_of(batch):
        hook(argument)


def found_by(aim: Aim, space: Space, creatures: Creatures) -> tuple[Array, Array]:
    """What an aim finds, once its shapes are checked."""
    (kinds, places), shape = aim.find(space, creatures), (len(creatures),)
    return expect_shape(kinds, shape, "Aim.find"), expect_shape(places, shape, "Aim.find")
