"""The sorts of stage, and the schedule that applies a list of them to one world's plugins."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import attrs

from alifekit.core.engine import turns
from alifekit.core.engine.context import TickContext
from alifekit.core.engine.edits import Edits
from alifekit.core.engine.engine import Engine, Phase
from alifekit.core.engine.fields import Fields, fields_of
from alifekit.core.engine.kind import Kind
from alifekit.core.engine.mount import Mount, mounts_of
from alifekit.core.errors import SetupError, UnknownNameError, unknown
from alifekit.core.interfaces.action import Action, NoAim
from alifekit.core.interfaces.creature import Creature
from alifekit.core.interfaces.space import Space
from alifekit.core.parameters import fields
from alifekit.core.plugin import Plugin, overrides
from alifekit.core.registry import plugins


class Task(NamedTuple):
    """One call of a stage's function. It is skipped while its `kind` has no individuals."""

    kind: Kind | None
    run: partial[None]
    subject: str = ""


@attrs.frozen(eq=False)
class Stage:
    """One line of the tick.

    Attributes:
        writes: The columns that the engine writes in it, which a test checks. `"drives"`,
            `"outputs"` and `"place"` stand for those of all drives, of all heads and of the space,
            and `"*"` for every one. A hook may also write any that its batch lets it.
        rule: In a stage that is repeated for the bodies' rules, which of them it is for, from 1.
    """

    name: str
    run: Callable[..., None]
    writes: str = ""
    phase: Phase = Phase.HOOKS
    rule: int = attrs.field(default=0, kw_only=True)

    def tasks(self, schedule: "Schedule", contexts: Mapping[Kind, TickContext]) -> list[Task]:
        raise NotImplementedError


@attrs.frozen(eq=False)
class Step(Stage):
    """A stage in which creatures meet.

    Attributes:
        each: What `run` gets: the `"engine"`, or each `"context"`, `"object"` kind or `"process"`.
            With `"contexts"` it gets the engine and all of those.
        on_demand: For a step that only Python does, the flag of the compiled engine's runtime state
            that says when it has something to do.
    """

    each: str = attrs.field(default="engine", kw_only=True)
    on_demand: str = attrs.field(default="", kw_only=True)

    def tasks(self, schedule: "Schedule", contexts: Mapping[Kind, TickContext]) -> list[Task]:
        engine = schedule.engine
        if self.each == "context":
            return [Task(k, partial(self.run, context), k.name) for k, context in contexts.items()]
        if self.each == "contexts":
            return [Task(None, partial(self.run, engine, contexts))]
        if self.each == "engine":
            return [Task(None, partial(self.run, engine))]
        kinds = engine.objects if self.each == "object" else engine.processes
        return [Task(None, partial(self.run, kind), name) for name, kind in kinds.items()]


@attrs.frozen(eq=False)
class Events(Stage):
    """`run(context, number)` for each route, after which the fields and the space settle."""

    def tasks(self, schedule: "Schedule", contexts: Mapping[Kind, TickContext]) -> list[Task]:
        tasks = [
            Task(kind, partial(self.run, context, number), f"{kind.name}.{route.name}{target}")
            for kind, context in contexts.items()
            for number, route in context.routes_of(in_turn=False)
            for target in ["" if route.target is None else f" on {route.target.name}"]
        ]
        return tasks + _settling(schedule.engine)


@attrs.frozen(eq=False)
class InTurn(Stage):
    """A stage of the actions that are taken in turn. It has no tasks unless there are some.

    It is `run(turns, engine, contexts)` and, if it `repeats`, the tasks of one turn. The last of
    those then repeats them all.
    """

    repeats: bool = attrs.field(default=False, kw_only=True)

    def tasks(self, schedule: "Schedule", contexts: Mapping[Kind, TickContext]) -> list[Task]:
        if not (taking := [one for one in contexts.values() if one.in_turn is not None]):
            return []

        def of_all(steps: Any) -> list[Task]:
            return [
                Task(context.population, run, f"{context.population.name}.{name}")
                for group, context in enumerate(taking)
                for name, run in steps(schedule.turns, group, context)
            ]

        tasks = [
            Task(
                None,
                partial(self.run, schedule.turns, schedule.engine, taking),
                "all" * self.repeats,
            )
        ]
        if not self.repeats:
            return tasks
        tasks += [*of_all(turns.steps), *_settling(schedule.engine), *of_all(turns.attempts)]
        return [*tasks, Task(None, partial(turns.again, schedule.turns, tasks), "again")]


def _settling(engine: Engine) -> list[Task]:
    """The tasks that carry out what actions have asked of the fields and the space."""
    tasks = []
    if (found := fields_of(engine)) is not None:
        tasks.append(Task(None, partial(Fields.settle, found), "fields"))
    if overrides(engine.space, "acted", Space):
        tasks.append(Task(None, partial(lambda: engine.space.acted()), "space"))
    return tasks


@attrs.frozen(eq=False)
class Map(Stage):
    """A stage that works on each creature by itself. It calls `run(context, plugin)`.

    Attributes:
        of: The interface whose plugins it is for.
        optional: Whether to leave out those that do not define the hook that has its name.
        needed: Whether a population's context needs it at all.
    """

    of: type[Plugin] = attrs.field(default=Creature, kw_only=True)
    optional: bool = attrs.field(default=False, kw_only=True)
    needed: Callable[[TickContext], Any] | None = attrs.field(default=None, kw_only=True)

    def tasks(self, schedule: "Schedule", contexts: Mapping[Kind, TickContext]) -> list[Task]:
        engine = schedule.engine
        return [
            Task(mount.kind, partial(self.run, contexts.get(mount.kind), mount.plugin), mount.path)
            for mount in mounts_of(*engine.kinds)
            if isinstance(mount.plugin, self.of)
            # A plugin's own parts, such as a learner's teacher, are for that plugin to call.
            and (self.of is Plugin or mount.parent is None or mount.parent is mount.kind.plugin)
            and (not self.optional or overrides(mount.plugin, self.name, self.of))
            and (not mount.kind.mobile or mount.kind in contexts)
            and (self.of is not Action or mount.name in contexts[mount.kind].actions)
            and not (self.of is Action and getattr(mount.plugin, "in_turn", False))
            and (self.needed is None or self.needed(contexts[mount.kind]))
        ]


class Schedule:
    """What each stage has to do in one world. Making it checks the plugins against each other."""

    def __init__(self, engine: Engine, stages: Iterable[Stage]) -> None:
        self.engine, self.turns = engine, turns.Turns(engine)
        for kind in engine.everything:
            kind._binding.find_hooks()
        populations = engine.populations.values()
        named = [item for population in populations for item in population.actions.items()]
        actions = {name for name, _ in named}
        aimless = actions - {name for name, action in named if not isinstance(action.aim, NoAim)}
        for mount in mounts_of(*engine.everything):
            if not engine.tick:
                _check_answers(mount, actions, aimless)
            mount.plugin.check()
        for population in populations:
            if population.founders and not engine.tick:
                population._binding.genome.vet(population._distinct_genomes())
        self.contexts: dict[Kind, TickContext] = {
            population: TickContext(population) for population in populations
        }
        self.all_contexts = [x for one in self.contexts.values() for x in (one, *one.rules)]
        aims: list[Any] = [aim for context in self.all_contexts for aim, _ in context.aims]
        aims += [aim._mount.original for aim in aims]
        self.edits = Edits(
            [*(mount.plugin for mount in mounts_of(*engine.everything)), *aims], engine.space
        )
        self.tasks = {stage: self._tasks_of(stage) for stage in stages}

    def after(self, stage: Stage) -> list[Stage]:
        """The stages of the tick that follow one."""
        stages = [*self.tasks]
        return stages[stages.index(stage) + 1 :]

    def _tasks_of(self, stage: Stage) -> list[Task]:
        if not (number := stage.rule):
            return stage.tasks(self, self.contexts)
        contexts = {
            k: x.rules[number - 1] for k, x in self.contexts.items() if x.rules[number - 1 :]
        }
        tasks = stage.tasks(self, contexts)
        return [one._replace(subject=f"{one.subject} (rule {number})".strip()) for one in tasks]


def _check_answers(mount: Mount, known: set[str], aimless: set[str]) -> None:
    """Refuses an `on_<action>` hook that would never be called. `known` are the world's actions."""
    for hook in dir(plugin := mount.plugin):
        if not hook.startswith("on_") or not callable(getattr(type(plugin), hook, None)):
            continue
        name = f"{type(plugin).__name__}.{hook}"
        if plugin is not mount.kind.plugin:
            raise SetupError(f"{name} would never run: only objects and creatures answer actions.")
        if hook[3:] in aimless:
            raise SetupError(
                f"{name} would never run, since {hook[3:]!r} has no aim. Give it one, such as "
                "`aim = ak.Ahead()`."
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
