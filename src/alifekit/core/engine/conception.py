"""Conception: reserving a place for a child, and noting whom it comes from and what it gets."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from alifekit.core.engine.anatomy import CHILD, FLAGS, HEIR, LATE
from alifekit.core.errors import BatchError
from alifekit.core.state.arrays import Array, is_any, rows_where, some
from alifekit.core.state.batch import repeats
from alifekit.core.state.columns import FLAG_BITS
from alifekit.core.state.creatures import Creatures
from alifekit.core.state.genomes import SLOT
from alifekit.core.state.traits import traits_of

if TYPE_CHECKING:
    from alifekit.core.engine.population import Population

REPLACED = "replaced"


def give_birth(
    population: "Population",
    firsts: Creatures,
    seconds: Creatures | None,
    anywhere: bool,
    clonal: Any,
    replacing: Creatures | None,
    columns: Mapping[str, Any],
) -> Array:
    """See `Population.give_birth`."""
    for other in (one for one in (firsts, seconds, replacing) if one is not None):
        fits = getattr(other, "_kind", None) is population and len(other) == len(firsts)
        if not fits or (other is not firsts and some(other.replica != firsts.replica)):
            who = "Parents" + " and those whom their children replace" * (replacing is not None)
            raise BatchError(
                f"{who} must be {population.name}s, paired row by row within a replica."
            )
    if replacing is not None and (anywhere or repeats(replacing)):
        raise BatchError("A child that replaces a creature has its place, and has it to itself.")
    count, space = len(firsts), population._engine.space
    given = population._starting_values(columns, count) if columns else {}
    if not is_any(firsts.rows):
        return np.zeros(count, bool)
    alone = _mask(clonal, count) | (seconds is None)
    seconds = firsts if seconds is None else seconds
    if population.sterile and not population.counts_births:
        return np.zeros(count, bool)
    if replacing is not None:
        born = population.table[HEIR][replacing.rows] < 0
        places = space.places(replacing[born])
    elif anywhere:
        born, places = space.reserve(population, space.homes(population, firsts.rows))
    else:
        sides = [firsts] if seconds is firsts else [firsts, seconds]
        born, places = space.reserve_near(population, np.array([*map(space.places, sides)]))
    if is_any(mothers := firsts.rows[born]):
        fathers = mothers if seconds is firsts else seconds.rows[born]
        if population.sterile:
            _count_children(population, mothers, fathers, alone[born])
            if replacing is None:
                space.give_up(population, places)
            return born
        given = {name: values[..., born] for name, values in given.items()}
        children = _conceive(population, mothers, fathers, alone[born], places, given)
        if replacing is not None:
            population.table[HEIR][(replaced := replacing[born]).rows] = children
            population._vacancies += len(replaced)
            replaced.kill(REPLACED)
        population._engine.changed()
    return born


def conceive_founders(population: "Population", homes: Array, places: Array) -> None:
    """Conceives a newborn in each home, with the genome of a founder that is drawn at random."""
    anatomy, slots = population._binding, drawn_founders(population, homes)
    columns: dict[str, Any] = {"slot": slots}
    if anatomy.genomes is not None and not anatomy.genomes.store.shares:
        columns = {"sources": np.array([slots, np.full(len(slots), -1)])}
    replicas = homes % population._engine.replicas
    anatomy.conceived.add(len(homes), replica=replicas, place=places, **columns)


def drawn_founders(population: "Population", homes: Array) -> Array:
    """For each home, the number of a founder: one of its region's, if that had any."""
    if (count := len(population.founders)) < 2:
        return np.zeros(len(homes), np.int64)
    space, draws = population._engine.space, population._binding.life.rng.random(len(homes))
    numbers: Array = (draws * count).astype(np.int64)
    for region, natives in population._natives.items():
        home = space.home(homes % population._engine.replicas, space.region_number(region))
        if (there := rows_where(homes == home)) is not None:
            numbers[there] = np.take(natives, (draws[there] * len(natives)).astype(np.int64))
    return numbers


def _mask(clonal: Any, count: int) -> Array:
    if np.ndim(clonal) > 1 or (np.ndim(clonal) and len(clonal) != count):
        raise BatchError("clonal must be one flag, or one for each pair of parents.")
    if (mask := np.full(count, clonal)).dtype != bool:
        raise BatchError(f"clonal must be true or false, not {mask.dtype}.")
    return mask


def _count_children(population: "Population", mothers: Array, fathers: Array, alone: Array) -> None:
    offspring = population.table["offspring"]
    if fathers is mothers:
        return np.add.at(offspring, np.array(mothers), 1)
    both = np.array([np.array(mothers), np.array(fathers)])
    counts = np.array([np.ones(len(alone), bool), ~alone & (both[0] != both[1])])
    np.add.at(offspring, both, counts.astype(np.int64))


def _conceive(
    population: "Population",
    mothers: Array,
    fathers: Array,
    alone: Array,
    places: Array,
    given: dict[str, Array],
) -> Array:
    """Notes the children in the table `conceived`, and returns their rows there."""
    anatomy, table, count = population._binding, population.table, len(mothers)
    if fathers is not mothers:
        fathers = np.where(alone, np.array(mothers), np.array(fathers))
    for mount in anatomy.hooks["bequeath"]:
        with traits_of(firsts := mount.batch(mothers, None)):
            legacy = mount.plugin.bequeath(firsts, mount.batch(fathers, None))
        keyed = {mount.names.get(name, name): values for name, values in legacy.items()}
        given = population._starting_values(keyed, count, private=True) | given
    ids, slots, generations = (table[name] for name in ("id", SLOT, "generation"))
    children = anatomy.conceived.add(
        count,
        replica=table["replica"][mothers],
        place=places,
        parents=np.array([ids[mothers], np.where(alone, -1, ids[fathers])]),
        sources=np.array([slots[mothers], np.where(alone, -1, slots[fathers])]),
        generation=np.maximum(generations[mothers], generations[fathers]) + 1,
    )
    _count_children(population, mothers, fathers, alone)
    if given:
        flags = np.zeros((*anatomy.legacies.columns[FLAGS].sizes, 1), np.int64)
        for word, bit in (divmod(anatomy.writable.index(name), FLAG_BITS) for name in given):
            flags[word] |= 1 << bit
        anatomy.legacies.extend(
            count, given | {CHILD: children, FLAGS: flags, LATE: population._arriving}
        )
    return children
