"""The tasks that compiled code has for one of the schedule's, where that is too large to trace."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from alifekit.core.engine import births, deaths, turnover
from alifekit.core.engine.chores import Chore
from alifekit.core.engine.engine import Engine
from alifekit.core.engine.fields import Fields
from alifekit.core.engine.kind import Kind
from alifekit.core.engine.population import Population
from alifekit.core.engine.stages import Task

_TURNOVER = turnover.deaths, turnover.refill, turnover.births, turnover.settle


class Part(NamedTuple):
    """A task of the schedule, or one step of it.

    Attributes:
        needs: For a step of births or deaths, the count without which it has nothing to do.
        span: How many parts, from this one on, then have nothing to do.
        is_rare: Whether it is not worth tracing.
    """

    kind: Kind | None
    run: partial[None]
    subject: str = ""
    needs: tuple[Any, str] | None = None
    span: int = 1
    is_rare: bool = False


def expanded(task: Task) -> Iterator[Part]:
    """The parts of a task."""
    if (function := task.run.func) in _TURNOVER:
        yield from _first_round(function, *task.run.args)
        yield from [Part(*task)] * (function is turnover.settle)
    elif function is Fields.settle and (queues := (fields := task.run.args[0]).queues):
        served = {True: list[Part](), False: list[Part]()}
        for number, queue in enumerate(queues):
            subject = f"{queue.kind.name} {'takes' if queue.then else 'gives'} {queue.field}"
            subject += f" ({number + 1})" * (len(queues) > 1)
            served[not queue.then].append(
                Part(None, partial(Fields.serve, fields, number), subject)
            )
        yield Part(None, partial(Fields.share_queued, fields), "sharing of fields")
        yield from (*served[False], Part(*task), *served[True])
    else:
        yield Part(*task)


def _first_round(stage: Any, engine: Engine) -> Iterator[Part]:
    """What the hooks of one round of births or deaths ask for is left to Python."""
    again = Part(None, partial(turnover.deaths, engine), "more deaths", is_rare=True)
    populations = engine.populations.values()
    for population in populations if stage is turnover.refill else ():
        step = Chore("replace", partial(births.refill, population), (population._waiting, "size"))
        yield from _parts(population, [step], population.sterile)
    if stage in (turnover.deaths, turnover.settle):
        for population in populations:
            yield from _parts(population, deaths.chores(population), False)
        yield again._replace(needs=(engine, "dying"))
    for population in populations if stage in (turnover.births, turnover.settle) else ():
        yield again._replace(needs=(population, "_vacancies"))
        yield from _parts(population, births.chores(population), population.sterile)


def _parts(population: Population, chores: Iterable[Chore], is_rare: bool) -> Iterator[Part]:
    for number, chore in enumerate(chores := [*chores]):
        subject = f"{chore.name} {chore.path or population.name}"
        span = 1 if number else len(chores)
        yield Part(chore.kind, chore.run, subject, chore.needs, span, is_rare)
