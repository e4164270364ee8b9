"""The stages of acting: everyone aims at once, claims are settled, and each hook is called once."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from alifekit.core.engine.engine import Engine
from alifekit.core.engine.turn import PLACE, Route, Turn
from alifekit.core.interfaces.action import Action, Aim
from alifekit.core.interfaces.creature import Creature
from alifekit.core.interfaces.space import Space
from alifekit.core.state.arrays import Array, expect_shape
from alifekit.core.state.batch import ALL, Batch
from alifekit.core.state.creatures import Creatures
from alifekit.core.state.events import Event
from alifekit.core.state.traits import traits_of


def aim(turn: Turn, creature: Creature) -> None:
    """Finds each one's target, and whether its action can work on that."""
    population, table = turn.population, turn.population.table
    actions, space = table["action"], population._engine.space
    turn.levels = table.stacked(turn.drives).copy()
    if len(turn.aims) == 1:
        kinds, turn.places = _found(turn.aims[0][0], space, population.batch())
    else:
        kinds, turn.places = np.empty((2, len(actions)), np.int64)
        for one, users in turn.aims:
            if len(rows := users.take(actions).nonzero()[0]):
                kinds[rows], turn.places[rows] = _found(one, space, population.batch(rows))
    turn.codes = actions * turn.kinds
    turn.codes += kinds
    turn.route = turn.route_of.take(turn.codes)
    turn.works.take(turn.codes, None, table["success"], "clip")


def claim(engine: Engine) -> None:
    """Draws a winner wherever several claim one place or one exclusive target. The others fail."""
    claimants, places, wants_place = [], [], []
    for turn in (turns := _living(engine)):
        claims = turn.claims.take(turn.codes)
        claimants.append(rows := claims.astype(bool).nonzero()[0])
        places.append(turn.places.take(rows))
        wants_place.append(claims.take(rows) == PLACE)
    if not turns:
        return
    rng = engine.stream("world.claims")
    losers = engine.space.losers(_joined(places), _joined(wants_place), rng)
    for turn, rows in zip(turns, claimants, strict=True) if len(losers) else ():
        ours = losers < len(rows)
        lost, losers = rows.take(losers[ours]), losers[~ours] - len(rows)
        turn.route[lost] = 0
        turn.population.table["success"][lost] = False


def act(engine: Engine) -> None:
    """Calls `Action.perform` and then the target's `on_<action>`, and lets the space settle."""
    # All targets are found before any hook runs, so no hook can change who meets whom.
    for route, event in [pair for turn in _living(engine) for pair in _events(engine, turn)]:
        if route.action is not None:
            _call(event.actors, route.action.perform, event)
            if route.hook is not None and not (done := event.actors.success).all():
                event = event[done]
        if route.hook is not None and len(event):
            _call(event.actors if route.target is None else event.targets, route.hook, event)
    engine.space.acted()


def attempt(turn: Turn, action: Action) -> None:
    population = turn.population
    number = [*population.actions].index(action._mount.name)
    if len(rows := (population.table["action"] == number).nonzero()[0]):
        chosen = population.batch(ALL if len(rows) == len(population) else rows)
        _call(chosen, action.attempt, chosen)


def failed(turn: Turn, creature: Creature) -> None:
    if len(rows := (~turn.population.table["success"]).nonzero()[0]):
        _call(creatures := turn.population.batch(rows), creature.failed, creatures)


def count(turn: Turn, creature: Creature) -> None:
    table = turn.population.table
    turn.population.tally.acted(table["replica"], turn.codes, table["success"])


def acted(turn: Turn, creature: Creature) -> None:
    creature.acted(turn.population.batch())


def _call(batch: Batch, hook: Callable[[Any], None], argument: Any) -> None:
    if not batch._kind._binding.traits.rules:  # The usual case, in which there is nothing to do.
        return hook(argument)
    with traits_of(batch):
        hook(argument)


def _living(engine: Engine) -> list[Turn]:
    assert engine.schedule is not None
    return [turn for kind, turn in engine.schedule.turns.items() if kind.table.size]


def _found(aim: Aim, space: Space, creatures: Creatures) -> tuple[Array, Array]:
    (kinds, places), shape = aim.find(space, creatures), (len(creatures),)
    return expect_shape(kinds, shape, "Aim.find"), expect_shape(places, shape, "Aim.find")


def _events(engine: Engine, turn: Turn) -> Iterator[tuple[Route, Event]]:
    """One event for each route that anyone has taken."""
    order, success = turn.route.argsort(kind="stable"), turn.population.table["success"]
    ends = turn.route.take(order).searchsorted(turn.route_numbers, "right").tolist()
    all_places = turn.places.take(order)
    for route, start, end in zip(turn.routes[1:], ends, ends[1:], strict=False):
        if start < end:
            places, targets = all_places[start:end], None
            if (kind := route.target) is not None:
                alone = kind.plugin.exclusive and success.item(order.item(start))
                targets = kind.batch(engine.space.rows_at(kind, places), bool(alone) or None)
            yield route, Event(route.name, turn.population.batch(order[start:end]), targets, places)


def _joined(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
