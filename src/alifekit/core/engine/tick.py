"""The tick: its stages in order, and the loop that runs them.

Everyone in the world goes through one stage before anyone goes on to the next.
"""

from collections.abc import Sequence
from functools import cache
from operator import attrgetter

import attrs

from alifekit.core.engine import acting, hooks, turnover, turns
from alifekit.core.engine.engine import Engine, Phase
from alifekit.core.engine.objects import ObjectKind
from alifekit.core.engine.stages import Events, InTurn, Map, Schedule, Stage, Step
from alifekit.core.interfaces.action import Action
from alifekit.core.interfaces.brain import Brain
from alifekit.core.interfaces.drive import Drive
from alifekit.core.interfaces.learner import Learner
from alifekit.core.interfaces.life_cycle import LifeCycle
from alifekit.core.interfaces.sense import Sense
from alifekit.core.plugin import Plugin

OPENING = (  # `world.perceive` runs these ahead of the rest.
    Step("processes", hooks.process, "*", Phase.PROCESS, each="process"),
    Step("settle", turnover.settle, "*", on_demand="unsettled"),
    Map("update", hooks.update, of=Plugin, optional=True),
    Step("settle", turnover.settle, "*", on_demand="unsettled"),
)
TICK = (
    *OPENING,
    Step("begin", hooks.begin),
    # Deciding
    Map("sense", hooks.sense, of=Sense),
    Map("think", hooks.think, writes="outputs", of=Brain),
    Map("guide", hooks.guide, writes="outputs", of=Learner, optional=True),
    Map("obey", hooks.obey, writes="outputs"),
    Map("reflect", hooks.reflect, of=Brain, optional=True),
    # Acting
    Map("aim", acting.aim, writes="success"),
    Step("claim", acting.claim, writes="success", each="contexts"),
    Map("meet", acting.meet, needed=attrgetter("meetings")),
    Events("act", acting.act, writes="place success", phase=Phase.ACTING),
    InTurn("order", turns.line_up),
    InTurn("turn", turns.call_next, writes="place success", phase=Phase.TURN, repeats=True),
    Map("attempt", acting.attempt, of=Action, optional=True),
    Map("failed", acting.failed, optional=True),
    Step("count", acting.count, each="context"),
    # Here, `_for_rule` repeats most of those for each of the bodies' rules.
    Map("acted", acting.acted, optional=True),
    # Feeling and learning
    Map("reward", hooks.reward, "drives reward total_reward age"),
    Map("drift", hooks.drift, writes="drives", of=Drive, optional=True),
    Map("starve", hooks.starve, writes="drives fate"),
    Map("cull", hooks.cull, writes="fate", of=LifeCycle, optional=True),
    Map("learn", hooks.learn, of=Learner),
    Step("observe", hooks.observe, on_demand="watched"),
    # Coming and going
    Step("deaths", turnover.deaths, "*"),
    Map("breed", hooks.breed, writes="offspring", of=LifeCycle, optional=True),
    Step("refill", turnover.refill),
    Step("births", turnover.births, "*"),
    Step("respawn", ObjectKind._respawn, "*", each="object"),
    Step("clear", ObjectKind._clear_away, "*", each="object"),
    Step("spawn", turnover.spawn, "*", on_demand="spawning"),
    Step("regrowth", ObjectKind._regrow, "*", each="object"),
    Step("settle", turnover.settle, "*", on_demand="unsettled"),
)
_ACTED = [stage.name for stage in TICK].index("acted")


def step(engine: Engine) -> None:
    """Runs one tick, or what is left of it, on NumPy."""
    opening = () if engine.phase is Phase.PERCEIVED else OPENING
    with engine.running_hooks():
        run(engine, opening)
        run(engine, schedule(engine).after(OPENING[-1]))
    engine.phase = Phase.IDLE
    engine.tick += 1


def open_next(engine: Engine) -> None:
    """Runs the next tick up to where creatures sense, unless that is done."""
    engine.check_idle("step", between_ticks=True)
    refresh(engine)
    if engine.phase is not Phase.PERCEIVED:
        with engine.running_hooks():
            run(engine, OPENING)
        engine.phase = Phase.PERCEIVED


def schedule(engine: Engine) -> Schedule:
    """The tick as it applies to the world's plugins as they are now."""
    if engine.schedule is None:
        most = max((len(one._binding.rules) for one in engine.populations.values()), default=0)
        rules = (stage for number in range(most) for stage in _for_rule(number + 1))
        engine.schedule = Schedule(engine, (*TICK[:_ACTED], *rules, *TICK[_ACTED:]))
    return engine.schedule


@cache
def _for_rule(number: int) -> list[Stage]:
    """The stages of acting once more, for each body's rule with this number."""
    names = "aim", "claim", "meet", "act", "order", "turn", "attempt", "count"
    return [attrs.evolve(stage, rule=number) for stage in TICK if stage.name in names]


def refresh(engine: Engine) -> None:
    """Makes the schedule again if a class or a hook has been changed since it was made."""
    (edits := schedule(engine).edits).look()
    if edits.outdated:
        engine.schedule = None
        schedule(engine)


def run(engine: Engine, stages: Sequence[Stage]) -> None:
    """Runs some stages, within `Engine.running_hooks`."""
    for stage in stages:
        # A process may have changed the plugins, so the schedule is asked for each time.
        if tasks := (engine.schedule or schedule(engine)).tasks[stage]:
            engine.enter(stage.phase)
            for kind, task, _ in tasks:
                if kind is None or kind.table.size:
                    task()
