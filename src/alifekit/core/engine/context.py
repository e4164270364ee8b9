"""One population's share of a tick: what its stages look up, and what they hand on."""

from typing import Any, NamedTuple

import numpy as np

from alifekit.core.engine.kind import Kind
from alifekit.core.engine.mount import Mount
from alifekit.core.engine.population import Population
from alifekit.core.interfaces.action import Action, Aim, NoAim
from alifekit.core.plugin import overrides
from alifekit.core.state.arrays import Array, Named

NO_CLAIM, THING, PLACE = range(3)


class Route(NamedTuple):
    """The hooks for those who did one action to one kind, or to any if `target` is None."""

    name: str
    action: Action | None
    target: Kind | None
    hook: Any
    alone: bool | None  # True if no target can be in its event twice.


class TickContext:
    """What one population's stages look up and hand on. It serves until the plugins change.

    An action aimed at a kind has the code `action * kinds + kind`. Each of the population's rules
    has a context of its own for the stages of acting, in which it is the only action.

    Attributes:
        rule: The name of that rule, or "".
        actions: Its actions by name: the population's choices, or the one rule.
        rules: The contexts of the population's rules.
        aims: The working copy of each distinct aim, with a mask of the actions that have it.
        at_once: Those of them by which some action aims at once, with a mask of such actions.
        in_turn: For each action, whether it is taken in turn. None stands for no action.
        routes: The distinct routes. The first leads to no hook.
        route_of: By code, the number of its route.
        works: By code, whether it can succeed.
        claims: By code, what it must have to itself: `NO_CLAIM`, the `THING` or its `PLACE`.
        meetings: Of the routes that are taken at once, those whose targets are creatures, with
            their numbers. For a rule, also those whose targets are objects.
        sensed: What each sense has given in this tick. Hooks get it as `inputs`.
        next_inputs: The same after acting, once a learner asks.
        notes: The other arrays of this tick. `think` leaves the `"last action"`, and `aim` the
            drives' `"levels"`, the `"codes"`, the targets' `"places"`, each one's `"claim"` and
            its `"route"`. `meet` leaves the row of the creature that each has `"met"`. A rule
            keeps the chosen action's `"success"` there, and who was `"alive"` as it began.
    """

    def __init__(self, population: Population, rule: str = "") -> None:
        self.population, self.rule, kinds = population, rule, population._engine.kinds
        names = [rule] if rule else population.choices
        self.actions = actions = {name: population.actions[name] for name in names}
        self.rules = [
            TickContext(population, x) for x in (() if rule else population._binding.rules)
        ]
        self.kinds, self.drives = len(kinds), tuple(population.drives)
        self.heads = [(head, head.column) for head in population.layout.heads.values()]
        drives = population.drives.values()
        self.fatal = [(row, drive.fatal) for row, drive in enumerate(drives) if drive.fatal]
        self._bounds: tuple[Array, Array] | None = None
        if not any({"low", "high"} & {*drive.heritable} for drive in drives):
            self._bounds = self.bounds()
        self.aims: list[tuple[Aim, Array]] = []
        for action in actions.values():
            if all(aim._mount.original != action.aim for aim, _ in self.aims):
                users = [other.aim == action.aim for other in actions.values()]
                mount = Mount(action.aim, f"{action._mount.path}.aim", population, action)
                mount.names = action._mount.names
                self.aims.append((mount.plugin, np.array(users)))
        in_turn = np.array([action.in_turn for action in actions.values()], bool)
        self.in_turn = in_turn if in_turn.any() else None
        self.at_once = [(x, users & ~in_turn) for x, users in self.aims if (users & ~in_turn).any()]
        self.routes = [Route("", None, None, None, None)]
        plans = [self._plan(*item, kind) for item in actions.items() for kind in kinds]
        routes, works, claims = zip(*plans or [(0, True, NO_CLAIM)] * len(kinds), strict=True)
        self.route_of = np.array(routes, np.min_scalar_type(len(self.routes)))
        targets, met = self.routes_of(in_turn=False), Kind if rule else Population
        self.meetings = [(n, one) for n, one in targets if isinstance(one.target, met)]
        self.works, self.claims = np.array(works, bool), np.array(claims, np.uint8)
        self.has_claims = any(claims)
        self.forget()

    def routes_of(self, in_turn: bool) -> list[tuple[int, Route]]:
        """The routes to hooks of the actions that are taken in turn, or at once, with numbers."""
        routes = [*enumerate(self.routes)][1:]
        return [(n, one) for n, one in routes if bool(self.actions[one.name].in_turn) == in_turn]

    def forget(self) -> None:
        """Switches to the engine's new, empty scratch."""
        scratch, name = self.population._engine.scratch, self.population.name
        self.notes, self.sensed = scratch[f"{name}.{self.rule}:notes"], scratch[f"{name}.:inputs"]
        self.inputs = Named("sense", self.sensed)
        self.next_inputs = scratch[f"{name}.:next inputs"]
        for context in self.rules:
            context.forget()

    def bounds(self) -> tuple[Array, Array]:
        """The drives' lows and highs: each `(drives, 1)` or, under genes, `(drives, n)`."""
        if self._bounds is not None:
            return self._bounds
        ends = [end for one in self.population.drives.values() for end in (one.low, one.high)]
        both = np.array(np.broadcast_arrays([0], *ends), float)
        return both[1::2], both[2::2]

    def _plan(self, name: str, action: Action, kind: Kind) -> tuple[int, bool, int]:
        kind = kind._engine.kinds[0] if isinstance(action.aim, NoAim) else kind
        hook = getattr(kind.plugin, f"on_{name}", None)
        works = bool(action.works_on(kind))
        performer = action if works and overrides(action, "perform", Action) else None
        needs_target = hook is not None or not action.blind
        claim = NO_CLAIM
        if works and action.claims_place and not kind._engine.space.crowds:
            claim = PLACE
        elif works and needs_target and kind.plugin.exclusive:
            claim = PLACE if kind.mobile else THING
        claim = NO_CLAIM if action.in_turn else claim
        if performer is None and hook is None:
            return 0, works, claim
        has_rows = needs_target and kind not in kind._engine.terrain
        alone = bool(has_rows and works and kind.plugin.exclusive) or None
        route = Route(name, performer, kind if has_rows else None, hook, alone)
        if route not in self.routes:
            self.routes.append(route)
        return self.routes.index(route), works, claim
