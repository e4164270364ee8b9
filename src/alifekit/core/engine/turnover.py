"""The stages in which rows come and go: deaths, births and new objects.

Hooks only ask for these, by `kill`, `give_birth`, `respawn` and the like, so that no row moves
while a hook is running.
"""

from typing import TYPE_CHECKING

from alifekit.core.engine import births as being_born, deaths as dying
from alifekit.core.engine.chores import carry_out
from alifekit.core.engine.population import Population

if TYPE_CHECKING:
    from alifekit.core.engine.engine import Engine


def deaths(engine: "Engine") -> None:
    """Removes the creatures that have been killed, and those that their `died` hooks kill."""
    again = True
    while again:
        again = False
        for population in engine.populations.values():
            if population.anyone_dying:
                carry_out(dying.chores(population))
                again = True


def refill(engine: "Engine") -> None:
    """Finds room for the founders that are waiting."""
    for population in engine.populations.values():
        if population._waiting.size:
            being_born.refill(population)


def births(engine: "Engine") -> None:
    """Delivers all who have been conceived."""
    for population in engine.populations.values():
        if population._binding.conceived.size:
            deliver(population)


def deliver(population: Population) -> None:
    """Delivers one population's children, once those whom they replace have gone."""
    if population._vacancies:
        deaths(population._engine)
    carry_out(being_born.chores(population))


def spawn(engine: "Engine") -> None:
    """Makes the objects that have been spawned, and those that wait for room where they were."""
    for kind in engine.objects.values():
        if kind._spawned or kind._crowded:
            kind._sow_all(retry=True)


def settle(engine: "Engine") -> None:
    """Carries out whatever hooks have asked for, until they ask for no more."""
    while unsettled(engine):
        deaths(engine)
        births(engine)
        for kind in engine.objects.values():
            kind._clear_away()
            kind._sow_all(retry=False)


def unsettled(engine: "Engine") -> bool:
    """Whether a hook has asked for a death, a birth, a removal or a new object."""
    for population in engine.populations.values():
        if population.anyone_dying or population._binding.conceived.size:
            return True
    for kind in engine.objects.values():  # noqa: SIM110
        if kind._leaving or kind._spawned:
            return True
    return False
