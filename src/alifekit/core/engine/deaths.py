"""The steps in which the dying leave the world."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from alifekit.core.engine import journal
from alifekit.core.engine.anatomy import HEIR, LEAVING
from alifekit.core.engine.chores import Chore
from alifekit.core.engine.kind import Kind
from alifekit.core.engine.mount import Mount
from alifekit.core.state.arrays import Array, rows_to_act, rows_where

if TYPE_CHECKING:
    from alifekit.core.engine.population import Population


def chores(population: "Population") -> Iterator[Chore]:
    """One round of deaths. Any whom its hooks kill are left for the next."""
    yield Chore("mark", partial(_mark, population), (population, "anyone_dying"), population)
    leaving = population, "_leaving"
    for mount in population._binding.hooks["died"]:
        yield Chore("died", partial(_call, population, mount), leaving, population, mount.path)
    yield Chore("report dead", partial(_report, population, journal.tell), leaving, population)
    yield Chore("buffer dead", partial(_report, population, journal.note), leaving, population)
    yield Chore("bury", partial(_bury, population), leaving, population)


def discard(kind: Kind, rows: Array) -> None:
    """Takes sorted rows out of the world, and tells no hook."""
    kind._engine.space.lift(kind, rows)
    _remove(kind, rows)


def _mark(population: "Population") -> None:
    leaving = population.table[LEAVING][...] = population.table["fate"] != 0
    population._leaving += len(leaving.nonzero()[0])
    population.anyone_dying = False


def _call(population: "Population", mount: Mount) -> None:
    if (rows := rows_to_act(population.table[LEAVING])) is not None:
        population._call("died", rows, [mount])


def _report(population: "Population", report: Any) -> None:
    if (rows := rows_to_act(population.table[LEAVING])) is not None:
        report(population, "died", rows)


def _bury(population: "Population") -> None:
    table, space = population.table, population._engine.space
    if (rows := rows_to_act(table[LEAVING])) is None:
        return
    population.tally.died(table, rows)
    space.lift(population, rows)
    if (replaced := rows_where(table[LEAVING] & (table[HEIR] >= 0))) is not None:
        space.keep(population, places := space.places(population.batch(replaced)))
        population._binding.conceived["place"][..., np.array(table[HEIR][replaced])] = places
        population._vacancies -= len(replaced)
    _remove(population, rows)
    population._leaving = 0


def _remove(kind: Any, rows: Array) -> None:
    if getattr(kind, "pedigree", None) is not None:
        kind.pedigree.bury(kind.table["id"][rows], kind.table["replica"][rows])
    kind._remove_rows(rows)
