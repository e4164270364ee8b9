"""The steps in which those who have been conceived are born."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from alifekit.core.engine import journal
from alifekit.core.engine.anatomy import CHILD, FLAGS, LATE
from alifekit.core.engine.chores import Chore
from alifekit.core.engine.conception import conceive_founders
from alifekit.core.engine.mount import Mount
from alifekit.core.errors import StateError
from alifekit.core.interfaces.brain import SavedBrain
from alifekit.core.state.arrays import some
from alifekit.core.state.genomes import SLOT, Genomes, GenomeStore

if TYPE_CHECKING:
    from alifekit.core.engine.population import Population

MAX_CREATURES = 5_000_000


def chores(population: "Population") -> Iterator[Chore]:
    """One round of births. Any whom its hooks conceive are left for the next."""
    anatomy = population._binding
    due, arriving = (anatomy.conceived, "size"), (population, "_arriving")
    stores = [*anatomy.genomes.store.leaves(anatomy.genome)] if anatomy.genomes else []
    if anatomy.genomes is not None:
        yield Chore("allot", partial(_allot, population, anatomy.genomes), due)
    for store, encoding in stores:
        for name in ("breed", *store.chores()):
            step = partial(_breed, population, store, encoding, name)
            yield Chore(name, step, due, None, encoding._mount.path)
    yield Chore("add rows", partial(_append, population), due)
    yield Chore("enter", partial(_enter, population), arriving, population)
    for store, encoding in stores:
        step = partial(_express, population, store, encoding)
        yield Chore("express", step, arriving, population, encoding._mount.path)
    for mount in anatomy.hooks["born"]:
        yield Chore("born", partial(_call, population, mount), arriving, population, mount.path)
    if isinstance(population.given_brain, SavedBrain):
        yield Chore("imprint", partial(_imprint, population), arriving, population)
    yield Chore("endow", partial(_endow, population), (anatomy.legacies, "size"))
    yield Chore("buffer newborn", partial(_note, population), arriving, population)
    yield Chore("report newborn", partial(_tell, population), arriving, population)


def refill(population: "Population") -> None:
    """Finds room for the founders that are waiting."""
    if population.sterile:
        return population._waiting.remove_all()
    homes = np.array(population._waiting["home"])
    placed, places = population._engine.space.reserve(population, homes)
    conceive_founders(population, homes[placed], places)
    population._waiting.remove(placed.nonzero()[0])


def _allot(population: "Population", genomes: Genomes) -> None:
    slots = population._binding.conceived["slot"]
    slots[...] = genomes.take(slots, population._slots_in_use())


def _breed(population: "Population", store: GenomeStore, encoding: Any, method: str) -> None:
    given = (population._binding.conceived[name] for name in ("slot", "sources", "parents"))
    getattr(store, method)(encoding, *given)


def _append(population: "Population") -> None:
    if population.table.outgrows(count := population._binding.conceived.size, MAX_CREATURES):
        raise StateError(f"{population.name} has grown past the limit of {MAX_CREATURES:,}.")
    population._arriving += count
    population.table.append(count)
    population._rows_moved()


def _enter(population: "Population") -> None:
    """Gives the new rows their ids, parents and places."""
    engine, table, conceived = population._engine, population.table, population._binding.conceived
    rows, numbers = table.last(population._arriving)
    names = "replica", "parents", "generation", "founder", "slot", "place"
    new = {name: conceived[name].take(numbers, -1) for name in names}
    ids = numbers + engine.next_id
    for name, values in (*[*new.items()][:4], (SLOT, new["slot"]), ("id", ids)):
        table[name][..., rows] = values
    table["birth"][rows] = engine.clock
    if population.pedigree is not None:
        population.pedigree.add(ids, new["replica"], new["parents"])
    population.tally.born(new["replica"], new["founder"])
    engine.space.put(population, population.batch(rows).rows, new["place"])
    engine.next_id += len(ids)
    conceived.remove_all()


def _express(population: "Population", store: GenomeStore, encoding: Any) -> None:
    population._express(population.table.last(population._arriving)[0], store, encoding)


def _call(population: "Population", mount: Mount) -> None:
    population._call("born", population.table.last(population._arriving)[0], [mount])


def _imprint(population: "Population") -> None:
    population._imprint(population.table.last(population._arriving)[0])


def _endow(population: "Population") -> None:
    """Sets the columns that parents have given their children."""
    anatomy, legacies = population._binding, population._binding.legacies
    rows, flags = legacies[CHILD] - population._arriving, np.array(legacies[FLAGS])
    if is_mixed := some(late := legacies[LATE] > 0):
        flags *= ~late
    population.table.copy_some(rows, legacies, anatomy.writable, flags)
    if not is_mixed:
        return legacies.remove_all()
    legacies.remove((~late).nonzero()[0])
    legacies[LATE][...] = 0


def _note(population: "Population") -> None:
    journal.note(population, "born", population.table.last(population._arriving)[0])


def _tell(population: "Population") -> None:
    journal.tell(population, "born", population.table.last(population._arriving)[0])
    population._arriving = 0
