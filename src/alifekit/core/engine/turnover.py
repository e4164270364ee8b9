"""The steps in which rows come and go: deaths, births and regrowth.

Hooks only ask for these, by `kill`, `give_birth`, `respawn` and the like, so that no row moves
while a hook is running.
"""

from typing import TYPE_CHECKING

import numpy as np

from alifekit.core.engine.kind import Kind
from alifekit.core.engine.population import Births, Population
from alifekit.core.errors import StateError
from alifekit.core.state.arrays import Array

if TYPE_CHECKING:
    from alifekit.core.engine.engine import Engine

MAX_CREATURES = 5_000_000


def deaths(engine: "Engine") -> None:
    """Removes the creatures that have been killed, and those that their `died` hooks kill."""
    again = True
    while again:
        again = False
        for population in engine.populations.values():
            if population.anyone_dying:
                _bury(engine, population)
                again = True


def refill(engine: "Engine") -> None:
    """Finds room for the founders that are waiting."""
    for population in engine.populations.values():
        if population.sterile:
            population.waiting_founders = population.waiting_founders[:0]
        if len(waiting := population.waiting_founders):
            placed, places = engine.space.reserve(population, waiting)
            homes, population.waiting_founders = waiting[placed], waiting[~placed]
            genomes = population._founders_for(homes)
            population._births.append(Births(homes % engine.replicas, places, genomes))


def births(engine: "Engine") -> None:
    """Delivers all who have been conceived."""
    for population in engine.populations.values():
        while population._births:
            deliver(population, population._births.pop(0))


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


def deliver(population: Population, new: Births) -> None:
    """Adds the newborn's rows, expresses their genomes, and tells hooks and observers."""
    engine, table, count = population._engine, population.table, len(new.replicas)
    if not count:
        return
    if table.size + count > MAX_CREATURES:
        raise StateError(f"{population.name} has grown past the limit of {MAX_CREATURES:,}.")
    rows = population._add_rows(count)
    table["id"][rows] = np.arange(engine.next_id, engine.next_id + count)
    engine.next_id += count
    table["birth"][rows] = engine.clock
    table["replica"][rows] = new.replicas
    table["genome"][rows] = new.genomes
    table["parents"][:, rows] = new.parents
    table["generation"][rows] = new.generation
    table["founder"][rows] = new.founders
    population.tally.born(new.replicas, new.founders)
    if population.pedigree is not None:
        needed = [table["id"], *(births.parents for births in (new, *population._births))]
        population.pedigree.add(table["id"][rows], new.replicas, new.parents, needed)
    engine.space.put(population, np.arange(rows.start, rows.stop), new.places)
    population._begin(rows)
    for key, values in new.columns.items():
        table[key][..., rows] = values
    for observer in engine.observers:
        observer.born(population.batch(rows))


def discard(kind: Kind, rows: Array) -> None:
    """Takes sorted rows out of the world, and tells no hook."""
    kind._engine.space.lift(kind, rows)
    kind._remove_rows(rows)


def _bury(engine: "Engine", population: Population) -> None:
    rows = np.zeros(0, np.intp)
    while population.anyone_dying:
        population.anyone_dying = False
        told, rows = rows, population.table["fate"].nonzero()[0]
        if len(fresh := np.setdiff1d(rows, told) if len(told) else rows):
            one = slice(fresh.item(0), fresh.item(0) + 1)  # It indexes several times as fast.
            population._call("died", fresh if len(fresh) > 1 else one)
    for observer in engine.observers:
        observer.died(population.batch(rows))
    population.tally.died(population.table, rows, population._causes)
    discard(population, rows)


def unsettled(engine: "Engine") -> bool:
    """Whether a hook has asked for a death, a birth, a removal or a new object."""
    for population in engine.populations.values():
        if population.anyone_dying or population._births:
            return True
    for kind in engine.objects.values():  # noqa: SIM110
        if kind._leaving or kind._spawned:
            return True
    return False
