"""The act phase: everyone aims at once, claims are settled, and each hook is called once."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from alifekit.core.arrays import Array, expect_shape
from alifekit.core.batch import ALL
from alifekit.core.body import Action, Aim, Creature
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.events import Event
from alifekit.core.kind import Kind
from alifekit.core.parameters import fields
from alifekit.core.plugin import overrides
from alifekit.core.population import Population
from alifekit.core.registry import plugins

if TYPE_CHECKING:
    from alifekit.core.engine import Engine

_NO_CLAIM, _THING, _PLACE = range(3)


class Route(NamedTuple):
    """Where the creatures go who did one action to one kind, or to any if `target` is None."""

    name: str
    action: Action | None
    target: Kind | None
    hook: Any


class Repertoire:
    """A population's actions against the world's kinds, as tables by `action * kinds + kind`."""

    def __init__(self, population: Population) -> None:
        self.population = population
        self.kinds = len(population.engine.kinds)
        actions = population.anatomy.actions
        self.aims: list[tuple[Aim, Array]] = []
        for action in actions.values():
            if all(aim != action.aim for aim, _ in self.aims):
                users = [other.aim == action.aim for other in actions.values()]
                self.aims.append((action.aim, np.array(users)))
        self.routes = [Route("", None, None, None)]
        rows = [
            self._plan(*item, kind) for item in actions.items() for kind in population.engine.kinds
        ]
        routes, works, claims = zip(*rows, strict=True)
        self.route = np.array(routes, np.min_scalar_type(len(self.routes)))
        self.route_numbers = np.arange(len(self.routes), dtype=self.route.dtype)
        self.works = np.array(works, bool)
        self.claim = np.array(claims, np.uint8)
        self.attempts = [
            (number, action)
            for number, action in enumerate(actions.values())
            if overrides(action, "attempt", Action)
        ]
        self.minds_failing = overrides(population.plugin, "failed", Creature)
        self.follows_up = overrides(population.plugin, "acted", Creature)

    def _plan(self, name: str, action: Action, kind: Kind) -> tuple[int, bool, int]:
        hook = getattr(kind.plugin, f"on_{name}", None)
        works = bool(action.works_on(kind))
        performer = action if works and overrides(action, "perform", Action) else None
        needs_target = hook is not None or not action.blind
        claim = _NO_CLAIM
        if works and action.claims_place and not kind.engine.space.crowds:
            claim = _PLACE
        elif works and needs_target and kind.plugin.exclusive:
            claim = _PLACE if kind.mobile else _THING
        if performer is None and hook is None:
            return 0, works, claim
        has_rows = needs_target and kind not in kind.engine.terrain
        route = Route(name, performer, kind if has_rows else None, hook)
        if route not in self.routes:
            self.routes.append(route)
        return self.routes.index(route), works, claim


class _Turn:
    """One population's actions in one tick."""

    def __init__(self, repertoire: Repertoire) -> None:
        self.repertoire = repertoire
        self.population = population = repertoire.population
        actions = population.table["action"]
        kinds, self.places = self._aim(actions)
        self.codes = actions * repertoire.kinds
        self.codes += kinds
        self.route = repertoire.route.take(self.codes)
        self.success = population.table["success"]
        repertoire.works.take(self.codes, None, self.success, "clip")
        claims = repertoire.claim.take(self.codes)
        self.claimants = claims.astype(bool).nonzero()[0]
        self.wants_place = claims.take(self.claimants) == _PLACE

    def _aim(self, actions: Array) -> tuple[Array, Array]:
        population, aims = self.population, self.repertoire.aims
        space = population.engine.space
        if len(aims) == 1:
            return _found(aims[0][0], space, population.batch())
        kinds, places = np.empty((2, len(actions)), np.int64)
        for aim, users in aims:
            rows = users.take(actions).nonzero()[0]
            if len(rows):
                kinds[rows], places[rows] = _found(aim, space, population.batch(rows))
        return kinds, places

    def lose(self, claims: Array) -> None:
        rows = self.claimants.take(claims)
        self.route[rows] = 0
        self.success[rows] = False

    def events(self) -> list[tuple[Route, Event]]:
        population, routes = self.population, self.repertoire.routes
        space = population.engine.space
        order = self.route.argsort(kind="stable")
        ends = self.route.take(order).searchsorted(self.repertoire.route_numbers, "right")
        all_places, events, bounds = self.places.take(order), [], ends.tolist()
        for route, start, end in zip(routes[1:], bounds, bounds[1:], strict=False):
            if start < end:
                places, targets = all_places[start:end], None
                if (kind := route.target) is not None:
                    alone = kind.plugin.exclusive and self.success.item(order.item(start))
                    targets = kind.batch(space.rows_at(kind, places), unique=bool(alone) or None)
                actors = population.batch(order[start:end])
                events.append((route, Event(route.name, actors, targets, places)))
        return events

    def finish(self) -> None:
        population = self.population
        for number, action in self.repertoire.attempts:
            if len(rows := (population.table["action"] == number).nonzero()[0]):
                population.focus(chosen := ALL if len(rows) == len(population) else rows)
                action.attempt(population.batch(chosen))
        if self.repertoire.minds_failing and len(failed := (~self.success).nonzero()[0]):
            population.focus(failed)
            population.plugin.failed(population.batch(failed))
        population.tally.acted(population.table["replica"], self.codes, self.success)


def _found(aim: Aim, space: Any, creatures: Any) -> tuple[Array, Array]:
    (kinds, places), shape = aim.find(space, creatures), (len(creatures),)
    return expect_shape(kinds, shape, "Aim.find"), expect_shape(places, shape, "Aim.find")


def act(engine: "Engine", repertoires: list[Repertoire]) -> None:
    """Carries out the action in every creature's `action` column."""
    turns = [_Turn(repertoire) for repertoire in repertoires]
    _settle_claims(engine, turns)
    engine.acting = True
    # All targets are found before any hook runs, so no hook can change who meets whom.
    for route, event in [pair for turn in turns for pair in turn.events()]:
        if route.action is not None:
            event.actors._kind.focus(event.actors.selector)
            route.action.perform(event)
            if route.hook is not None and not (done := event.actors.success).all():
                event = event[done]
        if route.hook is not None and len(event):
            if route.target is not None:
                route.target.focus(event.targets.selector)
            route.hook(event)
    engine.space.acted()
    engine.acting = False
    for turn in turns:
        turn.finish()
    for repertoire in repertoires:
        if repertoire.follows_up:
            repertoire.population.focus()
            repertoire.population.plugin.acted(repertoire.population.batch())


def _settle_claims(engine: "Engine", turns: list[_Turn]) -> None:
    places = _joined([turn.places.take(turn.claimants) for turn in turns])
    wants_place = _joined([turn.wants_place for turn in turns])
    losers = engine.space.losers(places, wants_place, engine.stream("world.claims"))
    for turn in turns[:-1]:
        ours = losers < len(turn.claimants)
        turn.lose(losers[ours])
        losers = losers[~ours] - len(turn.claimants)
    if len(losers):
        turns[-1].lose(losers)


def _joined(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def check_hooks(kind: Kind, known: set[str]) -> None:
    """Refuses an `on_<action>` hook that would never be called. `known` are the world's actions."""
    for plugin in (mount.plugin for mount in kind.mounts):
        for hook in dir(plugin):
            if not hook.startswith("on_") or not callable(getattr(type(plugin), hook, None)):
                continue
            name = f"{type(plugin).__name__}.{hook}"
            if plugin is not kind.plugin:
                raise SetupError(
                    f"{name} would never run: only objects and creatures answer actions."
                )
            if hook[3:] not in known and hook[3:] not in (actions := known | _registered_actions()):
                hooks = sorted(f"on_{action}" for action in actions)
                raise UnknownNameError(f"{name} answers no action. {unknown('hook', hook, hooks)}")


def _registered_actions() -> set[str]:
    names = (
        fields(cls)["name"].default if "name" in fields(cls) else getattr(cls, "name", registered)
        for registered, cls in plugins(Action).items()
    )
    return {name for name in names if isinstance(name, str)}
